//! Training examples. Each is one source's candidate list, from a propagation that did not know the
//! source's label, with the outcomes that the label allows.

use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::scorer::{Scorer, to_odds};
use crate::candidates::{FeatureExtractor, ScratchBuffers};
use crate::comparison::{CandidateSearch, FeatureMatrix, Group, TargetTopTwo};
use crate::model::calibration::{Calibration, CalibrationExample, MASKED_EXAMPLE_WEIGHT};
use crate::network::{Account, Labels, Source, Target};

/// A truncated example keeps this many candidates, and a sample of the others.
const TRUNCATED_HARD_ROW_COUNT: usize = 12;
pub const SAMPLED_ROW_COUNT: usize = 3;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum ExampleLabel {
    /// The source has a match, which may or may not be a candidate.
    Linked,
    NoMatch,
    /// Its match was removed from the candidates, to imitate a source without one.
    MatchMasked,
    /// Some candidates were rejected, and nothing else is known.
    Rejections,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TrainingExample {
    pub source: Source,
    /// A row for each candidate, and a last one for a uniformly drawn target.
    pub features: Arc<FeatureMatrix>,
    /// For each candidate, whether the label allows it to be the match.
    pub allowed_rows: Vec<bool>,
    /// For each candidate, the number of candidates that it represents.
    pub multiplicities: Vec<f32>,
    pub label: ExampleLabel,
    pub weight: f32,
}

impl TrainingExample {
    pub fn random_negative_row(&self) -> usize {
        self.allowed_rows.len()
    }

    pub fn mask_group(&mut self, group: Group) {
        Arc::make_mut(&mut self.features).mask_group(group);
    }

    /// Whether the label allows the candidate with the highest logit.
    pub fn is_ranked_first(&self, scorer: &Scorer) -> bool {
        let rows = scorer
            .compute_logits(&self.features)
            .zip(&self.allowed_rows);
        rows.max_by(|a, b| a.0.total_cmp(&b.0))
            .is_some_and(|(_, &is_allowed)| is_allowed)
    }

    /// The first candidate that the label allows, which for a linked example is its match.
    pub fn find_allowed_row(&self) -> Option<usize> {
        self.allowed_rows.iter().position(|&is_allowed| is_allowed)
    }

    pub fn allows_no_match(&self) -> bool {
        self.label != ExampleLabel::Linked || !self.allowed_rows.contains(&true)
    }

    /// The confirmed or rejected candidates, then the others in descending order of logit.
    pub fn rank_rows(&self, scorer: &Scorer) -> Vec<usize> {
        let mut priorities = Vec::from_iter(scorer.compute_logits(&self.features));
        for (priority, &is_allowed) in priorities.iter_mut().zip(&self.allowed_rows) {
            if is_allowed != (self.label == ExampleLabel::Rejections) {
                *priority = f32::MAX;
            }
        }
        let mut rows = Vec::from_iter(0..self.allowed_rows.len());
        rows.sort_by(|&a, &b| priorities[b].total_cmp(&priorities[a]));
        rows
    }

    /// The first `hard_count` of `ranked_rows` and a stratified sample of the rest, each with its
    /// multiplicity. `choose_index` selects from a stratum of the given length.
    pub fn select_rows(
        &self,
        ranked_rows: &[usize],
        hard_count: usize,
        mut choose_index: impl FnMut(usize) -> usize,
    ) -> Vec<(usize, f32)> {
        let (hard, easy) = ranked_rows.split_at(hard_count.min(ranked_rows.len()));
        let mut selected = Vec::from_iter(hard.iter().map(|&row| (row, self.multiplicities[row])));
        // Each stratum is four times as large as the one before.
        let get_start = |stratum: usize| {
            easy.len() * ((1 << (2 * stratum)) - 1) / ((1 << (2 * SAMPLED_ROW_COUNT)) - 1)
        };
        for stratum in 0..SAMPLED_ROW_COUNT {
            let rows = &easy[get_start(stratum)..get_start(stratum + 1)];
            if !rows.is_empty() {
                let row = rows[choose_index(rows.len())];
                selected.push((row, self.multiplicities[row] * rows.len() as f32));
            }
        }
        selected
    }

    /// Keeps only a few rows, the hardest first, and returns their former indexes.
    pub fn truncate_rows(&mut self, scorer: &Scorer) -> Vec<usize> {
        let ranked_rows = self.rank_rows(scorer);
        let selected = match ranked_rows.len() <= TRUNCATED_HARD_ROW_COUNT + SAMPLED_ROW_COUNT {
            true => self.select_rows(&ranked_rows, ranked_rows.len(), |_| 0),
            false => self.select_rows(&ranked_rows, TRUNCATED_HARD_ROW_COUNT, |length| length / 2),
        };
        let (rows, multiplicities): (Vec<_>, _) = selected.into_iter().unzip();
        let kept_rows = [&rows[..], &[self.random_negative_row()]].concat();
        self.features = Arc::new(self.features.select_rows(&kept_rows));
        self.allowed_rows = rows.iter().map(|&row| self.allowed_rows[row]).collect();
        self.multiplicities = multiplicities;
        rows
    }

    /// The odds of each candidate against no match, times its multiplicity.
    pub fn compute_odds(&self, scorer: &Scorer) -> Vec<f64> {
        let rows = scorer
            .compute_logits(&self.features)
            .zip(&self.multiplicities);
        Vec::from_iter(rows.map(|(logit, &count)| to_odds(logit.into()) * f64::from(count)))
    }
}

/// Fits the calibration to `examples`, shrunk toward `prior` if the weights come from a file.
pub fn fit_calibration(
    examples: &[TrainingExample],
    scorer: &Scorer,
    prior: Option<Calibration>,
) -> Calibration {
    let summarize = |example: &TrainingExample| CalibrationExample {
        weight: example.weight.into(),
        odds: example.compute_odds(scorer).iter().sum(),
        is_linked: example.label == ExampleLabel::Linked,
        is_listed: !example.allows_no_match(),
    };
    let examples = examples.par_iter().with_min_len(32);
    let examples = examples.filter(|example| example.label != ExampleLabel::Rejections);
    let summaries: Vec<_> = examples.map(summarize).collect();
    match prior {
        Some(prior) => prior.update(&summaries),
        None => Calibration::new(&summaries),
    }
}

/// The examples for what `labels` say about `sources`. `extractor` must not know those labels.
pub fn build_examples(
    extractor: FeatureExtractor,
    sources: &[Source],
    labels: &Labels,
    seed: u64,
) -> Vec<TrainingExample> {
    let examples = sources.par_iter().with_min_len(32).map_init(
        || extractor.context.create_buffers(),
        |buffers, &source| build_source_examples(extractor, source, labels, seed, buffers),
    );
    examples.flatten_iter().collect()
}

fn build_source_examples(
    extractor: FeatureExtractor,
    source: Source,
    labels: &Labels,
    seed: u64,
    buffers: &mut ScratchBuffers,
) -> Vec<TrainingExample> {
    let rejected = Vec::from_iter(labels.find_rejected_targets(source));
    let list = CandidateList::extract(extractor, source, &rejected, seed, buffers);
    let is_confirmed = |target| labels.is_confirmed(source, target);
    if labels.has_no_match(source) {
        vec![list.build_example(ExampleLabel::NoMatch, |_| false, |_| false)]
    } else if labels.is_linked(source) {
        vec![
            list.build_example(ExampleLabel::Linked, |_| false, is_confirmed),
            list.build_example(ExampleLabel::MatchMasked, is_confirmed, |_| false),
        ]
    } else {
        let is_allowed = |target| !labels.is_rejected(source, target);
        vec![list.build_example(ExampleLabel::Rejections, |_| false, is_allowed)]
    }
}

/// The features of one source's candidates and of a uniformly drawn target, without their margins.
pub struct CandidateList<'a> {
    source: Source,
    targets: Vec<Target>,
    features: &'a FeatureMatrix,
    target_top_two: &'a TargetTopTwo,
}

impl<'a> CandidateList<'a> {
    pub fn extract(
        extractor: FeatureExtractor<'a>,
        source: Source,
        extra_targets: &[Target],
        seed: u64,
        buffers: &'a mut ScratchBuffers,
    ) -> Self {
        let mut targets = extractor.find_candidates(source, CandidateSearch::Full, buffers);
        targets.extend(extra_targets);
        targets.sort_unstable();
        targets.dedup();
        let mut rng = ChaCha8Rng::seed_from_u64(seed ^ source.index() as u64);
        let row_count = extractor.context.networks.target.row_count();
        targets.push(Target::from_index(rng.random_range(0..row_count)));
        extractor.extract_pair_features(source, &targets, buffers);
        Self {
            source,
            targets,
            features: &buffers.features,
            target_top_two: &extractor.round.target_top_two,
        }
    }

    pub fn get_target(&self, row: usize) -> Target {
        self.targets[row]
    }

    /// The example has the candidates that are not masked.
    pub fn build_example(
        &self,
        label: ExampleLabel,
        is_masked: impl Fn(Target) -> bool,
        is_allowed: impl Fn(Target) -> bool,
    ) -> TrainingExample {
        let random_row = self.targets.len() - 1;
        let rows = (0..random_row).filter(|&row| !is_masked(self.targets[row]));
        let rows = Vec::from_iter(rows.chain([random_row]));
        let targets = Vec::from_iter(rows.iter().map(|&row| self.targets[row]));
        let candidates = &targets[..rows.len() - 1];
        // The margins come after the masking, or they would reveal the missing match.
        let mut features = self.features.select_rows(&rows);
        features.compute_margins(self.source, &targets, candidates.len(), self.target_top_two);
        TrainingExample {
            source: self.source,
            features: Arc::new(features),
            multiplicities: vec![1.0; candidates.len()],
            allowed_rows: candidates.iter().copied().map(is_allowed).collect(),
            label,
            weight: match label {
                ExampleLabel::MatchMasked => MASKED_EXAMPLE_WEIGHT,
                _ => 1.0,
            },
        }
    }
}
