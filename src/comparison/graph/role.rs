//! Whether the types of the two accounts' edges correspond, whoever their neighbors are.

use serde::{Deserialize, Serialize};

use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, FeatureMatrix, Group, PairBatch,
};
use crate::util::error::Result;

#[derive(Serialize, Deserialize)]
pub struct RoleComparison;

impl Comparison for RoleComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        Ok(Vec::from_iter(
            context.networks.have_edge_types().then_some(Self),
        ))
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
        let source_role = statistics.source.edge_classes.get_role(batch.query.source);
        let rows = batch.targets.iter();
        let target_roles = rows.map(|&target| statistics.target.edge_classes.get_role(target));
        let has_data = target_roles
            .clone()
            .map(|role| !role.is_empty() && !source_role.is_empty());
        features.begin_part(Group::Structure, "role", has_data);
        let alignment = &batch.round.role_alignment;
        let means = target_roles.map(|role| alignment.compare_roles(source_role, role));
        features.push_agreements(
            ["mean PMI", "source PMI", "target PMI"],
            &Vec::from_iter(means),
        );
    }

    fn depends_on_matching(&self) -> bool {
        true
    }
}
