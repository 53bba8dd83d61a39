//! The best model of a given size: each fold trains a model, and a change is kept if the held-out
//! rows favour it. Every trial goes on from the best so far, so no training is thrown away.

use faer::Mat;
use fastrand::Rng;
use rayon::prelude::*;

use super::draft::Draft;
use super::recipe::{CAUTIONS, Recipe};
use super::split::Split;
use super::trainer::{Choice, Trainer};
use super::{distil, growth, knob, passes, start};
use crate::train::TrainError;

/// The starting widths that are tried, in distances from a row to its nearest centre.
const STARTING_WIDTHS: [f32; 2] = [0.8, 2.5];
/// How far rows are pushed, in the same distances.
const PUSH: f32 = 0.05;
/// The efforts of a first look at a starting width, and of the last stage on all rows.
const GLANCE: f64 = 0.25;
const LAST_STAGE: f64 = 2.0;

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
        let trial = Trial {
            drafts,
            risk: self.split.risk(scores.as_ref()),
            scores,
            ..*from
        };
        if knob!("V", 0.0) > 0.0 {
            let h = &self.split.held_out;
            eprintln!(
                "{stage} K={} {:?} risk {:.2} score {:.4} live {}",
                trial.terms,
                trial.recipe,
                trial.risk,
                h.score(&h.errors(trial.scores.as_ref())),
                (0..trial.drafts[0].terms())
                    .filter(|&j| trial.drafts[0].mass(j) > 0.005)
                    .count()
            );
        }
        Ok(trial)
    }

    /// The first model of this size: from the warm start, or from the better starting width.
    pub fn begin(&self, terms: usize) -> Result<Trial, TrainError> {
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
            return self.attempt("warm start", &untrained, GLANCE, |draft, rows, rng| {
                *draft = warm.clone();
                trainer.resize(draft, rows, terms, rng)
            });
        }
        if !trainer.settings.needs_width() {
            return self.attempt("placing centres", &untrained, GLANCE, |_, _, _| Ok(()));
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
        let mut best = glance(STARTING_WIDTHS[0])?;
        self.challenge(&mut best, |_| glance(STARTING_WIDTHS[1]))?;
        Ok(best)
    }

    /// Replaces `best` by its rival if that does better, and says whether it did.
    fn challenge(
        &self,
        best: &mut Trial,
        rival: impl FnOnce(&Trial) -> Result<Trial, TrainError>,
    ) -> Result<bool, TrainError> {
        if self.trainer.stop().is_some() {
            return Ok(false);
        }
        let rival = rival(best)?;
        // Chance favours whichever fits the noise, so the more cautious has the benefit of the doubt.
        let lean =
            f64::from(rival.recipe.caution - best.recipe.caution) * knob!("LEAN", 0.5) as f64;
        let wins = rival.risk
            < best.risk
                + lean
                    * self
                        .split
                        .doubt(rival.scores.as_ref(), best.scores.as_ref());
        if wins {
            *best = rival;
        }
        Ok(wins)
    }

    /// Goes on from a trial with another size or recipe.
    pub fn vary(
        &self,
        stage: &str,
        from: &Trial,
        terms: usize,
        recipe: Recipe,
    ) -> Result<Trial, TrainError> {
        let from = Trial {
            terms,
            recipe,
            ..from.clone()
        };
        self.attempt(stage, &from, 1.0, |draft, rows, rng| {
            self.trainer.resize(draft, rows, terms, rng)
        })
    }

    /// The best model of this size that the search finds, grown from `last` if there is one.
    pub fn tune(&self, terms: usize, last: Option<&Trial>) -> Result<Trial, TrainError> {
        let (trainer, settings) = (self.trainer, self.trainer.settings);
        let mut best = match last {
            Some(last) => self.vary("growing", last, terms, last.recipe)?,
            None => self.begin(terms)?,
        };
        let try_recipe = |best: &mut Trial, stage: &str, recipe: Recipe| {
            self.challenge(best, |best| self.vary(stage, best, terms, recipe))
        };
        let recipe = best.recipe;
        try_recipe(&mut best, "moving centres", recipe)?;
        // A given λ asks for its own objective, which pushed rows would change.
        if settings.lambda.is_none() && !trainer.frame.sparse {
            let push = if recipe.push > 0.0 {
                0.0
            } else {
                knob!("PUSH", PUSH) * best.spacing
            };
            try_recipe(&mut best, "widening margins", Recipe { push, ..recipe })?;
        }
        if settings.lambda.is_none() || settings.needs_width() {
            for step in [1, -1] {
                let mut next = best.recipe;
                next.caution += step;
                while CAUTIONS.contains(&next.caution)
                    && try_recipe(&mut best, "trying penalties", next)?
                {
                    next.caution += step;
                }
                // Classes are noise to a squared loss, so less caution helps regression alone.
                if best.recipe.caution != recipe.caution
                    || trainer.samples.classes().is_some() && recipe.caution <= 0
                {
                    break;
                }
            }
        }
        for _ in 0..knob!("SWAPS", 1.0) as usize {
            self.challenge(&mut best, |best| {
                self.attempt("swapping terms", best, 1.0, |draft, rows, rng| {
                    trainer.shrink(draft, rows, terms - terms.div_ceil(4), rng)?;
                    trainer.resize(draft, rows, terms, rng)
                })
            })?;
        }
        Ok(best)
    }

    /// Trains the best of a trial's models on all rows.
    pub fn refit(&self, trial: &Trial) -> Result<Choice, TrainError> {
        let trainer = self.trainer;
        let mut rng = self.rng([usize::MAX, trial.terms, 0]);
        let checked =
            rng.choose_multiple(trainer.rows.iter().copied(), trainer.rows.len().min(8192));
        let loss = |draft: &Draft| passes::loss(draft, (trainer.samples, &checked), &*trainer.loss);
        let losses = trial.drafts.iter().map(|draft| (loss(draft), draft));
        let (least, start) = losses
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap_or((0.0, &trial.drafts[0]));
        let mut draft = start.clone();
        if knob!("V", 0.0) > 1.0 { for d in &trial.drafts { let e = d.expansion()?; eprintln!("{:.2?} {:.2?}", e.feature_scales().map(|s| &s[..s.len().min(20)]), (0..d.terms()).map(|j| (d.precision(j).powf(-0.5), d.mass(j))).collect::<Vec<_>>()); } }
        let mut stop = trainer.stop();
        if stop.is_none() {
            trainer.round("training on all rows", trial.terms, || {
                trainer.resize(&mut draft, &trainer.rows, trial.terms, &mut rng)?;
                let taught = distil::lessons(trainer, trial, &mut rng)?;
                let every = taught
                    .as_ref()
                    .map(|taught| Vec::from_iter(0..taught.len()));
                let rows = match (&taught, &every) {
                    (Some(taught), Some(every)) => (taught, &every[..]),
                    _ => (trainer.samples, &trainer.rows[..]),
                };
                trainer.stage(
                    &mut draft,
                    rows,
                    trial.recipe,
                    (knob!("LAST", LAST_STAGE as f32) as f64, true),
                    &mut rng,
                );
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
