//! Signing in to a git server. Secrets reach git in its environment, and never in an argument or a file.

use std::path::Path;

use rocksalt_core::{Error, Result};
use rocksalt_host::files::{self, Access};
use rocksalt_host::process::Process;
use rocksalt_pycompat::{shlex, url};

use crate::Remote;

const CREDENTIAL_HELPER: &str =
    r#"!f() { printf 'username=%s\npassword=%s\n' "$ROCKSALT_GIT_USER" "$ROCKSALT_GIT_PASSWORD"; }; f"#;

/// Answers ssh's question for a key's passphrase, and refuses any other.
const ASK_PASSPHRASE: &str = r#"#!/bin/sh
case $1 in "Enter passphrase"*) printf '%s\n' "$ROCKSALT_GIT_PASSPHRASE" ;; *) exit 1 ;; esac
"#;

/// A web address without its user and password, and those.
pub fn split_credentials(address: &str) -> (String, Option<(String, String)>) {
    if let Some((scheme @ ("http" | "https"), rest)) = address.split_once("://")
        && let Some((given, _)) = rest.split('/').next().unwrap_or(rest).rsplit_once('@')
    {
        let (user, password) = given.split_once(':').unwrap_or((given, ""));
        let bare = format!("{scheme}://{}", &rest[given.len() + 1..]);
        return (bare, Some((url::unquote(user), url::unquote(password))));
    }
    (address.to_owned(), None)
}

/// Where an address's password may go: to its own server, which may send us on to HTTPS.
fn trusted_origins(address: &str) -> Vec<String> {
    let Some((scheme, rest)) = address.split_once("://") else { return Vec::new() };
    let (server, upgrade) = (rest.split('/').next().unwrap_or(rest), (scheme == "http").then_some("https"));
    [scheme].into_iter().chain(upgrade).map(|scheme| format!("{scheme}://{server}")).collect()
}

/// Prepares `git`, before its subcommand is added, and returns the address to give it.
pub fn prepare(git: &mut Process, remote: &Remote, folder: &Path) -> Result<String> {
    let (address, in_address) = split_credentials(&remote.url);
    let configured = remote.options.flag("password").then(|| (remote.text("user"), remote.text("password")));
    if configured.is_some() && address.starts_with("http://") && !remote.options.flag("insecure_auth") {
        let error = Error::invocation(format!("the remote '{}' would get its password unencrypted", remote.shown()));
        return Err(error.hint("use https, or set `insecure_auth: True`"));
    }
    let mut set = |name: &str, value: &str| drop(git.environment.insert(name.into(), value.into()));
    set("GIT_TERMINAL_PROMPT", "0");
    set("GIT_ASKPASS", "");
    set("SSH_ASKPASS_REQUIRE", "force");
    set("SSH_ASKPASS", "/bin/false");
    if !remote.options.flag("ssl_verify") {
        set("GIT_SSL_NO_VERIFY", "1");
    }
    if remote.options.flag("proxy") {
        ["http_proxy", "https_proxy"].into_iter().for_each(|name| set(name, &remote.text("proxy")));
    }
    if remote.options.flag("privkey") {
        set("GIT_SSH_COMMAND", &shlex::join(["ssh", "-o", "IdentitiesOnly=yes", "-i", &remote.text("privkey")]));
    }
    if remote.options.flag("passphrase") {
        let script = folder.join("ask-passphrase");
        files::write(&script, ASK_PASSPHRASE.as_bytes(), Access { mode: Some(0o700), ..Access::default() })?;
        set("SSH_ASKPASS", &script.to_string_lossy());
        set("ROCKSALT_GIT_PASSPHRASE", &remote.text("passphrase"));
    }
    let complete = in_address.clone().filter(|(_, password)| !password.is_empty());
    if let Some((user, password)) = complete.or(configured).or(in_address) {
        set("ROCKSALT_GIT_USER", &user);
        set("ROCKSALT_GIT_PASSWORD", &password);
        // The machine's own helpers would store the password. Without one, they may know it.
        if !password.is_empty() {
            git.arguments.extend(["-c", "credential.helper="].map(String::from));
        }
        // After a redirect, git asks its helpers on behalf of the new server.
        for origin in trusted_origins(&address) {
            git.arguments.extend(["-c".to_owned(), format!("credential.{origin}.helper={CREDENTIAL_HELPER}")]);
        }
    }
    Ok(address)
}
