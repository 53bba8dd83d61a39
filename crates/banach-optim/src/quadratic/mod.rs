//! A quadratic penalty: minimise Σᵢ wᵢ ℓ(yᵢ, b + (Qα)ᵢ) + λ αᵀQα.
//!
//! With Q = K this is the RKHS penalty, and with Q = Φ Φᵀ it is ‖a‖₂². The dual vector is u = 2λα,
//! and its value is −Σᵢ wᵢ ℓ*(yᵢ, −uᵢ/wᵢ) − uᵀQu/(4λ). A differentiable loss takes Newton's method.
//! A piecewise-linear one takes SMO while that is fast, and then the method of multipliers, whose
//! Newton steps do not mind an ill-conditioned Q. All stop on the duality gap, and
//! an interior-point method takes over where they stall. On many rows, [`krylov`] and [`support`]
//! come first, since they neither factor Q nor form it.

mod gram;
mod krylov;
mod multipliers;
mod newton;
mod newton_system;
mod rescue;
mod run;
mod smo;
mod support;

use faer::{Mat, MatRef};

pub use gram::{FeatureGram, Gram};

use crate::centring::Centred;
use crate::constrained::{self, Attempt};
use crate::duality::admissible;
use crate::{Certificate, Control, Problem, SolveError, Status, best_constant, dense};
use krylov::Krylov;
use newton_system::Factorisation;
use run::{Iterate, Run};
use support::Support;

/// From this many rows, it pays to avoid forming or factoring the whole of Q.
const MANY_ROWS: usize = 1024;

/// The work that serves again at another λ, or for another output.
#[derive(Default)]
struct Kept {
    factorisation: Factorisation,
    krylov: Option<Krylov>,
    support: Support,
}

/// α and b.
type Start = (Mat<f64>, Vec<f64>);

/// The coefficients of f = b + Qα, with the dual vector that proves how good they are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QuadraticSolution {
    /// α, rows × outputs. It is exactly zero off the support vectors. For a [`FeatureGram`],
    /// take the function from [`FeatureGram::function`], which keeps digits that Φᵀα would lose.
    pub coefficients: Mat<f64>,
    /// One an output, and 0 for a problem with no bias.
    pub bias: Vec<f64>,
    /// The feasible dual vector u, rows × outputs, divided by λ where λ is 0.
    pub dual: Mat<f64>,
    /// The objective, and the value of `dual`.
    pub certificate: Certificate,
    /// The weights of Φ's columns, where Q = Φ Φᵀ.
    weights: Option<Mat<f64>>,
}

/// b + Qα, or b + Φa where the weights a are given.
struct Function {
    alpha: Mat<f64>,
    weights: Option<Mat<f64>>,
    bias: Vec<f64>,
}

impl Function {
    fn new(gram: &dyn Gram, iterate: &Iterate) -> Self {
        let weights = |factor| dense::transposed_times(factor, iterate.alpha.as_ref());
        Self {
            alpha: iterate.alpha.clone(),
            weights: gram.factor().map(weights),
            bias: iterate.bias.clone(),
        }
    }

    fn of(solution: &QuadraticSolution) -> Self {
        Self {
            alpha: solution.coefficients.clone(),
            weights: solution.weights.clone(),
            bias: solution.bias.clone(),
        }
    }

    /// The scores and the penalty, from scratch.
    fn evaluate(&self, gram: &dyn Gram) -> (Mat<f64>, f64) {
        let Some((factor, weights)) = gram.factor().zip(self.weights.as_ref()) else {
            let iterate = Iterate::new(gram, self.alpha.clone(), self.bias.clone());
            return (iterate.scores(), iterate.penalty());
        };
        let image = dense::times(factor, weights.as_ref());
        let scores = Mat::from_fn(image.nrows(), image.ncols(), |i, c| {
            image[(i, c)] + self.bias[c]
        });
        (scores, weights.squared_norm_l2())
    }
}

/// uᵀQu from scratch.
fn energy(gram: &dyn Gram, dual: MatRef<'_, f64>) -> f64 {
    match gram.factor() {
        Some(factor) => dense::transposed_times(factor, dual).squared_norm_l2(),
        None => Iterate::new(gram, dual.to_owned(), Vec::new()).penalty(),
    }
}

/// The mean of Q's diagonal, from a few rows.
fn typical_entry(gram: &dyn Gram) -> f64 {
    let sample: Vec<usize> = (0..gram.rows()).step_by(gram.rows().div_ceil(64)).collect();
    (gram.block(&sample).diagonal().column_vector().sum() / sample.len() as f64).max(dense::TINY)
}

/// Minimises Σᵢ wᵢ ℓ(yᵢ, b + (Qα)ᵢ) + λ αᵀQα. At λ = 0 the result is the least αᵀQα with zero loss.
pub fn solve_quadratic(
    problem: &Problem<'_>,
    gram: &dyn Gram,
    lambda: f64,
    start: Option<&QuadraticSolution>,
    control: &Control<'_>,
) -> Result<QuadraticSolution, SolveError> {
    solve_keeping(problem, gram, lambda, start, control, &mut Kept::default())
}

/// [`solve_quadratic`] at one λ after another. Each solve starts from the last, and reuses its work.
pub struct QuadraticPath<'a> {
    problem: Problem<'a>,
    gram: &'a dyn Gram,
    last: Option<QuadraticSolution>,
    kept: Kept,
}

impl<'a> QuadraticPath<'a> {
    /// A path with no solve yet.
    pub fn new(problem: &Problem<'a>, gram: &'a dyn Gram) -> Self {
        Self {
            problem: *problem,
            gram,
            last: None,
            kept: Kept::default(),
        }
    }

    /// The solution at the next λ. Falling values are the quickest.
    pub fn solve(
        &mut self,
        lambda: f64,
        control: &Control<'_>,
    ) -> Result<&QuadraticSolution, SolveError> {
        let (start, kept) = (self.last.as_ref(), &mut self.kept);
        let found = solve_keeping(&self.problem, self.gram, lambda, start, control, kept);
        self.kept.factorisation = Factorisation::default();
        Ok(self.last.insert(found?))
    }
}

fn solve_keeping(
    problem: &Problem<'_>,
    gram: &dyn Gram,
    lambda: f64,
    start: Option<&QuadraticSolution>,
    control: &Control<'_>,
    kept: &mut Kept,
) -> Result<QuadraticSolution, SolveError> {
    SolveError::check_lambda(lambda)?;
    SolveError::check_shape("rows in the Gram matrix", problem.rows(), gram.rows())?;
    let start = start.map(|start| (start.coefficients.clone(), start.bias.clone()));
    if let Some((alpha, bias)) = &start {
        SolveError::check_shape("rows in the start", problem.rows(), alpha.nrows())?;
        SolveError::check_shape("outputs in the start", problem.outputs, alpha.ncols())?;
        SolveError::check_shape("starting biases", problem.outputs, bias.len())?;
    }
    if !typical_entry(gram).is_finite() {
        return Err(SolveError::Overflow);
    }
    let Some(centred) = Centred::of(problem) else {
        return solve_centred(problem, gram, lambda, start, control, kept);
    };
    let start = start.map(|(alpha, bias)| (alpha, centred.lowered(&bias)));
    let mut found = solve_centred(
        &centred.problem(problem),
        gram,
        lambda,
        start,
        control,
        kept,
    )?;
    let scores = Some(Function::of(&found).evaluate(gram).0)
        .filter(|scores| lambda > 0.0 && scores.is_all_finite());
    let shifts = found
        .weights
        .as_ref()
        .map_or_else(Vec::new, |weights| gram::shifts(gram.means(), weights));
    centred.restore(
        problem,
        (&mut found.bias, &mut found.certificate),
        scores,
        &shifts,
        control.tolerance,
    )?;
    Ok(found)
}

fn solve_centred(
    problem: &Problem<'_>,
    gram: &dyn Gram,
    lambda: f64,
    start: Option<Start>,
    control: &Control<'_>,
    kept: &mut Kept,
) -> Result<QuadraticSolution, SolveError> {
    if lambda > 0.0 && Krylov::suits(problem, gram) {
        let mut run = Run::new(*problem, gram, lambda, *control, best_constant(problem)?);
        let constant = run.best.clone();
        kept.krylov = kept.krylov.take().or_else(|| Krylov::new(&run));
        if let Some(space) = &mut kept.krylov
            && space.offer(&mut run).is_some()
            && let Some(status) = run.end_round().filter(|&end| end != Status::IterationLimit)
        {
            return finish(&run, constant, status);
        }
    }
    if problem.outputs == 1 || problem.loss.couples_outputs() {
        return solve_together(problem, gram, lambda, start, control, kept);
    }
    let mut parts = Vec::new();
    for c in 0..problem.outputs {
        let own_start =
            (start.as_ref()).map(|(alpha, bias)| (alpha.subcols(c, 1).to_owned(), vec![bias[c]]));
        let targets = problem.targets_of(c);
        parts.push(solve_together(
            &problem.with_targets(&targets, 1),
            gram,
            lambda,
            own_start,
            control,
            kept,
        )?);
    }
    let weights: Option<Vec<&Mat<f64>>> = parts.iter().map(|part| part.weights.as_ref()).collect();
    Ok(QuadraticSolution {
        weights: weights
            .map(|each| Mat::from_fn(each[0].nrows(), each.len(), |j, c| each[c][(j, 0)])),
        coefficients: Mat::from_fn(problem.rows(), parts.len(), |i, c| {
            parts[c].coefficients[(i, 0)]
        }),
        bias: parts.iter().map(|part| part.bias[0]).collect(),
        dual: Mat::from_fn(problem.rows(), parts.len(), |i, c| parts[c].dual[(i, 0)]),
        certificate: Certificate::sum(
            &parts
                .iter()
                .map(|part| part.certificate)
                .collect::<Vec<_>>(),
            control.tolerance,
        )?,
    })
}

fn solve_together(
    problem: &Problem<'_>,
    gram: &dyn Gram,
    lambda: f64,
    start: Option<Start>,
    control: &Control<'_>,
    kept: &mut Kept,
) -> Result<QuadraticSolution, SolveError> {
    if lambda == 0.0 {
        return solve_constrained(problem, gram, control, kept);
    }
    let mut run = Run::new(*problem, gram, lambda, *control, best_constant(problem)?);
    let constant = run.best.clone();
    let (alpha, bias) =
        start.unwrap_or_else(|| (constant.1.alpha.clone(), constant.1.bias.clone()));
    let start = (
        alpha,
        if problem.bias {
            bias
        } else {
            vec![0.0; problem.outputs]
        },
    );
    if let Some(status) = kept.support.run(&mut run, &start)? {
        return finish(&run, constant, status);
    }
    kept.support = Support::default();
    gram.prepare(control.observer);
    let first = match run.best.0 < constant.0 {
        true => run.best.1.clone(),
        false => Iterate::new(gram, start.0, start.1),
    };
    run.offer_function(&first);
    let status = if let Some(status) = control.observer.stop() {
        status
    } else if problem.is_piecewise_linear() {
        let dual = faer::Scale(2.0 * lambda) * &first.alpha;
        let mut iterate = run.offer_dual(dual.as_ref(), &first.bias);
        match smo::run(&mut run, &mut iterate) {
            Some(status) => status,
            None => multipliers::run(&mut run, iterate, &mut kept.factorisation)?,
        }
    } else {
        newton::run(&mut run, first, &mut kept.factorisation)?
    };
    finish(&run, constant, status)
}

/// Evaluates the run's best function and dual vector from scratch, and mends them if they fall short.
fn finish(
    run: &Run<'_>,
    constant: (f64, Iterate),
    status: Status,
) -> Result<QuadraticSolution, SolveError> {
    let Run {
        problem,
        gram,
        lambda,
        control,
        ..
    } = run;
    let valued = |function: Function| {
        let (scores, penalty) = function.evaluate(*gram);
        (
            problem.total_loss(scores.as_ref()) + lambda * penalty,
            function,
        )
    };
    let proved = |dual: Mat<f64>| {
        (
            run.bound(dual.as_ref(), energy(*gram, dual.as_ref()))
                .max(0.0),
            dual,
        )
    };
    let mut best = valued(Function::new(*gram, &run.best.1));
    let mut proof = proved(admissible(problem, run.proof.1.as_ref()));
    if !best.0.is_finite() && control.observer.stop().is_some() {
        // The products were cut short, so the run's own values stand.
        (best.0, proof.0) = (run.best.0, run.proof.0);
    }
    if best.0.is_nan() || constant.0 < best.0 {
        best = (constant.0, Function::new(*gram, &constant.1));
    }
    let judge = |objective, bound| {
        let status = control.observer.stop().unwrap_or(status);
        Certificate::judged(objective, bound, status, control.tolerance)
    };
    if judge(best.0, proof.0)?.status == Status::Stalled
        && let Some((function, dual)) = rescue::solve(problem, *gram, *lambda, &best.1, control)
    {
        proof = Some(proved(dual))
            .filter(|new| new.0 > proof.0)
            .unwrap_or(proof);
        // The first function has exact zeros, so it stays if it is good enough.
        if judge(best.0, proof.0)?.status != Status::Optimal {
            best = Some(valued(function))
                .filter(|new| new.0 < best.0)
                .unwrap_or(best);
        }
    }
    if !(best.1.weights.as_ref()).is_none_or(|weights| weights.is_all_finite()) {
        return Err(SolveError::Overflow);
    }
    Ok(QuadraticSolution {
        certificate: judge(best.0, proof.0)?,
        coefficients: best.1.alpha,
        weights: best.1.weights,
        bias: best.1.bias,
        dual: proof.1,
    })
}

fn solve_constrained(
    problem: &Problem<'_>,
    gram: &dyn Gram,
    control: &Control<'_>,
    kept: &mut Kept,
) -> Result<QuadraticSolution, SolveError> {
    let mut last: Option<QuadraticSolution> = None;
    let (certificate, dual) = constrained::solve(
        problem,
        typical_entry(gram),
        false,
        control,
        &mut |problem, lambda, control| {
            let start = (last.as_ref()).map(|last| (last.coefficients.clone(), last.bias.clone()));
            let solution = solve_together(problem, gram, lambda, start, control, kept)?;
            let ((scores, penalty), dual) = (
                Function::of(&solution).evaluate(gram),
                solution.dual.clone(),
            );
            let conjugate = energy(gram, dual.as_ref()) / (4.0 * lambda);
            if let Some(status) = control.observer.stop().filter(|_| !penalty.is_finite()) {
                return Err(SolveError::Stopped(status));
            }
            last = Some(solution);
            Ok(Attempt {
                scores,
                penalty,
                dual,
                conjugate,
            })
        },
    )?;
    Ok(QuadraticSolution {
        certificate,
        dual,
        ..last.ok_or(SolveError::Infeasible)?
    })
}
