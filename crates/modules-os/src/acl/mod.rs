//! The `acl` functions: POSIX access control lists.

mod listing;
mod states;

use listing::FileAcl;
use rocksalt_core::IoContext;
use rocksalt_core::{Args, Dispatch, Error, Map, Module, Result, StateFunction, function};
use rocksalt_host::guarded;
use rocksalt_host::{Finished, Tool};

use crate::tools;

pub static MODULE: Module = Module {
    name: "acl",
    functions: &[DELFACL, GETFACL, MODFACL, VERSION, WIPEFACLS],
    states: &[
        StateFunction::of::<states::Absent>("absent"),
        StateFunction::of::<states::ListAbsent>("list_absent"),
        StateFunction::of::<states::ListPresent>("list_present"),
        StateFunction::of::<states::Present>("present"),
    ],
    unavailable: |_| {
        tools::lacking(
            "getfacl",
            "The linux_acl execution module cannot be loaded: the getfacl binary is not in the path.",
        )
    },
};

/// An `acl_type`, such as `user` or `d:group`.
#[derive(Clone, Copy)]
struct Kind<'a> {
    is_default: bool,
    name: &'a str,
}

impl<'a> Kind<'a> {
    fn parse(acl_type: &'a str) -> Self {
        let default = acl_type.strip_prefix("d:").or(acl_type.strip_prefix("default:"));
        let given = default.unwrap_or(acl_type);
        let whole =
            ["user", "group", "mask", "other"].into_iter().find(|whole| given.len() == 1 && whole.starts_with(given));
        Self { is_default: default.is_some(), name: whole.unwrap_or(given) }
    }

    /// The start of an entry for `setfacl`. A comma or colon in the name would start another.
    fn entry(self, acl_name: &str) -> Result<String> {
        if acl_name.contains([',', ':']) {
            return Err(Error::invocation(format!("'{acl_name}' is not the name of one user or group")));
        }
        Ok(format!("{}{}:{acl_name}", if self.is_default { "d:" } else { "" }, self.name))
    }
}

#[derive(Args)]
struct Paths {
    #[arg(rest)]
    args: Vec<String>,
    #[arg(default, keyword)]
    recursive: bool,
}

impl Paths {
    fn run(&self, cx: &dyn Dispatch, program: &'static str, options: &[&str]) -> Result<Finished> {
        if self.args.is_empty() {
            return Err(Error::command("You need to specify at least one file or directory to work with!"));
        }
        let tool = Tool::new(program)?.flag("-R", self.recursive).args(options.iter().copied());
        tool.args(["--"]).args(self.args.iter().map(String::as_str)).run(cx)
    }

    fn read(&self, cx: &dyn Dispatch) -> Result<Vec<FileAcl>> {
        Ok(listing::parse(&self.run(cx, "getfacl", &["--absolute-names"])?.stdout))
    }

    /// With `raise_err`, a failure is an error.
    fn set(&self, cx: &dyn Dispatch, options: &[&str], raise_err: bool) -> Result<bool> {
        // With `-R` it follows no link below these.
        self.args.iter().try_for_each(|path| guarded::check(path).on(path))?;
        match self.run(cx, "setfacl", options)? {
            done if raise_err && !done.succeeded() => Err(Error::command(done.stderr)),
            done => Ok(done.succeeded()),
        }
    }
}

/// The version of the `acl` tools.
#[function]
fn version(cx: &dyn Dispatch) -> Result<Option<String>> {
    Ok(tools::run(cx, "getfacl", ["--version"])?.stdout.split_whitespace().nth(1).map(String::from))
}

/// The access control lists of files, by path.
#[function(lenient)]
fn getfacl(cx: &dyn Dispatch, #[arg(flatten)] paths: Paths) -> Result<Map> {
    Ok(paths.read(cx)?.iter().map(|file| (&file.path, file.to_map())).collect())
}

/// Removes all but the owner's, the group's and everybody's entries.
#[function(lenient)]
fn wipefacls(
    cx: &dyn Dispatch,
    #[arg(flatten)] paths: Paths,
    #[arg(default, keyword)] raise_err: bool,
) -> Result<bool> {
    paths.set(cx, &["-b"], raise_err)
}

/// Adds or changes an entry. `acl_type` is `user`, `group` or `mask`, after `d:` for a folder's default.
#[function(lenient)]
fn modfacl(
    cx: &dyn Dispatch,
    acl_type: &str,
    #[arg(default)] acl_name: &str,
    #[arg(default)] perms: &str,
    #[arg(flatten)] paths: Paths,
    #[arg(default, keyword)] raise_err: bool,
) -> Result<bool> {
    paths.set(cx, &["-m", &format!("{}:{perms}", Kind::parse(acl_type).entry(acl_name)?)], raise_err)
}

/// Removes an entry.
#[function(lenient)]
fn delfacl(
    cx: &dyn Dispatch,
    acl_type: &str,
    #[arg(default)] acl_name: &str,
    #[arg(flatten)] paths: Paths,
) -> Result<bool> {
    paths.set(cx, &["-x", &Kind::parse(acl_type).entry(acl_name)?], false)
}
