//! One interpreter, and the socket to it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use rocksalt_core::{Config, Diagnostic, Error, ErrorKind, IoContext, Map, Result, Value, list, map};

use crate::codec;

static SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));
const BOOT: &str = include_str!("../python/boot.py");

/// Reads [`BOOT`] from the socket. The current folder, which may be anyone's, is first taken off the path.
const PROGRAM: &str = "import os, sys; sys.path[:] = filter(None, sys.path); \
    sys.version_info < (3, 9) and sys.exit('rocksalt needs Python 3.9 or later'); \
    socket = open(os.dup(0), 'rb'); exec(socket.read(int(socket.readline()))); boot(socket)";

/// How often a silent worker is checked on: a child of its own may keep the socket open after it has died.
const PULSE: Duration = Duration::from_millis(100);
/// What a worker gets to say where it hangs, or to end by itself.
pub const GRACE: Duration = Duration::from_secs(2);
/// A worker that a master keeps is replaced after so many jobs, in case an extension leaks.
const MAX_JOBS: usize = 1000;

pub struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
    line: Vec<u8>,
    pub interpreter: String,
    borrows: bool,
    jobs: usize,
    /// The dictionaries that Python knows by their identity, which must not be reused meanwhile.
    pub shared: Vec<Map>,
    /// An engine's does, and its programs end with it.
    pub leads_group: bool,
}

pub enum Heard {
    Line(Vec<u8>),
    Nothing,
    /// With how.
    Ended(String),
}

fn idle() -> MutexGuard<'static, Vec<Process>> {
    static IDLE: Mutex<Vec<Process>> = Mutex::new(Vec::new());
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The path of the Python that `setting` names.
pub fn interpreter(opts: &Config, setting: &str) -> Result<String> {
    let name = opts.str(setting).unwrap_or("python3");
    let missing = || {
        let fault = Diagnostic::error("python-missing", format!("This needs Python, and '{name}' was not found"));
        Error::new(ErrorKind::Command, fault.hint(format!("install Python 3.9 or later, or name one in `{setting}`")))
    };
    Ok(rocksalt_host::which(name).ok_or_else(missing)?.to_string_lossy().into_owned())
}

impl Process {
    /// An idle worker, or else a new one.
    pub fn obtain(opts: &Config, borrows: bool) -> Result<Self> {
        let has_own = borrows && opts.flag("rocksalt_borrow_python");
        let setting = if has_own { "rocksalt_borrow_python" } else { "rocksalt_python" };
        let interpreter = interpreter(opts, setting)?;
        loop {
            let fits = |idle: &mut Self| idle.interpreter == interpreter && idle.borrows == borrows;
            let Some(mut process) = idle().extract_if(.., fits).next() else { break };
            if process.reset() {
                return Ok(process);
            }
        }
        Self::start(interpreter, borrows)
    }

    fn start(interpreter: String, borrows: bool) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair().on(&interpreter)?;
        ours.set_read_timeout(Some(PULSE)).and_then(|()| ours.set_write_timeout(Some(GRACE * 15))).on(&interpreter)?;
        // Without -B, a file that is edited twice in a second would be taken from a stale cache.
        let child = Command::new(&interpreter)
            .args(["-B", "-c", PROGRAM])
            .env_remove("NOTIFY_SOCKET")
            .stdin(OwnedFd::from(theirs))
            .stdout(io::stderr())
            .spawn()
            .on(&interpreter)?;
        log::debug!("Started {interpreter} for extensions, as process {}", child.id());
        let socket = BufReader::new(ours);
        let mut process = Self {
            child,
            socket,
            line: Vec::new(),
            interpreter,
            borrows,
            jobs: 0,
            shared: Vec::new(),
            leads_group: false,
        };
        let level = log::max_level().as_str().to_lowercase().replace("warn", "warning");
        let sources: Map = SOURCES.iter().copied().collect();
        let greeting = map! { "sources" => sources, "borrows" => borrows, "log_level" => level };
        process.write(&format!("{}\n{BOOT}{}", BOOT.len(), codec::encode(&greeting.into())?));
        Ok(process)
    }

    fn reset(&mut self) -> bool {
        self.jobs += 1;
        let sent = self.send(&list!["reset"].into());
        self.shared.clear();
        sent.is_ok() && matches!(self.listen(GRACE, 64), Heard::Line(line) if line.starts_with(b"[\"ok\""))
    }

    /// Leaves the worker for the next job of this process.
    pub fn keep(self) {
        if self.jobs < MAX_JOBS {
            idle().push(self);
        }
    }

    pub fn send(&mut self, message: &Value) -> Result<()> {
        codec::encode(message).map(|line| self.write(&line))
    }

    /// A worker that can't be written to is of no more use. Listening then tells how it ended.
    fn write(&mut self, text: &str) {
        if self.socket.get_mut().write_all(text.as_bytes()).is_err() {
            self.end();
        }
    }

    pub fn listen(&mut self, patience: Duration, max_bytes: usize) -> Heard {
        let started = Instant::now();
        loop {
            let room = max_bytes.saturating_sub(self.line.len()) as u64;
            match (&mut self.socket).take(room).read_until(b'\n', &mut self.line) {
                Ok(_) if self.line.ends_with(b"\n") => return Heard::Line(std::mem::take(&mut self.line)),
                Ok(_) if self.line.len() >= max_bytes => {
                    self.kill();
                    return Heard::Ended(format!("sent more than {max_bytes} bytes, the limit `text_bytes`"));
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && self.is_running() => {
                    if started.elapsed() >= patience {
                        return Heard::Nothing;
                    }
                }
                _ => return Heard::Ended(self.end()),
            }
        }
    }

    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Has Python raise an exception wherever it is.
    pub fn interrupt(&mut self) {
        if self.is_running() {
            _ = kill(Pid::from_raw(self.child.id().cast_signed()), Signal::SIGUSR1);
        }
    }

    pub fn kill(&mut self) {
        _ = self.child.kill();
    }

    /// Waits for the interpreter, so that its files are written, and says how it ended.
    fn end(&mut self) -> String {
        _ = self.socket.get_ref().shutdown(Shutdown::Both);
        let started = Instant::now();
        while self.is_running() && started.elapsed() < GRACE {
            std::thread::sleep(Duration::from_micros(500));
        }
        self.kill();
        if std::mem::take(&mut self.leads_group) {
            _ = killpg(Pid::from_raw(self.child.id().cast_signed()), Signal::SIGKILL);
        }
        self.child.wait().map_or_else(|error| format!("was lost ({error})"), |status| format!("ended with {status}"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}
