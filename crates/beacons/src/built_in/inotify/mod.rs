//! The `inotify` beacon: changes to files and folders.

mod notifier;
mod root;

use std::cell::RefCell;

use notifier::Notifier;
use rocksalt_core::{Dispatch, Map, Module, Result, Value, function};
use root::{MASKS, Root};

use super::{dictionary, own_options, verdict};

pub static MODULE: Module = Module { functions: &[BEACON, VALIDATE, CLOSE], ..Module::named("inotify") };

#[function]
fn validate(config: Value) -> Value {
    verdict("inotify", &config, |options| {
        let fault = match options.get("files").map(Value::as_map) {
            None => Some("must include files.".into()),
            Some(None) => Some("invalid, files must be a dict.".into()),
            Some(Some(files)) => files.values().find_map(fault_of_file),
        };
        fault.map(|fault| format!("Configuration for inotify beacon {fault}"))
    })
}

fn fault_of_file(options: &Value) -> Option<String> {
    let Some(options) = options.as_map() else { return Some("must be a list of dictionaries.".into()) };
    if !["mask", "recurse", "auto_add"].iter().any(|name| options.contains_key(*name)) {
        return Some("must contain mask, recurse or auto_add items.".into());
    }
    let is_no_flag = |name: &&str| options.get(*name).is_some_and(|given| given.as_bool().is_none());
    if let Some(name) = ["auto_add", "recurse"].into_iter().find(is_no_flag) {
        return Some(format!("{name} must be boolean."));
    }
    let Some(masks) = options.get("mask")?.as_list() else { return Some("mask must be list.".into()) };
    let unknown = masks.iter().find(|mask| !MASKS.iter().any(|(name, _)| *mask == *name));
    unknown.map(|mask| format!("invalid mask option {mask}."))
}

#[derive(Default)]
struct Open(RefCell<Option<Notifier>>);

#[function]
fn beacon(cx: &dyn Dispatch, config: Value) -> Result<Vec<Map>> {
    let (options, open) = (own_options(&config), cx.memo().get::<Open>());
    let mut open = open.0.borrow_mut();
    let notifier = match &mut *open {
        Some(notifier) => notifier,
        None => {
            let files = dictionary(&options, "files");
            let roots = files.iter().map(|(path, own)| Root::new(path, own)).collect::<Result<_>>()?;
            open.insert(Notifier::new(roots)?)
        }
    };
    notifier.changes(options.get("coalesce").and_then(Value::as_bool) == Some(true))
}

#[function]
fn close(cx: &dyn Dispatch, _config: Value) {
    cx.memo().forget::<Open>();
}
