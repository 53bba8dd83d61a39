//! A walk over widths and down λ, which goes on only while the held-out score improves.

use banach_optim::{Observer, Penalty, Progress};

use super::{CrossValidation, Score, ranges, smallest_adequate};
use crate::gtv::Quiet;
use crate::train::{Settings, TrainError, Trained};

/// The most values of λ on a path, and those in its first run. Later runs add [`PATIENCE`] each.
const MAX_LAMBDAS: usize = 16;
const FIRST_LAMBDAS: usize = 4;
/// A path ends once this many values in a row have failed to lower the error by [`GAIN`] of it.
const PATIENCE: usize = 2;
const GAIN: f64 = 0.005;
/// The most halvings or doublings of the first width.
const MAX_OCTAVES: usize = 8;

/// A width, where one is being chosen, and its score at one λ.
#[derive(Clone)]
pub(super) struct Trial {
    pub(super) width: Option<f64>,
    pub(super) score: Score,
}

pub(super) struct Search<'a> {
    pub(super) validation: CrossValidation,
    /// The settings of the folds' fits.
    settings: Settings,
    observer: &'a dyn Observer,
    trials: Vec<Trial>,
    /// The trial of least error with its first fold's fit, which stands in if time runs out.
    pub(super) best: Option<(Trial, Trained)>,
    /// Why the first candidate that failed did so.
    pub(super) failure: Option<TrainError>,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        validation: CrossValidation,
        settings: Settings,
        observer: &'a dyn Observer,
    ) -> Self {
        Self {
            validation,
            settings,
            observer,
            trials: Vec::new(),
            best: None,
            failure: None,
        }
    }

    /// The factor from one λ to the next. A quadratic penalty acts more gently.
    pub(super) fn ratio(&self) -> f64 {
        if self.settings.penalty == Penalty::L1 {
            2.5
        } else {
            4.0
        }
    }

    /// The error rate or the RMSE.
    fn error(&self, score: &Score) -> f64 {
        if self.validation.held_out().classes().is_some() {
            1.0 - score.score
        } else {
            score.score
        }
    }

    /// The smallest model that cannot be told from the best.
    pub(super) fn choice(&self) -> Option<Trial> {
        let candidates: Vec<_> = self
            .trials
            .iter()
            .map(|trial| (trial.score.terms, &trial.score.errors[..]))
            .collect();
        smallest_adequate(self.validation.held_out(), &candidates)
            .map(|index| self.trials[index].clone())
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
        let held_out = self.validation.held_out();
        let score = ranges::constant_score(held_out, held_out);
        if held_out.classes().is_some() {
            1.0 - score
        } else {
            score
        }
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
            .map(|trial| self.error(&trial.score))
            .fold(f64::INFINITY, f64::min)
    }

    fn try_lambdas(&mut self, width: Option<f64>, top: Option<f64>) -> Result<(), TrainError> {
        if self.observer.stop().is_some() {
            return Ok(());
        }
        let widths = width.map_or_else(|| self.settings.widths.clone(), |width| vec![width]);
        let settings = &Settings {
            widths,
            ..self.settings.clone()
        };
        let (top, count) = match (settings.lambda, top) {
            (Some(lambda), _) => (lambda, 1),
            (None, Some(top)) => (top, MAX_LAMBDAS),
            (None, None) => (
                ranges::top_lambda(
                    &self.validation.splits[0].0,
                    settings,
                    &Quiet(self.observer),
                )?,
                MAX_LAMBDAS,
            ),
        };
        let lambdas: Vec<f64> = (0..count)
            .map(|step| top / self.ratio().powi(step as i32))
            .collect();
        let mut last = vec![None; self.validation.splits.len()];
        let (mut done, mut least, mut idle) = (0, f64::INFINITY, 0);
        let (constant, rows) = (self.constant_error(), self.validation.splits[0].0.len());
        while done < count && idle < PATIENCE && self.observer.stop().is_none() {
            self.observer
                .progress(&Progress::new("choosing settings", self.trials.len()));
            let run = &lambdas[done..count.min(FIRST_LAMBDAS.max(done + PATIENCE - idle))];
            for (score, fit) in self
                .validation
                .resume(settings, run, &mut last, self.observer)?
            {
                let error = self.error(&score);
                // A model as good as a constant may just be held down too hard: a rare class or
                // a fine pattern shows only late. That excuse ends once it fits the noise.
                let held_down = least >= (1.0 - GAIN) * constant
                    && error <= 1.02 * constant
                    && (settings.penalty != Penalty::L1 || 4 * score.terms < rows);
                idle = if error < (1.0 - GAIN) * least || held_down {
                    0
                } else {
                    idle + 1
                };
                least = least.min(error);
                let trial = Trial { width, score };
                if self
                    .best
                    .as_ref()
                    .is_none_or(|(best, _)| error < self.error(&best.score))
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
