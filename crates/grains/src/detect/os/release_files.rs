//! The formats in which distributions name themselves.

use rocksalt_core::text::unquoted;
use rocksalt_pycompat::text::is_word;

use super::{Clues, Lsb, Machine};

/// The `NAME=value` lines of a file.
#[derive(Default)]
pub(super) struct Fields(Vec<(String, String)>);

impl Fields {
    fn parse(text: &str) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.trim_end().split_once('='));
        Self(lines.map(|(name, value)| (name.to_owned(), unquote(value))).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rev().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

fn unquote(value: &str) -> String {
    let (mut plain, mut letters) = (String::new(), unquoted(value).chars().peekable());
    while let Some(letter) = letters.next() {
        plain.push(letters.next_if(|next| letter == '\\' && "\\$\"'`".contains(*next)).unwrap_or(letter));
    }
    plain
}

pub(super) fn os_release(machine: &dyn Machine) -> Option<Fields> {
    machine.read("/etc/os-release").or_else(|| machine.read("/usr/lib/os-release")).map(|text| Fields::parse(&text))
}

pub(super) fn lsb_release(machine: &dyn Machine) -> Lsb {
    let fields = Fields::parse(&machine.read("/etc/lsb-release").unwrap_or_default());
    // Salt keeps a value only up to its first punctuation mark.
    let field = |name| {
        let is_kept = |letter: char| is_word(letter) || letter.is_whitespace() || ".-".contains(letter);
        let start = fields.get(name)?.split(|letter| !is_kept(letter)).next().filter(|start| !start.is_empty())?;
        Some(start.trim_end().to_owned())
    };
    Lsb {
        id: field("DISTRIB_ID"),
        release: field("DISTRIB_RELEASE"),
        codename: field("DISTRIB_CODENAME"),
        description: field("DISTRIB_DESCRIPTION"),
    }
}

pub(super) fn cpe_vendor_and_version(name: &str) -> Option<(&str, &str)> {
    match name.split(':').collect::<Vec<_>>()[..] {
        ["cpe", part, vendor, _, version, ..] if part.starts_with('/') => Some((vendor, version)),
        ["cpe", "2.3", _, vendor, _, version, ..] => Some((vendor, version)),
        _ => None,
    }
}

/// For the distributions that have neither `os-release` nor `lsb-release`.
pub(super) fn learn_from_older(machine: &dyn Machine, clues: &mut Clues) {
    if let Some(text) = machine.read("/etc/SuSE-release") {
        clues.lsb = old_suse(&text);
    } else if let Some(text) = machine.read("/etc/altlinux-release") {
        clues.lsb.id = Some("altlinux".into());
        if let ["ALT", _, release, codename, ..] = text.split_whitespace().collect::<Vec<_>>()[..] {
            (clues.lsb.release, clues.lsb.codename) = (Some(release.into()), Some(codename.replace(['(', ')'], "")));
        }
    } else if let Some(text) = machine.read("/etc/centos-release") {
        let line = ReleaseLine::parse(&text);
        let release = line.version.split('.').take(2).collect::<Vec<_>>().join(".");
        clues.lsb.id = Some("CentOS".into());
        clues.lsb.release = Some(release).filter(|release| release.contains('.'));
        clues.lsb.codename = Some(line.codename).filter(|name| !name.is_empty());
    } else if let Some(text) = machine.read("/etc.defaults/synoinfo.conf").and(machine.read("/etc.defaults/VERSION")) {
        let fields = Fields::parse(&text);
        clues.full_name = Some("Synology".into());
        if let [Some(major), Some(minor), Some(build)] =
            ["majorversion", "minorversion", "buildnumber"].map(|name| fields.get(name))
        {
            clues.release = Some(format!("{major}.{minor}-{build}"));
        }
    }
}

fn old_suse(text: &str) -> Lsb {
    let line_with = |word| text.lines().rfind(|line| line.to_lowercase().contains(word));
    let digits = |word| line_with(word).unwrap_or_default().replace(|letter: char| !letter.is_ascii_digit(), "");
    let (mut release, patch, product) = (digits("version"), digits("patchlevel"), line_with("enterprise"));
    let mut codename = product.and_then(|line| line.split('(').next()).unwrap_or("n.a").trim().to_owned();
    if !patch.is_empty() {
        release = format!("{release}.{patch}");
        if product.is_some() && !codename.contains(&format!("SP{patch}")) {
            codename = format!("{codename} SP{patch}");
        }
    }
    let id = if product.is_some() { "SLES" } else { "SUSE" };
    Lsb { id: Some(id.into()), release: Some(release), codename: Some(codename), description: None }
}

/// A line such as `CentOS Linux release 7.9.2009 (Core)`.
#[derive(Default)]
struct ReleaseLine {
    name: String,
    version: String,
    codename: String,
}

impl ReleaseLine {
    fn parse(text: &str) -> Self {
        let line = text.lines().next().unwrap_or_default().trim();
        let bracketed = line.rsplit_once(')').and_then(|(start, _)| start.split_once('('));
        let parsed = bracketed.and_then(|(head, codename)| Self::ending_in_version(head, codename));
        parsed.or_else(|| Self::ending_in_version(line, "")).unwrap_or(Self { name: line.into(), ..Self::default() })
    }

    fn ending_in_version(head: &str, codename: &str) -> Option<Self> {
        let head = head.trim_end().trim_end_matches(" LTS");
        let before = head.trim_end_matches(|letter| matches!(letter, '0'..='9' | 'a'..='z' | '.' | '+' | '-'));
        let (start, _) =
            head.char_indices().find(|(at, letter)| *at >= before.len().max(1) && letter.is_ascii_digit())?;
        let name = head[..start].trim_end().trim_end_matches("release").trim_end();
        Some(Self { name: name.into(), version: head[start..].into(), codename: codename.into() })
    }
}

/// The last resort for each fact: any file like `/etc/redhat-release`. Few distributions need it.
pub(super) struct Fallback<'a> {
    pub machine: &'a dyn Machine,
    pub fields: &'a Fields,
}

impl Fallback<'_> {
    fn release_line(&self) -> ReleaseLine {
        const MISLEADING: [&str; 9] = ["board", "debian", "ec2", "iredmail", "lsb", "oem", "os", "plesk", "system"];
        let is_release_file = |name: &String| {
            let stem = name.strip_suffix("release").or(name.strip_suffix("version"));
            let stem = stem.and_then(|stem| stem.strip_suffix(['-', '_']));
            stem.is_some_and(|stem| stem.chars().all(is_word) && !MISLEADING.contains(&stem))
        };
        let files = self.machine.etc().into_iter().filter(is_release_file);
        let texts = files.filter_map(|name| self.machine.read(&format!("/etc/{name}")));
        texts.map(|text| ReleaseLine::parse(&text)).find(|line| !line.name.is_empty()).unwrap_or_default()
    }

    fn field(&self, name: &str) -> &str {
        self.fields.get(name).unwrap_or_default()
    }

    pub fn name(&self) -> String {
        self.release_line().name
    }

    /// The most precise version that any file gives.
    pub fn version(&self) -> String {
        let is_debian = self.field("ID_LIKE").split(' ').chain([self.field("ID")]).any(|id| id == "debian");
        let debian_version = is_debian.then(|| self.machine.read("/etc/debian_version")).flatten();
        let versions = [
            self.field("VERSION_ID").into(),
            self.release_line().version,
            ReleaseLine::parse(self.field("PRETTY_NAME")).version,
            debian_version.unwrap_or_default().trim().into(),
        ];
        let known = versions.into_iter().filter(|version| !version.is_empty());
        known.rev().max_by_key(|version| version.matches('.').count()).unwrap_or_default()
    }

    pub fn codename(&self) -> String {
        let version = self.field("VERSION");
        let bracketed = version.split_once('(').and_then(|(_, rest)| rest.split(')').next());
        let in_version = bracketed.or(version.split_once(", ").map(|(_, name)| name));
        let in_version = in_version.filter(|name| !name.contains(|letter: char| letter.is_ascii_digit()));
        let named = self.fields.get("VERSION_CODENAME").or(self.fields.get("UBUNTU_CODENAME")).or(in_version);
        named.map_or_else(|| self.release_line().codename, String::from)
    }
}
