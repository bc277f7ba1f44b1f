//! `queue`: counts the queues, or lists one.

use std::io::Write;

use clap::Args;
use strum::VariantArray;

use super::{CaseArg, load_exact_predictions};
use crate::cli::console::print_message;
use crate::cli::values::create_enum_parser;
use crate::decisions::Reviewer;
use crate::output::evaluation::format_error_estimate;
use crate::output::queues::{format_queue_counts, format_queue_sources};
use crate::output::table::{TableFormat, write_table};
use crate::review::{Filter, Queue};
use crate::util::error::Result;

#[derive(Args)]
pub struct QueueArgs {
    #[command(flatten)]
    case: CaseArg,
    /// The queue to list
    #[arg(value_parser = create_enum_parser::<Queue>())]
    queue: Option<Queue>,
    /// Conditions on the top candidate, such as "name only, >0.5, <0.9, content>2"
    #[arg(
        long,
        value_name = "TERMS",
        default_value = "",
        hide_default_value = true
    )]
    filter: String,
    /// The output format
    #[arg(long, default_value = "table")]
    format: TableFormat,
}

pub fn run_queue(args: QueueArgs, reviewer: &Reviewer, output: &mut impl Write) -> Result<()> {
    let case = args.case.open_with_model(reviewer)?;
    let filter = Filter::parse(&args.filter, case.ranker()?.model().settings.model)?;
    let predictions = load_exact_predictions(&case)?;
    let builder = case.create_queue_builder();
    let rows = match args.queue {
        Some(queue) => {
            let sources = builder.build_queue(queue, Some(&predictions), &filter);
            format_queue_sources(&case, &predictions, &sources, args.format)
        }
        None => {
            let errors = format_error_estimate(predictions.likely_errors);
            print_message(format!("of all likely predictions, {errors}"));
            let count_queue = |&queue| {
                (
                    queue,
                    builder.count_sources(queue, Some(&predictions), &filter),
                )
            };
            format_queue_counts(Queue::VARIANTS.iter().map(count_queue))
        }
    };
    // Only the last column is numeric.
    Ok(write_table(&rows, rows[0].len() - 1, args.format, output)?)
}
