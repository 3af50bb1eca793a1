//! `salt-pip`.

use std::os::unix::process::CommandExt;
use std::process::Command;

use clap::Parser;
use rocksalt_core::{IoContext, Result};

use crate::command_line::{self, Common, Side};

/// Runs pip for the Python that runs extensions, which is `rocksalt_python` in the minion's config.
///
/// Unless that is a virtualenv, libraries go into /var/lib/rocksalt, and the system's Python stays as it is.
#[derive(Parser)]
#[command(name = "salt-pip", disable_help_flag = true)]
pub struct Options {
    /// pip's own arguments, such as `install requests`
    #[arg(value_name = "ARGUMENT")]
    words: Vec<String>,
}

/// Every word is pip's, so this is only ever parsed from none.
#[derive(Parser)]
#[command(name = "salt-pip")]
struct Defaults {
    #[command(flatten)]
    common: Common,
}

/// Each setting with the variable that has pip do so.
const SWITCHES: [(&str, &str); 3] = [
    ("saltpip_no_deps", "PIP_NO_DEPS"),
    ("saltpip_no_index", "PIP_NO_INDEX"),
    ("saltpip_disable_pip_version_check", "PIP_DISABLE_PIP_VERSION_CHECK"),
];
/// Each setting with the variable that pip inherits only under it.
const INHERITED: [(&str, &str); 2] =
    [("saltpip_use_pythonpath", "PYTHONPATH"), ("saltpip_allow_find_links", "PIP_FIND_LINKS")];

pub fn main(words: Vec<String>) -> u8 {
    command_line::run(Vec::new(), |defaults: &Defaults| &defaults.common, |defaults| pip(&defaults.common, words))
}

fn pip(common: &Common, words: Vec<String>) -> Result<u8> {
    let mut settings = common.settings("salt-pip")?;
    // Or an image that is being built would get a minion's id.
    settings.insert("id", "salt-pip");
    let (config, _) = command_line::configure(Side::Minion, settings)?;
    let python = rocksalt_pyworker::interpreter(&config, "rocksalt_python")?;
    let mut command = Command::new(&python);
    command.args(["-I", "-c", rocksalt_pyworker::SALT_PIP]).args(words);
    command.envs(SWITCHES.iter().filter(|(setting, _)| config.flag(setting)).map(|(_, variable)| (variable, "1")));
    for (_, variable) in INHERITED.iter().filter(|(setting, _)| !config.flag(setting)) {
        command.env_remove(variable);
    }
    Err(command.exec()).on(python)
}
