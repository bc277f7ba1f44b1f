//! A matrix outside burn, for row access to tables that are too large to copy into a tensor.

use burn::tensor::Tensor;
use multiversion::multiversion;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::util::arrays::raw;

/// A dense matrix in row-major order.
#[derive(Clone, Serialize, Deserialize)]
pub struct RowMatrix {
    column_count: usize,
    #[serde(with = "raw")]
    values: Vec<f32>,
}

impl RowMatrix {
    pub fn zeros(row_count: usize, column_count: usize) -> Self {
        Self {
            column_count,
            values: vec![0.0; row_count * column_count],
        }
    }

    /// Samples each element from a uniform distribution with mean 0. burn's initializers use a
    /// global generator, so they cannot take `rng`.
    pub fn sample_uniform(
        row_count: usize,
        column_count: usize,
        standard_deviation: f32,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let sample_element = |_| rng.random_range(-1.0..1.0) * standard_deviation * 3f32.sqrt();
        Self {
            column_count,
            values: (0..row_count * column_count).map(sample_element).collect(),
        }
    }

    pub fn column_count(&self) -> usize {
        self.column_count
    }

    pub fn row_count(&self) -> usize {
        self.values.len() / self.column_count
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.column_count..][..self.column_count]
    }

    pub fn row_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.values[index * self.column_count..][..self.column_count]
    }

    pub fn append_rows(&mut self, other: Self) {
        self.values.extend(other.values);
    }

    pub fn into_tensor(self) -> Tensor<2> {
        super::create_matrix(self.values, self.column_count)
    }

    pub fn gather_rows(&self, indices: impl IntoIterator<Item = usize>) -> Tensor<2> {
        let rows: Vec<&[f32]> = indices.into_iter().map(|index| self.row(index)).collect();
        super::create_matrix(rows.concat(), self.column_count)
    }

    /// Overwrites the rows at `indices` with the rows of `tensor`.
    pub fn scatter_rows(&mut self, indices: &[usize], tensor: Tensor<2>) {
        let elements = super::read_values(tensor);
        for (&index, row) in indices.iter().zip(elements.chunks(self.column_count)) {
            self.row_mut(index).copy_from_slice(row);
        }
    }
}

impl From<Tensor<2>> for RowMatrix {
    fn from(tensor: Tensor<2>) -> Self {
        Self {
            column_count: tensor.dims()[1],
            values: super::read_values(tensor),
        }
    }
}

/// The inner product. Independent partial sums let the compiler vectorize it.
#[multiversion(targets("x86_64+avx2"))]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    const LANE_COUNT: usize = 32;
    let (left_chunks, left_remainder) = left.as_chunks::<LANE_COUNT>();
    let (right_chunks, right_remainder) = right.as_chunks::<LANE_COUNT>();
    let mut sums = [0.0; LANE_COUNT];
    for (a, b) in left_chunks.iter().zip(right_chunks) {
        (0..LANE_COUNT).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    let reduced_sums: [f32; 8] = std::array::from_fn(|lane| {
        (sums[lane] + sums[lane + 8]) + (sums[lane + 16] + sums[lane + 24])
    });
    let remainder = left_remainder.iter().zip(right_remainder);
    reduced_sums.iter().sum::<f32>() + remainder.map(|(a, b)| a * b).sum::<f32>()
}

/// Computes `accumulator += scale * addend`.
#[multiversion(targets("x86_64+avx2"))]
pub fn add_scaled(accumulator: &mut [f32], scale: f32, addend: &[f32]) {
    accumulator
        .iter_mut()
        .zip(addend)
        .for_each(|(sum, value)| *sum += scale * value);
}
