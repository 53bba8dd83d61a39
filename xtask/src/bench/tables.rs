//! Comparisons for the main job: Tables I to IV, and their kernel matrix.

use super::data::{Data, PAIR_WIDTH, pair_gamma};
use super::harness::{Ours, fastest};
use super::report::Row;
use super::{Bench, Comparison};
use crate::mnist::Split;
use crate::output::Output;
use crate::reproduce::tables::page::cells;
use crate::reproduce::tables::paper::{TABLES, Table};
use crate::reproduce::tables::{Outcome, Pair, TOLERANCE};
use anyhow::{Context, Result};
use banach_kernels::{Kernel, MatrixStore, fill_gram_matrix};
use serde_json::json;
use std::process::Command;

pub fn comparisons() -> Vec<Comparison> {
    vec![
        Comparison::new(
            "kernel",
            "the MNIST pair's Gaussian matrix, against scikit-learn",
            kernel,
        ),
        Comparison::new(
            "tables-cold",
            "Table I at λ = 6 from the files, against celer",
            cold,
        ),
        Comparison::new("tables-hinge", "all of Table III, against HiGHS", hinge),
        Comparison::new(
            "tables-all",
            "the four tables: exactness, time and memory",
            all,
        ),
        Comparison::new(
            "tables-as-printed",
            "four printed columns, by the paper's algorithm",
            as_printed,
        ),
    ]
}

fn kernel(bench: &Bench) -> Result<Vec<Row>> {
    let samples = Split::bundled()?.train.samples()?;
    let (kernel, side) = (Kernel::gaussian(PAIR_WIDTH)?, samples.len());
    let fill = || {
        let mut matrix = MatrixStore::zeros(side, side)?;
        fill_gram_matrix(kernel, samples.rows(), matrix.view_mut()).map(|()| matrix)
    };
    let job = json!({"data": Data::mnist_pair(), "gamma": pair_gamma()});
    let (seconds, peer) = bench.race(|| Ok(fastest(fill)?), "kernel", job)?;
    Ok(vec![peer.speed_row(
        "the 8,141² Gaussian matrix, f64",
        "rbf_kernel",
        seconds,
    )])
}

fn cold(bench: &Bench) -> Result<Vec<Row>> {
    let (what, data) = ("Table I at λ = 6, from the files", Data::mnist_pair());
    let ours = bench.fit(&data, &format!("--width {PAIR_WIDTH} --lambda 6"))?;
    let job = json!({
        "data": data, "solver": "celer", "loss": "square", "lambda": 6, "gap": TOLERANCE,
        "gamma": pair_gamma(), "bias": true,
    });
    let peer = bench.peer_until("lasso", job, 4.0 * bench.libsvm_fit()?)?;
    Ok(vec![
        Row::small("its gap", ours.number("/gap")?),
        bench.fits_row(what, ours.seconds)?,
        peer.speed_row(what, "celer, given the matrix", ours.seconds),
    ])
}

/// Times `cargo xtask reproduce NAME` in a process of its own.
fn reproduce(bench: &Bench, name: &str) -> Result<(Ours, Output)> {
    let out = Output::new(Some(bench.scratch(name)))?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(["reproduce", name, "--offline", "--out"])
        .arg(out.folder());
    Ok((bench.ours(&mut command)?, out))
}

fn hinge(bench: &Bench) -> Result<Vec<Row>> {
    let (what, table) = ("Table III, all columns", &TABLES[2]);
    let (ours, _) = reproduce(bench, table.name)?;
    let job = json!({
        "data": Data::mnist_pair(), "gamma": 0.5 / table.width.powi(2), "lambdas": table.lambdas(),
    });
    let peer = bench.peer_until("highs", job, ours.seconds.max(3.0 * bench.libsvm_fit()?))?;
    Ok(vec![
        bench.fits_row(what, ours.seconds)?,
        peer.speed_row(what, "HiGHS, generating rows and columns", ours.seconds),
    ])
}

fn all(bench: &Bench) -> Result<Vec<Row>> {
    let (ours, out) = reproduce(bench, "table")?;
    let mut columns: Vec<Outcome> = Vec::new();
    for table in &TABLES {
        let written: Option<Vec<Outcome>> = out.earlier(table.name)?;
        columns.extend(written.with_context(|| format!("{} was not written", table.name))?);
    }
    let worst = |what: &str, of: fn(&Outcome) -> f64| {
        let what = format!("{what}, worst of {} columns", columns.len());
        Row::small(what, columns.iter().map(of).fold(0.0, f64::max))
    };
    Ok(vec![
        worst("gap", |column| column.exact.gap),
        worst("distance from the known optimum", |column| column.error),
        bench.fits_row("all four tables", ours.seconds)?,
        ours.memory_row("all four tables"),
    ])
}

fn as_printed(_: &Bench) -> Result<Vec<Row>> {
    let pair = Pair::new(&Split::bundled()?)?;
    let confirmed: [(&Table, &[f64]); 2] = [(&TABLES[0], &[4.0]), (&TABLES[2], &[0.2, 2.0, 10.0])];
    let mut rows = Vec::new();
    for (table, lambdas) in confirmed {
        let fits = pair.fit_each(&table.printed_settings(), lambdas)?;
        let columns = table
            .columns
            .iter()
            .filter(|column| lambdas.contains(&column.lambda));
        for (column, fit) in columns.zip(fits) {
            let [ours, printed] =
                [fit.scores, column.printed].map(|scores| cells(scores).join(", "));
            let what = format!(
                "Table {} at λ = {}: terms, train, test",
                table.numeral, column.lambda
            );
            let peer = format!("the paper: {printed}");
            rows.push(Row::new(what, ours, peer));
        }
    }
    Ok(rows)
}
