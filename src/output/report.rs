//! Renders the confirmed links as a self-contained HTML page. It names no predicted link.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::decisions::format_decision_record;
use super::explanations::{
    format_field_rows, format_part_value_rows, format_rare_words, format_shared_terms,
};
use crate::case::Case;
use crate::decisions::{Decisions, Origin};
use crate::network::{Networks, Verdict};
use crate::review::{
    DecisionRecord, Explanation, LinkedNeighbor, Waterfall, WaterfallRow, list_other_notes,
};
use crate::util::error::Result;
use crate::util::progress::Progress;
use crate::util::text::{
    format_contribution, format_count, format_integer, format_probability, sanitize_text,
};

const TITLE: &str = "Confirmed links";
const STYLESHEET: &str = include_str!("../../assets/report.css");
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const MAX_LISTED_NEIGHBORS: usize = 20;

/// Whether `prefix` is the start of a report.
pub(super) fn is_report(prefix: &str) -> bool {
    prefix.starts_with(DOCTYPE.0) && prefix.contains(&format!("<title>{TITLE}</title>"))
}

pub(super) fn render_report(case: &Case, progress: &Progress) -> Result<String> {
    let networks = case.networks();
    case.ranker()?.matching().build_target_index();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                meta name="viewport" content="width=device-width";
                title { (TITLE) }
                style { (PreEscaped(STYLESHEET)) }
            }
            body {
                h1 {
                    "Confirmed links from " (render_user_text(&networks.source.name))
                    " to " (render_user_text(&networks.target.name))
                }
                p {
                    "The contributions are log-odds from the model "
                    (case.get_model_name().unwrap_or_default())
                    ", given the active decisions. An indented row is a part of the group above it. "
                    "The model may have been trained on these links, so it is not an independent "
                    "check of them. Neighbors whose link is only predicted are counted, but not named."
                }
                @for origin in [Origin::Review, Origin::Bulk, Origin::Import] {
                    (render_section(case, origin, progress)?)
                }
            }
        }
        "\n"
    };
    Ok(page.into_string())
}

/// `bdi` prevents right-to-left text from reordering its surroundings.
fn render_user_text(text: &str) -> Markup {
    html! { bdi { (sanitize_text(text)) } }
}

/// The confirmed links of one origin. Empty if there are none.
fn render_section(case: &Case, origin: Origin, progress: &Progress) -> Result<Markup> {
    let (title, description) = match origin {
        Origin::Review => (
            "Confirmed one by one",
            "A reviewer confirmed each of these pairs.",
        ),
        Origin::Bulk => (
            "Confirmed in bulk",
            "A reviewer accepted all predictions above a threshold, without inspecting each.",
        ),
        Origin::Import => ("Imported", "These came from a file of known links."),
    };
    let ranker = case.ranker()?;
    let decisions = case.decisions();
    let links: Vec<_> = decisions
        .iter_active()
        .filter(|(decision, _)| decision.verdict == Verdict::Confirm)
        .filter_map(|(decision, entry)| {
            let records = DecisionRecord::list_supporting(decisions, decision, entry);
            (records[0].entry.origin == origin).then_some((decision.target?, records))
        })
        .collect();
    let articles = ranker.map_items(&links, progress, |scorer, (target, records)| {
        Explanation::new(ranker, scorer, records[0].decision.source, *target)
            .map(|explanation| render_link(ranker.networks(), decisions, &explanation, records))
    });
    Ok(html! {
        @if !links.is_empty() {
            h2 { (title) ": " (format_count(links.len(), "link")) }
            p { (description) }
            @for article in articles { "\n" (article??) }
        }
    })
}

/// `records` has one for each reviewer who confirmed the link.
fn render_link(
    networks: &Networks,
    decisions: &Decisions,
    explanation: &Explanation,
    records: &[DecisionRecord],
) -> Markup {
    let link = records[0].decision;
    let disputes = decisions.list_disputes_against(link).into_iter();
    let disputes = Vec::from_iter(
        disputes.map(|(decision, entry)| DecisionRecord::new(decisions, decision, entry)),
    );
    let other_notes = list_other_notes(
        decisions,
        link.source,
        link.target,
        &[records, &disputes].concat(),
    );
    let waterfall = Waterfall::new(&explanation.contributions, &explanation.parts);
    let mut value_rows = format_field_rows(explanation, &waterfall);
    value_rows.extend(format_part_value_rows(explanation, &waterfall));
    html! {
        article {
            h3 {
                (render_user_text(&networks.source.format_title(explanation.source)))
                " = "
                (render_user_text(&networks.target.format_title(explanation.target)))
            }
            @for dispute in &disputes {
                p.dispute { b { "Disputed. " } (render_user_text(&format_decision_record(networks, dispute))) }
            }
            @for DecisionRecord { entry, note, .. } in records {
                p.provenance {
                    (render_user_text(&entry.reviewer)) ", " (render_user_text(&entry.time))
                    @if let Some(probability) = entry.probability {
                        ", when the match probability was "
                        (render_user_text(&format_probability(probability)))
                    }
                }
                @if let Some(note) = note {
                    p { "Note: " (render_user_text(note)) }
                }
            }
            @for entry in other_notes {
                p {
                    "Note by " (render_user_text(&entry.reviewer)) ": "
                    (render_user_text(entry.note.as_deref().unwrap_or_default()))
                }
            }
            div.columns {
                table {
                    @for [name, source_value, target_value, contribution] in &value_rows {
                        tr {
                            th { (render_user_text(name)) }
                            td { (render_user_text(source_value)) }
                            td { (render_user_text(target_value)) }
                            td.number { (contribution) }
                        }
                    }
                }
                (render_waterfall(&waterfall))
            }
            p { "Rare words in both: " (render_user_text(&format_rare_words(explanation))) }
            @for (kind, terms) in format_shared_terms(explanation) {
                p { "Rare " (kind) " in both: " (render_user_text(&terms)) }
            }
            (render_neighbors(networks, "Matched", &explanation.neighbors.matched))
            (render_neighbors(networks, "Unmatched", &explanation.neighbors.unmatched))
        }
    }
}

fn render_waterfall(waterfall: &Waterfall) -> Markup {
    let render_cells = |row: &WaterfallRow| {
        let [start, end] = row.bar;
        let format_percentage = |fraction: f64| format!("{:.1}%", 100.0 * fraction);
        html! {
            th { (render_user_text(&row.name)) }
            td.number { (format_contribution(row.value, 2)) }
            td.waterfall {
                span.axis style={ "left:" (format_percentage(waterfall.zero_position)) } {}
                span class=(if end > start { "positive" } else { "negative" })
                    style={
                        "left:" (format_percentage(start.min(end)))
                        ";width:" (format_percentage((end - start).abs()))
                    } {}
            }
        }
    };
    html! {
        table {
            @for row in &waterfall.rows {
                tr { (render_cells(row)) }
                @for part in &row.parts {
                    tr.part { (render_cells(part)) }
                }
            }
            tr {
                th { (waterfall.log_odds.name) }
                td.number { b { (format_contribution(waterfall.log_odds.value, 2)) } }
                td {}
            }
        }
    }
}

fn render_neighbors(networks: &Networks, title: &str, links: &[LinkedNeighbor]) -> Markup {
    let confirmed_links: Vec<_> = links.iter().filter(|link| link.is_confirmed()).collect();
    html! {
        p {
            (title) " neighbors: "
            (format_integer(links.len() - confirmed_links.len())) " predicted, "
            (format_integer(confirmed_links.len())) " confirmed"
            @for link in confirmed_links.iter().take(MAX_LISTED_NEIGHBORS) {
                " · " (render_user_text(&networks.source.format_short_name(link.source)))
                " = " (render_user_text(&networks.target.format_short_name(link.target)))
            }
            @if confirmed_links.len() > MAX_LISTED_NEIGHBORS { " · …" }
        }
    }
}
