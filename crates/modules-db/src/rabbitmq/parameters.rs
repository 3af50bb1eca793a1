//! Policies, and the upstreams of federation.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Dispatch, Error, Map, Result, Value, function, map};
use rocksalt_pycompat::base64::b64encode;
use rocksalt_pycompat::json;

use super::control::Control;

const UPSTREAM: &str = "federation-upstream";

fn to_json(data: Map) -> Result<String> {
    Ok(json::dumps(&data.into(), &json::Options::default())?)
}

pub fn from_json(text: &str) -> Result<Value> {
    Ok(json::loads(text).map_err(rocksalt_pycompat::Error::from)?)
}

pub fn definition_text(definition: &Value) -> Result<String> {
    match definition {
        Value::Map(data) => to_json(data.clone()),
        Value::Str(text) => Ok(text.to_string()),
        _ => Err(Error::invocation("The 'definition' argument must be a dictionary or JSON string")),
    }
}

/// The policies of a virtual host, under its name. As in Salt, the listing's header is among them.
#[function]
pub fn list_policies(
    cx: &dyn Dispatch,
    #[arg(default = "/")] vhost: &str,
    #[arg(flatten)] control: &Control,
) -> Result<Map> {
    let mut all = Map::new();
    for row in control.table(cx, &["list_policies", "-q", "-p", vhost])? {
        if let [vhost, name, pattern, apply_to, definition, priority] = &row[..]
            && let Value::Map(policies) = all.get_or_insert(vhost, Map::new())
        {
            policies.insert(name, map! { "pattern" => pattern, "apply_to" => apply_to, "definition" => definition, "priority" => priority });
        }
    }
    Ok(all)
}

pub fn find_policy(cx: &dyn Dispatch, vhost: &str, name: &str, control: &Control) -> Result<Option<Map>> {
    Ok(list_policies(cx, vhost, control)?.get(vhost).and_then(|policies| policies.get(name)?.as_map().cloned()))
}

/// Whether a virtual host has such a policy.
#[function]
pub fn policy_exists(cx: &dyn Dispatch, vhost: &str, name: &str, #[arg(flatten)] control: &Control) -> Result<bool> {
    match find_policy(cx, vhost, name, control) {
        Err(_) if !super::users::vhost_exists(cx, vhost, control)? => Ok(false),
        found => Ok(found?.is_some()),
    }
}

/// Creates or replaces a policy.
#[function]
pub fn set_policy(
    cx: &dyn Dispatch,
    vhost: &str,
    name: &str,
    pattern: &str,
    /// A dictionary, or JSON.
    definition: &Value,
    #[arg(default)] priority: i64,
    #[arg(flatten)] control: &Control,
    /// `queues`, `exchanges` or `all`.
    apply_to: Option<String>,
) -> Result<Map> {
    let (priority, definition) = (format!("--priority={priority}"), definition_text(definition)?);
    let apply_to = given(&apply_to).unwrap_or("all");
    control.report(
        cx,
        "Set",
        &["set_policy", "-p", vhost, &priority, "--apply-to", apply_to, "--", name, pattern, &definition],
    )
}

/// Removes a policy.
#[function]
pub fn delete_policy(cx: &dyn Dispatch, vhost: &str, name: &str, #[arg(flatten)] control: &Control) -> Result<Map> {
    control.report(cx, "Deleted", &["clear_policy", "-p", vhost, "--", name])
}

/// Each parameter's JSON by its name, for the components that are `wanted`.
fn parameters(cx: &dyn Dispatch, control: &Control, wanted: fn(&str) -> bool) -> Result<Map> {
    let rows = control.table(cx, &["list_parameters", "-q"])?;
    Ok(rows
        .iter()
        .filter_map(|row| match &row[..] {
            [component, name, value] if wanted(component) => Some((name, value)),
            _ => None,
        })
        .collect())
}

/// Each upstream's JSON. As in Salt, the listing's header and other parameters are among them.
#[function]
pub fn list_upstreams(cx: &dyn Dispatch, #[arg(flatten)] control: &Control) -> Result<Map> {
    parameters(cx, control, |_| true)
}

pub fn find_upstream(cx: &dyn Dispatch, name: &str, control: &Control) -> Result<Option<Value>> {
    parameters(cx, control, |component| component == UPSTREAM)?.str(name).map(from_json).transpose()
}

/// Whether there is such an upstream.
#[function]
pub fn upstream_exists(cx: &dyn Dispatch, name: &str, #[arg(flatten)] control: &Control) -> Result<bool> {
    Ok(find_upstream(cx, name, control)?.is_some())
}

/// The settings of an upstream, as RabbitMQ documents them with dashes.
#[derive(Args, Clone)]
pub struct Upstream {
    uri: Value,
    prefetch_count: Option<Value>,
    reconnect_delay: Option<Value>,
    ack_mode: Option<Value>,
    trust_user_id: Option<Value>,
    exchange: Option<Value>,
    max_hops: Option<Value>,
    expires: Option<Value>,
    message_ttl: Option<Value>,
    ha_policy: Option<Value>,
    queue: Option<Value>,
}

impl Upstream {
    pub fn settings(&self) -> Map {
        let this = self.clone();
        let mut settings = map! {
            "uri" => this.uri, "prefetch-count" => this.prefetch_count, "reconnect-delay" => this.reconnect_delay,
            "ack-mode" => this.ack_mode, "trust-user-id" => this.trust_user_id, "exchange" => this.exchange,
            "max-hops" => this.max_hops, "expires" => this.expires, "message-ttl" => this.message_ttl,
            "ha-policy" => this.ha_policy, "queue" => this.queue,
        };
        settings.retain(|_, value| value.is_truthy() || value.as_bool().is_some());
        settings
    }
}

/// Creates or replaces an upstream in the default virtual host.
#[function]
pub fn set_upstream(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(flatten)] upstream: &Upstream,
    #[arg(flatten)] control: &Control,
) -> Result<bool> {
    let value = to_json(upstream.settings())?;
    if !value.contains('@') {
        return control.run(cx, &["set_parameter", "--", UPSTREAM, name, &value]).map(|_| true);
    }
    // The URI has a password, and `set_parameter` reads only its command line. This is the call that it makes.
    let arguments =
        ["/", UPSTREAM, name, &value, "rmq-cli"].map(|text| format!("base64:decode(\"{}\")", b64encode(text)));
    let answer =
        control.feed(cx, &["eval"], &format!("rabbit_runtime_parameters:parse_set({}).\n", arguments.join(", ")))?;
    if answer.lines().last() == Some("ok") {
        return Ok(true);
    }
    // A complaint of the URI quotes it.
    let cause = if answer.contains('@') { "the URI is not valid" } else { &answer };
    Err(Error::command(format!("RabbitMQ command failed: {cause}")))
}

/// Removes an upstream.
#[function]
pub fn delete_upstream(cx: &dyn Dispatch, name: &str, #[arg(flatten)] control: &Control) -> Result<bool> {
    control.run(cx, &["clear_parameter", "--", UPSTREAM, name]).map(|_| true)
}
