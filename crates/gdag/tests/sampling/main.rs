//! The samplers, held to answers that are found without them.

mod checkpoint;
mod families;
mod hard;
mod models;
mod quadrature;
mod refusals;
mod runs;

use gdag::sampling::{Method, Samples, Summary};

const METHODS: [Method; 4] = [
    Method::Independence,
    Method::RandomWalk,
    Method::Nuts,
    Method::Gibbs,
];

/// A right answer is this many standard errors off once in 16,000 times.
const STANDARD_ERRORS: f64 = 4.0;

/// Checks the first two moments of a variable, each within its Monte Carlo error.
#[track_caller]
fn assert_moments(samples: &Samples, name: &str, (mean, variance): (f64, f64)) {
    let values = samples.draws().variable(name).unwrap();
    let pairs = values
        .iter()
        .flat_map(|&value| [value, (value - mean).powi(2)]);
    let names = vec!["mean".into(), "variance".into()];
    let draws = gdag::sampling::Draws::new(names, samples.draws().chains(), pairs.collect());
    for (found, truth) in Summary::new(&draws.unwrap())
        .variables()
        .iter()
        .zip([mean, variance])
    {
        let what = format!("{} of {name} by {}", found.name, samples.method());
        assert!(
            found.ess_bulk.unwrap() > 200.0,
            "{what} is too rough: {found:?}"
        );
        assert!(
            (found.mean - truth).abs() < STANDARD_ERRORS * found.mcse_mean.unwrap(),
            "{what} should be {truth}: {found:?}"
        );
    }
}

fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.unwrap().install(work)
}
