//! Propagates a set of links through the networks, one round at a time.

mod last_pass;
mod prior;

use rayon::prelude::*;

pub use last_pass::ConfidenceLimits;

use super::blend::{LinkBlender, exceeds_degree_threshold};
use super::degree_prior::DegreePrior;
use super::scorer::{PartScores, Scorer};
use crate::candidates::{
    FeatureExtractor, LinkageContext, PairIndex, ScratchBuffers, find_nearest_embeddings,
};
use crate::comparison::{CandidateSearch, RoundState, TargetTopTwo, TargetTopTwoBuilder};
use crate::matching::{
    Beliefs, DiffusionEmbeddings, EdgeAlignment, RoleAlignment, ScoredPair, SoftLink, SoftMatching,
    run_belief_propagation,
};
use crate::model::TrainingTask;
use crate::model::calibration::{Calibration, MatchRate};
use crate::model::contributions::MAX_LOGIT;
use crate::network::{Account, Labels, Networks, Source, Target};
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// The best candidates of one round are retained for the next. Beyond the minimum number, a
/// candidate needs the minimum probability.
const MIN_RETAINED_CANDIDATES: usize = 4;
const MAX_RETAINED_CANDIDATES: usize = 12;
const MIN_RETAINED_PROBABILITY: f32 = 0.002;
/// A source whose top probability is above this is not rescored until the next full search.
const SKIP_ABOVE_PROBABILITY: f32 = 0.99;
/// A source whose top probability is below this is rescored in every second local round.
const SKIP_BELOW_PROBABILITY: f32 = 0.05;
/// Local rounds keep their embeddings until the total link weight has changed by this share.
const MAX_LINK_WEIGHT_DRIFT: f32 = 0.15;
/// How far belief propagation may raise all odds. More would make lone candidates overconfident.
const MAX_CALIBRATED_RESCALING: f64 = 1.5;
const MAX_OPTIMISTIC_RESCALING: f64 = 50.0;
const PSEUDO_LABEL_PROBABILITY: f32 = 0.9;
/// Beyond the best candidates of a source, pairs with lower odds skip belief propagation.
const MIN_PROPAGATED_ODDS: f32 = 1e-4;

/// How the scorer's odds are adjusted for the match rate.
#[derive(Clone, Copy)]
pub enum OddsScaling<'a> {
    /// By this factor, which assumes too many matches. The result is never shown as a probability.
    Optimistic(f64),
    /// By the match rate that the case's own candidate lists imply.
    Estimated,
    /// By the factors that an earlier estimate found.
    Fixed(f64, &'a DegreePrior),
}

#[derive(Clone, Copy)]
pub struct CalibratedScorer<'a> {
    pub scorer: &'a Scorer,
    pub calibration: Calibration,
    pub scaling: OddsScaling<'a>,
}

pub struct RoundResult {
    pub beliefs: Beliefs,
    target_top_two: TargetTopTwo,
    /// Present for [`OddsScaling::Estimated`].
    pub match_rate: Option<MatchRate>,
    pub degree_prior: DegreePrior,
}

pub struct Propagation<'a> {
    networks: &'a Networks,
    index: &'a PairIndex,
    progress: &'a Progress,
    labels: Labels,
    pub round: RoundState,
    matching: SoftMatching,
    /// The previous round's pairs of the sources that a local round does not rescore.
    cached_scores: RaggedArray<ScoredPair>,
    /// The total link weight when the embeddings were last computed.
    diffused_weight: f32,
}

impl<'a> Propagation<'a> {
    /// `pseudo_labels` count as predicted links in the first round only.
    pub fn start(
        task: TrainingTask<'a>,
        labels: Labels,
        pseudo_labels: impl Iterator<Item = (Source, Target)> + Clone,
        seed: u64,
    ) -> Result<Self> {
        let links = pseudo_labels.map(|(source, target)| {
            let link = SoftLink {
                target,
                probability: PSEUDO_LABEL_PROBABILITY,
                support: 0.0,
            };
            (source.index(), link)
        });
        let source_count = task.networks.source.row_count();
        let round = RoundState {
            predicted_links: RaggedArray::from_entries(source_count, links),
            previous_links: RaggedArray::empty(source_count),
            retained_candidates: RaggedArray::empty(source_count),
            ..RoundState::default()
        };
        let statistics = task.index.statistics();
        let matching =
            SoftMatching::new(task.networks, statistics, &round.predicted_links, &labels);
        let mut propagation = Self {
            labels,
            ..Self::resume(task, round, matching)
        };
        propagation.update_embeddings(seed, CandidateSearch::Full)?;
        Ok(propagation)
    }

    /// `matching` must follow from `round` and the task's labels.
    pub fn resume(task: TrainingTask<'a>, round: RoundState, matching: SoftMatching) -> Self {
        Self {
            networks: task.networks,
            index: task.index,
            progress: task.progress,
            labels: task.labels.clone(),
            round,
            matching,
            cached_scores: RaggedArray::empty(task.networks.source.row_count()),
            diffused_weight: 0.0,
        }
    }

    pub fn create_extractor(&self) -> FeatureExtractor<'_> {
        let context = LinkageContext {
            networks: self.networks,
            index: self.index,
            labels: &self.labels,
            matching: &self.matching,
        };
        FeatureExtractor {
            context,
            round: &self.round,
        }
    }

    /// Adds the undecided sources that satisfy `predicate` to each target's best two. Rounds of
    /// propagation do not need this, since each takes them from the previous one.
    pub fn extend_target_top_two(&mut self, predicate: impl Fn(Source) -> bool) -> Result<()> {
        let extractor = self.create_extractor();
        let context = extractor.context;
        let top_two = self.create_top_two_builder(extractor);
        top_two.copy_from(&self.round.target_top_two, |_| true);
        let mut sources = Vec::from_iter(self.networks.source.iter_accounts());
        sources.retain(|&source| context.is_undecided(source) && predicate(source));
        sources.par_iter().with_min_len(256).try_for_each_init(
            || context.create_buffers(),
            |buffers, &source| {
                let targets = extractor.find_candidates(source, CandidateSearch::Full, buffers);
                extractor.extract_pair_features(source, &targets, buffers);
                buffers
                    .features
                    .record_similarities(source, &targets, &top_two);
                self.progress.check_cancelled()
            },
        )?;
        self.round.target_top_two = top_two.finish();
        Ok(())
    }

    fn create_top_two_builder(&self, extractor: FeatureExtractor) -> TargetTopTwoBuilder {
        TargetTopTwoBuilder::new(
            self.networks.target.row_count(),
            extractor.count_similarities(),
        )
    }

    /// Continues from `round`, whose embeddings are not computed yet, under `labels`.
    pub fn restart_from(&mut self, round: RoundState, labels: Labels, seed: u64) -> Result<()> {
        self.round = round;
        self.set_labels(labels);
        self.update_embeddings(seed, CandidateSearch::Local)
    }

    pub fn add_residual_candidates(&mut self) -> Result<()> {
        let candidates = self
            .index
            .find_residual_candidates(&self.matching, self.progress)?;
        self.round.retained_candidates = self.round.retained_candidates.concat_rows(&candidates);
        Ok(())
    }

    /// Continues as if each of `links` were rejected.
    pub fn remove_links(&mut self, links: impl Iterator<Item = (Source, Target)>) {
        let mut labels = self.labels.clone();
        labels.rejected.extend(links);
        labels.rejected.sort_unstable();
        self.set_labels(labels);
    }

    fn set_labels(&mut self, labels: Labels) {
        self.labels = labels;
        self.diffused_weight = 0.0;
        self.update_matching();
    }

    fn update_matching(&mut self) {
        let statistics = self.index.statistics();
        let links = &self.round.predicted_links;
        self.matching = SoftMatching::new(self.networks, statistics, links, &self.labels);
    }

    /// Scores the candidates of every undecided source, and runs belief propagation. A source that
    /// satisfies `is_evaluated` gets a full search, and keeps all its candidates.
    pub fn score_round(
        &self,
        scorer: CalibratedScorer,
        search: CandidateSearch,
        is_evaluated: impl Fn(Source) -> bool + Sync,
    ) -> Result<RoundResult> {
        Ok(self
            .score_and_record(scorer, search, is_evaluated, |_, _| ())?
            .0)
    }

    fn score_and_record<R: Send>(
        &self,
        CalibratedScorer {
            scorer,
            calibration,
            scaling,
        }: CalibratedScorer,
        search: CandidateSearch,
        is_evaluated: impl Fn(Source) -> bool + Sync,
        record: impl Fn(&[Target], &PartScores) -> R + Sync,
    ) -> Result<(RoundResult, Vec<Option<R>>)> {
        let is_optimistic = matches!(scaling, OddsScaling::Optimistic(_));
        let choose_search = |source| match search {
            _ if is_evaluated(source) => CandidateSearch::Full,
            _ if is_optimistic && self.matching.has_confident_link(source) => {
                CandidateSearch::Local
            }
            _ => search,
        };
        let (mut pairs, records, target_top_two) =
            self.visit_sources(choose_search, |source, targets, buffers, pairs| {
                let scores = scorer.score_parts(&buffers.features);
                let rows = targets
                    .iter()
                    .zip(&scores.totals)
                    .zip(&buffers.comparison.supports);
                pairs.extend(rows.map(|((&target, total), &support)| {
                    let odds = (scorer.base_logit + total).min(MAX_LOGIT as f32).exp();
                    ScoredPair {
                        target,
                        odds,
                        support,
                    }
                }));
                if pairs.len() > MAX_RETAINED_CANDIDATES && !is_evaluated(source) {
                    let by_odds = |a: &ScoredPair, b: &ScoredPair| b.odds.total_cmp(&a.odds);
                    let last = pairs
                        .select_nth_unstable_by(MAX_RETAINED_CANDIDATES - 1, by_odds)
                        .1;
                    let min_odds = last.odds.min(MIN_PROPAGATED_ODDS);
                    pairs.retain(|pair| pair.odds >= min_odds);
                }
                record(targets, &scores)
            })?;
        let (factor, degree_prior, match_rate, max_rescaling) = match scaling {
            OddsScaling::Optimistic(factor) => (
                calibration.correction * factor,
                DegreePrior::default(),
                None,
                MAX_OPTIMISTIC_RESCALING,
            ),
            OddsScaling::Estimated => {
                let (factor, prior, rate) = self.estimate_prior(&calibration, &pairs);
                (factor, prior, Some(rate), MAX_CALIBRATED_RESCALING)
            }
            OddsScaling::Fixed(factor, prior) => (factor, prior.clone(), None, 1.0),
        };
        for source in self.networks.source.iter_rows() {
            let offset = degree_prior.compute_offset(self.networks.source.graph.degree(source));
            let range = pairs.row_range(source.index());
            let factor = offset.exp() as f32;
            for pair in &mut pairs.items_mut()[range] {
                pair.odds *= factor;
            }
        }
        let target_count = self.networks.target.row_count();
        let beliefs =
            run_belief_propagation(pairs, target_count, factor, max_rescaling, self.progress)?;
        let result = RoundResult {
            beliefs,
            target_top_two,
            match_rate,
            degree_prior,
        };
        Ok((result, records))
    }

    /// Starts the next round from `result`. `damping` is the weight that the current links keep.
    pub fn advance_round(
        &mut self,
        result: RoundResult,
        damping: f32,
        seed: u64,
        next_search: CandidateSearch,
    ) -> Result<()> {
        let mut retained_candidates = RaggedArray::default();
        let mut predicted_links = RaggedArray::default();
        let mut cached_scores = RaggedArray::default();
        let mut blender = LinkBlender::default();
        for (row, current_links) in self.round.predicted_links.iter().enumerate() {
            self.progress.check_cancelled()?;
            let source = Source::from_index(row);
            let mut ranked = result.beliefs.rank_pairs(source);
            let count = ranked.partition_point(|&(_, p)| p > MIN_RETAINED_PROBABILITY);
            ranked.truncate(count.clamp(MIN_RETAINED_CANDIDATES, MAX_RETAINED_CANDIDATES));
            retained_candidates.push(ranked.iter().map(|(pair, _)| pair.target));

            let was_scored = self.cached_scores.row_range(row).is_empty();
            let is_cached = ranked.first().is_some_and(|&(_, probability)| {
                probability > SKIP_ABOVE_PROBABILITY
                    || (was_scored && probability < SKIP_BELOW_PROBABILITY)
            });
            cached_scores.push(ranked.iter().filter(|_| is_cached).map(|&(pair, _)| pair));

            let new_links = ranked.iter().map(|&(pair, probability)| SoftLink {
                target: pair.target,
                probability,
                support: pair.support,
            });
            blender.add_links(current_links.iter().copied(), damping);
            blender.add_links(new_links, 1.0 - damping);
            let links = blender.drain_links();
            predicted_links
                .push(links.filter(|l| exceeds_degree_threshold(l, source, self.networks)));
        }
        self.cached_scores = cached_scores;
        self.round.previous_links = self.matching.links().clone();
        self.round.predicted_links = predicted_links;
        self.round.retained_candidates = retained_candidates;
        self.round.target_top_two = result.target_top_two;
        self.update_matching();
        self.progress.check_cancelled()?;
        self.update_embeddings(seed, next_search)
    }

    /// Diffuses the current links. Before a full search, the nearest targets become candidates.
    fn update_embeddings(&mut self, seed: u64, search: CandidateSearch) -> Result<()> {
        let Some(statistics) = self.index.statistics() else {
            return Ok(());
        };
        let weight = DiffusionEmbeddings::sum_link_weights(&self.matching);
        let is_fresh = (weight - self.diffused_weight).abs() < MAX_LINK_WEIGHT_DRIFT * weight;
        if search == CandidateSearch::Local && is_fresh {
            return Ok(());
        }
        self.diffused_weight = weight;
        let round = &mut self.round;
        // Dropped first, so that two sets are never in memory.
        round.embeddings = DiffusionEmbeddings::default();
        round.embeddings =
            DiffusionEmbeddings::compute(self.networks, &self.matching, seed, self.progress)?;
        round.edge_alignment = EdgeAlignment::estimate(self.networks, statistics, &self.matching);
        if self.networks.have_edge_types() {
            round.role_alignment =
                RoleAlignment::estimate(self.networks, statistics, &self.matching);
        }
        if search == CandidateSearch::Full {
            let is_unresolved = |source| !self.labels.is_resolved(source);
            let nearest = find_nearest_embeddings(
                &round.embeddings,
                &self.matching,
                is_unresolved,
                self.progress,
            )?;
            round.retained_candidates = round.retained_candidates.concat_rows(&nearest);
        }
        Ok(())
    }

    /// Extracts the features of each undecided source's candidates, and passes them to `score`, which
    /// appends the source's pairs. A source with cached scores skips that in a local search.
    fn visit_sources<R: Send>(
        &self,
        choose_search: impl Fn(Source) -> CandidateSearch + Sync,
        score: impl Fn(Source, &[Target], &ScratchBuffers, &mut Vec<ScoredPair>) -> R + Sync,
    ) -> Result<(RaggedArray<ScoredPair>, Vec<Option<R>>, TargetTopTwo)> {
        let extractor = self.create_extractor();
        let context = extractor.context;
        let is_cached = |source: Source| {
            choose_search(source) == CandidateSearch::Local
                && !self.cached_scores.row_range(source.index()).is_empty()
        };
        let top_two = self.create_top_two_builder(extractor);
        top_two.copy_from(&self.round.target_top_two, |source| {
            is_cached(source) && context.is_undecided(source)
        });
        let visit_source = |buffers: &mut ScratchBuffers, row, pairs: &mut Vec<ScoredPair>| {
            let source = Source::from_index(row);
            if !context.is_undecided(source) {
                return Ok(None);
            }
            if is_cached(source) {
                pairs.extend(self.cached_scores.row(row).iter().filter(|pair| {
                    !self.matching.is_unavailable(pair.target)
                        && !self.labels.is_rejected(source, pair.target)
                }));
                return Ok(None);
            }
            let targets = extractor.find_candidates(source, choose_search(source), buffers);
            extractor.extract_features(source, &targets, targets.len(), buffers);
            buffers
                .features
                .record_similarities(source, &targets, &top_two);
            Ok(Some(score(source, &targets, buffers, pairs)))
        };
        let (pairs, records) = RaggedArray::build_with_results(
            self.networks.source.row_count(),
            self.progress,
            || context.create_buffers(),
            visit_source,
        )?;
        Ok((pairs, records, top_two.finish()))
    }
}
