//! The `http` states, which check an answer and change nothing.

use rocksalt_core::{Args, Map, Outcome, Result, State, StateCall, Value};
use rocksalt_pycompat::re::Regex;

use super::query::{Options, Patience};

/// Succeeds if the answer has the wanted text and status. It takes the arguments of `http.query` too.
#[derive(Args)]
#[args(lenient)]
pub struct Query {
    /// The address.
    name: String,
    r#match: Option<Value>,
    /// `string` or `pcre`.
    #[arg(default = "string")]
    match_type: String,
    status: Option<Value>,
    /// `string`, `pcre` or `list`.
    #[arg(default = "string")]
    status_type: String,
    /// For how many seconds to try again.
    wait_for: Option<f64>,
    /// Seconds between two tries.
    request_interval: Option<f64>,
    #[arg(flatten)]
    options: Options,
}

/// Whether something was found, with the sentence that says so.
type Finding = (bool, String);

fn finding(subject: String, found: bool) -> Finding {
    (found, format!("{subject} was {}found.", if found { "" } else { "not " }))
}

impl Query {
    fn patience(&self, seconds: f64) -> Patience {
        Patience { seconds, interval: self.request_interval }
    }

    fn check(&self, call: &StateCall<'_>, wait_for: Option<f64>) -> Result<Outcome> {
        if self.r#match.is_none() && self.status.is_none() {
            let comment = " Either match text (match) or a status code (status) is required.";
            return Ok(Outcome::failure(comment).with("data", Map::new()));
        }
        let mut options = self.options.clone();
        (options.text, options.status, options.test) = (true, true, options.test || call.test);
        let data = match wait_for {
            Some(seconds) => self.patience(seconds).query(call.cx, &self.name, &options)?,
            None => options.query(call.cx, &self.name)?,
        };
        let field = |key| data.get(key).map(Value::to_string).unwrap_or_default();
        let findings = [self.find_text(&field("text"))?, self.find_status(&field("status"))?];
        let (passes, sentences): (Vec<bool>, Vec<String>) = findings.into_iter().flatten().unzip();
        let comment = sentences.join(" ");
        let outcome = match (call.test, &options.test_url) {
            (true, Some(url)) => Outcome::pending(format!("{comment} (TEST MODE, TEST URL WAS: {url})")),
            (true, None) => Outcome::pending(format!("{comment} (TEST MODE)")),
            (false, _) if passes.contains(&false) => Outcome::failure(comment),
            (false, _) => Outcome::success(comment),
        };
        Ok(outcome.with("data", data))
    }

    fn find_text(&self, text: &str) -> Result<Option<Finding>> {
        let Some(wanted) = self.r#match.as_ref().map(Value::to_string) else { return Ok(None) };
        Ok(Some(match self.match_type.as_str() {
            "string" => finding(format!("Match text \"{wanted}\""), text.contains(&wanted)),
            "pcre" => finding(format!("Match pattern \"{wanted}\""), Regex::new(&wanted)?.is_match(text)?),
            other => (false, format!("Unknown match_type '{other}'.")),
        }))
    }

    fn find_status(&self, status: &str) -> Result<Option<Finding>> {
        let Some(wanted) = &self.status else { return Ok(None) };
        Ok(Some(match self.status_type.as_str() {
            "string" => finding(format!("Status {wanted}"), wanted.to_string().as_str() == status),
            "pcre" => {
                finding(format!("Status pattern \"{wanted}\""), Regex::new(&wanted.to_string())?.is_match(status)?)
            }
            "list" if wanted.one_or_many().iter().any(|one| one.to_string().as_str() == status) => {
                finding(format!("Status {status}"), true)
            }
            "list" => (false, format!("Statuses {wanted} were not found.")),
            other => (false, format!("Unknown status_type '{other}'.")),
        }))
    }
}

impl State for Query {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.check(call, self.wait_for)
    }
}

/// Repeats `http.query` until it succeeds, or `wait_for` seconds have passed: 300 unless given.
#[derive(Args)]
#[args(lenient)]
pub struct WaitForSuccessfulQuery {
    #[arg(flatten)]
    query: Query,
}

impl State for WaitForSuccessfulQuery {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let patience = self.query.patience(self.query.wait_for.unwrap_or(300.0));
        patience.until(|| self.query.check(call, None), |outcome| outcome.result != Some(false))
    }
}
