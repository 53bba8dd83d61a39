use banach_kernels::{Kernel, Rows, gram_matrix};
use banach_optim::{LossKind, Penalty, SolveError, Status};
use faer::Mat;
use faer::linalg::solvers::Solve;

use crate::model::Scope;
use crate::train::{Centres, KernelKind, Samples, Settings, Solver, TrainError, Trained, train};

fn two_classes(len: usize, features: usize) -> Samples<'static> {
    let mut rng = fastrand::Rng::with_seed(9);
    let values: Vec<f64> = (0..len * features)
        .map(|_| {
            if rng.u8(..4) == 0 && features > 2 {
                0.0
            } else {
                rng.f64()
            }
        })
        .collect();
    let labels: Vec<usize> = values
        .chunks(features)
        .map(|x| usize::from((6.0 * x[0]).sin() + x[1] + 0.5 * rng.f64() > 0.8))
        .collect();
    Samples::classification(Rows::dense(len, features, values).unwrap(), &labels, 2).unwrap()
}

fn given(loss: LossKind, penalty: Penalty, widths: &[f64], lambda: f64) -> Settings {
    let kernels = if widths.is_empty() {
        vec![KernelKind::Linear]
    } else {
        Settings::default().kernels
    };
    Settings {
        loss: Some(loss),
        penalty,
        kernels,
        widths: widths.to_vec(),
        lambda: Some(lambda),
        ..Settings::default()
    }
}

fn assert_same_optimum(a: &Trained, b: &Trained) {
    let (a, b) = (a.certificate, b.certificate);
    assert_eq!((a.status, b.status), (Status::Optimal, Status::Optimal));
    assert!(
        (a.objective / b.objective - 1.0).abs() < 2e-6,
        "{a:?} {b:?}"
    );
    assert!(
        a.dual_bound.max(b.dual_bound) <= a.objective.min(b.objective) * (1.0 + 1e-10),
        "{a:?} {b:?}"
    );
}

#[test]
fn streaming_reaches_the_cached_optimum() {
    for (features, widths) in [(2, &[0.05, 0.2][..]), (60, &[2.0])] {
        let samples = two_classes(1100, features);
        for (loss, penalty) in [
            (LossKind::Square, Penalty::L1),
            (LossKind::Hinge, Penalty::L1),
            (LossKind::Hinge, Penalty::Rkhs),
        ] {
            let cached = given(loss, penalty, widths, 1.5);
            let streamed = Settings {
                memory: 4 << 20,
                ..cached.clone()
            };
            assert_same_optimum(
                &train(&samples, &cached, &()).unwrap(),
                &train(&samples, &streamed, &()).unwrap(),
            );
        }
    }
}

#[test]
fn the_objective_is_that_of_the_returned_function() {
    let samples = two_classes(150, 4);
    for (&loss, widths) in LossKind::ALL
        .iter()
        .flat_map(|loss| [(loss, &[0.3, 1.0][..]), (loss, &[])])
    {
        for penalty in [Penalty::L1, Penalty::L2] {
            let settings = given(loss, penalty, widths, 0.2);
            let fit = train(&samples, &settings, &()).unwrap();
            let (weights, scores) = (
                fit.expansion.weights(),
                fit.expansion.scores(samples.rows()).unwrap(),
            );
            let size = if penalty == Penalty::L1 {
                weights.norm_l1()
            } else {
                weights.squared_norm_l2()
            };
            let objective = samples
                .problem(&*fit.plan.build_loss(), true)
                .unwrap()
                .total_loss(scores.as_ref())
                + 0.2 * size;
            assert!(
                (objective / fit.certificate.objective - 1.0).abs() < 1e-10,
                "{loss:?} {penalty:?}"
            );
            assert_eq!(
                fit.scope,
                if widths.is_empty() {
                    Scope::Features
                } else {
                    Scope::Data
                }
            );
        }
    }
}

#[test]
fn kernel_ridge_has_its_closed_form() {
    let samples = two_classes(80, 3);
    let settings = Settings {
        bias: false,
        ..given(LossKind::Square, Penalty::Rkhs, &[0.4], 0.05)
    };
    let system = gram_matrix(Kernel::gaussian(0.4).unwrap(), samples.rows())
        + 0.1 * Mat::<f64>::identity(80, 80);
    let expected = system
        .partial_piv_lu()
        .solve(Mat::from_fn(80, 1, |i, _| samples.targets()[i]));
    // A repeated row has one term, so compare the functions. (K + 2λI) a = y gives K a = y − 2λ a.
    let expected = Mat::from_fn(80, 1, |i, _| samples.targets()[i] - 0.1 * expected[(i, 0)]);
    let model = train(&samples, &settings, &()).unwrap().expansion;
    assert!((model.scores(samples.rows()).unwrap() - expected).norm_max() < 1e-9);
}

#[test]
fn sparse_rows_give_the_dense_linear_model() {
    for (len, features) in [(200, 8), (30, 70)] {
        let dense = two_classes(len, features);
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in dense.rows().iter() {
            row.for_each(|column, value| {
                if value != 0.0 {
                    columns.push(column as u32);
                    values.push(value);
                }
            });
            starts.push(values.len());
        }
        let labels: Vec<usize> = (0..len).map(|row| dense.label(row)).collect();
        let sparse = Samples::classification(
            Rows::sparse(features, starts, columns, values).unwrap(),
            &labels,
            2,
        )
        .unwrap();
        for (&loss, &penalty) in LossKind::ALL
            .iter()
            .flat_map(|loss| Penalty::ALL.iter().map(move |penalty| (loss, penalty)))
        {
            let settings = given(loss, penalty, &[], 0.3);
            assert_same_optimum(
                &train(&dense, &settings, &()).unwrap(),
                &train(&sparse, &settings, &()).unwrap(),
            );
        }
    }
}

#[test]
fn the_hard_margin_is_the_widest_or_is_refused() {
    let rows = Rows::dense(4, 2, vec![0.0, 0.0, -1.0, 3.0, 4.0, 0.0, 5.0, 1.0]).unwrap();
    let settings = given(LossKind::Hinge, Penalty::L2, &[], 0.0);
    let fit = train(
        &Samples::classification(rows.view(), &[0, 0, 1, 1], 2).unwrap(),
        &settings,
        &(),
    )
    .unwrap();
    // The classes are 4 apart, so ‖w‖ = 2/4.
    assert!((fit.certificate.objective - 0.25).abs() < 1e-6);
    let crossed = Samples::classification(rows, &[0, 1, 1, 0], 2).unwrap();
    assert_eq!(
        train(&crossed, &settings, &()).unwrap_err(),
        TrainError::Solve(SolveError::Infeasible)
    );
}

#[test]
fn an_overflowing_polynomial_is_an_error() {
    // One large row among many, and a row whose kernel values overflow only when squared.
    for (large, degree, penalties) in [(1e30, 9, Penalty::ALL), (1e30, 3, &[Penalty::L2])] {
        let values =
            Vec::from_iter((0..200).map(|i| if i == 1 { large } else { f64::from(i % 7) }));
        let targets = Vec::from_iter((0..200).map(|i| f64::from(i % 3)));
        let samples =
            Samples::regression(Rows::dense(200, 1, values).unwrap(), targets, 1).unwrap();
        for &penalty in penalties {
            let settings = Settings {
                kernels: vec![KernelKind::Polynomial {
                    degree,
                    offset: 1.0,
                }],
                ..given(LossKind::Square, penalty, &[], 1.0)
            };
            let overflow = Err(TrainError::Solve(SolveError::Overflow));
            assert_eq!(train(&samples, &settings, &()).map(drop), overflow);
            let along = crate::train::path(&samples, &settings, &[2.0, 1.0], &(), &mut drop);
            assert_eq!(along, overflow);
        }
    }
}

#[test]
fn threads_change_no_bit() {
    let samples = two_classes(1300, 20);
    for (loss, penalty) in [
        (LossKind::Logistic, Penalty::L1),
        (LossKind::Hinge, Penalty::L1),
        (LossKind::Square, Penalty::L2),
    ] {
        let settings = given(loss, penalty, &[0.8], 0.2);
        let fit = |threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            pool.install(|| train(&samples, &settings, &()))
                .unwrap()
                .expansion
                .weights()
                .to_owned()
        };
        assert!(fit(1) == fit(3), "{loss:?} {penalty:?}");
    }
}

/// Says stop once the kernel matrix is begun.
#[derive(Default)]
struct StopAtMatrix(std::sync::atomic::AtomicBool);

impl banach_optim::Observer for StopAtMatrix {
    fn progress(&self, progress: &banach_optim::Progress<'_>) {
        let begun = progress.stage == "kernel matrix";
        self.0.fetch_or(begun, std::sync::atomic::Ordering::Relaxed);
    }

    fn stop(&self) -> Option<Status> {
        (self.0.load(std::sync::atomic::Ordering::Relaxed)).then_some(Status::Interrupted)
    }
}

#[test]
fn a_fit_that_is_stopped_in_its_matrix_gives_the_best_constant() {
    let samples = two_classes(100, 2);
    let fppa = Settings {
        solver: Solver::Fppa,
        ..given(LossKind::Square, Penalty::L1, &[0.2], 0.1)
    };
    let constant = train(
        &samples,
        &given(LossKind::Square, Penalty::L1, &[0.2], 1e9),
        &(),
    )
    .unwrap();
    let each = Penalty::ALL
        .iter()
        .map(|&penalty| given(LossKind::Square, penalty, &[0.2], 0.1));
    for settings in each.chain([fppa]) {
        let stopped = train(&samples, &settings, &StopAtMatrix::default()).unwrap();
        assert_eq!(
            (stopped.certificate.status, stopped.expansion.terms()),
            (Status::Interrupted, 0)
        );
        assert!(
            (stopped.certificate.objective / constant.certificate.objective - 1.0).abs() < 1e-12
        );
        assert!((stopped.expansion.bias()[0] - constant.expansion.bias()[0]).abs() < 1e-12);
    }
}

#[test]
fn free_centres_end_at_a_lambda_below_rounding() {
    for loss in [LossKind::Hinge, LossKind::SquaredHinge] {
        let settings = Settings {
            centres: Some(Centres::Free),
            ..given(loss, Penalty::L1, &[0.5], 1e-14)
        };
        let samples = two_classes(30, 2);
        let found = train(&samples, &settings, &()).unwrap().certificate;
        let larger = Settings {
            lambda: Some(1e-4),
            ..settings
        };
        let larger = train(&samples, &larger, &()).unwrap().certificate;
        assert!(matches!(found.status, Status::Optimal | Status::Stalled));
        assert!(
            found.dual_bound <= found.objective && found.objective < larger.objective,
            "{found:?} {larger:?}"
        );
    }
}
