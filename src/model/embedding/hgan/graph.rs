//! The heterogeneous graph of a batch of user nodes (section 3).
//!
//! A user node has up to three expression nodes: profile, content and structure. Profile and
//! content have category nodes, whose feature nodes are the terms that both networks share.
//! Structure has one structural embedding node for each edge type.

use super::structure::StructuralNodes;
use crate::candidates::PairIndex;
use crate::comparison::{EvidenceKind, TermCategory};
use crate::network::{Account, Source, Target};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct UserNode {
    /// 0 for the source network, 1 for the target network.
    pub side: usize,
    pub account: usize,
}

impl From<Source> for UserNode {
    fn from(source: Source) -> Self {
        Self {
            side: 0,
            account: source.index(),
        }
    }
}

impl From<Target> for UserNode {
    fn from(target: Target) -> Self {
        Self {
            side: 1,
            account: target.index(),
        }
    }
}

/// The position of one category node or structural embedding node in every user's vector.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    /// The node's parent.
    pub expression: EvidenceKind,
    /// The name of the category or the edge type.
    pub name: &'a str,
}

/// The nodes that a user can have.
pub struct GraphSchema<'a> {
    pub categories: Vec<TermCategory<'a>>,
    structural_nodes: Option<&'a StructuralNodes>,
    /// One slot for each category, then one for each edge type.
    pub slots: Vec<Slot<'a>>,
}

/// The feature nodes or the structural embedding nodes of a batch, as parallel arrays.
#[derive(Default)]
pub struct LeafNodes {
    /// Each node's slot within the batch: user index × slot count + slot index.
    pub slots: Vec<usize>,
    /// Each node's row in its embedding table.
    pub rows: Vec<u32>,
}

pub struct GraphBatch {
    pub user_count: usize,
    pub feature_nodes: LeafNodes,
    /// The TF-IDF weight of each feature node.
    pub tf_idf_weights: Vec<f32>,
    pub structural_nodes: LeafNodes,
    /// For each user and slot, 1 if the user has that node, else 0.
    pub presence: Vec<f32>,
}

impl<'a> GraphSchema<'a> {
    pub fn new(index: &'a PairIndex, structural_nodes: Option<&'a StructuralNodes>) -> Self {
        let categories = index.list_term_categories();
        let category_slots = categories.iter().map(|category| Slot {
            expression: category.kind,
            name: category.name,
        });
        let edge_types = structural_nodes.iter().flat_map(|nodes| &nodes.edge_types);
        let edge_type_slots = edge_types.map(|name| Slot {
            expression: EvidenceKind::Structure,
            name,
        });
        Self {
            slots: category_slots.chain(edge_type_slots).collect(),
            categories,
            structural_nodes,
        }
    }

    /// Returns the first row of a category's features in the feature embedding table.
    pub fn get_feature_offset(&self, category_index: usize) -> usize {
        self.categories[..category_index]
            .iter()
            .map(|category| category.terms.vocabulary_size())
            .sum()
    }

    pub fn count_features(&self) -> usize {
        self.get_feature_offset(self.categories.len())
    }

    pub fn build_batch(&self, users: &[UserNode]) -> GraphBatch {
        let mut features = LeafNodes::default();
        let mut tf_idf_weights = Vec::new();
        let mut structural = LeafNodes::default();
        for (user_index, &UserNode { side, account }) in users.iter().enumerate() {
            let first_slot = user_index * self.slots.len();
            for (category_index, category) in self.categories.iter().enumerate() {
                let terms = [&category.terms.sources, &category.terms.targets][side].row(account);
                let offset = self.get_feature_offset(category_index);
                let slots = std::iter::repeat_n(first_slot + category_index, terms.len());
                let rows = terms.iter().map(|term| (offset + term.id()) as u32);
                features.slots.extend(slots);
                features.rows.extend(rows);
                tf_idf_weights.extend(terms.iter().map(|term| term.weight()));
            }
            if let Some(nodes) = self.structural_nodes {
                for node in nodes.by_account[side].row(account) {
                    let slot_index = self.categories.len() + node.edge_type as usize;
                    structural.slots.push(first_slot + slot_index);
                    structural.rows.push(node.row);
                }
            }
        }
        let mut presence = vec![0.0; users.len() * self.slots.len()];
        for &slot in features.slots.iter().chain(&structural.slots) {
            presence[slot] = 1.0;
        }
        GraphBatch {
            user_count: users.len(),
            feature_nodes: features,
            tf_idf_weights,
            structural_nodes: structural,
            presence,
        }
    }
}
