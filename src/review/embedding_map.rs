//! The embeddings around one source, projected onto their first two principal components.

use crate::model::{Ranker, Ranking};
use crate::network::{Account, Source};

/// Each candidate is labeled with a single digit.
const MAX_CANDIDATES: usize = 9;
const MAX_NEIGHBORS_PER_ACCOUNT: usize = 30;
const POWER_ITERATION_COUNT: usize = 200;
/// The `side` arguments of `PairScorer::get_embedding`.
const SOURCE_SIDE: usize = 0;
const TARGET_SIDE: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PointKind {
    SourceNeighbor,
    /// A neighbor of the top candidate.
    TargetNeighbor,
    /// A candidate with its rank, counted from 1.
    Candidate(usize),
    Source,
}

pub struct EmbeddingMap {
    /// In drawing order: the most important point is last.
    pub points: Vec<(PointKind, [f64; 2])>,
    /// The fraction of the variance that the two components explain.
    pub explained_variance: f64,
}

impl EmbeddingMap {
    /// Returns `None` for a model without embeddings.
    pub fn project_source(ranker: &Ranker, source: Source, ranking: &Ranking) -> Option<Self> {
        let networks = ranker.networks();
        let scorer = ranker.create_scorer();
        let source_neighbors = networks.source.graph.neighbors(source).iter();
        let source_neighbors = source_neighbors
            .take(MAX_NEIGHBORS_PER_ACCOUNT)
            .map(|neighbor| (PointKind::SourceNeighbor, SOURCE_SIDE, neighbor.index()));
        let top_candidate = ranking.candidates.iter().take(1);
        let target_neighbors = top_candidate
            .flat_map(|candidate| networks.target.graph.neighbors(candidate.target))
            .take(MAX_NEIGHBORS_PER_ACCOUNT)
            .map(|neighbor| (PointKind::TargetNeighbor, TARGET_SIDE, neighbor.index()));
        let candidates = ranking.candidates.iter().take(MAX_CANDIDATES);
        let candidates = candidates.enumerate().rev().map(|(index, candidate)| {
            (
                PointKind::Candidate(index + 1),
                TARGET_SIDE,
                candidate.target.index(),
            )
        });
        let (kinds, vectors): (Vec<_>, Vec<Vec<f64>>) = source_neighbors
            .chain(target_neighbors)
            .chain(candidates)
            .chain([(PointKind::Source, SOURCE_SIDE, source.index())])
            .map(|(kind, side, account_index)| {
                let embedding = scorer.get_embedding(side, account_index)?;
                Some((kind, embedding.into_iter().map(f64::from).collect()))
            })
            .collect::<Option<_>>()?;
        let (coordinates, explained_variance) = project_vectors(vectors);
        Some(Self {
            points: kinds.into_iter().zip(coordinates).collect(),
            explained_variance,
        })
    }
}

fn compute_dot_product(left: &[f64], right: &[f64]) -> f64 {
    left.iter()
        .zip(right)
        .map(|(left, right)| left * right)
        .sum()
}

fn add_scaled_vector(sum: &mut [f64], scale: f64, vector: &[f64]) {
    for (sum, value) in sum.iter_mut().zip(vector) {
        *sum += scale * value;
    }
}

/// Principal component analysis by power iteration, which suffices for a few dozen vectors.
/// Returns the coordinates and the explained fraction of the variance.
fn project_vectors(mut vectors: Vec<Vec<f64>>) -> (Vec<[f64; 2]>, f64) {
    let dimension_count = vectors[0].len();
    let mut mean = vec![0.0; dimension_count];
    for vector in &vectors {
        add_scaled_vector(&mut mean, 1.0 / vectors.len() as f64, vector);
    }
    let mut total_variance = 0.0;
    for vector in &mut vectors {
        add_scaled_vector(vector, -1.0, &mean);
        total_variance += compute_dot_product(vector, vector);
    }
    let mut coordinates = vec![[0.0; 2]; vectors.len()];
    for component in 0..2 {
        let mut axis: Vec<f64> = (1..=dimension_count)
            .map(|index| (index as f64).sin())
            .collect();
        for _ in 0..POWER_ITERATION_COUNT {
            let mut next_axis = vec![0.0; dimension_count];
            for vector in &vectors {
                add_scaled_vector(&mut next_axis, compute_dot_product(vector, &axis), vector);
            }
            let norm = compute_dot_product(&next_axis, &next_axis)
                .sqrt()
                .max(1e-12);
            axis = next_axis.into_iter().map(|value| value / norm).collect();
        }
        for (vector, point) in vectors.iter_mut().zip(&mut coordinates) {
            point[component] = compute_dot_product(vector, &axis);
            add_scaled_vector(vector, -point[component], &axis);
        }
    }
    let projected_variance: f64 = coordinates
        .iter()
        .map(|point| compute_dot_product(point, point))
        .sum();
    (coordinates, projected_variance / total_variance.max(1e-12))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn projection_keeps_the_two_axes_of_largest_variance() {
        let axes = [[3.0, 0.0, 0.0], [0.0, 0.0, 2.0], [0.0, 1.0, 0.0]];
        let vectors = axes
            .iter()
            .flat_map(|axis| [1.0, -1.0].map(|sign| axis.map(|value| 5.0 + sign * value).into()));
        let (coordinates, explained_variance) = project_vectors(vectors.collect());
        let magnitudes = coordinates
            .iter()
            .step_by(2)
            .map(|point| point.map(|value| value.abs().round()));
        assert!(magnitudes.eq([[3.0, 0.0], [0.0, 2.0], [0.0, 0.0]]));
        assert!((explained_variance - 13.0 / 14.0).abs() < 1e-9);
    }
}
