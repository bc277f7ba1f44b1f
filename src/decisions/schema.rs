//! The SQL schema of the decision log, its version, and the migration from older versions.
//! `docs/case-format.md` describes the tables.

use std::path::Path;

use rusqlite::{Connection, params};

use super::checksums;
use crate::network::NetworkId;
use crate::util::error::{Error, Result};

/// Stored in `PRAGMA user_version`. It is the first case format that has this schema.
const SCHEMA_VERSION: u32 = 5;

/// `withheld.side` is computed. With it, a program for format 2 gets as far as the header of
/// `networks.bin`, and refuses the case by its version instead of with an SQL error.
const CREATE_TABLES: &str = "
    CREATE TABLE networks (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE
    ) STRICT;
    CREATE TABLE log (
        id INTEGER PRIMARY KEY,
        action TEXT NOT NULL,
        source TEXT NOT NULL,
        target TEXT,
        refers_to INTEGER REFERENCES log,
        origin TEXT NOT NULL,
        reviewer TEXT NOT NULL,
        time TEXT NOT NULL,
        model TEXT,
        probability REAL,
        batch INTEGER REFERENCES log,
        note TEXT,
        merged_by TEXT,
        audited_target TEXT,
        audited_probability REAL,
        source_network INTEGER NOT NULL REFERENCES networks,
        target_network INTEGER NOT NULL REFERENCES networks,
        searched_row_count INTEGER
    ) STRICT;
    CREATE TRIGGER never_deleted BEFORE DELETE ON log
        BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
    CREATE TABLE withheld (
        side TEXT AS (CASE network WHEN 1 THEN 'source' WHEN 2 THEN 'target' END),
        account TEXT NOT NULL,
        state TEXT NOT NULL,
        reviewer TEXT NOT NULL,
        time TEXT NOT NULL,
        network INTEGER NOT NULL REFERENCES networks,
        PRIMARY KEY (network, account)
    ) STRICT;
";

const ADD_CHECKSUMS: &str = "
    ALTER TABLE log ADD COLUMN checksum INTEGER;
    CREATE TABLE summary (entry_count INTEGER NOT NULL, withheld_checksum INTEGER NOT NULL) STRICT;
    INSERT INTO summary SELECT count(*), 0 FROM log;
";

const CREATE_UPDATE_TRIGGER: &str = "
    CREATE TRIGGER never_updated BEFORE UPDATE ON log
        BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
";

/// Version 0 creates `withheld` on first use, so it may not exist.
const RENAME_LEGACY_TABLES: &str = "
    DROP TRIGGER IF EXISTS never_deleted;
    DROP TRIGGER IF EXISTS never_updated;
    CREATE TABLE IF NOT EXISTS withheld (side, account, state, reviewer, time);
    ALTER TABLE log RENAME TO legacy_log;
    ALTER TABLE withheld RENAME TO legacy_withheld;
";

const COPY_LEGACY_ENTRIES: &str =
    "INSERT INTO log SELECT *, 1, 2, iif(action = 'no-match', ?, NULL) FROM legacy_log";

const MOVE_LEGACY_ROWS: &str = "
    INSERT INTO withheld (network, account, state, reviewer, time)
        SELECT iif(side = 'source', 1, 2), account, state, reviewer, time FROM legacy_withheld;
    DROP TABLE legacy_log;
    DROP TABLE legacy_withheld;
";

/// A schema that this program can read. Only the current one can be written to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Schema {
    /// Version 0, in which the two networks are implicit.
    Legacy,
    /// Version 3, without checksums.
    Unverified,
    Current,
}

impl Schema {
    /// Fails if the log at `path` has a newer version than this program knows.
    pub fn from_version(version: u32, path: &Path) -> Result<Self> {
        match version {
            ..3 => Ok(Self::Legacy),
            3..SCHEMA_VERSION => Ok(Self::Unverified),
            SCHEMA_VERSION => Ok(Self::Current),
            found => Err(Error::Newer {
                path: path.to_owned(),
                found,
                known: SCHEMA_VERSION,
            }),
        }
    }

    /// Selects the entries after a given id, with the columns of the current schema.
    pub fn get_entries_query(self) -> &'static str {
        match self {
            Self::Legacy => "SELECT *, 1, 2, NULL FROM log WHERE id > ? ORDER BY id",
            Self::Unverified | Self::Current => "SELECT * FROM log WHERE id > ? ORDER BY id",
        }
    }

    /// Selects the network, the account and the state of each row of `withheld`.
    pub fn get_withheld_query(self) -> &'static str {
        match self {
            Self::Legacy => "SELECT iif(side = 'source', 1, 2), account, state FROM withheld",
            Self::Unverified | Self::Current => "SELECT network, account, state FROM withheld",
        }
    }
}

/// Creates the current schema. The caller provides the transaction.
pub(super) fn create_tables(
    connection: &Connection,
    network_names: [&str; 2],
) -> rusqlite::Result<()> {
    create_unverified_tables(connection, network_names)?;
    add_checksums(connection)
}

/// Creates version 3, with the source and the target network. If their names are equal, the
/// target's gets the suffix `-2`.
fn create_unverified_tables(
    connection: &Connection,
    [source_name, target_name]: [&str; 2],
) -> rusqlite::Result<()> {
    connection.execute_batch(CREATE_TABLES)?;
    connection.execute_batch(CREATE_UPDATE_TRIGGER)?;
    let suffix = if source_name == target_name { "-2" } else { "" };
    connection.execute(
        "INSERT INTO networks VALUES (?, ?), (?, ?)",
        params![
            NetworkId::SOURCE.0,
            source_name,
            NetworkId::TARGET.0,
            format!("{target_name}{suffix}")
        ],
    )?;
    Ok(())
}

/// Converts version 3 to the current schema.
fn add_checksums(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(ADD_CHECKSUMS)?;
    let entry_count =
        connection.query_row("SELECT entry_count FROM summary", [], |row| row.get(0))?;
    allow_log_updates(connection, || {
        (1..=entry_count).try_for_each(|id| checksums::write_checksum(connection, id, 0))
    })?;
    checksums::write_withheld_checksum(connection)?;
    connection.pragma_update(None, "user_version", SCHEMA_VERSION)
}

/// Converts `schema` to the current one. The caller provides the transaction.
pub(super) fn migrate_tables(
    connection: &Connection,
    schema: Schema,
    network_names: [&str; 2],
    target_row_count: u32,
) -> rusqlite::Result<()> {
    if schema == Schema::Legacy {
        connection.execute_batch(RENAME_LEGACY_TABLES)?;
        create_unverified_tables(connection, network_names)?;
        connection.execute(COPY_LEGACY_ENTRIES, [target_row_count])?;
        connection.execute_batch(MOVE_LEGACY_ROWS)?;
    }
    if schema != Schema::Current {
        add_checksums(connection)?;
    }
    Ok(())
}

/// Runs `update` without the trigger that forbids updating `log`. The caller provides the
/// transaction, whose rollback restores the trigger if `update` fails.
pub(super) fn allow_log_updates(
    connection: &Connection,
    update: impl FnOnce() -> rusqlite::Result<()>,
) -> rusqlite::Result<()> {
    connection.execute_batch("DROP TRIGGER never_updated")?;
    update()?;
    connection.execute_batch(CREATE_UPDATE_TRIGGER)
}
