//! The operating system's name and release, as a pure function of the files in `/etc`.

mod names;
mod release_files;

use std::fs::File;
use std::io::Read;

use release_files::{Fallback, Fields};
use rocksalt_core::{Map, Value, map};

use super::{names_in, output, read};
use crate::Grains;

pub const NAMES: &[&str] = &[
    "lsb_distrib_id",
    "lsb_distrib_release",
    "lsb_distrib_codename",
    "lsb_distrib_description",
    "os",
    "os_family",
    "oscodename",
    "osfullname",
    "osrelease",
    "osrelease_info",
    "osmajorrelease",
    "osfinger",
];

/// The files that tell one distribution from another.
trait Machine {
    fn read(&self, path: &str) -> Option<String>;

    /// The sorted names in `/etc`.
    fn etc(&self) -> Vec<String>;
}

struct ThisMachine;

impl Machine for ThisMachine {
    fn read(&self, path: &str) -> Option<String> {
        read(path)
    }

    fn etc(&self) -> Vec<String> {
        names_in("/etc")
    }
}

/// What the `lsb_distrib_*` grains hold.
#[derive(Default)]
struct Lsb {
    id: Option<String>,
    release: Option<String>,
    codename: Option<String>,
    description: Option<String>,
}

/// What is known so far. Each source overrides or completes the ones before it.
#[derive(Default)]
struct Clues {
    lsb: Lsb,
    os: Option<String>,
    full_name: Option<String>,
    release: Option<String>,
}

pub fn of_this_machine() -> Map {
    identify(&ThisMachine)
}

fn identify(machine: &dyn Machine) -> Map {
    let os_release = release_files::os_release(machine);
    let mut clues = Clues { lsb: release_files::lsb_release(machine), ..Clues::default() };
    if let Some(fields) = &os_release {
        let name = fields.get("NAME").unwrap_or("Linux");
        (clues.os, clues.full_name) = (Some(names::os(name, fields.get("ID"))), Some(name.trim().into()));
    }
    if clues.lsb.description.as_ref().is_some_and(|text| text.to_lowercase().starts_with("antergos")) {
        clues.full_name = Some("Antergos Linux".into());
    } else if clues.lsb.id.is_none() {
        match &os_release {
            Some(fields) => clues.learn(fields),
            None => release_files::learn_from_older(machine, &mut clues),
        }
    }
    let fields = os_release.unwrap_or_default();
    clues.conclude(&fields, &Fallback { machine, fields: &fields })
}

impl Clues {
    /// Lets `os-release` stand in for a missing `lsb-release`.
    fn learn(&mut self, fields: &Fields) {
        let pretty_name = fields.get("PRETTY_NAME").unwrap_or("Linux");
        self.lsb.id.clone_from(&self.full_name);
        self.lsb.release = fields.get("VERSION_ID").map(String::from).or(self.lsb.release.take());
        self.lsb.codename = Some(fields.get("VERSION_CODENAME").unwrap_or(pretty_name).into());
        if let Some((vendor, version)) = fields.get("CPE_NAME").and_then(release_files::cpe_vendor_and_version)
            && ["suse", "opensuse"].contains(&&*vendor.to_lowercase())
        {
            self.os = Some("SUSE".into());
            if fields.get("NAME") == Some("openSUSE Leap") {
                self.full_name = Some("Leap".into());
            } else if fields.get("VERSION") == Some("Tumbleweed") {
                self.full_name = Some("Tumbleweed".into());
            }
            if vendor == "opensuse" && !["", "*"].contains(&version) {
                self.lsb.release = Some(version.into());
            }
        }
        if let (Some("mendel"), Some(release)) = (fields.get("ID"), pretty_name.split_whitespace().nth(2)) {
            self.lsb.release = Some(release.into());
        }
    }

    fn conclude(self, fields: &Fields, fallback: &Fallback<'_>) -> Map {
        let Self { mut lsb, os, full_name, release } = self;
        let mut full_name = full_name.unwrap_or_else(|| match &lsb.id {
            Some(id) if id.to_lowercase().starts_with("nilrt") => "nilrt".into(),
            Some(id) => id.trim().into(),
            None => fallback.name(),
        });
        // These have their minor version only in `centos-release`.
        if lsb.codename.as_ref().is_some_and(|name| name.contains("CentOS Linux 7") || name.contains("CentOS Linux 8"))
        {
            lsb.release = None;
        }
        let mut release = release.or(lsb.release.clone()).unwrap_or_else(|| fallback.version()).trim().to_owned();
        if let (Some(os), Some(codename)) = (&os, &mut lsb.codename) {
            shorten_codename(os, codename);
        }
        let codename =
            lsb.codename.as_deref().map(str::trim).filter(|name| !name.is_empty() && !name.contains("Red Hat"));
        let mut codename = codename.map_or_else(|| fallback.codename(), String::from);
        let os = os.unwrap_or_else(|| names::os(&full_name, None));
        if let (Some(product), Some(version)) =
            (fields.get("SUSE_SUPPORT_PRODUCT"), fields.get("SUSE_SUPPORT_PRODUCT_VERSION"))
        {
            codename = fields.get("SUSE_PRETTY_NAME").map_or_else(|| format!("{product} {version}"), String::from);
            release = version.into();
            if product == "SUSE Linux Micro" {
                full_name = "SL-Micro".into();
            }
        }
        let known = NAMES.iter().zip([lsb.id, lsb.release, lsb.codename, lsb.description]);
        let mut grains: Map = known.filter_map(|(name, value)| Some((*name, value?))).collect();
        grains.update(&map! {
            "os" => &os,
            "os_family" => names::family(&os),
            "oscodename" => codename,
            "osfullname" => &full_name,
            "osrelease" => &release,
        });
        if !release.is_empty() {
            grains.update(&release_details(&os, &full_name, &release));
        }
        grains
    }
}

/// A few distributions have their codename in brackets, within a longer name.
fn shorten_codename(os: &str, codename: &mut String) {
    let Some(inner) = codename.split_once('(').and_then(|(_, rest)| rest.split(')').next()) else { return };
    if os == "AstraLinuxSE" {
        *codename = inner.split_whitespace().next().unwrap_or_default().to_lowercase();
    } else if os.contains("Rocky") || os.contains("AlmaLinux") {
        *codename = inner.to_owned();
    }
}

fn release_details(os: &str, full_name: &str, release: &str) -> Map {
    let part = |text: &str| match text.parse::<i64>() {
        Ok(number) if text.starts_with(|first: char| first.is_ascii_digit()) => Value::from(number),
        _ => text.into(),
    };
    let major = part(release.split('.').next().unwrap_or_default());
    let name = if matches!(os, "Debian" | "Raspbian" | "AlmaLinux") { os } else { full_name };
    let version = if matches!(os, "Ubuntu" | "Pop" | "NixOS") { release.into() } else { major.to_string() };
    let mut details = map! {
        "osrelease_info" => Value::Tuple(release.split('.').map(part).collect()),
        "osfinger" => format!("{name}-{version}"),
    };
    details.extend(major.as_int().map(|major| ("osmajorrelease", major)));
    details
}

pub fn kernel() -> Map {
    let Ok(system) = nix::sys::utsname::uname() else { return Map::new() };
    let fields = [
        ("kernel", system.sysname()),
        ("nodename", system.nodename()),
        ("kernelrelease", system.release()),
        ("kernelversion", system.version()),
        ("cpuarch", system.machine()),
    ];
    fields.into_iter().map(|(name, text)| (name, text.to_string_lossy().into_owned())).collect()
}

/// The package manager's name for the architecture. On the common ones its own binary tells, without being run.
pub fn architecture(grains: &Grains) -> Map {
    let name = match grains.detect_text("os_family").as_str() {
        "Debian" => built_for("dpkg", "amd64", "arm64").or_else(|| output("dpkg", &["--print-architecture"])),
        "RedHat" | "Suse" => {
            built_for("rpm", "x86_64", "aarch64").or_else(|| output("rpm", &["--eval", "%{_host_cpu}"]))
        }
        "NILinuxRT" | "Poky" => return map! { "osarch" => opkg_architectures() },
        _ => None,
    };
    map! { "osarch" => name.unwrap_or_else(|| grains.detect_text("cpuarch")) }
}

/// Reads the machine from the header of a 64-bit, little-endian ELF file.
fn built_for(program: &str, x86_64: &str, aarch64: &str) -> Option<String> {
    let mut header = [0; 20];
    File::open(rocksalt_host::which(program)?).ok()?.read_exact(&mut header).ok()?;
    match header {
        [0x7f, b'E', b'L', b'F', 2, 1, .., 62, 0] => Some(x86_64.into()),
        [0x7f, b'E', b'L', b'F', 2, 1, .., 183, 0] => Some(aarch64.into()),
        _ => None,
    }
}

/// With the preferred one first.
fn opkg_architectures() -> Value {
    let listing = output("opkg", &["print-architecture"]).unwrap_or_default();
    let entries = listing.lines().filter_map(|line| line.strip_prefix("arch")?.trim().split_once(' '));
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(|(_, priority)| std::cmp::Reverse(priority.trim().parse::<i64>().ok()));
    entries.into_iter().map(|(name, _)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Machine for Map {
        fn read(&self, path: &str) -> Option<String> {
            self.str(path).map(String::from)
        }

        fn etc(&self) -> Vec<String> {
            let mut names: Vec<_> = self.keys().filter_map(|path| path.as_str()?.strip_prefix("/etc/")).collect();
            names.sort_unstable();
            names.into_iter().map(String::from).collect()
        }
    }

    #[test]
    fn each_distribution_gets_the_grains_that_salt_gives_it() {
        let table = rocksalt_yaml::load_str(include_str!("distributions.yaml")).unwrap();
        for (name, entry) in table.as_map().unwrap().iter() {
            let mut found = identify(entry.get("files").unwrap().as_map().unwrap());
            if let Some(Value::Tuple(parts)) = found.get("osrelease_info").cloned() {
                found.insert("osrelease_info", parts);
            }
            assert_eq!(&found, entry.get("grains").unwrap().as_map().unwrap(), "{name}");
        }
    }
}
