//! A quadratic penalty: minimise Σᵢ wᵢ ℓ(yᵢ, b + (Qα)ᵢ) + λ αᵀQα.
//!
//! With Q = K this is the RKHS penalty, and with Q = Φ Φᵀ it is ‖a‖₂². The dual vector is u = 2λα,
//! and its value is −Σᵢ wᵢ ℓ*(yᵢ, −uᵢ/wᵢ) − uᵀQu/(4λ). A differentiable loss takes Newton's method.
//! A piecewise-linear one takes SMO while that is fast, and then the method of multipliers, whose
//! Newton steps do not mind an ill-conditioned Q. All stop on the duality gap.

mod gram;
mod multipliers;
mod newton;
mod newton_system;
mod smo;

use faer::{Mat, MatRef};

pub use gram::{FeatureGram, Gram};

use crate::certificate::relative_gap;
use crate::constrained::{self, Attempt};
use crate::duality::{admissible, dual_value};
use crate::{Certificate, Control, Problem, Progress, SolveError, Status, dense};
use newton_system::Factorisation;

/// The coefficients of f = b + Qα, with the dual vector that proves how good they are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QuadraticSolution {
    /// α, rows × outputs. It is exactly zero off the support vectors.
    pub coefficients: Mat<f64>,
    /// One an output, and 0 for a problem with no bias.
    pub bias: Vec<f64>,
    /// The feasible dual vector u, rows × outputs, divided by λ where λ is 0.
    pub dual: Mat<f64>,
    /// The objective, and the value of `dual`.
    pub certificate: Certificate,
}

/// α and b, with Qα.
#[derive(Clone)]
struct Iterate {
    alpha: Mat<f64>,
    image: Mat<f64>,
    bias: Vec<f64>,
}

impl Iterate {
    fn new(gram: &dyn Gram, alpha: Mat<f64>, bias: Vec<f64>) -> Self {
        Self {
            image: gram.times(alpha.as_ref()),
            alpha,
            bias,
        }
    }

    fn scores(&self) -> Mat<f64> {
        Mat::from_fn(self.image.nrows(), self.image.ncols(), |i, c| {
            self.image[(i, c)] + self.bias[c]
        })
    }

    fn penalty(&self) -> f64 {
        dense::inner(self.alpha.as_ref(), self.image.as_ref()).max(0.0)
    }
}

/// One solve, with the best function and the best dual vector that it has seen.
struct Run<'a> {
    problem: Problem<'a>,
    gram: &'a dyn Gram,
    lambda: f64,
    control: Control<'a>,
    rounds: usize,
    best: Option<(f64, Iterate)>,
    proof: (f64, Mat<f64>),
}

impl Run<'_> {
    fn objective(&self, iterate: &Iterate) -> f64 {
        self.problem.total_loss(iterate.scores().as_ref()) + self.lambda * iterate.penalty()
    }

    fn offer_function(&mut self, iterate: &Iterate) {
        let objective = self.objective(iterate);
        if self
            .best
            .as_ref()
            .is_none_or(|(least, _)| objective < *least)
        {
            self.best = Some((objective, iterate.clone()));
        }
    }

    /// Offers `iterate`, whose 2λα is admissible, as a function and as a dual vector.
    fn offer_both(&mut self, iterate: &Iterate) {
        self.offer_function(iterate);
        let dual = faer::Scale(2.0 * self.lambda) * &iterate.alpha;
        let value = dual_value(&self.problem, dual.as_ref(), 1.0) - self.lambda * iterate.penalty();
        if value > self.proof.0 {
            self.proof = (value, dual);
        }
    }

    /// Offers a dual vector and the function that it stands for.
    fn offer_dual(&mut self, dual: MatRef<'_, f64>, bias: &[f64]) -> Iterate {
        let alpha = faer::Scale(0.5 / self.lambda) * admissible(&self.problem, dual);
        let iterate = Iterate::new(self.gram, alpha, bias.to_vec());
        self.offer_both(&iterate);
        iterate
    }

    fn gap(&self) -> f64 {
        self.best
            .as_ref()
            .map_or(1.0, |(objective, _)| relative_gap(*objective, self.proof.0))
    }

    /// Counts a round, and says whether to end. It aims a little below the tolerance, since the
    /// final check computes everything again.
    fn end_round(&mut self) -> Option<Status> {
        self.rounds += 1;
        self.control.observer.progress(&Progress {
            gap: Some(self.gap()),
            ..Progress::new("solving", self.rounds)
        });
        self.control.verdict(self.rounds, 2.0 * self.gap())
    }

    /// The mean of Q's diagonal, from a few rows.
    fn typical_entry(&self) -> f64 {
        typical_entry(self.gram)
    }

    /// Evaluates the best function and the best dual vector from scratch.
    fn finish(self, status: Status) -> Result<QuadraticSolution, SolveError> {
        let Iterate { alpha, bias, .. } = self.best.as_ref().ok_or(SolveError::Overflow)?.1.clone();
        let (dual, outputs) = (
            admissible(&self.problem, self.proof.1.as_ref()),
            alpha.ncols(),
        );
        let images = self
            .gram
            .times_uncached(faer::concat![[alpha, dual]].as_ref());
        let function = Iterate {
            alpha,
            image: images.subcols(0, outputs).to_owned(),
            bias,
        };
        let conjugate = dense::inner(dual.as_ref(), images.subcols(outputs, outputs)).max(0.0)
            / (4.0 * self.lambda);
        let bound = (dual_value(&self.problem, dual.as_ref(), 1.0) - conjugate).max(0.0);
        let certificate = Certificate::judged(
            self.objective(&function),
            bound,
            status,
            self.control.tolerance,
        )?;
        Ok(QuadraticSolution {
            coefficients: function.alpha,
            bias: function.bias,
            dual,
            certificate,
        })
    }
}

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
    SolveError::check_lambda(lambda)?;
    SolveError::check_shape("rows in the Gram matrix", problem.rows(), gram.rows())?;
    if let Some(start) = start {
        SolveError::check_shape(
            "rows in the start",
            problem.rows(),
            start.coefficients.nrows().min(start.dual.nrows()),
        )?;
        SolveError::check_shape("outputs in the start", problem.outputs, start.bias.len())?;
    }
    if !typical_entry(gram).is_finite() {
        return Err(SolveError::Overflow);
    }
    let kept = &mut Factorisation::default();
    if problem.outputs == 1 || problem.loss.couples_outputs() {
        return solve_together(problem, gram, lambda, start, control, kept);
    }
    let mut parts = Vec::new();
    for c in 0..problem.outputs {
        let own_start = start.map(|start| QuadraticSolution {
            coefficients: start.coefficients.subcols(c, 1).to_owned(),
            bias: vec![start.bias[c]],
            dual: start.dual.subcols(c, 1).to_owned(),
            certificate: start.certificate,
        });
        let targets = problem.targets_of(c);
        parts.push(solve_together(
            &problem.with_targets(&targets, 1),
            gram,
            lambda,
            own_start.as_ref(),
            control,
            kept,
        )?);
    }
    Ok(QuadraticSolution {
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
    start: Option<&QuadraticSolution>,
    control: &Control<'_>,
    kept: &mut Factorisation,
) -> Result<QuadraticSolution, SolveError> {
    if lambda == 0.0 {
        return solve_constrained(problem, gram, control, kept);
    }
    let zeros = Mat::zeros(problem.rows(), problem.outputs);
    let mut run = Run {
        problem: *problem,
        gram,
        lambda,
        control: *control,
        rounds: 0,
        best: None,
        proof: (0.0, zeros.clone()),
    };
    let first = match start {
        Some(start) => Iterate::new(
            gram,
            start.coefficients.clone(),
            start
                .bias
                .iter()
                .map(|b| if problem.bias { *b } else { 0.0 })
                .collect(),
        ),
        None => Iterate {
            alpha: zeros.clone(),
            image: zeros,
            bias: vec![0.0; problem.outputs],
        },
    };
    run.offer_function(&first);
    let status = if problem.is_piecewise_linear() {
        let dual = faer::Scale(2.0 * lambda) * &first.alpha;
        let mut iterate = run.offer_dual(dual.as_ref(), &first.bias);
        match smo::run(&mut run, &mut iterate) {
            Some(status) => status,
            None => multipliers::run(&mut run, iterate, kept)?,
        }
    } else {
        newton::run(&mut run, first, kept)?
    };
    run.finish(status)
}

fn solve_constrained(
    problem: &Problem<'_>,
    gram: &dyn Gram,
    control: &Control<'_>,
    kept: &mut Factorisation,
) -> Result<QuadraticSolution, SolveError> {
    let mut last: Option<QuadraticSolution> = None;
    let (certificate, dual) = constrained::solve(
        problem,
        typical_entry(gram),
        false,
        control,
        &mut |problem, lambda, control| {
            let solution = solve_together(problem, gram, lambda, last.as_ref(), control, kept)?;
            let (alpha, dual) = (solution.coefficients.clone(), solution.dual.clone());
            let function = Iterate {
                image: gram.times_uncached(alpha.as_ref()),
                alpha,
                bias: solution.bias.clone(),
            };
            let conjugate =
                dense::inner(dual.as_ref(), gram.times_uncached(dual.as_ref()).as_ref()).max(0.0)
                    / (4.0 * lambda);
            last = Some(solution);
            Ok(Attempt {
                scores: function.scores(),
                penalty: function.penalty(),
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
