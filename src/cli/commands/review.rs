//! `demo`, `review` and the start screen: the commands that open the TUI.

use std::path::PathBuf;

use clap::Args;

use super::CaseArg;
use crate::case::{find_data_directory, get_default_demo_directory, open_demo};
use crate::cli::console::{print_message, run_with_progress};
use crate::decisions::Reviewer;
use crate::tui;
use crate::util::error::{Error, Result};

#[derive(Args)]
pub struct DemoArgs {
    /// The directory of the sample case [default: in your data directory]
    #[arg(long = "case", value_name = "DIR")]
    case_directory: Option<PathBuf>,
}

#[derive(Args)]
pub struct ReviewArgs {
    #[command(flatten)]
    case: CaseArg,
    /// Hide the model's scores and order, for an independent review
    #[arg(long)]
    blind: bool,
}

pub fn run_start_screen(reviewer: &Reviewer) -> Result<()> {
    tui::run(None, tui::Options::new(reviewer))
}

pub fn run_demo(args: DemoArgs, reviewer: &Reviewer) -> Result<()> {
    let case_directory = match args.case_directory {
        Some(directory) => directory,
        None => get_default_demo_directory(find_data_directory().as_deref())?,
    };
    let case = run_with_progress(|progress| open_demo(&case_directory, reviewer, progress))?;
    print_message(format!(
        "the sample case is in {}",
        case_directory.display()
    ));
    tui::run(Some(case), tui::Options::new(reviewer))
}

pub fn run_review(args: ReviewArgs, reviewer: &Reviewer) -> Result<()> {
    let mut case = args.case.open(reviewer)?;
    // After any other error, the TUI opens without a model and reports the error itself.
    if let Err(Error::Cancelled) =
        run_with_progress(|progress| case.load_or_retrain_model(progress))
    {
        return Err(Error::Cancelled);
    }
    let options = tui::Options {
        is_blind: args.blind,
        ..tui::Options::new(reviewer)
    };
    tui::run(Some(case), options)
}
