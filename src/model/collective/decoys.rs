//! Measures how often a source without a match would get a likely prediction.
//!
//! A decoy is the candidate list of a source that probably has a match, without that match. Whatever
//! the rest of the list scores, it scores as a non-match.

use rayon::prelude::*;

use super::examples::{CandidateList, ExampleLabel};
use super::propagation::RoundResult;
use super::scorer::Scorer;
use crate::candidates::FeatureExtractor;
use crate::matching::{odds_to_probability, sum_other_messages};
use crate::network::{Account, LIKELY_PROBABILITY};

const MAX_DECOY_COUNT: usize = 3000;
const MIN_PROBABILITY: f32 = 0.5;
/// A source that really has no match gets a likely prediction about this many times as often as a
/// decoy does: its neighbors come to support its wrong link, and decoys come from the easier sources.
/// With edges alone, the decoys' own rate was measured to suffice.
const DECOY_RATE_FACTOR: f64 = 3.5;

/// The share of the sources without a match whose odds of having one are likely.
pub fn estimate_false_positive_rate(
    extractor: FeatureExtractor,
    scorer: &Scorer,
    result: &RoundResult,
) -> f64 {
    let beliefs = &result.beliefs;
    let sources = extractor.context.networks.source.iter_accounts();
    let links = Vec::from_iter(sources.filter_map(|source| {
        let &(pair, probability) = beliefs.rank_pairs(source).first()?;
        (probability > MIN_PROBABILITY).then_some((source, pair.target, f64::from(probability)))
    }));
    let sample = links
        .par_iter()
        .step_by(links.len().div_ceil(MAX_DECOY_COUNT).max(1));
    let decoys = sample.with_min_len(32).map_init(
        || extractor.context.create_buffers(),
        |buffers, &(source, match_target, weight)| {
            let list = CandidateList::extract(extractor, source, &[], 0, buffers);
            let is_masked = |target| target == match_target;
            let decoy = list.build_example(ExampleLabel::MatchMasked, is_masked, |_| false);
            let targets = (0..)
                .map(|row| list.get_target(row))
                .filter(|&t| !is_masked(t));
            let odds = decoy
                .compute_odds(scorer)
                .into_iter()
                .zip(targets)
                .map(|(odds, target)| {
                    odds / (1.0 + sum_other_messages(beliefs.messages.row(target.index()), source))
                });
            let degree = extractor.context.networks.source.graph.degree(source);
            let factor = beliefs.odds_factor * result.degree_prior.compute_offset(degree).exp();
            let probability = odds_to_probability(factor * odds.sum::<f64>());
            (weight, probability >= LIKELY_PROBABILITY)
        },
    );
    // Summing in order keeps the result independent of the number of threads.
    let decoys: Vec<_> = decoys.collect();
    let likely_weight: f64 = decoys
        .iter()
        .filter(|decoy| decoy.1)
        .map(|decoy| decoy.0)
        .sum();
    let factor = match extractor.context.index.has_only_edges() {
        true => 1.0,
        false => DECOY_RATE_FACTOR,
    };
    factor * likely_weight / (1.0 + decoys.iter().map(|decoy| decoy.0).sum::<f64>())
}
