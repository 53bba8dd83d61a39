//! One fit with free centres: its descents, and its last exact step.

use std::sync::atomic::{AtomicUsize, Ordering};

use banach_kernels::Form;
use banach_optim::{Loss, Observer, Progress, Status};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::descent::descend;
use super::draft::{Draft, Radial};
use super::judge::Judge;
use super::layout::Layout;
use super::objective::{Objective, Regularisation};
use super::passes::{self, Gradient};
use super::subspace::Subspace;
use super::trends::Trend;
use super::workload::Workload;
use super::{lbfgs, peaks};
use crate::error::{Error, Result};
use crate::local::weights::{self, Atoms, Solved};
use crate::local::{Frame, Function, selection, smooth_loss};
use crate::plan::{Budget, Lambda, Plan, Trained};
use crate::validation::{Assessment, Samples};

/// The copies of a model, in single precision, that a search holds at once.
const COPIES: usize = 24;
/// The starts from which the reported peak of |η| is sought.
pub const PROBES: usize = 32;

/// The model that a search ends with, before its weights are solved exactly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    pub draft: Draft,
    pub regularisation: Regularisation,
    /// The budget that repeats the search.
    pub budget: Budget,
    pub assessment: Option<Assessment>,
    /// Where the model goes on past the training rows.
    pub trends: Vec<Trend>,
    /// Why the search ended early, if it did.
    pub stop: Option<Status>,
}

impl Choice {
    /// The fit, given its exact weights at `lambda` and the highest |η| that was found.
    pub fn report(
        self,
        solved: Solved<Function>,
        lambda: f64,
        plan: &Plan,
        peak: Option<f64>,
    ) -> Trained {
        let Solved {
            expansion: mut function,
            kept,
            certificate,
            ..
        } = solved;
        self.trends
            .iter()
            .for_each(|trend| trend.extend(&mut function));
        let Function {
            terms: expansion,
            stages,
            ..
        } = function.in_own_units();
        let mut trained = Solved {
            expansion,
            kept,
            certificate,
            dual: None,
        }
        .report(lambda, plan, self.stop, peak);
        trained.stages = stages;
        (trained.assessment, trained.plan.budget) = (self.assessment, self.budget);
        trained
    }
}

/// The rows and the plan of a fit.
pub struct Trainer<'a> {
    /// The rows as they were given, and as tiles take them.
    pub(super) given: &'a Samples<'a>,
    pub(super) samples: Samples<'a>,
    /// The rows that have weight.
    pub(super) rows: Vec<usize>,
    pub(super) plan: &'a Plan,
    /// The model with no terms.
    pub(super) empty: Draft,
    /// The kernels that a term may have. Widths that are learned start from the frame's length.
    pub(super) kernels: Vec<Radial>,
    pub(super) loss: Box<dyn Loss + Send>,
    /// A factor on the effort of every descent.
    pub effort: f64,
    observer: &'a dyn Observer,
    rounds: AtomicUsize,
}

impl Observer for Trainer<'_> {
    fn stop(&self) -> Option<Status> {
        let spent = |limit| self.rounds.load(Ordering::Relaxed) >= limit;
        let spent = self.plan.max_iterations.is_some_and(spent);
        self.observer
            .stop()
            .or(spent.then_some(Status::IterationLimit))
    }
}

impl<'a> Trainer<'a> {
    pub fn new(
        samples: &'a Samples<'a>,
        plan: &'a Plan,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        if samples.rows().features() == 0 {
            return Err(Error::Data("the rows have no features".into()));
        }
        let layout = match &plan.inputs {
            Some(inputs) => Layout::new(samples, inputs, plan),
            None => Layout {
                subspace: may_use_subspace(samples, plan)
                    .then(|| Subspace::new(samples))
                    .flatten(),
                ..Layout::default()
            },
        };
        let (given, samples) = (samples, layout.prepare(samples)?);
        let mut frame = Frame::new(&samples, plan);
        if !layout.is_plain() {
            frame.length = 1.0;
        }
        frame.origin.truncate(
            layout
                .subspace
                .as_deref()
                .map_or(usize::MAX, Subspace::rank),
        );
        let radial = |kernel: banach_kernels::Kernel| match kernel.form() {
            Form::Radial { family, width } => Some(Radial { family, width }),
            _ => None,
        };
        let trainer = Self {
            rows: samples.weighted_rows(),
            given,
            samples,
            plan,
            kernels: plan
                .kernels
                .at_width(frame.length)?
                .into_iter()
                .filter_map(radial)
                .collect(),
            loss: smooth_loss(plan, frame.spread),
            empty: Draft::new(frame, layout),
            effort: 1.0,
            observer,
            rounds: AtomicUsize::new(0),
        };
        let terms = if let (Budget::Best(_), false) = (plan.budget, plan.learns_stages()) {
            trainer.most_terms()
        } else {
            1
        };
        let advice = "ask for fewer terms, or for centres on the data";
        Error::check_memory(
            "moving the centres",
            trainer.bytes(terms),
            plan.memory,
            advice,
        )?;
        Ok(trainer)
    }

    /// The same, with the rows among the knots of a draft that another trainer made.
    pub fn reading_as(self, draft: &Draft) -> Result<Self> {
        Ok(Self {
            samples: draft.layout.prepare(self.given)?,
            ..self
        })
    }

    /// The memory for a model of this many terms: its copies, and a sketch.
    fn bytes(&self, terms: usize) -> usize {
        let record = self.samples.rows().features() + self.samples.outputs();
        terms.saturating_mul(COPIES * size_of::<f32>() * record + 100 * terms)
    }

    /// The most terms that the budget allows. More than one a row are never needed.
    pub(super) fn most_terms(&self) -> usize {
        self.plan.budget.most().min(self.rows.len())
    }

    /// The most terms that the budget and the memory allow.
    pub(super) fn affordable_terms(&self) -> usize {
        let mut fewer = std::iter::successors(Some(self.most_terms()), |most| Some(most * 7 / 8));
        fewer
            .find(|&terms| self.bytes(terms) <= self.plan.memory)
            .unwrap_or(0)
            .max(1)
    }

    /// Whether the observer or the limit on rounds has ended the search.
    pub(super) fn stop(&self) -> Option<Status> {
        Observer::stop(self)
    }

    /// Runs one round of the search, which is what the limit on iterations counts.
    pub(super) fn round<T>(&self, stage: &str, terms: usize, work: impl FnOnce() -> T) -> T {
        let mut progress = Progress::new(stage, self.rounds.load(Ordering::Relaxed));
        progress.terms = Some(terms);
        self.observer.progress(&progress);
        let result = work();
        self.rounds.fetch_add(1, Ordering::Relaxed);
        result
    }

    /// The observer itself, which hears of progress.
    pub(super) fn listener(&self) -> &dyn Observer {
        self.observer
    }

    pub(super) fn objective(&self, draft: &Draft, regularisation: Regularisation) -> Objective {
        Objective::new(self.plan, draft, regularisation, self.rows.len())
    }

    /// What a draft with these trends spends of the limit on bytes, or 0 if there is none.
    pub(super) fn bytes_of(
        &self,
        draft: &Draft,
        regularisation: Regularisation,
        trends: &[Trend],
    ) -> Result<usize> {
        let Some(size) = &self.plan.size else {
            return Ok(0);
        };
        let mut function = draft.function(&self.objective(draft, regularisation))?;
        trends.iter().for_each(|trend| trend.extend(&mut function));
        let Function { terms, stages, .. } = function.in_own_units();
        size.cost(terms, stages.unwrap_or_default())
    }

    /// The best weights for a draft's atoms.
    pub(super) fn solve(
        &self,
        draft: &Draft,
        objective: &Objective,
        observer: &dyn Observer,
    ) -> Result<Solved<Function>> {
        let samples = self.given.in_units(&draft.layout.units);
        weights::solve(
            &samples,
            &draft.function(objective)?,
            objective.lambda,
            self.plan,
            observer,
        )
    }

    /// The warm start, if there is one with any terms.
    pub(super) fn warm_start(&self) -> Option<Draft> {
        let model = self
            .plan
            .warm_start
            .as_ref()
            .filter(|model| model.terms() > 0)?;
        Some(Draft::resume(
            self.empty.frame.clone(),
            model,
            &self.kernels,
            !self.plan.kernels.are_chosen(),
        ))
    }

    /// Trains on these rows by Adam, and then by L-BFGS where that is cheap. With `alone`, nothing
    /// else is running on the other threads.
    pub(super) fn descend(
        &self,
        draft: &mut Draft,
        (samples, rows, loss): (&Samples<'_>, &[usize], &dyn Loss),
        regularisation: Regularisation,
        (effort, alone): (f64, bool),
        rng: &mut Rng,
    ) {
        let (objective, perturbation) = (
            self.objective(draft, regularisation),
            regularisation.perturbation,
        );
        let work = Workload::new(
            draft,
            (samples, rows.len()),
            effort * self.effort,
            perturbation,
        );
        let schedule = work.schedule(alone, rng.u64(..));
        let judge = Judge::new(self.plan, loss);
        descend(draft, (samples, rows), (judge, &objective), &schedule, self);
        // Full batches would undo what the perturbed rows have taught.
        if perturbation == 0.0 && draft.layout.is_plain() {
            self.polish(draft, (samples, rows, loss), &objective, work.evaluations());
        }
    }

    /// Trains on these rows by L-BFGS alone.
    pub(super) fn polish(
        &self,
        draft: &mut Draft,
        (samples, rows, loss): (&Samples<'_>, &[usize], &dyn Loss),
        objective: &Objective,
        evaluations: usize,
    ) {
        if evaluations == 0 {
            return;
        }
        let mut trial = draft.clone();
        let evaluate = |point: &[f32], out: &mut [f32]| {
            trial.parameters.values.copy_from_slice(point);
            let gradient = || passes::gradient(&trial, (samples, rows), loss, 0.0);
            let Gradient { loss, mut slopes } = self.stop().is_none().then(gradient)?;
            let priors = objective.add_priors(&trial, &mut slopes);
            out.copy_from_slice(&slopes.values);
            Some(loss + priors)
        };
        // On a thread of the pool, each of the many short passes starts without waking another.
        rayon::scope(|_| lbfgs::minimise(&mut draft.parameters.values, evaluations, evaluate));
    }

    /// Solves the weights of the chosen centres exactly, and reports the fit.
    pub(super) fn finish(&self, choice: Choice, observer: &dyn Observer) -> Result<Trained> {
        let objective = self.objective(&choice.draft, choice.regularisation);
        let (lambda, solved) = (
            objective.lambda,
            self.solve(&choice.draft, &objective, observer)?,
        );
        let (draft, rng) = (
            choice.draft.solved(&solved),
            &mut Rng::with_seed(self.plan.seed),
        );
        let heights = self.peaks(&draft, &solved, PROBES, observer, rng)?.1;
        let peak = heights
            .into_iter()
            .reduce(f64::max)
            .filter(|_| observer.stop().is_none());
        Ok(choice.report(solved, lambda, self.plan, peak))
    }

    /// Local peaks of |η| from `count` starts, with their heights.
    pub(super) fn peaks(
        &self,
        draft: &Draft,
        solved: &Solved<Function>,
        count: usize,
        observer: &dyn Observer,
        rng: &mut Rng,
    ) -> Result<(Draft, Vec<f64>)> {
        if observer.stop().is_some() || draft.coordinates() == 0 {
            return Ok((draft.select([]), Vec::new()));
        }
        let rows = (&self.samples, &Vec::from_iter(0..self.samples.len())[..]);
        let dual = match &solved.dual {
            Some(dual) => dual.clone(),
            None => {
                selection::residuals(
                    rows,
                    solved.expansion.scores(self.given.rows())?.as_ref(),
                    &*self.loss,
                )
                .0
            }
        };
        let mut probes = self.probes(draft, count, rng)?;
        let heights = peaks::climb(
            &mut probes,
            (4_000_000 / rows.1.len()).clamp(4, if draft.layout.is_plain() { 24 } else { 6 }),
            |probes| {
                Ok(observer
                    .stop()
                    .is_none()
                    .then(|| passes::dual_gradient(probes, rows, dual.as_ref())))
            },
        )?;
        Ok((probes, heights))
    }

    /// Starts for a search for peaks, at rows that the draft gets wrong.
    pub fn probes(&self, draft: &Draft, count: usize, rng: &mut Rng) -> Result<Draft> {
        let rows = self
            .sketch(draft, &self.rows, count, rng)?
            .troubled_rows(count, rng);
        Ok(self.candidates(draft, &rows, rng))
    }
}

/// Whether centres may be held to a subspace. A given λ or start asks for all of space, and a quiet
/// regression may depend on the faintest components. On fewer rows, all of space is affordable.
fn may_use_subspace(samples: &Samples<'_>, plan: &Plan) -> bool {
    let is_open =
        plan.lambda == Lambda::Chosen && plan.kernels.are_chosen() && plan.warm_start.is_none();
    is_open && samples.classes().is_some() && samples.len() >= 16 * samples.rows().features()
}
