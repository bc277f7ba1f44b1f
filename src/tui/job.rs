//! A cancellable task on a worker thread, which keeps the interface responsive.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crate::util::error::Result;
use crate::util::lock_wait;
use crate::util::progress::{Progress, ProgressUpdate, TrainingCurves};

/// Dropping a job cancels it and joins its thread, so that it can delete its incomplete files.
pub struct Job<T> {
    thread: Option<JoinHandle<Result<T>>>,
    progress: Arc<Progress>,
    latest_update: Arc<Mutex<ProgressUpdate>>,
    start_time: Instant,
}

impl<T: Send + 'static> Job<T> {
    pub fn spawn(task: impl FnOnce(&Progress) -> Result<T> + Send + 'static) -> Self {
        let latest_update = Arc::new(Mutex::new(ProgressUpdate::default()));
        let shared_update = latest_update.clone();
        let progress = Arc::new(Progress::new(move |update| {
            *shared_update.lock().unwrap_or_else(PoisonError::into_inner) = update;
        }));
        let worker_progress = progress.clone();
        let waiting_progress = progress.clone();
        let should_wait = move |elapsed| match elapsed == lock_wait::NOTICE_DELAY {
            true => waiting_progress
                .report_step(lock_wait::WAITING_MESSAGE, 0.0)
                .is_ok(),
            false => waiting_progress.check_cancelled().is_ok(),
        };
        let run_task = move || lock_wait::with_policy(should_wait, || task(&worker_progress));
        Self {
            thread: Some(thread::spawn(run_task)),
            progress,
            latest_update,
            start_time: Instant::now(),
        }
    }

    pub fn get_latest_update(&self) -> ProgressUpdate {
        self.latest_update
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub fn get_training_curves(&self) -> TrainingCurves {
        self.progress.lock_curves().clone()
    }

    pub fn estimate_remaining_seconds(&self) -> Option<u64> {
        self.get_latest_update()
            .estimate_remaining_seconds(self.start_time.elapsed())
    }

    pub fn cancel(&self) {
        self.progress.cancel();
    }

    /// If the job in `slot` has finished, removes it and returns its result. Does not block.
    pub fn take_result_if_finished(slot: &mut Option<Self>) -> Option<Result<T>> {
        let is_finished = slot.as_ref()?.thread.as_ref()?.is_finished();
        is_finished.then(|| Self::wait_for_result(slot))?
    }

    /// Removes the job from `slot`, and blocks until it has finished.
    pub fn wait_for_result(slot: &mut Option<Self>) -> Option<Result<T>> {
        let mut job = slot.take()?;
        let thread = job.thread.take()?;
        Some(
            thread
                .join()
                .unwrap_or_else(|payload| std::panic::resume_unwind(payload)),
        )
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.progress.cancel();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
