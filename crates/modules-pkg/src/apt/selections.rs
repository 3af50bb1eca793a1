//! dpkg's selections: whether a package is to be installed, held, removed or purged.

use rocksalt_core::args::given;
use rocksalt_core::url::redact;
use rocksalt_core::{Diagnostic, Dispatch, Error, Map, Result, Value, function, list, map};

use super::Apt;
use crate::call::Call;
use crate::holds::{Holds, Report};
use crate::inventory::{HOLD, INSTALL, change, changes};
use crate::package::{self, Package};
use crate::provider::Provider;

const STATES: [&str; 4] = [INSTALL, HOLD, "deinstall", "purge"];

/// Gives each package its selection.
pub fn select(cx: &dyn Dispatch, wanted: &[(&str, &str)]) -> Result<()> {
    if let Some((name, _)) = wanted.iter().find(|(name, _)| name.is_empty() || name.contains(char::is_whitespace)) {
        return Err(Error::invocation(format!("{} is not the name of a package", Value::from(*name).repr())));
    }
    let lines: String = wanted.iter().flat_map(|&(name, selection)| [name, " ", selection, "\n"]).collect();
    Call::new(cx, "dpkg")
        .args(["--set-selections"])
        .stdin(lines)
        .output("Running dpkg --set-selections failed: ")
        .map(drop)
}

impl Holds for Apt<'_> {
    fn held(&self) -> Result<Vec<Package>> {
        Ok(self.inventory()?.held().map(|name| Package::new(name, &Value::None)).collect())
    }

    fn set_hold(&self, Package { name, .. }: &Package, hold: bool, test: bool) -> Result<Report> {
        let (inventory, known_as) = (self.inventory()?, self.normalize(name));
        let (old, not) = (inventory.selections.get(known_as), if hold { "" } else { " not" });
        if old.is_none() && !hold {
            return Ok(Report::new(name, Some(false), "does not have a state"));
        }
        if inventory.is_held(known_as) == hold {
            return Ok(Report::new(name, Some(true), &format!("is already set{not} to be held")));
        }
        if test {
            return Ok(Report::new(name, None, &format!("is set{not} to be held")));
        }
        let (new, words) = if hold { (HOLD, "is now being held") } else { (INSTALL, "is no longer being held") };
        self.select(name, new)?;
        if self.inventory()?.is_held(known_as) != hold {
            let message = format!("`{name}` is not held, since the package manager knows no such package");
            self.cx.report(Diagnostic::warning("hold-without-effect", message).hint("install it first"));
        }
        Ok(Report { changes: change(old, new), ..Report::new(name, Some(true), words) })
    }
}

/// Groups lines of `name selection` by selection.
fn parse(text: &str) -> Result<Map> {
    let mut groups = Map::new();
    for (index, line) in text.lines().enumerate() {
        match line.split('#').next().unwrap_or_default().split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [name, selection] => {
                groups.get_or_insert(selection, list![]).as_list_mut().into_iter().for_each(|names| names.push(name))
            }
            _ => return Err(Error::invocation(format!("Line {} is not a package and its selection", index + 1))),
        }
    }
    Ok(groups)
}

/// The packages that match `pattern`, by selection. With `state`, only that selection.
#[function]
pub fn get_selections(cx: &dyn Dispatch, pattern: Option<String>, state: Option<String>) -> Result<Map> {
    let listed = Call::new(cx, "dpkg").args(["--get-selections"]).on([given(&pattern).unwrap_or("*")]).output("")?;
    let mut groups = parse(&listed)?;
    Ok(match given(&state) {
        Some(state) => map! { state => groups.remove(state).unwrap_or_else(|| list![].into()) },
        None => groups,
    })
}

/// Sets the selections in a file as `dpkg --get-selections` prints it, or in a dictionary such as `{hold: [vim]}`.
#[function]
pub fn set_selections(
    cx: &dyn Dispatch,
    path: Option<String>,
    #[arg(default)] selection: Value,
    #[arg(default)] clear: bool,
    #[arg(default = "base")] saltenv: &str,
) -> Result<Map> {
    let groups = wanted_groups(cx, given(&path), &selection, saltenv)?;
    let invalid: Vec<_> =
        groups.keys().map(Value::to_string).filter(|state| !STATES.contains(&state.as_str())).collect();
    if !invalid.is_empty() {
        return Err(Error::invocation(format!("Invalid state(s): {}", invalid.join(", "))));
    }
    if groups.is_empty() || cx.opts().flag("test") {
        return Ok(Map::new());
    }
    if clear {
        Call::new(cx, "dpkg").args(["--clear-selections"]).output("Running dpkg --clear-selections failed: ")?;
    }
    let apt = Apt::new(cx);
    let inventory = apt.inventory()?;
    let old = |name: &str| inventory.selections.get(apt.normalize(name)).map(String::as_str);
    let pairs = groups.iter().flat_map(|(state, names)| {
        names.one_or_many().iter().map(move |name| (name.to_string(), state.as_str().unwrap_or_default()))
    });
    let pairs: Vec<_> = pairs.filter(|(name, state)| old(name) != Some(*state)).collect();
    select(cx, &pairs.iter().map(|(name, state)| (name.as_str(), *state)).collect::<Vec<_>>())?;
    Ok(pairs.iter().map(|(name, state)| (name, change(old(name), *state))).collect())
}

fn wanted_groups(cx: &dyn Dispatch, path: Option<&str>, selection: &Value, saltenv: &str) -> Result<Map> {
    let malformed = |cause: &str| Error::invocation(format!("Improperly-formatted selection: {cause}"));
    match (path, selection) {
        (Some(_), _) if selection.is_truthy() => Err(Error::invocation(
            "The 'selection' and 'path' arguments to pkg.set_selections are mutually exclusive, and cannot be \
             specified together",
        )),
        (Some(path), _) => {
            let file = package::fetch(cx, path, saltenv, true)?
                .ok_or_else(|| Error::command(format!("Unable to cache {}: file not found", redact(path))))?;
            parse(&rocksalt_core::text::read(&file)?).map_err(|error| error.cause(format!("in {}", redact(path))))
        }
        _ if !selection.is_truthy() => Ok(Map::new()),
        (None, _) => {
            let parsed = selection.as_str().map(rocksalt_yaml::load_str).transpose();
            let parsed = parsed.map_err(|error| malformed(&error.diagnostic().message))?;
            parsed.as_ref().unwrap_or(selection).as_map().cloned().ok_or_else(|| malformed("it is no dictionary"))
        }
    }
}

/// Takes back the mark that these packages are to be purged.
#[function]
pub fn unpurge(cx: &dyn Dispatch, #[arg(rest)] packages: Vec<String>) -> Result<Map> {
    let apt = Apt::new(cx);
    let old = apt.inventory()?;
    packages.iter().try_for_each(|name| apt.select(name, INSTALL))?;
    Ok(changes(&old.purge_desired, &apt.inventory()?.purge_desired))
}
