//! Estimates the prior of a round from its candidate lists.

use super::Propagation;
use crate::matching::ScoredPair;
use crate::model::calibration::{Calibration, MatchRate};
use crate::model::collective::degree_prior::DegreePrior;
use crate::network::Source;
use crate::util::arrays::RaggedArray;

impl Propagation<'_> {
    /// The factor on all odds, the offsets by degree, and the match rate of the undecided sources.
    pub(super) fn estimate_prior(
        &self,
        calibration: &Calibration,
        pairs: &RaggedArray<ScoredPair>,
    ) -> (f64, DegreePrior, MatchRate) {
        let rows = self.networks.source.iter_rows().zip(pairs.iter());
        let mut sources = Vec::from_iter(rows.filter(|(_, row)| !row.is_empty()).map(
            |(source, row)| {
                let odds = row.iter().map(|pair| f64::from(pair.odds));
                (self.get_degree(source), odds.sum::<f64>())
            },
        ));
        let accepted = self.labels.accepted.iter();
        let accepted_degrees = Vec::from_iter(accepted.map(|&source| self.get_degree(source)));
        let estimate_rate = |sources: &[(usize, f64)]| {
            let odds_sums = sources.iter().map(|&(_, odds_sum)| odds_sum);
            calibration.estimate_match_rate(odds_sums, accepted_degrees.len())
        };
        let mut estimate = estimate_rate(&sources);
        let match_rate = estimate.match_rate;
        if self.index.has_only_edges() {
            let min_degree = self.find_min_link_degree();
            sources.retain(|&(degree, _)| degree >= min_degree);
            estimate = estimate_rate(&sources);
        }
        let prior = DegreePrior::estimate(calibration, &estimate, &sources, &accepted_degrees);
        (estimate.odds_factor, prior, match_rate)
    }

    /// 0 if edges are no evidence.
    pub fn get_degree(&self, source: Source) -> usize {
        self.index
            .statistics()
            .map_or(0, |_| self.networks.source.graph.degree(source))
    }

    /// The degree that nine in ten confirmed links reach. To a scorer that has learned the graph from
    /// those, a source with fewer edges looks unmatched whether it is or not.
    pub fn find_min_link_degree(&self) -> usize {
        let sources = self.labels.list_independent_sources().into_iter();
        let mut degrees = Vec::from_iter(sources.map(|source| self.get_degree(source)));
        degrees.sort_unstable();
        degrees.get(degrees.len() / 10).copied().unwrap_or(0)
    }
}
