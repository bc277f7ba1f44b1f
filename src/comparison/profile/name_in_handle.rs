//! Each account's name against the other account's handle and name, in any word order and with
//! initials.

use serde::{Deserialize, Serialize};

use super::list_text_columns;
use crate::comparison::{
    BuildContext, Comparison, ComparisonBuffers, FeatureMatrix, Group, PairBatch,
};
use crate::index::fast_log1p;
use crate::network::{Account, Target, ValueType};
use crate::util::arrays::{Array, StringArray};
use crate::util::error::Result;

/// A shorter substring occurs in too many handles by chance.
const MIN_SUBSTRING_LENGTH: usize = 3;
const MAX_NAME_WORDS: usize = 4;
/// The handle and the name are sought among this many of the most distinctive fields.
const MAX_SEARCHED_FIELDS: usize = 3;

/// Each array has the sources' folded values, then the targets'.
#[derive(Serialize, Deserialize)]
pub struct NameInHandleComparison {
    handles: [StringArray; 2],
    names: [StringArray; 2],
    word_lengths: [Array<[u8; MAX_NAME_WORDS]>; 2],
}

impl Comparison for NameInHandleComparison {
    /// Without a column of the right type, the handle is the first text field of single words, and the
    /// name the first of several words.
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let columns = list_text_columns(context);
        let find_values = |has_type: fn(ValueType) -> bool, has_phrases: bool| {
            let typed = columns.iter().filter(|c| has_type(c.pair.value_type));
            let others = columns
                .iter()
                .take(MAX_SEARCHED_FIELDS)
                .filter(|c| c.numbers.is_none());
            let column = typed.chain(others).find(|c| c.has_phrases == has_phrases)?;
            Some(&column.folded_values)
        };
        let names = find_values(|value_type| value_type == ValueType::Name, true);
        let fields = find_values(ValueType::contains_handle, false).zip(names);
        Ok(Vec::from_iter(fields.map(|(handles, names)| {
            Self {
                handles: handles.clone(),
                names: names.clone(),
                word_lengths: names
                    .each_ref()
                    .map(|side| side.iter().map(measure_words).collect()),
            }
        })))
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        _: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let source = self.parse_account(0, batch.query.source.index());
        let compare = |target: &Target| source.compare(&self.parse_account(1, target.index()));
        let rows = Vec::from_iter(batch.targets.iter().map(compare));
        features.begin_part(
            Group::Profile,
            "handle+name",
            rows.iter().map(Option::is_some),
        );
        let rows = Vec::from_iter(rows.into_iter().map(Option::unwrap_or_default));
        features.push_agreement("name letters in handle", rows.iter().map(|row| row[0]));
        // These overlap with the fields' own parts. They are unconstrained, so that this part can
        // discount what the name and the handle would otherwise both count.
        let names = [
            "abbreviated words",
            "unexplained words",
            "handle prefix",
            "handle digits",
            "shared words",
        ];
        for (column, name) in (1..).zip(names) {
            features.push_feature(name, rows.iter().map(|row| row[column]));
        }
        // A missing name has no unexplained words, which must not read as agreement.
        let has_name = |target: &Target| self.word_lengths[1][target.index()][0] > 0;
        let flags = batch
            .targets
            .iter()
            .map(|target| f32::from(source.word_count > 0 && has_name(target)));
        features.push_feature("both have a name", flags);
    }
}

impl NameInHandleComparison {
    fn parse_account(&self, side: usize, row: usize) -> AccountNames<'_> {
        let mut account = AccountNames {
            handle: self.handles[side].get_bytes(row),
            words: Default::default(),
            word_count: 0,
        };
        let name = self.names[side].get_bytes(row);
        let mut start = 0;
        for length in self.word_lengths[side][row].map(usize::from) {
            if length > 0 {
                account.words[account.word_count] = &name[start..start + length];
                account.word_count += 1;
                start += length + 1;
            }
        }
        account
    }
}

/// The lengths of the first words of a folded name, and then zeros. A word that is too long for a
/// name ends the list.
fn measure_words(name: &str) -> [u8; MAX_NAME_WORDS] {
    let mut lengths = name
        .split(' ')
        .map_while(|word| u8::try_from(word.len()).ok())
        .fuse();
    std::array::from_fn(|_| lengths.next().unwrap_or(0))
}

/// The handle of one account, and the first words of its name. Either can be empty.
struct AccountNames<'a> {
    handle: &'a [u8],
    words: [&'a [u8]; MAX_NAME_WORDS],
    word_count: usize,
}

/// Counts over the words of one name that the other name lacks.
#[derive(Default)]
struct UnsharedWords {
    word_count: usize,
    letters_in_handle: usize,
    /// Words that are a prefix of an unshared word of the other name, or have one as a prefix.
    abbreviated_count: usize,
    unexplained_count: usize,
}

impl<'a> AccountNames<'a> {
    fn words(&self) -> &[&'a [u8]] {
        &self.words[..self.word_count]
    }

    /// Most words differ in the first letter, which saves a call of `memcmp`.
    fn has_word(&self, word: &[u8]) -> bool {
        self.words()
            .iter()
            .any(|&other| other.first() == word.first() && other == word)
    }

    /// Splits the handle before its trailing digits.
    fn split_handle(&self) -> (&[u8], &[u8]) {
        let last_letter = self.handle.iter().rposition(|byte| !byte.is_ascii_digit());
        self.handle
            .split_at(last_letter.map_or(0, |index| index + 1))
    }

    /// `None` if either account has neither a handle nor a name.
    fn compare(&self, other: &Self) -> Option<[f32; 6]> {
        let is_empty = |account: &Self| account.handle.is_empty() && account.word_count == 0;
        if is_empty(self) || is_empty(other) {
            return None;
        }
        let forward = self.count_unshared_words(other);
        let backward = other.count_unshared_words(self);
        let (stem, digits) = self.split_handle();
        let (other_stem, other_digits) = other.split_handle();
        let prefix_length =
            find_longest_prefix(stem, other_stem).max(find_longest_prefix(other_stem, stem));
        let digit_agreement = match (digits, other_digits) {
            ([], _) | (_, []) => 0.0,
            _ if digits == other_digits => 1.0,
            _ => -0.25,
        };
        Some([
            fast_log1p((forward.letters_in_handle + backward.letters_in_handle) as f32 / 3.0),
            forward.abbreviated_count.min(backward.abbreviated_count) as f32,
            forward.unexplained_count.min(backward.unexplained_count) as f32,
            fast_log1p(prefix_length.saturating_sub(MIN_SUBSTRING_LENGTH - 1) as f32),
            digit_agreement,
            (self.word_count - forward.word_count) as f32,
        ])
    }

    fn count_unshared_words(&self, other: &Self) -> UnsharedWords {
        let mut counts = UnsharedWords::default();
        for &word in self.words().iter().filter(|w| !other.has_word(w)) {
            counts.word_count += 1;
            let prefix_length = find_longest_prefix(word, other.handle);
            if prefix_length >= MIN_SUBSTRING_LENGTH {
                counts.letters_in_handle += prefix_length;
            }
            let mut other_words = other.words().iter().filter(|w| !self.has_word(w));
            if other_words.any(|other| word.iter().zip(*other).all(|(a, b)| a == b)) {
                counts.abbreviated_count += 1;
            } else if prefix_length < word.len().max(2) {
                counts.unexplained_count += 1;
            }
        }
        counts
    }
}

/// The length of the longest prefix of `word` that occurs anywhere in `text`.
fn find_longest_prefix(word: &[u8], text: &[u8]) -> usize {
    let starts = (0..text.len()).filter(|&start| text.get(start) == word.first());
    let count_matching = |start| {
        word.iter()
            .zip(&text[start..])
            .take_while(|(a, b)| a == b)
            .count()
    };
    starts.map(count_matching).max().unwrap_or(0)
}
