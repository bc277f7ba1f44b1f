//! The sample case. Its networks are generated, so it needs no input files.

use std::path::{Path, PathBuf};

use super::{Case, CasePaths, ImportOptions};
use crate::decisions::Reviewer;
use crate::model::Settings;
use crate::synthetic::{self, GeneratorOptions};
use crate::util::error::{InFile, RequestError, Result};
use crate::util::progress::Progress;

/// The per-user directory that holds the sample case and the list of recent cases.
pub fn find_data_directory() -> Option<PathBuf> {
    directories::ProjectDirs::from("", "", "anchorlink").map(|project| project.data_dir().into())
}

pub fn get_default_demo_directory(data_directory: Option<&Path>) -> Result<PathBuf> {
    Ok(data_directory
        .ok_or(RequestError::NoDataDirectory)?
        .join("demo"))
}

/// Opens the sample case, after creating and training it if necessary.
pub fn open_demo(case_directory: &Path, reviewer: &Reviewer, progress: &Progress) -> Result<Case> {
    if CasePaths::find_existing(case_directory).is_err() {
        let temporary_directory = tempfile::tempdir().in_file(&std::env::temp_dir())?;
        let input_directory = temporary_directory.path();
        synthetic::generate_dataset(&GeneratorOptions::default(), input_directory)
            .in_file(input_directory)?;
        let import = ImportOptions {
            source: input_directory.join("forum").into(),
            target: input_directory.join("chirp").into(),
            anchors: Some(input_directory.join("anchors.csv")),
            ..ImportOptions::default()
        };
        Case::create(case_directory, &import, reviewer, progress)?;
    }
    let mut case = Case::open(case_directory, reviewer)?;
    if !case.load_or_retrain_model(progress)? {
        let job = case.create_training_job(Settings::default());
        case.install_model(job.run(None, progress)?);
    }
    Ok(case)
}
