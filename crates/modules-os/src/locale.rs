//! `locale`: the system's language, and which locales are generated.

use std::path::Path;

use rocksalt_core::{
    Args, Dispatch, Error, Module, Outcome, Result, State, StateCall, StateFunction, Value, args, function, map,
};
use rocksalt_host::{runs_systemd, which};
use rocksalt_pycompat::re;

use crate::platform::{family, grain};
use crate::settings::{self, one_line};
use crate::tools::{self, operand};

pub static MODULE: Module = Module {
    functions: &[AVAIL, GEN_LOCALE, GET_LOCALE, LIST_AVAIL, SET_LOCALE],
    states: &[StateFunction::of::<Present>("present"), StateFunction::of::<System>("system")],
    ..Module::named("locale")
};

/// The parts of `language_TERRITORY.codeset@modifier charmap`.
struct Name<'a> {
    language: &'a str,
    territory: &'a str,
    codeset: &'a str,
    modifier: &'a str,
    charmap: &'a str,
}

impl<'a> Name<'a> {
    fn parse(name: &'a str) -> Self {
        let split = |text: &'a str, mark: char| text.split_once(mark).unwrap_or((text, ""));
        let (rest, charmap) = split(name, ' ');
        let (rest, modifier) = split(rest, '@');
        let (rest, codeset) = split(rest, '.');
        let (language, territory) = split(rest, '_');
        Self { language, territory, codeset, modifier, charmap }
    }

    fn join(&self) -> String {
        let parts = [("_", self.territory), (".", self.codeset), ("@", self.modifier), (" ", self.charmap)];
        parts
            .iter()
            .filter(|(_, part)| !part.is_empty())
            .fold(self.language.into(), |name: String, (mark, part)| name + mark + part)
    }

    /// As `locale -a` lists it.
    fn normalized(&self) -> String {
        let (territory, codeset) = (self.territory.to_uppercase(), self.codeset.to_lowercase().replace('-', ""));
        Name { territory: &territory, codeset: &codeset, charmap: "", ..*self }.join()
    }
}

fn release(cx: &dyn Dispatch) -> i64 {
    grain(cx, "osmajorrelease").parse().unwrap_or_default()
}

fn has_localed(cx: &dyn Dispatch) -> bool {
    runs_systemd() && !(family(cx) == "Suse" && release(cx) == 12)
}

/// The locale's variables, as `localectl` lists them.
fn localed_variables(cx: &dyn Dispatch) -> Result<Vec<String>> {
    which("localectl").ok_or_else(|| Error::command("Unable to find \"localectl\""))?;
    let done = tools::run(cx, "localectl", ["status"])?;
    if done.stderr.contains("Failed to connect to bus") {
        return Err(Error::command("Command \"localectl\" is in a degraded state."));
    }
    let Some((_, rest)) = done.stdout.split_once("System Locale: ") else {
        return Err(Error::command("Unable to parse result of \"localectl\"").cause(done.stderr));
    };
    Ok(rest
        .lines()
        .map(str::trim)
        .take_while(|line| line.contains('=') && !line.contains(": "))
        .map(String::from)
        .collect())
}

/// The file and the variable that hold the locale where systemd does not.
fn setting(family: &str) -> Option<(&'static str, &'static str)> {
    match family {
        "Suse" => Some(("/etc/sysconfig/language", "RC_LANG")),
        "RedHat" => Some(("/etc/sysconfig/i18n", "LANG")),
        "Debian" => Some(("/etc/default/locale", "LANG")),
        _ => None,
    }
}

/// Replaces what the pattern finds in a file, or adds the line.
fn put_line(cx: &dyn Dispatch, path: &str, pattern: &str, line: &str) -> Result<()> {
    if !Path::new(path).exists() {
        settings::write(path, "")?;
    }
    cx.call("file.replace", args![path, pattern, line.replace('\\', r"\\"); "append_if_not_found" => true]).map(drop)
}

/// The locales that are generated.
#[function]
fn list_avail(cx: &dyn Dispatch) -> Result<Vec<String>> {
    Ok(tools::run(cx, "locale", ["-a"])?.stdout.lines().map(String::from).collect())
}

/// Whether a locale is generated.
#[function]
fn avail(cx: &dyn Dispatch, locale: &str) -> Result<bool> {
    let wanted = Name::parse(locale).normalized();
    Ok(list_avail(cx)?.iter().any(|name| Name::parse(name.trim()).normalized() == wanted))
}

/// The system's `LANG`.
#[function]
fn get_locale(cx: &dyn Dispatch) -> Result<String> {
    let (lines, variable) = match (family(cx).as_str(), setting(&family(cx))) {
        _ if has_localed(cx) => (localed_variables(cx)?, "LANG"),
        (_, Some((path, variable))) => (settings::read_lines(path)?, variable),
        ("Gentoo", _) => return Ok(tools::printed(cx, "eselect", ["--brief", "locale", "show"])?.trim().into()),
        _ => return Err(Error::command(format!("Error: \"{}\" is unsupported!", grain(cx, "oscodename")))),
    };
    let value = lines.iter().find_map(|line| line.strip_prefix(variable)?.strip_prefix('='));
    Ok(value.unwrap_or_default().replace('"', ""))
}

/// Sets the system's `LANG`.
#[function]
fn set_locale(cx: &dyn Dispatch, locale: &str) -> Result<bool> {
    let (family, locale) = (family(cx), one_line("A locale", operand(locale)?)?);
    if has_localed(cx) && !(family == "Debian" && release(cx) >= 13) {
        let (wanted, others) = (format!("LANG={locale}"), localed_variables(cx)?);
        let others = others.iter().map(String::as_str).filter(|variable| !variable.starts_with("LANG="));
        if !tools::run(cx, "localectl", ["set-locale", &wanted].into_iter().chain(others))?.succeeded() {
            put_line(cx, "/etc/locale.conf", "^LANG=.*", &wanted)?;
        }
        return Ok(true);
    }
    if family == "Gentoo" {
        return Ok(tools::run(cx, "eselect", ["--brief", "locale", "set", locale])?.succeeded());
    }
    let (path, variable) = setting(&family).ok_or_else(|| Error::command("Error: Unsupported platform!"))?;
    if family == "Debian" {
        which("update-locale").ok_or_else(|| Error::command("Cannot set locale: \"update-locale\" was not found."))?;
        tools::run(cx, "update-locale", [])?;
    }
    put_line(cx, path, &format!("^{variable}=.*"), &format!("{variable}=\"{locale}\"")).map(|()| true)
}

/// Generates a locale, and says whether that worked.
#[function(lenient)]
fn gen_locale(
    cx: &dyn Dispatch,
    locale: &str,
    /// Return all that the tool said.
    #[arg(default, keyword)]
    verbose: bool,
) -> Result<Value> {
    let (os, family, mut name) = (grain(cx, "os"), family(cx), Name::parse(one_line("A locale", operand(locale)?)?));
    if name.charmap.is_empty() && os != "Ubuntu" {
        name.charmap = name.codeset;
    }
    let (entry, definition) = (name.join(), format!("{}_{}", name.language, name.territory));
    let (catalogue, is_known) = if os == "Debian" || family == "Gentoo" {
        let supported = "/usr/share/i18n/SUPPORTED";
        (supported, settings::read_lines(supported)?.contains(&entry))
    } else {
        let folder = if family == "Suse" { "/usr/share/locale" } else { "/usr/share/i18n/locales" };
        if !Path::new(folder).is_dir() {
            return Err(
                Error::command(format!("Locale \"{entry}\" is not available.")).cause(format!("there is no {folder}"))
            );
        }
        (folder, Path::new(folder).join(&definition).exists())
    };
    if !is_known {
        log::error!("The provided locale \"{entry}\" is not found in {catalogue}");
        return Ok(false.into());
    }
    if Path::new("/etc/locale.gen").exists() {
        put_line(cx, "/etc/locale.gen", &format!(r"^\s*#\s*{}\s*$", re::escape(&entry)), &format!("{entry}\n"))?;
    } else if os == "Ubuntu" {
        put_line(cx, &format!("/var/lib/locales/supported.d/{}", name.language), &re::escape(&entry), &entry)?;
    }
    let done = if which("locale-gen").is_some() {
        let locale = if os == "Ubuntu" { name.normalized() } else { entry };
        tools::run(cx, "locale-gen", (family == "Gentoo").then_some("--generate").into_iter().chain([&*locale]))?
    } else if which("localedef").is_some() {
        let (output, noise) = (format!("{definition}.{}", name.codeset), if verbose { "--verbose" } else { "--quiet" });
        tools::run(cx, "localedef", ["--force", "-i", &definition, "-f", name.codeset, &output, noise])?
    } else {
        return Err(Error::command("Command \"locale-gen\" or \"localedef\" was not found on this system."));
    };
    Ok(if verbose { done.record().into() } else { done.succeeded().into() })
}

/// Makes `name` the system's locale.
#[derive(Args)]
struct System {
    name: String,
}

impl State for System {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, failed) = (&self.name, |error: Error| error.into_comment("Failed to set system locale: "));
        Ok(if get_locale(call.cx).map_err(failed)? == *name {
            Outcome::success(format!("System locale {name} already set"))
        } else if call.test {
            Outcome::pending(format!("System locale {name} needs to be set"))
        } else if set_locale(call.cx, name).map_err(failed)? {
            Outcome::success(format!("Set system locale {name}")).changes(map! { "locale" => name })
        } else {
            Outcome::failure(format!("Failed to set system locale to {name}"))
        })
    }
}

/// Has the locale `name` generated.
#[derive(Args)]
struct Present {
    name: String,
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let name = &self.name;
        Ok(if avail(call.cx, name)? {
            Outcome::success(format!("Locale {name} is already present"))
        } else if call.test {
            Outcome::pending(format!("Locale {name} needs to be generated"))
        } else if gen_locale(call.cx, name, false)?.is_truthy() {
            Outcome::success(format!("Generated locale {name}")).changes(map! { "locale" => name })
        } else {
            Outcome::failure(format!("Failed to generate locale {name}"))
        })
    }
}
