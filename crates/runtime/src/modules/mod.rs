mod as_master;
mod event_states;
mod jobs;
mod matching;
mod mine;
mod pillar;
mod publish;
mod saltutil;
mod sys;
mod to_master;

pub use jobs::RunningJob;
use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[
    &pillar::MODULE,
    &matching::MODULE,
    &sys::MODULE,
    &saltutil::MODULE,
    &as_master::MODULE,
    &publish::MODULE,
    &rocksalt_runners::ORCHESTRATE_MODULE,
    &rocksalt_runners::SALT_STATES,
    &crate::sync::MODULE,
    &crate::sync::STATES,
    &jobs::MODULE,
    &crate::schedule::READING,
    &crate::schedule::EDITING,
    &crate::schedule::RUNS,
    &crate::schedule::STATES,
    &mine::MODULE,
    &to_master::EVENT,
    &event_states::MODULE,
    &rocksalt_runners::STATE_EVENT,
    &to_master::KEY,
];
