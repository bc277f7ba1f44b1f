//! Phrases for the parts of an explanation: fields, rare words, neighbors and model diagnostics.

use crate::comparison::{EvidenceKind, Group, PartValues, RareTerm};
use crate::model::{Diagnostic, Ranking};
use crate::network::Networks;
use crate::review::{
    Activity, CandidateComparison, Explanation, LinkedNeighbor, NeighborSide, ProfileField,
    Waterfall,
};
use crate::util::text::{format_contribution, format_count, format_integer, format_probability};

const MAX_LISTED_RARE_WORDS: usize = 12;
/// The number of groups that a comparison names in each direction.
const MAX_LISTED_GROUPS: usize = 2;
const MISSING_VALUE: &str = "(no data)";

/// A field's name, source value and target value, with a placeholder for a missing value.
pub fn format_field(field: &ProfileField) -> [&str; 3] {
    let placeholder = if field.is_compared {
        MISSING_VALUE
    } else {
        "(not compared)"
    };
    let [source_value, target_value] = [&field.source, &field.target]
        .map(|value| if value.is_empty() { placeholder } else { value });
    [&field.name, source_value, target_value]
}

/// For each profile field, [`format_field`] and the field's contribution.
pub fn format_field_rows(explanation: &Explanation, waterfall: &Waterfall) -> Vec<[String; 4]> {
    let format_row = |field: &ProfileField| {
        let [name, source_value, target_value] = format_field(field).map(String::from);
        let contribution = match field.is_compared {
            true => format_part_contribution(waterfall, Group::Profile, &name),
            false => String::new(),
        };
        [name, source_value, target_value, contribution]
    };
    explanation.fields.iter().map(format_row).collect()
}

/// As [`format_field_rows`], for [`Explanation::part_values`].
pub fn format_part_value_rows(
    explanation: &Explanation,
    waterfall: &Waterfall,
) -> Vec<[String; 4]> {
    let format_row = |values: &PartValues| {
        let [source_value, target_value] = [&values.source, &values.target].map(|value| {
            if value.is_empty() {
                MISSING_VALUE
            } else {
                value
            }
        });
        let contribution = format_part_contribution(waterfall, values.group, values.part);
        [
            values.part.into(),
            source_value.into(),
            target_value.into(),
            contribution,
        ]
    };
    explanation.part_values.iter().map(format_row).collect()
}

/// Empty if the model has no such part.
fn format_part_contribution(waterfall: &Waterfall, group: Group, name: &str) -> String {
    let value = waterfall.find_part_value(group.name(), name);
    value.map_or(String::new(), |value| format_contribution(value, 2))
}

/// `=` joins the accounts of a confirmed link, and `~` those of a predicted link.
pub fn format_neighbor_link(networks: &Networks, link: &LinkedNeighbor) -> String {
    format!(
        "{} {} {}",
        networks.source.format_short_name(link.source),
        if link.is_confirmed() { '=' } else { '~' },
        networks.target.format_short_name(link.target)
    )
}

/// A predicted link's weight is not shown as a number, which would be mistaken for a probability.
pub fn describe_link_status(link: &LinkedNeighbor) -> String {
    match (link.predicted_weight, link.probability) {
        (None, _) => "confirmed".into(),
        (_, Some(probability)) => format!("predicted {}", format_probability(probability)),
        (Some(0.5..), _) => "predicted".into(),
        (Some(_), _) => "predicted, weak".into(),
    }
}

/// The neighbor counts of a link's two accounts, as in `degree 12/9`.
pub fn format_link_degrees(link: &LinkedNeighbor) -> String {
    format!("degree {}", link.degrees.map(format_integer).join("/"))
}

/// One name if both networks have the same, and empty if neither has any.
pub fn format_edge_types(link: &LinkedNeighbor) -> String {
    match &link.edge_types {
        [source, target] if source == target => source.clone(),
        types => types
            .each_ref()
            .map(|name| if name.is_empty() { "-" } else { name })
            .join("/"),
    }
}

pub fn format_link_share(link: &LinkedNeighbor) -> String {
    format!("{:.0}%", 100.0 * link.share)
}

/// A chart of one account's posts by hour, and one by month, each as its label and at most
/// `max_width` bars. A chart is omitted if neither account has data. `side` is 0 for the source.
pub fn format_activity(activity: &Activity, side: usize, max_width: usize) -> Vec<[String; 2]> {
    let mut charts = Vec::new();
    if activity.hours != [[0; 24]; 2] {
        charts.push([
            "hours 00 to 23 UTC".into(),
            format_bars(&activity.hours[side], max_width),
        ]);
    }
    if let Some((first, last)) = activity
        .month_names
        .first()
        .zip(activity.month_names.last())
    {
        charts.push([
            format!("{first} to {last}"),
            format_bars(&activity.months[side], max_width),
        ]);
    }
    charts
}

/// Adjacent counts are summed to fit `max_width`. A dot is a count of 0.
fn format_bars(counts: &[u32], max_width: usize) -> String {
    const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let bins = counts.chunks(counts.len().div_ceil(max_width));
    let sums = bins.map(|bin| bin.iter().sum::<u32>() as usize);
    let max_sum = sums.clone().fold(1, usize::max);
    sums.map(|sum| BARS[(sum * (BARS.len() - 1)).div_ceil(max_sum)])
        .collect()
}

/// Why a link is unmatched. Empty for a matched link.
pub fn describe_missing_edge(link: &LinkedNeighbor) -> &'static str {
    match link.neighbor_of {
        NeighborSide::Source => "no edge to target",
        NeighborSide::Target => "no edge to source",
        NeighborSide::Both => "",
    }
}

pub fn format_weaker_matches(explanation: &Explanation) -> Option<String> {
    let count = explanation.neighbors.weaker_match_count;
    (count > 0).then(|| format!("and {}", format_count(count, "weaker prediction")))
}

fn format_terms(terms: &[RareTerm]) -> String {
    let terms = terms.iter().take(MAX_LISTED_RARE_WORDS);
    let terms = terms.map(|term| format!("{} ({})", term.text, format_integer(term.account_count)));
    Vec::from_iter(terms).join(", ")
}

/// The name of each other kind of term, and the rare ones that both accounts use, if there are any.
pub fn format_shared_terms(explanation: &Explanation) -> Vec<(&'static str, String)> {
    let kinds = explanation
        .shared_terms
        .iter()
        .filter(|(_, terms)| !terms.is_empty());
    Vec::from_iter(kinds.map(|(kind, terms)| (kind.name(), format_terms(terms))))
}

/// The shared rare words, each with the number of accounts that use it, or why there are none.
pub fn format_rare_words(explanation: &Explanation) -> String {
    if explanation.post_counts.contains(&0) {
        "no data".into()
    } else if explanation.unused_evidence.contains(&EvidenceKind::Content) {
        "not used by this model".into()
    } else if explanation.rare_words.is_empty() {
        "none".into()
    } else {
        format_terms(&explanation.rare_words)
    }
}

/// A tree of diagnostics as lines with their depths. A node whose children are all leaves shares
/// its line with them.
pub fn format_diagnostics(diagnostics: &[Diagnostic], depth: usize) -> Vec<(usize, String)> {
    let format_node = |node: &Diagnostic| match node.value {
        Some(value) => format!("{} {value:.2}", node.name),
        None if node.children.is_empty() => format!("{}: no data", node.name),
        None => node.name.clone(),
    };
    let mut lines = Vec::new();
    for node in diagnostics {
        let children = &node.children;
        if children.is_empty() || children.iter().any(|child| !child.children.is_empty()) {
            lines.push((depth, format_node(node)));
            lines.extend(format_diagnostics(children, depth + 1));
        } else {
            let leaves = Vec::from_iter(children.iter().map(format_node)).join(", ");
            lines.push((depth, format!("{}: {leaves}", format_node(node))));
        }
    }
    lines
}

/// The groups in which the alternative candidate is ahead of, or behind, the selected one.
pub fn format_candidate_comparison(comparison: &CandidateComparison) -> String {
    let format_groups = |sign: f64, direction: &str| {
        let groups: Vec<_> = comparison
            .differences
            .iter()
            .filter(|difference| difference.log_odds * sign > 0.0)
            .take(MAX_LISTED_GROUPS)
            .map(|difference| format!("{} by {:.1}", difference.group, difference.log_odds.abs()))
            .collect();
        (!groups.is_empty()).then(|| format!("{direction} on {}", groups.join(" and ")))
    };
    let mut directions = [format_groups(-1.0, "behind"), format_groups(1.0, "ahead")];
    if comparison.evidence_difference > 0.0 {
        directions.reverse();
    }
    let mut reasons: Vec<String> = directions.into_iter().flatten().collect();
    if comparison.loses_to_competition {
        reasons.push("other sources compete for it".into());
    }
    if reasons.is_empty() {
        "the evidence is about the same".into()
    } else {
        reasons.join("; ")
    }
}

/// Why the best other candidate in `ranking` ranks above or below the explained one.
pub fn format_best_alternative(
    networks: &Networks,
    ranking: &Ranking,
    explanation: &Explanation,
) -> Option<String> {
    let (target, comparison) = CandidateComparison::find_best_alternative(ranking, explanation)?;
    Some(format!(
        "{} {}: {}",
        if comparison.ranks_higher {
            "Why"
        } else {
            "Why not"
        },
        networks.target.format_short_name(target),
        format_candidate_comparison(&comparison)
    ))
}
