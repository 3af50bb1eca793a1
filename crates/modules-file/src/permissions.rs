//! Comparing and setting all that a file has besides its content.

use std::fs::{self, Metadata};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, openat};
use nix::sys::stat::{self, FchmodatFlags};
use nix::unistd::{Gid, Uid, fchownat};
use rocksalt_core::{Dispatch, Error, Map, Outcome, Result, Value};
use rocksalt_host::files::{self, Access};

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

/// A name within an open folder, so that no link on the way to it can be swapped.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub folder: BorrowedFd<'a>,
    pub name: &'a Path,
    /// Whether a link here stands for what it leads to.
    pub follow: bool,
}

impl<'a> Place<'a> {
    pub fn at(path: &'a Path, follow: bool) -> Self {
        Self { folder: AT_FDCWD, name: path, follow }
    }

    fn flags(self) -> AtFlags {
        if self.follow { AtFlags::empty() } else { AtFlags::AT_SYMLINK_NOFOLLOW }
    }

    pub fn status(self) -> nix::Result<Status> {
        let found = stat::fstatat(self.folder, self.name, self.flags())?;
        let is_link = found.st_mode & stat::SFlag::S_IFMT.bits() == stat::SFlag::S_IFLNK.bits();
        Ok(Status { uid: found.st_uid, gid: found.st_gid, mode: (!is_link).then(|| Mode::new(found.st_mode)) })
    }

    pub fn set_owner(self, owner: &Owner) -> nix::Result<()> {
        fchownat(self.folder, self.name, owner.uid().map(Uid::from_raw), owner.gid().map(Gid::from_raw), self.flags())
    }

    pub fn set_mode(self, mode: Mode) -> nix::Result<()> {
        let links = if self.follow { FchmodatFlags::FollowSymlink } else { FchmodatFlags::NoFollowSymlink };
        let mode = stat::Mode::from_bits_truncate(mode.bits());
        match stat::fchmodat(self.folder, self.name, mode, links) {
            // To spare links, the C library needs to be recent and to have /proc, which a chroot may lack.
            Err(nix::Error::EOPNOTSUPP) if !self.follow => {
                let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
                stat::fchmod(openat(self.folder, self.name, flags, stat::Mode::empty())?, mode)
            }
            done => done,
        }
    }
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

    /// Sets the owner and mode of a file that was found with `status`, and records how that went.
    pub fn repair(&self, place: Place<'_>, status: Status, outcome: &mut Outcome) {
        let drift = self.drift(status);
        if drift.is_empty() {
            return;
        }
        let place = Place { follow: place.follow && status.mode.is_some(), ..place };
        let moves = drift.contains_key("user") || drift.contains_key("group");
        let owned = if moves { place.set_owner(&self.owner) } else { Ok(()) };
        // A new owner clears the set-id bits, so the mode is set even where it was right.
        let moded = status.mode.map_or(Ok(()), |found| place.set_mode(self.mode.unwrap_or(found)));
        if let Err(error) = owned.and(moded) {
            log::error!("Could not set the owner or mode of {}: {}", place.name.display(), error.desc());
        }
        self.owner.missing().for_each(|(kind, _)| complain(outcome, &format!("{kind} does not exist\n")));
        let remaining = self.drift(place.status().unwrap_or(status));
        for (key, wanted) in drift.iter() {
            if remaining.contains_key(key) {
                complain(outcome, &format!("Failed to change {key} to {wanted}"));
            } else {
                outcome.changes.insert(key, wanted);
            }
        }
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
        self.enforce_on(cx, Place::at(path, follow), &metadata(path, follow)?, test, outcome)
    }

    /// Like [`Permissions::enforce`], for a file that has been looked at, and whose place is a whole path.
    pub fn enforce_on(
        &self,
        cx: &dyn Dispatch,
        place: Place<'_>,
        found: &Metadata,
        test: bool,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let (path, drift) = (place.name, self.drift(found.into()));
        if test {
            outcome.changes.update(&drift);
        } else if !drift.is_empty() {
            self.repair(place, found.into(), outcome);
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
