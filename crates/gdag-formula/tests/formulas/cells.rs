//! What a table's cells are taken to mean.

use gdag::Solver;
use gdag_formula::{Formula, Frame, Regression, Result};

use crate::{assert_close, assert_refused, build, column, fit, frame, noise, series};

fn groups(regression: &Regression) -> Vec<String> {
    let labels = &regression.components()[0].dimensions()[0][0].values;
    (0..labels.len()).map(|index| labels.label(index)).collect()
}

fn effects(formula: &str, table: &str) -> Vec<String> {
    let regression = build(formula, table).unwrap();
    let effects = regression.fixed_effects().iter().skip(1);
    effects.map(|effect| effect.name.clone()).collect()
}

#[test]
fn labels_keep_their_spelling() {
    let plots = series(["1.1", "1.10", "007", "1.2"].repeat(3));
    let regression = build("y ~ (1 | t)", &plots).unwrap();
    assert_eq!(groups(&regression), ["1.1", "1.10", "1.2", "007"]);
    assert!(regression.notes()[0].contains("`1.1`, `1.10`"));
    assert_eq!(effects("y ~ factor(t)", &plots)[0], "factor(t)1.10");
    assert_eq!(effects("y ~ I(t == '1.10')", &plots).len(), 1);
    // Where no two spellings are one number, the names are R's.
    let doses = series(["0.50", "1.00", "2.50"].repeat(3));
    assert_eq!(
        effects("y ~ factor(t)", &doses),
        ["factor(t)1", "factor(t)2.5"]
    );
}

/// The first new row's mean, and those of the data.
fn predict(formula: &str, data: &str, new: &str) -> Result<(f64, Vec<f64>)> {
    let formula = Formula::parse(formula)?;
    let [data, new] = [data, new].map(|text| formula.table(text.as_bytes()));
    let frame = Frame::read_with_new_rows(&data?, Some(&new?), &formula)?;
    let means = Regression::new(&formula, &frame)?
        .fit(Solver::new())?
        .means()?;
    Ok((means[frame.new_rows().start], means))
}

#[test]
fn new_rows_find_a_label_in_any_clear_spelling() {
    for (old, new) in [
        (["1.0", "2.0"], "2\nother"),
        (["01", "02"], "2.0"),
        (["FALSE", "TRUE"], "true"),
        (["2020-01-30", "2020-01-31"], "31 Jan 2020"),
    ] {
        let [a, b] = old;
        let data = format!("g,y\n{a},1\n{a},3\n{b},7\n{b},9\n");
        for formula in ["y ~ (1 | g)", "y ~ factor(g)"] {
            let (found, all) = predict(formula, &data, &format!("g\n{new}\n")).unwrap();
            assert_close(found, all[3], 1e-9);
        }
    }
    let plots = "g,y\n1.1,1\n1.1,3\n1.2,7\n1.2,9\n";
    assert_refused(
        predict("y ~ (1 | g)", plots, "g\n1.10\n"),
        &["`1.10`", "`1.1`"],
    );
    assert_refused(
        predict("y ~ g", plots, "g\n2020-01-31\n"),
        &["line 2", "numbers"],
    );
}

#[test]
fn numbers_among_marks_are_not_a_factor() {
    for mark in ["<0.5", ".", "ND", "-"] {
        let table = series([mark, mark, mark, "1.6", "1.7"].repeat(4));
        assert_refused(build("y ~ t", &table), &["line 2", mark, "factor(t)"]);
    }
    assert_eq!(
        effects("y ~ t", &series(["<5", "5-9", "10+"].repeat(3))).len(),
        2
    );
}

#[test]
fn a_row_is_missing_only_if_its_expression_is() {
    let table = "smoker,cigs,y\nyes,1,2\nyes,3,7\nno,NA,0\nno,,1\nyes,,5\n";
    for term in [
        "ifelse(smoker == 'yes', cigs, 0)",
        "I(smoker == 'yes' & cigs > 2)",
    ] {
        let fitted = build(&format!("y ~ {term}"), table)
            .unwrap()
            .fit(Solver::new());
        assert_eq!(fitted.unwrap().summary().observed, 4);
    }
}

#[test]
fn a_numbered_baseline_is_a_position_unless_it_may_be_a_label() {
    let named = series(["a", "b", "c"].repeat(3));
    assert!(effects("y ~ relevel(t, ref = 2)", &named)[0].ends_with(")a"));
    let doses = series([0, 1, 2].repeat(3));
    assert_refused(
        build("y ~ relevel(factor(t), ref = 2)", &doses),
        &["`1`", "ref = \"2\""],
    );
    assert!(effects("y ~ relevel(factor(t), ref = '2')", &doses)[1].ends_with(")1"));
}

#[test]
fn a_weekday_is_the_local_one() {
    let days = (6..20).map(|day| format!("2023-03-{day:02} 00:00:00+09:00"));
    let regression = build("I(weekdays(t) == 'Monday') ~ 1", &series(days)).unwrap();
    assert_eq!(
        regression.response()[..8],
        [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]
    );
}

#[test]
fn names_may_have_combining_marks_in_either_form() {
    let table = "น้ำหนัก,cafe\u{301},g\n1,1,a\n3,2,a\n2,4,b\n7,5,b\n";
    assert_eq!(effects("น้ำหนัก ~ café", table), ["café"]);
}

#[test]
fn a_series_in_each_group_has_the_spelling_of_glmmtmb() {
    let (g, t) = (
        column(60, |row| (row / 10) as f64),
        column(60, |row| (row % 10 + row % 10 / 9) as f64),
    );
    let y = column(60, |row| {
        (t[row] / 2.0 + 3.0 * g[row]).sin() + 0.3 * noise(1, 60)[row]
    });
    let data = frame(&[("g", &g), ("t", &t), ("y", &y)]);
    let [theirs, ours] =
        ["y ~ ar1(factor(t) + 0 | g)", "y ~ iid(g):ar1(t)"].map(|text| fit(text, &data));
    assert_eq!(theirs.summary().parameters, ours.summary().parameters);
}

#[test]
fn a_short_header_of_a_gal_file_is_no_edge() {
    let graph = gdag_formula::Graph::parse(b"0 3\n0 1\n1\n1 1\n0\n2 0\n\n").unwrap();
    assert_eq!(graph.regions(), ["0", "1", "2"]);
    assert_refused(
        gdag_formula::Graph::parse(b"0 3\n0 1\n1 2\n"),
        &["GAL", "from to"],
    );
}

#[test]
fn nan_is_missing() {
    let table = "x,y\n1,2\nNaN,3\n2,NaN\n3,5\n4,9\n5,9\n";
    let fitted = build("y ~ x", table).unwrap().fit(Solver::new()).unwrap();
    let summary = fitted.summary();
    assert_eq!((summary.observed, summary.predicted), (4, 1));
    assert!(summary.notes[0].contains("a predictor (`x`)"), "{summary}");
}
