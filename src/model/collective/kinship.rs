//! Limits the profile evidence of a pair that may be two relatives.
//!
//! Anchors hold no relatives to learn from. But a relative explains the shared surname, address and
//! birthday as well as a match does, so the odds are at most the ratio of the two explanations' rates.

use serde::{Deserialize, Serialize};

use super::examples::{ExampleLabel, TrainingExample};
use super::scorer::{Head, Input};
use crate::comparison::{Group, RELATIVES_FEATURE};
use crate::network::Labels;

/// The assumed number of sources whose relative is a target, for each source with a match.
const RELATIVE_RATE: f32 = 0.0025;
/// Before any link is seen, a match has a conflicting name this often in this many links.
const PRIOR_CONFLICT_COUNT: f32 = 0.5;
const PRIOR_LINK_COUNT: f32 = 200.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct KinshipLimit {
    /// The index of the head that it applies to, which is the last of the profile group.
    pub part: usize,
    max_logit: f32,
}

impl KinshipLimit {
    pub fn find(heads: &[Head]) -> Option<Self> {
        let part = heads
            .iter()
            .rposition(|head| head.group == Group::Profile)?;
        // A profile column can have the same name, but not the same feature.
        let is_relatives = |input: &Input| input.name == RELATIVES_FEATURE;
        heads[part].inputs.iter().any(is_relatives).then(|| Self {
            part,
            max_logit: compute_max_logit(0, 0),
        })
    }

    /// Follows the share of the confirmed links among `examples` whose names conflict.
    pub fn fit_to_links(&mut self, examples: &[TrainingExample], labels: &Labels) {
        let links = examples.iter().filter(|example| {
            example.label == ExampleLabel::Linked
                && labels.is_linked(example.source)
                && !labels.is_accepted(example.source)
        });
        let gates = links.filter_map(|example| {
            let row = example.find_allowed_row()?;
            example.features.get_gate(self.part, row)
        });
        let conflict_count = gates.clone().filter(|&gate| gate > 0.0).count();
        self.max_logit = compute_max_logit(conflict_count, gates.count());
    }

    /// What must be subtracted from `logit` to keep it below the limit.
    pub fn compute_excess(self, logit: f32) -> f32 {
        let difference = logit - self.max_logit;
        difference.max(0.0) + (-difference.abs()).exp().ln_1p()
    }
}

fn compute_max_logit(conflict_count: usize, link_count: usize) -> f32 {
    let conflict_rate =
        (conflict_count as f32 + PRIOR_CONFLICT_COUNT) / (link_count as f32 + PRIOR_LINK_COUNT);
    (conflict_rate / RELATIVE_RATE).ln()
}
