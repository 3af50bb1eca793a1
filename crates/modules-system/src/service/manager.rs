//! One face for the service managers.

use std::collections::BTreeSet;

use rocksalt_core::{Args, Dispatch, Error, Result, args};

use super::{init_scripts, masking, openrc, systemd, unit_files};
use rocksalt_host::Tool;

#[derive(Clone, Copy, PartialEq)]
pub enum Manager {
    Systemd,
    InitScripts,
    OpenRc,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Start,
    Stop,
    Restart,
    Reload,
    ForceReload,
}

impl Action {
    fn word(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Restart => "restart",
            Self::Reload => "reload",
            Self::ForceReload => "force-reload",
        }
    }
}

/// What only systemd heeds.
#[derive(Args, Clone, Default)]
pub struct Manner {
    /// Do not wait until it is done.
    pub no_block: Option<bool>,
    /// First lift a lasting mask.
    #[arg(default)]
    pub unmask: bool,
    /// First lift a mask that lasts until the next boot.
    #[arg(default)]
    pub unmask_runtime: bool,
}

impl Manner {
    pub fn lift_masks(&self, cx: &dyn Dispatch, name: &str, root: Option<&str>) -> Result<()> {
        for (runtime, wanted) in [(false, self.unmask), (true, self.unmask_runtime)] {
            if wanted {
                masking::unmask(cx, name, runtime, root.map(String::from))?;
            }
        }
        Ok(())
    }
}

/// Where a service is enabled.
#[derive(Args, Default)]
pub struct Place {
    /// With systemd: work on the files under this folder.
    pub root: Option<String>,
    /// With OpenRC: the runlevels. By default it is enabled in the present one, and disabled in all.
    #[arg(default, keyword)]
    pub runlevels: Vec<String>,
}

/// How a service is now.
pub struct Status {
    pub available: bool,
    pub running: bool,
}

impl Manager {
    pub fn detect(cx: &dyn Dispatch) -> Result<Self> {
        if rocksalt_host::runs_systemd() {
            return Ok(Self::Systemd);
        }
        let grain = |name| cx.grain(name).unwrap_or_default();
        match (grain("os").as_str(), systemd::is_installed()) {
            (Some("Debian" | "Raspbian" | "Devuan" | "NILinuxRT"), _) => Ok(Self::InitScripts),
            (Some("Alpine" | "Gentoo"), _) => Ok(Self::OpenRc),
            (_, true) => Ok(Self::Systemd),
            _ if grain("os_family") == "Debian" => Ok(Self::InitScripts),
            _ => Err(Error::unsupported(
                "services on a machine that has none of systemd, OpenRC and Debian's init scripts",
            )),
        }
    }

    pub fn is_available(self, cx: &dyn Dispatch, name: &str) -> Result<bool> {
        match self {
            Self::Systemd => Ok(self.status(cx, name, None)?.available),
            Self::InitScripts | Self::OpenRc => Ok(self.all(cx, None)?.contains(name)),
        }
    }

    /// For an init script, `signature` is a pattern to look for among the processes.
    pub fn is_running(self, cx: &dyn Dispatch, name: &str, signature: Option<&str>) -> Result<bool> {
        match (self, signature.filter(|signature| !signature.is_empty())) {
            (Self::Systemd, _) => Ok(systemd::refresh(name)?.is_some_and(|status| status.running)),
            (_, Some(signature)) => Ok(cx.call("status.pid", args![signature])?.is_truthy()),
            (Self::OpenRc, None) => Ok(openrc::script(name, "status")?.succeeded()),
            (Self::InitScripts, None) => {
                // An answer is no failure, even if `runlevel` has failed on the way to it.
                cx.set_retcode(0);
                Ok(Tool::new("service")?.args([name, "status"]).ask()?.succeeded())
            }
        }
    }

    /// Both answers, for which systemd is asked once.
    pub fn status(self, cx: &dyn Dispatch, name: &str, signature: Option<&str>) -> Result<Status> {
        if self == Self::Systemd {
            return systemd::refresh(name)?.ok_or_else(|| systemd::offline_error(name));
        }
        let available = self.is_available(cx, name)?;
        Ok(Status { available, running: available && self.is_running(cx, name, signature)? })
    }

    /// Lets systemd read a unit file that has changed. Asking for a status does that too.
    pub fn refresh(self, name: &str) -> Result<()> {
        if self == Self::Systemd { systemd::refresh(name).map(drop) } else { Ok(()) }
    }

    /// With systemd, only a failure to stop is false: any other is an error with its cause.
    pub fn perform(self, cx: &dyn Dispatch, action: Action, name: &str, manner: &Manner) -> Result<bool> {
        if self == Self::InitScripts {
            return Tool::new("service")?.args([name, action.word()]).succeeds(cx);
        }
        if self == Self::OpenRc {
            let action = if action == Action::ForceReload { Action::Reload } else { action };
            return openrc::perform(cx, name, action.word());
        }
        // A minion that waited for its own end would never send its return.
        let ends_us = matches!(action, Action::Stop | Action::Restart) && systemd::unit(name) == "salt-minion.service";
        let no_block = manner.no_block.unwrap_or(ends_us || action == Action::ForceReload);
        let systemctl =
            systemd::systemctl(None)?.flag("--no-block", no_block).args([action.word()]).on(&systemd::unit(name));
        if action == Action::Stop {
            return systemctl.succeeds(cx);
        }
        manner.lift_masks(cx, name, None)?;
        systemd::must_succeed(systemctl)
    }

    /// Whether the service is `enabled`, or disabled, already.
    pub fn is_switched(self, cx: &dyn Dispatch, name: &str, enabled: bool, place: &Place) -> Result<bool> {
        match self {
            Self::Systemd => Ok(unit_files::is_enabled(name, place.root.as_deref())? == enabled),
            Self::InitScripts => Ok(init_scripts::enabled(cx).contains(name) == enabled),
            Self::OpenRc => openrc::is_switched(name, enabled, &place.runlevels),
        }
    }

    pub fn set_enabled(
        self,
        cx: &dyn Dispatch,
        name: &str,
        enabled: bool,
        manner: &Manner,
        place: &Place,
    ) -> Result<bool> {
        let root = place.root.as_deref();
        match self {
            Self::Systemd if enabled => {
                manner.lift_masks(cx, name, root).and_then(|()| unit_files::enable(cx, name, root))
            }
            Self::Systemd => unit_files::disable(cx, name, root),
            // These would change the running system instead.
            _ if root.is_some_and(|root| !root.trim_matches('/').is_empty()) => {
                Err(Error::unsupported("`root` for an init script's links"))
            }
            Self::InitScripts => init_scripts::set_enabled(cx, name, enabled),
            Self::OpenRc => openrc::set_enabled(cx, name, enabled, &place.runlevels),
        }
    }

    pub fn all(self, cx: &dyn Dispatch, root: Option<&str>) -> Result<BTreeSet<String>> {
        Ok(match self {
            Self::Systemd => unit_files::all(root),
            Self::InitScripts => init_scripts::all(cx),
            Self::OpenRc => openrc::services()?.into_keys().collect(),
        })
    }

    /// The services that start at boot, or those that could and do not.
    pub fn at_boot(self, cx: &dyn Dispatch, enabled: bool, root: Option<&str>) -> Result<BTreeSet<String>> {
        match self {
            Self::Systemd => unit_files::at_boot(enabled, root),
            Self::InitScripts if enabled => Ok(init_scripts::enabled(cx)),
            Self::InitScripts => Ok(&init_scripts::all(cx) - &init_scripts::enabled(cx)),
            Self::OpenRc => {
                let services = openrc::services()?.into_iter();
                Ok(services.filter(|(_, levels)| levels.is_empty() != enabled).map(|(name, _)| name).collect())
            }
        }
    }
}
