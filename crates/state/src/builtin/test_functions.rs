//! The `test` execution module.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rocksalt_core::{
    Args, Arguments, Dispatch, Error, List, Map, Module, Result, Value, args, function, list, map, version,
};
use rocksalt_pycompat::hashlib;
use rocksalt_value::BigInt;

pub static MODULE: Module = Module {
    functions: &[
        ARG,
        ARG_CLEAN,
        ARG_REPR,
        ARG_TYPE,
        ASSERTION,
        ATTR_CALL,
        COLLATZ,
        CONF_TEST,
        CROSS_TEST,
        DEPRECATION_WARNING,
        ECHO,
        EXCEPTION,
        FALSE,
        FIB,
        GET_OPTS,
        KWARG,
        MODULE_REPORT,
        NOT_LOADED,
        OPTS_PKG,
        ECHO_DATA,
        PING,
        PROVIDER,
        PROVIDERS,
        RAISE_EXCEPTION,
        RAND_SLEEP,
        RANDOM_HASH,
        RANDOM_HASH.alias("rand_str"),
        RETCODE,
        SLEEP,
        STACK,
        TRUE,
        TRY,
        TTY,
        SALT_VERSION,
        VERSIONS_INFORMATION,
        VERSIONS_REPORT,
        VERSIONS_REPORT.alias("versions"),
    ],
    ..Module::named("test")
};

/// `test.fib` takes time by the square of its number.
const LARGEST_FIBONACCI: i64 = 1_000_000;

/// Answers, to show that the minion is there.
#[function(pure)]
fn ping() -> bool {
    true
}

/// Always true.
#[function(pure)]
fn true_() -> bool {
    true
}

/// Always false.
#[function(pure)]
fn false_() -> bool {
    false
}

/// Returns its argument.
#[function(pure)]
fn echo(text: Value) -> Value {
    text
}

/// Returns its argument, to try an outputter on.
#[function(pure, name = "outputter")]
fn echo_data(data: Value) -> Value {
    data
}

/// The keywords that describe the job, which the caller adds to those of the operator.
#[derive(Args)]
struct Job {
    #[arg(keyword, name = "__pub_fun")]
    function: Option<Value>,
    #[arg(keyword, name = "__pub_pid")]
    pid: Option<Value>,
    #[arg(keyword, name = "__pub_jid")]
    jid: Option<Value>,
    #[arg(keyword, name = "__pub_tgt")]
    target: Option<Value>,
    /// The peer that published it.
    #[arg(keyword, name = "__pub_id")]
    sender: Option<Value>,
}

impl Job {
    fn added_to(self, mut keywords: Map) -> Map {
        let names = Self::SIGNATURE.all().into_iter().map(|parameter| parameter.name);
        keywords.extend(
            names
                .zip([self.function, self.pid, self.jid, self.target, self.sender])
                .filter(|(_, value)| value.is_some()),
        );
        keywords
    }
}

/// Returns its keywords.
#[function]
fn kwarg(#[arg(flatten)] job: Job, #[arg(kwargs)] kwargs: Map) -> Map {
    job.added_to(kwargs)
}

/// Returns its arguments and keywords.
#[function]
fn arg(#[arg(rest)] args: Vec<Value>, #[arg(flatten)] job: Job, #[arg(kwargs)] kwargs: Map) -> Map {
    map! { "args" => Value::Tuple(args.into()), "kwargs" => job.added_to(kwargs) }
}

/// Like `test.arg`, without the keywords that start with two underscores.
#[function(pure)]
fn arg_clean(#[arg(rest)] args: Vec<Value>, #[arg(kwargs)] mut kwargs: Map) -> Map {
    kwargs.retain(|key, _| !key.to_string().starts_with("__"));
    map! { "args" => Value::Tuple(args.into()), "kwargs" => kwargs }
}

/// Like `test.arg`, as Python writes them.
#[function]
fn arg_repr(#[arg(rest)] args: Vec<Value>, #[arg(flatten)] job: Job, #[arg(kwargs)] kwargs: Map) -> Map {
    arg(args, job, kwargs).iter().map(|(key, given)| (key, given.to_string())).collect()
}

/// The Python types of its arguments and keywords.
#[function]
fn arg_type(#[arg(rest)] args: Vec<Value>, #[arg(flatten)] job: Job, #[arg(kwargs)] kwargs: Map) -> Map {
    let class = |value: &Value| format!("<class '{}'>", value.type_name());
    let kwargs: Map = job.added_to(kwargs).iter().map(|(key, value)| (key, class(value))).collect();
    map! { "args" => args.iter().map(class).collect::<List>(), "kwargs" => kwargs }
}

/// Waits for `length` whole seconds.
#[function]
fn sleep(length: f64) -> Result<bool> {
    let length = Duration::try_from_secs_f64(length.trunc());
    std::thread::sleep(length.map_err(|_| Error::exception("ValueError", "sleep length must be non-negative"))?);
    Ok(true)
}

/// Waits for up to `max` seconds.
#[function]
fn rand_sleep(#[arg(default = 60)] max: u32) -> Result<bool> {
    sleep(fastrand::u32(0..=max).into())
}

/// The release of Salt that this matches.
#[function(pure, name = "version")]
fn salt_version() -> &'static str {
    version::SALT
}

/// The versions of this program and of the system.
#[function]
fn versions_information(cx: &dyn Dispatch) -> Map {
    let grain = |name| cx.grain(name).unwrap_or_default();
    let system = map! {
        "dist" => format!("{} {} {}", grain("os"), grain("osrelease"), grain("oscodename")).to_lowercase(),
        "machine" => grain("cpuarch"), "release" => grain("kernelrelease"), "system" => grain("kernel"),
    };
    map! { "Salt Version" => map! { "Salt" => version::SALT, "rocksalt" => version::ROCKSALT }, "System Versions" => system }
}

/// `test.versions_information` as text.
#[function]
fn versions_report(cx: &dyn Dispatch) -> String {
    let mut lines = Vec::new();
    for (heading, section) in versions_information(cx).iter() {
        lines.push(format!("{heading}:"));
        lines.extend(
            section.as_map().into_iter().flat_map(Map::iter).map(|(name, version)| format!("{name:>14}: {version}")),
        );
        lines.push(" ".into());
    }
    lines.join("\n")
}

/// The setting `test.foo`.
#[function]
fn conf_test(cx: &dyn Dispatch) -> Result<Value> {
    cx.call("config.option", args!["test.foo"])
}

/// The minion's settings.
#[function]
fn get_opts(cx: &dyn Dispatch) -> Map {
    Map::clone(cx.opts())
}

/// The minion's settings, with its grains.
#[function]
fn opts_pkg(cx: &dyn Dispatch) -> Map {
    let mut opts = get_opts(cx);
    opts.insert("grains", cx.grains());
    opts
}

/// Calls `grains.items` from within a function.
#[function]
fn attr_call(cx: &dyn Dispatch) -> Result<Value> {
    cx.call("grains.items", args![])
}

/// Calls another function with a list of arguments.
#[function]
fn cross_test(cx: &dyn Dispatch, func: &str, #[arg(default)] args: Vec<Value>) -> Result<Value> {
    cx.call(func, Arguments { positional: args, named: Map::new() })
}

/// Calls another function with the keywords. If that fails, returns nothing, or else the error.
#[function]
fn try_(
    cx: &dyn Dispatch,
    module: &str,
    #[arg(default)] return_try_exception: bool,
    #[arg(kwargs)] kwargs: Map,
) -> Value {
    let returned = cx.call(module, Arguments { positional: Vec::new(), named: kwargs });
    returned.unwrap_or_else(|error| return_try_exception.then(|| error.to_string()).into())
}

fn timed(work: impl FnOnce() -> Value) -> Value {
    let start = Instant::now();
    Value::Tuple(list![work(), start.elapsed().as_secs_f64()])
}

/// The Fibonacci number at `num`, and the seconds that it took.
#[function]
fn fib(num: i64) -> Result<Value> {
    match num {
        ..0 => Err(Error::exception("ValueError", "Negative number is not allowed!")),
        0..=LARGEST_FIBONACCI => Ok(timed(|| {
            (0..num).fold((BigInt::from(0), BigInt::from(1)), |(this, next), _| (next.clone(), this + next)).0.into()
        })),
        _ => Err(Error::invocation(format!("'num' must be at most {LARGEST_FIBONACCI}"))),
    }
}

/// The Collatz sequence from `start`, and the seconds that it took.
#[function]
fn collatz(start: u32) -> Result<Value> {
    if start == 0 {
        return Err(Error::invocation("'start' must be at least 1"));
    }
    // Halving gives a float in Python, and all later steps stay floats.
    let next = |step: &Value| match (step, step.as_float()?) {
        (_, even) if even % 2.0 == 0.0 => Some(Value::Float(even / 2.0)),
        (Value::Int(odd), _) => Some(Value::Int(odd * 3 + 1)),
        (_, odd) => Some(Value::Float(odd * 3.0 + 1.0)),
    };
    Ok(timed(|| std::iter::successors(Some(start.into()), next).take_while(|step| *step != Value::Int(1)).collect()))
}

/// Sets the job's exit status.
#[function]
fn retcode(cx: &dyn Dispatch, #[arg(default = 42)] code: i32) -> bool {
    cx.set_retcode(code);
    true
}

fn module_names(cx: &dyn Dispatch, available: bool) -> BTreeSet<&'static str> {
    let modules = cx.modules().into_iter().filter(|module| !module.functions.is_empty());
    modules.filter(|module| (module.unavailable)(cx).is_none() == available).map(|module| module.name).collect()
}

/// The name of the Salt module that this one stands for, such as `aptpkg` for `pkg`. Empty if there is none.
#[function]
fn provider(cx: &dyn Dispatch, module: &str) -> String {
    let files = Module::salt_files(module);
    let family = || cx.grain("os_family").unwrap_or_default().to_string();
    let chosen = (module == "pkg")
        .then(|| ["Debian", "RedHat", "Suse", "Alpine", "Arch"].iter().position(|name| *name == family()));
    let file = files.get(chosen.flatten().unwrap_or(0)).copied().unwrap_or(module);
    if module_names(cx, true).contains(module) { file.to_owned() } else { String::new() }
}

/// Each available module, by its `test.provider`.
#[function]
fn providers(cx: &dyn Dispatch) -> Map {
    module_names(cx, true).into_iter().map(|module| (provider(cx, module), module)).collect()
}

/// The modules that this machine can't use.
#[function]
fn not_loaded(cx: &dyn Dispatch) -> Value {
    module_names(cx, false).difference(&module_names(cx, true)).copied().collect()
}

/// The available functions. Salt's further lists are about its Python loader, and stay empty.
#[function]
fn module_report(cx: &dyn Dispatch) -> Map {
    let modules = cx.modules().into_iter().filter(|module| (module.unavailable)(cx).is_none());
    let names =
        modules.flat_map(|module| module.functions.iter().map(|function| format!("{}.{}", module.name, function.name)));
    let mut report = map! { "functions" => Value::from_iter(names.collect::<BTreeSet<_>>()) };
    let further = ["function_attrs", "function_subs", "modules", "module_attrs", "missing_attrs", "missing_subs"];
    report.extend(further.map(|key| (key, List::new())));
    report
}

/// The hash of a random number up to `size`. It is no secret.
#[function]
fn random_hash(
    cx: &dyn Dispatch,
    #[arg(default = 9_999_999_999)] size: u64,
    hash_type: Option<String>,
) -> Result<String> {
    let algorithm = hash_type.as_deref().or(cx.opts().str("hash_type")).unwrap_or("sha256");
    Ok(hashlib::hexdigest(algorithm, fastrand::u64(0..=size).to_string().as_bytes())?)
}

/// Fails with this message.
#[function]
fn exception(#[arg(default = "Test Exception")] message: String) -> Result<()> {
    Err(Error::exception("Exception", message))
}

/// Fails as the named exception would. False if the name is not that of a common one.
#[function(lenient)]
fn raise_exception(name: &str, #[arg(rest)] args: Vec<Value>) -> Result<bool> {
    const COMMON: [&str; 14] = [
        "AssertionError",
        "AttributeError",
        "Exception",
        "FileNotFoundError",
        "ImportError",
        "IndexError",
        "KeyError",
        "NotImplementedError",
        "OSError",
        "RuntimeError",
        "ValueError",
        "ZeroDivisionError",
        "salt.exceptions.SaltException",
        "salt.exceptions.SaltRenderError",
    ];
    let message = args.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
    match (name, COMMON.into_iter().find(|common| *common == name)) {
        ("TypeError", _) => Err(Error::arguments(message)),
        ("salt.exceptions.CommandExecutionError", _) => Err(Error::command(message)),
        ("salt.exceptions.SaltInvocationError", _) => Err(Error::invocation(message)),
        (_, Some(common)) => Err(Error::exception(common, message)),
        (_, None) => {
            log::error!("No such exception: {name}");
            Ok(false)
        }
    }
}

/// Fails unless its argument is true.
#[function(pure)]
fn assertion(assertion: bool) -> Result<()> {
    if assertion { Ok(()) } else { Err(Error::exception("AssertionError", "")) }
}

/// The native call stack.
#[function]
fn stack() -> String {
    std::backtrace::Backtrace::force_capture().to_string()
}

/// Only points to `cmd.tty`.
#[function(lenient)]
fn tty(#[arg(rest)] _args: Vec<Value>) -> &'static str {
    "ERROR: This function has been moved to cmd.tty"
}

/// Logs two warnings, as a deprecated function would.
#[function]
fn deprecation_warning() -> bool {
    log::warn!("DeprecationWarning: This is a test deprecation warning by version.");
    log::warn!("DeprecationWarning: This is a test deprecation warning by date very far into the future (3000-01-01).");
    true
}
