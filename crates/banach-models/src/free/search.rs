//! The best model of a given size: each fold trains a model, and a change is kept if the held-out
//! rows favour it. Every trial goes on from the best so far, so no training is thrown away.

use std::cmp::Ordering;

use faer::Mat;
use fastrand::Rng;
use rayon::prelude::*;

use super::distil::Lessons;
use super::draft::Draft;
use super::recipe::{CAUTIONS, Recipe};
use super::split::Split;
use super::trainer::{Choice, Trainer};
use super::{growth, passes, start};
use crate::train::TrainError;

/// The starting widths that are tried, in distances from a row to its nearest centre.
const STARTING_WIDTHS: [f32; 2] = [0.8, 2.5];
/// How far rows are pushed, in the same distances.
const PUSH: f32 = 0.05;
/// The efforts of a first look at a starting width, and of the last stage on all rows.
const GLANCE: f64 = 0.25;
pub(super) const LAST_STAGE: f64 = 2.0;
/// The standard errors by which a trial may trail and still win, if it has under this share of the terms.
const LEAN: f64 = 0.5;
const SMALLER: f64 = 0.85;
/// In a larger model no one term matters enough for a swap to pay.
const MOST_SWAPPED: usize = 128;

/// A model for each fold, with their scores on the held-out rows.
#[derive(Clone)]
pub(super) struct Trial {
    pub drafts: Vec<Draft>,
    pub recipe: Recipe,
    /// The budget of terms.
    pub terms: usize,
    /// The distance from a row to its nearest centre at the start, in the frame's units.
    spacing: f32,
    pub scores: Mat<f64>,
    pub risk: f64,
}

impl Trial {
    /// The terms that have weight, over all folds.
    fn living(&self) -> f64 {
        self.drafts.iter().flat_map(Draft::living).count() as f64
    }
}

/// The best trial so far, and those that it has beaten.
pub(super) struct Contest {
    pub best: Trial,
    pub beaten: Vec<Trial>,
}

impl Contest {
    pub fn new(best: Trial) -> Self {
        Self {
            best,
            beaten: Vec::new(),
        }
    }
}

/// A trainer with its validation rows.
pub(super) struct Search<'a> {
    pub trainer: &'a Trainer<'a>,
    pub split: Split,
}

impl<'a> Search<'a> {
    pub fn new(trainer: &'a Trainer<'a>) -> Self {
        let split = Split::new(trainer.samples, trainer.settings);
        Self { trainer, split }
    }

    /// A generator that depends on the seed and on these labels of its use alone.
    fn rng(&self, labels: [usize; 3]) -> Rng {
        let mix = |seed, &label: &usize| Rng::with_seed(seed).u64(..) ^ label as u64;
        Rng::with_seed(labels.iter().fold(self.trainer.settings.seed, mix))
    }

    /// Trains each fold's model of `from` for a stage, after `change` has had its way with it.
    fn attempt(
        &self,
        stage: &str,
        from: &Trial,
        effort: f64,
        change: impl Fn(&mut Draft, &[usize], &mut Rng) -> Result<(), TrainError> + Sync,
    ) -> Result<Trial, TrainError> {
        let (trainer, folds) = (self.trainer, &self.split.folds);
        let train = |(fold, ((rows, held_out), draft)): (usize, (&(Vec<usize>, _), &Draft))| {
            let (mut draft, held_out): (_, &std::ops::Range<usize>) = (draft.clone(), held_out);
            let mut rng = self.rng([fold, from.terms, from.risk.to_bits() as usize]);
            change(&mut draft, rows, &mut rng)?;
            let work = (effort, folds.len() == 1);
            trainer.stage(
                &mut draft,
                (trainer.samples, rows),
                from.recipe,
                work,
                &mut rng,
            );
            let held_out = Vec::from_iter(held_out.clone());
            let scores = passes::scores(&draft, &self.split.held_out, &held_out);
            Ok((draft, scores))
        };
        let each = folds.par_iter().zip(&from.drafts).enumerate().map(train);
        let trained: Result<Vec<_>, TrainError> =
            trainer.round(stage, from.terms, || each.collect());
        let (drafts, scores): (_, Vec<_>) = trained?.into_iter().unzip();
        let scores = self.split.pool(scores);
        Ok(Trial {
            drafts,
            risk: self.split.risk(scores.as_ref()),
            scores,
            ..*from
        })
    }

    /// The first model of this size: from the warm start, or from the better starting width.
    pub fn begin(&self, terms: usize) -> Result<Contest, TrainError> {
        let trainer = self.trainer;
        let cluster = |(fold, (rows, _)): (usize, &(Vec<usize>, _))| {
            let (mut draft, mut rng) = (
                Draft::new(trainer.frame.clone()),
                self.rng([fold, terms, 0]),
            );
            let spacing = start::cluster(
                &mut draft,
                (trainer.samples, rows),
                &trainer.shapes,
                terms,
                &mut rng,
            );
            (draft, spacing)
        };
        let (drafts, spacings): (Vec<_>, Vec<_>) =
            self.split.folds.par_iter().enumerate().map(cluster).unzip();
        let untrained = Trial {
            drafts,
            recipe: Recipe::default(),
            terms,
            spacing: spacings[0],
            scores: Mat::new(),
            risk: f64::INFINITY,
        };
        if let Some(warm) = growth::warm_draft(trainer) {
            return self
                .attempt("warm start", &untrained, GLANCE, |draft, rows, rng| {
                    *draft = warm.clone();
                    trainer.resize(draft, rows, terms, rng)
                })
                .map(Contest::new);
        }
        if !trainer.settings.needs_width() {
            return self
                .attempt("placing centres", &untrained, GLANCE, |_, _, _| Ok(()))
                .map(Contest::new);
        }
        let glance = |factor: f32| {
            self.attempt("trying widths", &untrained, GLANCE, |draft, _, _| {
                let width = f64::from(factor * untrained.spacing) * draft.frame.length;
                draft
                    .shapes
                    .iter_mut()
                    .for_each(|shape| shape.width = width);
                Ok(())
            })
        };
        let mut contest = Contest::new(glance(STARTING_WIDTHS[0])?);
        self.challenge(&mut contest, |_| glance(STARTING_WIDTHS[1]))?;
        Ok(contest)
    }

    /// Enters a rival made from the best trial, and says how its risk compares if it takes over.
    fn challenge(
        &self,
        contest: &mut Contest,
        rival: impl FnOnce(&Trial) -> Result<Trial, TrainError>,
    ) -> Result<Option<Ordering>, TrainError> {
        if self.trainer.stop().is_some() {
            return Ok(None);
        }
        let best = &mut contest.best;
        let mut rival = rival(best)?;
        // Chance favours whichever fits the noise, so a much smaller model has the benefit of the doubt.
        let smaller = |a: &Trial, b: &Trial| f64::from(a.living() < SMALLER * b.living());
        let lean = LEAN * (smaller(&rival, best) - smaller(best, &rival));
        let doubt = self
            .split
            .doubt(rival.scores.as_ref(), best.scores.as_ref());
        let wins = rival.risk < best.risk + lean * doubt;
        let outcome = wins.then(|| rival.risk.total_cmp(&best.risk));
        if wins {
            std::mem::swap(best, &mut rival);
        }
        contest.beaten.push(rival);
        Ok(outcome)
    }

    /// Goes on from a trial with another size or recipe.
    pub fn vary(
        &self,
        stage: &str,
        from: &Trial,
        terms: usize,
        recipe: Recipe,
        effort: f64,
    ) -> Result<Trial, TrainError> {
        let from = Trial {
            terms,
            recipe,
            ..from.clone()
        };
        self.attempt(stage, &from, effort, |draft, rows, rng| {
            self.trainer.resize(draft, rows, terms, rng)
        })
    }

    /// The best model of this size that the search finds, grown from `last` if there is one.
    pub fn tune(&self, terms: usize, last: Option<&Trial>) -> Result<Contest, TrainError> {
        let (trainer, settings) = (self.trainer, self.trainer.settings);
        let mut contest = match last {
            Some(last) => Contest::new(self.vary("growing", last, terms, last.recipe, 1.0)?),
            None => self.begin(terms)?,
        };
        let try_recipe = |contest: &mut Contest, stage: &str, recipe: Recipe| {
            self.challenge(contest, |best| self.vary(stage, best, terms, recipe, 1.0))
        };
        let recipe = contest.best.recipe;
        try_recipe(&mut contest, "moving centres", recipe)?;
        // A given λ asks for its own objective, which pushed rows would change.
        if settings.lambda.is_none() && !trainer.frame.sparse {
            let push = if recipe.push > 0.0 {
                0.0
            } else {
                PUSH * contest.best.spacing
            };
            try_recipe(&mut contest, "widening margins", Recipe { push, ..recipe })?;
        }
        if settings.lambda.is_none() || settings.needs_width() {
            for step in [1, -1] {
                let mut next = contest.best.recipe;
                next.caution += step;
                while CAUTIONS.contains(&next.caution)
                    && try_recipe(&mut contest, "trying penalties", next)? == Some(Ordering::Less)
                {
                    next.caution += step;
                }
                // Classes are noise to a squared loss, so less caution helps regression alone.
                if contest.best.recipe.caution != recipe.caution
                    || trainer.samples.classes().is_some() && recipe.caution <= 0
                {
                    break;
                }
            }
        }
        if terms <= MOST_SWAPPED {
            self.challenge(&mut contest, |best| {
                self.attempt("swapping terms", best, 1.0, |draft, rows, rng| {
                    trainer.shrink(draft, rows, terms - terms.div_ceil(4), rng)?;
                    trainer.resize(draft, rows, terms, rng)
                })
            })?;
        }
        Ok(contest)
    }

    /// Trains the best of the winner's models on all rows.
    pub fn refit(&self, contest: &Contest) -> Result<Choice, TrainError> {
        let (trainer, trial) = (self.trainer, &contest.best);
        let mut rng = self.rng([usize::MAX, trial.terms, 0]);
        let checked =
            rng.choose_multiple(trainer.rows.iter().copied(), trainer.rows.len().min(8192));
        let loss = |draft: &Draft| passes::loss(draft, (trainer.samples, &checked), &*trainer.loss);
        let losses = trial.drafts.iter().map(|draft| (loss(draft), draft));
        let (least, start) = losses
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap_or((0.0, &trial.drafts[0]));
        let mut draft = start.clone();
        let mut stop = trainer.stop();
        if stop.is_none() {
            trainer.round("training on all rows", trial.terms, || {
                trainer.resize(&mut draft, &trainer.rows, trial.terms, &mut rng)?;
                let work = (LAST_STAGE, true);
                match Lessons::new(self, contest, &mut rng)? {
                    Some(lessons) => lessons.teach(trainer, &mut draft, trial.recipe, &mut rng),
                    None => trainer.stage(
                        &mut draft,
                        (trainer.samples, &trainer.rows),
                        trial.recipe,
                        work,
                        &mut rng,
                    ),
                }
                stop = trainer.stop();
                Ok::<_, TrainError>(())
            })?;
        }
        // A descent that is cut short has not yet cooled.
        if stop.is_some() && loss(&draft).total_cmp(&least).is_gt() {
            draft = start.clone();
        }
        Ok(Choice {
            draft,
            recipe: trial.recipe,
            terms: Some(trial.terms),
            validated: self.split.validated(trainer.samples, trial.scores.as_ref()),
            stop,
        })
    }
}
