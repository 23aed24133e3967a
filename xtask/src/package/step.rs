//! A step of a space-time model. This file is compiled both here and in each dependent.

use std::time::Instant;

use gdag::components::Process;
use gdag::{Draw, Model, Result, Sd, Solver, seeded};

/// The best of many steps, which other work on the machine disturbs least.
pub fn seconds() -> Result<f64> {
    let cells: Vec<_> = (0..400).map(|cell| [cell / 20, cell % 20]).collect();
    let mut model = Model::new();
    let field = model.field("field", &Process::star(25, &cells, 0.8)?, Sd(1.0))?;
    for &node in field.nodes().iter().step_by(3) {
        model.observe(1.0, node, Sd(0.5));
    }
    let (mut solver, mut draw, mut best) = (Solver::new(), Draw::default(), f64::INFINITY);
    for seed in 0..50 {
        let start = Instant::now();
        solver.step(&model, &mut seeded(seed), &mut draw)?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    Ok(best)
}
