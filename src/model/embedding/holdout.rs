//! The split of the anchors into training, validation and test links, and early stopping.

use rand_chacha::ChaCha8Rng;

use super::VisibleLabels;
use crate::model::TrainingTask;
use crate::network::Source;

/// One linked source in this many is held out.
const HOLDOUT_DIVISOR: usize = 5;
const MAX_HOLDOUT_SOURCES: usize = 600;
/// The minimum number of linked sources: it gives one validation link and one test link.
pub const MIN_LINKED_SOURCES: usize = 2 * HOLDOUT_DIVISOR;
/// The rank that early stopping assigns to a true target that is not among the candidates.
const MISSING_TARGET_RANK: usize = 500;

pub(super) struct Holdout {
    /// The labels of all sources that are not held out.
    pub training: VisibleLabels,
    /// Hold-out sources whose ranks drive early stopping.
    pub validation_sources: Vec<Source>,
    /// Hold-out sources that have no effect on any rank, so that their ranks can be reported.
    pub test_sources: Vec<Source>,
}

impl Holdout {
    pub fn split_labels(task: TrainingTask, rng: &mut ChaCha8Rng) -> Self {
        let mut holdout_sources = task.draw_example_sources(rng);
        holdout_sources
            .truncate((holdout_sources.len() / HOLDOUT_DIVISOR).min(MAX_HOLDOUT_SOURCES));
        let independent_count = holdout_sources.partition_point(|&s| !task.labels.is_accepted(s));
        let (test_sources, validation_sources) = holdout_sources.split_at(independent_count / 2);
        let training_labels = task
            .labels
            .without_sources(|source| holdout_sources.contains(&source));
        Self {
            training: VisibleLabels::new(task, training_labels),
            validation_sources: validation_sources.into(),
            test_sources: test_sources.into(),
        }
    }
}

/// Keeps the checkpoint with the lowest validation loss. That loss is the mean log rank of the
/// true targets, which varies more smoothly than Hits@1.
pub(super) struct EarlyStopping<T> {
    pub best_checkpoint: T,
    best_loss: f64,
    /// Training stops after this many consecutive validations without improvement.
    max_stalled_validations: usize,
    stalled_validation_count: usize,
}

impl<T> EarlyStopping<T> {
    pub fn new(initial_checkpoint: T, max_stalled_validations: usize) -> Self {
        Self {
            best_checkpoint: initial_checkpoint,
            best_loss: f64::INFINITY,
            max_stalled_validations,
            stalled_validation_count: 0,
        }
    }

    /// Calls `create_checkpoint` only if `ranks` give the lowest loss so far.
    pub fn record_validation(
        &mut self,
        ranks: &[Option<usize>],
        create_checkpoint: impl FnOnce() -> T,
    ) {
        let log_ranks = ranks
            .iter()
            .map(|rank| (rank.unwrap_or(MISSING_TARGET_RANK) as f64).ln());
        let loss = log_ranks.sum::<f64>() / ranks.len() as f64;
        if loss < self.best_loss {
            self.stalled_validation_count = 0;
        } else {
            self.stalled_validation_count += 1;
        }
        // A tie goes to the later checkpoint, which fits the training data better.
        if loss <= self.best_loss {
            self.best_checkpoint = create_checkpoint();
            self.best_loss = loss;
        }
    }

    pub fn should_stop(&self) -> bool {
        self.stalled_validation_count >= self.max_stalled_validations
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn early_stopping_keeps_the_best_checkpoint_and_stops_after_stalled_validations() {
        let mut early_stopping = EarlyStopping::new(0, 2);
        let ranks = [None, Some(3), Some(9), Some(2), Some(4), Some(5)];
        let should_stop = (1..).zip(ranks).map(|(epoch, rank)| {
            early_stopping.record_validation(&[rank], || epoch);
            early_stopping.should_stop()
        });
        assert!(should_stop.eq([false, false, false, false, false, true]));
        assert_eq!(early_stopping.best_checkpoint, 4);
    }
}
