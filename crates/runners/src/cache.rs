//! The grains, pillar and mine that the master keeps for each minion.

use rocksalt_core::store::Bank;
use rocksalt_core::{Args, Dispatch, Map, MinionId, Module, Result, Value, function};

use crate::roster;

pub static MODULE: Module = Module {
    functions: &[GRAINS, PILLAR, MINE, CLEAR_GRAINS, CLEAR_PILLAR, CLEAR_MINE, CLEAR_MINE_FUNC, CLEAR_ALL],
    ..Module::named("cache")
};

#[derive(Args)]
struct Whom {
    tgt: Option<Value>,
    #[arg(default = "glob")]
    tgt_type: String,
}

impl Whom {
    fn minions(&self, cx: &dyn Dispatch) -> Result<Vec<MinionId>> {
        Ok(roster(cx)?.select(self.tgt.as_ref().unwrap_or(&"*".into()), &self.tgt_type, ":")?.minions)
    }

    fn read(&self, cx: &dyn Dispatch, bank: Bank) -> Result<Map> {
        self.minions(cx)?.iter().map(|id| Ok((id, cx.store()?.data(bank, id)?.unwrap_or_default()))).collect()
    }

    /// Without a target, nothing is cleared.
    fn clear(&self, cx: &dyn Dispatch, banks: &[Bank]) -> Result<bool> {
        if self.tgt.is_none() {
            return Ok(false);
        }
        for id in self.minions(cx)? {
            banks.iter().try_for_each(|bank| cx.store()?.remove_data(*bank, &id))?;
        }
        Ok(true)
    }
}

/// The cached grains of the targeted minions.
#[function(lenient)]
fn grains(cx: &dyn Dispatch, tgt: Value, #[arg(default = "glob")] tgt_type: String) -> Result<Map> {
    Whom { tgt: Some(tgt), tgt_type }.read(cx, Bank::Grains)
}

/// The cached pillars of the targeted minions.
#[function(lenient)]
fn pillar(cx: &dyn Dispatch, #[arg(flatten)] whom: Whom) -> Result<Map> {
    whom.read(cx, Bank::Pillar)
}

/// The mines of the targeted minions.
#[function(lenient)]
fn mine(cx: &dyn Dispatch, #[arg(flatten)] whom: Whom) -> Result<Map> {
    whom.read(cx, Bank::Mine)
}

/// Forgets the targeted minions' grains.
#[function]
fn clear_grains(cx: &dyn Dispatch, #[arg(flatten)] whom: Whom) -> Result<bool> {
    whom.clear(cx, &[Bank::Grains])
}

/// Forgets the targeted minions' pillars.
#[function]
fn clear_pillar(cx: &dyn Dispatch, #[arg(flatten)] whom: Whom) -> Result<bool> {
    whom.clear(cx, &[Bank::Pillar])
}

/// Empties the targeted minions' mines.
#[function]
fn clear_mine(cx: &dyn Dispatch, #[arg(flatten)] whom: Whom) -> Result<bool> {
    whom.clear(cx, &[Bank::Mine])
}

/// Forgets the targeted minions' grains, pillars and mines.
#[function]
fn clear_all(cx: &dyn Dispatch, #[arg(flatten)] whom: Whom) -> Result<bool> {
    whom.clear(cx, &[Bank::Grains, Bank::Pillar, Bank::Mine])
}

/// Removes one function from the targeted minions' mines.
#[function]
fn clear_mine_func(
    cx: &dyn Dispatch,
    #[arg(flatten)] whom: Whom,
    clear_mine_func_flag: Option<String>,
) -> Result<bool> {
    let Some(function) = clear_mine_func_flag.filter(|_| whom.tgt.is_some()) else { return Ok(false) };
    for id in whom.minions(cx)? {
        rocksalt_fleet::mine::edit(roster(cx)?, &id, |mine| drop(mine.remove(&function)))?;
    }
    Ok(true)
}
