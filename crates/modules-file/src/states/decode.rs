//! `file.decode`.

use rocksalt_core::data::traverse;
use rocksalt_core::{Args, Converge, Error, FromValue, Map, Outcome, Plan, Result, StateCall, Value, map};
use rocksalt_host::files::{self, Access};
use rocksalt_pycompat::{base64, hashlib};

use crate::checksum::hash_file;
use crate::home_path::HomePath;

/// Writes a file whose content is given in Base64.
#[derive(Args)]
pub struct Decode {
    name: HomePath,
    #[arg(default)]
    encoded_data: String,
    /// The pillar key that holds the encoded data.
    #[arg(default)]
    contents_pillar: String,
    /// Has no effect.
    _encoding_type: Option<Value>,
    /// The algorithm of the digests that the changes show.
    #[arg(default = "md5")]
    checksum: String,
}

impl Converge for Decode {
    /// The content, and the digest of the file if there is one.
    type Found = (Vec<u8>, Option<String>);
    type Change = (Vec<u8>, Map);

    fn observe(&self, call: &StateCall<'_>) -> Result<Self::Found> {
        let encoded = match (self.encoded_data.as_str(), self.contents_pillar.as_str()) {
            ("", "") => Err("Specify either the 'encoded_data' or 'contents_pillar' argument."),
            (data, "") => Ok(data.to_owned()),
            ("", key) => {
                (traverse(&call.cx.pillar()?, key, ":").and_then(String::from_value)).ok_or("Pillar data not found.")
            }
            _ => Err("Specify only one 'encoded_data' or 'contents_pillar' argument."),
        };
        let old = self.name.is_file().then(|| hash_file(&self.name, &self.checksum)).transpose()?;
        Ok((base64::b64decode(encoded.map_err(Error::command)?)?, old))
    }

    fn plan(&self, (content, old): Self::Found) -> Result<Plan<Self::Change>> {
        let new = hashlib::hexdigest(&self.checksum, &content)?;
        if old.as_ref() == Some(&new) {
            return Ok(Plan::Settled(Outcome::success("File is in the correct state.")));
        }
        let changes = map! { "old" => old.as_ref(), "new" => new };
        let shown = if old.is_some() { changes.clone() } else { Map::new() };
        Ok(Plan::Change {
            preview: Outcome::pending("File is set to be updated.").changes(shown),
            change: (content, changes),
        })
    }

    fn apply(&self, _: &StateCall<'_>, (content, changes): Self::Change) -> Result<Outcome> {
        files::write(&self.name, &content, Access::default())?;
        Ok(Outcome::success("File was updated.").changes(changes))
    }
}
