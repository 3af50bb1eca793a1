//! Grains about processors, memory, firmware and storage.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rocksalt_core::{Map, Value, map};
use rocksalt_host::{Program, which};

use super::{exists, labelled, names_in, output, read};
use crate::Grains;

pub const FIRMWARE: &[&str] = &[
    "biosversion",
    "biosvendor",
    "boardname",
    "productname",
    "manufacturer",
    "biosreleasedate",
    "uuid",
    "serialnumber",
];
/// The file for each of [`FIRMWARE`].
const DMI_FILES: [&str; 8] = [
    "bios_version",
    "bios_vendor",
    "board_name",
    "product_name",
    "sys_vendor",
    "bios_date",
    "product_uuid",
    "product_serial",
];

pub fn processors() -> Map {
    parse_cpuinfo(&read("/proc/cpuinfo").unwrap_or_default())
}

fn parse_cpuinfo(text: &str) -> Map {
    let (mut count, mut model, mut flags) = (0i64, "Unknown", "");
    for (name, value) in labelled(text) {
        match name {
            "processor" => count += 1,
            "# processors" => count = value.parse().unwrap_or(count),
            "Processor" => (count, model) = (1, value.split('-').next().unwrap_or(value)),
            "vendor_id" | "model name" | "cpu" => model = value,
            "flags" | "Features" => flags = value,
            _ => {}
        }
    }
    map! { "num_cpus" => count, "cpu_model" => model, "cpu_flags" => flags.split_whitespace().collect::<Value>() }
}

/// In MiB.
pub fn memory() -> Map {
    let text = read("/proc/meminfo").unwrap_or_default();
    let size = |wanted| {
        let (_, value) = labelled(&text).find(|(name, _)| *name == wanted)?;
        value.split_whitespace().next()?.parse::<i64>().ok()
    };
    map! { "mem_total" => size("MemTotal").unwrap_or(0) / 1024, "swap_total" => size("SwapTotal").unwrap_or(0) / 1024 }
}

/// One field, such as `vendor`, of each PCI device.
pub fn pci_fields(field: &str) -> impl Iterator<Item = String> {
    let devices = names_in("/sys/bus/pci/devices").into_iter();
    devices.filter_map(move |device| read(format!("/sys/bus/pci/devices/{device}/{field}")))
}

/// Only `lspci` has the models' names, and it runs only if the kernel lists a display or an accelerator.
pub fn graphics(grains: &Grains) -> Map {
    let is_on = |key| grains.config.get(key).is_none_or(Value::is_truthy);
    let has_any = || pci_fields("class").any(|class| class.starts_with("0x03") || class.starts_with("0x12"));
    let listing =
        (is_on("enable_lspci") && is_on("enable_gpu_grains") && has_any()).then(|| output("lspci", &["-vmm"]));
    let gpus: Vec<Map> = listing.flatten().unwrap_or_default().split("\n\n").filter_map(gpu).collect();
    map! { "num_gpus" => gpus.len(), "gpus" => gpus }
}

fn gpu(record: &str) -> Option<Map> {
    const CLASSES: [&str; 4] =
        ["3d controller", "display controller", "processing accelerators", "vga compatible controller"];
    const VENDORS: [&str; 7] = ["nvidia", "amd", "ati", "intel", "vmware", "matrox", "aspeed"];
    let field = |wanted| labelled(record).rfind(|(name, _)| *name == wanted).map(|(_, value)| value);
    let (class, maker, model) = (field("Class")?.to_lowercase(), field("Vendor")?.to_lowercase(), field("Device")?);
    let is_named =
        |vendor: &&str| maker.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| word == *vendor);
    let vendor = VENDORS.into_iter().find(is_named).unwrap_or("unknown");
    CLASSES.contains(&class.as_str()).then(|| map! { "vendor" => vendor, "model" => model })
}

/// One field of the firmware's tables.
pub fn dmi(file: &str) -> Option<String> {
    read(format!("/sys/class/dmi/id/{file}")).map(|text| text.trim().to_owned())
}

pub fn firmware() -> Map {
    let mut found = device_tree();
    for (name, file) in FIRMWARE.iter().zip(DMI_FILES) {
        found.extend(dmi(file).map(|text| (*name, if *name == "uuid" { text.to_lowercase() } else { text })));
    }
    found
}

fn device_tree() -> Map {
    let property = |name| {
        let text = read(format!("/proc/device-tree/{name}"))?;
        Some(text.trim_end_matches('\0').to_owned()).filter(|text| !text.is_empty())
    };
    let mut found = match property("model") {
        Some(model) => match model.split_once(',') {
            Some((maker, product)) => map! { "manufacturer" => maker, "productname" => product },
            None => map! { "productname" => model },
        },
        None => Map::new(),
    };
    found.extend(property("serial-number").or_else(|| property("system-id")).map(|serial| ("serialnumber", serial)));
    found
}

pub fn uefi() -> Map {
    let places = [("/sys/firmware/efi/efivars", ""), ("/sys/firmware/efi/vars", "/data")];
    let place = places.into_iter().find(|(folder, _)| exists(folder));
    let secure_boot = place.and_then(|(folder, suffix)| {
        let variable = names_in(folder).into_iter().find(|name| name.starts_with("SecureBoot-"))?;
        fs::read(format!("{folder}/{variable}{suffix}")).ok()?.pop()
    });
    map! { "efi" => place.is_some(), "efi-secure-boot" => secure_boot == Some(1) }
}

pub fn disks() -> Map {
    let mut devices = names_in("/sys/block");
    devices.retain(|name| {
        !fs::read_link(format!("/sys/block/{name}")).is_ok_and(|to| to.starts_with("../devices/virtual"))
    });
    let with_flag = |flag: char| -> Value {
        let has_flag = |name: &&String| {
            read(format!("/sys/block/{name}/queue/rotational")).is_some_and(|text| text.starts_with(flag))
        };
        devices.iter().filter(has_flag).collect()
    };
    map! { "disks" => with_flag('1'), "ssds" => with_flag('0'), "fibre_channel_host" => exists("/sys/class/fc_host") }
}

/// Only `lvm` knows of volumes that are not active.
pub fn logical_volumes() -> Map {
    if which("lvm").is_none() {
        return Map::new();
    }
    // One group that can't be read fails the command, which lists the others all the same.
    let list = |report, fields| {
        Program::new("lvm").args([report, "--noheadings", "-o", fields]).run().unwrap_or_default().stdout
    };
    let listing = list("vgs", "vg_name");
    let mut groups: BTreeMap<&str, Vec<&str>> = listing.split_whitespace().map(|name| (name, Vec::new())).collect();
    let volumes = list("lvs", "vg_name,lv_name");
    for (group, volume) in volumes.lines().filter_map(|line| line.trim().split_once(' ')) {
        groups.entry(group).or_default().push(volume.trim());
    }
    map! { "lvm" => groups }
}

pub fn raid() -> Map {
    let Some(status) = read("/proc/mdstat") else { return Map::new() };
    let names = status.lines().filter_map(|line| Some(line.split_once(" : ")?.0));
    let arrays: BTreeSet<&str> = names.filter(|name| *name != "Personalities").collect();
    map! { "mdadm" => arrays.into_iter().collect::<Value>() }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::list;

    use super::*;

    #[test]
    fn processors_are_counted_on_each_architecture() {
        for (text, count, model, flags) in [
            (
                "processor: 0\nvendor_id: Intel\nmodel name: Xeon\nflags: a b\n\nprocessor: 1\n",
                2,
                "Xeon",
                list!["a", "b"],
            ),
            ("processor\t: 0\nFeatures\t: fp\n", 1, "Unknown", list!["fp"]),
            ("vendor_id : IBM/S390\n# processors : 4\nprocessor 0: version = FF\n", 4, "IBM/S390", list![]),
        ] {
            assert_eq!(parse_cpuinfo(text), map! { "num_cpus" => count, "cpu_model" => model, "cpu_flags" => flags });
        }
    }

    #[test]
    fn a_vendor_is_known_by_a_whole_word() {
        let record = "Slot:\t00:02.0\nClass:\tVGA compatible controller\nVendor:\tIntel Corporation\nDevice:\tHD 620";
        assert_eq!(gpu(record), Some(map! { "vendor" => "intel", "model" => "HD 620" }));
        assert_eq!(gpu(&record.replace("VGA compatible", "USB")), None);
    }
}
