//! `postgres_tablespace`.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Map, Outcome, Result, State, StateCall, Value, map};

use super::{Server, already_present, creation, remove};
use crate::postgres::psql::Connection;
use crate::postgres::sql::{array_items, column, unquoted};
use crate::postgres::tablespace::{
    tablespace_alter, tablespace_create, tablespace_exists, tablespace_list, tablespace_remove,
};
use crate::step::Step;

/// Makes sure that a tablespace exists, with this owner and these options.
#[derive(Args)]
pub struct Present {
    name: String,
    /// A folder that exists. It can't be changed later.
    directory: String,
    options: Option<Map>,
    owner: Option<String>,
    #[arg(flatten)]
    server: Server,
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (cx, name, server) = (call.cx, &self.name, self.server.connection());
        let Some(Value::Map(found)) = tablespace_list(cx, &server)?.remove(name) else {
            let create =
                || tablespace_create(cx, name, &self.directory, self.options.clone(), self.owner.clone(), &server);
            return creation("Tablespace", name).take(call, create);
        };
        // The line breaks in these comments are Salt's.
        if column(&found, "Location") != self.directory.trim_end_matches('/') {
            return Ok(Outcome::failure(format!(
                "Tablespace {name} is not at the right location. This is\n{:12}unfixable without dropping and recreating the tablespace.",
                ""
            )));
        }
        let owner = given(&self.owner).filter(|owner| column(&found, "Owner") != *owner);
        let (mut options, set) = (self.options.clone().unwrap_or_default(), array_items(column(&found, "Opts")));
        options.retain(|key, value| !set.contains(&format!("{key}={}", unquoted(&value.to_string(), '\''))));
        let (pending, done) = match (owner, options.is_empty()) {
            (None, true) => return already_present("Tablespace", name),
            (Some(_), true) => ("owner to be altered".into(), "owner changed"),
            (_, false) => (format!("options to be\n{:24}altered", ""), "opts changed"),
        };
        let mut changes = map! { "owner" => owner, "options" => options.clone() };
        changes.retain(|_, change| change.is_truthy());
        let step = Step {
            pending: format!("Tablespace {name} {pending}"),
            done: format!("Tablespace {name} {done}"),
            failed: format!("Failed to alter tablespace {name}"),
            changes: map! { name => changes },
        };
        let Connection { login, runas } = server;
        step.take(call, || tablespace_alter(cx, name, login, None, owner.map(Into::into), Some(options), None, runas))
    }
}

/// Makes sure that there is no such tablespace.
#[derive(Args)]
pub struct Absent {
    name: String,
    #[arg(flatten)]
    server: Server,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (cx, name, server) = (call.cx, &self.name, self.server.connection());
        remove(call, "Tablespace", name, tablespace_exists(cx, name, &server)?, || tablespace_remove(cx, name, &server))
    }
}
