//! The system's own accounts, through PAM.
//!
//! Its modules are not written for threads, and change the process that they run in. So each login has a process of
//! its own: this program, started again with [`WORD`].

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::Read;
use std::ptr::null_mut;
use std::time::Duration;

use rocksalt_core::{Config, Error, IoContext, Result};
use rocksalt_host::process::Process;
use rocksalt_host::{accounts, environment};

/// The first word of the command that runs [`main`].
pub const WORD: &str = "pam-login";
const PATIENCE: Duration = Duration::from_secs(25);

const SUCCESS: c_int = 0;
const BUF_ERR: c_int = 5;
const AUTH_ERR: c_int = 7;
const PROMPT_ECHO_OFF: c_int = 1;
const PROMPT_ECHO_ON: c_int = 2;
/// Or else an account that has no password takes any.
const DISALLOW_NULL_AUTHTOK: c_int = 1;
/// Beyond PAM's own codes.
const NO_LIBRARY: u8 = 100;

pub(crate) fn knows(config: &Config, name: &str, password: &str) -> Result<bool> {
    let service = config.str("auth.pam.service").unwrap_or("login");
    let helper = Process {
        program: "/proc/self/exe".into(),
        arguments: vec![WORD.into()],
        environment: environment::all(),
        stdin: Some([service, name, password].join("\0").into()),
        ..Process::default()
    };
    verdict(helper, service, PATIENCE)
}

/// The time is kept out here, where no module can reset it, and what a module has started is ended too.
fn verdict(helper: Process, service: &str, limit: Duration) -> Result<bool> {
    let ended = Process { timeout: Some(limit), ..helper }.run().on("the process for PAM")?;
    match ended.retcode.ok_or_else(|| Error::command(format!("PAM took over {} seconds", limit.as_secs_f64())))? {
        SUCCESS => Ok(true),
        AUTH_ERR if accounts::is_root() => Ok(false),
        AUTH_ERR => Err(Error::command("the password is wrong, or the master's user may not read /etc/shadow")),
        code if code == i32::from(NO_LIBRARY) => Err(Error::command("libpam.so.0 can't be loaded")),
        ..0 => Err(Error::command("PAM crashed")),
        code => Err(Error::command(format!("the PAM service '{service}' gave the error {code}"))),
    }
}

pub(crate) fn groups(name: &str) -> Vec<String> {
    let ids = accounts::user_named(name).map(|user| accounts::group_ids(&user)).unwrap_or_default();
    ids.into_iter().filter_map(accounts::group_with_id).map(|group| group.name).collect()
}

/// Reads a service, a name and a password from standard input, and gives PAM's verdict as an exit status.
pub fn main() -> u8 {
    let mut input = Vec::new();
    let _ = std::io::stdin().read_to_end(&mut input);
    let fields: Vec<_> = input.split(|byte| *byte == 0).filter_map(|field| CString::new(field).ok()).collect();
    let [service, name, password] = &fields[..] else { return AUTH_ERR as u8 };
    authenticate(service, &Answers { name, password }).map_or(NO_LIBRARY, |code| code.try_into().unwrap_or(1))
}

struct Answers<'a> {
    name: &'a CStr,
    password: &'a CStr,
}

/// `struct pam_message`.
#[repr(C)]
struct Message {
    style: c_int,
    text: *const c_char,
}

/// `struct pam_response`.
#[repr(C)]
struct Response {
    text: *mut c_char,
    code: c_int,
}

/// `struct pam_conv`.
#[repr(C)]
struct Conversation<'a> {
    answer: unsafe extern "C" fn(c_int, *const *const Message, *mut *mut Response, &Answers<'_>) -> c_int,
    answers: &'a Answers<'a>,
}

type Start = unsafe extern "C" fn(*const c_char, *const c_char, &Conversation<'_>, &mut *mut c_void) -> c_int;
type Step = unsafe extern "C" fn(*mut c_void, c_int) -> c_int;

/// The library is loaded here, so that neither the build nor start-up needs it.
#[allow(unsafe_code)]
fn authenticate(service: &CStr, answers: &Answers<'_>) -> Option<c_int> {
    use std::mem::transmute;
    let (conversation, mut handle) = (Conversation { answer, answers }, null_mut());
    // SAFETY: the names are C strings, the library is never unloaded, and the types are those of
    // <security/pam_appl.h>. The conversation outlives the handle, which is used only if it was made.
    unsafe {
        let library =
            Some(libc::dlopen(c"libpam.so.0".as_ptr(), libc::RTLD_NOW)).filter(|library| !library.is_null())?;
        let step = |name: &CStr| transmute::<*mut c_void, Option<Step>>(libc::dlsym(library, name.as_ptr()));
        let start = transmute::<*mut c_void, Option<Start>>(libc::dlsym(library, c"pam_start".as_ptr()))?;
        let (checks, end) = ([step(c"pam_authenticate")?, step(c"pam_acct_mgmt")?], step(c"pam_end")?);
        let started = start(service.as_ptr(), answers.name.as_ptr(), &conversation, &mut handle);
        if started != SUCCESS {
            return Some(started);
        }
        let mut codes = checks.into_iter().map(|check| check(handle, DISALLOW_NULL_AUTHTOK));
        let code = codes.find(|code| *code != SUCCESS).unwrap_or(SUCCESS);
        end(handle, code);
        Some(code)
    }
}

/// Gives the password for a prompt that would be hidden, and the name for any other.
#[allow(unsafe_code)]
unsafe extern "C" fn answer(
    count: c_int,
    messages: *const *const Message,
    responses: *mut *mut Response,
    answers: &Answers<'_>,
) -> c_int {
    let count = usize::try_from(count).unwrap_or(0);
    // SAFETY: PAM passes `count` pointers to messages, and frees the responses and their texts with `free`.
    unsafe {
        let all = libc::calloc(count, size_of::<Response>()).cast::<Response>();
        if all.is_null() {
            return BUF_ERR;
        }
        for index in 0..count {
            (*all.add(index)).text = match (**messages.add(index)).style {
                PROMPT_ECHO_OFF => libc::strdup(answers.password.as_ptr()),
                PROMPT_ECHO_ON => libc::strdup(answers.name.as_ptr()),
                _ => null_mut(),
            };
        }
        *responses = all;
    }
    SUCCESS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_that_hangs_lets_nobody_in() {
        let helper = Process { program: "/bin/sleep".into(), arguments: vec!["60".into()], ..Process::default() };
        let refusal = verdict(helper, "login", Duration::from_millis(50)).unwrap_err();
        assert_eq!(refusal.message(), "PAM took over 0.05 seconds");
    }
}
