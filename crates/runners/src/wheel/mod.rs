//! The wheel: the master's keys, config and roots.

mod key;
mod roots;

use std::path::{Component, Path, PathBuf};

use rocksalt_client::presence;
use rocksalt_core::config::read_file;
use rocksalt_core::{Dispatch, Error, Map, Module, Result, Value, function};
use rocksalt_host::files;
use rocksalt_yaml::DumpOptions;

/// Each module's functions are wheel functions.
pub static WHEELS: &[&Module] = &[&CONFIG, &key::MODULE, &MINIONS, &roots::FILE_ROOTS, &roots::PILLAR_ROOTS];

static CONFIG: Module = Module { functions: &[VALUES, APPLY, UPDATE_CONFIG], ..Module::named("config") };
static MINIONS: Module = Module { functions: &[CONNECTED], ..Module::named("minions") };

/// `path` within `folder`, unless its words lead elsewhere.
fn below(folder: &Path, path: &str) -> Option<PathBuf> {
    let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    Path::new(path).components().all(is_plain).then(|| folder.join(path))
}

fn write_file(file: &Path, content: &[u8]) -> Result<()> {
    file.parent().map(files::create_dirs).transpose()?;
    files::write_durably(&files::follow_links(file)?, content, Default::default())
}

fn write_yaml(file: &Path, data: &Value) -> Result<()> {
    write_file(file, rocksalt_yaml::dump(data, &DumpOptions::block())?.as_bytes())
}

/// The minions that are connected, going by their addresses.
#[function]
fn connected(cx: &dyn Dispatch) -> Result<Value> {
    Ok(presence::connected(cx.opts(), cx.store()?)?.keys().collect())
}

/// The master's settings.
#[function]
fn values(cx: &dyn Dispatch) -> Map {
    Map::clone(cx.opts())
}

/// Sets one setting in the master's config file, which keeps its other settings but loses its comments.
#[function]
fn apply(cx: &dyn Dispatch, key: &str, value: Value) -> Result<()> {
    let file = cx.opts().path("conf_file");
    let mut settings = if file.exists() { read_file(&file)? } else { Map::new() };
    settings.insert(key, value);
    write_yaml(&file, &settings.into())
}

/// Writes settings to `FILE_NAME.conf` in `master.d`.
#[function]
fn update_config(cx: &dyn Dispatch, file_name: &str, yaml_contents: Value) -> Result<String> {
    let pattern = cx.opts().path("conf_file").with_file_name(cx.opts().path("default_include"));
    let folder = pattern.parent().ok_or_else(|| Error::invocation("default_include names no folder"))?;
    let name = format!("{file_name}.conf");
    match below(folder, &name).filter(|_| !name.contains('/')) {
        Some(file) => write_yaml(&file, &yaml_contents).map(|()| format!("Wrote {name}")),
        None => Ok("Invalid path".to_owned()),
    }
}
