use banach_kernels::{Family, Rows};
use fastrand::Rng;

use super::*;
use crate::plan::{KernelKind, Settings, Traits};

/// Uniform points of the unit cube, with a function's values and uniform noise of this deviation.
fn samples(
    shape: [usize; 2],
    noise: f64,
    seed: u64,
    f: fn(&[f64]) -> Vec<f64>,
) -> Samples<'static> {
    let mut rng = Rng::with_seed(seed);
    let values = Vec::from_iter((0..shape[0] * shape[1]).map(|_| rng.f64()));
    let exact = Vec::from_iter(values.chunks(shape[1]).flat_map(f));
    let noisy = exact
        .iter()
        .map(|y| y + noise * 12_f64.sqrt() * (rng.f64() - 0.5));
    let rows = Rows::dense(shape[0], shape[1], values).unwrap();
    Samples::regression(rows, Vec::from_iter(noisy), exact.len() / shape[0]).unwrap()
}

fn against(samples: &Samples<'_>, error: f64) -> Option<Trained> {
    let plan = Plan::new(&Settings::default(), Traits::of(samples)).unwrap();
    let (validation, rival) = (
        local::validation(samples, &plan),
        Rival { error, terms: 30 },
    );
    challenge(samples, &plan, &validation, rival, &()).unwrap()
}

#[test]
fn the_jacobian_matches_finite_differences_and_the_expansion_is_the_same_function() {
    let weights = Vec::from_iter((1..=12).map(f64::from));
    let samples = samples([12, 3], 0.0, 0, |x| vec![x[0], 5.0 + x[1] * x[2]]);
    let (samples, rng) = (
        samples.with_row_weights(weights).unwrap(),
        &mut Rng::with_seed(1),
    );
    for &family in Family::ALL {
        let settings = Settings {
            kernels: vec![KernelKind::Radial(family)],
            ..Settings::default()
        };
        let plan = Plan::new(&settings, Traits::of(&samples)).unwrap();
        let units = Units::new(&samples, &plan).unwrap();
        let (batch, mut model) = (Batch::new(&samples, &units), Terms::none(3, 2));
        (0..2).for_each(|_| model.push(0.0, [0.0; 3]));
        model.values.fill_with(|| rng.f64() - 0.3);
        for (j, column) in batch.jacobian(&model).col_iter().enumerate() {
            let [up, down] = [1e-6, -1e-6].map(|step| {
                let mut moved = model.clone();
                moved.values[j] += step;
                batch.residuals(&moved)
            });
            let difference = faer::Scale(0.5e6) * (up - down);
            assert!((difference.col(0) - column).norm_max() < 1e-7, "{j}");
        }
        let scores = units
            .expansion(&model)
            .unwrap()
            .scores(samples.rows())
            .unwrap();
        let ours = batch.residuals(&model).norm_l2() * samples.spread(&samples.mean_targets());
        let theirs = samples.score(&samples.errors(scores.as_ref()));
        assert!((ours / 24_f64.sqrt() / theirs - 1.0).abs() < 1e-9);
    }
}

#[test]
fn a_noiseless_function_is_followed_to_three_digits() {
    let f = |x: &[f64]| vec![(1.0 + x[0]).sqrt() * x[1] / (1.0 + x[2])];
    let fit = against(&samples([120, 4], 0.0, 0, f), 0.01).unwrap();
    let test = samples([500, 4], 0.0, 1, f);
    let error = test.score(&test.errors(fit.scores(test.rows()).unwrap().as_ref()));
    assert!(error < 1e-3, "{error}");
    assert!(fit.certificate.status == Status::Local && fit.certificate.gap() <= 1e-6);
    assert!(fit.held_out().unwrap().score > 0.3 * error);
}

fn three_peaks(x: &[f64]) -> Vec<f64> {
    let peak = |at: f64, width: f64| (-0.5 * ((x[0] - at) / width).powi(2)).exp();
    vec![peak(0.2, 0.02) + 0.6 * peak(0.26, 0.02) - peak(0.7, 0.05)]
}

#[test]
fn peaks_take_a_term_each() {
    let fit = against(&samples([300, 1], 0.01, 0, three_peaks), 0.012).unwrap();
    assert!(fit.terms() <= 5, "{}", fit.terms());
    let centres = fit.expansion.centres().values();
    for at in [0.2, 0.26, 0.7] {
        assert!(
            centres.iter().any(|z| (z - at).abs() < 0.005),
            "{centres:?}"
        );
    }
}

#[test]
fn a_noisy_problem_or_a_better_rival_is_left_alone() {
    assert!(against(&samples([300, 1], 0.3, 0, three_peaks), 0.35).is_none());
    assert!(against(&samples([300, 1], 0.01, 0, three_peaks), 0.009).is_none());
}
