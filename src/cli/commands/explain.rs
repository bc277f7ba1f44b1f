//! `explain`: shows the evidence for one pair.

use std::io::Write;

use clap::Args;

use super::CaseArg;
use crate::cli::values::DocumentFormat;
use crate::decisions::Reviewer;
use crate::output::decisions::format_pair_record;
use crate::output::explanation_json::write_explanation_json;
use crate::output::explanation_text::write_explanation_text;
use crate::output::explanations::format_best_alternative;
use crate::output::warnings::format_warning;
use crate::review::PairRecord;
use crate::review::PredictionTable;
use crate::util::error::Result;

#[derive(Args)]
pub struct ExplainArgs {
    #[command(flatten)]
    case: CaseArg,
    /// The id of a source account
    source_id: String,
    /// The id of a target account
    target_id: String,
    /// The output format
    #[arg(long, default_value = "table")]
    format: DocumentFormat,
}

pub fn run_explain(args: ExplainArgs, reviewer: &Reviewer, output: &mut impl Write) -> Result<()> {
    let case = args.case.open_with_model(reviewer)?;
    let networks = case.networks();
    let source = networks.source.find_account(&args.source_id)?;
    let target = networks.target.find_account(&args.target_id)?;
    let explanation = case.explain_pair(source, target)?;
    let ranking = case.rank_candidates(source)?;
    let predictions = PredictionTable::from_model(case.ranker()?);
    let warnings = case.collect_warnings(&ranking, &explanation, &predictions)?;

    let mut notes =
        format_pair_record(networks, &PairRecord::new(case.decisions(), source, target));
    notes.extend(
        warnings
            .iter()
            .map(|warning| format_warning(networks, warning)),
    );
    notes.extend(format_best_alternative(networks, &ranking, &explanation));
    match args.format {
        DocumentFormat::Table => write_explanation_text(&case, &explanation, &notes, output)?,
        DocumentFormat::Json => write_explanation_json(&case, &explanation, &notes, output)?,
    }
    Ok(())
}
