//! Running `iptables`. A rule is text that is split into arguments as a shell would, but no shell sees it.

use rocksalt_core::{Dispatch, Error, Result, Value, function};
use rocksalt_host::{Finished, Tool};
use rocksalt_pycompat::shlex;

use super::{missing, program, saved};

/// One table of one address family.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub cx: &'a dyn Dispatch,
    pub table: &'a str,
    pub family: &'a str,
}

impl Table<'_> {
    fn tool(self, command: &[&str], rule: &str) -> Result<Tool> {
        let tool = Tool::new(program(self.family))?.args(["--wait", "-t", self.table]);
        let given = command.iter().copied().filter(|word| !word.is_empty());
        Ok(tool.args(given).args(shlex::split(rule)?.iter().map(String::as_str)))
    }

    /// Returns why the change failed, and nothing if it was made.
    pub fn change(self, command: &[&str], rule: &str) -> Result<String> {
        let done = self.tool(command, rule)?.run(self.cx)?;
        Ok(match done.retcode {
            0 => String::new(),
            status if done.stderr.is_empty() => format!("{} exited with {status}", program(self.family)),
            _ => done.stderr,
        })
    }

    pub fn has_rule(self, chain: &str, rule: &str) -> Result<bool> {
        Ok(answer(self.tool(&["-C", chain], rule)?)?.succeeded())
    }

    pub fn has_chain(self, chain: &str) -> Result<bool> {
        let (listing, start) =
            (answer(saved::saver(self.family)?.args(["-t", self.table]))?.stdout, format!(":{chain} "));
        Ok(listing.lines().any(|line| line.starts_with(&start)))
    }

    /// A negative position counts from the end, with -1 before the last rule.
    pub fn insert(self, chain: &str, position: i64, rule: &str) -> Result<String> {
        let position = match position {
            1.. => position,
            0 => return Ok(missing("Position") + " or use append (-A)"),
            _ => {
                let tables = saved::get_rules(self.family)?;
                let rules = tables.get(self.table).and_then(|chains| chains.get(chain)?.get("rules")?.as_list());
                (rules.map_or(0, |rules| rules.len() as i64) + position + 1).max(1)
            }
        };
        self.change(&["-I", chain, &position.to_string()], rule)
    }
}

/// A failure is a "no", unless the kernel could not be asked: that must not pass for "already absent".
fn answer(question: Tool) -> Result<Finished> {
    const RESOURCE_PROBLEM: i32 = 4;
    match question.ask()? {
        done if done.retcode == RESOURCE_PROBLEM => Err(saved::unlisted(&done)),
        done => Ok(done),
    }
}

/// Runs `work` if each of `needed`, a label and its value, was given.
fn given<T: Into<Value>>(needed: &[(&str, &str)], work: impl FnOnce() -> Result<T>) -> Result<Value> {
    match needed.iter().find(|(_, value)| value.is_empty()) {
        Some((label, _)) => Ok(missing(label).into()),
        None => work().map(Into::into),
    }
}

fn true_or_complaint(complaint: String) -> Value {
    if complaint.is_empty() { true.into() } else { complaint.into() }
}

/// The version of `iptables`, such as `v1.8.9`.
#[function]
pub fn version(cx: &dyn Dispatch, #[arg(default = "ipv4")] family: &str) -> Result<String> {
    let printed = Tool::new(program(family))?.args(["--version"]).run(cx)?.stdout;
    printed.split_whitespace().nth(1).map(String::from).ok_or_else(|| Error::command("iptables gave no version"))
}

/// Whether a chain has a rule.
#[function]
pub fn check(
    cx: &dyn Dispatch,
    #[arg(default = "filter")] table: &str,
    #[arg(default)] chain: &str,
    #[arg(default)] rule: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<Value> {
    given(&[("Chain", chain), ("Rule", rule)], || {
        Table { cx, table, family }.has_rule(chain, rule).inspect(|found| cx.set_retcode((!found).into()))
    })
}

/// Whether a table has a chain.
#[function]
pub fn check_chain(
    cx: &dyn Dispatch,
    #[arg(default = "filter")] table: &str,
    #[arg(default)] chain: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<Value> {
    given(&[("Chain", chain)], || Table { cx, table, family }.has_chain(chain))
}

/// Makes a chain. It returns true, or why it failed.
#[function]
pub fn new_chain(
    cx: &dyn Dispatch,
    #[arg(default = "filter")] table: &str,
    #[arg(default)] chain: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<Value> {
    given(&[("Chain", chain)], || Table { cx, table, family }.change(&["-N", chain], "").map(true_or_complaint))
}

/// Removes an empty chain. It returns true, or why it failed.
#[function]
pub fn delete_chain(
    cx: &dyn Dispatch,
    #[arg(default = "filter")] table: &str,
    #[arg(default)] chain: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<Value> {
    given(&[("Chain", chain)], || Table { cx, table, family }.change(&["-X", chain], "").map(true_or_complaint))
}

/// Sets what becomes of the packets that no rule of a chain decides. It returns why it failed, or empty text.
#[function]
pub fn set_policy(
    cx: &dyn Dispatch,
    #[arg(default = "filter")] table: &str,
    #[arg(default)] chain: &str,
    #[arg(default)] policy: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<Value> {
    given(&[("Chain", chain), ("Policy", policy)], || Table { cx, table, family }.change(&["-P", chain, policy], ""))
}

/// Adds a rule at the end of a chain that lacks it, and says whether it did.
#[function]
pub fn append(
    cx: &dyn Dispatch,
    #[arg(default = "filter")] table: &str,
    #[arg(default)] chain: &str,
    #[arg(default)] rule: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<Value> {
    let table = Table { cx, table, family };
    given(&[("Chain", chain), ("Rule", rule)], || {
        Ok(!table.has_rule(chain, rule)? && table.change(&["-A", chain], rule)?.is_empty())
    })
}

/// Adds a rule at a position, which counts from the end if it is negative. It returns false if the chain has the
/// rule, why it failed, or empty text.
#[function]
pub fn insert(
    cx: &dyn Dispatch,
    #[arg(default = "filter")] table: &str,
    #[arg(default)] chain: &str,
    #[arg(default)] position: i64,
    #[arg(default)] rule: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<Value> {
    let table = Table { cx, table, family };
    given(&[("Chain", chain), ("Rule", rule)], || match position != 0 && table.has_rule(chain, rule)? {
        true => Ok(Value::from(false)),
        false => table.insert(chain, position, rule).map(Value::from),
    })
}

/// Removes a rule, or the one at a position. It returns why it failed, or empty text.
#[function]
pub fn delete(
    cx: &dyn Dispatch,
    table: &str,
    #[arg(default)] chain: &str,
    #[arg(default)] position: &str,
    #[arg(default)] rule: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<Value> {
    if !position.is_empty() && !rule.is_empty() {
        return Ok("Error: Only specify a position or a rule, not both".into());
    }
    given(&[("Chain", chain), ("Rule", position.max(rule))], || {
        Table { cx, table, family }.change(&["-D", chain, position], rule)
    })
}

/// Removes the rules of a chain, or of all. It returns why it failed, or empty text.
#[function]
pub fn flush(
    cx: &dyn Dispatch,
    #[arg(default = "filter")] table: &str,
    #[arg(default)] chain: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<String> {
    Table { cx, table, family }.change(&["-F", chain], "")
}
