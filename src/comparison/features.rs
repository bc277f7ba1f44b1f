//! The features of one source against each of its candidates, grouped into named parts.

use serde::{Deserialize, Serialize};

use super::{Group, TargetTopTwo, TargetTopTwoBuilder};
use crate::network::{Source, Target};
use crate::util::arrays::raw;

/// The names of one part and of its features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartSchema {
    pub group: Group,
    pub name: String,
    /// The first is the part's main similarity.
    pub features: Vec<FeatureSchema>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureSchema {
    pub name: String,
    /// Whether a higher value must never lower the part's contribution.
    pub is_monotonic: bool,
}

/// A row for each candidate and a column for each feature. Its allocations are reused.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FeatureMatrix {
    row_count: usize,
    column_count: usize,
    /// Column-major.
    #[serde(with = "raw")]
    values: Vec<f32>,
    part_groups: Vec<Group>,
    /// For each part and row, the factor on the part's contribution, or NaN for missing data.
    #[serde(with = "raw")]
    gates: Vec<f32>,
    /// The columns that are followed by their two margins.
    similarity_columns: Vec<usize>,
    /// Names are recorded only while this is `Some`, which keeps allocations out of scoring.
    #[serde(skip)]
    schema: Option<Vec<PartSchema>>,
}

impl FeatureMatrix {
    /// The names of the parts and features that `extract` appends.
    pub fn record_schema(extract: impl FnOnce(&mut Self)) -> Vec<PartSchema> {
        let mut matrix = Self {
            schema: Some(Vec::new()),
            ..Self::default()
        };
        extract(&mut matrix);
        matrix.schema.unwrap_or_default()
    }

    pub fn reset(&mut self, row_count: usize) {
        self.row_count = row_count;
        self.column_count = 0;
        self.values.clear();
        self.part_groups.clear();
        self.gates.clear();
        self.similarity_columns.clear();
    }

    /// Starts a part, to which the next features belong. It contributes 0 to a row without data.
    pub fn begin_part(&mut self, group: Group, name: &str, has_data: impl Iterator<Item = bool>) {
        self.begin_gated_part(group, name, has_data.map(|flag| flag.then_some(1.0)));
    }

    /// Starts a part whose contribution is multiplied by each row's gate. `None` is missing data.
    pub fn begin_gated_part(
        &mut self,
        group: Group,
        name: &str,
        gates: impl Iterator<Item = Option<f32>>,
    ) {
        self.part_groups.push(group);
        self.gates
            .extend(gates.map(|gate| gate.unwrap_or(f32::NAN)));
        if let Some(schema) = &mut self.schema {
            schema.push(PartSchema {
                group,
                name: name.into(),
                features: Vec::new(),
            });
        }
    }

    /// Appends a column that can affect the contribution in either direction. NaN is stored as 0.
    pub fn push_feature(&mut self, name: &str, values: impl Iterator<Item = f32>) {
        self.push_column(name, false, values);
    }

    /// Appends a column that is higher for more alike accounts, and so never lowers the contribution.
    /// Without that constraint, correlated parts can learn to offset each other.
    pub fn push_agreement(&mut self, name: &str, values: impl Iterator<Item = f32>) {
        self.push_column(name, true, values);
    }

    /// Calls [`Self::push_agreement`] for each of `names`.
    pub fn push_agreements<const N: usize>(&mut self, names: [&str; N], rows: &[[f32; N]]) {
        for (column, name) in names.into_iter().enumerate() {
            self.push_agreement(name, rows.iter().map(|row| row[column]));
        }
    }

    fn push_column(&mut self, name: &str, is_monotonic: bool, values: impl Iterator<Item = f32>) {
        let replace_nan = |value: f32| if value.is_nan() { 0.0 } else { value };
        self.values.extend(values.map(replace_nan));
        self.finish_column(name, "", is_monotonic);
    }

    /// Appends an agreement, NaN where it is missing, and two columns for its margins, which
    /// [`Self::compute_margins`] fills.
    pub fn push_similarity(&mut self, name: &str, similarities: impl Iterator<Item = f32>) {
        self.similarity_columns.push(self.column_count);
        self.values.extend(similarities);
        self.finish_column(name, "", true);
        for suffix in [" margin over other targets", " margin over other sources"] {
            self.values.extend(std::iter::repeat_n(0.0, self.row_count));
            self.finish_column(name, suffix, true);
        }
    }

    fn finish_column(&mut self, name: &str, suffix: &str, is_monotonic: bool) {
        self.column_count += 1;
        debug_assert_eq!(self.values.len(), self.column_count * self.row_count);
        if let Some([.., part]) = self.schema.as_deref_mut() {
            let name = [name, suffix].concat();
            part.features.push(FeatureSchema { name, is_monotonic });
        }
    }

    /// Computes each similarity's margin over the source's best other candidate, and over the
    /// target's best other source. Only the first `candidate_count` rows count as candidates.
    pub fn compute_margins(
        &mut self,
        source: Source,
        targets: &[Target],
        candidate_count: usize,
        target_top_two: &TargetTopTwo,
    ) {
        let row_count = self.row_count;
        for (slot, column) in self.similarity_columns.iter().enumerate() {
            let (values, margins) = self.values[column * row_count..].split_at_mut(row_count);
            let mut best = 0f32;
            let mut second = 0f32;
            for &value in values[..candidate_count].iter().filter(|v| !v.is_nan()) {
                second = second.max(best.min(value));
                best = best.max(value);
            }
            for (row, value) in values.iter_mut().enumerate() {
                if value.is_nan() {
                    *value = 0.0;
                    continue;
                }
                let is_best = row < candidate_count && *value >= best;
                margins[row] = *value - if is_best { second } else { best };
                margins[row_count + row] =
                    *value - target_top_two.get_best_other(targets[row], slot, source);
            }
        }
    }

    /// Inserts the similarities of `source`, for the margins of the next round.
    pub fn record_similarities(
        &self,
        source: Source,
        targets: &[Target],
        builder: &TargetTopTwoBuilder,
    ) {
        for (row, &target) in targets.iter().enumerate() {
            for (slot, &column) in self.similarity_columns.iter().enumerate() {
                builder.insert(target, slot, source, self.get_value(column, row));
            }
        }
    }

    /// A copy of `rows`, in that order. The matrix must have at least one row.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        let select = |table: &[f32]| {
            let mut selected = Vec::with_capacity(table.len() / self.row_count * rows.len());
            for column in table.chunks(self.row_count) {
                selected.extend(rows.iter().map(|&row| column[row]));
            }
            selected
        };
        Self {
            row_count: rows.len(),
            column_count: self.column_count,
            values: select(&self.values),
            part_groups: self.part_groups.clone(),
            gates: select(&self.gates),
            similarity_columns: self.similarity_columns.clone(),
            schema: None,
        }
    }

    /// Marks every part of `group` as missing in every row.
    pub fn mask_group(&mut self, group: Group) {
        for (part, _) in (0..).zip(&self.part_groups).filter(|(_, g)| **g == group) {
            self.gates[part * self.row_count..][..self.row_count].fill(f32::NAN);
        }
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    pub fn similarity_count(&self) -> usize {
        self.similarity_columns.len()
    }

    #[inline]
    pub fn get_value(&self, column: usize, row: usize) -> f32 {
        self.values[column * self.row_count + row]
    }

    /// `None` where `part` has no data.
    #[inline]
    pub fn get_gate(&self, part: usize, row: usize) -> Option<f32> {
        Some(self.gates[part * self.row_count + row]).filter(|gate| !gate.is_nan())
    }

    /// `N` values of `column` from `first_row` on. Lanes past the last row are unspecified.
    #[inline]
    pub fn load_values<const N: usize>(&self, column: usize, first_row: usize) -> [f32; N] {
        load_lanes(&self.values[column * self.row_count + first_row..])
    }

    /// As [`Self::load_values`], for the gates of `part`.
    #[inline]
    pub fn load_gates<const N: usize>(&self, part: usize, first_row: usize) -> [f32; N] {
        load_lanes(&self.gates[part * self.row_count + first_row..])
    }
}

/// Both branches give a reference, so that the copy compiles to one vector load.
#[inline]
fn load_lanes<const N: usize>(values: &[f32]) -> [f32; N] {
    let mut padded = [0.0; N];
    let lanes = match values.first_chunk() {
        Some(lanes) => lanes,
        None => {
            padded[..values.len()].copy_from_slice(values);
            &padded
        }
    };
    *lanes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Account;

    #[test]
    fn margins_compare_with_the_best_other_target_and_source() {
        let [source, other_source] = [0, 1].map(Source::from_index);
        let targets = [0, 1, 2, 3].map(Target::from_index);
        let builder = TargetTopTwoBuilder::new(4, 1);
        builder.insert(targets[0], 0, source, 0.75);
        builder.insert(targets[0], 0, other_source, 0.625);
        let mut features = FeatureMatrix::default();
        features.reset(4);
        features.push_similarity("cosine", [0.75, 0.25, f32::NAN, 1.0].into_iter());
        // The last target is not a candidate, so it changes no other row.
        features.compute_margins(source, &targets, 3, &builder.finish());
        assert_eq!(features.load_values(0, 0), [0.75, 0.25, 0.0, 1.0]);
        assert_eq!(features.load_values(1, 0), [0.5, -0.5, 0.0, 0.25]);
        assert_eq!(features.load_values(2, 0), [0.125, 0.25, 0.0, 1.0]);
    }
}
