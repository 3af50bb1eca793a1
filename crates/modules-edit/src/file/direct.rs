//! Execution functions that write without looking at what the file has.

use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rocksalt_core::{Args, IoContext, Result, Value, function};
use rocksalt_host::files::{self, Access};
use rocksalt_host::guarded::{self, OFlag};
use rocksalt_host::paths::expand_user;

use crate::document::Document;
use crate::lines;

#[derive(Args)]
pub struct Lines {
    #[arg(rest)]
    lines: Vec<Value>,
    /// The lines as a list, for those that would be taken for keyword arguments.
    #[arg(keyword, default)]
    args: Value,
}

impl Lines {
    fn all(&self) -> &[Value] {
        if self.args.is_none() { &self.lines } else { self.args.one_or_many() }
    }

    fn text(&self) -> String {
        lines::terminated(self.all())
    }
}

/// Adds lines at the end of a file.
#[function(lenient)]
pub fn append(path: &str, #[arg(flatten)] added: Lines) -> Result<String> {
    let path = &*expand_user(path);
    if files::is_kernel_interface(Path::new(path)) {
        files::write_in_place(Path::new(path), added.text().as_bytes(), true)?;
    } else {
        let document = Document::read(path)?;
        let mut content = document.bytes().to_vec();
        lines::close(&mut content);
        content.extend(added.text().bytes());
        document.revise(content).save()?;
    }
    Ok(format!("Wrote {} lines to \"{path}\"", added.all().len()))
}

/// Adds lines at the start of a file.
#[function(lenient)]
pub fn prepend(path: &str, #[arg(flatten)] added: Lines) -> Result<String> {
    let path = &*expand_user(path);
    let document = Document::read_or_new(path)?;
    let content = [added.text().as_bytes(), document.bytes()].concat();
    document.revise(content).save()?;
    Ok(format!("Prepended {} lines to \"{path}\"", added.all().len()))
}

/// Makes these lines the whole of a file.
#[function(lenient)]
pub fn write(path: &str, #[arg(flatten)] content: Lines) -> Result<String> {
    let path = &*expand_user(path);
    if files::is_kernel_interface(Path::new(path)) {
        files::write_in_place(Path::new(path), content.text().as_bytes(), false)?;
    } else {
        files::write(Path::new(path), content.text().as_bytes(), Access::default())?;
    }
    Ok(format!("Wrote {} lines to \"{path}\"", content.all().len()))
}

/// Reads up to `size` bytes, from `offset` on.
#[function]
pub fn seek_read(path: &str, size: u64, offset: u64) -> Result<Value> {
    let path = &*expand_user(path);
    let mut file = guarded::open(path).on(path)?;
    file.seek(SeekFrom::Start(offset)).on(path)?;
    rocksalt_core::whole_file::read_rest(file.take(size), 0).map(Value::bytes).on(path)
}

/// Overwrites bytes in place, from `offset` on, and says how many.
#[function]
pub fn seek_write(path: &str, data: Value, offset: u64) -> Result<usize> {
    let path = &*expand_user(path);
    let data = if let Value::Bytes(bytes) = data { bytes.to_vec() } else { data.to_string().into_bytes() };
    let file = guarded::open_as(path, OFlag::O_WRONLY).on(path)?;
    file.write_all_at(&data, offset).and_then(|()| file.sync_all()).on(path)?;
    Ok(data.len())
}

/// Cuts or extends a file to `length` bytes, in place.
#[function]
pub fn truncate(path: &str, length: u64) -> Result<()> {
    let path = &*expand_user(path);
    guarded::open_as(path, OFlag::O_WRONLY).and_then(|file| file.set_len(length)).on(path)?;
    files::changed(Path::new(path));
    Ok(())
}
