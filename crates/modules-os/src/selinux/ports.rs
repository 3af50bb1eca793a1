//! The SELinux types of network ports.

use rocksalt_core::{Args, Dispatch, Error, Map, Outcome, Result, State, StateCall, Value, function, map};
use rocksalt_host::Tool;

use super::{listing, require_success};

#[derive(Args, Clone)]
pub struct Port {
    /// Such as `tcp/80` or `udp/100-200`, unless `protocol` and `port` say it.
    name: String,
    sel_type: Option<String>,
    protocol: Option<String>,
    port: Option<String>,
}

/// As Python shows a string or `None`.
fn shown(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or("None")
}

impl Port {
    fn address(&self) -> Result<(&str, &str)> {
        let is_valid = |(protocol, port): &(&str, &str)| {
            matches!(*protocol, "tcp" | "udp") && port.splitn(2, '-').all(|number| number.parse::<u16>().is_ok())
        };
        let (name, protocol, port) = (&self.name, shown(&self.protocol), shown(&self.port));
        name.split_once('/').into_iter().chain([(protocol, port)]).find(is_valid).ok_or_else(|| {
            Error::invocation(format!(
                "Invalid name \"{name}\" format and protocol and port not provided or invalid: \"{protocol}\" \"{port}\"."
            ))
        })
    }

    fn find(&self, cx: &dyn Dispatch) -> Result<Option<Map>> {
        let (protocol, port) = self.address()?;
        let describe = |line: &str| {
            let (sel_type, rest) = line.split_once(' ')?;
            let ports = rest.trim().strip_prefix(protocol)?.trim();
            let fits =
                ports.split(", ").any(|it| it == port) && self.sel_type.as_deref().is_none_or(|it| it == sel_type);
            fits.then(|| map! { "sel_type" => sel_type, "protocol" => protocol, "port" => ports })
        };
        Ok(listing(cx, "semanage", ["port", "--list"])?.lines().find_map(describe))
    }

    fn of_any_type(&self) -> Self {
        Self { sel_type: None, ..self.clone() }
    }

    fn semanage(&self, cx: &dyn Dispatch, action: &str, range: Option<&String>) -> Result<Map> {
        let (protocol, port) = self.address()?;
        let tool = Tool::new("semanage")?.args(["port", action, "--proto", protocol]);
        Ok(tool.option("--type", self.sel_type.as_ref()).option("--range", range).args([port]).run(cx)?.record())
    }

    fn already(&self, how: &str) -> Outcome {
        let (name, sel_type, protocol, port) =
            (&self.name, shown(&self.sel_type), shown(&self.protocol), shown(&self.port));
        Outcome::success(format!(
            "SELinux policy for \"{name}\" already {how} with specified sel_type \"{sel_type}\", protocol \"{protocol}\" and port \"{port}\"."
        ))
    }

    fn changed_from(&self, cx: &dyn Dispatch, old: Option<Map>) -> Result<Outcome> {
        Ok(Outcome::success("").changes(map! { "old" => old, "new" => Value::from(self.find(cx)?) }))
    }
}

/// The first type that lists this port or range.
#[function]
pub fn port_get_policy(cx: &dyn Dispatch, #[arg(flatten)] port: Port) -> Result<Option<Map>> {
    port.find(cx)
}

/// Gives a port a type.
#[function]
pub fn port_add_policy(cx: &dyn Dispatch, #[arg(flatten)] port: Port, sel_range: Option<String>) -> Result<Map> {
    if port.sel_type.is_none() {
        return Err(Error::invocation("SELinux Type is required to add a policy"));
    }
    port.semanage(cx, "--add", sel_range.as_ref())
}

/// Changes a port's type.
#[function]
pub fn port_modify_policy(cx: &dyn Dispatch, #[arg(flatten)] port: Port, sel_range: Option<String>) -> Result<Map> {
    port.semanage(cx, "--modify", sel_range.as_ref())
}

/// Takes a port's type away.
#[function]
pub fn port_delete_policy(
    cx: &dyn Dispatch,
    name: String,
    protocol: Option<String>,
    port: Option<String>,
) -> Result<Map> {
    Port { name, sel_type: None, protocol, port }.semanage(cx, "--delete", None)
}

/// Gives a port the type `sel_type`.
#[derive(Args)]
pub struct Present {
    #[arg(flatten)]
    port: Port,
    sel_range: Option<String>,
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let port = &self.port;
        if port.sel_type.is_none() {
            return Err(Error::invocation("Missing parameter sel_type for state selinux.port_policy_present"));
        }
        if port.find(call.cx)?.is_some() {
            return Ok(port.already("present"));
        }
        if call.test {
            return Ok(Outcome::pending(""));
        }
        let old = port.of_any_type().find(call.cx)?;
        let action = if old.is_some() { "--modify" } else { "--add" };
        require_success("adding new policy", port.semanage(call.cx, action, self.sel_range.as_ref())?)?;
        port.changed_from(call.cx, old)
    }
}

/// Takes a port's type away.
#[derive(Args)]
pub struct Absent {
    #[arg(flatten)]
    port: Port,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Some(old) = self.port.find(call.cx)? else { return Ok(self.port.already("absent")) };
        if call.test {
            return Ok(Outcome::pending(""));
        }
        require_success("deleting policy", self.port.of_any_type().semanage(call.cx, "--delete", None)?)?;
        self.port.changed_from(call.cx, Some(old))
    }
}
