//! `http.update_ca_bundle`.

use std::path::PathBuf;

use rocksalt_core::{Dispatch, Error, Result, Value, args, function};
use rocksalt_host::files::{self, Access};

use super::tls::{certificates, usual_bundle};

/// Replaces the bundle of trusted authorities with a download, and appends `merge_files` to it.
#[function]
pub fn update_ca_bundle(
    cx: &dyn Dispatch,
    target: Option<PathBuf>,
    /// By default the setting `ca_bundle_url`, or else curl's copy of Mozilla's bundle.
    source: Option<String>,
    #[arg(default)] merge_files: Vec<PathBuf>,
) -> Result<()> {
    let configured = |key| cx.opts().str(key).filter(|text| !text.is_empty());
    let target = target.or_else(|| configured("ca_bundle").map(PathBuf::from)).or_else(|| usual_bundle(cx.opts()));
    let target = target.ok_or_else(|| Error::command("Unable to detect location to write CA bundle to"))?;
    let source = source.as_deref().or(configured("ca_bundle_url")).unwrap_or("https://curl.se/ca/cacert.pem");
    let answer = cx.call("http.query", args![source])?;
    let mut bundle = answer.get("body").map(Value::to_string).unwrap_or_default();
    if answer.get("error").is_some() || certificates(bundle.as_bytes()).is_empty() {
        let why = answer.get("error").map_or("it holds no certificate".into(), Value::to_string);
        return Err(Error::command(format!("The download did not replace {}: {why}", target.display())));
    }
    for (place, file) in merge_files.iter().filter(|file| file.exists()).enumerate() {
        bundle += if place == 0 { "\n\n" } else { "\n" };
        bundle += &crate::read_text(file)?;
    }
    files::write(&target, bundle.as_bytes(), Access::default())
}
