//! Types and parsers for argument values that several commands share.

use std::str::FromStr;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

#[derive(Clone, Copy, ValueEnum)]
pub enum DocumentFormat {
    Table,
    Json,
}

/// Parses an enum by its `strum` names, which help, completions and usage errors then list.
pub fn create_enum_parser<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + FromStr<Err = strum::ParseError> + Into<&'static str> + Copy + Send + Sync,
{
    let names = T::VARIANTS
        .iter()
        .map(|&variant| Into::<&str>::into(variant));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

pub fn parse_fraction(text: &str) -> Result<f64, &'static str> {
    let fraction = text.parse().ok();
    fraction
        .filter(|fraction| (0.0..=1.0).contains(fraction))
        .ok_or("expected a number from 0 to 1")
}
