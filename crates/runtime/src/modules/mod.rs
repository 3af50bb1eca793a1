mod matching;
mod pillar;
mod saltutil;
mod sys;

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[&pillar::MODULE, &matching::MODULE, &sys::MODULE, &saltutil::MODULE];
