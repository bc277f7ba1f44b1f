//! Exact Shapley values of a three-player game, which attribute a logit to the three expressions.

pub const COALITION_COUNT: usize = 8;
/// The weight of a marginal contribution, by the size of the coalition that the player joins.
const MARGINAL_WEIGHTS: [f32; 3] = [1.0 / 3.0, 1.0 / 6.0, 1.0 / 3.0];

/// `payoffs` has the value of each coalition. Bit `i` of its index is set if it has player `i`.
pub fn compute_shapley_values(payoffs: &[f32]) -> [f32; 3] {
    [0b001, 0b010, 0b100].map(|player: usize| {
        (0..COALITION_COUNT)
            .filter(|coalition| coalition & player == 0)
            .map(|coalition| {
                let marginal_contribution = payoffs[coalition | player] - payoffs[coalition];
                MARGINAL_WEIGHTS[coalition.count_ones() as usize] * marginal_contribution
            })
            .sum()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::neural::{assert_close, create_column};

    #[test]
    fn shapley_values_match_a_worked_game() {
        // Player 0 adds 1 alone, players 0 and 1 add 6 more together, and player 2 adds nothing.
        let actual = compute_shapley_values(&[2.0, 3.0, 2.0, 9.0, 2.0, 3.0, 2.0, 9.0]);
        assert_close(create_column(actual), &[4.0, 3.0, 0.0]);
        assert_eq!(actual[2], 0.0);
    }
}
