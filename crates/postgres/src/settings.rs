//! libpq's connection settings: from a URL or by name, then from the environment, the password file and our defaults.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use rocksalt_core::config::with_home;
use rocksalt_core::{Error, IoContext, Result};
use tokio_postgres::Config;

const FROM_ENVIRONMENT: [(&str, &str); 10] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

/// With these, a server that has vanished is noticed within half a minute.
const DEFAULTS: [(&str, &str); 7] = [
    ("host", "/var/run/postgresql"),
    ("application_name", "rocksalt"),
    ("connect_timeout", "5"),
    ("keepalives_idle", "10"),
    ("keepalives_interval", "5"),
    ("keepalives_count", "3"),
    ("tcp_user_timeout", "25000"),
];

/// By libpq's names: `host`, `port`, `dbname`, `user`, `password`, `sslmode` and so on. An empty one is not set.
#[derive(Clone, Default)]
pub struct Settings(BTreeMap<String, String>);

impl<Name: Into<String>, Text: Into<String>> FromIterator<(Name, Text)> for Settings {
    fn from_iter<Pairs: IntoIterator<Item = (Name, Text)>>(pairs: Pairs) -> Self {
        let pairs = pairs.into_iter().map(|(name, text)| (name.into(), text.into()));
        Self(pairs.filter(|(_, text): &(String, String)| !text.is_empty()).collect())
    }
}

fn malformed(why: &str) -> Error {
    Error::invocation(format!("The URL of PostgreSQL {why}"))
}

fn decoded(text: &str) -> Result<String> {
    let text = percent_encoding::percent_decode_str(text).decode_utf8();
    text.map(String::from).map_err(|_| malformed("has escapes that are not UTF-8"))
}

impl Settings {
    /// `postgresql://USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE?NAME=VALUE&...`, where each part may be missing.
    pub fn from_url(url: &str) -> Result<Self> {
        let rest = url.strip_prefix("postgresql://").or(url.strip_prefix("postgres://"));
        let rest = rest.ok_or_else(|| malformed("must start with postgresql://"))?;
        let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        // Part of a password would be taken for a host, and shown.
        if rest.contains('@') {
            return Err(malformed(
                "has an @ after its host: in a password or a value, write %2F, %3F and %40 for /, ? and @",
            ));
        }
        let (account, places) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = account.split_once(':').unwrap_or((account, ""));
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = places.split(',').map(host_and_port).unzip();
        let (hosts, ports, database) = (hosts.join(","), ports.join(","), path.trim_start_matches('/'));
        let mut pairs =
            vec![("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            pairs.push(pair.split_once('=').ok_or_else(|| malformed("has a parameter with no value"))?);
        }
        pairs.into_iter().map(|(name, text)| Ok((decoded(name)?, decoded(text)?))).collect()
    }

    /// Sets what is not set yet.
    pub fn or(mut self, name: &str, text: &str) -> Self {
        if !text.is_empty() {
            self.0.entry(name.to_owned()).or_insert_with(|| text.to_owned());
        }
        self
    }

    pub(crate) fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// The file that a setting names, or else the `usual` one if that is there.
    pub(crate) fn take_file(&mut self, name: &str, usual: &str) -> Option<PathBuf> {
        self.take(name).map(PathBuf::from).or_else(|| Some(with_home(usual)).filter(|file| file.exists()))
    }

    pub(crate) fn completed(mut self) -> Result<Self> {
        for (name, variable) in FROM_ENVIRONMENT {
            self = self.or(name, &std::env::var(variable).unwrap_or_default());
        }
        let address = self.0.get("hostaddr").cloned().unwrap_or_default();
        self = DEFAULTS.into_iter().fold(self.or("host", &address), |settings, (name, text)| settings.or(name, text));
        let Some(file) = self.take_file("passfile", "~/.pgpass").filter(|_| !self.0.contains_key("password")) else {
            return Ok(self);
        };
        if file.metadata().on(&file)?.permissions().mode() & 0o077 != 0 {
            return Err(Error::invocation(format!("The password file {} must have mode 0600", file.display())));
        }
        let password = self.password_in(&std::fs::read_to_string(&file).on(&file)?).unwrap_or_default();
        Ok(self.or("password", &password))
    }

    /// Each line is `HOST:PORT:DATABASE:USER:PASSWORD`, where `*` fits all. Of several hosts, the first counts.
    fn password_in(&self, text: &str) -> Option<String> {
        let first = |name: &str| self.0.get(name)?.split(',').next().filter(|text| !text.is_empty());
        let host = first("host");
        // libpq does this for its usual folder alone, but which that is depends on its build.
        let alias = host.filter(|host| host.starts_with('/')).map(|_| "localhost").or(host);
        let others = [first("port").or(Some("5432")), first("dbname").or(first("user")), first("user")];
        text.lines().filter(|line| !line.starts_with('#')).map(fields).find_map(|line| {
            let [place, port, database, user, password, ..] = &line[..] else { return None };
            let fits = |(field, wanted): (&String, Option<&str>)| field == "*" || Some(&**field) == wanted;
            let is_here = fits((place, host)) || fits((place, alias));
            (is_here && [port, database, user].into_iter().zip(others).all(fits)).then(|| password.clone())
        })
    }

    pub(crate) fn into_config(self) -> Result<Config> {
        let words = self.0.iter().map(|(name, text)| {
            let name = if name == "keepalives_count" { "keepalives_retries" } else { name };
            format!("{name}='{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
        });
        words.collect::<Vec<_>>().join(" ").parse().map_err(|error: postgres::Error| {
            let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            Error::invocation(format!("The settings for PostgreSQL can't be used: {cause}"))
        })
    }
}

fn host_and_port(place: &str) -> (&str, &str) {
    match place.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, port)) => (address, port.trim_start_matches(':')),
        None => place.split_once(':').unwrap_or((place, "")),
    }
}

/// A backslash makes the next character plain.
fn fields(line: &str) -> Vec<String> {
    let (mut done, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => done.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            plain => field.push(plain),
        }
    }
    done.push(field);
    done
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_fits_gives_the_password() {
        let file = "#*:*:*:*:no\ndb:5433:*:salt:no\ndb:5432:fleet:salt\ndb:5432:*:salt:a\\:b\\\\\n*:*:*:*:any";
        let password = |url| Settings::from_url(url).unwrap().password_in(file).unwrap();
        assert_eq!([password("postgres://salt@db/fleet"), password("postgres://me@db/fleet")], ["a:b\\", "any"]);
    }

    #[test]
    fn a_socket_goes_by_its_folder_or_as_localhost() {
        let file = "/run/db:*:*:*:folder\nlocalhost:*:*:*:local";
        let password = |host: &str| Settings::default().or("host", host).password_in(file);
        assert_eq!(["/run/db", "/tmp", "db"].map(password), [Some("folder".into()), Some("local".into()), None]);
    }
}
