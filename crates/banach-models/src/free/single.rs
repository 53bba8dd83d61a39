//! Sums and products of a tile's size, in single precision on one thread.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

/// The most rows in a tile: its kernel values stay in cache up to some hundreds of terms.
pub(super) const TILE: usize = 192;
/// The values in the widest vector register.
pub(super) const LANES: usize = 16;

/// Σ term(aᵢ, bᵢ), in independent lanes so that it vectorises.
#[inline(always)]
pub(super) fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    if a_runs.is_empty() {
        return rest;
    }
    let mut lanes = [0.0; LANES];
    for (a, b) in a_runs.iter().zip(b_runs) {
        for lane in 0..LANES {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    // If it sees how the lanes are added up, the compiler narrows the loop above to two of them.
    let lanes = std::hint::black_box(lanes);
    let halves: [f32; 4] =
        std::array::from_fn(|i| (lanes[i] + lanes[i + 8]) + (lanes[i + 4] + lanes[i + 12]));
    rest + ((halves[0] + halves[2]) + (halves[1] + halves[3]))
}

pub(super) fn matrix(values: &[f32], rows: usize) -> MatRef<'_, f32> {
    MatRef::from_column_major_slice(values, rows, values.len() / rows.max(1))
}

/// Writes or adds the product to `out`.
pub(super) fn product(
    out: &mut [f32],
    accumulate: Accum,
    left: MatRef<'_, f32>,
    right: MatRef<'_, f32>,
) {
    let out = MatMut::from_column_major_slice_mut(out, left.nrows(), right.ncols());
    matmul(out, accumulate, left, right, 1.0, Par::Seq);
}
