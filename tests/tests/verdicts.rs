//! A refusal keeps the promise, so these tests say which hard models must be answered.

use gdag::{Arithmetic, Solver};
use gdag_tests::{FAMILIES, Family, Oracle, Verdict, judge, refuses_too_many};

fn verdict(family: &Family, seed: u64) -> Verdict {
    let description = family.generate(seed);
    judge(&mut Solver::new(), &description, &Oracle::new(&description))
        .unwrap_or_else(|breach| panic!("{family:?} with seed {seed}: {breach}"))
}

#[test]
fn few_extreme_models_are_refused() {
    let seeds = |family| (0..12).map(move |seed| verdict(family, seed));
    let verdicts: Vec<Verdict> = FAMILIES.iter().flat_map(seeds).collect();
    let refused = verdicts
        .iter()
        .filter(|verdict| matches!(verdict, Verdict::IllConditioned));
    assert!(!refuses_too_many(refused.count(), verdicts.len()));
}

#[test]
fn a_vague_prior_is_no_excuse_for_a_wrong_variance() {
    let family = Family::named("shared_parents").unwrap();
    // All five are too hard for `f64`, and two even for double-double.
    for seed in [743, 827] {
        assert!(
            matches!(verdict(&family, seed), Verdict::IllConditioned),
            "{seed}"
        );
    }
    for seed in [1037, 1649, 1893] {
        let Verdict::Right { accuracy, .. } = verdict(&family, seed) else {
            panic!("seed {seed} is refused");
        };
        assert_eq!(accuracy.arithmetic, Arithmetic::DoubleDouble, "{seed}");
    }
}
