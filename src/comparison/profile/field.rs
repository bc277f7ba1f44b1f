//! One profile field, compared as text and, where it holds them, as numbers or dates.

use rapidfuzz::distance::levenshtein::BatchComparator;
use serde::{Deserialize, Serialize};

use super::cross_script::CrossScriptIndex;
use super::numbers::NumericValues;
use super::{
    ProfileColumn, build_tfidf_index, compute_overlap, list_text_columns, push_shared_weights,
};
use crate::comparison::{
    BuildContext, CandidateSearch, Comparison, ComparisonBuffers, EvidenceKind, FeatureMatrix,
    Group, PairBatch, Query, TermCategory,
};
use crate::index::{TfIdfIndex, fold_value, hash_token, push_ngram_tokens, push_word_tokens};
use crate::network::{Account, Address, ColumnPair, Target, ValueType, split_list};
use crate::util::arrays::StringArray;
use crate::util::error::Result;

/// Edit distance takes quadratic time, so it reads only this prefix of a value.
const MAX_EDIT_DISTANCE_BYTES: usize = 64;
/// Below this n-gram cosine, the edit similarity is taken as 0.
const MIN_COSINE_FOR_EDIT_DISTANCE: f32 = 0.05;
/// Weights are quantized, so the cosine of equal values is not exactly 1.
const MIN_COSINE_FOR_EQUALITY: f32 = 0.995;
/// This many of the most distinctive fields are used for blocking.
const BLOCKING_FIELD_COUNT: usize = 2;

#[derive(Serialize, Deserialize)]
pub struct FieldComparison {
    name: String,
    columns: ColumnPair,
    is_blocking: bool,
    /// One more word makes a title name something else. Links that a key selected would teach that
    /// nothing but equality counts.
    tests_equality: bool,
    /// The sources', then the targets'.
    folded_values: [StringArray; 2],
    ngrams: TfIdfIndex,
    /// The items of a list, or else the words if values have several.
    words: Option<TfIdfIndex>,
    /// The domains of addresses. Colleagues share one, so it is kept out of the n-grams.
    domains: Option<TfIdfIndex>,
    numbers: Option<NumericValues>,
    cross_script: Option<CrossScriptIndex>,
}

impl Comparison for FieldComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let progress = context.progress;
        let build_field = |(index, column): (usize, &ProfileColumn)| {
            let values = [column.folded_values.each_ref()];
            let known_values = [column.known_values.each_ref()];
            let value_type = column.pair.value_type;
            let words = match value_type {
                ValueType::List => Some(build_tfidf_index(
                    &known_values,
                    push_item_tokens,
                    progress,
                )?),
                _ if column.has_phrases => {
                    Some(build_tfidf_index(&values, push_word_tokens, progress)?)
                }
                _ => None,
            };
            let has_domains = matches!(value_type, ValueType::Email | ValueType::Url);
            let build_domains = || build_tfidf_index(&known_values, push_domain_token, progress);
            Ok(Self {
                name: column.name.clone(),
                columns: column.pair,
                tests_equality: value_type == ValueType::Text && !column.is_key,
                is_blocking: index < BLOCKING_FIELD_COUNT,
                folded_values: column.folded_values.clone(),
                ngrams: build_tfidf_index(&values, push_ngram_tokens, progress)?,
                words,
                domains: has_domains.then(build_domains).transpose()?,
                numbers: column.numbers.clone(),
                cross_script: CrossScriptIndex::build(column, progress)?,
            })
        };
        let columns = list_text_columns(context).into_iter();
        columns.enumerate().map(build_field).collect()
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        buffers: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let source = batch.query.source;
        let targets = batch.targets;
        let dense_weights = &mut buffers.dense_weights;
        let rows = targets.iter().map(|target| target.index());
        let target_values = self.folded_values[1].gather_rows(rows);
        let cosines = self.ngrams.compute_cosines(source, targets, dense_weights);
        features.begin_part(
            Group::Profile,
            &self.name,
            cosines.iter().map(|c| !c.is_nan()),
        );
        features.push_similarity("n-gram cosine", cosines.iter().copied());

        let source_value = truncate_value(self.folded_values[0].get_bytes(source.index()));
        let comparator = BatchComparator::new(source_value.iter().copied());
        let compute_edit_similarity = |(target_value, &cosine): (&&[u8], &f32)| {
            if cosine.is_nan() || cosine < MIN_COSINE_FOR_EDIT_DISTANCE {
                return 0.0;
            }
            let target_value = truncate_value(target_value);
            let distance = comparator.distance(target_value.iter().copied());
            1.0 - distance as f32 / source_value.len().max(target_value.len()) as f32
        };
        let pairs = target_values.iter().zip(&cosines);
        features.push_agreement("edit similarity", pairs.map(compute_edit_similarity));

        push_shared_weights(&self.ngrams, batch, &cosines, features);
        if let Some(words) = &self.words {
            let cosines = words.compute_cosines(source, targets, dense_weights);
            let pairs = targets.iter().zip(&cosines);
            let overlaps = pairs.map(|(&t, &cosine)| compute_overlap(words, source, t, cosine));
            let names = ["shared word weight", "negated unshared word weight"];
            features.push_agreements(names, &Vec::from_iter(overlaps));
            if self.tests_equality {
                let flags = cosines
                    .iter()
                    .map(|&c| f32::from(c > MIN_COSINE_FOR_EQUALITY));
                features.push_agreement("same words", flags);
            }
        }
        if let Some(domains) = &self.domains {
            let cosines = domains.compute_cosines(source, targets, dense_weights);
            let pairs = targets.iter().zip(cosines);
            let weights = pairs.map(|(&t, cosine)| compute_overlap(domains, source, t, cosine)[0]);
            features.push_agreement("shared domain weight", weights);
        }
        if let Some(numbers) = &self.numbers {
            numbers.extract_features(source, targets, features);
        }
        if let Some(cross_script) = &self.cross_script {
            cross_script.extract_features(batch, dense_weights, features);
        }
    }

    fn depends_on_matching(&self) -> bool {
        self.cross_script.is_some()
    }

    fn get_term_category(&self) -> Option<TermCategory<'_>> {
        Some(TermCategory {
            kind: EvidenceKind::Profile,
            name: &self.name,
            terms: &self.ngrams,
            is_blocking: self.is_blocking,
            columns: std::slice::from_ref(&self.columns),
            folded_values: Some(&self.folded_values),
        })
    }

    fn find_candidates(
        &self,
        query: &Query,
        search: CandidateSearch,
        _: &mut ComparisonBuffers,
        candidates: &mut Vec<Target>,
    ) {
        if let (Some(cross_script), CandidateSearch::Full) = (&self.cross_script, search) {
            candidates.extend(cross_script.find_candidates(query));
        }
    }
}

fn push_item_tokens(list: &str, tokens: &mut Vec<u64>) {
    tokens.extend(split_list(list).map(|item| hash_token(&fold_value(item))));
}

fn push_domain_token(address: &str, tokens: &mut Vec<u64>) {
    let domain = Address::parse(address).domain;
    tokens.extend((!domain.is_empty()).then(|| hash_token(&domain)));
}

fn truncate_value(value: &[u8]) -> &[u8] {
    &value[..value.len().min(MAX_EDIT_DISTANCE_BYTES)]
}
