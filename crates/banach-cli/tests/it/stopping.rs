//! Runs that end early.

use crate::{Folder, GIVEN};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

/// A fit that would not end for hours.
const ENDLESS: &str = "fit train.csv -o m --width 2 --lambda 0.001 --loss hinge --solver fppa --max-iter 4000000000 --tol 1e-15";

#[test]
fn a_limit_saves_the_best_model_so_far_with_a_warning() {
    let folder = Folder::new();
    for (arguments, status) in [
        (format!("{ENDLESS} --time-limit 0.2"), "time-limit"),
        ("fit train.csv -o m --time-limit 0".into(), "time-limit"),
        (ENDLESS.replace("4000000000", "5"), "iteration-limit"),
    ] {
        let output = folder.command(&arguments).output().unwrap();
        assert!(
            output.status.success()
                && String::from_utf8_lossy(&output.stderr).contains("best so far"),
            "{output:?}"
        );
        assert_eq!(folder.json("inspect m")["status"], status);
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_the_best_model_so_far() {
    let folder = Folder::new();
    let mut child = folder
        .command(ENDLESS)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    let first = progress.next().unwrap().unwrap();
    let signal = format!("kill -INT {}", child.id());
    std::process::Command::new("sh")
        .args(["-c", &signal])
        .status()
        .unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(first.contains("gap"), "{first}");
    assert_eq!(folder.json("inspect m")["status"], "interrupted");
}

#[test]
fn a_closed_pipe_is_not_a_failure() {
    let folder = Folder::new();
    folder.run(&format!("fit train.csv -o m {GIVEN}"));
    let rows = folder.text("test.csv");
    folder.write(
        "many.csv",
        rows.clone() + &rows.split_once('\n').unwrap().1.repeat(100),
    );
    let mut child = folder
        .command("predict m many.csv --scores")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}
