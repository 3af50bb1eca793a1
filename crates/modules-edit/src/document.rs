//! The one way that an edit reads a file, and backs it up and replaces it.

use std::fs::{self, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rocksalt_core::{Error, IoContext, Outcome, Result, StateCall, Value};
use rocksalt_host::files::{self, Access, Replacement};
use rocksalt_host::guarded::{self, OFlag};
use rocksalt_pycompat::codecs;

/// The largest file that is edited, since an edit holds it in memory more than once.
const MAX_BYTES: u64 = 1 << 30;

/// A file as it was read.
pub struct Document {
    /// With links followed.
    path: PathBuf,
    bytes: Vec<u8>,
    /// `None` for a file that does not exist yet.
    metadata: Option<Metadata>,
}

impl Document {
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // The owner and mode must be those of the very file that is read. Opening a pipe must not wait.
        let mut file = guarded::open_as(path, OFlag::O_NONBLOCK | OFlag::O_NOCTTY).on(path)?;
        let (metadata, mut bytes) = (file.metadata().on(path)?, Vec::new());
        // Reading a pipe or a device might never end.
        if !metadata.is_file() && !metadata.is_dir() {
            return Err(Error::command(format!("{} is not a regular file", path.display())));
        }
        if metadata.len() > MAX_BYTES {
            return Err(Error::command(format!("{} is larger than the limit of {MAX_BYTES} bytes", path.display())));
        }
        file.read_to_end(&mut bytes).on(path)?;
        Ok(Self { path: files::follow_links(path)?, bytes, metadata: Some(metadata) })
    }

    /// A file that is missing counts as empty, and saving creates it.
    pub fn read_or_new(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                guarded::check(path).on(path)?;
                Ok(Self { path: files::follow_links(path)?, bytes: Vec::new(), metadata: None })
            }
            _ => Self::read(path),
        }
    }

    pub fn exists(&self) -> bool {
        self.metadata.is_some()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn text(&self) -> Result<&str> {
        str::from_utf8(&self.bytes).map_err(|error| {
            let at = error.valid_up_to();
            let line = self.bytes[..at].iter().filter(|byte| **byte == b'\n').count() + 1;
            let message = format!("'utf-8' codec can't decode byte {:#04x} in position {at}", self.bytes[at]);
            Error::exception("UnicodeDecodeError", message)
                .cause(format!("line {line} of {} is not UTF-8", self.path.display()))
        })
    }

    pub fn decode(&self, encoding: &str) -> Result<String> {
        codecs::decode(&self.bytes, encoding, "strict")
            .map_err(|error| Error::from(error).cause(format!("{} can't be read as {encoding}", self.path.display())))
    }

    /// Refuses a file that does not look like text.
    pub fn require_text(self) -> Result<Self> {
        if rocksalt_core::data::looks_binary(&self.bytes[..self.bytes.len().min(512)]) {
            let path = self.path.display();
            return Err(Error::invocation(format!("Cannot perform string replacements on a binary file: {path}")));
        }
        Ok(self)
    }

    pub fn revise(self, content: impl Into<Vec<u8>>) -> Revision {
        Revision { old: self, content: content.into(), backup: None, access: Access::default() }
    }
}

/// A file's next content, not yet written.
#[must_use]
pub struct Revision {
    old: Document,
    content: Vec<u8>,
    backup: Option<String>,
    access: Access,
}

impl Revision {
    /// Keeps the old content under the file's name plus `suffix`, unless that is false to Python.
    pub fn backed_up(self, suffix: &Value) -> Self {
        Self { backup: suffix.is_truthy().then(|| suffix.to_string()), ..self }
    }

    pub fn with_access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    pub fn differs(&self) -> bool {
        !self.old.exists() || self.old.bytes != self.content
    }

    /// Writes the file if it differs. Nothing is put in place until it and its backup are both written.
    pub fn save(&self) -> Result<()> {
        let path = &self.old.path;
        if !self.differs() {
            return Ok(());
        }
        if files::is_kernel_interface(path) {
            return files::write_in_place(path, &self.content, false);
        }
        let mut replacement = Replacement::of(path, self.access)?;
        replacement.file().write_all(&self.content).on(path)?;
        if let (Some(suffix), Some(old)) = (&self.backup, &self.old.metadata) {
            let mut name = path.clone().into_os_string();
            name.push(suffix);
            let access = Access { mode: Some(old.mode()), uid: Some(old.uid()), gid: Some(old.gid()) };
            let access =
                if rocksalt_host::accounts::is_root() { access } else { Access { uid: None, gid: None, ..access } };
            let mut backup = Replacement::of(name.as_ref(), access)?;
            backup.file().write_all(&self.old.bytes).on(&name)?;
            old.modified().and_then(|time| backup.file().set_modified(time)).on(&name)?;
            backup.commit()?;
        }
        replacement.commit()
    }

    /// Ends a state. A dry run returns `preview`; a real one saves, and returns `done`.
    pub fn conclude(&self, call: &StateCall<'_>, preview: Outcome, done: Outcome) -> Result<Outcome> {
        if call.test { Ok(preview) } else { self.save().map(|()| done) }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_backup_has_the_old_content_and_mode_and_replaces_a_link_in_its_way() {
        let folder = tempfile::tempdir().unwrap();
        let [file, backup, other] = ["file", "file.bak", "other"].map(|name| folder.path().join(name));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
        std::os::unix::fs::symlink(&other, &backup).unwrap();
        Document::read(&file).unwrap().revise("new").backed_up(&".bak".into()).save().unwrap();
        assert_eq!([&file, &backup].map(|path| fs::read_to_string(path).unwrap()), ["new", "old"]);
        assert_eq!(backup.metadata().unwrap().mode() & 0o777, 0o600);
        assert!(!other.exists());
    }

    #[test]
    fn a_backup_that_fails_leaves_the_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        fs::write(&file, "old").unwrap();
        Document::read(&file).unwrap().revise("new").backed_up(&".d/missing".into()).save().unwrap_err();
        assert_eq!(
            (fs::read_to_string(&file).unwrap(), fs::read_dir(folder.path()).unwrap().count()),
            ("old".into(), 1)
        );
    }
}
