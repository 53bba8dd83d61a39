//! The table of figures, which grows from one run to the next.

use crate::output::{Output, table};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One figure of ours, beside its peer's.
#[derive(Serialize, Deserialize)]
pub struct Row {
    what: String,
    ours: String,
    peer: String,
}

impl Row {
    pub fn new(what: impl Into<String>, ours: impl Into<String>, peer: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            ours: ours.into(),
            peer: peer.into(),
        }
    }

    /// A row for a small error, such as a gap, which has no peer.
    pub fn small(what: impl Into<String>, error: f64) -> Self {
        Self::new(what, format!("{error:.1e}"), "")
    }

    /// Adds a further peer's result.
    pub fn and_peer(self, peer: String) -> Self {
        Self {
            peer: format!("{}; {peer}", self.peer),
            ..self
        }
    }
}

/// A duration to three digits, with its unit.
pub fn time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units
        .into_iter()
        .find(|unit| seconds >= unit.0)
        .unwrap_or((1e-9, "ns"));
    let value = seconds / size;
    format!(
        "{value:.*} {unit}",
        usize::from(value < 100.0) + usize::from(value < 10.0)
    )
}

/// The latest rows of each comparison.
#[derive(Default, Serialize, Deserialize)]
pub struct Report(BTreeMap<String, Vec<Row>>);

impl Report {
    pub fn open(out: &Output) -> Result<Self> {
        Ok(out.earlier("bench")?.unwrap_or_default())
    }

    /// Prints a comparison's rows, and saves them in place of its earlier ones.
    pub fn record(&mut self, name: &str, rows: Vec<Row>, out: &Output) -> Result<()> {
        self.0.insert(name.to_owned(), rows);
        println!("{}", self.markdown(&[name]));
        let names: Vec<_> = super::comparisons()
            .iter()
            .map(|comparison| comparison.name)
            .collect();
        let introduction =
            "Written by `cargo xtask bench`. Both sides of a row come from the same run.";
        out.json("bench", self)?;
        out.write(
            "bench.md",
            &format!(
                "# Benchmarks\n\n{introduction}\n\n{}",
                self.markdown(&names)
            ),
        )
    }

    fn markdown(&self, names: &[&str]) -> String {
        let rows = names.iter().flat_map(|&name| {
            self.0.get(name).into_iter().flatten().map(move |row| {
                [name, &row.what, &row.ours, &row.peer]
                    .map(str::to_owned)
                    .into()
            })
        });
        table(&["comparison", "what", "ours", "peer"], rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_accumulate_and_a_repeat_replaces_its_rows() {
        let folder = tempfile::tempdir().unwrap();
        let out = Output::new(Some(folder.path().to_owned())).unwrap();
        for (name, seconds) in [("a", 1.0), ("b", 2.0), ("a", 0.01234)] {
            let row = Row::new("x", time(seconds), time(123.4));
            Report::open(&out)
                .unwrap()
                .record(name, vec![row], &out)
                .unwrap();
        }
        insta::assert_snapshot!(Report::open(&out).unwrap().markdown(&["a", "b"]), @r"
        | comparison | what | ours    | peer  |
        | ---------- | ---- | ------- | ----- |
        | a          | x    | 12.3 ms | 123 s |
        | b          | x    | 2.00 s  | 123 s |
        ");
    }
}
