//! Functions and states for databases and queues: PostgreSQL, MySQL and RabbitMQ.

mod mysql;
mod postgres;
mod rabbitmq;
mod step;

use rocksalt_core::{Dispatch, FromValue, Module, Result, State, StateFunction, args};

pub static MODULES: &[&Module] = &[
    &mysql::DATABASE,
    &mysql::FUNCTIONS,
    &mysql::GRANTS,
    &mysql::QUERY,
    &mysql::USER,
    &postgres::CLUSTER,
    &postgres::DATABASE,
    &postgres::DEBIAN_FUNCTIONS,
    &postgres::EXTENSION,
    &postgres::FUNCTIONS,
    &postgres::GROUP,
    &postgres::INITDB,
    &postgres::LANGUAGE,
    &postgres::PRIVILEGES,
    &postgres::SCHEMA,
    &postgres::TABLESPACE,
    &postgres::USER,
    &rabbitmq::CLUSTER,
    &rabbitmq::FUNCTIONS,
    &rabbitmq::PLUGIN,
    &rabbitmq::POLICY,
    &rabbitmq::UPSTREAM,
    &rabbitmq::USER,
    &rabbitmq::VHOST,
];

const fn pair<Present: State, Absent: State>() -> [StateFunction; 2] {
    [StateFunction::of::<Present>("present"), StateFunction::of::<Absent>("absent")]
}

/// A setting from the config, the grains or the pillar, unless it is empty.
fn setting(cx: &dyn Dispatch, name: &str) -> Result<Option<String>> {
    let value = cx.call("config.option", args![name])?;
    Ok(String::from_value(&value).filter(|_| value.is_truthy()))
}
