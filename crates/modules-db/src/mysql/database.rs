//! Databases and their tables.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Dispatch, Error, List, Map, Result, Value, function};

use super::client::{Client, identifier, literal, or_logged};
use super::connection::Connection;

#[derive(Args, Clone)]
pub struct Encoding {
    pub character_set: Option<String>,
    pub collate: Option<String>,
}

impl Encoding {
    /// `verb` is `CREATE` or `ALTER`.
    pub fn write(&self, client: &Client, verb: &str, name: &str) -> Result<bool> {
        let clauses = [("CHARACTER SET", &self.character_set), ("COLLATE", &self.collate)];
        let clauses: String = clauses
            .iter()
            .filter_map(|(keyword, value)| Some(format!(" {keyword} {}", literal(given(value)?))))
            .collect();
        if verb == "CREATE" || !clauses.is_empty() {
            client.run(&format!("{verb} DATABASE {}{clauses}", identifier(name)))?;
        }
        Ok(true)
    }
}

/// A database's `character_set` and `collate`.
pub fn find(client: &Client, name: &str) -> Result<Option<Map>> {
    let columns = "DEFAULT_CHARACTER_SET_NAME AS character_set, DEFAULT_COLLATION_NAME AS `collate`";
    let query = format!("SELECT {columns} FROM INFORMATION_SCHEMA.SCHEMATA WHERE SCHEMA_NAME = {}", literal(name));
    Ok(client.run(&query)?.maps().pop())
}

pub fn remove(client: &Client, name: &str) -> Result<bool> {
    if matches!(name, "mysql" | "information_schema") {
        return Err(Error::failed("the server needs it"));
    }
    client.run(&format!("DROP DATABASE {}", identifier(name))).map(|_| true)
}

fn tables(client: &Client, name: &str) -> Result<Vec<String>> {
    Ok(client.run(&format!("SHOW TABLES IN {}", identifier(name)))?.texts())
}

/// The names of the databases.
#[function(lenient)]
pub fn db_list(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    or_logged(Client::new(cx, connection)?.run("SHOW DATABASES").map(|answer| answer.texts()), List::new())
}

/// A database's character set and collation. Empty if there is no such database.
#[function(lenient)]
pub fn db_get(cx: &dyn Dispatch, name: &str, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    or_logged(find(&Client::new(cx, connection)?, name).map(Option::unwrap_or_default), List::new())
}

/// Whether there is such a database.
#[function(lenient)]
pub fn db_exists(cx: &dyn Dispatch, name: &str, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    or_logged(find(&Client::new(cx, connection)?, name).map(|found| found.is_some()), false)
}

/// The names of a database's tables. False if there is no such database.
#[function(lenient)]
pub fn db_tables(cx: &dyn Dispatch, name: &str, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    let client = Client::new(cx, connection)?;
    let list = || find(&client, name)?.map_or(Ok(false.into()), |_| tables(&client, name).map(Value::from));
    or_logged(list(), false)
}

/// Creates a database. False if it exists.
#[function(lenient)]
pub fn db_create(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(flatten)] encoding: Encoding,
    #[arg(flatten)] connection: &Connection,
) -> Result<Value> {
    let client = Client::new(cx, connection)?;
    or_logged(
        find(&client, name).and_then(|found| Ok(found.is_none() && encoding.write(&client, "CREATE", name)?)),
        false,
    )
}

/// Changes the character set and collation that a database gives new tables.
#[function(lenient)]
pub fn alter_db(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(flatten)] encoding: Encoding,
    #[arg(flatten)] connection: &Connection,
) -> Result<Value> {
    or_logged(encoding.write(&Client::new(cx, connection)?, "ALTER", name), false)
}

/// Drops a database. False if there is none, or if it is the server's own.
#[function(lenient)]
pub fn db_remove(cx: &dyn Dispatch, name: &str, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    let client = Client::new(cx, connection)?;
    or_logged(find(&client, name).and_then(|found| Ok(found.is_some() && remove(&client, name)?)), false)
}

#[derive(Args)]
pub struct Tables {
    name: String,
    /// By default, each table of the database `name`.
    table: Option<String>,
    #[arg(flatten)]
    connection: Connection,
}

impl Tables {
    fn maintain(&self, cx: &dyn Dispatch, verb: &str) -> Result<Value> {
        let client = Client::new(cx, &self.connection)?;
        let one = |table: &String| -> Result<Value> {
            Ok(client.run(&format!("{verb} TABLE {}.{}", identifier(&self.name), identifier(table)))?.maps().into())
        };
        match &self.table {
            Some(table) => or_logged(one(table), Map::new()),
            None => tables(&client, &self.name)?.iter().map(one).collect(),
        }
    }
}

/// Runs `CHECK TABLE`, and returns the server's messages.
#[function(lenient)]
pub fn db_check(cx: &dyn Dispatch, #[arg(flatten)] tables: Tables) -> Result<Value> {
    tables.maintain(cx, "CHECK")
}

/// Runs `REPAIR TABLE`, and returns the server's messages.
#[function(lenient)]
pub fn db_repair(cx: &dyn Dispatch, #[arg(flatten)] tables: Tables) -> Result<Value> {
    tables.maintain(cx, "REPAIR")
}

/// Runs `OPTIMIZE TABLE`, and returns the server's messages.
#[function(lenient)]
pub fn db_optimize(cx: &dyn Dispatch, #[arg(flatten)] tables: Tables) -> Result<Value> {
    tables.maintain(cx, "OPTIMIZE")
}
