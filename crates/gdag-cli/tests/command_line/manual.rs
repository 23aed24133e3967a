//! The commands of the manual's worked example.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::{Folder, message};

#[test]
fn the_worked_example_runs_and_its_intervals_hold_the_true_regional_means() {
    let (docs, folder) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs"),
        Folder::with_model(""),
    );
    for name in ["sites.csv", "grid.csv"] {
        fs::copy(docs.join("data").join(name), folder.path(name)).unwrap();
    }
    let page = fs::read_to_string(docs.join("answers.md")).unwrap();
    let run = |line: &str| -> Value {
        let output = folder
            .command("")
            .args(shlex::split(line).unwrap())
            .arg("--json")
            .output()
            .unwrap();
        assert!(output.status.success(), "{line}: {}", message(&output));
        serde_json::from_slice(&output.stdout).unwrap()
    };
    let reports = Vec::from_iter(
        page.lines()
            .filter_map(|line| line.strip_prefix("$ gdag "))
            .map(run),
    );
    let number = |value: &Value, key: &str| value[key].as_f64().unwrap();

    let (held_out, left_out) = (&reports[0]["held_out"], &reports[0]["leave_one_out"]);
    assert!((0.92..0.98).contains(&number(held_out, "coverage")));
    assert!(number(held_out, "rmse") > 2.0 * number(left_out, "rmse"));
    // The means of all cells, from the demo's data.
    for (group, truth) in [26.058, 28.161, 29.894].into_iter().enumerate() {
        let group = &reports[1]["groups"][group];
        assert!(
            (number(group, "mean_lower")..number(group, "mean_upper")).contains(&truth),
            "{group}"
        );
    }
    assert!(
        fs::read(folder.path("map.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}
