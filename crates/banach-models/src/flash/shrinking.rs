//! From a model to the integer model of a size: prunes it in rounds, and then trains it as rounded.

use banach_optim::{Observer, Progress};

use super::lesson::Lesson;
use super::pruning::prune;
use super::tuning::{BATCH, Schedule, tune};
use crate::error::Result;
use crate::model::integer::{Bits, Fineness, Form, Integer, Pooling};
use crate::model::{Head, Model};

/// A round of pruning takes at most this share of the bytes, and is followed by so many steps.
const ROUND_SHARE: f64 = 0.12;
const ROUND_STEPS: usize = 60;
/// About the instructions that each stored number takes.
const INSTRUCTIONS_A_NUMBER: usize = 30;
/// A usual run takes this many passes over the rows, within these bounds on its steps.
const EPOCHS: usize = 40;
const FEWEST_STEPS: usize = 1000;
const MOST_STEPS: usize = 2500;
/// The rates of training from a start, in real numbers after that, and as rounded.
pub(super) const FIRST_RATE: f32 = 0.035;
const FREE_RATE: f32 = 0.02;
const ROUNDED_RATE: f32 = 0.012;

/// A model on its way to a size. A classifier's scores are logs of odds.
#[derive(Clone)]
pub(super) struct Draft {
    pub model: Model,
    pub pooling: Option<Pooling>,
}

pub(super) struct Shrinker<'a> {
    pub lesson: &'a Lesson<'a>,
    pub bytes: usize,
    /// The most that a row may take.
    pub instructions: usize,
    pub seed: u64,
    pub observer: &'a dyn Observer,
}

impl Shrinker<'_> {
    /// A draft on the lattices of centres of so many bits.
    pub fn form(&self, draft: &Draft, bits: u32) -> Result<Form<f32>> {
        let has_axes = draft.model.expansion().map().has_axes();
        // What a term has only one of is cheap to keep finer.
        let finer = |is_single: bool| {
            if is_single { bits + 2 } else { bits }
        };
        let steps = self
            .lesson
            .errors
            .iter()
            .map(|error| error / (f64::from(2 * bits)));
        let fineness = Fineness {
            bits: Bits {
                direction: bits,
                centre: bits,
                factor: finer(!has_axes),
                weight: finer(self.lesson.errors.len() == 1 && bits != 8),
            },
            effect_steps: steps.collect(),
            shift_spread: if bits > 8 { 15 } else { 7 },
            pooling: draft.pooling,
            gain: draft.model.head().sharpness,
        };
        let mut form = Form::new(&draft.model, &fineness)?;
        form.tidy();
        Ok(form)
    }

    pub fn draft(&self, form: &Form<f32>, like: &Model) -> Result<Draft> {
        let mut model = form.restored(like)?;
        model.head = Head::new(1.0);
        Ok(Draft {
            model,
            pooling: form.pooling,
        })
    }

    pub fn size(&self, form: &Form<f32>) -> usize {
        form.rounded()
            .footprint(self.lesson.samples.classes().is_some())
            .flash
    }

    /// The steps of a usual run.
    pub fn steps(&self) -> usize {
        (EPOCHS * self.lesson.rows.len() / BATCH).clamp(FEWEST_STEPS, MOST_STEPS)
    }

    pub fn tune(&self, form: &mut Form<f32>, steps: usize, rate: f32, rounds: bool) {
        let random = &mut fastrand::Rng::with_seed(self.seed ^ self.size(form) as u64);
        tune(
            form,
            self.lesson,
            Schedule {
                steps,
                rate,
                rounds,
            },
            random,
            self.observer,
        );
    }

    /// About the bytes that a form has to lose, to be small and quick enough.
    fn excess(&self, form: &Form<f32>) -> usize {
        let slow = form.instructions().saturating_sub(self.instructions);
        (self.size(form).saturating_sub(self.bytes))
            .max((slow * form.bits.centre as usize).div_ceil(8 * INSTRUCTIONS_A_NUMBER))
    }

    /// Prunes a form to the size, with so many steps of training after each round.
    fn fit_size(&self, form: &mut Form<f32>, steps: usize) {
        let random = &mut fastrand::Rng::with_seed(self.seed);
        loop {
            let (size, excess) = (self.size(form), self.excess(form));
            if excess == 0 || (form.terms.is_empty() && form.curves.is_empty()) {
                return;
            }
            let mut progress = Progress::new("pruning", 0);
            progress.terms = Some(form.terms.len());
            self.observer.progress(&progress);
            let bytes = excess.min((ROUND_SHARE * size as f64) as usize);
            prune(form, 8 * bytes, self.lesson, random);
            // A few bytes more are no reason to shake the rest.
            let steps = if 100 * bytes > size { steps } else { 0 };
            self.tune(form, steps, FREE_RATE, false);
            form.fit_curve_bits();
        }
    }

    /// The draft, pruned if it does not fit in so many bits.
    pub fn pruned(&self, draft: &Draft, bits: u32) -> Result<Draft> {
        let mut form = self.form(draft, bits)?;
        if self.excess(&form) == 0 {
            return Ok(draft.clone());
        }
        self.fit_size(&mut form, ROUND_STEPS);
        self.draft(&form, &draft.model)
    }

    /// A draft that about fits, after so many steps in real numbers.
    pub fn trained(&self, draft: &Draft, bits: u32, steps: usize) -> Result<Draft> {
        let mut form = self.form(draft, bits)?;
        self.tune(&mut form, steps, FREE_RATE, false);
        self.draft(&form, &draft.model)
    }

    /// Rounds a draft that about fits, after so many steps with the rounding in the loop.
    pub fn rounded(&self, draft: &Draft, bits: u32, steps: usize) -> Result<(Model, Integer)> {
        let mut form = self.form(draft, bits)?;
        self.fit_size(&mut form, 0);
        self.tune(&mut form, steps, ROUNDED_RATE, true);
        self.fit_size(&mut form, 0);
        form.round();
        Ok((self.draft(&form, &draft.model)?.model, form.rounded()))
    }
}
