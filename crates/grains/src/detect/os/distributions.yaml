# The files of each distribution, and the grains that Salt 3008.4 gives for them.
Debian 12:
  files:
    /etc/os-release: |
      PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"
      NAME="Debian GNU/Linux"
      VERSION_ID="12"
      VERSION="12 (bookworm)"
      VERSION_CODENAME=bookworm
      ID=debian
    /etc/debian_version: |
      12.5
  grains: {lsb_distrib_codename: "bookworm", lsb_distrib_id: "Debian GNU/Linux", lsb_distrib_release: "12",
    os: "Debian", os_family: "Debian", oscodename: "bookworm", osfinger: "Debian-12", osfullname: "Debian GNU/Linux",
    osmajorrelease: 12, osrelease: "12", osrelease_info: [12]}
Debian testing:
  files:
    /etc/os-release: |
      PRETTY_NAME="Debian GNU/Linux trixie/sid"
      NAME="Debian GNU/Linux"
      VERSION_CODENAME=trixie
      ID=debian
    /etc/debian_version: |
      trixie/sid
  grains: {lsb_distrib_codename: "trixie", lsb_distrib_id: "Debian GNU/Linux", os: "Debian", os_family: "Debian",
    oscodename: "trixie", osfinger: "Debian-trixie/sid", osfullname: "Debian GNU/Linux", osrelease: "trixie/sid",
    osrelease_info: ["trixie/sid"]}
Debian 8:
  files:
    /etc/os-release: |
      PRETTY_NAME="Debian GNU/Linux 8 (jessie)"
      NAME="Debian GNU/Linux"
      VERSION_ID="8"
      VERSION="8 (jessie)"
      ID=debian
    /etc/debian_version: |
      8.11
  grains: {lsb_distrib_codename: "Debian GNU/Linux 8 (jessie)", lsb_distrib_id: "Debian GNU/Linux",
    lsb_distrib_release: "8", os: "Debian", os_family: "Debian", oscodename: "Debian GNU/Linux 8 (jessie)",
    osfinger: "Debian-8", osfullname: "Debian GNU/Linux", osmajorrelease: 8, osrelease: "8", osrelease_info: [8]}
Ubuntu 24.04:
  files:
    /etc/os-release: |
      PRETTY_NAME="Ubuntu 24.04.1 LTS"
      NAME="Ubuntu"
      VERSION_ID="24.04"
      VERSION="24.04.1 LTS (Noble Numbat)"
      VERSION_CODENAME=noble
      ID=ubuntu
      ID_LIKE=debian
    /etc/lsb-release: |
      DISTRIB_ID=Ubuntu
      DISTRIB_RELEASE=24.04
      DISTRIB_CODENAME=noble
      DISTRIB_DESCRIPTION="Ubuntu 24.04.1 LTS"
    /etc/debian_version: |
      trixie/sid
  grains: {lsb_distrib_codename: "noble", lsb_distrib_description: "Ubuntu 24.04.1 LTS", lsb_distrib_id: "Ubuntu",
    lsb_distrib_release: "24.04", os: "Ubuntu", os_family: "Debian", oscodename: "noble", osfinger: "Ubuntu-24.04",
    osfullname: "Ubuntu", osmajorrelease: 24, osrelease: "24.04", osrelease_info: [24, 4]}
Mint 21:
  files:
    /etc/os-release: |
      NAME="Linux Mint"
      VERSION="21.3 (Virginia)"
      ID=linuxmint
      ID_LIKE="ubuntu debian"
      VERSION_ID="21.3"
      VERSION_CODENAME=virginia
    /etc/lsb-release: |
      DISTRIB_ID=LinuxMint
      DISTRIB_RELEASE=21.3
      DISTRIB_CODENAME=virginia
      DISTRIB_DESCRIPTION="Linux Mint 21.3 Virginia"
  grains: {lsb_distrib_codename: "virginia", lsb_distrib_description: "Linux Mint 21.3 Virginia",
    lsb_distrib_id: "LinuxMint", lsb_distrib_release: "21.3", os: "Mint", os_family: "Debian", oscodename: "virginia",
    osfinger: "Linux Mint-21", osfullname: "Linux Mint", osmajorrelease: 21, osrelease: "21.3",
    osrelease_info: [21, 3]}
Pop 22.04:
  files:
    /etc/os-release: |
      NAME="Pop!_OS"
      VERSION="22.04 LTS"
      ID=pop
      VERSION_ID="22.04"
      VERSION_CODENAME=jammy
    /etc/lsb-release: |
      DISTRIB_ID=Pop
      DISTRIB_RELEASE=22.04
      DISTRIB_CODENAME=jammy
      DISTRIB_DESCRIPTION="Pop!_OS 22.04 LTS"
  grains: {lsb_distrib_codename: "jammy", lsb_distrib_description: "Pop", lsb_distrib_id: "Pop",
    lsb_distrib_release: "22.04", os: "Pop", os_family: "Debian", oscodename: "jammy", osfinger: "Pop!_OS-22.04",
    osfullname: "Pop!_OS", osmajorrelease: 22, osrelease: "22.04", osrelease_info: [22, 4]}
Raspbian 11:
  files:
    /etc/os-release: |
      NAME="Raspbian GNU/Linux"
      VERSION_ID="11"
      VERSION_CODENAME=bullseye
      ID=raspbian
      ID_LIKE=debian
  grains: {lsb_distrib_codename: "bullseye", lsb_distrib_id: "Raspbian GNU/Linux", lsb_distrib_release: "11",
    os: "Raspbian", os_family: "Debian", oscodename: "bullseye", osfinger: "Raspbian-11",
    osfullname: "Raspbian GNU/Linux", osmajorrelease: 11, osrelease: "11", osrelease_info: [11]}
Kali:
  files:
    /etc/os-release: |
      NAME="Kali GNU/Linux"
      VERSION_ID="2024.2"
      VERSION_CODENAME=kali-rolling
      ID=kali
      ID_LIKE=debian
  grains: {lsb_distrib_codename: "kali-rolling", lsb_distrib_id: "Kali GNU/Linux", lsb_distrib_release: "2024.2",
    os: "Kali", os_family: "Debian", oscodename: "kali-rolling", osfinger: "Kali GNU/Linux-2024",
    osfullname: "Kali GNU/Linux", osmajorrelease: 2024, osrelease: "2024.2", osrelease_info: [2024, 2]}
Astra SE:
  files:
    /etc/os-release: |
      PRETTY_NAME="Astra Linux (Smolensk 1.6)"
      NAME="Astra Linux (Smolensk)"
      ID=astra
      ID_LIKE=debian
      VARIANT_ID=smolensk
      VERSION_ID=1.6
  grains: {lsb_distrib_codename: "smolensk", lsb_distrib_id: "Astra Linux (Smolensk)", lsb_distrib_release: "1.6",
    os: "AstraLinuxSE", os_family: "Debian", oscodename: "smolensk", osfinger: "Astra Linux (Smolensk)-1",
    osfullname: "Astra Linux (Smolensk)", osmajorrelease: 1, osrelease: "1.6", osrelease_info: [1, 6]}
Mendel:
  files:
    /etc/os-release: |
      PRETTY_NAME="Mendel GNU/Linux 5 (Eagle)"
      NAME="Mendel GNU/Linux"
      ID=mendel
      ID_LIKE=debian
      VERSION_CODENAME=eagle
  grains: {lsb_distrib_codename: "eagle", lsb_distrib_id: "Mendel GNU/Linux", lsb_distrib_release: "5", os: "Mendel",
    os_family: "Debian", oscodename: "eagle", osfinger: "Mendel GNU/Linux-5", osfullname: "Mendel GNU/Linux",
    osmajorrelease: 5, osrelease: "5", osrelease_info: [5]}
RHEL 9:
  files:
    /etc/os-release: |
      NAME="Red Hat Enterprise Linux"
      VERSION="9.4 (Plow)"
      ID="rhel"
      ID_LIKE="fedora"
      VERSION_ID="9.4"
      PRETTY_NAME="Red Hat Enterprise Linux 9.4 (Plow)"
      CPE_NAME="cpe:/o:redhat:enterprise_linux:9::baseos"
    /etc/redhat-release: |
      Red Hat Enterprise Linux release 9.4 (Plow)
  grains: {lsb_distrib_codename: "Red Hat Enterprise Linux 9.4 (Plow)", lsb_distrib_id: "Red Hat Enterprise Linux",
    lsb_distrib_release: "9.4", os: "RedHat", os_family: "RedHat", oscodename: "Plow",
    osfinger: "Red Hat Enterprise Linux-9", osfullname: "Red Hat Enterprise Linux", osmajorrelease: 9,
    osrelease: "9.4", osrelease_info: [9, 4]}
CentOS 7:
  files:
    /etc/os-release: |
      NAME="CentOS Linux"
      VERSION="7 (Core)"
      ID="centos"
      ID_LIKE="rhel fedora"
      VERSION_ID="7"
      PRETTY_NAME="CentOS Linux 7 (Core)"
    /etc/centos-release: |
      CentOS Linux release 7.9.2009 (Core)
  grains: {lsb_distrib_codename: "CentOS Linux 7 (Core)", lsb_distrib_id: "CentOS Linux", os: "CentOS",
    os_family: "RedHat", oscodename: "CentOS Linux 7 (Core)", osfinger: "CentOS Linux-7", osfullname: "CentOS Linux",
    osmajorrelease: 7, osrelease: "7.9.2009", osrelease_info: [7, 9, 2009]}
CentOS 6:
  files:
    /etc/centos-release: |
      CentOS release 6.10 (Final)
  grains: {lsb_distrib_codename: "Final", lsb_distrib_id: "CentOS", lsb_distrib_release: "6.10", os: "CentOS",
    os_family: "RedHat", oscodename: "Final", osfinger: "CentOS-6", osfullname: "CentOS", osmajorrelease: 6,
    osrelease: "6.10", osrelease_info: [6, 10]}
RHEL 6:
  files:
    /etc/redhat-release: |
      Red Hat Enterprise Linux Server release 6.10 (Santiago)
  grains: {os: "RedHat", os_family: "RedHat", oscodename: "Santiago", osfinger: "Red Hat Enterprise Linux Server-6",
    osfullname: "Red Hat Enterprise Linux Server", osmajorrelease: 6, osrelease: "6.10", osrelease_info: [6, 10]}
CentOS Stream 9:
  files:
    /etc/os-release: |
      NAME="CentOS Stream"
      VERSION="9"
      ID="centos"
      VERSION_ID="9"
      PRETTY_NAME="CentOS Stream 9"
    /etc/centos-release: |
      CentOS Stream release 9
  grains: {lsb_distrib_codename: "CentOS Stream 9", lsb_distrib_id: "CentOS Stream", lsb_distrib_release: "9",
    os: "CentOS Stream", os_family: "RedHat", oscodename: "CentOS Stream 9", osfinger: "CentOS Stream-9",
    osfullname: "CentOS Stream", osmajorrelease: 9, osrelease: "9", osrelease_info: [9]}
Rocky 9:
  files:
    /etc/os-release: |
      NAME="Rocky Linux"
      VERSION="9.3 (Blue Onyx)"
      ID="rocky"
      VERSION_ID="9.3"
      PRETTY_NAME="Rocky Linux 9.3 (Blue Onyx)"
    /etc/redhat-release: |
      Rocky Linux release 9.3 (Blue Onyx)
  grains: {lsb_distrib_codename: "Blue Onyx", lsb_distrib_id: "Rocky Linux", lsb_distrib_release: "9.3", os: "Rocky",
    os_family: "RedHat", oscodename: "Blue Onyx", osfinger: "Rocky Linux-9", osfullname: "Rocky Linux",
    osmajorrelease: 9, osrelease: "9.3", osrelease_info: [9, 3]}
Alma 8:
  files:
    /etc/os-release: |
      NAME="AlmaLinux"
      VERSION="8.9 (Midnight Oncilla)"
      ID="almalinux"
      VERSION_ID="8.9"
      PRETTY_NAME="AlmaLinux 8.9 (Midnight Oncilla)"
  grains: {lsb_distrib_codename: "Midnight Oncilla", lsb_distrib_id: "AlmaLinux", lsb_distrib_release: "8.9",
    os: "AlmaLinux", os_family: "RedHat", oscodename: "Midnight Oncilla", osfinger: "AlmaLinux-8",
    osfullname: "AlmaLinux", osmajorrelease: 8, osrelease: "8.9", osrelease_info: [8, 9]}
Alma Kitten:
  files:
    /etc/os-release: |
      NAME="AlmaLinux Kitten"
      VERSION="10 (Lion Cub)"
      ID="almalinux"
      VERSION_ID="10"
      PRETTY_NAME="AlmaLinux Kitten 10 (Lion Cub)"
  grains: {lsb_distrib_codename: "Lion Cub", lsb_distrib_id: "AlmaLinux Kitten", lsb_distrib_release: "10",
    os: "AlmaLinux", os_family: "RedHat", oscodename: "Lion Cub", osfinger: "AlmaLinux-10",
    osfullname: "AlmaLinux Kitten", osmajorrelease: 10, osrelease: "10", osrelease_info: [10]}
Oracle 9:
  files:
    /etc/os-release: |
      NAME="Oracle Linux Server"
      VERSION="9.3"
      ID="ol"
      VERSION_ID="9.3"
      PRETTY_NAME="Oracle Linux Server 9.3"
    /etc/oracle-release: |
      Oracle Linux Server release 9.3
  grains: {lsb_distrib_codename: "Oracle Linux Server 9.3", lsb_distrib_id: "Oracle Linux Server",
    lsb_distrib_release: "9.3", os: "OEL", os_family: "RedHat", oscodename: "Oracle Linux Server 9.3",
    osfinger: "Oracle Linux Server-9", osfullname: "Oracle Linux Server", osmajorrelease: 9, osrelease: "9.3",
    osrelease_info: [9, 3]}
Amazon 2023:
  files:
    /etc/os-release: |
      NAME="Amazon Linux"
      VERSION="2023"
      ID="amzn"
      VERSION_ID="2023"
      PRETTY_NAME="Amazon Linux 2023.4.20240401"
      CPE_NAME="cpe:2.3:o:amazon:amazon_linux:2023"
  grains: {lsb_distrib_codename: "Amazon Linux 2023.4.20240401", lsb_distrib_id: "Amazon Linux",
    lsb_distrib_release: "2023", os: "Amazon", os_family: "RedHat", oscodename: "Amazon Linux 2023.4.20240401",
    osfinger: "Amazon Linux-2023", osfullname: "Amazon Linux", osmajorrelease: 2023, osrelease: "2023",
    osrelease_info: [2023]}
Fedora 40:
  files:
    /etc/os-release: |
      NAME="Fedora Linux"
      VERSION="40 (Server Edition)"
      ID=fedora
      VERSION_ID=40
      VERSION_CODENAME=""
      PRETTY_NAME="Fedora Linux 40 (Server Edition)"
    /etc/fedora-release: |
      Fedora release 40 (Forty)
  grains: {lsb_distrib_codename: "", lsb_distrib_id: "Fedora Linux", lsb_distrib_release: "40", os: "Fedora",
    os_family: "RedHat", oscodename: "", osfinger: "Fedora Linux-40", osfullname: "Fedora Linux", osmajorrelease: 40,
    osrelease: "40", osrelease_info: [40]}
Photon 5:
  files:
    /etc/os-release: |
      NAME="VMware Photon OS"
      VERSION="5.0"
      ID=photon
      VERSION_ID=5.0
      PRETTY_NAME="VMware Photon OS/Linux"
    /etc/lsb-release: |
      DISTRIB_ID="VMware Photon OS"
      DISTRIB_RELEASE="5.0"
      DISTRIB_CODENAME=Photon
      DISTRIB_DESCRIPTION="VMware Photon OS 5.0"
  grains: {lsb_distrib_codename: "Photon", lsb_distrib_description: "VMware Photon OS 5.0",
    lsb_distrib_id: "VMware Photon OS", lsb_distrib_release: "5.0", os: "VMware Photon OS", os_family: "RedHat",
    oscodename: "Photon", osfinger: "VMware Photon OS-5", osfullname: "VMware Photon OS", osmajorrelease: 5,
    osrelease: "5.0", osrelease_info: [5, 0]}
SLES 15:
  files:
    /etc/os-release: |
      NAME="SLES"
      VERSION="15-SP5"
      VERSION_ID="15.5"
      PRETTY_NAME="SUSE Linux Enterprise Server 15 SP5"
      ID="sles"
      CPE_NAME="cpe:/o:suse:sles:15:sp5"
  grains: {lsb_distrib_codename: "SUSE Linux Enterprise Server 15 SP5", lsb_distrib_id: "SLES",
    lsb_distrib_release: "15.5", os: "SUSE", os_family: "Suse", oscodename: "SUSE Linux Enterprise Server 15 SP5",
    osfinger: "SLES-15", osfullname: "SLES", osmajorrelease: 15, osrelease: "15.5", osrelease_info: [15, 5]}
SLES 11:
  files:
    /etc/SuSE-release: |
      SUSE Linux Enterprise Server 11 (x86_64)
      VERSION = 11
      PATCHLEVEL = 4
  grains: {lsb_distrib_codename: "SUSE Linux Enterprise Server 11 SP4", lsb_distrib_id: "SLES",
    lsb_distrib_release: "11.4", os: "SUSE", os_family: "Suse", oscodename: "SUSE Linux Enterprise Server 11 SP4",
    osfinger: "SLES-11", osfullname: "SLES", osmajorrelease: 11, osrelease: "11.4", osrelease_info: [11, 4]}
SUSE Micro:
  files:
    /etc/os-release: |
      NAME="SLES"
      VERSION_ID="16.0"
      PRETTY_NAME="SUSE Linux Enterprise Server 16.0"
      ID="sles"
      CPE_NAME="cpe:/o:suse:sles:16:16.0"
      SUSE_SUPPORT_PRODUCT="SUSE Linux Micro"
      SUSE_SUPPORT_PRODUCT_VERSION="6.2"
  grains: {lsb_distrib_codename: "SUSE Linux Enterprise Server 16.0", lsb_distrib_id: "SLES",
    lsb_distrib_release: "16.0", os: "SUSE", os_family: "Suse", oscodename: "SUSE Linux Micro 6.2",
    osfinger: "SL-Micro-6", osfullname: "SL-Micro", osmajorrelease: 6, osrelease: "6.2", osrelease_info: [6, 2]}
Leap 15:
  files:
    /etc/os-release: |
      NAME="openSUSE Leap"
      VERSION="15.6"
      ID="opensuse-leap"
      VERSION_ID="15.6"
      PRETTY_NAME="openSUSE Leap 15.6"
      CPE_NAME="cpe:/o:opensuse:leap:15.6"
  grains: {lsb_distrib_codename: "openSUSE Leap 15.6", lsb_distrib_id: "openSUSE Leap", lsb_distrib_release: "15.6",
    os: "SUSE", os_family: "Suse", oscodename: "openSUSE Leap 15.6", osfinger: "Leap-15", osfullname: "Leap",
    osmajorrelease: 15, osrelease: "15.6", osrelease_info: [15, 6]}
Tumbleweed:
  files:
    /etc/os-release: |
      NAME="openSUSE Tumbleweed"
      # VERSION="20240601"
      ID="opensuse-tumbleweed"
      VERSION_ID="20240601"
      PRETTY_NAME="openSUSE Tumbleweed"
      CPE_NAME="cpe:2.3:o:opensuse:tumbleweed:20240601:*:*:*:*:*:*:*"
  grains: {lsb_distrib_codename: "openSUSE Tumbleweed", lsb_distrib_id: "openSUSE Tumbleweed",
    lsb_distrib_release: "20240601", os: "SUSE", os_family: "Suse", oscodename: "openSUSE Tumbleweed",
    osfinger: "openSUSE Tumbleweed-20240601", osfullname: "openSUSE Tumbleweed", osmajorrelease: 20240601,
    osrelease: "20240601", osrelease_info: [20240601]}
Alpine:
  files:
    /etc/os-release: |
      NAME="Alpine Linux"
      ID=alpine
      VERSION_ID=3.20.1
      PRETTY_NAME="Alpine Linux v3.20"
    /etc/alpine-release: |
      3.20.1
  grains: {lsb_distrib_codename: "Alpine Linux v3.20", lsb_distrib_id: "Alpine Linux", lsb_distrib_release: "3.20.1",
    os: "Alpine", os_family: "Alpine", oscodename: "Alpine Linux v3.20", osfinger: "Alpine Linux-3",
    osfullname: "Alpine Linux", osmajorrelease: 3, osrelease: "3.20.1", osrelease_info: [3, 20, 1]}
Arch:
  files:
    /etc/os-release: |
      NAME="Arch Linux"
      PRETTY_NAME="Arch Linux"
      ID=arch
      BUILD_ID=rolling
    /etc/arch-release: ''
  grains: {lsb_distrib_codename: "Arch Linux", lsb_distrib_id: "Arch Linux", os: "Arch", os_family: "Arch",
    oscodename: "Arch Linux", osfullname: "Arch Linux", osrelease: ""}
Arch ARM:
  files:
    /etc/os-release: |
      NAME="Arch Linux ARM"
      PRETTY_NAME="Arch Linux ARM"
      ID=archarm
      ID_LIKE=arch
  grains: {lsb_distrib_codename: "Arch Linux ARM", lsb_distrib_id: "Arch Linux ARM", os: "Arch ARM",
    os_family: "Arch", oscodename: "Arch Linux ARM", osfullname: "Arch Linux ARM", osrelease: ""}
Manjaro:
  files:
    /etc/os-release: |
      NAME="Manjaro Linux"
      ID=manjaro
      ID_LIKE=arch
    /etc/lsb-release: |
      DISTRIB_ID="ManjaroLinux"
      DISTRIB_RELEASE="24.0.2"
      DISTRIB_CODENAME="Wynsdey"
  grains: {lsb_distrib_codename: "Wynsdey", lsb_distrib_id: "ManjaroLinux", lsb_distrib_release: "24.0.2",
    os: "Manjaro", os_family: "Arch", oscodename: "Wynsdey", osfinger: "Manjaro Linux-24",
    osfullname: "Manjaro Linux", osmajorrelease: 24, osrelease: "24.0.2", osrelease_info: [24, 0, 2]}
Gentoo:
  files:
    /etc/os-release: |
      NAME=Gentoo
      ID=gentoo
      PRETTY_NAME='Gentoo Linux'
    /etc/gentoo-release: |
      Gentoo Base System release 2.15
  grains: {lsb_distrib_codename: "Gentoo Linux", lsb_distrib_id: "Gentoo", os: "Gentoo", os_family: "Gentoo",
    oscodename: "Gentoo Linux", osfinger: "Gentoo-2", osfullname: "Gentoo", osmajorrelease: 2, osrelease: "2.15",
    osrelease_info: [2, 15]}
NixOS:
  files:
    /etc/os-release: |
      NAME=NixOS
      ID=nixos
      VERSION_ID="24.05"
      VERSION_CODENAME=uakari
  grains: {lsb_distrib_codename: "uakari", lsb_distrib_id: "NixOS", lsb_distrib_release: "24.05", os: "NixOS",
    os_family: "NixOS", oscodename: "uakari", osfinger: "NixOS-24.05", osfullname: "NixOS", osmajorrelease: 24,
    osrelease: "24.05", osrelease_info: [24, 5]}
Void:
  files:
    /etc/os-release: |
      NAME="Void"
      ID="void"
      PRETTY_NAME="Void Linux"
  grains: {lsb_distrib_codename: "Void Linux", lsb_distrib_id: "Void", os: "Void", os_family: "Void",
    oscodename: "Void Linux", osfullname: "Void", osrelease: ""}
Synology:
  files:
    /etc.defaults/VERSION: |
      majorversion="7"
      minorversion="2"
      buildnumber="69057"
    /etc.defaults/synoinfo.conf: ''
  grains: {os: "Synology", os_family: "Synology", oscodename: "", osfinger: "Synology-7", osfullname: "Synology",
    osmajorrelease: 7, osrelease: "7.2-69057", osrelease_info: [7, "2-69057"]}
