//! The papers' experiments. Each trains models, measures them and discards them.

use std::num::NonZeroUsize;
use std::sync::Arc;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::Metrics;
use crate::comparison::EvidenceKind;
use crate::model::{Candidate, Model, ModelKind, Parameter, Ranker, Ranking, Settings};
use crate::network::{Labels, Networks, Source};
use crate::util::error::{RequestError, Result};
use crate::util::progress::Progress;

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Study {
    /// Trains on a fraction of all known links, and tests on the rest.
    Ratio,
    /// Trains on every nonempty subset of the kinds of evidence.
    Evidence,
    /// INFUNE with and without neighborhood enhancement.
    Neighborhood,
    /// INFUNE with several weights λ of the neighborhood term.
    Lambda,
}

impl Study {
    pub fn name(self) -> &'static str {
        self.into()
    }

    fn is_applicable(self, settings: &Settings, evidence_kinds: &[EvidenceKind]) -> bool {
        let has_neighborhood_term = settings.model == ModelKind::Infune
            && settings.get_value(Parameter::Lambda) > 0.0
            && evidence_kinds.contains(&EvidenceKind::Structure);
        has_neighborhood_term || matches!(self, Self::Ratio | Self::Evidence)
    }
}

pub struct StudyPlan {
    /// If empty, every study that applies to the model and the case runs.
    pub studies: Vec<Study>,
    /// The training fractions of [`Study::Ratio`].
    pub ratios: Vec<f64>,
    pub settings: Settings,
    pub thread_count: Option<NonZeroUsize>,
}

impl StudyPlan {
    fn includes_study(&self, study: Study) -> bool {
        self.studies.is_empty() || self.studies.contains(&study)
    }
}

/// The value of the variable that a study varies.
#[derive(Clone, Debug, PartialEq)]
pub enum StudySetting {
    Ratio(f64),
    Evidence(Vec<EvidenceKind>),
    Neighborhood { is_enabled: bool },
    Lambda(f64),
}

impl StudySetting {
    pub fn study(&self) -> Study {
        match self {
            Self::Ratio(_) => Study::Ratio,
            Self::Evidence(_) => Study::Evidence,
            Self::Neighborhood { .. } => Study::Neighborhood,
            Self::Lambda(_) => Study::Lambda,
        }
    }
}

pub struct StudyResult {
    pub setting: StudySetting,
    /// The number of links that the model was trained on.
    pub anchor_count: usize,
    pub metrics: Metrics,
}

pub(crate) struct StudyRunner<'a> {
    pub networks: &'a Arc<Networks>,
    /// The case's active decisions.
    pub labels: &'a Labels,
    pub truth: &'a Labels,
    /// The sources that `truth` links and `labels` leaves undecided.
    pub test_sources: &'a [Source],
    pub plan: &'a StudyPlan,
    pub progress: &'a Progress,
}

impl StudyRunner<'_> {
    pub fn run_studies(&self) -> Result<Vec<StudyResult>> {
        let plan = self.plan;
        let mut results = Vec::new();
        if plan.studies != [Study::Ratio] {
            let baseline = self.train_ranker(self.labels, &plan.settings)?;
            let evidence_kinds = &baseline.model().report.evidence_kinds;
            let is_applicable = |study: Study| study.is_applicable(&plan.settings, evidence_kinds);
            if let Some(study) = plan.studies.iter().find(|&&study| !is_applicable(study)) {
                return Err(RequestError::InapplicableStudy {
                    study: study.name(),
                }
                .into());
            }
            if plan.includes_study(Study::Evidence) {
                results.extend(self.vary_evidence(&baseline)?);
            }
            if (plan.includes_study(Study::Neighborhood) || plan.includes_study(Study::Lambda))
                && is_applicable(Study::Lambda)
            {
                results.extend(self.vary_lambda(&baseline)?);
                results.retain(|result| plan.includes_study(result.setting.study()));
            }
        }
        if plan.includes_study(Study::Ratio) {
            for &ratio in &plan.ratios {
                results.push(self.measure_ratio(ratio)?);
            }
        }
        Ok(results)
    }

    fn train_ranker(&self, labels: &Labels, settings: &Settings) -> Result<Ranker> {
        let step = format!(
            "training {} on {} links with {}",
            settings.model,
            labels.confirmed.len(),
            Vec::from_iter(settings.evidence.iter().map(|kind| kind.name())).join("+"),
        );
        self.progress.report_step(step, 0.0)?;
        let model = Model::train(self.networks, labels, settings, &self.progress.to_silent())?;
        Ok(Ranker::new(
            self.networks.clone(),
            Arc::new(model),
            labels.clone(),
        ))
    }

    fn create_result(&self, setting: StudySetting, metrics: Metrics) -> StudyResult {
        StudyResult {
            setting,
            anchor_count: self.labels.confirmed.len(),
            metrics,
        }
    }

    fn vary_evidence(&self, baseline: &Ranker) -> Result<Vec<StudyResult>> {
        let all_kinds = &baseline.model().report.evidence_kinds;
        let mut subset_masks: Vec<u32> = (1..1 << all_kinds.len()).collect();
        subset_masks.sort_by_key(|mask| mask.count_ones());
        let measure_subset = |mask: u32| {
            let evidence: Vec<EvidenceKind> = (0..all_kinds.len())
                .filter(|index| mask >> index & 1 == 1)
                .map(|index| all_kinds[index])
                .collect();
            let settings = Settings {
                evidence,
                ..self.plan.settings.clone()
            };
            let ranker = if settings.evidence == *all_kinds {
                baseline
            } else {
                &self.train_ranker(self.labels, &settings)?
            };
            let progress = self.progress.to_silent();
            let metrics = Metrics::measure_ranks(ranker, self.test_sources, self.truth, &progress)?;
            Ok(self.create_result(StudySetting::Evidence(settings.evidence), metrics))
        };
        subset_masks.into_iter().map(measure_subset).collect()
    }

    /// λ weights two terms that are trained separately, so one model gives the ranks for every λ.
    fn vary_lambda(&self, baseline: &Ranker) -> Result<Vec<StudyResult>> {
        self.progress.report_step("varying lambda", 0.0)?;
        let trained_lambda = self.plan.settings.get_value(Parameter::Lambda);
        let mut trials = vec![
            (StudySetting::Neighborhood { is_enabled: false }, 0.0),
            (
                StudySetting::Neighborhood { is_enabled: true },
                trained_lambda,
            ),
        ];
        let lambdas = (0..10).map(|tenths| f64::from(tenths) / 10.0);
        trials.extend(lambdas.map(|lambda| (StudySetting::Lambda(lambda), lambda)));
        let find_true_ranks = |source, mut ranking: Ranking| -> Vec<Option<usize>> {
            let find_true_rank = |&(_, lambda): &(StudySetting, f64)| {
                let compute_score = |candidate: &Candidate| {
                    let node_term = candidate.contributions.get_group("node");
                    let total: f64 = candidate.contributions.groups.iter().flatten().sum();
                    node_term + (total - node_term) * lambda / trained_lambda
                };
                ranking
                    .candidates
                    .sort_by(|left, right| compute_score(right).total_cmp(&compute_score(left)));
                ranking.find_rank(|target| self.truth.is_confirmed(source, target))
            };
            trials.iter().map(find_true_rank).collect()
        };
        let ranks_by_source: Vec<_> = baseline
            .map_rankings(
                self.test_sources,
                usize::MAX,
                &self.progress.to_silent(),
                find_true_ranks,
            )
            .collect::<Result<_>>()?;
        let results = trials.into_iter().enumerate().map(|(index, (setting, _))| {
            let ranks = ranks_by_source.iter().map(|ranks| ranks[index]);
            self.create_result(setting, Metrics(ranks.collect()))
        });
        Ok(results.collect())
    }

    fn measure_ratio(&self, ratio: f64) -> Result<StudyResult> {
        let mut all_links = Labels {
            confirmed: [&self.labels.confirmed[..], &self.truth.confirmed].concat(),
            ..Labels::default()
        };
        all_links.confirmed.sort_unstable();
        all_links.confirmed.dedup();
        let mut test_sources = all_links.list_linked_sources();
        test_sources.shuffle(&mut ChaCha8Rng::seed_from_u64(self.plan.settings.seed));
        let test_count = ((1.0 - ratio) * test_sources.len() as f64).round() as usize;
        test_sources.truncate(test_count.max(1));
        test_sources.sort_unstable();
        let training_labels =
            all_links.without_sources(|source| test_sources.binary_search(&source).is_ok());
        let ranker = self.train_ranker(&training_labels, &self.plan.settings)?;
        let progress = self.progress.to_silent();
        Ok(StudyResult {
            setting: StudySetting::Ratio(ratio),
            anchor_count: training_labels.confirmed.len(),
            metrics: Metrics::measure_ranks(&ranker, &test_sources, &all_links, &progress)?,
        })
    }
}
