//! Reading the key pairs of this host and of its users.

use std::fs;
use std::path::Path;

use rocksalt_core::{Dispatch, Error, IoContext, Map, Result, Value, args, function};
use rocksalt_host::accounts;
use rocksalt_pycompat::path::basename;
use rocksalt_pycompat::re::Regex;

use crate::document::Document;

fn content_of(path: &Path) -> Result<String> {
    Ok(Document::read(path)?.text()?.trim().to_owned())
}

/// This host's keys, by type.
#[function]
pub fn host_keys(
    #[arg(default = "/etc/ssh")] keydir: &str,
    #[arg(default = true)] private: bool,
    #[arg(default = true)] certs: bool,
) -> Result<Map> {
    let mut keys = Map::new();
    for entry in fs::read_dir(keydir).on(keydir)? {
        let entry = entry.on(keydir)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some((kind, rest)) = name.strip_prefix("ssh_host_").and_then(|rest| rest.rsplit_once("_key")) else {
            continue;
        };
        let (suffix, wanted) = match rest {
            _ if rest.starts_with("-cert.pub") => ("-cert.pub", certs),
            _ if rest.starts_with(".pub") => (".pub", true),
            _ => ("", private),
        };
        if wanted {
            keys.insert(format!("{kind}{suffix}"), content_of(&entry.path()).unwrap_or_default());
        }
    }
    Ok(keys)
}

/// Users' key pairs, by user and file. `pubfile` and `prvfile` name a file each, or are `False` for none.
#[function]
pub fn user_keys(
    cx: &dyn Dispatch,
    #[arg(default)] user: Value,
    #[arg(default)] pubfile: Value,
    #[arg(default)] prvfile: Value,
) -> Result<Map> {
    let names = |given: &Value, suffix: &str| match given {
        Value::Bool(false) => Vec::new(),
        given if given.is_truthy() => vec![given.to_string()],
        _ => ["rsa", "dsa", "ecdsa", "ed25519"].map(|kind| format!("id_{kind}{suffix}")).to_vec(),
    };
    let names = [names(&pubfile, ".pub"), names(&prvfile, "")].concat();
    let users = if user.is_truthy() { user } else { cx.call("user.list_users", args![])? };
    let keys_of = |user: &Value| {
        let folder = accounts::user_named(&user.to_string())?.dir.join(".ssh");
        let found = names.iter().filter_map(|name| {
            Some((if name.starts_with('/') { basename(name) } else { name }, content_of(&folder.join(name)).ok()?))
        });
        Some((user.clone(), found.collect::<Map>())).filter(|(_, keys)| !keys.is_empty())
    };
    Ok(users.one_or_many().iter().filter_map(keys_of).collect())
}

/// Whether a private key in PEM form needs a passphrase.
#[function]
pub fn key_is_encrypted(key: &str) -> Result<bool> {
    if !Path::new(key).exists() {
        return Err(Error::command(format!("{key} does not exist")));
    }
    let content = content_of(Path::new(key))?;
    if !Regex::new(r"BEGIN (?:\w+\s)*PRIVATE KEY")?.is_match(&content)? {
        return Err(Error::command(format!("{key} is not a private key")));
    }
    Ok(content.contains("ENCRYPTED"))
}
