//! `gdag sample`.

use std::fs;

use crate::{Folder, assert_mentions, assert_within};

/// Ten values with mean 10 whose squares about it sum to 18, and one to predict.
const VALUES: &str = "draw,y\n1,8\n2,12\n3,9\n4,11\n5,10\n6,10\n7,12\n8,8\n9,10\n10,10\n11,\n";

#[test]
fn draws_have_the_exact_posterior_and_diagnose_reads_them_back() {
    let folder = Folder::with_model(VALUES);
    // A flat prior on the sd makes the variance inverse gamma with shape 4 and scale 9.
    let report = folder.json("sample model.csv --formula y~1 --prior residual_sd=flat_positive() --draws 4000 --seed 3 --out draws.csv --fitted fitted.csv");
    let of = |name: &str, key: &str| report["variables"][name][key].as_f64().unwrap();
    let mean_sd = 3.0 * 3.323_350_970_447_843 / 6.0;
    assert_within(
        "the sd",
        of("residual_sd", "mean"),
        mean_sd,
        4.0 * of("residual_sd", "mcse_mean"),
    );
    assert_within(
        "the mean",
        of("(Intercept)", "mean"),
        10.0,
        4.0 * of("(Intercept)", "mcse_mean"),
    );
    assert_eq!(report["converged"], true);

    let fitted = folder.text("fitted.csv");
    let last: Vec<f64> = fitted
        .lines()
        .last()
        .unwrap()
        .split(',')
        .skip(2)
        .map(|cell| cell.parse().unwrap())
        .collect();
    assert_within("the prediction", last[0], 10.0, 0.02);
    assert_within("its variance", last[1] * last[1], 0.3, 0.02);

    assert!(
        folder
            .text("draws.csv")
            .starts_with("chain,draw,(Intercept),residual_sd\n1,1,")
    );
    assert_eq!(
        folder.json("diagnose draws.csv")["variables"],
        report["variables"]
    );
}

#[test]
fn a_seed_decides_the_draws_whatever_the_threads_or_the_stops() {
    let folder = Folder::with_model(VALUES);
    let run = |options: &str| {
        folder.run(&format!(
            "sample model.csv --formula y~draw --chains 3 --out draws.csv {options}"
        ));
        folder.text("draws.csv")
    };
    let whole = run("--draws 60 --threads 1");
    assert!(whole.starts_with("chain,draw,(Intercept),`draw`,residual_sd\n"));
    assert_eq!(whole.lines().count(), 1 + 3 * 60);
    run("--draws 25 --checkpoint run.saved");
    assert_eq!(
        run("--draws 60 --threads 2 --checkpoint run.saved --plot draws.png"),
        whole
    );
    assert_ne!(run("--draws 60 --seed 1"), whole);
    assert!(
        fs::read(folder.path("draws.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn outputs_cannot_overwrite_the_input_or_each_other() {
    let folder = Folder::with_model(VALUES);
    let fail = |options: &str| folder.fail(&format!("sample model.csv --formula y~1 {options}"), 1);
    assert_mentions(&fail("--checkpoint model.csv"), &["is the input"]);
    assert_mentions(&fail("--out a.csv --fitted ./a.csv"), &["two outputs"]);
    assert_mentions(&fail("--plot a.pdf"), &[".png"]);
    assert_eq!(folder.files(), ["model.csv"]);
}

/// The series can stand in for the noise, which then has a long thin tail towards zero. Its 5%
/// quantile is 0.156, by quadrature.
#[test]
fn the_default_finds_a_thin_tail_and_converges() {
    let folder = Folder::with_model(include_str!("tail.csv"));
    for seed in [1, 2, 143] {
        let report = folder.json(&format!(
            "sample model.csv --formula y~x+ar1(t) --seed {seed}"
        ));
        let quantile = report["variables"]["residual_sd"]["q5"].as_f64().unwrap();
        assert_within("the 5% quantile", quantile, 0.156, 0.045);
        assert_eq!(report["converged"], true, "{report}");
    }
}
