//! What kind of Linux this is.

use rocksalt_core::Dispatch;

/// A grain's text, or nothing.
pub fn grain(cx: &dyn Dispatch, name: &str) -> String {
    cx.grain(name).map(|value| value.to_string()).unwrap_or_default()
}

/// Such as `Debian`, `RedHat` or `Suse`.
pub fn family(cx: &dyn Dispatch) -> String {
    grain(cx, "os_family")
}
