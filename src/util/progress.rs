//! Progress reporting and cancellation for long-running operations.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::util::error::{Error, Result};
use crate::util::text::format_integer;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProgressUpdate {
    pub label: String,
    /// The completed fraction of the operation, from 0 to 1.
    pub fraction: f64,
}

impl ProgressUpdate {
    /// Extrapolates linearly from `elapsed`. `None` until a fifth of the operation is complete.
    pub fn estimate_remaining_seconds(&self, elapsed: Duration) -> Option<u64> {
        (self.fraction >= 0.2)
            .then(|| (elapsed.as_secs_f64() * (1.0 - self.fraction) / self.fraction).ceil() as u64)
    }
}

/// The metrics that a training has recorded so far, in chronological order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrainingCurves {
    pub loss: Vec<f32>,
    /// Hits@1 on the hold-out anchors.
    pub holdout_hits: Vec<f32>,
}

pub struct Progress {
    lock_curves: Mutex<TrainingCurves>,
    listener: Box<dyn Fn(ProgressUpdate) + Send + Sync>,
    cancelled: Arc<AtomicBool>,
}

impl Progress {
    pub fn new(listener: impl Fn(ProgressUpdate) + Send + Sync + 'static) -> Self {
        Self::with_cancel_flag(Arc::default(), listener)
    }

    /// Setting `cancelled` cancels the operation.
    pub fn with_cancel_flag(
        cancelled: Arc<AtomicBool>,
        listener: impl Fn(ProgressUpdate) + Send + Sync + 'static,
    ) -> Self {
        Self {
            listener: Box::new(listener),
            cancelled,
            lock_curves: Mutex::default(),
        }
    }

    pub fn silent() -> Self {
        Self::new(|_| {})
    }

    /// A `Progress` that reports nothing, and shares this one's cancellation flag.
    pub fn to_silent(&self) -> Self {
        Self {
            cancelled: self.cancelled.clone(),
            ..Self::silent()
        }
    }

    /// Reports the start of a step. Fails if the operation has been cancelled.
    pub fn report_step(&self, label: impl Into<String>, fraction: f64) -> Result<()> {
        self.check_cancelled()?;
        let label = label.into();
        (self.listener)(ProgressUpdate { label, fraction });
        Ok(())
    }

    /// Reports every 5% of a ranking pass over `total_count` accounts, unless the pass is short.
    pub fn report_ranked_count(&self, ranked_count: usize, total_count: usize) -> Result<()> {
        const MAX_UNREPORTED_ACCOUNTS: usize = 20_000;
        match total_count > MAX_UNREPORTED_ACCOUNTS
            && ranked_count.is_multiple_of(total_count.div_ceil(20))
        {
            true => self.report_step(
                format!(
                    "ranked {} of {} accounts",
                    format_integer(ranked_count),
                    format_integer(total_count)
                ),
                ranked_count as f64 / total_count as f64,
            ),
            false => self.check_cancelled(),
        }
    }

    pub fn lock_curves(&self) -> MutexGuard<'_, TrainingCurves> {
        self.lock_curves
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record_holdout_ranks(&self, ranks: &[Option<usize>]) {
        let hit_count = ranks.iter().filter(|&&rank| rank == Some(1)).count();
        self.lock_curves()
            .holdout_hits
            .extend((!ranks.is_empty()).then(|| hit_count as f32 / ranks.len() as f32));
    }

    /// Stops early on cancellation, so call [`Self::check_cancelled`] before using the result.
    pub fn take_until_cancelled<T>(
        &self,
        items: impl Iterator<Item = T> + Clone,
    ) -> impl Iterator<Item = T> + Clone {
        items.take_while(|_| self.check_cancelled().is_ok())
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn check_cancelled(&self) -> Result<()> {
        match self.cancelled.load(Ordering::Relaxed) {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }
}
