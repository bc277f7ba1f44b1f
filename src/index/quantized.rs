//! A short `i8` unit vector for each account, standardized within its network.

use multiversion::multiversion;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::network::{Account, Source, Target};
use crate::util::arrays::Array;

pub const VECTOR_WIDTH: usize = 32;
/// The norm of a quantized unit vector.
const SCALE: f32 = 127.0;

/// All zeros for an account without data.
pub type Vector = [f32; VECTOR_WIDTH];
type QuantizedVector = [i8; VECTOR_WIDTH];

#[derive(Serialize, Deserialize)]
pub struct QuantizedVectors {
    sources: Array<QuantizedVector>,
    targets: Array<QuantizedVector>,
}

impl QuantizedVectors {
    /// `None` unless both networks have an account with data.
    pub fn build(sources: &[Vector], targets: &[Vector]) -> Option<Self> {
        Some(Self {
            sources: quantize_vectors(sources)?,
            targets: quantize_vectors(targets)?,
        })
    }

    /// The cosine of `source` with each target, or NaN where either has no data.
    pub fn compute_cosines(&self, source: Source, targets: &[Target]) -> Vec<f32> {
        compute_cosines(&self.sources[source.index()], &self.targets, targets)
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn compute_cosines(
    source: &QuantizedVector,
    vectors: &[QuantizedVector],
    targets: &[Target],
) -> Vec<f32> {
    const MISSING: QuantizedVector = [0; VECTOR_WIDTH];
    let mut cosines = vec![f32::NAN; targets.len()];
    if *source == MISSING {
        return cosines;
    }
    for (cosine, target) in cosines.iter_mut().zip(targets) {
        let target = &vectors[target.index()];
        // The dot product of two vectors of norm 127 fits 16 bits.
        let mut dot = 0i16;
        for lane in 0..VECTOR_WIDTH {
            dot = dot.wrapping_add(i16::from(source[lane]) * i16::from(target[lane]));
        }
        if dot != 0 || *target != MISSING {
            *cosine = f32::from(dot) / (SCALE * SCALE);
        }
    }
    cosines
}

/// Standardizes each dimension first, which removes what all accounts of one site share.
fn quantize_vectors(vectors: &[Vector]) -> Option<Array<QuantizedVector>> {
    let has_data = |vector: &&Vector| **vector != [0.0; VECTOR_WIDTH];
    let mut count = 0.0;
    let mut sums = [0f64; VECTOR_WIDTH];
    let mut square_sums = [0f64; VECTOR_WIDTH];
    for vector in vectors.iter().filter(has_data) {
        count += 1.0;
        for (dimension, &value) in vector.iter().enumerate() {
            sums[dimension] += f64::from(value);
            square_sums[dimension] += f64::from(value).powi(2);
        }
    }
    let means = sums.map(|sum| sum / count);
    let deviations: [f64; VECTOR_WIDTH] = std::array::from_fn(|dimension| {
        let variance = square_sums[dimension] / count - means[dimension].powi(2);
        variance.max(0.0).sqrt() + 1e-6
    });
    let quantize = |vector: &Vector| {
        let z_scores: Vector = std::array::from_fn(|dimension| {
            ((f64::from(vector[dimension]) - means[dimension]) / deviations[dimension]) as f32
        });
        let squares = z_scores.iter().map(|score| score * score);
        let norm = squares.sum::<f32>().sqrt().max(0.1);
        z_scores.map(|score| (score / norm * SCALE * f32::from(has_data(&vector))) as i8)
    };
    (count > 0.0).then(|| vectors.par_iter().map(quantize).collect::<Vec<_>>().into())
}
