//! How text becomes a file's bytes.

use rocksalt_core::{Args, Result, Value};
use rocksalt_pycompat::codecs;

use crate::content::Content;

#[derive(Args, Clone, Default)]
pub struct Encoding {
    /// The file's encoding, if it is not UTF-8.
    encoding: Option<String>,
    /// What to do with characters that the encoding lacks: `strict`, `ignore`, `replace` and so on.
    #[arg(default = "strict")]
    encoding_errors: String,
}

impl Encoding {
    pub fn name(&self) -> Option<&str> {
        self.encoding.as_deref().filter(|name| !name.is_empty())
    }

    pub fn encode(&self, text: String) -> Result<Content> {
        Ok(Content::Bytes(match self.name() {
            Some(name) => codecs::encode(&text, name, &self.encoding_errors)?,
            None => text.into_bytes(),
        }))
    }

    /// Text, or bytes as they are.
    pub fn content_of(&self, value: &Value) -> Result<Content> {
        match value {
            Value::Bytes(bytes) => Ok(Content::Bytes(bytes.to_vec())),
            other => self.encode(other.to_string()),
        }
    }
}
