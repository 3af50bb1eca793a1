//! `ip` and the `network` states: the files from which a distribution sets up its network.

mod debian;
mod netplan;
mod options;
mod redhat;
mod states;

use std::fs;
use std::path::Path;

use rocksalt_core::text::read_settings as read;
use rocksalt_core::{Dispatch, Error, Map, Module, Result, StateFunction, Value, args, function};
use rocksalt_host::files::{self, Access};
use rocksalt_host::{Finished, Tool};

use crate::grain;
use options::{Interface, switch};

pub static MODULE: Module = Module {
    functions: &[
        APPLY_NETWORK_SETTINGS,
        BUILD_INTERFACE,
        BUILD_NETWORK_SETTINGS,
        BUILD_ROUTES,
        DOWN,
        GET_INTERFACE,
        GET_NETWORK_SETTINGS,
        GET_ROUTES,
        UP,
    ],
    unavailable: |cx| provider(cx).err().map(|error| error.to_string()),
    ..Module::named("ip")
};

pub static BONDS: Module = Module {
    functions: &[debian::bond::BUILD_BOND, debian::bond::GET_BOND],
    unavailable: |cx| {
        (!uses_ifupdown(cx)).then(|| "only ifupdown keeps a bond's options in a file of their own".into())
    },
    ..Module::named("ip")
};

pub static STATES: Module = Module {
    states: &[
        StateFunction::of::<states::Managed>("managed"),
        StateFunction::of::<states::Routes>("routes"),
        StateFunction::of::<states::System>("system"),
    ],
    unavailable: MODULE.unavailable,
    ..Module::named("network")
};

/// A file as the states compare it. As in Salt, some providers keep the ends of the lines and others don't.
type Lines = Vec<String>;

/// One way to configure the network. Each `build_` method returns what its `get_` method then would, and writes
/// nothing if the settings have `test`.
trait Provider {
    fn get_interface(&self, name: &str) -> Result<Lines>;
    fn build_interface(&self, cx: &dyn Dispatch, interface: Interface<'_>) -> Result<Lines>;
    fn get_routes(&self, name: &str) -> Result<Lines>;
    fn build_routes(&self, name: &str, settings: &Map) -> Result<Lines>;
    fn get_settings(&self, cx: &dyn Dispatch) -> Result<Lines>;
    fn build_settings(&self, cx: &dyn Dispatch, settings: &Map) -> Result<Lines>;
    fn restart(&self, cx: &dyn Dispatch) -> Result<bool>;

    /// `None` for an interface that follows another.
    fn set_link(&self, cx: &dyn Dispatch, name: &str, kind: &str, up: bool) -> Result<Option<Finished>> {
        if ["slave", "source", "teamport"].contains(&kind.to_lowercase().as_str()) {
            return Ok(None);
        }
        Tool::new(if up { "ifup" } else { "ifdown" })?.args([name]).run(cx).map(Some)
    }
}

fn uses_ifupdown(cx: &dyn Dispatch) -> bool {
    grain(cx, "os_family") == "Debian" && !netplan::is_active()
}

fn provider(cx: &dyn Dispatch) -> Result<&'static dyn Provider> {
    match grain(cx, "os_family").as_str() {
        "Debian" if netplan::is_active() => Ok(&netplan::Netplan),
        "Debian" => Ok(&debian::Ifupdown),
        "RedHat" => Ok(&redhat::NetworkScripts),
        other => Err(Error::unsupported(format!("configuring the network of the {other} family"))),
    }
}

/// The provider, for an interface whose name becomes part of a path and an argument.
fn provider_of(cx: &dyn Dispatch, name: &str) -> Result<&'static dyn Provider> {
    if name.is_empty() || name.starts_with('-') || name.contains(['/', '\n']) {
        return Err(Error::invocation(format!("'{name}' is not the name of an interface")));
    }
    provider(cx)
}

fn with_ends(text: &str) -> Lines {
    text.split_inclusive('\n').map(String::from).collect()
}

/// A folder that is missing means that nothing would read the file.
fn write(path: impl AsRef<Path>, text: &str, mode: Option<u32>) -> Result<()> {
    let path = path.as_ref();
    if let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) {
        return Err(options::refusal(format!(
            "{} cannot be written. {} does not exist",
            path.display(),
            folder.display()
        )));
    }
    if mode.is_none() && fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    files::write(path, text.as_bytes(), Access { mode, ..Access::default() })
}

/// An interface's settings, as lines of its file.
#[function]
fn get_interface(cx: &dyn Dispatch, iface: &str) -> Result<Lines> {
    provider_of(cx, iface)?.get_interface(iface)
}

/// Writes an interface's settings, unless `test` is given, and returns them as lines.
#[function]
fn build_interface(
    cx: &dyn Dispatch,
    iface: &str,
    iface_type: &str,
    enabled: bool,
    #[arg(kwargs)] settings: Map,
) -> Result<Lines> {
    provider_of(cx, iface)?
        .build_interface(cx, Interface { name: iface, kind: &iface_type.to_lowercase(), enabled, settings })
}

/// An interface's routes, as lines of their files.
#[function]
fn get_routes(cx: &dyn Dispatch, iface: &str) -> Result<Lines> {
    provider_of(cx, iface)?.get_routes(iface)
}

/// Writes an interface's `routes`, unless `test` is given, and returns them as lines.
#[function]
fn build_routes(cx: &dyn Dispatch, iface: &str, #[arg(kwargs)] settings: Map) -> Result<Lines> {
    provider_of(cx, iface)?.build_routes(iface, &settings)
}

/// The settings that all interfaces share, as lines.
#[function]
fn get_network_settings(cx: &dyn Dispatch) -> Result<Lines> {
    provider(cx)?.get_settings(cx)
}

/// Writes the settings that all interfaces share, unless `test` is given, and returns them as lines.
#[function]
fn build_network_settings(cx: &dyn Dispatch, #[arg(kwargs)] settings: Map) -> Result<Lines> {
    provider(cx)?.build_settings(cx, &settings)
}

/// Restarts the network, unless `require_reboot` is given. `apply_hostname` first gives the machine its `hostname`.
#[function]
fn apply_network_settings(cx: &dyn Dispatch, #[arg(kwargs)] settings: Map) -> Result<bool> {
    if settings.flag("test") {
        return Ok(true);
    }
    let is_on = |key: &str| settings.get(key).and_then(switch) == Some(true);
    let renamed =
        !is_on("apply_hostname") || cx.call("network.mod_hostname", args![settings.get("hostname")])?.is_truthy();
    Ok((is_on("require_reboot") || provider(cx)?.restart(cx)?) && renamed)
}

fn printed(done: Option<Finished>) -> Value {
    done.map(|done| format!("{}\n{}", done.stdout, done.stderr).trim_matches('\n').to_owned()).into()
}

/// Brings an interface up, and returns what the tool printed.
#[function]
fn up(cx: &dyn Dispatch, iface: &str, #[arg(default)] iface_type: &str) -> Result<Value> {
    provider_of(cx, iface)?.set_link(cx, iface, iface_type, true).map(printed)
}

/// Takes an interface down, and returns what the tool printed.
#[function]
fn down(cx: &dyn Dispatch, iface: &str, #[arg(default)] iface_type: &str) -> Result<Value> {
    provider_of(cx, iface)?.set_link(cx, iface, iface_type, false).map(printed)
}
