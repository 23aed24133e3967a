//! The gradient of the log marginal likelihood, against differences of the oracle.

use gdag::{
    Coefficient, Dual, DualNum, Expression, Model, Precision, Prior, Sd, Solver, Variance, seeded,
};
use gdag_tests::{Conditional, Description, Oracle, fingerprint, with_handles, with_threads};
use proptest::prelude::*;
use rand::RngExt;

use crate::support::*;

/// Near one, so that the model stays about as mild as it was made.
const VALUES: [f64; 3] = [0.97, 1.04, 0.92];
const FACTORS: usize = 9;

/// The functions of the parameters by which a model's numbers are multiplied.
fn factors([a, b, c]: [f64; 3]) -> [f64; FACTORS] {
    [
        1.0,
        a,
        b,
        c,
        a * b,
        c * c * a,
        a / b.sqrt(),
        (c - a * b).exp(),
        a * c.sqrt(),
    ]
}

/// The same functions, in gdag's terms.
fn declare_factors(model: &mut Model) -> [Coefficient; FACTORS] {
    let [a, b, c] = ["a", "b", "c"].map(|name| model.parameter(name, Prior::uniform(0.0, 2.0)));
    let ratio = model.derive([a, b], |[a, b]: [Dual; 2]| a / b.sqrt());
    let many = model.derive_many([a * b, c.into()], |[ab, c]: [Dual; 2]| {
        vec![(c - ab).exp(), c.sqrt()]
    });
    [
        1.0.into(),
        a.into(),
        b.into(),
        c.into(),
        a * b,
        c * c * a,
        ratio,
        many[0],
        a * many[1],
    ]
}

/// Which factor multiplies each number of a node.
struct Choice {
    intercept: usize,
    parents: Vec<usize>,
    noise: usize,
    /// Of the noise's factor in the precision: 1 in a precision, −1 in a variance, −2 in an sd.
    power: i32,
}

struct Parametrised {
    base: Description,
    choices: Vec<Choice>,
}

impl Parametrised {
    fn new(base: Description, seed: u64) -> Self {
        let choices = base.nodes.iter().enumerate().map(|(index, node)| {
            // Repeated observations choose alike, and so share their cross-products.
            let repeats =
                |other: &Conditional| other.value.is_some() && other.parents == node.parents;
            let first = base.nodes[..index]
                .iter()
                .position(repeats)
                .unwrap_or(index);
            let mut rng = seeded(seed.wrapping_add(first as u64));
            Choice {
                intercept: rng.random_range(0..FACTORS),
                parents: node
                    .parents
                    .iter()
                    .map(|_| rng.random_range(0..FACTORS))
                    .collect(),
                noise: rng.random_range(0..FACTORS),
                power: [1, -1, -2][rng.random_range(0..3)],
            }
        });
        Self {
            choices: choices.collect(),
            base,
        }
    }

    fn model(&self) -> Model {
        let mut model = Model::new();
        let factors = declare_factors(&mut model);
        for (node, choice) in self.base.nodes.iter().zip(&self.choices) {
            let terms = with_handles(&model, &node.parents).zip(&choice.parents);
            let mut mean: Expression = terms.map(|((parent, c), &k)| factors[k] * c * parent).sum();
            mean += factors[choice.intercept] * node.intercept;
            let noise =
                factors[choice.noise] * node.precision.powf(f64::from(choice.power).recip());
            match choice.power {
                1 => add(&mut model, node.value, mean, Precision(noise)),
                -1 => add(&mut model, node.value, mean, Variance(noise)),
                _ => add(&mut model, node.value, mean, Sd(noise)),
            }
        }
        for (parameter, value) in model.parameters().zip(VALUES).collect::<Vec<_>>() {
            model.set(parameter, value).unwrap();
        }
        model
    }

    fn likelihood(&self, values: [f64; 3]) -> Result<f64, TestCaseError> {
        let (factors, mut description) = (factors(values), self.base.clone());
        for (node, choice) in description.nodes.iter_mut().zip(&self.choices) {
            node.intercept *= factors[choice.intercept];
            node.precision *= factors[choice.noise].powi(choice.power);
            node.parents
                .iter_mut()
                .zip(&choice.parents)
                .for_each(|((_, c), &k)| *c *= factors[k]);
        }
        let oracle =
            Oracle::new(&description).map_err(|_| TestCaseError::reject("no posterior"))?;
        Ok(oracle.log_marginal_likelihood)
    }

    /// A central difference of the fourth order.
    fn slope(&self, parameter: usize) -> Result<f64, TestCaseError> {
        const STEP: f64 = 1e-4;
        let at = |steps: f64| {
            let mut values = VALUES;
            values[parameter] += steps * STEP;
            self.likelihood(values)
        };
        Ok((8.0 * (at(1.0)? - at(-1.0)?) - (at(2.0)? - at(-2.0)?)) / (12.0 * STEP))
    }
}

fn add(model: &mut Model, value: Option<f64>, mean: Expression, noise: impl gdag::Noise) {
    match value {
        Some(value) => model.observe(value, mean, noise),
        None => model.latent(mean, noise),
    };
}

proptest! {
    #![proptest_config(cases(80))]

    #[test]
    fn the_gradient_is_the_slope_of_the_oracle(family in family(), seed: u64, parameter in 0..VALUES.len()) {
        let parametrised = Parametrised::new(family.generate_mild(seed), seed);
        let (likelihood, slope) = (parametrised.likelihood(VALUES)?, parametrised.slope(parameter)?);
        let model = parametrised.model();
        let handle = model.parameters().nth(parameter).unwrap();
        for ordering in ORDERINGS {
            let mut solver = ordered(ordering);
            let mut posterior = solver.posterior(&model)?;
            assert_close("the likelihood", posterior.log_marginal_likelihood(), likelihood, 1.0);
            assert_close("the slope", posterior.gradient()?[handle], slope, 1.0);
        }
    }

    #[test]
    fn threads_change_no_bit_of_it(family in family(), seed: u64, ordering in ordering()) {
        let model = Parametrised::new(family.generate_mild(seed), seed).model();
        let run = || fingerprint(&mut ordered(ordering), &model);
        let [one, two, seven] = THREADS.map(|threads| with_threads(threads, run));
        prop_assert!(one == two && one == seven);
    }

    #[test]
    fn a_used_solver_follows_the_values_that_it_is_given(family in family(), seed: u64) {
        let parametrised = Parametrised::new(family.generate_mild(seed), seed);
        let (model, mut solver) = (parametrised.model(), Solver::new());
        for values in [VALUES, [1.05, 0.9, 1.0], VALUES] {
            let likelihood = parametrised.likelihood(values)?;
            let mut posterior = solver.posterior_at(&model, &values)?;
            assert_close("the likelihood", posterior.log_marginal_likelihood(), likelihood, 1.0);
            let expected = Solver::new().posterior_at(&model, &values)?.gradient()?;
            for (&got, &expected) in posterior.gradient()?.values().iter().zip(expected.values()) {
                assert_close("a slope", got, expected, 1.0);
            }
        }
    }
}
