//! Inner products of dense rows with centres that are mostly zero, such as images or one-hot rows.
//!
//! The rows lie in strips, so that one coordinate of a whole strip is a few SIMD registers. Each
//! non-zero of a centre then costs one multiply-add of the strip, and its zeros cost nothing.

use faer::Mat;

use crate::simd::vectorised;

/// Rows in a strip.
pub(crate) const STRIP: usize = 64;

/// The non-zeros of some centres, as (column of a strip, value), one centre after another.
#[derive(Clone, Debug, Default)]
pub(crate) struct NonZeros {
    pub(crate) entries: Vec<(u32, f64)>,
    /// Where each centre's entries end.
    pub(crate) ends: Vec<usize>,
}

/// A precision in which the products can be taken.
pub(crate) trait Real: Copy + faer::traits::RealField {
    fn from_f64(value: f64) -> Self;
    /// `self` · `factor` + `sum`.
    fn fused(self, factor: Self, sum: Self) -> Self;
}

impl Real for f64 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn fused(self, factor: Self, sum: Self) -> Self {
        self.mul_add(factor, sum)
    }
}

impl Real for f32 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn fused(self, factor: Self, sum: Self) -> Self {
        self.mul_add(factor, sum)
    }
}

/// Writes `height` rows × centres to `out`. `strips` has the columns of one strip after another's.
pub(crate) fn products<T: Real>(strips: &Mat<T>, height: usize, centres: &NonZeros, out: &mut [T]) {
    let width = strips.ncols() / height.div_ceil(STRIP);
    for (strip, first) in (0..height).step_by(STRIP).enumerate() {
        let columns: Vec<&[T; STRIP]> = (0..width)
            .filter_map(|j| strips.col_as_slice(strip * width + j).try_into().ok())
            .collect();
        let rows = STRIP.min(height - first);
        vectorised(
            #[inline(always)]
            || {
                let mut start = 0;
                for (out, &end) in out.chunks_mut(height).zip(&centres.ends) {
                    let mut sums = [T::from_f64(0.0); STRIP];
                    for &(column, value) in &centres.entries[start..end] {
                        let (column, value) = (columns[column as usize], T::from_f64(value));
                        for lane in 0..STRIP {
                            sums[lane] = column[lane].fused(value, sums[lane]);
                        }
                    }
                    let finished = sums;
                    match out[first..].first_chunk_mut::<STRIP>() {
                        Some(whole) => *whole = finished,
                        None => out[first..].copy_from_slice(&finished[..rows]),
                    }
                    start = end;
                }
            },
        );
    }
}
