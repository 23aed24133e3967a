//! Bad input exits with 1 and says where and why; bad usage exits with 2.

use crate::{Folder, HEADER, PAPER, assert_mentions};

#[test]
fn a_bad_row_is_named_with_its_line() {
    for (row, cause) in [
        ("bad,0,1,,ghost:1", "parent `ghost` has no row"),
        ("bad,0,1,,bad:0.5", "cycle `bad` -> `bad`"),
        ("bad,0,-1e-9,,", "precision is `-1e-9`"),
        ("bad,0,NaN,,", "precision is `NaN`"),
        ("bad,0,,,", "precision is missing"),
        ("bad,0,1,Inf,", "value is `Inf`"),
        ("bad,0,1,nan,", "value is `nan`"),
        ("bad,1e999,1,,", "intercept is `1e999`"),
        (
            "bad,zero,1,,",
            "`zero` in the column `intercept` is not a number",
        ),
        ("bad,0,1,,x0:inf", "coefficient of `x0` is inf"),
        ("bad,0,1,,x0", "write name:coefficient"),
        ("bad,0,1,,x0 x1:2", "name:coefficient"),
        ("bad,0,1,,x0:1,x1:2", "6 cells and the header 5"),
        ("bad,0,1", "cut short"),
        ("bad,0,0,,", "nothing determines"),
    ] {
        let folder = Folder::with_model(format!("{PAPER}\n{row}"));
        for command in ["posterior model.csv", "bench model.csv --json"] {
            assert_mentions(
                &folder.fail(command, 1),
                &["model.csv: line 7: ", "`bad`", cause],
            );
        }
    }
}

#[test]
fn a_bad_file_is_named_with_the_cause() {
    for (bytes, cause) in [
        (
            format!("{PAPER}x1,0,1,,\n").into_bytes(),
            "line 6: node `x1`: line 3 has the same name",
        ),
        (
            format!("{PAPER},0,1,,\n").into(),
            "line 6: the node has no name",
        ),
        (
            format!("{PAPER}Total,9,7.5,20,\n").into(),
            "line 6: node `Total`: this row adds up",
        ),
        (
            PAPER.replace("x1,3,4,,", "x1,3,4,,\"").into(),
            "line 3: a quote opens a cell",
        ),
        (
            PAPER.replace("value", "values").into(),
            "has no column `value`",
        ),
        (
            PAPER.replace("parents", "parents,Name").into(),
            "two columns are called `name`",
        ),
        (PAPER.replace(',', " ").into(), "separated by spaces"),
        (
            [PAPER.as_bytes(), b"caf\xe9,0,1,,\n"].concat(),
            "line 6: this is not UTF-8 text",
        ),
        (HEADER.into(), "no rows"),
        (Vec::new(), "the file is empty"),
    ] {
        let message = Folder::with_model(bytes).fail("posterior model.csv", 1);
        assert_mentions(&message, &["error: model.csv: ", cause]);
    }
    let folder = Folder::with_model(PAPER);
    assert_mentions(
        &folder.fail("posterior absent.csv", 1),
        &["absent.csv: cannot read"],
    );
    assert_mentions(&folder.fail("posterior .", 1), &["cannot read"]);
}

#[test]
fn a_bad_option_is_named() {
    let folder = Folder::with_model(PAPER);
    for (command, option, value) in [
        ("posterior", "--threads", "0"),
        ("posterior", "--threads", "1000000"),
        ("posterior", "--draws", "18446744073709551615"),
        ("posterior", "--tolerance", "0"),
        ("posterior", "--tolerance", "nan"),
        ("posterior", "--memory-limit", "plenty"),
        ("posterior", "--ordering", "best"),
        ("posterior", "--workers", "0"),
        ("bench", "--steps", "0"),
    ] {
        assert_mentions(
            &folder.fail(&format!("{command} model.csv {option} {value}"), 2),
            &[option],
        );
    }
}
