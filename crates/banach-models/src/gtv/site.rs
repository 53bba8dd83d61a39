//! Atoms anywhere in ℝᵈ, and the derivatives of their columns.

use std::ops::Range;

use banach_kernels::simd::vectorised;
use banach_kernels::{Family, Form, Kernel, Rows};
use faer::{Mat, MatMut};

/// The most features that the certified search takes. Its work grows as a power of the dimension.
pub const MAX_FEATURES: usize = 3;

/// A point, padded with zeros.
pub(super) type Point = [f64; MAX_FEATURES];

/// One kernel of a [`Space`](super::Space) at one centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Site {
    pub(super) kernel: usize,
    pub(super) centre: Point,
}

impl Site {
    /// The kernel's place in the space's list.
    pub fn kernel(&self) -> usize {
        self.kernel
    }

    /// The centre, with zeros past the last feature.
    pub fn centre(&self) -> [f64; MAX_FEATURES] {
        self.centre
    }

    /// The distance to another site, which is infinite between kernels.
    pub(super) fn distance(&self, other: &Self) -> f64 {
        if self.kernel != other.kernel {
            return f64::INFINITY;
        }
        self.centre
            .iter()
            .zip(&other.centre)
            .map(|(a, b)| (a - b) * (a - b))
            .sum::<f64>()
            .sqrt()
    }
}

/// A kernel that vanishes at infinity.
#[derive(Clone, Copy, Debug)]
pub(super) struct Radial {
    pub(super) family: Family,
    pub(super) width: f64,
}

impl Radial {
    pub(super) fn new(kernel: Kernel) -> Option<Self> {
        match kernel.form() {
            Form::Radial { family, width } => Some(Self { family, width }),
            _ => None,
        }
    }

    /// Whether the kernel is so pointed that the peaks of |η| tend to lie on rows, or all but.
    pub(super) fn is_pointed(&self) -> bool {
        self.family.profile().peak_exponent() < 1.5
    }
}

/// Derivatives on a row are taken at this s, since a cusp has none. Its steep curvature then holds
/// a centre in place.
const LEAST_S: f64 = 1e-30;
/// The rows whose derivatives are worked out together.
const CHUNK: usize = 128;

/// The rows, one column a feature.
pub(super) struct Points(Mat<f64>);

impl Points {
    pub(super) fn new(rows: &Rows<'_>) -> Self {
        let (dense, features) = (rows.to_dense(), rows.features());
        // Adding 0 turns −0 into 0, so that equal points are equal in every way.
        Self(Mat::from_fn(rows.len(), features, |row, axis| {
            dense.values()[row * features + axis] + 0.0
        }))
    }

    pub(super) fn len(&self) -> usize {
        self.0.nrows()
    }

    pub(super) fn dimension(&self) -> usize {
        self.0.ncols()
    }

    pub(super) fn get(&self, row: usize) -> Point {
        std::array::from_fn(|axis| {
            if axis < self.dimension() {
                self.0[(row, axis)]
            } else {
                0.0
            }
        })
    }

    /// The pairs of axes that index the second derivatives.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..self.dimension()).flat_map(|a| (0..=a).map(move |b| (a, b)))
    }

    /// Writes the kernel's value at each row to `out`.
    pub(super) fn column(&self, kernel: Radial, centre: Point, out: &mut [f64]) {
        vectorised(
            #[inline(always)]
            || self.squared_distances(kernel, centre, 0, out),
        );
        kernel.family.profile().apply(out);
    }

    #[inline(always)]
    fn squared_distances(&self, kernel: Radial, centre: Point, first: usize, out: &mut [f64]) {
        let scale = kernel.width.recip();
        out.fill(0.0);
        for (axis, z) in centre.iter().enumerate().take(self.dimension()) {
            for (s, x) in out.iter_mut().zip(&self.0.col_as_slice(axis)[first..]) {
                *s += ((z - x) * scale).powi(2);
            }
        }
    }

    /// For each of `rows`, writes the kernel's value and gradient in the centre to `first`, and its
    /// second derivatives to `second`. Lengths are in widths, and columns must be contiguous.
    pub(super) fn derivatives(
        &self,
        kernel: Radial,
        centre: Point,
        rows: Range<usize>,
        mut first: MatMut<'_, f64>,
        mut second: MatMut<'_, f64>,
    ) {
        let scale = kernel.width.recip();
        // Spare lanes stay a width away: at a cusp, some families take a hundred times as long.
        let [mut exact, mut s, mut slopes, mut bends] = [[1.0; CHUNK]; 4];
        let (mut series, mut offsets) = ([0.0; 3 * CHUNK], [[0.0; CHUNK]; MAX_FEATURES]);
        vectorised(
            #[inline(always)]
            || {
                for start in (0..rows.len()).step_by(CHUNK) {
                    let len = CHUNK.min(rows.len() - start);
                    self.squared_distances(kernel, centre, rows.start + start, &mut exact[..len]);
                    for (s, &exact) in s.iter_mut().zip(&exact) {
                        *s = if exact > LEAST_S { exact } else { LEAST_S };
                    }
                    kernel.family.profile().series(&s, &mut series);
                    for i in 0..CHUNK {
                        let inverse = s[i].recip();
                        series[i] = if exact[i] == 0.0 { 1.0 } else { series[i] };
                        slopes[i] = -2.0 * series[CHUNK + i] * inverse;
                        bends[i] = 8.0 * series[2 * CHUNK + i] * inverse * inverse;
                    }
                    column(&mut first, 0, start, len).copy_from_slice(&series[..len]);
                    for (axis, offsets) in offsets.iter_mut().enumerate().take(self.dimension()) {
                        for (offset, x) in offsets
                            .iter_mut()
                            .zip(&self.0.col_as_slice(axis)[rows.start + start..])
                        {
                            *offset = (centre[axis] - x) * scale;
                        }
                        for ((out, slope), offset) in column(&mut first, 1 + axis, start, len)
                            .iter_mut()
                            .zip(&slopes)
                            .zip(&*offsets)
                        {
                            *out = slope * offset;
                        }
                    }
                    for (index, (a, b)) in self.pairs().enumerate() {
                        let diagonal = f64::from(a == b);
                        for (i, out) in column(&mut second, index, start, len)
                            .iter_mut()
                            .take(CHUNK)
                            .enumerate()
                        {
                            *out = diagonal * slopes[i] + bends[i] * offsets[a][i] * offsets[b][i];
                        }
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn column<'m>(
    matrix: &'m mut MatMut<'_, f64>,
    index: usize,
    start: usize,
    len: usize,
) -> &'m mut [f64] {
    let column = matrix.as_mut().col_mut(index).try_as_col_major_mut();
    &mut column
        .expect("the caller gives contiguous columns")
        .as_slice_mut()[start..][..len]
}
