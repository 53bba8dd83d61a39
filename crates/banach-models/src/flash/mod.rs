//! The best integer model in so many bytes of flash.
//!
//! A few models are started: the ordinary fit, the same with axes for each term, a projection of the
//! inputs as they are, and additive splines. A recipe prunes one to the size and trains it as
//! rounded. `contest` tries recipes by the integer arithmetic itself, and the winner is trained again on
//! all rows. The search is local, and proves nothing.
//!
//! `pass` and `tuning` are not the engine of `free`, because they train other numbers. Those here are the
//! very ones that a device stores, counted in their lattices' steps, so that rounding can sit in the loop
//! and each can be pruned by its bits. `free` learns logarithms of widths and hierarchical coefficients
//! of curves, of which none is stored. So Adam here keeps a moment for each number, where that of `free`
//! shares one within a group, and the loss is that of a teacher's soft answers.

mod additive;
mod contest;
mod lesson;
mod pass;
mod projected;
mod pruning;
mod shaking;
mod shrinking;
mod survey;
#[cfg(test)]
mod tests;
mod tuning;

use banach_optim::{Observer, Progress};
use faer::Mat;

use crate::error::Result;
use crate::model::Model;
use crate::plan::TablePlan;
use crate::validation::{Samples, calibrate};
use lesson::Lesson;
use projected::{Outline, Scatter};
use shrinking::{Draft, Shrinker};

/// The bits that a centre's coordinate may take. The search starts from the second.
const BITS: [u32; 5] = [3, 4, 6, 8, 12];
/// The most coordinates that terms are given factors of their own on.
const MOST_AXES: usize = 64;
/// The steps in which the shapes of a projection show their worth.
const TRIAL_STEPS: usize = 500;
/// About the bytes of a projection's code and of its kernel's table.
const PROJECTION_BYTES: usize = 700;

/// The model that a search starts from.
#[derive(Clone, Copy, Debug)]
enum Source {
    Fit,
    Spline,
    Axes,
    Projected(Outline),
}

/// How a model was made, so that it can be made again from more rows.
#[derive(Clone, Copy, Debug)]
struct Recipe {
    source: Source,
    bits: u32,
    /// The share of the rows' own targets in the mix with the teacher's answers.
    own_share: f64,
    /// How far rows are disturbed as they are drawn.
    shake: f32,
    /// The length of its runs, in usual ones. At 0, the teacher is only rounded.
    length: usize,
    /// The most that a row may take.
    instructions: usize,
}

/// A model that a search made, with its squared error on each held-out row and what it was made from.
pub(crate) struct Candidate {
    pub model: Model,
    losses: Vec<f64>,
    error: f64,
    instructions: usize,
    recipe: Recipe,
    draft: Draft,
}

impl Candidate {
    /// Whether a better teacher would make much of a difference. A spline cannot follow it so closely.
    pub fn leans_on_teacher(&self) -> bool {
        self.recipe.own_share < 0.5 && !matches!(self.recipe.source, Source::Spline)
    }
}

/// A search among the models of some coded rows.
pub(crate) struct Search<'a> {
    pub samples: &'a Samples<'a>,
    /// The ordinary fit to them, or a constant where that would not help.
    pub teacher: &'a Model,
    pub plan: &'a TablePlan,
    /// The most terms of a model of another shape than that, which may be none.
    pub other_terms: usize,
    pub bytes: usize,
    pub seed: u64,
    pub observer: &'a dyn Observer,
}

/// The least flash that a model of these columns takes: that of a constant.
pub(crate) fn least_bytes(constant: &Model) -> Result<usize> {
    Ok(crate::model::Integer::new(constant, BITS[1])?
        .footprint(constant.classes().is_some())
        .flash)
}

/// Whether these columns are an image that a projection can pool.
pub(crate) fn pools(columns: &crate::model::Preprocessing) -> bool {
    columns.schema().layout.image.is_some() && projected::suits(columns)
}

/// Each row's Brier score, or its squared error in units of each target's `errors`. With no model, those
/// of the best constant.
fn losses(model: Option<&Model>, held_out: &Samples<'_>, errors: &[f64]) -> Result<Vec<f64>> {
    let (rows, outputs) = (held_out.len(), held_out.outputs());
    let due = Mat::from_fn(
        rows,
        held_out.classes().unwrap_or(outputs),
        |row, k| match held_out.classes() {
            Some(_) => f64::from(held_out.label(row) == k),
            None => held_out.targets()[row * outputs + k],
        },
    );
    let found = match model {
        Some(model) if held_out.classes().is_some() => {
            let (scores, mut model) = (model.scores_of(held_out.rows())?, model.clone());
            model.head = calibrate(held_out, scores.as_ref());
            model.probabilities(scores.as_ref())?
        }
        Some(model) => model.scores_of(held_out.rows())?,
        None => {
            let means = Vec::from_iter(due.col_iter().map(|own| held_out.mean(|row| own[row])));
            Mat::from_fn(rows, means.len(), |_, k| means[k])
        }
    };
    let unit = |k: usize| if outputs > 1 { errors[k] } else { 1.0 };
    let loss = |row: usize| {
        let each = (0..due.ncols()).map(|k| ((found[(row, k)] - due[(row, k)]) / unit(k)).powi(2));
        // A loss that is no number becomes the greatest.
        each.sum::<f64>().min(f64::MAX)
    };
    Ok((0..rows).map(loss).collect())
}

impl Search<'_> {
    fn has_teacher(&self) -> bool {
        self.teacher.expansion().terms() > 0 || !self.teacher.additive().is_empty()
    }

    fn teacher_as_draft(&self) -> Draft {
        Draft {
            model: self.teacher.clone(),
            pooling: None,
        }
    }

    fn lesson(&self, own_share: f64) -> Result<Lesson<'_>> {
        Lesson::new(self.samples, self.teacher, own_share)
    }

    fn shrinker<'s>(&'s self, lesson: &'s Lesson<'s>) -> Shrinker<'s> {
        Shrinker {
            lesson,
            bytes: self.bytes,
            instructions: usize::MAX,
            seed: self.seed,
            observer: self.observer,
        }
    }

    fn scatter(&self, lesson: &Lesson<'_>) -> Option<Scatter> {
        Scatter::new(
            self.teacher.preprocessing(),
            lesson,
            &mut fastrand::Rng::with_seed(self.seed),
        )
    }

    /// The model of one of the `sources`, after at most so many steps if it has yet to be trained.
    fn start(&self, source: Source, shrinker: &Shrinker<'_>, steps: usize) -> Result<Draft> {
        let mut draft = self.teacher_as_draft();
        if let (Source::Projected(outline), Some(scatter)) = (source, self.scatter(shrinker.lesson))
        {
            draft = Draft {
                model: scatter.start(outline, shrinker.lesson, self.teacher)?,
                pooling: Some(outline.pooling),
            };
        }
        let mut form = match source {
            Source::Fit => return Ok(draft),
            _ => shrinker.form(&draft, BITS[BITS.len() - 1])?,
        };
        if matches!(source, Source::Axes) {
            form.split_into_axes();
        }
        shrinker.tune(
            &mut form,
            steps.min(shrinker.steps()),
            shrinking::FIRST_RATE,
            false,
        );
        shrinker.draft(&form, self.teacher)
    }

    /// Tells the observer of a model's error, and returns that.
    fn announce(&self, tried: &str, model: &Model, losses: &[f64], held_out: &Samples<'_>) -> f64 {
        let (mut progress, error) = (
            Progress::new(tried, 0),
            held_out.mean(|row| losses[row]).sqrt(),
        );
        (progress.terms, progress.error) = (Some(model.expansion().terms()), Some(error));
        self.observer.progress(&progress);
        error
    }

    /// The most promising projection, by short trials.
    fn projection(&self, lesson: &Lesson<'_>, held_out: &Samples<'_>) -> Result<Option<Outline>> {
        let Some(scatter) = self.scatter(lesson).filter(|_| self.other_terms > 0) else {
            return Ok(None);
        };
        let numbers = self.bytes.saturating_sub(PROJECTION_BYTES) * 8 / BITS[1] as usize;
        let mut best: Option<(f64, Outline)> = None;
        for _ in ["poolings", "ranks"] {
            for outline in scatter.outlines(numbers, lesson, best.map(|best| best.1)) {
                let outline = Outline {
                    terms: outline.terms.min(self.other_terms),
                    ..outline
                };
                let source = Source::Projected(outline);
                let model = self
                    .start(source, &self.shrinker(lesson), TRIAL_STEPS)?
                    .model;
                let (losses, pooling) = (
                    losses(Some(&model), held_out, &lesson.errors)?,
                    outline.pooling,
                );
                let tried = format!(
                    "a trial of {} features in rank {}",
                    pooling.rows * pooling.columns,
                    outline.rank
                );
                let error = self.announce(&tried, &model, &losses, held_out);
                best = best
                    .filter(|best| best.0 <= error)
                    .or(Some((error, outline)));
            }
        }
        Ok(best.map(|best| best.1))
    }

    /// The starts that may have terms. A constant is one only if there is no other.
    fn sources(&self, lesson: &Lesson<'_>, held_out: &Samples<'_>) -> Result<Vec<Source>> {
        let terms = self.teacher.expansion();
        let mut sources = Vec::from_iter(self.has_teacher().then_some(Source::Fit));
        let is_dense = terms.map().is_plain() && terms.kernels().iter().all(|own| own.is_radial());
        if terms.terms() > 0 && is_dense && (3..=MOST_AXES).contains(&terms.features()) {
            sources.push(Source::Axes);
        }
        sources.extend(self.projection(lesson, held_out)?.map(Source::Projected));
        sources.extend(sources.is_empty().then_some(Source::Fit));
        Ok(sources)
    }

    /// What a recipe makes of a draft: the draft as pruned and trained, and its integer model, unless
    /// that breaks the bounds that its arithmetic needs.
    fn cook(
        &self,
        recipe: Recipe,
        draft: &Draft,
        lesson: &mut Lesson<'_>,
    ) -> Result<Option<(Draft, Model)>> {
        lesson.shake = recipe.shake;
        let shrinker = Shrinker {
            instructions: recipe.instructions,
            ..self.shrinker(lesson)
        };
        let (mut draft, steps) = (
            shrinker.pruned(draft, recipe.bits)?,
            recipe.length * shrinker.steps(),
        );
        if steps > 0 {
            draft = shrinker.trained(&draft, recipe.bits, steps / 2)?;
        }
        let (model, integer) = shrinker.rounded(&draft, recipe.bits, steps)?;
        let fits = integer.footprint(model.classes().is_some()).flash <= self.bytes;
        Ok(model
            .with_integer(integer)
            .ok()
            .filter(|_| fits)
            .map(|model| (draft, model)))
    }

    /// The teacher and its most bits, if it fits as it is.
    fn whole(&self, lesson: &Lesson<'_>) -> Result<Option<(Draft, u32)>> {
        let (shrinker, draft) = (self.shrinker(lesson), self.teacher_as_draft());
        for &bits in BITS[1..].iter().rev() {
            if shrinker.size(&shrinker.form(&draft, bits)?) <= self.bytes {
                return Ok(Some((draft, bits)));
            }
        }
        Ok(None)
    }

    /// What the last steps that made a model make of these rows and their teacher.
    pub fn follow(&self, winner: &Candidate) -> Result<Option<Model>> {
        let (mut recipe, mut draft) = (winner.recipe, winner.draft.clone());
        let lesson = &mut self.lesson(recipe.own_share)?;
        if recipe.length == 0 {
            match self.whole(lesson)? {
                // No rows are left to show what fewer bits would lose.
                Some(whole) if whole.1 >= recipe.bits => (draft, recipe.bits) = whole,
                _ => recipe.length = 1,
            }
        }
        Ok(self.cook(recipe, &draft, lesson)?.map(|own| own.1))
    }
}
