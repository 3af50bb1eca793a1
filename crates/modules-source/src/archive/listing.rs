//! What an archive holds.

use std::path::Path;

use rocksalt_core::{Dispatch, Error, ErrorKind, Map, Result, map};
use rocksalt_host::{Program, which};

use super::zip::Zip;
use super::{Format, tar};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Folder,
    File,
    Link,
}

/// The members' names. Those of folders end in a slash.
#[derive(Default)]
pub struct Listing(Vec<(String, Kind)>);

impl Listing {
    /// `decompressor` is a command for a tar file that we can't read ourselves.
    pub fn read(
        cx: &dyn Dispatch,
        path: &Path,
        format: Format,
        decompressor: Option<&str>,
        strip: usize,
    ) -> Result<Self> {
        let listing = match format {
            Format::Zip => Zip::open(path)?.list(cx.into())?,
            Format::Rar => list_rar(path)?,
            Format::Tar => tar::list(path, cx.into()).or_else(|error| match (error.kind(), decompressor) {
                (ErrorKind::Command, _) => Err(error),
                (_, Some(command)) => tar::list_through(command, path, cx.into()),
                (_, None) => Err(Error::command(format!("Unable to list contents of {}.", path.display()))
                    .cause(error.message().escape_debug().take(200).collect::<String>())
                    .hint("for a compression other than gzip, bzip2, xz or lzma, give a command such as `zstd -dc` in `list_options`")),
            })?,
        };
        Ok(listing.stripped(strip))
    }

    pub fn add(&mut self, kind: Kind, name: String) {
        self.0.push((name, kind));
    }

    /// Sorted, and without the first `count` parts of each name.
    fn stripped(self, count: usize) -> Self {
        let strip = |(name, kind): (String, Kind)| {
            Some((
                name.splitn(count.saturating_add(1), '/').nth(count).filter(|rest| !rest.is_empty())?.to_owned(),
                kind,
            ))
        };
        let mut members: Vec<_> = self.0.into_iter().filter_map(strip).collect();
        members.sort_by(|left, right| left.0.cmp(&right.0));
        Self(members)
    }

    pub fn all(&self) -> Vec<&str> {
        self.0.iter().map(|(name, _)| name.as_str()).collect()
    }

    pub fn of_kind(&self, wanted: Kind) -> Vec<&str> {
        self.0.iter().filter(|(_, kind)| *kind == wanted).map(|(name, _)| name.as_str()).collect()
    }

    /// A folder that holds everything counts even if it has no entry of its own.
    pub fn top_level(&self, kind: Kind) -> Vec<&str> {
        let mut names = self.of_kind(kind);
        names.retain(|name| name.matches('/').count() == usize::from(kind == Kind::Folder));
        if kind == Kind::Folder
            && let Some(common) = self.0.first().and_then(|(name, _)| name.get(..=name.find('/')?))
            && !names.contains(&common)
            && self.0.iter().all(|(name, _)| name.starts_with(common))
        {
            names.push(common);
        }
        names
    }

    pub fn to_map(&self) -> Map {
        map! {
            "dirs" => self.of_kind(Kind::Folder),
            "files" => self.of_kind(Kind::File),
            "links" => self.of_kind(Kind::Link),
            "top_level_dirs" => self.top_level(Kind::Folder),
            "top_level_files" => self.top_level(Kind::File),
            "top_level_links" => self.top_level(Kind::Link),
        }
    }
}

fn list_rar(path: &Path) -> Result<Listing> {
    let program = ["rar", "unrar"].into_iter().find(|name| which(name).is_some());
    let program = program.ok_or_else(|| Error::command("rar command not available, is it installed?"))?;
    let listing = parse_rar(&Program::new(program).args(["lt", "--"]).arg(path).run()?.stdout);
    let unreadable = || Error::command(format!("Failed to list {}, is it a rar file?", path.display()));
    Some(listing).filter(|listing| !listing.0.is_empty()).ok_or_else(unreadable)
}

fn parse_rar(technical_listing: &str) -> Listing {
    let (mut listing, mut name) = (Listing::default(), "");
    for field in technical_listing.lines().filter_map(|line| line.trim_start().split_once(": ")) {
        match field {
            ("Name", value) => name = value,
            ("Type", "Directory") => listing.add(Kind::Folder, format!("{name}/")),
            ("Type", _) => listing.add(Kind::File, name.to_owned()),
            _ => {}
        }
    }
    listing
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_folder_is_at_the_top_until_it_is_stripped() {
        let listing = parse_rar("  Name: a/b\n  Type: Directory\n\n  Name: a/c\n  Type: File\n");
        assert_eq!((listing.top_level(Kind::Folder), listing.top_level(Kind::File)), (vec!["a/"], vec![]));
        let listing = listing.stripped(1);
        assert_eq!((listing.top_level(Kind::Folder), listing.top_level(Kind::File)), (vec!["b/"], vec!["c"]));
    }
}
