//! Estimating a sparse precision matrix of 100 variables: `cargo run --release --example precision`.
//!
//! `cargo xtask precision figures` draws this story for the manual.

use gdag::precision::{
    Error, Estimate, Estimator, Factor, FactorPattern, Graph, Likelihood, Order, PrecisionMatrix,
    Result, Samples, Search,
};
use gdag::{Solver, seeded};

const VARIABLES: usize = 100;

/// The numbers of samples at which the estimators are compared.
pub const COUNTS: [usize; 7] = [10, 30, 100, 300, 1_000, 3_000, 10_000];

/// The estimators that [`Truth::errors`] compares.
pub const ESTIMATORS: [&str; 3] = ["maximum likelihood", "with a prior", "covariance selection"];

/// The distribution that the samples come from.
pub struct Truth {
    /// `Q`.
    pub matrix: PrecisionMatrix,
    /// `R`, in the variables' own order.
    pub factor: Factor,
}

impl Truth {
    /// A random sparse precision matrix, and its factor.
    pub fn new() -> Result<Self> {
        let mut rng = seeded(1);
        let graph = Graph::random(VARIABLES, 150, &mut rng)?;
        let matrix = PrecisionMatrix::random(&graph, &mut rng);
        let factor = matrix.factor(&FactorPattern::from_graph(&graph, Order::Given)?)?;
        Ok(Self { matrix, factor })
    }

    /// So many independent draws.
    pub fn samples(&self, count: usize) -> Result<Samples> {
        self.factor.sample(count, &mut seeded(count as u64))
    }

    /// All values of `R x` for ten samples, ascending. They should be standard normal.
    pub fn standardised(&self) -> Result<Vec<f64>> {
        let residuals = self.factor.standardise(&self.samples(10)?)?;
        let variables = (0..VARIABLES).flat_map(|variable| residuals.variable(variable));
        let mut values: Vec<f64> = variables.copied().collect();
        values.sort_by(f64::total_cmp);
        Ok(values)
    }

    /// What a general optimiser makes of so many samples, starting from the identity.
    pub fn search(&self, count: usize, evaluations: usize) -> Result<Search> {
        let pattern = self.factor.pattern();
        let mut likelihood = Likelihood::new(pattern, &self.samples(count)?)?;
        likelihood.minimise(&vec![0.0; pattern.parameters()], evaluations)
    }

    /// The relative error in `Q` of each estimator that has an estimate from so many samples.
    pub fn errors(&self, count: usize) -> Result<[Option<f64>; 3]> {
        let (pattern, samples) = (self.factor.pattern(), self.samples(count)?);
        let error = |outcome: Result<Estimate>| -> Result<Option<f64>> {
            match outcome {
                Err(Error::TooFewSamples { .. }) => Ok(None),
                outcome => Ok(Some(self.error(&outcome?.precision()?))),
            }
        };
        Ok([
            error(Estimator::new().fit(pattern, &samples))?,
            error(Estimator::new().prior(10.0).fit(pattern, &samples))?,
            error(Estimator::new().select(self.matrix.graph(), Order::Given, &samples))?,
        ])
    }

    /// In the Frobenius norm.
    fn error(&self, estimate: &PrecisionMatrix) -> f64 {
        let (mut gaps, mut sizes) = (0.0, 0.0);
        for (row, column) in (0..VARIABLES).flat_map(|a| (0..VARIABLES).map(move |b| (a, b))) {
            gaps += (estimate.get(row, column) - self.matrix.get(row, column)).powi(2);
            sizes += self.matrix.get(row, column).powi(2);
        }
        (gaps / sizes).sqrt()
    }
}

fn main() -> Result<()> {
    let truth = Truth::new()?;
    show_patterns(&truth)?;
    show_quantiles(&truth)?;
    show_divergence(&truth)?;
    show_errors(&truth)?;
    show_prediction(&truth)
}

fn show_patterns(truth: &Truth) -> Result<()> {
    let (graph, pattern) = (truth.matrix.graph(), truth.factor.pattern());
    println!(
        "Q has {} edges. R has {} entries, or {} in a fill-reducing order.",
        graph.edges().count(),
        pattern.parameters(),
        FactorPattern::from_graph(graph, Order::FillReducing)?.parameters()
    );
    for top in (0..VARIABLES).step_by(5) {
        let line = |is_filled: &dyn Fn(usize, usize) -> bool| -> String {
            let shade = |left: usize| {
                let filled = (0..15).filter(|cell| is_filled(top + cell / 3, left + cell % 3));
                [' ', '.', ':', '*', '#'][filled.count().min(4)]
            };
            (0..VARIABLES).step_by(3).map(shade).collect()
        };
        let matrix = line(&|row, column| truth.matrix.get(row, column) != 0.0);
        let factor = line(&|row, column| pattern.parameter(row, column).is_some());
        println!("|{matrix}|  |{factor}|");
    }
    Ok(())
}

fn show_quantiles(truth: &Truth) -> Result<()> {
    let values = truth.standardised()?;
    println!("\nQuantiles of R x, beside the normal ones:");
    for (share, normal) in [
        (0.02275, -2),
        (0.1587, -1),
        (0.5, 0),
        (0.8413, 1),
        (0.97725, 2),
    ] {
        println!(
            "{:6.2} {normal:3}",
            values[(share * values.len() as f64) as usize]
        );
    }
    Ok(())
}

fn show_divergence(truth: &Truth) -> Result<()> {
    let search = truth.search(10, 1_000)?;
    println!(
        "\nWith 10 samples, an optimiser slides down ({}):",
        search.convergence
    );
    for (evaluation, value) in search.trace.iter().enumerate().step_by(200) {
        println!("{evaluation:6} {value:8.1}");
    }
    if let Err(diagnosis) = Estimator::new().fit(truth.factor.pattern(), &truth.samples(10)?) {
        println!("The closed form says why: {diagnosis}");
    }
    Ok(())
}

fn show_errors(truth: &Truth) -> Result<()> {
    println!("\nThe relative error in Q:");
    println!(
        "samples{}",
        ESTIMATORS.map(|name| format!("{name:>22}")).concat()
    );
    for count in COUNTS {
        let cells = truth.errors(count)?.map(|error| match error {
            Some(error) => format!("{error:22.3}"),
            None => format!("{:>22}", "none"),
        });
        println!("{count:7}{}", cells.concat());
    }
    Ok(())
}

fn show_prediction(truth: &Truth) -> Result<()> {
    let estimate = Estimator::new().fit(truth.factor.pattern(), &truth.samples(1_000)?)?;
    let fresh = truth.samples(1)?;
    let value = |variable| fresh.variable(variable)[0];
    let known: Vec<_> = (0..VARIABLES)
        .map(|at| (at >= 3).then(|| value(at)))
        .collect();
    let (model, nodes) = estimate.model(&known)?;
    let mut solver = Solver::new();
    let mut posterior = solver.posterior(&model)?;
    println!("\nThree variables of a new sample, predicted from the others:");
    for (variable, &node) in nodes.iter().enumerate().take(3) {
        let (mean, sd) = (posterior.mean(node)?, posterior.variance(node)?.sqrt());
        println!("{mean:6.2} ± {sd:.2}, truly {:5.2}", value(variable));
    }
    Ok(())
}
