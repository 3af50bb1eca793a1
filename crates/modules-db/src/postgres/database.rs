//! Databases, and the schemas and languages in them.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Dispatch, Error, Map, Result, Value, function};
use rocksalt_host::succeeded;

use super::extension::is_installed_extension;
use super::psql::{Connection, DbArguments, Login, Server};
use super::sql::{clause, column, folded_identifier, identifier, literal};

/// Every database, with its owner, encoding, locale, privileges and tablespace.
#[function]
pub fn db_list(cx: &dyn Dispatch, #[arg(flatten)] server: &Connection) -> Result<Map> {
    let query = r#"SELECT datname, pg_get_userbyid(datdba) AS "Owner", pg_encoding_to_char(encoding) AS "Encoding",
        datcollate AS "Collate", datctype AS "Ctype", datacl AS "Access privileges", spcname AS "Tablespace"
        FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace"#;
    server.rows_by(cx, "datname", query)
}

/// Whether there is such a database.
#[function]
pub fn db_exists(cx: &dyn Dispatch, name: &str, #[arg(flatten)] server: &Connection) -> Result<bool> {
    Ok(db_list(cx, server)?.contains_key(name))
}

#[derive(Args, Clone)]
pub struct Settings {
    pub tablespace: Option<String>,
    pub encoding: Option<String>,
    pub lc_collate: Option<String>,
    pub lc_ctype: Option<String>,
    pub owner: Option<String>,
    /// The database to start as a copy of.
    pub template: Option<String>,
}

/// Creates a database.
#[function]
pub fn db_create(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(flatten)] login: Login,
    #[arg(flatten)] settings: &Settings,
    runas: Option<String>,
) -> Result<bool> {
    let clauses = [
        clause("TABLESPACE", given(&settings.tablespace), identifier),
        clause("OWNER", given(&settings.owner), identifier),
        clause("TEMPLATE", given(&settings.template), folded_identifier),
        clause("ENCODING", given(&settings.encoding), literal),
        clause("LC_COLLATE", given(&settings.lc_collate), literal),
        clause("LC_CTYPE", given(&settings.lc_ctype), literal),
    ];
    Connection { login, runas }.execute(cx, &format!("CREATE DATABASE {}{}", identifier(name), clauses.concat()))
}

/// Gives a database another owner or tablespace.
#[function]
pub fn db_alter(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(flatten)] login: Login,
    tablespace: Option<String>,
    owner: Option<String>,
    /// Give the owner everything in the database too.
    #[arg(default)]
    owner_recurse: bool,
    runas: Option<String>,
) -> Result<bool> {
    let server = Connection { login, runas };
    if let Some(owner) = given(&owner).filter(|_| owner_recurse) {
        let mut inside = server.clone();
        inside.login.maintenance_db = Some(name.into());
        if !succeeded(&hand_over(cx, &inside, name, owner)?) {
            return Ok(false);
        }
    }
    let changes =
        [clause("OWNER TO", given(&owner), identifier), clause("SET TABLESPACE", given(&tablespace), identifier)];
    let changes = changes.iter().filter(|change| !change.is_empty());
    server.execute_each(cx, changes.map(|change| format!("ALTER DATABASE {}{change}", identifier(name))))
}

/// Ends the sessions in a database, and drops it.
#[function]
pub fn db_remove(cx: &dyn Dispatch, name: &str, #[arg(flatten)] server: &Connection) -> Result<bool> {
    let removed = drop_database(cx, server, name)?;
    if removed { Ok(true) } else { Err(Error::command(format!("Failed to remove the database {name}"))) }
}

pub fn drop_database(cx: &dyn Dispatch, server: &Connection, name: &str) -> Result<bool> {
    let sessions = format!("pg_stat_activity WHERE datname = {} AND pid <> pg_backend_pid()", literal(name));
    let statements = [
        format!("REVOKE CONNECT ON DATABASE {} FROM public", identifier(name)),
        format!("SELECT pg_terminate_backend(pid) FROM {sessions}"),
        format!("DROP DATABASE {}", identifier(name)),
    ];
    server.execute_each(cx, statements)
}

/// Gives a role a database with its schemas, tables, views, sequences and routines, all or nothing.
#[function]
pub fn owner_to(cx: &dyn Dispatch, dbname: &str, ownername: &str, #[arg(flatten)] server: Server) -> Result<Value> {
    hand_over(cx, &server.database(Some(dbname)), dbname, ownername)
}

fn hand_over(cx: &dyn Dispatch, inside: &Connection, database: &str, owner: &str) -> Result<Value> {
    // Sequences come last: one that belongs to a table can only follow it.
    let objects = "WITH own AS (SELECT oid FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)')
        SELECT 1 AS turn, 'SCHEMA ' || oid::regnamespace AS object FROM own
        UNION ALL SELECT CASE relkind WHEN 'S' THEN 3 ELSE 2 END, 'TABLE ' || oid::regclass FROM pg_class
            WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND relnamespace IN (TABLE own)
        UNION ALL SELECT 2, 'ROUTINE ' || oid::regprocedure FROM pg_proc WHERE pronamespace IN (TABLE own)
        ORDER BY turn";
    let alter = format!("EXECUTE format('ALTER %s OWNER TO %I', item.object, {})", literal(owner));
    let block = format!("DECLARE item record; BEGIN FOR item IN {objects} LOOP {alter}; END LOOP; END");
    inside.send(
        cx,
        &format!("ALTER DATABASE {} OWNER TO {}; DO {}", identifier(database), identifier(owner), literal(&block)),
    )
}

/// The schemas of a database, each with its owner and privileges.
#[function]
pub fn schema_list(cx: &dyn Dispatch, dbname: &str, #[arg(flatten)] server: &DbArguments) -> Result<Map> {
    let query = "SELECT nspname, pg_get_userbyid(nspowner) AS owner, nspacl AS acl FROM pg_namespace";
    server.database(Some(dbname)).rows_by(cx, "nspname", query)
}

/// A schema's owner and privileges, if there is such a schema.
#[function]
pub fn schema_get(
    cx: &dyn Dispatch,
    dbname: &str,
    name: &str,
    #[arg(flatten)] server: &DbArguments,
) -> Result<Option<Value>> {
    Ok(schema_list(cx, dbname, server)?.remove(name))
}

/// Whether a database has such a schema.
#[function]
pub fn schema_exists(
    cx: &dyn Dispatch,
    dbname: &str,
    name: &str,
    #[arg(flatten)] server: &DbArguments,
) -> Result<bool> {
    Ok(schema_list(cx, dbname, server)?.contains_key(name))
}

/// Creates a schema. False if it exists.
#[function]
pub fn schema_create(
    cx: &dyn Dispatch,
    dbname: &str,
    name: &str,
    owner: Option<String>,
    #[arg(flatten)] server: &DbArguments,
) -> Result<bool> {
    let create = format!("CREATE SCHEMA {}{}", identifier(name), clause("AUTHORIZATION", given(&owner), identifier));
    Ok(!schema_exists(cx, dbname, name, server)? && server.database(Some(dbname)).execute(cx, &create)?)
}

/// Drops an empty schema. False if there is none.
#[function]
pub fn schema_remove(
    cx: &dyn Dispatch,
    dbname: &str,
    name: &str,
    #[arg(flatten)] server: &DbArguments,
) -> Result<bool> {
    let drop = format!("DROP SCHEMA {}", identifier(name));
    Ok(schema_exists(cx, dbname, name, server)? && server.database(Some(dbname)).execute(cx, &drop)?)
}

pub fn languages(cx: &dyn Dispatch, database: &Connection) -> Result<Map> {
    let rows = database.rows(cx, "SELECT lanname FROM pg_language")?;
    Ok(rows.iter().map(|row| column(row, "lanname")).map(|name| (name, name)).collect())
}

pub fn create_language(cx: &dyn Dispatch, database: &Connection, name: &str) -> Result<bool> {
    database.execute(cx, &format!("CREATE LANGUAGE {}", folded_identifier(name)))
}

/// Since PostgreSQL 13, `CREATE LANGUAGE` makes an extension, which `DROP LANGUAGE` refuses to touch.
pub fn drop_language(cx: &dyn Dispatch, database: &Connection, name: &str) -> Result<bool> {
    let kind = if is_installed_extension(cx, name, database)? { "EXTENSION" } else { "LANGUAGE" };
    database.execute(cx, &format!("DROP {kind} {}", identifier(name)))
}

/// The procedural languages of a database.
#[function]
pub fn language_list(cx: &dyn Dispatch, maintenance_db: &str, #[arg(flatten)] server: Server) -> Result<Map> {
    languages(cx, &server.database(Some(maintenance_db)))
}

/// Whether a database has such a language.
#[function]
pub fn language_exists(
    cx: &dyn Dispatch,
    name: &str,
    maintenance_db: &str,
    #[arg(flatten)] server: Server,
) -> Result<bool> {
    Ok(language_list(cx, maintenance_db, server)?.contains_key(name))
}

/// Installs a language. False if it is installed.
#[function]
pub fn language_create(
    cx: &dyn Dispatch,
    name: &str,
    maintenance_db: &str,
    #[arg(flatten)] server: Server,
) -> Result<bool> {
    let database = server.database(Some(maintenance_db));
    Ok(!languages(cx, &database)?.contains_key(name) && create_language(cx, &database, name)?)
}

/// Removes a language. False if it is not installed.
#[function]
pub fn language_remove(
    cx: &dyn Dispatch,
    name: &str,
    maintenance_db: &str,
    #[arg(flatten)] server: Server,
) -> Result<bool> {
    let database = server.database(Some(maintenance_db));
    Ok(languages(cx, &database)?.contains_key(name) && drop_language(cx, &database, name)?)
}
