//! `mysql_database`.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Map, Outcome, Result, State, StateCall, map};

use super::take;
use crate::mysql::client::Client;
use crate::mysql::connection::Connection;
use crate::mysql::database::{Encoding, find, remove};
use crate::step::Step;

/// Makes sure that a database exists, with this character set and collation.
#[derive(Args)]
#[args(lenient)]
pub struct Present {
    name: String,
    #[arg(flatten)]
    encoding: Encoding,
    #[arg(flatten)]
    connection: Connection,
}

/// Says how `found` differs from what is wanted. The server writes `utf8` as `utf8mb3`.
fn difference(what: &str, wanted: &Option<String>, found: Option<&str>) -> Option<String> {
    let (wanted, found, plain) = (given(wanted)?, found?, |name: &str| name.to_lowercase().replace("utf8mb3", "utf8"));
    (plain(wanted) != plain(found)).then(|| format!("Database {what} {wanted} != {found} needs to be updated"))
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, client) = (&self.name, Client::new(call.cx, &self.connection)?);
        let Some(before) = find(&client, name)? else {
            let step = Step {
                pending: format!("Database {name} is not present and needs to be created"),
                done: format!("The database {name} has been created"),
                failed: format!("Failed to create database {name}"),
                changes: map! { name => "Present" },
            };
            return take(step, call, || self.encoding.write(&client, "CREATE", name));
        };
        let character_set = difference("character set", &self.encoding.character_set, before.str("character_set"));
        let collate = difference("collate", &self.encoding.collate, before.str("collate"));
        let present = format!("Database {name} is already present");
        let (pending, done) = match (character_set, collate) {
            (None, None) => return Ok(Outcome::success(present)),
            (Some(first), None) => (format!("{first}\nDatabase {name} is going to be updated"), first),
            (first, Some(second)) => {
                let both = format!("{}\n{second}", first.unwrap_or(present));
                (both.clone(), both)
            }
        };
        let step = Step { pending, done, failed: format!("Failed to alter database {name}"), changes: Map::new() };
        let outcome = take(step, call, || self.encoding.write(&client, "ALTER", name))?;
        let now = find(&client, name)?.unwrap_or_default();
        let changed = before.iter().filter(|(key, old)| now.get(*key) != Some(old));
        Ok(outcome.changes(changed.map(|(key, old)| (key, map! { "before" => old, "now" => now.get(key) })).collect()))
    }
}

/// Makes sure that there is no such database.
#[derive(Args)]
#[args(lenient)]
pub struct Absent {
    name: String,
    #[arg(flatten)]
    connection: Connection,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, client) = (&self.name, Client::new(call.cx, &self.connection)?);
        if find(&client, name)?.is_none() {
            return Ok(Outcome::success(format!("Database {name} is not present, so it cannot be removed")));
        }
        let step = Step {
            pending: format!("Database {name} is present and needs to be removed"),
            done: format!("Database {name} has been removed"),
            failed: format!("Unable to remove database {name}"),
            changes: map! { name => "Absent" },
        };
        take(step, call, || remove(&client, name))
    }
}
