//! `file.keyvalue`.

use std::borrow::Cow;

use rocksalt_core::{Args, Error, Map, Outcome, Result, State, StateCall, Value, map};
use rocksalt_pycompat::text;

use super::named;
use crate::document::Document;
use crate::lines;

/// Sets the values of keys in the file `name`, which has one key on a line.
#[derive(Args)]
pub struct KeyValue {
    name: String,
    key: Option<String>,
    #[arg(default)]
    value: Value,
    /// Several keys with their values, in place of `key` and `value`.
    #[arg(default)]
    key_values: Value,
    /// What stands between a key and its value.
    #[arg(default = "=")]
    separator: String,
    /// Add missing keys at the end.
    #[arg(default)]
    append_if_not_found: bool,
    /// Add missing keys at the start.
    #[arg(default)]
    prepend_if_not_found: bool,
    /// Has no effect, as in Salt.
    #[arg(default)]
    _search_only: bool,
    /// Report a diff.
    #[arg(default = true)]
    show_changes: bool,
    /// Succeed if the file can't be read.
    #[arg(default)]
    ignore_if_missing: bool,
    /// How many lines to keep for each key; further ones are removed. -1 keeps all.
    #[arg(default = 1)]
    count: i64,
    /// Characters to strip from the start of a line, so that a key in a comment is taken up.
    uncomment: Option<String>,
    #[arg(default)]
    key_ignore_case: bool,
    #[arg(default)]
    value_ignore_case: bool,
    /// Create a missing file.
    #[arg(default)]
    create_if_missing: bool,
    /// Remove every line that starts with none of the keys.
    #[arg(default)]
    prune: bool,
}

struct Setting {
    key: String,
    value: Value,
    /// How many more lines the key may have; negative for any number.
    allowed: i64,
}

#[derive(Default)]
struct Rewrite {
    content: String,
    diff: Vec<String>,
    changed: usize,
    deleted: usize,
}

fn folded(text: &str, ignore_case: bool) -> Cow<'_, str> {
    if ignore_case { text.to_lowercase().into() } else { text.into() }
}

impl KeyValue {
    fn settings(&self) -> Result<Vec<Setting>> {
        let setting = |key: String, value: &Value| Setting { key, value: value.clone(), allowed: self.count };
        let missing = |why| Error::failed(format!("file.keyvalue key and value not supplied and key_values {why}"));
        match (self.key.as_ref().filter(|_| !self.value.is_none()), &self.key_values) {
            (Some(_), Value::Map(_)) => {
                Err(Error::failed("file.keyvalue can not combine key_values with key and value"))
            }
            (Some(key), _) => Ok(vec![setting(key.clone(), &self.value)]),
            (None, given) if !given.is_truthy() => Err(missing("is empty")),
            (None, Value::Map(pairs)) => Ok(pairs.iter().map(|(key, value)| setting(key.to_string(), value)).collect()),
            (None, _) => Err(missing("is not a dictionary")),
        }
    }

    fn uncommented<'t>(&self, line: &'t str) -> &'t str {
        self.uncomment.as_ref().map_or_else(|| text::lstrip(line), |signs| text::lstrip_chars(line, signs))
    }

    /// Writes what becomes of one line of the file.
    fn rewrite_line(&self, line: &str, settings: &mut [Setting], out: &mut Rewrite) {
        let bare = self.uncommented(line);
        let found = bare.split_once(&self.separator).and_then(|(key, value)| {
            let sought = folded(key, self.key_ignore_case);
            Some((key, value, settings.iter_mut().find(|known| folded(&known.key, self.key_ignore_case) == sought)?))
        });
        let Some((key, value, setting)) = found else { return out.content.push_str(line) };
        let wanted = setting.value.to_string();
        let [value, wanted] = [value, &wanted].map(|value| folded(text::strip(value), self.value_ignore_case));
        let stale = if bare.len() < line.len() { setting.allowed > 0 } else { setting.allowed == 0 || value != wanted };
        if stale {
            out.changed += 1;
            out.diff.push(format!("- {line}"));
        } else {
            out.content += line;
        }
        if stale && setting.allowed != 0 {
            let new = format!("{key}{}{}\n", self.separator, setting.value);
            out.diff.push(match &setting.value {
                Value::Str(_) => format!("+ {new}"),
                other => format!("+ {} (from {} type)\n", text::rstrip(&new), other.type_name()),
            });
            out.content += &new;
        }
        setting.allowed -= i64::from(setting.allowed > 0);
    }

    fn add_missing(&self, settings: &[Setting], at_end: bool, out: &mut Rewrite) {
        let missing = settings.iter().filter(|setting| setting.allowed > 0);
        let mut added: Vec<_> =
            missing.map(|Setting { key, value, .. }| format!("{key}{}{value}\n", self.separator)).collect();
        if added.is_empty() || !(at_end || self.prepend_if_not_found) {
            return;
        }
        out.changed += added.len();
        if at_end {
            if !out.content.is_empty() && lines::ending(&out.content).is_empty() {
                out.content.push('\n');
            }
            out.content += &added.concat();
            out.diff.push("- <EOF>\n".into());
            out.diff.extend(added.iter().map(|line| format!("+ {line}")).chain(["+ <EOF>\n".into()]));
        } else {
            added.reverse();
            out.content.insert_str(0, &added.concat());
            out.diff.splice(..0, ["  <SOF>\n".into()].into_iter().chain(added.iter().map(|line| format!("+ {line}"))));
        }
    }

    fn rewrite(&self, old: &str, mut settings: Vec<Setting>, append: bool) -> Rewrite {
        let (mut out, mut pruned) = (Rewrite::default(), Vec::new());
        for line in lines::of_text(old) {
            let starts_with = |key: &str| {
                folded(self.uncommented(line), self.key_ignore_case).starts_with(&*folded(key, self.key_ignore_case))
            };
            if self.prune && !settings.iter().any(|setting| starts_with(&setting.key)) {
                pruned.push(format!("- {line}"));
            } else {
                self.rewrite_line(line, &mut settings, &mut out);
            }
        }
        self.add_missing(&settings, append, &mut out);
        out.deleted = pruned.len();
        // Salt inserts them one by one at the second place.
        if out.diff.is_empty() && !pruned.is_empty() {
            out.diff.push(pruned.remove(0));
        }
        let second = out.diff.len().min(1);
        out.diff.splice(second..second, pruned.into_iter().rev());
        out
    }
}

impl State for KeyValue {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, settings) = (named(call, &self.name)?, self.settings()?);
        if self.separator.is_empty() {
            return Err(Error::exception("ValueError", "empty separator").at(call.span("separator")));
        }
        let document = match if self.create_if_missing { Document::read_or_new(&name) } else { Document::read(&name) } {
            Ok(document) => document,
            Err(_) if self.ignore_if_missing => return Ok(Outcome::success(format!("unable to open {name}"))),
            Err(error) => return Err(Error::failed(format!("unable to open {name}")).cause(error.message())),
        };
        let append = self.append_if_not_found || !document.exists();
        let Rewrite { content, diff, changed, deleted } = self.rewrite(document.text()?, settings, append);
        if changed + deleted == 0 {
            return Ok(Outcome::success(""));
        }
        let mut preview = format!("File {name} is set to be changed ({changed} lines modified, {deleted} deleted)");
        let mut changes = Map::new();
        if self.show_changes {
            preview += &format!("\nPredicted diff:\n\r\t\t{}", diff.join("\r\t\t"));
            changes = map! { "diff" => diff.concat() };
        }
        let done = Outcome::success(format!("Changed {changed}, deleted {deleted} lines")).changes(changes.clone());
        let outcome = document.revise(content).conclude(call, Outcome::pending(preview).changes(changes), done);
        outcome.map_err(|error| Error::failed(format!("{name} not writable")).cause(error.message()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(old: &str, mut arguments: Map) -> String {
        arguments.insert("name", "/file");
        let state = KeyValue::from_map(&arguments).unwrap();
        state.rewrite(old, state.settings().unwrap(), true).content
    }

    #[test]
    fn a_comment_is_taken_up_and_later_lines_for_the_key_go() {
        let arguments = map! { "key" => "a", "value" => 2, "uncomment" => "# " };
        assert_eq!(rewritten("# a=0\nb=1\na=1\n#a=3\n", arguments), "a=2\nb=1\n#a=3\n");
    }

    #[test]
    fn an_added_key_does_not_join_an_open_last_line() {
        assert_eq!(rewritten("a=1", map! { "key" => "b", "value" => "2" }), "a=1\nb=2\n");
    }

    #[test]
    fn a_key_keeps_its_own_case() {
        let arguments = map! { "key" => "port", "value" => 2, "key_ignore_case" => true, "prune" => true };
        assert_eq!(rewritten("x=1\nPort=1\n", arguments), "Port=2\n");
    }
}
