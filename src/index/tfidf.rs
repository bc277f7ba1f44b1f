//! TF-IDF vectors for the accounts of both networks, over one vocabulary.

use bytemuck::{Pod, Zeroable};
use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::network::{Account, Source, Target};
use crate::util::arrays::{Array, RaggedArray};
use crate::util::error::Result;
use crate::util::progress::Progress;

const WEIGHT_BITS: u32 = 10;
const WEIGHT_MASK: u32 = (1 << WEIGHT_BITS) - 1;
/// Beyond this size, the terms with the lowest document frequency are dropped.
const MAX_VOCABULARY_SIZE: usize = 1 << (u32::BITS - WEIGHT_BITS);

/// A packed TF-IDF entry: the term id in the upper 22 bits, the weight in [0, 1] in the lower 10.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct TermWeight(u32);

impl TermWeight {
    fn new(id: u32, weight: f32) -> Self {
        Self(id << WEIGHT_BITS | ((weight * WEIGHT_MASK as f32 + 0.5) as u32).max(1))
    }

    pub fn id(self) -> usize {
        (self.0 >> WEIGHT_BITS) as usize
    }

    pub fn weight(self) -> f32 {
        (self.0 & WEIGHT_MASK) as f32 * (1.0 / WEIGHT_MASK as f32)
    }
}

/// A packed term frequency: the token in the upper 48 bits, and the upper half of its count as
/// an `f32` in the lower 16.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct TokenCount(u64);

impl TokenCount {
    pub fn new(token: u64, count: f32) -> Self {
        Self(token << u16::BITS | u64::from(count.to_bits() >> u16::BITS))
    }

    pub fn token(self) -> u64 {
        self.0 >> u16::BITS
    }

    pub fn count(self) -> f32 {
        f32::from_bits((self.0 as u32) << u16::BITS)
    }
}

/// Counts the tokens that `tokenize` appends for each row. Each thread gets one `create_state`.
pub fn count_tokens<S: Send>(
    row_count: usize,
    progress: &Progress,
    create_state: impl Fn() -> S + Sync,
    tokenize: impl Fn(&mut S, usize, &mut Vec<u64>) -> Result<()> + Sync,
) -> Result<RaggedArray<TokenCount>> {
    RaggedArray::build(
        row_count,
        progress,
        || (create_state(), Vec::new()),
        |(state, tokens), row, counts| {
            tokens.clear();
            tokenize(state, row, tokens)?;
            tokens.sort_unstable();
            let runs = tokens.chunk_by(u64::eq);
            counts.extend(runs.map(|run| TokenCount::new(run[0], run.len() as f32)));
            Ok(())
        },
    )
}

/// A term's weight is `damp_count(tf) * idf^idf_exponent`.
#[derive(Clone, Copy)]
pub struct TermWeighting {
    pub damp_count: fn(f32) -> f32,
    pub idf_exponent: f32,
    /// An account keeps only its highest-weighted terms, which bounds the cost of a comparison.
    pub max_term_count: usize,
}

impl TermWeighting {
    pub const PROFILE: Self = Self {
        damp_count: |count| if count > 1.0 { 1.0 + count.ln() } else { 1.0 },
        idf_exponent: 1.0,
        max_term_count: 512,
    };
}

/// Term ids are in descending order of document frequency.
#[derive(Clone, Serialize, Deserialize)]
pub struct TfIdfIndex {
    /// Unit vectors. An account without text has an empty row.
    pub sources: RaggedArray<TermWeight>,
    pub targets: RaggedArray<TermWeight>,
    /// Sorted, with each token's id at the same index of `term_ids`.
    tokens: Array<u64>,
    term_ids: Array<u32>,
    /// By term id, the number of accounts in both networks that have the term.
    document_frequencies: Array<u32>,
    /// The norm of each vector before normalization, which grows with the rarity of its terms.
    source_norms: Array<f32>,
    target_norms: Array<f32>,
}

impl TfIdfIndex {
    /// `counts` has the sources' tokens, then the targets'.
    pub fn build(
        counts: [RaggedArray<TokenCount>; 2],
        weighting: TermWeighting,
        progress: &Progress,
    ) -> Result<Self> {
        let TermWeighting {
            damp_count,
            idf_exponent,
            max_term_count,
        } = weighting;
        let mut frequencies: HashMap<u64, u32> = HashMap::new();
        for row in counts.iter().flat_map(RaggedArray::iter) {
            progress.check_cancelled()?;
            for entry in row {
                *frequencies.entry(entry.token()).or_default() += 1;
            }
        }
        let terms = frequencies.drain();
        let mut terms = Vec::from_iter(terms.map(|(token, frequency)| (frequency, token)));
        terms.par_sort_unstable_by(|a, b| b.cmp(a));
        terms.truncate(MAX_VOCABULARY_SIZE);
        let mut sorted_tokens: Vec<(u64, u32)> = terms.iter().map(|term| term.1).zip(0..).collect();
        sorted_tokens.par_sort_unstable();
        progress.check_cancelled()?;
        // The drained map has the right capacity.
        let mut ids_by_token = frequencies;
        ids_by_token.extend(sorted_tokens.iter().copied());

        let document_count = (counts[0].row_count() + counts[1].row_count()) as f32;
        let idfs = Vec::from_iter(terms.iter().map(|&(frequency, _)| {
            (((1.0 + document_count) / (1.0 + frequency as f32)).ln() + 1.0).powf(idf_exponent)
        }));
        let shared_term_count = terms.partition_point(|term| term.0 > 1) as u32;
        let build_vectors = |counts: RaggedArray<TokenCount>| {
            let build_vector = |weights: &mut Vec<(u32, f32)>, row, vector: &mut Vec<_>| {
                weights.extend(counts.row(row).iter().filter_map(|entry| {
                    let id = *ids_by_token.get(&entry.token())?;
                    Some((id, damp_count(entry.count()) * idfs[id as usize]))
                }));
                if weights.len() > max_term_count {
                    // A term of a single account can never match, so it is dropped first.
                    let get_priority =
                        |&(id, weight): &(u32, f32)| weight * f32::from(id < shared_term_count);
                    weights.select_nth_unstable_by(max_term_count, |a, b| {
                        get_priority(b).total_cmp(&get_priority(a))
                    });
                    weights.truncate(max_term_count);
                }
                let squares = weights.iter().map(|(_, weight)| weight * weight);
                let norm = squares.sum::<f32>().sqrt();
                let normalize = |(id, weight)| TermWeight::new(id, weight / norm);
                vector.extend(weights.drain(..).map(normalize));
                Ok(norm)
            };
            RaggedArray::build_with_results(counts.row_count(), progress, Vec::new, build_vector)
        };
        let [source_counts, target_counts] = counts;
        let (sources, source_norms) = build_vectors(source_counts)?;
        let (targets, target_norms) = build_vectors(target_counts)?;
        Ok(Self {
            sources,
            targets,
            tokens: sorted_tokens.iter().map(|&(token, _)| token).collect(),
            term_ids: sorted_tokens.iter().map(|&(_, id)| id).collect(),
            document_frequencies: terms.iter().map(|&(frequency, _)| frequency).collect(),
            source_norms: source_norms.into(),
            target_norms: target_norms.into(),
        })
    }

    /// A copy whose targets are one side's accounts, and whose sources are the `rows` of that side.
    /// `side` is 0 for the sources, 1 for the targets.
    pub fn to_self_join(&self, side: usize, rows: &[Target]) -> Self {
        let targets = [&self.sources, &self.targets][side];
        let norms = [&self.source_norms, &self.target_norms][side];
        let mut sources = RaggedArray::default();
        for row in rows {
            sources.push(targets.row(row.index()).iter().copied());
        }
        Self {
            sources,
            targets: targets.clone(),
            source_norms: rows.iter().map(|row| norms[row.index()]).collect(),
            target_norms: norms.clone(),
            ..self.clone()
        }
    }

    pub fn vocabulary_size(&self) -> usize {
        self.tokens.len()
    }

    pub fn find_term_id(&self, token: u64) -> Option<usize> {
        let index = self.tokens.binary_search(&token).ok()?;
        Some(self.term_ids[index] as usize)
    }

    pub fn get_document_frequency(&self, term_id: usize) -> usize {
        self.document_frequencies[term_id] as usize
    }

    /// The number of terms whose document frequency exceeds `document_count^exponent`.
    pub fn count_frequent_terms(&self, exponent: f32) -> usize {
        let document_count = self.sources.row_count() + self.targets.row_count();
        let threshold = (document_count as f32).powf(exponent);
        self.document_frequencies
            .partition_point(|&frequency| frequency as f32 > threshold)
    }

    pub fn get_norms(&self, source: Source, target: Target) -> [f32; 2] {
        [
            self.source_norms[source.index()],
            self.target_norms[target.index()],
        ]
    }

    /// The cosine of `source` with each target, or NaN where either has no text.
    pub fn compute_cosines(
        &self,
        source: Source,
        targets: &[Target],
        dense_buffer: &mut Vec<f32>,
    ) -> Vec<f32> {
        self.map_targets(source, targets, dense_buffer, f32::NAN, compute_dot_product)
    }

    /// Applies `compare` to each target's terms and the source's weights by term id, or gives
    /// `missing` where either has no text. `dense_buffer` is all zeros before and after.
    pub fn map_targets<T: Copy>(
        &self,
        source: Source,
        targets: &[Target],
        dense_buffer: &mut Vec<f32>,
        missing: T,
        compare: impl Fn(&[TermWeight], &[f32]) -> T,
    ) -> Vec<T> {
        let source_terms = self.sources.row(source.index());
        if source_terms.is_empty() {
            return vec![missing; targets.len()];
        }
        if dense_buffer.len() < self.vocabulary_size() {
            *dense_buffer = vec![0.0; self.vocabulary_size()];
        }
        for term in source_terms {
            dense_buffer[term.id()] = term.weight();
        }
        let rows = targets.iter().map(|target| target.index());
        let target_terms = self.targets.gather_rows(rows).into_iter();
        let results = Vec::from_iter(target_terms.map(|terms| match terms {
            [] => missing,
            _ => compare(terms, dense_buffer),
        }));
        for term in source_terms {
            dense_buffer[term.id()] = 0.0;
        }
        results
    }
}

fn compute_dot_product(terms: &[TermWeight], dense_weights: &[f32]) -> f32 {
    let multiply = |term: &TermWeight| (term.0 & WEIGHT_MASK) as f32 * dense_weights[term.id()];
    // Four accumulators break the dependency between consecutive additions.
    let (blocks, remainder) = terms.as_chunks::<4>();
    let mut sums = [0.0; 4];
    for block in blocks {
        (0..4).for_each(|lane| sums[lane] += multiply(&block[lane]));
    }
    let sum = sums.iter().sum::<f32>() + remainder.iter().map(multiply).sum::<f32>();
    sum * (1.0 / WEIGHT_MASK as f32)
}
