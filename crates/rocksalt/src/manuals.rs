//! `rocksalt manuals DIR`: man pages and shell completions, from the definitions that parse the command lines.

use std::fs;
use std::path::Path;

use clap::{Arg, Command, CommandFactory, ValueHint};
use clap_complete::Shell;
use rocksalt_core::{IoContext, Result, version};

use crate::{COMMANDS, console, insight, move_store};

/// `folder` is laid out as `/usr/share` is.
pub fn main(folder: &Path) -> u8 {
    let mut commands = COMMANDS.iter().map(|command| (command.definition)()).chain([whole_program()]);
    commands
        .try_for_each(|command| write_all(command, folder))
        .map_err(|error| console::err(&error.diagnostic().report(console::errors_have_color())))
        .map_or(1, |()| 0)
}

fn whole_program() -> Command {
    let folder = || Arg::new("DIR").required(true).value_hint(ValueHint::DirPath);
    let page = Arg::new("PAGE").required(true).value_parser(["functions", "states", "runners"]);
    Command::new("rocksalt")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .disable_help_subcommand(true)
        .subcommands(COMMANDS.iter().map(|command| (command.definition)().name(command.word)))
        .subcommands(insight::COMMANDS.iter().map(|command| (command.definition)().name(command.word)))
        .subcommand(move_store::Options::command().name("move-store"))
        .subcommand(Command::new("link").about("Puts Salt's command names in DIR, as links").arg(folder()))
        .subcommand(Command::new("manuals").about("Writes man pages and completions below DIR").arg(folder()))
        .subcommand(Command::new("reference").about("Prints what is built in, as Markdown").arg(page))
}

fn write_all(mut command: Command, folder: &Path) -> Result<()> {
    let name = command.get_name().to_owned();
    let completions = [
        (Shell::Bash, "bash-completion/completions", name.clone()),
        (Shell::Zsh, "zsh/site-functions", format!("_{name}")),
        (Shell::Fish, "fish/vendor_completions.d", format!("{name}.fish")),
    ];
    for (shell, below, file) in completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, &name, &mut script);
        write(&folder.join(below), &file, &script)?;
    }
    write_pages(&command, &folder.join("man/man1"))
}

fn write_pages(command: &Command, folder: &Path) -> Result<()> {
    let (page, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
    let page = page.source(format!("rocksalt {}", version::ROCKSALT));
    page.render(&mut text).on(page.get_filename())?;
    write(folder, &page.get_filename(), &text)?;
    command.get_subcommands().try_for_each(|subcommand| write_pages(subcommand, folder))
}

fn write(folder: &Path, name: &str, content: &[u8]) -> Result<()> {
    fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(name), content)).on(folder.join(name))
}
