//! The arguments of a call.

use std::sync::Arc;

use rocksalt_value::{Map, Value};

use crate::{Error, Object, Result};

/// An optional argument for which `None` means the same as leaving it out.
pub fn given(argument: Option<Object>) -> Option<Object> {
    argument.filter(|argument| !argument.is_none())
}

/// The truth of an optional argument.
pub fn flag(argument: Option<Object>, default: bool) -> Result<bool> {
    argument.map_or(Ok(default), |argument| argument.is_truthy())
}

#[derive(Clone, Default)]
pub struct Args {
    pub positional: Vec<Object>,
    pub keywords: Vec<(Arc<str>, Object)>,
}

impl Args {
    pub fn of(positional: impl IntoIterator<Item = Object>) -> Self {
        Self { positional: positional.into_iter().collect(), keywords: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.positional.is_empty() && self.keywords.is_empty()
    }

    /// Removes a keyword argument.
    pub fn take(&mut self, name: &str) -> Option<Object> {
        let index = self.keywords.iter().position(|(key, _)| &**key == name)?;
        Some(self.keywords.remove(index).1)
    }

    /// Matches the arguments to the parameters of `function`, as Python does.
    pub fn bind<const R: usize, const O: usize>(
        self,
        function: &str,
        required: [&str; R],
        optional: [&str; O],
    ) -> Result<([Object; R], [Option<Object>; O])> {
        let fault = |what: String| Error::wrong_type(format!("{function}() {what}"));
        let given = self.positional.len();
        if given > R + O {
            return Err(fault(format!("takes at most {} arguments ({given} given)", R + O)));
        }
        let mut positional = self.positional.into_iter();
        let mut first: [Option<Object>; R] = std::array::from_fn(|_| positional.next());
        let mut rest: [Option<Object>; O] = std::array::from_fn(|_| positional.next());
        for (key, value) in self.keywords {
            let mut slots = required.iter().zip(&mut first).chain(optional.iter().zip(&mut rest));
            let Some((_, slot)) = slots.find(|(name, _)| **name == &*key) else {
                return Err(fault(format!("got an unexpected keyword argument '{key}'")));
            };
            if slot.replace(value).is_some() {
                return Err(fault(format!("got multiple values for argument '{key}'")));
            }
        }
        if let Some(index) = first.iter().position(Option::is_none) {
            return Err(fault(format!("missing 1 required positional argument: '{}'", required[index])));
        }
        Ok((first.map(Option::unwrap_or_default), rest))
    }

    /// Like [`Args::bind`], for the many functions of Python's that take no keywords.
    pub fn by_position<const R: usize, const O: usize>(
        self,
        function: &str,
    ) -> Result<([Object; R], [Option<Object>; O])> {
        if !self.keywords.is_empty() {
            return Err(Error::wrong_type(format!("{function}() takes no keyword arguments")));
        }
        if self.positional.len() < R {
            let given = self.positional.len();
            return Err(Error::wrong_type(format!("{function}() takes at least {R} arguments ({given} given)")));
        }
        self.bind(function, [""; R], [""; O])
    }

    /// Checks that there are no arguments.
    pub fn none(self, function: &str) -> Result<()> {
        self.bind(function, [], []).map(drop)
    }

    /// The positional and the keyword arguments as plain values.
    pub fn freeze(&self) -> Result<(Vec<Value>, Map)> {
        let positional = self.positional.iter().map(Object::freeze).collect::<Result<_>>()?;
        let keywords = self.keywords.iter().map(|(key, value)| Ok((Arc::clone(key), value.freeze()?)));
        Ok((positional, keywords.collect::<Result<_>>()?))
    }
}
