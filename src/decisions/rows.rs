//! Converts between log entries and rows of the table `log`, and verifies each row that it reads.

use rusqlite::types::{Type, ValueRef};
use rusqlite::{Connection, Row, params_from_iter};

use super::checksums::{self, ENTRY_COLUMN_COUNT};
use super::schema::Schema;
use super::{LogAction, LogEntry};
use crate::network::{NetworkId, NetworkPair};

/// The entries that are damaged or missing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogDamage {
    pub first_id: i64,
    pub entry_count: usize,
}

pub(super) fn insert_entry(connection: &Connection, entry: &LogEntry) -> rusqlite::Result<()> {
    fn to_text(text: Option<&String>) -> ValueRef<'_> {
        text.map_or(ValueRef::Null, |text| text.as_str().into())
    }
    let to_integer = |number: Option<i64>| number.map_or(ValueRef::Null, ValueRef::Integer);
    let to_real = |number: Option<f64>| number.map_or(ValueRef::Null, ValueRef::Real);
    let action = entry.action.format_name();
    let audited = entry.audited_candidate.as_ref();
    let values: [ValueRef; ENTRY_COLUMN_COUNT] = [
        ValueRef::Integer(entry.id),
        action.as_str().into(),
        entry.source.as_str().into(),
        to_text(entry.target.as_ref()),
        to_integer(entry.action.get_referenced_id()),
        entry.origin.name().into(),
        entry.reviewer.as_str().into(),
        entry.time.as_str().into(),
        to_text(entry.model.as_ref()),
        to_real(entry.probability),
        to_integer(entry.batch),
        to_text(entry.note.as_ref()),
        to_text(entry.merged_by.as_ref()),
        to_text(audited.map(|(id, _)| id)),
        to_real(audited.map(|&(_, probability)| probability)),
        ValueRef::Integer(entry.networks.source.0.into()),
        ValueRef::Integer(entry.networks.target.0.into()),
        to_integer(entry.searched_row_count.map(i64::from)),
    ];
    let checksum = ValueRef::Integer(checksums::hash_values(0, values));
    let values = values.into_iter().chain([checksum]);
    connection
        .prepare_cached(
            "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?
        .execute(params_from_iter(values))
        .map(drop)
}

/// The intact entries after `last_id`. A blank entry takes the position of a damaged one.
pub(super) fn select_entries(
    connection: &Connection,
    schema: Schema,
    last_id: i64,
) -> rusqlite::Result<(Vec<LogEntry>, Option<LogDamage>)> {
    let mut entries = Vec::new();
    let mut damage = None;
    let mut record_damage = |first_id: i64, count: u64| {
        let empty = LogDamage {
            first_id,
            entry_count: 0,
        };
        if count > 0 {
            damage.get_or_insert(empty).entry_count += count as usize;
        }
    };
    let mut next_id = last_id + 1;
    let mut select = connection.prepare_cached(schema.get_entries_query())?;
    let mut rows = select.query([last_id])?;
    while let Some(row) = rows.next()? {
        if schema == Schema::Current && checksums::compute_mismatch(row) != 0 {
            continue;
        }
        let entry = parse_entry(row)?;
        if entry.id >= next_id {
            record_damage(next_id, entry.id.abs_diff(next_id));
            entries.extend((next_id..entry.id).map(LogEntry::create_blank));
            next_id = entry.id + 1;
            entries.push(entry);
        }
    }
    if schema == Schema::Current {
        let count: i64 = connection
            .prepare_cached("SELECT entry_count FROM summary")?
            .query_row([], |row| row.get(0))?;
        record_damage(next_id, count.abs_diff(next_id - 1));
    }
    Ok((entries, damage))
}

fn parse_entry(row: &Row) -> rusqlite::Result<LogEntry> {
    let to_column_error = |column_index| {
        move |cause: String| {
            rusqlite::Error::FromSqlConversionFailure(column_index, Type::Text, cause.into())
        }
    };
    Ok(LogEntry {
        id: row.get(0)?,
        action: LogAction::parse(row.get_ref(1)?.as_str()?, row.get(4)?)
            .map_err(to_column_error(1))?,
        source: row.get(2)?,
        target: row.get(3)?,
        origin: row
            .get_ref(5)?
            .as_str()?
            .parse()
            .map_err(to_column_error(5))?,
        reviewer: row.get(6)?,
        time: row.get(7)?,
        model: row.get(8)?,
        probability: row.get(9)?,
        batch: row.get(10)?,
        note: row.get(11)?,
        merged_by: row.get(12)?,
        audited_candidate: Option::zip(row.get(13)?, row.get(14)?),
        networks: NetworkPair {
            source: NetworkId(row.get(15)?),
            target: NetworkId(row.get(16)?),
        },
        searched_row_count: row.get(17)?,
    })
}
