//! What the daemons share: their options, the pid file, their user, signals and systemd.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown, lchown};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use clap::Args;
use rocksalt_core::{Config, Error, IoContext, Result, map};
use rocksalt_host::{accounts, files};
use rocksalt_runtime::Reporter;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::command_line::{self, Common, Side};
use crate::logging;

/// Tells the copy that `--daemon` starts that it is that copy.
const DETACHED: &str = "--detached";

#[derive(Args)]
pub struct DaemonOptions {
    /// Go into the background
    #[arg(short, long)]
    daemon: bool,
    #[arg(long, hide = true)]
    detached: bool,
    /// The user to run as
    #[arg(short, long)]
    user: Option<String>,
    /// Where to keep the process id
    #[arg(long, value_name = "FILE")]
    pid_file: Option<PathBuf>,
    // There is no wrapper process to do without.
    #[arg(long, hide = true)]
    disable_keepalive: bool,
    #[command(flatten)]
    pub common: Common,
}

/// A daemon that has its folders, its pid file and its user. Dropping it gives up the pid file.
pub struct Daemon {
    pub config: Config,
    pub reporter: Arc<Reporter>,
    title: &'static str,
    pid_file: File,
    signals: Option<Signals>,
}

impl Daemon {
    /// `None` in a process that has only started the daemon in the background, and is to exit.
    pub fn start(side: Side, options: &DaemonOptions) -> Result<Option<Self>> {
        let (program, title) = match side {
            Side::Minion => ("salt-minion", "Minion"),
            Side::Master => ("salt-master", "Master"),
            Side::Api => ("salt-api", "SaltAPI"),
        };
        let mut settings = options.common.settings(program)?;
        settings.extend(options.user.as_ref().map(|user| ("user", user)));
        let (mut config, reporter) = command_line::configure(side, settings)?;
        config.update(&map! { "daemon" => options.daemon });
        config.extend(options.pid_file.as_ref().map(command_line::absolute).transpose()?.map(|file| ("pidfile", file)));
        let pid_file = claim(&config.path("pidfile"), program)?;
        if options.daemon && !options.detached {
            drop(pid_file);
            return detach().map(|()| None);
        }
        if options.detached {
            nix::unistd::setsid().on("a new session")?;
        }
        // Or the programs that we start would take themselves for the service, and speak to systemd in its name.
        rocksalt_host::environment::set("NOTIFY_SOCKET", None);
        // From here on a signal waits for `on_stop`, and does not end the process.
        let signals = Some(Signals::new([SIGTERM, SIGINT, SIGHUP]).on("signal handlers")?);
        pid_file.set_len(0).and_then(|()| write!(&pid_file, "{}", std::process::id())).on(config.path("pidfile"))?;
        prepare_folders(&config, &pid_file)?;
        command_line::become_user(&config)?;
        Ok(Some(Self { config, reporter, title, pid_file, signals }))
    }

    /// Runs the master or the API. `server` is given what to call once it serves, with the means to stop it.
    pub fn serve(
        side: Side,
        options: &DaemonOptions,
        server: impl FnOnce(Config, &mut dyn FnMut(Box<dyn FnOnce() + Send>)) -> Result<()>,
    ) -> Result<u8> {
        let Some(mut daemon) = Self::start(side, options)? else { return Ok(0) };
        let served = server(daemon.config.clone(), &mut |stop| {
            daemon.on_stop(stop);
            Self::ready();
        });
        // In the background there is no terminal to tell.
        Ok(served.map_err(|error| daemon.reporter.report(error.diagnostic())).map_or(1, |()| 0))
    }

    /// Calls `stop` on another thread when the daemon is asked to end.
    pub fn on_stop(&mut self, stop: impl FnOnce() + Send + 'static) {
        let (Some(mut signals), title) = (self.signals.take(), self.title) else { return };
        std::thread::spawn(move || {
            // The log follows a rotation by itself, so a hang-up means nothing.
            let signal = signals.forever().find(|signal| *signal != SIGHUP);
            log::warn!("{title} received a {}. Exiting.", if signal == Some(SIGINT) { "SIGINT" } else { "SIGTERM" });
            let _ = sd_notify::notify(false, &[sd_notify::NotifyState::Stopping]);
            stop();
        });
    }

    /// Tells systemd, if that started us, that the daemon now serves.
    pub fn ready() {
        if let Err(error) = sd_notify::notify(false, &[sd_notify::NotifyState::Ready]) {
            log::warn!("Could not notify systemd: {error}");
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // A daemon that gave up root may empty the file, but not remove it.
        let _ = fs::remove_file(self.config.path("pidfile")).or_else(|_| self.pid_file.set_len(0));
    }
}

/// Locks the pid file, unless it names a daemon that still runs, be that ours or Salt's.
fn claim(path: &Path, program: &str) -> Result<File> {
    path.parent().map(files::create_dirs).transpose()?;
    let file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o644).open(path).on(path)?;
    let pid = fs::read_to_string(path).ok().and_then(|text| text.trim().parse::<u32>().ok());
    let command_line =
        pid.filter(|pid| *pid != std::process::id()).and_then(|pid| fs::read(format!("/proc/{pid}/cmdline")).ok());
    let is_salt = command_line.is_some_and(|words| String::from_utf8_lossy(&words).contains(program));
    if is_salt || file.try_lock().is_err() {
        return Err(Error::command(format!("An instance is already running. Exiting the {program}"))
            .cause(format!("{} names it", path.display())));
    }
    Ok(file)
}

/// A process with threads can't fork safely, so the daemon is this program started again.
fn detach() -> Result<()> {
    use std::os::unix::process::CommandExt;
    let (program, mut words) = (std::env::current_exe().on("/proc/self/exe")?, std::env::args_os());
    let mut command = Command::new(&program);
    command.arg0(words.next().unwrap_or_default()).args(words).arg(DETACHED);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop).on(program)
}

/// Makes the daemon's folders and log file, and gives them to its user.
fn prepare_folders(config: &Config, pid_file: &File) -> Result<()> {
    let folders = ["pki_dir", "cachedir", "sock_dir"].map(|key| config.path(key));
    files::create_private_dir(&folders[0])?;
    folders.iter().try_for_each(|folder| files::create_dirs(folder))?;

    let log_file = logging::open_file();
    let user = accounts::user_named(config.str("user").unwrap_or_default());
    let Some(user) = user.filter(|user| accounts::is_root() && !user.uid.is_root() && config.flag("verify_env")) else {
        return Ok(());
    };
    let (uid, gid) = (user.uid.as_raw(), user.gid.as_raw());
    fchown(pid_file, Some(uid), Some(gid)).on(config.path("pidfile"))?;
    let log_folder =
        log_file.as_ref().and_then(|file| file.parent()).filter(|folder| folder.ends_with("salt")).map(Path::to_owned);
    let walks = folders.iter().flat_map(walkdir::WalkDir::new).flatten().map(walkdir::DirEntry::into_path);
    for path in walks.chain(log_file).chain(log_folder) {
        // A second name for a file may be the user's way to one of root's.
        let found = fs::symlink_metadata(&path).on(&path)?;
        if found.uid() != uid && (found.is_dir() || found.nlink() == 1) {
            lchown(&path, Some(uid), Some(gid)).on(&path)?;
        }
    }
    Ok(())
}
