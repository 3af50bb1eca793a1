//! Data goes to standard output, and everything else to standard error.

use std::io::{self, IsTerminal, Write};

/// Prints a line of data. Returns the exit status: output that is lost is a failure.
pub fn out(text: &str) -> u8 {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.write_all(b"\n")).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            err(&format!("Could not write the output: {error}"));
            1
        }
        _ => 0,
    }
}

pub fn err(text: &str) {
    // There is nowhere left to report that this failed.
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn errors_have_color() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()
}
