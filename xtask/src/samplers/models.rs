//! The models on which the samplers are measured, with simulated data.

use gdag::components::Process;
use gdag::rand_distr::StandardNormal;
use gdag::{Coefficient, Expression, Flat, Model, Precision, Prior, Result, Sd, seeded};
use rand::{Rng, RngExt};

/// GDAGsim's 16 × 16 lattice over so many `times`, with its mean, its coefficient and two precisions
/// unknown. As in GDAGsim's data, a third of the cells hold ten readings each.
pub fn lattice(times: usize) -> Result<Model> {
    let cells: Vec<_> = (0..256).map(|cell| [cell / 16, cell % 16]).collect();
    let add_field = |model: &mut Model, alpha: Coefficient, precision: Coefficient| {
        model.field(
            "anomaly",
            &Process::star(times, &cells, alpha)?,
            Precision(precision),
        )
    };
    let (mut world, mut rng) = (Model::new(), seeded(1));
    let true_field = add_field(&mut world, 0.8.into(), 0.5.into())?;
    let truth = world.simulate(&mut rng)?;

    let mut model = Model::new();
    let mean = model.parameter("mean", Prior::normal(10.0, 10.0));
    let alpha = model.parameter("alpha", Prior::uniform(0.0, 1.0));
    let [state, noise] =
        ["state", "noise"].map(|name| model.parameter(name, Prior::gamma(1.0, 1.0)));
    let field = add_field(&mut model, alpha.into(), state.into())?;
    for (&node, &true_node) in field.nodes().iter().zip(true_field.nodes()) {
        for _ in 0..if rng.random_bool(0.346) { 10 } else { 0 } {
            let value = 14.0 + truth[true_node] + 2.0_f64.sqrt() * normal(&mut rng);
            model.observe(value, mean + node, Precision(noise));
        }
    }
    Ok(model)
}

/// 100 readings under so many crossed `factors` of four groups each. Two in three have no effect, so
/// the posteriors of their standard deviations pile up at zero.
pub fn crossed(factors: usize) -> Model {
    let (mut model, mut rng) = (Model::new(), seeded(1));
    let noise = model.parameter("noise", Prior::half_normal(2.0));
    let mut rows = vec![(0.0, Expression::new() + model.latent(0.0, Flat)); 100];
    for factor in 0..factors {
        let spread = model.parameter(format!("spread {factor}"), Prior::half_normal(2.0));
        let size = f64::from(factor % 3 == 0);
        let groups = [0; 4].map(|_| (size * normal(&mut rng), model.latent(0.0, Sd(1.0))));
        for (value, mean) in &mut rows {
            let (truth, standard) = groups[rng.random_range(0..groups.len())];
            *value += truth;
            *mean += spread * standard;
        }
    }
    for (value, mean) in rows {
        model.observe(value + normal(&mut rng), mean, Sd(noise));
    }
    model
}

fn normal(rng: &mut impl Rng) -> f64 {
    rng.sample(StandardNormal)
}
