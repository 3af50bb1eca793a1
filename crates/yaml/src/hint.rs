//! Recognises the common slips behind an error. Hints quote nothing, so they cannot show a secret.

use rocksalt_diagnostic::{Diagnostic, Span};

use crate::{Error, ErrorKind};

const TAB: &str = "YAML does not allow a tab here: indent with spaces";
pub(crate) const SPACE: &str = "a key needs a space after its colon, as in `port: 8080`";
const BRACES: &str = "YAML reads `{{` as the start of a mapping: quote the value, or render the file with Jinja first";
const PERCENT: &str = "a value that starts with `%` must be quoted; a `{% ... %}` tag needs the Jinja renderer";
const QUOTE: &str = "a value that starts with one of * & ! @ ` must be quoted";
const INDENT: &str = "check that this line is indented like the others of its list or mapping";

/// Advice for `error`, which is reported at `span`.
pub(crate) fn advice(error: &Error, span: &Span) -> Option<&'static str> {
    let text = span.source().text();
    let (line, at) = (span.line().range(), span.range().start);
    let (before, after) = (&text[line.start..at], &text[at..]);
    let problem = error.problem();
    Some(match error.kind() {
        ErrorKind::DuplicateKey => "a key may appear once in a mapping: rename one, or join the two",
        ErrorKind::Limit | ErrorKind::Dump => return None,
        ErrorKind::Reader => "remove the control character, or write it as an escape in double quotes",
        _ if after.starts_with('\t') || problem.contains("tab character") => TAB,
        _ if after.starts_with('%') || problem.contains("directive") => PERCENT,
        _ if after.starts_with("{{") || (before.ends_with('{') && after.starts_with('{')) => BRACES,
        ErrorKind::Scanner | ErrorKind::Parser if starts_value_with_braces(before) => BRACES,
        _ if problem == "could not find expected ':'" && lacks_space(&text[line.clone()]) => SPACE,
        _ if problem == "could not find expected ':'" => "end the key with a colon, or start a list item with `- `",
        _ if problem.starts_with("mapping values are not allowed") => stray_colon(&text[..line.start], before),
        _ if problem == "found unexpected end of stream" => "this quote is never closed",
        _ if problem.contains("escape") || problem.contains("hexdecimal") => {
            "in double quotes a backslash starts an escape: double it, or use single quotes"
        }
        _ if problem.starts_with("but found another document") => "a file holds one document: remove this `---`",
        _ if after.starts_with("```") => "this is the fence of a code block in Markdown: remove the line",
        _ if after.starts_with(['@', '`']) || problem == "found undefined alias" => QUOTE,
        _ if matches!(error.context(), Some("while scanning an alias" | "while scanning an anchor")) => QUOTE,
        ErrorKind::Constructor if problem.starts_with("could not determine") => {
            "quote the value if it is meant as text"
        }
        ErrorKind::Parser if error.context()?.contains("block") && before.trim().is_empty() => INDENT,
        ErrorKind::Parser if error.context()?.contains("block") => {
            "nothing may follow a closing quote or bracket: quote the whole value"
        }
        ErrorKind::Parser if error.context()?.contains("flow") => "check for a missing comma or closing bracket",
        _ => return None,
    })
}

/// Where the fault is in what a template's expression wrote, the file's own line does not show it.
pub(crate) fn for_expression(fault: Diagnostic) -> Diagnostic {
    const LONGEST_SHOWN: usize = 200;
    let Some(value) = fault.span.as_ref().and_then(Span::computed) else { return fault };
    let (text, line) = (value.source().text(), value.line());
    let is_syntax = fault.code == "yaml-syntax";
    if !text[value.range()].trim_end().contains('\n') {
        let shown = Some(line.excerpt()).filter(|shown| shown.len() <= LONGEST_SHOWN);
        let fault = Diagnostic { cause: shown.map(|shown| format!("the line renders as `{}`", shown.trim())), ..fault };
        let is_value = !text[line.range().start..value.range().start].trim().is_empty();
        return if is_syntax && is_value { fault.hint("add `| yaml_encode` to have the value quoted") } else { fault };
    }
    let before = &text[line.range().start..value.range().start];
    let fault = fault.cause("this expression writes several lines, and the fault is in them");
    match before.trim() {
        _ if !is_syntax => fault,
        "" => fault.hint(format!("only the first line is indented: add `| indent({})`", before.len())),
        _ => fault.hint("add `| yaml_encode` to write the value on one line, in quotes"),
    }
}

fn starts_value_with_braces(line: &str) -> bool {
    line.contains(": {{") || line.contains("- {{")
}

fn lacks_space(line: &str) -> bool {
    let line = line.trim_end();
    line.contains(':') && !line.contains(": ") && !line.ends_with(':')
}

/// Explains a colon that follows `before` on its line, where no key can be.
fn stray_colon(above: &str, before: &str) -> &'static str {
    if before.contains(": ") {
        "a value that holds `: ` or ends with `:` must be quoted"
    } else if above.lines().rfind(|line| !line.trim().is_empty()).is_some_and(lacks_space) {
        "the key on the line above needs a space after its colon, as in `port: 8080`"
    } else {
        "the line above may lack its closing colon, or this line is indented too far"
    }
}
