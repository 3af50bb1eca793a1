//! Whether this is a virtual machine or a container, and of what kind.

use std::os::unix::fs::MetadataExt;

use rocksalt_core::{Map, Value, map};
use rocksalt_host::which;

use super::hardware::{dmi, pci_fields};
use super::{exists, labelled, output, read};

pub const NAMES: &[&str] = &[
    "virtual",
    "virtual_subtype",
    "virtual_hv_version",
    "virtual_hv_version_info",
    "virtual_hv_features",
    "virtual_hv_features_list",
];

/// A word to look for, with the kind and the subtype that it shows. An empty one says nothing.
type Sign = (&'static str, &'static str, &'static str);

const IN_VIRT_WHAT: &[Sign] = &[
    ("lxc", "container", "LXC"),
    ("docker", "container", "Docker"),
    ("vmware", "VMware", ""),
    ("parallels", "Parallels", ""),
    ("nutanix", "kvm", "Nutanix AHV"),
    ("hyperv", "HyperV", ""),
    ("ibm_power-kvm", "kvm", ""),
    ("ibm_power-lpar_shared", "LPAR", "shared"),
    ("ibm_power-lpar_dedicated", "LPAR", "dedicated"),
];
const IN_DETECT_VIRT: &[Sign] = &[
    ("vmware", "VMware", ""),
    ("microsoft", "VirtualPC", ""),
    ("lxc", "container", "LXC"),
    ("podman", "container", "Podman"),
    ("docker", "container", "Docker"),
    ("amazon", "Nitro", "Amazon EC2"),
];
/// In the vendors of the system and of its BIOS, and the product's name, each after a bar.
const IN_FIRMWARE: &[Sign] = &[
    ("BHYVE", "bhyve", ""),
    ("|oVirt", "kvm", "ovirt"),
    ("|RHEV Hypervisor", "kvm", "rhev"),
    ("VirtualBox", "VirtualBox", ""),
    ("VMware", "VMware", ""),
    ("|Microsoft Corporation|Virtual Machine", "VirtualPC", ""),
    ("Parallels", "Parallels", ""),
    ("|Google", "kvm", ""),
    ("|Nutanix|AHV", "kvm", "Nutanix AHV"),
    ("|SeaBIOS", "kvm", ""),
    ("|QEMU", "kvm", ""),
    ("|Bochs", "kvm", ""),
];
const IN_PCI_VENDORS: &[Sign] = &[("0x15ad", "VMware", ""), ("0x80ee", "VirtualBox", ""), ("0x1af4", "kvm", "")];
const IN_PRODUCT_NAME: &[Sign] = &[
    ("VirtualBox", "VirtualBox", ""),
    ("RHEV Hypervisor", "kvm", "rhev"),
    ("oVirt Node", "kvm", "ovirt"),
    ("Google", "gce", ""),
    ("BHYVE", "bhyve", ""),
];
const IN_CGROUP: &[Sign] = &[
    (":/lxc/", "container", "LXC"),
    (":/kubepods/", "", "kubernetes"),
    (":/libpod_parent/", "", "libpod"),
    (":/system.slice/docker", "container", "Docker"),
    (":/docker/", "container", "Docker"),
    (":/docker-ce/", "container", "Docker"),
];

/// Later evidence overrides earlier.
#[derive(Default)]
struct Verdict {
    kind: String,
    subtype: String,
}

impl Verdict {
    fn note(&mut self, kind: &str, subtype: &str) {
        for (known, new) in [(&mut self.kind, kind), (&mut self.subtype, subtype)] {
            if !new.is_empty() {
                new.clone_into(known);
            }
        }
    }

    /// Notes the first of `signs` that is in `text`, and says whether there was one.
    fn look_for(&mut self, signs: &[Sign], text: &str) -> bool {
        let sign = signs.iter().find(|(word, ..)| text.contains(word));
        sign.inspect(|(_, kind, subtype)| self.note(kind, subtype)).is_some()
    }

    /// Reads a line of a tool's output, where some names stand for themselves.
    fn hear(&mut self, line: &str, plain_names: &[&str], signs: &[Sign]) -> bool {
        if plain_names.contains(&line) {
            self.note(line, "");
            return true;
        }
        self.look_for(signs, line)
    }

    /// The tools' names for hypervisors are those that trees compare with, and no file has them.
    fn ask_tools(&mut self) -> bool {
        if which("virt-what").is_some()
            && let Some(text) = output("virt-what", &[])
        {
            text.lines().find(|line| self.hear(line, &["kvm", "qemu", "uml", "xen"], IN_VIRT_WHAT));
            return true;
        }
        let plain_names = ["qemu", "kvm", "oracle", "xen", "bochs", "chroot", "uml", "systemd-nspawn"];
        output("systemd-detect-virt", &[]).is_some_and(|name| self.hear(&name, &plain_names, IN_DETECT_VIRT))
    }

    fn read_kernel(&mut self, product: &str) {
        let text = |path| read(path).unwrap_or_default();
        let identity = |path| std::fs::metadata(path).map(|root| (root.dev(), root.ino()));
        if matches!((identity("/"), identity("/proc/1/root/.")), (Ok(own), Ok(first)) if own != first) {
            self.note("", "chroot");
        }
        match labelled(&text("/proc/self/status")).find(|(name, _)| *name == "envID") {
            Some((_, id)) => self.note(if id == "0" { "openvzhn" } else { "openvzve" }, ""),
            None if exists("/proc/vz/version") => self.note("openvzhn", ""),
            None if exists("/proc/vz/veinfo") => self.note("openvzve", ""),
            None => {}
        }
        if let Some(domain) = xen_domain(product) {
            self.note("xen", domain);
        }
        self.look_for(&[("QEMU Virtual CPU", "kvm", "")], &text("/proc/cpuinfo"));
        self.look_for(IN_PRODUCT_NAME, product);
        self.look_for(IN_CGROUP, &text("/proc/1/cgroup"));
        self.look_for(&[("container=lxc", "container", "LXC")], &text("/proc/1/environ"));
    }

    fn name_cloud(&mut self, maker: &str, product: &str) {
        if maker == "Amazon EC2" {
            self.note(if self.kind == "xen" { "" } else { "Nitro" }, &format!("Amazon EC2 ({product})"));
        } else if dmi("product_version").is_some_and(|version| version.contains(".amazon")) {
            self.note("", "Amazon EC2");
        } else if (maker, product) == ("Nutanix", "AHV") {
            self.note("", "Nutanix AHV");
        }
    }
}

pub fn detect() -> Map {
    let [maker, product, bios] =
        ["sys_vendor", "product_name", "bios_vendor"].map(|file| dmi(file).unwrap_or_default());
    let mut verdict = Verdict::default();
    if !verdict.ask_tools() && !verdict.look_for(IN_FIRMWARE, &format!("|{bios}|{maker}|{product}")) {
        verdict.look_for(IN_PCI_VENDORS, &pci_fields("vendor").collect::<String>());
    }
    verdict.read_kernel(&product);
    if ["qemu", "kvm", "xen"].contains(&verdict.kind.as_str()) {
        verdict.name_cloud(&maker, &product);
    }
    let mut found = match (verdict.kind.as_str(), verdict.subtype.as_str()) {
        ("", "") => map! { "virtual" => "physical" },
        (kind, "") => map! { "virtual" => kind },
        ("", subtype) => map! { "virtual" => "virtual", "virtual_subtype" => subtype },
        (kind, subtype) => map! { "virtual" => kind, "virtual_subtype" => subtype },
    };
    if verdict.kind == "xen" {
        found.update(&xen_details());
    }
    found
}

fn xen_domain(product: &str) -> Option<&'static str> {
    if !["/proc/sys/xen", "/sys/bus/xen", "/proc/xen"].into_iter().any(exists) {
        return None;
    }
    match read("/proc/xen/capabilities") {
        _ if exists("/proc/xen/xsd_kva") => Some("Xen Dom0"),
        _ if product == "HVM domU" => Some("Xen HVM DomU"),
        Some(capabilities) => Some(if capabilities.contains("control_d") { "Xen Dom0" } else { "Xen PV DomU" }),
        None => exists("/sys/bus/xen/drivers/xenconsole").then_some("Xen PV DomU"),
    }
}

fn xen_details() -> Map {
    /// By bit, from the lowest. One is unused.
    const FEATURES: &str = "writable_page_tables writable_descriptor_tables auto_translated_physmap \
        supervisor_mode_kernel pae_pgdir_above_4gb mmu_pt_update_preserve_ad - gnttab_map_avail_bits \
        hvm_callback_vector hvm_safe_pvclock hvm_pirqs dom0 grant_map_identity memory_op_vnode_supported \
        ARM_SMCCC_supported";
    let property = |path| read(format!("/sys/hypervisor/{path}")).map(|text| text.trim().to_owned());
    let mut found = Map::new();
    if let [Some(major), Some(minor), Some(extra)] = ["version/major", "version/minor", "version/extra"].map(property) {
        found.insert("virtual_hv_version", format!("{major}.{minor}{extra}"));
        found.insert("virtual_hv_version_info", vec![major, minor, extra]);
    }
    if let Some(features) = property("properties/features") {
        let bits = u128::from_str_radix(&features, 16).unwrap_or_default();
        let enabled = FEATURES.split(' ').enumerate().filter(|(bit, name)| bits >> bit & 1 == 1 && *name != "-");
        found.insert("virtual_hv_features", features);
        found.insert("virtual_hv_features_list", enabled.map(|(_, name)| name).collect::<Value>());
    }
    found
}
