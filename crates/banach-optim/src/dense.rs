//! faer's products, cut into fixed blocks so that threads never change a result.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::{Observer, streams};

/// Rows in a block of a product.
const ROW_BLOCK: usize = 1024;
/// Columns in a block of a transposed product.
pub(crate) const COLUMN_BLOCK: usize = 64;
/// Multiplications below which waking another thread costs more than it saves.
pub(crate) const PARALLEL_WORK: usize = 1 << 17;
/// Multiplications between two looks at an observer.
const POLL_WORK: usize = 1 << 31;
/// The most partial sums of a Gram matrix, and so the most threads on one.
const GRAM_SPANS: usize = 8;

/// `out` += `scale` · `left` · `right`, on this thread.
pub(crate) fn add_product(
    out: MatMut<'_, f64>,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    scale: f64,
) {
    matmul(out, Accum::Add, left, right, scale, Par::Seq);
}

/// `out` += `scale` · `left` · `right`, in parallel over blocks of `block` rows.
pub(crate) fn add_product_in_blocks(
    out: MatMut<'_, f64>,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    scale: f64,
    block: usize,
) {
    if left.nrows() <= block || left.nrows() * left.ncols() * right.ncols() < PARALLEL_WORK {
        return add_product(out, left, right, scale);
    }
    add_product_until(out, left, right, (scale, block), &());
}

/// [`add_product_in_blocks`], left unfinished if the observer says stop.
pub(crate) fn add_product_until(
    out: MatMut<'_, f64>,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    (scale, block): (f64, usize),
    observer: &dyn Observer,
) {
    out.par_row_chunks_mut(block)
        .zip(left.par_row_chunks(block))
        .filter(|_| observer.stop().is_none())
        .for_each(|(out, left)| add_product(out, left, right, scale));
}

/// A X.
pub(crate) fn times(a: MatRef<'_, f64>, x: MatRef<'_, f64>) -> Mat<f64> {
    let mut out = Mat::zeros(a.nrows(), x.ncols());
    add_product_in_blocks(out.as_mut(), a, x, 1.0, ROW_BLOCK);
    out
}

/// Aᵀ U.
pub(crate) fn transposed_times(a: MatRef<'_, f64>, u: MatRef<'_, f64>) -> Mat<f64> {
    let mut out = Mat::zeros(a.ncols(), u.ncols());
    let block = if u.ncols() > 32 {
        ROW_BLOCK / 4
    } else {
        COLUMN_BLOCK
    };
    add_product_in_blocks(out.as_mut(), a.transpose(), u, 1.0, block);
    out
}

/// A[:, `columns`]ᵀ u, which reads no other column of A.
pub(crate) fn column_dots(a: MatRef<'_, f64>, columns: &[usize], u: &[f64]) -> Vec<f64> {
    let dot = |&j: &usize| {
        let (mut sum, own) = ([0.0], a.subcols(j, 1).transpose());
        add_product(column_mut(&mut sum), own, column(u), 1.0);
        sum[0]
    };
    let least = 1 + PARALLEL_WORK / u.len().max(1);
    columns.par_iter().with_min_len(least).map(dot).collect()
}

/// S X for a symmetric S.
pub(crate) fn symmetric_times(s: MatRef<'_, f64>, x: MatRef<'_, f64>) -> Mat<f64> {
    let is_large = s.nrows() >= ROW_BLOCK && streams::suits(s);
    if is_large && x.ncols() <= 2 && 2 * support(x).len() > x.nrows() {
        streams::symmetric_times(s, &[], x)
    } else {
        times_sparse(s, x)
    }
}

/// The indices of the rows of `x` that are not all zero.
pub(crate) fn support(x: MatRef<'_, f64>) -> Vec<usize> {
    (0..x.nrows())
        .filter(|&i| x.row(i).iter().any(|&value| value != 0.0))
        .collect()
}

/// The given rows of `x`.
pub(crate) fn select_rows(x: MatRef<'_, f64>, rows: &[usize]) -> Mat<f64> {
    Mat::from_fn(rows.len(), x.ncols(), |i, j| x[(rows[i], j)])
}

/// The given rows and columns of `a`.
pub(crate) fn select(a: MatRef<'_, f64>, rows: &[usize], columns: &[usize]) -> Mat<f64> {
    let mut out = Mat::zeros(rows.len(), columns.len());
    select_into(a, rows, columns, out.as_mut());
    out
}

fn select_into(a: MatRef<'_, f64>, rows: &[usize], columns: &[usize], out: MatMut<'_, f64>) {
    out.par_col_iter_mut()
        .zip(columns)
        .with_min_len(COLUMN_BLOCK)
        .for_each(|(out, &j)| {
            let column = a.col(j);
            out.iter_mut()
                .zip(rows)
                .for_each(|(out, &i)| *out = column[i]);
        });
}

/// A matrix that `fill` writes a few columns at a time, given the first of them. Merely touching a
/// large one takes long, so it is `None` if the observer says stop meanwhile.
pub(crate) fn filled_until(
    (rows, columns): (usize, usize),
    observer: &dyn Observer,
    fill: impl Fn(usize, MatMut<'_, f64>),
) -> Option<Mat<f64>> {
    let mut out = Mat::with_capacity(rows, columns);
    out.resize_with(rows, 0, |_, _| 0.0);
    for first in (0..columns).step_by(ROW_BLOCK / 2) {
        observer.stop().is_none().then_some(())?;
        out.resize_with(rows, columns.min(first + ROW_BLOCK / 2), |_, _| 0.0);
        fill(first, out.split_at_col_mut(first).1);
    }
    Some(out)
}

/// [`select`], or `None` if the observer says stop meanwhile.
pub(crate) fn select_until(
    a: MatRef<'_, f64>,
    rows: &[usize],
    columns: &[usize],
    observer: &dyn Observer,
) -> Option<Mat<f64>> {
    filled_until((rows.len(), columns.len()), observer, |first, out| {
        select_into(a, rows, &columns[first..], out)
    })
}

/// A[:, `columns`] X, which reads no other column of A.
pub(crate) fn columns_times(a: MatRef<'_, f64>, columns: &[usize], x: MatRef<'_, f64>) -> Mat<f64> {
    const GATHER: usize = 96;
    let mut out = Mat::zeros(a.nrows(), x.ncols());
    let block = if x.ncols() == 1 {
        2 * ROW_BLOCK
    } else {
        ROW_BLOCK / 2
    };
    out.par_row_chunks_mut(block)
        .zip(a.par_row_chunks(block))
        .for_each(|(mut out, a)| {
            if x.ncols() == 1 && streams::suits(a) {
                let terms = Vec::from_iter(columns.iter().copied().zip(x.col(0).iter().copied()));
                let out = out
                    .col_mut(0)
                    .try_as_col_major_mut()
                    .expect("it is part of a Mat");
                return streams::add_columns(out.as_slice_mut(), a, &terms);
            } else if x.ncols() == 1 {
                for (slot, &j) in columns.iter().enumerate() {
                    add_product(out.as_mut(), a.subcols(j, 1), x.subrows(slot, 1), 1.0);
                }
                return;
            }
            let mut gathered = Mat::zeros(a.nrows(), GATHER.min(columns.len()));
            for (chunk, columns) in columns.chunks(GATHER).enumerate() {
                columns
                    .iter()
                    .enumerate()
                    .for_each(|(slot, &j)| gathered.col_mut(slot).copy_from(a.col(j)));
                let x = x.subrows(chunk * GATHER, columns.len());
                add_product(out.as_mut(), gathered.subcols(0, columns.len()), x, 1.0);
            }
        });
    out
}

/// A X, skipping the zero rows of X where that pays.
pub(crate) fn times_sparse(a: MatRef<'_, f64>, x: MatRef<'_, f64>) -> Mat<f64> {
    let used = support(x);
    let is_streamed = x.ncols() == 1 && streams::suits(a) && a.nrows() >= ROW_BLOCK;
    if 4 * used.len() > 3 * x.nrows() && !is_streamed {
        times(a, x)
    } else {
        columns_times(a, &used, select_rows(x, &used).as_ref())
    }
}

/// Adds `scale` · `left` · `right` to the lower triangle of `out`.
pub(crate) fn add_lower_product(
    out: MatMut<'_, f64>,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    scale: f64,
    par: Par,
) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(out, lower, Accum::Add, left, full, right, full, scale, par);
}

/// Adds `scale` · AᵀA to the lower triangle of `out`, a panel of columns at a time. It leaves the
/// sum unfinished if the observer says stop.
pub(crate) fn add_lower_gram(
    mut out: MatMut<'_, f64>,
    a: MatRef<'_, f64>,
    scale: f64,
    par: Par,
    observer: &dyn Observer,
) {
    let order = a.ncols();
    let width = (POLL_WORK / (a.nrows() * order).max(1)).max(ROW_BLOCK / 4);
    for first in (0..order)
        .step_by(width)
        .take_while(|_| observer.stop().is_none())
    {
        let (rest, width) = (order - first, width.min(order - first));
        let (panel, later) = a.subcols(first, rest).split_at_col(width);
        let (corner, below) =
            (out.as_mut().submatrix_mut(first, first, rest, width)).split_at_row_mut(width);
        add_lower_product(corner, panel.transpose(), panel, scale, par);
        matmul(below, Accum::Add, later.transpose(), panel, scale, par);
    }
}

/// Copies the lower triangle of a square matrix onto the upper.
pub(crate) fn mirror_lower(mut a: MatMut<'_, f64>) {
    if a.nrows() <= COLUMN_BLOCK {
        return (0..a.nrows()).for_each(|j| (0..j).for_each(|i| a[(i, j)] = a[(j, i)]));
    }
    let half = a.nrows() / 2;
    let (first, mut upper, lower, second) = a.split_at_mut(half, half);
    for start in (0..half).step_by(32) {
        let width = 32.min(half - start);
        upper
            .as_mut()
            .subrows_mut(start, width)
            .copy_from(lower.as_ref().subcols(start, width).transpose());
    }
    rayon::join(|| mirror_lower(first), || mirror_lower(second));
}

/// Aᵀ diag(w) A, for w ≥ 0. Rows of weight zero cost nothing, and no weights means all ones.
pub(crate) fn gram(a: MatRef<'_, f64>, weights: Option<&[f64]>) -> Mat<f64> {
    gram_until(a, weights, &())
}

/// [`gram`], left unfinished if the observer says stop.
pub(crate) fn gram_until(
    a: MatRef<'_, f64>,
    weights: Option<&[f64]>,
    observer: &dyn Observer,
) -> Mat<f64> {
    gram_of_columns(a, &Vec::from_iter(0..a.ncols()), weights, observer)
}

/// [`gram_until`] of these rising `columns` of A.
pub(crate) fn gram_of_columns(
    a: MatRef<'_, f64>,
    columns: &[usize],
    weights: Option<&[f64]>,
    observer: &dyn Observer,
) -> Mat<f64> {
    let (order, weights) = (
        columns.len(),
        weights.filter(|weights| weights.iter().any(|&w| w != 1.0)),
    );
    let rows: Vec<usize> = (0..a.nrows())
        .filter(|&i| weights.is_none_or(|w| w[i] > 0.0))
        .collect();
    let span_sum = |rows: &[usize], par: Par| {
        let mut sum = Mat::zeros(order, order);
        if weights.is_none() && order == a.ncols() {
            for rows in rows.chunks(4 * ROW_BLOCK) {
                add_lower_gram(
                    sum.as_mut(),
                    a.subrows(rows[0], rows.len()),
                    1.0,
                    par,
                    observer,
                );
            }
            return sum;
        }
        let mut scaled = Mat::zeros(rows.len().min(ROW_BLOCK / 2), order);
        for rows in rows
            .chunks(ROW_BLOCK / 2)
            .take_while(|_| observer.stop().is_none())
        {
            let roots: Vec<f64> = rows
                .iter()
                .map(|&i| weights.map_or(1.0, |w| w[i].sqrt()))
                .collect();
            let is_run = rows[rows.len() - 1] - rows[0] < rows.len();
            for (j, column) in columns.iter().map(|&j| a.col(j)).enumerate() {
                let entries = scaled.col_as_slice_mut(j).iter_mut().zip(&roots);
                match column.try_as_col_major().map(|column| column.as_slice()) {
                    Some(column) if is_run => (entries.zip(&column[rows[0]..]))
                        .for_each(|((out, root), x)| *out = root * x),
                    Some(column) => entries
                        .zip(rows)
                        .for_each(|((out, root), &i)| *out = root * column[i]),
                    None => entries
                        .zip(rows)
                        .for_each(|((out, root), &i)| *out = root * column[i]),
                }
            }
            add_lower_gram(
                sum.as_mut(),
                scaled.subrows(0, rows.len()),
                1.0,
                par,
                observer,
            );
        }
        sum
    };
    let mut total = if order > ROW_BLOCK / 2 || rows.len() <= ROW_BLOCK {
        span_sum(&rows, parallelism(order))
    } else {
        let span = rows.len().div_ceil(GRAM_SPANS).max(ROW_BLOCK / 2);
        let sums: Vec<Mat<f64>> = rows
            .par_chunks(span)
            .map(|rows| span_sum(rows, Par::Seq))
            .collect();
        sums.into_iter()
            .reduce(|mut total, sum| {
                total += sum;
                total
            })
            .expect("there are rows")
    };
    if observer.stop().is_none() {
        mirror_lower(total.as_mut());
    }
    total
}

/// A Aᵀ on these `rows` of A, given its `known` corner. `None` if the observer says stop meanwhile.
pub(crate) fn outer_gram(
    a: MatRef<'_, f64>,
    rows: &[usize],
    known: MatRef<'_, f64>,
    observer: &dyn Observer,
) -> Option<Mat<f64>> {
    let going = || observer.stop().is_none().then_some(());
    let (old, par) = (known.nrows(), parallelism(rows.len()));
    let mut total = filled_until((rows.len(), rows.len()), observer, |_, _| {})?;
    let (mut corner, mut beside, _, mut rest) = total.split_at_mut(old, old);
    corner.copy_from(known);
    for span in Vec::from_iter(0..a.ncols()).chunks(ROW_BLOCK / 2) {
        let span = select(a, rows, span);
        let (earlier, later) = span.split_at_row(old);
        // The copy has contiguous columns, which a product reads faster.
        let later = later.transpose().to_owned();
        matmul(
            beside.as_mut(),
            Accum::Add,
            earlier,
            later.as_ref(),
            1.0,
            par,
        );
        add_lower_gram(rest.as_mut(), later.as_ref(), 1.0, par, observer);
        going()?;
    }
    let (_, beside, mut below, rest) = total.split_at_mut(old, old);
    below.copy_from(beside.transpose());
    mirror_lower(rest);
    Some(total)
}

/// faer's threads split the entries of a product but never one entry's sum, so they change no bits.
pub(crate) fn parallelism(order: usize) -> Par {
    if order > ROW_BLOCK / 2 {
        Par::rayon(0)
    } else {
        Par::Seq
    }
}

/// A positive stand-in for a zero pivot, whose square and reciprocal are still normal numbers.
pub(crate) const TINY: f64 = 1e-140;

/// The sum of the entrywise products.
pub(crate) fn inner(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> f64 {
    a.col_iter()
        .zip(b.col_iter())
        .map(|(a, b)| a.iter().zip(b.iter()).map(|(a, b)| a * b).sum::<f64>())
        .sum()
}

/// `a` + `scale` · `b`.
pub(crate) fn plus(a: MatRef<'_, f64>, scale: f64, b: MatRef<'_, f64>) -> Mat<f64> {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)] + scale * b[(i, j)])
}

/// The Euclidean norm of each row.
pub(crate) fn row_norms(a: MatRef<'_, f64>) -> impl Iterator<Item = f64> {
    (0..a.nrows()).map(move |i| {
        if a.ncols() == 1 {
            a[(i, 0)].abs()
        } else {
            a.row(i).iter().map(|x| x * x).sum::<f64>().sqrt()
        }
    })
}

/// A slice as a matrix of one column.
pub(crate) fn column(values: &[f64]) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, values.len(), 1)
}

/// A slice as a matrix of one column.
pub(crate) fn column_mut(values: &mut [f64]) -> MatMut<'_, f64> {
    let len = values.len();
    MatMut::from_column_major_slice_mut(values, len, 1)
}
