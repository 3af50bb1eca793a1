//! Commands in another root.

use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rocksalt_core::args::given;
use rocksalt_core::{Dispatch, Error, IoContext, Map, Result, Value, function};
use rocksalt_host::Program;
use rocksalt_pycompat::shlex;

use super::execute::{as_line, execute};
use super::options::Options;

/// Runs a command under `root`, with `/dev`, `/proc` and `/sys` mounted there. What it leaves running is ended.
#[function(lenient)]
pub fn run_chroot(
    cx: &dyn Dispatch,
    root: &Path,
    cmd: &Value,
    #[arg(flatten)] options: Options,
    /// Folders to bind at the same paths under `root`.
    #[arg(keyword, default)]
    binds: Vec<PathBuf>,
) -> Result<Map> {
    let root = root.canonicalize().on(root)?;
    if root == Path::new("/") {
        return Err(Error::invocation("'root' must be another folder than /"));
    }
    let _mounts = Mounts::under(&root, &binds);
    let earlier = processes_under(&root);
    let user = given(&options.runas).map(|user| format!("--userspec={user}:{}", given(&options.group).unwrap_or("")));
    let shell = if root.join("bin/bash").is_file() { "/bin/bash" } else { "/bin/sh" };
    let rest = [root.to_string_lossy().into_owned(), shell.into(), "-c".into(), as_line(cmd)];
    let line = shlex::join(["chroot".into()].into_iter().chain(user).chain(rest));
    let done = execute(cx, &line.into(), &Options { runas: Some(String::new()), group: None, ..options });
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let left: Vec<_> = processes_under(&root).into_iter().filter(|pid| !earlier.contains(pid)).collect();
        if left.into_iter().filter(|&pid| kill(pid, signal).is_ok()).count() > 0 {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
    }
    Ok(done?.into_map())
}

fn processes_under(root: &Path) -> Vec<Pid> {
    let inside = |entry: &fs::DirEntry| fs::read_link(entry.path().join("root")).is_ok_and(|own| own.starts_with(root));
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten().filter(inside);
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw).collect()
}

/// Mount points, which are unmounted when this is dropped.
struct Mounts(Vec<PathBuf>);

impl Mounts {
    /// As in Salt, the command runs even where a mount fails.
    fn under(root: &Path, binds: &[PathBuf]) -> Self {
        let kernel = [("devtmpfs", "dev"), ("proc", "proc"), ("sysfs", "sys")]
            .map(|(kind, folder)| (["-t", kind], Path::new(kind), root.join(folder)));
        let bound =
            binds.iter().map(|path| (["-o", "bind"], &**path, root.join(path.strip_prefix("/").unwrap_or(path))));
        let mount = |(flags, source, target): ([&str; 2], &Path, PathBuf)| {
            let mounted = Program::new("mount").args(flags).arg("--").arg(source).arg(&target).output();
            mounted.inspect_err(|error| log::warn!("{error}")).ok().map(|_| target)
        };
        Self(kernel.into_iter().chain(bound).filter_map(mount).collect())
    }
}

impl Drop for Mounts {
    fn drop(&mut self) {
        for target in self.0.iter().rev() {
            if let Err(error) = Program::new("umount").arg(target).output() {
                log::error!("{error}");
            }
        }
    }
}
