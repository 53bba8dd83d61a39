//! Comparisons on raw tables, with their text and gaps, on one thread a side.

use super::curves::SPLINE;
use super::data::Data;
use super::harness::Ours;
use super::report::{Row, time};
use super::{Bench, Comparison};
use anyhow::{Context, Result};
use serde_json::json;
use std::fs;

const ONE_THREAD: &str = "--threads 1";
/// The first seven are also fitted by additive models.
#[rustfmt::skip]
const TABLES: [&str; 14] = [
    "credit", "churn", "california", "ames", "magic", "elevators", "adult",
    "diamonds", "beijing", "pol", "kin40k", "protein", "satimage", "splice",
];

pub fn comparisons() -> Vec<Comparison> {
    vec![
        Comparison::new(
            "raw-tables",
            "14 raw tables with no settings, against LightGBM",
            |bench| {
                let bytes = |fit: &Ours| fit.number("/bytes");
                compare(bench, &TABLES, ONE_THREAD, "trees", ("bytes", bytes))
            },
        ),
        Comparison::new(
            "spline-tables",
            "seven of them, against the explainable boosting machine",
            |bench| {
                // A knot is a position and a value.
                let numbers = |fit: &Ours| Ok(2.0 * fit.number("/knots")?);
                compare(
                    bench,
                    &TABLES[..7],
                    &format!("{SPLINE} {ONE_THREAD}"),
                    "additive",
                    ("numbers", numbers),
                )
            },
        ),
    ]
}

/// Each table's error, size and time beside the peer's, and the geometric means of their ratios.
fn compare(
    bench: &Bench,
    tables: &[&str],
    settings: &str,
    script: &str,
    (unit, size): (&str, impl Fn(&Ours) -> Result<f64>),
) -> Result<Vec<Row>> {
    let (mut rows, mut means) = (Vec::new(), [1.0; 3]);
    let show = |[error, size, seconds]: [f64; 3]| {
        format!("{error:.5} from {size} {unit}, in {}", time(seconds))
    };
    let times =
        |[error, size, seconds]: [f64; 3]| format!("{error:.3}×, {size:.2}×, {seconds:.2}×");
    for &name in tables {
        let data = bench.table(name)?;
        let fit = bench.fit(&data, settings)?;
        let ours = [error(bench, &data, &fit)?, size(&fit)?, fit.seconds];
        let peer = bench.peer(script, json!({"data": data}))?;
        let theirs = [peer.number("/error")?, peer.number("/size")?, peer.seconds];
        let ratios = [0, 1, 2].map(|k| ours[k] / theirs[k]);
        means = [0, 1, 2].map(|k| means[k] * ratios[k].powf((tables.len() as f64).recip()));
        rows.push(Row::new(
            name,
            format!("{} ({})", show(ours), times(ratios)),
            show(theirs),
        ));
    }
    let what = format!("error, {unit} and time over the peer's, in the geometric mean");
    rows.push(Row::new(what, times(means), ""));
    Ok(rows)
}

/// The latest fit's test RMSE, or the root of its Brier score summed over the classes.
fn error(bench: &Bench, data: &Data, fit: &Ours) -> Result<f64> {
    if data.regression {
        return fit.number("/test/rmse");
    }
    let test = data.test.clone().context("there are no test rows")?;
    let text = fs::read_to_string(&test)?;
    let classes: Vec<String> = serde_json::from_value(fit.json()?["classes"].take())?;
    let printed = bench.banach([
        "predict".into(),
        "--probabilities".into(),
        bench.model(),
        test,
    ])?;
    let (mut squares, mut count) = (0.0, 0.0);
    for (row, chances) in text.lines().skip(1).zip(printed.stdout.lines()) {
        let label = row
            .rsplit(',')
            .next()
            .unwrap_or_default()
            .trim_matches(['"', ' ']);
        for (class, chance) in classes.iter().zip(chances.split(',')) {
            squares += (chance.parse::<f64>()? - f64::from(class == label)).powi(2);
        }
        count += 1.0;
    }
    Ok((squares / count).sqrt())
}
