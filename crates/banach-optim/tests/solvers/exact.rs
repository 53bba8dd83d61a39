//! Every loss with every penalty, along λ.

use banach_optim::{
    Certificate, Columns, Control, FeatureGram, LossKind, Observer, Penalty, Problem,
    QuadraticSolution, Query, RowSums, SolveError, SparseSolution, Status, lambda_max,
    solve_from_sums, solve_l1, solve_quadratic,
};
use faer::Mat;

use crate::cases::{self, Case, Failures, Kind};
use crate::oracle;

/// Shares of λ_max.
const PATH: [f64; 7] = [2.0, 0.9, 0.1, 1e-2, 1e-3, 1e-4, 1e-6];

pub struct Found {
    pub weights: Mat<f64>,
    pub bias: Vec<f64>,
    pub dual: Mat<f64>,
    pub certificate: Certificate,
}

/// Solves one case under any penalty, each time from the last solution.
pub struct Solver<'a> {
    case: &'a Case,
    penalty: Penalty,
    sparse: Option<SparseSolution<usize>>,
    quadratic: Option<QuadraticSolution>,
}

impl<'a> Solver<'a> {
    pub fn new(case: &'a Case, penalty: Penalty) -> Self {
        Self {
            case,
            penalty,
            sparse: None,
            quadratic: None,
        }
    }

    pub fn solve(&mut self, lambda: f64, control: &Control<'_>) -> Result<Found, SolveError> {
        let (case, problem) = (self.case, &self.case.problem());
        if self.penalty == Penalty::L1 {
            let found = self.sparse.insert(solve_l1(
                problem,
                &Columns::new(case.kernel.as_ref()),
                lambda,
                self.sparse.as_ref(),
                control,
            )?);
            let mut weights = Mat::zeros(case.rows(), case.outputs);
            found
                .atoms
                .iter()
                .zip(found.weights.row_iter())
                .for_each(|(&j, row)| weights.row_mut(j).copy_from(row));
            return Ok(Found {
                weights,
                bias: found.bias.clone(),
                dual: found.dual.clone(),
                certificate: found.certificate,
            });
        }
        let mut columns = case.kernel.clone();
        let features =
            (self.penalty == Penalty::L2).then(|| FeatureGram::new(columns.as_mut(), case.bias));
        let gram = features
            .as_ref()
            .map_or(&case.kernel as _, |features| features as _);
        let found = self.quadratic.insert(solve_quadratic(
            problem,
            gram,
            lambda,
            self.quadratic.as_ref(),
            control,
        )?);
        let own = || (found.coefficients.clone(), found.bias.clone());
        let (weights, bias) = features
            .as_ref()
            .map_or_else(own, |features| features.function(found));
        Ok(Found {
            weights,
            bias,
            dual: found.dual.clone(),
            certificate: found.certificate,
        })
    }
}

fn threshold(case: &Case) -> f64 {
    lambda_max(
        &case.problem(),
        &Columns::new(case.kernel.as_ref()),
        &Control::default(),
    )
    .unwrap()
}

pub fn objective(
    case: &Case,
    penalty: Penalty,
    lambda: f64,
    weights: &Mat<f64>,
    bias: &[f64],
) -> f64 {
    oracle::total_loss(case, weights.as_ref(), bias)
        + lambda * oracle::penalty(case, penalty, weights.as_ref())
}

fn check_paths(outputs: usize, seeds: u64, penalty: Penalty) {
    let mut failures = Failures::default();
    for case in cases::all(outputs, seeds) {
        let (top, mut warm) = (
            Some(threshold(&case))
                .filter(|top| *top > 1e-9)
                .unwrap_or(1.0),
            Solver::new(&case, penalty),
        );
        for share in PATH {
            let lambda = share * top;
            let solutions = [
                warm.solve(lambda, &Control::default()),
                Solver::new(&case, penalty).solve(lambda, &Control::default()),
            ];
            for (start, found) in ["warm", "cold"]
                .into_iter()
                .zip(solutions.map(Result::unwrap))
            {
                let primal = objective(&case, penalty, lambda, &found.weights, &found.bias);
                let gap =
                    1.0 - oracle::dual_value(&case, penalty, lambda, found.dual.as_ref()) / primal;
                let honest = (found.certificate.objective / primal - 1.0).abs() < 1e-6;
                let proved = found.certificate.status == Status::Optimal && gap.abs() <= 1.1e-6;
                failures.check(proved && honest, || {
                    format!(
                        "{} at {share} {start}: gap {gap:.1e}, {:?}",
                        case.name, found.certificate
                    )
                });
            }
        }
    }
    failures.assert_none();
}

#[test]
fn l1_closes_the_gap() {
    check_paths(1, 8, Penalty::L1);
}

#[test]
fn l2_closes_the_gap() {
    check_paths(1, 4, Penalty::L2);
}

#[test]
fn rkhs_closes_the_gap() {
    check_paths(1, 4, Penalty::Rkhs);
}

#[test]
fn shared_centres_close_the_gap() {
    check_paths(3, 4, Penalty::L1);
}

#[test]
fn several_outputs_close_the_gap_under_quadratic_penalties() {
    check_paths(3, 1, Penalty::L2);
    check_paths(3, 1, Penalty::Rkhs);
}

#[test]
fn objectives_match_clarabel() {
    let mut failures = Failures::default();
    for case in cases::all(1, 3) {
        let lambda = 0.02 * threshold(&case).max(0.01);
        for &penalty in Penalty::ALL {
            if let Some((weights, bias)) = oracle::clarabel(&case, penalty, lambda) {
                let theirs = objective(&case, penalty, lambda, &weights, &[bias]);
                let ours = Solver::new(&case, penalty)
                    .solve(lambda, &Control::default())
                    .unwrap()
                    .certificate;
                let agree = (ours.objective / theirs - 1.0).abs() < 2e-6
                    && ours.dual_bound <= theirs * (1.0 + 1e-12);
                failures.check(agree, || {
                    format!("{} {penalty:?}: {ours:?} against {theirs}", case.name)
                });
            }
        }
    }
    failures.assert_none();
}

#[test]
fn lambda_max_is_where_the_last_term_leaves() {
    let mut failures = Failures::default();
    for case in cases::all(1, 4).chain(cases::all(3, 1)) {
        let top = threshold(&case);
        let control = Control::default().with_tolerance(1e-10);
        let empty = |lambda| {
            Solver::new(&case, Penalty::L1)
                .solve(lambda, &control)
                .unwrap()
                .weights
                .norm_max()
                == 0.0
        };
        failures.check(
            empty(1.001 * top + 1e-8) && (top < 1e-9 || !empty(0.999 * top)),
            || format!("{}: {top}", case.name),
        );
    }
    failures.assert_none();
}

struct Blocks<'a>(&'a Case);

impl RowSums for Blocks<'_> {
    fn sum(&self, query: &Query) -> Result<Vec<f64>, SolveError> {
        let (case, mut total) = (self.0, Vec::new());
        for start in (0..case.rows()).step_by(7) {
            let end = case.rows().min(start + 7);
            let problem = Problem::new(
                &*case.loss,
                &case.targets[start * case.outputs..end * case.outputs],
                case.outputs,
            )?;
            let problem = problem
                .with_row_weights(&case.weights[start..end])?
                .with_bias(case.bias);
            let answer = query.answer(&problem, case.kernel.subrows(start, end - start))?;
            total.resize(answer.len(), 0.0);
            total
                .iter_mut()
                .zip(answer)
                .for_each(|(total, part)| *total += part);
        }
        Ok(total)
    }
}

#[test]
fn sums_over_blocks_give_the_solution_in_memory() {
    let mut failures = Failures::default();
    for case in cases::all(1, 4)
        .chain(cases::all(3, 1))
        .filter(|case| !case.problem().is_piecewise_linear())
    {
        let (lambda, zeros) = (0.03 * threshold(&case).max(0.01), vec![0.0; case.outputs]);
        let start = Mat::zeros(case.rows(), case.outputs);
        let found = solve_from_sums(
            &Blocks(&case),
            &*case.loss,
            lambda,
            start.as_ref(),
            case.bias.then_some(&zeros),
            &Control::default(),
        )
        .unwrap();
        let whole = Solver::new(&case, Penalty::L1)
            .solve(lambda, &Control::default())
            .unwrap()
            .certificate;
        let primal = objective(&case, Penalty::L1, lambda, &found.weights, &found.bias);
        let valid = found.certificate.dual_bound <= whole.objective * (1.0 + 1e-12)
            && (primal / whole.objective - 1.0).abs() < 2e-6;
        failures.check(valid && found.certificate.status == Status::Optimal, || {
            format!("{}: {:?} against {whole:?}", case.name, found.certificate)
        });
    }
    failures.assert_none();
}

#[test]
fn few_features_and_little_memory_reach_the_same_optimum() {
    let mut failures = Failures::default();
    // Here Newton's steps come to lie within the matrix's null space.
    let idle_steps = Case::new(Kind::Narrow, LossKind::EpsilonInsensitive, 1, 11);
    for case in cases::all(1, 4).chain([idle_steps]) {
        let features = case.kernel.subcols(0, 5);
        let (problem, whole) = (case.problem(), features * features.transpose());
        let mut columns = features.to_owned();
        let tall = FeatureGram::new(columns.as_mut(), case.bias);
        let solve = |gram, memory| {
            solve_quadratic(
                &problem,
                gram,
                0.01,
                None,
                &Control::default().with_memory(memory),
            )
            .unwrap()
            .certificate
        };
        let found = [
            solve(&whole, usize::MAX),
            solve(&tall, usize::MAX),
            solve(&whole, 0),
        ];
        let agree = |other: &Certificate| {
            other.status == Status::Optimal
                && (other.objective / found[0].objective - 1.0).abs() < 2e-6
        };
        failures.check(found.iter().all(agree), || {
            format!("{}: {found:?}", case.name)
        });
    }
    failures.assert_none();
}

struct Interrupt;

impl Observer for Interrupt {
    fn stop(&self) -> Option<Status> {
        Some(Status::Interrupted)
    }
}

#[test]
fn a_stopped_solve_says_so_and_its_bound_still_holds() {
    for &loss in LossKind::ALL {
        let case = Case::new(Kind::Noisy, loss, 1, 0);
        let optimum = Solver::new(&case, Penalty::L1)
            .solve(1e-3, &Control::default())
            .unwrap()
            .certificate;
        let controls = [
            Control::default().with_observer(&Interrupt),
            Control::default().with_max_iterations(Some(1)),
        ];
        for (control, status) in controls
            .iter()
            .zip([Status::Interrupted, Status::IterationLimit])
        {
            let stopped = Solver::new(&case, Penalty::L1)
                .solve(1e-3, control)
                .unwrap()
                .certificate;
            assert_eq!(stopped.status, status);
            assert!(
                stopped.dual_bound <= optimum.objective && optimum.dual_bound <= stopped.objective
            );
        }
    }
}

#[test]
fn bad_input_is_an_error() {
    let case = Case::new(Kind::Noisy, LossKind::Square, 1, 0);
    let solve = |columns: &Mat<f64>, lambda| {
        solve_l1(
            &case.problem(),
            &Columns::new(columns.as_ref()),
            lambda,
            None,
            &Control::default(),
        )
        .unwrap_err()
    };
    assert!(matches!(
        solve(&case.kernel, f64::NAN),
        SolveError::Parameter { .. }
    ));
    assert!(matches!(
        solve(&Mat::zeros(3, 3), 1.0),
        SolveError::Shape { .. }
    ));
    assert_eq!(
        solve(&Mat::full(case.rows(), 2, f64::INFINITY), 1.0),
        SolveError::Overflow
    );
}
