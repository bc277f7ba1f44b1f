//! The fields that hold small counts: each by itself, and all of them as one vector.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, EvidenceKind, FeatureMatrix, Group, PairBatch,
    TermCategory,
};
use crate::index::{TermWeighting, TfIdfIndex, count_tokens, fast_log1p};
use crate::network::{Account, ColumnPair};
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;

const VECTOR_PART: &str = "all counts";

#[derive(Serialize, Deserialize)]
pub struct CountComparison {
    columns: Vec<ColumnPair>,
    field_names: Vec<String>,
    /// The sources', then the targets': a value for each field, or NaN if it is missing.
    vectors: [RaggedArray<f32>; 2],
    /// Each field's value as a term, so that agreement on a rare value weighs more.
    terms: TfIdfIndex,
}

impl Comparison for CountComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let columns = context.columns.iter().filter(|column| column.is_count);
        let numbers = Vec::from_iter(columns.clone().flat_map(|column| &column.numbers));
        let Some(first_column) = numbers.first() else {
            return Ok(Vec::new());
        };
        let vectors = [0, 1].map(|side| {
            let mut vectors = RaggedArray::default();
            for row in 0..first_column.0[side].len() {
                vectors.push(numbers.iter().map(|column| column.0[side][row] as f32));
            }
            vectors
        });
        let count_side = |vectors: &RaggedArray<f32>| {
            let tokenize = |_: &mut (), row, tokens: &mut Vec<u64>| {
                let present = (0..).zip(vectors.row(row)).filter(|(_, v)| !v.is_nan());
                tokens.extend(present.map(|(seed, v)| xxh3_64_with_seed(&v.to_le_bytes(), seed)));
                if !tokens.is_empty() {
                    // One more term stands for the whole vector.
                    tokens.push(xxh3_64(bytemuck::cast_slice(tokens)));
                }
                Ok(())
            };
            count_tokens(vectors.row_count(), context.progress, || (), tokenize)
        };
        let counts = [count_side(&vectors[0])?, count_side(&vectors[1])?];
        Ok(vec![Self {
            columns: columns.clone().map(|column| column.pair).collect(),
            field_names: columns.map(|column| column.name.clone()).collect(),
            terms: TfIdfIndex::build(counts, TermWeighting::PROFILE, context.progress)?,
            vectors,
        }])
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        buffers: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let source = batch.query.source;
        let source_vector = self.vectors[0].row(source.index());
        let rows = batch.targets.iter().map(|target| target.index());
        let target_vectors = self.vectors[1].gather_rows(rows);
        let mut differences = Vec::with_capacity(target_vectors.len());
        for (field, name) in self.field_names.iter().enumerate() {
            let target_values = target_vectors.iter().map(|vector| vector[field]);
            differences.clear();
            let source_value = source_vector[field];
            differences.extend(target_values.map(|value| (value - source_value).abs()));
            features.begin_part(
                Group::Profile,
                name,
                differences.iter().map(|d| !d.is_nan()),
            );
            features.push_agreement("closeness", differences.iter().map(|d| 1.0 / (1.0 + d)));
        }

        let sum_pair = |target_vector| VectorSums::compute(source_vector, target_vector);
        let sums = Vec::from_iter(target_vectors.iter().copied().map(sum_pair));
        let has_data = sums.iter().map(|sums| sums.field_count > 0.0);
        features.begin_part(Group::Profile, VECTOR_PART, has_data);
        let cosines = self
            .terms
            .compute_cosines(source, batch.targets, &mut buffers.dense_weights);
        features.push_similarity("value cosine", cosines.into_iter());
        features.push_similarity("vector cosine", sums.iter().map(VectorSums::compute_cosine));
        let to_row = |sums: &VectorSums| {
            [
                sums.field_count / source_vector.len() as f32,
                fast_log1p(sums.shared),
                -fast_log1p(sums.source_surplus),
                -fast_log1p(sums.target_surplus),
            ]
        };
        features.push_agreements(
            [
                "compared share",
                "shared count",
                "negated source surplus",
                "negated target surplus",
            ],
            &Vec::from_iter(sums.iter().map(to_row)),
        );
    }

    fn get_term_category(&self) -> Option<TermCategory<'_>> {
        Some(TermCategory {
            kind: EvidenceKind::Profile,
            name: VECTOR_PART,
            terms: &self.terms,
            is_blocking: true,
            columns: &self.columns,
            folded_values: None,
        })
    }
}

/// Sums over the fields that both accounts have.
#[derive(Default)]
struct VectorSums {
    field_count: f32,
    shared: f32,
    source_surplus: f32,
    target_surplus: f32,
    dot_product: f64,
    source_square: f64,
    target_square: f64,
}

impl VectorSums {
    fn compute(source_vector: &[f32], target_vector: &[f32]) -> Self {
        let mut sums = Self::default();
        let pairs = source_vector.iter().zip(target_vector);
        for (&source, &target) in pairs.filter(|&(a, b)| !(a + b).is_nan()) {
            let shared = source.min(target);
            sums.field_count += 1.0;
            sums.shared += shared;
            sums.source_surplus += source - shared;
            sums.target_surplus += target - shared;
            sums.dot_product += f64::from(source) * f64::from(target);
            sums.source_square += f64::from(source).powi(2);
            sums.target_square += f64::from(target).powi(2);
        }
        sums
    }

    /// NaN, which reads as missing, if either vector is zero.
    fn compute_cosine(&self) -> f32 {
        (self.dot_product / (self.source_square * self.target_square).sqrt()) as f32
    }
}
