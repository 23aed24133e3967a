//! `gdag sample --checkpoint`, on the files of every release.

use std::fs;
use std::path::Path;

use crate::{Folder, assert_mentions, assert_within, message};

const STORED: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../tests/stored/checkpoints"
);
const RUN: &str = "sample model.csv --formula y~x+(1|site)+ar1(day) --chains 2 --warmup 40 --seed 3 --checkpoint run";

fn stored(name: &str) -> Vec<u8> {
    fs::read(Path::new(STORED).join(name)).unwrap()
}

fn rows(table: &str) -> Vec<Vec<f64>> {
    let cells = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    table.lines().skip(1).map(cells).collect()
}

#[test]
fn every_stored_checkpoint_keeps_its_draws_and_goes_on() {
    for format in [1, 2] {
        for method in ["independence", "random-walk", "nuts", "gibbs"] {
            let folder = Folder::with_model(stored("data.csv"));
            fs::write(
                folder.path("run"),
                stored(&format!("{format}/{method}.checkpoint")),
            )
            .unwrap();
            let old = rows(str::from_utf8(&stored(&format!("{format}/{method}.csv"))).unwrap());
            for draws in [30, 50, 80] {
                folder.run(&format!(
                    "{RUN} --method {method} --draws {draws} --out draws.csv --fitted fitted.csv"
                ));
                let (kept, new): (Vec<_>, Vec<_>) = rows(&folder.text("draws.csv"))
                    .into_iter()
                    .partition(|row| row[1] <= 30.0);
                assert_eq!(kept, old, "{method}");
                assert_eq!(new.len(), 2 * (draws - 30));
                assert!(new.is_empty() || new.iter().any(|row| row[7] != new[0][7]));
            }
            // The averages, which the file did not hold, are near those at the best parameters.
            folder.run("fit model.csv --formula y~x+(1|site)+ar1(day) --out best.csv");
            let [averaged, best] = ["fitted.csv", "best.csv"]
                .map(|name| rows(&folder.text(name).replace("\ns", "\n")));
            for (averaged, best) in averaged.iter().zip(&best) {
                assert_within("a fitted value", averaged[4], best[4], best[5]);
            }
            let [found, expected] =
                [averaged, best].map(|rows| rows.iter().map(|row| row[5]).sum::<f64>());
            assert_within("the ratio of their sds", found / expected, 1.0, 0.2);
        }
    }
}

#[test]
fn a_stored_checkpoint_refuses_other_data_and_other_models() {
    let data = String::from_utf8(stored("data.csv")).unwrap();
    for format in [1, 2] {
        let bytes = stored(&format!("{format}/nuts.checkpoint"));
        let refuse = |data: &str, command: &str| {
            let folder = Folder::with_model(data);
            fs::write(folder.path("run"), &bytes).unwrap();
            let problem = folder.fail(&format!("{command} --method nuts --draws 40"), 1);
            assert_mentions(&problem, &["another model, or other data"]);
            assert_eq!(fs::read(folder.path("run")).unwrap(), bytes);
        };
        refuse(&data.replacen("3.464", "3.465", 1), RUN);
        refuse(&data, &RUN.replace("ar1", "rw1"));
        refuse(&data, &format!("{RUN} --prior site_sd=exponential(1)"));
        // This changes the intercept, but not the likelihood.
        refuse(&data, &RUN.replace("y~", "I(y+100)~"));
    }
}

#[test]
fn a_checkpoint_resumes_with_another_processors_rounding() {
    let row = |index: u32| {
        format!(
            "{},{},{}\n",
            index * 7 % 11,
            index * 5 % 13,
            index * index % 17
        )
    };
    let folder = Folder::with_model(format!("u,v,y\n{}", String::from_iter((0..40).map(row))));
    let run = "sample model.csv --formula y~matern(u,v) --method nuts --warmup 20 --chains 1 --checkpoint run --out draws.csv";
    folder.run(&format!("{run} --draws 10"));
    let before = folder.text("draws.csv");
    let mut command = folder.command(&format!("{run} --draws 20"));
    let output = command
        .env("GLIBC_TUNABLES", "glibc.cpu.hwcaps=-FMA,-AVX2,-FMA4")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", message(&output));
    assert!(folder.text("draws.csv").starts_with(&before));
}

#[test]
fn a_checkpoint_touches_no_other_file() {
    let folder = Folder::with_model(stored("data.csv"));
    fs::rename(folder.path("model.csv"), folder.path("run.partial")).unwrap();
    folder.run("sample run.partial --formula y~x --draws 10 --checkpoint run");
    assert_eq!(
        fs::read(folder.path("run.partial")).unwrap(),
        stored("data.csv")
    );
    assert_eq!(folder.files(), ["run", "run.partial"]);
}
