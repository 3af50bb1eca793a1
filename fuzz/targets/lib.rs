//! Joins the checks to libFuzzer.

#[path = "../checks/mod.rs"]
pub mod checks;

use std::path::Path;
use std::sync::Mutex;

#[macro_export]
macro_rules! target {
    ($name:ident) => {
        libfuzzer_sys::fuzz_target!(init: $crate::survive_panics(), |input: &[u8]| {
            $crate::run($crate::checks::$name::check, input)
        });
    };
}

/// The place of the latest panic, as a file's name.
static PLACE: Mutex<Option<String>> = Mutex::new(None);

/// With `FUZZ_PANICS` naming a folder, a panic's input is kept there and fuzzing goes on, so that one shallow fault
/// does not hide the rest.
pub fn survive_panics() {
    if std::env::var_os("FUZZ_PANICS").is_some() {
        std::panic::set_hook(Box::new(|panic| {
            *PLACE.lock().unwrap() = panic.location().map(|place| place.to_string().replace('/', "_"));
        }));
    }
}

pub fn run(check: fn(&[u8]), input: &[u8]) {
    if std::panic::catch_unwind(|| check(input)).is_err() {
        let name = format!("panic-{}", PLACE.lock().unwrap().take().unwrap_or_default());
        let file = Path::new(&std::env::var_os("FUZZ_PANICS").unwrap()).join(name);
        if !file.metadata().is_ok_and(|kept| kept.len() <= input.len() as u64) {
            std::fs::write(file, input).unwrap();
        }
    }
}
