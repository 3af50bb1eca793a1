//! Slots: arguments such as `__slot__:salt:user.info(root).home ~ /.profile`, filled just before a state runs.

use rocksalt_core::data::traverse_value;
use rocksalt_core::state::is_runner_keyword;
use rocksalt_core::text::unquoted;
use rocksalt_core::{Arguments, Diagnostic, Dispatch, Map, Result, Span, Value};

const PREFIX: &str = "__slot__:";

pub fn fill(cx: &dyn Dispatch, arguments: &Map) -> Result<Map> {
    let mut filled = arguments.clone();
    for (key, value, origin) in arguments.with_origins().filter(|(_, value, _)| has_slot(value, true)) {
        // States such as `cmd.run` read `runas` themselves.
        if *key == "runas" || !key.as_str().is_some_and(is_runner_keyword) {
            let span = origin.map(|origin| &origin.value);
            let value = Filler { cx, span }.fill(value, true).map_err(|error| error.at(span.cloned()))?;
            filled.insert_at(key.clone(), value, origin.cloned());
        }
    }
    Ok(filled)
}

pub fn fill_argument(cx: &dyn Dispatch, argument: &Value) -> Result<Value> {
    Filler { cx, span: None }.fill(argument, true)
}

/// Slots are found in an argument, in its items or values, and in the values of its items.
fn has_slot(value: &Value, is_argument: bool) -> bool {
    match value {
        Value::Map(map) => map.values().any(|value| slot(value).is_some()),
        Value::List(items) => is_argument && items.iter().any(|item| has_slot(item, false)),
        other => slot(other).is_some(),
    }
}

fn slot(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix(PREFIX)
}

struct Filler<'a> {
    cx: &'a dyn Dispatch,
    span: Option<&'a Span>,
}

impl Filler<'_> {
    fn fill(&self, value: &Value, is_argument: bool) -> Result<Value> {
        let mut filled = value.clone();
        match &mut filled {
            Value::Map(map) => map.iter_mut().try_for_each(|(_, value)| self.evaluate(value))?,
            Value::List(items) if is_argument => {
                items.items_mut().iter_mut().try_for_each(|item| self.fill(item, false).map(|new| *item = new))?;
            }
            other => self.evaluate(other)?,
        }
        Ok(filled)
    }

    /// Replaces a slot with its value. One that is malformed stays as it is.
    fn evaluate(&self, value: &mut Value) -> Result<()> {
        let Some(text) = slot(value) else { return Ok(()) };
        let Some((function, arguments)) = text.strip_prefix("salt:").and_then(parse_call) else {
            self.warn("Malformed slot", "a slot is written __slot__:salt:test.arg('arg', kw='kwarg')");
            return Ok(());
        };
        if let Err(error) = self.cx.function(&function) {
            self.warn("Malformed slot", error.message());
            return Ok(());
        }
        let mut result = self.cx.call(&function, arguments)?;
        let (call, suffix) = text.split_once('~').map_or((text, None), |(call, suffix)| (call, Some(suffix.trim())));
        if let Some((_, path)) = call.rsplit_once(')').and_then(|(_, after)| after.split_once('.')) {
            result = traverse_value(&result, &path.trim().into(), ".").cloned().unwrap_or_default();
        }
        match (suffix, &result) {
            (Some(suffix), Value::Str(start)) => result = format!("{start}{}", unquoted(suffix)).into(),
            (Some(_), _) => self.warn("Ignoring slot append", "the slot's result is not a string"),
            (None, _) => {}
        }
        *value = result;
        Ok(())
    }

    fn warn(&self, text: &str, cause: &str) {
        self.cx.report(Diagnostic::warning("slot", text).at(self.span.cloned()).cause(cause));
    }
}

/// Reads `name(a, key=b)`. Every argument is a string, and spaces count only within quotes.
fn parse_call(text: &str) -> Option<(String, Arguments)> {
    let (function, rest) = text.split_once('(')?;
    let (mut arguments, mut rest) = (Arguments::default(), rest.chars());
    let (mut key, mut word, mut closers) = (None::<String>, None::<String>, Vec::new());
    loop {
        match rest.next()? {
            ' ' | '\t' | '\r' | '\n' => {}
            '#' => return None,
            '\\' => word.get_or_insert_default().push(rest.next()?),
            quote @ ('"' | '\'') => read_quoted(&mut rest, quote, word.get_or_insert_default())?,
            '=' if closers.is_empty() => key = word.take(),
            end @ (',' | ')') if closers.is_empty() => {
                match key.take() {
                    Some(key) => drop(arguments.named.insert(key, word.take().unwrap_or_default())),
                    None => arguments.positional.extend(word.take().map(Value::from)),
                }
                if end == ')' {
                    return Some((function.split_whitespace().collect(), arguments));
                }
            }
            other => {
                match other {
                    '(' => closers.push(')'),
                    '[' => closers.push(']'),
                    '{' => closers.push('}'),
                    ')' | ']' | '}' => _ = closers.pop().filter(|expected| *expected == other)?,
                    _ => {}
                }
                word.get_or_insert_default().push(other);
            }
        }
    }
}

fn read_quoted(rest: &mut std::str::Chars<'_>, quote: char, word: &mut String) -> Option<()> {
    loop {
        match rest.next()? {
            '\\' if rest.as_str().starts_with([quote, '\\']) => word.extend(rest.next()),
            closing if closing == quote => return Some(()),
            other => word.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Option<String> {
        parse_call(text).map(|(function, given)| format!("{function} {:?} {:?}", given.positional, given.named))
    }

    #[test]
    fn arguments_are_strings() {
        let call = r#"test.arg(1, "a, \"b\"", two words, list=[1, 2]).args ~ x"#;
        assert_eq!(parsed(call).unwrap(), r#"test.arg ['1', 'a, "b"', 'twowords'] {'list': '[1,2]'}"#);
    }

    #[test]
    fn an_unfinished_call_is_malformed() {
        assert_eq!(["test.arg", "test.arg(1", "test.arg('a)", "test.arg([1)]"].map(parsed), [None, None, None, None]);
    }
}
