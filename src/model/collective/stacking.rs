//! The heads' weights as three block-diagonal matrices, so that a forward pass on burn is three
//! matrix products for any number of heads.
//!
//! The matrices lead from the inputs to the hidden units, from those to the outputs, and from the
//! inputs to the outputs. A last, constant input carries the biases.

use super::scorer::{Scorer, get_unit_sign};
use crate::model::neural::{Weight, create_matrix, read_values};

/// The matrices of `map_weight` of each weight and its required sign. Entries outside the blocks are 0.
pub fn stack_weights(scorer: &Scorer, map_weight: impl Fn(f32, f32) -> f32) -> Vec<Weight> {
    let shapes = get_matrix_shapes(scorer);
    let mut tables = shapes.map(|[rows, columns]| vec![0.0; rows * columns]);
    for_each_weight(
        &mut scorer.clone(),
        |table, index, weight, required_sign| {
            tables[table][index] = map_weight(*weight, required_sign);
        },
    );
    let to_matrix = |(table, [_, columns]): (_, [usize; 2])| Weight(create_matrix(table, columns));
    tables.into_iter().zip(shapes).map(to_matrix).collect()
}

pub fn unstack_weights(weights: &[Weight], scorer: &mut Scorer) {
    let tables = Vec::from_iter(weights.iter().map(|weight| read_values(weight.to_tensor())));
    for_each_weight(scorer, |table, index, weight, _| {
        *weight = tables[table][index]
    });
}

fn get_matrix_shapes(scorer: &Scorer) -> [[usize; 2]; 3] {
    let input_count = scorer.iter_inputs().count() + 1;
    let unit_count = scorer
        .heads
        .iter()
        .map(|head| head.unit_count)
        .sum::<usize>()
        .max(1);
    let head_count = scorer.heads.len();
    [
        [input_count, unit_count],
        [unit_count, head_count],
        [input_count, head_count],
    ]
}

/// Visits each weight with its matrix, its index in that matrix, and the sign that keeps its head
/// monotonic, or 0 if it is unconstrained.
pub fn for_each_weight(scorer: &mut Scorer, mut visit: impl FnMut(usize, usize, &mut f32, f32)) {
    let [[input_count, unit_count], [_, head_count], _] = get_matrix_shapes(scorer);
    let bias_row = input_count - 1;
    let mut input_row = 0;
    let mut first_unit = 0;
    for (part, head) in scorer.heads.iter_mut().enumerate() {
        for input in &mut head.inputs {
            let sign = f32::from(input.is_monotonic);
            for (unit, weight) in input.hidden_weights[..head.unit_count]
                .iter_mut()
                .enumerate()
            {
                let required_sign = sign * get_unit_sign(unit);
                visit(
                    0,
                    input_row * unit_count + first_unit + unit,
                    weight,
                    required_sign,
                );
            }
            visit(
                2,
                input_row * head_count + part,
                &mut input.linear_weight,
                sign,
            );
            input_row += 1;
        }
        let sign = f32::from(head.inputs.iter().any(|input| input.is_monotonic));
        for unit in 0..head.unit_count {
            let column = first_unit + unit;
            visit(
                0,
                bias_row * unit_count + column,
                &mut head.hidden_biases[unit],
                0.0,
            );
            let required_sign = sign * get_unit_sign(unit);
            visit(
                1,
                column * head_count + part,
                &mut head.output_weights[unit],
                required_sign,
            );
        }
        visit(2, bias_row * head_count + part, &mut head.bias, 0.0);
        first_unit += head.unit_count;
    }
}
