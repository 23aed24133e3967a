//! The fixed effects' columns and names, which are those of R 4's `model.matrix`.

use gdag::Solver;
use gdag_formula::{Column, Formula, Frame, Regression};

use crate::{assert_close, build, column, fit, frame, noise};

fn table() -> String {
    let (x, z, y) = (noise(1, 60), noise(2, 60), noise(3, 60));
    let row = |i: usize| {
        let (a, b, k) = (
            ["q", "p", "r"][i % 3],
            ["v", "u"][i % 2],
            [10, 2][i / 5 % 2],
        );
        format!(
            "{},{},{},{a},{b},{k},{}\n",
            y[i],
            x[i],
            z[i].exp(),
            ["TRUE", "FALSE"][i / 7 % 2]
        )
    };
    format!(
        "y,x,my z,a,b,k,flag\n{}",
        (0..60).map(row).collect::<String>()
    )
}

fn names(regression: &Regression) -> String {
    let names = regression
        .fixed_effects()
        .iter()
        .map(|effect| &effect.name[..]);
    names
        .collect::<Vec<_>>()
        .join("|")
        .replace("(Intercept)", "1")
}

#[test]
fn columns_follow_r() {
    for (formula, expected) in [
        ("y ~ a*b", "1|aq|ar|bv|aq:bv|ar:bv"),
        ("y ~ b:a + x", "1|x|bu:ap|bv:ap|bu:aq|bv:aq|bu:ar"),
        ("y ~ 0 + x + a + b", "x|ap|aq|ar|bv"),
        ("y ~ b/x - 1", "bu|bv|bu:x|bv:x"),
        ("y ~ b + a %in% b", "1|bv|bu:aq|bv:aq|bu:ar|bv:ar"),
        ("y ~ (x + b + k)^2 - x:k", "1|x|bv|k|x:bv|bv:k"),
        ("y ~ x:k + x:b", "1|x:k|x:bv"),
        ("y ~ . - a", "1|x|`my z`|bv|k|flagTRUE"),
        (
            "y ~ factor(k) + relevel(a, ref='q')",
            "1|factor(k)10|relevel(a, ref = \"q\")p|relevel(a, ref = \"q\")r",
        ),
        (
            "y ~ poly(x,2)*b",
            "1|poly(x, 2)1|poly(x, 2)2|bv|poly(x, 2)1:bv|poly(x, 2)2:bv",
        ),
        (
            "y ~ I(x**2/100000) + log(`my z`+1) + I(x>0)",
            "1|I(x^2/1e+05)|log(`my z` + 1)|I(x > 0)TRUE",
        ),
        ("y ~ x + I(2*x+1) + k + factor(k)", "1|x|k"),
    ] {
        assert_eq!(
            names(&build(formula, &table()).unwrap()),
            expected,
            "{formula}"
        );
    }
}

#[test]
fn transforms_have_their_values() {
    let (x, y) = ([1.0, 2.0, 3.0, 4.0, 5.0], [3.0, 1.0, 4.0, 1.0, 6.0]);
    let data = frame(&[("x", &x), ("y", &y)]);
    let last = |formula| fit(formula, &data).summary().fixed.last().unwrap().mean;
    assert_close(last("y ~ scale(x)"), 0.6 * 2.5_f64.sqrt(), 1e-12);
    // The quadratic contrast is (2, −1, −2, −1, 2) / √14.
    assert_close(last("y ~ poly(x, 2)"), 8.0 / 14_f64.sqrt(), 1e-12);
    assert_close(last("y ~ I(-2^2 * x - 1 - x)"), -0.12, 1e-12);
    assert_close(
        last("log(2^y, 2) ~ I(x %% 2 == 1 & !x > 4)"),
        3.5 - 8.0 / 3.0,
        1e-12,
    );
}

#[test]
fn categories_keep_their_order() {
    let mut data = frame(&[("y", &noise(1, 9))]);
    let codes = (0..9).map(|row| Some(1 + row % 3));
    data.add(
        "dose",
        Column::categories(["none", "low", "mid", "high"], codes).unwrap(),
    )
    .unwrap();
    let regression = Regression::new(&Formula::parse("y ~ dose").unwrap(), &data).unwrap();
    assert_eq!(names(&regression), "1|dosemid|dosehigh");
}

#[test]
fn only_rows_that_the_data_determine_are_predicted() {
    // The cell (q, v) and the level r have no response.
    let table = "a,b,y\np,u,1\np,u,3\nq,u,5\np,v,7\nq,v,\nr,u,\n,u,4\np,v,NA\n";
    let mut fitted = build("y ~ a * b", table)
        .unwrap()
        .fit(Solver::new())
        .unwrap();
    let means = fitted.means().unwrap();
    assert!(means[4..7].iter().all(|mean| mean.is_nan()));
    assert_close(means[7], 7.0, 1e-12);
    let summary = fitted.summary();
    assert_eq!(
        (summary.observed, summary.predicted, &summary.aliased[..]),
        (4, 1, &["aq:bv".to_owned()][..])
    );
    assert!(summary.notes[1].contains("(`a`): line 8"));
    assert!(summary.notes[2].contains("no observed row has: line 7"));
    assert!(summary.notes[3].contains("do not determine it: line 6"));

    let mut additive = build("y ~ a + b", table)
        .unwrap()
        .fit(Solver::new())
        .unwrap();
    assert_close(additive.means().unwrap()[4], 10.0, 1e-12);
}

#[test]
fn nearly_aliased_columns_are_kept_and_right() {
    let (x, small, error) = (noise(1, 200), noise(2, 200), noise(3, 200));
    let (near, y) = (
        column(200, |i| x[i] + 1e-6 * small[i]),
        column(200, |i| small[i] + error[i]),
    );
    let data = frame(&[("x", &x), ("near", &near), ("small", &small), ("y", &y)]);
    let [hard, easy] = ["y ~ x + near + I(near - x)", "y ~ x + small"]
        .map(|text| fit(text, &data).summary().clone());
    assert_eq!(hard.aliased, ["I(near - x)"]);
    assert_close(1e-6 * hard.fixed[2].mean, easy.fixed[2].mean, 1e-8);
    assert_close(
        hard.log_marginal_likelihood + 1e-6_f64.ln(),
        easy.log_marginal_likelihood,
        1e-6,
    );
}

#[test]
fn long_identifiers_stay_apart() {
    let ids = (0..20_u64).map(|row| 9_007_199_254_740_992_000 + row % 4);
    let regression = build("y ~ (1 | t)", &crate::series(ids)).unwrap();
    assert_eq!(regression.components()[0].shape(), [4, 1]);
}

#[test]
fn text_that_shows_late_is_still_a_factor() {
    let rows: String = (0..200_000)
        .map(|row| format!("{},{}\n", row % 3, row % 7))
        .collect();
    let regression = build("y ~ (1 | g)", &format!("g,y\n{rows}last,1\n")).unwrap();
    assert_eq!(
        regression.components()[0].dimensions()[0][0]
            .values
            .label(3),
        "last"
    );
}

#[test]
fn labels_that_look_alike_are_noted_once() {
    for other in ["crÈme", "Crème.", "Cre\u{300}me"] {
        let table = crate::series(["Crème", "Crème", other, "Milk", "Milk"]);
        // Without the prior, the fixed effects would leave nothing to determine `t_sd`.
        let formula = Formula::parse("y ~ t + (1 | t)").unwrap();
        let formula = formula.prior("t_sd", "exponential(1)").unwrap();
        let data = Frame::read(&formula.table(table.as_bytes()).unwrap(), &formula).unwrap();
        let notes = Regression::new(&formula, &data).unwrap().notes().to_vec();
        assert!(notes.len() == 1 && notes[0].contains(other), "{notes:?}");
    }
}

#[test]
fn functions_have_the_values_of_r() {
    let table = "x,p,day\n0.5,0.5,2024-02-29\n1.5,0.75,2024-03-01\n-2.54,0.25,2024-03-04\n";
    let log3 = 3_f64.ln();
    for (response, expected) in [
        ("round(x)", [0.0, 2.0, -3.0]),
        ("round(x, 1)", [0.5, 1.5, -2.5]),
        ("round(p / 5, 1)", [0.1, 0.1, 0.0]),
        ("floor(log(10^(12 * p), 10))", [6.0, 9.0, 3.0]),
        (
            "ifelse(x > 0, log(x), 0)",
            [0.5_f64.ln(), 1.5_f64.ln(), 0.0],
        ),
        (
            "pmax(log(p - 0.25), -2)",
            [0.25_f64.ln(), 0.5_f64.ln(), -2.0],
        ),
        ("I(x %% -1)", [-0.5, -0.5, -0.54]),
        ("I(x > 1 & NA | x < 0 | x > 1 & TRUE)", [0.0, 1.0, 1.0]),
        ("I(weekdays(day + 1) == 'Friday')", [1.0, 0.0, 0.0]),
        (
            "pmax(as.Date(day, '%Y-%m-%d') - as.Date('2024-03'), 0)",
            [0.0, 0.0, 3.0],
        ),
        ("qlogis(p)", [0.0, log3, -log3]),
        ("ifelse(x > 1, p, 7)", [7.0, 0.75, 7.0]),
        ("I(weekdays(day) == 'Friday')", [0.0, 1.0, 0.0]),
        ("I(months(day) == 'March')", [0.0, 1.0, 1.0]),
    ] {
        let regression = build(&format!("{response} ~ 1"), table).unwrap();
        for (&found, expected) in regression.response().iter().zip(expected) {
            assert_close(found, expected, 1e-15);
        }
    }
}

#[test]
fn nested_factors_lose_the_later_of_each_aliased_set() {
    let (outer, inner) = (
        column(60, |row| (row / 20) as f64),
        column(60, |row| (row / 5) as f64),
    );
    let (x, y) = (column(60, |row| 2000.0 + (row % 5) as f64), noise(1, 60));
    let data = frame(&[("a", &outer), ("b", &inner), ("x", &x), ("y", &y)]);
    let summary = fit("y ~ factor(a) + factor(b)", &data).summary().clone();
    assert_eq!(summary.aliased, ["factor(b)7", "factor(b)11"]);
    let mean = |group: usize| y[5 * group..][..5].iter().sum::<f64>() / 5.0;
    assert_close(summary.fixed[1].mean, mean(7) - mean(0), 1e-12);

    // The last group's slope is at x = 0, though its own intercept was dropped.
    let mut slopes = fit("y ~ factor(a) + factor(b) + factor(b):x", &data);
    let (summary, means) = (slopes.summary().clone(), slopes.means().unwrap());
    let effect = |name: &str| summary.fixed_effect(name).unwrap().mean;
    let last = effect("(Intercept)") + effect("factor(a)2") + 2004.0 * effect("factor(b)11:x");
    assert_close(last, means[59], 1e-9);
}
