//! `gdag fit`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::{Folder, assert_mentions, assert_within};

/// Two batches whose means are 2 and 8, a gap, a new batch and a row without one.
const BATCHES: &str = "batch,y,note
a,1.0,\"first, of many\"
a,3.00,=1+1
b,7,007
b,9,
b,NA,gap
c,,new
,5,lost
";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn cases_match_dense_reml_on_any_number_of_threads() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases/fit");
    for case in ["besag", "separable", "star"].map(|name| cases.join(name)) {
        let expected: Value =
            serde_json::from_slice(&fs::read(case.join("expected.json")).unwrap()).unwrap();
        let folder = Folder::with_model("");
        let [one, two] = [1, 2].map(|threads| {
            let mut command =
                folder.command(&format!("fit --json --out out.csv --threads {threads}"));
            command
                .arg(case.join("data.csv"))
                .args(["--formula", expected["formula"].as_str().unwrap()]);
            (command.output().unwrap().stdout, folder.text("out.csv"))
        });
        assert!(one == two, "the answer depends on the number of threads");

        let found: Value = serde_json::from_slice(&one.0).unwrap();
        assert_eq!(found["converged"], true);
        for (key, gap) in [("log_marginal_likelihood", 1e-5), ("residual_sd", 1e-3)] {
            assert_within(key, number(&found[key]), number(&expected[key]), gap);
        }
        for (name, effect) in expected["fixed"].as_object().unwrap() {
            for moment in ["mean", "sd"] {
                let gap = number(&effect["sd"]) / 100.0;
                assert_within(
                    name,
                    number(&found["fixed"][name][moment]),
                    number(&effect[moment]),
                    gap,
                );
            }
        }
    }
}

#[test]
fn the_output_keeps_the_input_and_adds_predictions() {
    let folder = Folder::with_model(BATCHES);
    let report = folder.json("fit model.csv --formula y~(1|batch) --out out.csv");
    // Analysis of variance gives 2 within batches, and (36 − 2) / 2 between them.
    assert_within(
        "batch_sd",
        number(&report["parameters"]["batch_sd"]["estimate"]),
        17_f64.sqrt(),
        1e-2,
    );
    let output = folder.text("out.csv");
    let rows: Vec<Vec<_>> = output
        .lines()
        .map(|line| line.rsplitn(3, ',').collect())
        .collect();
    assert!(rows.iter().map(|row| row[2]).eq(BATCHES.lines()));
    assert_eq!(
        (&rows[0][..2], &rows[7][..2]),
        (&["fitted_sd", "fitted"][..], &["", ""][..])
    );
    assert_within(
        "the gap",
        rows[5][1].parse().unwrap(),
        5.0 + 3.0 * 17.0 / 18.0,
        1e-2,
    );
    assert_within(
        "the new batch's sd",
        rows[6][0].parse().unwrap(),
        26_f64.sqrt(),
        1e-2,
    );

    folder.run("fit out.csv --formula y~1 --out again.csv");
    assert!(
        folder
            .text("again.csv")
            .starts_with("batch,y,note,fitted_input,fitted_sd_input,fitted,fitted_sd\n")
    );
}

#[test]
fn decimal_commas_are_answered_in_kind() {
    let folder = Folder::with_model("x;y\n1;1,5\n2;3,5\n");
    folder.run("fit model.csv --formula y~1 --noise-sd 2 --out out.csv");
    assert!(
        folder
            .text("out.csv")
            .starts_with("x;y;fitted;fitted_sd\n1;1,5;2,5;1,41421")
    );
}

#[test]
fn the_table_reads_like_a_summary() {
    let folder = Folder::with_model(BATCHES);
    let table = folder.run("fit model.csv --formula y~(1|batch)");
    assert_mentions(
        &table,
        &[
            "REML fit of y ~ (1 | batch)",
            "4 observed, 2 predicted",
            "batch: 2 groups",
            "Converged",
            "line 8",
        ],
    );
    let row = table
        .lines()
        .find(|line| line.starts_with("(Intercept)"))
        .unwrap();
    let cells = Vec::from_iter(row.split_whitespace());
    assert_eq!(
        [cells[1], cells[2], cells[5], cells[7]],
        ["5.00", "3.00", "1.67", "1.0"]
    );
    // Two batches leave one degree of freedom, whose 97.5% quantile is 12.706.
    assert_within(row, cells[4].parse().unwrap(), 5.0 + 3.0 * 12.706, 0.1);
    let mode =
        folder.json("fit model.csv --formula y~(1|batch) --prior batch_sd=half_normal(scale=1)");
    assert_eq!(mode["method"], "posterior_mode");
}

#[test]
fn mistakes_are_refused_before_anything_is_written() {
    let folder = Folder::with_model(BATCHES);
    assert_mentions(
        &folder.fail("fit model.csv --formula y~(1|bacth) --out out.csv", 1),
        &["model.csv", "`batch`?", "^^^^^"],
    );
    assert_mentions(
        &folder.fail("fit model.csv --formula y~(1|batch", 1),
        &["--formula", "never closed"],
    );
    assert_mentions(
        &folder.fail("fit model.csv --formula y~1 --out model.csv", 1),
        &["is the input"],
    );
    assert_mentions(
        &folder.fail("fit model.csv --formula y~1 --prior flat", 2),
        &["a name and a prior"],
    );
    assert_eq!(folder.files(), ["model.csv"]);
}

#[test]
fn new_rows_are_written_in_place_of_the_data() {
    let folder = Folder::with_model("batch,y\n01,1\n01,3\n02,7\n02,9\n");
    fs::write(folder.path("new.csv"), "y;batch\n1000;02\n;fresh\n").unwrap();
    let command = "fit model.csv --formula y~(1|batch) --predict new.csv";
    assert_eq!(
        folder.json(&format!("{command} --out out.csv"))["observed"],
        4
    );
    let output = folder.text("out.csv");
    let rows = Vec::from_iter(output.lines().map(|line| Vec::from_iter(line.split(','))));
    assert_eq!((rows.len(), &rows[1][..2]), (3, &["1000", "02"][..]));
    assert_within(
        "a known batch",
        rows[1][2].parse().unwrap(),
        5.0 + 3.0 * 17.0 / 18.0,
        1e-2,
    );
    assert_within(
        "a new batch's sd",
        rows[2][3].parse().unwrap(),
        26_f64.sqrt(),
        1e-2,
    );

    folder.run("sample model.csv --formula y~(1|batch) --predict new.csv --fitted sampled.csv");
    assert!(
        folder
            .text("sampled.csv")
            .starts_with("y,batch,fitted,fitted_sd\n1000,02,")
    );

    assert_mentions(&folder.fail(command, 2), &["--out"]);
    assert_mentions(
        &folder.fail(&format!("{command} --out new.csv"), 1),
        &["is the input"],
    );
    fs::write(folder.path("new.csv"), "y,lot\n1,2\n").unwrap();
    assert_mentions(
        &folder.fail(&format!("{command} --out out.csv"), 1),
        &["new.csv: line 1", "no column `batch`"],
    );
}

#[test]
fn random_terms_are_written_with_their_labels() {
    let folder = Folder::with_model(BATCHES);
    folder.run("fit model.csv --formula y~(1|batch) --components terms.csv");
    let output = folder.text("terms.csv");
    let rows = Vec::from_iter(output.lines().map(|line| Vec::from_iter(line.split(','))));
    assert_eq!(rows[0], ["term", "batch", "coefficient", "mean", "sd"]);
    assert_eq!(
        (rows.len(), &rows[2][..3]),
        (3, &["batch", "b", "(Intercept)"][..])
    );
    assert_within("b", rows[2][3].parse().unwrap(), 3.0 * 17.0 / 18.0, 1e-2);

    let days = "g,day,y\na,2020-01-01,1\na,2020-01-02,2\nb,2020-01-01,5\nb,2020-01-02,9\n";
    let folder = Folder::with_model(days);
    folder.run("fit model.csv --formula y~(1|g)+iid(g):ar1(day) --components terms.csv");
    assert_mentions(
        &folder.text("terms.csv"),
        &[
            "term,g,coefficient,day,mean,sd\ng,a,(Intercept),,",
            "\niid(g):ar1(day),b,,2020-01-02,",
        ],
    );
}

#[test]
fn each_response_is_scored_against_the_others() {
    let folder = Folder::with_model("y\n0\n3\n6\n");
    let report = folder.json("fit model.csv --formula y~1 --leave-one-out");
    // The means of the others miss by 4.5, 0 and 4.5.
    assert_within(
        "rmse",
        number(&report["leave_one_out"]["rmse"]),
        13.5_f64.sqrt(),
        1e-9,
    );
}

#[test]
fn a_written_mesh_gives_the_same_fit_and_is_not_overwritten_when_read() {
    let row = |index: u32| {
        let [u, v] = [0.7549, 0.5698].map(|step| (step * f64::from(index)).fract());
        format!(
            "{u},{v},{}\n",
            (4.0 * u).sin() * v + f64::from(index * index % 7) / 20.0
        )
    };
    let folder = Folder::with_model(format!("u,v,y\n{}", String::from_iter((0..80).map(row))));
    let [made, read] = ["edge=0.2) --write-mesh mesh.obj", "mesh='mesh.obj')"].map(|rest| {
        let report = folder.json(&format!("fit model.csv --formula y~spde(u,v,{rest}"));
        report["log_marginal_likelihood"].as_f64().unwrap()
    });
    assert_within("the likelihood", read, made, 1e-5);
    folder.fail(
        "fit model.csv --formula y~spde(u,v,mesh='mesh.obj') --out mesh.obj",
        1,
    );
    let problem = folder.fail("fit model.csv --formula y~u --write-mesh other.obj", 1);
    assert_mentions(&problem, &["no mesh to write"]);
}
