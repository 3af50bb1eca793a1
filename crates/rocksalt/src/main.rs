//! The one program. It acts as the command whose name it is called by, or that its first word names.

mod allocator;
mod api;
mod call;
mod cmd;
mod command_line;
mod console;
mod cp;
mod daemon;
mod external_auth;
mod insight;
mod key;
mod link;
mod logging;
mod manuals;
mod master;
mod minion;
mod move_store;
mod output;
mod pip;
mod progress;
mod publishing;
mod reports;
mod run;

use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;
use rocksalt_core::config::STACK_BYTES;
use rocksalt_core::version;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

/// The exit statuses of `sysexits.h` that Salt uses.
const USAGE_ERROR: u8 = 64;
const INTERNAL_ERROR: u8 = 70;

/// One of Salt's commands.
struct Command {
    salt_name: &'static str,
    word: &'static str,
    about: &'static str,
    run: fn(Vec<String>) -> u8,
    /// For the man page and the completions.
    definition: fn() -> clap::Command,
}

const COMMANDS: &[Command] = &[
    Command {
        salt_name: "salt",
        word: "cmd",
        about: "Run a function on minions",
        run: cmd::main,
        definition: cmd::Options::command,
    },
    Command {
        salt_name: "salt-run",
        word: "run",
        about: "Run a function on the master",
        run: run::main,
        definition: run::Options::command,
    },
    Command {
        salt_name: "salt-cp",
        word: "cp",
        about: "Copy files to minions",
        run: cp::main,
        definition: cp::Options::command,
    },
    Command {
        salt_name: "salt-call",
        word: "call",
        about: "Run a function on this machine",
        run: call::main,
        definition: call::Options::command,
    },
    Command {
        salt_name: "salt-master",
        word: "master",
        about: "Serve a fleet of minions",
        run: master::main,
        definition: master::Options::command,
    },
    Command {
        salt_name: "salt-minion",
        word: "minion",
        about: "Run a master's jobs",
        run: minion::main,
        definition: minion::Options::command,
    },
    Command {
        salt_name: "salt-key",
        word: "key",
        about: "Accept, reject and list minions' keys",
        run: key::main,
        definition: key::Options::command,
    },
    Command {
        salt_name: "salt-api",
        word: "api",
        about: "Serve the HTTP API",
        run: api::main,
        definition: api::Options::command,
    },
    Command {
        salt_name: "salt-pip",
        word: "pip",
        about: "Install Python libraries for extensions",
        run: pip::main,
        definition: pip::Options::command,
    },
];

fn main() -> ExitCode {
    // Templates and data nest deeply, within their limits, and the main thread's stack can't be chosen.
    let work = || {
        let status = choose_command();
        // All is written and flushed by now. An orderly exit would hand the heap back page by page.
        signal_hook::low_level::exit(status.into())
    };
    if let Err(error) = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(|thread| thread.join()) {
        console::err(&format!("rocksalt: could not start: {error}"));
    }
    INTERNAL_ERROR.into()
}

fn choose_command() -> u8 {
    let Ok(mut words) = std::env::args_os().map(|word| word.into_string()).collect::<Result<Vec<_>, _>>() else {
        console::err("rocksalt: error: an argument is not UTF-8 text");
        return USAGE_ERROR;
    };
    let called_as = if words.is_empty() { String::new() } else { words.remove(0) };
    if let Some(command) = COMMANDS.iter().find(|command| Path::new(&called_as).ends_with(command.salt_name)) {
        return (command.run)(words);
    }
    if let Some(command) = COMMANDS.iter().find(|command| words.first().is_some_and(|word| word == command.word)) {
        return (command.run)(words.split_off(1));
    }
    if let Some(command) =
        insight::COMMANDS.iter().find(|command| words.first().is_some_and(|word| word == command.word))
    {
        return (command.run)(words.split_off(1));
    }
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["link", folder] if !folder.starts_with('-') => link::main(folder.as_ref()),
        ["move-store", ..] => move_store::main(words.split_off(1)),
        [rocksalt_auth::pam::WORD] => rocksalt_auth::pam::main(),
        ["manuals", folder] if !folder.starts_with('-') => manuals::main(folder.as_ref()),
        ["reference", page] if let Some(text) = rocksalt_runtime::reference(page) => console::out(&text),
        ["--version" | "-V"] => console::out(&format!("rocksalt {} (Salt {})", version::ROCKSALT, version::SALT)),
        ["--help" | "-h" | "help"] | ["link" | "manuals", "--help" | "-h"] => console::out(&usage()),
        _ => {
            console::err(&usage());
            USAGE_ERROR
        }
    }
}

fn usage() -> String {
    let rows = COMMANDS
        .iter()
        .map(|command| format!("  {:10}{}, as {} does\n", command.word, command.about, command.salt_name));
    let own = insight::COMMANDS.iter().map(|command| format!("  {:10}{}\n", command.word, command.about));
    let rows: String = rows.chain(own).collect();
    format!(
        "Usage: rocksalt COMMAND [ARGUMENT]...\n\n{rows}  link DIR  Put Salt's command names, and rocksalt's own, in DIR as links\n  \
         move-store\n            Copy a master's keys and data to the PostgreSQL that its `store` names\n  \
         manuals DIR\n            Write man pages and shell completions below DIR, such as /usr/local/share\n  \
         reference functions|states|runners\n            Print what is built in, as Markdown"
    )
}
