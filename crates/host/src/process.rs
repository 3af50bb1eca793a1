//! Running an operator's command: as another user, with its own environment, umask and time limit.

use std::cell::Cell;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, Gid, Pid, Uid};
use rocksalt_core::whole_file::MAX_HELD_BYTES;

use crate::accounts::{self, User};
use crate::environment::Variables;

/// Everything about a process that is yet to start.
#[derive(Default)]
pub struct Process {
    pub program: String,
    pub arguments: Vec<String>,
    /// The whole environment: nothing is inherited.
    pub environment: Variables,
    /// Entered before the user changes. `None` stays where we are.
    pub cwd: Option<PathBuf>,
    pub identity: Option<Identity>,
    pub umask: Option<u32>,
    /// `None` shares our standard input.
    pub stdin: Option<Vec<u8>>,
    pub stderr_to_stdout: bool,
    pub timeout: Option<Duration>,
    /// At the time limit, end only the process itself.
    pub spare_children: bool,
}

/// Whom a process runs as.
#[derive(Clone)]
pub struct Identity {
    uid: Uid,
    gid: Gid,
    groups: Vec<Gid>,
}

impl Identity {
    /// The user with all its groups, and `gid` in place of its primary one.
    pub fn of(user: &User, gid: Option<Gid>) -> Self {
        let groups = accounts::group_ids(user).into_iter().map(Gid::from_raw).collect();
        Self { uid: user.uid, gid: gid.unwrap_or(user.gid), groups }
    }

    fn assume(&self) -> nix::Result<()> {
        unistd::setgid(self.gid)?;
        unistd::setgroups(&self.groups)?;
        unistd::setuid(self.uid)
    }
}

pub struct Ended {
    pub pid: u32,
    /// The exit status, or minus the signal. `None` if the time ran out.
    pub retcode: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

thread_local! {
    static TIME_LIMIT: Cell<Option<Duration>> = const { Cell::new(None) };
}

/// Does `work`, in which a program with no time limit of its own gets this one. To reach it is an error.
pub fn with_time_limit<T>(limit: Duration, work: impl FnOnce() -> T) -> T {
    let outer = TIME_LIMIT.replace(Some(limit));
    let result = work();
    TIME_LIMIT.set(outer);
    result
}

/// That of [`with_time_limit`], if this thread is within it.
pub fn time_limit() -> Option<Duration> {
    TIME_LIMIT.get()
}

impl Process {
    /// Waits until the process has ended and its output is closed.
    pub fn run(self) -> io::Result<Ended> {
        let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
        let mut child = {
            // Our ends of the pipes close with this block.
            let (mut command, to_stderr) = (self.command(), to_stderr);
            command.stderr(if self.stderr_to_stdout { to_stdout.try_clone()? } else { to_stderr }).stdout(to_stdout);
            if self.stdin.is_some() {
                command.stdin(Stdio::piped());
            }
            if self.timeout.or(time_limit()).is_some() && !self.spare_children {
                command.process_group(0);
            }
            command.spawn()?
        };
        if let Some((mut pipe, input)) = child.stdin.take().zip(self.stdin) {
            // A process is free to leave its input unread.
            thread::spawn(move || drop(pipe.write_all(&input)));
        }
        collect(child, [stdout, stderr], self.timeout, self.spare_children)
    }

    /// Leaves the process running, with our input and output, and returns its id.
    pub fn start(self) -> io::Result<u32> {
        let mut child = self.command().spawn()?;
        let pid = child.id();
        thread::spawn(move || drop(child.wait()));
        Ok(pid)
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env_clear().envs(&self.environment);
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        // Without a hook, the faster `posix_spawn` does the work.
        if self.identity.is_some() || self.umask.is_some() {
            prepare_child(&mut command, self.identity.clone(), self.umask.map(Mode::from_bits_truncate));
        }
        command
    }
}

#[allow(unsafe_code)]
fn prepare_child(command: &mut Command, identity: Option<Identity>, mask: Option<Mode>) {
    let prepare = move || {
        mask.map(umask);
        Ok(identity.as_ref().map_or(Ok(()), Identity::assume)?)
    };
    // SAFETY: between fork and exec, the hook only makes system calls on data that was prepared before.
    unsafe { command.pre_exec(prepare) };
}

/// Reads a child's output and errors, and waits for it.
pub(crate) fn collect(
    mut child: Child,
    pipes: [PipeReader; 2],
    timeout: Option<Duration>,
    spare_children: bool,
) -> io::Result<Ended> {
    let deadline = timeout.or(time_limit()).and_then(|timeout| Instant::now().checked_add(timeout));
    let mut streams = pipes.map(Stream::new);
    let is_drained = drain(&mut streams, deadline).or_else(|error| end(&mut child, spare_children).and(Err(error)))?;
    let status = if is_drained { wait(&mut child, deadline)? } else { None };
    if status.is_none() {
        end(&mut child, spare_children)?;
        if let (None, Some(limit)) = (timeout, time_limit()) {
            let complaint =
                format!("No end after {} seconds, which is `rocksalt_external_timeout`", limit.as_secs_f64());
            return Err(io::Error::new(io::ErrorKind::TimedOut, complaint));
        }
    }
    let [stdout, stderr] = streams.map(|stream| stream.read);
    Ok(Ended { pid: child.id(), retcode: status.map(retcode), stdout, stderr })
}

fn retcode(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| -signal)).unwrap_or(1)
}

struct Stream {
    /// `None` once it is closed.
    pipe: Option<PipeReader>,
    read: Vec<u8>,
}

impl Stream {
    fn new(pipe: PipeReader) -> Self {
        Self { pipe: Some(pipe), read: Vec::new() }
    }

    fn read_some(&mut self) -> io::Result<()> {
        let mut buffer = [0; 1 << 14];
        match self.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))? {
            0 => self.pipe = None,
            length if self.read.len() + length >= MAX_HELD_BYTES => {
                return Err(io::Error::other("Ended, since its output reached the limit of 1 GiB"));
            }
            length => self.read.extend_from_slice(&buffer[..length]),
        }
        Ok(())
    }
}

/// Reads the streams to their ends. False if the deadline came first.
fn drain(streams: &mut [Stream], deadline: Option<Instant>) -> io::Result<bool> {
    loop {
        let pipes = streams.iter().filter_map(|stream| stream.pipe.as_ref());
        let mut open: Vec<_> = pipes.map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN)).collect();
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if open.is_empty() || left == Some(Duration::ZERO) {
            return Ok(open.is_empty());
        }
        match poll(&mut open, left.map_or(PollTimeout::NONE, |left| left.try_into().unwrap_or(PollTimeout::MAX))) {
            Err(nix::Error::EINTR) => continue,
            polled => polled?,
        };
        let ready: Vec<bool> = open.iter().map(|pipe| pipe.any().unwrap_or(true)).collect();
        for (stream, ready) in streams.iter_mut().filter(|stream| stream.pipe.is_some()).zip(ready) {
            if ready {
                stream.read_some()?;
            }
        }
    }
}

fn wait(child: &mut Child, deadline: Option<Instant>) -> io::Result<Option<ExitStatus>> {
    let Some(deadline) = deadline else { return child.wait().map(Some) };
    let mut pause = Duration::from_micros(100);
    loop {
        let status = child.try_wait()?;
        if status.is_some() || Instant::now() >= deadline {
            return Ok(status);
        }
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}

/// A process that has exited left its children behind on purpose, so they stay.
fn end(child: &mut Child, spare_children: bool) -> io::Result<()> {
    if child.try_wait()?.is_none() {
        if spare_children || killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL).is_err() {
            child.kill()?;
        }
        child.wait()?;
    }
    Ok(())
}

/// Does `work` with another file creation mask. All threads share the mask.
pub fn with_umask<T>(mask: Option<u32>, work: impl FnOnce() -> T) -> T {
    let outer = mask.map(Mode::from_bits_truncate).map(umask);
    let result = work();
    outer.map(umask);
    result
}

/// Read from `/proc`, since the system call can't tell it without changing it for every thread.
pub fn umask_now() -> Option<u32> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix("Umask:"))?.trim(), 8).ok()
}

/// The arguments of a living process, each followed by a NUL.
pub fn command_line_of(pid: i64) -> Option<String> {
    std::fs::read(format!("/proc/{pid}/cmdline")).ok().map(|line| String::from_utf8_lossy(&line).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Process {
        let arguments = vec!["-c".into(), script.into()];
        Process { program: "/bin/sh".into(), arguments, environment: crate::environment::all(), ..Process::default() }
    }

    #[test]
    fn more_than_a_pipe_holds_goes_in_and_out() {
        let input = vec![b'x'; 1 << 20];
        let ended = Process { stdin: Some(input.clone()), ..shell("cat; echo late >&2; exit 3") }.run().unwrap();
        assert_eq!((ended.retcode, ended.stdout, ended.stderr), (Some(3), input, b"late\n".to_vec()));
    }

    #[test]
    fn merged_streams_keep_their_order() {
        let process = Process { stderr_to_stdout: true, umask: Some(0o27), ..shell("echo a; echo b >&2; umask") };
        assert_eq!(process.run().unwrap().stdout, b"a\nb\n0027\n");
    }

    #[test]
    fn an_outer_time_limit_is_an_error_and_yields_to_a_programs_own() {
        with_time_limit(Duration::from_millis(20), || {
            assert_eq!(shell("sleep 60").run().err().unwrap().kind(), io::ErrorKind::TimedOut);
            assert!(crate::Program::new("sleep").arg("60").run().is_err());
            let patient = Process { timeout: Some(Duration::from_secs(60)), ..shell("sleep 0.1") };
            assert_eq!(patient.run().unwrap().retcode, Some(0));
        });
        assert_eq!(time_limit(), None);
    }

    #[test]
    fn the_time_limit_holds_after_the_output_is_closed() {
        let process = Process { timeout: Some(Duration::from_millis(20)), ..shell("exec sleep 60 >&- 2>&-") };
        assert_eq!(process.run().unwrap().retcode, None);
    }
}
