//! Signing in: proving who we are, and checking that the master is ours.

use std::net::SocketAddr;
use std::path::PathBuf;

use rocksalt_core::{Config, Error, FromValue, IoContext, Map, Result, Value, map};
use rocksalt_host::files;
use rocksalt_pycompat::{base64, hashlib};
use rocksalt_wire::payload::{self, bytes_of};
use rocksalt_wire::rsa::{self, Hash, PrivateKey, PublicKey, clean_pem};
use rocksalt_wire::seal::{self, SymmetricKey};

/// The master has the key, and no operator has accepted it yet; or the master is full.
const WAITING: &str = "AuthenticationPending";
pub const REJECTED: &str = "AuthenticationRejected";

/// What a sign-in gives.
pub struct Credentials {
    pub address: SocketAddr,
    pub publish_port: u16,
    pub master_pem: String,
    pub fleet_key: SymmetricKey,
    pub session_key: SymmetricKey,
    /// The `tok` of each request.
    pub token: Vec<u8>,
    /// The master is ours, and so offers missed jobs.
    pub offers_jobs: bool,
    /// Whether the master signs its jobs. Salt's does not say.
    pub signs_jobs: Option<bool>,
    /// The same from all masters that share a store.
    pub cluster: Option<String>,
}

impl Credentials {
    /// For a job's process, which then need not sign in.
    pub fn to_map(&self) -> Map {
        map! {
            "address" => self.address.to_string(), "master_pem" => &self.master_pem, "fleet_key" => self.fleet_key.text(),
            "session_key" => self.session_key.text(), "token" => Value::bytes(&self.token[..]), "offers_jobs" => self.offers_jobs,
        }
    }

    pub fn from_map(map: &Map) -> Option<Self> {
        let key = |name| SymmetricKey::from_text(map.str(name)?.as_bytes()).ok();
        Some(Self {
            address: map.str("address")?.parse().ok()?,
            publish_port: 0,
            master_pem: map.str("master_pem")?.to_owned(),
            fleet_key: key("fleet_key")?,
            session_key: key("session_key")?,
            token: bytes_of(map.get("token")?)?.to_vec(),
            offers_jobs: map.flag("offers_jobs"),
            signs_jobs: None,
            cluster: None,
        })
    }
}

/// The minion's key pair and the algorithms that it asks for.
pub struct Identity {
    pub key: PrivateKey,
    pub encryption: Hash,
    pub signing: Hash,
}

impl Identity {
    pub fn load(config: &Config) -> Result<Self> {
        use std::os::unix::fs::DirBuilderExt;
        let (folder, (encryption, signing)) = (config.path("pki_dir"), algorithms(config)?);
        folder.parent().map(files::create_dirs).transpose()?;
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).on(&folder)?;
        let bits = config.get("keysize").and_then(usize::from_value).unwrap_or(2048);
        Ok(Self { key: PrivateKey::read_or_generate(&folder, "minion", "", bits)?, encryption, signing })
    }
}

pub fn algorithms(config: &Config) -> Result<(Hash, Hash)> {
    let chosen = |setting: &str, named: fn(&str) -> Option<Hash>| {
        config
            .str(setting)
            .and_then(named)
            .ok_or_else(|| Error::invocation(format!("The {setting} is not valid")).at(config.span(setting)))
    };
    Ok((chosen("encryption_algorithm", Hash::of_encryption)?, chosen("signing_algorithm", Hash::of_signing)?))
}

fn pinned_file(config: &Config) -> PathBuf {
    config.path("pki_dir").join("minion_master.pub")
}

fn distrust(why: impl Into<String>) -> Error {
    Error::exception("SaltClientError", why)
}

/// `exchange` sends a clear load to the master at `address`, and returns its reply.
pub fn sign_in(
    config: &Config,
    identity: &Identity,
    grains: &Map,
    address: SocketAddr,
    exchange: impl FnOnce(Map) -> Result<Value>,
) -> Result<Credentials> {
    let (nonce, token, file) = (seal::nonce()?, seal::nonce()?, pinned_file(config));
    let pinned =
        file.exists().then(|| std::fs::read_to_string(&file).on(&file)).transpose()?.map(|pem| clean_pem(&pem));
    let pinned_key = pinned
        .as_deref()
        .map(PublicKey::from_pem)
        .transpose()
        .map_err(|error| error.cause(format!("{} is damaged", file.display())))?;
    let mut load = map! {
        "cmd" => "_auth", "id" => config.id(), "nonce" => &nonce, "pub" => clean_pem(&identity.key.pem()?),
        "enc_algo" => identity.encryption.encryption_name(), "sig_algo" => identity.signing.signing_name(),
    };
    load.extend((!grains.is_empty()).then(|| ("autosign_grains", grains.clone())));
    load.extend(
        pinned_key
            .as_ref()
            .map(|key| key.encrypt(token.as_bytes(), identity.encryption))
            .transpose()?
            .map(|token| ("token", Value::bytes(token))),
    );

    let envelope = exchange(load)?;
    let (Some(signed), Some(signature)) =
        (envelope.get("load").and_then(bytes_of), envelope.get("sig").and_then(bytes_of))
    else {
        let said = envelope
            .get("load")
            .and_then(|load| load.get("ret"))
            .unwrap_or(&envelope)
            .as_str()
            .unwrap_or("nothing that is signed");
        return Err(distrust(format!("The master refused the sign-in, saying {said:.40}")));
    };
    let reply = payload::unpack(signed)?.as_map().cloned().unwrap_or_default();
    let offered = reply.str("pub_key").map(clean_pem);
    offered
        .as_ref()
        .map(|offered| check_master_key(config, identity, offered, pinned.as_deref(), &reply))
        .transpose()?;
    let master_key = offered.as_deref().map(PublicKey::from_pem).transpose()?.or(pinned_key);
    if master_key.as_ref().is_some_and(|key| !key.verifies(signed, signature, identity.signing))
        || reply.str("nonce") != Some(&nonce)
    {
        return Err(
            distrust("The sign-in reply is not from our master, or not to this request").hint(changed_key_hint(config))
        );
    }
    let (Some(master_pem), Some(master_key)) = (offered, master_key) else { return Err(turned_away(&reply)) };

    let unwrap =
        |name: &str| identity.key.decrypt(reply.get(name).and_then(bytes_of).unwrap_or_default(), identity.encryption);
    let fleet_key = unwrap("aes")?;
    let vouched = master_key.verifies_x931(
        hashlib::hexdigest("sha256", &fleet_key)?.as_bytes(),
        reply.get("sig").and_then(bytes_of).unwrap_or_default(),
    );
    let is_pinned = pinned.as_ref() == Some(&master_pem);
    if !vouched || (is_pinned && unwrap("token").ok().as_deref() != Some(token.as_bytes())) {
        return Err(distrust("The master did not prove that it holds its key"));
    }
    if !is_pinned {
        files::write_durably(&file, master_pem.as_bytes(), Default::default())?;
    }
    let port = reply.get("publish_port").and_then(u32::from_value).and_then(|port| port.try_into().ok());
    Ok(Credentials {
        address,
        publish_port: port.ok_or_else(|| distrust("The master named no port for jobs"))?,
        master_pem,
        fleet_key: SymmetricKey::from_text(&fleet_key)?,
        session_key: SymmetricKey::from_text(&unwrap("session")?)?,
        token: identity.key.sign_x931(b"salt")?,
        offers_jobs: reply.contains_key("rocksalt"),
        signs_jobs: reply.get("rocksalt_signs_jobs").map(Value::is_truthy),
        cluster: reply.str("rocksalt_cluster").map(String::from),
    })
}

fn turned_away(reply: &Map) -> Error {
    match reply.get("ret") {
        Some(Value::Bool(true)) => Error::exception(
            WAITING,
            "The Salt Master has cached the public key for this node, which is yet to be accepted",
        )
        .hint("on the master, `salt-key -a` accepts it"),
        Some(full) if full == "full" => Error::exception(WAITING, "The Salt Master has no room for another minion"),
        _ => Error::exception(REJECTED, "The Salt Master has rejected this minion's public key")
            .hint("on the master, `salt-key -d` deletes the key that it has for this id"),
    }
}

fn changed_key_hint(config: &Config) -> String {
    format!("if the master's key was changed on purpose, remove {}", pinned_file(config).display())
}

/// Decides on a master's key before it is used or pinned.
fn check_master_key(
    config: &Config,
    identity: &Identity,
    offered: &str,
    pinned: Option<&str>,
    reply: &Map,
) -> Result<()> {
    if let Some(wanted) = config.str("master_finger").filter(|finger| !finger.is_empty()) {
        let found = rsa::finger(offered, config.str("hash_type").unwrap_or("sha256"))?;
        if !found.eq_ignore_ascii_case(wanted.trim()) {
            return Err(distrust(format!("The master's fingerprint is {found}, and not the master_finger"))
                .at(config.span("master_finger")));
        }
    }
    if !config.flag("verify_master_pubkey_sign") {
        let has_changed = pinned.is_some_and(|pinned| pinned != offered) && !config.flag("open_mode");
        return if has_changed {
            Err(distrust("The master key has changed").hint(changed_key_hint(config)))
        } else {
            Ok(())
        };
    }
    if pinned == Some(offered) && !config.flag("always_verify_signature") {
        return Ok(());
    }
    let file = config.path("pki_dir").join(format!("{}.pub", config.str("master_sign_key_name").unwrap_or_default()));
    let signer = PublicKey::from_pem(&std::fs::read_to_string(&file).on(&file)?)?;
    let signature = base64::b64decode(reply.str("pub_sig").unwrap_or_default())?;
    let is_signed = signer.verifies(offered.as_bytes(), &signature, identity.signing);
    is_signed.then_some(()).ok_or_else(|| distrust(format!("The master's key is not signed by {}", file.display())))
}
