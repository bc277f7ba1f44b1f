//! Reviewers' decisions, and the training labels that are derived from them.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use super::{Source, Target};

pub const LIKELY_PROBABILITY: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = format_verdict_error)]
pub enum Verdict {
    Confirm,
    Reject,
    Unsure,
    NoMatch,
}

impl Verdict {
    pub const ALL: [Self; 4] = [Self::Confirm, Self::Reject, Self::Unsure, Self::NoMatch];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Fails if this verdict requires a target and there is none, or the reverse.
    pub fn check_target(self, has_target: bool) -> Result<(), String> {
        match (self, has_target) {
            (Self::Confirm | Self::Reject, false) => Err(format!("`{self}` needs a target id")),
            (Self::NoMatch, true) => Err(format!("`{self}` takes no target id")),
            _ => Ok(()),
        }
    }
}

fn format_verdict_error(text: &str) -> String {
    format!("{text:?} is not a decision: use confirm, reject, unsure or no-match")
}

/// A verdict on a pair or, without a target, on a source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decision {
    pub source: Source,
    pub target: Option<Target>,
    pub verdict: Verdict,
}

impl Decision {
    pub fn resolves_source(self) -> bool {
        matches!(self.verdict, Verdict::Confirm | Verdict::NoMatch)
    }

    /// Whether these are a link and a no-match of one source, or two links of one account.
    pub fn conflicts_with(self, other: Self) -> bool {
        let shares_target = self.target.is_some() && self.target == other.target;
        self != other
            && self.resolves_source()
            && other.resolves_source()
            && (self.source == other.source || shares_target)
    }
}

/// The active decisions that affect a ranking. Each list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Labels {
    pub confirmed: Vec<(Source, Target)>,
    pub rejected: Vec<(Source, Target)>,
    pub no_match: Vec<Source>,
    /// Each source whose no-match predates some targets, with the first of those. It is undecided,
    /// and every earlier target is rejected for it.
    pub reopened: Vec<(Source, Target)>,
    /// The linked sources whose confirmation accepted a prediction: in bulk, or at a probability
    /// from [`LIKELY_PROBABILITY`] up. The model selected them, so they cannot measure it.
    pub accepted: Vec<Source>,
    /// The predictions that the random audit selected, and that a label confirms or refutes.
    pub audited: Vec<(Source, Target)>,
}

impl FromIterator<Decision> for Labels {
    fn from_iter<I: IntoIterator<Item = Decision>>(decisions: I) -> Self {
        let mut labels = Self::default();
        for Decision {
            source,
            target,
            verdict,
        } in decisions
        {
            match (verdict, target) {
                (Verdict::Confirm, Some(target)) => labels.confirmed.push((source, target)),
                (Verdict::Reject, Some(target)) => labels.rejected.push((source, target)),
                (Verdict::NoMatch, _) => labels.no_match.push(source),
                _ => {}
            }
        }
        labels.confirmed.sort_unstable();
        labels.rejected.sort_unstable();
        labels.no_match.sort_unstable();
        labels
    }
}

impl Labels {
    pub fn list_linked_sources(&self) -> Vec<Source> {
        let mut linked: Vec<Source> = self.confirmed.iter().map(|link| link.0).collect();
        linked.dedup();
        linked
    }

    /// The linked sources that are not accepted predictions.
    pub fn list_independent_sources(&self) -> Vec<Source> {
        let mut sources = self.list_linked_sources();
        sources.retain(|&source| !self.is_accepted(source));
        sources
    }

    pub fn is_accepted(&self, source: Source) -> bool {
        self.accepted.binary_search(&source).is_ok()
    }

    pub fn is_audited(&self, source: Source) -> bool {
        find_targets(&self.audited, source).next().is_some()
    }

    pub fn is_linked(&self, source: Source) -> bool {
        self.find_confirmed_targets(source).next().is_some()
    }

    pub fn is_confirmed(&self, source: Source, target: Target) -> bool {
        self.confirmed.binary_search(&(source, target)).is_ok()
    }

    pub fn find_confirmed_targets(&self, source: Source) -> impl Iterator<Item = Target> + Clone {
        find_targets(&self.confirmed, source)
    }

    pub fn find_rejected_targets(&self, source: Source) -> impl Iterator<Item = Target> + Clone {
        find_targets(&self.rejected, source)
    }

    pub fn is_rejected(&self, source: Source, target: Target) -> bool {
        self.rejected.binary_search(&(source, target)).is_ok()
            || self
                .find_first_unsearched_target(source)
                .is_some_and(|first| target < first)
    }

    /// `None` unless the source's no-match is reopened.
    pub fn find_first_unsearched_target(&self, source: Source) -> Option<Target> {
        find_targets(&self.reopened, source).next()
    }

    pub fn has_no_match(&self, source: Source) -> bool {
        self.no_match.binary_search(&source).is_ok()
    }

    /// Whether `source` has a confirmed link or a no-match label.
    pub fn is_resolved(&self, source: Source) -> bool {
        self.is_linked(source) || self.has_no_match(source)
    }

    pub fn collect_linked_targets(&self) -> HashSet<Target> {
        self.confirmed.iter().map(|link| link.1).collect()
    }

    /// The sources that have a confirmed link to `target`.
    pub fn find_linked_sources(&self, target: Target) -> impl Iterator<Item = Source> {
        let links = self.confirmed.iter().filter(move |link| link.1 == target);
        links.map(|link| link.0)
    }

    /// A copy without the labels of the sources for which `is_masked` is true.
    pub fn without_sources(&self, is_masked: impl Fn(Source) -> bool) -> Self {
        let mut labels = self.clone();
        labels.confirmed.retain(|link| !is_masked(link.0));
        labels.rejected.retain(|link| !is_masked(link.0));
        labels.no_match.retain(|&source| !is_masked(source));
        labels.reopened.retain(|link| !is_masked(link.0));
        labels.audited.retain(|link| !is_masked(link.0));
        labels.accepted.retain(|&source| !is_masked(source));
        labels
    }

    /// Replaces all labels of `sources`, which must be sorted, with `new`.
    pub fn replace_sources(&mut self, sources: &[Source], new: Self) {
        fn merge_sorted<T: Ord>(list: &mut Vec<T>, new: Vec<T>, is_kept: impl Fn(&T) -> bool) {
            list.retain(is_kept);
            list.extend(new);
            // The stable sort merges two sorted runs in one pass.
            list.sort();
        }
        let is_kept = |source: &Source| sources.binary_search(source).is_err();
        merge_sorted(&mut self.confirmed, new.confirmed, |link| is_kept(&link.0));
        merge_sorted(&mut self.rejected, new.rejected, |link| is_kept(&link.0));
        merge_sorted(&mut self.no_match, new.no_match, is_kept);
        merge_sorted(&mut self.reopened, new.reopened, |link| is_kept(&link.0));
        merge_sorted(&mut self.audited, new.audited, |link| is_kept(&link.0));
        merge_sorted(&mut self.accepted, new.accepted, is_kept);
    }

    /// The pairs whose label differs in `other`. A no-match label has `None` as its target.
    pub fn find_changes(&self, other: &Self) -> Vec<(Source, Option<Target>)> {
        let pairs = iter_symmetric_difference(&self.confirmed, &other.confirmed)
            .chain(iter_symmetric_difference(&self.rejected, &other.rejected))
            .map(|(source, target)| (source, Some(target)));
        let sources = iter_symmetric_difference(&self.reopened, &other.reopened)
            .map(|(source, _)| source)
            .chain(iter_symmetric_difference(&self.no_match, &other.no_match))
            .map(|source| (source, None));
        let mut changes: Vec<_> = pairs.chain(sources).collect();
        changes.sort_unstable();
        changes.dedup();
        changes
    }
}

/// The targets that `source` has in the sorted `pairs`.
fn find_targets(
    pairs: &[(Source, Target)],
    source: Source,
) -> impl Iterator<Item = Target> + Clone {
    let start = pairs.partition_point(|pair| pair.0 < source);
    pairs[start..]
        .iter()
        .take_while(move |pair| pair.0 == source)
        .map(|pair| pair.1)
}

/// The items that are in exactly one of two sorted slices.
fn iter_symmetric_difference<'a, T: Ord + Copy>(
    left: &'a [T],
    right: &'a [T],
) -> impl Iterator<Item = T> {
    let mut left = left.iter().copied().peekable();
    let mut right = right.iter().copied().peekable();
    std::iter::from_fn(move || {
        loop {
            match (left.peek(), right.peek()) {
                (Some(left_item), Some(right_item)) if left_item == right_item => {
                    left.next();
                    right.next();
                }
                (Some(left_item), Some(right_item)) if left_item > right_item => {
                    return right.next();
                }
                _ => return left.next().or_else(|| right.next()),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_parse_in_any_letter_case_and_the_error_lists_them() {
        assert_eq!("No-Match".parse(), Ok(Verdict::NoMatch));
        assert_eq!(
            Verdict::ALL.map(Verdict::name),
            ["confirm", "reject", "unsure", "no-match"]
        );
        assert_eq!(
            "yes".parse::<Verdict>().unwrap_err(),
            "\"yes\" is not a decision: use confirm, reject, unsure or no-match"
        );
    }
}
