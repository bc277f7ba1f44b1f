//! A trained model under the current labels.
//!
//! Every result is a function of the model and the labels alone. So the TUI and the command line
//! agree, and an undo restores a ranking exactly.

use std::sync::Arc;

use rayon::prelude::*;

use super::collective::MessageInvalidation;
use super::{
    Contributions, Diagnostic, Model, ModelVariant, PartContribution, PartCurve, Ranking,
    SourcePrediction,
};
use crate::candidates::LinkageContext;
use crate::matching::{SoftLink, SoftMatching};
use crate::network::{Labels, Networks, Source, Target};
use crate::util::arrays::BufferPool;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// Items are processed in blocks, which bounds memory and lets output start early.
const ITEMS_PER_BLOCK: usize = 4096;
const ITEMS_PER_TASK: usize = 64;

/// One thread's access to a model, with its working memory.
pub trait PairScorer: Send {
    /// Only the first `top_count` candidates get their contributions.
    fn rank_candidates(&mut self, source: Source, top_count: usize) -> Ranking;

    /// Scores any pair. A target that is not a candidate competes with the candidates, and does not
    /// change their scores.
    fn score_pair(&mut self, source: Source, target: Target) -> Contributions;

    /// The parts of [`Self::score_pair`]'s groups, in the order of the groups. By default each group
    /// is a single part.
    fn score_parts(&mut self, source: Source, target: Target) -> Vec<PartContribution> {
        let Contributions { model, groups, .. } = self.score_pair(source, target);
        let to_part = |(&group, value): (&&'static str, _)| PartContribution {
            group,
            name: group.into(),
            value,
        };
        model
            .group_names()
            .iter()
            .zip(groups)
            .map(to_part)
            .collect()
    }

    fn compute_diagnostics(&self, _source: Source, _target: Target) -> Result<Vec<Diagnostic>> {
        Ok(Vec::new())
    }

    /// An account's embedding, if the model has any. `side` is 0 for a source, 1 for a target.
    fn get_embedding(&self, _side: usize, _row: usize) -> Option<Vec<f32>> {
        None
    }

    /// Links between neighbors that the model predicts for this pair only.
    fn predict_neighbor_links(&self, _source: Source, _target: Target) -> Vec<(Source, SoftLink)> {
        Vec::new()
    }
}

pub struct Ranker {
    networks: Arc<Networks>,
    model: Arc<Model>,
    labels: Labels,
    matching: SoftMatching,
    invalidation: MessageInvalidation,
    untrained_change_count: usize,
}

impl Ranker {
    pub fn new(networks: Arc<Networks>, model: Arc<Model>, labels: Labels) -> Self {
        let changes = labels.find_changes(&model.labels);
        let mut ranker = Self {
            matching: model.build_matching(&networks, &labels, &changes),
            invalidation: MessageInvalidation::default(),
            untrained_change_count: changes.len(),
            networks,
            model,
            labels,
        };
        if let ModelVariant::Collective(model) = &ranker.model.variant {
            let training_labels = &ranker.model.labels;
            ranker.invalidation =
                MessageInvalidation::new(model, ranker.create_context(), training_labels, &changes);
        }
        ranker
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn networks(&self) -> &Networks {
        &self.networks
    }

    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    pub fn matching(&self) -> &SoftMatching {
        &self.matching
    }

    /// The number of labels that were added, changed or removed since training.
    pub fn untrained_change_count(&self) -> usize {
        self.untrained_change_count
    }

    pub fn with_labels(&self, labels: Labels) -> Self {
        Self::new(self.networks.clone(), self.model.clone(), labels)
    }

    pub fn create_scorer(&self) -> Box<dyn PairScorer + '_> {
        self.model
            .create_scorer(self.create_context(), &self.invalidation)
    }

    /// Applies `map` to the items in parallel, and yields the results in order.
    pub fn map_items<I: Sync, T: Send>(
        &self,
        items: &[I],
        progress: &Progress,
        map: impl Fn(&mut dyn PairScorer, &I) -> T + Sync,
    ) -> impl Iterator<Item = Result<T>> {
        let scorers = BufferPool::default();
        let results = items.chunks(ITEMS_PER_BLOCK).flat_map(move |block| {
            let run_task = |items: &[I]| {
                progress.check_cancelled()?;
                Ok(scorers.with_buffer(
                    || self.create_scorer(),
                    |scorer| Vec::from_iter(items.iter().map(|item| map(scorer.as_mut(), item))),
                ))
            };
            let tasks = block.par_chunks(ITEMS_PER_TASK).map(run_task);
            let (results, error) = match tasks.collect::<Result<Vec<_>>>() {
                Ok(results) => (results, None),
                Err(error) => (Vec::new(), Some(Err(error))),
            };
            results.into_iter().flatten().map(Ok).chain(error)
        });
        let report = |(index, result)| progress.report_ranked_count(index, items.len()).and(result);
        results.enumerate().map(report)
    }

    /// Applies `map` to each source's ranking in parallel, and yields the results in order.
    pub fn map_rankings<T: Send>(
        &self,
        sources: &[Source],
        top_count: usize,
        progress: &Progress,
        map: impl Fn(Source, Ranking) -> T + Sync,
    ) -> impl Iterator<Item = Result<T>> {
        self.map_items(sources, progress, move |scorer, &source| {
            map(source, scorer.rank_candidates(source, top_count))
        })
    }

    pub fn predict_sources(
        &self,
        sources: &[Source],
        progress: &Progress,
    ) -> Result<Vec<SourcePrediction>> {
        let context = self.create_context();
        let predict = |scorer: &mut dyn PairScorer, &source: &Source| {
            SourcePrediction::compute(source, scorer, context)
        };
        self.map_items(sources, progress, predict).collect()
    }

    /// The sources that are likely to have one of `targets` as a candidate.
    pub fn find_competing_sources(&self, targets: &[Target]) -> Vec<Source> {
        self.create_context().find_competing_sources(targets)
    }

    /// Ranks a few hundred sources. Empty for the papers' models, which have no head for each part.
    pub fn compute_part_curves(&self) -> Vec<PartCurve> {
        match &self.model.variant {
            ModelVariant::Collective(model) => model.compute_part_curves(self.create_context()),
            _ => Vec::new(),
        }
    }

    fn create_context(&self) -> LinkageContext<'_> {
        LinkageContext {
            networks: &self.networks,
            index: &self.model.index,
            labels: &self.labels,
            matching: &self.matching,
        }
    }
}
