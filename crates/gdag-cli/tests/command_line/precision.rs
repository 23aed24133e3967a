//! `gdag precision`.

use std::f64::consts::TAU;

use gdag_formula::matrix::MatrixMarket;

use super::*;

/// Rows 1 and 2 of the factor are regressions whose answers can be read off: `a = 2 d + e` and
/// `b = -3 c + e / 2`, where `c / 2`, `d` and `e` are orthogonal columns of ones and minus ones.
const SAMPLES: &str = "a,b,c,d\n3,-5.5,2,1\n-3,-6.5,2,-1\n1,5.5,-2,1\n-1,6.5,-2,-1\n";

const PATTERN: &str = "%%MatrixMarket matrix coordinate pattern general
4 4 6
1 1\n2 2\n3 3\n4 4\n1 4\n2 3
";

/// A cycle, whose factor has fill-in, and a star, whose factor has none once reordered.
const CYCLE: &str = "%%MatrixMarket matrix coordinate pattern symmetric\n4 4 4\n2 1\n3 2\n4 3\n4 1";
const STAR: &str = "%%MatrixMarket matrix coordinate pattern symmetric\n4 4 3\n2 1\n3 1\n4 1";

const FIT: &str = "precision model.csv --pattern R.mtx";
const FIT_GRAPH: &str = "precision model.csv --graph R.mtx";

fn folder(samples: &str, matrix: &str) -> Folder {
    let folder = Folder::with_model(samples);
    fs::write(folder.path("R.mtx"), matrix).unwrap();
    folder
}

fn numbers(json: &Value, key: &str) -> Vec<f64> {
    serde_json::from_value(json[key].clone()).unwrap()
}

fn written(folder: &Folder, name: &str) -> Vec<(usize, usize, f64)> {
    let matrix = MatrixMarket::parse(folder.text(name).as_bytes()).unwrap();
    matrix.entries().to_vec()
}

#[track_caller]
fn assert_known_answer(json: &Value) {
    let expected = [0.0, 2f64.ln(), -(2f64.ln()), 0.0, 6.0, -2.0];
    let theta = numbers(json, "theta");
    assert_eq!(theta.len(), expected.len());
    for (found, expected) in theta.into_iter().zip(expected) {
        assert_within("a parameter", found, expected, 1e-13);
    }
    let found = json["negative_log_likelihood"].as_f64().unwrap();
    assert_within("the likelihood", found, 8.0 * (TAU.ln() + 1.0), 1e-12);
}

#[test]
fn the_factor_and_theta_follow_the_interface() {
    let folder = folder(SAMPLES, PATTERN);
    let json = folder.json(&format!("{FIT} --out factor.mtx --out-precision Q.mtx"));
    assert_known_answer(&json);
    let (theta, factor) = (numbers(&json, "theta"), written(&folder, "factor.mtx"));
    assert_eq!(factor[4..], [(1, 2, theta[4]), (0, 3, theta[5])]);
    assert_eq!(
        (factor[1].0, factor[1].1, factor[1].2.ln()),
        (1, 1, theta[1])
    );
    let expected = [
        (0, 0, 1.),
        (3, 0, -2.),
        (1, 1, 4.),
        (2, 1, 12.),
        (2, 2, 36.25),
        (3, 3, 5.),
    ];
    let precision = written(&folder, "Q.mtx");
    assert_eq!(precision.len(), expected.len());
    for (found, expected) in precision.into_iter().zip(expected) {
        assert_eq!((found.0, found.1), (expected.0, expected.1));
        assert_within("an entry", found.2, expected.2, 1e-12);
    }
    assert_mentions(&folder.run(FIT), &["Negative log likelihood", "22.703"]);
}

#[test]
fn patterns_are_read_as_programs_write_them() {
    let dense = "1 0 0 0 0 1 0 0 0 1 1 0 1 0 0 1".replace(' ', "\n");
    for pattern in [
        PATTERN.replace('\n', "\r\n"),
        "%%MatrixMarket matrix coordinate real general\n%\n\n4 4 3\n2 3 -.5\n1 4 1E0\n1 4 0".into(),
        "%%MatrixMarket MATRIX Coordinate Integer General\n 4\t4 3\n1 4e+00 7\n2 3 0\n3 1 0".into(),
        format!("%%MatrixMarket matrix array real general\n4 4\n{dense}\n"),
    ] {
        assert_known_answer(&folder(SAMPLES, &pattern).json(FIT));
    }
    let diagonal = "%%MatrixMarket matrix coordinate real symmetric\n4 4 1\n1 1 1\n";
    assert_eq!(folder(SAMPLES, diagonal).json(FIT)["factor_entries"], 4);
}

#[test]
fn row_labels_and_numbered_columns_are_understood() {
    let labelled = |header: &str| {
        let rows = (0..).zip(SAMPLES.lines().skip(1));
        rows.fold(format!("{header}\n"), |text, (label, row)| {
            format!("{text}{label},{row}\n")
        })
    };
    for samples in [
        labelled(r#""","V1","V2","V3","V4""#),
        labelled(",0,1,2,3"),
        SAMPLES.replace('\n', ",\n"),
        SAMPLES.replace(',', ";").replace('.', ","),
    ] {
        assert_known_answer(&folder(&samples, PATTERN).json(FIT));
    }
}

#[test]
fn the_mean_can_be_estimated() {
    let shifted = "a,b,c,d\n13,-5.5,2,1\n7,-6.5,2,-1\n11,5.5,-2,1\n9,6.5,-2,-1\n";
    let json = folder(shifted, PATTERN).json(&format!("{FIT} --estimate-mean"));
    assert_known_answer(&json);
    assert_eq!(numbers(&json, "mean"), [10.0, 0.0, 0.0, 0.0]);
}

#[test]
fn a_reordered_factor_records_its_order_and_serves_as_a_pattern() {
    let folder = folder(SAMPLES, STAR);
    let json = folder.json(&format!("{FIT_GRAPH} --reorder --out factor.mtx"));
    assert_eq!(json["factor_entries"], 7);
    assert_ne!(json["order"][0], 1);
    assert_eq!(
        folder.json("precision model.csv --pattern factor.mtx"),
        json
    );
}

#[test]
fn selection_keeps_the_zeros_in_either_order() {
    let folder = folder(&format!("{SAMPLES}1,2,3,4\n2,-1,5,0\n"), CYCLE);
    let [filled, given, reordered] = ["", "--select", "--select --reorder"].map(|options| {
        folder.run(&format!("{FIT_GRAPH} {options} --out-precision Q.mtx"));
        written(&folder, "Q.mtx")
    });
    assert_eq!((filled.len(), given.len()), (9, 8));
    assert_eq!(given, reordered);
}

#[test]
fn an_unbounded_likelihood_names_its_rows_and_a_prior_cures_it() {
    let folder = folder("a,b,c,d\n1,2,3,4\n", PATTERN);
    let message = folder.fail(&format!("{FIT} --out factor.mtx"), 1);
    assert_mentions(
        &message,
        &["unbounded", "`a`, `b`", "at least 2", "--prior"],
    );
    assert_eq!(folder.files(), ["R.mtx", "model.csv"]);
    assert_eq!(
        numbers(&folder.json(&format!("{FIT} --prior 1")), "theta").len(),
        6
    );
}

#[test]
fn bad_samples_are_refused_with_their_place() {
    for (from, to, parts) in [
        ("-6.5", "", ["line 3", "`b`", "missing"]),
        ("-6.5", "NaN", ["line 3", "`b`", "missing"]),
        ("-6.5", "inf", ["line 3", "`b`", "infinite"]),
        ("-6.5", "six", ["line 3", "`b`", "not a number"]),
        (",2,-1\n", ",2\n", ["line 3", "`d`", "missing"]),
        (
            "a,b,c,d\n",
            "",
            ["model.csv", "starts with numbers", "names"],
        ),
        ("a,b,c,d", "a,,c,d", ["line 2", "column 2", "no name"]),
        (
            SAMPLES,
            "a,b,c,d\n",
            ["model.csv", "at least one", "sample"],
        ),
        (SAMPLES, "a,b\n1,2\n", ["R.mtx", "size 4", "2 variables"]),
    ] {
        assert_mentions(
            &folder(&SAMPLES.replace(from, to), PATTERN).fail(FIT, 1),
            &parts,
        );
    }
}

#[test]
fn bad_patterns_are_refused_with_their_place() {
    for (from, to, parts) in [
        ("2 3", "3 2", ["line 8", "upper triangular"]),
        ("general", "symmetric", ["line 7", "as a graph"]),
        ("2 3", "0 3", ["line 8", "from 1 to 4"]),
        ("2 3", "2 5", ["line 8", "from 1 to 4"]),
        ("2 3", "2 3 1", ["line 8", "a row and a column"]),
        ("2 3", "", ["line 2", "declares 6 entries but holds 5"]),
        ("4 4 6", "4 5 6", ["line 2", "4 by 5"]),
        ("4 4 6", "4 4 999999999999999", ["line 2", "holds 6"]),
        (
            "4 4 6",
            "99999999999 99999999999 6",
            ["line 2", "1073741824"],
        ),
        (
            "4 4 6",
            "1000000000 1000000000 6",
            ["size 1000000000", "4 variables"],
        ),
        (
            "4 4 6",
            "% gdag order: 1 2 2 4\n4 4 6",
            ["R.mtx", "repeats"],
        ),
        ("pattern", "complex", ["line 1", "Matrix Market"]),
        (PATTERN, "", ["line 1", "Matrix Market"]),
    ] {
        assert_mentions(
            &folder(SAMPLES, &PATTERN.replace(from, to)).fail(FIT, 1),
            &parts,
        );
    }
}

#[test]
fn contradictory_options_are_refused() {
    let folder = folder(SAMPLES, PATTERN);
    assert_mentions(
        &folder.fail("precision model.csv", 2),
        &["--pattern", "--graph"],
    );
    for (options, code, part) in [
        ("--graph R.mtx", 2, "cannot be used with"),
        ("--select", 2, "cannot be used with"),
        ("--prior=-1", 2, "expected 0"),
        ("--out R.mtx", 1, "is the input"),
        ("--out a --out-precision ./a", 1, "two outputs"),
    ] {
        assert_mentions(&folder.fail(&format!("{FIT} {options}"), code), &[part]);
    }
}
