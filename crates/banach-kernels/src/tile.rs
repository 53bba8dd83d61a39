//! One tile of squared distances or inner products, on one thread.
//!
//! In high dimension ‖x − z‖² = ‖x‖² + ‖z‖² − 2 xᵀz puts the work in a GEMM, but cancels. Two things
//! keep it accurate: the origin moves to the mean of the centres, and a distance that is small
//! beside the norms is computed again from the differences.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::scatter::{self, NonZeros, Real, STRIP};
use crate::simd::{sum_pairs, vectorised};
use crate::{Row, Rows};

/// Rows or centres in a tile. It is fixed, so that results do not depend on the thread count.
pub(crate) const TILE: usize = 384;
/// The rows of one GEMM, which stay in a 1 MB cache at up to a thousand features.
const GEMM_ROWS: usize = 96;
/// Up to this dimension, summing differences is as fast as a GEMM with its corrections.
pub(crate) const DIRECT_FEATURES: usize = 12;
/// Centres with at most this share of non-zeros in their live columns skip their zeros. A
/// multiply-add then costs about twice what it does in a GEMM.
const SCATTER_DENSITY: f64 = 0.35;
/// Rows are not even expanded when they are this wide, and fewer than one entry in 40 is stored.
const SPARSE_FEATURES: usize = 2048;
/// A distance under this share of ‖x‖² + ‖z‖² has lost three digits, and is computed again.
const CANCELLATION: f64 = 1e-3;

/// The coordinates in which tiles against one set of centres are computed.
#[derive(Clone, Debug)]
pub(crate) struct Frame {
    method: Method,
    /// Whether tiles hold squared distances, or inner products.
    radial: bool,
    origin: Vec<f64>,
    /// The columns in which some centre is off the origin. The others add nothing to xᵀz.
    live: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    Differences,
    Gemm,
    Scatter,
    Sparse,
}

/// A run of rows, laid out for a [`Frame`].
#[derive(Clone, Debug)]
pub(crate) struct Panel {
    pub(crate) range: Range<usize>,
    /// Rows × live columns, relative to the origin: transposed for a GEMM, and in strips for [`scatter`].
    pub(crate) coordinates: Mat<f64>,
    /// Squared distances from the origin.
    pub(crate) norms: Vec<f64>,
    non_zeros: NonZeros,
    /// (column, row in the panel, value) in order, for sparse rows alone.
    entries: Vec<(usize, usize, f64)>,
}

/// `0..len` cut into tiles.
pub(crate) fn tile_ranges(len: usize) -> Vec<Range<usize>> {
    (0..len)
        .step_by(TILE)
        .map(|start| start..len.min(start + TILE))
        .collect()
}

impl Frame {
    pub(crate) fn new(centres: &Rows<'_>, radial: bool) -> Self {
        let features = centres.features();
        if features > SPARSE_FEATURES && centres.values().len() * 40 < centres.len() * features {
            return Self {
                method: Method::Sparse,
                radial,
                origin: Vec::new(),
                live: Vec::new(),
            };
        }
        if radial && features <= DIRECT_FEATURES {
            let (origin, live) = (vec![0.0; features], (0..features).collect());
            return Self {
                method: Method::Differences,
                radial,
                origin,
                live,
            };
        }
        let (mut origin, mut used) = (vec![0.0; features], vec![false; features]);
        let share = if radial {
            1.0 / centres.len() as f64
        } else {
            0.0
        };
        for centre in centres.iter() {
            centre.for_each(|column, value| {
                origin[column] += share * value;
                used[column] |= value != 0.0;
            });
        }
        let live: Vec<usize> = (0..features).filter(|&column| used[column]).collect();
        let non_zeros = centres
            .values()
            .iter()
            .filter(|&&value| value != 0.0)
            .count();
        if (non_zeros as f64) < SCATTER_DENSITY * (live.len() * centres.len()) as f64 {
            return Self {
                method: Method::Scatter,
                radial,
                origin: vec![0.0; features],
                live,
            };
        }
        Self {
            method: Method::Gemm,
            radial,
            origin,
            live,
        }
    }

    /// Whether the panels hold every coordinate as it is.
    pub(crate) fn sums_differences(&self) -> bool {
        self.method == Method::Differences
    }

    /// The number of terms in an inner product.
    pub(crate) fn depth(&self) -> usize {
        self.live.len()
    }

    pub(crate) fn panel(&self, rows: &Rows<'_>, range: Range<usize>) -> Panel {
        let norms = vec![0.0; range.len()];
        let mut panel = Panel {
            range,
            coordinates: Mat::new(),
            norms,
            non_zeros: NonZeros::default(),
            entries: Vec::new(),
        };
        match self.method {
            Method::Differences | Method::Gemm => self.lay_out_columns(rows, &mut panel),
            Method::Scatter => self.lay_out_strips(rows, &mut panel),
            Method::Sparse => list_entries(rows, &mut panel),
        }
        panel
    }

    fn lay_out_columns(&self, rows: &Rows<'_>, panel: &mut Panel) {
        let block = rows.slice(panel.range.clone());
        let block = block.to_dense();
        let (values, features) = (block.values(), rows.features());
        if self.method == Method::Gemm {
            vectorised(
                #[inline(always)]
                || {
                    for (norm, row) in panel.norms.iter_mut().zip(values.chunks(features.max(1))) {
                        *norm = sum_pairs(row, &self.origin, |x, o| (x - o) * (x - o));
                    }
                },
            );
        }
        let centred = |i: usize, slot: usize| {
            values[i * features + self.live[slot]] - self.origin[self.live[slot]]
        };
        panel.coordinates = if self.method == Method::Gemm {
            // A GEMM is up to twice as fast where each centre's coordinates are contiguous.
            Mat::from_fn(self.live.len(), block.len(), |slot, i| centred(i, slot))
        } else {
            Mat::from_fn(block.len(), self.live.len(), centred)
        };
    }

    fn lay_out_strips(&self, rows: &Rows<'_>, panel: &mut Panel) {
        let depth = self.depth();
        panel.coordinates = Mat::zeros(STRIP, depth * panel.range.len().div_ceil(STRIP));
        let (mut dense, mut found) = (vec![0.0; rows.features()], vec![(0, 0.0); depth + 1]);
        for (i, row) in panel.range.clone().map(|row| rows.row(row)).enumerate() {
            let values = match row {
                Row::Dense(values) => values,
                Row::Sparse(..) => {
                    row.write_to(&mut dense);
                    &dense[..]
                }
            };
            panel.norms[i] = Row::Dense(values).dot(Row::Dense(values));
            // Written without a branch, which would be mispredicted at every run of zeros.
            let mut count = 0;
            for (slot, &column) in self.live.iter().enumerate() {
                found[count] = (slot as u32, values[column]);
                count += usize::from(values[column] != 0.0);
            }
            for &(slot, value) in &found[..count] {
                panel.coordinates[(i % STRIP, i / STRIP * depth + slot as usize)] = value;
            }
            panel.non_zeros.entries.extend_from_slice(&found[..count]);
            panel.non_zeros.ends.push(panel.non_zeros.entries.len());
        }
    }

    /// Writes xᵀz to `out` (rows × centres), from the panels' coordinates in either precision.
    pub(crate) fn products<T: Real>(
        &self,
        (x, x_coordinates): (&Panel, &Mat<T>),
        (z, z_coordinates): (&Panel, &Mat<T>),
        out: &mut [T],
    ) {
        if self.method == Method::Scatter {
            return scatter::products(x_coordinates, x.range.len(), &z.non_zeros, out);
        }
        let mut out = MatMut::from_column_major_slice_mut(out, x.range.len(), z.range.len());
        for first in (0..out.nrows()).step_by(GEMM_ROWS) {
            let height = GEMM_ROWS.min(out.nrows() - first);
            matmul(
                out.as_mut().subrows_mut(first, height),
                Accum::Replace,
                x_coordinates.subcols(first, height).transpose(),
                z_coordinates,
                T::from_f64(1.0),
                Par::Seq,
            );
        }
    }

    /// Fills the first columns of `out` (rows × centres, with contiguous columns), and hands each
    /// finished column to `finish` while it is in cache.
    pub(crate) fn tile(
        &self,
        (rows, x): (&Rows<'_>, &Panel),
        (centres, z): (&Rows<'_>, &Panel),
        out: &mut [f64],
        mut finish: impl FnMut(usize, &mut [f64]),
    ) {
        let (height, width) = (x.range.len(), z.range.len());
        let out = &mut out[..height * width];
        match self.method {
            Method::Differences => {}
            Method::Gemm | Method::Scatter => {
                self.products((x, &x.coordinates), (z, &z.coordinates), out)
            }
            Method::Sparse => sparse_products(x, z, out),
        }
        for (j, column) in out.chunks_mut(height).enumerate() {
            if self.method == Method::Differences {
                sum_differences(&x.coordinates, z.coordinates.as_ref().subrows(j, 1), column);
            } else if self.radial {
                let centre = centres.row(z.range.start + j);
                products_to_distances(column, (rows, x), centre, z.norms[j]);
            }
            finish(z.range.start + j, column);
        }
    }
}

fn sum_differences(rows: &Mat<f64>, centre: MatRef<'_, f64>, out: &mut [f64]) {
    vectorised(
        #[inline(always)]
        || {
            out.fill(0.0);
            for feature in 0..rows.ncols() {
                let z = centre[(0, feature)];
                for (sum, x) in out.iter_mut().zip(rows.col_as_slice(feature)) {
                    *sum += (x - z) * (x - z);
                }
            }
        },
    );
}

fn products_to_distances(
    column: &mut [f64],
    (rows, x): (&Rows<'_>, &Panel),
    centre: Row<'_>,
    centre_norm: f64,
) {
    // Written so that a NaN from overflowing norms counts as cancelled too.
    let sound = |distance: f64, norm: f64| distance >= CANCELLATION * (norm + centre_norm);
    let all_sound = vectorised(
        #[inline(always)]
        || {
            let mut all_sound = true;
            for (value, &norm) in column.iter_mut().zip(&x.norms) {
                *value = norm + centre_norm - 2.0 * *value;
                all_sound &= sound(*value, norm);
            }
            all_sound
        },
    );
    if !all_sound {
        for (i, value) in column.iter_mut().enumerate() {
            if !sound(*value, x.norms[i]) {
                *value = rows.row(x.range.start + i).squared_distance(centre);
            }
        }
    }
}

fn list_entries(rows: &Rows<'_>, panel: &mut Panel) {
    for (i, norm) in panel.norms.iter_mut().enumerate() {
        rows.row(panel.range.start + i).for_each(|column, value| {
            if value != 0.0 {
                *norm += value * value;
                panel.entries.push((column, i, value));
            }
        });
    }
    panel
        .entries
        .sort_unstable_by_key(|&(column, row, _)| (column, row));
}

/// Inner products by merging the two panels' entries column by column.
fn sparse_products(x: &Panel, z: &Panel, out: &mut [f64]) {
    out.fill(0.0);
    let mut x_runs = x.entries.chunk_by(|a, b| a.0 == b.0).peekable();
    for z_run in z.entries.chunk_by(|a, b| a.0 == b.0) {
        while x_runs.next_if(|run| run[0].0 < z_run[0].0).is_some() {}
        if let Some(x_run) = x_runs.next_if(|run| run[0].0 == z_run[0].0) {
            for &(_, j, z_value) in z_run {
                for &(_, i, x_value) in x_run {
                    out[j * x.range.len() + i] += x_value * z_value;
                }
            }
        }
    }
}
