//! The definitions and theorems of Xu's paper, on seeded random elements of every space.

use banach_spaces::*;
use fastrand::Rng;
use std::f64::consts::{LN_2, PI};

fn uniform(rng: &mut Rng) -> f64 {
    2.0 * rng.f64() - 1.0
}

/// A power of n that the space holds, plus a geometric and a finite sequence.
fn member<S: SequenceSpace>(space: &S, rng: &mut Rng) -> Member<S> {
    let parts = [
        Sequence::power(space.exponent().recip() + 0.2 + rng.f64()),
        Sequence::geometric(0.95 * uniform(rng)),
        Sequence::finite([(rng.usize(1..10), 1.0), (rng.usize(1..900), -2.0)]),
    ]
    .map(Result::unwrap);
    space
        .member(Sequence::combination(
            parts.iter().map(|part| (uniform(rng), part)),
        ))
        .unwrap()
}

fn atoms<const D: usize>(rng: &mut Rng) -> Vec<([f64; D], f64)> {
    (0..4)
        .map(|_| ([(); D].map(|()| 3.0 * uniform(rng)), uniform(rng)))
        .collect()
}

fn gaussian(x: &[f64], z: &[f64]) -> f64 {
    (-x.iter().zip(z).map(|(x, z)| (x - z).powi(2)).sum::<f64>()).exp()
}

fn assert_near(found: Interval, expected: f64, tolerance: f64) {
    assert!(
        (found + (-expected).into()).magnitude() <= tolerance * expected.abs().max(1.0),
        "{found} for {expected}"
    );
}

/// Hölder's inequality, its equality at the norming element, (4.2), and so Definition 4.1.
fn check_laws<S: Rkbs<Point: Copy>>(
    space: &S,
    f: &S::Element,
    g: &Dual<S>,
    x: S::Point,
    tolerance: f64,
) {
    let (norm, dual_norm) = (space.norm(f).upper(), space.dual().norm(g).upper());
    assert!(space.pair(f, g).magnitude() <= norm * dual_norm * (1.0 + 1e-12));

    let norming = space.norming(g).unwrap();
    assert_near(space.norm(&norming), 1.0, tolerance);
    assert!(space.is_aligned(&norming, g, tolerance));

    let (value, functional) = (space.evaluate(f, x), space.evaluation(x));
    assert_near(space.pair(f, &functional), value, 1e-13);
    assert!(value.abs() <= space.dual().norm(&functional).upper() * norm);
}

fn check_sequences<S: SequenceSpace>(space: S) {
    let mut rng = Rng::with_seed(1);
    for _ in 0..20 {
        let (f, g) = (member(&space, &mut rng), member(&space.dual(), &mut rng));
        check_laws(&space, &f, &g, rng.usize(1..20), 1e-11);
    }
}

#[test]
fn sequence_spaces_obey_the_laws() {
    check_sequences(L1);
    check_sequences(L2);
    for p in [1.1, 1.5, 3.0] {
        check_sequences(Lp::new(p).unwrap());
        check_sequences(Lp::new(p).unwrap().dual());
    }
}

#[test]
fn c0_reproduces_but_only_l_infinity_norms_all_of_l1() {
    let mut rng = Rng::with_seed(2);
    let finite = L1
        .member(Sequence::finite([(3, -2.0), (1 << 40, 0.5)]).unwrap())
        .unwrap();
    check_laws(&C0, &member(&C0, &mut rng), &finite, 7, 1e-13);

    let endless = L1.member(Sequence::geometric(-0.5).unwrap()).unwrap();
    assert_eq!(C0.norming(&endless).unwrap_err(), SpaceError::NotAttained);
    check_laws(
        &LInfinity,
        &member(&LInfinity, &mut rng),
        &endless,
        7,
        1e-13,
    );
}

#[test]
fn kernel_spaces_obey_the_laws_on_both_sides() {
    let mut rng = Rng::with_seed(3);
    let rkhs = Rkhs::<_, 3>::new(gaussian);
    let smooth = KernelIntegrals::<_, 1>::new(|r: f64| (-r * r).exp()).unwrap();
    let cusped = KernelIntegrals::<_, 2>::new(|r: f64| (-r).exp()).unwrap();
    for _ in 0..4 {
        let [f, g] = [(); 2].map(|()| rkhs.function(atoms(&mut rng)).unwrap());
        check_laws(&rkhs, &f, &g, [0.3, -1.0, 0.0], 1e-12);
        assert!(!rkhs.is_aligned(&f, &g, 1e-3));

        let [f, c] = [(); 2].map(|()| Measure::new(atoms(&mut rng)).unwrap());
        let eta = smooth.dual_function(c);
        check_laws(&smooth, &f, &eta, [0.3], 1e-8);
        check_laws(&smooth.dual(), &eta, &f, [0.3], 1e-8);

        let [f, c] = [(); 2].map(|()| Measure::new(atoms(&mut rng)).unwrap());
        check_laws(&cusped, &f, &cusped.dual_function(c), [0.3, 2.0], 1e-8);
    }
}

/// Proposition 3.1 and Theorem 4.3: cᵀKc = ⟨f, f⟩ ≥ 0 for f = Σ cᵢ K(·, xᵢ).
#[test]
fn kernel_matrices_are_positive_semi_definite() {
    let mut rng = Rng::with_seed(4);
    let space = KernelIntegrals::<_, 2>::new(|r: f64| (-r * r).exp()).unwrap();
    let rkhs = Rkhs::new(gaussian);
    for _ in 0..200 {
        let terms = atoms(&mut rng);
        let f = Measure::new(terms.clone()).unwrap();
        let form = space.pair(&f, &space.dual_function(f.clone()));
        assert!(form.lower() > 0.0);
        assert_near(
            form,
            rkhs.norm(&rkhs.function(terms).unwrap()).midpoint().powi(2),
            1e-13,
        );
    }
}

#[test]
fn the_ratio_of_h2_has_no_positive_lower_bound_in_l1() {
    for n in [1, 10, 1000] {
        let ones = Sequence::finite((1..=n).map(|i| (i, 1.0))).unwrap();
        let (f, g) = (L1.member(ones.clone()).unwrap(), C0.member(ones).unwrap());
        assert_near(
            L1.pair(&f, &g),
            L1.norm(&f).midpoint().powi(2) / n as f64,
            1e-13,
        );
    }
}

#[test]
fn enclosures_hold_known_sums() {
    let power = |decay| Sequence::power(decay).unwrap();
    let cosine = Sequence::new(|n| n.cos() / (n * n), |m| Tail::within(1.0 / (m * m), 2.0));
    let telescope = Sequence::new(
        |n| 1.0 / (n * (n + 1.0)),
        |m| Tail::new(Interval::new(1.0 / (m * m + m), 1.0 / (m * m)), 2.0),
    );
    let cases = [
        (power(1.5), 2.612_375_348_685_488, 1e-13),
        (power(4.0), PI.powi(4) / 90.0, 1e-14),
        (
            power(1.0).times(&Sequence::geometric(0.5).unwrap()),
            2.0 * LN_2,
            1e-14,
        ),
        (
            Sequence::geometric(0.999).unwrap(),
            1.0 / (1.0 - 0.999),
            1e-11,
        ),
        (
            Sequence::combination([(1.0, &power(2.0)), (-1.0, &power(4.0))]),
            PI * PI / 6.0 - PI.powi(4) / 90.0,
            1e-13,
        ),
        (telescope, 1.0, 1e-11),
        // A one-sided bound closes only as 1/n, and the enclosure says so.
        (cosine, PI * PI / 6.0 - PI / 2.0 + 0.25, 1e-5),
    ];
    for (sequence, exact, width) in cases {
        let sum = sequence.sum();
        assert!(
            sum.contains(exact) && sum.width() < width,
            "{sum} for {exact}"
        );
    }
    assert_eq!(power(1.0).sum(), Interval::EVERYTHING);
}

#[test]
fn tails_hold_through_sums_products_and_powers() {
    let mut rng = Rng::with_seed(5);
    let space = Lp::new(2.5).unwrap();
    for _ in 0..50 {
        let (f, g) = (member(&space, &mut rng), member(&space.dual(), &mut rng));
        let sequence =
            Sequence::combination([(1.0, &f.times(&g)), (-0.5, &*space.norming(&g).unwrap())]);
        for m in [1, 7, 100, 1000] {
            let tail = sequence.tail(m);
            for n in (0..40).map(|k| m + k * k * k) {
                let allowed = tail.range() * (m as f64 / n as f64).powf(tail.decay()).into();
                assert!(
                    (allowed * Interval::new(1.0 - 1e-12, 1.0 + 1e-12)).contains(sequence.at(n))
                );
            }
        }
    }
}

#[test]
fn a_narrow_peak_far_from_the_origin_is_found() {
    let tent =
        |x: &[f64; 1]| (1.0 - 100.0 * (x[0] - 70.0).abs()).max(0.0) + 0.5 / (1.0 + x[0].abs());
    let g = Continuous::new(tent, 100.5, |r| f64::from(r < 71.0) + 0.5 / (1.0 + r)).unwrap();
    let ([peak], norm) = g.peak();
    assert!((peak - 70.0).abs() < 1e-8);
    assert_near(norm, 1.0 + 0.5 / 71.0, 1e-8);
}

#[test]
fn bad_input_is_refused() {
    assert!(L2.member(Sequence::power(0.5).unwrap()).is_err());
    assert!(C0.member(Sequence::geometric(-1.0).unwrap()).is_err());
    assert!(LInfinity.member(Sequence::geometric(-1.0).unwrap()).is_ok());
    assert!(
        LInfinity
            .member(Sequence::new(|n| n, |m| Tail::within(m, -1.0)))
            .is_err()
    );
    assert!(Lp::new(1.0).is_err() && Lp::new(f64::NAN).is_err());
    assert!(Sequence::finite([(0, 1.0)]).is_err() && Sequence::geometric(2.0).is_err());
    assert!(Measure::new([([f64::NAN], 1.0)]).is_err());
    assert!(KernelIntegrals::<_, 1>::new(|r: f64| 1.0 + r).is_err());
    assert!(KernelIntegrals::<_, 1>::new(|_| 1.0).is_err());
    assert_eq!(
        Measure::new([([1.0], 2.0), ([0.0], 1.0), ([1.0], -2.0)])
            .unwrap()
            .atoms(),
        [([0.0], 1.0)]
    );
}
