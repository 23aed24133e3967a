//! One ability behind each person's three scores. The unknown loading is a coefficient on the
//! graph's edges, and NUTS follows the likelihood's exact gradient in it.

use gdag::rand::RngExt;
use gdag::rand_distr::StandardNormal;
use gdag::sampling::{Method, Sampler};
use gdag::{Model, Prior, Sd, seeded};

const PEOPLE: usize = 100;
const SCORES: usize = 3;

fn main() -> gdag::Result<()> {
    let mut rng = seeded(1);
    let mut normal = || rng.sample::<f64, _>(StandardNormal);

    let mut model = Model::new();
    // The data cannot tell the loading's sign, so the prior settles it.
    let loading = model.parameter("loading", Prior::half_normal(3.0));
    let noise = model.parameter("noise", Prior::exponential(1.0));
    let mut people = Vec::new();
    for _ in 0..PEOPLE {
        let (ability, truth) = (model.latent(0.0, Sd(1.0)), normal());
        for _ in 0..SCORES {
            model.observe(1.5 * truth + 0.8 * normal(), loading * ability, Sd(noise));
        }
        people.push((ability, truth));
    }

    let samples = Sampler::new(&model)
        .method(Method::Nuts)
        .average_nodes()
        .run(1_000)?;
    println!(
        "The true loading is 1.5, and the true noise 0.8.\n\n{}\n",
        samples.summary()
    );
    let averages = samples.node_averages();
    for (ability, truth) in &people[..5] {
        let (mean, variance) = (
            averages.means[ability.index()],
            averages.variances[ability.index()],
        );
        println!(
            "ability {mean:5.2} ± {:.2}, truly {truth:5.2}",
            variance.sqrt()
        );
    }
    Ok(())
}
