//! Writes the explanation of a pair as plain text.

use std::io::{self, Write};

use super::explanations::{
    describe_link_status, describe_missing_edge, format_activity, format_diagnostics,
    format_edge_types, format_field_rows, format_link_degrees, format_link_share,
    format_neighbor_link, format_part_value_rows, format_rare_words, format_shared_terms,
    format_weaker_matches,
};
use super::table::{Row, align_columns, create_row};
use crate::case::Case;
use crate::comparison::EvidenceKind;
use crate::network::Networks;
use crate::review::{Explanation, Waterfall};
use crate::util::text::{format_contribution, format_probability, sanitize_text};

const MAX_CHART_WIDTH: usize = 24;

pub fn write_explanation_text(
    case: &Case,
    explanation: &Explanation,
    notes: &[String],
    output: &mut impl Write,
) -> io::Result<()> {
    let networks = case.networks();
    let Explanation { source, target, .. } = *explanation;
    let verdict = case.decisions().find_verdict(source, Some(target));
    let mut rows = vec![
        create_row(["source", &networks.source.format_title(source)]),
        create_row(["target", &networks.target.format_title(target)]),
        create_row([
            "probability",
            &format_probability(explanation.contributions.probability()),
        ]),
        create_row([
            "decision",
            verdict.map_or("none yet", |verdict| verdict.name()),
        ]),
    ];
    rows.extend(notes.iter().map(|note| create_row(["note", note])));
    write!(output, "Pair\n{}", align_columns(&rows, 2))?;
    let waterfall = Waterfall::new(&explanation.contributions, &explanation.parts);
    write_contributions(&waterfall, output)?;
    write_diagnostics(explanation, output)?;
    write_profile_and_posts(explanation, &waterfall, output)?;
    write_neighbors(networks, explanation, output)
}

/// Parts have their own column, so that each column of numbers can be summed.
fn write_contributions(waterfall: &Waterfall, output: &mut impl Write) -> io::Result<()> {
    let mut rows = Vec::new();
    for row in waterfall.rows.iter().chain([&waterfall.log_odds]) {
        rows.push(vec![row.name.clone(), format_contribution(row.value, 2)]);
        rows.extend(row.parts.iter().map(|part| {
            vec![
                format!("  {}", part.name),
                String::new(),
                format_contribution(part.value, 2),
            ]
        }));
    }
    write!(output, "\nContributions\n{}", align_columns(&rows, 1))
}

fn write_diagnostics(explanation: &Explanation, output: &mut impl Write) -> io::Result<()> {
    if !explanation.diagnostics.is_empty() {
        writeln!(output, "\nDiagnostics")?;
    }
    for (depth, line) in format_diagnostics(&explanation.diagnostics, 1) {
        writeln!(output, "{}{}", "  ".repeat(depth), sanitize_text(&line))?;
    }
    Ok(())
}

fn write_profile_and_posts(
    explanation: &Explanation,
    waterfall: &Waterfall,
    output: &mut impl Write,
) -> io::Result<()> {
    let mut rows = Vec::from_iter(
        format_field_rows(explanation, waterfall)
            .into_iter()
            .map(Row::from),
    );
    if rows.is_empty() {
        rows.push(create_row(["no data"]));
    }
    write!(output, "\nProfile\n{}", align_columns(&rows, 3))?;
    let [source_count, target_count] = explanation.post_counts;
    writeln!(output, "\nPosts: {source_count} and {target_count}")?;
    let rows = format_part_value_rows(explanation, waterfall)
        .into_iter()
        .map(Row::from);
    write!(output, "{}", align_columns(&Vec::from_iter(rows), 3))?;
    let charts = [0, 1].map(|side| format_activity(&explanation.activity, side, MAX_CHART_WIDTH));
    let rows = charts[0].iter().zip(&charts[1]);
    let rows = rows.map(|([label, source_bars], [_, target_bars])| {
        create_row([label.as_str(), source_bars, target_bars])
    });
    write!(output, "{}", align_columns(&Vec::from_iter(rows), 3))?;
    let words = ("words", format_rare_words(explanation));
    for (kind, terms) in [words].into_iter().chain(format_shared_terms(explanation)) {
        writeln!(output, "  rare {kind} in both: {}", sanitize_text(&terms))?;
    }
    Ok(())
}

fn write_neighbors(
    networks: &Networks,
    explanation: &Explanation,
    output: &mut impl Write,
) -> io::Result<()> {
    let neighbors = &explanation.neighbors;
    let [source_degree, target_degree] = neighbors.degrees;
    writeln!(output, "\nNeighbors: {source_degree} and {target_degree}")?;
    if neighbors.degrees.contains(&0) {
        return writeln!(output, "  no data: both accounts need edges");
    }
    if explanation
        .unused_evidence
        .contains(&EvidenceKind::Structure)
    {
        writeln!(output, "  not used by this model")?;
    }
    let rows = neighbors.matched.iter().map(|link| {
        vec![
            format_neighbor_link(networks, link),
            describe_link_status(link),
            format_link_degrees(link),
            format!("share {}", format_link_share(link)),
            format_edge_types(link),
        ]
    });
    writeln!(output, "matched: {}", neighbors.matched.len())?;
    write!(output, "{}", align_columns(&Vec::from_iter(rows), 5))?;
    if let Some(weaker_matches) = format_weaker_matches(explanation) {
        writeln!(output, "  {weaker_matches}")?;
    }
    let rows = neighbors.unmatched.iter().map(|link| {
        vec![
            format_neighbor_link(networks, link),
            describe_link_status(link),
            describe_missing_edge(link).into(),
        ]
    });
    let [source_count, target_count] = neighbors.count_unmatched();
    writeln!(output, "unmatched: {source_count} and {target_count}")?;
    write!(output, "{}", align_columns(&Vec::from_iter(rows), 3))?;

    let sources = neighbors.unlinked_sources.iter();
    let targets = neighbors.unlinked_targets.iter();
    writeln!(
        output,
        "not linked yet: {} and {}",
        sources.len(),
        targets.len()
    )?;
    let source_rows =
        sources.map(|&source| create_row(["source", &networks.source.format_short_name(source)]));
    let target_rows =
        targets.map(|&target| create_row(["target", &networks.target.format_short_name(target)]));
    let rows = Vec::from_iter(source_rows.chain(target_rows));
    write!(output, "{}", align_columns(&rows, 2))
}
