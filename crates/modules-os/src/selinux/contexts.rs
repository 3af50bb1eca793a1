//! The rules that give files their SELinux contexts.

use rocksalt_core::{Args, Dispatch, Error, Map, Outcome, Result, State, StateCall, Value, function, map};
use rocksalt_host::Tool;

use super::{listing, require_success};
use crate::tools::operand;

const FILE_TYPES: [(&str, &str); 8] = [
    ("a", "all files"),
    ("f", "regular file"),
    ("d", "directory"),
    ("c", "character device"),
    ("b", "block device"),
    ("s", "socket"),
    ("l", "symbolic link"),
    ("p", "named pipe"),
];

fn parts(context: &str) -> Map {
    ["sel_user", "sel_role", "sel_type", "sel_level"].into_iter().zip(context.splitn(4, ':')).collect()
}

/// What a letter for a kind of file stands for.
#[function]
pub fn filetype_id_to_string(#[arg(default = "a")] filetype: &str) -> Result<&'static str> {
    FILE_TYPES.iter().find(|(letter, _)| *letter == filetype).map(|(_, words)| *words).ok_or_else(|| {
        let letters = FILE_TYPES.map(|(letter, _)| letter).join(", ");
        Error::invocation(format!("Invalid file type code '{filetype}'; expected one of: {letters}"))
    })
}

#[derive(Args, Clone)]
pub struct Rule {
    /// A regular expression for paths.
    name: String,
    /// One of `a` (all), `f`, `d`, `c`, `b`, `s`, `l` and `p`.
    filetype: Option<String>,
    sel_type: Option<String>,
    sel_user: Option<String>,
    sel_level: Option<String>,
}

impl Rule {
    fn find(&self, cx: &dyn Dispatch) -> Result<Option<Map>> {
        let kind = self.filetype.as_deref().map(filetype_id_to_string).transpose()?;
        let wanted = [("sel_type", &self.sel_type), ("sel_user", &self.sel_user), ("sel_level", &self.sel_level)];
        let describe = |line: &str| {
            let (filetype, context) = line.strip_prefix(&self.name)?.strip_prefix(' ')?.trim().rsplit_once(' ')?;
            let mut rule = map! { "filespec" => &self.name, "filetype" => filetype.trim() };
            rule.update(&parts(context));
            let agrees = wanted.iter().all(|(key, value)| value.is_none() || value.as_deref() == rule.str(key));
            (agrees && rule.contains_key("sel_level") && kind.is_none_or(|kind| kind == filetype.trim()))
                .then_some(rule)
        };
        Ok(listing(cx, "semanage", ["fcontext", "--list"])?.lines().find_map(describe))
    }

    fn of_one_type(&self) -> Self {
        Self { filetype: self.filetype.clone().or(Some("a".into())), ..self.clone() }
    }

    fn semanage(&self, cx: &dyn Dispatch, action: &str) -> Result<Map> {
        let filetype = self.filetype.as_deref().filter(|letter| *letter != "a");
        filetype.map(filetype_id_to_string).transpose()?;
        let tool = Tool::new("semanage")?.args(["fcontext", action]).option("--ftype", filetype);
        let tool = tool.option("--type", self.sel_type.as_ref()).option("--seuser", self.sel_user.as_ref());
        Ok(tool.option("--range", self.sel_level.as_ref()).args([operand(&self.name)?]).run(cx)?.record())
    }
}

/// The first rule that has all that is given.
#[function]
pub fn fcontext_get_policy(cx: &dyn Dispatch, #[arg(flatten)] rule: Rule) -> Result<Option<Map>> {
    rule.find(cx)
}

/// Adds a rule, or changes the one for the same paths and kind of file.
#[function]
pub fn fcontext_add_policy(cx: &dyn Dispatch, #[arg(flatten)] rule: Rule) -> Result<Map> {
    let old = Rule { sel_type: None, sel_user: None, sel_level: None, ..rule.of_one_type() }.find(cx)?;
    rule.semanage(cx, if old.is_some() { "--modify" } else { "--add" })
}

/// Deletes a rule.
#[function]
pub fn fcontext_delete_policy(cx: &dyn Dispatch, #[arg(flatten)] rule: Rule) -> Result<Map> {
    rule.semanage(cx, "--delete")
}

/// What `restorecon` would change. Empty if the files follow the rules.
#[function]
pub fn fcontext_policy_is_applied(cx: &dyn Dispatch, name: &str, #[arg(default)] recursive: bool) -> Result<String> {
    Ok(Tool::new("restorecon")?.args(["-n", "-v"]).flag("-R", recursive).args([operand(name)?]).run(cx)?.stdout)
}

/// A file and the parts of its context that change, from a line in either of `restorecon`'s forms.
fn relabelling(line: &str) -> Option<(&str, Map)> {
    let (path, (old, new)) = match line.strip_prefix("Would relabel ") {
        Some(rest) => rest.rsplit_once(" from ").and_then(|(path, both)| Some((path, both.split_once(" to ")?)))?,
        None => {
            let (path, both) = line.strip_prefix("restorecon reset ")?.rsplit_once(" context ")?;
            (path, both.split_once("->")?)
        }
    };
    let only_in = |own: &str, other: &str| -> Map {
        let other = parts(other);
        parts(own).iter().filter(|(key, value)| other.get(*key) != Some(*value)).collect()
    };
    Some((path, map! { "old" => only_in(old, new), "new" => only_in(new, old) }))
}

/// Gives files the contexts that the rules say. Returns what `restorecon` said, and the `changes`.
#[function]
pub fn fcontext_apply_policy(cx: &dyn Dispatch, name: &str, #[arg(default)] recursive: bool) -> Result<Map> {
    let pending = fcontext_policy_is_applied(cx, name, recursive)?;
    let done = Tool::new("restorecon")?.args(["-v", "-F"]).flag("-R", recursive).args([name]).run(cx)?;
    let (mut returned, changes) = (done.record(), pending.lines().filter_map(relabelling).collect::<Map>());
    if done.succeeded() && !changes.is_empty() {
        returned.insert("changes", changes);
    } else if done.succeeded() && !pending.is_empty() {
        returned.update(&map! { "retcode" => 1, "error" => "Unrecognized response from restorecon command." });
    }
    Ok(returned)
}

/// Has a rule that gives the paths `name`, a regular expression, the type `sel_type`.
#[derive(Args)]
pub struct Present {
    #[arg(flatten)]
    rule: Rule,
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let rule = self.rule.of_one_type();
        let (name, filetype) = (&rule.name, filetype_id_to_string(rule.filetype.as_deref().unwrap_or_default())?);
        let sel_type = rule
            .sel_type
            .as_ref()
            .ok_or_else(|| Error::invocation("Missing parameter sel_type for state selinux.fcontext_policy_present"))?;
        if rule.find(call.cx)?.is_some() {
            return Ok(Outcome::success(format!(
                "SELinux policy for \"{name}\" already present with specified filetype \"{filetype}\" and sel_type \"{sel_type}\"."
            )));
        }
        if call.test {
            return Ok(Outcome::pending(""));
        }
        require_success("adding new rule", fcontext_add_policy(call.cx, rule.clone())?)?;
        let new = map! { name => map! { "filetype" => filetype, "sel_type" => sel_type } };
        Ok(Outcome::success("").changes(map! { "old" => Map::new(), "new" => new }))
    }
}

/// Has no rule for the paths `name`, a regular expression.
#[derive(Args)]
pub struct Absent {
    #[arg(flatten)]
    rule: Rule,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, rule) = (&self.rule.name, self.rule.of_one_type());
        let Some(old) = rule.find(call.cx)? else {
            let (filetype, sel_type) = (Value::from(rule.filetype), Value::from(rule.sel_type));
            return Ok(Outcome::success(format!(
                "SELinux policy for \"{name}\" already absent with specified filetype \"{filetype}\" and sel_type \"{sel_type}\"."
            )));
        };
        if !call.test {
            let rule = Rule { sel_type: old.str("sel_type").map(String::from), ..rule };
            require_success("removing policy", fcontext_delete_policy(call.cx, rule)?)?;
        }
        let changes = map! { "old" => map! { name => old }, "new" => Map::new() };
        Ok(Outcome { result: (!call.test).then_some(true), changes, ..Outcome::default() })
    }
}

/// Gives the file `name` the context that the rules say.
#[derive(Args)]
pub struct Applied {
    name: String,
    #[arg(default)]
    recursive: bool,
}

impl State for Applied {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, recursive } = self;
        if fcontext_policy_is_applied(call.cx, name, *recursive)?.is_empty() {
            return Ok(Outcome::success(format!("SElinux policies are already applied for filespec \"{name}\"")));
        }
        if call.test {
            return Ok(Outcome::pending(""));
        }
        let returned = fcontext_apply_policy(call.cx, name, *recursive)?;
        let changes = returned.get("changes").and_then(Value::as_map).cloned().unwrap_or_default();
        require_success("applying policy", returned).map(|()| Outcome::success("").changes(changes))
    }
}
