//! `evaluate`: measures the model in use, or simulates a review.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;

use super::CaseArg;
use crate::case::Case;
use crate::cli::console::{print_message, run_with_progress};
use crate::cli::input_options::ParsingOptions;
use crate::cli::values::DocumentFormat;
use crate::decisions::Reviewer;
use crate::evaluation::Metrics;
use crate::output::evaluation::{
    format_audit_precision, write_metrics_json, write_metrics_table, write_simulation_json,
    write_simulation_table,
};
use crate::output::models::format_anchor_bias;
use crate::review::LIKELY_PROBABILITY;
use crate::util::error::Result;
use crate::util::text::format_count;

#[derive(Args)]
pub struct EvaluateArgs {
    #[command(flatten)]
    case: CaseArg,
    /// True links, in the format of an anchors file [default: the model's hold-out anchors]
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    /// Simulate this many decisions from the truth file, in the order of the useful queue and in random order, and print Hits@1 for both
    #[arg(long, value_name = "DECISIONS", requires = "truth")]
    simulate: Option<usize>,
    /// The cutoffs for Hits@k and hit-precision@k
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
    format: DocumentFormat,
    #[command(flatten)]
    parsing: ParsingOptions,
}

pub fn run_evaluate(
    args: EvaluateArgs,
    reviewer: &Reviewer,
    output: &mut impl Write,
) -> Result<()> {
    let mut case = args.case.open_with_model(reviewer)?;
    case.dialect = args.parsing.to_dialect();
    if let Some(truth_path) = &args.truth
        && let Some(max_decisions) = args.simulate
    {
        let steps = run_with_progress(|progress| {
            case.simulate_review(truth_path, max_decisions, progress)
        })?;
        let test_links = format_count(steps[0].useful.link_count(), "test link");
        print_message(format!(
            "Hits@1 on {test_links}, which the simulation never decides"
        ));
        match args.format {
            DocumentFormat::Table => write_simulation_table(&steps, output)?,
            DocumentFormat::Json => write_simulation_json(&steps, output)?,
        }
        return Ok(());
    }
    let metrics = measure_model(&case, args.truth.as_deref())?;
    let audit_samples = case.collect_audit_samples();
    if !audit_samples.0.is_empty() {
        let precision = format_audit_precision(&audit_samples, LIKELY_PROBABILITY);
        print_message(format!("random audit, with the 95% interval, {precision}"));
    }
    match args.format {
        DocumentFormat::Table => write_metrics_table(&metrics, &args.cutoffs, output)?,
        DocumentFormat::Json => write_metrics_json(&metrics, &args.cutoffs, output)?,
    }
    Ok(())
}

/// Also prints which links are measured.
fn measure_model(case: &Case, truth_path: Option<&Path>) -> Result<Metrics> {
    let Some(truth_path) = truth_path else {
        print_message("measured on the model's hold-out anchors");
        format_anchor_bias(&case.ranker()?.model().report)
            .iter()
            .for_each(print_message);
        return case.get_holdout_metrics();
    };
    let evaluation = run_with_progress(|progress| case.evaluate_model(truth_path, progress))?;
    evaluation
        .file_report
        .to_string()
        .lines()
        .for_each(print_message);
    print_message(format!(
        "skipped as already decided: {}",
        format_count(evaluation.decided_count, "source")
    ));
    Ok(evaluation.metrics)
}
