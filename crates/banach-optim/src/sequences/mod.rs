//! Minimum-norm interpolation and regularisation in ℓ1(ℕ), ℓp(ℕ) and ℓ2(ℕ), and interpolation in an RKHS.
//!
//! The rows a₁, …, aₘ are infinite sequences, and (Lx)ᵢ = ⟨x, aᵢ⟩. Numbers are equations of Xu's paper:
//!
//! - [`interpolate`]: minimise ‖x‖ subject to Lx = y (5.1);
//! - [`regularise`]: minimise Q(Lx − y) + λ φ(‖x‖) (5.4).
//!
//! Every certificate is computed from enclosures of the infinite sums, so it covers the whole space.
//!
//! ```
//! use banach_optim::{Control, sequences::interpolate};
//! use banach_spaces::{C0, L1, Sequence, SequenceSpace};
//!
//! let rows = [C0.member(Sequence::power(1.0)?)?, C0.member(Sequence::geometric(-0.5)?)?];
//! let solution = interpolate(&L1, &rows, &[3.0, 4.0], &Control::default())?;
//! assert_eq!(solution.function.support(), Some(&[1, 2][..]));
//! assert!((solution.certificate.objective - 4.5).abs() < 1e-9);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod goal;
mod hilbert;
mod newton;
mod quadrature;
mod root;
mod smooth;
mod sparse;
#[cfg(test)]
mod tests;

use banach_spaces::{Interval, Member, SequenceSpace};

use crate::{Certificate, Control, SolveError};
use goal::Goal;

pub use hilbert::interpolate_points;

/// The fidelity Q of the residual r = Lx − y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fidelity {
    /// ½ ‖r‖₂².
    Squared,
    /// ‖r‖₂.
    Euclidean,
    /// ‖r‖₁.
    Absolute,
}

/// The function φ of the norm. In ℓ1 the two are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Regulariser {
    /// φ(t) = t.
    Norm,
    /// φ(t) = tᵖ, with the p of the space.
    Power,
}

/// The objective Q(Lx − y) + λ φ(‖x‖).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Regularisation {
    fidelity: Fidelity,
    regulariser: Regulariser,
    lambda: f64,
}

impl Regularisation {
    /// The objective with these parts, for a positive λ.
    pub fn new(
        fidelity: Fidelity,
        regulariser: Regulariser,
        lambda: f64,
    ) -> Result<Self, SolveError> {
        if !(lambda > 0.0 && lambda.is_finite()) {
            return Err(SolveError::Parameter {
                name: "lambda",
                value: lambda,
                range: "finite and positive",
            });
        }
        Ok(Self {
            fidelity,
            regulariser,
            lambda,
        })
    }
}

/// A solution x, which is an element `F` of the space, with its proof. The dual function is an element `G`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution<F, G> {
    /// x. In ℓ1 it has at most one non-zero for each row (5.9).
    pub function: F,
    /// Enclosures of Lx. An interpolant is `Optimal` only if they are within the tolerance of y,
    /// relative to its largest entry.
    pub values: Vec<Interval>,
    /// The feasible dual vector c behind the certificate. For interpolation ‖η‖ = 1, unless y = 0.
    pub dual: Vec<f64>,
    /// η = Σ cᵢ aᵢ, to which x is aligned (5.8). In ℓ1, the support of x lies among the indices where η
    /// attains its norm, which [`attaining`](banach_spaces::Sequence::attaining) lists.
    pub dual_function: G,
    /// The objective at x, and a bound that no element of the space can beat.
    pub certificate: Certificate,
}

/// A [`Solution`] in the sequence space `S`.
pub type SequenceSolution<S> = Solution<Member<S>, Member<<S as SequenceSpace>::Conjugate>>;

/// The x of least norm with ⟨x, `rows[i]`⟩ = `targets[i]`.
///
/// Dependent rows are allowed. If they contradict each other, the error is [`SolveError::Infeasible`].
pub fn interpolate<S: SequenceSpace>(
    space: &S,
    rows: &[Member<S::Conjugate>],
    targets: &[f64],
    control: &Control<'_>,
) -> Result<SequenceSolution<S>, SolveError> {
    solve(
        space,
        rows,
        Goal::new(rows.len(), targets, space.exponent(), None)?,
        control,
    )
}

/// The x that minimises `objective`.
pub fn regularise<S: SequenceSpace>(
    space: &S,
    rows: &[Member<S::Conjugate>],
    targets: &[f64],
    objective: Regularisation,
    control: &Control<'_>,
) -> Result<SequenceSolution<S>, SolveError> {
    solve(
        space,
        rows,
        Goal::new(rows.len(), targets, space.exponent(), Some(objective))?,
        control,
    )
}

fn solve<S: SequenceSpace>(
    space: &S,
    rows: &[Member<S::Conjugate>],
    goal: Goal<'_>,
    control: &Control<'_>,
) -> Result<SequenceSolution<S>, SolveError> {
    match space.exponent() {
        1.0 => sparse::solve(space, rows, goal, control),
        f64::INFINITY => Err(SolveError::Unsupported(
            "the space must be l1, lp or l2, not c0 or l-infinity",
        )),
        _ => smooth::solve(space, rows, goal, control),
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn length(vector: &[f64]) -> f64 {
    vector.iter().copied().fold(0.0, f64::hypot)
}

fn largest(vector: &[f64]) -> f64 {
    vector.iter().fold(0.0, |most, entry| entry.abs().max(most))
}

fn scaled(vector: &[f64], factor: f64) -> Vec<f64> {
    vector.iter().map(|entry| entry * factor).collect()
}
