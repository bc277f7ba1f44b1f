//! The hours of the day at which each account posts.

use serde::{Deserialize, Serialize};

use super::PostHistograms;
use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, FeatureMatrix, Group, PairBatch, PairDetails,
    PartValues,
};
use crate::index::{VECTOR_WIDTH, Vector, sample_posts};
use crate::network::{Account, Networks, Post, Posts, Source, Target};
use crate::util::error::Result;

const PART: &str = "hours";
/// The weights with which a post counts for its own hour and the two on either side.
const KERNEL: [f32; 5] = [1.0, 2.0, 3.0, 2.0, 1.0];

#[derive(Serialize, Deserialize)]
pub struct HourComparison(PostHistograms);

impl Comparison for HourComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let histograms = PostHistograms::build(context, compute_hour_histogram)?;
        Ok(Vec::from_iter(histograms.map(Self)))
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        _: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        self.0.extract_features(PART, batch, features);
    }

    fn describe_pair(
        &self,
        networks: &Networks,
        source: Source,
        target: Target,
        details: &mut PairDetails,
    ) -> Result<()> {
        let describe_peak = |posts: &Posts, row: usize| -> Result<String> {
            let histogram = compute_hour_histogram(&posts.create_reader().read_posts(row)?);
            let hours = (0..24).filter(|&hour| histogram[hour] > 0.0);
            let peak = hours.max_by(|&a, &b| histogram[a].total_cmp(&histogram[b]));
            Ok(peak.map_or(String::new(), |hour| format!("peak {hour:02}:00")))
        };
        details.values.push(PartValues {
            group: Group::Content,
            part: PART,
            source: describe_peak(&networks.source.posts, source.index())?,
            target: describe_peak(&networks.target.posts, target.index())?,
        });
        Ok(())
    }
}

/// The square root of each hour's smoothed share of the posts.
fn compute_hour_histogram(posts: &[Post]) -> Vector {
    let mut histogram = [0f32; VECTOR_WIDTH];
    for hour in sample_posts(posts).filter_map(Post::parse_hour) {
        for (offset, weight) in (24 - KERNEL.len() / 2..).zip(KERNEL) {
            histogram[(hour + offset) % 24] += weight;
        }
    }
    let total = histogram.iter().sum::<f32>().max(1.0);
    histogram.map(|count| (count / total).sqrt())
}
