//! What a scheduled job calls, and the form of its return.

use jiff::Zoned;
use rocksalt_core::{Arguments, Diagnostic, Error, ErrorKind, Function, Jid, Map, Result, Value, map};

/// Salt's `retcode` for a scheduled function that is missing or raises an exception.
const FAILED: i32 = 254;

/// A job's settings, once they are checked.
#[derive(Clone)]
pub struct Call(pub Map);

impl Call {
    pub fn function(&self) -> &str {
        self.0.str("function").unwrap_or_default()
    }

    fn list(&self, key: &str) -> &[Value] {
        self.0.get(key).map(Value::one_or_many).unwrap_or_default()
    }

    fn keywords(&self) -> Option<&Map> {
        self.0.get("kwargs")?.as_map()
    }

    /// Whether `saltutil.running` shows it.
    pub fn is_shown_running(&self) -> bool {
        self.0.get("jid_include").is_none_or(Value::is_truthy)
    }

    /// `shared` is the setting `schedule_returner`.
    pub fn with_returners(mut self, shared: Option<&Value>) -> Self {
        let all = self.list("returner").iter().chain(shared.map(Value::one_or_many).unwrap_or_default());
        let all: Value = all.filter(|name| name.as_str().is_some_and(|name| !name.is_empty())).collect();
        self.0.insert("returner", all);
        self
    }

    /// The fields that its return has however it ends.
    pub fn heading(&self, id: &str, jid: &Jid, now: &Zoned) -> Map {
        let given: Value = self.list("args").iter().cloned().chain(self.keywords().cloned().map(Value::Map)).collect();
        let mut heading = map! {
            "id" => id, "fun" => self.function(), "fun_args" => given, "schedule" => self.0.get("name"), "jid" => jid,
        };
        if let Some(mut metadata) = self.0.get("metadata").and_then(Value::as_map).cloned() {
            metadata.insert("_TOS", now.strftime("%z").to_string());
            metadata.insert("_TS", now.strftime("%a %b %e %H:%M:%S %Y").to_string());
            metadata.insert("_TT", now.timestamp().strftime("%Y %B %d %a %H %m").to_string());
            heading.insert("metadata", metadata);
        }
        heading
    }

    /// They are passed as they are written: `name=value` among `args` is no keyword.
    pub fn arguments(&self, function: &Function, heading: &Map) -> Arguments {
        let mut named = self.keywords().cloned().unwrap_or_default();
        if function.signature.takes_any_keyword() {
            named.extend(heading.iter().map(|(key, value)| (format!("__pub_{key}"), value)));
        }
        Arguments { positional: self.list("args").to_vec(), named }
    }

    /// The return, from the function's data and `retcode`. Salt's words for a failure name no cause, so `report` gets it.
    pub fn returned(&self, mut heading: Map, ended: Result<(Value, i32)>, report: impl FnOnce(Diagnostic)) -> Map {
        let success = ended.is_ok();
        let (data, retcode) = ended.unwrap_or_else(|error| {
            let text = match error.kind() {
                ErrorKind::Unavailable => error.message().to_owned(),
                _ => format!("Unhandled exception running {}", self.function()),
            };
            report(self.blamed(error).into_diagnostic());
            (text.into(), FAILED)
        });
        heading.update(&map! { "return" => data, "retcode" => retcode, "success" => success });
        heading
    }

    fn blamed(&self, error: Error) -> Error {
        let (kind, name) = (error.kind(), self.0.str("name").unwrap_or_default());
        let place = self.0.origin("function").map(|origin| origin.key.clone());
        error.reword(kind, |message| format!("The scheduled job '{name}' failed: {message}")).at(place)
    }

    /// Its returners and what they are given, if it has any.
    pub fn for_returners(&self, returned: &Map) -> Option<(&Value, Map)> {
        let (names, mut load) = (self.0.get("returner").filter(|names| names.is_truthy())?, returned.clone());
        let options = [("ret_config", "return_config"), ("ret_kwargs", "return_kwargs")];
        load.extend(options.into_iter().filter_map(|(key, setting)| Some((key, self.0.get(setting)?))));
        Some((names, load))
    }

    /// The `jid` under which the master gets the return, if it does. For `req`, the master chooses one.
    pub fn jid_for_master<'a>(&self, jid: &'a Jid) -> Option<&'a str> {
        match self.0.get("return_job") {
            Some(wanted) if !wanted.is_truthy() => None,
            _ if self.0.flag("returner") => Some(jid),
            Some(wanted) if wanted == "nocache" => Some("nocache"),
            _ => Some("req"),
        }
    }
}
