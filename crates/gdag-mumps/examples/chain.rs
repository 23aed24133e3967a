//! Samples the scale of a random field on a cluster, and resumes where a killed job left off.
//!
//! `mpirun -n 4 chain CHECKPOINT` prints each iteration as it ends, and then the summary.

use std::time::Duration;

use gdag::sampling::{Method, Sampler};
use gdag::{Model, Prior, Sd, Solver};
use gdag_mumps::Mumps;

const SIDE: usize = 20;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    Mumps::run(|mumps| {
        let checkpoint = std::env::args().nth(1).ok_or("name a checkpoint file")?;
        let (model, mut solver) = (field(), Solver::new().backend(mumps));
        let samples = Sampler::new(&model)
            .solver(&mut solver)
            .method(Method::RandomWalk)
            .chains(1)
            .warmup(100)
            .checkpoint(checkpoint)
            .checkpoint_interval(Duration::from_millis(10))
            .progress(|progress| println!("iteration {}", progress.iterations))
            .run(300)?;
        let summary = samples.summary();
        println!("{summary}");
        println!("mean {}", summary.get("sigma").ok_or("no sigma")?.mean);
        Ok(())
    })
}

/// Each row of cells follows the one before, and is seen with noise.
fn field() -> Model {
    let mut model = Model::new();
    let sigma = model.parameter("sigma", Prior::half_normal(1.0));
    let mut cells: Vec<_> = (0..SIDE).map(|_| model.latent(0.0, Sd(1.0))).collect();
    for cell in SIDE..SIDE * SIDE {
        let mean = 0.5 * cells[cell - SIDE] + 0.4 * cells[cell - SIDE + 1];
        cells.push(model.latent(mean, Sd(sigma)));
        model.observe((cell as f64).sin(), cells[cell], Sd(0.5));
    }
    model
}
