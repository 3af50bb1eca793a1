//! Jinja2's own filters, tests and global functions.

mod globals;
mod html;
mod lipsum;
mod numbers;
mod predicates;
mod sequences;
mod text;

pub(crate) use globals::{Namespace, Range, global};

use crate::{Args, Function, Object, Result, State};

type Builtin = fn(&State, Object, Args) -> Result<Object>;
type Table = &'static [(&'static str, Builtin)];

fn entries(is_test: bool) -> impl Iterator<Item = &'static (&'static str, Builtin)> {
    let tables: &[Table] = match is_test {
        true => &[predicates::TESTS],
        false => &[text::FILTERS, sequences::FILTERS, numbers::FILTERS, html::FILTERS],
    };
    tables.iter().copied().flatten()
}

pub(crate) fn function(name: &str, is_test: bool) -> Option<Function<'static>> {
    entries(is_test).find(|(known, _)| *known == name).map(|(_, function)| Box::new(*function) as Function)
}

/// The built-in filter or test that `name` may be a misspelling of.
pub(crate) fn closest(name: &str, is_test: bool) -> Option<&'static str> {
    rocksalt_diagnostic::closest(name, entries(is_test).map(|(known, _)| *known))
}
