//! `label` and `note`: the commands that record something about a pair or a source.

use clap::Args;

use super::{CaseArg, SubjectArgs};
use crate::case::DecisionOptions;
use crate::cli::console::print_message;
use crate::decisions::Reviewer;
use crate::network::{Decision, Verdict};
use crate::output::decisions::{NOTE_SAVED, format_saved_decision};
use crate::output::warnings::format_warning;
use crate::review::PredictionTable;
use crate::util::error::Result;

#[derive(Args)]
pub struct LabelArgs {
    #[command(flatten)]
    case: CaseArg,
    #[command(flatten)]
    subject: SubjectArgs,
    /// confirm, reject, unsure or no-match; confirm and reject need a TARGET_ID
    #[arg(long = "as", value_name = "DECISION")]
    verdict: Verdict,
    /// Confirm even if either account is already linked, because the person has several accounts
    #[arg(long)]
    second_account: bool,
    /// A note to record with the decision
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

impl LabelArgs {
    pub fn check_target(&self) -> Result<(), String> {
        self.verdict.check_target(self.subject.target_id.is_some())
    }
}

#[derive(Args)]
pub struct NoteArgs {
    #[command(flatten)]
    case: CaseArg,
    #[command(flatten)]
    subject: SubjectArgs,
    /// The note; an empty text clears it
    #[arg(long, value_name = "TEXT")]
    text: String,
}

pub fn run_label(args: LabelArgs, reviewer: &Reviewer) -> Result<()> {
    let mut case = args.case.open_with_model(reviewer)?;
    let (source, target) = args.subject.find_accounts(case.networks())?;
    let verdict = args.verdict;
    // Collected first, because the confirmation itself removes the competition that they report.
    let warnings = match target {
        Some(target) if verdict == Verdict::Confirm && case.ranker().is_ok() => {
            let ranking = case.rank_candidates(source)?;
            let explanation = case.explain_pair(source, target)?;
            let predictions = PredictionTable::from_model(case.ranker()?);
            case.collect_warnings(&ranking, &explanation, &predictions)?
        }
        _ => Vec::new(),
    };
    let decision = Decision {
        source,
        target,
        verdict,
    };
    let options = DecisionOptions {
        shown_probability: case.compute_probability(source, target),
        allows_second_account: args.second_account,
        note: args.note,
        ..DecisionOptions::default()
    };
    let saved = case.record_decision(decision, options)?;
    print_message(format_saved_decision(case.networks(), decision, &saved));
    for warning in &warnings {
        print_message(format!(
            "warning: {}",
            format_warning(case.networks(), warning)
        ));
    }
    Ok(())
}

pub fn run_note(args: NoteArgs, reviewer: &Reviewer) -> Result<()> {
    let mut case = args.case.open(reviewer)?;
    let (source, target) = args.subject.find_accounts(case.networks())?;
    case.set_note(source, target, &args.text)?;
    print_message(NOTE_SAVED);
    Ok(())
}
