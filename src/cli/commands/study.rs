//! `study`: runs the papers' experiments.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::CaseArg;
use crate::cli::console::run_with_progress;
use crate::cli::input_options::ParsingOptions;
use crate::cli::training_options::TrainingOptions;
use crate::cli::values::{create_enum_parser, parse_fraction};
use crate::decisions::Reviewer;
use crate::evaluation::{Study, StudyPlan};
use crate::model::Settings;
use crate::output::evaluation::format_study_results;
use crate::output::table::{TableFormat, write_table};
use crate::util::error::Result;

#[derive(Args)]
pub struct StudyArgs {
    #[command(flatten)]
    case: CaseArg,
    /// True links, in the format of an anchors file
    #[arg(long, value_name = "FILE")]
    truth: PathBuf,
    /// The studies to run [default: all that apply to the model]
    #[arg(long, value_delimiter = ',', value_parser = create_enum_parser::<Study>())]
    studies: Vec<Study>,
    /// The fractions of all known links that the ratio study trains on
    #[arg(long, value_delimiter = ',', default_value = "0.1,0.3,0.5,0.7,0.9", value_parser = parse_fraction)]
    ratios: Vec<f64>,
    /// The cutoffs for hit-precision@k
    #[arg(
        long = "k",
        short = 'k',
        value_name = "K",
        value_delimiter = ',',
        default_value = "1,5,10,30"
    )]
    cutoffs: Vec<NonZeroUsize>,
    /// The output format
    #[arg(long, default_value = "table")]
    format: TableFormat,
    #[command(flatten)]
    pub training: TrainingOptions,
    #[command(flatten)]
    parsing: ParsingOptions,
}

pub fn run_study(args: StudyArgs, reviewer: &Reviewer, output: &mut impl Write) -> Result<()> {
    let mut case = args.case.open(reviewer)?;
    case.dialect = args.parsing.to_dialect();
    let plan = StudyPlan {
        studies: args.studies,
        ratios: args.ratios,
        settings: args.training.to_settings(Settings::default()),
        thread_count: args.training.threads,
    };
    let results = run_with_progress(|progress| case.run_studies(&args.truth, &plan, progress))?;
    let rows = format_study_results(&results, &args.cutoffs);
    Ok(write_table(&rows, 2, args.format, output)?)
}
