//! The titles and descriptions of the queues, and the tables that list them.

use super::table::{Row, TableFormat, create_row};
use crate::case::Case;
use crate::network::Source;
use crate::review::{PredictionTable, Queue};
use crate::util::text::format_probability;

pub fn get_queue_title(queue: Queue) -> &'static str {
    match queue {
        Queue::All => "Undecided",
        Queue::Likely => "Likely",
        Queue::Close => "Close calls",
        Queue::Useful => "Most useful",
        Queue::Conflicts => "Conflicts",
        Queue::Disagreements => "Disagreements",
        Queue::Unsure => "Unsure",
        Queue::Audit => "Random audit",
        Queue::Decided => "Decided",
    }
}

pub fn get_queue_description(queue: Queue) -> &'static str {
    match queue {
        Queue::All => "all undecided sources, most probable first",
        Queue::Likely => "a candidate at 0.9 or more",
        Queue::Close => "two candidates with similar probabilities",
        Queue::Useful => "uncertain, with many uncertain neighbors",
        Queue::Conflicts => "contradicted decisions, and competing sources",
        Queue::Disagreements => "a colleague decided differently",
        Queue::Unsure => "marked unsure",
        Queue::Audit => "predictions from 0.5 up, to measure precision",
        Queue::Decided => "linked or marked no match, newest first",
    }
}

/// A header row, and a row for each queue with its number of sources.
pub fn format_queue_counts(counts: impl Iterator<Item = (Queue, usize)>) -> Vec<Row> {
    let mut rows = vec![create_row(["queue", "holds", "accounts"])];
    rows.extend(counts.map(|(queue, count)| {
        create_row([
            queue.name(),
            get_queue_description(queue),
            &count.to_string(),
        ])
    }));
    rows
}

/// A header row, and a row for each source. Probabilities are rounded unless `format` is CSV.
pub fn format_queue_sources(
    case: &Case,
    predictions: &PredictionTable,
    sources: &[Source],
    format: TableFormat,
) -> Vec<Row> {
    let networks = case.networks();
    let mut rows = vec![create_row([
        "source",
        "status",
        "first_candidate",
        "probability",
    ])];
    rows.extend(sources.iter().map(|&source| {
        let prediction = predictions.get(source);
        let verdict = case.decisions().find_source_verdict(source);
        let probability = match format {
            TableFormat::Table => format_probability(prediction.get_probability(0)),
            TableFormat::Csv => prediction.get_probability(0).to_string(),
        };
        create_row([
            networks.source.id(source),
            verdict.map_or("undecided", |verdict| verdict.name()),
            prediction
                .top_target()
                .map_or("", |target| networks.target.id(target)),
            &probability,
        ])
    }));
    rows
}
