//! Comparisons for additive splines, and for simulations and spikes.

use std::f64::consts::TAU;
use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result};
use fastrand::Rng;
use serde_json::json;

use super::data::{Data, csv};
use super::report::{Row, time};
use super::{Bench, Comparison};
use crate::reproduce::gtv::data::normal;

pub const SPLINE: &str = "--kernel spline";
/// A table, a λ, and the least objective, by Clarabel on the matrix of all hinges.
const OBJECTIVES: [(&str, f64, f64); 3] = [
    ("mcycle", 10.0, 42_415.810_47),
    ("mcycle", 100.0, 92_473.731_74),
    ("concrete", 10.0, 18_215.287_22),
];
/// The positions and heights of Gaussians of width 2, two of which overlap.
const SPIKES: [(f64, f64); 5] = [
    (20.0, 1.0),
    (40.0, 0.8),
    (43.0, 0.6),
    (70.0, 1.2),
    (85.0, 0.2),
];

pub fn comparisons() -> Vec<Comparison> {
    vec![
        Comparison::new(
            "spline-objectives",
            "the spline's optima, against Clarabel's",
            objectives,
        ),
        Comparison::new(
            "spline-rows",
            "the spline from 100,000 rows to a million",
            many_rows,
        ),
        Comparison::new(
            "simulations",
            "borehole and piston, against a Gaussian process",
            simulations,
        ),
        Comparison::new(
            "spikes",
            "five spikes, with no settings and under a budget",
            spikes,
        ),
    ]
}

fn objectives(bench: &Bench) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (name, lambda, least) in OBJECTIVES {
        let fit = bench.fit(
            &bench.whole_table(name)?,
            &format!("{SPLINE} --lambda {lambda}"),
        )?;
        let (what, miss) = (
            format!("{name}, λ = {lambda}"),
            fit.number("/objective")? / least - 1.0,
        );
        rows.push(Row::small(
            format!("{what}: from Clarabel's objective"),
            miss.abs(),
        ));
        rows.push(bench.fits_row(&what, fit.seconds)?);
    }
    Ok(rows)
}

/// A file of this many synthetic rows, each of which ends with its target.
fn synthetic(
    bench: &Bench,
    name: &str,
    count: usize,
    mut row: impl FnMut(usize) -> Vec<f64>,
) -> Result<Data> {
    let (path, mut text, mut columns) = (bench.scratch(&format!("{name}.csv")), String::new(), 0);
    for cells in (0..count).map(&mut row) {
        columns = cells.len();
        for (cell, column) in cells.iter().zip(1..) {
            write!(
                text,
                "{cell:.8e}{}",
                if column < columns { ',' } else { '\n' }
            )?;
        }
    }
    fs::write(&path, text)?;
    Ok(Data::file(path, csv(false, columns), true))
}

fn many_rows(bench: &Bench) -> Result<Vec<Row>> {
    let mut rng = Rng::with_seed(0);
    let mut fit = |count: usize| {
        let data = synthetic(bench, "additive", count, |_| {
            let x = [(); 10].map(|()| rng.f64());
            let y = (TAU * x[0]).sin() + 4.0 * (x[1] - 0.5).powi(2) + (x[2] - 0.3).abs() + x[3];
            [&x[..], &[y + 0.3 * normal(&mut rng)]].concat()
        })?;
        bench.fit(
            &data,
            &format!("{SPLINE} --lambda {}", 0.05 * (count as f64).sqrt()),
        )
    };
    let (few, many) = (fit(100_000)?, fit(1_000_000)?);
    let (gap, growth) = (many.number("/gap")?, many.seconds / few.seconds);
    Ok(vec![
        Row::small("gap on a million rows", gap),
        Row::new(
            "time for ten times the rows, at λ = 0.05 √rows",
            format!("{} ({growth:.1}×)", time(many.seconds)),
            "",
        ),
        many.memory_row("a million rows"),
    ])
}

/// The flow of water through a borehole (Morris, Mitchell and Ylvisaker, 1993).
fn borehole(inputs: [f64; 8]) -> f64 {
    let [radius, reach, upper, high, lower, low, length, conductivity] = inputs;
    let log = (reach / radius).ln();
    let drag = 2.0 * length * upper / (log * radius * radius * conductivity);
    TAU * upper * (high - low) / (log * (1.0 + drag + upper / lower))
}

/// The time of a piston's cycle (Kenett and Zacks, 1998).
fn piston(inputs: [f64; 7]) -> f64 {
    let [mass, area, start, spring, pressure, ambient, filling] = inputs;
    let force = pressure * area + 19.62 * mass - spring * start / area;
    let energy = pressure * start * ambient / filling;
    let volume = area / (2.0 * spring) * ((force * force + 4.0 * spring * energy).sqrt() - force);
    TAU * (mass / (spring + energy * (area / volume).powi(2))).sqrt()
}

fn simulations(bench: &Bench) -> Result<Vec<Row>> {
    let low = [0.05, 100.0, 63_070.0, 990.0, 63.1, 700.0, 1120.0, 9855.0];
    let high = [
        0.15, 50_000.0, 115_600.0, 1110.0, 116.0, 820.0, 1680.0, 12_045.0,
    ];
    let first = simulation(bench, "borehole", [low, high], borehole)?;
    let low = [30.0, 0.005, 0.002, 1000.0, 90_000.0, 290.0, 340.0];
    let high = [60.0, 0.02, 0.01, 5000.0, 110_000.0, 296.0, 360.0];
    Ok(vec![
        first,
        simulation(bench, "piston", [low, high], piston)?,
    ])
}

fn simulation<const N: usize>(
    bench: &Bench,
    name: &str,
    [low, high]: [[f64; N]; 2],
    function: fn([f64; N]) -> f64,
) -> Result<Row> {
    let mut rng = Rng::with_seed(0);
    let mut run = |_| {
        let inputs = std::array::from_fn(|k| low[k] + (high[k] - low[k]) * rng.f64());
        [&inputs[..], &[function(inputs)]].concat()
    };
    let data = Data {
        test: Some(synthetic(bench, "runs-test", 1000, &mut run)?.train),
        ..synthetic(bench, "runs", 400, &mut run)?
    };
    let (fit, peer) = (
        bench.fit(&data, "")?,
        bench.peer("process", json!({"data": data}))?,
    );
    let (ours, theirs) = (fit.number("/test/rmse")?, peer.number("/rmse")?);
    Ok(Row::new(
        format!("{name}, 400 runs: RMSE"),
        format!(
            "{ours:.3e} from {} terms, in {}",
            fit.number("/terms")?,
            time(fit.seconds)
        ),
        format!("a Gaussian process: {theirs:.3e}, in {}", peer.time()),
    ))
}

fn spikes(bench: &Bench) -> Result<Vec<Row>> {
    let mut rng = Rng::with_seed(0);
    let data = synthetic(bench, "spikes", 400, |row| {
        let x = row as f64 / 3.99;
        let each = SPIKES
            .iter()
            .map(|(at, height)| height * (-(x - at).powi(2) / 8.0).exp());
        vec![x, each.sum::<f64>() + 0.02 * normal(&mut rng)]
    })?;
    let fit = bench.fit(&data, "")?;
    let (size, error) = (
        fit.number("/terms")? + fit.number("/knots")?,
        fit.number("/train/rmse")?,
    );
    bench.fit(&data, "--width 2 --scale none --terms 5")?;
    let atoms = bench
        .banach(["inspect".into(), "--json".into(), bench.model()])?
        .json()?;
    let atoms = atoms["atoms"]
        .as_array()
        .context("there are no atoms")?
        .iter();
    let places = Vec::from_iter(
        atoms.filter_map(|atom| atom["position"].as_object()?.values().next()?.as_f64()),
    );
    let miss = |at: f64| {
        places
            .iter()
            .map(|z| (z - at).abs())
            .fold(f64::INFINITY, f64::min)
    };
    let worst = SPIKES.iter().map(|spike| miss(spike.0)).fold(0.0, f64::max);
    Ok(vec![
        Row::new(
            "no settings: training RMSE, under noise of 0.02",
            format!("{error:.4} from {size}"),
            "",
        ),
        Row::small("five terms of width 2: the worst position's error", worst),
    ])
}
