//! Products of a vector with a matrix too large for the cache.
//!
//! Their cost is that of reading it. These read several columns at once, which keeps more loads in
//! flight than faer's one, and only half of a symmetric matrix. Every CPU gives the same bits.

use std::array::from_fn;
use std::ops::Range;

use faer::{Mat, MatRef};
use rayon::prelude::*;

/// The columns read at once, and the entries taken from each at a time.
const WIDTH: usize = 4;
/// The partial sums of a symmetric product, and so the most threads on one.
const SPANS: usize = 16;

/// Runs `work` with the widest instruction set of this CPU. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Whether the columns are contiguous, as the products here need.
pub(crate) fn suits(a: MatRef<'_, f64>) -> bool {
    a.row_stride() == 1
}

fn slice(a: MatRef<'_, f64>, j: usize) -> &[f64] {
    let column = a.col(j).try_as_col_major();
    column.expect("the matrix suits").as_slice()
}

/// `out` += Σ factor · (column of A), for pairs of column and factor.
pub(crate) fn add_columns(out: &mut [f64], a: MatRef<'_, f64>, terms: &[(usize, f64)]) {
    let (groups, rest) = terms.as_chunks::<WIDTH>();
    vectorised(
        #[inline(always)]
        || {
            for group in groups {
                let [p, q, r, s] = group.map(|(j, _)| &slice(a, j)[..out.len()]);
                let factors = group.map(|(_, factor)| factor);
                for (out, ((p, q), (r, s))) in
                    out.iter_mut().zip(p.iter().zip(q).zip(r.iter().zip(s)))
                {
                    *out += (factors[0] * p + factors[1] * q) + (factors[2] * r + factors[3] * s);
                }
            }
            for &(j, factor) in rest {
                (out.iter_mut().zip(slice(a, j))).for_each(|(out, entry)| *out += factor * entry);
            }
        },
    );
}

/// S X for the symmetric S whose column j is that of A plus `shifts[j]`, or plus nothing if there are
/// none. It reads A's lower triangle once, and is for an X of very few columns.
pub(crate) fn symmetric_times(a: MatRef<'_, f64>, shifts: &[f64], x: MatRef<'_, f64>) -> Mat<f64> {
    let (x, groups) = (x.to_owned(), a.ncols().div_ceil(WIDTH) as f64);
    // The spans of columns have equal shares of the triangle.
    let edge =
        |span: usize| WIDTH * (groups * (1.0 - (1.0 - span as f64 / SPANS as f64).sqrt())) as usize;
    let span_sum = |span| {
        let mut y = Mat::zeros(x.nrows(), x.ncols());
        for first in (edge(span)..edge(span + 1)).step_by(WIDTH) {
            let columns = first..a.ncols().min(first + WIDTH);
            for c in 0..x.ncols() {
                add_group(
                    a,
                    shifts,
                    columns.clone(),
                    x.col_as_slice(c),
                    y.col_as_slice_mut(c),
                );
            }
        }
        y
    };
    let sums: Vec<Mat<f64>> = (0..SPANS).into_par_iter().map(span_sum).collect();
    (sums.into_iter()).fold(Mat::zeros(x.nrows(), x.ncols()), |total, sum| total + sum)
}

/// Adds to `y` what these columns give on and below the diagonal, and their mirror image.
fn add_group(a: MatRef<'_, f64>, shifts: &[f64], columns: Range<usize>, x: &[f64], y: &mut [f64]) {
    let shift = |j: usize| shifts.get(j).copied().unwrap_or(0.0);
    let (first, below) = (
        columns.start,
        columns.end + (a.nrows() - columns.end) % WIDTH,
    );
    for j in columns.clone() {
        y[j] += (a[(j, j)] + shift(j)) * x[j];
        for i in j + 1..below {
            y[i] += (a[(i, j)] + shift(j)) * x[j];
            y[j] += (a[(i, j)] + shift(j)) * x[i];
        }
    }
    if below == a.nrows() {
        return;
    }
    let entries: [_; WIDTH] = from_fn(|k| slice(a, first + k)[below..].as_chunks::<WIDTH>().0);
    let shifts: [f64; WIDTH] = from_fn(|k| shift(first + k));
    let factors: [f64; WIDTH] = from_fn(|k| x[first + k]);
    let pairs =
        (x[below..].as_chunks::<WIDTH>().0.iter()).zip(y[below..].as_chunks_mut::<WIDTH>().0);
    let [p, q, r, s] = entries;
    let dots = vectorised(
        #[inline(always)]
        move || {
            let mut dots = [[0.0; WIDTH]; WIDTH];
            for ((x, y), ((p, q), (r, s))) in pairs.zip(p.iter().zip(q).zip(r.iter().zip(s))) {
                let mut sum = *y;
                for (k, entries) in [p, q, r, s].into_iter().enumerate() {
                    for lane in 0..WIDTH {
                        let entry = entries[lane] + shifts[k];
                        dots[k][lane] += entry * x[lane];
                        sum[lane] += entry * factors[k];
                    }
                }
                *y = sum;
            }
            dots
        },
    );
    (y[first..].iter_mut().zip(dots)).for_each(|(y, lanes)| *y += lanes.iter().sum::<f64>());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_of_any_size_are_faers() {
        let mut rng = fastrand::Rng::with_seed(0);
        for order in (0..20).chain([203]) {
            let mut random = |columns| Mat::from_fn(order, columns, |_, _| rng.f64() - 0.5);
            let (half, x, shifts) = (random(order), random(3), random(1));
            let whole = &half + half.transpose();
            let shifted = Mat::from_fn(order, order, |i, j| whole[(i, j)] - shifts[(j, 0)]);
            let product = symmetric_times(shifted.as_ref(), shifts.col_as_slice(0), x.as_ref());
            assert!((product - &whole * &x).norm_max() < 1e-13);

            let terms = Vec::from_iter(x.col(0).iter().copied().enumerate());
            let mut sum = shifts.clone();
            add_columns(sum.col_as_slice_mut(0), half.as_ref(), &terms);
            assert!((sum - shifts - &half * x.subcols(0, 1)).norm_max() < 1e-13);
        }
    }
}
