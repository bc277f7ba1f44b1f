//! Distributed bag-of-words paragraph vectors (PV-DBOW, Le and Mikolov 2014): each document's
//! vector is trained to predict the document's words, with negative sampling.

use foldhash::HashMap;
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rand_distr::Distribution;
use rand_distr::weighted::WeightedIndex;

use crate::index::TokenCount;
use crate::model::neural::{RowMatrix, WeightedSampler, add_scaled, dot};
use crate::util::error::Result;
use crate::util::progress::Progress;

const DIMENSION: usize = 128;
const EPOCH_COUNT: usize = 20;
const NEGATIVES_PER_WORD: usize = 5;
const INITIAL_LEARNING_RATE: f32 = 0.05;
/// Words above this relative frequency are subsampled, as in word2vec.
const SUBSAMPLING_FREQUENCY: f32 = 1e-4;
/// Words with at most this many occurrences are never subsampled. In a small corpus, every word
/// exceeds [`SUBSAMPLING_FREQUENCY`].
const MIN_SUBSAMPLING_COUNT: f32 = 20.0;
/// The limit for one epoch, which bounds the cost of a long document.
const MAX_SAMPLES_PER_DOCUMENT: f32 = 400.0;

/// Returns a unit vector for each document, or zeros for one that shares no word with another.
pub fn train_paragraph_vectors(
    documents: &[&[TokenCount]],
    rng: &mut ChaCha8Rng,
    progress: &Progress,
) -> Result<RowMatrix> {
    let vocabulary = Vocabulary::from_documents(documents);
    let negative_sampler = WeightedSampler::from_degrees(vocabulary.word_counts.iter().copied());
    let mut document_vectors =
        RowMatrix::sample_uniform(documents.len(), DIMENSION, 0.3 / DIMENSION as f32, rng);
    let mut word_vectors = RowMatrix::zeros(vocabulary.word_counts.len(), DIMENSION);
    let mut document_order: Vec<usize> = (0..documents.len()).collect();

    for epoch in 0..EPOCH_COUNT {
        document_order.shuffle(rng);
        let learning_rate = INITIAL_LEARNING_RATE * (1.0 - epoch as f32 / EPOCH_COUNT as f32);
        for &document in &document_order {
            progress.check_cancelled()?;
            let (words, counts): (Vec<usize>, Vec<f32>) =
                vocabulary.subsample_words(documents[document]).unzip();
            let document_vector = document_vectors.row_mut(document);
            let Ok(word_sampler) = WeightedIndex::new(&counts) else {
                document_vector.fill(0.0);
                continue;
            };
            let expected_count = word_sampler.total_weight().min(MAX_SAMPLES_PER_DOCUMENT);
            // Stochastic rounding.
            let sample_count = (expected_count + rng.random::<f32>()) as usize;
            for _ in 0..sample_count {
                let negatives: [usize; NEGATIVES_PER_WORD] =
                    std::array::from_fn(|_| negative_sampler.sample_index(rng));
                run_gradient_step(
                    document_vector,
                    &mut word_vectors,
                    words[word_sampler.sample(rng)],
                    &negatives,
                    learning_rate,
                );
            }
        }
    }
    center_and_normalize(&mut document_vectors);
    Ok(document_vectors)
}

/// Takes one step of gradient ascent on log σ(d·w) + Σ log σ(-d·n), where d is `document_vector`,
/// w is the vector of `positive`, and n is the vector of each of `negatives` that is another word.
fn run_gradient_step(
    document_vector: &mut [f32],
    word_vectors: &mut RowMatrix,
    positive: usize,
    negatives: &[usize],
    learning_rate: f32,
) {
    let mut document_update = [0.0; DIMENSION];
    let labeled_negatives = negatives
        .iter()
        .filter(|&&negative| negative != positive)
        .map(|&negative| (negative, 0.0));
    for (word, label) in [(positive, 1.0)].into_iter().chain(labeled_negatives) {
        let word_vector = word_vectors.row_mut(word);
        let prediction = 1.0 / (1.0 + (-dot(document_vector, word_vector)).exp());
        let step_size = learning_rate * (label - prediction);
        add_scaled(&mut document_update, step_size, word_vector);
        add_scaled(word_vector, step_size, document_vector);
    }
    add_scaled(document_vector, 1.0, &document_update);
}

/// Subtracts the mean from the nonzero `vectors`, and scales them to unit length. Negative sampling
/// gives all vectors a common component, which would make every cosine high.
fn center_and_normalize(vectors: &mut RowMatrix) {
    let nonzero_rows: Vec<usize> = (0..vectors.row_count())
        .filter(|&row| vectors.row(row) != [0.0; DIMENSION])
        .collect();
    let mut mean = [0.0; DIMENSION];
    for &row in &nonzero_rows {
        add_scaled(&mut mean, 1.0 / nonzero_rows.len() as f32, vectors.row(row));
    }
    for row in nonzero_rows {
        let vector = vectors.row_mut(row);
        add_scaled(vector, -1.0, &mean);
        let norm = dot(vector, vector).sqrt().max(1e-12);
        vector.iter_mut().for_each(|value| *value /= norm);
    }
}

/// The words that occur in at least two documents.
struct Vocabulary {
    word_by_token: HashMap<u64, usize>,
    /// The number of occurrences of each word in the corpus.
    word_counts: Vec<f32>,
    /// Words with more occurrences than this are subsampled.
    subsampling_threshold: f32,
}

#[derive(Default)]
struct TokenStatistics {
    document_count: usize,
    occurrence_count: f32,
}

impl Vocabulary {
    fn from_documents(documents: &[&[TokenCount]]) -> Self {
        let mut statistics_by_token: HashMap<u64, TokenStatistics> = HashMap::default();
        for entry in documents.iter().copied().flatten() {
            let statistics = statistics_by_token.entry(entry.token()).or_default();
            statistics.document_count += 1;
            statistics.occurrence_count += entry.count();
        }
        let mut shared_tokens: Vec<(u64, f32)> = statistics_by_token
            .into_iter()
            .filter(|(_, statistics)| statistics.document_count > 1)
            .map(|(token, statistics)| (token, statistics.occurrence_count))
            .collect();
        shared_tokens.sort_unstable_by_key(|&(token, _)| token);
        let (tokens, word_counts): (Vec<u64>, Vec<f32>) = shared_tokens.into_iter().unzip();
        let total_count: f32 = word_counts.iter().sum();
        Self {
            word_by_token: tokens.into_iter().zip(0..).collect(),
            word_counts,
            subsampling_threshold: (SUBSAMPLING_FREQUENCY * total_count).max(MIN_SUBSAMPLING_COUNT),
        }
    }

    /// Returns each word of `document` with its expected count after subsampling.
    fn subsample_words(&self, document: &[TokenCount]) -> impl Iterator<Item = (usize, f32)> {
        document.iter().filter_map(|entry| {
            let word = *self.word_by_token.get(&entry.token())?;
            let keep_probability = (self.subsampling_threshold / self.word_counts[word]).sqrt();
            Some((word, entry.count() * keep_probability.min(1.0)))
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn gradient_step_matches_worked_values() {
        let mut document_vector = [0.0; DIMENSION];
        document_vector[0] = 1.0;
        let mut word_vectors = RowMatrix::zeros(2, DIMENSION);
        word_vectors.row_mut(0)[1] = 2.0;
        word_vectors.row_mut(1)[2] = 4.0;
        // Both inner products are 0, so the step sizes are 0.05 and -0.05.
        run_gradient_step(&mut document_vector, &mut word_vectors, 0, &[1, 0], 0.1);
        assert_eq!(document_vector[..3], [1.0, 0.1, -0.2]);
        assert_eq!(word_vectors.row(0)[0], 0.05);
        assert_eq!(word_vectors.row(1)[0], -0.05);
    }

    #[test]
    fn documents_on_one_topic_are_similar_without_a_shared_word() {
        // Three topics of ten words. A document has five consecutive words of topic `index % 3`.
        let create_document = |index: u64| {
            let tokens = (0..5).map(|offset| index % 3 * 100 + (index / 3 + offset) % 10);
            Vec::from_iter(tokens.map(|token| TokenCount::new(token, 3.0)))
        };
        let mut documents: Vec<_> = (0..90).map(create_document).collect();
        documents.push(vec![TokenCount::new(999, 9.0)]);
        let documents: Vec<&[TokenCount]> = documents.iter().map(Vec::as_slice).collect();
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let vectors = train_paragraph_vectors(&documents, &mut rng, &Progress::silent()).unwrap();
        let [same_words, same_topic, other_topic] =
            [30, 15, 16].map(|document| dot(vectors.row(0), vectors.row(document)));
        assert!(
            same_words > 0.9 && same_topic > other_topic + 0.2,
            "cosines: same words {same_words}, same topic {same_topic}, other topic {other_topic}"
        );
        assert_eq!(dot(vectors.row(90), vectors.row(90)), 0.0);
    }
}
