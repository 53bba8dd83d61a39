//! λ = 0: minimum-norm interpolation and the hard margin.

use banach_optim::{Control, LossKind, Penalty, SolveError, Status};
use faer::Mat;

use crate::cases::{Case, Failures, Kind};
use crate::exact::Solver;
use crate::oracle;

const LOSSES: [LossKind; 4] = [
    LossKind::Square,
    LossKind::Hinge,
    LossKind::SquaredHinge,
    LossKind::EpsilonInsensitive,
];

#[test]
fn the_least_penalty_with_zero_loss_matches_clarabel() {
    let mut failures = Failures::default();
    for (loss, outputs, seed) in LOSSES
        .into_iter()
        .flat_map(|loss| (0..8).map(move |seed| (loss, 1 + 2 * (seed as usize / 4), seed)))
    {
        for kind in [Kind::Separable, Kind::Duplicates, Kind::Narrow] {
            let mut case = Case::new(kind, loss, outputs, seed);
            // exp(−r) in place of exp(−r²), whose interpolants f64 can hold.
            case.kernel = Mat::from_fn(case.rows(), case.rows(), |i, j| {
                (-(-case.kernel[(i, j)].ln()).sqrt()).exp()
            });
            for &penalty in Penalty::ALL {
                let found = Solver::new(&case, penalty).solve(0.0, &Control::default());
                let found =
                    found.unwrap_or_else(|error| panic!("{} {penalty:?}: {error}", case.name));
                let least = oracle::penalty(&case, penalty, found.weights.as_ref());
                let reference = (outputs == 1)
                    .then(|| oracle::clarabel(&case, penalty, 0.0))
                    .flatten();
                let reference = reference.map_or(found.certificate.dual_bound, |(weights, _)| {
                    oracle::penalty(&case, penalty, weights.as_ref())
                });
                let feasible =
                    oracle::total_loss(&case, found.weights.as_ref(), &found.bias) < 1e-6;
                let optimal = found.certificate.status == Status::Optimal
                    && (least / reference - 1.0).abs() < 2e-6;
                failures.check(feasible && optimal, || {
                    format!(
                        "{} {penalty:?}: {:?} against {reference}",
                        case.name, found.certificate
                    )
                });
            }
        }
    }
    failures.assert_none();
}

#[test]
fn contradictory_rows_are_infeasible() {
    for (loss, outputs) in LOSSES.into_iter().flat_map(|loss| [(loss, 1), (loss, 3)]) {
        let case = Case::new(Kind::Contradictory, loss, outputs, 0);
        for &penalty in Penalty::ALL {
            let error = Solver::new(&case, penalty)
                .solve(0.0, &Control::default())
                .err();
            assert_eq!(
                error,
                Some(SolveError::Infeasible),
                "{} {penalty:?}",
                case.name
            );
        }
    }
}
