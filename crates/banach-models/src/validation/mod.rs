//! The rows that choices are validated on, and what their scores say. Every search shares this.

mod arrangement;
mod calibration;
mod folds;
mod measure;
mod parts;
mod rule;
mod samples;
mod split;
mod statistics;

use std::ops::Range;

use banach_optim::{LossKind, Observer, Progress};
use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

pub(crate) use arrangement::Arrangement;
pub(crate) use calibration::calibrate;
pub(crate) use parts::{Part, parts};
#[cfg(test)]
pub(crate) use parts::{held_out_rows, rest};
pub(crate) use rule::smallest_adequate;
pub use samples::Samples;
pub(crate) use split::{copied_from, evenly};
pub(crate) use statistics::spreads;

use crate::model::{Head, HeldOut, Reason, Split, Unweighted};
use measure::Measure;
use parts::MOST_HELD_OUT;

/// Errors that follow each other in time count as this many independent batches.
const BATCHES: usize = 12;

/// How many folds a search can afford.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Folding {
    /// Each fold holds out one row in this many.
    pub ways: usize,
    /// The folds that are used. A split by time has three to five, of which the first is the latest.
    pub folds: usize,
    pub seed: u64,
}

/// Rows to train on, and the run of held-out rows that they are scored on.
#[derive(Clone, Debug)]
pub(crate) struct Fold {
    pub train: Vec<usize>,
    pub held_out: Range<usize>,
}

/// Folds of training rows, and a measure. Every candidate meets the same folds, so their errors pair up.
#[derive(Clone, Debug)]
pub(crate) struct Validation {
    pub folds: Vec<Fold>,
    /// The held-out rows, one fold after another.
    pub held_out: Samples<'static>,
    /// False where no row could be spared, and training rows stand in.
    pub is_independent: bool,
    measure: Measure,
    folding: Folding,
    /// The scores of each fold's best constant.
    baselines: Vec<Vec<f64>>,
}

/// What rows that a model had not seen say of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Assessment {
    pub held_out: HeldOut,
    pub head: Head,
    /// What made the folds, and the out-of-fold scores, one row after another.
    folding: Folding,
    scores: Vec<f64>,
}

impl Assessment {
    /// The validation of these samples that was assessed, with the out-of-fold scores.
    pub fn evidence(
        &self,
        samples: &Samples<'_>,
        loss: LossKind,
    ) -> Option<(Validation, MatRef<'_, f64>)> {
        let validation = Validation::new(samples, loss, self.folding);
        let (rows, outputs) = (validation.held_out.len(), samples.outputs());
        let scores = (rows * outputs == self.scores.len())
            .then(|| MatRef::from_row_major_slice(&self.scores, rows, outputs))?;
        // A search on a sample of these rows had other folds, on which the score would differ.
        (validation.score(scores) == self.held_out.score).then_some((validation, scores))
    }
}

impl Validation {
    /// The samples' own validation rows, or else folds of them.
    pub fn new(samples: &Samples<'_>, loss: LossKind, folding: Folding) -> Self {
        let (mut folds, mut rows) = (Vec::new(), Vec::new());
        if samples.validation().is_none() {
            for part in parts(samples, folding) {
                folds.push(Fold {
                    train: part.train,
                    held_out: rows.len()..rows.len() + part.held_out.len(),
                });
                rows.extend(part.held_out);
            }
        }
        let is_independent = !folds.is_empty() || samples.validation().is_some();
        if !is_independent {
            rows.extend(samples.weighted_rows().into_iter().take(MOST_HELD_OUT));
        }
        let given = samples.validation().map(|given| given.clone().into_owned());
        let mut held_out = given.unwrap_or_else(|| samples.select(&rows));
        if let (Split::Time, Some(times)) =
            (held_out.arrangement.split, &mut held_out.arrangement.keys)
        {
            let mut sorted = times.clone();
            sorted.sort_unstable();
            let batch =
                |time: u64| sorted.partition_point(|&other| other < time) * BATCHES / sorted.len();
            times
                .iter_mut()
                .for_each(|time| *time = batch(*time) as u64);
        }
        if samples.validation().is_some() {
            (held_out.arrangement.split, held_out.arrangement.reason) =
                (Split::Validation, Reason::Asked);
        }
        if folds.is_empty() {
            folds.push(Fold {
                train: samples.weighted_rows(),
                held_out: 0..held_out.len(),
            });
        }
        // Stratified folds all have the mean of the whole.
        let baseline = |fold: &Fold| match samples.arrangement.split {
            Split::Random => samples.mean_targets(),
            _ => samples.mean_targets_of(&fold.train),
        };
        Self {
            baselines: folds.iter().map(baseline).collect(),
            folding,
            folds,
            held_out,
            is_independent,
            measure: Measure::of(loss, samples.classes().is_some()),
        }
    }

    /// Keeps the first fold alone, and at most so many of the rows that it holds out.
    pub fn keep_first_fold(&mut self, most: usize) {
        self.folds.truncate(1);
        let scored = Vec::from_iter(self.folds[0].held_out.clone());
        self.held_out = self.held_out.select(&evenly(&scored, most));
        self.folds[0].held_out = 0..self.held_out.len();
    }

    /// The folds' scores on their own held-out rows, as one matrix of out-of-fold scores.
    pub fn pool(&self, parts: impl IntoIterator<Item = Mat<f64>>) -> Mat<f64> {
        let mut scores = Mat::zeros(self.held_out.len(), self.held_out.outputs());
        for (Fold { held_out, .. }, part) in self.folds.iter().zip(parts) {
            scores
                .subrows_mut(held_out.start, held_out.len())
                .copy_from(part);
        }
        scores
    }

    /// The out-of-fold scores of the best constant.
    pub fn baseline(&self) -> Mat<f64> {
        let constant = |(fold, scores): (&Fold, &Vec<f64>)| {
            Mat::from_fn(fold.held_out.len(), scores.len(), |_, output| {
                scores[output]
            })
        };
        self.pool(self.folds.iter().zip(&self.baselines).map(constant))
    }

    /// The mean risk of out-of-fold scores, which is what choices minimise.
    pub fn risk(&self, scores: MatRef<'_, f64>) -> f64 {
        let risks = self.measure.risks(&self.held_out, scores);
        self.held_out.mean(|row| risks[row])
    }

    /// The standard error of the difference between two models' risks.
    pub fn standard_error(&self, first: MatRef<'_, f64>, second: MatRef<'_, f64>) -> f64 {
        let [first, second] = [first, second].map(|of| self.measure.risks(&self.held_out, of));
        self.held_out.standard_error(|row| first[row] - second[row])
    }

    /// The accuracy or the RMSE.
    pub fn score(&self, scores: MatRef<'_, f64>) -> f64 {
        self.held_out.score(&self.held_out.errors(scores))
    }

    /// Tells the observer what a search tried, and what that scored.
    pub fn announce(&self, observer: &dyn Observer, tried: &str, terms: usize, risk: f64) {
        let mut progress = Progress::new(tried, 0);
        (progress.terms, progress.error) = (Some(terms), Some(self.measure.error(risk)));
        observer.progress(&progress);
    }

    /// The report's figures and the head for these out-of-fold scores, if they are truly so.
    pub fn assess(&self, scores: MatRef<'_, f64>) -> Option<Assessment> {
        self.is_independent.then(|| Assessment {
            held_out: self.figures(scores),
            head: calibrate(&self.held_out, scores),
            folding: self.folding,
            scores: scores
                .row_iter()
                .flat_map(|row| row.iter().copied())
                .collect(),
        })
    }

    fn figures(&self, scores: MatRef<'_, f64>) -> HeldOut {
        let (rows, constant) = (&self.held_out, self.baseline());
        let errors = rows.errors(scores);
        let (score, error) = (rows.score(&errors), rows.standard_error(|row| errors[row]));
        let is_weighted = rows
            .row_weights()
            .is_some_and(|all| all.iter().any(|w| *w != all[0]));
        HeldOut {
            split: Some((rows.arrangement.split, rows.arrangement.reason)),
            // The root of a mean square has half its relative error.
            standard_error: Some(match rows.classes() {
                None if score > 0.0 => error / (2.0 * score),
                _ => error,
            }),
            unweighted: is_weighted.then(|| Unweighted {
                score: self.unweighted_score(scores),
                constant_score: self.unweighted_score(constant.as_ref()),
                linear_score: None,
            }),
            ..HeldOut::new(score, self.score(constant.as_ref()), scores.nrows())
        }
    }

    /// Adds a linear model's out-of-fold scores to the figures.
    pub fn add_linear(&self, figures: &mut HeldOut, scores: MatRef<'_, f64>) {
        figures.linear_score = Some(self.score(scores));
        if let Some(unweighted) = &mut figures.unweighted {
            unweighted.linear_score = Some(self.unweighted_score(scores));
        }
    }

    fn unweighted_score(&self, scores: MatRef<'_, f64>) -> f64 {
        let mean = self.held_out.errors(scores).iter().sum::<f64>() / scores.nrows() as f64;
        self.held_out.classes().map_or(mean.sqrt(), |_| 1.0 - mean)
    }
}
