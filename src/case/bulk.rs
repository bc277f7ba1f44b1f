//! Confirms every predicted link above a threshold, as one undoable step.

use super::Case;
use crate::decisions::{LogAction, LogEntry, Origin};
use crate::network::Verdict;
use crate::review::{BulkLimit, BulkPlan, PredictionTable};
use crate::util::error::Result;

impl Case {
    pub(crate) fn plan_bulk_confirmation(
        &self,
        predictions: &PredictionTable,
        limit: BulkLimit,
    ) -> BulkPlan {
        BulkPlan::new(predictions, &self.decisions, limit, self.get_model_name())
    }

    /// Returns the number of confirmed links. Skips a link if either account was decided after
    /// `plan` was made.
    pub(crate) fn confirm_bulk_plan(&mut self, plan: &BulkPlan) -> Result<usize> {
        let entries = self.append_entries(false, |decisions, builder| {
            let links = plan.links.iter();
            let links = links
                .filter(|&&(source, target, _)| BulkPlan::is_eligible(decisions, source, target));
            let entries = links.map(|&(source, target, probability)| LogEntry {
                origin: Origin::Bulk,
                model: plan.model_name.clone(),
                probability: Some(probability),
                ..builder.create_entry(LogAction::Decide(Verdict::Confirm), source, Some(target))
            });
            Ok(entries.collect())
        })?;
        Ok(entries.len())
    }
}
