//! Python's exceptions as errors with a place, and our errors as its exceptions.

use rocksalt_core::{Diagnostic, Error, ErrorKind, Map, Source, Span, Value, conceal, list, map};

use crate::conversation::Conversation;
use crate::entries::lasting;
use crate::resident;

/// An engine may catch errors for years.
const MAX_ERRORS: usize = 100;

/// A place is a file, a line's number and that line's text.
pub fn span(place: &Value) -> Option<Span> {
    let [file, number, text] = place.one_or_many() else { return None };
    let (before, text) = (usize::try_from(number.as_int()? - 1).ok()?, text.as_str()?);
    let source = Source::new(file.to_string(), "\n".repeat(before) + text);
    Some(source.span(before + text.len() - text.trim_start().len()..before + text.len()))
}

/// Adds the traceback of an exception: the innermost line as the place, and the others as the way there.
pub fn placed(error: Error, exception: &Value) -> Error {
    let places = exception.get("places").map(Value::one_or_many).unwrap_or_default();
    places.iter().filter_map(span).fold(error, |error, span| match error.diagnostic().span {
        Some(_) => error.via("called from", span),
        None => error.at(span),
    })
}

pub fn from_python(conversation: &Conversation<'_>, what: &str, exception: &Value) -> Error {
    let field = |name: &str| exception.get(name).unwrap_or(&Value::None);
    let original = field("original").as_int().and_then(|id| conversation.errors.get(&id));
    let error = original.cloned().unwrap_or_else(|| {
        let (types, mut message) = (field("types").one_or_many(), field("message").to_string());
        let is = |name: &str| types.iter().any(|kind| kind == name);
        let kind = match types.first().and_then(Value::as_str).unwrap_or_default() {
            "Misfit" => ErrorKind::Arguments,
            _ if is("SystemExit") => {
                message = format!("{what} called exit({message})");
                ErrorKind::Command
            }
            _ if is("SaltInvocationError") => ErrorKind::Invocation,
            _ if is("CommandExecutionError") || is("CommandNotFoundError") => ErrorKind::Command,
            _ if is("SaltRenderError") => ErrorKind::Render,
            name => ErrorKind::Exception(lasting(name)),
        };
        let error = Error::new(kind, Diagnostic::error("python-exception", message));
        match field("missing").as_str() {
            Some(library) => explain_import(error, library, &field("interpreter").to_string()),
            None => error,
        }
    });
    let (info, error) = (original.map_or(field("info"), Error::info).clone(), placed(error, exception));
    if error.kind() == ErrorKind::Pillar || !(conversation.has_read_secrets || conversation.given_secrets.is_truthy()) {
        return error.with_info(info);
    }
    let present = resident::present(conversation.cx, "").ok().flatten();
    let cx = present.as_deref().unwrap_or(conversation.cx);
    let pillar = conversation.has_read_secrets.then(|| cx.pillar().unwrap_or_default());
    let secrets = list![pillar, &conversation.given_secrets].into();
    conceal(error, &secrets, &Value::None, None).with_info(concealed(&info, &secrets))
}

fn concealed(info: &Value, secrets: &Value) -> Value {
    match info {
        Value::Map(map) => Value::Map(map.iter().map(|(key, item)| (key, concealed(item, secrets))).collect()),
        Value::List(items) | Value::Tuple(items) => items.iter().map(|item| concealed(item, secrets)).collect(),
        Value::Str(text) => conceal(Error::command(&**text), secrets, &Value::None, None).message().into(),
        other => other.clone(),
    }
}

fn explain_import(error: Error, library: &str, interpreter: &str) -> Error {
    let error = error.cause(format!("the interpreter is {interpreter}"));
    match library.split('.').next() {
        Some("salt") => error.hint("rocksalt's own `salt` package lacks that: docs/extending.md lists what it has"),
        _ => error.hint(format!("install `{library}` for that interpreter, or name another in `rocksalt_python`")),
    }
}

pub fn for_python(conversation: &mut Conversation<'_>, error: Error) -> Map {
    let name = match error.kind() {
        ErrorKind::Failed | ErrorKind::Command | ErrorKind::Pillar => "CommandExecutionError",
        ErrorKind::Invocation => "SaltInvocationError",
        ErrorKind::Arguments => "TypeError",
        ErrorKind::Render => "SaltRenderError",
        ErrorKind::Unavailable => "KeyError",
        ErrorKind::Exception(name) => name,
    };
    let id = conversation.errors.last_key_value().map_or(0, |(last, _)| last + 1);
    if conversation.errors.len() >= MAX_ERRORS {
        conversation.errors.pop_first();
    }
    let told = map! { "type" => name, "message" => error.message(), "info" => error.info(), "id" => id };
    // The function that the caller named is there, and was called as it should be.
    conversation.errors.insert(
        id,
        match error.kind() {
            ErrorKind::Unavailable | ErrorKind::Arguments => error.reword(ErrorKind::Exception(name), str::to_owned),
            _ => error,
        },
    );
    told
}
