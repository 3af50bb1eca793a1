//! The `state_*` options.

use rocksalt_value::{Map, Value};

/// How much of a state is shown.
pub enum Detail {
    Full,
    Terse,
    Hidden,
}

enum Mode<'a> {
    Full,
    Terse,
    /// Full for failures.
    Mixed,
    /// Full for all but clean states.
    Changes,
    /// The results, as text, that are shown tersely and those that are left out.
    Filter {
        terse: Vec<&'a str>,
        exclude: Vec<&'a str>,
    },
}

pub struct Settings<'a> {
    mode: Mode<'a>,
    /// Whether a state's ID stands in for its name.
    pub by_id: bool,
    pub hide_clean: bool,
    pub profile: bool,
    pub percentages: bool,
    pub compress_ids: bool,
    /// `True` for columns, or a template for a terse line.
    pub tabular: Option<&'a Value>,
}

impl<'a> Settings<'a> {
    pub fn new(opts: &'a Map) -> Self {
        let state_output = opts.str("state_output").unwrap_or("full").to_lowercase();
        let mode = match &state_output {
            name if name.starts_with("terse") => Mode::Terse,
            name if name.starts_with("mixed") => Mode::Mixed,
            name if name.starts_with("changes") => Mode::Changes,
            name if name.starts_with("filter") => {
                Mode::Filter { terse: filtered(opts, "terse"), exclude: filtered(opts, "exclude") }
            }
            _ => Mode::Full,
        };
        Self {
            mode,
            by_id: state_output.ends_with("_id"),
            hide_clean: opts.flag("state_output_diff") || !opts.flag("state_verbose"),
            profile: opts.flag("state_output_profile"),
            percentages: opts.flag("state_output_pct"),
            compress_ids: opts.flag("state_compress_ids"),
            tabular: opts.get("state_tabular"),
        }
    }

    pub fn detail(&self, result: &Value, is_clean: bool) -> Detail {
        let is_in = |results: &[&str]| results.contains(&result.to_string().as_str());
        match &self.mode {
            Mode::Terse => Detail::Terse,
            Mode::Mixed if result.as_bool() != Some(false) => Detail::Terse,
            Mode::Changes if is_clean => Detail::Terse,
            Mode::Filter { terse, .. } if is_in(terse) => Detail::Terse,
            Mode::Filter { exclude, .. } if is_in(exclude) => Detail::Hidden,
            _ => Detail::Full,
        }
    }
}

/// The results that a filter lists, in the job's keyword arguments or else in the config.
fn filtered<'a>(opts: &'a Map, filter: &str) -> Vec<&'a str> {
    let kwargs = opts.get("arg").and_then(|args| args.as_list()?.iter().rfind(|arg| arg.get("__kwarg__").is_some()));
    let listed = kwargs.and_then(|kwargs| kwargs.get(filter)).or_else(|| opts.get(&format!("state_output_{filter}")));
    match listed {
        Some(Value::Str(text)) => text.split(',').collect(),
        Some(Value::Bool(result)) => vec![if *result { "True" } else { "False" }],
        Some(items) => items.one_or_many().iter().filter_map(Value::as_str).collect(),
        None => Vec::new(),
    }
}
