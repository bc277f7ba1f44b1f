//! `train` and `models`: the commands that change the model in use.

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;

use super::CaseArg;
use crate::case::read_model_file;
use crate::cli::console::{print_message, run_with_progress};
use crate::cli::training_options::TrainingOptions;
use crate::decisions::Reviewer;
use crate::model::{ModelKind, Settings};
use crate::output::evaluation::format_holdout_metrics;
use crate::output::models::{
    format_model_comparison, format_training_notes, format_training_summary,
};
use crate::output::table::align_columns;
use crate::util::error::Result;

#[derive(Args)]
pub struct TrainArgs {
    #[command(flatten)]
    case: CaseArg,
    /// Train from scratch, even if few decisions were made since the last training
    #[arg(long)]
    fresh: bool,
    /// Start from a file that `export model` wrote; its evidence and seed become the defaults
    #[arg(long = "from", value_name = "FILE")]
    model_path: Option<PathBuf>,
    #[command(flatten)]
    training: TrainingOptions,
}

impl TrainArgs {
    /// Fails if an option does not apply to the selected model.
    pub fn check_options(&self) -> Result<(), String> {
        let model = self.training.model;
        if self.model_path.is_some() && model != ModelKind::Collective {
            return Err(format!(
                "--from cannot be used with --model {model}: a model file holds a collective model"
            ));
        }
        self.training.check_parameters()
    }
}

#[derive(Args)]
pub struct ModelsArgs {
    #[command(flatten)]
    case: CaseArg,
    /// Swap the model in use with the previous one
    #[arg(long)]
    switch: bool,
}

pub fn run_train(args: TrainArgs, reviewer: &Reviewer) -> Result<()> {
    let defaults = match &args.model_path {
        Some(path) => read_model_file(path)?,
        None => Settings::default(),
    };
    let mut case = args.case.open(reviewer)?;
    let start_time = Instant::now();
    let mut job = case.create_training_job(args.training.to_settings(defaults));
    job.is_fresh = args.fresh;
    case.install_model(run_with_progress(|progress| {
        job.run(args.training.threads, progress)
    })?);

    let model = case.ranker()?.model();
    let model_name = case.get_model_name().unwrap_or_default();
    format_training_summary(&model_name, model, start_time.elapsed())
        .iter()
        .for_each(print_message);
    format_training_notes(&model.report)
        .iter()
        .for_each(print_message);
    print_message(match case.get_holdout_metrics() {
        Ok(metrics) => format_holdout_metrics(&metrics),
        Err(cause) => cause.to_string(),
    });
    Ok(())
}

pub fn run_models(args: ModelsArgs, reviewer: &Reviewer, output: &mut impl Write) -> Result<()> {
    let mut case = args.case.open(reviewer)?;
    if args.switch {
        case.switch_model()?;
        run_with_progress(|progress| case.load_or_retrain_model(progress))?;
        print_message(format!(
            "{} is now in use",
            case.get_model_name().unwrap_or_default()
        ));
    }
    let rows = format_model_comparison(&case.compare_models());
    Ok(write!(output, "{}", align_columns(&rows, 3))?)
}
