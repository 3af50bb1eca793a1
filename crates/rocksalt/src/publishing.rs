//! What the commands that publish jobs share: their target options and their config.

use std::sync::Arc;

use clap::Args;
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};
use rocksalt_client::Target;
use rocksalt_core::args::split_keyword;
use rocksalt_core::{Arguments, Config, Error, Map, Result, Value};
use rocksalt_runtime::Reporter;

use crate::command_line::{self, Side};
use crate::logging;

pub const NOBODY_MATCHED: &str = "No minions matched the target. No command was sent, no jid was assigned.";

#[derive(Args)]
#[command(next_help_heading = "Target")]
pub struct Targeting {
    /// The target is a regular expression
    #[arg(short = 'E', long, group = "kind")]
    pcre: bool,
    /// The target is a list of ids
    #[arg(short = 'L', long, group = "kind")]
    list: bool,
    /// The target is grain:glob
    #[arg(short = 'G', long, group = "kind")]
    grain: bool,
    /// The target is grain:regex
    #[arg(short = 'P', long, group = "kind")]
    grain_pcre: bool,
    /// The target is a nodegroup
    #[arg(short = 'N', long, group = "kind")]
    nodegroup: bool,
    #[arg(short = 'R', long, group = "kind", hide = true)]
    range: bool,
    /// What separates the keys of a grain or pillar target
    #[arg(long, value_name = "TEXT", default_value = ":")]
    delimiter: String,
}

impl Targeting {
    /// `other` is the kind that one of the command's own options chose.
    pub fn target(&self, config: &Config, text: &str, other: Option<&str>) -> Result<Target> {
        if self.range {
            return Err(Error::unsupported("the option --range"));
        }
        let kinds = [
            (self.pcre, "pcre"),
            (self.list, "list"),
            (self.grain, "grain"),
            (self.grain_pcre, "grain_pcre"),
            (self.nodegroup, "nodegroup"),
        ];
        let ids = || text.split(|c: char| c == ',' || c.is_whitespace()).filter(|id| !id.is_empty()).collect();
        let tgt = if self.list { ids() } else { Value::from(text) };
        let target = Target::new(config, tgt, chosen(kinds).or(other).unwrap_or("glob"))?;
        Ok(Target { delimiter: self.delimiter.clone(), ..target })
    }
}

/// The name beside the first option that is set.
pub fn chosen<const N: usize>(options: [(bool, &'static str); N]) -> Option<&'static str> {
    options.into_iter().find_map(|(is_set, name)| is_set.then_some(name))
}

/// The master's config, for a user who may have no right to its log file.
pub fn configure(mut settings: Map) -> Result<(Config, Arc<Reporter>)> {
    // Publishing takes no id, and working one out may ask DNS.
    settings.insert("id", "master");
    let (mut config, reporter) = command_line::configure(Side::Master, settings)?;
    if access(&config.path("log_file"), AccessFlags::W_OK) == Err(Errno::EACCES) {
        config.insert("log_level_logfile", "quiet");
        logging::configure(&config);
    }
    Ok((config, reporter))
}

/// Types a function's words, but for the keywords that `--no-parse` names.
pub fn arguments(config: &Config, words: &[String]) -> Arguments {
    let mut arguments = Arguments::from_words(words);
    let unparsed = config.get("no_parse").map(Value::one_or_many).unwrap_or_default();
    let keywords = words.iter().filter_map(|word| split_keyword(word));
    arguments.named.extend(keywords.filter(|(key, _)| unparsed.iter().any(|unparsed| unparsed == key)));
    arguments
}
