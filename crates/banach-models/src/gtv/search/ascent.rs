//! From a point to the peak of |η| above it, by Newton's method in a trust region.

use faer::{Col, Mat, MatRef, Side};

use crate::algebra::product;
use crate::gtv::site::{Point, Points, Radial};

/// Newton's method takes a handful of steps near a peak, and the trust region doubles on the way.
const MAX_STEPS: usize = 40;
/// The first step's limit, in widths.
const FIRST_RADIUS: f64 = 0.25;

/// |η| at a point, with its gradient and Hessian in widths.
struct Slope {
    height: f64,
    gradient: Col<f64>,
    hessian: Mat<f64>,
}

/// |η| at one centre.
pub(super) fn height(points: &Points, kernel: Radial, centre: Point, dual: MatRef<'_, f64>) -> f64 {
    let mut column = vec![0.0; points.len()];
    points.column(kernel, centre, &mut column);
    let column = MatRef::from_column_major_slice(&column, column.len(), 1);
    product(dual.transpose(), column).norm_l2()
}

fn slope(
    points: &Points,
    kernel: Radial,
    centre: Point,
    dual: MatRef<'_, f64>,
    scratch: &mut Mat<f64>,
) -> Slope {
    let dimension = points.dimension();
    let (first, second) = scratch.split_at_col_mut(1 + dimension);
    points.derivatives(kernel, centre, 0..points.len(), first, second);
    let sums = product(scratch.transpose(), dual);
    let height = sums.row(0).norm_l2();
    let inner = |a: usize, b: usize| {
        (0..dual.ncols())
            .map(|output| sums[(a, output)] / height * sums[(b, output)])
            .sum::<f64>()
    };
    let gradient = Col::from_fn(dimension, |axis| inner(0, 1 + axis));
    let mut hessian = Mat::zeros(dimension, dimension);
    for (index, (a, b)) in points.pairs().enumerate() {
        hessian[(a, b)] = inner(0, 1 + dimension + index) + inner(1 + a, 1 + b)
            - gradient[a] / height * gradient[b];
    }
    Slope {
        height,
        gradient,
        hessian,
    }
}

/// Climbs until a step promises less than the share `precision` of the height. It never descends.
pub(super) fn climb(
    points: &Points,
    kernel: Radial,
    mut centre: Point,
    dual: MatRef<'_, f64>,
    precision: f64,
) -> (Point, f64) {
    let dimension = points.dimension();
    let mut scratch = Mat::zeros(points.len(), 1 + dimension + points.pairs().count());
    let mut here = slope(points, kernel, centre, dual, &mut scratch);
    let mut radius = FIRST_RADIUS;
    for _ in 0..MAX_STEPS {
        let Ok(eigen) = here.hessian.self_adjoint_eigen(Side::Lower) else {
            break;
        };
        let (mut next, mut promise, mut length) = (centre, 0.0, 0.0_f64);
        for (direction, bend) in eigen.U().col_iter().zip(eigen.S().column_vector().iter()) {
            let rise = direction.transpose() * &here.gradient;
            let step = rise / (-bend).max(rise.abs() / radius).max(f64::MIN_POSITIVE);
            (promise, length) = (promise + step * rise, length.max(step.abs()));
            next.iter_mut()
                .zip(direction.iter())
                .for_each(|(z, along)| *z += step * along * kernel.width);
        }
        if promise <= precision * here.height || promise.is_nan() {
            break;
        }
        let there = slope(points, kernel, next, dual, &mut scratch);
        if there.height > here.height {
            (centre, here, radius) = (next, there, radius.max(2.0 * length));
        } else {
            radius = 0.25 * length;
        }
    }
    (centre, height(points, kernel, centre, dual))
}
