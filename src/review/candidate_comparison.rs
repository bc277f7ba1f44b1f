//! Why one candidate of a source ranks above or below another.

use super::Explanation;
use crate::model::{Contributions, Ranking};
use crate::network::Target;

/// A smaller difference between two contributions is not reported.
const MIN_DIFFERENCE_LOG_ODDS: f64 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroupDifference {
    pub group: &'static str,
    /// The alternative's contribution minus that of the selected candidate.
    pub log_odds: f64,
}

/// An alternative candidate, compared with the selected one.
#[derive(Clone, Debug, PartialEq)]
pub struct CandidateComparison {
    /// The evidence groups that differ, largest absolute difference first.
    pub differences: Vec<GroupDifference>,
    /// The sum of the differences of all evidence groups, which excludes competition.
    pub evidence_difference: f64,
    /// Whether the alternative has the higher match probability.
    pub ranks_higher: bool,
    /// Whether the alternative has the better evidence, but ranks lower due to competing sources.
    pub loses_to_competition: bool,
}

impl CandidateComparison {
    pub fn new(alternative: &Contributions, selected: &Contributions) -> Self {
        let groups = alternative.model.group_names().iter();
        let mut differences: Vec<_> = groups
            .map(|&group| GroupDifference {
                group,
                log_odds: alternative.get_group(group) - selected.get_group(group),
            })
            .collect();
        let evidence_difference = differences.iter().map(|group| group.log_odds).sum();
        differences.retain(|group| group.log_odds.abs() >= MIN_DIFFERENCE_LOG_ODDS);
        differences.sort_by(|left, right| right.log_odds.abs().total_cmp(&left.log_odds.abs()));
        Self {
            differences,
            evidence_difference,
            ranks_higher: alternative.log_odds() > selected.log_odds(),
            loses_to_competition: evidence_difference > MIN_DIFFERENCE_LOG_ODDS
                && alternative.log_odds() < selected.log_odds(),
        }
    }

    /// The highest-ranked candidate other than the explained one, and how the two compare.
    pub fn find_best_alternative(
        ranking: &Ranking,
        explanation: &Explanation,
    ) -> Option<(Target, Self)> {
        let mut candidates = ranking.candidates.iter();
        let alternative = candidates.find(|candidate| candidate.target != explanation.target)?;
        let comparison = Self::new(&alternative.contributions, &explanation.contributions);
        Some((alternative.target, comparison))
    }
}
