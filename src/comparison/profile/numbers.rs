//! The values of a field that holds numbers or dates.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::comparison::FeatureMatrix;
use crate::index::fast_log1p;
use crate::network::{Account, Source, Target};
use crate::util::arrays::{Array, StringArray};

/// The sources' values, then the targets'. A date is a number of days, and NaN is missing.
#[derive(Clone, Serialize, Deserialize)]
pub struct NumericValues(pub(super) [Array<f64>; 2]);

impl NumericValues {
    pub fn parse(columns: &[StringArray; 2]) -> Self {
        let parse_date = |text: &str| {
            let date: Date = text.parse().ok()?;
            Some(date.duration_since(Date::ZERO).as_hours() as f64 / 24.0)
        };
        let parse_value = |text: &str| {
            let number = text.parse().ok().filter(|number: &f64| number.abs() < 1e30);
            number.or_else(|| parse_date(text)).unwrap_or(f64::NAN)
        };
        Self(
            columns
                .each_ref()
                .map(|column| column.iter().map(parse_value).collect()),
        )
    }

    fn iter_present(&self) -> impl Iterator<Item = f64> {
        let values = self.0.iter().flat_map(|side| side.iter()).copied();
        values.filter(|value| !value.is_nan())
    }

    /// Whether all values are non-negative integers, and most have one digit.
    pub fn are_counts(&self) -> bool {
        self.iter_present()
            .all(|value| value >= 0.0 && value.fract() == 0.0)
            && self.iter_present().filter(|&value| value < 10.0).count() * 2
                > self.iter_present().count()
    }

    pub fn extract_features(
        &self,
        source: Source,
        targets: &[Target],
        features: &mut FeatureMatrix,
    ) {
        let source_value = self.0[0][source.index()];
        let compute_closeness = |target: &Target| {
            let target_value = self.0[1][target.index()];
            let difference = (source_value - target_value).abs();
            if difference.is_nan() {
                return [0.0; 3];
            }
            let relative = difference / (source_value.abs() + target_value.abs() + 1e-9);
            let difference = difference as f32;
            [difference, fast_log1p(difference), (10.0 * relative) as f32]
                .map(|distance| 1.0 / (1.0 + distance))
        };
        features.push_agreements(
            ["closeness", "logarithmic closeness", "relative closeness"],
            &Vec::from_iter(targets.iter().map(compute_closeness)),
        );
    }
}
