//! All text fields as one document, which finds a value that is in another field on one side.

use serde::{Deserialize, Serialize};

use super::{build_tfidf_index, list_text_columns, push_shared_weights};
use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, EvidenceKind, FeatureMatrix, Group, PairBatch,
    TermCategory,
};
use crate::index::{TfIdfIndex, push_ngram_tokens};
use crate::network::{Account, ColumnPair};
use crate::util::arrays::Array;
use crate::util::error::Result;

const PART: &str = "all fields";

#[derive(Serialize, Deserialize)]
pub struct AllFieldsComparison {
    columns: Vec<ColumnPair>,
    ngrams: TfIdfIndex,
    /// For each source, then each target, a bit for each field that has a value, modulo 64.
    field_masks: [Array<u64>; 2],
}

impl Comparison for AllFieldsComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let columns = list_text_columns(context);
        if columns.len() < 2 {
            return Ok(Vec::new());
        }
        let values = Vec::from_iter(columns.iter().map(|column| column.folded_values.each_ref()));
        let compute_masks = |side: usize| {
            let compute_mask = |row: usize| {
                let filled = (0..values.len())
                    .filter(|&field| !values[field][side].get_bytes(row).is_empty());
                filled.fold(0, |mask, field| mask | 1 << (field % 64))
            };
            (0..values[0][side].row_count()).map(compute_mask).collect()
        };
        Ok(vec![Self {
            field_masks: [0, 1].map(compute_masks),
            columns: columns.iter().map(|column| column.pair).collect(),
            ngrams: build_tfidf_index(&values, push_ngram_tokens, context.progress)?,
        }])
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        buffers: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let dense_weights = &mut buffers.dense_weights;
        let cosines = self
            .ngrams
            .compute_cosines(batch.query.source, batch.targets, dense_weights);
        // Profiles without a field in common are missing data, not a disagreement.
        let [source_masks, target_masks] = &self.field_masks;
        let source_mask = source_masks[batch.query.source.index()];
        let common_masks = batch
            .targets
            .iter()
            .map(|t| source_mask & target_masks[t.index()]);
        features.begin_part(
            Group::Profile,
            PART,
            common_masks.clone().map(|mask| mask != 0),
        );
        features.push_similarity("n-gram cosine", cosines.iter().copied());
        push_shared_weights(&self.ngrams, batch, &cosines, features);
        features.push_feature(
            "common field count",
            common_masks.map(|mask| mask.count_ones() as f32),
        );
    }

    fn get_term_category(&self) -> Option<TermCategory<'_>> {
        Some(TermCategory {
            kind: EvidenceKind::Profile,
            name: PART,
            terms: &self.ngrams,
            is_blocking: true,
            columns: &self.columns,
            folded_values: None,
        })
    }
}
