//! Small models with every family, and their densities written out directly.

use std::f64::consts::TAU;

use gdag::{
    Coefficient, Density, Exact, Expression, Family, Flat, Link, Model, Node, Prior, Real,
    Response, Sd, seeded,
};
use rand::RngExt;

/// Two arguments in `(0, ∞)` and `(1, 2)` make a family.
pub type Recipe = fn(Coefficient, Coefficient) -> Family;

/// The logistic distribution about the predictor, with a scale.
struct Logistic;

impl Density for Logistic {
    fn log_density<R: Real>(&self, value: f64, predictor: R, arguments: &[R]) -> R {
        let z = (predictor - value) / arguments[0];
        z - z.softplus() * 2.0 - arguments[0].ln()
    }
}

pub const RECIPES: [Recipe; 17] = [
    |_, _| Family::poisson(),
    |a, _| Family::negative_binomial(3.0 * a),
    |_, _| Family::binomial(1.0),
    |_, _| Family::binomial(4.0).link(Link::Probit),
    |_, _| Family::binomial(3.0).link(Link::Cloglog),
    |a, _| Family::gamma(2.0 * a),
    |a, _| Family::beta(8.0 * a),
    |a, b| Family::tweedie(a, b),
    |a, b| Family::student(a, 4.0 * b),
    |a, _| Family::normal(0.3 * a).link(Link::Log),
    |a, _| Family::censored_below(a),
    |a, _| Family::censored_above(a),
    |_, b| Family::poisson().zero_inflated(0.1 * b),
    |a, b| Family::negative_binomial(5.0 * a).zero_inflated(0.1 * b),
    |a, b| Family::gamma(a).zero_inflated(0.2 * b),
    |_, _| Family::poisson().weighted(2.5),
    |a, _| Family::custom(Logistic, &[a]),
];

pub const GROUPS: usize = 5;

/// The spread, the persistence, the loading, the offset and the family's two arguments.
pub const VALUES: [f64; 6] = [0.6, 0.4, 0.9, 0.2, 1.1, 1.4];

/// How the groups' effects are tied together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ties {
    /// Not at all. Each has a slope too, which depends on its intercept.
    None,
    /// By an autoregression that sums to zero, and is seen through exact nodes.
    Exact,
}

pub struct Example {
    pub model: Model,
    pub fixed: [Node; 2],
    /// The group, covariate and value of each observation, and its family at [`VALUES`].
    pub rows: Vec<(usize, f64, f64, Response)>,
}

/// Every third observation is normal, so that censored ones have company.
pub fn example(recipe: Recipe, ties: Ties, maximises: bool, seed: u64) -> Example {
    let (mut model, mut rng) = (Model::new(), seeded(seed));
    let [sd, rho, loading, offset, a, b] = VALUES.map(|_| model.parameter("any", Prior::flat()));
    let fixed = [model.latent(0.0, Flat), model.latent(0.0, Flat)];
    fixed
        .iter()
        .filter(|_| maximises)
        .for_each(|&node| model.maximise_over(node));
    let mut effects = Vec::<Node>::new();
    let mut terms = Vec::new();
    for group in 0..GROUPS {
        let last = effects.last().filter(|_| ties == Ties::Exact);
        effects.push(model.latent(
            last.map(|&last| rho * last).into_iter().sum::<Expression>(),
            Sd(sd),
        ));
        terms.push(match ties {
            Ties::None => model.latent(rho * effects[group], Sd(0.5)),
            Ties::Exact => model.latent(loading * effects[group], Exact),
        });
    }
    if ties == Ties::Exact {
        model.constrain(effects.iter().sum::<Expression>(), 0.0);
    }
    let families = [
        recipe(a.into(), b.into()),
        Family::normal(1.0),
        Family::normal(1.0),
    ];
    let responses = model.responses(&families, &VALUES).unwrap();
    let mut rows = Vec::new();
    for row in 0..9 * GROUPS {
        let (group, x) = (row % GROUPS, rng.random_range(-1.0..1.0));
        let truth = 0.3 + 0.5 * x + 0.4 * (group as f64 - 2.0);
        let response = &responses[usize::from(row % 3 == 2)];
        let value = Some(response.simulate(truth, &mut rng)).filter(|value| !value.is_nan());
        let value = value.unwrap_or_else(|| responses[1].simulate(truth, &mut rng));
        let predictor = fixed[0]
            + x * fixed[1]
            + x * x * offset
            + match ties {
                Ties::None => loading * effects[group] + x * terms[group],
                Ties::Exact => terms[group].into(),
            };
        match row % 3 {
            2 => model.observe(value, predictor, Sd(1.0)),
            _ => model.observe_with(value, predictor, &families[0]),
        };
        rows.push((group, x, value, response.clone()));
    }
    Example { model, fixed, rows }
}

pub fn log_normal(residual: f64, sd: f64) -> f64 {
    -(residual / sd).powi(2) / 2.0 - sd.ln() - TAU.ln() / 2.0
}

#[track_caller]
pub fn assert_near(what: impl std::fmt::Debug, got: f64, expected: f64, tolerance: f64) {
    let is_near = (got - expected).abs() <= tolerance * expected.abs().max(1.0);
    assert!(is_near, "{what:?} is {got}, not {expected}");
}

/// A group's covariates and values.
type Readings = Vec<(f64, f64)>;

/// Binary readings, `size` in each of so many `groups`, with random intercepts of this `sd`. Returns the
/// model, whose parameter is that sd, its fixed effects and each group's covariates and readings.
pub fn binary_groups(
    groups: usize,
    size: usize,
    sd: f64,
    seed: u64,
) -> (Model, [Node; 2], Vec<Readings>) {
    let (mut model, mut rng, mut data) = (Model::new(), seeded(seed), Vec::new());
    let spread = model.parameter("sd", Prior::flat_positive());
    let fixed = [model.latent(0.0, Flat), model.latent(0.0, Flat)];
    for _ in 0..groups {
        let truth = sd * rng.sample::<f64, _>(gdag::rand_distr::StandardNormal);
        let effect = model.latent(0.0, Sd(spread));
        let reading = |_| {
            let x: f64 = rng.random_range(-1.0..1.0);
            let y = f64::from(rng.random::<f64>() < Link::Logit.inverse(truth + x - 1.0));
            model.observe_with(y, fixed[0] + x * fixed[1] + effect, &Family::binomial(1.0));
            (x, y)
        };
        data.push((0..size).map(reading).collect());
    }
    (model, fixed, data)
}

/// Their log likelihood, by the midpoint rule on a fine grid.
pub fn binary_likelihood(data: &[Readings], [intercept, slope, sd]: [f64; 3]) -> f64 {
    let of_group = |readings: &Readings| {
        let density = |z: f64| {
            let chance = |&(x, y): &(f64, f64)| {
                1.0 / (1.0 + ((1.0 - 2.0 * y) * (intercept + slope * x + sd * z)).exp())
            };
            readings.iter().map(chance).product::<f64>() * log_normal(z, 1.0).exp()
        };
        (0.05
            * (-180..=180)
                .map(|step| density(0.05 * f64::from(step)))
                .sum::<f64>())
        .ln()
    };
    data.iter().map(of_group).sum()
}
