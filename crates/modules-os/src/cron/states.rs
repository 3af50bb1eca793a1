//! The `cron` states.

use std::path::Path;

use rocksalt_core::{Args, Arguments, Error, Map, Outcome, Result, State, StateCall, Value, args, map};
use rocksalt_host::files::{self, Access};

use super::schedule::Schedule;
use super::table::{Table, Verdict};
use super::{Labels, install, raw_cron, read, save};
use crate::arguments::Text;
use crate::settings::one_line;

/// Makes one change to a crontab. `kind` is what the comments call its subject.
fn converge(
    call: &StateCall<'_>,
    kind: &str,
    name: &str,
    user: &str,
    change: impl FnOnce(&mut Table) -> Verdict,
) -> Result<Outcome> {
    let mut table = read(call.cx, user)?;
    let verdict = change(&mut table);
    let outcome = match (verdict, call.test) {
        (Verdict::Present, _) => Outcome::success(format!("{kind} {name} already present")),
        (Verdict::Absent, true) => Outcome::success(format!("{kind} {name} is absent")),
        (Verdict::Absent, false) => Outcome::success(format!("{kind} {name} already absent")),
        (Verdict::New, true) => Outcome::pending(format!("{kind} {name} is set to be added")),
        (Verdict::Updated, true) => Outcome::pending(format!("{kind} {name} is set to be updated")),
        (Verdict::Removed, true) => Outcome::pending(format!("{kind} {name} is set to be removed")),
        (_, false) => {
            let (done, gap) = match verdict {
                Verdict::New => (format!("added to {user}'s crontab"), "\n"),
                Verdict::Updated => ("updated".into(), "\n"),
                _ => (format!("removed from {user}'s crontab"), ""),
            };
            match save(call.cx, user, &table)?.0 {
                Ok(()) => Outcome::success(format!("{kind} {name} {done}")).changes(map! { user => name }),
                Err(error) => {
                    Outcome::failure(format!("{kind} {name} for user {user} failed to commit with error {gap}{error}"))
                }
            }
        }
    };
    Ok(outcome.with("name", name))
}

/// `False` stands for the command.
fn identifier_of(given: &Value, command: &str) -> Option<String> {
    match given {
        Value::Bool(false) => Some(command.into()),
        Value::None => None,
        given => Some(given.to_string()),
    }
}

/// Has a user's crontab run the command `name`.
#[derive(Args)]
pub struct Present {
    name: String,
    #[arg(default = "root")]
    user: String,
    /// Each of the times may be `random`, which is drawn once.
    #[arg(default = "*")]
    minute: Value,
    #[arg(default = "*")]
    hour: Value,
    #[arg(default = "*")]
    daymonth: Value,
    #[arg(default = "*")]
    month: Value,
    #[arg(default = "*")]
    dayweek: Value,
    /// Goes on the line above the job.
    comment: Option<Text>,
    /// Write the job as a comment, so that it does not run.
    #[arg(default)]
    commented: Value,
    /// What the job is known by, so that its command can change. The command, if not given.
    #[arg(default = Value::Bool(false))]
    identifier: Value,
    /// Such as `@daily`, in place of the times.
    special: Option<String>,
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let command = self.name.trim();
        let times = [&self.minute, &self.hour, &self.daymonth, &self.month, &self.dayweek];
        let schedule = self.special.clone().map_or_else(|| Schedule::at(times), Schedule::Special);
        let identifier = identifier_of(&self.identifier, command);
        let job = Labels { commented: self.commented.clone(), comment: self.comment.clone(), identifier }
            .job(schedule, command)?;
        converge(call, "Cron", command, &self.user, |table| table.set_job(job))
    }
}

/// Removes the job that runs `name` from a user's crontab.
#[derive(Args)]
#[args(lenient)]
pub struct Absent {
    name: String,
    #[arg(default = "root")]
    user: String,
    /// What the job is known by. The command, if not given.
    #[arg(default = Value::Bool(false))]
    identifier: Value,
    /// Such as `@daily`. A job with such a time is removed only if this is given.
    special: Option<String>,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let command = self.name.trim();
        let (identifier, special) =
            (identifier_of(&self.identifier, command), self.special.clone().map(Schedule::Special));
        let on_time =
            |schedule: &Schedule| special.as_ref().map_or(!schedule.is_special(), |special| schedule == special);
        converge(call, "Cron", command, &self.user, |table| {
            table.remove_job(|job| job.is(command, identifier.as_deref()) && on_time(&job.schedule))
        })
    }
}

/// Sets an environment variable in a user's crontab.
#[derive(Args)]
pub struct EnvPresent {
    name: String,
    #[arg(default)]
    value: String,
    #[arg(default = "root")]
    user: String,
}

impl State for EnvPresent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, value) = (one_line("A variable's name", &self.name)?, one_line("A variable's value", &self.value)?);
        converge(call, "Cron env", name, &self.user, |table| table.set_variable(name, value))
    }
}

/// Removes an environment variable from a user's crontab.
#[derive(Args)]
pub struct EnvAbsent {
    name: String,
    #[arg(default = "root")]
    user: String,
}

impl State for EnvAbsent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let name = self.name.trim();
        converge(call, "Cron env", name, &self.user, |table| table.remove_variable(name))
    }
}

/// Makes the source `name` a user's whole crontab. The arguments are those of `file.managed`.
#[derive(Args)]
pub struct File {
    name: Value,
    #[arg(default = "")]
    source_hash: Value,
    source_hash_name: Option<String>,
    #[arg(default = "root")]
    user: String,
    #[arg(default)]
    template: Value,
    #[arg(default)]
    context: Value,
    /// With `False`, a user who has a crontab keeps it.
    #[arg(default = true)]
    replace: bool,
    #[arg(default)]
    defaults: Value,
    #[arg(default = "")]
    backup: Value,
    /// Further variables for the template.
    #[arg(kwargs)]
    variables: Map,
}

fn item(tuple: &Value, index: usize) -> Value {
    tuple.one_or_many().get(index).cloned().unwrap_or_default()
}

impl File {
    /// Brings a copy of the crontab up to date, and returns the changes.
    fn update(&self, call: &StateCall<'_>, target: &Map, origin: &Map) -> Result<Map> {
        let chosen = call.cx.call("file.source_list", args![&self.name, &self.source_hash, call.saltenv()])?;
        let (source, source_hash) = (item(&chosen, 0), item(&chosen, 1));
        let manage = |function: &str, more: &[&Map]| {
            let mut named = target.clone();
            more.iter().for_each(|more| named.update(more));
            let returned = call.cx.call(function, Arguments { positional: Vec::new(), named });
            returned.map_err(|error| error.into_comment("Unable to manage file: "))
        };
        let fetched =
            manage("file.get_managed", &[origin, &map! { "source" => &source, "source_hash" => source_hash }])?;
        if item(&fetched, 2).is_truthy() {
            return Err(Error::failed(item(&fetched, 2).to_string()));
        }
        let content = map! { "sfn" => item(&fetched, 0), "source" => source, "source_sum" => item(&fetched, 1) };
        let managed = manage("file.manage_file", &[&content, &map! { "ret" => (), "backup" => &self.backup }])?;
        if managed.get("result") == Some(&Value::Bool(false)) {
            return Err(Error::failed(managed.get("comment").map(Value::to_string).unwrap_or_default()));
        }
        Ok(managed.get("changes").and_then(Value::as_map).cloned().unwrap_or_default())
    }

    fn converge(&self, call: &StateCall<'_>, copy: &Path, group: Value) -> Result<Outcome> {
        let user = &self.user;
        let target = map! {
            "name" => copy, "user" => user, "group" => group, "mode" => "0600", "attrs" => (), "saltenv" => call.saltenv(),
        };
        let mut origin = self.variables.clone();
        origin.update(&map! {
            "source" => &self.name,
            "source_hash" => &self.source_hash,
            "source_hash_name" => self.source_hash_name.clone(),
            "template" => self.template.clone(),
            "context" => &self.context,
            "defaults" => &self.defaults,
        });
        if call.test {
            origin.update(&target);
            let verdict = call.cx.call("file.check_managed", Arguments { positional: Vec::new(), named: origin })?;
            return Ok(Outcome {
                result: item(&verdict, 0).as_bool(),
                ..Outcome::pending(item(&verdict, 1).to_string())
            });
        }
        let changes = self.update(call, &target, &origin)?;
        if !changes.contains_key("diff") {
            return Ok(Outcome::success(format!("Crontab for user {user} is in the correct state")));
        }
        let path = copy.to_string_lossy();
        let installed = install(call.cx, user, &path)?;
        Ok(if installed.succeeded() {
            Outcome::success(format!("Crontab for user {user} was updated")).changes(changes)
        } else {
            Outcome::failure(format!("Unable to update user {user} crontab {path}. Error: {}", installed.stderr))
        })
    }
}

impl State for File {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let user = &self.user;
        let account = call.cx.call("user.info", args![user])?;
        let Some(group) = account.get("groups").and_then(|groups| groups.one_or_many().first()) else {
            return Ok(Outcome::failure(format!("Could not identify group for user {user}")));
        };
        let mut old = raw_cron(call.cx, user)?;
        if !self.replace && !old.is_empty() {
            return Ok(Outcome::success(format!("User {user} already has a crontab. No changes made")));
        }
        if !old.ends_with('\n') {
            old.push('\n');
        }
        // The copy is given to the user, who must not change it before it is installed.
        let folder = rocksalt_host::files::private_folder()?;
        let copy = folder.path().join("crontab");
        files::write(&copy, old.as_bytes(), Access { mode: Some(0o600), ..Access::default() })?;
        self.converge(call, &copy, group.clone())
    }
}
