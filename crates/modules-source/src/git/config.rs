//! Git's settings: the `git.config_*` functions and states.

use rocksalt_core::{Args, Dispatch, Error, List, Map, Outcome, Result, State, StateCall, Value, function, map};

use super::functions::comma_list;
use super::runner::{Account, Git, reason};

/// The config of one repository, or a user's global one.
struct Config<'a> {
    git: Git<'a>,
    scope: &'static str,
}

#[derive(Args)]
pub struct Scope {
    #[arg(flatten)]
    account: Account,
    /// The user's own config, in place of a repository's.
    #[arg(keyword, default)]
    global: bool,
}

impl Scope {
    fn open<'a>(&'a self, cx: &'a dyn Dispatch, cwd: Option<&'a str>) -> Result<Config<'a>> {
        if cwd.is_none() && !self.global {
            return Err(Error::invocation("'cwd' argument required unless global=True"));
        }
        Ok(Config { git: Git::new(cx, &self.account, cwd), scope: if self.global { "--global" } else { "--local" } })
    }

    fn open_for_state<'a>(&'a self, call: &StateCall<'a>, repo: &'a Option<String>) -> Result<Config<'a>> {
        self.open(call.cx, repo.as_deref().filter(|repo| !repo.is_empty()))
            .map_err(|_| Error::failed("Non-global config options require the 'repo' argument to be set"))
    }
}

impl Config<'_> {
    /// The lines of an answer; `None` if nothing is set.
    fn read(&self, words: &[&str]) -> Result<Option<Vec<String>>> {
        let said = self.git.attempt(&[&["config", self.scope], words].concat())?;
        match said.retcode {
            0 => Ok(Some(said.stdout.lines().map(String::from).collect())),
            1 => Ok(None),
            _ => Err(Error::command(said.stderr)),
        }
    }

    fn values(&self, key: &str) -> Result<Option<Vec<String>>> {
        let values = self.read(&["--get-all", "--", key])?;
        Ok(values.map(|values| if values.is_empty() { vec![String::new()] } else { values }))
    }

    fn matching(&self, key: &str, value_regex: Option<&str>) -> Result<Map> {
        let mut found = Map::new();
        for line in self.read(&[&["--get-regexp", "--", key], value_regex.as_slice()].concat())?.unwrap_or_default() {
            if let Some((key, value)) = line.split_once(' ')
                && let Value::List(values) = found.get_or_insert(key, List::new())
            {
                values.push(value);
            }
        }
        Ok(found)
    }

    fn set(&self, key: &str, values: &[String], add: bool) -> Result<Option<Vec<String>>> {
        for (index, value) in values.iter().enumerate() {
            let action = if add || index > 0 { "--add" } else { "--replace-all" };
            self.git.run(&["config", self.scope, action, "--", key, value])?;
        }
        self.values(key)
    }

    fn unset(&self, key: &str, value_regex: Option<&str>, all: bool) -> Result<()> {
        let action = if all { "--unset-all" } else { "--unset" };
        let said = self.git.attempt(&[&["config", self.scope, action, "--", key], value_regex.as_slice()].concat())?;
        Err(Error::command(match said.retcode {
            0 => return Ok(()),
            1 => "Section or key is invalid".to_owned(),
            5 if self.values(key)?.is_none() => format!("Key '{key}' does not exist"),
            5 if value_regex.is_some() => {
                format!("Multiple values exist for key '{key}' and value_regex matches multiple values")
            }
            5 => format!("Multiple values exist for key '{key}'"),
            6 => "The value_regex is invalid".to_owned(),
            other => format!("Failed to unset key '{key}', git config returned exit code {other}; {}", said.stderr),
        }))
    }
}

#[derive(Args)]
pub struct Setting {
    value: Option<String>,
    /// Several values, in place of `value`.
    #[arg(default)]
    multivar: Value,
}

impl Setting {
    fn values(&self) -> Result<Vec<String>> {
        match (&self.value, self.multivar.is_none()) {
            (Some(value), true) => Ok(vec![value.clone()]),
            (None, false) => Ok(comma_list(&self.multivar)),
            (Some(_), false) => Err(Error::invocation("Only one of 'value' and 'multivar' is permitted")),
            (None, true) => Err(Error::invocation("One of 'value' and 'multivar' is required")),
        }
    }
}

/// The last value of a key, or with `all` each of them.
#[function]
pub fn config_get(
    cx: &dyn Dispatch,
    key: &str,
    cwd: Option<String>,
    #[arg(flatten)] scope: Scope,
    #[arg(keyword, default)] all: bool,
) -> Result<Value> {
    let values = scope.open(cx, cwd.as_deref())?.values(key)?;
    Ok(if all { values.into() } else { values.and_then(|mut values| values.pop()).into() })
}

/// The values of the keys that match a regular expression.
#[function]
pub fn config_get_regexp(
    cx: &dyn Dispatch,
    key: &str,
    value_regex: Option<String>,
    cwd: Option<String>,
    #[arg(flatten)] scope: Scope,
) -> Result<Map> {
    scope.open(cx, cwd.as_deref())?.matching(key, value_regex.as_deref())
}

/// Sets a key, or with `add` gives it one more value. Returns its values.
#[function]
pub fn config_set(
    cx: &dyn Dispatch,
    key: &str,
    #[arg(flatten)] setting: Setting,
    cwd: Option<String>,
    #[arg(flatten)] scope: Scope,
    #[arg(keyword, default)] add: bool,
) -> Result<Option<Vec<String>>> {
    scope.open(cx, cwd.as_deref())?.set(key, &setting.values()?, add && setting.value.is_some())
}

/// Removes a key's value, or with `all` each that matches.
#[function]
pub fn config_unset(
    cx: &dyn Dispatch,
    key: &str,
    value_regex: Option<String>,
    cwd: Option<String>,
    #[arg(flatten)] scope: Scope,
    #[arg(keyword, default)] all: bool,
) -> Result<bool> {
    scope.open(cx, cwd.as_deref())?.unset(key, value_regex.as_deref(), all).map(|()| true)
}

/// Sets the key `name` in a repository's config, or in a user's.
#[derive(Args)]
pub struct ConfigSet {
    name: String,
    #[arg(flatten)]
    setting: Setting,
    repo: Option<String>,
    #[arg(flatten)]
    scope: Scope,
}

impl State for ConfigSet {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, wanted) = (&self.name, self.setting.values().map_err(|error| error.into_comment(""))?);
        let config = self.scope.open_for_state(call, &self.repo)?;
        let shown = self
            .setting
            .value
            .as_ref()
            .map_or_else(|| Value::from(wanted.clone()).to_string(), |value| format!("'{value}'"));
        let key = format!("{}'{name}'", if self.scope.global { "Global key " } else { "" });
        let old = config.values(name)?;
        let how = if old.is_none() { "added as" } else { "set to" };
        if old.as_ref() == Some(&wanted) {
            return Ok(Outcome::success(format!("{key} is already set to {shown}")));
        }
        if call.test {
            return Ok(Outcome::pending(format!("{key} would be {how} {shown}"))
                .changes(map! { "old" => old, "new" => wanted }));
        }
        let failure =
            format!("Failed to set {} to {shown}", key.replacen("Global", "global", usize::from(self.scope.global)));
        let new = config
            .set(name, &wanted, false)
            .map_err(|error| Error::failed(format!("{failure}: {}", reason(&error))))?;
        let outcome = if new == Some(wanted) {
            Outcome::success(format!("{key} was {how} {shown}"))
        } else {
            Outcome::failure(failure)
        };
        Ok(outcome.changes(Map::from_iter((old != new).then(|| (name, map! { "old" => old, "new" => new })))))
    }
}

/// Removes the keys that match `name` from a repository's config, or from a user's.
#[derive(Args)]
pub struct ConfigUnset {
    name: String,
    /// Remove only values that match this.
    value_regex: Option<String>,
    repo: Option<String>,
    #[arg(flatten)]
    scope: Scope,
    /// Remove several values of one key.
    #[arg(default)]
    all: bool,
}

impl State for ConfigUnset {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (config, value_regex) = (self.scope.open_for_state(call, &self.repo)?, self.value_regex.as_deref());
        let found =
            config.matching(&format!("^{}$", self.name.trim_start_matches('^').trim_end_matches('$')), value_regex)?;
        if found.is_empty() {
            return Ok(Outcome::success("No matching keys are set"));
        }
        let several = found.iter().filter(|(_, values)| !self.all && values.one_or_many().len() > 1);
        let several: Vec<_> =
            several.map(|(key, values)| format!("{key} ({})", comma_list(values).join(", "))).collect();
        if !several.is_empty() {
            let what = match value_regex {
                Some(_) => "Multiple values are matched by value_regex for the following keys",
                None => "Multivar(s) matched by the key expression",
            };
            return Ok(Outcome::failure(format!(
                "{what} (set 'all' to True to force removal): {}",
                several.join("; ")
            )));
        }
        if call.test {
            return Ok(Outcome::pending(format!("{} key(s) would have value(s) unset", found.len())).changes(found));
        }
        let mut changes = Map::new();
        for (key, values) in found.iter() {
            if let Err(error) = config.unset(&key.to_string(), value_regex, self.all) {
                return Ok(Outcome::failure(format!("Failed to unset '{key}': {error}")).changes(changes));
            }
            changes.insert(key, values);
        }
        Ok(Outcome::success("Value(s) successfully unset").changes(changes))
    }
}
