//! Reaching the server through `psql`. SQL goes to its standard input, and the password into its environment.

use std::path::PathBuf;

use rocksalt_core::args::given;
use rocksalt_core::{Args, Dispatch, Error, Map, Result, Value, args, function, map};
use rocksalt_host::{succeeded, which};

use super::sql::{self, column, literal};
use crate::setting;

/// Who connects to what. Each has a default in a setting, such as `postgres.host` or `postgres.pass`.
#[derive(Args, Clone)]
pub struct Login {
    /// The role to connect as.
    pub user: Option<String>,
    /// A host's name, or the folder of a socket.
    pub host: Option<String>,
    pub port: Option<String>,
    /// The database to connect to. By default, `postgres`.
    pub maintenance_db: Option<String>,
    /// The password of `user`.
    pub password: Option<String>,
}

#[derive(Args, Clone)]
pub struct Connection {
    #[arg(flatten)]
    pub login: Login,
    /// The system's user that runs `psql`. By default `postgres`, unless `host` names a host.
    pub runas: Option<String>,
}

/// A [`Connection`] for the functions that take the database first.
#[derive(Args, Clone)]
pub struct Server {
    /// The role to connect as.
    user: Option<String>,
    host: Option<String>,
    port: Option<String>,
    password: Option<String>,
    /// The system's user that runs `psql`.
    runas: Option<String>,
}

impl Server {
    pub fn database(self, maintenance_db: Option<&str>) -> Connection {
        let Self { user, host, port, password, runas } = self;
        Connection {
            login: Login { user, host, port, maintenance_db: maintenance_db.map(Into::into), password },
            runas,
        }
    }
}

/// A [`Server`] under the names that the states and the schema functions use.
#[derive(Args, Clone)]
pub struct DbArguments {
    /// The system's user that runs `psql`.
    user: Option<String>,
    /// The role to connect as.
    db_user: Option<String>,
    db_password: Option<String>,
    db_host: Option<String>,
    db_port: Option<String>,
}

impl DbArguments {
    pub fn database(&self, name: Option<&str>) -> Connection {
        let Self { user: runas, db_user: user, db_password: password, db_host: host, db_port: port } = self.clone();
        Server { user, host, port, password, runas }.database(name)
    }
}

/// One of PostgreSQL's programs: from `postgres.bins_dir`, or else from the path.
pub fn find_program(cx: &dyn Dispatch, name: &str) -> Result<Option<PathBuf>> {
    let preferred = setting(cx, "postgres.bins_dir")?.and_then(|folder| which(&format!("{folder}/{name}")));
    Ok(preferred.or_else(|| which(name)))
}

/// What `cmd.run_all` says of a program. Neither its input nor its environment is logged.
pub fn run_program(
    cx: &dyn Dispatch,
    command: Vec<String>,
    runas: Option<&str>,
    env: Map,
    input: &str,
) -> Result<Value> {
    let program = command.first().cloned().unwrap_or_default();
    let timeout = cx.call("config.option", args!["postgres.timeout", 0])?;
    let ran = cx.call(
        "cmd.run_all",
        args![command; "runas" => runas, "env" => env, "clean_env" => true, "reset_system_locale" => false,
            "stdin" => input, "stdin_raw_newlines" => true, "python_shell" => false, "rstrip" => false,
            "timeout" => timeout.is_truthy().then_some(timeout), "output_loglevel" => "quiet"],
    )?;
    if !succeeded(&ran) {
        // The server quotes the statement, which can hold a password's hash.
        let quotes_statement = |line: &&str| line.starts_with("LINE ") || line.trim() == "^";
        let cause: Vec<_> = text_of(&ran, "stderr").lines().filter(|line| !quotes_statement(line)).collect();
        log::error!("{program} failed: {}", cause.join("\n").trim_start_matches("psql:<stdin>:1: "));
    }
    Ok(ran)
}

fn text_of<'a>(ran: &'a Value, stream: &str) -> &'a str {
    ran.get(stream).and_then(Value::as_str).unwrap_or_default()
}

impl Connection {
    /// Sends `sql` as one request, so that several statements are one transaction.
    pub fn send(&self, cx: &dyn Dispatch, sql: &str) -> Result<Value> {
        if sql.contains('\0') {
            return Err(Error::invocation("PostgreSQL takes no NUL character in a name or a value"));
        }
        let or_setting = |argument: &Option<String>, name: &str| match given(argument) {
            Some(value) => Ok(Some(value.to_owned())),
            None => setting(cx, &format!("postgres.{name}")),
        };
        let Login { user, host, port, maintenance_db, password } = &self.login;
        let host = or_setting(host, "host")?;
        let is_local = host.as_ref().is_none_or(|host| host.starts_with('/'));
        let runas = self.runas.as_deref().or(is_local.then_some("postgres"));

        let psql = find_program(cx, "psql")?.ok_or_else(|| Error::command("psql was not found"))?;
        let mut command = vec![psql.display().to_string()];
        command.extend(["--quiet", "--no-psqlrc", "--no-password", "--set=ON_ERROR_STOP=1"].map(String::from));
        let options =
            [("--username", or_setting(user, "user")?), ("--host", host), ("--port", or_setting(port, "port")?)];
        command.extend(options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten());

        // `--dbname` would take a name with `=` in it for a connection string.
        let database = or_setting(maintenance_db, "maintenance_db")?.unwrap_or_else(|| "postgres".into());
        let mut env = map! { "PGDATABASE" => database, "PGCLIENTENCODING" => "UTF8" };
        // libpq would wait for ever for a server that accepts and then says nothing.
        env.insert("PGCONNECT_TIMEOUT", "30");
        env.extend(or_setting(password, "pass")?.map(|password| ("PGPASSWORD", password)));
        // Inside a literal, psql finds none of its own commands or variables.
        run_program(cx, command, runas, env, &format!("SELECT {} \\gexec\n", literal(sql)))
    }

    pub fn execute(&self, cx: &dyn Dispatch, sql: &str) -> Result<bool> {
        Ok(succeeded(&self.send(cx, sql)?))
    }

    /// Sends each by itself, and stops at the first that fails.
    pub fn execute_each(&self, cx: &dyn Dispatch, statements: impl IntoIterator<Item = String>) -> Result<bool> {
        statements.into_iter().try_fold(true, |so_far, statement| Ok(so_far && self.execute(cx, &statement)?))
    }

    /// As in Salt, a failure is logged and gives no rows.
    pub fn rows(&self, cx: &dyn Dispatch, query: &str) -> Result<Vec<Map>> {
        self.copy_out(cx, &copy(query))
    }

    fn copy_out(&self, cx: &dyn Dispatch, sql: &str) -> Result<Vec<Map>> {
        let ran = self.send(cx, sql)?;
        Ok(if succeeded(&ran) { sql::rows(text_of(&ran, "stdout")) } else { Vec::new() })
    }

    /// The rows by their column `key`, which is taken out of them.
    pub fn rows_by(&self, cx: &dyn Dispatch, key: &str, query: &str) -> Result<Map> {
        Ok(self.rows(cx, query)?.into_iter().filter_map(|mut row| Some((row.remove(key)?, row))).collect())
    }

    /// The value of one expression. `None` after a failure.
    pub fn value(&self, cx: &dyn Dispatch, expression: &str) -> Result<Option<String>> {
        let rows = self.rows(cx, &format!("SELECT coalesce(({expression})::text, '') AS value"))?;
        Ok(rows.first().map(|row| column(row, "value").to_owned()))
    }
}

fn copy(query: &str) -> String {
    format!("COPY ({}) TO STDOUT WITH CSV HEADER", query.trim().trim_end_matches(';'))
}

/// Runs one query that returns rows, and gives each as a dictionary of texts. A failure gives no rows.
#[function]
pub fn psql_query(
    cx: &dyn Dispatch,
    query: &str,
    #[arg(flatten)] server: &Connection,
    /// Run it in a transaction that may write.
    #[arg(default)]
    write: bool,
) -> Result<Vec<Map>> {
    if write {
        server.copy_out(cx, &format!("START TRANSACTION READ WRITE; {}; COMMIT", copy(query)))
    } else {
        server.rows(cx, query)
    }
}

/// The server's version. Empty if it does not answer.
#[function]
pub fn version(cx: &dyn Dispatch, #[arg(flatten)] server: &Connection) -> Result<String> {
    Ok(server.value(cx, "current_setting('server_version')")?.unwrap_or_default())
}
