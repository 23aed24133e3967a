//! What `gdag fit` does where the likelihood has several maxima, or none.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::{Folder, assert_mentions, assert_within, message};

/// A number between −1 and 1 that looks random.
fn scatter(index: usize) -> f64 {
    ((index * index) as f64 * 0.7 + 1.0).sin()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_highest_maximum_is_found() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases/maxima");
    for case in fs::read_dir(cases)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let expected: Value =
            serde_json::from_slice(&fs::read(case.join("expected.json")).unwrap()).unwrap();
        let options = expected["options"].as_array().into_iter().flatten();
        let folder = Folder::with_model(fs::read(case.join("data.csv")).unwrap());
        let mut command = folder.command("fit model.csv --json --formula");
        command.args(
            [&expected["formula"]]
                .into_iter()
                .chain(options)
                .flat_map(Value::as_str),
        );
        let output = command.output().unwrap();
        assert!(output.status.success(), "{case:?}: {}", message(&output));
        let found: Value = serde_json::from_slice(&output.stdout).unwrap();
        let key = "log_marginal_likelihood";
        assert_within(
            &format!("{case:?}"),
            number(&found[key]),
            number(&expected[key]),
            1e-4,
        );
    }
}

#[test]
fn a_second_maximum_that_is_nearly_as_high_is_reported() {
    let folder =
        Folder::with_model("g,y,se\na,0,0.1\nb,0.05,0.1\nc,-0.05,0.1\nd,3.4,1\ne,-3.4,1\n");
    let command = "fit model.csv --formula y~(1|g) --noise-sd se";
    let found = folder.json(command);
    // The studies are symmetric about their weighted mean, 0.
    let likelihood = |sd: f64| {
        let [tight, loose] = [0.01, 1.0].map(|known| sd * sd + known);
        let determinants = 3.0 * tight.ln() + 2.0 * loose.ln() + (3.0 / tight + 2.0 / loose).ln();
        -(determinants + 0.005 / tight + 23.12 / loose) / 2.0
    };
    let second = &found["second_maximum"];
    let sds = [
        &found["parameters"]["g_sd"]["estimate"],
        &second["parameters"]["g_sd"],
    ]
    .map(number);
    assert!(
        sds[0].min(sds[1]) < 1e-3 && sds[0].max(sds[1]) > 1.0,
        "{found}"
    );
    assert_within(
        "the shortfall",
        number(&second["shortfall"]),
        likelihood(sds[0]) - likelihood(sds[1]),
        1e-6,
    );
    assert_mentions(
        &folder.run(command),
        &["A second maximum is only", "`g_sd` = "],
    );
}

#[test]
fn copied_rows_that_leave_no_maximum_are_named_and_the_fit_fails_early() {
    let row = |at: usize| {
        let (u, v) = (scatter(at), scatter(at + 100));
        format!(
            "{u},{v},{}\n",
            (3.0 * u).sin() + v + 0.1 * scatter(at + 200)
        )
    };
    let rows: String = (0..30).chain(3..8).map(row).collect();
    let folder = Folder::with_model(format!("u,v,y\n{rows}"));
    let mut command = folder.command("fit model.csv --formula y~matern(u,v) --json --out out.csv");
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert_mentions(&message(&output), &["did not converge", "no maximum"]);
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (&found["converged"], &found["convergence"]),
        (&false.into(), &"unbounded".into())
    );
    assert!(number(&found["evaluations"]) < 40.0, "{found}");
    let named = "line 5, line 6, line 7, line 8, line 9, line 32, line 33, line 34 and 2 more";
    assert_mentions(&found["notes"].to_string(), &["`residual_sd`", named]);
    assert_eq!(folder.text("out.csv").lines().count(), 36);
}

/// No subject is in both arms, so nothing ties the arms' effects to each other.
#[test]
fn only_what_is_undetermined_loses_its_interval() {
    let row = |at: usize| {
        let (subject, x) = (at / 6, (at % 6) as f64);
        let effects = (2 + subject % 2) as f64 * scatter(subject) + x * scatter(subject + 50);
        format!(
            "{subject},{},{x},{}\n",
            ["a", "b"][subject % 2],
            effects + scatter(at + 100)
        )
    };
    let folder = Folder::with_model(format!(
        "g,arm,x,y\n{}",
        String::from_iter((0..180).map(row))
    ));
    for formula in ["y~arm+(0+arm|g)", "y~arm+x+(0+arm+x|g)"] {
        let found = folder.json(&format!("fit model.csv --formula {formula}"));
        for (name, parameter) in found["parameters"].as_object().unwrap() {
            let is_open = name == "g_arma_armb_cor";
            assert_eq!(
                parameter["status"],
                if is_open { "undetermined" } else { "interior" },
                "{name}"
            );
            assert_eq!(parameter["lower"].is_null(), is_open, "{name}");
        }
    }
    // Without the correlation it is the same model.
    let [whole, apart] = [
        "(0+arm|g)",
        "(0+as.numeric(arm=='a')|g)+(0+as.numeric(arm=='b')|g)",
    ]
    .map(|terms| folder.json(&format!("fit model.csv --formula y~arm+{terms}")));
    let first = |found: &Value| {
        number(
            &found["parameters"]
                .as_object()
                .unwrap()
                .values()
                .next()
                .unwrap()["upper"],
        )
    };
    assert_within("the upper end", first(&whole), first(&apart), 2e-3);
}
