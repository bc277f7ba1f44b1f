//! The attention weights of one user, as a tree: expressions, their slots, and their top features.

use super::Hgan;
use super::graph::{GraphSchema, UserNode};
use crate::candidates::LinkageContext;
use crate::comparison::EvidenceKind;
use crate::model::Diagnostic;
use crate::model::neural::read_values;
use crate::util::error::Result;

const MAX_FEATURES_PER_CATEGORY: usize = 5;

pub fn describe_attention(
    model: &Hgan,
    context: LinkageContext,
    user: UserNode,
) -> Result<Diagnostic> {
    let schema = GraphSchema::new(context.index, model.structural_nodes.as_ref());
    let batch = schema.build_batch(&[user]);
    let output = model.weights.apply_attention(&batch);
    let feature_weights = output.feature_weights.map_or(Vec::new(), read_values);
    let mut expressions: Vec<Diagnostic> = EvidenceKind::ALL
        .iter()
        .zip(read_values(output.expression_weights))
        .map(|(kind, weight)| Diagnostic::new(kind.name(), (weight > 0.0).then_some(weight)))
        .collect();
    for (slot_index, slot_weight) in read_values(output.slot_weights).into_iter().enumerate() {
        if batch.presence[slot_index] == 0.0 {
            continue;
        }
        let slot = schema.slots[slot_index];
        let mut diagnostic = Diagnostic::new(slot.name, Some(slot_weight));
        if let Some(category) = schema.categories.get(slot_index) {
            let term_texts = category.find_term_texts(context.networks, user.side, user.account)?;
            let mut nodes: Vec<usize> = (0..feature_weights.len())
                .filter(|&node| batch.feature_nodes.slots[node] == slot_index)
                .collect();
            nodes.sort_by(|&a, &b| feature_weights[b].total_cmp(&feature_weights[a]));
            nodes.truncate(MAX_FEATURES_PER_CATEGORY);
            let offset = schema.get_feature_offset(slot_index);
            let features = nodes.into_iter().filter_map(|node| {
                let term_id = batch.feature_nodes.rows[node] as usize - offset;
                let (_, text) = term_texts.iter().find(|(id, _)| *id == term_id)?;
                Some(Diagnostic::new(text, Some(feature_weights[node])))
            });
            diagnostic.children.extend(features);
        }
        expressions[slot.expression as usize]
            .children
            .push(diagnostic);
    }
    let name = ["attention of the source", "attention of the target"][user.side];
    Ok(Diagnostic {
        children: expressions,
        ..Diagnostic::new(name, None)
    })
}
