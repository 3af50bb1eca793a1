//! The `postgres` pillar. `%s` in a query stands for the minion's id, and `%%` for a per cent sign.

use rocksalt_core::{Dispatch, FromValue, Map, Result, Value, function};
use rocksalt_postgres::Server;
use rocksalt_postgres::postgres::types::{ToSql, Type};
use rocksalt_postgres::postgres::{Column, Row, Transaction};
use rocksalt_pycompat::json;

use super::{Queries, Table};
use crate::outside;

/// Asks the server that the setting `postgres` names, by `host`, `port`, `db`, `user`, `pass` and libpq's `ssl` settings.
#[function]
pub fn ext_pillar(cx: &dyn Dispatch, #[arg(flatten)] queries: Queries) -> Result<Map> {
    let (settings, limit) = (cx.opts().get("postgres").unwrap_or(&Value::None), outside::time_limit(cx.opts()));
    let address = outside::postgres_address(|name| Ok(settings.get(name).and_then(String::from_value)))?;
    let server = Server::new(address.into_iter().collect()).map_err(|error| error.at(cx.opts().span("postgres")))?;
    queries.run(limit, move |texts, id| {
        let (mut client, failure) = (server.connect()?, |error| server.failure(&error));
        // It is never committed.
        let mut transaction = client.transaction().map_err(failure)?;
        // A little later than our own limit, whose error names the setting.
        let limit = format!("SET LOCAL statement_timeout = {}", limit.as_millis() + 1000);
        transaction.batch_execute(&limit).map_err(failure)?;
        texts.iter().map(|text| table(&server, &mut transaction, text, id)).collect()
    })
}

fn table(server: &Server, transaction: &mut Transaction<'_>, query: &str, id: &str) -> Result<Table> {
    let failure = |error| server.failure(&error);
    let parts: Vec<_> =
        query.trim_end().trim_end_matches(';').split("%%").map(|part| part.replace("%s", "$1")).collect();
    let query = parts.join("%");
    let statement = transaction.prepare(&query).map_err(failure)?;
    let columns = statement.columns();
    // The server can put any of its types into JSON, where we could read only a few.
    let names: Vec<_> = (0..columns.len()).map(|index| format!("c{index}")).collect();
    let cells = names.iter().zip(columns).map(|(name, column)| match *column.type_() == Type::BYTEA {
        true => name.clone(),
        false => format!("to_json({name})::text"),
    });
    let (cells, names) = (cells.collect::<Vec<_>>().join(", "), names.join(", "));
    let wrapped = format!("WITH rocksalt_rows({names}) AS ({query}\n) SELECT {cells} FROM rocksalt_rows");
    let ids = vec![&id as &(dyn ToSql + Sync); statement.params().len().min(1)];
    let rows = transaction.query(&wrapped, &ids).map_err(failure)?;
    let cells_of =
        |row: &Row| columns.iter().enumerate().map(|(index, column)| cell(server, row, index, column)).collect();
    let rows = rows.iter().map(cells_of).collect::<Result<_>>()?;
    Ok(Table { columns: columns.iter().map(|column| column.name().to_owned()).collect(), rows })
}

fn cell(server: &Server, row: &Row, index: usize, column: &Column) -> Result<Value> {
    let failure = |error| server.failure(&error);
    if *column.type_() == Type::BYTEA {
        return Ok(row.try_get::<_, Option<&[u8]>>(index).map_err(failure)?.map(Value::bytes).into());
    }
    let text = row.try_get::<_, Option<&str>>(index).map_err(failure)?;
    let value = json::loads(text.unwrap_or("null")).map_err(rocksalt_pycompat::Error::from)?;
    let is_float = [Type::FLOAT4, Type::FLOAT8].contains(column.type_());
    Ok(value.as_float().filter(|_| is_float).map_or(value, Value::Float))
}
