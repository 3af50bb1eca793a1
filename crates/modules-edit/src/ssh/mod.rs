//! The `ssh` functions, and the `ssh_auth` and `ssh_known_hosts` states.

mod auth_states;
mod authorized;
mod key;
mod key_files;
mod known_host_states;
mod known_hosts;
mod user_file;

use rocksalt_core::{Module, StateFunction};

pub static SSH: Module = Module {
    functions: &[
        authorized::AUTH_KEYS,
        authorized::CHECK_KEY,
        authorized::CHECK_KEY_FILE,
        authorized::RM_AUTH_KEY,
        authorized::RM_AUTH_KEY_FROM_FILE,
        authorized::SET_AUTH_KEY,
        authorized::SET_AUTH_KEY_FROM_FILE,
        key_files::HOST_KEYS,
        key_files::KEY_IS_ENCRYPTED,
        key_files::USER_KEYS,
        known_hosts::CHECK_KNOWN_HOST,
        known_hosts::GET_KNOWN_HOST_ENTRIES,
        known_hosts::HASH_KNOWN_HOSTS,
        known_hosts::RECV_KNOWN_HOST_ENTRIES,
        known_hosts::RM_KNOWN_HOST,
        known_hosts::SET_KNOWN_HOST,
    ],
    unavailable: |_| rocksalt_host::which("ssh").is_none().then(|| "The module requires the ssh binary.".to_owned()),
    ..Module::named("ssh")
};

pub static SSH_AUTH: Module = Module {
    states: &[
        StateFunction::of::<auth_states::Absent>("absent"),
        StateFunction::of::<auth_states::Manage>("manage"),
        StateFunction::of::<auth_states::Present>("present"),
    ],
    ..Module::named("ssh_auth")
};

pub static SSH_KNOWN_HOSTS: Module = Module {
    states: &[
        StateFunction::of::<known_host_states::Absent>("absent"),
        StateFunction::of::<known_host_states::Present>("present"),
    ],
    ..Module::named("ssh_known_hosts")
};
