//! A second-order search for small, quiet problems, such as simulations and spectra.
//!
//! Where there is little noise, Adam in single precision stops far above the error that a few terms
//! can reach. Here the terms are added a few at a time, and after each addition the centres, widths,
//! scales and weights all move together, in double precision. Validation chooses the size, and says
//! whether the result replaces the model that it challenges.

mod descent;
mod growth;
mod terms;
#[cfg(test)]
mod tests;

use banach_optim::{LossKind, Observer, Status};
use faer::Mat;
use rayon::prelude::*;

use crate::error::Result;
use crate::gtv::Quiet;
use crate::local::{self, weights};
use crate::plan::{Budget, Kernels, Lambda, Plan, Trained};
use crate::validation::{Samples, Validation};
use growth::{Growth, Start};
use terms::{Batch, Terms, Units};

/// A small problem has at most this many targets in all, and this many features.
const MOST_TARGETS: usize = 5000;
const MOST_FEATURES: usize = 24;
/// A quiet one's held-out RMSE is already under this share of a constant's.
const QUIET: f64 = 0.25;
/// The most features in which a narrow kernel is likely to find its place.
const NARROW_FEATURES: usize = 3;
/// Two RMSEs within this factor are as good, and the smaller model is kept.
const AS_GOOD: f64 = 1.02;
/// The factor by which one fold's RMSE may trail by chance.
const CHANCE: f64 = 1.3;
/// The sizes in a row that may fail to improve before growth ends.
const PATIENCE: usize = 2;
/// The times that λ may be raised tenfold, where rounding leaves the exact solve short of its gap.
const RAISES: usize = 4;

/// What there is to beat.
#[derive(Clone, Copy, Debug)]
struct Rival {
    /// Its held-out RMSE.
    error: f64,
    terms: usize,
}

/// A local fit of plain features, or the model that beats it.
pub(crate) fn finish(
    samples: &Samples<'_>,
    plan: &Plan,
    fit: Trained,
    observer: &dyn Observer,
) -> Result<Trained> {
    let Some(held_out) = fit.held_out().filter(|_| is_small(samples, plan)) else {
        return Ok(fit);
    };
    let rival = Rival {
        error: held_out.score,
        terms: fit.terms(),
    };
    let validation = local::validation(samples, plan);
    let found = challenge(samples, plan, &validation, rival, observer)?;
    Ok(found.unwrap_or(fit))
}

/// Whether this is a small least-squares problem whose λ and widths are open. It reads no rows.
fn is_small(samples: &Samples<'_>, plan: &Plan) -> bool {
    matches!(&plan.kernels, Kernels::Chosen(families) if families.len() == 1)
        && (plan.lambda, plan.loss) == (Lambda::Chosen, LossKind::Square)
        && plan.max_iterations.is_none()
        && samples.classes().is_none()
        && samples.targets().len() <= MOST_TARGETS
        && (1..=MOST_FEATURES).contains(&samples.rows().features())
}

/// A model of these plain features that beats the rival on the same folds, if one is found before
/// the observer says stop.
fn challenge(
    samples: &Samples<'_>,
    plan: &Plan,
    validation: &Validation,
    rival: Rival,
    observer: &dyn Observer,
) -> Result<Option<Trained>> {
    let is_quiet = || rival.error < QUIET * validation.score(validation.baseline().as_ref());
    let suits = validation.is_independent && is_quiet();
    let Some(units) = suits.then(|| Units::new(samples, plan)).flatten() else {
        return Ok(None);
    };
    let search = Search {
        samples,
        plan,
        validation,
        units,
        observer,
    };
    let Some(first) = search.probe(rival)? else {
        return Ok(None);
    };
    let start = first.start;
    let others = (1..validation.folds.len()).map(|fold| search.growth(fold, start));
    let mut folds = ([Ok(first)].into_iter().chain(others)).collect::<Result<Vec<_>>>()?;
    let Some(best) = search.choose_size(&mut folds)? else {
        return Ok(None);
    };
    let is_smaller = best.terms < rival.terms && !matches!(plan.budget, Budget::Best(_));
    let margin = if is_smaller { AS_GOOD } else { AS_GOOD.recip() };
    if best.error >= margin * rival.error {
        return Ok(None);
    }
    let models = folds.iter().map(|fold| &fold.models[best.step]);
    let Some(mut fit) = search.refit(models, start)? else {
        return Ok(None);
    };
    fit.assessment = validation.assess(validation.pool(best.scores).as_ref());
    Ok(Some(fit))
}

/// One size, with each fold's scores on its held-out rows and their RMSE.
struct Trial {
    step: usize,
    terms: usize,
    scores: Vec<Mat<f64>>,
    error: f64,
}

struct Search<'a> {
    samples: &'a Samples<'a>,
    plan: &'a Plan,
    validation: &'a Validation,
    units: Units,
    observer: &'a dyn Observer,
}

impl Search<'_> {
    fn growth(&self, fold: usize, start: Start) -> Result<Growth> {
        let rows = self.samples.select(&self.validation.folds[fold].train);
        Growth::new(&rows, &self.units, start, self.plan.seed ^ fold as u64)
    }

    /// The first fold's models from the better start, unless neither comes near the rival.
    fn probe(&self, rival: Rival) -> Result<Option<Growth>> {
        let narrow = (self.samples.rows().features() <= NARROW_FEATURES).then_some(Start::NARROW);
        let mut best: Option<(Trial, Growth)> = None;
        for start in narrow.into_iter().chain([Start::WIDE]) {
            let mut growth = self.growth(0, start)?;
            let trial = self.choose_size(std::slice::from_mut(&mut growth))?;
            let wins = |own: &Trial| {
                let doubt = if own.terms < rival.terms { CHANCE } else { 1.0 };
                own.error < doubt * rival.error
                    && (best.as_ref()).is_none_or(|best| CHANCE * own.error < best.0.error)
            };
            if let Some(trial) = trial.filter(wins) {
                best = Some((trial, growth));
            }
        }
        Ok(best.map(|best| best.1))
    }

    /// Grows the models of the first folds while that helps, and returns the smallest size that is
    /// as good as the best.
    fn choose_size(&self, folds: &mut [Growth]) -> Result<Option<Trial>> {
        let Validation { held_out, .. } = self.validation;
        let ranges = Vec::from_iter(self.validation.folds.iter().map(|own| own.held_out.clone()));
        let scored = held_out.select(&Vec::from_iter(0..ranges[folds.len() - 1].end));
        let (mut trials, mut least, mut idle) = (Vec::new(), f64::INFINITY, 0);
        for (step, terms) in folds[0]
            .sizes(self.plan.budget.most())
            .into_iter()
            .enumerate()
        {
            let score = |(fold, range): (&mut Growth, &std::ops::Range<usize>)| {
                let model = fold.reach(step, terms, &Quiet(self.observer))?;
                let rows = held_out.rows().slice(range.clone());
                self.units.expansion(model)?.scores(&rows)
            };
            let scores: Vec<_> = folds.par_iter_mut().zip(&ranges).map(score).collect();
            let scores = scores.into_iter().collect::<Result<Vec<_>>>()?;
            if self.observer.stop().is_some() {
                return Ok(None);
            }
            let pooled = self.validation.pool(scores.clone());
            let error = scored.score(&scored.errors(pooled.subrows(0, scored.len())));
            (self.validation).announce(self.observer, folds[0].start.name, terms, error * error);
            idle = if AS_GOOD * error < least { 0 } else { idle + 1 };
            least = least.min(error);
            trials.push(Trial {
                step,
                terms,
                scores,
                error,
            });
            // The smallest models may all fail alike on a pattern that a few more terms can follow.
            if idle >= PATIENCE && step > PATIENCE {
                break;
            }
        }
        Ok(trials
            .into_iter()
            .find(|trial| trial.error <= AS_GOOD * least))
    }

    /// Trains the best of the folds' models on all rows, and solves its weights exactly.
    fn refit<'m>(
        &self,
        models: impl Iterator<Item = &'m Terms>,
        start: Start,
    ) -> Result<Option<Trained>> {
        let all = Batch::new(self.samples, &self.units);
        let errors = models.map(|model| (all.residuals(model).norm_l2(), model));
        let Some((_, best)) = errors.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            return Ok(None);
        };
        let (model, pull) = descent::descend(
            best.clone(),
            &all,
            start.priors,
            2 * start.steps,
            self.observer,
        );
        let expansion = self.units.expansion(&model)?;
        let lambdas = std::iter::successors(Some(self.units.lambda(pull)), |own| Some(10.0 * own));
        for lambda in lambdas.take(RAISES + 1) {
            let solved =
                weights::solve(self.samples, &expansion, lambda, self.plan, self.observer)?;
            if self.observer.stop().is_some() {
                break;
            }
            if solved.certificate.status == Status::Optimal {
                let peak = growth::peak(&model, &all, start, self.plan.seed);
                let peak = Some(self.units.lambda(peak));
                return Ok(Some(solved.report(lambda, self.plan, None, peak)));
            }
        }
        Ok(None)
    }
}
