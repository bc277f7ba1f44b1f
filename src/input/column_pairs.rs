//! Pairs the source network's profile columns with the target network's, and types each pair.

use super::derived_columns::{ID_COLUMN, create_id_column};
use crate::network::{
    Account, Column, ColumnPair, JOINED_NAME_COLUMN, Network, Source, Target, ValueType,
    find_split_name, infer_column_type, infer_pair_type, is_family_name_column,
    is_given_name_column, is_handle_column, is_name_column,
};
use crate::util::error::{InputError, Result};

/// What a user has chosen. Everything else is inferred.
#[derive(Clone, Debug, Default)]
pub struct PairingOptions {
    /// Source and target column names. A source column with an empty target name stays unpaired.
    pub pairs: Vec<(String, String)>,
    /// The type of each pair that has a column of this name. A later entry takes precedence.
    pub types: Vec<(String, ValueType)>,
}

impl PairingOptions {
    /// Adds the ids of `network` as a profile column, if a pair names them.
    pub fn add_requested_ids<A: Account>(&self, network: &mut Network<A>) {
        let get_name = |(source_name, target_name): &(String, String)| {
            normalize_name(if A::SIDE == Source::SIDE {
                source_name
            } else {
                target_name
            })
        };
        if self
            .pairs
            .iter()
            .map(get_name)
            .any(|name| name == ID_COLUMN)
        {
            let column = create_id_column(network.ids(), &network.columns);
            network.columns.extend(column);
        }
    }
}

fn normalize_name(name: &str) -> String {
    name.trim().to_lowercase()
}

/// Whether two column names are equal apart from spaces and punctuation, or are known synonyms
/// such as `screen_name` and `username`.
fn are_equivalent_columns(source_name: &str, target_name: &str) -> bool {
    let strip_punctuation = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "");
    let synonym_tests = [
        is_handle_column,
        is_name_column,
        is_given_name_column,
        is_family_name_column,
    ];
    strip_punctuation(source_name) == strip_punctuation(target_name)
        || synonym_tests
            .iter()
            .any(|is_synonym| is_synonym(source_name) && is_synonym(target_name))
}

/// Pairs the columns that `options` name, then the remaining ones by equal names, then by equivalent
/// names. A remaining column of addresses is paired with the other network's handles.
pub fn pair_columns(
    [source, target]: [&[Column]; 2],
    options: &PairingOptions,
) -> Result<Vec<ColumnPair>> {
    let mut pairs = Vec::new();
    let mut is_mapped = vec![false; source.len()];
    for (source_name, target_name) in &options.pairs {
        let source_index = find_profile_column::<Source>(source, source_name)?;
        is_mapped[source_index] = true;
        if !target_name.trim().is_empty() {
            pairs.push([
                source_index,
                find_profile_column::<Target>(target, target_name)?,
            ]);
        }
    }
    let default_sources = Vec::from_iter((0..source.len()).filter(|&index| !is_mapped[index]));
    // Names that are split in both networks are compared part by part.
    let are_names_split = [source, target]
        .iter()
        .all(|c| find_split_name(c).is_some());
    for names_match in [<str as PartialEq>::eq, are_equivalent_columns] {
        for &source_index in &default_sources {
            let target_index = (0..target.len()).find(|&target_index| {
                let names = [&*source[source_index].name, &*target[target_index].name];
                names_match(names[0], names[1])
                    && !(are_names_split && names.contains(&JOINED_NAME_COLUMN))
                    && pairs
                        .iter()
                        .all(|&[s, t]| s != source_index && t != target_index)
            });
            pairs.extend(target_index.map(|target_index| [source_index, target_index]));
        }
    }
    pairs.extend(pair_addresses([source, target], &default_sources, &pairs));
    pairs.sort_unstable();
    pairs.dedup();
    let mut pairs = Vec::from_iter(pairs.into_iter().map(|[s, t]| ColumnPair {
        source: s,
        target: t,
        value_type: infer_pair_type([&source[s], &target[t]]),
        is_type_inferred: true,
    }));
    for (name, value_type) in &options.types {
        let name = normalize_name(name);
        let has_name =
            |p: &ColumnPair| source[p.source].name == name || target[p.target].name == name;
        if !pairs.iter().any(has_name) {
            return Err(InputError::UnpairedTypedColumn(name).into());
        }
        for pair in pairs.iter_mut().filter(|pair| has_name(pair)) {
            pair.value_type = *value_type;
            pair.is_type_inferred = false;
        }
    }
    Ok(pairs)
}

/// Pairs the unpaired e-mail addresses, URLs and ids with the other network's handles, or with its
/// first column of addresses. Only the source columns in `default_sources` are considered.
fn pair_addresses(
    columns: [&[Column]; 2],
    default_sources: &[usize],
    pairs: &[[usize; 2]],
) -> Vec<[usize; 2]> {
    let has_handles = |column: &Column| is_handle_column(&column.name) || column.name == ID_COLUMN;
    let [sources, targets] = [0, 1].map(|side| {
        let mut indexes = Vec::from_iter((0..columns[side].len()).filter(|index| {
            let column = &columns[side][*index];
            let value_type = infer_column_type(column);
            (side == 1 || default_sources.contains(index))
                && (has_handles(column)
                    || matches!(value_type, Some(ValueType::Email | ValueType::Url)))
        }));
        indexes.sort_by_key(|&index| !has_handles(&columns[side][index]));
        indexes
    });
    let (Some(&first_source), Some(&first_target)) = (sources.first(), targets.first()) else {
        return Vec::new();
    };
    let is_unpaired = |side: usize, index: usize| pairs.iter().all(|pair| pair[side] != index);
    let sources = sources.into_iter().filter(|&index| is_unpaired(0, index));
    let targets = targets.into_iter().filter(|&index| is_unpaired(1, index));
    let source_pairs = sources.map(|index| [index, first_target]);
    source_pairs
        .chain(targets.map(|index| [first_source, index]))
        .collect()
}

fn find_profile_column<A: Account>(columns: &[Column], name: &str) -> Result<usize, InputError> {
    let name = normalize_name(name);
    let column_names = columns.iter().map(|column| &column.name);
    let index = column_names
        .clone()
        .position(|column_name| *column_name == name);
    index.ok_or_else(|| InputError::UnknownProfileColumn {
        side: A::SIDE,
        nearest_name: column_names
            .min_by_key(|column_name| strsim::levenshtein(column_name, &name))
            .cloned(),
        name,
    })
}
