//! Serializable layers whose weights are initialized from a seeded generator.

use burn::tensor::Tensor;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::{RowMatrix, tanh};

/// A trainable matrix.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "RowMatrix", into = "RowMatrix")]
pub struct Weight(pub Tensor<2>);

impl From<RowMatrix> for Weight {
    fn from(rows: RowMatrix) -> Self {
        Self(rows.into_tensor())
    }
}

impl From<Weight> for RowMatrix {
    fn from(weight: Weight) -> Self {
        weight.0.into()
    }
}

impl Weight {
    /// Glorot uniform initialization.
    fn sample_glorot(input_size: usize, output_size: usize, rng: &mut ChaCha8Rng) -> Self {
        let standard_deviation = (2.0 / (input_size + output_size) as f32).sqrt();
        RowMatrix::sample_uniform(input_size, output_size, standard_deviation, rng).into()
    }

    pub fn to_tensor(&self) -> Tensor<2> {
        self.0.clone()
    }
}

pub trait Layer: Clone {
    /// Returns the trainable weights, in the same order on every call.
    fn weights_mut(&mut self) -> Vec<&mut Weight>;
}

impl Layer for Weight {
    fn weights_mut(&mut self) -> Vec<&mut Weight> {
        vec![self]
    }
}

impl<L: Layer> Layer for Vec<L> {
    fn weights_mut(&mut self) -> Vec<&mut Weight> {
        self.iter_mut().flat_map(Layer::weights_mut).collect()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Linear {
    pub weight: Weight,
    pub bias: Weight,
}

impl Linear {
    pub fn new(input_size: usize, output_size: usize, rng: &mut ChaCha8Rng) -> Self {
        Self {
            weight: Weight::sample_glorot(input_size, output_size, rng),
            bias: RowMatrix::zeros(1, output_size).into(),
        }
    }

    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        input.matmul(self.weight.to_tensor()) + self.bias.to_tensor()
    }

    #[cfg(test)]
    pub fn from_values(weight: &[f32], bias: &[f32]) -> Self {
        let [weight, bias] =
            [weight, bias].map(|values| Weight(super::create_matrix(values.into(), bias.len())));
        Self { weight, bias }
    }
}

impl Layer for Linear {
    fn weights_mut(&mut self) -> Vec<&mut Weight> {
        vec![&mut self.weight, &mut self.bias]
    }
}

/// A two-layer perceptron with a tanh activation on its hidden layer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Perceptron {
    pub hidden: Linear,
    pub output: Linear,
}

impl Perceptron {
    pub fn new(
        input_size: usize,
        hidden_size: usize,
        output_size: usize,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        Self {
            hidden: Linear::new(input_size, hidden_size, rng),
            output: Linear::new(hidden_size, output_size, rng),
        }
    }

    pub fn hidden_size(&self) -> usize {
        self.output.weight.0.dims()[0]
    }

    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        self.forward_from_hidden(self.hidden.forward(input))
    }

    /// Completes [`Self::forward`] from the `preactivations` of the hidden layer.
    pub fn forward_from_hidden(&self, preactivations: Tensor<2>) -> Tensor<2> {
        self.output.forward(tanh(preactivations))
    }
}

impl Layer for Perceptron {
    fn weights_mut(&mut self) -> Vec<&mut Weight> {
        let mut weights = self.hidden.weights_mut();
        weights.extend(self.output.weights_mut());
        weights
    }
}

#[cfg(test)]
mod tests {
    use super::super::{assert_close, create_matrix};
    use super::*;

    #[test]
    fn perceptron_matches_worked_values() {
        let perceptron = Perceptron {
            hidden: Linear::from_values(&[1.0, 0.0, -1.0, 0.5], &[0.5, 0.0]),
            output: Linear::from_values(&[2.0, 1.0], &[1.0]),
        };
        // 2 tanh(1 - 2 + 0.5) + tanh(1) + 1
        assert_close(
            perceptron.forward(create_matrix(vec![1.0, 2.0], 2)),
            &[0.837_360],
        );
    }
}
