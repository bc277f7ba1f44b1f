//! The prediction table under the current labels. The model stores it for the training labels, and a
//! large case also caches the latest one in `survey.bin`, since ranking every source takes minutes.

use std::num::NonZeroUsize;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Case;
use super::paths::{CasePaths, MODEL_FORMAT, PREDICTIONS_FORMAT};
use super::train::run_on_threads;
use crate::model::Ranker;
use crate::review::PredictionTable;
use crate::util::checksummed::StagedFile;
use crate::util::error::{Error, Result};
use crate::util::progress::Progress;

/// A snapshot of the case's model and labels, which can be sent to another thread.
pub struct PredictionCache {
    paths: CasePaths,
    pub ranker: Arc<Ranker>,
    model_checksum: u64,
    thread_count: Option<NonZeroUsize>,
}

impl Case {
    #[doc(hidden)]
    pub fn create_prediction_cache(&self) -> Result<PredictionCache> {
        let (ranker, model_checksum) = self.ranker.clone().ok_or(Error::Untrained)?;
        Ok(PredictionCache {
            paths: self.paths.clone(),
            ranker,
            model_checksum,
            thread_count: None,
        })
    }
}

impl PredictionCache {
    /// Leaves one core for the TUI.
    pub fn in_background(self) -> Self {
        let core_count = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            thread_count: NonZeroUsize::new(core_count - 1),
            ..self
        }
    }

    /// A table in which every row equals the source's ranking.
    pub fn load_exact(&self, progress: &Progress) -> Result<PredictionTable> {
        let stored = self.load_stored();
        if !stored.is_approximate && stored.labels == *self.ranker.labels() {
            return Ok(stored);
        }
        self.compute_and_save(progress, || {
            PredictionTable::compute(&self.ranker, progress)
        })
    }

    /// Revises `previous`, which must come from the same model, or else the latest stored table.
    pub fn load_current(
        &self,
        previous: Option<&PredictionTable>,
        progress: &Progress,
    ) -> Result<PredictionTable> {
        if let Some(previous) = previous {
            return run_on_threads(self.thread_count, || {
                previous.revise(&self.ranker, progress)
            });
        }
        let stored = self.load_stored();
        if stored.labels == *self.ranker.labels() {
            return Ok(stored);
        }
        self.compute_and_save(progress, || stored.revise(&self.ranker, progress))
    }

    /// The model's own table if no label has changed or nothing is cached, and else the cached one.
    fn load_stored(&self) -> PredictionTable {
        if self.ranker.untrained_change_count() > 0
            && let Ok((table, header)) =
                PREDICTIONS_FORMAT.load(&self.paths.get_prediction_cache_path())
            && header.input_fingerprint == self.compute_fingerprint()
        {
            return table;
        }
        PredictionTable::from_model(&self.ranker)
    }

    fn compute_and_save(
        &self,
        progress: &Progress,
        compute: impl FnOnce() -> Result<PredictionTable> + Send,
    ) -> Result<PredictionTable> {
        let table = run_on_threads(self.thread_count, compute)?;
        // The model may have been replaced because an account was forgotten.
        if !table.is_small()
            && let Some(_lock) = self.paths.try_lock()
            && let Ok(header) = MODEL_FORMAT.read_header(&self.paths.get_model_path())
            && header.checksum == self.model_checksum
        {
            let path = self.paths.get_prediction_cache_path();
            let file = StagedFile::write(
                &path,
                &PREDICTIONS_FORMAT,
                self.compute_fingerprint(),
                &table,
                progress,
            );
            // In a full or read-only case, the next caller computes the table again.
            let _ = file.and_then(StagedFile::commit);
        }
        Ok(table)
    }

    /// Another release can rank differently with the same model.
    fn compute_fingerprint(&self) -> u64 {
        xxh3_64_with_seed(env!("CARGO_PKG_VERSION").as_bytes(), self.model_checksum)
    }
}
