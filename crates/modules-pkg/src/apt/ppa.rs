//! Ubuntu's personal package archives on Launchpad.

use std::path::PathBuf;

use rocksalt_core::args::given;
use rocksalt_core::{Dispatch, Error, IoContext, Result, Value, map};
use rocksalt_host::which;
use rocksalt_pycompat::json;

use super::keys::proxy_url;
use super::repos::Settings;
use super::sources::{Line, PARTS};
use crate::call::Call;
use crate::package;

pub struct Ppa {
    owner: String,
    name: String,
    dist: String,
}

impl Ppa {
    /// Reads `ppa:owner/name`. `None` for other text, and on systems that have no PPAs.
    pub fn parse(cx: &dyn Dispatch, repo: &str) -> Result<Option<Self>> {
        let has_ppas = || cx.grain("os").is_some_and(|os| matches!(os.as_str(), Some("Ubuntu" | "Mint" | "neon")));
        let Some(archive) = repo.strip_prefix("ppa:").filter(|_| has_ppas()) else { return Ok(None) };
        let is_name =
            |part: &str| !part.is_empty() && part.chars().all(|sign| sign.is_alphanumeric() || "+-._".contains(sign));
        let (owner, name) = archive.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name)).ok_or_else(|| {
            Error::command(format!(
                "Unable to get PPA info from argument. Expected format \"<PPA_OWNER>/<PPA_NAME>\" (e.g. saltstack/salt) \
                 not found.  Received '{archive}' instead."
            ))
        })?;
        Ok(Some(Self {
            owner: owner.into(),
            name: name.into(),
            dist: cx.grain("oscodename").unwrap_or_default().to_string(),
        }))
    }

    pub fn line(&self, credentials: Option<&str>) -> Line {
        let Self { owner, name, dist } = self;
        let uri = match credentials {
            Some(credentials) => format!("https://{credentials}@private-ppa.launchpad.net/{owner}/{name}/ubuntu"),
            None => format!("http://ppa.launchpad.net/{owner}/{name}/ubuntu"),
        };
        Line { kind: "deb".into(), uri, dist: dist.clone(), comps: vec!["main".into()], ..Line::default() }
    }

    pub fn file(&self) -> PathBuf {
        format!("{PARTS}/{}-{}-{}.list", self.owner, self.name, self.dist).into()
    }

    /// Whether [`Ppa::add`] can do the work.
    pub fn has_own_tool(&self, settings: &Settings) -> bool {
        given(&settings.ppa_auth).is_none() && which("apt-add-repository").is_some()
    }

    pub fn add(&self, cx: &dyn Dispatch) -> Result<()> {
        let archive = format!("{}/{}", self.owner, self.name);
        let proxy = proxy_url(cx)?.map(|url| map! { "http_proxy" => &url, "https_proxy" => &url });
        let call = Call::new(cx, "apt-add-repository").args(["-y", &format!("ppa:{archive}")]).env(&proxy.into());
        call.output(&format!("Unable to add PPA '{archive}'. ")).map(drop)
    }

    /// Fills in the file and the key, with Launchpad's help.
    pub fn complete(&self, cx: &dyn Dispatch, settings: &mut Settings) -> Result<()> {
        let Self { owner, name, .. } = self;
        settings.file.get_or_insert_with(|| self.file().to_string_lossy().into_owned());
        settings.key.keyserver.get_or_insert_with(|| "keyserver.ubuntu.com".into());
        match given(&settings.ppa_auth) {
            None => settings.key.keyid = vec![self.fingerprint(cx)?.into()],
            Some(_) if settings.key.keyid.is_empty() => {
                return Err(Error::command(format!("Private PPAs require a keyid to be specified: {owner}/{name}")));
            }
            Some(_) => {}
        }
        Ok(())
    }

    pub fn fingerprint(&self, cx: &dyn Dispatch) -> Result<String> {
        let Self { owner, name, .. } = self;
        let unknown = |cause: &str| Error::command(format!("Launchpad does not know about {owner}/{name}: {cause}"));
        let address = format!("https://launchpad.net/api/1.0/~{owner}/+archive/{name}");
        let file = package::fetch(cx, &address, "base", true).map_err(|error| unknown(error.message()))?;
        let file = file.ok_or_else(|| unknown("there is no such archive"))?;
        let answer =
            json::loads(&std::fs::read_to_string(&file).on(&file)?).map_err(|_| unknown("its answer is no JSON"))?;
        answer.get("signing_key_fingerprint").and_then(Value::as_str).map(String::from).ok_or_else(|| {
            Error::command(format!(
                "Launchpad knows about {owner}/{name} but did not return a fingerprint. Please set keyid manually"
            ))
        })
    }
}

/// `apt-add-repository` writes Launchpad's newer host name.
pub fn is_same_archive(own: &str, other: &str) -> bool {
    let path =
        |uri: &str| uri.split_once("://").map(|(_, rest)| rest.replace("launchpadcontent.net/", "launchpad.net/"));
    path(own) == path(other)
}
