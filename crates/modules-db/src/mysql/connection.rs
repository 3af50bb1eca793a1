//! The `connection_*` arguments, the `mysql.*` settings and option files, as options for the client.

use std::collections::BTreeMap;

use rocksalt_core::args::given;
use rocksalt_core::{Args, Dispatch, Error, Result, Value};
use rocksalt_host::paths::expand_user;

use crate::setting;

/// Each has a default in a setting: `mysql.host` for `connection_host`, and so on.
#[derive(Args, Clone)]
pub struct Connection {
    #[arg(keyword)]
    connection_host: Option<String>,
    #[arg(keyword)]
    pub connection_user: Option<String>,
    #[arg(keyword)]
    pub connection_pass: Option<String>,
    #[arg(keyword)]
    connection_port: Option<String>,
    #[arg(keyword)]
    pub connection_db: Option<String>,
    #[arg(keyword)]
    connection_unix_socket: Option<String>,
    /// An option file, such as `/etc/mysql/debian.cnf`. With it, the settings are not read.
    #[arg(keyword)]
    connection_default_file: Option<String>,
    /// The file's group. By default, `client`.
    #[arg(keyword)]
    connection_default_group: Option<String>,
    /// Makes no difference: text always travels as UTF-8.
    #[arg(keyword, default)]
    _connection_charset: Value,
    /// Makes no difference.
    #[arg(keyword, default)]
    _connection_use_unicode: Value,
    /// Any of `multi_statements`, `multi_results`, `compress`, `ignore_space` and `local_files`.
    #[arg(keyword, default)]
    client_flags: Value,
}

/// By their names in an option file.
pub type Options = BTreeMap<String, String>;

impl Connection {
    /// Arguments come first, then settings, then the option file.
    pub fn options(&self, cx: &dyn Dispatch) -> Result<Options> {
        let choose = |argument: &Option<String>, name: &str| match argument {
            None if self.connection_default_file.is_none() => setting(cx, &format!("mysql.{name}")),
            _ => Ok(given(argument).map(String::from)),
        };
        let group = choose(&self.connection_default_group, "default_group")?;
        let file =
            choose(&self.connection_default_file, "default_file")?.or(group.as_ref().map(|_| "/etc/my.cnf".into()));
        let mut options = file.map(|file| read_group(&file, group.as_deref().unwrap_or("client"))).unwrap_or_default();
        for (argument, name, option) in [
            (&self.connection_host, "host", "host"),
            (&self.connection_user, "user", "user"),
            (&self.connection_pass, "pass", "password"),
            (&self.connection_port, "port", "port"),
            (&self.connection_db, "db", "database"),
            (&self.connection_unix_socket, "unix_socket", "socket"),
        ] {
            options.extend(choose(argument, name)?.map(|value| (option.to_owned(), value)));
        }
        Ok(options)
    }

    /// The client's switches for `client_flags`.
    pub fn switches(&self) -> Result<Vec<&'static str>> {
        if !self.client_flags.is_none() && self.client_flags.as_list().is_none() {
            return Err(Error::failed("Error: client_flags must be a list."));
        }
        let switch = |flag: &Value| match flag.as_str() {
            Some("multi_statements" | "multi_results") => None,
            Some("compress") => Some(Ok("--compress")),
            Some("ignore_space") => Some(Ok("--ignore-spaces")),
            Some("local_files") => Some(Ok("--local-infile=1")),
            _ => Some(Err(Error::unsupported(format!("the MySQL client flag '{flag}'")))),
        };
        self.client_flags.one_or_many().iter().filter_map(switch).collect()
    }
}

/// The options of a group that say where and how to connect. The client itself can't be told to read just any group.
fn read_group(file: &str, group: &str) -> Options {
    let Ok(content) =
        std::fs::read(&*expand_user(file)).inspect_err(|error| log::warn!("Could not read {file}: {error}"))
    else {
        return Options::new();
    };
    let (mut options, mut inside) = (Options::new(), false);
    for line in String::from_utf8_lossy(&content).trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some(header) = line.strip_prefix('[') {
            inside = header.split(']').next() == Some(group);
        } else if inside && let Some((name, value)) = line.split_once('=') {
            let (name, value) = (name.trim().replace('_', "-"), value.trim());
            let quoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
            let value = quoted.unwrap_or(value);
            let is_ours = ["host", "user", "password", "port", "database", "socket"].contains(&&*name)
                || name.starts_with("ssl-");
            options.extend((is_ours && !value.is_empty()).then(|| (name, value.to_owned())));
        }
    }
    options
}
