//! Latent semantic analysis: the leading singular vectors of the TF-IDF matrix, by subspace
//! iteration.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::{QuantizedVectors, TermWeight, TfIdfIndex, VECTOR_WIDTH, Vector};
use crate::util::error::Result;
use crate::util::progress::Progress;

const ITERATION_COUNT: usize = 4;
/// The topics are fitted to a sample of this many accounts, and then applied to all.
const MAX_SAMPLE_SIZE: usize = 20_000;

/// Uses only the `term_count` most frequent terms. `None` if a network has none of them.
pub fn compute_topic_vectors(
    words: &TfIdfIndex,
    term_count: usize,
    progress: &Progress,
) -> Result<Option<QuantizedVectors>> {
    let documents: Vec<&[TermWeight]> = words.sources.iter().chain(words.targets.iter()).collect();
    let stride = documents.len().div_ceil(MAX_SAMPLE_SIZE);
    let sample = Vec::from_iter(documents.iter().step_by(stride).copied());
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let draw_vector = |_| std::array::from_fn(|_| rng.random_range(-1.0..1.0));
    let mut document_vectors: Vec<Vector> = sample.iter().map(draw_vector).collect();
    for iteration in 1..=ITERATION_COUNT {
        progress.check_cancelled()?;
        let mut term_vectors = vec![[0.0; VECTOR_WIDTH]; term_count];
        for (terms, vector) in sample.iter().zip(&document_vectors) {
            for term in terms.iter().filter(|term| term.id() < term_count) {
                add_scaled(&mut term_vectors[term.id()], vector, term.weight());
            }
        }
        let project = |terms: &&[TermWeight]| {
            let mut vector = [0.0; VECTOR_WIDTH];
            for term in terms.iter().filter(|term| term.id() < term_count) {
                add_scaled(&mut vector, &term_vectors[term.id()], term.weight());
            }
            vector
        };
        let is_last = iteration == ITERATION_COUNT;
        let projected = if is_last { &documents } else { &sample };
        document_vectors = projected.par_iter().map(project).collect();
        orthonormalize_columns(&mut document_vectors, progress)?;
    }
    let (sources, targets) = document_vectors.split_at(words.sources.row_count());
    Ok(QuantizedVectors::build(sources, targets))
}

fn add_scaled(sum: &mut Vector, vector: &Vector, factor: f32) {
    (0..VECTOR_WIDTH).for_each(|dimension| sum[dimension] += factor * vector[dimension]);
}

/// Gram-Schmidt. A column that depends linearly on the earlier ones becomes zero.
fn orthonormalize_columns(rows: &mut [Vector], progress: &Progress) -> Result<()> {
    for column in 0..VECTOR_WIDTH {
        progress.check_cancelled()?;
        let mut dot_products = [0.0; VECTOR_WIDTH];
        for row in rows.iter() {
            add_scaled(&mut dot_products, row, row[column]);
        }
        let square = dot_products[column];
        let inverse_square = if square > 1e-8 { square.recip() } else { 0.0 };
        dot_products[..=column].fill(0.0);
        for row in rows.iter_mut() {
            let value = row[column];
            add_scaled(row, &dot_products, -value * inverse_square);
            row[column] = value * inverse_square.sqrt();
        }
    }
    Ok(())
}
