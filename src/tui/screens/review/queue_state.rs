//! The reviewer's position in the current queue, and the background refresh of all queues.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashSet;
use strum::VariantArray;

use crate::case::Case;
use crate::network::Source;
use crate::review::{Filter, PredictionTable, Queue, QueueBuilder};
use crate::tui::job::Job;
use crate::util::error::Result;

/// The members of every queue, in the order of [`Queue::VARIANTS`].
type QueueMembers = Vec<Vec<Source>>;

#[derive(Default)]
pub struct QueueState {
    pub queue: Queue,
    pub filter: Filter,
    /// Blind mode shuffles the queue, because its order would reveal the scores.
    pub is_blind: bool,
    /// The visited sources up to and including `cursor`, followed by the remaining ones.
    pub sources: Vec<Source>,
    pub cursor: usize,
    /// The latest source that was shown because it was next in the queue.
    pub last_dequeued: Option<Source>,
    /// The predictions of the latest finished refresh. They can be older than the decisions.
    pub predictions: Option<Arc<PredictionTable>>,
    /// The predictions that the model stored at its training. Read only before the first refresh.
    training_predictions: OnceCell<PredictionTable>,
    cached_queues: QueueMembers,
    /// The inputs of the latest refresh that was started.
    cache_key: Option<QueueCacheKey>,
    refresh_job: Option<Job<(Arc<PredictionTable>, QueueMembers)>>,
}

/// Everything that the queues depend on, except the model.
#[derive(PartialEq)]
struct QueueCacheKey {
    last_entry_id: i64,
    filter_text: String,
    is_blind: bool,
}

fn build_queue(
    builder: &QueueBuilder,
    queue: Queue,
    predictions: Option<&PredictionTable>,
    filter: &Filter,
    is_blind: bool,
) -> Vec<Source> {
    let mut members = builder.build_queue(queue, predictions, filter);
    if is_blind && queue == Queue::All {
        members.sort_by_cached_key(|&source| builder.get_shuffle_key(source));
    }
    members
}

impl QueueState {
    pub fn new(is_blind: bool) -> Self {
        Self {
            is_blind,
            ..Self::default()
        }
    }

    /// Rebuilds the current queue, and moves the cursor to its start.
    pub fn restart(&mut self, case: &Case) {
        self.sources = self.list_members(case, self.queue);
        self.cursor = 0;
    }

    /// Sets the filter to `text`, or clears it if `text` is invalid for the case's model.
    pub fn restore_filter(&mut self, case: &Case, text: &str) {
        let model_kind = case.ranker().map(|ranker| ranker.model().settings.model);
        self.filter = Filter::parse(text, model_kind.unwrap_or_default()).unwrap_or_default();
    }

    /// Returns predictions of the model in use without ranking any source, so they can be older
    /// than the decisions.
    pub fn get_latest_predictions(&self, case: &Case) -> Result<&PredictionTable> {
        let ranker = case.ranker()?;
        Ok(self.predictions.as_deref().unwrap_or_else(|| {
            self.training_predictions
                .get_or_init(|| PredictionTable::from_model(ranker))
        }))
    }

    fn needs_review(&self, case: &Case, source: Source) -> bool {
        self.queue
            .accepts_status(case.decisions().statuses().get(source))
    }

    fn build_cache_key(&self, case: &Case) -> QueueCacheKey {
        QueueCacheKey {
            last_entry_id: case.decisions().last_id(),
            filter_text: self.filter.text.clone(),
            is_blind: self.is_blind,
        }
    }

    /// Returns `None` if the cache is empty or stale.
    fn get_cached_queue(&self, case: &Case, queue: Queue) -> Option<&Vec<Source>> {
        self.cached_queues
            .get(queue as usize)
            .filter(|_| !self.is_refresh_pending(case))
    }

    pub fn list_members(&self, case: &Case, queue: Queue) -> Vec<Source> {
        if let Some(members) = self.get_cached_queue(case, queue) {
            return members.clone();
        }
        let predictions = self.predictions.as_deref();
        build_queue(
            &case.create_queue_builder(),
            queue,
            predictions,
            &self.filter,
            self.is_blind,
        )
    }

    /// Returns `None` if the count depends on predictions that are not ready.
    pub fn count_members(&self, case: &Case, queue: Queue) -> Option<usize> {
        if let Some(members) = self.get_cached_queue(case, queue) {
            return Some(members.len());
        }
        (!self.needs_predictions(queue)).then(|| {
            case.create_queue_builder()
                .count_sources(queue, None, &self.filter)
        })
    }

    /// Whether the members of `queue` under the current filter depend on predictions.
    pub fn needs_predictions(&self, queue: Queue) -> bool {
        queue.needs_scores() || !self.filter.is_empty()
    }

    /// Keeps the visited sources in position, and orders the others by the latest predictions.
    pub fn reorder_remaining(&mut self, case: &Case) {
        self.sources.truncate(self.cursor + 1);
        let visited: HashSet<Source> = self.sources.iter().copied().collect();
        let members = self.list_members(case, self.queue);
        self.sources.extend(
            members
                .into_iter()
                .filter(|source| !visited.contains(source)),
        );
    }

    fn find_index(&self, source: Source) -> Option<usize> {
        self.sources.iter().position(|&member| member == source)
    }

    pub fn move_to_front(&mut self, source: Source) {
        if let Some(index) = self.find_index(source) {
            self.sources[..=index].rotate_right(1);
        }
    }

    /// Puts the cursor on `source`, if it is in the queue. A source that is further ahead moves to
    /// the position after the cursor first, so that the sources before it remain unvisited.
    pub fn move_cursor_to(&mut self, source: Source) {
        match self.find_index(source) {
            Some(index) if index > self.cursor + 1 => {
                self.cursor += 1;
                self.sources[self.cursor..=index].rotate_right(1);
            }
            Some(index) => self.cursor = index,
            None => {}
        }
    }

    /// Returns the next source that needs review, other than `current_source`. The search wraps
    /// around to the skipped sources.
    pub fn find_next_pending(&self, case: &Case, current_source: Source) -> Option<Source> {
        let (visited, remaining) = self.sources.split_at(self.cursor);
        remaining
            .iter()
            .chain(visited)
            .copied()
            .find(|&source| source != current_source && self.needs_review(case, source))
    }

    /// Counts the sources that need review. Those far beyond the cursor are counted without a
    /// check: a decision on one of them reorders the queue, which removes it.
    pub fn count_pending(&self, case: &Case) -> usize {
        const MAX_CHECKED_SOURCES_AHEAD: usize = 1000;
        let checked_count = self
            .sources
            .len()
            .min(self.cursor + MAX_CHECKED_SOURCES_AHEAD);
        let (checked, unchecked) = self.sources.split_at(checked_count);
        let is_pending = |&&source: &&Source| self.needs_review(case, source);
        checked.iter().filter(is_pending).count() + unchecked.len()
    }

    /// Whether a refresh is running, or is due because the cached queues are missing or stale.
    pub fn is_refresh_pending(&self, case: &Case) -> bool {
        self.refresh_job.is_some()
            || (case.ranker().is_ok() && self.cache_key != Some(self.build_cache_key(case)))
    }

    /// Returns the first refresh job for the current model, once it has reported progress.
    pub fn get_initial_scoring_job(&self) -> Option<&Job<impl Send + 'static>> {
        self.refresh_job
            .as_ref()
            .filter(|job| self.predictions.is_none() && !job.get_latest_update().label.is_empty())
    }

    /// Discards everything that was computed with the previous model.
    pub fn invalidate_predictions(&mut self, case: &Case) {
        self.refresh_job = None;
        self.predictions = None;
        self.training_predictions.take();
        self.cache_key = None;
        self.cached_queues.clear();
        self.restore_filter(case, &self.filter.text.clone());
        self.reorder_remaining(case);
    }

    /// Applies a finished refresh, and starts another if one is due. Returns whether one finished.
    ///
    /// A stale refresh is not cancelled, because frequent decisions would then starve it.
    pub fn poll_refresh(&mut self, case: &Case) -> Result<bool> {
        let result = Job::take_result_if_finished(&mut self.refresh_job).transpose()?;
        let has_finished = result.is_some();
        if let Some((predictions, queues)) = result {
            self.predictions = Some(predictions);
            self.cached_queues = queues;
            // With a stale cache, reordering would sort every source on the UI thread.
            if !self.is_refresh_pending(case) {
                self.reorder_remaining(case);
            }
        }
        if self.refresh_job.is_none() && self.is_refresh_pending(case) {
            self.start_refresh(case)?;
        }
        Ok(has_finished)
    }

    fn start_refresh(&mut self, case: &Case) -> Result<()> {
        let prediction_cache = case.create_prediction_cache()?.in_background();
        let builder = case.create_queue_builder();
        let old_predictions = self.predictions.clone();
        let filter = self.filter.clone();
        let is_blind = self.is_blind;
        self.cache_key = Some(self.build_cache_key(case));
        self.cached_queues.clear();
        self.refresh_job = Some(Job::spawn(move |progress| {
            let predictions =
                prediction_cache.load_current(old_predictions.as_deref(), progress)?;
            let mut queues = Vec::new();
            for &queue in Queue::VARIANTS {
                progress.check_cancelled()?;
                queues.push(build_queue(
                    &builder,
                    queue,
                    Some(&predictions),
                    &filter,
                    is_blind,
                ));
            }
            Ok((Arc::new(predictions), queues))
        }));
        Ok(())
    }
}
