//! The methods that only many rows call for, against certificates computed here.

use banach_optim::{Control, FeatureGram, Gram, LossKind, Penalty, QuadraticPath, Status};
use faer::{Mat, MatRef};

use crate::cases::{Case, KINDS, Kind};
use crate::exact::{Solver, objective};
use crate::oracle;

const LAMBDAS: [f64; 3] = [10.0, 0.1, 1e-3];

/// Every kind of case, with and without a bias and row weights as the seeds turn.
fn cases(loss: LossKind, kinds: &[Kind]) -> impl Iterator<Item = Case> {
    let case = move |(&kind, seed)| {
        Case::of_size(kind, loss, (1100, 1), seed, fastrand::Rng::with_seed(seed))
    };
    kinds.iter().zip(0..).map(case)
}

fn assert_proved(
    case: &Case,
    penalty: Penalty,
    lambda: f64,
    (weights, bias): (Mat<f64>, Vec<f64>),
    dual: MatRef<'_, f64>,
) {
    let primal = objective(case, penalty, lambda, &weights, &bias);
    let gap = 1.0 - oracle::dual_value(case, penalty, lambda, dual) / primal;
    assert!(gap.abs() <= 1.1e-6, "{} at {lambda}: {gap:e}", case.name);
}

/// Whether the path under `l2` did without K².
fn follow_l2(case: &Case) -> bool {
    let mut columns = case.kernel.clone();
    let gram = FeatureGram::symmetric(columns.as_mut(), case.bias);
    let mut path = QuadraticPath::new(&case.problem(), &gram);
    for lambda in LAMBDAS {
        let found = path.solve(lambda, &Control::default()).unwrap();
        assert_eq!(found.certificate.status, Status::Optimal, "{}", case.name);
        assert_proved(
            case,
            Penalty::L2,
            lambda,
            gram.function(found),
            found.dual.as_ref(),
        );
    }
    gram.stored().is_none()
}

#[test]
fn ridge_paths_are_proved_and_mostly_need_no_square() {
    let mut spared = 0;
    for case in cases(LossKind::Square, &KINDS) {
        spared += usize::from(follow_l2(&case));
        let mut path = QuadraticPath::new(&case.problem(), &case.kernel);
        for lambda in LAMBDAS {
            let found = path.solve(lambda, &Control::default()).unwrap();
            let function = (found.coefficients.clone(), found.bias.clone());
            assert_proved(&case, Penalty::Rkhs, lambda, function, found.dual.as_ref());
        }
    }
    assert!(spared >= 4, "{spared}");
}

#[test]
fn support_vectors_alone_prove_a_path_unless_they_are_most_rows() {
    for case in cases(LossKind::Hinge, &KINDS[..4]) {
        let is_contradictory = case.name.starts_with("Contradictory");
        assert_eq!(follow_l2(&case), !is_contradictory, "{}", case.name);
    }
    assert!(cases(LossKind::EpsilonInsensitive, &KINDS[..1]).all(|case| !follow_l2(&case)));
}

#[test]
fn a_tableau_of_some_rows_reaches_the_optimum_of_all() {
    let kinds = [
        Kind::Noisy,
        Kind::Separable,
        Kind::Lattice,
        Kind::Contradictory,
    ];
    for case in cases(LossKind::Hinge, &kinds).chain(cases(LossKind::EpsilonInsensitive, &kinds)) {
        let mut solver = Solver::new(&case, Penalty::L1);
        for lambda in LAMBDAS {
            let found = solver.solve(lambda, &Control::default()).unwrap();
            assert_proved(
                &case,
                Penalty::L1,
                lambda,
                (found.weights, found.bias),
                found.dual.as_ref(),
            );
        }
    }
}
