//! Comparisons of profile values, and the preparation of the paired columns that they share.

pub mod all_fields;
pub mod coordinates;
pub mod counts;
mod cross_script;
pub mod exact;
pub mod field;
pub mod name_in_handle;
mod numbers;
pub mod relatives;

use std::cmp::Reverse;

use foldhash::HashSet;
use rayon::prelude::*;

use super::{BuildContext, ColumnSelection, FeatureMatrix, PairBatch};
use crate::index::{
    TermWeighting, TfIdfIndex, count_tokens, fast_log1p, find_key_candidates, fold_value,
    normalize_unicode,
};
use crate::network::{
    Address, Column, ColumnPair, Networks, Source, Target, ValueType, normalize_phone,
};
use crate::util::arrays::{RaggedArray, StringArray};
use crate::util::error::Result;
use crate::util::progress::Progress;
use numbers::NumericValues;

/// A pair of columns. Each array has the source network's, then the target network's.
pub struct ProfileColumn {
    pair: ColumnPair,
    name: String,
    /// As imported, but empty for a placeholder.
    known_values: [StringArray; 2],
    /// The form in which two values of the pair's type are compared.
    folded_values: [StringArray; 2],
    numbers: Option<NumericValues>,
    /// Whether it holds small counts, whose digits are not compared as text.
    is_count: bool,
    /// Whether at least a tenth of its values have several words.
    has_phrases: bool,
    /// Whether it is one of [`ColumnSelection::keys`].
    is_key: bool,
}

/// The paired columns that have values in both networks. Text columns come before numeric ones,
/// and each of the two is in descending order of distinct values.
pub fn prepare_columns(networks: &Networks, selection: ColumnSelection) -> Vec<ProfileColumn> {
    let prepare_column = |&pair: &ColumnPair| {
        let known_values = networks.get_columns(pair).map(collect_known_values);
        let folded_values = known_values
            .each_ref()
            .map(|values| fold_values(values, pair.value_type));
        if folded_values
            .iter()
            .any(|side| side.iter().all(str::is_empty))
        {
            return None;
        }
        let values = folded_values.iter().flat_map(StringArray::iter);
        let values = values.filter(|value| !value.is_empty());
        let has_phrases = values.clone().filter(|v| v.contains(' ')).count() * 10 >= values.count();
        let numbers = matches!(pair.value_type, ValueType::Number | ValueType::Date)
            .then(|| NumericValues::parse(&known_values));
        Some(ProfileColumn {
            pair,
            name: networks.format_pair_name(pair),
            known_values,
            folded_values,
            is_count: numbers.as_ref().is_some_and(NumericValues::are_counts),
            numbers,
            has_phrases,
            is_key: selection.keys.contains(&pair),
        })
    };
    let pairs = networks
        .paired_columns
        .iter()
        .filter(|pair| !selection.ignored.contains(pair));
    let mut columns = Vec::from_iter(pairs.filter_map(prepare_column));
    columns.sort_by_cached_key(|column| {
        let distinct_values = HashSet::from_iter(column.folded_values[1].iter());
        (column.numbers.is_some(), Reverse(distinct_values.len()))
    });
    columns
}

/// The columns that are compared by their character n-grams.
fn list_text_columns<'a>(context: &'a BuildContext) -> Vec<&'a ProfileColumn> {
    use ValueType::{Category, Coordinates, Identifier, Phone};
    let is_text = |column: &&ProfileColumn| {
        !column.is_count
            && !matches!(
                column.pair.value_type,
                Category | Coordinates | Identifier | Phone
            )
    };
    context.columns.iter().filter(is_text).collect()
}

/// By source, the targets that agree with it on a rare combination of values.
pub fn find_candidates_by_keys(context: &BuildContext) -> Result<RaggedArray<Target>> {
    let columns = context.columns.iter().filter(|column| !column.is_count);
    let values = Vec::from_iter(columns.map(|column| column.folded_values.each_ref()));
    find_key_candidates(
        &values,
        context.networks.source.row_count(),
        context.progress,
    )
}

fn collect_known_values(column: &Column) -> StringArray {
    let rows = 0..column.values.row_count();
    rows.map(|row| column.get_known_value(row)).collect()
}

fn fold_values(values: &StringArray, value_type: ValueType) -> StringArray {
    let fold = |value: &str| match value_type {
        _ if value_type.contains_handle() => fold_value(&Address::parse(value).handle),
        ValueType::Phone => normalize_phone(value),
        // Spreadsheets drop leading zeros.
        ValueType::Identifier => fold_value(value)
            .replace(' ', "")
            .trim_start_matches('0')
            .into(),
        // Punctuation tells `A+` from `A-`.
        ValueType::Category => normalize_unicode(value).to_lowercase(),
        _ => fold_value(value),
    };
    let rows = (0..values.row_count()).into_par_iter();
    let folded: Vec<String> = rows.map(|row| fold(values.get(row))).collect();
    folded.into_iter().collect()
}

/// Indexes the tokens of all `columns` as one document for each account.
fn build_tfidf_index(
    columns: &[[&StringArray; 2]],
    tokenize: impl Fn(&str, &mut Vec<u64>) + Sync,
    progress: &Progress,
) -> Result<TfIdfIndex> {
    let count_side = |side: usize| {
        let tokenize_row = |_: &mut (), row, tokens: &mut Vec<u64>| {
            for column in columns {
                tokenize(column[side].get(row), tokens);
            }
            Ok(())
        };
        count_tokens(columns[0][side].row_count(), progress, || (), tokenize_row)
    };
    TfIdfIndex::build(
        [count_side(0)?, count_side(1)?],
        TermWeighting::PROFILE,
        progress,
    )
}

/// The unnormalized TF-IDF weight that two values share, and minus that of the rest of the shorter one.
/// Unlike the cosine, these distinguish agreement on a rare value from agreement on a common one.
fn compute_overlap(index: &TfIdfIndex, source: Source, target: Target, cosine: f32) -> [f32; 2] {
    let [source_norm, target_norm] = index.get_norms(source, target);
    let shared = cosine.max(0.0) * source_norm * target_norm;
    let unshared = (source_norm.min(target_norm).powi(2) - shared).max(0.0);
    [0.1 * shared.sqrt(), -0.1 * unshared.sqrt()]
}

/// `cosines` are those of the batch in `ngrams`.
fn push_shared_weights(
    ngrams: &TfIdfIndex,
    batch: &PairBatch,
    cosines: &[f32],
    features: &mut FeatureMatrix,
) {
    let weights = batch.targets.iter().zip(cosines).map(|(&target, &cosine)| {
        fast_log1p(compute_overlap(ngrams, batch.query.source, target, cosine)[0])
    });
    features.push_agreement("shared n-gram weight", weights);
}
