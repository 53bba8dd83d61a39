//! The objective and its dual, evaluated in the space itself and apart from any solver.
//!
//! With N = ‖Σ uᵢ aᵢ‖ in the dual norm, a vector u has the value yᵀu − Q*(u) − (λφ)*(N).
//! For interpolation that is yᵀu, subject to N ≤ 1.

use banach_spaces::{Dual, Member, Sequence, SequenceSpace, Space, SpaceError};

use super::{
    Fidelity, Regularisation, Regulariser, SequenceSolution, Solution, dot, largest, length, scaled,
};
use crate::{Certificate, Control, SolveError, Status};

/// Interpolation that misses by more than this share of the largest target has no solution. Rounding
/// leaves less, up to a condition number of about 10¹⁰ in the Gram matrix.
pub(super) const INCONSISTENT: f64 = 1e-6;

/// A checked problem, less its rows.
#[derive(Clone, Copy)]
pub(super) struct Goal<'a> {
    pub targets: &'a [f64],
    /// `None` for interpolation.
    pub objective: Option<Regularisation>,
    /// The regulariser is φ(t) = t^`power`.
    pub power: f64,
}

impl<'a> Goal<'a> {
    pub fn new(
        rows: usize,
        targets: &'a [f64],
        p: f64,
        objective: Option<Regularisation>,
    ) -> Result<Self, SolveError> {
        SolveError::check_shape("targets", rows, targets.len())?;
        if rows == 0 {
            return Err(SolveError::Unsupported("there are no rows"));
        }
        if let Some(&value) = targets.iter().find(|y| !y.is_finite()) {
            return Err(SolveError::Parameter {
                name: "a target",
                value,
                range: "finite",
            });
        }
        let powered =
            objective.is_some_and(|objective| objective.regulariser == Regulariser::Power);
        Ok(Self {
            targets,
            objective,
            power: if powered { p } else { 1.0 },
        })
    }

    /// The solution that the sequence `x` and the dual vector `u` amount to.
    pub fn certify_sequence<S: SequenceSpace>(
        &self,
        space: &S,
        rows: &[Member<S::Conjugate>],
        (x, u): (Sequence, &[f64]),
        control: &Control<'_>,
    ) -> Result<SequenceSolution<S>, SolveError> {
        let combine = |u: &[f64]| space.dual().member(combination(u, rows));
        self.certify(
            space,
            rows,
            (space.member(x).map_err(overflow)?, u),
            combine,
            control,
        )
    }

    /// Makes `u` feasible and measures the gap. `combine` forms Σ uᵢ aᵢ.
    pub fn certify<S: Space>(
        &self,
        space: &S,
        rows: &[Dual<S>],
        (function, u): (S::Element, &[f64]),
        combine: impl Fn(&[f64]) -> Result<Dual<S>, SpaceError>,
        control: &Control<'_>,
    ) -> Result<Solution<S::Element, Dual<S>>, SolveError> {
        let values: Vec<_> = rows.iter().map(|row| space.pair(&function, row)).collect();
        let misses: Vec<_> = values
            .iter()
            .zip(self.targets)
            .map(|(&value, &y)| (value + (-y).into()).magnitude())
            .collect();
        let objective = self.primal_value(&misses, space.norm(&function).upper());
        let (dual, dual_bound) =
            self.dual_value(u, space.dual().norm(&combine(u).map_err(overflow)?).upper());
        if !(objective.is_finite() && dual_bound.is_finite()) {
            return Err(SolveError::Overflow);
        }
        let mut certificate = Certificate::new(objective, dual_bound, Status::Optimal);
        let feasible = self.objective.is_some()
            || largest(&misses) <= control.tolerance * largest(self.targets);
        if !(feasible && certificate.gap() <= control.tolerance) {
            certificate.status = control.observer.stop().unwrap_or(Status::Stalled);
        }
        let dual_function = combine(&dual).map_err(overflow)?;
        Ok(Solution {
            function,
            values,
            dual,
            dual_function,
            certificate,
        })
    }

    fn primal_value(&self, misses: &[f64], norm: f64) -> f64 {
        let Some(Regularisation {
            fidelity, lambda, ..
        }) = self.objective
        else {
            return norm;
        };
        let loss = match fidelity {
            Fidelity::Squared => dot(misses, misses) / 2.0,
            Fidelity::Euclidean => length(misses),
            Fidelity::Absolute => misses.iter().sum(),
        };
        loss + lambda * norm.powf(self.power)
    }

    /// The feasible multiple of `u`, whose η has the norm `norm`, and its value.
    fn dual_value(&self, u: &[f64], norm: f64) -> (Vec<f64>, f64) {
        let gain = dot(self.targets, u);
        let Some(Regularisation {
            fidelity, lambda, ..
        }) = self.objective
        else {
            let factor = if norm > 0.0 { norm.recip() } else { 0.0 };
            return (scaled(u, factor), factor * gain);
        };
        let (size, curvature) = match fidelity {
            Fidelity::Squared => (0.0, dot(u, u)),
            Fidelity::Euclidean => (length(u), 0.0),
            Fidelity::Absolute => (largest(u), 0.0),
        };
        let p = self.power;
        let factor = size
            .max(if p == 1.0 { norm / lambda } else { 0.0 })
            .max(1.0)
            .recip();
        let conjugate = match p {
            1.0 => 0.0,
            _ => (p - 1.0) * lambda * (factor * norm / (p * lambda)).powf(p / (p - 1.0)),
        };
        (
            scaled(u, factor),
            factor * gain - factor * factor * curvature / 2.0 - conjugate,
        )
    }
}

/// Σ uᵢ aᵢ.
pub(super) fn combination<S>(u: &[f64], rows: &[Member<S>]) -> Sequence {
    Sequence::combination(u.iter().copied().zip(rows.iter().map(|row| &**row)))
}

/// What the solvers build from members of a space leaves it only through an infinite value or a NaN.
pub(super) fn overflow(_: SpaceError) -> SolveError {
    SolveError::Overflow
}
