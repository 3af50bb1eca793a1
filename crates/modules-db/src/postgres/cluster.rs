//! Data directories, and Debian's clusters.

use std::path::Path;

use rocksalt_core::args::given;
use rocksalt_core::{Args, Dispatch, Error, IoContext, Map, Result, Value, function, map};
use rocksalt_host::{Tool, accounts, succeeded};

use super::psql::{find_program, run_program};

/// Whether a folder is a data directory.
#[function]
pub fn datadir_exists(name: &Path) -> bool {
    name.join("PG_VERSION").is_file() && name.join("postgresql.conf").is_file()
}

#[derive(Args, Clone)]
pub struct Initdb {
    /// The method of authentication for `pg_hba.conf`.
    #[arg(default = "password")]
    auth: String,
    /// The superuser's name. By default, that of `runas`.
    user: Option<String>,
    /// The superuser's password.
    password: Option<String>,
    #[arg(default = "UTF8")]
    encoding: String,
    locale: Option<String>,
    /// A folder for the write-ahead log.
    waldir: Option<String>,
    #[arg(default)]
    checksums: bool,
    /// The system's user that is to own the files.
    #[arg(default = "postgres")]
    runas: String,
}

/// Makes a data directory with `initdb`. False if it is one already.
#[function]
pub fn datadir_init(cx: &dyn Dispatch, name: &Path, #[arg(flatten)] options: &Initdb) -> Result<bool> {
    if datadir_exists(name) {
        return Ok(false);
    }
    let Initdb { auth, user, password, encoding, locale, waldir, checksums, runas } = options;
    let initdb = find_program(cx, "initdb")?.ok_or_else(|| Error::command("initdb executable not found."))?;
    let mut command = vec![
        initdb.display().to_string(),
        format!("--pgdata={}", name.display()),
        format!("--username={}", user.as_ref().unwrap_or(runas)),
        format!("--auth={auth}"),
        format!("--encoding={encoding}"),
    ];
    command.extend(locale.iter().map(|locale| format!("--locale={locale}")));
    command.extend(waldir.iter().map(|folder| format!("--waldir={folder}")));
    command.extend(checksums.then(|| "--data-checksums".to_owned()));
    let password_file = password.as_ref().map(|password| private_file(password, runas)).transpose()?;
    command.extend(password_file.iter().map(|file| format!("--pwfile={}", file.path().display())));
    Ok(succeeded(&run_program(cx, command, Some(runas), Map::new(), "")?))
}

fn private_file(content: &str, owner: &str) -> Result<tempfile::NamedTempFile> {
    let user = accounts::user_named(owner).ok_or_else(|| Error::command(format!("User '{owner}' is not available")))?;
    let mut file = tempfile::NamedTempFile::new().on(std::env::temp_dir())?;
    std::io::Write::write_all(&mut file, content.as_bytes()).on(file.path())?;
    std::os::unix::fs::fchown(&file, Some(user.uid.as_raw()), None).on(file.path())?;
    Ok(file)
}

#[derive(Args, Clone)]
pub struct Settings {
    pub port: Option<i64>,
    locale: Option<String>,
    encoding: Option<String>,
    pub datadir: Option<String>,
    #[arg(default)]
    allow_group_access: bool,
    #[arg(default)]
    data_checksums: bool,
    /// In megabytes.
    wal_segsize: Option<String>,
}

/// Creates a cluster with `pg_createcluster`, and returns what that printed, or false.
#[function]
pub fn cluster_create(
    cx: &dyn Dispatch,
    version: &str,
    #[arg(default = "main")] name: &str,
    #[arg(flatten)] settings: &Settings,
) -> Result<Value> {
    let done = Tool::new("pg_createcluster")?
        .option("--port", settings.port.filter(|port| *port != 0))
        .option("--locale", given(&settings.locale))
        .option("--encoding", given(&settings.encoding))
        .option("--datadir", given(&settings.datadir))
        .args([version, name, "--"])
        .flag("--allow-group-access", settings.allow_group_access)
        .flag("--data-checksums", settings.data_checksums)
        .option("--wal-segsize", given(&settings.wal_segsize))
        .run(cx)?;
    Ok(if done.succeeded() { done.record().into() } else { false.into() })
}

/// Each cluster by `version/name`.
pub fn clusters(cx: &dyn Dispatch) -> Result<Map> {
    let listing = Tool::new("pg_lsclusters")?.args(["--no-header"]).run(cx)?.stdout;
    let entry = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [version, name, port, status, user, ref datadir @ .., log] => Ok((
            format!("{version}/{name}"),
            map! {
                "port" => port.parse::<i64>().ok(), "status" => status, "user" => user,
                "datadir" => datadir.join(" "), "log" => log,
            },
        )),
        _ => Err(Error::command(format!("pg_lsclusters printed a line that describes no cluster: {line}"))),
    };
    listing.lines().map(entry).collect()
}

/// The clusters, as `version/name`.
#[function]
pub fn cluster_list(
    cx: &dyn Dispatch,
    /// Give each one's port, status, user, data directory and log.
    #[arg(default)]
    verbose: bool,
) -> Result<Value> {
    let clusters = clusters(cx)?;
    Ok(if verbose { clusters.into() } else { clusters.keys().collect() })
}

/// Whether there is such a cluster.
#[function]
pub fn cluster_exists(cx: &dyn Dispatch, version: &str, #[arg(default = "main")] name: &str) -> Result<bool> {
    Ok(clusters(cx)?.contains_key(&format!("{version}/{name}")))
}

/// Removes a cluster with all its data, and returns what `pg_dropcluster` printed.
#[function]
pub fn cluster_remove(
    cx: &dyn Dispatch,
    version: &str,
    #[arg(default = "main")] name: &str,
    /// Stop it first.
    #[arg(default)]
    stop: bool,
) -> Result<Value> {
    let done = Tool::new("pg_dropcluster")?.flag("--stop", stop).args([version, name]).run(cx)?;
    let changes = done.succeeded().then(|| ("changes", format!("Successfully removed cluster {version}/{name}")));
    let mut ret = done.record();
    ret.extend(changes);
    Ok(ret.into())
}
