//! The soft matching between two networks, what is derived from it, and belief propagation.

mod belief_propagation;
mod diffusion;
mod edge_alignment;
mod pmi_table;
mod role_alignment;
mod soft_matching;

pub use belief_propagation::{
    Beliefs, Message, ScoredPair, odds_to_probability, run_belief_propagation, sum_other_messages,
};
pub use diffusion::{DiffusionEmbeddings, UnitEmbedding, compute_embedding_cosines};
pub use edge_alignment::EdgeAlignment;
pub use role_alignment::RoleAlignment;
pub use soft_matching::{LinkCounts, SoftLink, SoftMatching, to_target_set};
