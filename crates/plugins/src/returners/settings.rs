//! Where a returner finds its settings.

use rocksalt_core::{Dispatch, Error, FromValue, Map, Result, Value, args};

use crate::outside::is_master;

pub struct Settings<'a> {
    cx: &'a dyn Dispatch,
    /// Such as `syslog`, for `syslog.level`.
    prefix: &'a str,
    /// The return, with its job's `ret_kwargs` and `ret_config`.
    ret: Map,
}

impl<'a> Settings<'a> {
    pub fn new(cx: &'a dyn Dispatch, prefix: &'a str, ret: &Map) -> Self {
        Self { cx, prefix, ret: ret.clone() }
    }

    /// From the job's keywords, its alternative config, or else the usual one.
    pub fn get<T: FromValue>(&self, name: &str) -> Result<Option<T>> {
        let keyword = self.ret.get("ret_kwargs").and_then(|keywords| keywords.get(name)).cloned();
        let alternative = || {
            let config = self.ret.get("ret_config").filter(|config| config.is_truthy())?;
            self.below(&format!("{config}.{}", self.prefix), name).filter(Value::is_truthy)
        };
        let found = keyword.or_else(alternative).or_else(|| self.below(self.prefix, name));
        let found = found.filter(|value| !value.is_none() && value != "");
        found.map(|value| T::from_value(&value).ok_or_else(|| self.invalid(name, T::EXPECTED))).transpose()
    }

    pub fn text(&self, name: &str, default: &str) -> Result<String> {
        Ok(self.get(name)?.unwrap_or_else(|| default.to_owned()))
    }

    pub fn invalid(&self, name: &str, expected: &str) -> Error {
        let (setting, opts) = (format!("{}.{name}", self.prefix), self.cx.opts());
        let span = opts.span(&setting).or_else(|| opts.span(self.prefix));
        Error::invocation(format!("the setting '{setting}' must be {expected}")).at(span)
    }

    /// A pillar that failed has no settings. That job's return is wanted all the more.
    fn below(&self, prefix: &str, name: &str) -> Option<Value> {
        let option =
            |key: &str| self.cx.call("config.option", args![key; "omit_grains" => is_master(self.cx.opts())]).ok();
        option(prefix).and_then(|block| block.get(name).cloned()).or_else(|| option(&format!("{prefix}.{name}")))
    }
}
