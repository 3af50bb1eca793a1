//! The options of `salt`, and the settings that they stand for.

use std::time::Duration;

use clap::Parser;
use rocksalt_client::{Request, Target};
use rocksalt_core::args::typed;
use rocksalt_core::{Config, Error, Map, Result, Value, map};
use rocksalt_runtime::Reporter;

use crate::command_line::Common;
use crate::external_auth::ExternalAuth;
use crate::output::Output;
use crate::publishing::{Targeting, arguments, chosen};

/// Runs an execution function on minions.
#[derive(Parser)]
#[command(name = "salt", override_usage = "salt [options] '<target>' <function> [arguments]")]
#[command(infer_long_args = true, args_override_self = true)]
pub struct Options {
    /// The target, the function, then its arguments: values in YAML, or name=value
    #[arg(value_name = "WORD")]
    pub words: Vec<String>,

    /// Seconds until minions that have not answered are asked whether they are at work [default: 5]
    #[arg(short, long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Print the job's id, and wait for nothing
    #[arg(long = "async")]
    detached: bool,
    /// Keep the job on offer to minions that are offline, such as for 10m or 2h
    #[arg(long, value_name = "TIME", value_parser = span, conflicts_with_all = ["batch", "together", "subset"])]
    queue_for: Option<Duration>,
    /// Print all returns together, once they are in
    #[arg(short = 's', long = "static")]
    together: bool,
    /// Run on this many of the minions, picked at random
    #[arg(long, value_name = "N")]
    subset: Option<u32>,
    /// Print the job's id, and name the minions in the summary
    #[arg(short, long)]
    verbose: bool,
    /// Print the job's id
    #[arg(long)]
    show_jid: bool,
    /// Leave out the minions that did not return
    #[arg(long)]
    hide_timeout: bool,
    /// Count the returns at the end
    #[arg(long)]
    summary: bool,
    /// Make warnings errors: no state runs after one
    #[arg(long)]
    strict: bool,
    /// Attach metadata to the job
    #[arg(long, value_name = "YAML")]
    metadata: Option<String>,
    /// Ask minions to fire an event as they begin
    #[arg(long)]
    start_event: bool,
    /// Show the documentation of a function, a module or everything
    #[arg(short, long, alias = "documentation")]
    pub doc: bool,
    /// What separates the arguments of one function from the next's, as in `a.b,c.d`
    #[arg(long, value_name = "TEXT", default_value = ",")]
    args_separator: String,
    /// Read more options and arguments from standard input, one a line
    #[arg(long)]
    pub args_stdin: bool,
    /// Keywords whose values stay text
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    no_parse: Vec<String>,
    /// Show the master's settings
    #[arg(long)]
    pub config_dump: bool,

    /// Run on this many minions at a time, such as 3 or 10%
    #[arg(short, long, alias = "batch-size", value_name = "SIZE", help_heading = "Batches")]
    batch: Option<String>,
    /// Seconds before a minion's place goes to the next
    #[arg(long, value_name = "SECONDS", help_heading = "Batches")]
    batch_wait: Option<f64>,
    /// Start no more minions after a failure
    #[arg(long, help_heading = "Batches")]
    failhard: bool,
    /// Use batches if the target means at least this many minions
    #[arg(long, value_name = "N", help_heading = "Batches")]
    batch_safe_limit: Option<u32>,
    /// The size of those batches [default: 8]
    #[arg(long, value_name = "SIZE", help_heading = "Batches")]
    batch_safe_size: Option<String>,

    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    targeting: Targeting,
    /// The target is a compound expression
    #[arg(short = 'C', long, group = "kind", help_heading = "Target")]
    compound: bool,
    /// The target is pillar:glob
    #[arg(short = 'I', long, group = "kind", help_heading = "Target")]
    pillar: bool,
    /// The target is pillar:regex
    #[arg(short = 'J', long, group = "kind", help_heading = "Target")]
    pillar_pcre: bool,
    /// The target is pillar:value
    #[arg(long, group = "kind", help_heading = "Target")]
    pillar_exact: bool,
    /// The target is an address or a subnet
    #[arg(short = 'S', long, group = "kind", help_heading = "Target")]
    ipcidr: bool,
    /// Show whom the target means, and send nothing
    #[arg(long, help_heading = "Target")]
    pub preview_target: bool,

    #[command(flatten)]
    pub auth: ExternalAuth,
    /// Have the minions give their returns to these returners too
    #[arg(long = "return", value_name = "NAMES")]
    returner: Option<String>,
    /// The returners' alternative block of settings
    #[arg(long = "return_config", value_name = "NAME")]
    return_config: Option<String>,
    /// Settings for the returners, as a YAML dictionary
    #[arg(long = "return_kwargs", value_name = "YAML")]
    return_kwargs: Option<String>,
    #[arg(long, hide = true, alias = "executor-opts")]
    module_executors: Option<String>,
    // A terminal gets it anyway.
    #[arg(short, long, hide = true)]
    progress: bool,
    #[arg(long, hide = true)]
    hard_crash: bool,
}

/// Seconds, or a span such as `10m` or `1d 12h`.
fn span(text: &str) -> Result<Duration, String> {
    let with_units = || {
        let span: jiff::Span = text.parse().ok()?;
        span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    };
    let span = text.parse().map(|seconds: u32| Duration::from_secs(seconds.into())).ok().or_else(with_units);
    span.ok_or_else(|| "give a time such as 90s, 10m, 2h or 1d".to_owned())
}

impl Options {
    /// The settings that go over the config files: the Saltfile's, and over those the command line's.
    pub fn settings(&self) -> Result<Map> {
        if self.module_executors.is_some() {
            return Err(Error::unsupported("executors (--module-executors)"));
        }
        let mut settings = self.common.settings("salt")?;
        settings.update(&self.output.settings());
        let given = map! {
            "timeout" => self.timeout, "async" => self.detached, "static" => self.together, "subset" => self.subset,
            "verbose" => self.verbose, "show_jid" => self.show_jid, "cli_summary" => self.summary,
            "no_parse" => self.no_parse.clone(), "batch" => self.batch.clone(), "batch_wait" => self.batch_wait,
            "failhard" => self.failhard, "batch_safe_limit" => self.batch_safe_limit,
            "batch_safe_size" => self.batch_safe_size.clone(), "rocksalt_strict" => self.strict,
        };
        settings.extend(given.iter().filter(|(_, value)| value.is_truthy()));
        settings.extend(self.hide_timeout.then_some(("show_timeout", false)));
        Ok(settings)
    }

    pub fn target(&self, config: &Config) -> Result<Target> {
        let kinds = [
            (self.compound, "compound"),
            (self.pillar, "pillar"),
            (self.pillar_pcre, "pillar_pcre"),
            (self.pillar_exact, "pillar_exact"),
            (self.ipcidr, "ipcidr"),
        ];
        self.targeting.target(config, self.words.first().map_or("*", String::as_str), chosen(kinds))
    }

    /// The job. The error is Salt's complaint about a compound command.
    pub fn request(&self, config: &Config, target: Target) -> Result<Request, &'static str> {
        let (function, words) = match self.words.get(1..).unwrap_or_default() {
            [function, words @ ..] if !self.doc || function == "sys.doc" => (function.as_str(), words),
            words => ("sys.doc", words),
        };
        let mut request = Request::new(config, target, function, arguments(config, words));
        if function.contains(',') {
            let groups = split_arguments(words, &self.args_separator, function.split(',').count())?;
            request.fun = function.split(',').collect();
            request.arg = groups.iter().map(|words| Request::flatten(arguments(config, words))).collect::<Value>();
        }
        request.extras.extend(self.metadata.as_deref().map(|text| ("metadata", typed(text))));
        request.returners = self.returner.clone().unwrap_or_default();
        request.extras.extend(self.return_config.as_ref().map(|name| ("ret_config", name)));
        request.extras.extend(self.return_kwargs.as_deref().map(|text| ("ret_kwargs", typed(text))));
        request.extras.extend(self.start_event.then_some(("start_event", true)));
        request.extras.extend(config.flag(Reporter::STRICT).then_some((Reporter::STRICT, true)));
        let is_watched = function.starts_with("state.") && !config.flag("async") && crate::progress::is_wanted(config);
        request.extras.extend(is_watched.then_some(("rocksalt_progress", true)));
        Ok(Request { queue_for: self.queue_for, ..request })
    }
}

/// Separators that stand alone are used if there are just enough. Otherwise those within words count too.
fn split_arguments(words: &[String], separator: &str, functions: usize) -> Result<Vec<Vec<String>>, &'static str> {
    let mut groups: Vec<_> = words.split(|word| word == separator).map(<[_]>::to_vec).collect();
    if groups.len() != functions {
        groups = vec![Vec::new()];
        for (index, piece) in words.iter().flat_map(|word| word.split(separator).enumerate()) {
            groups.extend((index > 0).then(Vec::new));
            if let Some(group) = groups.last_mut().filter(|_| !piece.is_empty()) {
                group.push(piece.to_owned());
            }
        }
    }
    match groups.len().cmp(&functions) {
        std::cmp::Ordering::Less => Err("Cannot execute compound command without defining all arguments."),
        std::cmp::Ordering::Greater => Err("Cannot execute compound command with more arguments than commands."),
        std::cmp::Ordering::Equal => Ok(groups),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compound_command_is_split_at_its_separators() {
        let split =
            |line: &str, count| split_arguments(&line.split(' ').map(String::from).collect::<Vec<_>>(), ",", count);
        assert_eq!(split("a,b , c", 2).unwrap(), [["a,b"], ["c"]]);
        assert_eq!(split("a,,b c", 3).unwrap(), [vec!["a"], vec![], vec!["b", "c"]]);
        assert!(split("a", 2).is_err() && split("a,b,c", 2).is_err());
    }

    #[test]
    fn spans_have_units_or_are_seconds() {
        assert_eq!(["90", "10m", "1d"].map(|text| span(text).unwrap().as_secs()), [90, 600, 86400]);
        assert!(span("soon").is_err() && span("-1h").is_err());
    }
}
