//! Where the search for a width and for λ begins, from the scale of the rows.

use banach_kernels::{Kernel, kernel_matrix};
use banach_optim::{Observer, Penalty};
use banach_spaces::KernelFunction;

use crate::error::Result;
use crate::plan::Plan;
use crate::validation::Samples;

/// The rows from which the size of a kernel matrix's diagonal is estimated.
const PROBES: usize = 32;

pub(super) fn or_one(scale: f64) -> f64 {
    if scale > 1e-100 && scale.is_finite() {
        scale
    } else {
        1.0
    }
}

/// A λ at which the model is constant, or all but.
pub(super) fn top_lambda(
    samples: &Samples<'_>,
    plan: &Plan,
    observer: &dyn Observer,
) -> Result<f64> {
    if plan.penalty == Penalty::L1 {
        return Ok(or_one(1.01 * super::lambda_max(samples, plan, observer)?));
    }
    // A quadratic penalty halves the fit along an eigenvector of its matrix where 2λ is the
    // eigenvalue. The useful ones are a small share of the trace.
    let weight = samples
        .row_weights()
        .map_or(samples.len() as f64, |weights| weights.iter().sum());
    let trace = weight * mean_diagonal(samples, plan)?;
    // The slopes of a piecewise-linear loss have no units, where residuals have the target's.
    let unit = match plan.loss.is_piecewise_linear() && samples.classes().is_none() {
        true => or_one(samples.spread(&samples.mean_targets())),
        false => 1.0,
    };
    Ok(or_one(0.03 * trace / unit))
}

/// The mean diagonal entry of the penalty's matrix: K for `rkhs`, and about KKᵀ for `l2`.
fn mean_diagonal(samples: &Samples<'_>, plan: &Plan) -> Result<f64> {
    let rows = samples.rows();
    let probes = rows.select((0..rows.len()).step_by(rows.len().div_ceil(PROBES)));
    let sum = |kernel: Kernel| -> Result<f64> {
        if plan.kernels.are_linear() {
            Ok(probes.iter().map(|row| row.dot(row)).sum())
        } else if plan.penalty == Penalty::Rkhs {
            // k(x, x) depends on x through its norm alone.
            Ok(probes
                .iter()
                .map(|row| [row.dot(row).sqrt()])
                .map(|x| kernel.evaluate(&x, &x))
                .sum())
        } else {
            Ok(kernel_matrix(kernel, &probes, rows)?.squared_norm_l2())
        }
    };
    Ok(plan
        .kernels
        .given()
        .iter()
        .copied()
        .map(sum)
        .sum::<Result<f64>>()?
        / probes.len() as f64)
}
