//! Fixed and random effects.

use super::builder::{Builder, ones};

pub fn crossed(model: &mut Builder) {
    let (vague, noise) = (model.vague(), model.precision());
    let intercept = model.latent(0.0, vague, vec![]);
    let factors: Vec<Vec<usize>> = (0..model.count(2..=3))
        .map(|_| {
            let precision = model.precision();
            model.roots(2..=7, precision)
        })
        .collect();
    for _ in 0..model.count(5..=40) {
        let levels = factors.iter().map(|levels| model.choose(levels));
        let effects: Vec<usize> = levels.chain([intercept]).collect();
        model.observe(noise, ones(&effects));
    }
}

/// Groups within groups, written either as a hierarchy of means or as a sum of effects.
pub fn nested(model: &mut Builder) {
    let (vague, is_centred) = (model.vague(), model.chance(0.5));
    let mut groups = vec![vec![model.latent(0.0, vague, vec![])]];
    for _ in 0..model.count(1..=3) {
        let precision = model.precision();
        for effects in std::mem::take(&mut groups) {
            for _ in 0..model.count(1..=3) {
                groups.push(if is_centred {
                    vec![model.latent(0.0, precision, ones(&effects))]
                } else {
                    [effects.clone(), model.roots(1..=1, precision)].concat()
                });
            }
        }
    }
    let noise = model.precision();
    for effects in groups {
        for _ in 0..model.count(1..=2) {
            model.observe(noise, ones(&effects));
        }
    }
}

/// Vague priors on covariates that nearly repeat each other, or on powers of the calendar year.
pub fn collinear(model: &mut Builder) {
    let (vague, noise, gap) = (
        model.vague(),
        model.precision(),
        model.large().sqrt().recip(),
    );
    let slopes = model.roots(2..=5, vague);
    let is_polynomial = model.chance(0.3);
    for _ in 0..model.count(5..=40) {
        let shared = model.normal();
        let covariate = |power| match is_polynomial {
            true => (shared + gap.recip().min(2000.0)).powi(power),
            false => shared + gap * model.normal(),
        };
        let parents = slopes.iter().copied().zip((0..).map(covariate)).collect();
        model.observe(noise, parents);
    }
}

pub fn long_noisy_rows(model: &mut Builder) {
    with_long_rows(model, Builder::precision);
}

/// A series with totals of over 128 of its values, each total latent or observed.
pub fn with_long_rows(model: &mut Builder, precision: impl Fn(&mut Builder) -> f64) {
    let (length, persistence) = (model.count(132..=200), model.choose(&[0.0, 0.5, 0.8]));
    let innovation = model.precision();
    let series = model.autoregression(length, &[persistence], innovation, innovation);
    for skipped in 0..model.count(1..=3) {
        let parents = match model.chance(0.5) {
            true => ones(&series[skipped..]),
            false => model.terms(&series, 129..=length),
        };
        let precision = precision(model);
        let total = model.latent(0.0, precision, parents);
        if model.chance(0.7) {
            model.reveal(total);
        }
    }
    model.read(&series[..length / 4]);
}

/// Repeats each noisy observation of a short row, so that gdag keeps it as cross-products.
pub fn repeat_observations(model: &mut Builder) {
    model.description.has_parameter = true;
    for node in model.description.nodes.clone() {
        let Some(value) = node
            .value
            .filter(|_| node.is_noisy() && node.parents.len() <= 12)
        else {
            continue;
        };
        for _ in 0..model.count(40..=70) {
            let value = Some(value + model.normal() / node.precision.sqrt());
            let precision = node.precision * (1.0 + model.normal().abs());
            model.description.nodes.push(crate::Conditional {
                value,
                precision,
                ..node.clone()
            });
        }
    }
}
