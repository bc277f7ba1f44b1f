//! The phrases, links, hashtags and mentions in each account's posts, each kind as its own part.

use serde::{Deserialize, Serialize};

use super::post_index::PostIndex;
use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, FeatureMatrix, Group, PairBatch, PairDetails,
};
use crate::index::{PostTermKind, fast_log1p, list_distinct_terms};
use crate::network::{Networks, Source, Target};
use crate::util::error::Result;

const KINDS: [PostTermKind; 4] = [
    PostTermKind::Phrases,
    PostTermKind::Links,
    PostTermKind::Hashtags,
    PostTermKind::Mentions,
];
const MAX_TERMS_PER_ACCOUNT: usize = 128;
/// Fewer accounts with such a term would give too few links to learn its weight from.
const MIN_ACCOUNT_SHARE: f32 = 0.05;
/// In a shorter text word pairs seldom recur, and add nothing to the words.
const MIN_WORD_COUNT_FOR_PHRASES: usize = 100;
const SAMPLED_ACCOUNT_COUNT: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct TermComparison(PostIndex);

impl Comparison for TermComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let mut comparisons = Vec::new();
        let has_long_text = measure_median_word_count(context)? >= MIN_WORD_COUNT_FOR_PHRASES;
        let is_useful = |&kind: &PostTermKind| kind != PostTermKind::Phrases || has_long_text;
        for kind in KINDS.into_iter().filter(is_useful) {
            let index = PostIndex::build(context, kind, MAX_TERMS_PER_ACCOUNT)?;
            let is_common = [&index.terms.sources, &index.terms.targets].map(|side| {
                let account_count = side.iter().filter(|terms| !terms.is_empty()).count();
                account_count as f32 >= MIN_ACCOUNT_SHARE * side.row_count() as f32
            });
            comparisons.extend((is_common == [true; 2]).then_some(Self(index)));
        }
        Ok(comparisons)
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        buffers: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let PostIndex { kind, terms, .. } = &self.0;
        let dense_weights = &mut buffers.dense_weights;
        let cosines = terms.compute_cosines(batch.query.source, batch.targets, dense_weights);
        let gates = self.0.compute_gates(batch, cosines.iter().copied());
        features.begin_gated_part(Group::Content, kind.name(), gates);
        features.push_similarity("root cosine", cosines.iter().map(|cosine| cosine.sqrt()));
        let counts = self.0.count_terms(batch);
        features.push_feature("term count", counts.map(|[a, b]| fast_log1p(a.min(b))));
    }

    fn describe_pair(
        &self,
        networks: &Networks,
        source: Source,
        target: Target,
        details: &mut PairDetails,
    ) -> Result<()> {
        let terms = self.0.list_shared_terms(networks, source, target)?;
        details.shared_terms.push((self.0.kind, terms));
        Ok(())
    }
}

/// The distinct words of the median source that has any, from a sample.
fn measure_median_word_count(context: &BuildContext) -> Result<usize> {
    let network = &context.networks.source;
    let mut counts = Vec::new();
    for row in (0..network.row_count()).step_by(network.row_count().div_ceil(SAMPLED_ACCOUNT_COUNT))
    {
        counts.push(list_distinct_terms(&network.posts, row, PostTermKind::Words)?.len());
    }
    counts.retain(|&count| count > 0);
    counts.sort_unstable();
    Ok(counts.get(counts.len() / 2).copied().unwrap_or(0))
}
