//! When a solver stops, and who hears of its progress.

use std::time::{Duration, Instant};

use crate::Status;

/// Hears of a solver's progress, and may stop it. `()` is the observer that does neither.
pub trait Observer: Sync {
    /// Called after each round of work.
    fn progress(&self, _progress: &Progress<'_>) {}

    /// Polled often. With `Some(status)`, the solver returns its best answer so far under that status.
    fn stop(&self) -> Option<Status> {
        None
    }
}

impl Observer for () {}

/// An observer that passes on stops but no progress, for a solve inside another.
pub struct Quiet<'a>(pub &'a dyn Observer);

impl Observer for Quiet<'_> {
    fn stop(&self) -> Option<Status> {
        self.0.stop()
    }
}

/// Where a solver stands.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What it is doing, in a few words.
    pub stage: &'a str,
    /// The steps done in this stage.
    pub step: usize,
    /// The steps that the stage will take, if known.
    pub steps: Option<usize>,
    /// The terms in the current model.
    pub terms: Option<usize>,
    /// The relative duality gap, if known.
    pub gap: Option<f64>,
    /// If the stage was a trial that has just ended, its error on validation rows.
    pub error: Option<f64>,
}

impl<'a> Progress<'a> {
    /// Step `step` of `stage`, with nothing else known.
    pub fn new(stage: &'a str, step: usize) -> Self {
        Self {
            stage,
            step,
            ..Self::default()
        }
    }
}

/// An observer that also stops when time runs out.
pub struct TimeLimit<'a> {
    observer: &'a dyn Observer,
    deadline: Option<Instant>,
}

impl<'a> TimeLimit<'a> {
    /// Passes everything on to `observer`, and stops `limit` from now, if there is a limit.
    pub fn new(observer: &'a dyn Observer, limit: Option<Duration>) -> Self {
        Self {
            observer,
            deadline: limit.and_then(|limit| Instant::now().checked_add(limit)),
        }
    }
}

impl Observer for TimeLimit<'_> {
    fn progress(&self, progress: &Progress<'_>) {
        self.observer.progress(progress);
    }

    fn stop(&self) -> Option<Status> {
        let expired = || {
            self.deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
        };
        self.observer
            .stop()
            .or_else(|| expired().then_some(Status::TimeLimit))
    }
}

/// The stopping rule of a solve.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Control<'a> {
    /// The relative gap to reach.
    pub tolerance: f64,
    /// The most rounds of the solver's outer loop. `None` leaves it to the solver.
    pub max_iterations: Option<usize>,
    /// The bytes that the solver's largest matrix may take.
    pub memory: usize,
    /// Who hears of progress, and may stop the solve.
    pub observer: &'a dyn Observer,
}

impl Default for Control<'_> {
    fn default() -> Self {
        Self {
            tolerance: 1e-6,
            max_iterations: None,
            memory: usize::MAX,
            observer: &(),
        }
    }
}

impl<'a> Control<'a> {
    /// The same, with another relative gap to reach.
    #[must_use]
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The same, with a limit on rounds.
    #[must_use]
    pub fn with_max_iterations(self, max_iterations: Option<usize>) -> Self {
        Self {
            max_iterations,
            ..self
        }
    }

    /// The same, with a limit on the bytes of the solver's largest matrix.
    #[must_use]
    pub fn with_memory(self, memory: usize) -> Self {
        Self { memory, ..self }
    }

    /// The same, with an observer.
    #[must_use]
    pub fn with_observer(self, observer: &'a dyn Observer) -> Self {
        Self { observer, ..self }
    }

    /// Why a solver that has done `rounds` rounds and stands at `gap` should end, if it should.
    pub fn verdict(&self, rounds: usize, gap: f64) -> Option<Status> {
        if gap <= self.tolerance {
            return Some(Status::Optimal);
        }
        let spent = self.max_iterations.is_some_and(|limit| rounds >= limit);
        self.observer
            .stop()
            .or(spent.then_some(Status::IterationLimit))
    }
}
