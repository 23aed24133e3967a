//! GDAGsim's lattice model: 16 × 16 cells over 31 years, each drawn towards its neighbourhood of the
//! year before. Give a path, and the run saves itself there and resumes after Ctrl-C.

use gdag::components::{Field, Process};
use gdag::rand::RngExt;
use gdag::rand_distr::StandardNormal;
use gdag::sampling::Sampler;
use gdag::{Coefficient, Model, Prior, Sd, seeded};

const SIDE: i64 = 16;
const YEARS: usize = 31;
const READINGS: usize = 4_000;

fn main() -> gdag::Result<()> {
    let (mut world, mut rng) = (Model::new(), seeded(1));
    let true_anomaly = lattice(&mut world, 0.8.into(), 1.0.into())?;
    let truth = world.simulate(&mut rng)?;

    let mut model = Model::new();
    let mean = model.parameter("mean", Prior::normal(15.0, 10.0));
    let alpha = model.parameter("alpha", Prior::uniform(0.0, 1.0));
    let innovation = model.parameter("innovation sd", Prior::half_normal(3.0));
    let noise = model.parameter("noise sd", Prior::half_normal(3.0));
    let anomaly = lattice(&mut model, alpha.into(), innovation.into())?;
    for _ in 0..READINGS {
        let place = rng.random_range(0..anomaly.nodes().len());
        let value = 14.0 + truth[true_anomaly[place]] + 0.5 * rng.sample::<f64, _>(StandardNormal);
        model.observe(value, mean + anomaly[place], Sd(noise));
    }

    let last_year = (0..anomaly.shape()[1]).map(|cell| mean + anomaly[[YEARS - 1, cell]]);
    let mut sampler = Sampler::new(&model)
        .average(last_year)
        .progress(|progress| match progress.total {
            Some(total) => eprint!("\r{} of {total} iterations", progress.iterations),
            None => eprint!("\r{} evaluations", progress.evaluations),
        });
    if let Some(path) = std::env::args_os().nth(1) {
        sampler = sampler
            .checkpoint(path)
            .checkpoint_interval(std::time::Duration::from_secs(1));
    }
    let samples = sampler.run(500)?;
    println!(
        "\nThe true values are 14, 0.8, 1 and 0.5.\n\n{}",
        samples.summary()
    );
    println!("\nThe posterior mean in the last year:");
    for row in samples.expression_averages().means.chunks(SIDE as usize) {
        row.iter().for_each(|mean| print!("{mean:5.1}"));
        println!();
    }
    Ok(())
}

fn lattice(model: &mut Model, alpha: Coefficient, innovation: Coefficient) -> gdag::Result<Field> {
    let cells: Vec<_> = (0..SIDE * SIDE)
        .map(|cell| [cell / SIDE, cell % SIDE])
        .collect();
    model.field(
        "anomaly",
        &Process::star(YEARS, &cells, alpha)?,
        Sd(innovation),
    )
}
