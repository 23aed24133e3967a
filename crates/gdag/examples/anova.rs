//! Two-way random-effects ANOVA with an interaction, by Gibbs sampling. All four precisions are
//! conjugate, which the sampler sees for itself.

use gdag::rand::RngExt;
use gdag::rand_distr::StandardNormal;
use gdag::sampling::{Method, Sampler};
use gdag::{Flat, Model, Precision, Prior, seeded};

const ROWS: usize = 7;
const COLUMNS: usize = 6;
const REPLICATES: usize = 5;

fn main() -> gdag::Result<()> {
    let mut rng = seeded(1);
    let mut normal = |sd: f64| sd * rng.sample::<f64, _>(StandardNormal);

    let mut model = Model::new();
    let [by_row, by_column, by_cell, noise] = ["row", "column", "cell", "noise"]
        .map(|name| model.parameter(format!("{name} precision"), Prior::gamma(0.1, 0.01)));
    let mean = model.latent(0.0, Flat);
    // Each effect is a node, beside the true value from which the data are simulated.
    let rows = [0; ROWS].map(|_| (model.latent(0.0, Precision(by_row)), normal(2.0)));
    let columns = [0; COLUMNS].map(|_| (model.latent(0.0, Precision(by_column)), normal(1.0)));
    for (row, true_row) in rows {
        for (column, true_column) in columns {
            let cell = model.latent(0.0, Precision(by_cell));
            let truth = 10.0 + true_row + true_column + normal(0.5);
            for _ in 0..REPLICATES {
                model.observe(
                    truth + normal(0.5),
                    mean + row + column + cell,
                    Precision(noise),
                );
            }
        }
    }

    let samples = Sampler::new(&model)
        .method(Method::Gibbs)
        .record("mean", mean)
        .record("row 1 - row 2", rows[0].0 - rows[1].0)
        .run(2_000)?;
    println!("The true precisions are 0.25, 1, 4 and 4, and the true mean is 10.\n");
    println!("{}", samples.summary());
    Ok(())
}
