//! `undo`, `redo` and `retract`: the commands that revert decisions.

use std::io::Write;

use clap::Args;

use super::{CaseArg, SubjectArgs, write_lines};
use crate::cli::console::{print_message, run_with_progress};
use crate::decisions::Reviewer;
use crate::output::decisions::{
    format_decision_record, format_prediction_changes, format_retraction, format_step_change,
};
use crate::review::DecisionRecord;
use crate::util::error::Result;

#[derive(Args)]
pub struct RetractArgs {
    #[command(flatten)]
    case: CaseArg,
    #[command(flatten)]
    subject: SubjectArgs,
}

pub fn run_undo(args: CaseArg, reviewer: &Reviewer) -> Result<()> {
    let mut case = args.open(reviewer)?;
    let change = case.undo_step()?;
    print_message(format_step_change(case.networks(), &change));
    Ok(())
}

pub fn run_redo(args: CaseArg, reviewer: &Reviewer) -> Result<()> {
    let mut case = args.open(reviewer)?;
    let change = case.redo_step()?;
    print_message(format_step_change(case.networks(), &change));
    Ok(())
}

pub fn run_retract(args: RetractArgs, reviewer: &Reviewer, output: &mut impl Write) -> Result<()> {
    let mut case = args.case.open_with_model(reviewer)?;
    let (source, target) = args.subject.find_accounts(case.networks())?;
    let cache_before = case.create_prediction_cache().ok();
    let retraction = case.retract_decision(source, target)?;
    let networks = case.networks();
    print_message(format_retraction(networks, &retraction, &reviewer.name));
    for record in DecisionRecord::list_for_source(case.decisions(), source) {
        print_message(format!(
            "active: {}",
            format_decision_record(networks, &record)
        ));
    }
    if let Some(cache) = cache_before {
        let changes =
            run_with_progress(|progress| cache.find_prediction_changes(case.ranker()?, progress))?;
        write_lines(format_prediction_changes(networks, &changes), output)?;
    }
    Ok(())
}
