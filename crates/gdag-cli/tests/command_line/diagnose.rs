//! `gdag diagnose`. The numbers themselves are held to R's in `gdag-infer`.

use std::fs;

use gdag::rand::RngExt;

use crate::{Folder, assert_mentions, assert_within};

/// Rows of four chains, whose first variable is uniform and whose second is moved `apart` by chain.
fn rows(apart: f64) -> Vec<String> {
    let mut rng = gdag::seeded(1);
    let row = |index: u32| {
        let (chain, [a, b]) = (1 + index / 500, rng.random::<[f64; 2]>());
        format!(
            "{chain},{},{a},{},7",
            1 + index % 500,
            b + apart * f64::from(chain)
        )
    };
    (0..2_000).map(row).collect()
}

fn folder(header: &str, rows: &[String]) -> Folder {
    Folder::with_model(format!("{header}\n{}\n", rows.join("\n")))
}

const HEADER: &str = "chain,draw,a,b,fixed";

#[test]
fn healthy_chains_pass_and_a_constant_has_no_diagnostics() {
    let folder = folder(HEADER, &rows(0.0));
    let report = folder.json("diagnose model.csv");
    let a = |key: &str| report["variables"]["a"][key].as_f64().unwrap();
    assert_within("mean", a("mean"), 0.5, 0.02);
    assert_within("sd", a("sd"), 12.0_f64.sqrt().recip(), 0.01);
    assert_within("ess_bulk", a("ess_bulk"), 2_000.0, 300.0);
    assert!(report["variables"]["fixed"]["rhat"].is_null());
    assert_eq!(
        (&report["converged"], &report["chains"]),
        (&true.into(), &4.into())
    );
    assert_mentions(
        &folder.run("diagnose model.csv"),
        &["ess_bulk", "no problem"],
    );
}

#[test]
fn chains_that_disagree_are_named() {
    let folder = folder(HEADER, &rows(0.3));
    assert_mentions(
        &folder.run("diagnose model.csv"),
        &["NOT CONVERGED", "on `b`."],
    );
    assert_eq!(folder.json("diagnose model.csv")["converged"], false);
}

#[test]
fn the_order_of_rows_and_the_names_that_r_gives_change_nothing() {
    let mut rows = rows(0.3);
    let expected = folder(HEADER, &rows).json("diagnose model.csv");
    rows.sort_by_key(|row| row[row.len() - 8..].to_owned());
    let rows: Vec<_> = rows
        .iter()
        .enumerate()
        .map(|(index, row)| format!("{index},{row},{index}"))
        .collect();
    let folder = folder("\"\",.chain,.iteration,a,b,fixed,.draw", &rows);
    assert_eq!(folder.json("diagnose model.csv"), expected);
}

#[test]
fn bad_tables_are_refused_by_line_or_name() {
    for (table, parts) in [
        ("a,b\n1,2\n", &["chain,draw"][..]),
        ("chain,draw,a\n", &["no draws"]),
        ("chain,draw\n1,1\n", &["one variable"]),
        ("chain,draw,a,a\n1,1,2,3\n", &["called `a`"]),
        ("chain,draw,a\n1,1,2\n1,2,x\n", &["line 3", "`x`", "`a`"]),
        ("chain,draw,a\n1,1,2\n,2,3\n", &["line 3", "no chain"]),
        ("chain,draw,a\n1,1,2\n1,,3\n", &["line 3", "its draw"]),
        ("draw,a\n1,2\n2,2\n1,3\n", &["line 4", "also on line 2"]),
        (
            "chain,draw,a\n1,1,2\n1,2,3\n2,1,4\n",
            &["`1` has 2 draws", "`2` has 1"],
        ),
    ] {
        assert_mentions(
            &Folder::with_model(table).fail("diagnose model.csv", 1),
            parts,
        );
    }
}

#[test]
fn a_figure_has_a_row_for_each_variable() {
    let folder = folder(HEADER, &rows(0.3));
    let height = |arguments: &str| {
        folder.run(&format!("diagnose model.csv --plot out.png {arguments}"));
        let bytes = fs::read(folder.path("out.png")).unwrap();
        png::Decoder::new(std::io::Cursor::new(bytes))
            .read_info()
            .unwrap()
            .info()
            .height
    };
    let [one, two, all] = ["--variable b", "--variable b --variable a", ""].map(height);
    assert!(one < two && all - two == two - one);
    assert_mentions(
        &folder.fail("diagnose model.csv --plot c.png --variable c", 1),
        &["`c`"],
    );
    assert_mentions(
        &folder.fail("diagnose model.csv --plot out.pdf", 1),
        &[".png"],
    );
    assert_eq!(folder.files(), ["model.csv", "out.png"]);
}

#[test]
fn extreme_draws_can_be_drawn() {
    let table = "chain,draw,huge,tiny,none,close\n1,1,1e308,5e-324,NA,1\n1,2,-1e299,0,NA,1.0000000000000002\n";
    let folder = Folder::with_model(table);
    assert_mentions(
        &folder.run("diagnose model.csv --plot out.png"),
        &["`none` are missing"],
    );
    assert_eq!(folder.files(), ["model.csv", "out.png"]);
}

#[test]
fn several_files_are_several_chains() {
    let folder = Folder::with_model(
        "# model = m\nlp__,stepsize__,theta\n# Adaptation terminated\n-1,1,1\n-2,1,2\n",
    );
    std::fs::write(
        folder.path("second.csv"),
        "lp__,stepsize__,theta\n-3,1,3\n-4,1,6\n",
    )
    .unwrap();
    let report = folder.json("diagnose model.csv second.csv");
    assert_eq!(
        (&report["chains"], &report["draws"]),
        (&2.into(), &2.into())
    );
    assert_eq!(report["variables"]["theta"]["mean"], 3.0);
    crate::assert_mentions(
        &folder.fail("diagnose second.csv second.csv", 1),
        &["second.csv", "repeat"],
    );
}
