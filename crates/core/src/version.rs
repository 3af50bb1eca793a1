/// The release of Salt that we match, and give as ours to scripts and trees that test it.
pub const SALT: &str = "3008.4";
pub const SALT_PARTS: [i64; 2] = [3008, 4];
pub const SALT_NAME: &str = "Argon";
pub const ROCKSALT: &str = env!("CARGO_PKG_VERSION");
