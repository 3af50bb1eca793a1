//! `stateful`: a command that says itself whether it changed anything.

use rocksalt_core::{Error, Map, Outcome, Result, Value};
use rocksalt_pycompat::{json, shlex, text};

/// Replaces the comment and changes of a command's outcome with what its output says.
pub fn reinterpret(outcome: Outcome) -> Result<Outcome> {
    let run = outcome.changes;
    let bare = Outcome { result: outcome.result, ..Outcome::default() };
    let Some(stdout) = run.str("stdout").filter(|stdout| !stdout.is_empty()) else {
        return Ok(Outcome { comment: run.str("stderr").unwrap_or_default().into(), ..bare });
    };
    let (mut said, before) = match json::loads(stdout) {
        Ok(Value::Map(said)) => (said, ""),
        Ok(_) => return Ok(Outcome::failure("script JSON output must be a JSON object (e.g., {})!")),
        Err(_) => match last_line(stdout) {
            Some(parsed) => parsed,
            None => {
                let comment = "Failed parsing script output! Stdout must be JSON or a line of name=value pairs.";
                return Ok(Outcome::failure(comment).changes(run));
            }
        },
    };
    let changed = match said.get("changed").map_or("no".into(), Value::to_string) {
        word if matches!(&*word.to_lowercase(), "true" | "yes" | "1") => true,
        word if matches!(&*word.to_lowercase(), "false" | "no" | "0") => false,
        word => return Err(Error::exception("ValueError", format!("Failed parsing boolean value: {word}"))),
    };
    let comment = said.remove("comment").map(|comment| comment.to_string()).unwrap_or_default();
    for (key, value) in run.iter() {
        said.get_or_insert(key, value);
    }
    said.insert("stdout", before);
    Ok(Outcome { comment, changes: if changed { said } else { Map::new() }, ..bare })
}

/// The `name=value` pairs of the last line, and the output before it.
fn last_line(stdout: &str) -> Option<(Map, &str)> {
    // Of an output that is one line, Salt keeps all but the last character.
    let alone = (stdout.strip_suffix(|_| true).unwrap_or_default(), stdout);
    let (before, line) = text::rstrip(stdout).rsplit_once('\n').unwrap_or(alone);
    let words = shlex::split(line).ok()?;
    let pairs = words.iter().map(|word| word.split_once('=').filter(|(_, value)| !value.contains('=')));
    Some((pairs.collect::<Option<_>>()?, before))
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    fn printing(stdout: &str) -> Result<Outcome> {
        reinterpret(Outcome::success("run").changes(map! { "stdout" => stdout }))
    }

    #[test]
    fn the_last_line_speaks_and_the_rest_is_output() {
        let outcome = printing("working\nchanged=yes comment='two words' rows=2").unwrap();
        assert_eq!(outcome.comment, "two words");
        assert_eq!(outcome.changes, map! { "changed" => "yes", "rows" => "2", "stdout" => "working" });
    }

    #[test]
    fn other_output_fails() {
        assert_eq!(["done", "a=b=c", "[1]", "a='"].map(|text| printing(text).unwrap().result), [Some(false); 4]);
        assert!(printing("changed=maybe").is_err());
    }
}
