//! Running `gpg` on one home folder and keyring, and reading its status lines.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rocksalt_core::{Dispatch, Error, IoContext, Result, Value, args};
use rocksalt_host::guarded;
use rocksalt_host::{accounts, environment, which};

/// Where the keys are, as a caller says it.
#[derive(Clone, Default)]
pub struct Place {
    pub user: Option<String>,
    pub gnupghome: Option<PathBuf>,
    pub keyring: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Keychain {
    home: PathBuf,
    keyring: Option<PathBuf>,
    /// The uid and gid of the user that was named, if that is not us.
    owner: Option<(u32, u32)>,
}

pub struct Reply {
    pub succeeded: bool,
    pub output: Vec<u8>,
    /// Status lines and messages for people.
    pub log: String,
}

impl Reply {
    /// Each status line, as its keyword and the rest. GnuPG's doc/DETAILS defines them.
    pub fn status(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        let lines = self.log.lines().filter_map(|line| line.strip_prefix("[GNUPG:] "));
        lines.map(|line| line.split_once(' ').unwrap_or((line, "")))
    }

    pub fn find(&self, keyword: &str) -> Option<&str> {
        self.status().find(|(found, _)| *found == keyword).map(|(_, rest)| rest)
    }

    pub fn messages(&self) -> String {
        self.log.lines().filter(|line| !line.starts_with("[GNUPG:] ")).collect::<Vec<_>>().join("\n")
    }
}

/// What `gpg` reads. We open files ourselves, since it may run as a user who can't.
pub enum Input {
    Bytes(Vec<u8>),
    File(PathBuf),
}

impl Input {
    pub const NOTHING: Self = Self::Bytes(Vec::new());

    pub fn either(text: &Value, filename: Option<PathBuf>) -> Result<Self> {
        match text {
            Value::Bytes(bytes) if !bytes.is_empty() => Ok(Self::Bytes(bytes.to_vec())),
            text if text.is_truthy() => Ok(Self::Bytes(text.to_string().into())),
            _ => filename.map(Self::File).ok_or_else(|| Error::invocation("filename or text must be passed.")),
        }
    }

    fn open(&self) -> Result<Box<dyn Read + Send + '_>> {
        Ok(match self {
            Self::Bytes(bytes) => Box::new(&bytes[..]),
            Self::File(path) => Box::new(File::open(path).on(path)?),
        })
    }
}

impl Place {
    /// Makes the home folder if it is missing.
    pub fn open(&self, cx: &dyn Dispatch) -> Result<Keychain> {
        let given = |path: &Option<PathBuf>| path.clone().filter(|path| !path.as_os_str().is_empty());
        let (name, us) = (self.user.as_deref().filter(|name| !name.is_empty()), accounts::current_user());
        let user = match name.map(|name| (name, accounts::user_named(name))) {
            None | Some(("salt", None)) => us.clone(),
            Some((name, None)) => return Err(Error::invocation(format!("User {name} does not exist"))),
            Some((_, user)) => user,
        };
        let user = user.ok_or_else(|| Error::command("The current user has no account"))?;
        let home = match (given(&self.gnupghome), name) {
            (Some(home), _) => home,
            (None, Some("salt")) => {
                PathBuf::from(cx.call("config.get", args!["config_dir"])?.to_string()).join("gpgkeys")
            }
            (None, _) => home_variable(cx, name)?.unwrap_or_else(|| user.dir.join(".gnupg")),
        };
        let ids = (user.uid.as_raw(), user.gid.as_raw());
        given(&self.keyring).iter().chain([&home]).try_for_each(|path| guarded::check(path).on(path))?;
        if !home.exists() {
            cx.call("file.mkdir", args![&home; "user" => ids.0, "group" => ids.1, "mode" => "0700"])?;
        }
        let owner = Some(ids).filter(|_| accounts::is_root() && us.is_none_or(|us| us.uid != user.uid));
        Ok(Keychain { home, keyring: given(&self.keyring), owner })
    }
}

fn home_variable(cx: &dyn Dispatch, user: Option<&str>) -> Result<Option<PathBuf>> {
    let Some(user) = user else { return Ok(environment::get("GNUPGHOME").filter(|it| !it.is_empty()).map(Into::into)) };
    let printed =
        cx.call("cmd.run_stdout", args!["echo -n \"$GNUPGHOME\""; "python_shell" => true, "runas" => user])?;
    Ok(printed.as_str().map(str::trim).filter(|path| path.starts_with('/')).map(Into::into))
}

impl Keychain {
    /// A home folder of our own, for looking at keys without keeping them.
    pub fn scratch(folder: &Path) -> Self {
        Self { home: folder.into(), keyring: None, owner: None }
    }

    /// A user's `gpg.conf` can name programs to run, so root does not use a home that is theirs.
    fn runs_as(&self) -> Option<(u32, u32)> {
        let is_theirs = |uid, path: &Path| fs::metadata(path).is_ok_and(|found| found.uid() == uid);
        self.owner.filter(|&(uid, _)| is_theirs(uid, &self.home))
    }

    /// After a change that root made for a user.
    pub fn hand_over(&self) -> Result<()> {
        fn give(path: &Path, (uid, gid): (u32, u32)) -> Result<()> {
            if fs::symlink_metadata(path).on(path)?.is_dir() {
                fs::read_dir(path).on(path)?.try_for_each(|entry| give(&entry.on(path)?.path(), (uid, gid)))?;
            }
            guarded::lchown(path, Some(uid), Some(gid)).on(path)
        }
        let Some(owner) = self.owner.filter(|_| self.runs_as().is_none()) else { return Ok(()) };
        self.keyring.iter().filter(|path| path.exists()).chain([&self.home]).try_for_each(|path| give(path, owner))
    }

    pub fn run(&self, arguments: &[&str], input: &Input) -> Result<Reply> {
        self.run_unlocking(None, arguments, input)
    }

    /// The passphrase goes before the input, and so never on the command line.
    pub fn run_unlocking(&self, passphrase: Option<&str>, arguments: &[&str], input: &Input) -> Result<Reply> {
        let program = which("gpg").ok_or_else(|| Error::command("Command 'gpg' cannot be found"))?;
        let mut command = Command::new(&program);
        command.env_clear().envs(environment::all()).env("LC_ALL", "C");
        command.args(["--status-fd", "2", "--no-tty", "--no-verbose", "--batch", "--with-colons", "--homedir"]);
        command.arg(&self.home);
        if let Some(keyring) = &self.keyring {
            command.args(["--no-default-keyring", "--keyring"]).arg(keyring);
        }
        if passphrase.is_some() {
            command.args(["--pinentry-mode", "loopback", "--passphrase-fd", "0"]);
        }
        if let Some((uid, gid)) = self.runs_as() {
            command.uid(uid).gid(gid);
        }
        let mut source = Cursor::new(passphrase.map(|it| format!("{it}\n")).unwrap_or_default()).chain(input.open()?);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().on(&program)?;
        let pipe = child.stdin.take();
        let (fed, done) = std::thread::scope(|scope| {
            let feeder = scope.spawn(move || pipe.map(|mut pipe| io::copy(&mut source, &mut pipe)));
            let done = child.wait_with_output();
            (feeder.join().ok().flatten(), done)
        });
        // `gpg` may stop reading early. Any other fault means that it saw only part of the file.
        if let (Some(Err(error)), Input::File(path)) = (fed, input)
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            return Err(error).on(path);
        }
        let done = done.on(&program)?;
        let log = String::from_utf8_lossy(&done.stderr).into();
        Ok(Reply { succeeded: done.status.success(), output: done.stdout, log })
    }
}

/// The pillar's `gpg_passphrase`, if it is `wanted`.
pub fn passphrase(cx: &dyn Dispatch, wanted: bool) -> Result<Option<String>> {
    if !wanted {
        return Ok(None);
    }
    match cx.pillar()?.get("gpg_passphrase").filter(|found| found.is_truthy()).map(Value::to_string) {
        Some(text) if text.contains(['\n', '\r', '\0']) => Err(Error::invocation("gpg_passphrase must be one line")),
        Some(text) => Ok(Some(text)),
        None => Err(Error::invocation("gpg_passphrase not available in pillar.")),
    }
}
