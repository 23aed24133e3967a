//! `gdag fit --save` and `gdag predict`.

use std::fs;

use crate::{Folder, assert_mentions, assert_within};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/stored/fits");
const FIT: &str = "fit model.csv --formula y~x+besag(g,graph='map.csv')";

fn regions() -> Folder {
    let folder = Folder::with_model("g,x,y\na,1,1\na,2,2.5\nb,1,4\nb,3,7\nc,2,9\nc,5,11\nc,4,\n");
    fs::write(folder.path("map.csv"), "from,to\na,b\nb,c\nc,d\n").unwrap();
    fs::write(folder.path("new.csv"), "x,g\n2,a\n0,d\n").unwrap();
    folder
}

#[test]
fn a_saved_fit_predicts_without_its_data_or_its_graph() {
    let folder = regions();
    folder.run(&format!(
        "{FIT} --save model.fit.gz --predict new.csv --out first.csv"
    ));
    for input in ["model.csv", "map.csv"] {
        fs::remove_file(folder.path(input)).unwrap();
    }
    assert_eq!(
        folder.json("predict model.fit.gz new.csv --out again.csv")["predicted"],
        2
    );
    assert_eq!(folder.text("again.csv"), folder.text("first.csv"));
    for (arguments, cause) in [
        ("new.csv new.csv --out out.csv", "not a saved fit"),
        ("model.fit.gz new.csv --out model.fit.gz", "is the input"),
        ("model.fit.gz model.fit.gz --out out.csv", "is a saved fit"),
    ] {
        assert_mentions(&folder.fail(&format!("predict {arguments}"), 1), &[cause]);
    }
}

#[test]
fn no_output_replaces_the_graph() {
    let (folder, sample) = (regions(), FIT.replace("fit", "sample"));
    for (command, option) in [(FIT, "out"), (FIT, "save"), (&sample, "checkpoint")] {
        assert_mentions(
            &folder.fail(&format!("{command} --{option} ./map.csv"), 1),
            &["is the input"],
        );
    }
    assert!(folder.text("map.csv").starts_with("from,to"));
}

#[test]
fn a_total_is_not_fitted() {
    let folder = Folder::with_model(
        "g,x,y\na,2.13,11.65\nb,2.89,14.39\na,3.52,12.94\nb,4.83,13.67\nYhteensä,13.37,52.65\n",
    );
    assert_mentions(
        &folder.fail("fit model.csv --formula y~x+(1|g)", 1),
        &["line 6", "total"],
    );
}

#[test]
fn stored_fits_give_their_stored_predictions() {
    assert_stored("version-1", 1e-7);
    assert_stored("version-1-presences", 1e-5);
}

fn assert_stored(name: &str, tolerance: f64) {
    let folder = Folder::with_model("");
    for file in ["fit", "csv"].map(|extension| format!("{name}.{extension}")) {
        fs::copy(format!("{STORED}/{file}"), folder.path(&file)).unwrap();
    }
    folder.run(&format!("predict {name}.fit {name}.csv --out out.csv"));
    let mut table = csv::Reader::from_path(folder.path("out.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        table.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 3);
    for (row, column) in rows
        .iter()
        .flat_map(|row| [(row, "fitted"), (row, "fitted_sd")])
    {
        let [found, stored] =
            [column, &format!("{column}_input")].map(|name| row[name].parse().unwrap());
        assert_within(column, found, stored, tolerance);
    }
}

#[test]
fn a_spreadsheets_error_is_no_group() {
    let folder = Folder::with_model("g,y\na,1\n#REF!,2\na,3\nb,5\n");
    assert_mentions(
        &folder.fail("fit model.csv --formula y~(1|g)", 1),
        &["line 3", "#REF!"],
    );
}
