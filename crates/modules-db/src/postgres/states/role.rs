//! `postgres_user` and `postgres_group`.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Error, Map, Outcome, Result, State, StateCall, Value, map};

use super::{Server, already_present, creation, remove};
use crate::postgres::role::{Attributes, Limits, Role, Target, drop_role, moment, moment_sql, role_get, user_exists};
use crate::postgres::sql::{column, literal};
use crate::step::Step;

/// Makes sure that a role exists, with these attributes. A new one can't log in, unless `login` says so.
#[derive(Args)]
pub struct GroupPresent {
    name: String,
    #[arg(flatten)]
    attributes: Attributes,
    /// The role's password, or its hash.
    password: Option<String>,
    /// Set the password at every run, for a server that does not show the hashes.
    #[arg(default)]
    refresh_password: bool,
    #[arg(flatten)]
    server: Server,
}

/// Makes sure that a role exists, with these attributes. A new one can log in, unless `login` says otherwise.
#[derive(Args)]
pub struct UserPresent {
    #[arg(flatten)]
    role: GroupPresent,
    /// The password of a new role, which is never set again.
    default_password: Option<String>,
    /// When the password expires.
    valid_until: Option<String>,
}

impl GroupPresent {
    fn differences(&self, call: &StateCall<'_>, found: &Map, limits: &Limits) -> Result<Map> {
        let switches = self.attributes.switches().filter(|((.., key), wanted)| found.flag(key) != *wanted);
        let mut differences: Map = switches.map(|((argument, ..), wanted)| (argument, wanted)).collect();
        if let Some(password) = &self.password
            && (self.refresh_password
                || !self.attributes.encrypted.matches(&self.name, password, column(found, "password"))?)
        {
            differences.insert("password", true);
        }
        if let Some(until) = given(&limits.valid_until) {
            let wanted = self.server.connection().value(call.cx, &moment_sql(&literal(until)))?;
            let refusal =
                || Error::failed(format!("PostgreSQL can't read '{until}' as a time")).at(call.span("valid_until"));
            if found.get("expiry time") != Some(&moment(&wanted.ok_or_else(refusal)?)) {
                differences.insert("valid_until", until);
            }
        }
        let joined = found.get("groups").map(Value::one_or_many).unwrap_or_default();
        let missing: Value =
            self.attributes.groups.0.iter().filter(|name| !joined.contains(&Value::from(*name))).collect();
        differences.extend(missing.is_truthy().then_some(("groups", missing)));
        Ok(differences)
    }

    fn converge(
        &self,
        call: &StateCall<'_>,
        kind: &str,
        default_password: Option<&str>,
        limits: &Limits,
    ) -> Result<Outcome> {
        let (name, server) = (&self.name, self.server.connection());
        let write = |password: Option<&str>, target: Target<'_>| {
            let role = Role { attributes: self.attributes.clone(), rolepassword: password.into() };
            role.write(call.cx, &server, name, limits, target)
        };
        let password = self.password.as_deref();
        let Some(found) = role_get(call.cx, name, &server, password.is_some() && !self.refresh_password)? else {
            let target = Target::New { can_login: kind == "User" };
            return creation(kind, name).take(call, || write(password.or(default_password), target));
        };
        let differences = self.differences(call, &found, limits)?;
        if differences.is_empty() {
            return already_present(kind, name);
        }
        let password = password.filter(|_| differences.contains_key("password"));
        let step = Step {
            pending: format!("{kind} {name} is set to be updated"),
            done: format!("The {} {name} has been updated", kind.to_lowercase()),
            failed: format!("Failed to update {} {name}", kind.to_lowercase()),
            changes: map! { name => differences },
        };
        step.show_and_take(call, || write(password, Target::Existing(&found)))
    }
}

impl State for GroupPresent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.converge(call, "Group", None, &Limits::default())
    }
}

impl State for UserPresent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let limits = Limits { connlimit: None, valid_until: self.valid_until.clone() };
        self.role.converge(call, "User", self.default_password.as_deref(), &limits)
    }
}

/// Makes sure that there is no such role.
#[derive(Args)]
pub struct Absent {
    name: String,
    #[arg(flatten)]
    server: Server,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let kind = if call.low.str("state") == Some("postgres_group") { "Group" } else { "User" };
        let (name, server) = (&self.name, self.server.connection());
        remove(call, kind, name, user_exists(call.cx, name, &server)?, || drop_role(call.cx, &server, name))
    }
}
