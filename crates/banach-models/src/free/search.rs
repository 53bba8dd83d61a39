//! The search for the best model: each fold trains a model, and a change is kept if the held-out rows
//! favour it. Every trial goes on from the best so far, so no training is thrown away.

use faer::Mat;
use fastrand::Rng;
use rayon::prelude::*;

use super::distil::{Distillation, Teacher};
use super::draft::Draft;
use super::features::trimmed;
use super::objective::{Noise, Regularisation};
use super::trainer::{Choice, Trainer};
use super::{k_means, passes, trends};
use crate::error::Result;
use crate::local::selection::residuals;
use crate::local::{self, LEVELS, sizes};
use crate::plan::{Budget, Lambda};
use crate::validation::{Fold, Samples, Validation};

/// The starting widths that are tried, in distances from a row to its nearest centre.
const STARTING_WIDTHS: [f32; 2] = [0.8, 2.5];
/// How far rows are perturbed, in the same distances.
const PERTURBATION: f32 = 0.05;
/// The efforts of a first look, of a size that has only to be compared, and of the last descent.
const FIRST_EFFORT: f64 = 0.25;
const SIZE_EFFORT: f64 = 0.6;
pub(super) const LAST_EFFORT: f64 = 2.0;
/// The regularisation goes on changing while each step gains this share of the risk.
const LEVEL_GAIN: f64 = 0.02;
/// A model whose last trial gained this share of the risk is not yet overfitting.
pub(super) const HUNGRY: f64 = 0.05;

/// A model for each fold, with their out-of-fold scores.
#[derive(Clone)]
pub(super) struct Trial {
    pub drafts: Vec<Draft>,
    pub regularisation: Regularisation,
    /// The budget of terms.
    pub terms: usize,
    /// The distance from a row to its nearest centre at the start, in the frame's units.
    pub spacing: f32,
    pub scores: Mat<f64>,
    pub risk: f64,
}

/// The best trial so far, and those that it has beaten.
pub(super) struct Trials {
    pub best: Trial,
    beaten: Vec<Trial>,
}

impl Trial {
    /// The terms that do something, in the mean over the folds.
    pub fn active(&self) -> usize {
        self.drafts.iter().flat_map(Draft::active).count() / self.drafts.len()
    }
}

impl From<Trial> for Trials {
    fn from(best: Trial) -> Self {
        Self {
            best,
            beaten: Vec::new(),
        }
    }
}

/// A trainer with its validation rows.
pub(super) struct Search<'a> {
    pub trainer: &'a Trainer<'a>,
    pub validation: Validation,
    /// The held-out rows as tiles take them.
    held_out: Samples<'static>,
}

impl<'a> Search<'a> {
    pub fn new(trainer: &'a Trainer<'a>) -> Result<Self> {
        let validation = local::validation(trainer.given, trainer.plan);
        let held_out = trainer
            .empty
            .layout
            .prepare(&validation.held_out)?
            .into_owned();
        Ok(Self {
            trainer,
            validation,
            held_out,
        })
    }

    /// The whole search.
    pub fn run(&self) -> Result<Choice> {
        let trainer = self.trainer;
        if !trainer.empty.layout.is_plain() {
            return self.refit(&self.learn_stages(None)?);
        }
        if let Budget::Best(_) = trainer.plan.budget {
            return self.refit(&self.tune(trainer.most_terms(), None)?);
        }
        let sized = self.choose_size()?;
        // Starting afresh makes the model the one that asking for this size gives.
        let tuned = trainer
            .stop()
            .is_none()
            .then(|| self.tune(sized.terms, None))
            .transpose()?;
        let tuned = tuned.filter(|tuned| trainer.stop().is_none() || tuned.best.risk < sized.risk);
        self.refit(&tuned.unwrap_or_else(|| sized.into()))
    }

    /// The best model of this size that the search finds, grown from `last` if there is one.
    pub fn tune(&self, terms: usize, last: Option<&Trial>) -> Result<Trials> {
        let mut trials = match last {
            Some(last) => self
                .descend(
                    "growing",
                    &Trial {
                        terms,
                        ..last.clone()
                    },
                    1.0,
                )?
                .into(),
            None => self.initialise(terms)?,
        };
        self.compete(&mut trials, 0.0, |best| {
            self.descend("descending further", best, 1.0)
        })?;
        let before = trials.best.risk;
        self.try_adversarial_rows(&mut trials)?;
        // A classifier's λ is only ever raised, and a hungry one would lose by that.
        let is_hungry = trials.best.risk < (1.0 - HUNGRY) * before;
        if !(is_hungry && self.trainer.samples.classes().is_some()) {
            self.search_regularisation(&mut trials, 1.0, 0.0)?;
        }
        Ok(trials)
    }

    /// Doubles the terms while that helps, and returns the smallest model that is as good as the best.
    fn choose_size(&self) -> Result<Trial> {
        let trainer = self.trainer;
        let grow = |terms, last: Option<&Trial>| match last {
            None => Ok(Some(self.initialise(terms)?.best)),
            Some(_) if trainer.stop().is_some() => Ok(None),
            Some(last) => self
                .descend(
                    "growing",
                    &Trial {
                        terms,
                        ..last.clone()
                    },
                    SIZE_EFFORT,
                )
                .map(Some),
        };
        let ladder = sizes::ladder(&trainer.samples, trainer.affordable_terms());
        sizes::smallest(&self.validation, &ladder, grow, |trial| {
            trial.scores.as_ref()
        })
    }

    /// The first model of this size: from the warm start, or from k-means at the better width.
    pub fn initialise(&self, terms: usize) -> Result<Trials> {
        let (trainer, empty) = (self.trainer, &self.trainer.empty);
        let cluster = |(index, fold): (usize, &Fold)| {
            let rows = (&trainer.samples, &fold.train[..]);
            k_means::cluster(
                empty,
                rows,
                &trainer.kernels,
                terms,
                &mut self.rng([index, terms, 0]),
            )
        };
        let (drafts, spacings): (_, Vec<_>) = self
            .validation
            .folds
            .par_iter()
            .enumerate()
            .map(cluster)
            .unzip();
        let (regularisation, spacing) = (Regularisation::default(), spacings[0]);
        let mut start = Trial {
            drafts,
            regularisation,
            terms,
            spacing,
            scores: Mat::new(),
            risk: f64::INFINITY,
        };
        if let Some(warm) = trainer.warm_start() {
            start.drafts.fill(warm);
            return Ok(self.descend("the warm start", &start, FIRST_EFFORT)?.into());
        }
        let at = |factor: f32| {
            self.attempt(
                &format!("k-means, width {factor}"),
                &start,
                FIRST_EFFORT,
                |draft, _, _| {
                    let (mut draft, width) = (
                        draft.clone(),
                        f64::from(factor * spacing) * draft.frame.length,
                    );
                    if trainer.plan.kernels.are_chosen() {
                        draft
                            .kernels
                            .iter_mut()
                            .for_each(|kernel| kernel.width = width);
                    }
                    Ok(draft)
                },
            )
        };
        let mut trials = at(STARTING_WIDTHS[0])?.into();
        if trainer.plan.kernels.are_chosen() {
            self.compete(&mut trials, 0.0, |_| at(STARTING_WIDTHS[1]))?;
        }
        Ok(trials)
    }

    /// Turns the perturbation of rows on, or off if it is on.
    fn try_adversarial_rows(&self, trials: &mut Trials) -> Result<()> {
        // A given λ asks for its own objective, which perturbed rows would change.
        if self.trainer.plan.lambda == Lambda::Chosen && !self.trainer.empty.frame.sparse {
            let mut next = trials.best.clone();
            let is_on = next.regularisation.perturbation > 0.0;
            next.regularisation.perturbation = if is_on {
                0.0
            } else {
                PERTURBATION * next.spacing
            };
            self.compete(trials, 0.0, |_| {
                self.descend("adversarial rows", &next, 1.0)
            })?;
        }
        Ok(())
    }

    /// Raises λ and the priors while that helps, or else lowers them. The first rise may trail by
    /// `caution` standard errors.
    pub fn search_regularisation(
        &self,
        trials: &mut Trials,
        effort: f64,
        caution: f64,
    ) -> Result<()> {
        let (plan, first) = (self.trainer.plan, trials.best.regularisation.level);
        // Classes are noise to a squared loss, so less regularisation helps regression alone.
        let may_fall =
            self.trainer.samples.classes().is_none() || first > 0 || plan.learns_stages();
        for step in [1, -1] {
            let mut goes_on = trials.best.regularisation.level == first && (step > 0 || may_fall);
            while goes_on && plan.fixed_lambda().is_none() {
                let mut next = trials.best.clone();
                next.regularisation.level += step;
                let level = next.regularisation.level;
                if LEVELS.contains(&level) {
                    let margin = if level == first + 1 { caution } else { 0.0 };
                    self.compete(trials, margin, |_| {
                        self.descend(&format!("regularisation {level}"), &next, effort)
                    })?;
                }
                goes_on = trials.best.risk < (1.0 - LEVEL_GAIN) * next.risk;
            }
        }
        Ok(())
    }

    /// Trains the best of the winner's models on all rows.
    pub fn refit(&self, trials: &Trials) -> Result<Choice> {
        let (trainer, trial) = (self.trainer, &trials.best);
        let rng = &mut self.rng([usize::MAX, trial.terms, 0]);
        let checked =
            rng.choose_multiple(trainer.rows.iter().copied(), trainer.rows.len().min(8192));
        let loss = |draft: &Draft| {
            passes::gradient(draft, (&trainer.samples, &checked), &*trainer.loss, 0.0).loss
        };
        let losses = trial.drafts.iter().map(|draft| (loss(draft), draft));
        let (least, start) = losses
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap_or((0.0, &trial.drafts[0]));
        let (mut draft, mut stop) = (start.clone(), trainer.stop());
        if stop.is_none() {
            stop = trainer.round("training on all rows", trial.terms, || -> Result<_> {
                draft = match start.layout.is_plain() {
                    true => trainer.resize(start, &trainer.rows, trial.terms, rng)?,
                    false => trimmed(start),
                };
                let distilled = Distillation::new(trainer, &self.teachers(trials), rng)?;
                let rows = distilled.as_ref().map_or(
                    (&trainer.samples, &trainer.rows[..], &*trainer.loss as _),
                    Distillation::rows,
                );
                trainer.descend(
                    &mut draft,
                    rows,
                    trial.regularisation,
                    (LAST_EFFORT, true),
                    rng,
                );
                Ok(trainer.stop())
            })?;
        }
        // A descent that is cut short has not yet cooled.
        if stop.is_some() && loss(&draft).total_cmp(&least).is_gt() {
            draft = start.clone();
        }
        let mut trends = trends::find(&draft, &trainer.samples, &checked)?;
        if let Some(size) = &trainer.plan.size {
            // The trial itself was within the limit, unless only a constant is.
            let constant = Draft::new(start.frame.clone(), start.layout.clone());
            for smaller in [trimmed(start), constant] {
                if trainer.bytes_of(&draft, trial.regularisation, &trends)? > size.bytes {
                    (draft, trends) = (smaller, Vec::new());
                }
            }
        }
        Ok(Choice {
            trends,
            draft,
            regularisation: trial.regularisation,
            budget: if trainer.plan.inputs.is_some() {
                trainer.plan.budget
            } else {
                Budget::Best(trial.terms)
            },
            assessment: self.validation.assess(trial.scores.as_ref()),
            stop,
        })
    }

    fn teachers<'t>(&self, trials: &'t Trials) -> Vec<Teacher<'t>> {
        let best = &trials.best;
        // Perturbation wins where rows have little noise, and then all rows know more than one fold.
        if !best.drafts[0].layout.is_plain()
            || best.drafts.len() == 1 && best.regularisation.perturbation > 0.0
        {
            return Vec::new();
        }
        let all = [best].into_iter().chain(&trials.beaten);
        Teacher::select(
            &self.validation,
            all.map(|trial| (&trial.drafts[..], &trial.scores)),
        )
    }

    /// A generator that depends on the seed and on these labels of its use alone.
    pub fn rng(&self, labels: [usize; 3]) -> Rng {
        let mix = |seed, &label: &usize| Rng::with_seed(seed).u64(..) ^ label as u64;
        Rng::with_seed(labels.iter().fold(self.trainer.plan.seed, mix))
    }

    /// Goes on from a trial, with new terms in place of dead ones, up to its budget.
    pub fn descend(&self, step: &str, from: &Trial, effort: f64) -> Result<Trial> {
        self.attempt(step, from, effort, |draft, rows, rng| {
            self.trainer.resize(draft, rows, from.terms, rng)
        })
    }

    /// Trains what `change` makes of each fold's model, and scores the results.
    pub fn attempt(
        &self,
        step: &str,
        from: &Trial,
        effort: f64,
        change: impl Fn(&Draft, &[usize], &mut Rng) -> Result<Draft> + Sync,
    ) -> Result<Trial> {
        let (trainer, folds, held_out) = (self.trainer, &self.validation.folds, &self.held_out);
        let train = |(index, (fold, draft)): (usize, (&Fold, &Draft))| {
            let rng = &mut self.rng([index, from.terms, from.risk.to_bits() as usize]);
            let mut draft = change(draft, &fold.train, rng)?;
            let rows = (&trainer.samples, &fold.train[..], &*trainer.loss as _);
            trainer.descend(
                &mut draft,
                rows,
                from.regularisation,
                (effort, folds.len() == 1),
                rng,
            );
            let scores = passes::scores(&draft, held_out, &Vec::from_iter(fold.held_out.clone()));
            Ok((draft, scores))
        };
        let each = folds.par_iter().zip(&from.drafts).enumerate().map(train);
        let (drafts, scores): (Vec<_>, Vec<_>) =
            trainer.round(step, from.terms, || each.collect::<Result<_>>())?;
        let mut scores = self.validation.pool(scores);
        let regularisation = Regularisation {
            noise: self.noise(scores.as_ref()),
            ..from.regularisation
        };
        for (scores, unit) in scores.col_iter_mut().zip(&trainer.empty.layout.units) {
            scores.iter_mut().for_each(|score| *score *= unit);
        }
        let risk = self.validation.risk(scores.as_ref());
        self.validation
            .announce(trainer.listener(), step, from.terms, risk);
        Ok(Trial {
            drafts,
            risk,
            scores,
            regularisation,
            ..*from
        })
    }

    /// What these out-of-fold scores, in the trainer's units, leave unexplained.
    pub fn noise(&self, scores: faer::MatRef<'_, f64>) -> Noise {
        /// Single precision itself is noisier than this.
        const LEAST: f64 = 1e-4;
        let (frame, rows) = (&self.trainer.empty.frame, Vec::from_iter(0..scores.nrows()));
        let (dual, curvatures) = residuals((&self.held_out, &rows), scores, &*self.trainer.loss);
        // Given validation rows carry no weights of their own.
        let mean_weight = |of: &Samples<'_>| of.mean(|row| of.weight(row).recip()).recip();
        let unit = frame.spread / frame.loss * mean_weight(&self.trainer.samples)
            / mean_weight(&self.held_out);
        let slope =
            (unit * dual.norm_l2() / (self.held_out.targets().len() as f64).sqrt()).max(LEAST);
        let curvature = unit * frame.spread * curvatures.iter().sum::<f64>() / rows.len() as f64;
        Noise {
            slope: slope as f32,
            dispersion: (slope * slope / curvature).min(4.0) as f32,
        }
    }

    /// Enters a rival made from the best trial, which takes over unless it trails by `margin`
    /// standard errors.
    fn compete(
        &self,
        trials: &mut Trials,
        margin: f64,
        rival: impl FnOnce(&Trial) -> Result<Trial>,
    ) -> Result<()> {
        if self.trainer.stop().is_none() {
            let (mut rival, best) = (rival(&trials.best)?, &mut trials.best);
            let doubt = self
                .validation
                .standard_error(rival.scores.as_ref(), best.scores.as_ref());
            if rival.risk < best.risk + (margin * doubt).max(0.0) {
                std::mem::swap(best, &mut rival);
            }
            trials.beaten.push(rival);
        }
        Ok(())
    }
}
