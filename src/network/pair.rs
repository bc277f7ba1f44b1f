//! The two networks that are linked, and the profile columns that are compared.

use serde::{Deserialize, Serialize};

use super::{Column, Network, Source, Target, ValueType, infer_pair_type};

/// The indices of a source column and of the target column that holds the same kind of value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnPair {
    pub source: usize,
    pub target: usize,
    pub value_type: ValueType,
    /// False if a user chose the type, in which case an update keeps it.
    pub is_type_inferred: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Networks {
    pub source: Network<Source>,
    pub target: Network<Target>,
    pub paired_columns: Vec<ColumnPair>,
}

/// [`Networks`] as case formats 1 to 3 store them, without types.
#[derive(Deserialize)]
pub struct NetworksV3(Network<Source>, Network<Target>, Vec<[usize; 2]>);

impl From<NetworksV3> for Networks {
    fn from(NetworksV3(source, target, pairs): NetworksV3) -> Self {
        let create_pair = |[source_index, target_index]: [usize; 2]| ColumnPair {
            source: source_index,
            target: target_index,
            value_type: infer_pair_type([
                &source.columns[source_index],
                &target.columns[target_index],
            ]),
            is_type_inferred: true,
        };
        Self {
            paired_columns: pairs.into_iter().map(create_pair).collect(),
            source,
            target,
        }
    }
}

impl Networks {
    /// Whether each network has several types of edges.
    pub fn have_edge_types(&self) -> bool {
        self.source
            .graph
            .edge_types
            .len()
            .min(self.target.graph.edge_types.len())
            > 1
    }

    pub fn get_all_columns(&self) -> [&[Column]; 2] {
        [&self.source.columns, &self.target.columns]
    }

    /// `city`, or `city=town` where the column names differ.
    pub fn format_pair_name(&self, pair: ColumnPair) -> String {
        match self.get_columns(pair).map(|column| &column.name) {
            [source_name, target_name] if source_name == target_name => source_name.clone(),
            [source_name, target_name] => format!("{source_name}={target_name}"),
        }
    }

    pub fn get_columns(&self, pair: ColumnPair) -> [&Column; 2] {
        [
            &self.source.columns[pair.source],
            &self.target.columns[pair.target],
        ]
    }
}
