//! Recognizes a pair that may be two members of one family: twins, spouses, or a parent and a child.
//!
//! They share a surname, an address and perhaps a birthday, so those cannot tell them from one person
//! with a changed name. The scorer limits the profile evidence of such a pair.

use human_name::Name;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ProfileColumn;
use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, FeatureMatrix, Group, PairBatch,
};
use crate::index::{fold_value, hash_token};
use crate::network::{
    Account, ValueType, is_family_name_column, is_given_name_column, is_name_column,
};
use crate::util::arrays::{Array, StringArray};
use crate::util::error::Result;
use rapidfuzz::distance::osa::{Args, distance_with_args};

const RELATIVES_PART: &str = "kinship";
/// The only feature of that part.
pub const RELATIVES_FEATURE: &str = "kinship constant";
/// A name may have one typing error for this many letters, and at least one.
const LETTERS_PER_TYPO: usize = 4;

/// Each array has the sources', then the targets'.
#[derive(Serialize, Deserialize)]
pub struct RelativeComparison {
    names: [ParsedNames; 2],
    /// For each column that no two people share, the hash of each value, or 0 if it is missing.
    personal_values: Vec<[Array<u64>; 2]>,
}

/// Folded, and empty where a name does not parse.
#[derive(Default, Serialize, Deserialize)]
struct ParsedNames {
    /// With the middle names. Initials are separate words.
    given_names: StringArray,
    surnames: StringArray,
    suffixes: StringArray,
}

impl Comparison for RelativeComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let find_column = |has_name: fn(&str) -> bool| {
            context.columns.iter().find(|column| {
                let columns = context.networks.get_columns(column.pair);
                column.pair.value_type == ValueType::Name
                    && columns.iter().any(|c| has_name(&c.name))
            })
        };
        let is_whole_name = |column: &&ProfileColumn| {
            column.pair.value_type == ValueType::Name && column.has_phrases
        };
        let name_columns = match [is_given_name_column, is_family_name_column].map(find_column) {
            [Some(given_names), Some(surnames)] => vec![given_names, surnames],
            _ => Vec::from_iter(
                find_column(is_name_column).or(context.columns.iter().find(is_whole_name)),
            ),
        };
        if name_columns.is_empty() {
            return Ok(Vec::new());
        }
        let personal_types = [ValueType::Handle, ValueType::Email, ValueType::Identifier];
        let columns = context.columns.iter();
        let personal_columns = columns.filter(|c| personal_types.contains(&c.pair.value_type));
        let hash_values = |values: &StringArray| {
            let hash_value = |value: &str| {
                if value.is_empty() {
                    0
                } else {
                    hash_token(value)
                }
            };
            values.iter().map(hash_value).collect()
        };
        Ok(vec![Self {
            names: [0, 1].map(|side| ParsedNames::parse(&name_columns, side)),
            personal_values: Vec::from_iter(
                personal_columns.map(|c| c.folded_values.each_ref().map(hash_values)),
            ),
        }])
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        _: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let source = batch.query.source.index();
        let [sources, targets] = &self.names;
        let source_surname = sources.surnames.get_bytes(source);
        let rows = batch.targets.iter().map(|target| target.index());
        let surnames = targets.surnames.gather_rows(rows.clone());
        let gates = rows.zip(surnames).map(|(target, surname)| {
            let has_names = !source_surname.is_empty() && !surname.is_empty();
            has_names.then(|| {
                f32::from(
                    are_similar(source_surname, surname) && self.have_conflict(source, target),
                )
            })
        });
        features.begin_gated_part(Group::Profile, RELATIVES_PART, gates);
        features.push_feature(RELATIVES_FEATURE, batch.targets.iter().map(|_| 0.0));
    }
}

impl RelativeComparison {
    /// Whether the given names or the suffixes differ, and no personal value says otherwise.
    fn have_conflict(&self, source: usize, target: usize) -> bool {
        let [sources, targets] = &self.names;
        let is_shared = |[sources, targets]: &[Array<u64>; 2]| {
            sources[source] != 0 && sources[source] == targets[target]
        };
        let suffixes = [sources.suffixes.get(source), targets.suffixes.get(target)];
        let given_names = [
            sources.given_names.get(source),
            targets.given_names.get(target),
        ];
        !self.personal_values.iter().any(is_shared)
            && ((!suffixes.contains(&"") && suffixes[0] != suffixes[1])
                || !are_compatible(given_names))
    }
}

impl ParsedNames {
    /// A name is the values of `columns` in order.
    fn parse(columns: &[&ProfileColumn], side: usize) -> Self {
        let parse_row = |row: usize| -> Option<[String; 3]> {
            let parts = Vec::from_iter(columns.iter().map(|c| c.known_values[side].get(row)));
            let name = Name::parse(&parts.join(" ")).filter(|_| !parts.contains(&""))?;
            let given_names = match name.given_name() {
                Some(first) => [first, &name.middle_name().unwrap_or_default()].join(" "),
                None => name.initials().chars().flat_map(|c| [c, ' ']).collect(),
            };
            let suffix = name.generational_suffix().unwrap_or_default();
            Some([&given_names, name.surname(), suffix].map(fold_value))
        };
        let rows = (0..columns[0].known_values[side].row_count()).into_par_iter();
        let mut names = Self::default();
        for row in rows.map(parse_row).collect::<Vec<_>>() {
            let [given_names, surname, suffix] = row.unwrap_or_default();
            names.given_names.push(&given_names);
            names.surnames.push(&surname);
            names.suffixes.push(&suffix);
        }
        names
    }
}

fn are_similar(left: &[u8], right: &[u8]) -> bool {
    let max_distance = (left.len().min(right.len()) / LETTERS_PER_TYPO).max(1);
    left == right
        || distance_with_args(left, right, &Args::default().score_cutoff(max_distance)).is_some()
}

/// Whether one person could have written both: with an initial, a typo, a middle name or a nickname.
fn are_compatible([left, right]: [&str; 2]) -> bool {
    let is_variant = |a: &str, b: &str| {
        a.starts_with(b)
            || b.starts_with(a)
            || (a.len().min(b.len()) > 1 && are_similar(a.as_bytes(), b.as_bytes()))
    };
    let has_first_word = |name: &str, other: &str| {
        let first_word = other.split(' ').next().unwrap_or(other);
        name.split(' ').any(|word| is_variant(word, first_word))
    };
    let parse = |given_names: &str| Name::parse(&format!("{given_names} Surname"));
    has_first_word(left, right)
        || has_first_word(right, left)
        || parse(left)
            .zip(parse(right))
            .is_some_and(|(a, b)| a.consistent_with(&b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn given_names_conflict_unless_one_is_a_variant_of_the_other() {
        for name in ["r", "rob", "robret", "bob", "ivo robert", "robert ivo"] {
            assert!(are_compatible([name, "robert"]), "{name}");
        }
        for name in ["k", "mary", "richard"] {
            assert!(!are_compatible([name, "robert"]), "{name}");
        }
    }
}
