//! Training as a self-contained job, so that a review can continue while it runs.

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::models::is_model_current;
use super::paths::{CasePaths, MODEL_FORMAT};
use super::{Case, snapshot};
use crate::decisions::Log;
use crate::model::{Model, Settings};
use crate::network::{Labels, Networks};
use crate::util::checksummed::StagedFile;
use crate::util::error::{Error, ModelError, Result};
use crate::util::files;
use crate::util::progress::Progress;

pub struct TrainingJob {
    settings: Settings,
    paths: CasePaths,
    networks: Arc<Networks>,
    networks_fingerprint: u64,
    labels: Labels,
    /// Trains from scratch even if a warm start from the model in use is possible.
    pub is_fresh: bool,
}

/// A model that is saved in its case.
pub struct TrainedModel {
    model: Model,
    checksum: u64,
}

impl Case {
    /// The job trains on the labels as they are now.
    pub fn create_training_job(&self, settings: Settings) -> TrainingJob {
        TrainingJob {
            settings,
            paths: self.paths.clone(),
            networks: self.networks.clone(),
            labels: self.labels().clone(),
            networks_fingerprint: self.networks_fingerprint,
            is_fresh: false,
        }
    }

    pub fn install_model(&mut self, trained: TrainedModel) {
        self.set_model(Arc::new(trained.model), trained.checksum);
    }
}

impl TrainingJob {
    /// Replaces the case's model atomically, and keeps the replaced one as the other model. Without
    /// a `thread_count`, it uses all cores.
    pub fn run(
        self,
        thread_count: Option<NonZeroUsize>,
        progress: &Progress,
    ) -> Result<TrainedModel> {
        let model = self.train_model(thread_count, progress)?;
        let checksum = self.save_model(&model, true, progress)?;
        Ok(TrainedModel { model, checksum })
    }

    /// Replaces an outdated model. In a read-only case, the new model stays in memory.
    pub(super) fn replace_outdated(self, progress: &Progress) -> Result<TrainedModel> {
        let model = self.train_model(None, progress)?;
        let checksum = match self.save_model(&model, false, progress) {
            Err(Error::File { .. }) => {
                MODEL_FORMAT
                    .read_header(&self.paths.get_model_path())?
                    .checksum
            }
            result => result?,
        };
        Ok(TrainedModel { model, checksum })
    }

    fn train_model(
        &self,
        thread_count: Option<NonZeroUsize>,
        progress: &Progress,
    ) -> Result<Model> {
        let previous = self.load_warm_start_model();
        run_on_threads(thread_count, || match previous {
            Some(model) => model.run_warm_start(&self.networks, &self.labels, progress),
            None => Model::train(&self.networks, &self.labels, &self.settings, progress),
        })
    }

    /// The stored model, if it has the same settings and few labels have changed.
    fn load_warm_start_model(&self) -> Option<Model> {
        let path = self.paths.get_model_path();
        let is_current = |header| is_model_current(header, self.networks_fingerprint);
        if self.is_fresh || !MODEL_FORMAT.read_header(&path).is_ok_and(is_current) {
            return None;
        }
        let (model, header) = MODEL_FORMAT.load::<Model>(&path).ok()?;
        let is_usable = is_current(header) && model.settings == self.settings;
        (is_usable && model.can_warm_start(&self.labels)).then_some(model)
    }

    fn save_model(&self, model: &Model, keeps_replaced: bool, progress: &Progress) -> Result<u64> {
        progress.report_step("saving the model", 0.99)?;
        let _lock = self.paths.lock()?;
        let path = self.paths.get_model_path();
        // Otherwise the model could hold an account that was forgotten during the training.
        let log = Log::open(&self.paths.get_log_path())?;
        if snapshot::read_current_fingerprint(&self.paths, &log)? != self.networks_fingerprint {
            return Err(ModelError::NetworksChanged.into());
        }
        self.paths.remove_stale_files()?;
        let file = StagedFile::write(
            &path,
            &MODEL_FORMAT,
            self.networks_fingerprint,
            model,
            progress,
        )?;
        progress.check_cancelled()?;
        match MODEL_FORMAT.read_header(&path) {
            Ok(replaced) if keeps_replaced && replaced.checksum != file.checksum => {
                files::replace_with_backup(&path, &self.paths.get_other_model_path(), || {
                    file.commit()
                })
            }
            _ => file.commit(),
        }
    }
}

/// Runs `work` in a pool of its own, so that a review's work does not queue behind it.
pub(super) fn run_on_threads<T: Send>(
    thread_count: Option<NonZeroUsize>,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(thread_count.map_or(0, usize::from));
    builder.build().map_err(ModelError::from)?.install(work)
}
