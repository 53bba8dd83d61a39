//! Comparisons at scale: all of MNIST with centres on the data, and millions of synthetic rows.

use super::data::{Data, FRIEDMAN_FEATURES, PAIR_WIDTH, pair_gamma};
use super::harness::Ours;
use super::report::{Row, time};
use super::{Bench, Comparison};
use anyhow::Result;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use serde_json::json;
use std::f64::consts::PI;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

const BUDGET: &str = "--terms 64";

pub fn comparisons() -> Vec<Comparison> {
    vec![
        Comparison::new(
            "large-mnist",
            "centres on all 60,000 rows of MNIST, against LIBSVM",
            mnist,
        ),
        Comparison::new(
            "large-million",
            "64 terms on a million rows: error, time and memory",
            million,
        ),
        Comparison::new(
            "large-rivals",
            "the same rows, against boosting and Nyström ridge",
            rivals,
        ),
        Comparison::new(
            "large-streamed",
            "ten million rows under --memory 500M, against the fit in memory",
            streamed,
        ),
        Comparison::new(
            "threads-mnist",
            "two threads against one, on all of MNIST",
            |bench| {
                threads(
                    bench,
                    "all of MNIST",
                    &bench.mnist_parity()?,
                    &parity_settings(),
                    1,
                )
            },
        ),
        Comparison::new(
            "threads-million",
            "two threads against one, on a million rows",
            |bench| threads(bench, "a million rows", &bench.friedman()?[0], BUDGET, 5),
        ),
    ]
}

fn parity_settings() -> String {
    format!("--width {PAIR_WIDTH} --lambda 20")
}

/// One fit serves every comparison.
fn on_two_threads(bench: &Bench, data: &Data, settings: &str) -> Result<Ours> {
    bench.fit_once(data, &format!("{settings} --threads 2"))
}

fn mnist(bench: &Bench) -> Result<Vec<Row>> {
    let (what, data) = (
        "60,000 rows, even against odd, λ = 20",
        bench.mnist_parity()?,
    );
    let ours = on_two_threads(bench, &data, &parity_settings())?;
    let job = json!({"data": data, "C": 10, "gamma": pair_gamma()});
    let peer = bench.peer_until("svm", job, ours.seconds)?;
    let gap = format!("{what}: gap with {} terms", ours.number("/terms")?);
    Ok(vec![
        Row::small(gap, ours.number("/gap")?),
        ours.memory_row(what),
        peer.speed_row(what, "LIBSVM", ours.seconds),
    ])
}

fn million(bench: &Bench) -> Result<Vec<Row>> {
    let (what, [all, tenth]) = ("a million rows of Friedman 1, 64 terms", bench.friedman()?);
    let ours = on_two_threads(bench, &all, BUDGET)?;
    let tenth = on_two_threads(bench, &tenth, BUDGET)?.seconds;
    let (rmse, growth) = (ours.number("/test/rmse")?, ours.seconds / tenth);
    Ok(vec![
        Row::new(
            format!("{what}: test RMSE"),
            format!("{rmse:.4}"),
            "the noise: 1",
        ),
        bench.fits_row(what, ours.seconds)?,
        ours.memory_row(what),
        Row::new(
            "ten times the rows",
            format!("{} ({growth:.1}×)", time(ours.seconds)),
            format!("a tenth of the rows: {}", time(tenth)),
        ),
    ])
}

fn streamed(bench: &Bench) -> Result<Vec<Row>> {
    let what = "ten million rows of Friedman 1 from CSV, no settings";
    let [mut data, _] = bench.friedman()?;
    data.train = bench.scratch("friedman-ten-million.csv");
    write_friedman(&data.train, 10_000_000)?;
    let ours = on_two_threads(bench, &data, "--memory 500M")?;
    let whole = on_two_threads(bench, &data, "--memory 8G")?;
    std::fs::remove_file(&data.train)?;
    let row = |figure: &str, show: &dyn Fn(&Ours) -> Result<String>| {
        let peer = format!("in memory: {}", show(&whole)?);
        Ok(Row::new(format!("{what}: {figure}"), show(&ours)?, peer))
    };
    let megabytes = |bytes: u64| format!("{:.0} MB", bytes as f64 / 1e6);
    Result::from_iter([
        row("test RMSE", &|fit| {
            Ok(format!("{:.4}", fit.number("/test/rmse")?))
        }),
        row("time", &|fit| Ok(time(fit.seconds))),
        row("memory", &|fit| {
            Ok(fit.peak_bytes.map_or("not measured".into(), megabytes))
        }),
    ])
}

/// Friedman 1 with noise 1, in six digits. scikit-learn would take minutes to write so many rows.
fn write_friedman(path: &Path, rows: usize) -> Result<()> {
    let (mut rng, mut file) = (
        fastrand::Rng::with_seed(3),
        BufWriter::new(File::create(path)?),
    );
    for _ in 0..rows {
        let digits = [(); FRIEDMAN_FEATURES].map(|()| rng.u32(..1_000_000));
        let x = digits.map(|digits| f64::from(digits) / 1e6);
        let noise = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (2.0 * PI * rng.f64()).cos();
        let y = 10.0 * (PI * x[0] * x[1]).sin()
            + 20.0 * (x[2] - 0.5).powi(2)
            + 10.0 * x[3]
            + 5.0 * x[4];
        digits
            .iter()
            .try_for_each(|digits| write!(file, "0.{digits:06},"))?;
        writeln!(file, "{:.6}", y + noise)?;
    }
    Ok(file.flush()?)
}

fn rivals(bench: &Bench) -> Result<Vec<Row>> {
    let [data, _] = bench.friedman()?;
    let unhurried = on_two_threads(bench, &data, BUDGET)?;
    let mut rows = Vec::new();
    for (script, name) in [
        ("boosting", "HistGradientBoostingRegressor"),
        ("nystroem", "Nyström ridge, 1,000 centres"),
    ] {
        let peer = bench.peer(script, json!({"data": data}))?;
        let theirs = peer.number("/rmse")?;
        let hurried = on_two_threads(
            bench,
            &data,
            &format!("{BUDGET} --time-limit {}", peer.seconds),
        )?;
        for (what, ours) in [
            ("test RMSE", &unhurried),
            ("test RMSE, limited to the peer's time", &hurried),
        ] {
            let rmse = ours.number("/test/rmse")?;
            rows.push(Row::new(
                what,
                format!("{rmse:.4} in {}, with reading", time(ours.seconds)),
                format!("{name}: {theirs:.4} in {}", peer.time()),
            ));
        }
    }
    Ok(rows)
}

/// The fastest of some `rounds` on each number of threads, beside what the machine itself allows.
fn threads(
    bench: &Bench,
    what: &str,
    data: &Data,
    settings: &str,
    rounds: usize,
) -> Result<Vec<Row>> {
    let (mut times, mut limits) = ([Vec::new(), Vec::new()], vec![machine_scaling()]);
    for threads in [2, 1].repeat(rounds) {
        let fit = bench.fit(data, &format!("{settings} --threads {threads}"))?;
        times[threads - 1].push(fit.seconds);
        limits.push(machine_scaling());
    }
    let [(one, slowest_one), (two, slowest_two)] = times.map(extremes);
    let (least, most) = extremes(limits);
    Ok(vec![
        Row::new(
            format!("{what}, on two threads"),
            format!(
                "{} ({:.2}×), at worst {}",
                time(two),
                one / two,
                time(slowest_two)
            ),
            format!("one thread: {}, at worst {}", time(one), time(slowest_one)),
        )
        .and_peer(format!("independent GEMMs: {least:.2}× to {most:.2}×")),
    ])
}

fn extremes(mut values: Vec<f64>) -> (f64, f64) {
    values.sort_by(f64::total_cmp);
    (values[0], values[values.len() - 1])
}

/// What a second thread gains on products that share nothing. It falls to 1 while the two
/// processors of a virtual machine are threads of one core.
fn machine_scaling() -> f64 {
    let products = || {
        let (factor, mut product) = (Mat::<f32>::ones(192, 192), Mat::zeros(192, 192));
        (0..2000).for_each(|_| {
            matmul(
                &mut product,
                Accum::Replace,
                &factor,
                &factor,
                1.0,
                Par::Seq,
            )
        });
    };
    let seconds = |threads: usize| {
        let start = Instant::now();
        std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(products))));
        start.elapsed().as_secs_f64()
    };
    2.0 * seconds(1) / seconds(2)
}
