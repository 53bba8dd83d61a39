//! Tables of curves as a tile reads them: each row's value, and its rise to the next row.
//!
//! One load then gives a curve's value, and one store takes its gradient. A table with several
//! values a row is cut into planes of [`WIDE`] lanes, so that those are whole registers.

use banach_kernels::simd::vectorised;

/// The lanes of a plane.
pub(super) const WIDE: usize = 8;

/// A row of a table, and the share of the way to the next.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    row: u32,
    share: f32,
}

impl Place {
    #[inline(always)]
    pub fn new(position: f64) -> Self {
        /// Adding 2⁵² leaves a whole number in the low bits, which unlike a cast vectorises.
        const SHIFT: f64 = (1_u64 << 52) as f64;
        let row = position.floor();
        Self {
            row: (row + SHIFT).to_bits() as u32,
            share: (position - row) as f32,
        }
    }

    /// The value here of the curve whose first segment is at `start`.
    #[inline(always)]
    pub fn read<const N: usize>(self, segments: &[Segment<N>], start: usize) -> [f32; N] {
        let [mut value, rise] = segments[start + self.row as usize];
        (0..N).for_each(|lane| value[lane] += self.share * rise[lane]);
        value
    }

    /// The adjoint of [`Place::read`].
    #[inline(always)]
    pub fn add<const N: usize>(self, segments: &mut [Segment<N>], start: usize, slope: [f32; N]) {
        let [value, rise] = &mut segments[start + self.row as usize];
        for lane in 0..N {
            value[lane] += slope[lane];
            rise[lane] += self.share * slope[lane];
        }
    }
}

pub(super) type Segment<const N: usize> = [[f32; N]; 2];

/// The segments of some tables, end to end, or a gradient in them.
#[derive(Default)]
pub(super) struct Segments {
    pub values: Vec<f32>,
    rows: usize,
    width: usize,
}

impl Segments {
    /// Becomes zeros, for this many rows of `width` values.
    pub fn reset(&mut self, rows: usize, width: usize) {
        (self.rows, self.width) = (rows, width);
        self.values.clear();
        let lanes = if width == 1 {
            1
        } else {
            width.next_multiple_of(WIDE)
        };
        self.values.resize(2 * rows * lanes, 0.0);
    }

    /// Each plane's segments, where `N` is 1 for a width of 1 and otherwise [`WIDE`].
    #[inline(always)]
    pub fn planes<const N: usize>(&self) -> impl Iterator<Item = &[Segment<N>]> {
        self.values
            .as_chunks()
            .0
            .as_chunks()
            .0
            .chunks(self.rows.max(1))
    }

    #[inline(always)]
    pub fn planes_mut<const N: usize>(&mut self) -> impl Iterator<Item = &mut [Segment<N>]> {
        self.values
            .as_chunks_mut()
            .0
            .as_chunks_mut()
            .0
            .chunks_mut(self.rows.max(1))
    }

    /// Takes a table. No place has a share of the way from one curve's last row to the next curve.
    pub fn take(&mut self, table: &[f32], width: usize) {
        if (self.rows * self.width, self.width) != (table.len(), width) {
            self.reset(table.len() / width, width);
        }
        vectorised(
            #[inline(always)]
            || {
                if width == 1 {
                    self.take_lanes::<1>(table)
                } else {
                    self.take_lanes::<WIDE>(table)
                }
            },
        );
    }

    #[inline(always)]
    fn take_lanes<const N: usize>(&mut self, table: &[f32]) {
        let width = if N == 1 { 1 } else { self.width };
        for (plane, segments) in self.planes_mut::<N>().enumerate() {
            let mut next = [0.0; N];
            for (row, segment) in segments.iter_mut().enumerate().rev() {
                // Lanes past the width hold the next row's values, which nothing reads.
                let rest = &table[row * width + plane * N..];
                let value = rest.first_chunk().copied().unwrap_or_else(|| {
                    std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0.0))
                });
                (0..N).for_each(|lane| next[lane] -= value[lane]);
                (*segment, next) = ([value, next], value);
            }
        }
    }

    /// The adjoint of [`Segments::take`].
    #[inline(always)]
    pub fn pull_back(&self, table: &mut Vec<f32>) {
        if self.width == 1 {
            self.pull_lanes::<1>(table)
        } else {
            self.pull_lanes::<WIDE>(table)
        }
    }

    #[inline(always)]
    fn pull_lanes<const N: usize>(&self, table: &mut Vec<f32>) {
        let width = if N == 1 { 1 } else { self.width };
        table.resize(self.rows * width, 0.0);
        for (plane, segments) in self.planes::<N>().enumerate() {
            let mut last = [0.0; N];
            for ([value, rise], out) in segments.iter().zip(table.chunks_exact_mut(width)) {
                (0..N).for_each(|lane| last[lane] += value[lane] - rise[lane]);
                out[plane * N..]
                    .iter_mut()
                    .zip(last)
                    .for_each(|(out, slope)| *out = slope);
                last = *rise;
            }
        }
    }
}
