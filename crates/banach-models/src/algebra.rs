//! Products on one thread, so that their rounding never depends on the number of threads.

use banach_kernels::{Row, Rows};
use faer::linalg::matmul::matmul;
use faer::traits::ComplexField;
use faer::{Accum, Mat, MatMut, MatRef, Par};

pub(crate) fn product<T: ComplexField + From<f32>>(
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
) -> Mat<T> {
    let (mut out, one) = (Mat::<T>::zeros(left.nrows(), right.ncols()), T::from(1.0));
    matmul(out.as_mut(), Accum::Replace, left, right, one, Par::Seq);
    out
}

pub(crate) fn add_product(
    sum: MatMut<'_, f64>,
    factor: f64,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
) {
    matmul(sum, Accum::Add, left, right, factor, Par::Seq);
}

pub(crate) fn add_scaled(sums: &mut [f64], factor: f64, row: Row<'_>) {
    match row {
        Row::Dense(values) => sums
            .iter_mut()
            .zip(values)
            .for_each(|(sum, x)| *sum += factor * x),
        Row::Sparse(..) => row.for_each(|at, x| sums[at] += factor * x),
    }
}

pub(crate) fn matrix<'a>(dense: &'a Rows<'_>) -> MatRef<'a, f64> {
    MatRef::from_row_major_slice(dense.values(), dense.len(), dense.features())
}
