//! The operations on a case. Both front ends act only through [`Case`], whose methods return data
//! and typed errors; `output` turns them into text. Each submodule holds the methods of one job.

mod append;
mod backup;
mod bookmarks;
mod bulk;
mod check;
mod decide;
mod demo;
mod directory;
mod evaluate;
mod exclusions;
mod export;
mod history;
mod import;
mod import_history;
#[cfg(test)]
mod log_tests;
mod merge;
mod migration;
mod model_comparison;
mod model_file;
mod models;
mod open;
mod paths;
mod prediction_cache;
mod predictions;
mod snapshot;
mod train;
mod update;
mod update_changes;

use std::path::Path;
use std::sync::Arc;

pub use crate::input::{
    ColumnRole, DateOrder, DecimalMark, Dialect, EncodingRule, NetworkFiles, PairingOptions,
    Preview, pair_columns, read_previews,
};
pub use bookmarks::{Bookmark, list_recent_cases};
pub use check::{CheckedFile, FileState};
pub use decide::{DecisionOptions, SavedDecision};
pub use demo::{find_data_directory, get_default_demo_directory, open_demo};
pub use export::{ExportedDecisions, check_output_path, is_anchors_file};
pub use history::{Retraction, StepChange, StepDirection, StepKind};
pub use import::{DecisionSummary, ImportOptions, ImportReport, NetworkSummary};
pub use merge::MergeResult;
pub use model_comparison::{ModelComparison, StoredModel};
pub use model_file::{is_model_file, read_model_file};
pub use prediction_cache::PredictionCache;
pub use predictions::PredictionChange;
pub use train::{TrainedModel, TrainingJob};
pub use update_changes::AccountChanges;

use crate::decisions::{Decisions, Log, Reviewer};
use crate::model::{Model, Ranker};
use crate::network::{Labels, Networks};
use crate::util::error::{Error, Result};
use import_history::ImportHistory;
use paths::CasePaths;

pub struct Case {
    paths: CasePaths,
    networks: Arc<Networks>,
    /// Identifies the mapping from account ids to row indexes: see [`snapshot`].
    networks_fingerprint: u64,
    /// That of the networks file, which exclusions do not change.
    networks_checksum: u64,
    import_history: ImportHistory,
    /// The options with which merged files and truth files are read.
    pub dialect: Dialect,
    log: Log,
    decisions: Decisions,
    /// The current model's ranker, and the checksum of the model file.
    ranker: Option<(Arc<Ranker>, u64)>,
    reviewer: Reviewer,
}

impl Case {
    /// Opens the networks and the decisions. It does not load the model, which may be damaged.
    pub fn open(case_directory: &Path, reviewer: &Reviewer) -> Result<Self> {
        let paths = CasePaths::find_existing(case_directory)?;
        let log = open::open_log(&paths)?;
        let (snapshot, networks_fingerprint) = snapshot::load_included_networks(&paths, &log)?;
        let mut case = Self {
            log,
            networks_fingerprint,
            dialect: Dialect::default(),
            networks: Arc::new(snapshot.networks),
            networks_checksum: snapshot.header.checksum,
            import_history: snapshot.history,
            decisions: Decisions::default(),
            ranker: None,
            reviewer: reviewer.clone(),
            paths,
        };
        case.load_decisions()?;
        Ok(case)
    }

    /// Whether another process has updated the networks or excluded accounts. The case must then
    /// be reopened.
    pub(crate) fn is_outdated(&self) -> Result<bool> {
        Ok(
            snapshot::read_current_fingerprint(&self.paths, &self.log)?
                != self.networks_fingerprint,
        )
    }

    /// Applies the log entries that other processes have added. Returns whether there were any.
    #[doc(hidden)]
    pub fn load_decisions(&mut self) -> Result<bool> {
        let entries = self.log.read_entries_after(self.decisions.last_id())?;
        let has_entries = !entries.is_empty();
        self.decisions.apply(entries, Some(&self.networks));
        if has_entries {
            self.update_ranker_labels();
        }
        Ok(has_entries)
    }

    fn update_ranker_labels(&mut self) {
        if let Some((ranker, _)) = &mut self.ranker
            && ranker.labels() != self.decisions.labels()
        {
            *ranker = Arc::new(ranker.with_labels(self.decisions.labels().clone()));
        }
    }

    fn set_model(&mut self, model: Arc<Model>, checksum: u64) {
        let ranker = Ranker::new(self.networks.clone(), model, self.labels().clone());
        self.ranker = Some((Arc::new(ranker), checksum));
    }

    pub fn directory(&self) -> &Path {
        self.paths.directory()
    }

    pub(crate) fn reviewer(&self) -> &Reviewer {
        &self.reviewer
    }

    pub fn networks(&self) -> &Arc<Networks> {
        &self.networks
    }

    pub(crate) fn decisions(&self) -> &Decisions {
        &self.decisions
    }

    pub fn labels(&self) -> &Labels {
        self.decisions.labels()
    }

    #[doc(hidden)]
    pub fn ranker(&self) -> Result<&Arc<Ranker>> {
        let (ranker, _) = self.ranker.as_ref().ok_or(Error::Untrained)?;
        Ok(ranker)
    }

    /// The name under which the log records the current model.
    pub(crate) fn get_model_name(&self) -> Option<String> {
        let (ranker, checksum) = self.ranker.as_ref()?;
        Some(models::format_model_name(
            ranker.model().settings.model,
            *checksum,
        ))
    }
}
