//! Extensions.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Dispatch, Map, Result, Value, function};
use rocksalt_pycompat::version::loose_cmp;

use super::psql::Connection;
use super::sql::{clause, column, identifier, literal, unquoted};

fn by_name(rows: Vec<Map>, key: &str) -> Map {
    rows.into_iter().map(|row| (column(&row, key).to_owned(), row)).collect()
}

/// The extensions that the server could install.
#[function]
pub fn available_extensions(cx: &dyn Dispatch, #[arg(flatten)] server: &Connection) -> Result<Map> {
    Ok(by_name(server.rows(cx, "SELECT * FROM pg_available_extensions()")?, "name"))
}

/// The extensions of a database.
#[function]
pub fn installed_extensions(cx: &dyn Dispatch, #[arg(flatten)] server: &Connection) -> Result<Map> {
    let query = "SELECT e.*, nspname AS schema_name FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace";
    Ok(by_name(server.rows(cx, query)?, "extname"))
}

/// One entry of `available_extensions`, if it has that.
#[function]
pub fn get_available_extension(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(flatten)] server: &Connection,
) -> Result<Option<Value>> {
    Ok(available_extensions(cx, server)?.remove(name))
}

/// One entry of `installed_extensions`, if it has that.
#[function]
pub fn get_installed_extension(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(flatten)] server: &Connection,
) -> Result<Option<Map>> {
    Ok(installed_extensions(cx, server)?.get(name).and_then(Value::as_map).cloned())
}

/// Whether the server could install such an extension, whatever the case of its name.
#[function]
pub fn is_available_extension(cx: &dyn Dispatch, name: &str, #[arg(flatten)] server: &Connection) -> Result<bool> {
    Ok(available_extensions(cx, server)?.keys().any(|known| known.to_string().eq_ignore_ascii_case(name)))
}

/// Whether a database has such an extension.
#[function]
pub fn is_installed_extension(cx: &dyn Dispatch, name: &str, #[arg(flatten)] server: &Connection) -> Result<bool> {
    Ok(installed_extensions(cx, server)?.contains_key(name))
}

#[derive(Args, Clone)]
pub struct Wanted {
    /// By default, true.
    if_not_exists: Option<bool>,
    schema: Option<String>,
    /// An older one is upgraded, and a newer one stays.
    ext_version: Option<String>,
    /// The unpackaged version to start from, before PostgreSQL 13.
    from_version: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Missing,
    Installed { outdated: bool, misplaced: bool },
}

pub const SETTLED: Standing = Standing::Installed { outdated: false, misplaced: false };

fn bare(version: &Option<String>) -> Option<&str> {
    given(version).map(|version| unquoted(version, '\''))
}

impl Wanted {
    pub fn standing(&self, cx: &dyn Dispatch, server: &Connection, name: &str) -> Result<Standing> {
        Ok(get_installed_extension(cx, name, server)?.map_or(Standing::Missing, |found| Standing::Installed {
            outdated: bare(&self.ext_version)
                .is_some_and(|wanted| loose_cmp(column(&found, "extversion"), wanted).is_lt()),
            misplaced: column(&found, "extrelocatable") == "t"
                && given(&self.schema).is_some_and(|wanted| column(&found, "schema_name") != wanted),
        }))
    }

    pub fn settle(&self, cx: &dyn Dispatch, server: &Connection, name: &str, standing: Standing) -> Result<bool> {
        let (name, version) = (identifier(name), bare(&self.ext_version));
        let schema = clause("SCHEMA", given(&self.schema), identifier);
        let sql = match standing {
            SETTLED => return Ok(true),
            Standing::Missing => {
                let lenient = if self.if_not_exists.unwrap_or(true) { "IF NOT EXISTS " } else { "" };
                let versions = clause("VERSION", version, literal) + &clause("FROM", bare(&self.from_version), literal);
                format!("CREATE EXTENSION {lenient}{name}{schema}{versions}")
            }
            Standing::Installed { outdated, misplaced } => {
                let changes = [
                    misplaced.then(|| format!(" SET{schema}")),
                    outdated.then(|| clause("UPDATE TO", version, literal)),
                ];
                changes.into_iter().flatten().map(|change| format!("ALTER EXTENSION {name}{change};")).collect()
            }
        };
        server.execute(cx, &sql)
    }
}

/// Says whether an extension is installed, and whether it has to be upgraded or moved.
#[function]
pub fn create_metadata(
    cx: &dyn Dispatch,
    name: &str,
    ext_version: Option<String>,
    schema: Option<String>,
    #[arg(flatten)] server: &Connection,
) -> Result<Value> {
    let wanted = Wanted { if_not_exists: None, schema, ext_version, from_version: None };
    let flags = match wanted.standing(cx, server, name)? {
        Standing::Missing => [Some("NOT INSTALLED"), None, None],
        Standing::Installed { outdated, misplaced } => {
            [Some("INSTALLED"), outdated.then_some("TO UPGRADE"), misplaced.then_some("TO MOVE")]
        }
    };
    Ok(flags.into_iter().flatten().map(|flag| format!("EXTENSION {flag}")).collect())
}

/// Installs, upgrades or moves an extension.
#[function]
pub fn create_extension(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(flatten)] wanted: Wanted,
    #[arg(flatten)] server: &Connection,
) -> Result<bool> {
    wanted.settle(cx, server, name, wanted.standing(cx, server, name)?)
}

#[derive(Args, Clone)]
pub struct Removal {
    #[arg(default)]
    if_exists: bool,
    /// Fail if anything depends on it.
    #[arg(default)]
    restrict: bool,
    /// Drop what depends on it too. By default true, unless `restrict` is.
    cascade: Option<bool>,
}

impl Removal {
    pub fn remove(&self, cx: &dyn Dispatch, server: &Connection, name: &str) -> Result<bool> {
        let word = |wanted, word| if wanted { word } else { "" };
        let (lenient, restrict) = (word(self.if_exists, "IF EXISTS "), word(self.restrict, " RESTRICT"));
        let cascade = word(self.cascade.unwrap_or(!self.restrict), " CASCADE");
        server.execute(cx, &format!("DROP EXTENSION {lenient}{}{cascade}{restrict}", identifier(name)))
    }
}

/// Removes an extension. True if it is gone.
#[function]
pub fn drop_extension(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(flatten)] removal: Removal,
    #[arg(flatten)] server: &Connection,
) -> Result<bool> {
    Ok(!is_installed_extension(cx, name, server)? || removal.remove(cx, server, name)?)
}
