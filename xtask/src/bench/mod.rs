//! `cargo xtask bench`: our times and scores beside the peers'.

mod child;
mod curves;
mod data;
mod free;
mod gtv;
mod harness;
mod large;
mod machine;
mod models;
mod python;
mod raw;
mod report;
mod tables;

use crate::mnist;
use crate::output::Output;
use crate::task::{self, Task};
use anyhow::Result;
use harness::Bench;
use report::{Report, Row};
use std::path::PathBuf;

/// A comparison measures both sides, and returns a row for each figure.
pub type Comparison = Task<fn(&Bench) -> Result<Vec<Row>>>;

pub fn comparisons() -> Vec<Comparison> {
    [
        raw::comparisons(),
        tables::comparisons(),
        models::comparisons(),
        gtv::comparisons(),
        curves::comparisons(),
        free::comparisons(),
        machine::comparisons(),
        large::comparisons(),
        python::comparisons(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

#[derive(clap::Args)]
pub struct Options {
    /// The comparisons to run, from the list below; all by default
    names: Vec<String>,
    /// Where results accumulate [default: results/ in the checkout]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The folder of public tables; a comparison that misses one says where to get it
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// An interpreter that has the peers [default: install them under target/]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
    /// The command to time [default: a release build of this checkout]
    #[arg(long, value_name = "PATH")]
    banach: Option<PathBuf>,
    /// Stop a peer's fit after this long, and report its time as a lower bound
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    peer_cap: u32,
    /// The seeds that a fit under a budget of terms takes its median over
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    seeds: u8,
    /// Let slow peers run up to that cap, even once they are far behind
    #[arg(long)]
    patient: bool,
    #[command(flatten)]
    mnist: mnist::Source,
}

pub fn run(options: Options) -> Result<()> {
    let chosen = task::select(comparisons(), &options.names)?;
    let out = Output::new(options.out.clone())?;
    let bench = Bench::new(options)?;
    let outcome = task::run_all(&chosen, |comparison| {
        let rows = (comparison.run)(&bench)?;
        // Opened afresh, to keep what another run has added meanwhile.
        Report::open(&out)?.record(comparison.name, rows, &out)
    });
    eprintln!(
        "All results so far are in {}",
        out.folder().join("bench.md").display()
    );
    outcome
}
