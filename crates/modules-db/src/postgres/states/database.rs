//! `postgres_database`, and what is in one: `postgres_schema`, `postgres_extension` and `postgres_language`.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Outcome, Result, State, StateCall, Value, map};

use super::{Server, already_present, creation, removal, remove, unchangeable};
use crate::postgres::database::{self, Settings};
use crate::postgres::extension::{Removal, SETTLED, Standing, Wanted, is_installed_extension};
use crate::postgres::psql::{Connection, DbArguments};
use crate::postgres::sql::column;
use crate::step::Step;

/// Makes sure that a database exists. Only its owner and tablespace can be changed later.
#[derive(Args)]
pub struct Present {
    name: String,
    #[arg(flatten)]
    settings: Settings,
    /// A new owner gets everything in the database too.
    #[arg(default)]
    owner_recurse: bool,
    #[arg(flatten)]
    server: Server,
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (cx, name, settings, server) = (call.cx, &self.name, &self.settings, self.server.connection());
        let found = database::db_list(cx, &server)?.remove(name);
        let Connection { login, runas } = server;
        let Some(Value::Map(found)) = found else {
            return creation("Database", name).take(call, || database::db_create(cx, name, login, settings, runas));
        };
        let differs =
            |key: &str, wanted: &Option<String>| given(wanted).is_some_and(|wanted| column(&found, key) != wanted);
        let recoded =
            given(&settings.encoding).is_some_and(|wanted| !is_same_encoding(column(&found, "Encoding"), wanted));
        if recoded || differs("Collate", &settings.lc_collate) || differs("Ctype", &settings.lc_ctype) {
            return unchangeable("Database", name);
        }
        if !differs("Tablespace", &settings.tablespace) && !differs("Owner", &settings.owner) {
            return already_present("Database", name);
        }
        let step = Step {
            pending: format!("Database {name} exists, but parameters need to be changed"),
            done: format!("Parameters for database {name} have been changed"),
            failed: format!("Failed to change parameters for database {name}"),
            changes: map! { name => "Parameters changed" },
        };
        let tablespace = settings.tablespace.clone().filter(|_| differs("Tablespace", &settings.tablespace));
        step.take(call, || {
            database::db_alter(cx, name, login, tablespace, settings.owner.clone(), self.owner_recurse, runas)
        })
    }
}

/// To the server, `utf-8` is `UTF8`.
fn is_same_encoding(left: &str, right: &str) -> bool {
    let plain = |name: &str| name.replace(['-', '_'], "").to_ascii_lowercase();
    plain(left) == plain(right)
}

/// Makes sure that there is no such database. Its sessions are ended.
#[derive(Args)]
pub struct Absent {
    name: String,
    #[arg(flatten)]
    server: Server,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (cx, name, server) = (call.cx, &self.name, self.server.connection());
        remove(call, "Database", name, database::db_exists(cx, name, &server)?, || {
            database::drop_database(cx, &server, name)
        })
    }
}

/// Makes sure that a database has a schema.
#[derive(Args)]
pub struct SchemaPresent {
    dbname: String,
    name: String,
    /// The owner of a new schema.
    owner: Option<String>,
    #[arg(flatten)]
    server: DbArguments,
}

impl State for SchemaPresent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { dbname, name, owner, server } = self;
        let outcome = if database::schema_exists(call.cx, dbname, name, server)? {
            Outcome::success(format!("Schema {name} already exists in database {dbname}"))
        } else {
            let step = Step {
                pending: format!("Schema {name} is set to be created in database {dbname}."),
                done: format!("Schema {name} has been created in database {dbname}"),
                failed: format!("Failed to create schema {name} in database {dbname}"),
                changes: map! { name => "Present" },
            };
            step.take(call, || database::schema_create(call.cx, dbname, name, owner.clone(), server))?
        };
        Ok(outcome.with("dbname", dbname))
    }
}

/// Makes sure that a database has no such schema. One that is not empty stays, and the state fails.
#[derive(Args)]
pub struct SchemaAbsent {
    dbname: String,
    name: String,
    #[arg(flatten)]
    server: DbArguments,
}

impl State for SchemaAbsent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { dbname, name, server } = self;
        let outcome = if database::schema_exists(call.cx, dbname, name, server)? {
            let step = Step {
                pending: format!("Schema {name} is set to be removed from database {dbname}"),
                done: format!("Schema {name} has been removed from database {dbname}"),
                ..removal("Schema", name)
            };
            step.take(call, || database::schema_remove(call.cx, dbname, name, server))?
        } else {
            Outcome::success(format!("Schema {name} is not present in database {dbname}, so it cannot be removed"))
        };
        Ok(outcome.with("dbname", dbname))
    }
}

/// Makes sure that the database `maintenance_db` has an extension.
#[derive(Args)]
pub struct ExtensionPresent {
    name: String,
    #[arg(flatten)]
    wanted: Wanted,
    #[arg(flatten)]
    server: Server,
}

impl State for ExtensionPresent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, server) = (&self.name, self.server.connection());
        let standing = self.wanted.standing(call.cx, &server, name)?;
        let (verb, done) = match standing {
            SETTLED => return already_present("Extension", name),
            Standing::Missing => ("install", "Installed"),
            Standing::Installed { .. } => ("upgrade", "Upgraded"),
        };
        let step = Step {
            pending: format!("Extension {name} is set to be {}", done.to_lowercase()),
            done: format!("The extension {name} has been {}", done.to_lowercase()),
            failed: format!("Failed to {verb} extension {name}"),
            changes: map! { name => done },
        };
        step.take(call, || self.wanted.settle(call.cx, &server, name, standing))
    }
}

/// Makes sure that the database `maintenance_db` has no such extension.
#[derive(Args)]
pub struct ExtensionAbsent {
    name: String,
    #[arg(flatten)]
    removal: Removal,
    #[arg(flatten)]
    server: Server,
}

impl State for ExtensionAbsent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (cx, name, server) = (call.cx, &self.name, self.server.connection());
        remove(call, "Extension", name, is_installed_extension(cx, name, &server)?, || {
            self.removal.remove(cx, &server, name)
        })
    }
}

/// Makes sure that a database has a procedural language.
#[derive(Args)]
pub struct LanguagePresent {
    name: String,
    maintenance_db: String,
    #[arg(flatten)]
    server: DbArguments,
}

impl State for LanguagePresent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, server) = (&self.name, self.server.database(Some(&self.maintenance_db)));
        if database::languages(call.cx, &server)?.contains_key(name) {
            return Ok(Outcome::success(format!("Language {name} is already installed")));
        }
        let step = Step {
            pending: format!("Language {name} is set to be installed"),
            done: format!("Language {name} has been installed"),
            failed: format!("Failed to install language {name}"),
            changes: map! { name => "Present" },
        };
        step.take(call, || database::create_language(call.cx, &server, name))
    }
}

/// Makes sure that a database has no such procedural language.
#[derive(Args)]
pub struct LanguageAbsent {
    name: String,
    maintenance_db: String,
    #[arg(flatten)]
    server: DbArguments,
}

impl State for LanguageAbsent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, server) = (&self.name, self.server.database(Some(&self.maintenance_db)));
        if !database::languages(call.cx, &server)?.contains_key(name) {
            return Ok(Outcome::success(format!("Language {name} is not present so it cannot be removed")));
        }
        let step = Step { failed: format!("Failed to remove language {name}"), ..removal("Language", name) };
        step.take(call, || database::drop_language(call.cx, &server, name))
    }
}
