//! `rocksalt link DIR`.

use std::fs;
use std::path::Path;

use rocksalt_core::{Error, IoContext, Result};

use crate::{COMMANDS, console};

pub fn main(folder: &Path) -> u8 {
    link_all(folder)
        .map_err(|error| console::err(&error.diagnostic().report(console::errors_have_color())))
        .map_or(1, |()| 0)
}

fn link_all(folder: &Path) -> Result<()> {
    let program = std::env::current_exe().on("/proc/self/exe")?;
    let names = COMMANDS.iter().map(|command| command.salt_name).chain(["rocksalt"]);
    let links = names.map(|name| folder.join(name)).filter(|link| link.canonicalize().ok().as_ref() != Some(&program));
    let links: Vec<_> = links.collect();
    // Only our own older links are replaced: anything else may be Salt itself.
    let is_ours = |link: &Path| fs::read_link(link).is_ok_and(|target| target.file_name() == program.file_name());
    if let Some(foreign) = links.iter().find(|link| link.symlink_metadata().is_ok() && !is_ours(link)) {
        let message = format!("{} exists, and is not a link to rocksalt", foreign.display());
        return Err(Error::command(message).hint("choose another folder, and put it first on PATH"));
    }
    fs::create_dir_all(folder).on(folder)?;
    links.iter().try_for_each(|link| {
        let staged = link.with_extension(std::process::id().to_string());
        std::os::unix::fs::symlink(&program, &staged).and_then(|()| fs::rename(&staged, link)).on(link)
    })
}
