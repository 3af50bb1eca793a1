//! Masks secrets in messages that were made from a template's or an extension's values.

use std::collections::BTreeSet;

use crate::{Diagnostic, Error, MASK, Span, Value};

/// Shorter secrets are masked only where they stand alone, or they would shred every word.
pub const DISTINCTIVE_BYTES: usize = 6;

/// Hides the values of `pillar`, and the words of the call's `arguments` that its template does not show.
pub fn conceal(error: Error, pillar: &Value, arguments: &Value, call: Option<&Span>) -> Error {
    let written = call.map(written_around).unwrap_or_default();
    let mut secrets = BTreeSet::new();
    for_each_scalar(pillar, &mut |text| secrets.extend([text].into_iter().chain(text.lines()).map(str::to_owned)));
    for_each_scalar(arguments, &mut |text| secrets.extend(text.split(is_separator).map(str::to_owned)));
    let hide = |text: &str| {
        let mut present: Vec<_> = secrets.iter().filter(|secret| occurrences(text, secret).next().is_some()).collect();
        present.retain(|secret| occurrences(&written, secret).next().is_none());
        masked(text, &present)
    };
    let (kind, fault) = (error.kind(), error.into_diagnostic());
    let (cause, hint) = (fault.cause.as_deref().map(hide), fault.hint.as_deref().map(hide));
    Error::new(kind, Diagnostic { message: hide(&fault.message), cause, hint, ..fault })
}

/// The call as written, and as much of its file as a report may show.
fn written_around(call: &Span) -> String {
    let source = call.source();
    let text = format!("{}\n{}", &source.text()[call.range()], source.span(0..source.text().len()).excerpt());
    text.replace("\\n", "\n").replace("\\t", "\t")
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "=:,;'\"()[]{}".contains(character)
}

fn for_each_scalar(value: &Value, visit: &mut dyn FnMut(&str)) {
    match value {
        Value::Map(map) => map.values().for_each(|value| for_each_scalar(value, visit)),
        Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
            items.iter().for_each(|value| for_each_scalar(value, visit));
        }
        Value::None | Value::Bool(_) => {}
        Value::Bytes(bytes) => visit(&String::from_utf8_lossy(bytes)),
        scalar => {
            visit(&scalar.to_string());
            // Messages often quote a value, which escapes parts of it.
            visit(scalar.repr().to_string().trim_matches(['\'', '"']));
        }
    }
}

fn occurrences<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = usize> + 'a {
    let stands_alone = move |start: &usize| {
        let (before, after) = (&text[..*start], &text[start + secret.len()..]);
        !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
    };
    let starts = text.match_indices(secret).map(|(start, _)| start).take_while(|_| !secret.trim().is_empty());
    starts.filter(move |start| secret.len() >= DISTINCTIVE_BYTES || stands_alone(start))
}

fn masked(text: &str, secrets: &[&String]) -> String {
    let mut hidden = vec![false; text.len()];
    for secret in secrets {
        occurrences(text, secret).for_each(|start| hidden[start..start + secret.len()].fill(true));
    }
    let mut shown = String::new();
    for (at, character) in text.char_indices() {
        match hidden[at] {
            false => shown.push(character),
            true if at == 0 || !hidden[at - 1] => shown.push_str(MASK),
            true => {}
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use crate::{Source, list, map};

    use super::*;

    fn shown(template: &str, message: &str, argument: &str) -> String {
        let pillar = map! { "password" => "correct horse", "port" => 80, "server" => "nginx" }.into();
        let call = Source::new("t.sls", template).span(0..template.len());
        conceal(Error::command(message), &pillar, &list![argument].into(), Some(&call)).message().replace(MASK, "*")
    }

    #[test]
    fn pillar_values_are_hidden_and_the_templates_own_words_stay() {
        assert_eq!(
            shown("run('nginx')", "nginx: 'correct horse' on 80, not 8080", "nginx"),
            "nginx: '*' on *, not 8080"
        );
    }

    #[test]
    fn a_filtered_secret_is_hidden() {
        let message = "bad token: Y29ycmVjdA";
        assert_eq!(shown("raise('bad token: ' ~ token | base64_encode)", message, message), "bad token: *");
    }
}
