//! Models: trained on labels, and queried for rankings. The only module that imports burn.

mod audit;
mod calibration;
mod collective;
mod column_selection;
mod contributions;
mod embedding;
mod neural;
mod predictions;
mod ranker;
mod report;
mod settings;

use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use calibration::LOG_ODDS_TOLERANCE;
pub use collective::{ModelWeights, PartAlignment, PartCurve};
pub use contributions::{
    Candidate, Contributions, Diagnostic, MAX_GROUP_COUNT, PartContribution, Ranking,
};
pub use predictions::SourcePrediction;
pub use ranker::{PairScorer, Ranker};
pub use report::{AnchorBias, HoldoutResult, TrainingReport};
pub use settings::{ModelKind, Parameter, Settings, SettingsV2};

pub use crate::network::LIKELY_PROBABILITY;

use crate::candidates::{LinkageContext, PairIndex};
use crate::matching::SoftMatching;
use crate::network::{Account, Labels, Networks, Source, Target};
use crate::util::arrays::{Array, BufferPool};
use crate::util::error::{ModelError, Result};
use crate::util::progress::Progress;
use audit::AuditCorrection;
use collective::{CandidateScores, Collective, MessageInvalidation, TrainedCollective};
use embedding::{CalibratedModel, hgan, infune};

/// A model that is trained for one pair of networks. [`Self::export_weights`] gives its portable part.
///
/// The first three fields are a [`ModelSummary`], and the first is enough to train it again.
#[derive(Serialize, Deserialize)]
pub struct Model {
    pub settings: Settings,
    /// The labels that it was trained on.
    pub labels: Labels,
    pub report: TrainingReport,
    pub index: PairIndex,
    variant: ModelVariant,
    /// By source, under `labels`.
    pub predictions: Array<SourcePrediction>,
}

/// The start of a [`Model`], which can be read from its file without the rest.
#[derive(Deserialize)]
pub struct ModelSummary {
    pub settings: Settings,
    pub labels: Labels,
    pub report: TrainingReport,
}

#[derive(Serialize, Deserialize)]
enum ModelVariant {
    Collective(Box<Collective>),
    Infune(Box<CalibratedModel<infune::Infune>>),
    Hgan(Box<CalibratedModel<hgan::Hgan>>),
}

/// The inputs of a training.
#[derive(Clone, Copy)]
struct TrainingTask<'a> {
    networks: &'a Networks,
    index: &'a PairIndex,
    labels: &'a Labels,
    settings: &'a Settings,
    progress: &'a Progress,
}

impl TrainingTask<'_> {
    /// The linked sources to learn from, in random order. Accepted predictions are the easiest links,
    /// so they come last, and only where the others are few.
    fn draw_example_sources(&self, rng: &mut ChaCha8Rng) -> Vec<Source> {
        const MIN_LINK_COUNT: usize = 100;
        let mut sources = self.labels.list_linked_sources();
        sources.sort_by_key(|&source| self.labels.is_accepted(source));
        let independent_count = sources.partition_point(|&source| !self.labels.is_accepted(source));
        // Accepting predictions must not change which links are held out.
        let (independent, accepted) = sources.split_at_mut(independent_count);
        independent.shuffle(rng);
        accepted.shuffle(rng);
        sources.truncate(independent_count.max(MIN_LINK_COUNT));
        sources
    }
}

impl Model {
    pub fn train(
        networks: &Networks,
        labels: &Labels,
        settings: &Settings,
        progress: &Progress,
    ) -> Result<Self> {
        check_requirements(networks, labels, settings)?;
        column_selection::train_on_valid_columns(networks, labels, settings, progress)
    }

    fn train_on_index(
        networks: &Networks,
        index: PairIndex,
        labels: &Labels,
        settings: &Settings,
        progress: &Progress,
    ) -> Result<Self> {
        let task = TrainingTask {
            networks,
            index: &index,
            labels,
            settings,
            progress,
        };
        let (variant, report, scores) = match settings.model {
            ModelKind::Collective => {
                let TrainedCollective {
                    model,
                    report,
                    scores,
                } = collective::train_model(task)?;
                (ModelVariant::Collective(Box::new(model)), report, scores)
            }
            ModelKind::Infune => {
                let (model, report) = infune::train_model(task)?;
                (ModelVariant::Infune(Box::new(model)), report, Vec::new())
            }
            ModelKind::Hgan => {
                let (model, report) = hgan::train_model(task)?;
                (ModelVariant::Hgan(Box::new(model)), report, Vec::new())
            }
        };
        let model = Self {
            settings: settings.clone(),
            labels: labels.clone(),
            report,
            index,
            variant,
            predictions: Array::default(),
        };
        model
            .with_audit_correction(networks)
            .with_predictions(networks, &scores, progress)
    }

    /// Whether `labels` differ so little from the training labels that a warm start is enough.
    pub fn can_warm_start(&self, labels: &Labels) -> bool {
        let change_count = labels.find_changes(&self.labels).len();
        matches!(&self.variant, ModelVariant::Collective(model) if model.can_warm_start(change_count))
    }

    /// Takes up the label changes in a fraction of the time of a training, and keeps the hold-out
    /// results. [`Self::can_warm_start`] must hold.
    pub fn run_warm_start(
        self,
        networks: &Networks,
        labels: &Labels,
        progress: &Progress,
    ) -> Result<Self> {
        let ModelVariant::Collective(model) = self.variant else {
            return Self::train(networks, labels, &self.settings, progress);
        };
        let settings = &self.settings;
        let task = TrainingTask {
            networks,
            index: &self.index,
            labels,
            settings,
            progress,
        };
        let TrainedCollective {
            model,
            report,
            scores,
        } = model.run_warm_start(task, &self.labels, self.report)?;
        let model = Self {
            labels: labels.clone(),
            report,
            variant: ModelVariant::Collective(Box::new(model)),
            ..self
        };
        model
            .with_audit_correction(networks)
            .with_predictions(networks, &scores, progress)
    }

    /// The papers' models learn a vector for each account or term, so they are not portable.
    pub fn export_weights(&self) -> Result<ModelWeights> {
        match &self.variant {
            ModelVariant::Collective(model) => Ok(model.export_weights(&self.settings)),
            _ => Err(ModelError::NotPortable {
                model: self.settings.model.name(),
            }
            .into()),
        }
    }

    /// The match probability of a source's top candidate when training ended.
    pub fn get_top_probability(&self, source: Source) -> f32 {
        self.get_prediction(source).get_probability(0) as f32
    }

    fn get_prediction(&self, source: Source) -> &SourcePrediction {
        &self.predictions[source.index()]
    }

    /// Scores the audited pairs as if they were undecided, and moves the prior to fit their outcomes.
    fn with_audit_correction(mut self, networks: &Networks) -> Self {
        let previous = self.report.audit_correction;
        let ModelVariant::Collective(model) = &self.variant else {
            return self;
        };
        if self.labels.audited.is_empty() && previous.sample_count == 0 {
            return self;
        }
        let labels = self
            .labels
            .without_sources(|source| self.labels.is_audited(source));
        let changes = labels.find_changes(&self.labels);
        let context = LinkageContext {
            networks,
            index: &self.index,
            labels: &labels,
            matching: &self.build_matching(networks, &labels, &changes),
        };
        let invalidation = MessageInvalidation::new(model, context, &self.labels, &changes);
        let mut scorer = self.create_scorer(context, &invalidation);
        let samples = Vec::from_iter(self.labels.audited.iter().map(|&(source, target)| {
            let log_odds = scorer.score_pair(source, target).log_odds() - previous.offset;
            (log_odds, self.labels.is_confirmed(source, target))
        }));
        drop(scorer);
        let correction = AuditCorrection::fit(&samples);
        if let ModelVariant::Collective(model) = &mut self.variant {
            model.shift_prior(correction.offset - previous.offset);
        }
        self.report.audit_correction = correction;
        self
    }

    /// Stores every source's prediction. One without `scores` from the last inference pass is ranked.
    fn with_predictions(
        self,
        networks: &Networks,
        scores: &[Option<CandidateScores>],
        progress: &Progress,
    ) -> Result<Self> {
        let matching = self.build_matching(networks, &self.labels, &[]);
        let context = LinkageContext {
            networks,
            index: &self.index,
            labels: &self.labels,
            matching: &matching,
        };
        let invalidation = MessageInvalidation::default();
        let scorers = BufferPool::default();
        let predict_source = |row: usize| {
            progress.check_cancelled()?;
            let source = Source::from_index(row);
            if let (ModelVariant::Collective(model), Some(Some(scores))) =
                (&self.variant, scores.get(row))
                && let competition = model.create_competition(context, &invalidation)
                && let Some(prediction) = competition.predict_from_scores(source, scores)
            {
                return Ok(prediction);
            }
            Ok(scorers.with_buffer(
                || self.create_scorer(context, &invalidation),
                |scorer| SourcePrediction::compute(source, scorer.as_mut(), context),
            ))
        };
        let rows = (0..networks.source.row_count())
            .into_par_iter()
            .with_min_len(64);
        let predictions: Vec<_> = rows.map(predict_source).collect::<Result<_>>()?;
        drop(scorers);
        Ok(Self {
            predictions: predictions.into(),
            ..self
        })
    }

    /// `changes` are the differences between `labels` and the training labels.
    fn build_matching(
        &self,
        networks: &Networks,
        labels: &Labels,
        changes: &[(Source, Option<Target>)],
    ) -> SoftMatching {
        match &self.variant {
            ModelVariant::Collective(model) => {
                model.build_matching(networks, &self.index, labels, changes)
            }
            _ => self.index.match_labels(networks, labels),
        }
    }

    fn create_scorer<'a>(
        &'a self,
        context: LinkageContext<'a>,
        invalidation: &'a MessageInvalidation,
    ) -> Box<dyn PairScorer + 'a> {
        match &self.variant {
            ModelVariant::Collective(model) => Box::new(
                model
                    .create_competition(context, invalidation)
                    .create_scorer(),
            ),
            ModelVariant::Infune(model) => Box::new(model.create_scorer(context)),
            ModelVariant::Hgan(model) => Box::new(model.create_scorer(context)),
        }
    }
}

fn check_requirements(
    networks: &Networks,
    labels: &Labels,
    settings: &Settings,
) -> Result<(), ModelError> {
    if settings.model == ModelKind::Collective {
        return Ok(());
    }
    let model = settings.model.name();
    if settings.initial_weights.is_some() {
        return Err(ModelError::NotPortable { model });
    }
    let link_count = labels.list_linked_sources().len();
    let min_link_count = embedding::MIN_LINKED_SOURCES;
    if link_count < min_link_count {
        return Err(ModelError::NotEnoughAnchors {
            model,
            min_link_count,
            link_count,
        });
    }
    let account_count = networks
        .source
        .account_count()
        .max(networks.target.account_count());
    let max_account_count = infune::MAX_ACCOUNTS_PER_NETWORK;
    if settings.model == ModelKind::Infune && account_count > max_account_count {
        return Err(ModelError::TooManyAccounts { max_account_count });
    }
    Ok(())
}
