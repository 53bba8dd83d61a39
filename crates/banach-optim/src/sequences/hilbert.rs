//! Minimum-norm interpolation in an RKHS: by the representer theorem (3.9), one Gram system.

use banach_spaces::{KernelFunction, Rkbs, Rkhs, RkhsFunction};
use faer::{Col, ColRef, Mat, MatRef, Side};

use super::goal::{Goal, INCONSISTENT, overflow};
use super::{Solution, largest};
use crate::{Control, SolveError};

/// Eigenvalues below this share of the largest are rounding, and count as this much.
const EIGENVALUE_FLOOR: f64 = 1e-15;

/// The f of least norm with f(`points[i]`) = `targets[i]`.
///
/// Points may repeat. If no function of the space takes the targets, to working precision, the error
/// is [`SolveError::Infeasible`].
pub fn interpolate_points<K: KernelFunction + Clone, const D: usize>(
    space: &Rkhs<K, D>,
    points: &[[f64; D]],
    targets: &[f64],
    control: &Control<'_>,
) -> Result<Solution<RkhsFunction<K, D>, RkhsFunction<K, D>>, SolveError> {
    let goal = Goal::new(points.len(), targets, 2.0, None)?;
    let rows: Vec<_> = points.iter().map(|&x| space.evaluation(x)).collect();
    let gram = Mat::from_fn(rows.len(), rows.len(), |i, j| {
        space.evaluate(&rows[i], points[j])
    });
    let weights = solve_consistent(gram.as_ref(), targets)?;
    let combine =
        |weights: &[f64]| space.function(points.iter().copied().zip(weights.iter().copied()));
    goal.certify(
        space,
        &rows,
        (combine(&weights).map_err(overflow)?, &weights),
        combine,
        control,
    )
}

/// A solution of Gc = y for a positive semi-definite G, or `Infeasible`.
pub(super) fn solve_consistent(
    gram: MatRef<'_, f64>,
    targets: &[f64],
) -> Result<Vec<f64>, SolveError> {
    // Well above the floor, so that noise in a null direction is never taken for a solution.
    let weights = solve_semidefinite(gram, targets, |share| {
        if share > 30.0 * EIGENVALUE_FLOOR {
            share.recip()
        } else {
            0.0
        }
    })?;
    let misses = gram * ColRef::from_slice(&weights) - ColRef::from_slice(targets);
    if misses.norm_max() > INCONSISTENT * largest(targets) {
        return Err(SolveError::Infeasible);
    }
    Ok(weights)
}

/// H⁻¹g, long but finite along the null directions of H.
pub(super) fn solve_floored(
    hessian: MatRef<'_, f64>,
    gradient: &[f64],
) -> Result<Vec<f64>, SolveError> {
    solve_semidefinite(hessian, gradient, |share| {
        share.max(EIGENVALUE_FLOOR).recip()
    })
}

/// Scales the matrix to a unit diagonal, and applies `invert` to each eigenvalue's share of the largest.
fn solve_semidefinite(
    matrix: MatRef<'_, f64>,
    right: &[f64],
    invert: impl Fn(f64) -> f64,
) -> Result<Vec<f64>, SolveError> {
    let size = right.len();
    let scale = Col::from_fn(size, |i| {
        if matrix[(i, i)] > 0.0 {
            matrix[(i, i)].sqrt().recip()
        } else {
            1.0
        }
    });
    let unit = scale.as_diagonal() * matrix * scale.as_diagonal();
    if !unit.is_all_finite() {
        return Err(SolveError::Overflow);
    }
    let eigen = unit
        .self_adjoint_eigen(Side::Lower)
        .map_err(|_| SolveError::Overflow)?;
    let top = eigen.S()[size - 1].max(1.0);
    let along = eigen.U().transpose() * (scale.as_diagonal() * ColRef::from_slice(right));
    let solved = eigen.U() * Col::from_fn(size, |k| along[k] * invert(eigen.S()[k] / top) / top);
    Ok((0..size).map(|i| scale[i] * solved[i]).collect())
}
