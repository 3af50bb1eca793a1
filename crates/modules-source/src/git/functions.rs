//! The `git` functions that change a repository.

use rocksalt_core::{Args, Dispatch, Error, Map, Result, Value, function};

use super::queries::remote_get;
use super::runner::{Account, Git, HttpsLogin, Words};

#[derive(Args, Default)]
pub struct Options {
    /// Options for the subcommand.
    #[arg(default)]
    opts: Words,
    /// Options for `git` itself.
    #[arg(default)]
    git_opts: Words,
    #[arg(flatten)]
    account: Account,
}

impl Options {
    pub fn git<'a>(&'a self, cx: &'a dyn Dispatch, cwd: &'a str) -> Git<'a> {
        Git::new(cx, &self.account, Some(cwd)).with_options(&self.git_opts)
    }

    /// `opts`, with words before and after.
    pub fn between<'a>(&'a self, before: &[&'a str], after: &[&'a str]) -> Vec<&'a str> {
        before.iter().copied().chain(self.opts.iter()).chain(after.iter().copied()).collect()
    }

    pub fn has_any(&self, options: &[&str]) -> bool {
        self.opts.iter().any(|option| options.contains(&option))
    }
}

#[derive(Args)]
pub struct Keys {
    /// A private key for SSH, or several to try in turn.
    #[arg(default)]
    identity: Vec<String>,
    /// The environment of a key under `salt://`.
    #[arg(keyword, default = "base")]
    saltenv: String,
}

impl Keys {
    pub fn lend<'a>(&'a self, git: Git<'a>) -> Git<'a> {
        git.identified(&self.identity, &self.saltenv)
    }
}

#[derive(Args)]
pub struct Remote {
    #[arg(flatten)]
    pub keys: Keys,
    #[arg(flatten)]
    pub login: HttpsLogin,
}

/// A list, or one string with commas.
pub fn comma_list(given: &Value) -> Vec<String> {
    match given.as_str() {
        Some(text) => text.split(',').map(String::from).collect(),
        None => given.one_or_many().iter().map(Value::to_string).collect(),
    }
}

/// Runs `git add`.
#[function]
pub fn add(cx: &dyn Dispatch, cwd: &str, filename: &str, #[arg(flatten)] options: Options) -> Result<String> {
    options.git(cx, cwd).run(&options.between(&["add", "--verbose"], &["--", filename]))
}

/// Runs `git branch`.
#[function]
pub fn branch(cx: &dyn Dispatch, cwd: &str, name: Option<String>, #[arg(flatten)] options: Options) -> Result<bool> {
    options.git(cx, cwd).run(&options.between(&["branch"], name.as_deref().as_slice())).map(|_| true)
}

/// Runs `git checkout`.
#[function]
pub fn checkout(
    cx: &dyn Dispatch,
    cwd: &str,
    rev: Option<String>,
    #[arg(default)] force: bool,
    #[arg(flatten)] options: Options,
) -> Result<String> {
    if rev.is_none() && !options.has_any(&["-b", "-B"]) {
        return Err(Error::invocation("'rev' argument is required unless -b or -B in opts"));
    }
    let head = [&["checkout"], force.then_some("--force").as_slice()].concat();
    options.git(cx, cwd).mixed().run(&options.between(&head, rev.as_deref().as_slice()))
}

/// Clones `url` into `cwd`, or into the folder `name` below it.
#[function]
pub fn clone(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default)] url: &str,
    name: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] access: Remote,
) -> Result<bool> {
    if url.is_empty() {
        return Err(Error::invocation("Missing 'url' argument"));
    }
    let folder = name.map_or_else(|| cwd.to_owned(), |name| rocksalt_pycompat::path::join(cwd, &name));
    let git = access.keys.lend(options.git(cx, &folder));
    git.clone_from(&access.login.added_to(url)?, &options.between(&[], &[])).map(|()| true)
}

/// Runs `git commit`.
#[function]
pub fn commit(
    cx: &dyn Dispatch,
    cwd: &str,
    message: &str,
    #[arg(flatten)] options: Options,
    filename: Option<String>,
) -> Result<String> {
    let paths: Vec<_> = filename.iter().flat_map(|name| ["--", name]).collect();
    options.git(cx, cwd).run(&options.between(&["commit", "-m", message], &paths))
}

/// Puts files back as the index has them.
#[function]
pub fn discard_local_changes(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default = ".")] path: &str,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    Git::new(cx, &account, Some(cwd)).mixed().run(&["checkout", "--", path])
}

/// Runs `git fetch`, and returns the references that changed.
#[function]
pub fn fetch(
    cx: &dyn Dispatch,
    cwd: &str,
    remote: Option<String>,
    #[arg(default)] force: bool,
    #[arg(default)] refspecs: Value,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] keys: Keys,
) -> Result<Map> {
    let refspecs = comma_list(&refspecs);
    let tail: Vec<_> = remote.iter().chain(&refspecs).map(String::as_str).collect();
    keys.lend(options.git(cx, cwd)).fetch(&options.between(force.then_some("--force").as_slice(), &tail))
}

#[derive(Args)]
pub struct Layout {
    /// A folder whose content the new repository starts with.
    pub template: Option<String>,
    /// Where the repository goes, in place of `.git`.
    pub separate_git_dir: Option<String>,
    /// Who may write to the repository, as `git init --shared` takes it.
    #[arg(default)]
    shared: Value,
}

impl Layout {
    pub fn initialize(&self, git: Git<'_>, bare: bool, opts: &[&str]) -> Result<String> {
        let shared = match &self.shared {
            Value::None => None,
            // YAML has dropped the leading zero of a mode.
            Value::Int(mode) => Some(format!("0{mode}")),
            other => Some(other.to_string().to_lowercase()),
        };
        let valued = [("template", &self.template), ("separate-git-dir", &self.separate_git_dir), ("shared", &shared)];
        let valued: Vec<_> =
            valued.iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?))).collect();
        let folder = git.checked_folder()?.unwrap_or_default();
        let words = ["init"].into_iter().chain(bare.then_some("--bare")).chain(valued.iter().map(String::as_str));
        Git { cwd: None, ..git }.run(&words.chain(opts.iter().copied()).chain([folder.as_str()]).collect::<Vec<_>>())
    }
}

/// Runs `git init`.
#[function]
pub fn init(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default)] bare: bool,
    #[arg(flatten)] layout: Layout,
    #[arg(flatten)] options: Options,
) -> Result<String> {
    layout.initialize(options.git(cx, cwd), bare, &options.between(&[], &[]))
}

/// Runs `git merge`.
#[function]
pub fn merge(
    cx: &dyn Dispatch,
    cwd: &str,
    rev: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] keys: Keys,
) -> Result<String> {
    keys.lend(options.git(cx, cwd)).run(&options.between(&["merge"], rev.as_deref().as_slice()))
}

/// Runs `git pull`.
#[function]
pub fn pull(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] keys: Keys,
) -> Result<String> {
    keys.lend(options.git(cx, cwd)).run(&options.between(&["pull"], &[]))
}

/// Runs `git push`.
#[function]
pub fn push(
    cx: &dyn Dispatch,
    cwd: &str,
    remote: Option<String>,
    r#ref: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] keys: Keys,
) -> Result<String> {
    let tail: Vec<_> = remote.as_deref().into_iter().chain(r#ref.as_deref()).collect();
    keys.lend(options.git(cx, cwd)).run(&options.between(&["push"], &tail))
}

/// Sets the addresses of a remote, and returns them.
#[function]
pub fn remote_set(
    cx: &dyn Dispatch,
    cwd: &str,
    url: &str,
    #[arg(default = "origin")] remote: &str,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] login: HttpsLogin,
    push_url: Option<String>,
    push_https_user: Option<String>,
    push_https_pass: Option<String>,
) -> Result<Value> {
    let push_login = HttpsLogin { https_user: push_https_user, https_pass: push_https_pass };
    let (git, push_url) =
        (Git::new(cx, &account, Some(cwd)), push_url.map(|url| push_login.added_to(&url)).transpose()?);
    git.set_remote(remote, &login.added_to(url)?)?;
    push_url.map(|url| git.run(&["remote", "set-url", "--push", "--", remote, &url])).transpose()?;
    remote_get(cx, cwd, remote, account, true)
}

/// Runs `git reset`.
#[function]
pub fn reset(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] keys: Keys,
) -> Result<String> {
    keys.lend(options.git(cx, cwd)).run(&options.between(&["reset"], &[]))
}

/// Runs `git rm`.
#[function]
pub fn rm(cx: &dyn Dispatch, cwd: &str, filename: &str, #[arg(flatten)] options: Options) -> Result<String> {
    options.git(cx, cwd).run(&options.between(&["rm"], &["--", filename]))
}

/// Runs `git stash`.
#[function]
pub fn stash(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default = "save")] action: &str,
    #[arg(flatten)] options: Options,
) -> Result<String> {
    options.git(cx, cwd).run(&options.between(&["stash", action], &[]))
}

/// Runs `git submodule`.
#[function]
pub fn submodule(
    cx: &dyn Dispatch,
    cwd: &str,
    command: &str,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] keys: Keys,
) -> Result<String> {
    keys.lend(options.git(cx, cwd)).run(&options.between(&["submodule", command], &[]))
}

/// Reads a symbolic reference, or with `value` sets it.
#[function]
pub fn symbolic_ref(
    cx: &dyn Dispatch,
    cwd: &str,
    r#ref: &str,
    value: Option<String>,
    #[arg(flatten)] options: Options,
) -> Result<String> {
    if value.is_some() && options.has_any(&["-d", "--delete"]) {
        return Err(Error::invocation("Value cannot be set for symbolic ref if -d/--delete is included in opts"));
    }
    options.git(cx, cwd).run(&options.between(&["symbolic-ref"], &[&[r#ref], value.as_deref().as_slice()].concat()))
}

/// Runs `git tag`. With a `message`, the tag is annotated.
#[function]
pub fn tag(
    cx: &dyn Dispatch,
    cwd: &str,
    name: &str,
    #[arg(default = "HEAD")] r#ref: &str,
    message: Option<String>,
    #[arg(flatten)] options: Options,
) -> Result<String> {
    if options.opts.iter().any(|option| option == "-m" || option.contains("--message")) {
        return Err(Error::invocation("Tag messages must be passed in the \"message\" argument"));
    }
    let head: Vec<_> = ["tag"].into_iter().chain(message.iter().flat_map(|message| ["-a", "-m", message])).collect();
    let target = (!options.has_any(&["-d", "--delete"])).then_some(r#ref);
    let mut words = options.between(&head, &[&[name], target.as_slice()].concat());
    // Without a message, these would start an editor.
    words.retain(|word| message.is_some() || !matches!(*word, "-a" | "--annotate"));
    options.git(cx, cwd).mixed().run(&words)
}
