//! What the SQL pillars share: their list of queries, each of which gets the minion's id as a parameter.

mod fold;
pub mod postgresql;
pub mod sqlite;

use std::time::Duration;

use rocksalt_core::{Args, Error, Map, Result, Value};

use crate::outside;

#[derive(Args)]
pub struct Queries {
    minion_id: String,
    _pillar: Option<Value>,
    /// Queries whose data goes to the top of the pillar.
    #[arg(rest)]
    args: Vec<Value>,
    /// Queries whose data goes under their key.
    #[arg(kwargs)]
    kwargs: Map,
}

/// A query, and how its rows become nested data.
#[derive(Args)]
struct Query {
    query: String,
    /// How many columns are keys. All but the last by default.
    #[arg(default)]
    depth: usize,
    #[arg(default)]
    as_list: bool,
    #[arg(default)]
    as_json: bool,
    /// The levels that become lists, as a list or as `1,3`.
    #[arg(default)]
    with_lists: Vec<String>,
    #[arg(default)]
    ignore_null: bool,
}

struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
}

impl Query {
    fn of(given: &Value) -> Result<Self> {
        let options = match given {
            Value::Map(options) => options.clone(),
            other => ["query", "depth"].into_iter().zip(other.one_or_many()).collect(),
        };
        let known = Self::SIGNATURE.all();
        match options.keys().find(|key| known.iter().all(|parameter| **key != parameter.name)) {
            Some(key) => Err(Error::invocation(format!("a query has no option '{key}'"))),
            None => Self::from_map(&options),
        }
    }
}

impl Queries {
    /// `ask` gets the queries and the id.
    fn run(
        mut self,
        limit: Duration,
        ask: impl FnOnce(&[String], &str) -> Result<Vec<Table>> + Send + 'static,
    ) -> Result<Map> {
        self.kwargs.sort_keys();
        let given = self.args.iter().map(|query| (None, query));
        let given = given.chain(self.kwargs.iter().map(|(key, query)| (Some(key), query)));
        let queries = given.filter(|(_, query)| query.is_truthy()).map(|(key, query)| Ok((key, Query::of(query)?)));
        let queries: Vec<_> = queries.collect::<Result<_>>()?;
        let texts: Vec<_> = queries.iter().map(|(_, query)| query.query.clone()).collect();
        let id = self.minion_id.clone();
        let tables = outside::within(limit, move || ask(&texts, &id))?;
        let mut data = Map::new();
        for ((key, query), table) in queries.iter().zip(tables) {
            match key {
                Some(key) => drop(data.insert(*key, fold::fold(query, &table, Map::new())?)),
                None => data = fold::fold(query, &table, data)?,
            }
        }
        Ok(data)
    }
}
