//! Wording a package manager's failure, without the credentials in its addresses.

use rocksalt_core::{Error, ErrorKind, Map, Result, Value, map, url};
use rocksalt_host::Finished;

use crate::call::complaint;

/// Hides the user and password of every address in a text.
pub fn redact(text: &str) -> String {
    text.split_inclusive(char::is_whitespace).map(url::redact).collect()
}

pub fn redact_all(value: &Value) -> Value {
    match value {
        Value::Str(text) => redact(text).into(),
        Value::List(items) => items.iter().map(redact_all).collect(),
        Value::Map(map) => Value::Map(map.iter().map(|(key, value)| (key, redact_all(value))).collect()),
        other => other.clone(),
    }
}

pub fn unless_errors(message: &str, errors: Vec<String>, changes: Map) -> Result<Map> {
    if errors.is_empty() {
        return Ok(changes);
    }
    Err(Error::command(message).cause(errors.join("\n")).with_info(map! { "errors" => errors, "changes" => changes }))
}

pub fn upgrade_failed(done: Finished, changes: Map) -> Error {
    let error = Error::command("Problem encountered upgrading packages.").cause(complaint(&done));
    let result = Finished { stdout: redact(&done.stdout), ..done }.record();
    error.with_info(map! { "changes" => changes, "result" => result })
}

/// The message, and below it the data that goes with it.
pub fn with_details(message: &str, details: &Value) -> String {
    match rocksalt_output::format("nested", details, &Map::new()) {
        Ok(shown) if details.is_truthy() => format!("{message} Additional info follows:\n\n{}", shown.trim_end()),
        _ => message.to_owned(),
    }
}

/// A state's failure while it was `doing` something. The changes made until then stay its changes.
pub fn as_comment(error: Error, doing: &str) -> Error {
    match error.info().as_map().cloned() {
        _ if error.kind() != ErrorKind::Command => error,
        Some(mut details) => {
            details.remove("changes");
            error.reword(ErrorKind::Failed, |message| with_details(message, &details.into()))
        }
        None => error.into_comment(&format!("An error was encountered while {doing}: ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_credentials_are_hidden() {
        let line = "deb https://me:p@ss@example.test/apt stable main # ask ops@example.test\n";
        assert_eq!(redact(line), "deb https://<redacted>@example.test/apt stable main # ask ops@example.test\n");
    }
}
