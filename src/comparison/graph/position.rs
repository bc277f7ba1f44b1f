//! The position of each account in its graph: its diffusion embeddings and degree statistics.

use serde::{Deserialize, Serialize};

use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, FeatureMatrix, Group, PairBatch,
};
use crate::matching::compute_embedding_cosines;
use crate::network::{Account, Target};
use crate::util::error::Result;

#[derive(Serialize, Deserialize)]
pub struct PositionComparison;

impl Comparison for PositionComparison {
    fn build(_: &BuildContext) -> Result<Vec<Self>> {
        Ok(vec![Self])
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        _: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let Some(statistics) = batch.query.statistics else {
            return;
        };
        let embeddings = &batch.round.embeddings;
        let source = &embeddings.sources[batch.query.source.index()];
        let targets = || batch.targets.iter().map(|t| &embeddings.targets[t.index()]);
        let has_data = targets().map(|target| source.is_reached() && target.is_reached());
        features.begin_part(Group::Structure, "position", has_data);
        let cosines = compute_embedding_cosines(&source.two_hops, targets().map(|t| &t.two_hops));
        features.push_similarity("two-hop cosine", cosines.into_iter());
        let three_hops = targets().map(|target| &target.three_hops);
        let cosines = compute_embedding_cosines(&source.three_hops, three_hops);
        features.push_feature("three-hop cosine", cosines.into_iter());

        let source = statistics.source.get_node(batch.query.source);
        let compare_degrees = |&target: &Target| {
            let target = statistics.target.get_node(target);
            [
                source.log_degree,
                target.log_degree,
                (source.log_degree - target.log_degree).abs(),
                (source.log_two_hop_count - target.log_two_hop_count).abs(),
                (source.mean_neighbor_log_degree - target.mean_neighbor_log_degree).abs(),
            ]
        };
        let names = [
            "source degree",
            "target degree",
            "degree difference",
            "two-hop count difference",
            "neighbor degree difference",
        ];
        let rows = Vec::from_iter(batch.targets.iter().map(compare_degrees));
        for (column, name) in names.into_iter().enumerate() {
            features.push_feature(name, rows.iter().map(|row| row[column]));
        }
    }

    fn depends_on_matching(&self) -> bool {
        true
    }
}
