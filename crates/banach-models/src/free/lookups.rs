//! The stages before the terms, for one tile of rows: forward to points, and back to their tables.
//!
//! A point is lifted to [v, v², 1], and every matrix here has a contiguous column for each feature.

use banach_kernels::simd::vectorised;
use faer::{Accum, MatRef};

use super::draft::Draft;
use super::layout::TermShape;
use super::lifted::{Lifted, Sums};
use super::parameters::Block;
use super::segments::{Place, WIDE};
use super::single::{matrix, product};
use crate::validation::Samples;

#[derive(Default)]
pub(super) struct Lookups {
    len: usize,
    is_encoded: bool,
    /// The located rows, and their places in the tables, one row after another.
    positions: Vec<f64>,
    places: Vec<Place>,
    /// The warped features u, if a projection follows.
    features: Vec<f32>,
    points: Vec<f32>,
    /// The loss's slopes in the points, and then in the features.
    slopes: Vec<f32>,
    scratch: Vec<f32>,
}

impl Lookups {
    /// Takes these located rows.
    pub fn load(&mut self, samples: &Samples<'_>, rows: &[usize]) {
        let (values, columns) = (samples.rows().values(), samples.rows().features());
        (self.len, self.is_encoded) = (rows.len(), false);
        self.positions.clear();
        rows.iter()
            .for_each(|row| self.positions.extend(&values[row * columns..][..columns]));
        self.places.resize(self.positions.len(), Place::default());
        let each = self.places.iter_mut().zip(&self.positions);
        vectorised(
            #[inline(always)]
            || {
                for (place, &position) in each {
                    *place = Place::new(position)
                }
            },
        );
    }

    /// The lifted points, rows × (2 coordinates + 1). They are made once for the rows that are loaded.
    pub fn points(&mut self, draft: &Draft, lifted: &Lifted) -> MatRef<'_, f32> {
        if !std::mem::replace(&mut self.is_encoded, true) {
            self.encode(draft, lifted);
        }
        matrix(&self.points, self.len)
    }

    /// Warps and projects the rows.
    fn encode(&mut self, draft: &Draft, lifted: &Lifted) {
        let (layout, len) = (&draft.layout, self.len);
        let projects = matches!(layout.shape, TermShape::Projection(_));
        let mut out = std::mem::take(&mut self.features);
        out.resize(len * layout.features.len(), 0.0);
        for segments in lifted.warp_segments.planes::<1>() {
            for (&(column, start), out) in lifted.warp_starts.iter().zip(out.chunks_mut(len)) {
                for (out, places) in out.iter_mut().zip(self.rows()) {
                    [*out] = places[column].read(segments, start);
                }
            }
        }
        self.features = match projects {
            true => out,
            false => std::mem::replace(&mut self.points, out),
        };
        let size = len * layout.coordinates();
        self.points.resize(2 * size + len, 1.0);
        if projects {
            product(
                &mut self.points[..size],
                Accum::Replace,
                matrix(&self.features, len),
                draft.projection(),
            );
        }
        self.square();
    }

    fn square(&mut self) {
        let size = (self.points.len() - self.len) / 2;
        let (points, rest) = self.points.split_at_mut(size);
        rest[size..].fill(1.0);
        vectorised(
            #[inline(always)]
            || {
                rest.iter_mut()
                    .zip(&*points)
                    .for_each(|(square, v)| *square = v * v)
            },
        );
    }

    /// The places of each row.
    #[inline(always)]
    fn rows(&self) -> std::slice::ChunksExact<'_, Place> {
        self.places
            .chunks_exact((self.places.len() / self.len.max(1)).max(1))
    }

    /// Adds the additive part to the scores, rows × outputs.
    pub fn add_effects(&self, lifted: &Lifted, scores: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || match scores.len() == self.len {
                true => self.gather::<1>(lifted, scores),
                false => self.gather::<WIDE>(lifted, scores),
            },
        );
    }

    #[inline(always)]
    fn gather<const N: usize>(&self, lifted: &Lifted, scores: &mut [f32]) {
        let planes = lifted.effect_segments.planes::<N>();
        for (segments, scores) in planes.zip(scores.chunks_mut((N * self.len).max(1))) {
            for (row, places) in self.rows().enumerate() {
                let mut sum = [0.0; N];
                for &(column, start) in &lifted.effect_starts {
                    let value = places[column].read(segments, start);
                    (0..N).for_each(|lane| sum[lane] += value[lane]);
                }
                for (lane, sum) in sum.iter().enumerate() {
                    if let Some(score) = scores.get_mut(lane * self.len + row) {
                        *score += sum;
                    }
                }
            }
        }
    }

    /// Adds the gradient in the additive part's tables, from the `slopes` in the scores.
    pub fn pull_effects(&self, lifted: &Lifted, slopes: &[f32], sums: &mut Sums) {
        vectorised(
            #[inline(always)]
            || match slopes.len() == self.len {
                true => self.scatter::<1>(lifted, slopes, sums),
                false => self.scatter::<WIDE>(lifted, slopes, sums),
            },
        );
    }

    /// It goes along each row, since down a column each store would wait for the last to that place.
    #[inline(always)]
    fn scatter<const N: usize>(&self, lifted: &Lifted, slopes: &[f32], sums: &mut Sums) {
        for (segments, slopes) in sums
            .effects
            .planes_mut::<N>()
            .zip(slopes.chunks((N * self.len).max(1)))
        {
            for (row, places) in self.rows().enumerate() {
                let mut slope = [0.0; N];
                (0..N).for_each(|lane| {
                    slope[lane] = slopes.get(lane * self.len + row).copied().unwrap_or(0.0)
                });
                for &(column, start) in &lifted.effect_starts {
                    places[column].add(segments, start, slope);
                }
            }
        }
    }

    /// Finds the slopes in the points, from those in the kernels' `arguments` (rows × terms).
    fn pull_points(&mut self, lifted: &Lifted, arguments: MatRef<'_, f32>) {
        let size = (self.points.len() - self.len) / 2;
        let terms = matrix(&lifted.terms, self.points.len() / self.len);
        self.slopes.resize(2 * size, 0.0);
        product(
            &mut self.slopes,
            Accum::Replace,
            arguments,
            terms.subrows(0, terms.nrows() - 1).transpose(),
        );
        let (slopes, in_squares) = self.slopes.split_at_mut(size);
        let each = slopes.iter_mut().zip(in_squares).zip(&self.points);
        vectorised(
            #[inline(always)]
            || each.for_each(|((slope, in_square), v)| *slope += 2.0 * v * *in_square),
        );
        self.slopes.truncate(size);
    }

    /// Adds the gradient in the terms, the projection and the warps' tables.
    pub fn pull(
        &mut self,
        (draft, lifted): (&Draft, &Lifted),
        arguments: MatRef<'_, f32>,
        sums: &mut Sums,
    ) {
        let (layout, len) = (&draft.layout, self.len);
        product(
            &mut sums.terms,
            Accum::Add,
            matrix(&self.points, len).transpose(),
            arguments,
        );
        self.pull_points(lifted, arguments);
        if let TermShape::Projection(_) = layout.shape {
            let (features, slopes) = (matrix(&self.features, len), matrix(&self.slopes, len));
            product(
                &mut sums.gradient[Block::Projection],
                Accum::Add,
                slopes.transpose(),
                features,
            );
            self.scratch.resize(self.features.len(), 0.0);
            product(
                &mut self.scratch,
                Accum::Replace,
                slopes,
                draft.projection().transpose(),
            );
            std::mem::swap(&mut self.scratch, &mut self.slopes);
        }
        for segments in sums.warps.planes_mut::<1>() {
            for (row, places) in self.rows().enumerate() {
                for (&(column, start), slopes) in
                    lifted.warp_starts.iter().zip(self.slopes.chunks_exact(len))
                {
                    places[column].add(segments, start, [slopes[row]]);
                }
            }
        }
    }

    /// The slopes in each feature that [`Lookups::pull`] found.
    pub fn feature_slopes(&self) -> impl Iterator<Item = &[f32]> {
        self.slopes.chunks(self.len)
    }

    /// Moves each point by `distance`, in the direction in which the loss rises fastest.
    pub fn perturb(&mut self, lifted: &Lifted, arguments: MatRef<'_, f32>, distance: f32) {
        self.pull_points(lifted, arguments);
        self.scratch.clear();
        self.scratch.resize(self.len, 1e-30);
        vectorised(
            #[inline(always)]
            || {
                for slopes in self.slopes.chunks(self.len) {
                    self.scratch
                        .iter_mut()
                        .zip(slopes)
                        .for_each(|(sum, slope)| *sum += slope * slope);
                }
                self.scratch
                    .iter_mut()
                    .for_each(|sum| *sum = distance / sum.sqrt());
                for (points, slopes) in self
                    .points
                    .chunks_mut(self.len)
                    .zip(self.slopes.chunks(self.len))
                {
                    for ((v, slope), step) in points.iter_mut().zip(slopes).zip(&self.scratch) {
                        *v += step * slope;
                    }
                }
            },
        );
        self.square();
    }
}
