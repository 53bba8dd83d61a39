//! The rows of a tile as a plain model's terms see them, lifted to [x, Σₖ wₖ xₖ², 1].

use banach_kernels::Row;
use banach_kernels::simd::vectorised;
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::lifted::{Lifted, Sums};
use super::parameters::Block;
use super::single::{LANES, matrix, product, sum_pairs};
use crate::local::Frame;
use crate::validation::Samples;

#[derive(Default)]
pub(super) struct Points {
    len: usize,
    /// Dense lifted rows, each padded to `stride` values so that loops over it have no remainder.
    points: Vec<f32>,
    stride: usize,
    /// The metric, padded likewise with zeros.
    metric: Vec<f32>,
    /// Each row's squared distance from the subspace that the centres lie in, if they do.
    beyond: Vec<f32>,
    /// The (row in the tile, feature, value) of sparse lifted rows, in place of `points`.
    entries: Vec<(u32, u32, f32)>,
    scratch: Vec<f32>,
}

impl Points {
    /// Takes these rows of the samples.
    pub fn load(&mut self, frame: &Frame, samples: &Samples<'_>, rows: &[usize]) {
        let features = frame.origin.len();
        let factor = frame.length.recip();
        self.len = rows.len();
        fetch(samples, rows);
        if frame.sparse {
            self.entries.clear();
            for (slot, &row) in rows.iter().enumerate() {
                samples.rows().row(row).for_each(|column, x| {
                    self.entries
                        .push((slot as u32, column as u32, (x * factor) as f32));
                });
            }
            return;
        }
        self.beyond.resize(rows.len(), 0.0);
        if samples.rows().features() > features {
            let distance = |row: usize| samples.rows().values()[row * (features + 1) + features];
            for (out, &row) in self.beyond.iter_mut().zip(rows) {
                *out = (distance(row) * factor).powi(2) as f32;
            }
        }
        self.stride = (features + 2).next_multiple_of(LANES);
        self.points.resize(rows.len() * self.stride, 1.0);
        vectorised(
            #[inline(always)]
            || {
                for (point, &row) in self.points.chunks_exact_mut(self.stride).zip(rows) {
                    match samples.rows().row(row) {
                        Row::Dense(row) => {
                            for ((out, x), origin) in point.iter_mut().zip(row).zip(&frame.origin) {
                                *out = ((x - origin) * factor) as f32;
                            }
                        }
                        sparse => {
                            for (out, origin) in point.iter_mut().zip(&frame.origin) {
                                *out = (-origin * factor) as f32;
                            }
                            sparse.for_each(|column, x| point[column] += (x * factor) as f32);
                        }
                    }
                }
            },
        );
    }

    /// Writes the kernel's argument s at each row and term, rows × terms.
    pub fn arguments(&mut self, lifted: &Lifted, arguments: &mut [f32]) {
        let (len, features) = (self.len, lifted.metric.len());
        if self.points.is_empty() {
            self.scratch.clear();
            self.scratch.resize(len, 0.0);
            for &(row, column, x) in &self.entries {
                self.scratch[row as usize] += lifted.metric[column as usize] * x * x;
            }
            let terms = lifted.terms.chunks(features + 2);
            for (out, term) in arguments.chunks_mut(len).zip(terms) {
                for (out, norm) in out.iter_mut().zip(&self.scratch) {
                    *out = term[features] * norm + term[features + 1];
                }
                for &(row, column, x) in &self.entries {
                    out[row as usize] += x * term[column as usize];
                }
            }
        } else {
            self.metric.clone_from(&lifted.metric);
            self.metric.resize(self.stride, 0.0);
            vectorised(
                #[inline(always)]
                || {
                    for (point, beyond) in
                        self.points.chunks_exact_mut(self.stride).zip(&self.beyond)
                    {
                        point[features] = beyond + sum_pairs(point, &self.metric, |x, w| w * x * x);
                    }
                },
            );
            let points = matrix(&self.points, self.stride)
                .subrows(0, features + 2)
                .transpose();
            let terms = matrix(&lifted.terms, features + 2);
            product(arguments, Accum::Replace, points, terms);
        }
    }

    /// Adds the gradient in the terms and the metric, from `all` the slopes in the arguments.
    pub fn pull(&mut self, lifted: &Lifted, all: &[f32], sums: &mut Sums) {
        let (len, features) = (self.len, lifted.metric.len());
        let (slopes, metric) = (matrix(all, len), &mut sums.gradient[Block::Scales]);
        // The loss's slope in each row's Σₖ wₖ xₖ².
        self.scratch.resize(self.scratch.len().max(len), 0.0);
        let pulls = &mut self.scratch[..len];
        product(
            pulls,
            Accum::Replace,
            slopes,
            matrix(&lifted.precisions, slopes.ncols()),
        );
        if self.points.is_empty() {
            let terms = sums.terms.chunks_mut(features + 2);
            for (term, slopes) in terms.zip(all.chunks(len)) {
                term[features + 1] += slopes.iter().sum::<f32>();
                for &(row, column, x) in &self.entries {
                    let pull = slopes[row as usize] * x;
                    term[column as usize] += pull;
                    term[features] += pull * x * lifted.metric[column as usize];
                }
            }
            for &(row, column, x) in &self.entries {
                metric[column as usize] += pulls[row as usize] * x * x;
            }
            return;
        }
        product(
            &mut sums.terms,
            Accum::Add,
            matrix(&self.points, self.stride).subrows(0, features + 2),
            slopes,
        );
        vectorised(
            #[inline(always)]
            || {
                for (point, pull) in self.points.chunks_exact(self.stride).zip(pulls) {
                    for (sum, x) in metric.iter_mut().zip(point) {
                        *sum += *pull * x * x;
                    }
                }
            },
        );
    }

    /// Writes the slope of the loss in each dense row's features to the scratch, in the points'
    /// layout.
    fn input_gradient(&mut self, lifted: &Lifted, slopes: MatRef<'_, f32>) {
        let (len, features) = (self.len, lifted.metric.len());
        self.scratch.resize(self.points.len(), 0.0);
        let rises = MatMut::from_column_major_slice_mut(&mut self.scratch, self.stride, len);
        matmul(
            rises.subrows_mut(0, features + 2),
            Accum::Replace,
            matrix(&lifted.terms, features + 2),
            slopes.transpose(),
            1.0,
            Par::Seq,
        );
        vectorised(
            #[inline(always)]
            || {
                let rises = self.scratch.chunks_exact_mut(self.stride);
                for (point, rise) in self.points.chunks_exact_mut(self.stride).zip(rises) {
                    let pull = 2.0 * rise[features];
                    for ((rise, x), &w) in rise.iter_mut().zip(&*point).zip(&self.metric) {
                        // Past the features the metric is 0, and nothing moves.
                        *rise = if w > 0.0 { *rise + pull * w * x } else { 0.0 };
                    }
                }
            },
        );
    }

    /// Moves each dense row by `distance`, in the direction in which the loss rises fastest.
    pub fn perturb(&mut self, lifted: &Lifted, slopes: MatRef<'_, f32>, distance: f32) {
        self.input_gradient(lifted, slopes);
        vectorised(
            #[inline(always)]
            || {
                let rises = self.scratch.chunks_exact(self.stride);
                for (point, rise) in self.points.chunks_exact_mut(self.stride).zip(rises) {
                    let step = distance / (sum_pairs(rise, rise, |a, b| a * b).sqrt() + 1e-15);
                    point
                        .iter_mut()
                        .zip(rise)
                        .for_each(|(x, rise)| *x += step * rise);
                }
            },
        );
    }
}

/// Reads a value from each cache line of these rows' starts. In a loop this short many misses are
/// under way at once, where the work on scattered rows would wait for each in turn.
fn fetch(samples: &Samples<'_>, rows: &[usize]) {
    const LINE: usize = 8;
    /// The processor's own prefetcher takes over after this many values.
    const START: usize = 4 * LINE;
    let (values, features) = (samples.rows().values(), samples.rows().features());
    let mut bits = 0;
    if !samples.rows().is_sparse() {
        let last = features.min(START) - 1;
        for offset in (0..last).step_by(LINE).chain([last]) {
            let value = |&row: &usize| values[row * features + offset].to_bits();
            bits = rows.iter().map(value).fold(bits, |a, b| a ^ b);
        }
    }
    let target = |&row: &usize| samples.targets()[row * samples.outputs()].to_bits();
    std::hint::black_box(rows.iter().map(target).fold(bits, |a, b| a ^ b));
}
