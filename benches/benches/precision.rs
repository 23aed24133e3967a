//! Precision estimation: `cargo bench --bench precision`.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use gdag::precision::{Estimator, Likelihood, Order};
use gdag_benches::precision::{LARGE, Regressions, lattice};

const VALID: &str = "benchmark problems have an estimate";

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let mut group = criterion.benchmark_group("precision");
    group.sampling_mode(SamplingMode::Flat);

    // Problems are lazy, so that a benchmark which the filter skips costs nothing.
    for case in Regressions::evaluated(LARGE) {
        let problem = LazyCell::new(|| case.generate().expect(VALID));
        group.bench_function(format!("gradient/{case}"), |bencher| {
            let (factor, samples) = &*problem;
            let mut likelihood = Likelihood::new(factor.pattern(), samples).expect(VALID);
            let (theta, mut gradient) = (factor.theta(), factor.theta());
            bencher.iter(|| {
                likelihood
                    .value_and_gradient(&theta, &mut gradient)
                    .expect(VALID)
            });
        });
    }
    for case in Regressions::fitted(LARGE) {
        let problem = LazyCell::new(|| case.generate().expect(VALID));
        group.bench_function(format!("fit/{case}"), |bencher| {
            let (factor, samples) = &*problem;
            bencher.iter(|| {
                Estimator::new()
                    .fit(factor.pattern(), samples)
                    .expect(VALID)
            });
        });
    }
    let problem = LazyCell::new(|| lattice(LARGE, 1.0).expect(VALID));
    group.bench_function("select/lattice", |bencher| {
        let (graph, samples) = &*problem;
        bencher.iter(|| {
            Estimator::new()
                .select(graph, Order::FillReducing, samples)
                .expect(VALID)
        });
    });
    group.finish();
    criterion.final_summary();
}
