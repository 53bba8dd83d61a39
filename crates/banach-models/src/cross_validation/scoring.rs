//! Paths along λ on every fold, scored on the rows that each fold left out.

use banach_optim::{Observer, SolveError};
use faer::Mat;
use rayon::prelude::*;

use super::{Fold, folds};
use crate::Expansion;
use crate::gtv::Quiet;
use crate::train::{self, Samples, Settings, TrainError, Trained};

/// Rows split for validation. Every candidate meets the same splits, so their errors can be paired.
///
/// ```
/// use banach_kernels::Rows;
/// use banach_models::cross_validation::CrossValidation;
/// use banach_models::train::{Samples, Settings};
///
/// let x: Vec<f64> = (0..60).map(|i| f64::from(i) / 10.0).collect();
/// let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
/// let samples = Samples::regression(Rows::dense(60, 1, x)?, y, 1)?;
/// let candidates = [0.02, 1.0].map(|width| {
///     let mut settings = Settings::default();
///     (settings.widths, settings.lambda) = (vec![width], Some(1.0));
///     settings
/// });
/// let scores = CrossValidation::new(&samples, 5, 0)?.scores(&candidates, &[1.0, 0.1, 0.01], &())?;
/// assert!(scores[1][2].score < 0.2 * scores[0][2].score);
/// # Ok::<(), banach_models::train::TrainError>(())
/// ```
#[derive(Clone, Debug)]
pub struct CrossValidation {
    /// Each split's training rows, with the number of its held-out rows.
    pub(super) splits: Vec<(Samples<'static>, usize)>,
    held_out: Samples<'static>,
    /// Where the held-out rows are among the samples, unless they were given apart.
    pub(super) held_out_rows: Option<Vec<usize>>,
}

/// How one candidate did at one λ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Score {
    /// The λ at which each fold was fitted.
    pub lambda: f64,
    /// The terms of the folds' models, on average and rounded up.
    pub terms: usize,
    /// The accuracy or the RMSE over all held-out rows.
    pub score: f64,
    /// The [`Samples::errors`] on [`CrossValidation::held_out`].
    pub errors: Vec<f64>,
    /// The values of f on those rows, rows × outputs.
    pub predictions: Mat<f64>,
}

impl CrossValidation {
    /// The samples' own validation rows if they have any, and otherwise up to `count` [`folds`].
    pub fn new(samples: &Samples<'_>, count: usize, seed: u64) -> Result<Self, TrainError> {
        match samples.validation() {
            Some(validation) => Ok(Self::apart(
                samples,
                &Vec::from_iter(0..samples.len()),
                validation,
            )),
            None => Self::of_folds(samples, &folds(samples, count, seed)).ok_or_else(|| {
                TrainError::Data("there are too few rows or groups to hold any out".into())
            }),
        }
    }

    /// One split: some of the samples against validation rows.
    pub(super) fn apart(samples: &Samples<'_>, train: &[usize], validation: &Samples<'_>) -> Self {
        let held_out = validation.select(&Vec::from_iter(0..validation.len()));
        Self {
            splits: vec![(samples.select(train), held_out.len())],
            held_out,
            held_out_rows: None,
        }
    }

    pub(super) fn of_folds(samples: &Samples<'_>, folds: &[Fold]) -> Option<Self> {
        let rows: Vec<usize> = folds
            .iter()
            .flat_map(|fold| &fold.held_out)
            .copied()
            .collect();
        (!rows.is_empty()).then(|| Self {
            splits: folds
                .iter()
                .map(|fold| (samples.select(&fold.train), fold.held_out.len()))
                .collect(),
            held_out: samples.select(&rows),
            held_out_rows: Some(rows),
        })
    }

    /// The held-out rows of all folds, one fold after another.
    pub fn held_out(&self) -> &Samples<'static> {
        &self.held_out
    }

    /// The scores of each candidate at each λ. Give the largest λ first: each fit starts from the
    /// last. Candidates and folds run in parallel, and a stop by the observer is an error.
    pub fn scores(
        &self,
        candidates: &[Settings],
        lambdas: &[f64],
        observer: &dyn Observer,
    ) -> Result<Vec<Vec<Score>>, TrainError> {
        let path = |settings: &Settings| {
            let scored = self.resume(
                settings,
                lambdas,
                &mut vec![None; self.splits.len()],
                observer,
            )?;
            match observer.stop() {
                Some(status) => Err(SolveError::Stopped(status).into()),
                None => Ok(scored.into_iter().map(|(score, _)| score).collect()),
            }
        };
        candidates
            .par_iter()
            .map(path)
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    }

    /// Carries each fold's path on from its model in `last`. It gives the score and the first fold's
    /// fit at each λ that all folds reached.
    pub(super) fn resume(
        &self,
        settings: &Settings,
        lambdas: &[f64],
        last: &mut [Option<Expansion>],
        observer: &dyn Observer,
    ) -> Result<Vec<(Score, Trained)>, TrainError> {
        let path = |(split, last): (usize, &mut Option<Expansion>)| {
            let (train, held) = &self.splits[split];
            let first: usize = self.splits[..split].iter().map(|split| split.1).sum();
            let rows = self.held_out.rows().slice(first..first + held);
            let settings = Settings {
                warm_start: last.take(),
                time_limit: None,
                ..settings.clone()
            };
            let mut steps = Vec::new();
            train::path(train, &settings, lambdas, &Quiet(observer), &mut |fit| {
                *last = Some(fit.expansion.clone());
                let (terms, predictions) = (fit.expansion.terms(), fit.expansion.scores(&rows));
                steps.push(
                    predictions
                        .map(|predictions| (terms, predictions, (split == 0).then_some(fit))),
                );
            })?;
            Ok(steps
                .into_iter()
                .collect::<Result<Vec<_>, _>>()?
                .into_iter())
        };
        let paths: Vec<Result<_, TrainError>> = last.par_iter_mut().enumerate().map(path).collect();
        let mut paths = paths.into_iter().collect::<Result<Vec<_>, _>>()?;
        let pool = |&lambda: &f64| {
            let mut predictions = Mat::zeros(self.held_out.len(), self.held_out.outputs());
            let (mut row, mut total, mut first) = (0, 0, None);
            for path in &mut paths {
                let (terms, part, fit) = path.next()?;
                predictions.subrows_mut(row, part.nrows()).copy_from(&part);
                (row, total, first) = (row + part.nrows(), total + terms, first.take().or(fit));
            }
            let errors = self.held_out.errors(predictions.as_ref());
            let (terms, score) = (
                total.div_ceil(self.splits.len()),
                self.held_out.score(&errors),
            );
            Some((
                Score {
                    lambda,
                    terms,
                    score,
                    errors,
                    predictions,
                },
                first?,
            ))
        };
        Ok(lambdas.iter().map_while(pool).collect())
    }
}
