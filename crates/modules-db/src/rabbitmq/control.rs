//! Running `rabbitmqctl` and `rabbitmq-plugins`.

use std::path::Path;

use rocksalt_core::args::given;
use rocksalt_core::{Args, Dispatch, Error, Map, Result, Value, args, map};
use rocksalt_host::{accounts, which};

#[derive(Args, Clone, Default)]
pub struct Control {
    /// The system's user that runs RabbitMQ's tools.
    pub runas: Option<String>,
}

impl Control {
    /// For root, the packages' `rabbitmqctl` pastes its arguments into a command for `su rabbitmq`, where a shell expands them.
    fn user(&self) -> Option<&str> {
        let is_wrapped = which("rabbitmqctl").is_some_and(|path| path.ends_with("sbin/rabbitmqctl"))
            && Path::new("/usr/lib/rabbitmq/bin/rabbitmqctl").exists()
            && accounts::user_named("rabbitmq").is_some();
        match given(&self.runas) {
            None | Some("root") if is_wrapped && accounts::is_root() => Some("rabbitmq"),
            other => other,
        }
    }

    fn start(cx: &dyn Dispatch, program: &str, runas: Option<&str>, words: &[&str], input: &str) -> Result<String> {
        let program = which(program).ok_or_else(|| Error::command(format!("Command '{program}' cannot be found")))?;
        let command: Value =
            [Value::from(program)].into_iter().chain(words.iter().map(|word| Value::from(*word))).collect();
        let ran = cx.call(
            "cmd.run_all",
            args![command; "runas" => runas.unwrap_or_default(), "python_shell" => false, "output_loglevel" => "quiet",
                "env" => map! { "LC_ALL" => "C.UTF-8" }, "stdin" => input, "stdin_raw_newlines" => true],
        )?;
        let text = |stream: &str| ran.get(stream).and_then(Value::as_str).unwrap_or_default();
        match ran.get("retcode").and_then(Value::as_int) {
            Some(0) => Ok(text("stdout").into()),
            retcode => Err(Error::command(format!("RabbitMQ command failed: {}", text("stderr"))).with_info(retcode)),
        }
    }

    /// The output of `rabbitmqctl`, which must succeed.
    pub fn run(&self, cx: &dyn Dispatch, words: &[&str]) -> Result<String> {
        self.feed(cx, words, "")
    }

    /// The same, with a secret on the standard input. A failure has the exit status as its info.
    pub fn feed(&self, cx: &dyn Dispatch, words: &[&str], input: &str) -> Result<String> {
        Self::start(cx, "rabbitmqctl", self.user(), words, input)
    }

    pub fn plugins(&self, cx: &dyn Dispatch, words: &[&str]) -> Result<String> {
        Self::start(cx, "rabbitmq-plugins", given(&self.runas), words, "")
    }

    /// The output under `key`, as the functions that change something return it.
    pub fn report(&self, cx: &dyn Dispatch, key: &str, words: &[&str]) -> Result<Map> {
        Ok(map! { key => self.run(cx, words)? })
    }

    /// The rows of a listing. The first is the header, if there are any.
    pub fn table(&self, cx: &dyn Dispatch, words: &[&str]) -> Result<Vec<Vec<String>>> {
        Ok(lines(&self.run(cx, words)?).map(|line| line.split('\t').map(String::from).collect()).collect())
    }
}

/// The lines that are data.
pub fn lines(output: &str) -> impl Iterator<Item = &str> {
    let is_remark =
        |line: &str| line.starts_with("WARNING:") || (line.starts_with("Listing ") && line.ends_with("..."));
    output.lines().filter(move |line| !line.is_empty() && !is_remark(line))
}
