//! Users and groups, which are both roles.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Dispatch, FromValue, Map, Result, Value, function};

use super::password::Encryption;
use super::psql::{Connection, Login};
use super::sql::{array_items, clause, column, identifier, literal};

/// Each attribute that is on or off: its argument, its keyword in SQL, and its key in `user_list`.
const SWITCHES: [(&str, &str, &str); 6] = [
    ("createdb", "CREATEDB", "can create databases"),
    ("inherit", "INHERIT", "inherits privileges"),
    ("login", "LOGIN", "can login"),
    ("createroles", "CREATEROLE", "can create roles"),
    ("replication", "REPLICATION", "replication"),
    ("superuser", "SUPERUSER", "superuser"),
];

/// A list of names, or a text with commas between them.
#[derive(Clone, Default)]
pub struct Groups(pub Vec<String>);

impl FromValue for Groups {
    const EXPECTED: &'static str = "a list of names, or names with commas between them";

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            _ if !value.is_truthy() => Some(Self::default()),
            Value::Str(names) => Some(Self(names.split(',').map(Into::into).collect())),
            _ => Vec::from_value(value).map(Self),
        }
    }
}

/// What is not given stays as it is, or gets the server's default.
#[derive(Args, Clone)]
pub struct Attributes {
    createdb: Option<bool>,
    createroles: Option<bool>,
    /// How the password is hashed: `md5`, which is the default, or `scram-sha-256`.
    #[arg(keyword, default)]
    pub encrypted: Encryption,
    #[arg(keyword)]
    superuser: Option<bool>,
    #[arg(keyword)]
    replication: Option<bool>,
    #[arg(keyword)]
    inherit: Option<bool>,
    #[arg(keyword)]
    login: Option<bool>,
    /// Roles to be a member of, besides any others.
    #[arg(keyword, default)]
    pub groups: Groups,
}

impl Attributes {
    /// The entries of [`SWITCHES`] that were given, each with its value.
    pub fn switches(&self) -> impl Iterator<Item = ((&'static str, &'static str, &'static str), bool)> {
        let wanted = [self.createdb, self.inherit, self.login, self.createroles, self.replication, self.superuser];
        SWITCHES.into_iter().zip(wanted).filter_map(|(switch, wanted)| Some((switch, wanted?)))
    }
}

#[derive(Args, Clone)]
pub struct Role {
    #[arg(flatten)]
    pub attributes: Attributes,
    /// The role's password, or its hash. `False` removes it.
    #[arg(keyword, default)]
    pub rolepassword: Value,
}

#[derive(Args, Clone, Default)]
pub struct Limits {
    /// How many connections it may have at once.
    #[arg(keyword)]
    pub connlimit: Option<i64>,
    /// When its password expires.
    #[arg(keyword)]
    pub valid_until: Option<String>,
}

pub enum Target<'a> {
    New {
        can_login: bool,
    },
    /// As `role_get` describes it.
    Existing(&'a Map),
}

impl Role {
    /// Creates or alters the role, and adds it to its groups, all or nothing.
    pub fn write(
        &self,
        cx: &dyn Dispatch,
        server: &Connection,
        name: &str,
        limits: &Limits,
        target: Target<'_>,
    ) -> Result<bool> {
        let (role, mut attributes) = (identifier(name), self.attributes.clone());
        let mut sql = match target {
            Target::New { can_login } => {
                attributes.login.get_or_insert(can_login);
                format!("CREATE ROLE {role}")
            }
            Target::Existing(found) => {
                // Only a superuser may so much as name this one.
                attributes.superuser.take_if(|wanted| *wanted == found.flag("superuser"));
                format!("ALTER ROLE {role}")
            }
        };
        sql.extend(attributes.switches().flat_map(|((_, keyword, _), on)| [if on { " " } else { " NO" }, keyword]));
        sql.extend(limits.connlimit.map(|limit| format!(" CONNECTION LIMIT {limit}")));
        sql += &clause("VALID UNTIL", given(&limits.valid_until), literal);
        match (&self.rolepassword, given(&String::from_value(&self.rolepassword))) {
            (Value::Bool(false), _) => sql += " PASSWORD NULL",
            (_, None) => {}
            _ if attributes.encrypted == Encryption::None => {
                log::error!("PostgreSQL stores no unencrypted passwords: leave out `encrypted: False`");
                return Ok(false);
            }
            (_, Some(password)) => {
                sql += &format!(" PASSWORD {}", literal(&attributes.encrypted.verifier(name, password)?))
            }
        }
        sql.extend(attributes.groups.0.iter().map(|group| format!("; GRANT {} TO {role}", identifier(group))));
        server.execute(cx, &sql)
    }

    fn create(
        &self,
        cx: &dyn Dispatch,
        server: &Connection,
        name: &str,
        limits: &Limits,
        can_login: bool,
    ) -> Result<bool> {
        Ok(!user_exists(cx, name, server)? && self.write(cx, server, name, limits, Target::New { can_login })?)
    }

    fn update(&self, cx: &dyn Dispatch, server: &Connection, name: &str, limits: &Limits) -> Result<bool> {
        role_get(cx, name, server, false)?
            .map_or(Ok(false), |found| self.write(cx, server, name, limits, Target::Existing(&found)))
    }
}

/// SQL for a moment, to the second, in the form that [`moment`] reads.
pub fn moment_sql(expression: &str) -> String {
    format!("to_char({expression}::timestamptz::timestamp(0), 'YYYY-MM-DD HH24:MI:SS')")
}

/// `None` for never.
pub fn moment(text: &str) -> Value {
    text.parse().map_or(Value::None, Value::DateTime)
}

/// Every role, with its attributes and groups. False if the server does not answer.
#[function]
pub fn user_list(
    cx: &dyn Dispatch,
    #[arg(flatten)] server: &Connection,
    /// Add each password's hash, which only a superuser may read.
    #[arg(default)]
    return_password: bool,
) -> Result<Value> {
    let password = ", (SELECT rolpassword FROM pg_authid a WHERE a.oid = r.oid) AS password";
    let query = format!(
        r#"SELECT rolname, rolsuper AS superuser, rolinherit AS "inherits privileges",
        rolcreaterole AS "can create roles", rolcreatedb AS "can create databases",
        NULL AS "can update system catalogs", rolcanlogin AS "can login", rolreplication AS replication,
        NULL AS connections, {} AS "expiry time", rolconfig AS "defaults variables"{},
        ARRAY(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = r.oid) AS groups FROM pg_roles r"#,
        moment_sql("rolvaliduntil"),
        if return_password { password } else { "" },
    );
    let describe = |row: &Map| {
        let typed = row.iter().skip(1).map(|(key, text)| {
            let text = text.as_str().unwrap_or_default();
            let value = match key.as_str().unwrap_or_default() {
                "expiry time" => moment(text),
                "groups" => array_items(text).into(),
                "defaults variables" | "password" => text.into(),
                _ => (!text.is_empty()).then_some(text == "t").into(),
            };
            (key, value)
        });
        (column(row, "rolname").to_owned(), typed.collect::<Map>())
    };
    let roles: Map = server.rows(cx, &query)?.iter().map(describe).collect();
    Ok(if roles.is_empty() { false.into() } else { roles.into() })
}

/// One entry of `user_list`, if there is such a role.
#[function]
pub fn role_get(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(flatten)] server: &Connection,
    #[arg(default)] return_password: bool,
) -> Result<Option<Map>> {
    Ok(user_list(cx, server, return_password)?.get(name).and_then(Value::as_map).cloned())
}

/// Whether there is such a role.
#[function]
pub fn user_exists(cx: &dyn Dispatch, name: &str, #[arg(flatten)] server: &Connection) -> Result<bool> {
    Ok(role_get(cx, name, server, false)?.is_some())
}

/// Creates a role that can log in. False if it exists.
#[function]
pub fn user_create(
    cx: &dyn Dispatch,
    username: &str,
    #[arg(flatten)] login: Login,
    #[arg(flatten)] role: Role,
    #[arg(flatten)] limits: &Limits,
    #[arg(keyword)] runas: Option<String>,
) -> Result<bool> {
    role.create(cx, &Connection { login, runas }, username, limits, true)
}

/// Changes a role. False if there is none.
#[function]
pub fn user_update(
    cx: &dyn Dispatch,
    username: &str,
    #[arg(flatten)] login: Login,
    #[arg(flatten)] role: Role,
    #[arg(flatten)] limits: &Limits,
    #[arg(keyword)] runas: Option<String>,
) -> Result<bool> {
    role.update(cx, &Connection { login, runas }, username, limits)
}

/// Drops a role. False if there is none.
#[function]
pub fn user_remove(cx: &dyn Dispatch, username: &str, #[arg(flatten)] server: &Connection) -> Result<bool> {
    Ok(user_exists(cx, username, server)? && drop_role(cx, server, username)?)
}

pub fn drop_role(cx: &dyn Dispatch, server: &Connection, name: &str) -> Result<bool> {
    server.execute(cx, &format!("DROP ROLE {}", identifier(name)))
}

/// Creates a role that can't log in. False if it exists.
#[function]
pub fn group_create(
    cx: &dyn Dispatch,
    groupname: &str,
    #[arg(flatten)] login: Login,
    #[arg(flatten)] role: Role,
    #[arg(keyword)] runas: Option<String>,
) -> Result<bool> {
    role.create(cx, &Connection { login, runas }, groupname, &Limits::default(), false)
}

/// Changes a role. False if there is none.
#[function]
pub fn group_update(
    cx: &dyn Dispatch,
    groupname: &str,
    #[arg(flatten)] login: Login,
    #[arg(flatten)] role: Role,
    #[arg(keyword)] runas: Option<String>,
) -> Result<bool> {
    role.update(cx, &Connection { login, runas }, groupname, &Limits::default())
}

/// Drops a role. False if there is none.
#[function]
pub fn group_remove(cx: &dyn Dispatch, groupname: &str, #[arg(flatten)] server: &Connection) -> Result<bool> {
    user_remove(cx, groupname, server)
}
