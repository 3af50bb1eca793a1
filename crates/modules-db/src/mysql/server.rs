//! The server's status, variables, replication and plug-ins.

use rocksalt_core::args::given;
use rocksalt_core::{Dispatch, Error, List, Map, Result, Value, function, map};

use super::client::{Client, code, identifier, literal, or_logged};
use super::connection::Connection;

const SYNTAX_ERROR: u32 = 1064;
const NO_BINARY_LOG: u32 = 1186;
const REPLICA_STATUS: [&str; 2] = ["SHOW SLAVE STATUS", "SHOW REPLICA STATUS"];

/// The rows of a statement, in which numbers are numbers. The client prints them like any text.
pub fn report(client: &Client, statement: &str) -> Result<Vec<Map>> {
    let is_text = |column: &Value| {
        let column = column.to_string().to_lowercase();
        ["value", "user", "host", "db", "info", "file", "password", "string"].iter().any(|end| column.ends_with(end))
    };
    let mut rows = client.run(statement)?.maps();
    for (_, value) in rows.iter_mut().flat_map(Map::iter_mut).filter(|(column, _)| !is_text(column)) {
        if let Some(number) = value.as_str().and_then(|text| text.parse::<i64>().ok()) {
            *value = number.into();
        }
    }
    Ok(rows)
}

fn listing(cx: &dyn Dispatch, connection: &Connection, statement: &str) -> Result<Value> {
    or_logged(report(&Client::new(cx, connection)?, statement), List::new())
}

/// The first row of a statement about replication, in its old words or in those of MySQL 8.4.
fn replication(client: &Client, [old, new]: [&str; 2]) -> Result<Option<Map>> {
    let rows = match report(client, old) {
        Err(error) if code(&error) == Some(SYNTAX_ERROR) => report(client, new)?,
        rows => rows?,
    };
    Ok(rows.into_iter().next())
}

fn first_row(cx: &dyn Dispatch, connection: &Connection, statement: [&str; 2]) -> Result<Value> {
    let row = replication(&Client::new(cx, connection)?, statement);
    or_logged(row.map(|row| row.map_or(List::new().into(), Value::from)), List::new())
}

/// The server's version. Empty if it does not answer.
#[function(lenient)]
pub fn version(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    or_logged(Client::new(cx, connection)?.version(), "")
}

/// The server's counters, from `SHOW STATUS`.
#[function(lenient)]
pub fn status(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    let rows = Client::new(cx, connection)?.run("SHOW STATUS").map(|answer| answer.rows);
    or_logged(rows.map(|rows| rows.iter().map(|row| (row.first(), row.get(1))).collect::<Map>()), Map::new())
}

/// The variables of a session.
#[function(lenient)]
pub fn showvariables(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    listing(cx, connection, "SHOW VARIABLES")
}

/// The global variables.
#[function(lenient)]
pub fn showglobal(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    listing(cx, connection, "SHOW GLOBAL VARIABLES")
}

/// The server's sessions.
#[function(lenient)]
pub fn processlist(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    listing(cx, connection, "SHOW FULL PROCESSLIST")
}

/// The place in the binary log, or an empty list.
#[function(lenient)]
pub fn get_master_status(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    first_row(cx, connection, ["SHOW MASTER STATUS", "SHOW BINARY LOG STATUS"])
}

/// A replica's status, or an empty list.
#[function(lenient)]
pub fn get_slave_status(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    first_row(cx, connection, REPLICA_STATUS)
}

/// How many seconds a replica is behind: -1 if it is none, -2 if it is stopped, and -3 after an error.
#[function(lenient)]
pub fn slave_lag(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    let lag = |row: Option<Map>| match row {
        None => Value::from(-1),
        Some(row) if row.str("Slave_IO_Running") == Some("Yes") => row.get("Seconds_Behind_Master").into(),
        Some(row) if row.str("Replica_IO_Running") == Some("Yes") => row.get("Seconds_Behind_Source").into(),
        Some(_) => Value::from(-2),
    };
    or_logged(replication(&Client::new(cx, connection)?, REPLICA_STATUS).map(lag), -3)
}

/// Makes a replica forget its source, and starts its binary log afresh. Returns `promoted` or `failed`.
#[function(lenient)]
pub fn free_slave(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    let client = Client::new(cx, connection)?;
    let is_replica = || replication(&client, REPLICA_STATUS).map(|row| row.is_some());
    let promote = || {
        if !is_replica()? {
            return Err(Error::command("The server is not a replica"));
        }
        replication(&client, ["STOP SLAVE", "STOP REPLICA"])?;
        if let Err(error) = replication(&client, ["RESET MASTER", "RESET BINARY LOGS AND GTIDS"])
            && code(&error) != Some(NO_BINARY_LOG)
        {
            return Err(error);
        }
        replication(&client, ["RESET SLAVE ALL", "RESET REPLICA ALL"])?;
        Ok(if is_replica()? { "failed" } else { "promoted" })
    };
    or_logged(promote(), "")
}

/// Each plug-in's name and status.
#[function(lenient)]
pub fn plugins_list(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    let entry = |row: &Vec<Value>| map! { "name" => row.first(), "status" => row.get(1) };
    let plugins = Client::new(cx, connection)?.run("SHOW PLUGINS");
    or_logged(plugins.map(|answer| answer.rows.iter().map(entry).collect::<Value>()), List::new())
}

/// Empty if it is not installed.
pub fn status_of_plugin(client: &Client, name: &str) -> Result<String> {
    let query = format!("SELECT PLUGIN_STATUS FROM INFORMATION_SCHEMA.PLUGINS WHERE PLUGIN_NAME = {}", literal(name));
    Ok(client.run(&query)?.texts().concat())
}

/// Such as `ACTIVE`. Empty if the plug-in is not installed.
#[function(lenient)]
pub fn plugin_status(cx: &dyn Dispatch, name: &str, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    or_logged(status_of_plugin(&Client::new(cx, connection)?, name), "")
}

fn settle_plugin(client: &Client, name: &str, wanted: bool, statement: &str) -> Result<Value> {
    let settle = || {
        if name.is_empty() {
            return Err(Error::failed("Plugin name is required."));
        }
        if status_of_plugin(client, name)?.is_empty() == wanted {
            client.run(statement)?;
        }
        Ok(true)
    };
    or_logged(settle(), false)
}

/// Installs a plug-in, unless it is installed.
#[function(lenient)]
pub fn plugin_add(
    cx: &dyn Dispatch,
    name: &str,
    /// Its library. By default, the name with `.so`.
    soname: Option<String>,
    #[arg(flatten)] connection: &Connection,
) -> Result<Value> {
    let library = literal(given(&soname).unwrap_or(&format!("{name}.so")));
    settle_plugin(
        &Client::new(cx, connection)?,
        name,
        true,
        &format!("INSTALL PLUGIN {} SONAME {library}", identifier(name)),
    )
}

/// Uninstalls a plug-in, if it is installed.
#[function(lenient)]
pub fn plugin_remove(cx: &dyn Dispatch, name: &str, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    settle_plugin(&Client::new(cx, connection)?, name, false, &format!("UNINSTALL PLUGIN {}", identifier(name)))
}
