//! Apache's configuration from data.

use std::path::{Path, PathBuf};

use rocksalt_core::{
    Args, Converge, Diagnostic, Dispatch, Error, IoContext, List, Map, Outcome, Plan, Result, Span, StateCall, Value,
    function, map,
};
use rocksalt_host::files::{self, Access};
use rocksalt_host::guarded;

fn render(cx: &dyn Dispatch, config: &List) -> Result<String> {
    let entry = |(entry, span): (&Value, Option<&Span>)| {
        let first =
            entry.as_map().and_then(|entry| entry.first().map(|(name, value)| directive(cx, entry, name, value)));
        first.unwrap_or_else(|| Err(Error::invocation("Each item of `config` must be a dictionary").at(span.cloned())))
    };
    Ok(config.with_spans().map(entry).collect::<Result<Vec<_>>>()?.join("\n"))
}

/// The text for `value`, which is at or in the key `name` of `parent`.
fn directive(cx: &dyn Dispatch, parent: &Map, name: &Value, value: &Value) -> Result<String> {
    let span = || parent.origin(name).map(|origin| origin.value.clone());
    // The argument of a section, and the dictionaries that have its directives.
    let (this, bodies): (_, Vec<&Map>) = match value {
        Value::Str(text) => return Ok(format!("{name} {text}")),
        Value::Map(body) => (body.get("this"), vec![body]),
        Value::List(items) => match items.iter().rev().find_map(|item| item.get("this")) {
            None => return items.iter().map(|item| Ok(directive(cx, parent, name, item)? + "\n")).collect(),
            this => (this, items.iter().filter_map(Value::as_map).collect()),
        },
        other => {
            let warning = format!("as in Salt, `{name}` is left out, since its value is of type {}", other.type_name());
            cx.report(Diagnostic::warning("unread-argument", warning).at(span()).hint("put the value in quotes"));
            return Ok(String::new());
        }
    };
    let this = this.ok_or_else(|| {
        let message =
            format!("Apache section container \"<{name}>\" expects attribute. Specify it using key \"this\".");
        Error::exception("SaltException", message).at(span())
    })?;
    let mut text = format!("<{name} {this}>\n");
    for body in bodies {
        for (key, inner) in body.iter().filter(|(key, _)| *key != "this") {
            let lines = directive(cx, body, key, inner)?;
            // What is left out leaves an empty line, except in a section that is a dictionary.
            if !lines.is_empty() || value.as_list().is_some() || inner.as_list().is_some() {
                text += &(lines + "\n");
            }
        }
    }
    Ok(format!("{text}</{name}>\n"))
}

/// Makes configuration from a list of directives and sections, writes it to the file `name`, and returns it.
#[function]
pub fn config(
    cx: &dyn Dispatch,
    name: &Path,
    /// A section has its argument under the key `this`.
    config: &List,
    /// `False` writes nothing.
    #[arg(default = true)]
    edit: bool,
) -> Result<String> {
    let text = render(cx, config)?;
    if edit {
        files::write(name, format!("# This file is managed by Salt.\n{text}").as_bytes(), Access::default())?;
    }
    Ok(text)
}

/// Makes sure that a file has the configuration that `apache.config` makes of `config`.
#[derive(Args)]
pub struct ConfigFile {
    name: PathBuf,
    config: List,
}

impl Converge for ConfigFile {
    /// The text that is there, and the one that should be.
    type Found = (String, String);
    type Change = (String, Map);

    fn observe(&self, call: &StateCall<'_>) -> Result<Self::Found> {
        let read = || guarded::open(&self.name).and_then(std::io::read_to_string).on(&self.name);
        let old = if self.name.exists() { read()? } else { String::new() };
        Ok((old.replace("\r\n", "\n"), render(call.cx, &self.config)?))
    }

    fn plan(&self, (old, new): Self::Found) -> Result<Plan<Self::Change>> {
        if old.trim() == new.trim() {
            return Ok(Plan::Settled(Outcome::success("Configuration is up to date.")));
        }
        let changes = map! { "old" => old, "new" => &new };
        Ok(Plan::Change {
            preview: Outcome::pending("Configuration will update.").changes(changes.clone()),
            change: (new, changes),
        })
    }

    fn apply(&self, _: &StateCall<'_>, (text, changes): Self::Change) -> Result<Outcome> {
        files::write(&self.name, (text + "\n").as_bytes(), Access::default())
            .map_err(|error| Error::failed("Failed to create apache configuration.").cause(error.message()))?;
        Ok(Outcome::success("Successfully created configuration.").changes(changes))
    }
}
