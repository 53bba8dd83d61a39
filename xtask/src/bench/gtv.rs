//! Comparisons for multi-kernel regression and the certified search.

use std::time::Instant;

use anyhow::{Result, ensure};
use banach_models::train::{Settings, train};

use super::data::{Data, csv};
use super::report::{Row, time};
use super::{Bench, Comparison};
use crate::output::small;
use crate::reproduce::gtv::data::{Scenario, normal};
use crate::reproduce::gtv::summary::Finding;
use crate::reproduce::gtv::{estimators, run_trials};

pub fn comparisons() -> Vec<Comparison> {
    vec![
        Comparison::new(
            "gtv-line",
            "centres anywhere on the line, against grids and FISTA",
            line,
        ),
        Comparison::new(
            "gtv-plane",
            "a certificate over the whole plane, on banana",
            plane,
        ),
        Comparison::new("gtv-space", "a certificate over all of 3-D space", space),
        Comparison::new(
            "gtv-experiment",
            "the whole multi-kernel experiment",
            experiment,
        ),
    ]
}

fn line(_: &Bench) -> Result<Vec<Row>> {
    let samples = Scenario::Full.samples(0)?;
    let timed = |settings: &Settings| {
        let start = Instant::now();
        anyhow::Ok((
            train(&samples, settings, &())?,
            start.elapsed().as_secs_f64(),
        ))
    };
    let finest = estimators::on_grid(16_385, 0.1)?;
    let (free, seconds) = timed(&estimators::off_grid(&finest))?;
    let (fista, fista_seconds) = timed(&estimators::by_fista(&finest))?;
    let (ours, grid, terms) = (
        free.certificate,
        timed(&finest)?.0.certificate,
        free.expansion.terms(),
    );
    let fista_gap = format!("{} on its grid (FISTA)", small(fista.certificate.gap()));
    Ok(vec![
        Row::new(
            "gap over the line, ten kernels, λ = 0.1",
            small(ours.gap()),
            fista_gap,
        ),
        Row::new(
            "objective, beside the exact one on 16,384 cells",
            format!("{:.8}", ours.objective),
            format!("{:.8}", grid.objective),
        ),
        Row::new(
            "atoms",
            terms.to_string(),
            format!("{} (FISTA)", fista.expansion.terms()),
        ),
        Row::new(
            "time",
            time(seconds),
            format!("{} (FISTA)", time(fista_seconds)),
        ),
    ])
}

fn plane(bench: &Bench) -> Result<Vec<Row>> {
    certified(bench, &bench.whole_table("banana")?, "--gamma 2 --lambda 5")
}

/// Synthetic rows: sin 6x cos 4y + z², with noise of 0.05, at 1,000 uniform points of the unit cube.
fn space(bench: &Bench) -> Result<Vec<Row>> {
    let mut rng = fastrand::Rng::with_seed(0);
    let row = |_| {
        let [x, y, z] = [(); 3].map(|()| rng.f64());
        format!(
            "{x},{y},{z},{}\n",
            (6.0 * x).sin() * (4.0 * y).cos() + z * z + 0.05 * normal(&mut rng)
        )
    };
    let path = bench.scratch("cube.csv");
    std::fs::write(&path, (0..1000).map(row).collect::<String>())?;
    certified(
        bench,
        &Data::file(path, csv(false, 4), true),
        "--gamma 6 --lambda 0.3",
    )
}

fn certified(bench: &Bench, data: &Data, settings: &str) -> Result<Vec<Row>> {
    let run = bench.fit(
        data,
        &format!("--kernel exp-power --centres free --scale none {settings}"),
    )?;
    ensure!(
        run.json()?["certified_over"] == "space",
        "the gap does not cover all of space"
    );
    let gap = run.number("/gap")?;
    let ours = format!("{} with {} terms", small(gap), run.number("/terms")?);
    Ok(vec![
        Row::new(format!("gap over all of space, at {settings}"), ours, ""),
        bench.fits_row("time", run.seconds)?,
    ])
}

fn experiment(bench: &Bench) -> Result<Vec<Row>> {
    let start = Instant::now();
    let (summary, _) = run_trials()?;
    let seconds = start.elapsed().as_secs_f64();
    let row = |finding: Finding| {
        let verdict = if finding.holds {
            "holds"
        } else {
            "does not hold"
        };
        Row::new(
            finding.claim,
            format!("{verdict}: {}", finding.evidence),
            "",
        )
    };
    let mut rows: Vec<Row> = summary.findings().into_iter().map(row).collect();
    rows.push(bench.fits_row("ten trials, with cross-validation", seconds)?);
    Ok(rows)
}
