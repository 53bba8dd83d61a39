//! Comparisons for the Python package, on one machine and on two Dask workers.

use super::data::{Data, FRIEDMAN_FEATURES, PAIR_WIDTH, pair_gamma};
use super::harness::{Ours, Peer};
use super::report::{Row, time};
use super::{Bench, Comparison};
use crate::workspace;
use anyhow::{Result, ensure};
use serde_json::{Value, json};

pub fn comparisons() -> Vec<Comparison> {
    vec![
        Comparison::new(
            "python-predict",
            "fit and predict on the ten digits, against SVC",
            predict,
        ),
        Comparison::new(
            "python-compress",
            "the MNIST pair's SVC in 32 terms",
            compress,
        ),
        Comparison::new(
            "dask-data",
            "centres on the data, on Dask against the local fit",
            on_data,
        ),
        Comparison::new(
            "dask-free",
            "free centres on two million rows, on Dask against the local fit",
            free,
        ),
    ]
}

/// Runs a job of `package.py`. An interpreter that the user names must have the package already.
fn measure(bench: &Bench, job: Value) -> Result<Ours> {
    if bench.options.python.is_none() {
        let package = format!("{}[dask]", workspace().display());
        let install = ["-m", "pip", "install", "--quiet", &package];
        bench.ours(bench.python()?.args(install))?;
    }
    let script = workspace().join("xtask/peers/package.py");
    let mut run = bench.ours(bench.python()?.arg(script).arg(job.to_string()))?;
    run.stdout = run.stdout.lines().last().unwrap_or_default().into();
    Ok(run)
}

fn predict(bench: &Bench) -> Result<Vec<Row>> {
    let job =
        json!({"measure": "predict", "data": bench.mnist()?, "terms": 200, "gamma": pair_gamma()});
    let run = measure(bench, job)?;
    let row = |what: &str, key: &str| {
        let ours = run.number(&format!("/{key}"))?;
        let peer = Peer::finished(run.number(&format!("/svc_{key}"))?);
        Ok(peer.speed_row(what, "SVC", ours))
    };
    [
        row("fit 60,000 digits with 200 terms", "fit_seconds"),
        row("predict 10,000 digits with 200 terms", "seconds"),
    ]
    .into_iter()
    .collect()
}

fn compress(bench: &Bench) -> Result<Vec<Row>> {
    let job = json!({"measure": "compress", "data": Data::mnist_pair(), "terms": 32, "gamma": pair_gamma()});
    let run = measure(bench, job)?;
    let agreement = run.number("/agreement")?;
    Ok(vec![Row::new(
        "agreement of 32 terms with the SVC, on the test rows",
        format!(
            "{:.2}%, after {}",
            100.0 * agreement,
            time(run.number("/seconds")?)
        ),
        format!("{} support vectors", run.number("/support")?),
    )])
}

fn on_data(bench: &Bench) -> Result<Vec<Row>> {
    let settings = json!({"lam": 6, "width": PAIR_WIDTH, "centres": "data"});
    let job = json!({"measure": "on_data", "data": Data::mnist_pair(), "settings": settings});
    let run = measure(bench, job)?;
    let (ours, local) = (run.number("/objective")?, run.number("/local_objective")?);
    Ok(vec![Row::new(
        "objective of Table I at λ = 6",
        format!("{ours:.7}, in {}", time(run.number("/seconds")?)),
        format!(
            "local: {local:.7}, in {}",
            time(run.number("/local_seconds")?)
        ),
    )])
}

fn free(bench: &Bench) -> Result<Vec<Row>> {
    let job =
        json!({"measure": "free", "rows": 2_000_000, "features": FRIEDMAN_FEATURES, "terms": 64});
    let run = measure(bench, job)?;
    let shown = |fit: &str| -> Result<String> {
        let (rmse, seconds) = (format!("{fit}/rmse"), format!("{fit}/seconds"));
        Ok(format!(
            "{:.5}, in {}",
            run.number(&rmse)?,
            time(run.number(&seconds)?)
        ))
    };
    let (growth, baseline) = (run.number("/growth")?, run.number("/eighth/growth")?);
    ensure!(
        run.json()?["killed"]["happened"] == true,
        "the fit ended before a worker was killed"
    );
    Ok(vec![
        Row::new(
            "test RMSE of 64 terms",
            shown("")?,
            format!("local: {}", shown("/local")?),
        ),
        Row::new(
            "memory that the fit adds to the client",
            format!("{:.0} MB", growth / 1e6),
            format!("an eighth of the rows: {:.0} MB", baseline / 1e6),
        ),
        Row::new(
            "test RMSE with a worker killed half way",
            shown("/killed")?,
            "",
        ),
    ])
}
