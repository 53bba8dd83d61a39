//! ℓp and ℓ2, by Theorem 5.2 of Xu's paper: x = ‖η‖ · (the norming element of η), for η = Σ cᵢ aᵢ.
//!
//! Whatever λ and φ are, a solution trades the norm against the residual, so it lies on one path of
//! [`DualProblem`]: along the ridge δ for the two Euclidean fidelities, and along the limit β for the
//! absolute one. A scalar search finds the point where ‖Σ uᵢ aᵢ‖ = λ φ′(‖x‖) for a subgradient u of the
//! fidelity. The rows are sampled ever more finely until the gap, measured in the space itself, closes.

use banach_spaces::{Member, SequenceSpace, Space};
use faer::MatRef;

use super::goal::{Goal, combination, overflow};
use super::hilbert::solve_consistent;
use super::newton::DualProblem;
use super::{
    Fidelity, Regularisation, SequenceSolution, largest, length, quadrature, root, scaled,
};
use crate::{Control, Progress, SolveError, Status};

/// Each step cuts the sampling error by a factor of 64 or more. The last has about 400,000 nodes.
const RESOLUTIONS: [usize; 4] = [64, 512, 4096, 32768];

/// A mismatch below this at the end of the search means that no λ φ′ is small enough: x = 0.
const SHORT_OF_A_ROOT: f64 = -1e-9;

pub(super) fn solve<S: SequenceSpace>(
    space: &S,
    rows: &[Member<S::Conjugate>],
    goal: Goal<'_>,
    control: &Control<'_>,
) -> Result<SequenceSolution<S>, SolveError> {
    let q = space.dual().exponent();
    let mut outcome = Err(SolveError::Infeasible);
    for (round, resolution) in RESOLUTIONS.into_iter().enumerate() {
        let matrix = quadrature::sample(rows, q, resolution);
        let (norm, u) = match solve_sampled(matrix.as_ref(), q, goal) {
            // A finer sample may yet tell the rows apart.
            Err(SolveError::Infeasible) => continue,
            result => result?,
        };
        let eta = space
            .dual()
            .member(combination(&u, rows))
            .map_err(overflow)?;
        let x = space.norming(&eta).map_err(overflow)?.scaled(norm);
        let mut solution = goal.certify_sequence(space, rows, (x, &u), control)?;
        let gap = Some(solution.certificate.gap());
        control.observer.progress(&Progress {
            gap,
            ..Progress::new("sampling the rows", round + 1)
        });
        if solution.certificate.status == Status::Stalled {
            solution.certificate.status = control
                .verdict(round + 1, f64::INFINITY)
                .unwrap_or(Status::Stalled);
        }
        // A gap that finer sampling leaves alone comes from the tail bounds, or from rounding.
        let stuck = |last: &SequenceSolution<S>| {
            solution.certificate.gap() > (last.certificate.gap() / 2.0).max(control.tolerance)
        };
        if solution.certificate.status != Status::Stalled || outcome.as_ref().is_ok_and(stuck) {
            return Ok(solution);
        }
        outcome = Ok(solution);
    }
    outcome
}

/// ‖x‖ and the dual vector, for rows sampled as `matrix`.
fn solve_sampled(
    matrix: MatRef<'_, f64>,
    q: f64,
    goal: Goal<'_>,
) -> Result<(f64, Vec<f64>), SolveError> {
    let targets = goal.targets;
    let mut c = vec![0.0; targets.len()];
    if largest(targets) == 0.0 {
        return Ok((0.0, c));
    }
    let plain = DualProblem {
        matrix,
        q,
        targets,
        ridge: 0.0,
        limit: f64::INFINITY,
    };
    let Some(Regularisation {
        fidelity, lambda, ..
    }) = goal.objective
    else {
        let point = plain.minimise(&solve_consistent(
            (matrix.transpose() * matrix).as_ref(),
            targets,
        )?)?;
        return Ok((point.norm, point.c));
    };
    // The search is on the logarithm of the ridge, and starts where that matches the rows.
    let start = 2.0
        * Some(matrix.norm_max())
            .filter(|&size| size > 0.0)
            .map_or(0.0, f64::ln);
    let (mismatch, (norm, u)) = root::search(start, |position| {
        let ridge = position.exp();
        let limit = largest(targets) / ridge;
        let problem = match fidelity {
            Fidelity::Absolute => DualProblem { limit, ..plain },
            _ => DualProblem { ridge, ..plain },
        };
        let point = problem.minimise(&c)?;
        c = point.c;
        // The multiples of c that the fidelity and the regulariser ask for.
        let for_fidelity = match fidelity {
            Fidelity::Squared => ridge,
            Fidelity::Euclidean => length(&c).recip(),
            Fidelity::Absolute => limit.recip(),
        };
        let for_regulariser =
            lambda * goal.power * point.norm.max(f64::MIN_POSITIVE).powf(goal.power - 2.0);
        let u = scaled(&c, for_fidelity.min(for_regulariser));
        Ok(((for_fidelity / for_regulariser).ln(), (point.norm, u)))
    })?;
    Ok((
        if mismatch < SHORT_OF_A_ROOT && goal.power == 1.0 {
            0.0
        } else {
            norm
        },
        u,
    ))
}
