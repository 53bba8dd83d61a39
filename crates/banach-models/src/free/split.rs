//! The rows that choices are validated on.

use std::ops::Range;

use faer::{Mat, MatRef};

use super::passes::weighted_rows;
use crate::cross_validation::folds;
use crate::train::{HeldOut, Samples, Settings};

/// Each fold holds out one row in this many.
const WAYS: usize = 6;
/// More rows than this are never held out, unless whole groups must be.
const MOST_HELD_OUT: usize = 10_000;
/// The factors that may turn a score into 2p − 1, for the probability p of a class.
const SCALES: [f64; 7] = [0.4, 0.7, 1.0, 1.25, 1.6, 2.2, 3.0];

/// Folds of training rows, each with rows that it never sees.
pub(super) struct Split {
    /// Each fold's training rows, and its run of rows in `held_out`.
    pub folds: Vec<(Vec<usize>, Range<usize>)>,
    pub held_out: Samples<'static>,
    /// Where the rows of `held_out` lie among the training rows, if they do.
    origins: Option<Vec<usize>>,
    /// Whether no model has seen its held-out rows, so that their score may be reported.
    unseen: bool,
}

impl Split {
    /// The given validation rows, or else as many folds as the rows are few.
    pub fn new(samples: &Samples<'_>, settings: &Settings) -> Self {
        let all = weighted_rows(samples);
        if let Some(validation) = samples.validation() {
            return Self {
                folds: vec![(all, 0..validation.len())],
                held_out: validation.select(&Vec::from_iter(0..validation.len())),
                origins: None,
                unseen: true,
            };
        }
        let wanted = match (all.len(), samples.rows().values().len()) {
            (..500, _) => WAYS,
            (..10_000, ..1_000_000) => 4,
            (..10_000, _) => 2,
            _ => 1,
        };
        let mut held_out = held_out_rows(samples, &all, settings.seed);
        held_out.truncate(wanted);
        let separate = !held_out.is_empty();
        let (mut origins, mut folds) = (Vec::new(), Vec::new());
        for rows in held_out {
            let mut is_held = vec![false; samples.len()];
            rows.iter().for_each(|&row| is_held[row] = true);
            let train = all.iter().copied().filter(|&row| !is_held[row]).collect();
            folds.push((train, origins.len()..origins.len() + rows.len()));
            origins.extend(rows);
        }
        if !separate {
            origins = all.iter().copied().take(MOST_HELD_OUT).collect();
            folds.push((all, 0..origins.len()));
        }
        Self {
            folds,
            held_out: samples.select(&origins),
            origins: Some(origins),
            unseen: separate && settings.warm_start.is_none(),
        }
    }

    /// The folds' scores on their own held-out rows, as one matrix.
    pub fn pool(&self, parts: impl IntoIterator<Item = Mat<f64>>) -> Mat<f64> {
        let mut scores = Mat::zeros(self.held_out.len(), self.held_out.outputs());
        for ((_, run), part) in self.folds.iter().zip(parts) {
            scores.subrows_mut(run.start, run.len()).copy_from(part);
        }
        scores
    }

    /// Each row's weighted share of what choices minimise: the squared error, or for classes the
    /// Brier score at the best scale, which tells models apart with fewer rows than errors do.
    pub fn risks(&self, scores: MatRef<'_, f64>) -> Vec<f64> {
        let samples = &self.held_out;
        let weighted = |errors: Vec<f64>| {
            let weight = |row: usize| samples.row_weights().map_or(1.0, |all| all[row]);
            let share = |(row, error): (usize, f64)| {
                if error.is_nan() {
                    f64::INFINITY
                } else {
                    weight(row) * error
                }
            };
            Vec::from_iter(errors.into_iter().enumerate().map(share))
        };
        if samples.classes().is_none() {
            return weighted(samples.errors(scores));
        }
        let lead = |row: usize| {
            if scores.ncols() == 1 {
                return scores[(row, 0)] * samples.targets()[row];
            }
            let label = samples.label(row);
            let rivals = (0..scores.ncols()).filter(|&class| class != label);
            let rival = rivals
                .map(|class| scores[(row, class)])
                .fold(f64::MIN, f64::max);
            0.5 * (scores[(row, label)] - rival)
        };
        let leads = Vec::from_iter((0..samples.len()).map(lead));
        let brier = |scale: f64| {
            let miss = |lead: &f64| (0.5 - 0.5 * scale * lead).clamp(0.0, 1.0).powi(2);
            weighted(leads.iter().map(miss).collect())
        };
        let total = |risks: &Vec<f64>| risks.iter().sum::<f64>();
        SCALES
            .map(brier)
            .into_iter()
            .min_by(|a, b| total(a).total_cmp(&total(b)))
            .unwrap_or_default()
    }

    /// The sum of the [`Split::risks`].
    pub fn risk(&self, scores: MatRef<'_, f64>) -> f64 {
        self.risks(scores).iter().sum()
    }

    /// The standard error of the difference between two models' risks.
    pub fn doubt(&self, first: MatRef<'_, f64>, second: MatRef<'_, f64>) -> f64 {
        let pairs = self.risks(first).into_iter().zip(self.risks(second));
        pairs.map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
    }

    /// What the report says of these held-out scores, unless the model has seen the rows.
    pub fn validated(&self, samples: &Samples<'_>, scores: MatRef<'_, f64>) -> Option<Validated> {
        let mut means = vec![0.0; samples.outputs()];
        let total = samples
            .row_weights()
            .map_or(samples.len() as f64, |all| all.iter().sum());
        for (row, targets) in samples.targets().chunks(means.len()).enumerate() {
            let share = samples.row_weights().map_or(1.0, |all| all[row]) / total;
            means
                .iter_mut()
                .zip(targets)
                .for_each(|(mean, y)| *mean += share * y);
        }
        let constant = Mat::from_fn(scores.nrows(), means.len(), |_, output| means[output]);
        let score = |scores| self.held_out.score(&self.held_out.errors(scores));
        self.unseen.then(|| Validated {
            summary: HeldOut {
                score: score(scores),
                constant_score: score(constant.as_ref()),
                rows: scores.nrows(),
            },
            scores: self.origins.clone().map(|rows| (rows, scores.to_owned())),
        })
    }
}

/// How a choice did on rows that it had not seen.
pub(super) struct Validated {
    pub summary: HeldOut,
    pub scores: Option<(Vec<usize>, Mat<f64>)>,
}

/// The rows that each fold holds out.
fn held_out_rows(samples: &Samples<'_>, all: &[usize], seed: u64) -> Vec<Vec<usize>> {
    if all.len() <= WAYS * MOST_HELD_OUT || samples.groups().is_some() {
        let folds = folds(samples, WAYS, seed).into_iter();
        return folds.map(|fold| fold.held_out).collect();
    }
    let mut rng = fastrand::Rng::with_seed(seed);
    let some = rng.choose_multiple(all.iter().copied(), 2 * MOST_HELD_OUT);
    let halves = folds(&samples.select(&some), 2, seed).into_iter();
    let original = |rows: Vec<usize>| rows.into_iter().map(|row| some[row]).collect();
    halves.map(|fold| original(fold.held_out)).collect()
}
