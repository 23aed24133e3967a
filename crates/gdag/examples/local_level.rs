//! A random walk seen with noise, and the two samplers of Wilkinson and Yeung's paper written by
//! hand: data augmentation, and Metropolis on the marginal likelihood.

use gdag::rand::{Rng, RngExt};
use gdag::rand_distr::{Gamma, StandardNormal};
use gdag::sampling::{Draws, Summary};
use gdag::{Draw, Model, Node, Precision, Prior, Sd, Solver, accept, seeded};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const LENGTH: usize = 400;
const ITERATIONS: usize = 20_000;
const WARMUP: usize = 500;
/// The shape and the rate of both precisions' gamma prior.
const VAGUE: f64 = 0.1;

fn main() -> Result<()> {
    let mut rng = seeded(1);
    let series = simulate(&mut rng);
    let mut model = Model::new();
    let state = model.parameter("state precision", Prior::gamma(VAGUE, VAGUE));
    let noise = model.parameter("noise precision", Prior::gamma(VAGUE, VAGUE));
    let mut levels = vec![model.latent(0.0, Sd(1.0))];
    for (time, &value) in series.iter().enumerate() {
        levels.push(model.latent(levels[time], Precision(state)));
        model.observe(value, levels[time + 1], Precision(noise));
    }

    println!("The true precisions are 0.1 and 0.05.");
    report(
        "Data augmentation",
        &augment(&model, &levels, &series, &mut rng)?,
    )?;
    report("Marginal updating", &marginal(&model, &mut rng)?)
}

/// Draws all levels given the precisions, and each precision given the levels.
fn augment(
    model: &Model,
    levels: &[Node],
    series: &[f64],
    rng: &mut impl Rng,
) -> Result<Vec<[f64; 2]>> {
    let (mut solver, mut draw) = (Solver::new(), Draw::default());
    let (mut precisions, mut chain) = ([1.0; 2], Vec::new());
    for _ in 0..WARMUP + ITERATIONS {
        solver.step_at(model, &precisions, rng, &mut draw)?;
        let mut squares = [0.0; 2];
        for (pair, value) in levels.windows(2).zip(series) {
            squares[0] += (draw[pair[1]] - draw[pair[0]]).powi(2);
            squares[1] += (value - draw[pair[1]]).powi(2);
        }
        let gamma = Gamma::new(VAGUE + LENGTH as f64 / 2.0, 1.0)?;
        precisions = squares.map(|sum| rng.sample(gamma) / (VAGUE + sum / 2.0));
        chain.push(precisions);
    }
    Ok(chain)
}

/// A random walk on the logarithms of the precisions, with the levels integrated out.
fn marginal(model: &Model, rng: &mut impl Rng) -> Result<Vec<[f64; 2]>> {
    let mut solver = Solver::new();
    let mut log_density = |precisions: [f64; 2]| -> Result<f64> {
        let log_prior: f64 = precisions.iter().map(|tau| VAGUE * (tau.ln() - tau)).sum();
        Ok(log_prior
            + solver
                .posterior_at(model, &precisions)?
                .log_marginal_likelihood())
    };
    let (mut precisions, mut chain) = ([1.0; 2], Vec::new());
    let mut height = log_density(precisions)?;
    for _ in 0..WARMUP + ITERATIONS {
        let proposal = precisions.map(|tau| tau * (0.2 * normal(rng)).exp());
        let proposed = log_density(proposal)?;
        if accept(proposed - height, rng) {
            (precisions, height) = (proposal, proposed);
        }
        chain.push(precisions);
    }
    Ok(chain)
}

fn report(title: &str, chain: &[[f64; 2]]) -> Result<()> {
    let names = vec!["state precision".into(), "noise precision".into()];
    let draws = Draws::new(names, 1, chain[WARMUP..].concat())?;
    println!("\n{title}\n{}", Summary::new(&draws));
    Ok(())
}

fn simulate(rng: &mut impl Rng) -> Vec<f64> {
    let mut level = normal(rng);
    let reading = |_| {
        level += normal(rng) / 0.1_f64.sqrt();
        level + normal(rng) / 0.05_f64.sqrt()
    };
    (0..LENGTH).map(reading).collect()
}

fn normal(rng: &mut impl Rng) -> f64 {
    rng.sample(StandardNormal)
}
