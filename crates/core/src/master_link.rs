use rocksalt_value::{Map, Value};

use crate::{PillarRequest, Result};

/// A minion's requests to its master. Signing in, sealing and retrying happen behind it.
pub trait MasterLink: Send + Sync {
    /// Sends one of the master's commands, such as `_mine_get`, and returns its reply.
    fn request(&self, command: &str, load: Map) -> Result<Value>;

    /// This minion's pillar. One that the master could not compile is an [`crate::ErrorKind::Pillar`].
    fn pillar(&self, grains: Map, request: &PillarRequest) -> Result<Map>;
}
