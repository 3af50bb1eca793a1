//! Masks, which keep systemd from starting a unit at all. A `runtime` mask lasts until the next boot.

use std::path::Path;

use rocksalt_core::{Args, Converge, Dispatch, Error, Outcome, Plan, Result, StateCall, function, map};

use super::init_scripts::under;
use super::systemd::{self, systemctl, unit};

/// Whether a unit is masked.
#[function]
pub fn masked(name: &str, #[arg(default)] runtime: bool, root: Option<String>) -> Result<bool> {
    if root.is_none() {
        systemd::refresh(name)?;
    }
    let folder = under(root.as_deref(), if runtime { "run/systemd/system" } else { "etc/systemd/system" });
    Ok(folder.join(unit(name)).read_link().is_ok_and(|target| target == Path::new("/dev/null")))
}

/// Masks a unit.
#[function]
pub fn mask(name: &str, #[arg(default)] runtime: bool, root: Option<String>) -> Result<bool> {
    if masked(name, runtime, root.clone())? {
        return Ok(true);
    }
    let done = systemctl(root.as_deref())?.args(["mask"]).flag("--runtime", runtime).on(&unit(name)).ask()?;
    let failure = || format!("Failed to mask service '{name}'. Additional info follows:\n\n{}", done.stderr);
    if done.succeeded() { Ok(true) } else { Err(Error::command(failure())) }
}

/// Lifts a unit's mask.
#[function]
pub fn unmask(cx: &dyn Dispatch, name: &str, #[arg(default)] runtime: bool, root: Option<String>) -> Result<bool> {
    if !masked(name, runtime, root.clone())? {
        return Ok(true);
    }
    let systemctl = systemctl(root.as_deref())?.args(["unmask"]).flag("--runtime", runtime).on(&unit(name));
    if systemctl.succeeds(cx)? { Ok(true) } else { Err(Error::command(format!("Failed to unmask service '{name}'"))) }
}

pub type Masked = Masking<true>;
pub type Unmasked = Masking<false>;

/// Makes sure that a unit is masked, or that it is not.
#[derive(Args)]
pub struct Mask {
    pub name: String,
    /// The mask that lasts until the next boot.
    #[arg(default)]
    pub runtime: bool,
}

pub struct Masking<const MASKED: bool>(pub Mask);

super::same_arguments!(Masking, Mask);

impl<const MASKED: bool> Masking<MASKED> {
    fn outcome(&self, make: fn(String) -> Outcome, verb: &str) -> Outcome {
        let (kind, un) = (if self.0.runtime { "runtime " } else { "" }, if MASKED { "" } else { "un" });
        make(format!("Service {} {verb} {kind}{un}masked", self.0.name))
    }

    fn changed(&self, make: fn(String) -> Outcome, verb: &str) -> Outcome {
        let key = if self.0.runtime { "runtime masked" } else { "masked" };
        self.outcome(make, verb).changes(map! { key => map! { "old" => !MASKED, "new" => MASKED } })
    }
}

impl<const MASKED: bool> Converge for Masking<MASKED> {
    type Found = bool;
    type Change = ();

    fn observe(&self, _: &StateCall<'_>) -> Result<bool> {
        if !systemd::is_installed() {
            return Err(Error::failed("Service masking not available on this minion"));
        }
        masked(&self.0.name, self.0.runtime, None).map_err(|error| error.into_comment(""))
    }

    fn plan(&self, is_masked: bool) -> Result<Plan<()>> {
        Ok(if is_masked == MASKED {
            Plan::Settled(self.outcome(Outcome::success, if MASKED { "is already" } else { "was already" }))
        } else {
            Plan::Change { preview: self.changed(Outcome::pending, "would be"), change: () }
        })
    }

    fn apply(&self, call: &StateCall<'_>, (): ()) -> Result<Outcome> {
        let Mask { name, runtime } = &self.0;
        let done = if MASKED { mask(name, *runtime, None) } else { unmask(call.cx, name, *runtime, None) };
        done.map_err(|error| error.into_comment(""))?;
        Ok(if self.observe(call)? == MASKED {
            self.changed(Outcome::success, "was")
        } else {
            Outcome::failure(format!("Failed to {}mask service {name}", if MASKED { "" } else { "un" }))
        })
    }
}
