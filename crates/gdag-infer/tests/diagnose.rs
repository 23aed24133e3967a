//! Diagnostics against R's `posterior` package, and the verdicts that follow from them.

use gdag_infer::sample::Statistics;
use gdag_infer::{Draws, DrawsError, Summary};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// The draws in each chain of `data/draws.csv`.
const LENGTH: usize = 101;

fn cells(text: &str) -> Vec<Vec<&str>> {
    text.lines().map(|line| line.split(',').collect()).collect()
}

fn number(text: &str) -> f64 {
    text.parse().unwrap()
}

#[test]
fn awkward_draws_are_summarised_as_in_r() {
    let (table, expected) = (
        cells(include_str!("data/draws.csv")),
        cells(include_str!("data/expected.csv")),
    );
    for case in &expected[1..] {
        let (chains, length) = (number(case[0]) as usize, number(case[1]) as usize);
        let column = table[0].iter().position(|name| *name == case[2]).unwrap();
        let rows = table[1..]
            .chunks(LENGTH)
            .take(chains)
            .flat_map(|chain| &chain[..length]);
        let values = rows.map(|row| number(row[column])).collect();
        let summary = Summary::new(&Draws::new(vec!["x".into()], chains, values).unwrap());
        let x = &summary.variables()[0];
        let found = [
            Some(x.mean),
            Some(x.sd),
            x.rhat,
            x.ess_bulk,
            x.ess_tail,
            x.mcse_mean,
        ];
        for (found, wanted) in found.into_iter().zip(&case[3..]) {
            let (found, wanted) = (found.unwrap_or(f64::NAN), number(wanted));
            let is_same = found == wanted || found.is_nan() && wanted.is_nan();
            assert!(
                is_same || (found / wanted - 1.0).abs() < 1e-9,
                "{case:?}: {x:?}"
            );
        }
    }
}

fn uniform(change: impl Fn(usize, f64) -> f64) -> Summary {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let values = (0..4_000)
        .map(|index| change(index, rng.random()))
        .collect();
    Summary::new(&Draws::new(vec!["x".into()], 4, values).unwrap())
}

#[test]
fn each_fault_has_its_warning() {
    let healthy = uniform(|_, value| value);
    let x = healthy.get("x").unwrap();
    assert!((x.q5 - 0.05).abs() + (x.median - 0.5).abs() + (x.q95 - 0.95).abs() < 0.03);
    assert!(healthy.converged());
    let mut divergent = Statistics::default();
    divergent.divergent = true;
    let few = Draws::new(vec!["x".into()], 1, vec![1.0, 2.0, 4.0]).unwrap();
    for (summary, part) in [
        (
            uniform(|index, value| value + (index / 1_000) as f64),
            "disagree",
        ),
        (uniform(|index, _| (index / 1_000) as f64), "disagree"),
        (uniform(|_, _| 1.0), "stuck"),
        (
            uniform(|index, value| value / index as f64),
            "missing or infinite",
        ),
        (Summary::new(&few), "too few draws"),
        (
            healthy.with_statistics(&[divergent]),
            "1 of the trajectories diverged",
        ),
    ] {
        let table = summary.to_string();
        assert!(
            table.contains("NOT CONVERGED") && table.contains(part),
            "{table}"
        );
    }
}

#[test]
fn an_estimate_shows_the_digits_that_its_spread_needs() {
    let table = uniform(|_, value| 1e6 + value).to_string();
    assert!(
        table.contains(" 1000000.49") || table.contains(" 1000000.50"),
        "{table}"
    );
}

#[test]
fn numbers_that_make_no_array_are_refused() {
    let new = |names: [&str; 2], chains, count| {
        Draws::new(names.map(String::from).into(), chains, vec![0.0; count])
    };
    assert_eq!(new(["a", "b"], 0, 4), Err(DrawsError::Empty));
    assert_eq!(new(["a", "b"], 2, 0), Err(DrawsError::Empty));
    assert!(matches!(
        new(["a", "b"], 2, 6),
        Err(DrawsError::Ragged { .. })
    ));
    assert!(matches!(
        new(["a", "a"], 2, 4),
        Err(DrawsError::RepeatedName { .. })
    ));
}
