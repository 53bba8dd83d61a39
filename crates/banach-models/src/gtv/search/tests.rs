//! The bound against dense sampling, through kernel code that the search does not use.

use std::sync::atomic::{AtomicUsize, Ordering};

use banach_kernels::{Family, Kernel, KernelSum, Rows};
use banach_spaces::AtomSet;
use faer::{Mat, MatRef};

use super::*;
use crate::gtv::Space;

fn families() -> Vec<Family> {
    let powers = [0.45, 1.0, 1.4].map(|alpha| Family::exp_power(alpha).unwrap());
    let materns = [0.5, 0.8, 1.5].map(|nu| Family::matern(nu).unwrap());
    [Family::ALL, &powers, &materns].concat()
}

fn eta(rows: &Rows<'_>, kernel: Kernel, dual: MatRef<'_, f64>, at: Vec<f64>) -> Mat<f64> {
    let at = Rows::dense(at.len() / rows.features(), rows.features(), at).unwrap();
    KernelSum::new(vec![kernel; rows.len()], rows.view())
        .unwrap()
        .apply(&at, dual)
        .unwrap()
}

fn highest(rows: &Rows<'_>, kernel: Kernel, dual: MatRef<'_, f64>, at: Vec<f64>) -> f64 {
    eta(rows, kernel, dual, at)
        .row_iter()
        .map(|eta| eta.norm_l2())
        .fold(0.0, f64::max)
}

fn random_case(
    rng: &mut fastrand::Rng,
    len: usize,
    dimension: usize,
    outputs: usize,
) -> (Rows<'static>, Mat<f64>) {
    let rows = Rows::dense(
        len,
        dimension,
        Vec::from_iter((0..len * dimension).map(|_| rng.f64())),
    )
    .unwrap();
    (rows, Mat::from_fn(len, outputs, |_, _| rng.f64() - 0.5))
}

/// The supremum, once the bound has been checked to be attained to a millionth.
fn supremum(rows: &Rows<'_>, kernels: &[Kernel], dual: MatRef<'_, f64>) -> (Site, f64) {
    let mut query = PeakQuery::new(dual, 0.0);
    query.slack = 1e-7;
    let peaks = Space::new(rows, kernels).unwrap().peaks(&query);
    let site = peaks.found[0].0;
    let attained = highest(
        rows,
        kernels[site.kernel],
        dual,
        site.centre[..rows.features()].to_vec(),
    );
    assert!(
        (attained * (1.0 - 1e-10)..=attained * (1.0 + 1e-6)).contains(&peaks.bound),
        "{kernels:?}: {attained} against {}",
        peaks.bound
    );
    (site, peaks.bound)
}

#[test]
fn every_enclosure_holds_at_the_corners_the_rows_and_between() {
    let mut rng = fastrand::Rng::with_seed(1);
    for family in families() {
        for dimension in 1..=3 {
            let taylor = Taylor::new(dimension);
            for trial in 0..60 {
                // A lone row leaves no slack from other rows to hide in.
                let (rows, dual) =
                    random_case(&mut rng, [1, 1, 150][trial % 3], dimension, 1 + trial % 2);
                let (points, width) = (Points::new(&rows), 0.05 + rng.f64());
                let half = 0.5_f64.powi(rng.i32(0..12));
                let mut offset = |axis| {
                    if axis < dimension {
                        half * (6.0 * rng.f64() - 3.0) * rng.f64()
                    } else {
                        0.0
                    }
                };
                let centre: Point = std::array::from_fn(|axis| points.get(0)[axis] + offset(axis));
                let cloud = Layout::new(&points).weigh(dual.as_ref());
                let enclosure = taylor.enclose(
                    &cloud,
                    Radial { family, width },
                    Cube { centre, half },
                    1e-3,
                    &mut taylor.scratch(),
                );
                let mut at: Vec<f64> = (0..50 * dimension)
                    .map(|k| {
                        centre[k % dimension] + half * (3.0 * rng.f64() - 1.5).clamp(-1.0, 1.0)
                    })
                    .collect();
                at.extend((0..dimension).map(|axis| {
                    points.get(0)[axis].clamp(centre[axis] - half, centre[axis] + half)
                }));
                let exact = eta(
                    &rows,
                    Kernel::radial(family, width).unwrap(),
                    dual.as_ref(),
                    at.clone(),
                );
                let exponents = &taylor.monomials.exponents;
                for (z, exact) in at.chunks(dimension).zip(exact.row_iter()) {
                    let monomial = |powers: &[usize; 3]| {
                        (0..dimension)
                            .map(|axis| ((z[axis] - centre[axis]) / half).powi(powers[axis] as i32))
                            .product::<f64>()
                    };
                    let value = |p: &[f64]| {
                        p.iter()
                            .zip(exponents)
                            .map(|(c, powers)| c * monomial(powers))
                            .sum::<f64>()
                    };
                    let misses = enclosure
                        .coefficients
                        .chunks(exponents.len())
                        .zip(exact.iter())
                        .map(|(p, exact)| value(p) - exact);
                    let miss = misses.fold(0.0, f64::hypot);
                    assert!(
                        miss <= enclosure.error * (1.0 + 1e-9),
                        "{family:?} {dimension} {half}: {miss} > {}",
                        enclosure.error
                    );
                }
            }
        }
    }
}

#[test]
fn the_bound_is_attained_and_no_sample_passes_it() {
    let mut rng = fastrand::Rng::with_seed(2);
    for family in families() {
        for (dimension, outputs) in [(1, 1), (1, 3), (2, 1), (2, 2), (3, 1), (3, 3)] {
            let (rows, dual) = random_case(&mut rng, 70, dimension, outputs);
            let kernels = [0.12, 0.6].map(|width| Kernel::radial(family, width).unwrap());
            let (site, bound) = supremum(&rows, &kernels, dual.as_ref());
            let mut at = rows.values().to_vec();
            at.extend((0..20_000 * dimension).map(|_| 2.0 * rng.f64() - 0.5));
            at.extend((0..2000 * dimension).map(|k| {
                site.centre[k % dimension]
                    + (rng.f64() - 0.5) * 0.1_f64.powi((k / dimension % 6) as i32)
            }));
            for kernel in kernels {
                assert!(
                    highest(&rows, kernel, dual.as_ref(), at.clone()) <= bound,
                    "{kernel:?}"
                );
            }
        }
    }
}

#[test]
fn a_needle_among_taller_looking_rows_is_found() {
    for family in families() {
        for dimension in 1..=3 {
            // Every other row has the larger mass, but the last two lie together and add up.
            let (rows, _) = random_case(&mut fastrand::Rng::with_seed(3), 198, dimension, 1);
            let values = [
                rows.values(),
                &vec![1e-7; dimension],
                &vec![1e-7 + 1e-14; dimension],
            ]
            .concat();
            let rows = Rows::dense(200, dimension, values).unwrap();
            let dual = Mat::from_fn(200, 1, |row, _| if row < 198 { 1.0 } else { -0.52 });
            let (site, bound) = supremum(
                &rows,
                &[Kernel::radial(family, 1e-9).unwrap()],
                dual.as_ref(),
            );
            assert!(
                bound > 1.02 && (site.centre[0] - 1e-7).abs() < 1e-9,
                "{family:?}"
            );
        }
    }
}

#[test]
fn a_spike_between_cancelling_cusps_is_found() {
    // The pair is invisible from farther than its own spacing, and sits on the slope of a broad hill.
    let rows = Rows::dense(3, 2, vec![0.0, 0.0, 0.3, 0.4, 0.3, 0.4 + 1e-8]).unwrap();
    let kernel = Kernel::radial(Family::exp_power(0.5).unwrap(), 1.0).unwrap();
    let (site, bound) = supremum(
        &rows,
        &[kernel],
        faer::mat![[1.0], [6000.0], [-6000.0]].as_ref(),
    );
    assert_eq!(site.centre, [0.3, 0.4, 0.0]);
    assert!(bound > 1.002);
}

#[test]
fn equal_rows_cancel_on_a_cusp() {
    let rows = Rows::dense(3, 1, vec![0.0, 5.0, -0.0]).unwrap();
    let kernel = Kernel::radial(Family::exp_power(0.5).unwrap(), 1.0).unwrap();
    let (site, _) = supremum(&rows, &[kernel], faer::mat![[1e6], [0.5], [-1e6]].as_ref());
    assert_eq!(site.centre[0], 5.0);
}

#[test]
fn a_peak_far_outside_the_rows_is_found() {
    // A dipole of length 10⁻³, far from the origin: |η| peaks a thousand lengths away.
    let rows = Rows::dense(2, 3, vec![1e4, 7.0, -3.0, 1e4, 7.0006, -2.9992]).unwrap();
    let (site, bound) = supremum(
        &rows,
        &[Kernel::gaussian(1.0).unwrap()],
        faer::mat![[1e3], [-1e3]].as_ref(),
    );
    assert!((bound - (-0.5_f64).exp()).abs() < 1e-6);
    assert!(((site.centre[1] - 7.0).abs() - 0.6).abs() < 2e-3);
}

#[test]
fn a_search_that_is_cut_short_still_gives_a_true_bound() {
    let (rows, dual) = random_case(&mut fastrand::Rng::with_seed(4), 100, 2, 1);
    let kernels = [Kernel::gaussian(0.1).unwrap()];
    let (_, tight) = supremum(&rows, &kernels, dual.as_ref());
    for polls in [0, 3, 10, 40, 100] {
        let count = AtomicUsize::new(0);
        let should_stop = || count.fetch_add(1, Ordering::Relaxed) >= polls;
        let mut query = PeakQuery::new(dual.as_ref(), 0.0);
        query.should_stop = &should_stop;
        let bound = Space::new(&rows, &kernels).unwrap().peaks(&query).bound;
        assert!(
            bound.is_finite() && bound >= tight * (1.0 - 1e-6),
            "{polls}"
        );
    }
}
