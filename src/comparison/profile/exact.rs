//! A field whose values agree or do not: a phone number, an identifier or a category.
//!
//! Shared digits mean nothing here, since consecutive numbers belong to different people. Only a
//! single typing error counts as partial agreement, and one in the last digits has its own weight.

use rapidfuzz::distance::osa::{Args, distance_with_args};
use serde::{Deserialize, Serialize};

use super::{ProfileColumn, build_tfidf_index, compute_overlap};
use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, EvidenceKind, FeatureMatrix, Group, PairBatch,
    TermCategory,
};
use crate::index::{TfIdfIndex, hash_token};
use crate::network::{Account, ColumnPair, ValueType};
use crate::util::arrays::StringArray;
use crate::util::error::Result;

/// Phone numbers are indexed by this many last digits, which a missing area code leaves unchanged.
const PHONE_SUFFIX_LENGTH: usize = 7;
/// Numbers that were issued together differ only in this many last digits.
const SERIAL_DIGIT_COUNT: usize = 2;

#[derive(Serialize, Deserialize)]
pub struct ExactComparison {
    name: String,
    columns: ColumnPair,
    /// The sources', then the targets'.
    values: [StringArray; 2],
    /// One term for each value.
    terms: TfIdfIndex,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Agreement {
    Equal,
    Typo,
    /// A typo or another person's number.
    LastDigitDiffers,
    Different,
}

impl Comparison for ExactComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let build_field = |column: &ProfileColumn| {
            let tokenize = |value: &str, tokens: &mut Vec<u64>| {
                let key = match column.pair.value_type {
                    ValueType::Phone => &value[value.len().saturating_sub(PHONE_SUFFIX_LENGTH)..],
                    _ => value,
                };
                tokens.extend((!key.is_empty()).then(|| hash_token(key)));
            };
            let values = [column.folded_values.each_ref()];
            Ok(Self {
                name: column.name.clone(),
                columns: column.pair,
                terms: build_tfidf_index(&values, tokenize, context.progress)?,
                values: column.folded_values.clone(),
            })
        };
        let types = [ValueType::Phone, ValueType::Identifier, ValueType::Category];
        let columns = context.columns.iter();
        let columns = columns.filter(|column| types.contains(&column.pair.value_type));
        columns.map(build_field).collect()
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        _: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let source = batch.query.source;
        let source_value = self.values[0].get_bytes(source.index());
        let target_values = self.values[1].gather_rows(batch.targets.iter().map(|t| t.index()));
        let compare = |value| compare_values(self.columns.value_type, [source_value, value]);
        let agreements = Vec::from_iter(target_values.into_iter().map(compare));
        features.begin_part(
            Group::Profile,
            &self.name,
            agreements.iter().map(Option::is_some),
        );
        let flag = |expected| {
            agreements
                .iter()
                .map(move |&a| f32::from(a == Some(expected)))
        };
        let equal_flags = flag(Agreement::Equal).zip(&agreements);
        features.push_similarity(
            "equal",
            equal_flags.map(|(flag, a)| a.map_or(f32::NAN, |_| flag)),
        );
        let pairs = batch.targets.iter().zip(flag(Agreement::Equal));
        let rarities =
            pairs.map(|(&target, flag)| compute_overlap(&self.terms, source, target, flag)[0]);
        features.push_agreement("rarity of the equal value", rarities);
        features.push_agreement("typo", flag(Agreement::Typo));
        features.push_agreement("last digit differs", flag(Agreement::LastDigitDiffers));
    }

    fn get_term_category(&self) -> Option<TermCategory<'_>> {
        Some(TermCategory {
            kind: EvidenceKind::Profile,
            name: &self.name,
            terms: &self.terms,
            is_blocking: self.columns.value_type != ValueType::Category,
            columns: std::slice::from_ref(&self.columns),
            folded_values: None,
        })
    }
}

/// `None` if a value is missing.
fn compare_values(value_type: ValueType, mut values: [&[u8]; 2]) -> Option<Agreement> {
    let length = values[0].len().min(values[1].len());
    let get_suffixes = |values: [_; 2]| values.map(|value: &[u8]| &value[value.len() - length..]);
    if length == 0 {
        return None;
    } else if value_type == ValueType::Phone && length >= PHONE_SUFFIX_LENGTH {
        // One number may lack the country code or the area code.
        values = get_suffixes(values);
    }
    let [source, target] = values;
    let serial_start = source.len().saturating_sub(SERIAL_DIGIT_COUNT);
    let within_one_edit = Args::default().score_cutoff(1);
    Some(match distance_with_args(source, target, &within_one_edit) {
        Some(0) => Agreement::Equal,
        None => Agreement::Different,
        _ if target.starts_with(&source[..serial_start]) => Agreement::LastDigitDiffers,
        _ => Agreement::Typo,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_consecutive_number_is_told_from_a_typo() {
        for (value_type, value, expected) in [
            (ValueType::Phone, "442079460958", Some(Agreement::Equal)),
            (
                ValueType::Identifier,
                "442079460958",
                Some(Agreement::Different),
            ),
            (ValueType::Phone, "2097460958", Some(Agreement::Typo)),
            (
                ValueType::Phone,
                "2079460959",
                Some(Agreement::LastDigitDiffers),
            ),
            (ValueType::Phone, "2079461069", Some(Agreement::Different)),
            (ValueType::Phone, "", None),
        ] {
            let values = [b"2079460958", value.as_bytes()];
            assert_eq!(compare_values(value_type, values), expected, "{value}");
        }
    }
}
