//! Intervals, tests and comparisons, against what `data/trial.R` gets from lmerTest and emmeans.

use serde_json::Value;

use crate::{Folder, assert_mentions, assert_within};

const FULL: &str = "fit model.csv --formula weight~day+diet+(day|animal)";

fn trial() -> Folder {
    Folder::with_model(include_str!("../data/trial.csv"))
}

/// Each of the `expected` numbers of `object`, to within this `share` of itself.
#[track_caller]
fn assert_numbers(object: &Value, expected: &[(&str, f64)], share: f64) {
    for &(key, value) in expected {
        let found = object[key]
            .as_f64()
            .unwrap_or_else(|| panic!("no {key} in {object}"));
        assert_within(key, found, value, share * value.abs());
    }
}

#[test]
fn effects_contrasts_and_tests_have_satterthwaites_degrees_of_freedom() {
    let questions = "--covariance --contrast dietb-dietc --contrast -(2*`dietc`)/2 --test diet --test day=1,dietb=dietc --test dietb,dietc,dietb+dietc";
    let found = trial().json(&format!("{FULL} {questions}"));
    let fixed = &found["fixed"];
    assert_numbers(&fixed["(Intercept)"], &[("df", 12.150_363)], 2e-3);
    assert_numbers(
        &fixed["day"],
        &[("df", 14.054_63), ("sd", 0.116_771_45)],
        2e-3,
    );
    assert_numbers(
        &fixed["dietb"],
        &[("df", 12.007_971), ("p_value", 0.276_718), ("upper", 5.234)],
        2e-3,
    );
    assert_numbers(
        &found["covariance"]["dietb"],
        &[
            ("dietb", 2.488_43),
            ("(Intercept)", -1.250_846),
            ("dietc", 1.250_329),
        ],
        2e-3,
    );

    let contrasts = &found["contrasts"];
    assert_numbers(
        &contrasts["dietb-dietc"],
        &[
            ("mean", 0.406_212),
            ("lower", -3.03),
            ("upper", 3.84),
            ("p_value", 0.8012),
        ],
        3e-3,
    );
    assert_numbers(
        &contrasts["-(2*`dietc`)/2"],
        &[("mean", -1.391_312), ("df", 12.134_879)],
        2e-3,
    );

    let diet = [
        ("f", 0.7128),
        ("df", 2.0),
        ("denominator_df", 12.0524),
        ("p_value", 0.509_82),
    ];
    assert_numbers(&found["tests"]["diet"], &diet, 2e-3);
    assert_numbers(&found["tests"]["dietb,dietc,dietb+dietc"], &diet, 2e-3);
    assert_numbers(
        &found["tests"]["day=1,dietb=dietc"],
        &[
            ("f", 0.831_408),
            ("denominator_df", 12.940_238),
            ("p_value", 0.457_414),
        ],
        2e-3,
    );

    let text = trial().run(&format!("{FULL} {questions}"));
    assert_mentions(
        &text,
        &[
            "0.2767  12.0",
            "Test of diet: F = 0.713 on 2 and 12.1 df, p = 0.5098",
            "AIC: 279.6",
        ],
    );
}

#[test]
fn least_squares_has_the_residual_degrees_of_freedom_and_known_noise_has_none() {
    let fit =
        |options: &str| trial().json(&format!("fit model.csv --formula weight~day {options}"));
    assert_numbers(&fit("")["fixed"]["day"], &[("df", 74.0)], 1e-3);
    let known = &fit("--noise-sd 1")["fixed"]["day"];
    assert!(known["df"].is_null());
    let [mean, sd] = ["mean", "sd"].map(|key| known[key].as_f64().unwrap());
    assert_numbers(known, &[("upper", mean + 1.959_964 * sd)], 1e-7);
}

#[test]
fn a_question_that_makes_no_sense_is_refused() {
    for (options, parts) in [
        ("--contrast dieta-dietb", &["--contrast", "baseline"][..]),
        ("--contrast day*dietb", &["by a number"]),
        ("--contrast 3", &["expected a fixed effect"]),
        ("--contrast day,dietb", &["several contrasts"]),
        ("--test day-day", &["whatever the effects are"]),
        ("--profile animal_sb", &["no parameter", "`animal_sd`"]),
        ("--hold animal_sd=-1", &["lies between 0 and inf"]),
        ("--hold day=1", &["offset()"]),
    ] {
        assert_mentions(&trial().fail(&format!("{FULL} {options}"), 1), parts);
    }
    let message = trial().fail("fit model.csv --formula weight~day*diet --test diet", 1);
    assert_mentions(&message, &["part of `day:diet`"]);
    let message = trial().fail(
        "sample model.csv --formula weight~day --hold residual_sd=1",
        1,
    );
    assert_mentions(&message, &["cannot hold"]);
}

#[test]
fn a_profile_ends_where_a_held_parameter_loses_1_92() {
    let found = trial().json(&format!("{FULL} --profile"));
    let highest = found["log_marginal_likelihood"].as_f64().unwrap();
    for (name, lower, upper) in [
        ("animal_sd", 1.617_893, 3.905_225),
        ("animal_day_sd", 0.223_447, 0.649_928),
        ("animal_Intercept_day_cor", -0.547_381, 0.692_454),
        ("residual_sd", 0.722_126, 1.087_781),
    ] {
        assert_numbers(
            &found["profiles"][name],
            &[("lower", lower), ("upper", upper)],
            2e-3,
        );
        let held = trial().json(&format!("{FULL} --hold {name}={upper}"));
        assert_eq!(held["parameters"][name]["status"], "held");
        assert_numbers(&held["parameters"][name], &[("estimate", upper)], 1e-12);
        assert_numbers(
            &held,
            &[("log_marginal_likelihood", highest - 1.920_729)],
            1e-6,
        );
    }
}

/// Three studies of unit noise that agree too well, so that their variance is estimated at zero.
#[test]
fn a_variance_at_zero_has_a_profile_interval() {
    let folder = Folder::with_model("g,y\na,-0.5\nb,0\nc,0.5\n");
    let found = folder.json("fit model.csv --formula y~(1|g) --noise-sd 1 --profile g_sd");
    let interval = &found["profiles"]["g_sd"];
    assert!(interval["lower"].as_f64().unwrap() < 1e-6, "{interval}");
    let total = 1.0 + interval["upper"].as_f64().unwrap().powi(2);
    assert_within(
        "the fall",
        total.ln() + 0.25 / total - 0.25,
        1.920_729,
        3e-3,
    );
}

#[test]
fn nested_fits_are_tested_and_others_are_refused() {
    let folder = trial();
    let compare = |formula: &str| {
        folder.run(&format!(
            "fit model.csv --formula {formula} --save other.fit"
        ));
        "compare full.fit other.fit"
    };
    folder.run(&format!("{FULL} --save full.fit"));
    let found = folder.json(compare("weight~diet+day+(1|animal)"));
    assert_numbers(
        &found["fits"][0],
        &[("estimates", 6.0), ("aic", 289.891), ("bic", 303.875)],
        1e-5,
    );
    assert_numbers(
        &found["fits"][1],
        &[
            ("aic", 279.575),
            ("chi_squared", 14.316),
            ("df", 2.0),
            ("p_value", 0.000_778_6),
        ],
        1e-3,
    );
    let text = folder.run(compare("weight~day+diet+(1|pen)"));
    assert_mentions(&text, &["279.6", "has no test"]);
    for (formula, reason) in [
        ("weight~day+(1|animal)", "same fixed effects"),
        ("log(weight)~day+diet+(1|animal)", "different responses"),
        ("weight~day+diet+seasonal(day,period=3)", "flat start"),
        (
            "weight~day+diet+(1|animal) --prior animal_sd=exponential(1)",
            "has priors",
        ),
    ] {
        assert_mentions(&folder.fail(compare(formula), 1), &[reason]);
    }
}

/// With a prior that is flat in `log σ`, a regression's posterior is Student's: the classical
/// interval, with a variance of `s² ν / (ν − 2)`.
#[test]
fn an_integrated_regression_has_students_posterior_and_is_saved_with_it() {
    let rows = "x,y\n1,2.3\n2,2.9\n3,4.8\n4,4.6\n5,6.9\n6,6.6\n7,8.8\n8,8.7\n9,10.9\n10,10.4\n0,\n";
    let folder = Folder::with_model(rows);
    let classical = folder.json("fit model.csv --formula y~x");
    let found = folder.json("fit model.csv --formula y~x --prior residual_sd=log_normal(0,100) --integrate --save a.fit --out a.csv");
    assert_eq!(
        (&found["method"], &found["converged"]),
        (&"integrated".into(), &true.into())
    );
    let [mean, sd, upper] =
        ["mean", "sd", "upper"].map(|key| classical["fixed"]["(Intercept)"][key].as_f64().unwrap());
    let wider = sd * (8.0_f64 / 6.0).sqrt();
    assert_numbers(
        &found["fixed"]["(Intercept)"],
        &[("mean", mean), ("sd", wider), ("upper", upper)],
        0.02,
    );
    // The 2.5% quantile of χ² on 8 degrees of freedom.
    let noise = classical["residual_sd"].as_f64().unwrap();
    assert_numbers(
        &found["parameters"]["residual_sd"],
        &[("upper", noise * (8.0_f64 / 2.179_73).sqrt())],
        0.04,
    );

    folder.run("predict a.fit model.csv --out b.csv");
    for file in ["a.csv", "b.csv"] {
        let sd = folder
            .text(file)
            .trim_end()
            .rsplit(',')
            .next()
            .unwrap()
            .parse()
            .unwrap();
        assert_within(file, sd, wider, 0.02 * wider);
    }
}
