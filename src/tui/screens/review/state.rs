//! The state of the review screen: the current source, its candidates and the selected pair.

use super::queue_state::QueueState;
use crate::case::{Bookmark, Case};
use crate::model::{Candidate, Ranking};
use crate::network::{Account, Source, Target};
use crate::review::{EmbeddingMap, Explanation, Queue, Warning};
use crate::tui::action::DetailsTab;
use crate::tui::notice::{ActionError, ActionResult};
use crate::tui::screens::model::PartCurveCache;

/// Blind mode lists this many of the top candidates, in alphabetical order.
const MAX_BLIND_CANDIDATES: usize = 5;

pub struct Review {
    pub case: Case,
    pub queue_state: QueueState,
    pub source: Source,
    /// `None` if the case has no model.
    pub ranking: Option<Ranking>,
    /// The ranked candidates, followed by any disputed, pinned or searched target.
    pub candidates: Vec<Candidate>,
    pub selected_index: usize,
    /// The evidence for the selected pair.
    pub explanation: Option<Explanation>,
    /// The warnings to show before the selected pair is confirmed.
    pub warnings: Vec<Warning>,
    pub tab: DetailsTab,
    /// The posts of the source and of the selected target. Loaded only for the posts tab.
    pub posts: [Vec<String>; 2],
    /// The evidence for the pinned or the first other candidate. Loaded only for the compare tab.
    pub compared_explanation: Option<Explanation>,
    pub pinned_target: Option<Target>,
    /// The index of the first visible line of the details pane.
    pub scroll_offset: usize,
    /// Whether the details pane fills most of the screen.
    pub is_expanded: bool,
    pub part_curves: PartCurveCache,
    back_stack: Vec<(Source, Option<Target>)>,
}

impl Review {
    /// Restores the bookmarked queue and filter, unless `is_blind` is set. Also restores the
    /// bookmarked source, unless its decisions have changed since.
    pub fn new(case: Case, is_blind: bool) -> ActionResult<Self> {
        let mut queue_state = QueueState::new(is_blind);
        let mut bookmarked_source = None;
        if let Some(bookmark) = case.read_bookmark().filter(|_| !is_blind) {
            queue_state.queue = bookmark.queue;
            queue_state.restore_filter(&case, &bookmark.filter);
            bookmarked_source = case
                .networks()
                .source
                .find_account(&bookmark.source)
                .ok()
                .filter(|&source| {
                    case.decisions().find_last_entry_id(source) == bookmark.last_entry_id
                });
        }
        queue_state.restart(&case);
        let source = bookmarked_source
            .or(queue_state.sources.first().copied())
            .or_else(|| queue_state.list_members(&case, Queue::All).first().copied())
            .or_else(|| case.networks().source.iter_accounts().next())
            .unwrap_or(Source::from_index(0));
        queue_state.move_to_front(source);
        let mut review = Self {
            case,
            queue_state,
            source,
            ranking: None,
            candidates: Vec::new(),
            selected_index: 0,
            explanation: None,
            warnings: Vec::new(),
            tab: DetailsTab::Evidence,
            posts: Default::default(),
            compared_explanation: None,
            pinned_target: None,
            scroll_offset: 0,
            is_expanded: false,
            part_curves: PartCurveCache::default(),
            back_stack: Vec::new(),
        };
        review.load_candidates(None)?;
        Ok(review)
    }

    /// Takes the queue, the tab and, as far as its accounts remain, the pair of `previous`, which had an
    /// earlier version of the same case.
    pub fn restore_position(&mut self, previous: &Self) -> ActionResult {
        self.tab = previous.tab;
        self.is_expanded = previous.is_expanded;
        self.queue_state.queue = previous.queue_state.queue;
        self.queue_state
            .restore_filter(&self.case, &previous.queue_state.filter.text);
        self.queue_state.restart(&self.case);
        let [old, new] = [&previous.case, &self.case].map(Case::networks);
        let Ok(source) = new.source.find_account(old.source.id(previous.source)) else {
            return self.restart_queue();
        };
        let target_id = previous
            .selected_target()
            .map(|target| old.target.id(target));
        let target = target_id.and_then(|id| new.target.find_account(id).ok());
        self.queue_state.last_dequeued =
            previous.queue_state.last_dequeued.filter(|&s| s == source);
        self.queue_state.move_to_front(source);
        self.show_pair(source, target)
    }

    pub fn is_blind(&self) -> bool {
        self.queue_state.is_blind
    }

    /// Whether up-to-date predictions contradict a decision on the source. False in blind mode.
    pub fn has_contradicted_decision(&self) -> bool {
        self.queue_state
            .predictions
            .as_ref()
            .is_some_and(|predictions| {
                !self.is_blind()
                    && !self.queue_state.is_refresh_pending(&self.case)
                    && predictions.get(self.source).contradicts_decision()
            })
    }

    pub fn selected_target(&self) -> Option<Target> {
        Some(self.candidates.get(self.selected_index)?.target)
    }

    pub fn format_pair(&self, source: Source, target: Target) -> String {
        let networks = self.case.networks();
        format!(
            "{} and {}",
            networks.source.format_title(source),
            networks.target.format_title(target)
        )
    }

    pub fn build_embedding_map(&self) -> Option<EmbeddingMap> {
        EmbeddingMap::project_source(
            self.case.ranker().ok()?,
            self.source,
            self.ranking.as_ref()?,
        )
    }

    pub fn save_bookmark(&self) {
        self.case.save_bookmark(Bookmark {
            source: self.case.networks().source.id(self.source).into(),
            queue: self.queue_state.queue,
            filter: self.queue_state.filter.text.clone(),
            last_entry_id: self.case.decisions().find_last_entry_id(self.source),
        });
    }

    /// Rescores with the new model. The selected pair stays selected, so that a key that was
    /// meant for it cannot apply to another pair.
    pub fn apply_model_change(&mut self) -> ActionResult {
        self.queue_state.invalidate_predictions(&self.case);
        self.part_curves = PartCurveCache::default();
        match self.ranking {
            None => self.restart_queue(),
            Some(_) => self.load_candidates(self.selected_target()),
        }
    }

    /// Rescores after decisions that came from a merge or from another process.
    pub fn apply_external_decisions(&mut self) -> ActionResult {
        self.queue_state.reorder_remaining(&self.case);
        self.load_candidates(self.selected_target())
    }

    /// Rebuilds the current queue, and shows its first source if it has one.
    pub fn restart_queue(&mut self) -> ActionResult {
        self.queue_state.restart(&self.case);
        let first_source = self.queue_state.sources.first().copied();
        self.queue_state.last_dequeued = first_source;
        self.navigate_to(first_source.unwrap_or(self.source), None)
    }

    pub fn skip_source(&mut self) -> ActionResult {
        let next_source = self.queue_state.find_next_pending(&self.case, self.source);
        self.queue_state.last_dequeued = next_source;
        self.navigate_to(next_source.ok_or(ActionError::QueueExhausted)?, None)
    }

    /// Shows `source`, and remembers the current pair for [`Self::navigate_back`].
    pub fn navigate_to(&mut self, source: Source, target: Option<Target>) -> ActionResult {
        if source != self.source {
            self.back_stack.push((self.source, self.selected_target()));
        }
        self.show_pair(source, target)
    }

    pub fn navigate_back(&mut self) -> ActionResult {
        let (source, target) = self
            .back_stack
            .pop()
            .ok_or(ActionError::NoPreviousAccount)?;
        self.show_pair(source, target)
    }

    fn show_pair(&mut self, source: Source, target: Option<Target>) -> ActionResult {
        if source != self.source {
            self.pinned_target = None;
        }
        self.source = source;
        self.queue_state.move_cursor_to(source);
        self.load_candidates(target)
    }

    pub fn show_tab(&mut self, tab: DetailsTab) -> ActionResult {
        self.tab = tab;
        self.load_details()
    }

    pub fn select_candidate(&mut self, index: usize) -> ActionResult {
        self.selected_index = index;
        self.load_details()
    }

    /// Ranks the candidates of the current source. Selects `preferred_target`, or else the
    /// source's confirmed target, or else the first candidate.
    pub fn load_candidates(&mut self, preferred_target: Option<Target>) -> ActionResult {
        let case = &self.case;
        let source = self.source;
        let target_to_select =
            preferred_target.or(case.labels().find_confirmed_targets(source).next());
        self.ranking = case.rank_candidates(source).ok();
        self.candidates = self
            .ranking
            .as_ref()
            .map_or(Vec::new(), |ranking| ranking.candidates.clone());
        if self.is_blind() {
            self.candidates.truncate(MAX_BLIND_CANDIDATES);
        }
        let disputed_targets = case
            .decisions()
            .find_disputes(source)
            .filter_map(|(decision, _)| decision.target);
        for target in disputed_targets
            .chain(self.pinned_target)
            .chain(target_to_select)
        {
            if let Ok(ranker) = case.ranker()
                && self
                    .candidates
                    .iter()
                    .all(|candidate| candidate.target != target)
            {
                self.candidates.push(Candidate {
                    target,
                    contributions: ranker.create_scorer().score_pair(source, target),
                });
            }
        }
        if self.is_blind() {
            let network = &case.networks().target;
            self.candidates.sort_by_cached_key(|candidate| {
                network.format_title(candidate.target).to_lowercase()
            });
        }
        let index = self
            .candidates
            .iter()
            .position(|candidate| Some(candidate.target) == target_to_select);
        self.select_candidate(index.unwrap_or(0))
    }

    /// Loads what the details pane shows for the selected pair.
    fn load_details(&mut self) -> ActionResult {
        // Cleared first, so that an error cannot leave another pair's evidence on screen.
        self.explanation = None;
        self.compared_explanation = None;
        self.warnings.clear();
        self.posts = Default::default();
        self.scroll_offset = 0;
        let (Some(target), Some(ranking)) = (self.selected_target(), &self.ranking) else {
            return Ok(());
        };
        let explanation = self.explain_target(target)?;
        if !self.is_blind() {
            let predictions = self.queue_state.get_latest_predictions(&self.case)?;
            self.warnings = self
                .case
                .collect_warnings(ranking, &explanation, predictions)?;
        }
        let compared_target = self
            .pinned_target
            .into_iter()
            .chain(self.candidates.iter().map(|candidate| candidate.target))
            .find(|&other_target| other_target != target);
        match (self.tab, compared_target) {
            (DetailsTab::Compare, Some(compared_target)) => {
                self.compared_explanation = Some(self.explain_target(compared_target)?)
            }
            (DetailsTab::Posts, _) => self.posts = explanation.read_posts(self.case.networks())?,
            _ => {}
        }
        self.explanation = Some(explanation);
        Ok(())
    }

    /// In blind mode, without the predicted links of the neighbors.
    fn explain_target(&self, target: Target) -> ActionResult<Explanation> {
        let mut explanation = self.case.explain_pair(self.source, target)?;
        if self.is_blind() {
            explanation.neighbors.remove_predictions();
        }
        Ok(explanation)
    }
}
