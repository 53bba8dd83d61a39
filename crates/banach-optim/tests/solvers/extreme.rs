//! Problems far from order 1: in the targets' offset and units, the columns' units, or λ.

use std::sync::atomic::{AtomicUsize, Ordering};

use banach_optim::{
    Columns, Control, FeatureGram, LossKind, Observer, Penalty, Problem, Status, best_constant,
    solve_l1, solve_quadratic,
};
use faer::{Mat, Scale};

use crate::cases::{self, Case, EPSILON, Failures, Kind};
use crate::exact::{Found, Solver, objective};

fn solve(case: &Case, penalty: Penalty, lambda: f64) -> Found {
    Solver::new(case, penalty)
        .solve(lambda, &Control::default())
        .unwrap()
}

/// Checks that `found` is optimal, with `unit` times the objective of `plain`.
fn check_same(failures: &mut Failures, name: &str, plain: &Found, found: &Found, unit: f64) {
    let (plain, found) = (plain.certificate, found.certificate);
    let same = (found.objective / (unit * plain.objective) - 1.0).abs() < 2e-6
        && found.dual_bound <= unit * plain.objective * (1.0 + 1e-12);
    failures.check(same && found.status == Status::Optimal, || {
        format!("{name}: {found:?} against {unit} times {plain:?}")
    });
}

fn regressions() -> impl Iterator<Item = Case> {
    let regresses = |case: &Case| case.loss_kind.is_some_and(|loss| !loss.needs_classes());
    cases::all(1, 2).chain(cases::all(3, 1)).filter(regresses)
}

#[test]
fn an_offset_of_the_targets_moves_only_the_bias() {
    let mut failures = Failures::default();
    for mut case in regressions().filter(|case| case.bias) {
        let far: Vec<f64> = case.targets.iter().map(|y| y + 1e8).collect();
        let near: Vec<f64> = far.iter().map(|y| y - 1e8).collect();
        for &penalty in Penalty::ALL {
            case.targets.clone_from(&far);
            let found = solve(&case, penalty, 0.1);
            case.targets.clone_from(&near);
            check_same(
                &mut failures,
                &case.name,
                &solve(&case, penalty, 0.1),
                &found,
                1.0,
            );
            let bias: Vec<f64> = found.bias.iter().map(|b| b - 1e8).collect();
            let saved = objective(&case, penalty, 0.1, &found.weights, &bias);
            failures.check(
                (found.certificate.objective / saved - 1.0).abs() < 1e-10,
                || format!("{}: {:?} for {saved}", case.name, found.certificate),
            );
        }
    }
    failures.assert_none();
}

#[test]
fn the_targets_units_change_nothing() {
    let mut failures = Failures::default();
    for mut case in regressions() {
        let (targets, loss) = (case.targets.clone(), case.loss_kind.unwrap());
        let degree = if loss == LossKind::Square { 2 } else { 1 };
        for &penalty in Penalty::ALL {
            let power = degree - if penalty == Penalty::L1 { 1 } else { 2 };
            let [plain, small, large] = [1.0, 1e-12, 1e12_f64].map(|unit| {
                case.targets = targets.iter().map(|y| unit * y).collect();
                case.loss = loss.build(unit * EPSILON);
                (
                    solve(&case, penalty, 0.1 * unit.powi(power)),
                    unit.powi(degree),
                )
            });
            for (found, unit) in [small, large] {
                check_same(&mut failures, &case.name, &plain.0, &found, unit);
            }
        }
    }
    failures.assert_none();
}

#[test]
fn the_columns_units_change_nothing() {
    let mut failures = Failures::default();
    for mut case in cases::all(1, 1) {
        let kernel = case.kernel.clone();
        for &penalty in Penalty::ALL {
            let power = if penalty == Penalty::L2 { 2 } else { 1 };
            let [plain, small, large] = [1.0, 1e-10, 1e10_f64].map(|unit| {
                case.kernel = Scale(unit) * &kernel;
                solve(&case, penalty, 0.1 * unit.powi(power))
            });
            for found in [small, large] {
                check_same(
                    &mut failures,
                    &format!("{} {penalty:?}", case.name),
                    &plain,
                    &found,
                    1.0,
                );
            }
        }
    }
    failures.assert_none();
}

#[test]
fn a_huge_lambda_gives_the_best_constant() {
    let mut failures = Failures::default();
    for case in cases::all(1, 4).chain(cases::all(3, 1)) {
        let (bias, loss) = best_constant(&case.problem()).unwrap();
        let zeros = Mat::zeros(case.rows(), case.outputs);
        let at_constant = objective(&case, Penalty::L1, 0.0, &zeros, &bias);
        for &penalty in Penalty::ALL {
            let found = solve(&case, penalty, 1e14).certificate;
            let equal = [found.objective, at_constant]
                .iter()
                .all(|value| (value / loss - 1.0).abs() < 1e-9);
            failures.check(found.status == Status::Optimal && equal, || {
                format!("{} {penalty:?}: {found:?} against {loss}", case.name)
            });
        }
    }
    failures.assert_none();
}

#[test]
fn a_few_columns_of_unlike_units_are_solved_at_a_tiny_lambda() {
    let mut failures = Failures::default();
    let noisy = |case: &Case| case.name.starts_with("Noisy");
    for case in cases::all(1, 4).chain(cases::all(3, 1)).filter(noisy) {
        let mut rng = fastrand::Rng::with_seed(case.rows() as u64);
        let columns = Mat::from_fn(case.rows(), 3, |_, j| [1e-3, 1.0, 1e3][j] * rng.f64());
        let (problem, control) = (case.problem(), Control::default());
        let mut centred = columns.clone();
        let gram = FeatureGram::new(centred.as_mut(), case.bias);
        let ridge = solve_quadratic(&problem, &gram, 1e-12, None, &control).unwrap();
        let lasso = solve_l1(
            &problem,
            &Columns::new(columns.as_ref()),
            1e-9,
            None,
            &control,
        )
        .unwrap();
        let (weights, bias) = gram.function(&ridge);
        let scores = &columns * &weights + Mat::from_fn(case.rows(), case.outputs, |_, c| bias[c]);
        let saved = problem.total_loss(scores.as_ref()) + 1e-12 * weights.squared_norm_l2();
        let found = [ridge.certificate, lasso.certificate];
        let proved = found.iter().all(|found| found.status == Status::Optimal);
        failures.check(
            proved && (found[0].objective / saved - 1.0).abs() < 1e-9,
            || format!("{}: {found:?} for {saved}", case.name),
        );
    }
    failures.assert_none();
}

/// Says stop from its poll of this number on.
struct StopAt(usize, AtomicUsize);

impl Observer for StopAt {
    fn stop(&self) -> Option<Status> {
        (self.1.fetch_add(1, Ordering::Relaxed) >= self.0).then_some(Status::Interrupted)
    }
}

#[test]
fn a_stop_at_any_moment_leaves_a_true_certificate_and_at_least_the_constant() {
    let mut failures = Failures::default();
    for (&loss, outputs) in LossKind::ALL.iter().flat_map(|loss| [(loss, 1), (loss, 3)]) {
        let case = Case::new(Kind::Noisy, loss, outputs, 1);
        let constant = best_constant(&case.problem()).unwrap().1;
        for &penalty in Penalty::ALL {
            let optimum = solve(&case, penalty, 1e-3).certificate.objective;
            for polls in (0..12).chain([20, 40, 80, 160]) {
                let observer = StopAt(polls, AtomicUsize::new(0));
                let control = Control::default().with_observer(&observer);
                let found = Solver::new(&case, penalty).solve(1e-3, &control).unwrap();
                let saved = objective(&case, penalty, 1e-3, &found.weights, &found.bias);
                let stopped = found.certificate;
                let sound = (stopped.objective / saved - 1.0).abs() < 1e-9
                    && saved <= constant * (1.0 + 1e-12)
                    && stopped.dual_bound <= optimum * (1.0 + 1e-12)
                    && matches!(stopped.status, Status::Interrupted | Status::Optimal);
                failures.check(sound, || {
                    format!(
                        "{} {penalty:?} after {polls}: {stopped:?} for {saved}",
                        case.name
                    )
                });
            }
        }
    }
    failures.assert_none();
}

#[test]
fn columns_that_say_nothing_leave_the_mean() {
    let targets = [3.0, 4.0, 8.0, 9.0];
    let problem = Problem::new(&banach_optim::loss::Square, &targets, 1).unwrap();
    for size in [0.0, 1e-100, 1e-10] {
        let mut columns = Mat::from_fn(4, 3, |i, j| size * (i * j) as f64);
        let gram = FeatureGram::new(columns.as_mut(), true);
        let found = solve_quadratic(&problem, &gram, 1.0, None, &Control::default()).unwrap();
        assert_eq!(found.certificate.status, Status::Optimal);
        assert!((gram.function(&found).1[0] - 6.0).abs() < 1e-12);
    }
}
