//! Scripts and snippets of code, which run from a temporary file.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::PathBuf;

use rocksalt_core::args::given;
use rocksalt_core::render::Render;
use rocksalt_core::url::{SaltUrl, redact};
use rocksalt_core::{Diagnostic, Dispatch, ErrorKind, IoContext, Map, Result, Value, args, function, map};
use rocksalt_host::guarded;
use rocksalt_pycompat::{path::splitext, shlex};
use tempfile::TempPath;

use super::environment::user_named;
use super::execute::{Completed, execute};
use super::options::Options;

/// Fetches a script and runs it. Further keywords are variables for its template.
#[function]
pub fn script(
    cx: &dyn Dispatch,
    source: &str,
    /// A list, or a text that is split as a shell does.
    #[arg(default)]
    args: &Value,
    #[arg(flatten)] options: Options,
    /// Variables for the template.
    #[arg(keyword, default)]
    context: &Map,
    #[arg(kwargs)] mut variables: Map,
) -> Result<Map> {
    if given(&options.template).is_none() {
        for key in variables.keys() {
            let message = format!("cmd.script has no argument `{key}` and no template, so nothing reads it");
            cx.report(Diagnostic::warning("unread-argument", message));
        }
    }
    variables.update(context);
    let Some(content) = fetch(cx, source, &options, variables)? else {
        return Ok(map! { "pid" => 0, "retcode" => 1, "stdout" => "", "stderr" => "", "cache_error" => true });
    };
    if let Some(flaw) = first_line_flaw(&content) {
        let warning = Diagnostic::warning("script-first-line", format!("the `#!` line of {} {flaw}", redact(source)));
        cx.report(warning.hint("save the script as plain UTF-8 with LF line ends"));
    }
    let arguments = match args {
        Value::Str(line) => shlex::split(line)?,
        other => other.one_or_many().iter().map(Value::to_string).collect(),
    };
    let suffix = splitext(source.split('?').next().unwrap_or_default()).1;
    let folder = given(&options.cwd).map_or_else(std::env::temp_dir, PathBuf::from);
    guarded::check(&folder).on(&folder)?;
    let file = stage(&content, folder, suffix, options.user(cx))?;
    let path = file.to_string_lossy().into_owned();
    let options = Options { template: None, ..options };
    // A shell also runs a script that has no `#!` line.
    let done = if arguments.is_empty() && options.uses_shell(cx) && !options.bg {
        execute(cx, &shlex::quote(&path).into(), &options)
    } else {
        run_staged(cx, [path].into_iter().chain(arguments), file, options)
    };
    Ok(done?.into_map())
}

/// As `cmd.script`, and returns only the exit status. The script is a Jinja template unless told otherwise.
#[function]
pub fn script_retcode(
    cx: &dyn Dispatch,
    source: &str,
    #[arg(default)] args: &Value,
    #[arg(flatten)] options: Options,
    #[arg(keyword, default = Some("jinja".into()))] template: Option<String>,
    #[arg(keyword, default)] context: &Map,
    #[arg(kwargs)] variables: Map,
) -> Result<Option<Value>> {
    Ok(script(cx, source, args, Options { template, ..options }, context, variables)?.remove("retcode"))
}

/// Gives `code` to the interpreter `lang`, and returns its standard output.
#[function(lenient)]
pub fn exec_code(cx: &dyn Dispatch, #[arg(flatten)] snippet: Snippet) -> Result<String> {
    Ok(snippet.run(cx)?.stdout)
}

/// Gives `code` to the interpreter `lang`, and returns what `cmd.run_all` does.
#[function(lenient)]
pub fn exec_code_all(cx: &dyn Dispatch, #[arg(flatten)] snippet: Snippet) -> Result<Map> {
    Ok(snippet.run(cx)?.into_map())
}

#[derive(rocksalt_core::Args)]
pub struct Snippet {
    lang: String,
    code: String,
    cwd: Option<String>,
    /// One argument, or a list of them.
    #[arg(default)]
    args: Vec<String>,
    #[arg(flatten)]
    options: Options,
}

impl Snippet {
    fn run(self, cx: &dyn Dispatch) -> Result<Completed> {
        let file = stage(self.code.as_bytes(), std::env::temp_dir(), "", self.options.user(cx))?;
        let words = [self.lang, file.to_string_lossy().into_owned()].into_iter().chain(self.args);
        run_staged(cx, words, file, Options { cwd: self.cwd, ..self.options })
    }
}

/// The script's content, rendered if it is a template. `None`, with the cause reported, if that fails.
fn fetch(cx: &dyn Dispatch, source: &str, options: &Options, variables: Map) -> Result<Option<Vec<u8>>> {
    let url = SaltUrl::parse(source);
    let saltenv = url.and_then(|url| url.saltenv).unwrap_or_else(|| options.saltenv(cx));
    let local = source.strip_prefix("file://").unwrap_or(source);
    let found = match url {
        Some(url) => cx.files().find(saltenv, url.path)?,
        None if !local.contains("://") => guarded::check(local).on(local).map(|()| Some(PathBuf::from(local)))?,
        None => cx.call("cp.cache_file", args![source, saltenv])?.as_str().map(PathBuf::from),
    };
    let Some(path) = found.filter(|path| path.is_file()) else {
        cx.report(Diagnostic::error("source-not-found", format!("there is no script at {}", redact(source))));
        return Ok(None);
    };
    let Some(engine) = given(&options.template) else { return fs::read(&path).on(&path).map(Some) };
    let template = rocksalt_core::text::read_source(&path, false)?;
    let request = Render { path: url.map(|url| url.path), variables, ..options.request(cx, template, engine) };
    match options.render(cx, request) {
        Ok(text) => Ok(Some(text.into_bytes())),
        Err(error) if error.kind() == ErrorKind::Pillar => Err(error),
        Err(error) => {
            cx.report(error.into_diagnostic());
            Ok(None)
        }
    }
}

/// What keeps the kernel from finding the interpreter. Its own error would only say "not found".
fn first_line_flaw(script: &[u8]) -> Option<&'static str> {
    match script.split(|&byte| byte == b'\n').next()? {
        [0xef, 0xbb, 0xbf, b'#', b'!', ..] => Some("comes after a byte order mark"),
        [b'#', b'!', .., b'\r'] => Some("ends in a carriage return"),
        _ => None,
    }
}

/// A file that only its owner may read and run.
fn stage(content: &[u8], folder: PathBuf, suffix: &str, owner: Option<String>) -> Result<TempPath> {
    let owner = owner.as_deref().map(user_named).transpose()?;
    let mut file = tempfile::Builder::new().prefix("__salt.tmp.").suffix(suffix).tempfile_in(&folder).on(&folder)?;
    file.write_all(content).on(&folder)?;
    file.as_file().set_permissions(Permissions::from_mode(0o500)).on(file.path())?;
    fchown(&file, owner.map(|user| user.uid.as_raw()), None).on(file.path())?;
    Ok(file.into_temp_path())
}

/// Runs `words`, and removes `file` when they have ended.
fn run_staged(
    cx: &dyn Dispatch,
    words: impl Iterator<Item = String>,
    mut file: TempPath,
    options: Options,
) -> Result<Completed> {
    // We may be gone before a command in the background has opened the file, so a shell waits to remove it.
    let remover = ["/bin/sh", "-c", r#""$@"; rm -f -- "$0""#, &file.to_string_lossy()].map(String::from);
    let command = remover.into_iter().filter(|_| options.bg).chain(words).collect();
    let done = execute(cx, &command, &Options { python_shell: Some(false), use_vt: false, ..options })?;
    file.disable_cleanup(done.retcode.is_none());
    Ok(done)
}
