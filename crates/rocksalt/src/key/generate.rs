//! `salt-key --gen-keys` and `--gen-signature`.

use std::path::PathBuf;

use clap::Args;
use rocksalt_core::{Config, Error, IoContext, MinionId, Result};
use rocksalt_fleet::identity;
use rocksalt_host::files;
use rocksalt_wire::rsa::{PrivateKey, PublicKey};

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Making keys")]
pub struct Options {
    /// Make NAME.pem and NAME.pub, unless they exist
    #[arg(long, value_name = "NAME")]
    gen_keys: Option<String>,
    /// Where to make them
    #[arg(long, value_name = "DIR", default_value = ".")]
    gen_keys_dir: PathBuf,
    /// Their size in bits
    #[arg(long, default_value_t = 2048, value_parser = clap::value_parser!(u16).range(2048..=8192))]
    keysize: u16,
    /// Sign the master's public key, for minions with `verify_master_pubkey_sign`
    #[arg(long)]
    gen_signature: bool,
    /// The key to sign with [default: master_sign.pem]
    #[arg(long = "priv", value_name = "FILE")]
    private: Option<PathBuf>,
    /// The key to sign [default: master.pub]
    #[arg(long = "pub", value_name = "FILE")]
    public: Option<PathBuf>,
    /// Where to put the signature
    #[arg(long, value_name = "DIR")]
    signature_path: Option<PathBuf>,
    /// Make the signing key if there is none
    #[arg(long)]
    auto_create: bool,
}

impl Options {
    pub fn is_wanted(&self) -> bool {
        self.gen_keys.is_some() || self.gen_signature
    }

    pub fn run(&self, config: &Config) -> Result<u8> {
        let Some(name) = &self.gen_keys else { return self.sign(config).map(|()| 0) };
        files::create_dirs(&self.gen_keys_dir)?;
        PrivateKey::read_or_generate(&self.gen_keys_dir, &MinionId::new(name)?, "", self.keysize.into()).map(|_| 0)
    }

    fn sign(&self, config: &Config) -> Result<()> {
        let pki = config.path("pki_dir");
        let usual = pki.join(format!("{}.pem", config.str("master_sign_key_name").unwrap_or_default()));
        let signer = match &self.private {
            Some(file) => PrivateKey::read(file, config.str("signing_key_pass").unwrap_or_default())?,
            None if self.auto_create || usual.exists() => identity::signing_key(config)?,
            None => return Err(Error::invocation("No usable private-key found").hint("--auto-create makes one")),
        };
        let public = match &self.public {
            Some(file) => std::fs::read_to_string(file).on(file)?,
            None => identity::master_key(config)?.pem()?,
        };
        let file = identity::signature_file(config, self.signature_path.as_ref().unwrap_or(&pki));
        if file.exists() {
            return Err(Error::command(format!("{} already exists", file.display())).hint("remove it to sign again"));
        }
        let hash = identity::signing_hash(config);
        files::write(
            &file,
            identity::sign_public_key(&signer, &PublicKey::from_pem(&public)?, hash)?.as_bytes(),
            Default::default(),
        )
    }
}
