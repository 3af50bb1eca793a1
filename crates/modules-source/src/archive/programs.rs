//! The `archive` functions that run a program and return its output as lines.

use rocksalt_core::{Dispatch, Error, Result, Value, args, function};
use rocksalt_host::which;
use rocksalt_pycompat::shlex;

use super::{Names, Trim};

/// How a command is run.
#[derive(Default)]
pub struct Setting {
    pub cwd: Option<String>,
    /// The engine that renders the command.
    pub template: Option<String>,
    pub runas: Option<String>,
}

impl Setting {
    /// The output, with errors mixed in, and whether the program succeeded. The command is never logged.
    fn run(self, cx: &dyn Dispatch, program: &str, arguments: Vec<String>) -> Result<(Vec<String>, bool)> {
        if which(program).is_none() {
            return Err(Error::exception(
                "CommandNotFoundError",
                format!("The '{program}' binary was not found in $PATH."),
            ));
        }
        let arguments = args![
            [vec![program.to_owned()], arguments].concat();
            "cwd" => self.cwd, "template" => self.template, "runas" => self.runas,
            "python_shell" => false, "redirect_stderr" => true,
        ];
        let said = cx.call("cmd.run_all", arguments)?;
        let output = said.get("stdout").and_then(Value::as_str).unwrap_or_default();
        Ok((output.lines().map(String::from).collect(), rocksalt_host::succeeded(&said)))
    }

    fn lines(
        self,
        cx: &dyn Dispatch,
        program: &str,
        arguments: impl IntoIterator<Item = String>,
    ) -> Result<Vec<String>> {
        Ok(self.run(cx, program, arguments.into_iter().collect())?.0)
    }
}

/// Runs `tar`. `options` ends in `f`, so that `tarfile` follows it.
#[function]
pub fn tar(
    cx: &dyn Dispatch,
    options: &str,
    tarfile: String,
    #[arg(default)] sources: Names,
    dest: Option<String>,
    cwd: Option<String>,
    template: Option<String>,
    runas: Option<String>,
) -> Result<Vec<String>> {
    if options.is_empty() {
        return Err(Error::invocation("Tar options can not be empty"));
    }
    let arguments = options.split_whitespace().map(String::from).chain([tarfile]);
    let arguments = arguments.chain(dest.into_iter().flat_map(|dest| ["-C".to_owned(), dest]));
    Setting { cwd, template, runas }.lines(cx, "tar", arguments.chain(sources.with_wildcards_expanded()))
}

/// Compresses a file with `gzip`.
#[function]
pub fn gzip(
    cx: &dyn Dispatch,
    sourcefile: String,
    template: Option<String>,
    runas: Option<String>,
    options: Option<String>,
) -> Result<Vec<String>> {
    Setting { cwd: None, template, runas }.lines(cx, "gzip", options.into_iter().chain(["--".into(), sourcefile]))
}

/// Decompresses a file with `gunzip`.
#[function]
pub fn gunzip(
    cx: &dyn Dispatch,
    gzipfile: String,
    template: Option<String>,
    runas: Option<String>,
    options: Option<String>,
) -> Result<Vec<String>> {
    Setting { cwd: None, template, runas }.lines(cx, "gunzip", options.into_iter().chain(["--".into(), gzipfile]))
}

/// Makes a zip file with `zip`.
#[function]
pub fn cmd_zip(
    cx: &dyn Dispatch,
    zip_file: String,
    sources: Names,
    template: Option<String>,
    cwd: Option<String>,
    runas: Option<String>,
) -> Result<Vec<String>> {
    Setting { cwd, template, runas }.lines(
        cx,
        "zip",
        ["-r".into(), zip_file].into_iter().chain(sources.with_wildcards_expanded()),
    )
}

/// Extracts a zip file with `unzip`.
#[function]
pub fn cmd_unzip(
    cx: &dyn Dispatch,
    zip_file: String,
    dest: String,
    #[arg(default)] excludes: Names,
    #[arg(default)] options: &str,
    template: Option<String>,
    runas: Option<String>,
    #[arg(default)] trim_output: Trim,
    password: Option<String>,
) -> Result<Vec<String>> {
    let mut arguments: Vec<_> = password.into_iter().flat_map(|password| ["-P".to_owned(), password]).collect();
    arguments.extend(shlex::split(options)?.into_iter().chain([zip_file, "-d".into(), dest]));
    arguments.extend((!excludes.0.is_empty()).then(|| "-x".to_owned()).into_iter().chain(excludes.0));
    match (Setting { cwd: None, template, runas }).run(cx, "unzip", arguments)? {
        (output, true) => Ok(trim_output.cut_and_tell(output)),
        (output, false) => Err(Error::command(output.join("\n"))),
    }
}

/// Makes a rar file with `rar`.
#[function]
pub fn rar(
    cx: &dyn Dispatch,
    rarfile: String,
    sources: Names,
    template: Option<String>,
    cwd: Option<String>,
    runas: Option<String>,
) -> Result<Vec<String>> {
    let arguments = ["a".into(), "-idp".into(), rarfile].into_iter().chain(sources.with_wildcards_expanded());
    Setting { cwd, template, runas }.lines(cx, "rar", arguments)
}

/// Extracts a rar file with `unrar` or `rar`.
#[function]
pub fn unrar(
    cx: &dyn Dispatch,
    rarfile: String,
    dest: String,
    #[arg(default)] excludes: Names,
    template: Option<String>,
    runas: Option<String>,
    #[arg(default)] trim_output: Trim,
) -> Result<Vec<String>> {
    let program = if which("unrar").is_none() && which("rar").is_some() { "rar" } else { "unrar" };
    let excludes = excludes.0.into_iter().map(|name| format!("-x{name}"));
    let arguments = ["x".into(), "-idp".into(), rarfile].into_iter().chain(excludes).chain([dest]);
    Setting { cwd: None, template, runas }.lines(cx, program, arguments).map(|output| trim_output.cut_and_tell(output))
}
