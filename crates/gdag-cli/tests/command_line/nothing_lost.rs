//! No output replaces an input or another output, however it is named.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::{Folder, GDAG, PAPER, assert_mentions, message};

const DATA: &str = "g,y\na,1\na,2\nb,4\nb,7\nc,3\nc,5\n";
const FIT: &str = "fit model.csv --formula y~(1|g)";

/// The exit code and standard error of a line for the shell, in which `gdag` is the command.
fn shell(folder: &Folder, line: &str) -> (Option<i32>, String) {
    let script = format!("gdag() {{ \"$0\" \"$@\"; }}; {line}");
    let output = Command::new("sh")
        .args(["-c", &script, GDAG])
        .current_dir(&folder.0)
        .output()
        .unwrap();
    (output.status.code(), message(&output))
}

#[test]
fn two_names_for_one_output_are_refused() {
    let folder = Folder::with_model(DATA);
    fs::create_dir(folder.path("d")).unwrap();
    symlink("z.csv", folder.path("link.csv")).unwrap();
    symlink(".", folder.path("here")).unwrap();
    for other in ["z.csv", "d/../z.csv", "link.csv", "here/z.csv"] {
        let message = folder.fail(&format!("{FIT} --out z.csv --components {other}"), 1);
        assert_mentions(&message, &["two outputs"]);
    }
    assert_mentions(
        &folder.fail(&format!("{FIT} --out - --components /dev/stdout"), 1),
        &["two outputs"],
    );
    assert_eq!(folder.files(), ["d", "here", "link.csv", "model.csv"]);
    folder.run(&format!("{FIT} --out /dev/null --components /dev/null"));
    folder.run(&format!("{FIT} --out link.csv --components d/z.csv"));
    assert!(folder.path("link.csv").is_symlink() && folder.text("z.csv").starts_with("g,y,fitted"));
}

#[test]
fn a_log_is_added_to() {
    let folder = Folder::with_model(PAPER);
    for ending in [
        "- >> log",
        "/dev/stdout >> log",
        "log >> log",
        "/dev/stderr 2>> log",
        "/dev/fd/3 3>> log",
    ] {
        fs::write(folder.path("log"), "earlier\n").unwrap();
        assert_eq!(
            shell(&folder, &format!("gdag posterior model.csv --out {ending}")).0,
            Some(0)
        );
        let log = folder.text("log");
        assert!(
            log.starts_with("earlier\nname,mean,variance\n") && log.lines().count() == 5,
            "{ending}: {log}"
        );
    }
}

#[test]
fn a_dash_is_standard_input_or_output() {
    let folder = Folder::with_model(PAPER);
    folder.run("posterior model.csv --out direct.csv");
    let (code, report) = shell(
        &folder,
        "gzip < model.csv | gdag posterior - --out - | cat > piped.csv",
    );
    assert_eq!(
        (code, folder.text("piped.csv")),
        (Some(0), folder.text("direct.csv"))
    );
    assert_mentions(&report, &["Log marginal likelihood"]);
}

#[test]
fn an_input_is_known_through_a_redirection() {
    let folder = Folder::with_model(PAPER);
    for arguments in [
        "- --out model.csv < model.csv",
        "/dev/stdin --out model.csv < model.csv",
        "model.csv --out - >> model.csv",
    ] {
        let (code, message) = shell(&folder, &format!("gdag posterior {arguments}"));
        assert_eq!((code, folder.text("model.csv").as_str()), (Some(1), PAPER));
        assert_mentions(&message, &["is the input"]);
    }
}

#[test]
fn a_read_only_output_is_kept() {
    let folder = Folder::with_model(PAPER);
    fs::write(folder.path("out.csv"), "precious").unwrap();
    fs::set_permissions(folder.path("out.csv"), Permissions::from_mode(0o444)).unwrap();
    assert_mentions(
        &folder.fail("posterior model.csv --out out.csv", 1),
        &["out.csv", "read-only"],
    );
    assert_eq!(folder.text("out.csv"), "precious");
}

#[test]
fn a_missing_folder_is_found_before_the_data_are_read() {
    let folder = Folder::with_model("");
    for options in [
        "fit --out",
        "fit --components",
        "sample --checkpoint",
        "sample --out",
    ] {
        let message = folder.fail(
            &format!("{options} absent/out.csv model.csv --formula y~1"),
            1,
        );
        assert_mentions(&message, &["absent does not exist"]);
    }
    assert_mentions(
        &folder.fail(&format!("{FIT} --out absent/"), 1),
        &["is a folder"],
    );
}
