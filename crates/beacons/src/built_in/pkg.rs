//! The `pkg` beacon: tells when a package is installed, is removed, or gets an upgrade.

use std::cell::RefCell;

use rocksalt_core::{Dispatch, Map, Module, Result, Value, args, function, map};

use super::{own_options, verdict};

pub static MODULE: Module = Module { functions: &[BEACON, VALIDATE], ..Module::named("pkg") };

#[function]
fn validate(config: Value) -> Value {
    verdict("pkg", &config, |options| {
        let names = options.get("pkgs").and_then(Value::as_list);
        names.is_none().then_some("Configuration for pkg beacon requires list of pkgs.")
    })
}

#[derive(Default)]
struct Statuses(RefCell<Map>);

#[function]
fn beacon(cx: &dyn Dispatch, config: Value) -> Result<Vec<Map>> {
    let (options, known, mut events) = (own_options(&config), cx.memo().get::<Statuses>(), Vec::new());
    // The beacon's own session would remember what was installed at its first turn.
    let (fresh, mut refresh) = (cx.detach()(), options.flag("refresh"));
    for name in options.get("pkgs").map(Value::one_or_many).unwrap_or_default() {
        let installed = fresh.call("pkg.version", args![name])?;
        let (status, version) = if installed.is_truthy() {
            let latest = fresh.call("pkg.latest_version", args![name; "refresh" => std::mem::take(&mut refresh)])?;
            if latest.is_truthy() { ("upgrade", latest) } else { ("installed", installed) }
        } else {
            ("not-installed", Value::None)
        };
        if known.0.borrow_mut().insert(name, status).is_some_and(|before| before != status) {
            events.push(map! { "pkg" => name, "version" => version, "status" => status });
        }
    }
    Ok(events)
}
