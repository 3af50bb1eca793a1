//! Filters that look at this machine.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use rocksalt_core::data::looks_binary;
use rocksalt_host::accounts;
use rocksalt_jinja::{Args, Error, Object, Result, limits};
use rocksalt_pycompat::hashlib::Algorithm;
use walkdir::WalkDir;

use super::{Call, Filter, of_string, string, string_or};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "which" => which,
        "is_empty" => |_, path, args| of_string("is_empty", &path, args, is_empty),
        "is_text_file" => is_text_file,
        "is_bin_file" => {
            |_, path, args| of_string("is_bin_file", &path, args, |path| is_binary(path, 2048) == Some(true))
        }
        "list_files" => list_files,
        "file_hashsum" => file_hashsum,
        "get_uid" => get_uid,
        _ => return None,
    })
}

fn which(_: &Call, name: Object, args: Args) -> Result<Object> {
    let name = if name.is_none() { "".into() } else { name };
    of_string("which", &name, args, |name| rocksalt_core::Value::from(rocksalt_host::which(name)))
}

fn is_empty(path: &str) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == 0)
}

/// Judges by the first `sample` bytes. `None` for what is not a readable file.
fn is_binary(path: &str, sample: u64) -> Option<bool> {
    let mut head = Vec::new();
    File::open(Some(path).filter(|path| Path::new(path).is_file())?).ok()?.take(sample).read_to_end(&mut head).ok()?;
    Some(looks_binary(&head))
}

fn is_text_file(_: &Call, path: Object, args: Args) -> Result<Object> {
    let ([], [size]) = args.bind("is_text_file", [], ["blocksize"])?;
    let size = size.map_or(Ok(512), |size| size.to_int())?;
    Ok((is_binary(string(&path)?, size.unsigned_abs()) == Some(false)).into())
}

fn list_files(_: &Call, folder: Object, args: Args) -> Result<Object> {
    args.none("list_files")?;
    let mut paths = vec![folder.clone()];
    for entry in WalkDir::new(string(&folder)?).min_depth(1).follow_links(true).sort_by_file_name() {
        // A link that leads nowhere, or in a circle, is listed all the same.
        let path = match &entry {
            Ok(entry) => Some(entry.path()),
            Err(error) => error.path().filter(|path| path.is_symlink() && error.depth() > 0),
        };
        paths.extend(path.map(|path| path.to_string_lossy().into()));
        limits::check_items(paths.len())?;
    }
    Ok(Object::list(paths))
}

fn file_hashsum(_: &Call, path: Object, args: Args) -> Result<Object> {
    let ([], [form, _]) = args.bind("file_hashsum", [], ["form", "chunk_size"])?;
    let algorithm = Algorithm::from_name(string_or(&form, "sha256")?)?;
    let digest = File::open(string(&path)?).and_then(|file| algorithm.hexdigest_reader(file));
    digest.map(Object::from).map_err(|error| Error::wrong_value(format!("file_hashsum cannot read its file: {error}")))
}

fn get_uid(_: &Call, name: Object, args: Args) -> Result<Object> {
    args.none("get_uid")?;
    let user = if name.is_none() { accounts::current_user() } else { accounts::user_named(string(&name)?) };
    Ok(user.map(|user| i64::from(user.uid.as_raw()).into()).unwrap_or_default())
}
