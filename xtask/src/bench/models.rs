//! Comparisons for the classical models: the usual SVMs, the lasso and its kin.

use super::data::{Data, PAIR_WIDTH, pair_gamma};
use super::harness::fastest;
use super::report::Row;
use super::{Bench, Comparison};
use anyhow::{Context, Result, ensure};
use banach_models::train::{KernelKind, Samples, Settings, train};
use banach_models::{Estimator, Scaling, Warnings};
use banach_optim::LossKind;
use serde_json::{Value, json};

/// LIBSVM's C = 10 is λ = 1/(2C).
const SVM: &str = "--penalty rkhs --lambda 0.05";
/// The relative gap that both sides of a race must reach.
const GAP: f64 = 1e-6;
/// A peer that needs this many times our time is out of the race, and is stopped.
const OUTRUN: f64 = 30.0;

pub fn comparisons() -> Vec<Comparison> {
    vec![
        Comparison::new(
            "svm-tables",
            "C-SVC and ε-SVR give LIBSVM's decision values",
            svm_tables,
        ),
        Comparison::new(
            "svm-mnist",
            "C-SVC on the MNIST pair, against LIBSVM",
            svm_mnist,
        ),
        Comparison::new(
            "linear-lasso",
            "the lasso on a9a, against celer and skglm",
            |bench| race(bench, LossKind::Square, &["celer", "skglm"]),
        ),
        Comparison::new(
            "linear-logistic",
            "ℓ1 logistic on a9a, against LIBLINEAR, celer and skglm",
            |bench| race(bench, LossKind::Logistic, &["LIBLINEAR", "celer", "skglm"]),
        ),
        Comparison::new(
            "linear-svm",
            "the ℓ1 linear SVM on a9a, against HiGHS",
            linear_svm,
        ),
    ]
}

fn svm_tables(bench: &Bench) -> Result<Vec<Row>> {
    let row = |name: &str| {
        let data = bench.table(name)?;
        let gamma = 1.0 / data.read()?.table().columns() as f64;
        let loss = if data.regression {
            "epsilon-insensitive --epsilon 1"
        } else {
            "hinge"
        };
        bench.fit(
            &data,
            &format!("{SVM} --loss {loss} --gamma {gamma} --scale standard"),
        )?;
        let mut job = json!({"gamma": gamma, "standardise": true});
        if data.regression {
            job["epsilon"] = 1.into();
        }
        agreement(bench, name, &data, job)
    };
    ["heart_scale", "svmguide1", "concrete"]
        .into_iter()
        .map(row)
        .collect()
}

fn svm_mnist(bench: &Bench) -> Result<Vec<Row>> {
    let data = Data::mnist_pair();
    let settings = format!("{SVM} --loss hinge --width {PAIR_WIDTH}");
    let seconds = bench.fit(&data.clone().without_test(), &settings)?.seconds;
    Ok(vec![
        agreement(
            bench,
            "the MNIST pair",
            &data,
            json!({"gamma": pair_gamma()}),
        )?,
        bench
            .libsvm_pair()?
            .speed_row("C-SVC on the MNIST pair", "LIBSVM", seconds),
    ])
}

/// How far the latest fit's test scores are from those of LIBSVM, run on `job` to a tight tolerance.
fn agreement(bench: &Bench, name: &str, data: &Data, mut job: Value) -> Result<Row> {
    let test = data.test.clone().context("there are no test rows")?;
    let printed = bench.banach(["predict".into(), "--scores".into(), bench.model(), test])?;
    let ours: Vec<f64> = printed
        .stdout
        .lines()
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    (job["data"], job["C"]) = (json!(data), 10.into());
    (job["tol"], job["scores"]) = (1e-8.into(), true.into());
    let theirs: Vec<f64> = serde_json::from_value(bench.peer("svm", job)?.json["scores"].take())?;
    ensure!(
        ours.len() == theirs.len(),
        "the two sides scored different rows of {name}"
    );

    let count = theirs.len() as f64;
    let mean = theirs.iter().sum::<f64>() / count;
    let spread = (theirs.iter().map(|f| (f - mean).powi(2)).sum::<f64>() / count).sqrt();
    let differences = ours.iter().zip(&theirs).map(|(f, g)| (f - g).abs());
    let what = format!("{name}: the furthest score from LIBSVM's, over their deviation");
    Ok(Row::small(what, differences.fold(0.0, f64::max) / spread))
}

/// The rows of `data` as they are, in memory.
fn samples(data: &Data, settings: &Settings) -> Result<Samples<'static>> {
    let warnings = &mut Warnings::default();
    let estimator = Estimator::new(settings.clone()).scaling(Scaling::None);
    Ok(estimator.prepare(data.read()?, warnings)?.into_samples()?)
}

/// Our time to [`GAP`] against the fastest of `solvers`. There is no bias, since LIBLINEAR and
/// celer's logistic regression cannot leave one free.
fn race(bench: &Bench, loss: LossKind, solvers: &[&str]) -> Result<Vec<Row>> {
    let data = bench.whole_table("a9a")?;
    let mut settings = Settings::default();
    (settings.kernels, settings.loss) = (vec![KernelKind::Linear], Some(loss));
    (settings.bias, settings.tolerance) = (false, GAP);
    let samples = samples(&data, &settings)?;
    let mut rows = Vec::new();
    for lambda in [100.0, 10.0] {
        settings.lambda = Some(lambda);
        let seconds = fastest(|| {
            let gap = train(&samples, &settings, &())?.certificate.gap();
            ensure!(gap <= GAP, "our gap at λ = {lambda} is {gap:.1e}");
            Ok(())
        })?;
        let mut peers = Vec::new();
        for &solver in solvers {
            let job = json!({
                "data": data, "solver": solver, "loss": loss.name(), "lambda": lambda, "gap": GAP,
                "bias": false,
            });
            peers.push((solver, bench.peer_until("lasso", job, OUTRUN * seconds)?));
        }
        peers.sort_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds));
        let others = peers[1..]
            .iter()
            .map(|(name, peer)| format!("{name}: {}", peer.time()));
        let what = format!(
            "a9a, {} loss, λ = {lambda}, to a gap of {GAP:.0e}",
            loss.name()
        );
        let (name, best) = &peers[0];
        rows.push(others.fold(best.speed_row(what, name, seconds), Row::and_peer));
    }
    Ok(rows)
}

fn linear_svm(bench: &Bench) -> Result<Vec<Row>> {
    let (what, data) = ("a9a, hinge loss, λ = 10", bench.whole_table("a9a")?);
    let ours = bench.fit(
        &data,
        "--kernel linear --loss hinge --lambda 10 --scale none",
    )?;
    let peer = bench.peer("highs", json!({"data": data, "lambdas": [10]}))?;
    let (objective, theirs) = (ours.number("/objective")?, peer.number("/objectives/0")?);
    Ok(vec![
        Row::new(
            format!("{what}: objective"),
            format!("{objective:.6}"),
            format!("HiGHS: {theirs:.6}"),
        ),
        peer.speed_row(what, "HiGHS", ours.seconds),
    ])
}
