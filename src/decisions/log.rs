//! The decision log: an append-only SQLite table. An undo is a new entry, and only forgetting an
//! account modifies existing ones.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::exclusions::{self, AccountKey, Exclusions};
use super::rows::{LogDamage, insert_entry, select_entries};
use super::schema::{self, Schema};
use super::{LogEntry, Reviewer, checksums};
use crate::util::error::{Error, InFile, Result, StorageError};
use crate::util::{files, lock_wait};

pub struct Log {
    path: PathBuf,
    connection: Connection,
}

impl Log {
    /// `network_names` are those of the source and the target network.
    pub fn create(path: &Path, network_names: [&str; 2]) -> Result<Self> {
        files::create_private_file(path)?;
        let mut log = Self::open(path)?;
        log.run_transaction(|connection, _| {
            schema::create_tables(connection, network_names).in_log(path)
        })?;
        Ok(log)
    }

    /// Never modifies the log. One with an older schema can be read as it is, and accepts writes
    /// after [`Self::migrate`]. One with a newer schema is refused.
    pub fn open(path: &Path) -> Result<Self> {
        // Absolute, because SQLite reads a name that starts with `file:` as a URI.
        let absolute_path = std::path::absolute(path).in_file(path)?;
        let mut connection =
            Connection::open_with_flags(absolute_path, OpenFlags::SQLITE_OPEN_READ_WRITE)
                .in_log(path)?;
        connection
            .busy_handler(Some(lock_wait::wait_for_retry))
            .in_log(path)?;
        connection
            .execute_batch(
                "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;
                 PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY",
            )
            .in_log(path)?;
        detect_schema(&connection, path)?;
        Ok(Self {
            path: path.to_owned(),
            connection,
        })
    }

    pub fn is_read_only(&self) -> Result<bool> {
        self.connection.is_readonly("main").in_log(&self.path)
    }

    pub fn needs_migration(&self) -> Result<bool> {
        Ok(detect_schema(&self.connection, &self.path)? != Schema::Current)
    }

    /// Converts the log to the current schema in one transaction, unless it already has that schema.
    pub fn migrate(&mut self, network_names: [&str; 2], target_row_count: u32) -> Result<()> {
        // With foreign keys enforced, dropping the old table would scan it once for each row.
        self.set_foreign_keys(false)?;
        let path = self.path.clone();
        let result = self.run_transaction(|connection, schema| {
            schema::migrate_tables(connection, schema, network_names, target_row_count)
                .in_log(&path)
        });
        result.and(self.set_foreign_keys(true))
    }

    fn set_foreign_keys(&self, is_enforced: bool) -> Result<()> {
        self.connection
            .pragma_update(None, "foreign_keys", is_enforced)
            .in_log(&self.path)
    }

    /// The entries whose id is greater than `last_id`, in order. Fails if one is damaged.
    pub fn read_entries_after(&self, last_id: i64) -> Result<Vec<LogEntry>> {
        self.read(|connection, schema| {
            select_intact_entries(connection, schema, last_id, &self.path)
        })
    }

    /// Every entry, with a blank one in the position of each that is damaged.
    pub fn recover_entries(&self) -> Result<(Vec<LogEntry>, Option<LogDamage>)> {
        self.read(|connection, schema| select_entries(connection, schema, 0).in_log(&self.path))
    }

    /// Verifies SQLite's pages and indexes, but not the entries.
    pub fn check_structure(&self) -> Result<()> {
        let result: String = self
            .connection
            .query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))
            .in_log(&self.path)?;
        match result.as_str() {
            "ok" => Ok(()),
            _ => Err(Error::file(&self.path, result)),
        }
    }

    /// Writes a consistent copy of the log to a new file.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let file = files::create_private_file(path)?;
        let absolute_path = std::path::absolute(path).in_file(path)?;
        let name = absolute_path.as_os_str().as_encoded_bytes();
        self.connection
            .execute("VACUUM INTO CAST(? AS TEXT)", [name])
            .in_log(path)?;
        file.sync_all().in_file(path)
    }

    /// Calls `build_entries` with the entries after `last_id`, and appends the entries that it
    /// returns. Both happen in one write transaction, so no other process can append in between.
    /// The new entries are synced to disk before this returns.
    pub fn append(
        &mut self,
        last_id: i64,
        build_entries: impl FnOnce(Vec<LogEntry>) -> Result<Vec<LogEntry>>,
    ) -> Result<Vec<LogEntry>> {
        self.write(|connection, path| {
            let unseen = select_intact_entries(connection, Schema::Current, last_id, path)?;
            let entries = build_entries(unseen)?;
            let exclusions = select_exclusions(connection, Schema::Current, path)?;
            for entry in &entries {
                if let Some((network, id)) = exclusions.find_refused_account(entry) {
                    return Err(StorageError::AccountWithheld {
                        side: network.get_side(),
                        id: id.into(),
                    }
                    .into());
                }
                insert_entry(connection, entry).in_log(path)?;
            }
            if let Some(last) = entries.last() {
                connection
                    .execute("UPDATE summary SET entry_count = ?", [last.id])
                    .in_log(path)?;
            }
            Ok(entries)
        })
    }

    pub fn read_exclusions(&self) -> Result<Exclusions> {
        self.read(|connection, schema| select_exclusions(connection, schema, &self.path))
    }

    pub fn set_excluded(
        &mut self,
        accounts: &[AccountKey],
        is_excluded: bool,
        reviewer: &Reviewer,
    ) -> Result<()> {
        self.update_withheld(|connection| {
            let update_account = |account| match is_excluded {
                true => exclusions::insert_account(connection, account, "excluded", reviewer),
                false => exclusions::delete_account(connection, account),
            };
            accounts.iter().try_for_each(update_account)
        })
    }

    /// The first phase of forgetting: redacts the log, and marks `accounts` as being erased.
    pub fn begin_erasure(&mut self, accounts: &[AccountKey], reviewer: &Reviewer) -> Result<()> {
        self.update_withheld(|connection| {
            let forget = |account| exclusions::forget_account(connection, account, reviewer);
            schema::allow_log_updates(connection, || accounts.iter().try_for_each(forget))
        })
    }

    /// The last phase of forgetting, once no other file holds the accounts. `VACUUM` rebuilds the
    /// database, so that no free page retains their data.
    pub fn finish_erasure(&mut self) -> Result<()> {
        self.connection.execute_batch("VACUUM").in_log(&self.path)?;
        self.update_withheld(|connection| {
            connection
                .execute_batch("UPDATE withheld SET state = 'forgotten' WHERE state = 'erasing'")
        })
    }

    /// Verifies `withheld` before `update` changes it, so that no damage gets a new checksum.
    fn update_withheld(
        &mut self,
        update: impl FnOnce(&Connection) -> rusqlite::Result<()>,
    ) -> Result<()> {
        self.write(|connection, path| {
            select_exclusions(connection, Schema::Current, path)?;
            update(connection)
                .and_then(|()| checksums::write_withheld_checksum(connection))
                .in_log(path)
        })
    }

    /// Runs `operation` in a read transaction.
    fn read<T>(&self, operation: impl FnOnce(&Connection, Schema) -> Result<T>) -> Result<T> {
        let transaction = self.connection.unchecked_transaction().in_log(&self.path)?;
        operation(&transaction, detect_schema(&transaction, &self.path)?)
    }

    /// Runs `operation` in a write transaction on a log that has the current schema.
    fn write<T>(&mut self, operation: impl FnOnce(&Connection, &Path) -> Result<T>) -> Result<T> {
        let path = self.path.clone();
        self.run_transaction(|connection, schema| match schema {
            Schema::Current => operation(connection, &path),
            Schema::Legacy | Schema::Unverified => Err(StorageError::NotMigrated { path }.into()),
        })
    }

    /// Commits if `operation` succeeds, and rolls back otherwise.
    fn run_transaction<T>(
        &mut self,
        operation: impl FnOnce(&Connection, Schema) -> Result<T>,
    ) -> Result<T> {
        let transaction = self
            .connection
            .transaction_with_behavior(TransactionBehavior::Immediate)
            .in_log(&self.path)?;
        let value = operation(&transaction, detect_schema(&transaction, &self.path)?)?;
        transaction.commit().in_log(&self.path)?;
        Ok(value)
    }
}

/// Adds the log's path to an SQLite error.
trait InLog<T> {
    fn in_log(self, path: &Path) -> Result<T>;
}

impl<T> InLog<T> for rusqlite::Result<T> {
    fn in_log(self, path: &Path) -> Result<T> {
        self.map_err(|cause| match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Error::Locked { path: path.into() },
            _ => Error::file(path, cause),
        })
    }
}

/// Fails if the log at `path` has a newer version than this program knows.
fn detect_schema(connection: &Connection, path: &Path) -> Result<Schema> {
    let version = connection
        .prepare_cached("PRAGMA user_version")
        .and_then(|mut pragma| pragma.query_row([], |row| row.get(0)))
        .in_log(path)?;
    Schema::from_version(version, path)
}

fn select_intact_entries(
    connection: &Connection,
    schema: Schema,
    last_id: i64,
    path: &Path,
) -> Result<Vec<LogEntry>> {
    match select_entries(connection, schema, last_id).in_log(path)? {
        (entries, None) => Ok(entries),
        (_, Some(damage)) => Err(create_damage_error(
            path,
            &format!("entry {}", damage.first_id),
        )),
    }
}

fn select_exclusions(connection: &Connection, schema: Schema, path: &Path) -> Result<Exclusions> {
    if schema == Schema::Current && !checksums::is_withheld_intact(connection).in_log(path)? {
        return Err(create_damage_error(
            path,
            "the list of excluded and forgotten accounts",
        ));
    }
    Exclusions::read(connection, schema).in_log(path)
}

fn create_damage_error(path: &Path, part: &str) -> Error {
    Error::file(
        path,
        format!("{part} is damaged: `anchorlink check` says what can be recovered"),
    )
}
