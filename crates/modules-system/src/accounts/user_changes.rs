//! How a user differs from what `user.present` asks for, and the steps that mend it.

use std::collections::{BTreeMap, BTreeSet};

use std::path::Path;

use rocksalt_core::{Dispatch, IoContext, Map, Result, Value};
use rocksalt_host::files;
use rocksalt_host::guarded::Place;

use super::arguments::Names;
use super::database::{GECOS_FIELDS, User};
use super::shadow::{self, Aging};
use super::user;

pub const REDACTED: &str = "XXX-REDACTED-XXX";

pub enum Step {
    Uid(i64),
    /// An id or a name.
    Gid(Value),
    Groups {
        groups: Vec<String>,
        append: bool,
    },
    Home {
        path: String,
        persist: bool,
    },
    CreateHome(String),
    Shell(String),
    Password(String),
    EmptyPassword,
    Aging(Aging, i64),
    Lock(bool),
    /// One part of the comment field, by its index.
    Comment(usize, String),
}

/// The name of the state's argument, and how its comments call the same thing.
pub fn aging_names(aging: Aging) -> (&'static str, &'static str) {
    match aging {
        Aging::LastChange => ("date", "last change date"),
        Aging::Min => ("mindays", "minimum days"),
        Aging::Max => ("maxdays", "maximum days"),
        Aging::Warn => ("warndays", "warn days"),
        Aging::Inactive => ("inactdays", "inactive days"),
        Aging::Expire => ("expire", "expire days"),
    }
}

pub fn describe(steps: &[Step]) -> Map {
    let entry = |step: &Step| match step {
        Step::Uid(uid) => ("uid", Value::from(*uid)),
        Step::Gid(gid) => ("gid", gid.clone()),
        Step::Groups { groups, .. } => ("groups", groups.iter().collect()),
        Step::Home { path, .. } => ("home", path.into()),
        Step::CreateHome(path) => ("homeDoesNotExist", path.into()),
        Step::Shell(shell) => ("shell", shell.into()),
        Step::Password(_) => ("passwd", REDACTED.into()),
        Step::EmptyPassword => ("empty_password", true.into()),
        Step::Aging(aging, days) => (aging_names(*aging).0, (*days).into()),
        Step::Lock(locked) => ("password_lock", (*locked).into()),
        Step::Comment(index, text) => (GECOS_FIELDS[*index], text.into()),
    };
    steps.iter().map(entry).collect()
}

impl Step {
    /// Steps are taken in this order, so that a new id is also given to the files in a new home.
    pub fn stage(&self) -> u8 {
        match self {
            Self::Uid(_) | Self::Gid(_) => 1,
            Self::Groups { .. } => 2,
            _ => 0,
        }
    }

    /// Says whether it worked.
    pub fn take(&self, cx: &dyn Dispatch, user: &User) -> Result<bool> {
        let name = &user.name;
        match self {
            Self::Uid(uid) => user::chuid(cx, name, &uid.to_string(), None),
            Self::Gid(gid) => user::chgid(cx, name, &gid.to_string(), None),
            Self::Groups { groups, append } => user::chgroups(cx, name, Names(groups.clone()), *append, None),
            Self::Home { path, persist } => user::chhome(cx, name, path, *persist, None),
            Self::CreateHome(path) => create_home(Path::new(path), user).map(|()| true),
            Self::Shell(shell) => user::chshell(cx, name, shell, None),
            Self::Password(hash) => shadow::set_password(cx, name, hash, false, None),
            Self::EmptyPassword => shadow::del_password(cx, name, None),
            Self::Aging(aging, days) => aging.set(cx, name, &(*days).into(), None),
            Self::Lock(true) => shadow::lock_password(cx, name, None),
            Self::Lock(false) => shadow::unlock_password(cx, name, None),
            Self::Comment(index, text) => {
                user::set_comment(cx, name, std::array::from_fn(|at| (at == *index).then_some(&**text)), None)
            }
        }
    }
}

/// As in Salt, the user also owns the folders above it that have to be made.
fn create_home(home: &Path, user: &User) -> Result<()> {
    let missing: Vec<_> = home.ancestors().take_while(|folder| !folder.is_dir()).collect();
    files::create_dirs(home)?;
    for folder in missing.into_iter().filter(|folder| folder.is_dir()) {
        let place = Place::to_hand_over(folder, false).on(folder)?;
        place.set_owner(Some(user.uid), Some(user.gid)).and_then(|()| place.set_mode(0o755)).on(folder)?;
    }
    Ok(())
}

/// A user's groups as they are and as they are wanted.
pub struct Membership {
    pub current: BTreeSet<String>,
    pub wanted: BTreeSet<String>,
    /// The id of each of those groups.
    pub gids: BTreeMap<String, u32>,
    pub old_primary: Option<String>,
    pub new_primary: Option<String>,
}

impl Membership {
    /// The list for `usermod -G`, if it is due. Groups that share an id count as one.
    pub fn difference(&self, user: &str, remove: bool) -> Option<Vec<String>> {
        let alike = |left: &str, right: &str| self.gids.get(left) == self.gids.get(right);
        let (mut current, mut wanted) = (self.current.clone(), self.wanted.clone());
        if let Some(primary) = &self.new_primary {
            wanted.retain(|group| group != primary && !(current.contains(group) && alike(group, primary)));
        }
        // The primary group and the user's own are no further groups, so nothing removes them.
        let own = Some(user).filter(|&own| !wanted.contains(own));
        for implied in [self.new_primary.as_deref(), self.old_primary.as_deref(), own].into_iter().flatten() {
            if current.contains(implied) {
                current.retain(|group| !alike(group, implied));
            }
        }
        let has_twin = |group: &String| current.union(&wanted).any(|other| other != group && alike(other, group));
        let mut differing = wanted.difference(&current).chain(current.difference(&wanted).filter(|_| remove));
        differing.any(|group| !has_twin(group)).then(|| wanted.iter().cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn difference(current: &[&str], wanted: &[&str], remove: bool) -> Option<String> {
        let names = |names: &[&str]| names.iter().map(|&name| name.into()).collect();
        let gids =
            [("ann", 1), ("crew", 2), ("adm", 3), ("wheel", 4), ("sudo", 4)].map(|(name, gid)| (name.into(), gid));
        let (old_primary, new_primary) = (Some("crew".into()), Some("crew".into()));
        let membership =
            Membership { current: names(current), wanted: names(wanted), gids: gids.into(), old_primary, new_primary };
        membership.difference("ann", remove).map(|groups| groups.join(","))
    }

    #[test]
    fn the_primary_group_and_the_users_own_are_no_difference() {
        assert_eq!(difference(&["ann", "crew"], &[], true), None);
        assert_eq!(difference(&["crew"], &["adm", "crew"], true), Some("adm".into()));
    }

    #[test]
    fn other_groups_go_only_if_asked() {
        assert_eq!(difference(&["adm", "crew"], &[], true), Some(String::new()));
        assert_eq!(difference(&["adm", "crew"], &[], false), None);
    }

    #[test]
    fn a_second_name_of_a_group_is_no_difference() {
        assert_eq!(difference(&["crew", "sudo", "wheel"], &["sudo"], true), None);
    }
}
