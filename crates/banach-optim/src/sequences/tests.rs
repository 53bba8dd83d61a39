//! Worked examples against HiGHS and a root finder on two million terms, and the paper's theorems on
//! seeded random rows.

use banach_spaces::{C0, L1, L2, Lp, Rkbs, Rkhs, Sequence, Space, Tail};
use fastrand::Rng;

use super::*;
use crate::Status;

const FIDELITIES: [Fidelity; 3] = [Fidelity::Squared, Fidelity::Euclidean, Fidelity::Absolute];

fn control() -> Control<'static> {
    Control::default().with_tolerance(1e-10)
}

fn rows_for<S: SequenceSpace>(space: &S, rows: &[Sequence]) -> Vec<Member<S::Conjugate>> {
    rows.iter()
        .map(|row| space.dual().member(row.clone()).unwrap())
        .collect()
}

/// The rows of (3.12).
fn paper_rows() -> Vec<Sequence> {
    vec![
        Sequence::power(1.0).unwrap(),
        Sequence::geometric(-0.5).unwrap(),
    ]
}

fn least_norm<S: SequenceSpace>(
    space: &S,
    rows: &[Sequence],
    targets: &[f64],
) -> SequenceSolution<S> {
    let solution = interpolate(space, &rows_for(space, rows), targets, &control()).unwrap();
    assert_eq!(
        solution.certificate.status,
        Status::Optimal,
        "{:?}",
        solution.certificate
    );
    solution
}

#[track_caller]
fn assert_digits(found: impl IntoIterator<Item = f64>, expected: &str) {
    let digits = expected
        .split(' ')
        .map(|number| number.split('.').nth(1).map_or(9, str::len));
    let rounded: Vec<f64> = found
        .into_iter()
        .zip(digits)
        .map(|(x, digits)| format!("{x:.digits$}").parse().unwrap())
        .collect();
    assert_eq!(
        rounded,
        expected
            .split(' ')
            .map(|number| number.parse().unwrap())
            .collect::<Vec<f64>>()
    );
}

fn head(x: &Sequence) -> impl Iterator<Item = f64> {
    (1..).map(|n| x.at(n))
}

#[test]
fn the_papers_example_in_l1() {
    let solution = least_norm(&L1, &paper_rows(), &[3.0, 4.0]);
    assert_digits(head(&solution.function), "3.500000000 -1 0 0");
    assert_digits(solution.dual, "-0.500000000 1.500000000");
    assert_digits([solution.certificate.objective], "4.500000000");
    assert_eq!(solution.dual_function.attaining(1e-9), Some(vec![1, 2]));
}

#[test]
fn the_papers_example_in_lp_and_l2() {
    let cases = [
        (1.2, "3.49952737 -0.99933868 0.00210046", "4.137391605"),
        (1.5, "3.44182996 -0.99306221 0.20982005", "3.828067128"),
    ];
    for (p, entries, norm) in cases {
        let solution = least_norm(&Lp::new(p).unwrap(), &paper_rows(), &[3.0, 4.0]);
        assert_digits(head(&solution.function), entries);
        assert_digits([solution.certificate.objective], norm);
    }
    let Solution {
        dual, certificate, ..
    } = least_norm(&L2, &paper_rows(), &[3.0, 4.0]);
    assert_digits([certificate.objective], "3.504189255");
    assert_digits(
        scaled(&dual, certificate.objective),
        "0.49248542 2.70047152",
    );
}

#[test]
fn the_direct_sum_problem() {
    let cases = [
        (0.25, "1.125000000", "3.500000000 -1 0"),
        (0.8, "3.400000000", "3 0 0"),
        (1.5, "5.500000000", "3 0 0"),
        (2.5, "7", "0 0 0"),
    ];
    for (lambda, value, entries) in cases {
        let objective = Regularisation::new(Fidelity::Absolute, Regulariser::Norm, lambda).unwrap();
        let solution = regularise(
            &L1,
            &rows_for(&L1, &paper_rows()),
            &[3.0, 4.0],
            objective,
            &control(),
        )
        .unwrap();
        assert_digits([solution.certificate.objective], value);
        assert_digits(head(&solution.function), entries);
    }
}

#[test]
fn an_atom_far_from_the_start() {
    let rows = [
        Sequence::power(1.0).unwrap(),
        Sequence::new(
            |n| 1000.0 * n / (n * n + 250_000.0),
            |m| Tail::within(1000.0 / m, 1.0),
        ),
        Sequence::new(
            |n| n.cos() / n.sqrt(),
            |m| Tail::within(1.0 / m.sqrt(), 0.5),
        ),
    ];
    let Solution {
        function,
        certificate,
        ..
    } = least_norm(&L1, &rows, &[1.0, 2.0, -1.0]);
    assert_eq!(function.support(), Some(&[1, 3, 487][..]));
    assert_digits(
        [1, 3, 487].map(|n| function.at(n)),
        "0.353513826 1.927285144 1.976144890",
    );
    assert_digits([certificate.objective], "4.256943860772");
}

fn random_rows(rng: &mut Rng) -> Vec<Sequence> {
    let finite = (0..5)
        .map(|_| (rng.usize(1..30), rng.f64() - 0.5))
        .collect::<Vec<_>>();
    let rows = [
        Sequence::power(1.0 + rng.f64()),
        Sequence::geometric(-0.9 * rng.f64()),
        Sequence::geometric(0.5 + 0.45 * rng.f64()),
        Sequence::finite(finite),
    ];
    rows.map(Result::unwrap).into()
}

/// Theorem 5.3, Proposition 5.1 and (5.9), for every fidelity and regulariser, from λ near 0 to x = 0.
fn check_theorems<S: SequenceSpace>(space: &S) {
    let mut rng = Rng::with_seed(space.exponent().to_bits());
    let control = Control::default().with_tolerance(1e-8);
    for (fidelity, regulariser) in FIDELITIES
        .into_iter()
        .flat_map(|f| [(f, Regulariser::Norm), (f, Regulariser::Power)])
    {
        for lambda in [1e-3, 0.3, 1.0, 30.0] {
            let rows = rows_for(space, &random_rows(&mut rng));
            let targets: Vec<_> = rows.iter().map(|_| 4.0 * rng.f64() - 2.0).collect();
            let objective = Regularisation::new(fidelity, regulariser, lambda).unwrap();
            let solution = regularise(space, &rows, &targets, objective, &control).unwrap();
            let Solution {
                function: x,
                certificate,
                ..
            } = &solution;
            let case = format!("p = {}, {objective:?}, {certificate:?}", space.exponent());
            assert_eq!(certificate.status, Status::Optimal, "{case}");
            assert!(
                certificate.dual_bound <= certificate.objective * (1.0 + 1e-12),
                "{case}"
            );
            assert!(space.is_aligned(x, &solution.dual_function, 1e-7), "{case}");
            if space.exponent() == 1.0 {
                assert!(x.support().unwrap().len() <= rows.len(), "{case}");
            }
            let norm = space.norm(x).midpoint();
            assert!(
                norm == 0.0 || lambda < 30.0 || regulariser == Regulariser::Power,
                "{case}"
            );

            let values: Vec<_> = solution
                .values
                .iter()
                .map(|value| value.midpoint())
                .collect();
            let least = interpolate(space, &rows, &values, &control)
                .unwrap()
                .certificate;
            assert!(
                (least.dual_bound - norm).abs() <= 1e-7 * norm,
                "{case}: {least:?} for {norm}"
            );
        }
    }
}

#[test]
fn theorems_hold_in_l1() {
    check_theorems(&L1);
}

#[test]
fn theorems_hold_in_lp_and_l2() {
    check_theorems(&L2);
    for p in [1.1, 1.5, 3.0] {
        check_theorems(&Lp::new(p).unwrap());
    }
}

/// With one row a, x is a multiple t of a's norming element, and |t ‖a‖ − y| + λ t³ is least at t² = ‖a‖/(3λ).
#[test]
fn one_row_has_a_closed_form() {
    let space = Lp::new(3.0).unwrap();
    let rows = rows_for(&space, &[Sequence::geometric(0.25).unwrap()]);
    let size = (8.0_f64 / 7.0).powf(2.0 / 3.0);
    let t = (size / 6.0).sqrt();
    for fidelity in [Fidelity::Euclidean, Fidelity::Absolute] {
        let objective = Regularisation::new(fidelity, Regulariser::Power, 2.0).unwrap();
        let solution = regularise(&space, &rows, &[5.0], objective, &control()).unwrap();
        assert!(
            (solution.certificate.dual_bound - (5.0 - t * size + 2.0 * t.powi(3))).abs() < 1e-10
        );
    }
}

fn check_dependent_rows<S: SequenceSpace>(space: &S) {
    let mut rows = paper_rows();
    let plain = least_norm(space, &rows, &[3.0, 4.0]).certificate.objective;
    rows.extend([
        Sequence::combination([(2.0, &rows[0]), (-1.0, &rows[1])]),
        Sequence::finite([]).unwrap(),
    ]);
    assert!(
        (least_norm(space, &rows, &[3.0, 4.0, 2.0, 0.0])
            .certificate
            .objective
            - plain)
            .abs()
            < 1e-9
    );
    assert_eq!(
        least_norm(space, &rows, &[0.0; 4]).certificate.objective,
        0.0
    );

    let rows = rows_for(space, &rows);
    for targets in [[3.0, 4.0, 2.1, 0.0], [3.0, 4.0, 2.0, 1.0]] {
        assert_eq!(
            interpolate(space, &rows, &targets, &control()).err(),
            Some(SolveError::Infeasible)
        );
        for fidelity in FIDELITIES {
            let objective = Regularisation::new(fidelity, Regulariser::Norm, 0.05).unwrap();
            let certificate = regularise(space, &rows, &targets, objective, &Control::default())
                .unwrap()
                .certificate;
            assert_eq!(
                certificate.status,
                Status::Optimal,
                "{fidelity:?}: {certificate:?}"
            );
        }
    }
}

#[test]
fn dependent_rows_are_solved_or_refused() {
    check_dependent_rows(&L2);
    check_dependent_rows(&Lp::new(1.3).unwrap());
    check_dependent_rows(&Lp::new(4.0).unwrap());
    check_dependent_rows(&L1);
}

#[test]
fn a_tail_too_loose_for_a_proof_is_reported() {
    let loose = Sequence::new(|n| n.cos() / n, |m| Tail::within(1.0 / m, 1.0));
    let certificate = interpolate(&L2, &rows_for(&L2, &[loose]), &[1.0], &control())
        .unwrap()
        .certificate;
    // Σ cos² n / n² = π²/6 − (π − 1)/2.
    let exact = (std::f64::consts::PI.powi(2) / 6.0 - (std::f64::consts::PI - 1.0) / 2.0)
        .sqrt()
        .recip();
    assert_eq!(certificate.status, Status::Stalled);
    assert!(certificate.dual_bound <= exact && certificate.gap() < 1e-5);
}

#[test]
fn wrong_calls_are_typed_errors() {
    let rows = rows_for(&L1, &paper_rows());
    assert!(matches!(
        interpolate(&L1, &rows, &[1.0], &control()),
        Err(SolveError::Shape { .. })
    ));
    assert!(matches!(
        interpolate(&L1, &rows, &[1.0, f64::NAN], &control()),
        Err(SolveError::Parameter { .. })
    ));
    let summable = rows_for(&C0, &paper_rows()[1..]);
    assert!(matches!(
        interpolate(&C0, &summable, &[1.0], &control()),
        Err(SolveError::Unsupported(_))
    ));
    assert!(Regularisation::new(Fidelity::Squared, Regulariser::Norm, 0.0).is_err());
}

/// Under the kernel min(x, z), the interpolant is the broken line from the origin, and ‖f‖² = ∫ f′².
#[test]
fn rkhs_interpolation_finds_the_broken_line() {
    let space = Rkhs::new(|x: &[f64], z: &[f64]| x[0].min(z[0]));
    let points = [[1.0], [3.0], [1.0]];
    let solution = interpolate_points(&space, &points, &[2.0, -2.0, 2.0], &control()).unwrap();
    assert_eq!(solution.certificate.status, Status::Optimal);
    assert_digits(
        [0.5, 2.0, 9.0].map(|x| space.evaluate(&solution.function, [x])),
        "1 0 -2",
    );
    assert_digits([solution.certificate.objective.powi(2)], "12");
    assert_eq!(
        interpolate_points(&space, &points, &[2.0, -2.0, 2.5], &control()).err(),
        Some(SolveError::Infeasible)
    );
}
