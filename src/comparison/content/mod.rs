//! Comparisons of posts.

pub mod activity;
pub mod hours;
pub mod post_index;
pub mod style;
pub mod terms;
pub mod words;

use serde::{Deserialize, Serialize};

use super::{BuildContext, FeatureMatrix, Group, PairBatch};
use crate::index::{QuantizedVectors, Vector, fast_log1p, map_posts};
use crate::network::{Account, Post};
use crate::util::arrays::Array;
use crate::util::error::Result;

/// A histogram of each account's posts, compared by cosine.
#[derive(Serialize, Deserialize)]
struct PostHistograms {
    vectors: QuantizedVectors,
    /// The sources', then the targets'. A histogram of few posts is weak evidence.
    log_post_counts: [Array<f32>; 2],
}

impl PostHistograms {
    /// `None` unless `compute_histogram` gives a non-zero vector in both networks.
    fn build(
        context: &BuildContext,
        compute_histogram: fn(&[Post]) -> Vector,
    ) -> Result<Option<Self>> {
        let summaries = map_posts(context.networks, context.progress, |posts| {
            (compute_histogram(posts), fast_log1p(posts.len() as f32))
        })?;
        let [(sources, source_counts), (targets, target_counts)] =
            summaries.map(|side| -> (Vec<_>, Vec<_>) { side.into_iter().unzip() });
        Ok(
            QuantizedVectors::build(&sources, &targets).map(|vectors| Self {
                vectors,
                log_post_counts: [source_counts.into(), target_counts.into()],
            }),
        )
    }

    fn extract_features(&self, part: &str, batch: &PairBatch, features: &mut FeatureMatrix) {
        let source = batch.query.source;
        let cosines = self.vectors.compute_cosines(source, batch.targets);
        features.begin_part(Group::Content, part, cosines.iter().map(|c| !c.is_nan()));
        let [source_counts, target_counts] = &self.log_post_counts;
        let source_count = source_counts[source.index()];
        let counts = batch
            .targets
            .iter()
            .map(|t| source_count.min(target_counts[t.index()]));
        push_weighted_cosines(&cosines, counts, features);
    }
}

/// Appends a cosine, and its product with the logarithm of the smaller sample size.
fn push_weighted_cosines(
    cosines: &[f32],
    log_sample_sizes: impl Iterator<Item = f32>,
    features: &mut FeatureMatrix,
) {
    features.push_agreement("cosine", cosines.iter().copied());
    let weighted = log_sample_sizes
        .zip(cosines)
        .map(|(size, cosine)| size * cosine);
    features.push_agreement("cosine times sample size", weighted);
}
