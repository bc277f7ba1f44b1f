//! Measures accuracy against the hold-out set, the random audit or a truth file.

use std::path::Path;

use super::Case;
use super::train::run_on_threads;
use crate::evaluation::{
    self, CalibrationSamples, Metrics, SimulationStep, StudyPlan, StudyResult, StudyRunner,
};
use crate::input::{FileReport, read_anchors};
use crate::network::{Labels, Source};
use crate::util::error::{RequestError, Result};
use crate::util::progress::Progress;

pub struct Evaluation {
    pub metrics: Metrics,
    /// Sources of the truth file that are already decided in the case, and are not measured.
    pub decided_count: usize,
    pub file_report: FileReport,
}

struct GroundTruth {
    labels: Labels,
    /// The sources that `labels` links and the case leaves undecided. Never empty.
    test_sources: Vec<Source>,
    decided_count: usize,
    file_report: FileReport,
}

impl Case {
    /// The ranks that the current model gave to its hold-out anchors during training.
    pub(crate) fn get_holdout_metrics(&self) -> Result<Metrics> {
        match &self.ranker()?.model().report.holdout[..] {
            [] => Err(RequestError::EmptyHoldout.into()),
            results => Ok(Metrics::from_holdout(results)),
        }
    }

    /// The top candidates that reviewers have decided in the random audit, under any model.
    #[doc(hidden)]
    pub fn collect_audit_samples(&self) -> CalibrationSamples {
        let labels = self.labels();
        let samples = labels.audited.iter().filter_map(|&(source, target)| {
            let (_, probability) = self.decisions.find_audited_candidate(source)?;
            Some((probability, labels.is_confirmed(source, target)))
        });
        CalibrationSamples(samples.collect())
    }

    /// The ranks that the current model gives to the undecided links of a truth file.
    pub(crate) fn evaluate_model(
        &self,
        truth_path: &Path,
        progress: &Progress,
    ) -> Result<Evaluation> {
        let truth = self.read_truth(truth_path)?;
        Ok(Evaluation {
            metrics: Metrics::measure_ranks(
                self.ranker()?,
                &truth.test_sources,
                &truth.labels,
                progress,
            )?,
            decided_count: truth.decided_count,
            file_report: truth.file_report,
        })
    }

    /// See [`evaluation::simulate_review`].
    pub(crate) fn simulate_review(
        &self,
        truth_path: &Path,
        max_decisions: usize,
        progress: &Progress,
    ) -> Result<Vec<SimulationStep>> {
        let truth = self.read_truth(truth_path)?;
        evaluation::simulate_review(
            &self.networks,
            self.ranker()?,
            &truth.labels,
            max_decisions,
            progress,
        )
    }

    /// Runs the papers' experiments without changing the case.
    pub(crate) fn run_studies(
        &self,
        truth_path: &Path,
        plan: &StudyPlan,
        progress: &Progress,
    ) -> Result<Vec<StudyResult>> {
        let truth = self.read_truth(truth_path)?;
        let runner = StudyRunner {
            networks: &self.networks,
            labels: self.labels(),
            truth: &truth.labels,
            test_sources: &truth.test_sources,
            plan,
            progress,
        };
        run_on_threads(plan.thread_count, || runner.run_studies())
    }

    fn read_truth(&self, path: &Path) -> Result<GroundTruth> {
        let (rows, file_report) = read_anchors(path, &self.networks, &self.dialect)?;
        let labels = Labels::from_iter(rows);
        let (decided_sources, test_sources): (Vec<Source>, Vec<Source>) = labels
            .list_linked_sources()
            .into_iter()
            .partition(|&source| self.labels().is_resolved(source));
        if test_sources.is_empty() {
            return Err(RequestError::NoUndecidedTruth { path: path.into() }.into());
        }
        Ok(GroundTruth {
            labels,
            test_sources,
            decided_count: decided_sources.len(),
            file_report,
        })
    }
}
