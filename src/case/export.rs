//! The storage side of an export: reading the log without opening the case, and protecting the
//! case's files from being overwritten.

use std::path::Path;

use super::paths::CasePaths;
use super::snapshot;
use crate::decisions::{Decisions, Exclusions, Log, LogDamage, LogEntry};
use crate::network::Networks;
use crate::util::error::{Error, RequestError, Result};

/// Fails if `output_path` is, or is a symbolic link to, a file of the case.
pub fn check_output_path(case_directory: &Path, output_path: &Path) -> Result<()> {
    let paths = CasePaths::find_existing(case_directory)?;
    let resolved_path = output_path.canonicalize();
    if paths.is_case_file(output_path) || resolved_path.is_ok_and(|path| paths.is_case_file(&path))
    {
        return Err(RequestError::OutputIsCaseFile {
            path: output_path.into(),
        }
        .into());
    }
    Ok(())
}

/// Whether the case imported its anchors from `path`.
pub fn is_anchors_file(case_directory: &Path, path: &Path) -> bool {
    snapshot::load_snapshot(&CasePaths::new(case_directory))
        .is_ok_and(|s| s.history.is_anchors_file(path))
}

/// A case's decisions, which can be read even if its other files are damaged.
pub struct ExportedDecisions {
    decisions: Decisions,
    exclusions: Exclusions,
    networks: Option<Networks>,
    /// The entries that were skipped.
    pub damage: Option<LogDamage>,
}

impl ExportedDecisions {
    /// A damaged networks file is an error only if `requires_networks` is true, and a damaged entry
    /// only if `skips_damage` is false.
    pub fn read(
        case_directory: &Path,
        requires_networks: bool,
        skips_damage: bool,
    ) -> Result<Self> {
        let paths = CasePaths::find_existing(case_directory)?;
        let networks = match snapshot::load_snapshot(&paths) {
            Ok(snapshot) => Some(snapshot.networks),
            Err(error) if requires_networks || matches!(error, Error::Newer { .. }) => {
                return Err(error);
            }
            Err(_) => None,
        };
        let log = Log::open(&paths.get_log_path())?;
        let mut decisions = Decisions::default();
        let (entries, damage) = match skips_damage {
            true => log.recover_entries()?,
            false => (log.read_entries_after(0)?, None),
        };
        decisions.apply(entries, networks.as_ref());
        Ok(Self {
            decisions,
            damage,
            exclusions: log.read_exclusions()?,
            networks,
        })
    }

    pub fn networks(&self) -> Option<&Networks> {
        self.networks.as_ref()
    }

    pub fn decisions(&self) -> &Decisions {
        &self.decisions
    }

    /// Whether `entry` names an excluded account, so that no export may show it.
    pub fn is_withheld(&self, entry: &LogEntry) -> bool {
        self.exclusions.blocks_entry(entry)
    }
}
