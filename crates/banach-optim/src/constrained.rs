//! λ = 0: the least penalty with zero loss, which is minimum-norm interpolation or the hard margin.
//!
//! The distance from a score to its zero set is an exact penalty: below some λ, the penalised
//! solution is the constrained one. So λ is lowered until the loss vanishes, and u/λ is then the
//! constrained problem's dual vector. Where the penalty couples the outputs, the squared distance
//! with multiplier updates does the same job. If the loss is still there when λ reaches rounding
//! level, the problem is infeasible to working precision.

use faer::{Mat, MatRef};

use crate::certificate::relative_gap;
use crate::loss::Tube;
use crate::{Certificate, Control, Loss, Problem, SolveError, Status};

/// A score may miss its zero set by this share of the targets' size, at the default tolerance.
const FEASIBILITY_SHARE: f64 = 0.01;
/// λ falls by this factor a round, from its given scale down to [`LEAST_LAMBDA`] of it.
const LAMBDA_STEP: f64 = 0.03;
const LEAST_LAMBDA: f64 = 1e-14;

/// A penalised solution, as far as the constrained problem needs to know it.
pub(crate) struct Attempt {
    pub(crate) scores: Mat<f64>,
    /// R(a).
    pub(crate) penalty: f64,
    /// A feasible dual vector.
    pub(crate) dual: Mat<f64>,
    /// What the penalty's conjugate takes off the dual value.
    pub(crate) conjugate: f64,
}

/// The distance to each score's zero set, or half its square. A "target" is an index of a set.
#[derive(Clone)]
pub(crate) struct Distance {
    sets: Vec<Tube>,
    indices: Vec<f64>,
    squared: bool,
}

impl Distance {
    pub(crate) fn new(problem: &Problem<'_>) -> Result<Self, SolveError> {
        let set = |(index, &y): (usize, &f64)| {
            let (lower, upper) = problem.loss.zero_set(y)?;
            let counts = problem.row_weight(index / problem.outputs) > 0.0;
            Some(if counts {
                Tube::new(lower, upper, 1.0, 1.0)
            } else {
                Tube::EVERYTHING
            })
        };
        let sets = problem
            .targets
            .iter()
            .enumerate()
            .map(set)
            .collect::<Option<Vec<_>>>();
        let sets = sets.ok_or(SolveError::Unsupported(
            "lambda 0 asks for zero loss, which this loss never reaches",
        ))?;
        Ok(Self {
            indices: (0..sets.len()).map(|index| index as f64).collect(),
            sets,
            squared: true,
        })
    }

    /// `original` with this loss in place of its own.
    pub(crate) fn problem(&self, original: &Problem<'_>) -> Problem<'_> {
        Problem {
            loss: self,
            targets: &self.indices,
            row_weights: None,
            outputs: original.outputs,
            bias: original.bias,
        }
    }

    fn set(&self, y: f64) -> &Tube {
        &self.sets[y as usize]
    }

    /// `term(set, entry)` for each entry of a matrix of rows × outputs.
    fn over<'a>(
        &'a self,
        entries: MatRef<'a, f64>,
        term: impl Fn(&Tube, f64) -> f64 + 'a,
    ) -> impl Iterator<Item = f64> {
        self.sets.iter().enumerate().map(move |(index, set)| {
            term(
                set,
                entries[(index / entries.ncols(), index % entries.ncols())],
            )
        })
    }
}

/// sup of s · t over the set.
fn support(set: &Tube, s: f64) -> f64 {
    if s == 0.0 {
        0.0
    } else {
        s * if s < 0.0 { set.lower } else { set.upper }
    }
}

impl Loss for Distance {
    fn value(&self, y: f64, t: f64) -> f64 {
        let distance = self.set(y).value(t);
        if self.squared {
            0.5 * distance * distance
        } else {
            distance
        }
    }

    fn slope(&self, y: f64, t: f64) -> f64 {
        self.set(y).slope(t)
            * if self.squared {
                self.set(y).value(t)
            } else {
                1.0
            }
    }

    fn curvature(&self, y: f64, t: f64) -> f64 {
        f64::from(self.squared && (t <= self.set(y).lower || t >= self.set(y).upper))
    }

    fn conjugate(&self, y: f64, s: f64) -> f64 {
        if self.squared {
            support(self.set(y), s) + 0.5 * s * s
        } else {
            self.set(y).conjugate(s)
        }
    }

    fn tube(&self, y: f64) -> Option<Tube> {
        (!self.squared).then(|| *self.set(y))
    }
}

/// A solver of the penalised problem at a given λ, which keeps its own last solution.
pub(crate) type Penalised<'a> =
    dyn FnMut(&Problem<'_>, f64, &Control<'_>) -> Result<Attempt, SolveError> + 'a;

/// Drives `penalised` until its last solution is feasible. Returns its certificate and dual vector.
pub(crate) fn solve(
    problem: &Problem<'_>,
    lambda_scale: f64,
    squared: bool,
    control: &Control<'_>,
    penalised: &mut Penalised<'_>,
) -> Result<(Certificate, Mat<f64>), SolveError> {
    let constraints = Distance {
        squared,
        ..Distance::new(problem)?
    };
    let allowed = (FEASIBILITY_SHARE * control.tolerance.min(1e-6)).max(1e-12)
        * Tube::size(&constraints.sets);
    let inner = control.with_tolerance(0.1 * control.tolerance);
    let scale = if lambda_scale > 0.0 && lambda_scale.is_finite() {
        lambda_scale
    } else {
        1.0
    };
    let (mut lambda, mut shifted, mut last_miss) =
        (LAMBDA_STEP * scale, constraints.clone(), f64::INFINITY);
    loop {
        let attempt = penalised(&shifted.problem(problem), lambda, &inner)?;
        let miss = constraints
            .over(attempt.scores.as_ref(), Tube::value)
            .fold(0.0, f64::max);
        let value = -constraints
            .over(attempt.dual.as_ref(), |set, u| support(set, -u))
            .sum::<f64>();
        let bound = ((value - attempt.conjugate) / lambda).max(0.0);
        let feasible = miss <= allowed;
        // An infeasible function can have less penalty than the bound, so the gap counts both ways.
        let gap = relative_gap(attempt.penalty.max(bound), attempt.penalty.min(bound));
        let stop = control.observer.stop().or(control
            .max_iterations
            .filter(|_| feasible)
            .map(|_| Status::IterationLimit));
        let settling = squared && miss < 0.3 * last_miss;
        if let Some(status) = stop
            .or((feasible && (gap <= control.tolerance || !settling)).then_some(Status::Stalled))
        {
            let status = if feasible && gap <= control.tolerance {
                Status::Optimal
            } else {
                status
            };
            let bound = if feasible { bound } else { 0.0 };
            return Ok((
                Certificate::new(attempt.penalty, bound, status),
                faer::Scale(lambda.recip()) * attempt.dual,
            ));
        }
        let step = if settling { 1.0 } else { LAMBDA_STEP };
        (lambda, last_miss) = (step * lambda, miss);
        if lambda < LEAST_LAMBDA * scale {
            return Err(if control.max_iterations.is_some() {
                SolveError::Stopped(Status::IterationLimit)
            } else {
                SolveError::Infeasible
            });
        }
        if squared {
            let shifts = constraints
                .over(attempt.dual.as_ref(), |_, u| step * u)
                .zip(&constraints.sets);
            shifted.sets = shifts
                .map(|(shift, set)| Tube::new(set.lower + shift, set.upper + shift, 1.0, 1.0))
                .collect();
        }
    }
}
