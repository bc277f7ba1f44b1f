//! `confirm-all`: previews or records a bulk confirmation.

use std::io::Write;

use clap::{ArgGroup, Args};

use super::{CaseArg, load_exact_predictions, write_lines};
use crate::cli::console::print_message;
use crate::decisions::Reviewer;
use crate::output::decisions::{format_bulk_links, format_bulk_summary, format_saved_bulk};
use crate::review::BulkLimit;
use crate::util::error::Result;

#[derive(Args)]
#[command(group(ArgGroup::new("limit").required(true)))]
pub struct ConfirmAllArgs {
    #[command(flatten)]
    case: CaseArg,
    /// The lowest match probability to confirm; must be above 0.5
    #[arg(long, value_name = "P", value_parser = BulkLimit::parse_probability, group = "limit")]
    min_probability: Option<BulkLimit>,
    /// Use the lowest threshold at which the expected share of wrong links is at most R
    #[arg(long, value_name = "R", value_parser = BulkLimit::parse_error_rate, group = "limit")]
    max_error_rate: Option<BulkLimit>,
    /// Record the confirmations, as one step that `undo` reverts
    #[arg(long)]
    yes: bool,
}

pub fn run_confirm_all(
    args: ConfirmAllArgs,
    reviewer: &Reviewer,
    output: &mut impl Write,
) -> Result<()> {
    let mut case = args.case.open_with_model(reviewer)?;
    let limit = args
        .min_probability
        .or(args.max_error_rate)
        .expect("clap requires one limit");
    let plan = case.plan_bulk_confirmation(&load_exact_predictions(&case)?, limit);
    format_bulk_summary(&plan).iter().for_each(print_message);
    if args.yes {
        print_message(format_saved_bulk(case.confirm_bulk_plan(&plan)?));
        return Ok(());
    }
    print_message("nothing was recorded: add --yes to confirm these links");
    write_lines(format_bulk_links(case.networks(), &plan), output)
}
