//! An operator's own SQL.

use std::path::PathBuf;
use std::time::Instant;

use rocksalt_core::{Dispatch, Error, ErrorKind, Map, Result, Value, args, function, map};
use rocksalt_pycompat::round_float;

use super::client::{Answer, Client, code, or_logged};
use super::connection::Connection;

/// The errors that Salt's drivers raise rather than report: bad SQL, bad data and broken constraints.
const RAISED: &[u32] =
    &[1007, 1048, 1062, 1064, 1102, 1103, 1146, 1149, 1215, 1216, 1217, 1264, 1265, 1366, 1406, 1451, 1452];

/// The errors of getting in.
const UNREACHED: &[u32] = &[1044, 1045, 1049, 1130, 1698, 2002, 2003, 2005];

pub struct Ran {
    /// Those of the statements that ask for rows.
    pub selected: Vec<Answer>,
    affected: usize,
    seconds: f64,
}

fn rounded(number: f64, digits: i64) -> Value {
    round_float(number, digits).into()
}

fn tuple<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    Value::Tuple(items.into_iter().collect())
}

fn rows(answer: &Answer) -> Value {
    tuple(answer.rows.iter().map(tuple))
}

impl Ran {
    pub fn of(cx: &dyn Dispatch, connection: &Connection, database: &str, statements: &[String]) -> Result<Self> {
        let mut connection = connection.clone();
        connection.connection_db = Some(database.into());
        // Salt's queries are templates for its driver, in which `%%` is `%`.
        let statements: Vec<_> = statements.iter().map(|statement| statement.replace("%%", "%")).collect();
        let (client, started) = (Client::new(cx, &connection)?, Instant::now());
        let answers = client.run_all(&statements)?;
        let mut ran = Self { selected: Vec::new(), affected: 0, seconds: started.elapsed().as_secs_f64() };
        for (statement, answer) in statements.iter().zip(answers) {
            let statement = statement.trim_start().to_uppercase();
            if ["SELECT", "SHOW", "DESC"].iter().any(|keyword| statement.starts_with(keyword)) {
                ran.selected.push(answer);
            } else {
                ran.affected += answer.affected;
            }
        }
        Ok(ran)
    }

    /// What `query` returns.
    pub fn of_query(&self) -> Map {
        let human = if self.seconds < 0.2 {
            format!("{}ms", rounded(self.seconds * 1000.0, 1))
        } else {
            format!("{}s", rounded(self.seconds, 2))
        };
        let mut ret = map! { "query time" => map! { "human" => human, "raw" => rounded(self.seconds, 5).to_string() } };
        ret.update(&match self.selected.first() {
            Some(answer) => {
                map! { "rows returned" => answer.rows.len(), "columns" => tuple(&answer.columns), "results" => rows(answer) }
            }
            None => map! { "rows affected" => self.affected },
        });
        ret
    }

    /// What `file_query` returns.
    pub fn of_file(&self) -> Map {
        let mut ret = map! {
            "rows returned" => self.selected.iter().map(|answer| answer.rows.len()).sum::<usize>(),
            "columns" => self.selected.iter().map(|answer| tuple(&answer.columns)).collect::<Value>(),
            "results" => self.selected.iter().map(rows).collect::<Value>(),
            "rows affected" => self.affected,
            "query time" => map! { "raw" => rounded(self.seconds, 5), "human" => format!("{}s", rounded(self.seconds, 2)) },
        };
        ret.retain(|_, value| value.is_truthy());
        ret
    }
}

fn returned(result: Result<Map>, if_unreached: Value) -> Result<Value> {
    match result.as_ref().err().and_then(code) {
        Some(code) if RAISED.contains(&code) => {
            result.map(Value::from).map_err(|error| error.reword(ErrorKind::Command, str::to_owned))
        }
        Some(code) if UNREACHED.contains(&code) => or_logged(result, if_unreached),
        _ => or_logged(result, false),
    }
}

/// Runs a statement, and returns its columns and rows as texts, or the number of rows that it changed.
#[function(lenient)]
pub fn query(
    cx: &dyn Dispatch,
    database: &str,
    query: String,
    #[arg(flatten)] connection: &Connection,
) -> Result<Value> {
    returned(Ran::of(cx, connection, database, &[query]).map(|ran| ran.of_query()), Map::new().into())
}

/// Runs the statements of a file or URL in one session, up to the first that fails.
#[function(lenient)]
pub fn file_query(
    cx: &dyn Dispatch,
    database: &str,
    file_name: &str,
    #[arg(flatten)] connection: &Connection,
) -> Result<Value> {
    let ran =
        read_script(cx, file_name, cx.opts().saltenv()).and_then(|script| Ran::of(cx, connection, database, &script));
    returned(ran.map(|ran| ran.of_file()), false.into())
}

pub fn read_script(cx: &dyn Dispatch, source: &str, saltenv: &str) -> Result<Vec<String>> {
    let path = if source.contains("://") {
        cx.call("cp.cache_file", args![source, saltenv])?.as_str().map(PathBuf::from)
    } else {
        Some(source.into())
    };
    let path =
        path.filter(|path| path.exists()).ok_or_else(|| Error::failed(format!("File {source} does not exist")))?;
    Ok(statements(&rocksalt_core::text::read(&path)?))
}

/// Splits a script as the client would, with `DELIMITER` lines, and drops its comments.
fn statements(mut rest: &str) -> Vec<String> {
    let (mut statements, mut current, mut delimiter) = (Vec::new(), String::new(), ";");
    while let Some(first) = rest.chars().next() {
        let line = || rest.find('\n').unwrap_or(rest.len());
        let is_word = |word: &str| {
            rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
                && rest[word.len()..].chars().next().is_none_or(char::is_whitespace)
        };
        let length = if current.is_empty() && first.is_whitespace() {
            first.len_utf8()
        } else if current.is_empty() && is_word("DELIMITER") {
            delimiter = rest[..line()].split_whitespace().nth(1).unwrap_or(delimiter);
            line()
        } else if rest.starts_with(delimiter) {
            statements.push(std::mem::take(&mut current));
            delimiter.len()
        } else if first == '#' || is_word("--") {
            line()
        } else if rest.starts_with("/*") && !["!", "M!", "+"].iter().any(|mark| rest[2..].starts_with(mark)) {
            current.extend((!current.is_empty()).then_some(' '));
            rest[2..].find("*/").map_or(rest.len(), |end| end + 4)
        } else {
            let length = if matches!(first, '\'' | '"' | '`') { quoted_length(rest, first) } else { first.len_utf8() };
            current += &rest[..length];
            length
        };
        rest = &rest[length..];
    }
    statements.push(current);
    statements.retain(|statement| !statement.is_empty());
    statements
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((index, character)) = characters.next() {
        if character == quote {
            return index + 1;
        }
        if character == '\\' && quote != '`' {
            characters.next();
        }
    }
    text.len()
}
