//! Compares a field that is written in two scripts, without a dictionary: by phonetic keys, and by
//! the word translations that other linked accounts imply.

use rapidfuzz::distance::lcs_seq::BatchComparator;
use serde::{Deserialize, Serialize};

use super::{ProfileColumn, build_tfidf_index};
use crate::comparison::{FeatureMatrix, PairBatch, Query};
use crate::index::{TermWeight, TfIdfIndex, fast_log1p, for_each_word, hash_token, select_top_k};
use crate::network::{Account, Source, Target};
use crate::util::arrays::{RaggedArray, StringArray};
use crate::util::error::Result;
use crate::util::progress::Progress;

/// Two columns differ in script if their shares of non-Latin values differ by at least this much.
const MIN_SCRIPT_DIFFERENCE: f32 = 0.3;
const LAST_LATIN_CHARACTER: char = '\u{24f}';
const MAX_WORDS_PER_VALUE: usize = 24;
/// To translate a word, this many other sources with the word are read, and this many of their links.
const MAX_SOURCES_PER_WORD: usize = 24;
const MAX_LINKS_PER_WORD: usize = 8;
/// A translation is used for blocking if it has this weight, and at most this many targets have it.
const MIN_BLOCKING_WEIGHT: f32 = 0.1;
const MAX_BLOCK_SIZE: usize = 40;
const CANDIDATE_COUNT: usize = 6;
/// Consonants that transliteration confuses.
const CONSONANT_CLASSES: [&str; 7] = ["bp", "dt", "cgkq", "jsxz", "lr", "fvw", "mn"];
const MAX_PHONETIC_KEY_LENGTH: usize = 64;

#[derive(Serialize, Deserialize)]
pub struct CrossScriptIndex {
    /// Of the raw values, since transliteration merges different words.
    words: TfIdfIndex,
    /// By term id.
    source_postings: RaggedArray<Source>,
    target_postings: RaggedArray<Target>,
    /// The sources', then the targets'.
    phonetic_keys: [StringArray; 2],
}

impl CrossScriptIndex {
    /// `None` if both networks write the column in about the same script.
    pub fn build(column: &ProfileColumn, progress: &Progress) -> Result<Option<Self>> {
        let [source_share, target_share] = column.known_values.each_ref().map(|values| {
            let is_non_latin = |c: char| c > LAST_LATIN_CHARACTER && c.is_alphabetic();
            let non_latin = values.iter().filter(|value| value.contains(is_non_latin));
            non_latin.count() as f32 / values.iter().filter(|v| !v.is_empty()).count() as f32
        });
        if (source_share - target_share).abs() < MIN_SCRIPT_DIFFERENCE {
            return Ok(None);
        }
        let tokenize = |value: &str, tokens: &mut Vec<u64>| {
            for_each_word(value, |word| tokens.push(hash_token(word)));
        };
        let words = build_tfidf_index(&[column.known_values.each_ref()], tokenize, progress)?;
        let to_keys = |values: &StringArray| values.iter().map(compute_phonetic_key).collect();
        Ok(Some(Self {
            source_postings: invert_vectors(&words.sources, words.vocabulary_size()),
            target_postings: invert_vectors(&words.targets, words.vocabulary_size()),
            phonetic_keys: column.folded_values.each_ref().map(to_keys),
            words,
        }))
    }

    /// The term ids that the source's match is expected to have, each with a weight in (0, 1]: its
    /// own words, and those of the targets that other sources with these words are linked to. An id
    /// can occur more than once.
    fn translate_source(&self, query: &Query) -> Vec<(usize, f32)> {
        fn list_ids(terms: &[TermWeight]) -> impl Iterator<Item = usize> {
            terms.iter().take(MAX_WORDS_PER_VALUE).map(|term| term.id())
        }
        let mut translations = Vec::new();
        let mut linked_ids = Vec::new();
        for id in list_ids(self.words.sources.row(query.source.index())) {
            translations.push((id, 1.0));
            let sources = self
                .source_postings
                .row(id)
                .iter()
                .take(MAX_SOURCES_PER_WORD);
            let other_sources = sources.filter(|&&other| other != query.source);
            let targets = other_sources.filter_map(|&s| query.matching.find_likely_target(s));
            let mut smoothed_link_count = 1.0;
            for target in targets.take(MAX_LINKS_PER_WORD) {
                linked_ids.extend(list_ids(self.words.targets.row(target.index())));
                smoothed_link_count += 1.0;
            }
            linked_ids.sort_unstable();
            let weigh = |run: &[usize]| (run[0], (run.len() as f32 / smoothed_link_count).powi(2));
            translations.extend(linked_ids.chunk_by(usize::eq).map(weigh));
            linked_ids.clear();
        }
        translations
    }

    /// The available targets that have most of the source's translated words.
    pub fn find_candidates(&self, query: &Query) -> Vec<Target> {
        let mut scores = Vec::new();
        for (id, weight) in self.translate_source(query) {
            let block = self.target_postings.row(id);
            if block.len() <= MAX_BLOCK_SIZE && weight >= MIN_BLOCKING_WEIGHT {
                let score = weight / (block.len() as f32).sqrt();
                scores.extend(block.iter().map(|&target| (target, score)));
            }
        }
        scores.retain(|&(target, _)| !query.matching.is_unavailable(target));
        scores.sort_unstable_by_key(|&(target, score)| (target, score.to_bits()));
        let runs = scores.chunk_by(|a, b| a.0 == b.0);
        let sums = runs.map(|run| (run.iter().map(|entry| entry.1).sum(), run[0].0));
        select_top_k(sums, CANDIDATE_COUNT)
    }

    pub fn extract_features(
        &self,
        batch: &PairBatch,
        dense_weights: &mut Vec<f32>,
        features: &mut FeatureMatrix,
    ) {
        let translations = self.translate_source(&batch.query);
        dense_weights.resize(dense_weights.len().max(self.words.vocabulary_size()), 0.0);
        for &(id, weight) in &translations {
            dense_weights[id] = weight.max(dense_weights[id]);
        }
        let sum_translations = |target: &Target| {
            let terms = self.words.targets.row(target.index()).iter();
            terms.fold([0.0; 2], |[coverage, count], term| {
                let weight = dense_weights[term.id()];
                [
                    coverage + term.weight().powi(2) * weight,
                    count + weight.powi(2),
                ]
            })
        };
        let sums = Vec::from_iter(batch.targets.iter().map(sum_translations));
        for &(id, _) in &translations {
            dense_weights[id] = 0.0;
        }
        features.push_similarity("translated coverage", sums.iter().map(|sum| sum[0].sqrt()));
        features.push_similarity(
            "translated words",
            sums.iter().map(|sum| fast_log1p(sum[1])),
        );

        let source_key = self.phonetic_keys[0].get_bytes(batch.query.source.index());
        let comparator = BatchComparator::new(source_key);
        let compare_keys = |target: &Target| {
            let target_key = self.phonetic_keys[1].get_bytes(target.index());
            let smoothed_length = source_key.len() + target_key.len() + 3;
            2.0 * comparator.similarity(target_key) as f32 / smoothed_length as f32
        };
        features.push_similarity(
            "phonetic similarity",
            batch.targets.iter().map(compare_keys),
        );
    }
}

fn invert_vectors<A: Account>(
    vectors: &RaggedArray<TermWeight>,
    vocabulary_size: usize,
) -> RaggedArray<A> {
    let postings = vectors
        .iter_entries()
        .map(|(row, term)| (term.id(), A::from_index(row)));
    RaggedArray::from_entries(vocabulary_size, postings)
}

/// The consonant classes of a folded value, so that `maxiu epusen` is near `matthew upson`.
fn compute_phonetic_key(folded: &str) -> String {
    let classify = |letter: char| {
        let class = CONSONANT_CLASSES
            .iter()
            .find(|class| class.contains(letter))?;
        class.chars().next()
    };
    let mut key = Vec::from_iter(
        folded
            .chars()
            .filter_map(classify)
            .take(MAX_PHONETIC_KEY_LENGTH),
    );
    key.dedup();
    key.into_iter().collect()
}
