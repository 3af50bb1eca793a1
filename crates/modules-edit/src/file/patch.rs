//! `file.patch`, through the `patch` program.

use std::fs;
use std::path::Path;

use rocksalt_core::url::redact;
use rocksalt_core::{
    Args, Dispatch, Error, FromValue, IoContext, Map, Outcome, Result, State, StateCall, Value, args, function, map,
};
use rocksalt_host::guarded;
use rocksalt_host::paths::expand_user;
use rocksalt_host::which;
use rocksalt_pycompat::{path, shlex};

use super::manage;

/// Options as one string or as a list.
fn words(options: &Value) -> Result<Vec<String>> {
    match options.as_str() {
        Some(line) => Ok(shlex::split(line)?),
        None => Ok(options.one_or_many().iter().map(Value::to_string).collect()),
    }
}

/// A command line that never asks a question or leaves a file of rejects unbidden.
fn command(target: &str, patch_file: &str, mut options: Vec<String>, dry_run: bool) -> Vec<String> {
    let has = |prefixes: &[&str]| options.iter().any(|option| prefixes.iter().any(|prefix| option.starts_with(prefix)));
    let is_folder = Path::new(target).is_dir();
    let additions = [
        ("--dry-run", dry_run),
        ("--forward", !has(&["-N", "--forward"])),
        ("--reject-file=-", !has(&["-r", "--reject-file"])),
        ("--strip=0", is_folder && !has(&["-p", "--strip"])),
    ];
    options.extend(additions.into_iter().filter(|(_, wanted)| *wanted).map(|(option, _)| option.to_owned()));
    options.extend(["-i", patch_file, if is_folder { "-d" } else { "--" }, target].map(String::from));
    [vec!["patch".to_owned()], options].concat()
}

/// Applies a patch to a file or a folder, and returns what `patch` said.
#[function]
pub fn patch(
    cx: &dyn Dispatch,
    originalfile: &str,
    patchfile: &str,
    #[arg(default)] options: Value,
    #[arg(default)] dry_run: bool,
) -> Result<Value> {
    if which("patch").is_none() {
        return Err(Error::command("patch executable not found. Is the distribution's patch package installed?"));
    }
    guarded::check(originalfile).on(originalfile)?;
    cx.call("cmd.run_all", args![command(originalfile, patchfile, words(&options)?, dry_run); "python_shell" => false])
}

/// Applies a patch to the file or folder `name`, unless it is applied already.
#[derive(Args)]
#[args(lenient)]
pub struct Patch {
    name: String,
    /// The patch, or a list of which the first that exists is taken.
    #[arg(default)]
    source: Value,
    #[arg(default)]
    source_hash: Value,
    #[arg(default)]
    source_hash_name: Value,
    #[arg(default)]
    skip_verify: bool,
    /// The engine that renders the patch.
    #[arg(default)]
    template: Value,
    #[arg(default)]
    context: Value,
    #[arg(default)]
    defaults: Value,
    /// Further options for `patch`.
    #[arg(default)]
    options: Value,
    /// Where to keep the parts that do not apply.
    #[arg(default)]
    reject_file: Value,
    /// How many leading folders to drop from the names in the patch.
    strip: Option<i64>,
    /// The environment of `source`.
    saltenv: Option<String>,
    /// No longer used.
    hash: Option<Value>,
    /// No longer used.
    dry_run_first: Option<Value>,
}

/// Takes `-p` out of the options, and refuses those that the state sets itself.
fn vet(options: Vec<String>, mut strip: Option<i64>) -> Result<(Vec<String>, Option<i64>)> {
    const RESERVED: [&str; 6] = ["-N", "--forward", "-r", "--reject-file", "-o", "--output"];
    let number = |text: &str, option: &str| {
        text.trim().parse().map(Some).map_err(|_| {
            Error::failed(format!(
                "Invalid format for '{option}' CLI option. Consider using the 'strip' option for this state."
            ))
        })
    };
    let (mut kept, mut options) = (Vec::new(), options.into_iter());
    while let Some(option) = options.next() {
        if let Some(count) = option.strip_prefix("-p") {
            strip = number(count, "-p")?;
        } else if option.starts_with("--strip") {
            let count = option.rsplit_once('=').map(|(_, count)| count.to_owned()).or_else(|| options.next());
            strip = number(&count.unwrap_or_default(), "-strip")?;
        } else {
            kept.push(option);
        }
    }
    let reserved = kept.iter().filter(|option| RESERVED.iter().any(|prefix| option.starts_with(prefix)));
    match reserved.map(String::as_str).collect::<Vec<_>>().join(", ").as_str() {
        "" => Ok((kept, strip)),
        reserved => Err(Error::failed(format!("The following CLI options are not allowed: {reserved}"))),
    }
}

/// Runs `patch` on one target.
struct Patcher<'a> {
    cx: &'a dyn Dispatch,
    target: &'a str,
    options: Vec<String>,
}

impl Patcher<'_> {
    fn run(&self, patch_file: &str, extra: &[&str], dry_run: bool) -> Result<(i64, Map)> {
        let options = self.options.iter().cloned().chain(extra.iter().map(|option| (*option).to_owned())).collect();
        let command = command(self.target, patch_file, options, dry_run);
        let said = self.cx.call("cmd.run_all", args![command; "python_shell" => false, "ignore_retcode" => true])?;
        Ok((said.get("retcode").and_then(Value::as_int).unwrap_or(1), Map::from_value(&said).unwrap_or_default()))
    }
}

impl Patch {
    fn target(&self) -> Result<String> {
        let name = expand_user(&self.name).to_string();
        Err(Error::failed(match &name {
            _ if which("patch").is_none() => "patch executable not found on minion".to_owned(),
            _ if name.is_empty() => "A file/directory to be patched is required".to_owned(),
            _ if !path::isabs(&name) => format!("{name} is not an absolute path"),
            _ if !Path::new(&name).exists() => format!("{name} does not exist"),
            _ => return Ok(name),
        }))
    }

    fn reject_file(&self) -> Result<Option<&str>> {
        Err(Error::failed(match &self.reject_file {
            Value::None => return Ok(None),
            Value::Str(file) if !path::isabs(file) => format!("'{file}' is not an absolute path"),
            Value::Str(file) if Path::new(path::dirname(file)).is_dir() => return Ok(Some(file)),
            Value::Str(file) => {
                format!("Parent directory for reject_file '{file}' either does not exist, or is not a directory")
            }
            other => format!("Invalid path '{other}' for reject_file"),
        }))
    }

    /// Puts the rendered patch at `destination`, in a dry run too.
    fn download(&self, call: &StateCall<'_>, destination: &str) -> Result<()> {
        let saltenv = self.saltenv.as_deref().unwrap_or(call.saltenv());
        let listed = call.cx.call("file.source_list", args![&self.source, &self.source_hash, saltenv]);
        let source = listed.map_err(|error| error.into_comment(""))?.one_or_many().first().cloned().unwrap_or_default();
        let arguments = map! {
            "name" => destination, "source" => &source, "source_hash" => &self.source_hash,
            "source_hash_name" => &self.source_hash_name, "skip_verify" => self.skip_verify,
            "template" => &self.template, "context" => &self.context, "defaults" => &self.defaults,
            "__env__" => saltenv,
        };
        match manage(call, false, arguments) {
            Ok(outcome) if outcome.result == Some(true) => Ok(()),
            Ok(outcome) => Err(Error::failed(outcome.comment)),
            Err(error) if error.kind() == rocksalt_core::ErrorKind::Failed => Err(error),
            Err(error) => {
                Err(error.into_comment(&format!("Failed to cache patch file {}: ", redact(&source.to_string()))))
            }
        }
    }

    /// Explains a trial that failed: the patch is either applied already, or does not fit.
    fn diagnose(&self, patcher: &Patcher<'_>, rejects: &str, (status, trial): (i64, Map)) -> Result<Outcome> {
        let stderr = trial.str("stderr").unwrap_or_default();
        if !fs::metadata(rejects).is_ok_and(|rejects| rejects.len() > 0) || (status == 2 && !stderr.is_empty()) {
            return Err(Error::failed(stderr).cause(trial.str("stdout").unwrap_or_default()));
        }
        if patcher.run(rejects, &["-R", "-f"], true)?.0 == 0 {
            return Ok(Outcome::success("Patch was already applied"));
        }
        let mut comment = "Patch would not apply cleanly, no changes made. Results of dry-run are below.".to_owned();
        if self.reject_file.is_none() {
            comment += " Run state again using the reject_file option to save rejects to a persistent file.";
        }
        let trial =
            rocksalt_output::format("nested", &trial.into(), &map! { "color" => false, "nested_indent" => 14 })?;
        Ok(Outcome::failure(format!("{comment}\n\n{trial}")))
    }

    fn converge(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (target, reject_file) = (self.target()?, self.reject_file()?);
        [&*target].into_iter().chain(reject_file).try_for_each(|path| guarded::check(path).on(path))?;
        let (options, strip) = vet(words(&self.options)?, self.strip)?;
        let scratch = rocksalt_host::files::private_folder()?;
        let [patch_file, output, rejects] =
            ["patch", "output", "rejects"].map(|name| scratch.path().join(name).to_string_lossy().into_owned());
        self.download(call, &patch_file)?;
        let rejects = reject_file.unwrap_or(&rejects);
        let strip = strip.filter(|_| Path::new(&target).is_dir()).map(|count| format!("-p{count}"));
        let (patcher, strip) = (Patcher { cx: call.cx, target: &target, options }, Vec::from_iter(strip.as_deref()));
        let trial = patcher.run(&patch_file, &[&["-N", "-r", rejects, "-o", &output], &strip[..]].concat(), false)?;
        if trial.0 != 0 {
            return self.diagnose(&patcher, rejects, trial);
        }
        if call.test {
            return Ok(Outcome::pending("The patch would be applied").changes(trial.1));
        }
        Ok(match patcher.run(&patch_file, &strip, false)? {
            (0, said) => Outcome::success("Patch successfully applied").changes(said),
            (_, said) => Outcome::failure("Failed to apply patch").changes(said),
        })
    }
}

impl State for Patch {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let retired = [("hash", &self.hash), ("dry_run_first", &self.dry_run_first)];
        Ok(retired.into_iter().filter(|(_, given)| given.is_some()).fold(self.converge(call)?, |outcome, (name, _)| {
            outcome.warning(format!("The '{name}' argument is no longer used and has been ignored."))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strip_is_read_in_each_of_its_forms() {
        for options in ["-p2 -l", "--strip=2 -l", "--strip 2 -l"] {
            assert_eq!(vet(words(&options.into()).unwrap(), Some(1)).unwrap(), (vec!["-l".to_owned()], Some(2)));
        }
    }

    #[test]
    fn options_that_the_state_sets_are_refused() {
        let error = vet(words(&"-N -l --output=x".into()).unwrap(), None).unwrap_err();
        assert_eq!(error.message(), "The following CLI options are not allowed: -N, --output=x");
    }
}
