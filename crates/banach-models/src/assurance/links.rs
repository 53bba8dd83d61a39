//! Linear relations among the readings: each number is regressed on a few of those before it.

use faer::Mat;

use crate::algebra::add_product;
use crate::model::{Gauge, Link};

const MOST_PARENTS: usize = 3;
/// A relation is kept if it leaves at most this share of the variance.
const MOST_LEFT: f64 = 0.4;
/// A further parent must take at least this share of what is left.
const LEAST_GAIN: f64 = 0.1;
/// Added to each variance, so that an exact relation allows for rounding.
const RIDGE: f64 = 1e-3;
/// Among fewer rows, relations arise by chance.
const FEWEST_ROWS: usize = 30;

pub(super) fn learn(gauges: &[(usize, Gauge)], rows: &[&[f64]]) -> Vec<Link> {
    if rows.len() < FEWEST_ROWS {
        return Vec::new();
    }
    let numbers = Vec::from_iter(
        (0..gauges.len()).filter(|&at| matches!(gauges[at].1, Gauge::Number { .. })),
    );
    let mean = |&at: &usize| {
        let present = rows.iter().map(|row| row[at]).filter(|x| !x.is_nan());
        present.clone().sum::<f64>() / present.count().max(1) as f64
    };
    let (means, size) = (Vec::from_iter(numbers.iter().map(mean)), numbers.len());
    let centred = Mat::from_fn(rows.len(), size, |row, at| {
        Some(rows[row][numbers[at]] - means[at])
            .filter(|x| !x.is_nan())
            .unwrap_or(0.0)
    });
    let mut covariance = Mat::from_fn(size, size, |a, b| if a == b { RIDGE } else { 0.0 });
    let share = 1.0 / rows.len() as f64;
    add_product(
        covariance.as_mut(),
        share,
        centred.transpose(),
        centred.as_ref(),
    );

    let link = |child: usize| {
        let (factors, left) = regress(&covariance, child);
        let terms = factors.iter().enumerate().filter(|own| *own.1 != 0.0);
        let terms = terms.map(|(at, factor)| (at, factor / left.sqrt()));
        (left <= MOST_LEFT * covariance[(child, child)]).then(|| Link {
            offset: -terms
                .clone()
                .map(|(at, factor)| factor * means[at])
                .sum::<f64>() as f32,
            terms: terms
                .map(|(at, factor)| (numbers[at] as u8, factor as f32))
                .collect(),
        })
    };
    (1..size).filter_map(link).collect()
}

/// Forward selection of the child's parents: its residual as factors on the readings, and the
/// variance of that.
fn regress(covariance: &Mat<f64>, child: usize) -> (Vec<f64>, f64) {
    // The sweep operator. A swept row holds each other reading's slope on that parent.
    let mut swept = covariance.submatrix(0, 0, child + 1, child + 1).to_owned();
    let mut parents = Vec::new();
    while parents.len() < MOST_PARENTS {
        let gain = |at: usize| swept[(at, child)].powi(2) / swept[(at, at)];
        let open = (0..child).filter(|at| !parents.contains(at));
        let best = open.max_by(|&a, &b| gain(a).total_cmp(&gain(b)));
        let Some(parent) = best.filter(|&at| gain(at) >= LEAST_GAIN * swept[(child, child)]) else {
            break;
        };
        swept = Mat::from_fn(child + 1, child + 1, |row, column| {
            let slope = swept[(parent, column)] / swept[(parent, parent)];
            if row == parent {
                slope
            } else {
                swept[(row, column)] - swept[(row, parent)] * slope
            }
        });
        parents.push(parent);
    }
    let factor = |at| {
        if parents.contains(&at) {
            -swept[(at, child)]
        } else {
            f64::from(at == child)
        }
    };
    ((0..=child).map(factor).collect(), swept[(child, child)])
}
