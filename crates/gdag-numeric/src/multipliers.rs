//! Places the Lagrange multipliers of exact rows among the variables.
//!
//! The factorisation does not pivot, so each pivot's sign must be known in advance. It is, if the
//! exact rows eliminated so far are independent in the variables eliminated so far.
//!
//! 1. Eliminating a row after all its variables ensures that, and is the most stable.
//! 2. But the rows that share a *busy* variable would then all wait for it, and form a dense block.
//!    A row that can be solved for a variable of its own is independent of earlier rows in that
//!    variable alone, so it need not wait for busy ones.
//! 3. A row with no variable of its own is independent of such early rows only once they are
//!    complete. So it also waits for every variable that they skipped, if it mentions the variables
//!    that they are solved for, or others that are solved for in terms of those.

use gdag_sparse::{NONE, Pattern, Permutation, Problem};

/// A variable in more exact rows than this is busy.
const BUSY: usize = 16;

/// The order of the `variables`, with the multipliers among them.
pub fn with_multipliers(problem: Problem<'_>, variables: Permutation) -> Permutation {
    if problem.solved_for.is_empty() {
        return variables;
    }
    let position = variables.new_of_old();
    let turns = [position, &turns(problem, position)].concat();
    let order = Pattern::from_pairs(position.len() + 1, turns.iter().copied().zip(0..));
    Permutation::from_order(order.indices().to_vec())
}

/// The position of the variable after which each multiplier is eliminated.
fn turns(problem: Problem<'_>, position: &[u32]) -> Vec<u32> {
    let row = |multiplier: usize| {
        let variables = problem
            .graph
            .neighbours((position.len() + multiplier) as u32);
        variables.iter().map(|&variable| variable as usize)
    };
    let mut rows_of = vec![0; position.len()];
    for variable in (0..problem.solved_for.len()).flat_map(row) {
        rows_of[variable] += 1;
    }
    // For each variable, the last position that was skipped in solving for it, by rule 3.
    let mut skipped = vec![0; position.len()];
    let turn = |(multiplier, &own): (usize, &u32)| {
        let latest = |of: &[u32]| {
            row(multiplier)
                .map(|variable| of[variable])
                .fold(0, u32::max)
        };
        let inherited = latest(&skipped);
        let complete = latest(position).max(inherited);
        if own == NONE {
            return complete;
        }
        let awaited = row(multiplier)
            .filter(|&variable| rows_of[variable] <= BUSY || variable == own as usize);
        let turn = awaited.map(|variable| position[variable]).fold(0, u32::max);
        skipped[own as usize] = if turn < complete { complete } else { inherited };
        turn
    };
    problem.solved_for.iter().enumerate().map(turn).collect()
}
