//! Rows as they might have been: images are warped as they are pooled, and other features are jittered.

use banach_kernels::simd::vectorised;
use faer::Mat;
use fastrand::Rng;

use crate::model::integer::Pooling;

/// So many images share a warp, so that they can share the work.
const LANES: usize = 16;
/// At a strength of 1: the greatest shift, in half sides; turn, in radians; stretch; and bend.
const SHIFT: f32 = 0.1;
const TURN: f32 = 0.15;
const STRETCH: f32 = 0.1;
const BEND: f32 = 0.1;
/// At a strength of 1, the spread of a feature's jitter as a share of its own.
const JITTER: f32 = 0.15;

fn either_way(random: &mut Rng) -> f32 {
    2.0 * random.f32() - 1.0
}

/// A random, smooth motion of an image: the lines and columns that a pixel at (y, x) is taken from.
fn warp(
    size: [usize; 2],
    strength: f32,
    random: &mut Rng,
) -> impl Fn(usize, usize) -> [f32; 2] + use<> {
    let turn = TURN * either_way(random);
    let mut factors = [(); 2].map(|()| {
        [SHIFT, STRETCH, STRETCH, BEND, BEND, BEND].map(|most| most * either_way(random))
    });
    factors[0][2] += turn;
    factors[1][1] -= turn;
    let size = size.map(|side| side as f32);
    let (scales, gains, lasts) = (
        size.map(|side| 2.0 / side),
        size.map(|side| 0.5 * strength * side),
        size.map(|side| side - 1.0),
    );
    #[inline(always)]
    move |line, column| {
        let (y, x) = (
            (line as f32 + 0.5) * scales[0] - 1.0,
            (column as f32 + 0.5) * scales[1] - 1.0,
        );
        let along = |axis: usize, place: usize| {
            let f = &factors[axis];
            let moved = f[0] + y * (f[1] + f[3] * y + f[4] * x) + x * (f[2] + f[5] * x);
            (place as f32 + gains[axis] * moved).clamp(0.0, lasts[axis])
        };
        [along(0, line), along(1, column)]
    }
}

/// The sums of the squares of some rows, which are warped this strongly. It has a row for each.
pub(super) fn pooled(
    rows: &[&[u16]],
    pooling: Pooling,
    strength: f32,
    random: &mut Rng,
) -> Mat<f32> {
    let (inputs, Pooling { stride, side, .. }) = (rows[0].len(), pooling);
    let mut sums = Mat::zeros(rows.len(), pooling.rows * pooling.columns);
    // A pixel's neighbours may lie past the last line, where they count for nothing.
    let mut lanes = vec![[0_u16; LANES]; inputs + stride + 1];
    for (group, rows) in rows.chunks(LANES).enumerate() {
        let source = warp([inputs / stride, stride], strength, random);
        vectorised(
            #[inline(always)]
            || {
                let full: [&[u16]; LANES] =
                    std::array::from_fn(|lane| &rows[lane % rows.len()][..inputs]);
                for (at, out) in lanes[..inputs].iter_mut().enumerate() {
                    for k in 0..LANES {
                        out[k] = full[k][at];
                    }
                }
                for feature in 0..sums.ncols() {
                    let top = pooling.first / stride + feature / pooling.columns * side;
                    let left = pooling.first % stride + feature % pooling.columns * side;
                    let mut sum = [0.0; LANES];
                    for line in top..top + side {
                        for column in left..left + side {
                            let [y, x] = source(line, column);
                            let at = y as i32 as usize * stride + x as i32 as usize;
                            let (down, across) = (y - y.floor(), x - x.floor());
                            let (a, b, c, d) = (
                                lanes[at],
                                lanes[at + 1],
                                lanes[at + stride],
                                lanes[at + stride + 1],
                            );
                            for k in 0..LANES {
                                let (a, b, c, d) = (
                                    f32::from(a[k]),
                                    f32::from(b[k]),
                                    f32::from(c[k]),
                                    f32::from(d[k]),
                                );
                                let (upper, lower) = (a + across * (b - a), c + across * (d - c));
                                sum[k] += upper + down * (lower - upper);
                            }
                        }
                    }
                    sums.col_as_slice_mut(feature)[group * LANES..][..rows.len()]
                        .copy_from_slice(&sum[..rows.len()]);
                }
            },
        );
    }
    sums
}

/// Adds noise to each column, in proportion to its spread.
pub(super) fn jitter(features: &mut Mat<f32>, strength: f32, random: &mut Rng) {
    for feature in 0..features.ncols() {
        let values = features.col_as_slice_mut(feature);
        let mean = values.iter().sum::<f32>() / values.len() as f32;
        let variance = values.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / values.len() as f32;
        let most = strength * JITTER * (3.0 * variance).sqrt();
        values
            .iter_mut()
            .for_each(|x| *x += most * either_way(random));
    }
}
