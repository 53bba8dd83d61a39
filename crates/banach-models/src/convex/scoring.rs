//! Paths along λ on every fold, scored on the rows that each fold left out.

use banach_optim::{Observer, Quiet};
use faer::Mat;
use rayon::prelude::*;

use crate::error::Result;
use crate::plan::{Plan, Trained};
use crate::validation::{Samples, Validation};

/// A way to fit at each λ in turn.
type Path = fn(&Samples<'_>, &Plan, &[f64], &dyn Observer, &mut dyn FnMut(Trained)) -> Result<()>;

/// A validation, with a copy of each fold's training rows.
#[derive(Clone, Debug)]
pub(crate) struct Splits {
    pub validation: Validation,
    pub train: Vec<Samples<'static>>,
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
    /// The values of f on those rows, one fold after another, rows × outputs.
    pub predictions: Mat<f64>,
}

impl Splits {
    /// At most `limit` training rows a fold, with every class in its own proportion and none left out.
    pub fn new(samples: &Samples<'_>, validation: Validation, limit: usize, seed: u64) -> Self {
        let thinned = |mut rows: Vec<usize>| {
            if rows.len() > limit {
                fastrand::Rng::with_seed(seed).shuffle(&mut rows);
                let class = |&row: &usize| samples.classes().map_or(0, |_| samples.label(row));
                rows.sort_by_cached_key(class);
                let classes = rows.chunk_by(|a, b| class(a) == class(b));
                let kept = classes.flat_map(|own| &own[..(own.len() * limit).div_ceil(rows.len())]);
                rows = kept.copied().collect();
                rows.sort_unstable();
            }
            samples.select(&rows)
        };
        let train = validation
            .folds
            .iter()
            .map(|fold| thinned(fold.train.clone()))
            .collect();
        Self { validation, train }
    }

    /// Carries each fold's path on from its model in `last`. It gives the score and the first fold's
    /// fit at each λ that all folds reached.
    pub fn resume(
        &self,
        follow: Path,
        plan: &Plan,
        lambdas: &[f64],
        last: &mut [Option<Trained>],
        observer: &dyn Observer,
    ) -> Result<Vec<(Score, Trained)>> {
        let validation = &self.validation;
        let path = |(fold, last): (usize, &mut Option<Trained>)| {
            let rows = validation
                .held_out
                .rows()
                .slice(validation.folds[fold].held_out.clone());
            let plan = Plan {
                warm_start: None,
                time_limit: None,
                ..plan.clone()
            }
            .after(last.take());
            let mut steps = Vec::new();
            follow(
                &self.train[fold],
                &plan,
                lambdas,
                &Quiet(observer),
                &mut |fit| {
                    *last = Some(fit.clone());
                    let (terms, predictions) = (fit.terms(), fit.scores(&rows));
                    steps.push(
                        predictions.map(|scores| (terms, (scores, (fold == 0).then_some(fit)))),
                    );
                },
            )?;
            Ok(steps.into_iter().collect::<Result<Vec<_>>>()?.into_iter())
        };
        let paths: Vec<Result<_>> = last.par_iter_mut().enumerate().map(path).collect();
        let mut paths = paths.into_iter().collect::<Result<Vec<_>>>()?;
        let pool = |&lambda: &f64| {
            let steps = paths.iter_mut().map(Iterator::next);
            let (terms, (parts, mut fits)): (Vec<usize>, (Vec<_>, Vec<_>)) =
                steps.collect::<Option<_>>()?;
            let predictions = validation.pool(parts);
            let score = Score {
                lambda,
                terms: terms.iter().sum::<usize>().div_ceil(terms.len()),
                score: validation.score(predictions.as_ref()),
                predictions,
            };
            Some((score, fits.swap_remove(0)?))
        };
        Ok(lambdas.iter().map_while(pool).collect())
    }
}
