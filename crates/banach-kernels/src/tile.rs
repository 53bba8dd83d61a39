//! One tile of squared distances or inner products, on one thread.
//!
//! In high dimension ‖x − z‖² = ‖x‖² + ‖z‖² − 2 xᵀz puts the work in a GEMM, but cancels. Two things
//! keep it accurate: the origin moves to the mean of the centres, and a distance that is small
//! beside the norms is computed again from the differences.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::simd::{sum_pairs, vectorised};
use crate::{Row, Rows};

/// Rows or centres in a tile. It is fixed, so that results do not depend on the thread count.
pub(crate) const TILE: usize = 384;
/// Up to this dimension, summing differences is as fast as a GEMM with its corrections.
pub(crate) const DIRECT_FEATURES: usize = 12;
/// Sparse centres are expanded for the GEMM when at least one entry in this many is stored.
const DENSE_RATIO: usize = 40;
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
    Sparse,
}

/// A run of rows, laid out for a [`Frame`].
#[derive(Clone, Debug)]
pub(crate) struct Panel {
    pub(crate) range: Range<usize>,
    /// Rows × live columns, relative to the origin.
    pub(crate) coordinates: Mat<f64>,
    /// Squared distances from the origin.
    pub(crate) norms: Vec<f64>,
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
        if centres.values().len() * DENSE_RATIO < centres.len() * features {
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
        let live = (0..features).filter(|&column| used[column]).collect();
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

    pub(crate) fn panel(&self, rows: &Rows<'_>, range: Range<usize>) -> Panel {
        let mut coordinates = Mat::zeros(range.len(), self.live.len());
        let mut norms = vec![0.0; range.len()];
        let mut entries = Vec::new();
        if self.method == Method::Sparse {
            for (i, norm) in norms.iter_mut().enumerate() {
                rows.row(range.start + i).for_each(|column, value| {
                    if value != 0.0 {
                        *norm += value * value;
                        entries.push((column, i, value));
                    }
                });
            }
            entries.sort_unstable_by_key(|&(column, row, _)| (column, row));
        } else {
            let block = rows.slice(range.clone());
            let block = block.to_dense();
            let (values, features) = (block.values(), rows.features());
            vectorised(
                #[inline(always)]
                || {
                    if self.method == Method::Gemm {
                        for (norm, row) in norms.iter_mut().zip(values.chunks(features.max(1))) {
                            *norm = sum_pairs(row, &self.origin, |x, o| (x - o) * (x - o));
                        }
                    }
                },
            );
            for (slot, &column) in self.live.iter().enumerate() {
                let source = values.iter().skip(column).step_by(features);
                for (out, x) in coordinates.col_as_slice_mut(slot).iter_mut().zip(source) {
                    *out = x - self.origin[column];
                }
            }
        }
        Panel {
            range,
            coordinates,
            norms,
            entries,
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
            Method::Gemm => {
                let products = MatMut::from_column_major_slice_mut(out, height, width);
                matmul(
                    products,
                    Accum::Replace,
                    &x.coordinates,
                    z.coordinates.transpose(),
                    1.0,
                    Par::Seq,
                );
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
