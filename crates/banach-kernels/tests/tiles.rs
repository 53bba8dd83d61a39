//! Every tiled path against the kernel's definition, one pair of rows at a time.

use banach_kernels::{
    DualSum, Family, Kernel, KernelSum, PointSum, Rows, gram_matrix, kernel_matrix,
};
use faer::Mat;

/// Features and the share of non-zeros, chosen so that each way of computing a tile is taken.
const LAYOUTS: [(usize, f64); 5] = [(1, 1.0), (3, 1.0), (60, 1.0), (90, 0.15), (2100, 0.004)];

fn random_rows(len: usize, (features, density): (usize, f64), seed: u64) -> Rows<'static> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let values: Vec<f64> = (0..len * features)
        .map(|_| {
            if rng.f64() < density {
                rng.f64() - 0.3
            } else {
                0.0
            }
        })
        .collect();
    let dense = Rows::dense(len, features, values).unwrap();
    if density > 0.01 {
        return dense;
    }
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in dense.iter() {
        row.for_each(|column, value| {
            if value != 0.0 {
                columns.push(column as u32);
                values.push(value);
            }
        });
        starts.push(values.len());
    }
    Rows::sparse(features, starts, columns, values).unwrap()
}

fn by_definition(
    rows: &Rows<'_>,
    centres: &Rows<'_>,
    kernel: impl Fn(&[f64], &[f64]) -> f64,
) -> Mat<f64> {
    let (x, z, d) = (rows.to_dense(), centres.to_dense(), rows.features());
    Mat::from_fn(x.len(), z.len(), |i, j| {
        kernel(&x.values()[i * d..][..d], &z.values()[j * d..][..d])
    })
}

fn gaussian(width: f64) -> impl Fn(&[f64], &[f64]) -> f64 {
    move |x, z| {
        (-x.iter().zip(z).map(|(x, z)| (x - z) * (x - z)).sum::<f64>() / (2.0 * width * width))
            .exp()
    }
}

fn dot(x: &[f64], z: &[f64]) -> f64 {
    x.iter().zip(z).map(|(x, z)| x * z).sum()
}

#[test]
fn matrices_and_sums_match_the_definition() {
    for layout in LAYOUTS {
        let (rows, centres) = (
            random_rows(401, layout, 1),
            random_rows(if layout.0 > 100 { 40 } else { 390 }, layout, 2),
        );
        let cases = [
            (
                Kernel::gaussian(1.5).unwrap(),
                by_definition(&rows, &centres, gaussian(1.5)),
            ),
            (
                Kernel::polynomial(3, 0.5).unwrap(),
                by_definition(&rows, &centres, |x, z| (dot(x, z) + 0.5).powi(3)),
            ),
            (Kernel::LINEAR, by_definition(&rows, &centres, dot)),
        ];
        for (kernel, expected) in cases {
            let tolerance = 1e-13 * expected.norm_max();
            assert!(
                (kernel_matrix(kernel, &rows, &centres).unwrap() - &expected).norm_max()
                    < tolerance,
                "{layout:?} {kernel:?}"
            );
            let gram = gram_matrix(kernel, &rows);
            assert_eq!(gram, gram.transpose());
            assert!(
                (&gram - kernel_matrix(kernel, &rows, &rows).unwrap()).norm_max()
                    < 1e-13 * gram.norm_max()
            );

            let (kernels, weights) = (
                vec![kernel; centres.len()],
                Mat::from_fn(centres.len(), 2, |j, c| ((j + 3 * c) as f64).cos()),
            );
            let sums = &expected * &weights;
            let applied = KernelSum::new(kernels.clone(), centres.view())
                .unwrap()
                .apply(&rows, weights.as_ref())
                .unwrap();
            assert!((applied - &sums).norm_max() < 100.0 * tolerance);
            let (point, mut out) = (
                PointSum::new(&kernels, &centres, None, weights.as_ref(), &[0.0, 1.0]).unwrap(),
                [0.0; 2],
            );
            point
                .evaluate(rows.select([7]).to_dense().values(), &mut out)
                .unwrap();
            assert!(
                (out[0] - sums[(7, 0)]).abs() + (out[1] - 1.0 - sums[(7, 1)]).abs()
                    < 100.0 * tolerance
            );
        }
    }
}

#[test]
fn far_rows_and_close_rows_keep_their_digits() {
    for layout in &LAYOUTS[..4] {
        for (offset, spread) in [(1e9, 1.0), (1.0, 1e-7)] {
            // Two clusters, so that moving the origin cannot help.
            let (near, features) = (random_rows(100, *layout, 3), layout.0);
            let place = |(index, value): (usize, &f64)| {
                spread * value
                    + if index % features == 0 {
                        offset * (index / features % 2) as f64
                    } else {
                        0.0
                    }
            };
            let rows = Rows::dense(
                100,
                features,
                Vec::from_iter(near.values().iter().enumerate().map(place)),
            )
            .unwrap();
            let gram = gram_matrix(Kernel::gaussian(spread).unwrap(), &rows);
            assert!(
                (&gram - by_definition(&rows, &rows, gaussian(spread))).norm_max() < 1e-12,
                "{layout:?} {offset}"
            );
            assert!(
                gram.diagonal()
                    .column_vector()
                    .iter()
                    .all(|&value| value == 1.0)
            );
        }
    }
}

#[test]
fn rough_heights_lie_within_their_margins() {
    let mut rough_cases = 0;
    for (layout, family) in LAYOUTS.into_iter().flat_map(|layout| {
        [
            (layout, Family::Gaussian),
            (layout, Family::matern(1.5).unwrap()),
        ]
    }) {
        let (rows, centres) = (random_rows(1300, layout, 4), random_rows(800, layout, 5));
        let kernel = Kernel::radial(family, if layout.0 > 3 { 2.0 } else { 0.01 }).unwrap();
        let mut rng = fastrand::Rng::with_seed(6);
        let dual = Mat::from_fn(rows.len(), 2, |_, _| rng.f64() - 0.5);
        let matrix = kernel_matrix(kernel, &rows, &centres).unwrap();
        let eta = matrix.transpose() * &dual;
        let sum = DualSum::new(&rows, dual.as_ref()).unwrap();
        for allowance in [0.0, 1e-3] {
            let heights = sum.heights(kernel, &centres, allowance).unwrap();
            for (j, height) in heights.iter().enumerate() {
                assert!(
                    (height.estimate - eta.row(j).norm_l2()).abs() <= height.margin + 1e-12,
                    "{layout:?}"
                );
                assert!(height.margin <= 100.0 * allowance, "{layout:?} {height:?}");
                assert!(
                    matrix
                        .col(j)
                        .iter()
                        .map(|k| (k - height.level).powi(2))
                        .sum::<f64>()
                        .sqrt()
                        <= height.spread + 1e-12
                );
            }
            rough_cases += usize::from(heights.iter().any(|height| height.margin > 0.0));
        }
    }
    assert!(
        rough_cases >= 5,
        "the shortcuts were taken in only {rough_cases} cases"
    );
}

#[test]
fn malformed_rows_are_refused() {
    assert!(Rows::dense(2, 3, vec![0.0; 5]).is_err());
    assert!(Rows::sparse(3, vec![0, 2], vec![2, 1], vec![1.0, 1.0]).is_err());
    assert!(Rows::sparse(3, vec![0, 1], vec![3], vec![1.0]).is_err());
    assert!(
        kernel_matrix(
            Kernel::LINEAR,
            &random_rows(2, (3, 1.0), 0),
            &random_rows(2, (4, 1.0), 0)
        )
        .is_err()
    );
}
