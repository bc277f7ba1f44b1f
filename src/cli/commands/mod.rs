//! One module for each command or family of commands, and the arguments that they share.

pub mod bulk;
pub mod evaluate;
pub mod exclusions;
pub mod explain;
pub mod export;
pub mod generate;
pub mod history;
pub mod import;
pub mod label;
pub mod maintenance;
pub mod manual;
pub mod merge;
pub mod models;
pub mod queue;
pub mod rank;
pub mod review;
pub mod study;

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::console::{print_message, run_with_progress};
use crate::case::Case;
use crate::decisions::Reviewer;
use crate::network::{Networks, Source, Target};
use crate::review::PredictionTable;
use crate::util::error::Result;
use crate::util::text::sanitize_text;

#[derive(Args)]
pub struct CaseArg {
    /// The case directory
    #[arg(value_name = "CASE")]
    directory: PathBuf,
}

impl CaseArg {
    fn open(&self, reviewer: &Reviewer) -> Result<Case> {
        Case::open(&self.directory, reviewer)
    }

    /// Also loads the model if the case has one, after retraining it if it is outdated.
    fn open_with_model(&self, reviewer: &Reviewer) -> Result<Case> {
        let mut case = self.open(reviewer)?;
        run_with_progress(|progress| case.load_or_retrain_model(progress))?;
        Ok(case)
    }

    /// Follows a change to the case's accounts, which stays committed even if retraining fails.
    fn retrain_outdated_model(&self) -> Result<()> {
        let mut case = self.open(&Reviewer::default())?;
        if let Err(cause) = run_with_progress(|progress| case.load_or_retrain_model(progress)) {
            print_message(format!("the model could not be retrained: {cause}"));
        } else if let Some(name) = case.get_model_name() {
            print_message(format!("the model is {name}"));
        }
        Ok(())
    }
}

// The pair or the source that a decision or a note is about.
#[derive(Args)]
struct SubjectArgs {
    /// The id of a source account
    source_id: String,
    /// The id of a target account; omit it to refer to the source alone
    target_id: Option<String>,
}

impl SubjectArgs {
    fn find_accounts(&self, networks: &Networks) -> Result<(Source, Option<Target>)> {
        let source = networks.source.find_account(&self.source_id)?;
        let target = self
            .target_id
            .as_ref()
            .map(|id| networks.target.find_account(id));
        Ok((source, target.transpose()?))
    }
}

fn load_exact_predictions(case: &Case) -> Result<PredictionTable> {
    run_with_progress(|progress| case.create_prediction_cache()?.load_exact(progress))
}

fn write_lines(lines: impl IntoIterator<Item = String>, output: &mut impl Write) -> Result<()> {
    for line in lines {
        writeln!(output, "{}", sanitize_text(&line))?;
    }
    Ok(())
}
