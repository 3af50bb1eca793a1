use rocksalt_diagnostic::Diagnostic;
use rocksalt_value::{Map, Value};

use super::{Arguments, FromValue, Signature};
use crate::{Dispatch, Error, Result};

/// Hands a call's arguments to parameters, one at a time. The macros drive it.
pub struct Binder<'a> {
    function: &'a str,
    signature: &'a Signature,
    positional: &'a [Value],
    next: usize,
    named: &'a Map,
    taken: Vec<&'static str>,
    took_leftovers: bool,
    /// Keywords that are addressed to someone else.
    foreign: fn(&str) -> bool,
}

impl<'a> Binder<'a> {
    pub fn new(function: &'a str, signature: &'a Signature, positional: &'a [Value], named: &'a Map) -> Self {
        let foreign = |key: &str| key.starts_with("__pub_");
        Self { function, signature, positional, next: 0, named, taken: Vec::new(), took_leftovers: false, foreign }
    }

    pub fn passing_over(self, foreign: fn(&str) -> bool) -> Self {
        Self { foreign, ..self }
    }

    /// The call as it was made, for a function that binds its own arguments.
    pub fn whole(&self) -> Arguments {
        Arguments { positional: self.positional.to_vec(), named: self.named.clone() }
    }

    fn given(&mut self, name: &'static str, keyword_only: bool) -> Result<Option<&'a Value>> {
        let named = self.named.get(name);
        let positional = self.positional.get(self.next).filter(|_| !keyword_only);
        if named.is_some() && positional.is_some() {
            return Err(Error::arguments(format!("{}() got multiple values for argument '{name}'", self.function)));
        }
        self.next += usize::from(positional.is_some());
        self.taken.extend(named.map(|_| name));
        Ok(named.or(positional))
    }

    fn convert<T: FromValue>(&self, name: &str, value: &Value) -> Result<T> {
        T::from_value(value).ok_or_else(|| {
            Error::invocation(format!("'{name}' must be {}, and is of type {}", T::EXPECTED, value.type_name()))
                .at(self.named.origin(name).map(|origin| origin.value.clone()))
        })
    }

    pub fn required<T: FromValue>(&mut self, name: &'static str, keyword_only: bool) -> Result<T> {
        let given = self.given(name, keyword_only)?.ok_or_else(|| {
            Error::arguments(format!("{}() missing 1 required positional argument: '{name}'", self.function))
        })?;
        self.convert(name, given)
    }

    pub fn optional<T: FromValue>(&mut self, name: &'static str, keyword_only: bool) -> Result<Option<T>> {
        match self.given(name, keyword_only)? {
            None => Ok(None),
            Some(Value::None) => Ok(T::from_value(&Value::None)),
            Some(value) => self.convert(name, value).map(Some),
        }
    }

    pub fn rest<T: FromValue>(&mut self, name: &str) -> Result<Vec<T>> {
        let rest = &self.positional[std::mem::replace(&mut self.next, self.positional.len())..];
        rest.iter().map(|value| self.convert(name, value)).collect()
    }

    pub fn kwargs(&mut self) -> Map {
        let mut leftovers = Map::new();
        for (key, value, origin) in self.named.with_origins().filter(|(key, ..)| self.is_leftover(key)) {
            leftovers.insert_at(key.clone(), value.clone(), origin.cloned());
        }
        self.took_leftovers = true;
        leftovers
    }

    fn is_leftover(&self, key: &Value) -> bool {
        !self.took_leftovers && key.as_str().is_none_or(|key| !self.taken.contains(&key) && !(self.foreign)(key))
    }

    /// The keywords that no parameter took.
    pub fn leftovers(&self) -> Vec<&'a Value> {
        self.named.keys().filter(|key| self.is_leftover(key)).collect()
    }

    /// Points a diagnostic at the keyword `key`, and names the parameter that was probably meant.
    pub fn point_at(&self, key: &Value, diagnostic: Diagnostic) -> Diagnostic {
        let diagnostic = diagnostic.at(self.named.origin(key).map(|origin| origin.key.clone()));
        let of_runner = crate::state::RUNNER_KEYWORDS.iter().copied().filter(|keyword| (self.foreign)(keyword));
        diagnostic
            .suggest(&key.to_string(), self.signature.all().iter().map(|parameter| parameter.name).chain(of_runner))
    }

    pub fn warn_unread(&self, cx: &dyn Dispatch, key: &Value) {
        let message = format!("{} has no argument `{key}`, so nothing reads it", self.function);
        cx.report(self.point_at(key, Diagnostic::warning("unread-argument", message)));
    }

    /// Refuses, or warns of, whatever no parameter took.
    pub fn finish(&self, cx: &dyn Dispatch) -> Result<()> {
        let (function, takes, given) = (self.function, self.next, self.positional.len());
        if given > takes {
            let (plural, verb) = (if takes == 1 { "" } else { "s" }, if given == 1 { "was" } else { "were" });
            let message = format!("{function}() takes {takes} positional argument{plural} but {given} {verb} given");
            return Err(Error::arguments(message));
        }
        for key in self.leftovers() {
            if !self.signature.lenient {
                let error = Error::arguments(format!("{function}() got an unexpected keyword argument '{key}'"));
                return Err(Error::new(error.kind(), self.point_at(key, error.into_diagnostic())));
            }
            self.warn_unread(cx, key);
        }
        if self.leftovers().is_empty() { Ok(()) } else { cx.heed_strictness() }
    }
}
