//! A case keeps two models: the one in use, and the one that it replaced.

use std::path::Path;
use std::sync::Arc;

use super::Case;
use super::paths::MODEL_FORMAT;
use crate::model::{ModelKind, Settings, SettingsV2};
use crate::util::checksummed::FileHeader;
use crate::util::error::{Error, InFile, ModelError, Result};
use crate::util::files;
use crate::util::progress::Progress;

pub(super) fn format_model_name(kind: ModelKind, checksum: u64) -> String {
    format!("{kind}-{:08x}", checksum >> 32)
}

/// Whether a model with this header can be used without retraining.
pub(super) fn is_model_current(header: FileHeader, networks_fingerprint: u64) -> bool {
    header.version == MODEL_FORMAT.version && header.input_fingerprint == networks_fingerprint
}

/// Reads the settings of a stored model of any version, and verifies its checksum.
pub(super) fn read_model_settings(path: &Path) -> Result<Settings> {
    Ok(match MODEL_FORMAT.read_header(path)?.version {
        1 | 2 => MODEL_FORMAT.load::<SettingsV2>(path)?.0.into(),
        _ => MODEL_FORMAT.load(path)?.0,
    })
}

impl Case {
    /// Loads the stored model, if there is one. Returns whether it differs from the loaded one.
    #[doc(hidden)]
    pub fn load_model(&mut self) -> Result<bool> {
        let path = self.paths.get_model_path();
        if !path.exists() {
            return Ok(false);
        }
        let header = MODEL_FORMAT.read_header(&path)?;
        if self
            .ranker
            .as_ref()
            .is_some_and(|&(_, checksum)| checksum == header.checksum)
        {
            return Ok(false);
        }
        if !is_model_current(header, self.networks_fingerprint) {
            return read_model_settings(&path).and(Err(Error::OutdatedModel));
        }
        // Another process can replace the file between the two reads.
        let (model, header) = MODEL_FORMAT.load(&path)?;
        if !is_model_current(header, self.networks_fingerprint) {
            return Err(Error::OutdatedModel);
        }
        self.set_model(Arc::new(model), header.checksum);
        Ok(true)
    }

    /// As [`Self::load_model`], but an outdated model is first retrained with its own settings.
    pub fn load_or_retrain_model(&mut self, progress: &Progress) -> Result<bool> {
        match self.load_model() {
            Err(Error::OutdatedModel) => {}
            result => return result,
        }
        progress.report_step(
            "the case or the program has changed: training its model again",
            0.0,
        )?;
        let settings = read_model_settings(&self.paths.get_model_path())?;
        let trained = self
            .create_training_job(settings)
            .replace_outdated(progress)?;
        self.install_model(trained);
        Ok(true)
    }

    /// Swaps the two stored models. The new one is not loaded yet.
    pub(crate) fn switch_model(&mut self) -> Result<()> {
        let _lock = self.paths.lock()?;
        let current_path = self.paths.get_model_path();
        let other_path = self.paths.get_other_model_path();
        if !other_path.exists() {
            return Err(ModelError::NoOtherModel.into());
        }
        // A damaged file must not replace an intact one.
        read_model_settings(&other_path)?;
        files::replace_with_backup(&current_path, &other_path, || {
            std::fs::rename(&other_path, &current_path).in_file(&other_path)
        })?;
        self.ranker = None;
        Ok(())
    }
}
