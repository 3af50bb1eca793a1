//! Users and groups, through NSS. Nothing is cached: states change them as they run.

use std::ffi::CString;

use nix::unistd::{self, Gid, Uid};
pub use nix::unistd::{Group, User};

pub fn user_named(name: &str) -> Option<User> {
    User::from_name(name).ok()?
}

pub fn user_with_id(uid: u32) -> Option<User> {
    User::from_uid(Uid::from_raw(uid)).ok()?
}

pub fn group_named(name: &str) -> Option<Group> {
    Group::from_name(name).ok()?
}

pub fn group_with_id(gid: u32) -> Option<Group> {
    Group::from_gid(Gid::from_raw(gid)).ok()?
}

/// The user that this process acts as.
pub fn current_user() -> Option<User> {
    User::from_uid(unistd::geteuid()).ok()?
}

pub fn is_root() -> bool {
    unistd::geteuid().is_root()
}

/// The user's primary group and all others.
pub fn group_ids(user: &User) -> Vec<u32> {
    let groups = CString::new(&*user.name).ok().and_then(|name| unistd::getgrouplist(&name, user.gid).ok());
    groups.unwrap_or_else(|| vec![user.gid]).into_iter().map(Gid::as_raw).collect()
}
