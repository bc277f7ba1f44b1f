//! The types of profile values, and how each is parsed.

mod address;
mod inference;
mod placeholder;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray, VariantNames};

pub use address::Address;
pub use inference::{infer_column_type, infer_pair_type};
pub use placeholder::{is_placeholder, is_placeholder_word};

/// Decides how the two columns of a pair are compared. `networks.bin` stores the variant's index.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "lowercase", parse_err_ty = String, parse_err_fn = list_types)]
pub enum ValueType {
    Text,
    Name,
    Handle,
    Email,
    Phone,
    Url,
    Date,
    Number,
    Identifier,
    Coordinates,
    List,
    Category,
}

fn list_types(_: &str) -> String {
    let names = <ValueType as VariantNames>::VARIANTS;
    format!("use one of {}", names.join(", "))
}

impl ValueType {
    /// Whether its values are parsed as an [`Address`].
    pub fn contains_handle(self) -> bool {
        matches!(self, Self::Handle | Self::Email | Self::Url)
    }
}

/// The digits of a phone number, without its extension, its trunk prefix, or a leading `00`.
///
/// A number without a country code cannot be parsed further unless its country is known, so two
/// numbers are compared by their common suffix instead.
pub fn normalize_phone(text: &str) -> String {
    let number = text.trim_start_matches(|c: char| !c.is_ascii_digit());
    let number = number.split(char::is_alphabetic).next().unwrap_or_default();
    let digits = number
        .replace("(0)", "")
        .replace(|c: char| !c.is_ascii_digit(), "");
    digits.trim_start_matches('0').into()
}

/// Parses decimal degrees, as in `43.51, 16.44` or `(43.51 16.44)`. The latitude comes first.
pub fn parse_coordinates(text: &str) -> Option<[f32; 2]> {
    let (latitude, longitude) = text
        .trim_matches(['(', ')', '[', ']'])
        .split_once([',', ';', ' '])?;
    let parse_degrees = |text: &str, max: f32| {
        let degrees: f32 = text.trim().parse().ok()?;
        (text.contains('.') && degrees.abs() <= max).then_some(degrees)
    };
    Some([
        parse_degrees(latitude, 90.0)?,
        parse_degrees(longitude, 180.0)?,
    ])
}

pub fn split_list(text: &str) -> impl Iterator<Item = &str> {
    let items = text.split([',', ';', '|']).map(str::trim);
    items.filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phone_number_keeps_only_its_significant_digits() {
        for text in ["+44 (0)20 7946 0958", "tel: 0044-20-7946-0958 ext. 12"] {
            assert_eq!(normalize_phone(text), "442079460958");
        }
        assert_eq!(normalize_phone("(020) 7946 0958"), "2079460958");
    }

    #[test]
    fn coordinates_need_two_decimal_numbers_in_range() {
        assert_eq!(parse_coordinates("43.5, -16.25"), Some([43.5, -16.25]));
        assert_eq!(parse_coordinates("(43.5 16.25)"), Some([43.5, 16.25]));
        for text in ["43,5", "93.5, 16.25", "43.5", "1.5, 2.5, 3.5"] {
            assert_eq!(parse_coordinates(text), None, "{text}");
        }
    }
}
