//! The steps that numbers and dates make.

use crate::{assert_refused, build, series};

/// The number of steps that a walk along `cells` has, and their size in words.
fn grid(term: &str, cells: &str) -> (usize, String) {
    let regression = build(&format!("y ~ {term}"), &series(cells.split('|')))
        .unwrap_or_else(|error| panic!("{cells}: {error}"));
    let field = &regression.components()[0];
    (
        field.shape()[0],
        field
            .description()
            .rsplit("steps of ")
            .next()
            .unwrap()
            .to_owned(),
    )
}

#[test]
fn the_step_is_the_common_spacing() {
    for (cells, steps, size) in [
        ("1990|1991|1995", 6, "1"),
        ("0|2|5|9", 10, "1"),
        ("0|10|21|31", 32, "1"),
        ("-10|0|30", 5, "10"),
        ("0.1|0.2|0.30000000000000004|0.3|0.5", 5, "0.1"),
        ("100.0|100.833|101.667|103.333|105.0", 7, "0.833333"),
        (
            "2000.0|2000.08|2000.17|2000.25|2000.33|2001.0",
            13,
            "0.0833333",
        ),
        ("0|833|1667|2500", 4, "833.333"),
        ("1e-8|2e-8|5e-8", 5, "1e-08"),
        ("1700000000|1700003600|1700014400", 5, "3600"),
        ("2020-02-27|2020-02-28|2020-03-01", 4, "1 day"),
        ("2020-01-06|2020-01-13|2020-02-03", 5, "7 days"),
        ("2019-11|2019-12|2020-03", 5, "1 month"),
        ("2020-01-31|2020-02-29|2020-04-30", 4, "1 month"),
        ("2019-01-01|2020-01-01|2022-01-01", 4, "12 months"),
        (
            "2020-01-16 12:00|2020-02-15 12:00|2020-04-16 00:00",
            4,
            "1 month",
        ),
        ("2019Q4|2020Q1|2020Q3", 4, "3 months"),
        ("Nov 2019|Dec 2019|February 2020", 4, "1 month"),
        ("30/01/2020|31/01/2020|2/2/2020", 4, "1 day"),
        ("1/30/20|1/31/20|2/2/20", 4, "1 day"),
        ("30.01.2020|31.01.2020|02.02.2020", 4, "1 day"),
        ("30-Jan-2020|31-Jan-2020|02-Feb-2020", 4, "1 day"),
        ("Jan 30, 2020|Jan 31, 2020|Feb 2, 2020", 4, "1 day"),
        (
            "2020-01-01 23:00:00|2020-01-02|2020-01-02T02:00Z",
            4,
            "1 hour",
        ),
        (
            "2020-03-29T01:00+01:00|2020-03-29T03:00+02:00|2020-03-29T05:00+02:00",
            4,
            "1 hour",
        ),
        ("11:45 AM|12:00 PM|12:30 PM", 4, "15 minutes"),
        ("00:00:00.5|00:00:01|00:00:02", 4, "0.5 seconds"),
    ] {
        assert_eq!(grid("rw1(t)", cells), (steps, size.into()), "{cells}");
    }
}

#[test]
fn a_step_or_a_date_format_can_be_given() {
    for (term, cells, steps) in [
        ("rw1(t, step = 1)", "0|2|4", 5),
        ("rw1(t, step = 1/12)", "2000|2000.167|2000.417", 6),
        ("rw1(t, step = 1)", "2020-01-01|2020-02-01|2020-03-01", 61),
        (
            "rw1(t, step = '6 hours')",
            "2020-01-01|2020-01-02|2020-01-03",
            9,
        ),
        (
            "rw1(as.Date(t, '%m/%d/%Y'))",
            "01/01/2020|01/02/2020|01/05/2020",
            5,
        ),
        ("rw1(as.Date(t, '%Y%m%d'))", "20201230|20201231|20210102", 4),
        ("rw1(as.Date(t, '%Y%m'))", "202011|202012|202102", 4),
        ("ar1(t)", "1|2|3|9000000000", 4),
    ] {
        assert_eq!(grid(term, cells).0, steps, "{term}");
    }
}

#[test]
fn doubtful_grids_are_refused() {
    for (term, cells, parts) in [
        (
            "ar1(t)",
            "0.137|1.592|2.018|4.771|5.003",
            &["not on a regular grid", "matern(t)"][..],
        ),
        (
            "rw2(t)",
            "1|2|3|4|4.5|5|6|7|8|9|10|11",
            &["line 6", "4.5", "steps of 1"],
        ),
        ("rw1(t, step = 2)", "0|2|5", &["line 4", "steps of 2"]),
        ("rw1(t)", "1|2|3|9000000000", &["between 3 and 9000000000"]),
        ("ar1(t)", "5|5|5", &["only one value"]),
        ("seasonal(t, period = 12)", "1|2|3", &["spans only 3 steps"]),
        (
            "ar1(t)",
            "01/02/2020|01/03/2020|01/04/2020",
            &["line 2", "2020-02-01 or 2020-01-02", "as.Date"],
        ),
        (
            "ar1(t)",
            "2021-02-27|2021-02-28|2021-02-29",
            &["line 4", "2021-02-29"],
        ),
        ("ar1(t)", "Nov-69|Dec-69|Jan-70", &["either century"]),
        ("ar1(t)", "20201230|20201231|20210101", &["%Y%m%d"]),
        (
            "ar1(t)",
            "spring|summer|autumn",
            &["line 2", "`spring`", "not a number"],
        ),
    ] {
        assert_refused(
            build(&format!("y ~ {term}"), &series(cells.split('|'))),
            parts,
        );
    }
    let diagonal = build("y ~ ar1(t):ar1(-t):ar1(2 * t)", &series(0..500));
    assert_refused(diagonal, &["500 × 500 × 500 cells"]);
}
