//! The `withheld` table: accounts that are excluded, which is reversible, or forgotten, which is not.

use std::collections::BTreeSet;

use rusqlite::{Connection, params};
use sha2::{Digest, Sha256};

use super::schema::Schema;
use super::{LogAction, LogEntry, Reviewer, checksums};
use crate::network::NetworkId;

/// Identifies an account independently of its row index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AccountKey {
    pub network: NetworkId,
    pub id: String,
}

impl AccountKey {
    pub fn new(network: NetworkId, id: impl Into<String>) -> Self {
        Self {
            network,
            id: id.into(),
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Exclusions {
    pub excluded: BTreeSet<AccountKey>,
    /// Each key holds the digest of an id, because the id itself is erased.
    forgotten_digests: BTreeSet<AccountKey>,
    /// Whether an erasure is unfinished, so that files may still hold a forgotten account.
    pub is_erasing: bool,
}

/// The key under which a forgotten account is stored: the SHA-256 of `id`, in hexadecimal.
fn compute_digest_key(network: NetworkId, id: &str) -> AccountKey {
    let digest = Sha256::digest(id);
    AccountKey::new(
        network,
        String::from_iter(digest.iter().map(|byte| format!("{byte:02x}"))),
    )
}

impl Exclusions {
    pub fn is_excluded(&self, network: NetworkId, id: &str) -> bool {
        !self.excluded.is_empty() && self.excluded.contains(&AccountKey::new(network, id))
    }

    pub fn is_forgotten(&self, network: NetworkId, id: &str) -> bool {
        !self.forgotten_digests.is_empty()
            && self
                .forgotten_digests
                .contains(&compute_digest_key(network, id))
    }

    /// The first account that a new `entry` must not name. An earlier decision about an excluded account
    /// can still be retracted or disputed.
    pub(super) fn find_refused_account<'a>(
        &self,
        entry: &'a LogEntry,
    ) -> Option<(NetworkId, &'a str)> {
        let is_new_subject = matches!(entry.action, LogAction::Decide(_) | LogAction::Note);
        let audited = entry.audited_candidate.iter();
        let audited = audited.map(|(id, _)| (entry.networks.target, id.as_str()));
        entry.iter_accounts().chain(audited).find(|&(network, id)| {
            self.is_forgotten(network, id) || (is_new_subject && self.is_excluded(network, id))
        })
    }

    /// Whether `entry` names an excluded account.
    pub fn blocks_entry(&self, entry: &LogEntry) -> bool {
        entry
            .iter_accounts()
            .any(|(network, id)| self.is_excluded(network, id))
    }

    pub(super) fn read(connection: &Connection, schema: Schema) -> rusqlite::Result<Self> {
        let mut exclusions = Self::default();
        if schema == Schema::Legacy && !connection.table_exists(None, "withheld")? {
            return Ok(exclusions);
        }
        let mut select = connection.prepare_cached(schema.get_withheld_query())?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let key = AccountKey {
                network: NetworkId(row.get(0)?),
                id: row.get(1)?,
            };
            let state = row.get_ref(2)?.as_str()?;
            exclusions.is_erasing |= state == "erasing";
            if state == "excluded" {
                exclusions.excluded.insert(key);
            } else {
                exclusions.forgotten_digests.insert(key);
            }
        }
        Ok(exclusions)
    }
}

/// Does nothing if `account` already has a row.
pub(super) fn insert_account(
    connection: &Connection,
    account: &AccountKey,
    state: &str,
    reviewer: &Reviewer,
) -> rusqlite::Result<()> {
    connection
        .execute(
            "INSERT OR IGNORE INTO withheld (network, account, state, reviewer, time)
             VALUES (?, ?, ?, ?, ?)",
            params![
                account.network.0,
                account.id,
                state,
                reviewer.name,
                reviewer.format_timestamp()
            ],
        )
        .map(drop)
}

pub(super) fn delete_account(
    connection: &Connection,
    account: &AccountKey,
) -> rusqlite::Result<()> {
    connection
        .execute(
            "DELETE FROM withheld WHERE network = ? AND account = ?",
            params![account.network.0, account.id],
        )
        .map(drop)
}

/// Records the digest of `account` in state `erasing`, and redacts the log entries that name it.
/// The entries keep their ids, because other entries refer to them.
pub(super) fn forget_account(
    connection: &Connection,
    account: &AccountKey,
    reviewer: &Reviewer,
) -> rusqlite::Result<()> {
    delete_account(connection, account)?;
    let digest_key = compute_digest_key(account.network, &account.id);
    insert_account(connection, &digest_key, "erasing", reviewer)?;
    let select = "SELECT * FROM log WHERE ? IN (source, target, audited_target)";
    let parameters = params![account.network.0, account.id];
    let statements = [
        "UPDATE log SET source = '', target = NULL, note = NULL, model = NULL, probability = NULL,
             audited_target = NULL, audited_probability = NULL
         WHERE (source_network = ?1 AND source = ?2) OR (target_network = ?1 AND target = ?2)",
        "UPDATE log SET audited_target = NULL, audited_probability = NULL
         WHERE target_network = ?1 AND audited_target = ?2",
    ];
    checksums::update_entries(connection, select, [&account.id], || {
        let execute = |statement| connection.execute(statement, parameters).map(drop);
        statements.into_iter().try_for_each(execute)
    })
}
