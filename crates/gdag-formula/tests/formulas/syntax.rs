//! The parser, on mistakes and on noise.

use gdag_formula::{Column, Formula, Regression};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::{assert_refused, column, frame, noise};

#[test]
fn mistakes_are_pointed_at() {
    for (formula, problem, marks) in [
        ("y ~ x +", "expected a column", "       ^"),
        ("y ~ x z", "join terms with `+`", "      ^"),
        ("y ~ (x + (1 | g)", "never closed", "    ^"),
        ("y ~ x)", "never opened", "     ^"),
        ("y = x", "expected `~`", "  ^"),
        ("~ x", "response is missing", "^"),
        ("y ~ x + 1 | g", "parentheses", "    ^^^^^^^^^"),
        ("y ~ 2*x", "`I()`", "    ^"),
        ("é ~ é + $", "backticks", "        ^"),
        ("y ~ seasonal(t)", "`period` is missing", "    ^^^^^^^^^^^"),
        (
            "y ~ ar(t, ordre = 2)",
            "did you mean `order`?",
            "                  ^",
        ),
        (
            "y ~ ar(t, order = 1.5)",
            "whole number",
            "                  ^^^",
        ),
        ("y ~ (ar1(t) | g)", "iid(group):ar1(time)", "     ^^^^^^"),
    ] {
        assert_refused(
            Formula::parse(formula),
            &[problem, &format!("{formula}\n    {marks}")],
        );
    }
}

#[test]
fn size_is_bounded() {
    for opening in ["(", "-", "f(", "x^"] {
        assert_refused(
            Formula::parse(&format!("y ~ {}x", opening.repeat(100_000))),
            &["too deeply"],
        );
    }
    let names: Vec<_> = (0..20_000).map(|index| format!("x{index}")).collect();
    assert!(Formula::parse(&format!("y ~ {}", names.join(" + "))).is_ok());
    assert_refused(
        Formula::parse(&format!("y ~ {}", names[..40].join(" * "))),
        &["terms"],
    );
}

const ATOMS: [&str; 14] = [
    "x", "t", "g", "day", "flag", "y", ".", "0", "1", "2", "1e300", "'b'", "`é`", "TRUE",
];
const JOINS: [&str; 16] = [
    "+", "+", "+", "-", "*", ":", ":", "/", "^", "|", "||", "%in%", "==", "%%", ",", ", step =",
];
const CALLS: [&str; 20] = [
    "", "", "", "-", "!", "I", "log", "factor", "poly", "scale", "offset", "relevel", "as.Date",
    "iid", "ar1", "ar", "rw2", "seasonal", "star", "matern",
];

fn random_terms(rng: &mut impl rand::Rng, depth: usize) -> String {
    match rng.random_range(0..3).min(2 * depth) {
        0 => ATOMS.choose(rng).unwrap().to_string(),
        1 => format!(
            "{}({})",
            CALLS.choose(rng).unwrap(),
            random_terms(rng, depth - 1)
        ),
        _ => format!(
            "{} {} {}",
            random_terms(rng, depth - 1),
            JOINS.choose(rng).unwrap(),
            random_terms(rng, depth - 1)
        ),
    }
}

/// `GDAG_FUZZ_CASES` makes the run longer.
#[test]
fn random_formulas_print_as_they_parse_and_never_panic() {
    let mut y = noise(1, 24);
    y[23] = f64::NAN;
    let mut data = frame(&[
        ("y", &y),
        ("x", &noise(2, 24)),
        ("t", &column(24, |row| (row / 2) as f64)),
    ]);
    data.add(
        "g",
        Column::text((0..24).map(|row| ["a", "b", "c"].get(row % 4))),
    )
    .unwrap();
    data.add("day", Column::times(column(24, |row| 86400.0 * row as f64)))
        .unwrap();
    data.add(
        "flag",
        Column::booleans((0..24).map(|row| Some(row % 5 == 0))),
    )
    .unwrap();
    let cases = std::env::var("GDAG_FUZZ_CASES").map_or(20_000, |count| count.parse().unwrap());
    let (mut rng, mut built) = (gdag::seeded(6), 0);
    for _ in 0..cases {
        let mut text: Vec<char> = format!("y ~ {}", random_terms(&mut rng, 4))
            .chars()
            .collect();
        if rng.random_bool(0.2) {
            let at = rng.random_range(0..text.len());
            text[at] = *['(', ')', '`', '"', '~', '=', 'e', '.', '−', '\n', '\0']
                .choose(&mut rng)
                .unwrap();
        }
        let text = String::from_iter(text);
        let outcome = Formula::parse(&text).and_then(|formula| {
            let printed = formula.to_string();
            assert_eq!(
                Formula::parse(&printed).map(|again| again.to_string()).ok(),
                Some(printed),
                "{text}"
            );
            Regression::new(&formula, &data)
        });
        match outcome {
            Ok(_) => built += 1,
            Err(error) => assert!(!error.to_string().is_empty()),
        }
    }
    assert!(built > cases / 10, "only {built} were built");
}
