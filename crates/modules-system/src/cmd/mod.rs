//! `cmd`: the operator's own commands. They and their output may hold secrets, so the log names only the program.

mod chroot;
mod environment;
mod execute;
mod functions;
mod options;
mod script;
mod stateful;
mod states;

use rocksalt_core::{Module, StateFunction};

pub const MODULE: Module = Module {
    functions: &[
        chroot::RUN_CHROOT,
        functions::HAS_EXEC,
        functions::RETCODE,
        functions::RUN,
        functions::RUN_ALL,
        functions::RUN_BG,
        functions::RUN_STDERR,
        functions::RUN_STDOUT,
        functions::SHELL,
        functions::SHELLS,
        functions::TTY,
        functions::WHICH,
        functions::WHICH_BIN,
        script::EXEC_CODE,
        script::EXEC_CODE_ALL,
        script::SCRIPT,
        script::SCRIPT_RETCODE,
    ],
    states: &[
        StateFunction::of::<states::Call>("call"),
        StateFunction::of::<states::ModWatch>("mod_watch"),
        StateFunction::of::<states::Run>("run"),
        StateFunction::of::<states::Script>("script"),
        StateFunction::of::<states::Wait>("wait"),
        StateFunction::of::<states::Call>("wait_call"),
        StateFunction::of::<states::WaitScript>("wait_script"),
        StateFunction::of::<states::Wait>("watch"),
    ],
    ..Module::named("cmd")
};
