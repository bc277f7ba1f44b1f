//! The default model. A small network scores each part of the evidence, belief propagation turns
//! the scores into a soft one-to-one matching, and that matching is the next round's evidence about
//! neighbors.

mod adaptation;
mod anchor_bias;
mod batches;
mod blend;
mod decoys;
mod degree_prior;
mod examples;
mod fit;
mod fold_propagation;
mod invalidation;
mod kinship;
mod pair_scorer;
mod part_curves;
mod plan;
mod population;
mod propagation;
mod saturation;
mod schedule;
mod scorer;
mod self_training;
mod stacking;
mod trainer;
mod warm_start;
mod weights;

use serde::{Deserialize, Serialize};

pub use invalidation::MessageInvalidation;
pub use pair_scorer::CandidateScores;
pub use part_curves::PartCurve;
pub(super) use self_training::train_model;
pub use weights::{ModelWeights, PartAlignment};

use super::TrainingReport;
use super::calibration::Calibration;
use crate::candidates::PairIndex;
use crate::comparison::RoundState;
use crate::matching::{Message, SoftMatching};
use crate::network::{Labels, Networks, Source, Target};
use crate::util::arrays::RaggedArray;
use degree_prior::DegreePrior;
use saturation::Saturation;
use scorer::Scorer;
use warm_start::ReplayBuffer;

#[derive(Serialize, Deserialize)]
pub struct Collective {
    /// With `calibration`, all that [`ModelWeights`] takes to another case.
    scorer: Scorer,
    calibration: Calibration,
    state: LinkageState,
    replay_buffer: ReplayBuffer,
}

/// What inference found for one pair of networks.
#[derive(Serialize, Deserialize)]
struct LinkageState {
    /// The log-odds of a pair without evidence, given the estimated match rate.
    prior: f64,
    degree_prior: DegreePrior,
    saturation: Saturation,
    /// The input of the last inference pass.
    round: RoundState,
    matching: SoftMatching,
    /// By target, the messages of that pass.
    messages: RaggedArray<Message>,
}

pub struct TrainedCollective {
    pub model: Collective,
    pub report: TrainingReport,
    /// By source, from the last inference pass. `None` for a source that it did not score.
    pub scores: Vec<Option<CandidateScores>>,
}

impl Collective {
    /// Adds `offset` to the log-odds of every pair before competition.
    pub fn shift_prior(&mut self, offset: f64) {
        self.state.prior += offset;
        self.state.saturation.scale_threshold(offset.exp());
        for message in self.state.messages.items_mut() {
            message.odds *= offset.exp() as f32;
        }
    }

    /// The soft matching under `labels`, which differ by `changes` from the training labels.
    pub fn build_matching(
        &self,
        networks: &Networks,
        index: &PairIndex,
        labels: &Labels,
        changes: &[(Source, Option<Target>)],
    ) -> SoftMatching {
        let LinkageState {
            round, matching, ..
        } = &self.state;
        if changes.is_empty() {
            return matching.clone();
        }
        matching.apply_changes(
            networks,
            index.statistics(),
            &round.predicted_links,
            labels,
            changes,
        )
    }
}
