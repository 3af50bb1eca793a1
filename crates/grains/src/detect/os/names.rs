//! Salt's short names for distributions, and their families.

/// The `os` grain for a distribution's own name and id.
pub fn os(full_name: &str, id: Option<&str>) -> String {
    match (id, full_name) {
        (Some("astra"), "Astra Linux (Orel)") => return "AstraLinuxCE".into(),
        (Some("astra"), "Astra Linux (Smolensk)") => return "AstraLinuxSE".into(),
        (Some("pop"), "Pop!_OS") => return "Pop".into(),
        _ => {}
    }
    let plain = without_linux(full_name);
    let key: String = plain.to_lowercase().chars().filter(|letter| *letter != ' ').take(10).collect();
    let name = match key.as_str() {
        "alibabaclo" => "Alinux",
        "almalinux" | "almalinuxk" => "AlmaLinux",
        "alt" => "ALT",
        "amazonami" => "Amazon",
        "antergos" => "Antergos",
        "arch" => "Arch",
        "archarm" => "Arch ARM",
        "chapeau" => "Chapeau",
        "cloudlinux" | "cloudserve" => "CloudLinux",
        "debian" => "Debian",
        "enterprise" | "oracleserv" => "OEL",
        "fedoraremi" | "pidora" => "Fedora",
        "gentoobase" => "Gentoo",
        "korora" => "Korora",
        "linuxmint" => "Mint",
        "manjaro" | "manjarolin" => "Manjaro",
        "mendel" => "Mendel",
        "neon" => "KDE neon",
        "nilrt" => "NILinuxRT",
        "photon" => "VMware Photon OS",
        "poky" => "Poky",
        "pop" => "Pop",
        "raspbian" => "Raspbian",
        "redhatente" => "RedHat",
        "rocky" => "Rocky",
        "scientific" => "ScientificLinux",
        "sles" => "SUSE",
        "slesexpand" => "RES",
        "synology" => "Synology",
        "univention" => "Univention",
        "virtuozzo" => "Virtuozzo",
        "void" => "Void",
        _ => &plain,
    };
    name.into()
}

/// Drops each `Linux` or `GNU/Linux` that follows a separator, with the separator.
fn without_linux(name: &str) -> String {
    let (mut plain, mut rest) = (String::new(), name.chars());
    while let Some(letter) = rest.next() {
        let tail = rest.as_str();
        let starts_tail = |word: &&str| tail.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        match ["gnu/linux", "linux"].into_iter().find(starts_tail) {
            Some(word) if !rocksalt_pycompat::text::is_word(letter) => rest = tail[word.len()..].chars(),
            _ => plain.push(letter),
        }
    }
    plain.trim().into()
}

/// Each family with its members, between bars.
const FAMILIES: &[(&str, &str)] = &[
    (
        "Debian",
        "antiX|AstraLinuxCE|AstraLinuxSE|Cumulus|Deepin|Devuan|elementary|elementary OS|GCEL|IDMS|Kali|KDE neon|Linaro|\
         Mendel|Mint|neon|OSMC|Parrot OS|Pop|Raspbian|Trisquel|TurnKey|Ubuntu|Univention",
    ),
    (
        "RedHat",
        "Alinux|AlmaLinux|AlmaLinux Kitten|ALT|AlterOS|Amazon|CentOS|CentOS Stream|Chapeau|CloudLinux|FedBerry|Fedora|\
         GoOSe|Korora|OEL|openEuler|OVS|RED OS|RES|Rocky|Sangoma|Scientific|ScientificLinux|Virtuozzo|\
         VMware Photon OS|XCP|XCP-ng|XenServer",
    ),
    (
        "Suse",
        "alfaLinux|alfaLinux Rise|openSUSE|openSUSE Leap|openSUSE Tumbleweed|SLED|SLES|SLES_SAP|SUSE|\
         SUSE Enterprise Server|SUSE  Enterprise Server",
    ),
    ("Arch", "Antergos|Arch ARM|EndeavourOS|Manjaro|Manjaro ARM"),
    ("Bluewhite", "Bluewhite64"),
    ("Gentoo", "Funtoo"),
    ("Mandriva", "Mandrake"),
    ("Slackware", "Slamd64"),
    ("VMware", "VMwareESX"),
];

/// A distribution that is in no family is its own.
pub fn family(os: &str) -> &str {
    FAMILIES.iter().find(|(_, members)| members.split('|').any(|member| member == os)).map_or(os, |(family, _)| family)
}
