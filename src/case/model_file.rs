//! The portable model file, which `export model` writes and `train --from` reads.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::Case;
use super::paths::MODEL_FORMAT;
use crate::model::{ModelWeights, Settings};
use crate::util::checksummed::{FileFormat, StagedFile};
use crate::util::error::{InFile, ModelError, RequestError, Result};
use crate::util::progress::Progress;

/// Its versions are those of the case format, of which 3 is the first to have this file.
const MODEL_FILE: FileFormat = FileFormat {
    tag: *b"ALNKWGTS",
    version: 3,
    recovery_hint: "copy it again, or write a new one with `anchorlink export CASE model --output FILE`",
};

impl Case {
    /// Writes the weights and settings of the model in use. `path` is replaced atomically.
    pub fn write_model_file(&self, path: &Path) -> Result<()> {
        // The rename would replace a device, a pipe or a symbolic link instead of writing to it.
        if path.exists() && !path.is_file() {
            return Err(RequestError::InvalidModelOutput { path: path.into() }.into());
        }
        let path = &path.canonicalize().unwrap_or(path.into());
        let weights = self.ranker()?.model().export_weights()?;
        StagedFile::write(path, &MODEL_FILE, 0, &weights, &Progress::silent())?.commit()?;
        Ok(())
    }
}

pub fn is_model_file(path: &Path) -> bool {
    read_tag(path).is_ok_and(|tag| tag == MODEL_FILE.tag)
}

/// The settings that start a training from the model file at `path`.
pub fn read_model_file(path: &Path) -> Result<Settings> {
    match read_tag(path)? {
        tag if tag == MODEL_FILE.tag => {
            Ok(MODEL_FILE.load::<ModelWeights>(path)?.0.into_settings())
        }
        tag if tag == MODEL_FORMAT.tag => {
            Err(ModelError::CaseModelFile { path: path.into() }.into())
        }
        _ => Err(RequestError::NotModelFile { path: path.into() }.into()),
    }
}

/// The bytes in the position of the type tag. Empty for a directory, a device or a pipe.
fn read_tag(path: &Path) -> Result<Vec<u8>> {
    let mut tag = Vec::new();
    if path.metadata().in_file(path)?.is_file() {
        File::open(path)
            .and_then(|file| file.take(MODEL_FILE.tag.len() as u64).read_to_end(&mut tag))
            .in_file(path)?;
    }
    Ok(tag)
}
