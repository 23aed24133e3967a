//! A saved fit is the same fit, and a damaged one is refused.

use gdag::Solver;
use gdag_formula::{Column, Fitted, Formula, Graph};

use crate::{assert_refused, column, fit, fit_formula, frame, noise};

#[test]
fn every_kind_of_column_and_option_comes_back() {
    let rows = || 0..60_usize;
    let mut data = frame(&[
        ("x", &noise(1, 60)),
        ("w", &column(60, |row| 1.0 + (row % 3) as f64)),
    ]);
    let errors = noise(2, 60);
    let y = column(60, |row| {
        if row == 7 {
            f64::NAN
        } else {
            errors[row] + (row % 4) as f64
        }
    });
    let hours = rows().map(|row| ((row / 3) as f64 * 3600.0, 7200.0));
    data.add("y", Column::numbers(y)).unwrap();
    data.add("hour", Column::zoned_times(hours)).unwrap();
    data.add(
        "flag",
        Column::booleans(rows().map(|row| Some(row % 7 < 3))),
    )
    .unwrap();
    data.add(
        "region",
        Column::text(rows().map(|row| Some(["a", "b", "c", "d"][row % 4]))),
    )
    .unwrap();
    let doses = rows().map(|row| (row != 9).then_some(row % 5 / 3));
    data.add("dose", Column::categories(["low", "high"], doses).unwrap())
        .unwrap();
    data.add_graph(
        "map",
        Graph::new([("a", "b"), ("b", "c"), ("c", "d")], ["e"]).unwrap(),
    );

    let text =
        "y ~ I(x * 0.1234567890123456789) + flag + dose + ar1(hour) + besag(region, graph = 'map')";
    let formula = Formula::parse(text)
        .and_then(|formula| formula.weights("w")?.prior("residual_sd", "gamma(2, 1)"));
    let mut fitted = fit_formula(&formula.unwrap(), &data);
    let bytes = fitted.to_bytes().unwrap();
    let mut opened = Fitted::from_bytes(&bytes, Solver::new()).unwrap();
    assert_eq!(opened.summary(), fitted.summary());
    assert_eq!(opened.components().unwrap(), fitted.components().unwrap());
    let [before, after] =
        [&mut fitted, &mut opened].map(|own| format!("{:?}", own.predict_rows(&data).unwrap()));
    assert_eq!(before, after);
    assert!(opened.to_bytes().unwrap() == bytes);
}

#[test]
fn any_damage_is_refused() {
    let bytes = fit("y ~ 1", &frame(&[("y", &noise(1, 5))]))
        .to_bytes()
        .unwrap();
    let open = |bytes: &[u8]| Fitted::from_bytes(bytes, Solver::new());
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        assert_refused(open(&changed), &["saved fit"]);
        assert_refused(open(&bytes[..at]), &["saved fit"]);
    }
    assert_refused(
        open(b"gdag fit, version 200\nanything"),
        &["newer", "upgrade"],
    );
}
