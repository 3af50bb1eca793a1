//! Running the system's own tools, with argument lists and never a shell.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::unistd::{AccessFlags, access};
use rocksalt_core::{Error, IoContext, Map, Result, Value, map};

use crate::{environment, process};

/// Finds a program on `PATH`, or else in the usual system folders.
pub fn which(name: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    if name.contains('/') {
        return Some(PathBuf::from(name)).filter(runs);
    }
    let system = ["/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin"].map(PathBuf::from);
    let search_path = environment::get("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&search_path).filter(|folder| !folder.as_os_str().is_empty());
    folders.chain(system).map(|folder| folder.join(name)).find(runs)
}

/// A tool whose output we read, so it runs in the C locale. Its arguments are never logged.
pub struct Program {
    command: Command,
    input: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Default)]
pub struct Finished {
    pub pid: u32,
    /// The exit status, or minus the signal.
    pub retcode: i32,
    /// Without trailing white space, as is `stderr`.
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.retcode == 0
    }

    /// As `cmd.run_all` returns it.
    pub fn record(&self) -> Map {
        map! { "pid" => self.pid, "retcode" => self.retcode, "stdout" => &self.stdout, "stderr" => &self.stderr }
    }
}

/// Whether a return of `cmd.run_all` tells of success.
pub fn succeeded(record: &Value) -> bool {
    record.get("retcode").and_then(Value::as_int) == Some(0)
}

impl Program {
    pub fn new(name: &str) -> Self {
        let mut command = Command::new(which(name).unwrap_or_else(|| name.into()));
        environment::pass_to(&mut command);
        command.env("LC_ALL", "C").env("LANGUAGE", "C");
        Self { command, input: None }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    /// Waits for the program. Only a failure to start it is an error.
    pub fn run(mut self) -> Result<Finished> {
        let program = PathBuf::from(self.command.get_program());
        log::debug!("Running {}", program.display());
        let input = self.input.map_or(Ok(Stdio::null()), |input| in_memory(&input).map(Stdio::from)).on(&program)?;
        let ((stdout, to_stdout), (stderr, to_stderr)) = (std::io::pipe().on(&program)?, std::io::pipe().on(&program)?);
        if process::time_limit().is_some() {
            self.command.process_group(0);
        }
        let child = self.command.stdin(input).stdout(to_stdout).stderr(to_stderr).spawn().on(&program)?;
        // It holds our ends of the pipes.
        drop(self.command);
        let ended = process::collect(child, [stdout, stderr], None, false).on(&program)?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
        let retcode = ended.retcode.unwrap_or(1);
        Ok(Finished { pid: ended.pid, retcode, stdout: text(&ended.stdout), stderr: text(&ended.stderr) })
    }

    /// The standard output of a program that must succeed.
    pub fn output(self) -> Result<String> {
        let program = self.command.get_program().display().to_string();
        match self.run()? {
            Finished { retcode: 0, stdout, .. } => Ok(stdout),
            Finished { retcode, stderr, .. } => {
                Err(Error::command(format!("{program} exited with {retcode}: {stderr}")))
            }
        }
    }
}

/// Unlike a pipe, this can't fill up while the program waits for us to read.
fn in_memory(content: &[u8]) -> std::io::Result<std::fs::File> {
    use nix::sys::memfd::{MFdFlags, memfd_create};
    let mut file = std::fs::File::from(memfd_create("stdin", MFdFlags::MFD_CLOEXEC)?);
    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}
