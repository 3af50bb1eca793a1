//! Comparing and setting all that a file has besides its content.

use std::fs::{self, Metadata};
use std::io;

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rocksalt_core::{Dispatch, Error, IoContext, Map, Outcome, Result, Value};
use rocksalt_host::files::{self, Access};
use rocksalt_host::guarded::Place;

use crate::attributes;
use crate::mode::Mode;
use crate::owner::{Account, Owner};
use crate::selinux::Label;

/// What is `None` or empty is left as it is.
#[derive(Clone, Debug, Default)]
pub struct Permissions {
    pub owner: Owner,
    pub mode: Option<Mode>,
    /// The letters of `chattr`.
    pub attrs: Option<String>,
    pub label: Label,
}

/// The owner and mode that a file has.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub uid: u32,
    pub gid: u32,
    /// `None` for a symbolic link, whose mode can't be set.
    pub mode: Option<Mode>,
}

impl From<&Metadata> for Status {
    fn from(metadata: &Metadata) -> Self {
        Self { uid: metadata.uid(), gid: metadata.gid(), mode: (!metadata.is_symlink()).then(|| Mode::of(metadata)) }
    }
}

/// What is at `path`. A dangling link stands for itself even when links are followed.
pub fn metadata(path: &Path, follow: bool) -> Result<Metadata> {
    let followed = follow.then(|| fs::metadata(path).ok()).flatten();
    let found = followed.or_else(|| fs::symlink_metadata(path).ok());
    found.ok_or_else(|| Error::command(format!("Path not found: {}", path.display())))
}

/// Adds a remark to a state's comment.
pub fn remark(outcome: &mut Outcome, text: &str) {
    if !outcome.comment.is_empty() {
        outcome.comment += "; ";
    }
    outcome.comment += text;
}

/// Fails a state that goes on with its other work.
pub fn complain(outcome: &mut Outcome, text: &str) {
    outcome.result = Some(false);
    remark(outcome, text);
}

impl Permissions {
    pub fn new(owner: Owner, mode: Option<Mode>) -> Self {
        Self { owner, mode, ..Self::default() }
    }

    /// The same as `metadata` has.
    pub fn like(metadata: &Metadata) -> Self {
        Self::new(Owner::numbered(metadata.uid(), metadata.gid()), Some(Mode::of(metadata)))
    }

    pub fn access(&self) -> Access {
        Access { mode: self.mode.map(Mode::bits), uid: self.owner.uid(), gid: self.owner.gid() }
    }

    /// Those of `user`, `group` and `mode` that a file has wrong, with the values that they should have.
    pub fn drift(&self, status: Status) -> Map {
        let account = |wanted: &Option<Account>, id| {
            wanted.as_ref().filter(|wanted| wanted.id != Some(id)).map(|wanted| wanted.given.clone())
        };
        let mode = self.mode.filter(|&wanted| status.mode.is_some_and(|found| found != wanted)).map(Value::from);
        let (user, group) = (account(&self.owner.user, status.uid), account(&self.owner.group, status.gid));
        [("user", user), ("group", group), ("mode", mode)]
            .into_iter()
            .filter_map(|(key, it)| Some((key, it?)))
            .collect()
    }

    /// Sets the owner and mode of what is at `place`, which errors call `path`, and records how that went.
    pub fn repair(&self, place: &Place, path: &Path, outcome: &mut Outcome) -> io::Result<()> {
        let status = Status::from(&place.metadata()?);
        let drift = self.drift(status);
        if drift.is_empty() {
            return Ok(());
        }
        let moves = drift.contains_key("user") || drift.contains_key("group");
        let owned = if moves { place.set_owner(self.owner.uid(), self.owner.gid()) } else { Ok(()) };
        // A new owner clears the set-id bits, so the mode is set even where it was right.
        let moded = status.mode.map_or(Ok(()), |found| place.set_mode(self.mode.unwrap_or(found).bits()));
        if let Err(error) = owned.and(moded) {
            log::error!("Could not set the owner or mode of {}: {error}", path.display());
        }
        self.owner.missing().for_each(|(kind, _)| complain(outcome, &format!("{kind} does not exist\n")));
        let remaining = self.drift(place.metadata().map_or(status, |found| Status::from(&found)));
        for (key, wanted) in drift.iter() {
            if remaining.contains_key(key) {
                complain(outcome, &format!("Failed to change {key} to {wanted}"));
            } else {
                outcome.changes.insert(key, wanted);
            }
        }
        Ok(())
    }

    /// Like [`Permissions::repair`], for a path that a state names.
    pub fn repair_at(&self, path: &Path, follow: bool, outcome: &mut Outcome) -> Result<()> {
        // A final slash leads through a link.
        let follow = follow || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        Place::to_hand_over(path, follow).and_then(|place| self.repair(&place, path, outcome)).on(path)
    }

    /// Sets everything on the file at `path`, or in a dry run only records what would change.
    pub fn enforce(
        &self,
        cx: &dyn Dispatch,
        path: &Path,
        follow: bool,
        test: bool,
        outcome: &mut Outcome,
    ) -> Result<()> {
        self.enforce_on(cx, (path, follow), &metadata(path, follow)?, test, outcome)
    }

    /// Like [`Permissions::enforce`], for a file that has been looked at.
    pub fn enforce_on(
        &self,
        cx: &dyn Dispatch,
        (path, follow): (&Path, bool),
        found: &Metadata,
        test: bool,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let drift = self.drift(found.into());
        if test {
            outcome.changes.update(&drift);
        } else if !drift.is_empty() {
            self.repair_at(path, follow && !found.is_symlink(), outcome)?;
            files::changed(path);
        }
        self.enforce_extras(cx, path, found.is_dir() || found.is_symlink(), test, outcome)?;
        if test && !outcome.changes.is_empty() {
            outcome.result = None;
        }
        Ok(())
    }

    /// Sets the attributes and the SELinux label, which need other programs.
    pub fn enforce_extras(
        &self,
        cx: &dyn Dispatch,
        path: &Path,
        skip_attrs: bool,
        test: bool,
        outcome: &mut Outcome,
    ) -> Result<()> {
        if let Some(attrs) = self.attrs.as_deref().filter(|_| !skip_attrs) {
            rocksalt_host::guarded::check(path).on(path)?;
            attributes::enforce(path, attrs, test, outcome)?;
        }
        self.label.enforce(cx, path, test, outcome)
    }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    #[test]
    fn drift_names_what_was_asked_for_and_spares_the_mode_of_links() {
        let wanted = Permissions::new(Owner::new(&0.into(), &"no-such-group".into()), Some(Mode::PRIVATE));
        let file = Status { uid: 7, gid: 7, mode: Some(Mode::new(0o644)) };
        assert_eq!(wanted.drift(file), map! { "user" => 0, "group" => "no-such-group", "mode" => "0600" });
        assert_eq!(wanted.drift(Status { uid: 0, mode: None, ..file }), map! { "group" => "no-such-group" });
    }
}
