//! Reading and writing zip files.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rocksalt_core::{Error, IoContext, Result};
use rocksalt_host::files::{self, Access, Replacement};
use rocksalt_host::guarded;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

use super::Allowance;
use super::destination::{Attributes, Destination};
use super::listing::{Kind, Listing};

/// The longest target of a link.
const PATH_BYTES: u64 = 4096;

pub struct Zip<'a> {
    path: &'a Path,
    archive: ZipArchive<BufReader<File>>,
}

struct Member {
    name: String,
    kind: Kind,
    size: u64,
    /// `None` where the archive was not made on Unix.
    mode: Option<u32>,
    encrypted: bool,
}

impl<'a> Zip<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let archive = ZipArchive::new(BufReader::new(guarded::open(path).on(path)?)).map_err(|error| {
            Error::command(format!("{} is not a ZIP file", path.display())).cause(error.to_string())
        })?;
        Ok(Self { path, archive })
    }

    fn members(&self) -> Result<Vec<Member>> {
        let member = |index| {
            let entry = self.archive.by_index_data(index).on(self.path)?;
            let (name, mode) = (entry.name().on(self.path)?.into_owned(), entry.external_attributes() >> 16);
            let kind = match entry.is_symlink() {
                true => Kind::Link,
                false if name.ends_with('/') => Kind::Folder,
                false => Kind::File,
            };
            Ok(Member {
                name,
                kind,
                size: entry.size(),
                mode: (mode != 0).then_some(mode),
                encrypted: entry.encrypted(),
            })
        };
        (0..self.archive.len()).map(member).collect()
    }

    pub fn is_encrypted(&self) -> Result<bool> {
        Ok(self.members()?.iter().any(|member| member.encrypted))
    }

    /// A zip file need not list its folders, so each file's own folder counts too.
    pub fn list(&self, mut allowance: Allowance) -> Result<Listing> {
        let (mut listing, mut folders) = (Listing::default(), BTreeSet::new());
        for Member { name, kind, size, .. } in self.members()? {
            allowance.spend(size)?;
            folders.extend(name.rfind('/').filter(|_| kind != Kind::Link).map(|at| name[..=at].to_owned()));
            if kind != Kind::Folder {
                listing.add(kind, name);
            }
        }
        folders.into_iter().for_each(|name| listing.add(Kind::Folder, name));
        Ok(listing)
    }

    /// Extracts all but `excludes`, and returns the names.
    pub fn extract(
        &mut self,
        mut destination: Destination,
        excludes: &[String],
        password: Option<&str>,
        keep_modes: bool,
    ) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (index, member) in
            self.members()?.into_iter().enumerate().filter(|(_, member)| !excludes.contains(&member.name))
        {
            let content = match password.filter(|_| member.encrypted) {
                Some(password) => self.archive.by_index_decrypt(index, password.as_bytes()),
                None => self.archive.by_index(index),
            };
            let (name, access) =
                (Path::new(&member.name), Access { mode: member.mode.filter(|_| keep_modes), ..Access::default() });
            let content = content.map_err(|error| Error::command(format!("{error}: '{}'", member.name)))?;
            let attributes = Attributes { access, modified: None };
            match member.kind {
                Kind::Folder => destination.folder(name, attributes)?,
                Kind::File => destination.file(name, member.size, content, attributes)?,
                Kind::Link => destination.symlink(
                    name,
                    io::read_to_string(content.take(PATH_BYTES)).on(name)?.as_ref(),
                    access,
                )?,
            }
            names.push(member.name);
        }
        destination.finish().map(|()| names)
    }
}

fn local_time(metadata: &fs::Metadata) -> Option<DateTime> {
    let time = jiff::Zoned::try_from(metadata.modified().ok()?).ok()?;
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i8::cast_unsigned);
    DateTime::from_date_and_time(time.year().try_into().ok()?, month, day, hour, minute, second).ok()
}

/// Makes a zip file of these files and folders, each under its given name.
pub fn create(path: &Path, members: &[(String, PathBuf)]) -> Result<()> {
    let mut replacement = Replacement::of(&files::follow_links(path)?, Access::default())?;
    let mut writer = ZipWriter::new(BufWriter::new(replacement.file()));
    for (name, source) in members {
        let metadata = fs::metadata(source).on(source)?;
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .unix_permissions(metadata.mode())
            .last_modified_time(local_time(&metadata).unwrap_or_default())
            .large_file(metadata.len() > u64::from(u32::MAX / 2));
        if metadata.is_dir() {
            writer.add_directory(name, options).on(path)?;
        } else if metadata.is_file() {
            writer.start_file(name, options).on(path)?;
            io::copy(&mut guarded::open(source).on(source)?, &mut writer).on(path)?;
        } else {
            return Err(Error::command(format!("{} is not a regular file", source.display())));
        }
    }
    writer.finish().on(path)?.flush().on(path)?;
    replacement.commit()
}
