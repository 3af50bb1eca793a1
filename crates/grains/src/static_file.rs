//! The `grains` file beside the minion's config.

use std::fs;
use std::io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
use std::path::PathBuf;

use rocksalt_core::text;
use rocksalt_core::{Config, Diagnostic, Error, ErrorKind, IoContext, Map, Result, Value};
use rocksalt_host::files;
use rocksalt_yaml::{DumpOptions, LoadOptions};

fn folder(config: &Config) -> PathBuf {
    let path = config.path("conf_file");
    if path.is_dir() { path } else { path.with_file_name("") }
}

pub fn read(config: &Config) -> Result<Map> {
    let path = folder(config).join("grains");
    let bytes = match fs::read(&path) {
        Err(error) if matches!(error.kind(), NotFound | IsADirectory | NotADirectory) => return Ok(Map::new()),
        read => read.on(&path)?,
    };
    let source = text::source(&bytes, &path.to_string_lossy(), true)?;
    let failed = |problem: &str| format!("Bad syntax in grains file {}: {problem}", path.display());
    match text::load_yaml(&source, &LoadOptions::pyyaml()) {
        Ok(Value::Map(grains)) => Ok(grains),
        Ok(Value::None) => Ok(Map::new()),
        Ok(other) => {
            let message = failed(&format!("it holds a {}, not a dictionary", other.type_name()));
            let hint = "each grain is `name: value`, with a space after the colon";
            Err(Diagnostic::error("config", message).at(source.span(0..0)).hint(hint).into())
        }
        Err(error) => Err(Error::from(error).reword(ErrorKind::Render, failed)),
    }
}

/// Rewrites the file. Writers take turns, so that none undoes another's change.
pub fn change(config: &Config, edit: impl FnOnce(&mut Map)) -> Result<()> {
    let folder = folder(config);
    files::create_dirs(&folder)?;
    let _turn = files::lock_folder(&folder);
    let mut grains = read(config)?;
    edit(&mut grains);
    let text = rocksalt_yaml::dump(&grains.into(), &DumpOptions::block())?;
    files::write_own(&folder.join("grains"), text.as_bytes())
}
