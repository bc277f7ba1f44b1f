//! What a training measured.

use serde::{Deserialize, Serialize};

use super::PartAlignment;
use super::audit::AuditCorrection;
use super::calibration::MatchRate;
use super::column_selection::IgnoredColumn;
use crate::comparison::EvidenceKind;
use crate::util::progress::TrainingCurves;

#[derive(Default, Serialize, Deserialize)]
pub struct TrainingReport {
    /// The requested kinds for which both networks have data, and which the model reads.
    pub evidence_kinds: Vec<EvidenceKind>,
    /// Rounds or epochs.
    pub pass_count: usize,
    /// The predicted links that self-training used in place of anchors.
    pub pseudo_label_count: usize,
    pub(super) match_rate: MatchRate,
    pub holdout: Vec<HoldoutResult>,
    pub curves: TrainingCurves,
    /// Present if training started from a model file.
    pub part_alignment: Option<PartAlignment>,
    pub ignored_columns: Vec<IgnoredColumn>,
    pub anchor_bias: Option<AnchorBias>,
    pub audit_correction: AuditCorrection,
}

/// How the confirmed links differ from the predicted ones, which shows that they are no random sample.
#[derive(Serialize, Deserialize)]
pub enum AnchorBias {
    /// They are more similar in a field or a content comparison.
    Similarity { part: String },
    /// They have more neighbors.
    Degree,
}

impl TrainingReport {
    /// The estimated share of undecided sources that have a match. `None` if too few hold-out links
    /// were ranked first to tell a source without a match from one whose match is missed, or if
    /// the links are biased.
    pub fn match_rate(&self) -> Option<MatchRate> {
        let hit_count = self
            .holdout
            .iter()
            .filter(|result| result.rank == Some(1))
            .count();
        let min_hit_count = (self.holdout.len() / 3).max(3);
        let mut match_rate = self.match_rate;
        if self.pseudo_label_count > 0 {
            // Pseudo-labels do not show how many matches have too little evidence to be found.
            match_rate.max = 1.0;
        }
        let is_identifiable = self.pseudo_label_count > 0 || hit_count >= min_hit_count;
        (is_identifiable && self.anchor_bias.is_none()).then_some(match_rate)
    }
}

/// The ranking of one link that training had not seen.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct HoldoutResult {
    /// `None` if its target was not a candidate.
    pub rank: Option<usize>,
    /// The match probability of its source's top candidate.
    pub top_probability: f32,
}
