//! SELinux labels, through the system's own tools.

use std::path::Path;
use std::sync::LazyLock;

use rocksalt_core::{Args, Dispatch, Error, IoContext, Map, Outcome, Result, Value, args, function, map};
use rocksalt_host::{Program, guarded, which};

use crate::permissions::{complain, remark};

const PARTS: [&str; 4] = ["User", "Role", "Type", "Range"];

/// The parts of a label that are to be set.
#[derive(Args, Clone, Debug, Default)]
pub struct Label {
    seuser: Option<String>,
    serole: Option<String>,
    setype: Option<String>,
    serange: Option<String>,
}

impl Label {
    /// Each wanted part that differs from `found`, with its position.
    fn differences<'a>(&'a self, found: &'a [String; 4]) -> impl Iterator<Item = (usize, &'a str)> {
        self.parts().filter(|&(index, wanted)| found[index] != wanted)
    }

    fn parts(&self) -> impl Iterator<Item = (usize, &str)> {
        let parts = [&self.seuser, &self.serole, &self.setype, &self.serange].into_iter().enumerate();
        parts.filter_map(|(index, part)| Some((index, part.as_deref().filter(|part| !part.is_empty())?)))
    }

    /// What a dry run of `file.managed` shows of a label that differs.
    pub fn preview(&self, path: &Path) -> Result<Option<Map>> {
        if self.parts().next().is_none() {
            return Ok(None);
        }
        let found = parts_of(path)?.ok_or_else(|| Error::failed("Failed to get selinux attributes"))?;
        Ok(self.differences(&found).last().map(|(index, wanted)| map! { PARTS[index].to_lowercase() => wanted }))
    }

    /// Labels the file, and records that in the policy so that it lasts.
    pub fn enforce(&self, cx: &dyn Dispatch, path: &Path, test: bool, outcome: &mut Outcome) -> Result<()> {
        if self.parts().next().is_none() {
            return Ok(());
        }
        let Some(found) = parts_of(path)? else {
            complain(outcome, "Failed to get selinux attributes");
            return Ok(());
        };
        guarded::check(path).on(path)?;
        let differences: Vec<_> = self.differences(&found).collect();
        if differences.is_empty() {
            return Ok(());
        }
        if test {
            outcome.comment = format!("File {} selinux context to be updated", path.display());
        } else {
            let part = |at| differences.iter().find(|(index, _)| *index == at).map(|(_, part)| (*part).to_owned());
            set_selinux_context(cx, path, part(0), part(1), part(2).or(Some(found[2].clone())), part(3), true)?;
            remark(outcome, &format!("The file {} is set to be changed", path.display()));
            for (index, _) in self.differences(&parts_of(path)?.unwrap_or_default()) {
                complain(outcome, &format!("Unable to update se{} context", PARTS[index].to_lowercase()));
            }
        }
        let (old, new): (Vec<_>, Vec<_>) = (differences.iter())
            .map(|&(index, part)| (format!("{}: {}", PARTS[index], found[index]), format!("{}: {part}", PARTS[index])))
            .unzip();
        outcome.changes.insert("selinux", map! { "Old" => old.join(" "), "New" => new.join(" ") });
        Ok(())
    }
}

fn parts_of(path: &Path) -> Result<Option<[String; 4]>> {
    let label = label_of(path)?.unwrap_or_default();
    Ok(label.splitn(4, ':').map(String::from).collect::<Vec<_>>().try_into().ok())
}

fn label_of(path: &Path) -> Result<Option<String>> {
    let finished = Program::new("stat").args(["-c", "%C", "--"]).arg(path).run()?;
    Ok(finished.succeeded().then_some(finished.stdout))
}

/// Gives a freshly written file the label that the policy has for its path, if SELinux is enforced.
pub fn label_by_policy(path: &Path) -> Result<()> {
    static ENFORCED: LazyLock<bool> = LazyLock::new(|| {
        std::fs::read("/sys/fs/selinux/enforce").is_ok_and(|flag| flag == b"1") && which("restorecon").is_some()
    });
    if *ENFORCED {
        Program::new("restorecon").arg("--").arg(path).run()?;
    }
    Ok(())
}

/// Resets the label of a path to the policy's.
#[function]
pub fn restorecon(path: &Path, #[arg(default)] recursive: bool) -> Result<bool> {
    Ok(Program::new("restorecon").args([if recursive { "-FR" } else { "-F" }, "--"]).arg(path).run()?.succeeded())
}

/// The SELinux label of a path.
#[function]
pub fn get_selinux_context(path: &Path) -> Result<String> {
    Ok(label_of(path)?.unwrap_or_else(|| format!("No selinux context information is available for {}", path.display())))
}

/// Sets parts of a path's label, and returns the whole label, or `False` if that failed.
#[function]
pub fn set_selinux_context(
    cx: &dyn Dispatch,
    path: &Path,
    user: Option<String>,
    role: Option<String>,
    r#type: Option<String>,
    range: Option<String>,
    /// Also add a rule to the policy.
    #[arg(default)]
    persist: bool,
) -> Result<Value> {
    let options = [("-u", &user), ("-r", &role), ("-t", &r#type), ("-l", &range)].into_iter();
    let options: Vec<_> = options.filter_map(|(option, part)| Some([option, part.as_deref()?])).flatten().collect();
    if options.is_empty() {
        return Ok(false.into());
    }
    guarded::check(path).on(path)?;
    if persist {
        let rule = args![path; "sel_type" => r#type.clone(), "sel_user" => user.clone(), "sel_level" => range.clone()];
        let added = cx.call("selinux.fcontext_add_policy", rule)?;
        if !rocksalt_host::succeeded(&added) {
            return Err(Error::command(format!("Problem setting fcontext: {added}")));
        }
    }
    let labelled = Program::new("chcon").args(options).arg("--").arg(path).run()?.succeeded();
    Ok(if labelled { get_selinux_context(path)?.into() } else { false.into() })
}
