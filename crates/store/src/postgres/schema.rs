//! The tables, their format's version, and what each connection is set to.

use rocksalt_core::Result;

use super::cell;
use super::connection::Connection;

/// A change to the tables or to what they hold raises it, and brings a migration.
const FORMAT: i32 = 1;

/// Advisory locks: `rock` in ASCII, and a number.
const CREATING: &str = "1919902571, 1";
pub const EXPIRING: &str = "1919902571, 2";

/// Maps are msgpack. Whatever may hold a NUL, or be no UTF-8, is `bytea`.
const TABLES: &str = r#"
    CREATE TABLE rocksalt_format (version int NOT NULL);
    CREATE TABLE rocksalt_settings (name text PRIMARY KEY, value bytea NOT NULL);
    CREATE TABLE rocksalt_keys (
        minion text COLLATE "C", is_denied bool, state text NOT NULL, pem bytea NOT NULL, PRIMARY KEY (minion, is_denied));
    CREATE INDEX ON rocksalt_keys (state, minion);
    CREATE TABLE rocksalt_moved_keys (minion text COLLATE "C", is_denied bool, PRIMARY KEY (minion, is_denied));
    CREATE TABLE rocksalt_banks (bank text, minion text COLLATE "C", data bytea NOT NULL, PRIMARY KEY (bank, minion));
    CREATE TABLE rocksalt_jobs (
        jid text COLLATE "C" PRIMARY KEY, load bytea NOT NULL, minions text[] NOT NULL,
        offered_until timestamptz, stored timestamptz NOT NULL);
    CREATE INDEX ON rocksalt_jobs (offered_until);
    CREATE TABLE rocksalt_returns (
        jid text COLLATE "C", minion text COLLATE "C", stored timestamptz NOT NULL, load bytea NOT NULL,
        PRIMARY KEY (jid, minion));
    CREATE INDEX ON rocksalt_returns (stored);
    CREATE TABLE rocksalt_claims (name bytea PRIMARY KEY, made timestamptz NOT NULL);
    CREATE TABLE rocksalt_log (
        seq bigint PRIMARY KEY, origin bigint NOT NULL, reactor bigint, stored timestamptz NOT NULL DEFAULT now(),
        jid text COLLATE "C", minion text COLLATE "C", body bytea NOT NULL, bytes int NOT NULL);
    CREATE INDEX ON rocksalt_log (stored);
    CREATE TABLE rocksalt_log_end (seq bigint NOT NULL);
    INSERT INTO rocksalt_log_end VALUES (0);
    CREATE TABLE rocksalt_masters (
        id bigint PRIMARY KEY, seen timestamptz NOT NULL DEFAULT now(), batch bigint NOT NULL DEFAULT 0,
        peers inet[] NOT NULL DEFAULT '{}');
    INSERT INTO rocksalt_settings VALUES ('cluster', md5(random()::text || clock_timestamp())::bytea);"#;

/// The statements count on these, whatever the server's defaults are. A plan is kept, and one that was made for a
/// small table must not go on scanning it while a fleet's returns fill it.
const SESSION: &str = "
    SET default_transaction_isolation = 'read committed'; SET enable_seqscan = off; SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// Makes the tables if they are missing, and refuses those of another format.
pub fn prepare(connection: &Connection) -> Result<()> {
    connection.execute(SESSION)?;
    let is_empty =
        || connection.query("SELECT WHERE to_regclass('rocksalt_format') IS NOT NULL", &[]).map(|rows| rows.is_empty());
    if is_empty()? {
        // Masters may start at once. Should this one fail, the lock goes with its connection.
        connection.execute(&format!("SELECT pg_advisory_lock({CREATING})"))?;
        if is_empty()? {
            create(connection)?;
        }
        connection.execute(&format!("SELECT pg_advisory_unlock({CREATING})"))?;
    }
    match connection.query("SELECT version FROM rocksalt_format", &[])?.first().map_or(Ok(0), |row| cell(row, 0))? {
        FORMAT => Ok(()),
        other => {
            let cause = format!("the store has format {other}, and this release knows only {FORMAT}");
            Err(connection.server.error(cause).hint("a later release of rocksalt wrote it"))
        }
    }
}

fn create(connection: &Connection) -> Result<()> {
    if connection.query("SELECT WHERE getdatabaseencoding() IN ('UTF8', 'SQL_ASCII')", &[])?.is_empty() {
        let error = connection.server.error("the database's encoding can't hold every minion's id");
        return Err(error.hint("make it with `createdb --encoding=UTF8 --template=template0`"));
    }
    connection.execute(&format!("{TABLES} INSERT INTO rocksalt_format VALUES ({FORMAT})"))
}
