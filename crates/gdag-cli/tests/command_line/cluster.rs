//! The options that are meant for a cluster. `cargo xtask cluster` runs on a real one.

use crate::{Folder, PAPER, assert_within};

#[test]
#[cfg(not(feature = "mumps"))]
fn a_build_without_mumps_says_how_to_get_it() {
    let message = Folder::with_model(PAPER).fail("posterior model.csv --backend mumps", 1);
    crate::assert_mentions(&message, &["--features mumps"]);
}

#[test]
fn estimated_variances_come_with_errors_and_leave_the_draws_alone() {
    let folder = Folder::with_model(PAPER);
    folder.run("posterior model.csv --draws 1 --out exact.csv");
    folder.run("posterior model.csv --draws 1 --out rough.csv --variance-draws 400");
    assert!(
        folder
            .text("rough.csv")
            .starts_with("name,mean,variance,variance_se,draw_1\n")
    );
    let (exact, rough) = (folder.nodes("exact.csv"), folder.nodes("rough.csv"));
    for ((name, exact), (_, rough)) in exact.iter().zip(&rough) {
        assert_eq!([exact[0], exact[2]], [rough[0], rough[3]]);
        assert_within(name, rough[1], exact[1], 4.0 * rough[2]);
        assert!(rough[2] < 0.1 * exact[1]);
    }
}

#[test]
fn a_bench_can_leave_out_the_inverse() {
    let report = Folder::with_model(PAPER).json("bench model.csv --steps-only");
    assert!(report["step_seconds"].is_f64() && report["inverse_flops"].is_u64());
    assert!(report["variances_seconds"].is_null() && report["gradient_seconds"].is_null());
}
