//! Expectation maximization over a random sample of the undecided sources.
//!
//! Anchors are few and seldom a random sample, so they misrepresent both matches and non-matches. Each
//! undecided source gives examples of both, weighted by the current probabilities. The method does not
//! merely confirm itself: whichever candidate is the match, the list without it is a list of
//! non-matches, and shows how high a non-match can score.

use std::ops::Range;

use rand::Rng;
use rand::seq::IteratorRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::examples::{CandidateList, ExampleLabel, TrainingExample};
use super::scorer::Scorer;
use crate::candidates::FeatureExtractor;
use crate::matching::{Message, odds_to_probability, sum_other_messages};
use crate::model::calibration::{Calibration, MASKED_EXAMPLE_WEIGHT, solve_factor};
use crate::network::{Account, Source};
use crate::util::arrays::RaggedArray;

/// Only this many of a source's best candidates can be taken as its match.
const MAX_HYPOTHESIS_COUNT: usize = 3;
/// An outcome with a lower probability gives no example.
const MIN_PROBABILITY: f64 = 0.01;
/// Each refit shrinks the weights toward 0, which would compound into too low a match rate. The odds
/// are raised by this share, times the share of the sources that have no match.
const SHRINKAGE_COMPENSATION: f64 = 0.2;
/// How far the odds may be raised to make up for competition.
const MAX_RESCALING: f64 = 5.0;

pub struct PopulationSample {
    lists: Vec<UnlabeledList>,
}

struct UnlabeledList {
    /// Its rows are in descending order of their initial logits.
    complete: TrainingExample,
    /// For each of the first rows, the list without that row.
    masked: Vec<TrainingExample>,
    /// For each row, 1 plus the other sources' messages to its target.
    divisors: Vec<f64>,
}

impl PopulationSample {
    /// `messages` are by target, from the latest round.
    pub fn draw(
        extractor: FeatureExtractor,
        scorer: &Scorer,
        messages: &RaggedArray<Message>,
        max_size: usize,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let context = extractor.context;
        // Without the accepted predictions, the sample would lack the easy matches.
        let is_sampled =
            |&source: &Source| context.is_undecided(source) || context.labels.is_accepted(source);
        let population = Vec::from_iter(context.networks.source.iter_accounts().filter(is_sampled));
        let sources = population.iter().sample(rng, max_size);
        let seed = rng.next_u64();
        let lists = sources.par_iter().with_min_len(32).map_init(
            || context.create_buffers(),
            |buffers, &&source| {
                let list = CandidateList::extract(extractor, source, &[], seed, buffers);
                let mut complete = list.build_example(ExampleLabel::NoMatch, |_| false, |_| false);
                let rows = complete.truncate_rows(scorer);
                let build_masked = |&row: &usize| {
                    let is_masked = |target| target == list.get_target(row);
                    let mut example =
                        list.build_example(ExampleLabel::MatchMasked, is_masked, |_| false);
                    example.truncate_rows(scorer);
                    example
                };
                let odds = complete.compute_odds(scorer);
                let hypotheses = rows.iter().zip(odds).take(MAX_HYPOTHESIS_COUNT);
                let hypotheses = hypotheses.take_while(|&(_, odds)| odds >= MIN_PROBABILITY);
                let masked = hypotheses.map(|(row, _)| build_masked(row)).collect();
                let compute_divisor = |&row: &usize| {
                    1.0 + sum_other_messages(messages.row(list.get_target(row).index()), source)
                };
                let divisors = rows.iter().map(compute_divisor).collect();
                UnlabeledList {
                    complete,
                    masked,
                    divisors,
                }
            },
        );
        Self {
            lists: lists.collect(),
        }
    }

    /// The expectation step: an example for each outcome of each source, weighted by its probability.
    /// The match rate is that of the sources that satisfy `is_informative`.
    pub fn build_examples(
        &self,
        scorer: &Scorer,
        calibration: Calibration,
        is_informative: impl Fn(Source) -> bool,
    ) -> Vec<TrainingExample> {
        let compute_odds = |list: &UnlabeledList| list.complete.compute_odds(scorer);
        let mut odds: Vec<_> = self
            .lists
            .par_iter()
            .with_min_len(64)
            .map(compute_odds)
            .collect();
        let odds_sums = odds.iter().zip(&self.lists);
        let odds_sums = odds_sums
            .filter(|(_, list)| is_informative(list.complete.source))
            .map(|(odds, _)| odds.iter().sum());
        let estimate = calibration.estimate_match_rate(odds_sums, 0);
        let compensation = 1.0 + SHRINKAGE_COMPENSATION * (1.0 - estimate.match_rate.expected);
        let odds_factor = compensation * estimate.odds_factor;
        let count_matches = |odds: &[Vec<f64>], factor: f64| -> f64 {
            odds.iter()
                .map(|odds| odds_to_probability(factor * odds.iter().sum::<f64>()))
                .sum()
        };
        // Competition moves probability between sources, and leaves the expected number of matches.
        let match_count = count_matches(&odds, odds_factor);
        for (odds, list) in odds.iter_mut().zip(&self.lists) {
            odds.iter_mut()
                .zip(&list.divisors)
                .for_each(|(odds, divisor)| *odds /= divisor);
        }
        let factor = solve_factor(odds_factor..MAX_RESCALING * odds_factor, |factor| {
            count_matches(&odds, factor) - match_count
        });
        let mut examples = Vec::new();
        let mut push_example =
            |example: &TrainingExample, label, match_rows: Range<usize>, probability: f64| {
                if probability < MIN_PROBABILITY {
                    return;
                }
                let rows = 0..example.allowed_rows.len();
                let factor = match label {
                    ExampleLabel::Linked => 1.0,
                    _ => MASKED_EXAMPLE_WEIGHT,
                };
                examples.push(TrainingExample {
                    allowed_rows: rows.map(|row| match_rows.contains(&row)).collect(),
                    label,
                    weight: factor * probability as f32,
                    ..example.clone()
                });
            };
        for (list, odds) in self.lists.iter().zip(odds) {
            let no_match = 1.0 / (1.0 + factor * odds.iter().sum::<f64>());
            let sum_rows = |rows: Range<usize>| factor * no_match * odds[rows].iter().sum::<f64>();
            for (row, masked) in list.masked.iter().enumerate() {
                let probability = sum_rows(row..row + 1);
                push_example(
                    &list.complete,
                    ExampleLabel::Linked,
                    row..row + 1,
                    probability,
                );
                push_example(masked, ExampleLabel::MatchMasked, 0..0, probability);
            }
            // Masking one of the remaining rows would hardly change the list.
            let rest = list.masked.len()..odds.len();
            let rest_probability = sum_rows(rest.clone());
            push_example(&list.complete, ExampleLabel::Linked, rest, rest_probability);
            push_example(
                &list.complete,
                ExampleLabel::Linked,
                0..0,
                estimate.missed_share * no_match,
            );
            push_example(
                &list.complete,
                ExampleLabel::NoMatch,
                0..0,
                no_match + rest_probability,
            );
        }
        examples
    }
}
