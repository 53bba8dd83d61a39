//! A walk over widths and down λ, which goes on only while the held-out score improves.

use banach_optim::{Observer, Penalty, Progress, Quiet};

use super::{Score, Splits, ranges};
use crate::error::{Error, Result};
use crate::plan::{Plan, Trained};
use crate::validation::smallest_adequate;

/// The most values of λ on a path, and those in its first run. Later runs add [`PATIENCE`] each.
const MAX_LAMBDAS: usize = 16;
const FIRST_LAMBDAS: usize = 4;
/// A path ends once this many values in a row have failed to lower the error by [`GAIN`] of it.
const PATIENCE: usize = 2;
const GAIN: f64 = 0.005;
/// A spline gains slowly and late, since steep steps cost the most. Its path has these in their
/// place, and it keeps the fewest hinges within [`GAIN`] of the least error.
const SPLINE_PATIENCE: usize = 3;
const SPLINE_GAIN: f64 = 0.002;
/// From this many hinges, a step costs more than all before it, and one that fails ends the path.
const MANY_HINGES: usize = 200;
/// The most halvings or doublings of the first width.
const MAX_OCTAVES: usize = 8;

/// A width, where one is being chosen, and its score at one λ.
#[derive(Clone)]
pub(super) struct Trial {
    pub(super) width: Option<f64>,
    pub(super) score: Score,
    /// The root of its held-out risk.
    error: f64,
}

pub(super) struct Search<'a> {
    pub(super) splits: Splits,
    /// The plan of the folds' fits.
    plan: Plan,
    observer: &'a dyn Observer,
    trials: Vec<Trial>,
    /// The trial of least error with its first fold's fit, which stands in if time runs out.
    pub(super) best: Option<(Trial, Trained)>,
    /// Why the first candidate that failed did so.
    pub(super) failure: Option<Error>,
}

impl<'a> Search<'a> {
    pub(super) fn new(splits: Splits, plan: Plan, observer: &'a dyn Observer) -> Self {
        Self {
            splits,
            plan,
            observer,
            trials: Vec::new(),
            best: None,
            failure: None,
        }
    }

    /// The factor from one λ to the next. A quadratic penalty acts more gently.
    pub(super) fn ratio(&self) -> f64 {
        if self.plan.penalty == Penalty::L1 {
            2.5
        } else {
            4.0
        }
    }

    /// The training rows of a fold.
    pub(super) fn rows(&self) -> usize {
        self.splits.train[0].len()
    }

    /// The smallest model that cannot be told from the best.
    pub(super) fn choice(&self) -> Option<Trial> {
        if self.plan.kernels.are_hinges() {
            let limit = (1.0 + GAIN) * self.best.as_ref()?.0.error;
            let near = self.trials.iter().filter(|trial| trial.error <= limit);
            let order = |a: &&Trial, b: &&Trial| {
                (a.score.terms.cmp(&b.score.terms)).then(a.error.total_cmp(&b.error))
            };
            return near.min_by(order).cloned();
        }
        let candidates = self
            .trials
            .iter()
            .map(|trial| (trial.score.terms, trial.score.predictions.as_ref()));
        let index = smallest_adequate(&self.splits.validation.held_out, candidates)?;
        Some(self.trials[index].clone())
    }

    /// Steps by octaves from `first` while that helps, and then tries half an octave either side.
    pub(super) fn walk_widths(&mut self, first: f64) {
        let mut best = (first, self.walk_lambdas(Some(first), None));
        let constant = self.constant_error();
        for factor in [0.5, 2.0] {
            let mut width = first;
            for _ in 0..MAX_OCTAVES {
                width *= factor;
                let error = self.walk_lambdas(Some(width), None);
                // Until something beats a constant, the pattern may be finer than any width so far.
                let nothing_yet = factor < 1.0 && best.1 >= 0.8 * constant && width > first / 16.0;
                let gained = error < (1.0 - GAIN) * best.1;
                if error < best.1 {
                    best = (width, error);
                }
                if !(gained || nothing_yet || (factor < 1.0 && best.1.is_infinite())) {
                    break;
                }
            }
            if best.0 < first {
                break;
            }
        }
        for factor in [std::f64::consts::FRAC_1_SQRT_2, std::f64::consts::SQRT_2] {
            if self.walk_lambdas(Some(factor * best.0), None) < best.1 {
                break;
            }
        }
    }

    fn constant_error(&self) -> f64 {
        let validation = &self.splits.validation;
        validation.risk(validation.baseline().as_ref()).sqrt()
    }

    /// The least error at this width, for the given λ or else from `top` down. It is infinite where
    /// no fit succeeds.
    pub(super) fn walk_lambdas(&mut self, width: Option<f64>, top: Option<f64>) -> f64 {
        let first = self.trials.len();
        if let Err(error) = self.try_lambdas(width, top) {
            self.failure.get_or_insert(error);
        }
        self.trials[first..]
            .iter()
            .map(|trial| trial.error)
            .fold(f64::INFINITY, f64::min)
    }

    fn try_lambdas(&mut self, width: Option<f64>, top: Option<f64>) -> Result<()> {
        if self.observer.stop().is_some() {
            return Ok(());
        }
        let plan = &self.plan.at_width(width)?;
        let (top, count) = match (plan.lambda.given(), top) {
            (Some(lambda), _) => (lambda, 1),
            (None, Some(top)) => (top, MAX_LAMBDAS),
            (None, None) => (
                ranges::top_lambda(&self.splits.train[0], plan, &Quiet(self.observer))?,
                MAX_LAMBDAS,
            ),
        };
        let lambdas: Vec<f64> = (0..count)
            .map(|step| top / self.ratio().powi(step as i32))
            .collect();
        let mut last = vec![None; self.splits.train.len()];
        let (mut done, mut least, mut idle) = (0, f64::INFINITY, 0);
        let (constant, rows) = (self.constant_error(), self.rows());
        let (mut patience, gain) = match plan.kernels.are_hinges() {
            true => (SPLINE_PATIENCE, SPLINE_GAIN),
            false => (PATIENCE, GAIN),
        };
        while done < count && idle < patience && self.observer.stop().is_none() {
            self.observer
                .progress(&Progress::new("choosing settings", self.trials.len()));
            let steps = (patience - idle).min(PATIENCE);
            let run = &lambdas[done..count.min(FIRST_LAMBDAS.max(done + steps))];
            for (score, fit) in
                self.splits
                    .resume(super::path, plan, run, &mut last, self.observer)?
            {
                let risk = self.splits.validation.risk(score.predictions.as_ref());
                let at = width.map_or_else(String::new, |width| format!("width {width:.3e}, "));
                let (tried, error) = (format!("{at}lambda {:.3e}", score.lambda), risk.sqrt());
                self.splits
                    .validation
                    .announce(self.observer, &tried, score.terms, risk);
                // A model as good as a constant may just be held down too hard: a rare class or
                // a fine pattern shows only late. That excuse ends once it fits the noise.
                let held_down = least >= (1.0 - GAIN) * constant
                    && error <= 1.02 * constant
                    && (plan.penalty != Penalty::L1 || 4 * score.terms < rows);
                idle = if error < (1.0 - gain) * least || held_down {
                    0
                } else {
                    idle + 1
                };
                least = least.min(error);
                if plan.kernels.are_hinges() && score.terms >= MANY_HINGES {
                    patience = 1;
                }
                let trial = Trial {
                    width,
                    score,
                    error,
                };
                if self
                    .best
                    .as_ref()
                    .is_none_or(|(best, _)| error < best.error)
                {
                    self.best = Some((trial.clone(), fit));
                }
                self.trials.push(trial);
            }
            done += run.len();
        }
        Ok(())
    }
}
