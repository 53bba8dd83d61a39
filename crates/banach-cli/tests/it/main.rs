//! The command, end to end.

mod commands;
mod curves;
mod integers;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod outputs;
mod reading;
mod refusals;
mod sign_off;
mod stages;
mod stopping;
mod streaming;
mod validation;

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const BANACH: &str = env!("CARGO_BIN_EXE_banach");
/// Settings that make a fit exact and quick.
const GIVEN: &str = "--width 2 --lambda 1";

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A scratch folder that holds `train.csv` and `test.csv`, in which commands run.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, source) in [("train.csv", "pumps.csv"), ("test.csv", "pumps-new.csv")] {
            let text = std::fs::read_to_string(project().join("datasets").join(source)).unwrap();
            folder.write(
                name,
                text.split_inclusive('\n').take(301).collect::<String>(),
            );
        }
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BANACH);
        command
            .current_dir(&self.0)
            .args(arguments.split_whitespace());
        command
    }

    /// A line for the shell, in which `banach` is the command under test.
    #[cfg(unix)]
    fn shell(&self, line: &str) -> Command {
        let programs = Path::new(BANACH).parent().unwrap().display();
        let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command
            .args(["-c", line])
            .env("PATH", path)
            .current_dir(&self.0);
        command
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = self.command(arguments).output().unwrap();
        assert!(
            status.success(),
            "banach {arguments}: {}",
            String::from_utf8_lossy(&stderr)
        );
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap()
    }

    #[track_caller]
    fn numbers(&self, arguments: &str) -> Vec<Vec<f64>> {
        let parse = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
        self.run(arguments).lines().map(parse).collect()
    }
}

fn number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is not a number"))
}
