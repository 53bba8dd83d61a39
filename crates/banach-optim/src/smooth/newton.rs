//! Proximal Newton for one output: minimise loss(a) + λ‖a‖₁.
//!
//! Each step solves the penalised quadratic model exactly and then backtracks (Lee, Sun and
//! Saunders, 2014). For the square loss the first step is the answer, and later ones refine away
//! the rounding of the Gram matrix. It stops when the optimality conditions hold to `slack` · λ.

use faer::Mat;

use super::{Descent, Objective, Point, VALUE_ROUNDING, lasso, penalty, violation};
use crate::{Observer, SolveError, dense};

/// Damped steps on separable data can run to a few hundred.
const MAX_STEPS: usize = 2000;
/// Steps in a row that may improve neither the objective nor the conditions.
const PATIENCE: usize = 4;

pub(super) fn descend(
    objective: &dyn Objective,
    lambda: f64,
    start: Mat<f64>,
    slack: f64,
    observer: &dyn Observer,
) -> Result<Descent, SolveError> {
    let mut point = Point::new(objective, start)?;
    let (mut least_value, mut least_violation, mut idle) = (f64::INFINITY, f64::INFINITY, 0);
    for round in 0..MAX_STEPS {
        let at = point.coefficients.as_ref();
        let value = point.loss + lambda * penalty(at);
        let violation = violation(at, point.gradient.as_ref(), lambda);
        if !value.is_finite() {
            return Err(SolveError::Overflow);
        }
        // With no terms, the loss may be pure rounding of the bias, and no gap closes on that.
        let converged =
            violation <= slack * lambda && violation * at[(0, 0)].abs() <= slack * value;
        if converged || (round > 0 && observer.stop().is_some()) {
            break;
        }
        let improved = value < least_value * (1.0 - 10.0 * VALUE_ROUNDING)
            || violation < 0.5 * least_violation;
        idle = if improved { 0 } else { idle + 1 };
        (least_value, least_violation) = (least_value.min(value), least_violation.min(violation));

        let hessian = objective.blocks(at)?.swap_remove(0);
        let mut step = Mat::zeros(at.nrows(), 1);
        let model = lasso::Model {
            hessian,
            gradient: point.gradient.col_as_slice(0),
            origin: point.coefficients.col_as_slice(0),
            lambda,
        };
        model.minimise(0.5 * slack * lambda, observer, step.col_as_slice_mut(0));
        let reached = dense::plus(at, 1.0, step.as_ref());
        let predicted = dense::inner(point.gradient.as_ref(), step.as_ref())
            + lambda * (penalty(reached.as_ref()) - penalty(at));
        let next = match idle {
            PATIENCE => None,
            _ => point.backtrack(objective, step.as_ref(), predicted, |a| lambda * penalty(a))?,
        };
        match next {
            Some((next, _)) => point = next,
            None => {
                return Ok(Descent {
                    coefficients: point.coefficients,
                    remainder: Some(step),
                });
            }
        }
    }
    Ok(Descent {
        coefficients: point.coefficients,
        remainder: None,
    })
}
