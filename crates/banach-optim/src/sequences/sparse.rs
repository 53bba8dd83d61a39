//! ℓ1(ℕ), through the loop that also fits kernel models: the atoms are the indices.
//!
//! Interpolation is that loop's constrained problem, and the squared and absolute fidelities are two of
//! its losses. The solution for ‖r‖₂ is the squared problem's at the λ′ with λ′ = λ ‖r‖₂.

use banach_spaces::{C0, Coordinates, Member, Sequence, SequenceSpace};

use super::goal::{Goal, overflow};
use super::{Fidelity, Regularisation, SequenceSolution, dot, length, root, scaled};
use crate::loss::{EpsilonInsensitive, Square};
use crate::{Control, Loss, Problem, SolveError, SparseSolution, Status, solve_l1};

/// The loop works to this share of the tolerance, since the gap is measured again with enclosures.
const MARGIN: f64 = 0.1;

/// Along the search the gap is only second order in an error of ‖r‖₂, so each solve goes to rounding.
const SEARCH_TOLERANCE: f64 = 1e-13;

pub(super) fn solve<S: SequenceSpace>(
    space: &S,
    rows: &[Member<S::Conjugate>],
    goal: Goal<'_>,
    control: &Control<'_>,
) -> Result<SequenceSolution<S>, SolveError> {
    let in_c0: Result<Vec<_>, _> = rows
        .iter()
        .map(|row| C0.member(Sequence::clone(row)))
        .collect();
    let in_c0 = in_c0.map_err(overflow)?;
    let inner = control.with_tolerance(MARGIN * control.tolerance);
    let indices = Indices {
        rows: &in_c0,
        targets: goal.targets,
    };
    let (found, factor) = match goal.objective {
        None => (indices.interpolate(&inner)?, 1.0),
        Some(Regularisation {
            fidelity, lambda, ..
        }) => match fidelity {
            Fidelity::Squared => (indices.solve(&Square, lambda, None, &inner)?, 1.0),
            Fidelity::Absolute => (
                indices.solve(&EpsilonInsensitive::new(0.0), lambda, None, &inner)?,
                1.0,
            ),
            Fidelity::Euclidean => indices.solve_unsquared(lambda, &inner)?,
        },
    };
    let x = Sequence::finite(entries(&found)).map_err(overflow)?;
    let mut solution = goal.certify_sequence(
        space,
        rows,
        (x, &scaled(found.dual.col_as_slice(0), factor)),
        control,
    )?;
    if solution.certificate.status == Status::Stalled && found.certificate.status != Status::Optimal
    {
        solution.certificate.status = found.certificate.status;
    }
    Ok(solution)
}

fn entries(found: &SparseSolution<usize>) -> impl Iterator<Item = (usize, f64)> {
    found
        .atoms
        .iter()
        .copied()
        .zip(found.weights.col(0).iter().copied())
}

struct Indices<'a> {
    rows: &'a [Member<C0>],
    targets: &'a [f64],
}

impl Indices<'_> {
    fn solve(
        &self,
        loss: &dyn Loss,
        lambda: f64,
        start: Option<&SparseSolution<usize>>,
        control: &Control<'_>,
    ) -> Result<SparseSolution<usize>, SolveError> {
        let problem = Problem::new(loss, self.targets, 1)?.with_bias(false);
        solve_l1(
            &problem,
            &Coordinates::new(self.rows),
            lambda,
            start,
            control,
        )
    }

    fn interpolate(&self, control: &Control<'_>) -> Result<SparseSolution<usize>, SolveError> {
        self.solve(&EpsilonInsensitive::new(0.0), 0.0, None, control)
    }

    /// The solution for ‖r‖₂ + λ ‖x‖₁, and the factor that turns its dual vector into that problem's.
    fn solve_unsquared(
        &self,
        lambda: f64,
        control: &Control<'_>,
    ) -> Result<(SparseSolution<usize>, f64), SolveError> {
        // For small λ the residual is zero, which the squared path only approaches.
        match self.interpolate(control) {
            Ok(found) if lambda * length(found.dual.col_as_slice(0)) <= 1.0 => {
                return Ok((found, lambda));
            }
            Ok(_) | Err(SolveError::Infeasible) => {}
            Err(error) => return Err(error),
        }
        let control = &control.with_tolerance(SEARCH_TOLERANCE);
        let mut last = None;
        let (_, result) = root::search((lambda * length(self.targets)).ln(), |position| {
            let found = self.solve(&Square, position.exp(), last.as_ref(), control)?;
            let (indices, weights): (Vec<_>, Vec<_>) = entries(&found).unzip();
            let value = |row: &Member<C0>| {
                dot(
                    &indices.iter().map(|&n| row.at(n)).collect::<Vec<_>>(),
                    &weights,
                )
            };
            let residual: Vec<_> = self
                .rows
                .iter()
                .zip(self.targets)
                .map(|(row, y)| y - value(row))
                .collect();
            last = Some(found.clone());
            Ok((
                position - (lambda * length(&residual)).ln(),
                (found, lambda / position.exp()),
            ))
        })?;
        Ok(result)
    }
}
