//! Comparisons for free centres: plain models under a budget of terms, and with none.

use super::data::{Data, pair_gamma};
use super::harness::Peer;
use super::report::{Row, time};
use super::{Bench, Comparison};
use anyhow::Result;
use serde_json::json;

/// A public table, a budget of terms, and the score and the terms of the grid-searched SVM of
/// `peers/svm.py`. Scores are percentages of accuracy, or else RMSE.
type Table = (&'static str, Option<usize>, (f64, usize));

const SMALL_TABLES: [Table; 10] = [
    ("heart_scale", None, (85.07, 89)),
    ("svmguide1", Some(16), (96.78, 347)),
    ("banana", Some(16), (90.87, 935)),
    ("phoneme", Some(128), (90.45, 1273)),
    ("spambase", Some(32), (94.52, 665)),
    ("a9a", Some(32), (85.09, 11_620)),
    ("concrete", Some(32), (5.753, 540)),
    ("airfoil", Some(32), (2.042, 750)),
    ("abalone", None, (2.083, 2594)),
    ("mcycle", None, (21.74, 78)),
];
const LETTER: Table = ("letter", Some(400), (97.72, 7307));

pub fn comparisons() -> Vec<Comparison> {
    vec![
        Comparison::new("free-pair", "8 and 32 free centres on the MNIST pair", pair),
        Comparison::new(
            "free-digits-200",
            "200 free centres on the ten digits, against LIBSVM",
            digits,
        ),
        Comparison::new(
            "free-digits-500",
            "500 free centres on the ten digits",
            |bench| {
                let runs = Runs::new(bench, &bench.mnist()?, "--terms 500", bench.seeds())?;
                Ok(vec![runs.score_row("ten digits, 500 terms", TEN_DIGIT_SVM)])
            },
        ),
        Comparison::new(
            "free-tables",
            "ten public tables, under a budget and with none",
            |bench| {
                let each = SMALL_TABLES.iter().map(|table| public(bench, table));
                Ok(each
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .flatten()
                    .collect())
            },
        ),
        Comparison::new(
            "free-network",
            "beside a network of one hidden layer and as many parameters",
            network,
        ),
        Comparison::new("free-letter", "the same for the 26 letters", |bench| {
            public(bench, &LETTER)
        }),
    ]
}

fn network(bench: &Bench) -> Result<Vec<Row>> {
    let row = |(name, data, terms, seeds): (&str, Data, usize, u8)| {
        let runs = Runs::new(bench, &data, &format!("--terms {terms}"), seeds)?;
        let report = bench.banach(["inspect".into(), "--json".into(), bench.model()])?;
        let classes = report.json()?["classes"].as_array().map_or(1, Vec::len);
        let outputs = if classes > 2 { classes } else { 1 };
        // A term has a centre, a width and its weights. A table's features have a scale each.
        let features = report.number("/features")? as usize;
        let scales = if data.labels.is_some() { 0 } else { features };
        let parameters = terms * (features + 1 + outputs) + scales + outputs;
        let job = json!({"data": data, "parameters": parameters, "seeds": seeds});
        let (peer, ours) = (bench.peer("network", job)?, median(runs.scores.clone()));
        let theirs = match data.regression {
            true => peer.number("/rmse")?,
            false => 100.0 * peer.number("/accuracy")?,
        };
        Ok(Row::new(
            format!("{name}, {terms} terms"),
            runs.show(ours),
            format!(
                "{} hidden units: {}",
                peer.number("/units")?,
                runs.show(theirs)
            ),
        ))
    };
    let cases = [
        ("the MNIST pair", Data::mnist_pair(), 8, bench.seeds()),
        ("concrete", bench.table("concrete")?, 32, bench.seeds()),
        ("ten digits", bench.mnist()?, 200, 1),
    ];
    cases.into_iter().map(row).collect()
}

/// The medians of a fit over some seeds.
struct Runs {
    regression: bool,
    scores: Vec<f64>,
    terms: f64,
    seconds: f64,
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    0.5 * (values[(values.len() - 1) / 2] + values[values.len() / 2])
}

impl Runs {
    fn new(bench: &Bench, data: &Data, settings: &str, seeds: u8) -> Result<Self> {
        let (mut scores, mut terms, mut seconds) = (Vec::new(), Vec::new(), Vec::new());
        for seed in 0..seeds {
            let fit = bench.fit(data, &format!("{settings} --seed {seed}"))?;
            scores.push(if data.regression {
                fit.number("/test/rmse")?
            } else {
                100.0 * fit.number("/test/accuracy")?
            });
            terms.push(fit.number("/terms")?);
            seconds.push(fit.seconds);
        }
        Ok(Self {
            regression: data.regression,
            scores,
            terms: median(terms),
            seconds: median(seconds),
        })
    }

    fn show(&self, score: f64) -> String {
        if self.regression {
            format!("{score:.3}")
        } else {
            format!("{score:.2}%")
        }
    }

    fn score_row(&self, what: &str, (svm_score, svm_terms): (f64, usize)) -> Row {
        let score = median(self.scores.clone());
        let each = Vec::from_iter(self.scores.iter().map(|&score| self.show(score)));
        let seeds = match &each[..] {
            [_] => "one seed".to_owned(),
            _ => each.join(", "),
        };
        let ours = format!(
            "{} from {} in {} ({seeds})",
            self.show(score),
            self.terms,
            time(self.seconds)
        );
        let peer = format!(
            "SVM, as recorded: {} from {svm_terms}",
            self.show(svm_score)
        );
        Row::new(what, ours, peer)
    }
}

/// LIBSVM at C = 10 and μ = 4.8: its test accuracy and support vectors.
const PAIR_SVM: (f64, usize) = (99.12, 1144);
const TEN_DIGIT_SVM: (f64, usize) = (98.53, 13_823);

fn pair(bench: &Bench) -> Result<Vec<Row>> {
    let row = |terms: usize| {
        let runs = Runs::new(
            bench,
            &Data::mnist_pair(),
            &format!("--terms {terms}"),
            bench.seeds(),
        )?;
        Ok(runs.score_row(&format!("7 against 9, {terms} terms"), PAIR_SVM))
    };
    [8, 32].into_iter().map(row).collect()
}

fn digits(bench: &Bench) -> Result<Vec<Row>> {
    let (what, data) = ("ten digits, 200 terms", bench.mnist()?);
    let runs = Runs::new(bench, &data, "--terms 200", bench.seeds())?;
    let job = json!({"data": data.without_test(), "C": 10, "gamma": pair_gamma()});
    let peer = bench.peer_until("svm", job, 20.0 * runs.seconds)?;
    Ok(vec![
        runs.score_row(what, TEN_DIGIT_SVM),
        peer.speed_row(what, "LIBSVM", runs.seconds),
    ])
}

fn public(bench: &Bench, &(name, budget, svm): &Table) -> Result<Vec<Row>> {
    let data = bench.table(name)?;
    let budgeted = budget.map(|terms| (format!("{terms} terms"), format!("--terms {terms}")));
    let (mut rows, mut longest) = (Vec::new(), 0.0);
    for (what, settings) in budgeted
        .into_iter()
        .chain([("no budget".into(), String::new())])
    {
        let runs = Runs::new(bench, &data, &settings, bench.seeds())?;
        rows.push(runs.score_row(&format!("{name}, {what}"), svm));
        longest = runs.seconds.max(longest);
    }
    let (peer_name, peer) = rival(bench, name, &data, longest)?;
    rows.push(peer.speed_row(format!("{name}, our longer fit"), peer_name, longest));
    Ok(rows)
}

/// The SVM's grid search, or one fit on the table that is too large for a search.
fn rival(bench: &Bench, table: &str, data: &Data, settled: f64) -> Result<(&'static str, Peer)> {
    let data = data.clone().without_test();
    let (name, job) = match table {
        "a9a" => (
            "one LIBSVM fit",
            json!({"data": data, "C": 1, "gamma": 0.05}),
        ),
        _ => (
            "SVM search",
            json!({"data": data, "search": true, "standardise": true}),
        ),
    };
    Ok((name, bench.peer_until("svm", job, settled)?))
}
