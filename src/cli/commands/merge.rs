//! `merge`: adds a colleague's decisions to a case.

use std::path::PathBuf;

use clap::Args;

use super::CaseArg;
use crate::cli::console::print_message;
use crate::cli::input_options::ParsingOptions;
use crate::decisions::Reviewer;
use crate::output::decisions::format_merge_result;
use crate::util::error::Result;

#[derive(Args)]
pub struct MergeArgs {
    #[command(flatten)]
    case: CaseArg,
    /// A file written by `export labels`
    file: PathBuf,
    #[command(flatten)]
    parsing: ParsingOptions,
}

pub fn run_merge(args: MergeArgs, reviewer: &Reviewer) -> Result<()> {
    let mut case = args.case.open(reviewer)?;
    case.dialect = args.parsing.to_dialect();
    let result = case.merge_decisions(&args.file)?;
    format_merge_result(case.networks(), &result)
        .iter()
        .for_each(print_message);
    Ok(())
}
