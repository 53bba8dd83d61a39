//! Comparisons for the inner loops: kernel tiles, reading, and scoring one row.

use super::harness::fastest;
use super::report::Row;
use super::{Bench, Comparison};
use anyhow::Result;
use banach_io::model_file;
use banach_kernels::{DualSum, Kernel, Rows};
use faer::linalg::matmul::matmul;
use faer::traits::ComplexField;
use faer::{Accum, Mat, Par};
use serde_json::json;
use std::hint::black_box;

/// Tiles and matrix products are both timed at `SIDE` × `SIDE` × `FEATURES`.
const SIDE: usize = 6144;
const FEATURES: usize = 784;

pub fn comparisons() -> Vec<Comparison> {
    vec![
        Comparison::new(
            "machine-tiles",
            "kernel tiles against the GEMM rate, in f64 and f32",
            tiles,
        ),
        Comparison::new(
            "machine-reading",
            "reading a large CSV file, against pandas",
            reading,
        ),
        Comparison::new(
            "machine-row",
            "scoring one row, against LIBSVM's C call",
            one_row,
        ),
    ]
}

fn tiles(bench: &Bench) -> Result<Vec<Row>> {
    // Dense rows, and other centres, so that neither zeros nor symmetry save any work.
    let mut rng = fastrand::Rng::with_seed(0);
    let mut uniform = || {
        let values: Vec<f64> = (0..SIDE * FEATURES).map(|_| rng.f64()).collect();
        Rows::dense(SIDE, FEATURES, values)
    };
    let (rows, centres, dual) = (uniform()?, uniform()?, Mat::ones(SIDE, 1));
    let (sum, kernel) = (DualSum::new(&rows, dual.as_ref())?, Kernel::gaussian(8.0)?);
    let rate = |seconds: f64| (2 * SIDE * SIDE * FEATURES) as f64 / seconds / 1e9;
    let mut report = Vec::new();
    // Any allowance for error lets the tiles use f32.
    for (bits, allowance, faer) in [(64, 0.0, gemm::<f64>()?), (32, 1.0, gemm::<f32>()?)] {
        let ours = || Ok(fastest(|| sum.heights(kernel, &centres, allowance))?);
        let job = json!({"side": SIDE, "features": FEATURES, "bits": bits});
        let (ours, numpy) = bench.race(ours, "gemm", job)?;
        let [ours, faer, numpy] = [ours, faer, numpy.number("/seconds")?].map(rate);
        let share = ours / faer.max(numpy);
        report.push(Row::new(
            format!("tiles at {FEATURES} features with exp, f{bits}"),
            format!("{ours:.0} GFLOP/s ({:.0}%)", 100.0 * share),
            format!("faer: {faer:.0} GFLOP/s; NumPy: {numpy:.0} GFLOP/s"),
        ));
    }
    Ok(report)
}

/// The seconds of faer's matrix product, on all cores.
fn gemm<T: ComplexField + From<f32>>() -> Result<f64> {
    let factor = Mat::from_fn(FEATURES, SIDE, |i, j| T::from((i + j) as f32));
    let mut product = Mat::zeros(SIDE, SIDE);
    fastest(|| {
        matmul(
            &mut product,
            Accum::Replace,
            factor.transpose(),
            &factor,
            T::from(1.0),
            Par::rayon(0),
        );
        Ok(())
    })
}

fn reading(bench: &Bench) -> Result<Vec<Row>> {
    let [data, _] = bench.friedman()?;
    let job = json!({"path": data.train});
    let (seconds, peer) = bench.race(|| fastest(|| data.read()), "read_csv", job)?;
    let megabytes = data.train.metadata()?.len() / 1_000_000;
    Ok(vec![peer.speed_row(
        format!("reading {megabytes} MB of CSV"),
        "pandas.read_csv",
        seconds,
    )])
}

fn one_row(bench: &Bench) -> Result<Vec<Row>> {
    const PASSES: usize = 500;
    let data = bench.table("concrete")?;
    bench.fit(&data, "--terms 32")?;
    let (model, dataset) = (model_file::load(bench.model())?, data.read()?);
    let rows = dataset.table().numbers().to_dense();
    let inputs: Vec<&[f64]> = rows.values().chunks(rows.features()).collect();
    let mut scorer = model.row_scorer();
    let mut passes = || {
        for _ in 0..PASSES {
            for &row in &inputs {
                black_box(scorer.scores(black_box(row))?);
            }
        }
        anyhow::Ok(())
    };
    let ours = || Ok(fastest(&mut passes)? / (PASSES * inputs.len()) as f64);
    let (seconds, peer) = bench.race(ours, "one_row", json!({"data": data}))?;
    let what = format!("one row of concrete, {} terms", model.expansion().terms());
    let name = format!("svm_predict, {} terms", peer.number("/terms")?);
    Ok(vec![peer.speed_row(what, &name, seconds)])
}
