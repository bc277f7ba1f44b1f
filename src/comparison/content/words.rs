//! The words of each account's posts: their TF-IDF cosine, and the topics that they imply.

use serde::{Deserialize, Serialize};

use super::post_index::PostIndex;
use super::push_weighted_cosines;
use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, EvidenceKind, FeatureMatrix, Group, PairBatch,
    PairDetails, TermCategory,
};
use crate::index::{PostTermKind, QuantizedVectors, TermWeight, compute_topic_vectors, fast_log1p};
use crate::network::{Networks, Source, Target};
use crate::util::error::Result;

const MAX_WORDS_PER_ACCOUNT: usize = 512;
/// Document frequencies at these powers of the number of accounts separate four rarity bands.
const BAND_EXPONENTS: [f32; 3] = [0.56, 0.41, 0.28];

#[derive(Serialize, Deserialize)]
pub struct WordComparison {
    index: PostIndex,
    /// The first term id of each rarity band.
    band_starts: [i32; 4],
    topics: Option<QuantizedVectors>,
}

impl Comparison for WordComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let index = PostIndex::build(context, PostTermKind::Words, MAX_WORDS_PER_ACCOUNT)?;
        let [second, third, rarest] = BAND_EXPONENTS.map(|e| index.terms.count_frequent_terms(e));
        Ok(vec![Self {
            topics: compute_topic_vectors(&index.terms, rarest, context.progress)?,
            band_starts: [0, second, third, rarest].map(|id| id as i32),
            index,
        }])
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        buffers: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let source = batch.query.source;
        let band_starts = self.band_starts;
        // Each sum covers its band and the rarer ones, so the first is the cosine.
        let sum_bands = |terms: &[TermWeight], source_weights: &[f32]| -> [f32; 4] {
            let add_term = |sums: &mut [f32; 4], term: &TermWeight| {
                let product = term.weight() * source_weights[term.id()];
                for band in 0..4 {
                    let is_in_band = term.id() as i32 >= band_starts[band];
                    sums[band] += if is_in_band { product } else { 0.0 };
                }
            };
            // Two accumulators break the dependency between consecutive additions.
            let (pairs, remainder) = terms.as_chunks::<2>();
            let [mut even_sums, mut odd_sums] = [[0f32; 4]; 2];
            for [even, odd] in pairs {
                add_term(&mut even_sums, even);
                add_term(&mut odd_sums, odd);
            }
            remainder
                .iter()
                .for_each(|term| add_term(&mut even_sums, term));
            std::array::from_fn(|band| even_sums[band] + odd_sums[band])
        };
        let dense_weights = &mut buffers.dense_weights;
        let missing = [f32::NAN; 4];
        let sums =
            self.index
                .terms
                .map_targets(source, batch.targets, dense_weights, missing, sum_bands);
        let cosines = sums.iter().map(|sums| sums[0]);
        let gates = self.index.compute_gates(batch, cosines.clone());
        features.begin_gated_part(Group::Content, self.index.kind.name(), gates);
        features.push_similarity("cosine", cosines);
        for (band, name) in (1..).zip(["uncommon words", "rare words", "rarest words"]) {
            let get_band = |sums: &[f32; 4]| sums[band] - sums.get(band + 1).unwrap_or(&0.0);
            let values = sums.iter().map(|sums| 3.0 * get_band(sums).max(0.0).sqrt());
            features.push_agreement(name, values);
        }
        // The same cosine is weaker evidence if the accounts have few words.
        let sizes = Vec::from_iter(
            self.index
                .count_terms(batch)
                .map(|counts| counts.map(fast_log1p)),
        );
        features.push_feature("source word count", sizes.iter().map(|sizes| sizes[0]));
        features.push_feature("target word count", sizes.iter().map(|sizes| sizes[1]));

        if let Some(topics) = &self.topics {
            let cosines = topics.compute_cosines(source, batch.targets);
            let gates = self.index.compute_gates(batch, cosines.iter().copied());
            features.begin_gated_part(Group::Content, "topics", gates);
            push_weighted_cosines(&cosines, sizes.iter().map(|&[a, b]| a.min(b)), features);
        }
    }

    fn get_term_category(&self) -> Option<TermCategory<'_>> {
        Some(TermCategory {
            kind: EvidenceKind::Content,
            name: self.index.kind.name(),
            terms: &self.index.terms,
            is_blocking: true,
            columns: &[],
            folded_values: None,
        })
    }

    fn describe_pair(
        &self,
        networks: &Networks,
        source: Source,
        target: Target,
        details: &mut PairDetails,
    ) -> Result<()> {
        details.rare_words = self.index.list_shared_terms(networks, source, target)?;
        Ok(())
    }
}
