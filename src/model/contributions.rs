//! The output of every model: rankings, and the additive contributions behind each probability.

use serde::Serialize;
use strum::EnumCount;

use super::ModelKind;
use crate::comparison::Group;
use crate::network::Target;

/// Larger odds would leave no precision for what is subtracted from their sums. A target that is
/// confirmed for another source gets a message of this logit.
pub const MAX_LOGIT: f64 = 30.0;
/// No model has more groups than the default one.
pub const MAX_GROUP_COUNT: usize = Group::COUNT;

/// The terms that sum to a pair's log-odds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contributions {
    pub model: ModelKind,
    pub prior: f64,
    /// In the order of [`ModelKind::group_names`]. `None` is missing data, and counts as 0.
    pub groups: [Option<f64>; MAX_GROUP_COUNT],
    /// What the source's other candidates and the target's other sources subtract.
    pub competition: f64,
}

impl Contributions {
    /// The prior, each group, and the competition.
    pub fn iter_named(&self) -> impl Iterator<Item = (&'static str, Option<f64>)> + Clone + use<> {
        let groups = self.model.group_names().iter().copied().zip(self.groups);
        let prior = [("prior", Some(self.prior))];
        prior
            .into_iter()
            .chain(groups)
            .chain([("competition", Some(self.competition))])
    }

    pub fn values(&self) -> impl Iterator<Item = Option<f64>> + Clone + use<> {
        self.iter_named().map(|(_, value)| value)
    }

    /// 0 for a group without data, or one that the model does not have.
    pub fn get_group(&self, name: &str) -> f64 {
        let entry = self.iter_named().find(|&(other, _)| other == name);
        entry.and_then(|(_, value)| value).unwrap_or(0.0)
    }

    pub fn log_odds(&self) -> f64 {
        self.prior + self.groups.iter().flatten().sum::<f64>() + self.competition
    }

    pub fn probability(&self) -> f64 {
        to_probability(self.log_odds())
    }
}

/// The contribution of one profile field or other comparison. The parts of a group sum to it exactly.
#[derive(Clone, Debug, PartialEq)]
pub struct PartContribution {
    pub group: &'static str,
    /// For a profile field, the name of its pair of columns.
    pub name: String,
    /// `None` is missing data, and counts as 0.
    pub value: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    pub target: Target,
    pub contributions: Contributions,
}

/// A source's candidates, in descending order of match probability.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranking {
    /// As many as were requested.
    pub candidates: Vec<Candidate>,
    pub remaining_targets: Vec<Target>,
    /// The probability that no candidate of either list is the match.
    pub no_match_probability: f64,
}

impl Ranking {
    /// The rank, from 1, of the first target that satisfies `predicate`.
    pub fn find_rank(&self, predicate: impl Fn(Target) -> bool) -> Option<usize> {
        let targets = self.candidates.iter().map(|candidate| candidate.target);
        let index = targets
            .chain(self.remaining_targets.iter().copied())
            .position(predicate)?;
        Some(index + 1)
    }
}

/// An internal value of a model, such as an attention weight. It is not a contribution.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnostic {
    pub name: String,
    /// `None` is missing data.
    pub value: Option<f64>,
    /// The diagnostics that this one is made of.
    #[serde(rename = "below", skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Diagnostic>,
}

impl Diagnostic {
    pub fn new(name: impl Into<String>, value: Option<f32>) -> Self {
        Self {
            name: name.into(),
            value: value.map(f64::from),
            children: Vec::new(),
        }
    }
}

pub fn to_probability(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// For each of `odds`, 1 plus the sum of the others.
pub fn sum_alternative_odds(odds: &[f64]) -> Vec<f64> {
    // Prefix and suffix sums, since subtracting a huge term from the total would cancel the rest.
    let mut sums = vec![1.0; odds.len()];
    let mut prefix_sum = 0.0;
    let mut suffix_sum = 0.0;
    for (front, back) in (0..odds.len()).zip((0..odds.len()).rev()) {
        sums[front] += prefix_sum;
        sums[back] += suffix_sum;
        prefix_sum += odds[front];
        suffix_sum += odds[back];
    }
    sums
}
