//! Neural network building blocks on burn, shared by the models.

mod initialization;
mod layers;
mod optimizer;
mod row_matrix;
mod sampled_loss;
mod sampler;

use burn::tensor::{Device, Int, Tensor, TensorData};
use multiversion::multiversion;
use rayon::prelude::*;

pub use initialization::initialize_embeddings;
pub use layers::{Layer, Linear, Perceptron, Weight};
pub use optimizer::{EmbeddingTable, LayerOptimizer};
pub use row_matrix::{RowMatrix, add_scaled, dot};
pub use sampled_loss::{PairBatch, compute_sampled_loss};
pub use sampler::WeightedSampler;

#[cfg(not(feature = "ndarray"))]
fn get_device() -> Device {
    Device::flex()
}

#[cfg(feature = "ndarray")]
#[allow(
    deprecated,
    reason = "burn deprecates this backend, and users may still choose it"
)]
fn get_device() -> Device {
    Device::ndarray()
}

/// `values` are in row-major order.
pub fn create_matrix(values: Vec<f32>, column_count: usize) -> Tensor<2> {
    let shape = [values.len() / column_count, column_count];
    Tensor::from_data(TensorData::new(values, shape), &get_device())
}

pub fn create_column(values: impl IntoIterator<Item = f32>) -> Tensor<2> {
    create_matrix(values.into_iter().collect(), 1)
}

pub fn create_index_tensor(indices: impl IntoIterator<Item = usize>) -> Tensor<1, Int> {
    let indices: Vec<i32> = indices.into_iter().map(|index| index as i32).collect();
    let shape = [indices.len()];
    Tensor::from_data(TensorData::new(indices, shape), &get_device())
}

/// Returns the elements of `tensor` in row-major order.
pub fn read_values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor
        .without_autodiff()
        .try_into_vec_as()
        .expect("a float tensor on the CPU converts to Vec<f32>")
}

/// Makes `tensor` a leaf of the autodiff graph, so that the backward pass computes its gradient.
pub fn require_gradient(tensor: Tensor<2>) -> Tensor<2> {
    tensor.autodiff().require_grad()
}

/// Approximates tanh to within 1e-5. burn's `tanh` makes a library call for each element, which
/// costs as much as the linear layers do.
pub fn tanh(input: Tensor<2>) -> Tensor<2> {
    let column_count = input.dims()[1];
    let mut elements = read_values(input.clone());
    elements.par_chunks_mut(1 << 16).for_each(apply_tanh);
    let output = create_matrix(elements, column_count);
    if !input.is_autodiff() {
        return output;
    }
    // `zeros` depends on `input`, so its factor below becomes the derivative: 1 - tanh².
    let zeros = input.clone() - input.without_autodiff();
    zeros * (output.clone().square().neg() + 1.0) + output
}

/// Evaluates nine terms of Lambert's continued fraction for tanh, in place.
#[multiversion(targets("x86_64+avx2"))]
fn apply_tanh(elements: &mut [f32]) {
    for element in elements {
        let x = element.clamp(-6.3, 6.3);
        let x2 = x * x;
        let numerator = 34_459_425.0 + x2 * (4_729_725.0 + x2 * (135_135.0 + x2 * (990.0 + x2)));
        let denominator =
            34_459_425.0 + x2 * (16_216_200.0 + x2 * (945_945.0 + x2 * (13_860.0 + x2 * 45.0)));
        *element = (x * numerator / denominator).clamp(-1.0, 1.0);
    }
}

/// Scales each row to unit L2 norm. A zero row stays zero, and has a finite gradient.
pub fn normalize_rows(rows: Tensor<2>) -> Tensor<2> {
    let squared_norms = (rows.clone() * rows.clone()).sum_dim(1);
    rows * (squared_norms + 1e-12).sqrt().recip()
}

/// Returns a column with the cosine similarity of each row of `left` and the same row of `right`.
pub fn compute_cosines(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    let dot_rows = |a: &Tensor<2>, b: &Tensor<2>| (a.clone() * b.clone()).sum_dim(1);
    dot_rows(&left, &right) / (dot_rows(&left, &left) * dot_rows(&right, &right) + 1e-18).sqrt()
}

#[cfg(test)]
#[track_caller]
pub fn assert_close<const D: usize>(tensor: Tensor<D>, expected: &[f32]) {
    let actual = read_values(tensor);
    let is_close = |(a, b): (&f32, &f32)| (a - b).abs() < 1e-4;
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "actual {actual:?}, expected {expected:?}"
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalized_rows_and_cosines_match_worked_values() {
        let rows = create_matrix(vec![3.0, 4.0, 0.0, 0.0], 2);
        assert_close(normalize_rows(rows.clone()), &[0.6, 0.8, 0.0, 0.0]);
        assert_close(
            compute_cosines(rows, create_matrix(vec![0.0, -2.0, 1.0, 1.0], 2)),
            &[-0.8, 0.0],
        );
    }

    #[test]
    fn approximate_tanh_and_its_gradient_are_within_tolerance() {
        let points = Vec::from_iter((-200..=200).map(|step| step as f32 / 10.0));
        let input = require_gradient(create_column(points.clone()));
        let output = tanh(input.clone());
        for (actual, x) in read_values(output.clone()).into_iter().zip(&points) {
            assert!((actual - x.tanh()).abs() < 1e-5, "tanh({x}) is {actual}");
        }
        assert_close(
            input.grad(&output.sum().backward()).unwrap(),
            &Vec::from_iter(points.iter().map(|x| x.cosh().powi(-2))),
        );
    }
}
