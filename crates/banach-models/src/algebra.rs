//! Dense algebra on one thread, so that its rounding never depends on the number of threads.

use banach_kernels::{Row, Rows};
use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::{evd, matmul::matmul};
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

/// Each column's greatest entry less its least, or nothing if there are no rows.
pub(crate) fn ranges(matrix: MatRef<'_, f64>) -> Vec<f32> {
    let range = |own: faer::ColRef<'_, f64>| Some((own.max()? - own.min()?) as f32);
    matrix.col_iter().filter_map(range).collect()
}

/// The rising eigenvalues of a symmetric matrix and their vectors.
pub(crate) fn eigen(matrix: MatRef<'_, f64>) -> Option<(Vec<f64>, Mat<f64>)> {
    let side = matrix.nrows();
    let (mut values, mut vectors) = (Diag::zeros(side), Mat::zeros(side, side));
    let scratch = evd::self_adjoint_evd_scratch::<f64>(
        side,
        evd::ComputeEigenvectors::Yes,
        Par::Seq,
        Default::default(),
    );
    let mut buffer = MemBuffer::new(scratch);
    evd::self_adjoint_evd(
        matrix,
        values.as_mut(),
        Some(vectors.as_mut()),
        Par::Seq,
        MemStack::new(&mut buffer),
        Default::default(),
    )
    .ok()?;
    Some((values.column_vector().iter().copied().collect(), vectors))
}
