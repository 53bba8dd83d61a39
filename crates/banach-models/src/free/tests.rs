//! Fits on small synthetic data, checked against what can be computed without the search.

use std::sync::atomic::{AtomicUsize, Ordering};

use banach_kernels::{Family, Form, Kernel, Rows, kernel_matrix};
use banach_optim::{LossKind, Observer, Status};
use fastrand::Rng;

use crate::chunks::tests::fit_chunks;
use crate::model::Scope;
use crate::plan::{Plan, Traits};
use crate::train::{Centres, KernelKind, Samples, Settings, TrainError, Trained, train};

const FEATURES: usize = 4;
const BUMPS: [[f64; FEATURES]; 2] = [[0.5, -0.4, 0.1, 0.0], [-0.5, 0.4, -0.3, 0.2]];
const WIDTH: f64 = 0.5;

fn cube(rows: usize, seed: u64) -> Rows<'static> {
    let mut rng = Rng::with_seed(seed);
    let values = Vec::from_iter((0..rows * FEATURES).map(|_| 2.0 * rng.f64() - 1.0));
    Rows::dense(rows, FEATURES, values).unwrap()
}

/// 5 + 3 k(x, z₀) − 2 k(x, z₁), plus uniform noise of up to `noise`.
fn bumps(rows: usize, noise: f64) -> Samples<'static> {
    let (points, mut rng) = (cube(rows, 1), Rng::with_seed(2));
    let centres = Rows::dense(2, FEATURES, BUMPS.concat()).unwrap();
    let k = kernel_matrix(Kernel::gaussian(WIDTH).unwrap(), &points, &centres).unwrap();
    let target = |i| 5.0 + 3.0 * k[(i, 0)] - 2.0 * k[(i, 1)] + noise * (2.0 * rng.f64() - 1.0);
    Samples::regression(points, Vec::from_iter((0..rows).map(target)), 1).unwrap()
}

/// Classes by the distance from the origin in the first two features.
pub(super) fn rings(rows: usize, classes: usize, seed: u64) -> Samples<'static> {
    let points = cube(rows, seed);
    let ring = |x: &[f64]| ((x[0].hypot(x[1]) / 1.3 * classes as f64) as usize).min(classes - 1);
    let labels = Vec::from_iter(points.values().chunks(FEATURES).map(ring));
    Samples::classification(points, &labels, classes).unwrap()
}

fn budget(terms: usize) -> Settings {
    Settings {
        terms: Some(terms),
        ..Settings::default()
    }
}

fn score(fit: &Trained, samples: &Samples<'_>) -> f64 {
    samples.score(&samples.errors(fit.expansion.scores(samples.rows()).unwrap().as_ref()))
}

/// The reported objective is that of the returned model.
fn check_objective(fit: &Trained, samples: &Samples<'_>) {
    let loss = fit.plan.build_loss();
    let problem = samples.problem(&*loss, true).unwrap();
    let scores = fit.expansion.scores(samples.rows()).unwrap();
    let norms = fit.expansion.weights().row_iter().map(|row| {
        if problem.is_piecewise_linear() {
            row.norm_l1()
        } else {
            row.norm_l2()
        }
    });
    let objective = problem.total_loss(scores.as_ref()) + fit.lambda * norms.sum::<f64>();
    assert!(
        (objective / fit.certificate.objective - 1.0).abs() < 1e-8,
        "{objective} {:?}",
        fit.certificate
    );
}

fn check_local(fit: &Trained, samples: &Samples<'_>) {
    check_objective(fit, samples);
    assert_eq!(
        (fit.certificate.status, fit.scope),
        (Status::Local, Scope::ChosenCentres)
    );
    assert!(fit.certificate.gap() <= 1e-6 && fit.peak_ratio.is_some_and(f64::is_finite));
}

#[test]
fn a_given_lambda_finds_the_bumps_and_beats_centres_on_the_data() {
    let samples = bumps(300, 0.0);
    let on_data = Settings {
        lambda: Some(0.05),
        widths: vec![WIDTH],
        ..Settings::default()
    };
    let free = Settings {
        centres: Some(Centres::Free),
        ..on_data.clone()
    };
    let fit = train(&samples, &free, &()).unwrap();
    check_local(&fit, &samples);
    assert!(
        fit.certificate.objective
            < train(&samples, &on_data, &())
                .unwrap()
                .certificate
                .objective
    );
    assert!(fit.peak_ratio.unwrap() < 1.05, "{:?}", fit.peak_ratio);
    let given = Kernel::gaussian(WIDTH).unwrap();
    assert!(
        fit.expansion
            .kernels()
            .iter()
            .all(|kernel| *kernel == given)
    );
    assert_eq!(fit.expansion.feature_scales(), None);
    // The penalty shrinks both bumps, and the minimiser makes up for that with a few faint terms.
    let weights = fit.expansion.weights();
    let weight_at = |bump: [f64; FEATURES]| -> f64 {
        let near = |centre: &[f64]| {
            centre
                .iter()
                .zip(bump)
                .all(|(z, own)| (z - own).abs() < 0.02)
        };
        let terms = fit
            .expansion
            .centres()
            .values()
            .chunks(FEATURES)
            .zip(weights.col(0).iter());
        terms.filter(|term| near(term.0)).map(|term| term.1).sum()
    };
    let [up, down] = BUMPS.map(weight_at);
    assert!(
        (up - 3.0).abs() < 0.06 && (down + 2.0).abs() < 0.06,
        "{up} {down}"
    );
    assert!(weights.norm_l1() - (up - down) < 0.05);
}

#[test]
fn no_settings_give_the_true_size_and_settings_that_repeat_on_any_threads() {
    let samples = bumps(400, 0.1);
    let on = |threads, settings: &Settings| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| train(&samples, settings, &())).unwrap()
    };
    let fit = on(1, &Settings::default());
    check_local(&fit, &samples);
    let held_out = fit.held_out().unwrap();
    assert!(fit.expansion.terms() == 2 && held_out.score < 0.065 && held_out.constant_score > 0.3);
    let again = on(3, &fit.settings(&Settings::default()));
    assert_eq!(again.expansion.centres(), fit.expansion.centres());
    assert_eq!(again.expansion.weights(), fit.expansion.weights());
}

#[test]
fn every_loss_and_family_learns_rings_and_ranks_their_features() {
    let (samples, fresh) = (rings(500, 3, 5), rings(1000, 3, 6));
    let losses = [
        LossKind::Square,
        LossKind::Hinge,
        LossKind::SquaredHinge,
        LossKind::Logistic,
    ];
    for (loss, &family) in losses.into_iter().zip(Family::ALL.iter().cycle()) {
        let settings = Settings {
            loss: Some(loss),
            kernels: vec![KernelKind::Radial(family)],
            ..budget(6)
        };
        let fit = train(&samples, &settings, &()).unwrap();
        check_local(&fit, &samples);
        assert!(
            fit.expansion.terms() <= 6 && score(&fit, &fresh) > 0.92,
            "{loss:?}: {}",
            score(&fit, &fresh)
        );
        let scales = fit.expansion.feature_scales().unwrap();
        assert!(
            scales[0].min(scales[1]) > 2.0 * scales[2].max(scales[3]),
            "{loss:?}: {scales:?}"
        );
        let is_own = |kernel: &Kernel| matches!(kernel.form(), Form::Radial { family: own, .. } if own == family);
        assert!(fit.expansion.kernels().iter().all(is_own));
    }
}

#[test]
fn rows_of_no_weight_teach_nothing_in_any_units() {
    let clean = bumps(200, 0.0);
    let mut far = clean.rows().clone();
    far.map_values(|_, x| 1e6 + 1e3 * x);
    let spoilt = |(row, y): (usize, &f64)| if row % 4 == 0 { 1e9 } else { 1e-4 * y };
    let targets = Vec::from_iter(clean.targets().iter().enumerate().map(spoilt));
    let weights = Vec::from_iter((0..200).map(|row| f64::from(row % 4)));
    let samples = Samples::regression(far, targets, 1)
        .unwrap()
        .with_row_weights(weights)
        .unwrap();
    let settings = Settings {
        loss: Some(LossKind::EpsilonInsensitive),
        epsilon: Some(1e-7),
        ..budget(3)
    };
    let fit = train(&samples, &settings, &()).unwrap();
    check_objective(&fit, &samples);
    assert!(score(&fit, &samples) < 2e-6, "{}", score(&fit, &samples));
}

#[test]
fn tiny_and_degenerate_rows_give_a_finite_model() {
    let lone_class = Samples::classification(cube(12, 7), &[0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 2], 3);
    let alike = Rows::dense(9, 2, vec![1.0; 18]).unwrap();
    let cases = [
        lone_class,
        Samples::classification(cube(2, 7), &[0, 1], 2),
        Samples::regression(cube(1, 7), vec![3.0], 1),
        Samples::regression(cube(9, 7), vec![3.0; 18], 2),
        Samples::regression(alike, Vec::from_iter((0..9).map(f64::from)), 1),
    ];
    for samples in cases.map(Result::unwrap) {
        let on_data = Settings {
            centres: Some(Centres::Data),
            ..budget(50)
        };
        for settings in [Settings::default(), budget(50), on_data] {
            let fit = train(&samples, &settings, &()).unwrap();
            assert!(score(&fit, &samples).is_finite() && fit.certificate.gap().is_finite());
        }
    }
}

#[test]
fn a_budget_keeps_fixed_atoms_in_their_set() {
    let samples = bumps(200, 0.05);
    let constant = train(&samples, &budget(1), &())
        .unwrap()
        .held_out()
        .unwrap()
        .constant_score;
    let cubic = vec![KernelKind::Polynomial {
        degree: 3,
        offset: 1.0,
    }];
    for settings in [
        Settings {
            centres: Some(Centres::Data),
            ..budget(9)
        },
        Settings {
            kernels: cubic,
            ..budget(9)
        },
    ] {
        let fit = train(&samples, &settings, &()).unwrap();
        check_local(&fit, &samples);
        assert!(fit.expansion.terms() <= 9 && score(&fit, &samples) < 0.6 * constant);
        assert!(
            fit.expansion
                .centres()
                .iter()
                .all(|centre| samples.rows().iter().any(|row| row == centre))
        );
    }
    let fit = train(
        &samples,
        &Settings {
            grid: Some(5),
            ..budget(6)
        },
        &(),
    )
    .unwrap();
    assert!(fit.expansion.terms() <= 6 && score(&fit, &samples) < 0.4 * constant);
    assert!(
        fit.expansion
            .centres()
            .values()
            .iter()
            .all(|z| (2.0 * z - (2.0 * z).round()).abs() < 0.1)
    );

    let points = cube(100, 8);
    let targets = Vec::from_iter(
        points
            .values()
            .chunks(FEATURES)
            .map(|x| 3.0 * x[1] - 2.0 * x[3] + 0.1 * x[0]),
    );
    let linear = Settings {
        kernels: vec![KernelKind::Linear],
        ..budget(2)
    };
    let fit = train(
        &Samples::regression(points, targets, 1).unwrap(),
        &linear,
        &(),
    )
    .unwrap();
    assert_eq!(
        fit.expansion.centres().to_dense().values(),
        [0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]
    );
}

#[test]
fn a_path_improves_with_its_budget_and_a_warm_start_is_kept() {
    let (samples, mut fits) = (bumps(300, 0.01), Vec::new());
    let plan = Plan::new(&budget(1), Traits::of(&samples)).unwrap();
    crate::train::terms_path(&samples, &plan, &[1, 2], &(), &mut |fit| fits.push(fit)).unwrap();
    assert!(score(&fits[1], &samples) < 0.1 * score(&fits[0], &samples));
    let warm = Settings {
        warm_start: Some(fits[1].expansion.clone()),
        ..budget(2)
    };
    let fit = train(&samples, &warm, &StopAfter(AtomicUsize::new(0))).unwrap();
    assert!(score(&fit, &samples) < 1.01 * score(&fits[1], &samples) && fit.held_out().is_none());
    assert!(matches!(
        train(&rings(30, 3, 1), &warm, &()),
        Err(TrainError::Refused(_))
    ));
}

/// Interrupts from the given poll on.
struct StopAfter(AtomicUsize);

impl Observer for StopAfter {
    fn stop(&self) -> Option<Status> {
        let left = self
            .0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                left.checked_sub(1)
            });
        left.is_err().then_some(Status::Interrupted)
    }
}

#[test]
fn a_fit_that_is_cut_short_says_so_and_reports_its_own_objective() {
    let samples = rings(200, 2, 9);
    let at_lambda = Settings {
        lambda: Some(0.1),
        centres: Some(Centres::Free),
        ..Settings::default()
    };
    for settings in [
        Settings::default(),
        at_lambda,
        Settings {
            centres: Some(Centres::Data),
            ..budget(8)
        },
    ] {
        for polls in [0, 40, 400] {
            let fit = train(&samples, &settings, &StopAfter(AtomicUsize::new(polls))).unwrap();
            assert_eq!(fit.certificate.status, Status::Interrupted);
            check_objective(&fit, &samples);
            let huge = Settings {
                lambda: Some(1e9),
                loss: Some(fit.plan.loss),
                widths: vec![1.0],
                ..Settings::default()
            };
            let constant = train(&samples, &huge, &()).unwrap().certificate.objective;
            assert!(fit.certificate.objective <= constant * (1.0 + 1e-9));
        }
        let fit = train(
            &samples,
            &Settings {
                max_iterations: Some(1),
                ..settings
            },
            &(),
        )
        .unwrap();
        assert_eq!(fit.certificate.status, Status::IterationLimit);
    }
}

#[test]
fn uneven_sorted_chunks_give_the_fit_of_all_their_rows() {
    let samples = bumps(110_000, 0.1);
    let mut order = Vec::from_iter(0..samples.len());
    order.sort_by(|&a, &b| samples.targets()[a].total_cmp(&samples.targets()[b]));
    let chunks = Vec::from(
        [&order[..7], &[], &order[7..80_000], &order[80_000..]].map(|rows| samples.select(rows)),
    );
    let fit = fit_chunks(&chunks, &budget(2));
    check_local(&fit, &samples);
    let noise = 0.1 / 3_f64.sqrt();
    assert!(
        score(&fit, &samples) < 1.01 * noise,
        "{}",
        score(&fit, &samples)
    );
}
