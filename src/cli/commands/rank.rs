//! `rank`: lists the candidates of sources.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;

use clap::Args;

use super::CaseArg;
use crate::cli::console::{print_message, run_with_progress};
use crate::decisions::Reviewer;
use crate::output::decisions::format_decision_record;
use crate::output::rankings::{RankingFormat, write_rankings};
use crate::review::DecisionRecord;
use crate::util::error::Result;

/// The length of each source's list with `--target`.
const MAX_CANDIDATES_PER_COMPETING_SOURCE: usize = 3;

#[derive(Args)]
pub struct RankArgs {
    #[command(flatten)]
    case: CaseArg,
    /// The id of one source account
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    account: Option<String>,
    /// List the sources that have this target among their top three candidates
    #[arg(
        long,
        value_name = "ID",
        allow_negative_numbers = true,
        conflicts_with = "account"
    )]
    target: Option<String>,
    /// The number of candidates to list for each source, or with --target the number of sources
    #[arg(long, value_name = "K", default_value = "10")]
    top: NonZeroUsize,
    /// The output format
    #[arg(long, default_value = "table")]
    format: RankingFormat,
}

pub fn run_rank(args: RankArgs, reviewer: &Reviewer, output: &mut impl Write) -> Result<()> {
    let case = args.case.open_with_model(reviewer)?;
    let networks = case.networks();
    let mut max_candidates = args.top.get();
    let sources = if let Some(id) = &args.target {
        let target = networks.target.find_account(id)?;
        let predictions = run_with_progress(|progress| {
            case.create_prediction_cache()?.load_current(None, progress)
        })?;
        max_candidates = MAX_CANDIDATES_PER_COMPETING_SOURCE;
        let candidates = case
            .rank_sources_for_target(&predictions, target)?
            .into_iter();
        candidates
            .take(args.top.get())
            .map(|(source, _)| source)
            .collect()
    } else if let Some(id) = &args.account {
        let source = networks.source.find_account(id)?;
        for record in DecisionRecord::list_for_source(case.decisions(), source) {
            print_message(format!(
                "decided: {}",
                format_decision_record(networks, &record)
            ));
        }
        vec![source]
    } else {
        case.list_undecided_sources()
    };
    run_with_progress(|progress| {
        // On a terminal, a progress bar would be interleaved with the lists.
        let progress = if io::stdout().is_terminal() {
            &progress.to_silent()
        } else {
            progress
        };
        write_rankings(
            &case,
            &sources,
            max_candidates,
            args.format,
            output,
            progress,
        )
    })
}
