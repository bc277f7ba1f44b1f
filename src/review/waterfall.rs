//! A pair's contributions, prepared for display as a table and as a waterfall chart.

use crate::model::{Contributions, PartContribution};

/// The values are rounded to two decimals by the largest remainder method, so that the displayed
/// parts sum to their group, and the displayed rows to the log-odds.
#[derive(Clone, Debug, PartialEq)]
pub struct Waterfall {
    /// The prior, each group, and the competition.
    pub rows: Vec<WaterfallRow>,
    /// Its bar runs from zero to the end of the last row.
    pub log_odds: WaterfallRow,
    /// The position of zero, on the scale of [`WaterfallRow::bar`].
    pub zero_position: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WaterfallRow {
    pub name: String,
    /// `None` is missing data.
    pub value: Option<f64>,
    /// The start and the end, as fractions of the range that the cumulative sum covers.
    pub bar: [f64; 2],
    /// Empty unless the row is a group with several parts, or with one that has its own name.
    pub parts: Vec<WaterfallRow>,
}

impl Waterfall {
    pub fn new(contributions: &Contributions, parts: &[PartContribution]) -> Self {
        let total = (contributions.log_odds() * 100.0).round();
        let mut rows = build_rows(Vec::from_iter(contributions.iter_named()), total, 0.0);
        for row in &mut rows {
            let group_parts = parts.iter().filter(|part| part.group == row.name);
            let values = Vec::from_iter(group_parts.map(|part| (part.name.as_str(), part.value)));
            if !matches!(values[..], [(name, _)] if name == row.name) {
                let hundredths = (row.value.unwrap_or(0.0) * 100.0).round();
                row.parts = build_rows(values, hundredths, row.bar[0]);
            }
        }
        let all_rows = rows.iter().flat_map(|row| row.parts.iter().chain([row]));
        let sums = all_rows.map(|row| row.bar[1]);
        let minimum = sums.clone().fold(-1.0, f64::min);
        let maximum = sums.fold(1.0, f64::max);
        let normalize = |sum: f64| (sum - minimum) / (maximum - minimum);
        for row in &mut rows {
            row.bar = row.bar.map(normalize);
            for part in &mut row.parts {
                part.bar = part.bar.map(normalize);
            }
        }
        Self {
            rows,
            log_odds: WaterfallRow {
                name: "log-odds".into(),
                value: Some(total / 100.0),
                bar: [0.0, contributions.log_odds()].map(normalize),
                parts: Vec::new(),
            },
            zero_position: normalize(0.0),
        }
    }

    /// The displayed value of a part. The outer `None` is a part that the model does not have.
    pub fn find_part_value(&self, group: &str, name: &str) -> Option<Option<f64>> {
        let row = self.rows.iter().find(|row| row.name == group)?;
        Some(row.parts.iter().find(|part| part.name == name)?.value)
    }
}

/// Rows whose values sum to `total_hundredths`, with unnormalized bars from `start` on.
fn build_rows(
    values: Vec<(&str, Option<f64>)>,
    total_hundredths: f64,
    mut start: f64,
) -> Vec<WaterfallRow> {
    let exact = Vec::from_iter(values.iter().map(|(_, value)| value.unwrap_or(0.0) * 100.0));
    let mut rounded = Vec::from_iter(exact.iter().map(|value| value.round()));
    let residual = total_hundredths - rounded.iter().sum::<f64>();
    let get_remainder = |index: usize| (exact[index] - exact[index].round()) * residual.signum();
    let mut indices = Vec::from_iter((0..exact.len()).filter(|&index| exact[index] != 0.0));
    indices.sort_by(|&left, &right| get_remainder(right).total_cmp(&get_remainder(left)));
    for &index in indices.iter().take(residual.abs() as usize) {
        rounded[index] += residual.signum();
    }
    let to_row = |((name, value), hundredths): ((&str, Option<f64>), f64)| {
        let bar = [start, start + value.unwrap_or(0.0)];
        start = bar[1];
        WaterfallRow {
            name: name.into(),
            value: value.map(|_| hundredths / 100.0),
            bar,
            parts: Vec::new(),
        }
    };
    values.into_iter().zip(rounded).map(to_row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ModelKind;

    #[test]
    fn displayed_parts_sum_to_their_group_and_missing_ones_stay_missing() {
        let contributions = Contributions {
            model: ModelKind::Collective,
            prior: -2.0,
            groups: [Some(3.009), None, None, Some(0.0), None],
            competition: 0.0,
        };
        let parts = [
            ("profile", "city", None),
            ("profile", "name", Some(4.004)),
            ("profile", "bio", Some(-1.997)),
            ("profile", "born", Some(1.002)),
            ("matched", "matched", Some(0.0)),
        ];
        let parts = parts.map(|(group, name, value)| PartContribution {
            group,
            name: name.into(),
            value,
        });
        let waterfall = Waterfall::new(&contributions, &parts);
        let profile = &waterfall.rows[1];
        assert_eq!(
            (profile.value, waterfall.log_odds.value),
            (Some(3.01), Some(1.01))
        );
        let values = Vec::from_iter(profile.parts.iter().map(|part| part.value));
        assert_eq!(values, [None, Some(4.01), Some(-2.0), Some(1.0)]);
        assert_eq!(waterfall.rows[4].parts, []);
        // The cumulative sum is lowest after the prior, and highest after the name.
        assert_eq!(profile.parts[1].bar, [0.0, 1.0]);
        assert_eq!(waterfall.find_part_value("profile", "city"), Some(None));
    }
}
