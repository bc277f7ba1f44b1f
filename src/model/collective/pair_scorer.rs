//! Rankings under the current labels: the scorer's contributions, and the competition that follows
//! from the stored messages, of which stale ones are recomputed.

use strum::EnumCount;

use super::Collective;
use super::invalidation::{MessageInvalidation, MessagesByTarget};
use super::scorer::{PartScores, Scorer, to_odds};
use crate::candidates::{FeatureExtractor, LinkageContext, ScratchBuffers};
use crate::comparison::{CandidateSearch, Group};
use crate::matching::sum_other_messages;
use crate::model::contributions::{MAX_LOGIT, sum_alternative_odds, to_probability};
use crate::model::predictions::{STORED_CANDIDATE_COUNT, SourcePrediction};
use crate::model::{Candidate, Contributions, ModelKind, PairScorer, PartContribution, Ranking};
use crate::network::{Account, Source, Target};

/// Stale messages are recomputed only for a pair above this logit, and from this value up.
const MIN_LOGIT_FOR_RECOMPUTATION: f64 = -4.0;
const MIN_MESSAGE_FOR_RECOMPUTATION: f32 = 0.02;
const UNSCORED_ITERATION_COUNT: usize = 8;

type GroupScores = [Option<f32>; Group::COUNT];

/// What the last inference pass keeps of one source, to build its prediction from.
pub struct CandidateScores {
    targets: Box<[Target]>,
    totals: Box<[f32]>,
    /// The index and the groups of the two best candidates before competition.
    top_groups: Box<[(usize, GroupScores)]>,
}

impl CandidateScores {
    pub(super) fn new(scorer: &Scorer, targets: &[Target], scores: &PartScores) -> Self {
        let top_rows = find_top_rows(scores.totals.iter().copied().map(f64::from), 2);
        Self {
            targets: targets.into(),
            totals: scores.totals[..].into(),
            top_groups: top_rows
                .iter()
                .map(|&row| (row, scores.sum_groups(scorer, row)))
                .collect(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Competition<'a> {
    model: &'a Collective,
    extractor: FeatureExtractor<'a>,
    invalidation: &'a MessageInvalidation,
}

struct CollectiveScorer<'a> {
    competition: Competition<'a>,
    buffers: ScratchBuffers,
}

impl Collective {
    pub fn create_competition<'a>(
        &'a self,
        context: LinkageContext<'a>,
        invalidation: &'a MessageInvalidation,
    ) -> Competition<'a> {
        let extractor = FeatureExtractor {
            context,
            round: &self.state.round,
        };
        Competition {
            model: self,
            extractor,
            invalidation,
        }
    }
}

impl PairScorer for CollectiveScorer<'_> {
    fn rank_candidates(&mut self, source: Source, top_count: usize) -> Ranking {
        let Self {
            competition,
            buffers,
        } = self;
        let model = competition.model;
        let (targets, scores) = competition.score_candidates(source, buffers);
        let count = targets.len();
        let prior = competition.compute_prior(source);
        let (terms, no_match_probability) =
            competition.compute_terms(source, &targets, &scores.totals, count, Some(buffers));
        let log_odds = scores
            .totals
            .iter()
            .zip(&terms)
            .map(|(&t, term)| prior + f64::from(t) + term);
        let rows = find_top_rows(log_odds, count);
        let (top_rows, other_rows) = rows.split_at(top_count.min(count));
        let to_candidate = |&row: &usize| Candidate {
            target: targets[row],
            contributions: to_contributions(
                prior,
                scores.sum_groups(&model.scorer, row),
                terms[row],
            ),
        };
        Ranking {
            candidates: top_rows.iter().map(to_candidate).collect(),
            remaining_targets: other_rows.iter().map(|&row| targets[row]).collect(),
            no_match_probability,
        }
    }

    fn score_pair(&mut self, source: Source, target: Target) -> Contributions {
        let (targets, count, row, scores) = self.score_with_target(source, target);
        let Self {
            competition,
            buffers,
        } = self;
        let (terms, _) =
            competition.compute_terms(source, &targets, &scores.totals, count, Some(buffers));
        let model = competition.model;
        to_contributions(
            competition.compute_prior(source),
            scores.sum_groups(&model.scorer, row),
            terms[row],
        )
    }

    fn score_parts(&mut self, source: Source, target: Target) -> Vec<PartContribution> {
        let (_, _, row, scores) = self.score_with_target(source, target);
        let model = self.competition.model;
        let heads = model.scorer.heads.iter().enumerate();
        Vec::from_iter(heads.map(|(part, head)| PartContribution {
            group: head.group.name(),
            name: head.name.clone(),
            value: scores.get_part(part, row).map(f64::from),
        }))
    }
}

impl CollectiveScorer<'_> {
    /// Scores the source's candidates, followed by `target` if it is not one of them. Returns those
    /// targets, the number of candidates, the index of `target`, and the scores.
    fn score_with_target(
        &mut self,
        source: Source,
        target: Target,
    ) -> (Vec<Target>, usize, usize, PartScores) {
        let Competition {
            model, extractor, ..
        } = self.competition;
        let mut targets =
            extractor.find_candidates(source, CandidateSearch::Full, &mut self.buffers);
        let count = targets.len();
        let row = targets.binary_search(&target).unwrap_or_else(|_| {
            targets.push(target);
            count
        });
        extractor.extract_features(source, &targets, count, &mut self.buffers);
        (
            targets,
            count,
            row,
            model.scorer.score_parts(&self.buffers.features),
        )
    }
}

impl<'a> Competition<'a> {
    /// The log-odds of each pair of `source` before any evidence.
    fn compute_prior(&self, source: Source) -> f64 {
        let state = &self.model.state;
        let degree = self.extractor.context.networks.source.graph.degree(source);
        state.prior + state.degree_prior.compute_offset(degree)
    }

    pub fn create_scorer(self) -> impl PairScorer + 'a {
        let buffers = self.extractor.context.create_buffers();
        CollectiveScorer {
            competition: self,
            buffers,
        }
    }

    /// The prediction that ranking `source` would give, without extracting its features again. The
    /// labels must be the training labels. `None` if `scores` are not enough for it.
    pub fn predict_from_scores(
        &self,
        source: Source,
        scores: &CandidateScores,
    ) -> Option<SourcePrediction> {
        let CandidateScores {
            targets,
            totals,
            top_groups,
        } = scores;
        if self
            .extractor
            .context
            .labels
            .find_rejected_targets(source)
            .next()
            .is_some()
        {
            return None;
        }
        let (terms, _) = self.compute_terms(source, targets, totals, targets.len(), None);
        let prior = self.compute_prior(source);
        let get_log_odds = |row: usize| prior + f64::from(totals[row]) + terms[row];
        let rows = find_top_rows((0..targets.len()).map(get_log_odds), STORED_CANDIDATE_COUNT);
        let first_row = *rows.first()?;
        let &(_, groups) = top_groups.iter().find(|&&(row, _)| row == first_row)?;
        let top = rows
            .iter()
            .map(|&row| (targets[row], to_probability(get_log_odds(row))));
        let first = to_contributions(prior, groups, terms[first_row]);
        Some(SourcePrediction::from_candidates(
            &Vec::from_iter(top),
            Some(first),
        ))
    }

    /// Leaves the candidates' features in `buffers`.
    pub(super) fn score_candidates(
        &self,
        source: Source,
        buffers: &mut ScratchBuffers,
    ) -> (Vec<Target>, PartScores) {
        let targets = self
            .extractor
            .find_candidates(source, CandidateSearch::Full, buffers);
        self.extractor
            .extract_features(source, &targets, targets.len(), buffers);
        (targets, self.model.scorer.score_parts(&buffers.features))
    }

    /// The competition term of each target, and the probability of no match. Only the first
    /// `candidate_count` targets compete. Without `buffers`, no stale message is recomputed.
    fn compute_terms(
        &self,
        source: Source,
        targets: &[Target],
        totals: &[f32],
        candidate_count: usize,
        mut buffers: Option<&mut ScratchBuffers>,
    ) -> (Vec<f64>, f64) {
        if let Some(buffers) = &mut buffers {
            self.invalidation
                .unscored_messages
                .get_or_init(|| self.propagate_unscored(buffers));
        }
        let prior = self.compute_prior(source);
        let mut divisors = Vec::with_capacity(targets.len());
        let mut adjusted_odds = Vec::with_capacity(targets.len());
        for (&target, &total) in targets.iter().zip(totals) {
            let logit = prior + f64::from(total);
            let buffers = buffers
                .as_deref_mut()
                .filter(|_| logit > MIN_LOGIT_FOR_RECOMPUTATION);
            let divisor = 1.0 + self.sum_other_messages(source, target, buffers);
            divisors.push(divisor);
            adjusted_odds.push(to_odds(logit) / divisor);
        }
        let candidate_odds = &adjusted_odds[..candidate_count];
        let match_odds = candidate_odds.iter().sum();
        let no_match_weight = self
            .model
            .state
            .saturation
            .compute_no_match_weight(match_odds);
        let normalizer = no_match_weight + match_odds;
        let alternatives = sum_alternative_odds(candidate_odds).into_iter();
        let alternatives = alternatives.map(|others| others + (no_match_weight - 1.0));
        let alternatives = alternatives.chain(std::iter::repeat(normalizer));
        // Subtracting from 0 avoids a negative zero.
        let terms = divisors
            .iter()
            .zip(alternatives)
            .map(|(d, others)| 0.0 - (d * others).ln());
        (terms.collect(), no_match_weight / normalizer)
    }

    /// The sum of the other sources' messages to `target`. With `buffers`, stale ones are recomputed.
    fn sum_other_messages(
        &self,
        source: Source,
        target: Target,
        mut buffers: Option<&mut ScratchBuffers>,
    ) -> f64 {
        let LinkageContext {
            networks,
            labels,
            matching,
            ..
        } = self.extractor.context;
        let invalidation = self.invalidation;
        if matching.is_unavailable(target) {
            return if labels.is_confirmed(source, target) {
                0.0
            } else {
                MAX_LOGIT.exp()
            };
        }
        let stored = self.model.state.messages.row(target.index());
        if invalidation.stale_sources.is_empty() {
            return sum_other_messages(stored, source);
        }
        let mut new_competitors: Vec<Source> = Vec::new();
        if let (Some(_), Some(linked)) = (&buffers, invalidation.new_neighbor_links.get(&target)) {
            new_competitors.extend(
                linked
                    .iter()
                    .flat_map(|&s| networks.source.graph.neighbors(s)),
            );
            new_competitors.sort_unstable();
            new_competitors.dedup();
        }
        let stored = stored
            .iter()
            .filter(|m| new_competitors.binary_search(&m.source).is_err());
        let stored = stored.map(|m| (m.source, m.odds, m.odds >= MIN_MESSAGE_FOR_RECOMPUTATION));
        let added = new_competitors
            .iter()
            .map(|&competitor| (competitor, 0.0, true));
        let unscored_messages = invalidation.unscored_messages.get();
        let mut sum = unscored_messages.map_or(0.0, |all| sum_messages_except(all, target, source));
        for (other, stored_odds, is_significant) in stored.chain(added) {
            if other == source || invalidation.unscored_sources.binary_search(&other).is_ok() {
                continue;
            }
            sum += match (invalidation.stale_sources.get(&other), &mut buffers) {
                (None, _) => f64::from(stored_odds),
                _ if labels.is_resolved(other) || labels.is_rejected(other, target) => 0.0,
                (Some(messages), Some(buffers)) if is_significant => {
                    let messages = messages.get_or_init(|| self.compute_messages(other, buffers));
                    let message = messages.iter().find(|&&(receiver, _)| receiver == target);
                    message.map_or(0.0, |&(_, odds)| odds)
                }
                _ => f64::from(stored_odds),
            };
        }
        sum
    }

    /// Belief propagation among the unscored sources, with the stored messages held fixed.
    fn propagate_unscored(&self, buffers: &mut ScratchBuffers) -> MessagesByTarget {
        let list_pairs = |&source: &Source| {
            let (targets, scores) = self.score_candidates(source, buffers);
            let prior = self.compute_prior(source);
            let logits = scores.totals.iter().map(|&total| prior + f64::from(total));
            let pairs = targets.into_iter().zip(logits);
            let pairs = pairs.filter(|&(_, logit)| logit > MIN_LOGIT_FOR_RECOMPUTATION);
            let pairs = pairs.map(|(target, logit)| {
                (
                    target,
                    to_odds(logit),
                    self.sum_other_messages(source, target, None),
                )
            });
            (source, Vec::from_iter(pairs))
        };
        let lists = Vec::from_iter(self.invalidation.unscored_sources.iter().map(list_pairs));
        let mut messages = MessagesByTarget::default();
        for &(source, ref pairs) in (0..UNSCORED_ITERATION_COUNT).flat_map(|_| &lists) {
            let adjusted_odds = Vec::from_iter(pairs.iter().map(|&(target, odds, stored_sum)| {
                odds / (1.0 + stored_sum + sum_messages_except(&messages, target, source))
            }));
            for (&(target, odds, _), others) in
                pairs.iter().zip(sum_alternative_odds(&adjusted_odds))
            {
                let received = messages.entry(target).or_default();
                received.retain(|&(sender, _)| sender != source);
                received.push((source, odds / others));
            }
        }
        messages
    }

    /// One update of a source's messages, with the stored messages held fixed.
    fn compute_messages(&self, source: Source, buffers: &mut ScratchBuffers) -> Vec<(Target, f64)> {
        let (targets, scores) = self.score_candidates(source, buffers);
        let prior = self.compute_prior(source);
        let odds = scores
            .totals
            .iter()
            .map(|&total| to_odds(prior + f64::from(total)));
        let adjusted_odds =
            Vec::from_iter(odds.clone().zip(&targets).map(|(odds, &target)| {
                odds / (1.0 + self.sum_other_messages(source, target, None))
            }));
        let messages = odds.zip(sum_alternative_odds(&adjusted_odds));
        targets
            .into_iter()
            .zip(messages.map(|(odds, others)| odds / others))
            .collect()
    }
}

fn to_contributions(prior: f64, groups: GroupScores, competition: f64) -> Contributions {
    Contributions {
        model: ModelKind::Collective,
        prior,
        groups: groups.map(|score| score.map(f64::from)),
        competition,
    }
}

/// The indexes of the `count` highest scores, in descending order. Ties keep their order.
fn find_top_rows(scores: impl Iterator<Item = f64>, count: usize) -> Vec<usize> {
    let mut rows = Vec::from_iter(scores.enumerate());
    let compare = |a: &(usize, f64), b: &(usize, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if count < rows.len() {
        rows.select_nth_unstable_by(count, compare);
        rows.truncate(count);
    }
    rows.sort_unstable_by(compare);
    rows.into_iter().map(|(row, _)| row).collect()
}

fn sum_messages_except(messages: &MessagesByTarget, target: Target, source: Source) -> f64 {
    let received = messages.get(&target).into_iter().flatten();
    received
        .filter(|&&(sender, _)| sender != source)
        .map(|&(_, odds)| odds)
        .sum()
}
