//! Reads the summaries of a case's two model files.

use std::path::Path;

use super::Case;
use super::models::{format_model_name, is_model_current, read_model_settings};
use super::paths::MODEL_FORMAT;
use crate::model::{ModelKind, ModelSummary};

/// The state of one model file.
pub enum StoredModel {
    Usable {
        name: String,
        summary: Box<ModelSummary>,
    },
    /// It was trained on other accounts or has an older format, and must be retrained.
    Outdated(ModelKind),
    Damaged,
    Missing,
}

pub struct ModelComparison {
    pub current: StoredModel,
    /// The model that `current` replaced.
    pub previous: StoredModel,
}

impl Case {
    pub(crate) fn compare_models(&self) -> ModelComparison {
        ModelComparison {
            current: self.read_stored_model(&self.paths.get_model_path()),
            previous: self.read_stored_model(&self.paths.get_other_model_path()),
        }
    }

    fn read_stored_model(&self, path: &Path) -> StoredModel {
        match MODEL_FORMAT.load::<ModelSummary>(path) {
            Ok((summary, header)) if is_model_current(header, self.networks_fingerprint) => {
                StoredModel::Usable {
                    name: format_model_name(summary.settings.model, header.checksum),
                    summary: Box::new(summary),
                }
            }
            _ if let Ok(settings) = read_model_settings(path) => {
                StoredModel::Outdated(settings.model)
            }
            _ if path.exists() => StoredModel::Damaged,
            _ => StoredModel::Missing,
        }
    }
}
