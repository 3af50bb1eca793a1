//! Says so when a tree or config relies on something that we would otherwise pass over in silence.

use rocksalt_core::{Diagnostic, Dispatch, Error, Result, Value};

/// Folders of Python that Salt loads before a state run, and that can change what any state does.
const PYTHON_FOLDERS: [&str; 4] = ["_grains/", "_modules/", "_states/", "_renderers/"];

/// Settings that change what a call does, and that we can't honour.
const REFUSED_SETTINGS: [&str; 3] = ["master_tops", "sudo_user", "snapper_states"];
const IGNORED_SETTINGS: [&str; 11] = [
    "use_yamlloader_old",
    "state_aggregate",
    "providers",
    "return",
    "module_dirs",
    "states_dirs",
    "grains_dirs",
    "render_dirs",
    "module_executors",
    "ext_job_cache",
    "cache_jobs",
];

pub fn check_settings(cx: &dyn Dispatch) -> Result<()> {
    let opts = cx.opts();
    let unsupported = |setting: &str| Error::unsupported(format!("the setting '{setting}'")).at(opts.span(setting));
    if let Some(setting) = REFUSED_SETTINGS.into_iter().find(|setting| opts.flag(setting)) {
        return Err(unsupported(setting));
    }
    if let Some((key, _)) = opts.iter().find(|(_, value)| names_sdb(value)) {
        return Err(Error::unsupported(format!("sdb:// in the setting '{key}'")).at(opts.span(&key.to_string())));
    }
    for setting in IGNORED_SETTINGS.into_iter().filter(|setting| opts.flag(setting)) {
        let message = format!("{}, so it has no effect", unsupported(setting));
        cx.report(Diagnostic::warning("unsupported", message).at(opts.span(setting)));
    }
    Ok(())
}

fn names_sdb(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.starts_with("sdb://"),
        Value::List(items) => items.iter().any(names_sdb),
        Value::Map(map) => map.values().any(names_sdb),
        _ => false,
    }
}

/// The Python files in the tree's extension folders.
pub fn python_files(cx: &dyn Dispatch) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for environment in cx.files().environments()? {
        let files = cx.files().list(&environment, "_")?.files.into_iter();
        found.extend(files.filter(|file| file.ends_with(".py") && PYTHON_FOLDERS.iter().any(|f| file.starts_with(f))));
    }
    Ok(found)
}

pub fn warn_of_python(cx: &dyn Dispatch) {
    // A tree that can't be listed fails by itself, with a better place.
    if let Some((first, others)) = python_files(cx).unwrap_or_default().split_first() {
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let message = format!("rocksalt does not load Python extensions: salt://{first}{more}");
        cx.report(
            Diagnostic::warning("unsupported", message).cause("what they add or override is missing from this run"),
        );
    }
}
