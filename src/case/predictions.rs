//! Queries the current model: rankings, explanations, warnings and queues.

use super::{Case, PredictionCache};
use crate::model::{Candidate, Ranker, Ranking};
use crate::network::{Source, Target};
use crate::review::{
    Explanation, PredictionTable, QueueBuilder, SourcePrediction, Warning, check_competing_source,
    check_evidence,
};
use crate::util::error::Result;
use crate::util::progress::Progress;

const MAX_COMPETING_SOURCES: usize = 30;

impl Case {
    /// The sources that are neither linked nor marked as having no match.
    pub fn list_undecided_sources(&self) -> Vec<Source> {
        let sources = self.networks.source.iter_accounts();
        sources
            .filter(|&source| !self.labels().is_resolved(source))
            .collect()
    }

    pub fn rank_candidates(&self, source: Source) -> Result<Ranking> {
        let mut scorer = self.ranker()?.create_scorer();
        Ok(scorer.rank_candidates(source, usize::MAX))
    }

    pub fn explain_pair(&self, source: Source, target: Target) -> Result<Explanation> {
        let ranker = self.ranker()?;
        let scorer = &mut *ranker.create_scorer();
        let mut explanation = Explanation::new(ranker, scorer, source, target)?;
        explanation.neighbors.add_probabilities(scorer);
        Ok(explanation)
    }

    /// The match probability of a pair or, without a `target`, the probability that the source has
    /// no match. `None` if the case has no model.
    pub(crate) fn compute_probability(
        &self,
        source: Source,
        target: Option<Target>,
    ) -> Option<f64> {
        let mut scorer = self.ranker().ok()?.create_scorer();
        Some(match target {
            Some(target) => scorer.score_pair(source, target).probability(),
            None => scorer.rank_candidates(source, 0).no_match_probability,
        })
    }

    /// Every warning about the explained pair. `ranking` is that of the pair's source, and
    /// `predictions` is any table of the current model, even one that predates the latest decisions.
    pub(crate) fn collect_warnings(
        &self,
        ranking: &Ranking,
        explanation: &Explanation,
        predictions: &PredictionTable,
    ) -> Result<Vec<Warning>> {
        let Explanation { source, target, .. } = *explanation;
        let mut warnings = check_evidence(&self.networks, ranking, explanation);
        warnings.extend(check_competing_source(
            self.ranker()?,
            predictions,
            source,
            target,
        ));
        Ok(warnings)
    }

    /// The sources that are confirmed for `target` or have it among their top three candidates,
    /// most probable first.
    pub(crate) fn rank_sources_for_target(
        &self,
        predictions: &PredictionTable,
        target: Target,
    ) -> Result<Vec<(Source, Candidate)>> {
        let mut scorer = self.ranker()?.create_scorer();
        let undecided_sources = predictions
            .find_competing_sources(target)
            .into_iter()
            .filter(|&source| !self.labels().is_resolved(source))
            .take(MAX_COMPETING_SOURCES);
        let mut candidates: Vec<_> = self
            .labels()
            .find_linked_sources(target)
            .chain(undecided_sources)
            .map(|source| {
                let contributions = scorer.score_pair(source, target);
                (
                    source,
                    Candidate {
                        target,
                        contributions,
                    },
                )
            })
            .collect();
        candidates.sort_by(|(_, left), (_, right)| {
            right
                .contributions
                .log_odds()
                .total_cmp(&left.contributions.log_odds())
        });
        Ok(candidates)
    }

    pub(crate) fn create_queue_builder(&self) -> QueueBuilder {
        QueueBuilder {
            networks: self.networks.clone(),
            ranker: self.ranker().ok().cloned(),
            statuses: self.decisions.statuses().clone(),
        }
    }
}

/// An undecided source whose top candidate, or that candidate's probability, has changed.
pub struct PredictionChange {
    pub source: Source,
    pub before: SourcePrediction,
    pub after: SourcePrediction,
}

impl PredictionCache {
    /// Compares this snapshot with `ranker`, which has the same model but other decisions. The
    /// largest change comes first.
    pub fn find_prediction_changes(
        &self,
        ranker: &Ranker,
        progress: &Progress,
    ) -> Result<Vec<PredictionChange>> {
        progress.report_step("comparing predictions", 0.0)?;
        let before = self.load_current(None, progress)?;
        let after = before.revise(ranker, progress)?;
        let changes = before
            .find_changed_sources(&after)
            .into_iter()
            .filter(|&source| !ranker.labels().is_resolved(source))
            .map(|source| PredictionChange {
                source,
                before: *before.get(source),
                after: *after.get(source),
            });
        Ok(changes.collect())
    }
}
