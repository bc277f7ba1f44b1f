//! Turns the odds of pairs into match probabilities, by belief propagation for a partial
//! one-to-one matching.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use multiversion::multiversion;
use rayon::prelude::*;

use crate::network::{Account, Source, Target};
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;
use crate::util::progress::Progress;

const ITERATION_COUNT: usize = 16;
/// The iterations that adjust the odds factor. The later ones let the messages converge.
const RESCALING_ITERATIONS: Range<usize> = 1..13;
const SOURCES_PER_CHUNK: usize = 256;
/// A smaller message changes no log-odds visibly, and is not stored.
const MIN_STORED_MESSAGE: f64 = 2e-3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ScoredPair {
    pub target: Target,
    /// Against the source having no match.
    pub odds: f32,
    /// The soft count of matched neighbors.
    pub support: f32,
}

/// From a source to a target: the odds of their link if no other source competed for the target.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Message {
    pub source: Source,
    pub odds: f32,
}

pub struct Beliefs {
    pairs: RaggedArray<ScoredPair>,
    /// Parallel to the items of `pairs`.
    probabilities: Vec<f32>,
    /// For each source that has pairs, the sum of their odds after competition.
    pub match_odds: Vec<f64>,
    /// The final factor on all odds.
    pub odds_factor: f64,
    /// By target.
    pub messages: RaggedArray<Message>,
}

impl Beliefs {
    /// The pairs of `source` with their match probabilities, in descending order.
    pub fn rank_pairs(&self, source: Source) -> Vec<(ScoredPair, f32)> {
        let pairs = self.pairs.row(source.index()).iter().copied();
        let probabilities = &self.probabilities[self.pairs.row_range(source.index())];
        let mut ranked = Vec::from_iter(pairs.zip(probabilities.iter().copied()));
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }
}

/// The sum of those of one target's `messages` that do not come from `source`.
pub fn sum_other_messages(messages: &[Message], source: Source) -> f64 {
    let others = messages.iter().filter(|message| message.source != source);
    others.fold(0.0, |sum, message| sum + f64::from(message.odds))
}

pub fn odds_to_probability(odds: f64) -> f64 {
    1.0 - 1.0 / (1.0 + odds)
}

/// `pairs` has a row for each source, and all odds are multiplied by `odds_factor`.
///
/// The scorer's odds already allow for typical competitors, so belief propagation would count them
/// twice. The factor is therefore raised until the expected number of matches equals that without
/// competition, up to `odds_factor * max_rescaling`.
pub fn run_belief_propagation(
    pairs: RaggedArray<ScoredPair>,
    target_count: usize,
    mut odds_factor: f64,
    max_rescaling: f64,
    progress: &Progress,
) -> Result<Beliefs> {
    let compute_match_probability = |row: &[ScoredPair]| {
        let total: f64 = row.iter().map(|pair| f64::from(pair.odds)).sum();
        odds_to_probability(odds_factor * total)
    };
    let expected_match_count: f64 = pairs.iter().map(compute_match_probability).sum();
    let max_odds_factor = odds_factor * max_rescaling;
    let source_count = pairs.row_count();
    let mut chunks =
        Vec::from_iter((0..source_count).step_by(SOURCES_PER_CHUNK).map(|start| {
            SourceChunk::new(&pairs, start..source_count.min(start + SOURCES_PER_CHUNK))
        }));
    let mut message_sums = vec![0.0; target_count];
    for iteration in 0..=ITERATION_COUNT {
        progress.check_cancelled()?;
        let is_last = iteration == ITERATION_COUNT;
        let update = |chunk| update_chunk(chunk, &message_sums, odds_factor, is_last);
        chunks.par_iter_mut().for_each(update);
        if is_last {
            break;
        }
        message_sums.fill(0.0);
        for chunk in &chunks {
            for (pair, message) in chunk.pairs.iter().zip(&chunk.messages) {
                message_sums[pair.target.index()] += message;
            }
        }
        if RESCALING_ITERATIONS.contains(&iteration) {
            let match_count: f64 = chunks.iter().map(|chunk| chunk.match_count).sum();
            let slope: f64 = chunks.iter().map(|chunk| chunk.match_count_slope).sum();
            let newton_step = (expected_match_count - match_count) / (slope + 1e-9);
            odds_factor = (odds_factor * newton_step.clamp(-1.0, 1.0).exp()).min(max_odds_factor);
        }
    }
    let probabilities = chunks.iter().flat_map(|chunk| &chunk.probabilities);
    let probabilities = probabilities.copied().collect();
    let match_odds = chunks
        .iter()
        .flat_map(|chunk| &chunk.match_odds)
        .copied()
        .collect();
    let messages = chunks.iter().flat_map(|chunk| &chunk.messages);
    let messages = pairs.iter_entries().zip(messages);
    let messages = messages.filter(|(_, odds)| **odds >= MIN_STORED_MESSAGE);
    let messages = Vec::from_iter(messages.map(|((row, pair), &odds)| {
        let message = Message {
            source: Source::from_index(row),
            odds: odds as f32,
        };
        (pair.target.index(), message)
    }));
    Ok(Beliefs {
        messages: RaggedArray::from_entries(target_count, messages.iter().copied()),
        pairs,
        probabilities,
        match_odds,
        odds_factor,
    })
}

/// The state of consecutive sources, which one thread updates.
struct SourceChunk<'a> {
    pairs: &'a [ScoredPair],
    row_lengths: Vec<usize>,
    /// Parallel to `pairs`.
    messages: Vec<f64>,
    /// Parallel to `pairs`, and empty until the last iteration.
    probabilities: Vec<f32>,
    /// Empty until the last iteration.
    match_odds: Vec<f64>,
    /// The expected number of these sources that have a match.
    match_count: f64,
    /// Its derivative by the logarithm of the odds factor.
    match_count_slope: f64,
}

impl<'a> SourceChunk<'a> {
    fn new(all_pairs: &'a RaggedArray<ScoredPair>, rows: Range<usize>) -> Self {
        let items = all_pairs.row_range(rows.start).start..all_pairs.row_range(rows.end - 1).end;
        Self {
            messages: vec![0.0; items.len()],
            pairs: &all_pairs.items()[items],
            row_lengths: rows.map(|row| all_pairs.row_range(row).len()).collect(),
            probabilities: Vec::new(),
            match_odds: Vec::new(),
            match_count: 0.0,
            match_count_slope: 0.0,
        }
    }
}

/// Computes new messages from each target's `message_sums`, or the probabilities if `is_last`.
/// Each division has its own loop over all pairs, so that it vectorizes.
#[multiversion(targets("x86_64+avx2"))]
fn update_chunk(chunk: &mut SourceChunk, message_sums: &[f64], odds_factor: f64, is_last: bool) {
    let pair_count = chunk.pairs.len();
    let messages = &mut chunk.messages[..];
    let mut odds = vec![0.0; pair_count];
    // The odds divided by 1 plus the other sources' messages to the same target.
    let mut adjusted_odds = vec![0.0; pair_count];
    let mut row_totals = vec![0.0; pair_count];
    for ((pair, odds), sum) in chunk.pairs.iter().zip(&mut odds).zip(&mut adjusted_odds) {
        *odds = f64::from(pair.odds) * odds_factor;
        *sum = message_sums[pair.target.index()];
    }
    for ((adjusted, odds), message) in adjusted_odds.iter_mut().zip(&odds).zip(&*messages) {
        *adjusted = odds / (1.0 + (*adjusted - message).max(0.0));
    }
    chunk.match_count = 0.0;
    chunk.match_count_slope = 0.0;
    let mut start = 0;
    for length in &chunk.row_lengths {
        let row = start..start + length;
        let total: f64 = adjusted_odds[row.clone()].iter().sum();
        let no_match_probability = 1.0 / (1.0 + total);
        chunk.match_count += total * no_match_probability;
        chunk.match_count_slope += total * no_match_probability * no_match_probability;
        if is_last && !row.is_empty() {
            chunk.match_odds.push(total);
        }
        start = row.end;
        row_totals[row].fill(total);
    }
    let entries = adjusted_odds.iter().zip(&row_totals);
    if is_last {
        let probabilities = entries.map(|(adjusted, total)| (adjusted / (1.0 + total)) as f32);
        chunk.probabilities = probabilities.collect();
        return;
    }
    for ((message, odds), (adjusted, total)) in messages.iter_mut().zip(&odds).zip(entries) {
        *message = odds / (1.0 + (total - adjusted).max(0.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `entries` are `(source, target, odds)`.
    fn run(entries: &[(usize, usize, f32)], odds_factor: f64, max_rescaling: f64) -> Beliefs {
        let entries = entries.iter().map(|&(source, target, odds)| {
            let target = Target::from_index(target);
            let support = 0.0;
            (
                source,
                ScoredPair {
                    target,
                    odds,
                    support,
                },
            )
        });
        let pairs = RaggedArray::from_entries(2, entries);
        run_belief_propagation(pairs, 2, odds_factor, max_rescaling, &Progress::silent()).unwrap()
    }

    #[track_caller]
    fn assert_probabilities(beliefs: &Beliefs, expected: &[f32]) {
        let actual = &beliefs.probabilities;
        assert_eq!(actual.len(), expected.len());
        let is_close = |(a, b): (&f32, &f32)| (a - b).abs() < 1e-4;
        assert!(actual.iter().zip(expected).all(is_close), "{actual:?}");
    }

    #[test]
    fn one_source_gets_a_softmax_over_its_candidates_and_no_match() {
        let beliefs = run(&[(0, 0, 3.0), (0, 1, 0.5)], 2.0, 1.0);
        assert_probabilities(&beliefs, &[6.0 / 8.0, 1.0 / 8.0]);
    }

    #[test]
    fn marginals_on_a_tree_equal_those_from_enumerating_the_matchings() {
        // The matchings have the weights 1 (empty), 6, 2, 3 (one link) and 2 * 3 (two links).
        let beliefs = run(&[(0, 0, 6.0), (0, 1, 2.0), (1, 0, 3.0)], 1.0, 1.0);
        assert_probabilities(&beliefs, &[6.0 / 18.0, 8.0 / 18.0, 9.0 / 18.0]);
        let ranked = beliefs.rank_pairs(Source::from_index(0));
        assert_eq!(ranked[0].0.target, Target::from_index(1));
        // Source 0 sends 6 / (1 + 2), and source 1 has no alternative.
        let messages = beliefs.messages.row(0).iter().map(|message| message.odds);
        assert_eq!(Vec::from_iter(messages), [2.0, 3.0]);
    }

    #[test]
    fn rescaling_restores_the_expected_match_count_up_to_its_limit() {
        // Alone, each source matches with probability 0.2. At factor f it is f / (4 + 2f).
        let entries = [(0, 0, 0.25), (1, 0, 0.25)];
        let rescaled = run(&entries, 1.0, 50.0);
        assert_probabilities(&rescaled, &[0.2, 0.2]);
        assert!((rescaled.odds_factor - 4.0 / 3.0).abs() < 1e-3);
        assert_probabilities(&run(&entries, 1.0, 1.25), &[1.25 / 6.5, 1.25 / 6.5]);
    }
}
