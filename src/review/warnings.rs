//! Signs that a pair may be a false match. `Case::collect_warnings` runs every check.

use super::{Explanation, MIN_SUPPORTING_LOG_ODDS, PredictionTable};
use crate::model::{Ranker, Ranking};
use crate::network::{Networks, Source, Target};

/// Two candidates are nearly tied if the ratio of their probabilities is below this.
const MAX_NEAR_TIE_RATIO: f64 = 3.0;
/// A pair below this match probability is unlikely.
const MAX_UNLIKELY_PROBABILITY: f64 = 0.05;
/// A competing source or candidate below this match probability causes no warning.
const MIN_COMPETITOR_PROBABILITY: f64 = 0.1;
/// The most sources that are scored to find the strongest competitor.
const MAX_COMPETITOR_COUNT: usize = 3;
/// From this match probability up, other evidence distinguishes accounts that share a name.
const MAX_COMMON_NAME_PROBABILITY: f64 = 0.99;

/// A reason to check a pair again before confirming it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Warning {
    /// Only the profile supports the link, and no field other than a name agrees.
    NameOnly,
    /// The accounts have the same name, and so do others. The counts include the pair itself.
    CommonName {
        source_count: usize,
        target_count: usize,
    },
    /// Another candidate of the source has a similar match probability.
    NearTie {
        other_target: Target,
        other_probability: f64,
        probability: f64,
    },
    /// The pair is probable only because of matched neighbors, none of which is confirmed.
    PredictedNeighborsOnly,
    /// The match probability is very low, as when the wrong row was selected.
    Unlikely { probability: f64 },
    /// Another undecided source has this match probability for the same target.
    CompetingSource { source: Source, probability: f64 },
}

/// The warnings that follow from the pair's evidence and its source's ranking.
pub(crate) fn check_evidence(
    networks: &Networks,
    ranking: &Ranking,
    explanation: &Explanation,
) -> Vec<Warning> {
    let warnings = [
        check_name_only(networks, explanation),
        check_common_name(networks, explanation),
        check_near_tie(ranking, explanation),
        check_predicted_neighbors(explanation),
        check_unlikely(explanation),
    ];
    warnings.into_iter().flatten().collect()
}

/// `predictions` only nominates competitors. Their probabilities come from `ranker`, so they are exact
/// even if the table predates the latest decisions.
pub(crate) fn check_competing_source(
    ranker: &Ranker,
    predictions: &PredictionTable,
    source: Source,
    target: Target,
) -> Option<Warning> {
    let mut scorer = ranker.create_scorer();
    let (source, probability) = predictions
        .find_competing_sources(target)
        .into_iter()
        .filter(|&other| other != source && !ranker.labels().is_resolved(other))
        .take(MAX_COMPETITOR_COUNT)
        .map(|other| (other, scorer.score_pair(other, target).probability()))
        .min_by(|(_, left), (_, right)| right.total_cmp(left))?;
    (probability >= MIN_COMPETITOR_PROBABILITY).then_some(Warning::CompetingSource {
        source,
        probability,
    })
}

fn check_name_only(networks: &Networks, explanation: &Explanation) -> Option<Warning> {
    let contributions = &explanation.contributions;
    let groups = contributions.model.group_names().iter();
    let is_profile_only = groups
        .filter(|group| contributions.get_group(group) >= MIN_SUPPORTING_LOG_ODDS)
        .eq([&"profile"]);
    let mut fields = networks
        .paired_columns
        .iter()
        .map(|columns| networks.source.is_name_column(columns.source))
        .zip(&explanation.fields);
    let has_name = fields
        .clone()
        .any(|(is_name, field)| is_name && field.has_both_values());
    let other_field_agrees = fields.any(|(is_name, field)| !is_name && field.has_equal_values());
    (is_profile_only && has_name && !other_field_agrees).then_some(Warning::NameOnly)
}

fn check_common_name(networks: &Networks, explanation: &Explanation) -> Option<Warning> {
    let name = networks.source.find_display_name(explanation.source)?;
    let target_name = networks.target.find_display_name(explanation.target)?;
    if !target_name.eq_ignore_ascii_case(name)
        || explanation.contributions.probability() >= MAX_COMMON_NAME_PROBABILITY
    {
        return None;
    }
    let source_count = networks.source.count_accounts_named(name);
    let target_count = networks.target.count_accounts_named(name);
    (source_count + target_count > 2).then_some(Warning::CommonName {
        source_count,
        target_count,
    })
}

fn check_near_tie(ranking: &Ranking, explanation: &Explanation) -> Option<Warning> {
    let probability = explanation.contributions.probability();
    let (other_target, other_probability) = ranking
        .candidates
        .iter()
        .filter(|candidate| candidate.target != explanation.target)
        .map(|candidate| (candidate.target, candidate.contributions.probability()))
        .find(|&(_, other)| {
            other >= MIN_COMPETITOR_PROBABILITY
                && other.max(probability) < MAX_NEAR_TIE_RATIO * other.min(probability)
        })?;
    Some(Warning::NearTie {
        other_target,
        other_probability,
        probability,
    })
}

fn check_predicted_neighbors(explanation: &Explanation) -> Option<Warning> {
    let contribution = explanation.contributions.get_group("matched");
    let is_decisive = contribution >= MIN_SUPPORTING_LOG_ODDS
        && contribution > explanation.contributions.log_odds();
    let mut links = explanation.neighbors.matched.iter();
    (is_decisive && links.all(|link| !link.is_confirmed()))
        .then_some(Warning::PredictedNeighborsOnly)
}

fn check_unlikely(explanation: &Explanation) -> Option<Warning> {
    let probability = explanation.contributions.probability();
    (probability < MAX_UNLIKELY_PROBABILITY).then_some(Warning::Unlikely { probability })
}
