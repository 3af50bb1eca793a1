//! Tablespaces.

use rocksalt_core::args::given;
use rocksalt_core::{Dispatch, Map, Result, function};

use super::psql::{Connection, Login};
use super::sql::{clause, folded_identifier, identifier, literal, unquoted};

/// Every tablespace, with its owner, privileges, options and folder.
#[function]
pub fn tablespace_list(cx: &dyn Dispatch, #[arg(flatten)] server: &Connection) -> Result<Map> {
    let query = r#"SELECT spcname, pg_get_userbyid(spcowner) AS "Owner", spcacl AS "ACL", spcoptions AS "Opts",
        pg_tablespace_location(oid) AS "Location" FROM pg_tablespace"#;
    server.rows_by(cx, "spcname", query)
}

/// Whether there is such a tablespace.
#[function]
pub fn tablespace_exists(cx: &dyn Dispatch, name: &str, #[arg(flatten)] server: &Connection) -> Result<bool> {
    Ok(tablespace_list(cx, server)?.contains_key(name))
}

/// ` KEYWORD (name = 'value', ...)`, or nothing.
fn assignments(keyword: &str, options: Option<Map>) -> String {
    let options = options.unwrap_or_default();
    let assignments = options.iter().map(|(name, value)| {
        format!("{} = {}", folded_identifier(&name.to_string()), literal(unquoted(&value.to_string(), '\'')))
    });
    if options.is_empty() {
        String::new()
    } else {
        format!(" {keyword} ({})", assignments.collect::<Vec<_>>().join(", "))
    }
}

/// Creates a tablespace in a folder that exists.
#[function]
pub fn tablespace_create(
    cx: &dyn Dispatch,
    name: &str,
    location: &str,
    options: Option<Map>,
    owner: Option<String>,
    #[arg(flatten)] server: &Connection,
) -> Result<bool> {
    let (owner, options) = (clause("OWNER", given(&owner), identifier), assignments("WITH", options));
    server
        .execute(cx, &format!("CREATE TABLESPACE {}{owner} LOCATION {}{options}", identifier(name), literal(location)))
}

/// Changes a tablespace's owner, options or name.
#[function]
pub fn tablespace_alter(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(flatten)] login: Login,
    new_name: Option<String>,
    new_owner: Option<String>,
    set_option: Option<Map>,
    /// The options to reset, with commas between them.
    reset_option: Option<String>,
    runas: Option<String>,
) -> Result<bool> {
    let listed = |names: &str| {
        format!("({})", names.split(',').map(|name| folded_identifier(name.trim())).collect::<Vec<_>>().join(", "))
    };
    let changes = [
        clause("OWNER TO", given(&new_owner), identifier),
        assignments("SET", set_option),
        clause("RESET", given(&reset_option), listed),
        clause("RENAME TO", given(&new_name), identifier),
    ];
    let changes = changes.iter().filter(|change| !change.is_empty());
    let statements: String = changes.map(|change| format!("ALTER TABLESPACE {}{change};", identifier(name))).collect();
    Ok(statements.is_empty() || Connection { login, runas }.execute(cx, &statements)?)
}

/// Drops an empty tablespace.
#[function]
pub fn tablespace_remove(cx: &dyn Dispatch, name: &str, #[arg(flatten)] server: &Connection) -> Result<bool> {
    server.execute(cx, &format!("DROP TABLESPACE {}", identifier(name)))
}
