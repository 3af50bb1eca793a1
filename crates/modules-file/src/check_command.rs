//! `check_cmd`: a command that judges a file's next content before it is put in place.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::PathBuf;

use rocksalt_core::{Args, Dispatch, IoContext, Outcome, Result, Value, args};
use rocksalt_host::files::Access;
use rocksalt_pycompat::shlex;

use crate::content::Content;

#[derive(Args, Clone, Default)]
pub struct CheckCommand {
    /// Is run with the path of a file that holds the new content. If it fails, nothing is changed.
    #[arg(default)]
    check_cmd: Value,
    /// The folder for that file.
    tmp_dir: Option<PathBuf>,
    /// The end of that file's name.
    #[arg(default)]
    tmp_ext: String,
}

impl CheckCommand {
    /// The failed state's return, if there is a command and it rejects `content`.
    pub fn refusal(&self, cx: &dyn Dispatch, content: &Content, access: Access) -> Result<Option<Outcome>> {
        if !self.check_cmd.is_truthy() {
            return Ok(None);
        }
        let sample = self.sample(content, access).map_err(|error| error.into_comment("Unable to check_cmd file: "))?;
        let mut arguments = args![format!("{} {}", self.check_cmd, shlex::quote(&sample.to_string_lossy()))];
        arguments.named.extend(cx.grain("shell").map(|shell| ("shell", shell)));
        let finished = cx.call("cmd.run_all", arguments)?;
        if rocksalt_host::succeeded(&finished) {
            return Ok(None);
        }
        let output = ["stdout", "stderr"].into_iter().filter_map(|stream| finished.get(stream)?.as_str());
        let lines: Vec<_> =
            ["check_cmd execution failed"].into_iter().chain(output).filter(|it| !it.is_empty()).collect();
        Ok(Some(Outcome::failure(lines.join("\n")).with("skip_watch", true)))
    }

    /// Commands such as `visudo -c` judge the owner and mode too. The file is closed, so that it can be run.
    fn sample(&self, content: &Content, access: Access) -> Result<tempfile::TempPath> {
        let folder = self.tmp_dir.clone().filter(|it| !it.as_os_str().is_empty()).unwrap_or_else(std::env::temp_dir);
        let sample = tempfile::Builder::new().prefix("__salt.tmp.").suffix(&self.tmp_ext).tempfile_in(&folder);
        let (mut file, path) = sample.on(&folder)?.into_parts();
        content.write_to(&mut file, &path)?;
        fchown(&file, access.uid, access.gid).on(&path)?;
        if let Some(mode) = access.mode {
            file.set_permissions(Permissions::from_mode(mode)).on(&path)?;
        }
        Ok(path)
    }
}
