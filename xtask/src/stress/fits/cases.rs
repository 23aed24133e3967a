//! Random formulas with their data. Most responses hold more than the formula allows for, or less,
//! since that is where second maxima come from.

use std::f64::consts::TAU;

use anyhow::Result;
use gdag::rand_distr::StandardNormal;
use gdag_formula::{Column, Formula, Frame};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use super::banded::{Banded, Dynamics};
use super::dense::{Dense, Term};
use super::simplex::Likelihood;

pub type Kind = (&'static str, fn(&mut dyn Rng) -> Case);

pub const KINDS: &[Kind] = &[
    ("lopsided", lopsided),
    ("known noise", known_noise),
    ("crossed", crossed),
    ("slopes", slopes),
    ("ar1", |rng| autoregression(rng, 1)),
    ("ar2", |rng| autoregression(rng, 2)),
    ("walk", walk),
    ("panel", panel),
    ("two series", two_series),
    ("matern", matern),
    ("long", long),
];

pub struct Case {
    formula: String,
    columns: Vec<(&'static str, Vec<f64>)>,
    pub likelihood: Box<dyn Likelihood>,
}

impl Case {
    /// A case whose reference has the `flat` columns and these `terms`. The response comes first.
    fn dense(
        formula: &str,
        columns: Vec<(&'static str, Vec<f64>)>,
        mut flat: Vec<Vec<f64>>,
        terms: Vec<Term>,
    ) -> Self {
        flat.push(columns[0].1.clone());
        let noise = columns
            .iter()
            .find(|own| own.0 == "se")
            .map(|own| own.1.clone());
        let likelihood = Box::new(Dense {
            columns: flat,
            terms,
            noise,
        });
        Self {
            formula: formula.into(),
            columns,
            likelihood,
        }
    }

    /// Its table, as a CSV file.
    pub fn table(&self) -> String {
        let header = Vec::from_iter(self.columns.iter().map(|own| own.0.to_string()));
        let row =
            |row: usize| Vec::from_iter(self.columns.iter().map(|own| own.1[row].to_string()));
        let rows = [header]
            .into_iter()
            .chain((0..self.columns[0].1.len()).map(row));
        rows.map(|cells| cells.join(",") + "\n").collect()
    }

    pub fn for_gdag(&self) -> Result<(Formula, Frame)> {
        let (mut formula, mut frame) = (Formula::parse(&self.formula)?, Frame::new());
        for (name, values) in &self.columns {
            frame.add(*name, Column::numbers(values.clone()))?;
            if *name == "se" {
                formula = formula.noise_sd("se")?;
            }
        }
        Ok((formula, frame))
    }
}

fn normals(rng: &mut dyn Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| rng.sample(StandardNormal)).collect()
}

fn pick(rng: &mut dyn Rng, choices: &[f64]) -> f64 {
    *choices.choose(rng).expect("there are choices")
}

fn numbers(indices: &[usize]) -> Vec<f64> {
    indices.iter().map(|&index| index as f64).collect()
}

/// Adds an effect of each group to `y`, times a covariate.
fn add_effects(
    rng: &mut dyn Rng,
    y: &mut [f64],
    groups: &[usize],
    covariate: impl Fn(usize) -> f64,
) {
    let (sd, effects) = (
        pick(rng, &[0.0, 0.3, 0.6, 1.0, 3.0]),
        normals(rng, groups.len()),
    );
    for (row, (value, &group)) in y.iter_mut().zip(groups).enumerate() {
        *value += sd * effects[group] * covariate(row);
    }
}

/// Noise, and by chance two autoregressions, a cycle and a slow swell.
fn series(rng: &mut dyn Rng, len: usize) -> Vec<f64> {
    let mut y = normals(rng, len);
    for _ in 0..2 {
        let sd = pick(rng, &[0.0, 0.0, 0.15, 0.4, 1.0, 3.0]);
        let rho = pick(rng, &[-0.9, -0.5, 0.3, 0.7, 0.9, 0.99, 0.998]);
        let mut state: f64 = rng.sample(StandardNormal);
        for (value, shock) in y.iter_mut().zip(normals(rng, len)) {
            state = rho * state + (1.0 - rho * rho).sqrt() * shock;
            *value += sd * state;
        }
    }
    for period in [
        rng.random_range(3.0..15.0),
        rng.random_range(0.3..3.0) * len as f64,
    ] {
        let (height, phase) = (
            pick(rng, &[0.0, 0.0, 0.0, 0.5, 1.5, 4.0]),
            rng.random_range(0.0..TAU),
        );
        for (t, value) in y.iter_mut().enumerate() {
            *value += height * (TAU * t as f64 / period + phase).sin();
        }
    }
    y
}

/// `count` rows in so many groups, each of which occurs.
fn groups(rng: &mut dyn Rng, count: usize, levels: usize) -> Vec<usize> {
    let group = |row: usize| {
        if row < levels {
            row
        } else {
            (rng.random::<f64>().powi(2) * levels as f64) as usize
        }
    };
    (0..count).map(group).collect()
}

/// A few large groups that may agree, and tiny ones that may not.
fn lopsided(rng: &mut dyn Rng) -> Case {
    let (mut g, mut y) = (Vec::new(), Vec::new());
    let large = rng.random_range(2..5);
    let sds = [
        pick(rng, &[0.0, 0.1, 0.3]),
        pick(rng, &[1.0, 2.0, 3.0, 5.0]),
    ];
    for group in 0..large + rng.random_range(1..6) {
        let size = if group < large {
            rng.random_range(12..40)
        } else {
            rng.random_range(1..3)
        };
        let effect = sds[usize::from(group >= large)] * rng.sample::<f64, _>(StandardNormal);
        y.extend(normals(rng, size).into_iter().map(|noise| effect + noise));
        g.resize(y.len(), group);
    }
    let columns = vec![("y", y), ("g", numbers(&g))];
    Case::dense(
        "y ~ (1 | g)",
        columns,
        vec![vec![1.0; g.len()]],
        vec![Term::intercepts(&g)],
    )
}

/// A meta-analysis of studies that differ widely in precision.
fn known_noise(rng: &mut dyn Rng) -> Case {
    let g = Vec::from_iter(0..rng.random_range(4..15));
    let se = Vec::from_iter(g.iter().map(|_| rng.random_range(-4.0..0.5_f64).exp()));
    let excess = pick(rng, &[1.0, 2.0, 3.0]);
    let noise = normals(rng, g.len()).into_iter().zip(&se);
    let mut y = Vec::from_iter(noise.map(|(z, &se)| z * se * if se > 0.2 { excess } else { 1.0 }));
    add_effects(rng, &mut y, &g, |_| 0.1);
    let columns = vec![("y", y), ("g", numbers(&g)), ("se", se)];
    Case::dense(
        "y ~ (1 | g)",
        columns,
        vec![vec![1.0; g.len()]],
        vec![Term::intercepts(&g)],
    )
}

fn crossed(rng: &mut dyn Rng) -> Case {
    let count = rng.random_range(20..45);
    let [g, mut h] = [3..12, 2..7].map(|levels| {
        let levels = rng.random_range(levels);
        groups(rng, count, levels)
    });
    // In some, the factors nearly coincide, and either can explain the response.
    h.reverse();
    if rng.random_bool(0.3) {
        h.iter_mut().zip(&g).skip(4).for_each(|(h, g)| *h = g % 3);
    }
    let (x, mut y) = (normals(rng, count), normals(rng, count));
    add_effects(rng, &mut y, &g, |_| 1.0);
    add_effects(rng, &mut y, &h, |_| 1.0);
    let columns = vec![
        ("y", y),
        ("x", x.clone()),
        ("g", numbers(&g)),
        ("h", numbers(&h)),
    ];
    let terms = vec![Term::intercepts(&g), Term::intercepts(&h)];
    Case::dense(
        "y ~ x + (1 | g) + (1 | h)",
        columns,
        vec![vec![1.0; count], x],
        terms,
    )
}

fn slopes(rng: &mut dyn Rng) -> Case {
    let (count, levels, centre) = (
        rng.random_range(25..50),
        rng.random_range(3..10),
        pick(rng, &[0.0, 2.0]),
    );
    let (g, mut y) = (groups(rng, count, levels), normals(rng, count));
    let x = Vec::from_iter(normals(rng, count).into_iter().map(|x| x + centre));
    add_effects(rng, &mut y, &g, |_| 1.0);
    add_effects(rng, &mut y, &g, |row| x[row] / 2.0);
    let columns = vec![("y", y), ("x", x.clone()), ("g", numbers(&g))];
    let flat = vec![vec![1.0; count], x.clone()];
    Case::dense("y ~ x + (x | g)", columns, flat, vec![Term::Slopes(g, x)])
}

/// Some have gaps.
fn autoregression(rng: &mut dyn Rng, order: usize) -> Case {
    let (len, kept) = (rng.random_range(25..65), pick(rng, &[1.0, 1.0, 0.7]));
    let (whole, t) = (
        series(rng, len),
        Vec::from_iter((0..len).filter(|&t| t < 2 || rng.random_bool(kept))),
    );
    let (y, x) = (t.iter().map(|&t| whole[t]).collect(), normals(rng, t.len()));
    let columns = vec![("y", y), ("x", x.clone()), ("t", numbers(&t))];
    let formula = ["y ~ x + ar1(t)", "y ~ x + ar(t, order = 2)"][order - 1];
    let (flat, one_group) = (vec![vec![1.0; t.len()], x], vec![0; t.len()]);
    Case::dense(
        formula,
        columns,
        flat,
        vec![Term::Autoregression(order, t, one_group)],
    )
}

fn series_columns(rng: &mut dyn Rng, len: usize) -> Vec<(&'static str, Vec<f64>)> {
    vec![
        ("y", series(rng, len)),
        ("t", numbers(&Vec::from_iter(0..len))),
    ]
}

/// A random walk, perhaps beside a season.
fn walk(rng: &mut dyn Rng) -> Case {
    let (len, order) = (rng.random_range(25..60), rng.random_range(1..3));
    let (term, mut flat) = Term::recurrence(len, [&[1.0][..], &[2.0, -1.0]][order - 1]);
    let (mut formula, mut terms) = (format!("y ~ rw{order}(t)"), vec![term]);
    if rng.random_bool(0.5) {
        let (term, starts) = Term::recurrence(len, &[-1.0; 3]);
        formula += " + seasonal(t, period = 4)";
        terms.push(term);
        flat.extend(starts);
    }
    Case::dense(&formula, series_columns(rng, len), flat, terms)
}

/// Subjects with a level and a series each.
fn panel(rng: &mut dyn Rng) -> Case {
    let (subjects, len) = (rng.random_range(4..9), rng.random_range(4..9));
    let (g, t): (Vec<_>, Vec<_>) = (0..subjects * len)
        .map(|row| (row / len, row % len))
        .unzip();
    let mut y = series(rng, g.len());
    add_effects(rng, &mut y, &g, |_| 1.0);
    let columns = vec![("y", y), ("g", numbers(&g)), ("t", numbers(&t))];
    let (flat, terms) = (
        vec![vec![1.0; g.len()]],
        vec![Term::intercepts(&g), Term::Autoregression(1, t, g)],
    );
    Case::dense("y ~ (1 | g) + iid(g):ar1(t)", columns, flat, terms)
}

/// Two terms, either of which can take the slow part of the response.
fn two_series(rng: &mut dyn Rng) -> Case {
    let len = rng.random_range(25..50);
    let (walk, flat) = Term::recurrence(len, &[1.0]);
    let terms = vec![
        walk,
        Term::Autoregression(1, (0..len).collect(), vec![0; len]),
    ];
    Case::dense("y ~ rw1(t) + ar1(t)", series_columns(rng, len), flat, terms)
}

/// So few points that each has all earlier ones for its neighbours, which makes the field exact.
fn matern(rng: &mut dyn Rng) -> Case {
    let points =
        Vec::from_iter((0..rng.random_range(14..24)).map(|_| [rng.random::<f64>(), rng.random()]));
    let mut y = normals(rng, points.len());
    for frequency in [3.0, 12.0] {
        let (height, way) = (pick(rng, &[0.0, 1.0, 3.0]), normals(rng, 3));
        for (value, [u, v]) in y.iter_mut().zip(&points) {
            *value += height * (frequency * (way[0] * u + way[1] * v) / 2.0 + way[2]).sin();
        }
    }
    let along = |axis: usize| points.iter().map(|point: &[f64; 2]| point[axis]).collect();
    let (columns, flat) = (
        vec![("y", y), ("u", along(0)), ("v", along(1))],
        vec![vec![1.0; points.len()]],
    );
    Case::dense(
        "y ~ matern(u, v, neighbours = 25)",
        columns,
        flat,
        vec![Term::Matern(points)],
    )
}

fn long(rng: &mut dyn Rng) -> Case {
    let (formula, dynamics) = match rng.random_range(0..8) {
        0..3 => ("y ~ ar1(t)", Dynamics::Autoregression(1)),
        3 => ("y ~ ar(t, order = 2)", Dynamics::Autoregression(2)),
        4 => ("y ~ rw1(t)", Dynamics::RandomWalk(1)),
        _ => ("y ~ rw2(t)", Dynamics::RandomWalk(2)),
    };
    let len = rng.random_range(6.2..9.0_f64).exp() as usize;
    let columns = series_columns(rng, len);
    let likelihood = Box::new(Banded {
        y: columns[0].1.clone(),
        dynamics,
    });
    Case {
        formula: formula.into(),
        columns,
        likelihood,
    }
}
