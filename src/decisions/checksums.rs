//! SQLite does not detect a changed value. So each entry has a checksum, and the table `summary` has
//! the number of entries and a checksum of `withheld`.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The columns of `log` before `checksum`.
pub(super) const ENTRY_COLUMN_COUNT: usize = 18;

pub(super) fn hash_values<'a>(seed: i64, values: impl IntoIterator<Item = ValueRef<'a>>) -> i64 {
    let add_value = |hash: u64, value| match value {
        ValueRef::Null => xxh3_64_with_seed(&[], !hash),
        ValueRef::Integer(number) => xxh3_64_with_seed(&number.to_le_bytes(), hash),
        ValueRef::Real(number) => xxh3_64_with_seed(&number.to_le_bytes(), hash),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => xxh3_64_with_seed(bytes, hash),
    };
    values.into_iter().fold(seed as u64, add_value) as i64
}

fn hash_row(seed: i64, row: &Row, column_count: usize) -> i64 {
    hash_values(seed, (0..column_count).flat_map(|index| row.get_ref(index)))
}

/// 0 if the entry in `row` is intact.
pub(super) fn compute_mismatch(row: &Row) -> i64 {
    hash_row(0, row, ENTRY_COLUMN_COUNT) ^ row.get(ENTRY_COLUMN_COUNT).unwrap_or(0)
}

/// Runs `update`, which changes only entries that `select` returns with `parameters`, and adjusts
/// their checksums. An entry that was damaged stays damaged.
pub(super) fn update_entries(
    connection: &Connection,
    select: &str,
    parameters: impl rusqlite::Params,
    update: impl FnOnce() -> rusqlite::Result<()>,
) -> rusqlite::Result<()> {
    let mismatches: Vec<(i64, i64)> = connection
        .prepare(select)?
        .query_map(parameters, |row| Ok((row.get(0)?, compute_mismatch(row))))?
        .collect::<Result<_, _>>()?;
    update()?;
    mismatches
        .into_iter()
        .try_for_each(|(id, mismatch)| write_checksum(connection, id, mismatch))
}

pub(super) fn write_checksum(
    connection: &Connection,
    id: i64,
    mismatch: i64,
) -> rusqlite::Result<()> {
    let hash = connection
        .prepare_cached("SELECT * FROM log WHERE id = ?")?
        .query_row([id], |row| Ok(hash_row(0, row, ENTRY_COLUMN_COUNT)))?;
    connection
        .prepare_cached("UPDATE log SET checksum = ? WHERE id = ?")?
        .execute([hash ^ mismatch, id])
        .map(drop)
}

fn hash_withheld(connection: &Connection) -> rusqlite::Result<i64> {
    let mut select = connection
        .prepare_cached("SELECT network, account, state FROM withheld NOT INDEXED ORDER BY 1, 2")?;
    let mut rows = select.query([])?;
    let mut hash = 0;
    while let Some(row) = rows.next()? {
        hash = hash_row(hash, row, 3);
    }
    Ok(hash)
}

pub(super) fn is_withheld_intact(connection: &Connection) -> rusqlite::Result<bool> {
    let stored: i64 = connection
        .prepare_cached("SELECT withheld_checksum FROM summary")?
        .query_row([], |row| row.get(0))?;
    Ok(stored == hash_withheld(connection)?)
}

pub(super) fn write_withheld_checksum(connection: &Connection) -> rusqlite::Result<()> {
    let hash = hash_withheld(connection)?;
    connection
        .execute("UPDATE summary SET withheld_checksum = ?", [hash])
        .map(drop)
}
