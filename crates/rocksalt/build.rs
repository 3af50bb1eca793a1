//! Has the linker lay the program out so that a start touches few pages.

use std::env::var;
use std::process::Command;

const FIRST_GLIBC_THAT_UNPACKS: (u32, u32) = (2, 36);

fn this_machines_glibc() -> Option<(u32, u32)> {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&said).ok()?.strip_prefix("glibc ")?.trim().split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// The script is written for the linker that Rust brings, and takes it some seconds.
fn wants_order() -> bool {
    let chooses_linker =
        var("RUSTC_LINKER").is_ok() || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    var("PROFILE").as_deref() == Ok("release")
        && var("TARGET").as_deref() == Ok("x86_64-unknown-linux-gnu")
        && !chooses_linker
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=order.ld");
    if wants_order() {
        println!("cargo::rustc-link-arg-bins=-T{}/order.ld", var("CARGO_MANIFEST_DIR").unwrap_or_default());
    }
    // Every start reads the whole table of relocations, which is 2 MB unless it is packed.
    if var("HOST") == var("TARGET") && this_machines_glibc() >= Some(FIRST_GLIBC_THAT_UNPACKS) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
