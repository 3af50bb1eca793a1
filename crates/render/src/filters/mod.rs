//! The filters and tests that Salt adds to Jinja.

mod dates;
mod dicts;
mod files;
mod formats;
mod hashes;
mod itertools;
mod lists;
mod network;
mod query;
mod text;
mod xml;

pub use dicts::traverse;
use rocksalt_jinja::{Args, Error, Object, Result, State, flag, given};

use crate::jinja::Salt;

/// Where a filter is being applied.
pub struct Call<'a, 'e> {
    pub salt: &'a Salt<'a>,
    pub state: &'a State<'e>,
}

pub type Filter = fn(&Call, Object, Args) -> Result<Object>;

impl Call<'_, '_> {
    /// For a filter that is an execution function, with the value as its first argument.
    fn function(&self, name: &str, value: Object, mut args: Args) -> Result<Object> {
        args.positional.insert(0, value);
        self.salt.call_function(self.state, name, args)
    }
}

pub fn filter(name: &str) -> Option<Filter> {
    let asks_outside = ["gen_mac", "dns_check", "random_hash", "rand_str"].contains(&name);
    if asks_outside || files::named(name).or_else(|| dates::named(name)).is_some() {
        crate::sharing::spoil();
    }
    let families = [formats::named, text::named, lists::named, dicts::named, hashes::named, itertools::named];
    let rarer = [network::named, files::named, dates::named, query::named];
    families.iter().chain(&rarer).find_map(|named| named(name))
}

pub fn test(name: &str) -> Option<Filter> {
    match name {
        "match" => Some(text::is_match),
        "list" => lists::named("is_list"),
        _ => None,
    }
}

/// The text of an operand that must be a string.
fn string(object: &Object) -> Result<&str> {
    object.check_defined()?;
    object.as_str().ok_or_else(|| Error::wrong_type(format!("expected a string, got '{}'", object.type_name())))
}

/// The bytes of an operand that must be a string or bytes.
fn bytes(object: &Object) -> Result<&[u8]> {
    if let Object::Bytes(bytes) = object { Ok(bytes) } else { string(object).map(str::as_bytes) }
}

fn string_or<'a>(argument: &'a Option<Object>, default: &'a str) -> Result<&'a str> {
    argument.as_ref().filter(|object| !object.is_none()).map_or(Ok(default), string)
}

/// For a filter that makes something of a string, and has no arguments.
fn of_string<T: Into<Object>>(name: &str, value: &Object, args: Args, make: impl FnOnce(&str) -> T) -> Result<Object> {
    args.none(name)?;
    Ok(make(string(value)?).into())
}

fn dict_of<'a>(entries: impl IntoIterator<Item = (&'a str, Object)>) -> Object {
    let dict = rocksalt_jinja::Dict::new();
    entries.into_iter().for_each(|(key, value)| dict.insert(key, value));
    dict.into()
}
