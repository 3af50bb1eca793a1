//! `user`, `group` and `shadow`. Changes go through the system's own tools, which lock and check the files.

mod arguments;
mod database;
mod group;
mod group_states;
mod password;
mod shadow;
mod user;
mod user_changes;
mod user_states;

use rocksalt_core::{Map, Module, StateFunction};

pub const USER: Module = Module {
    functions: &[
        user::ADD,
        user::CHFULLNAME,
        user::CHGID,
        user::CHGROUPS,
        user::CHHOME,
        user::CHHOMEPHONE,
        user::CHLOGINCLASS,
        user::CHOTHER,
        user::CHROOMNUMBER,
        user::CHSHELL,
        user::CHUID,
        user::CHWORKPHONE,
        user::DELETE,
        user::GET_LOGINCLASS,
        user::GETENT,
        user::INFO,
        user::LIST_GROUPS,
        user::LIST_USERS,
        user::PRIMARY_GROUP,
        user::RENAME,
    ],
    states: &[StateFunction::of::<user_states::Absent>("absent"), StateFunction::of::<user_states::Present>("present")],
    ..Module::named("user")
};

pub const GROUP: Module = Module {
    functions: &[
        group::ADD,
        group::ADDUSER,
        group::CHGID,
        group::DELETE,
        group::DELUSER,
        group::GETENT,
        group::INFO,
        group::MEMBERS,
    ],
    states: &[
        StateFunction::of::<group_states::Absent>("absent"),
        StateFunction::of::<group_states::Present>("present"),
    ],
    ..Module::named("group")
};

pub const SHADOW: Module = Module {
    functions: &[
        password::GEN_PASSWORD,
        shadow::DEFAULT_HASH,
        shadow::DEL_PASSWORD,
        shadow::INFO,
        shadow::LIST_USERS,
        shadow::LOCK_PASSWORD,
        shadow::SET_DATE,
        shadow::SET_EXPIRE,
        shadow::SET_INACTDAYS,
        shadow::SET_MAXDAYS,
        shadow::SET_MINDAYS,
        shadow::SET_PASSWORD,
        shadow::SET_WARNDAYS,
        shadow::UNLOCK_PASSWORD,
    ],
    ..Module::named("shadow")
};

/// The comment that lists what a user or group is about to get.
fn announce(kind: &str, changes: &Map) -> String {
    let lines: String = changes.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
    format!("The following {kind} attributes are set to be changed:\n{lines}")
}
