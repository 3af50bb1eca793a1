//! The part of `cp` that moves files between a minion and its master: what `salt-cp` calls, and `cp.push`.

use std::io::Read;
use std::path::Path;

use rocksalt_core::{Dispatch, Error, IoContext, Map, Module, Result, Value, function, map};
use rocksalt_host::files::{self, Access};
use rocksalt_host::guarded;
use rocksalt_pycompat::{base64, fnmatch};

pub static MODULE: Module = Module { functions: &[RECV, RECV_CHUNKED, PUSH, PUSH_DIR], ..Module::named("cp") };

const PIECE_BYTES: u64 = 256 << 10;

/// Writes the files that `salt-cp` sends, by their paths on the master, to `dest` or into it.
#[function]
fn recv(cx: &dyn Dispatch, #[arg(name = "files")] contents: Map, dest: &Path) -> Value {
    let mut written = Map::new();
    for (source, content) in contents.iter() {
        let target = match Path::new(&source.to_string()).file_name() {
            Some(name) if dest.is_dir() => dest.join(name),
            _ if dest.parent().is_some_and(Path::is_dir) => dest.to_owned(),
            _ => return "Destination unavailable".into(),
        };
        let bytes = if let Value::Bytes(bytes) = content { bytes.to_vec() } else { content.to_string().into_bytes() };
        let outcome =
            files::write(&target, &bytes, Access::default()).map_err(|error| cx.report(error.into_diagnostic()));
        written.insert(target, outcome.is_ok());
    }
    written.into()
}

/// Writes one piece of a file that `salt-cp --chunked` sends. No `chunk` makes a folder.
#[function]
fn recv_chunked(
    dest: &Path,
    chunk: Option<String>,
    #[arg(default)] append: bool,
    #[arg(default = true)] compressed: bool,
    mode: Option<u32>,
) -> Result<bool> {
    let Some(chunk) = chunk else { return files::create_dirs(dest).map(|()| true) };
    let mut data = base64::b64decode(chunk)?;
    if compressed {
        data = rocksalt_core::whole_file::read_rest(flate2::read::MultiGzDecoder::new(&data[..]), 0).on(dest)?;
    }
    if append {
        files::changed(dest);
        return files::write_in_place(dest, &data, true).map(|()| true);
    }
    dest.parent().map(files::create_dirs).transpose()?;
    files::write(dest, &data, Access { mode, ..Access::default() }).map(|()| true)
}

/// Sends a file to the master, which keeps it under `minions/ID/files` in its cache if `file_recv` is on.
#[function]
fn push(
    cx: &dyn Dispatch,
    path: &Path,
    #[arg(default)] keep_symlinks: bool,
    upload_path: Option<String>,
    #[arg(default)] remove_source: bool,
) -> Result<bool> {
    let master = cx.master().ok_or_else(|| Error::command("There is no master to push to"))?;
    if !path.is_absolute() || !path.is_file() {
        return Ok(false);
    }
    let path = if keep_symlinks { path.to_owned() } else { guarded::real_path(path).on(path)? };
    let name = upload_path.unwrap_or_else(|| path.to_string_lossy().into_owned());
    let parts: Vec<&str> = name.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let (file, mut offset) = (guarded::open(&path).on(&path)?, 0);
    let size = file.metadata().on(&path)?.len();
    loop {
        let mut piece = Vec::new();
        let length = (&file).take(PIECE_BYTES).read_to_end(&mut piece).on(&path)?;
        if length == 0 && offset > 0 {
            break;
        }
        let load = map! { "path" => parts.clone(), "size" => size, "loc" => offset, "data" => Value::bytes(piece) };
        if !master.request("_file_recv", load)?.is_truthy() {
            log::error!(
                "The master refused {}: is file_recv on, and the file within file_recv_max_size?",
                path.display()
            );
            return Ok(false);
        }
        if length == 0 {
            break;
        }
        offset += length;
    }
    remove_source.then(|| guarded::remove_file(&path).on(&path)).transpose().map(|_| true)
}

/// Sends each file below a folder, or those whose names match `glob`.
#[function]
fn push_dir(cx: &dyn Dispatch, path: &Path, glob: Option<String>, upload_path: Option<String>) -> Result<bool> {
    if !path.is_absolute() || !path.exists() {
        return Ok(false);
    }
    for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
        let file = entry.on(path)?.into_path();
        let is_wanted = glob
            .as_ref()
            .is_none_or(|glob| fnmatch::matches(&file.file_name().unwrap_or_default().to_string_lossy(), glob));
        let name =
            upload_path.as_ref().map(|top| format!("{top}/{}", file.strip_prefix(path).unwrap_or(&file).display()));
        if file.is_file() && is_wanted && !push(cx, &file, false, name, false)? {
            return Ok(false);
        }
    }
    Ok(true)
}
