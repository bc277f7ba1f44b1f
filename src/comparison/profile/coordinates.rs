//! A field of latitudes and longitudes, compared by the distance between them.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{ProfileColumn, build_tfidf_index};
use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, EvidenceKind, FeatureMatrix, Group, PairBatch,
    TermCategory,
};
use crate::index::{TfIdfIndex, fast_log1p};
use crate::network::{Account, ColumnPair, ValueType, parse_coordinates};
use crate::util::arrays::Array;
use crate::util::error::Result;

const EARTH_RADIUS_KILOMETERS: f32 = 6371.0;
/// The edge lengths of the grids for blocking, in kilometers. Their boundaries seldom coincide.
const CELL_SIZES: [f32; 7] = [0.05, 0.3, 1.3, 3.7, 11.0, 31.0, 97.0];

/// In kilometers from the center of the Earth, which has no special case at a pole or the date line.
type Position = [f32; 3];

#[derive(Serialize, Deserialize)]
pub struct CoordinateComparison {
    name: String,
    columns: ColumnPair,
    /// The sources', then the targets'. NaN is missing.
    positions: [Array<Position>; 2],
    cells: TfIdfIndex,
}

impl Comparison for CoordinateComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let build_field = |column: &ProfileColumn| {
            let values = column.known_values.each_ref();
            let to_position = |text| parse_position(text).unwrap_or([f32::NAN; 3]);
            Ok(Self {
                name: column.name.clone(),
                columns: column.pair,
                positions: values.map(|side| side.iter().map(to_position).collect()),
                cells: build_tfidf_index(&[values], push_cell_tokens, context.progress)?,
            })
        };
        let columns = context.columns.iter();
        let columns = columns.filter(|column| column.pair.value_type == ValueType::Coordinates);
        columns.map(build_field).collect()
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        _: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let source = self.positions[0][batch.query.source.index()];
        let distances = Vec::from_iter(batch.targets.iter().map(|target| {
            let axes = source.iter().zip(self.positions[1][target.index()]);
            axes.map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
        }));
        features.begin_part(
            Group::Profile,
            &self.name,
            distances.iter().map(|d| !d.is_nan()),
        );
        let closenesses = distances
            .iter()
            .map(|distance| 1.0 / (1.0 + distance.sqrt()));
        features.push_similarity("closeness", closenesses);
        let logarithms = distances
            .iter()
            .map(|distance| -fast_log1p(10.0 * distance));
        features.push_agreement("negated logarithmic distance", logarithms);
    }

    fn get_term_category(&self) -> Option<TermCategory<'_>> {
        Some(TermCategory {
            kind: EvidenceKind::Profile,
            name: &self.name,
            terms: &self.cells,
            is_blocking: true,
            columns: std::slice::from_ref(&self.columns),
            folded_values: None,
        })
    }
}

fn parse_position(text: &str) -> Option<Position> {
    let [latitude, longitude] = parse_coordinates(text)?.map(f32::to_radians);
    let direction = [
        latitude.cos() * longitude.cos(),
        latitude.cos() * longitude.sin(),
        latitude.sin(),
    ];
    Some(direction.map(|axis| EARTH_RADIUS_KILOMETERS * axis))
}

fn push_cell_tokens(text: &str, tokens: &mut Vec<u64>) {
    if let Some(position) = parse_position(text) {
        tokens.extend(CELL_SIZES.map(|size| {
            let [x, y, z] = position.map(|axis| (axis / size).floor());
            xxh3_64(bytemuck::bytes_of(&[size, x, y, z]))
        }));
    }
}
