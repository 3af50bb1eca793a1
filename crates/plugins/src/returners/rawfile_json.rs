//! The `rawfile_json` returner: a line of JSON for each return or event.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use rocksalt_core::{Dispatch, IoContext, Map, Module, Result, Value, function};

use super::json::Dialect;
use super::settings::Settings;

pub static MODULE: Module = Module { functions: &[RETURNER, EVENT_RETURN], ..Module::named("rawfile_json") };

/// Appends a return to the file `rawfile_json.filename`.
#[function]
fn returner(cx: &dyn Dispatch, ret: Map) -> Result<()> {
    append(&Settings::new(cx, MODULE.name, &ret), &[ret.clone().into()])
}

/// Appends events to the file `rawfile_json.filename`.
#[function]
fn event_return(cx: &dyn Dispatch, events: Vec<Value>) -> Result<()> {
    append(&Settings::new(cx, MODULE.name, &Map::new()), &events)
}

/// The file is opened each time, so that it can be rotated.
fn append(settings: &Settings<'_>, records: &[Value]) -> Result<()> {
    let path = PathBuf::from(settings.text("filename", "/var/log/salt/events")?);
    let lines = records.iter().map(|record| Ok(Dialect::Python.dump(record)? + "\n")).collect::<Result<String>>()?;
    path.parent().map(rocksalt_host::files::create_dirs).transpose()?;
    let mut file = File::options().append(true).create(true).mode(0o640).open(&path).on(&path)?;
    let length = file.lock().and_then(|()| file.metadata()).on(&path)?.len();
    // Half a line on a full disk would spoil the next one too.
    file.write_all(lines.as_bytes()).inspect_err(|_| _ = file.set_len(length)).on(&path)
}
