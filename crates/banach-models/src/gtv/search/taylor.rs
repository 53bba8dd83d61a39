//! η on one cube, as a polynomial and a proven error.
//!
//! In units of the width, let the cube have centre c and half-side h, and write z = c + ht. For a row
//! x, put D = c − x and κ = dh². Over the cube s = ‖z − x‖² stays near s₀ = ‖D‖² + κ:
//!
//! ```text
//! s = s₀(1 − y),    y = (κ/s₀)(W + Gᵀt),    W = 1 − ‖t‖²/d,    G = −2hD/κ.
//! ```
//!
//! The series of ρ in y, cut at an odd order, is a polynomial in t. Its remainder is an even power
//! of y times a divided difference of ρ, which is positive and falls as s grows, because ρ is
//! completely monotone. The least s is also the farthest from s₀. So the remainder lies between 0
//! and its value at the least s, which one more evaluation of ρ gives exactly. No derivative is
//! bounded, and so the argument holds on a cusp too.

use banach_kernels::simd::vectorised;

use super::cloud::{BLOCK, Block, Cloud, Lanes};
use super::polynomial::Monomials;
use crate::gtv::site::{MAX_FEATURES, Point, Radial};

/// The order of the series in each dimension. It must be odd, and its cost grows as its power d + 1.
const ORDERS: [usize; MAX_FEATURES] = [7, 7, 5];
/// The most terms, and the most monomials Gᵝ, that those orders need.
const MAX_TERMS: usize = 8;
const MAX_POWERS: usize = 56;
/// The allowance for rounding, as a share of Σ ‖uᵢ‖ ρᵢ. Kernel values are good to a few ulp.
const ROUNDING: f64 = 64.0 * f64::EPSILON;
/// Where the remainder passes this share of the rise that the series should explain, as on a sharp
/// cusp, the row is bounded by its range alone.
const BLUNT: f64 = 0.2;

/// A cube of centres. Its half-side is a power of two that divides its centre, so that halving it
/// is exact.
#[derive(Clone, Copy)]
pub(super) struct Cube {
    pub(super) centre: Point,
    pub(super) half: f64,
}

/// η on a cube: ‖η(c + ht) − p(t)‖ ≤ `error` for every t in [−1, 1]ᵈ.
pub(super) struct Enclosure {
    /// The coefficients of p, one output after another.
    pub(super) coefficients: Vec<f64>,
    pub(super) error: f64,
    /// The part of the error that is the allowance for rounding, which no smaller cube removes.
    pub(super) rounding: f64,
    /// The number of points in the cube.
    pub(super) inside: usize,
    /// The heaviest of them, with its mass.
    pub(super) heaviest: (Point, f64),
}

/// The tables for one dimension.
pub(super) struct Taylor {
    pub(super) monomials: Monomials,
    order: usize,
    /// For each monomial up to the order but the first, an earlier one and the axis that raises it.
    parents: Vec<(usize, usize)>,
    /// For each sum over the rows: its monomial Gᵝ, its power k of y and its multinomial factor.
    moments: Vec<(usize, usize, f64)>,
}

/// One thread's working space. The inner loop is bound by loads, so none may straddle a cache line.
#[repr(C, align(64))]
pub(super) struct Scratch {
    series: [Lanes; MAX_TERMS],
    weighted: [Lanes; MAX_TERMS],
    powers: [Lanes; MAX_POWERS],
    sums: Vec<Partial>,
    tops: Vec<f64>,
}

/// A moment, summed in eight lanes.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Partial([f64; 8]);

impl Cube {
    /// The distance along an axis to an interval, rounded down.
    #[inline(always)]
    fn gap(&self, axis: usize, low: f64, high: f64) -> f64 {
        let (below, above) = (low - self.centre[axis], self.centre[axis] - high);
        let gap =
            (if below > above { below } else { above }) * (1.0 - 2.0 * f64::EPSILON) - self.half;
        if gap > 0.0 { gap } else { 0.0 }
    }
}

impl Taylor {
    pub(super) fn new(dimension: usize) -> Self {
        let order = ORDERS[dimension - 1];
        let monomials = Monomials::new(dimension, 2 * order);
        let factorial = |n: usize| (1..=n).product::<usize>() as f64;
        let mut parents = vec![(0, 0); monomials.counts[order]];
        let mut moments = Vec::new();
        for (index, powers) in monomials.exponents[..parents.len()].iter().enumerate() {
            let degree: usize = powers.iter().sum();
            let repeats: f64 = powers.iter().map(|&power| factorial(power)).product();
            moments.extend(
                (degree..=order)
                    .map(|k| (index, k, factorial(k) / (repeats * factorial(k - degree)))),
            );
            for axis in (0..dimension).filter(|_| degree < order) {
                parents[monomials.raised[index][axis]] = (index, axis);
            }
        }
        Self {
            monomials,
            order,
            parents,
            moments,
        }
    }

    pub(super) fn scratch(&self) -> Box<Scratch> {
        Box::new(Scratch {
            series: [[0.0; BLOCK]; MAX_TERMS],
            weighted: [[0.0; BLOCK]; MAX_TERMS],
            powers: [[1.0; BLOCK]; MAX_POWERS],
            sums: Vec::new(),
            tops: Vec::new(),
        })
    }

    /// Encloses η on a cube. Far blocks that add up to less than `negligible` go into the error whole.
    pub(super) fn enclose(
        &self,
        cloud: &Cloud,
        kernel: Radial,
        cube: Cube,
        negligible: f64,
        scratch: &mut Scratch,
    ) -> Enclosure {
        let mut tops = std::mem::take(&mut scratch.tops);
        tops.clear();
        tops.extend(cloud.blocks.iter().map(|block| {
            let gap =
                |axis| cube.gap(axis, block.extent[0][axis], block.extent[1][axis]) / kernel.width;
            (0..self.monomials.dimension)
                .map(|axis| gap(axis).powi(2))
                .sum::<f64>()
        }));
        kernel.family.profile().apply(&mut tops);
        scratch.sums.clear();
        scratch
            .sums
            .resize(cloud.outputs * self.moments.len(), Partial([0.0; 8]));
        let mut enclosure = Enclosure {
            coefficients: Vec::new(),
            error: 0.0,
            rounding: 0.0,
            inside: 0,
            heaviest: (cube.centre, 0.0),
        };
        vectorised(
            #[inline(always)]
            || {
                let mut totals = [[0.0; BLOCK]; 2];
                for (block, &top) in cloud.blocks.iter().zip(&tops) {
                    if block.mass * top * tops.len() as f64 <= negligible {
                        enclosure.error += block.mass * top;
                        continue;
                    }
                    let gaps = self.add_block(block, kernel, cube, scratch, &mut totals);
                    let near = if top == 1.0 { BLOCK } else { 0 };
                    for lane in
                        (0..near).filter(|&lane| gaps[lane] == 0.0 && block.sizes[lane] > 0.0)
                    {
                        enclosure.inside += 1;
                        if block.sizes[lane] > enclosure.heaviest.1 {
                            enclosure.heaviest = (block.point(lane), block.sizes[lane]);
                        }
                    }
                }
                enclosure.rounding = ROUNDING * totals[1].iter().sum::<f64>();
                enclosure.error += totals[0].iter().sum::<f64>() + enclosure.rounding;
            },
        );
        scratch.tops = tops;
        enclosure.coefficients = scratch
            .sums
            .chunks(self.moments.len())
            .flat_map(|sums| self.assemble(sums))
            .collect();
        enclosure
    }

    /// Adds a block to the moments, and to the `totals` of the errors and of ‖uᵢ‖ρᵢ. It returns each
    /// point's least s.
    #[inline(always)]
    fn add_block(
        &self,
        block: &Block,
        kernel: Radial,
        cube: Cube,
        scratch: &mut Scratch,
        totals: &mut [Lanes; 2],
    ) -> Lanes {
        let (dimension, scale) = (self.monomials.dimension, kernel.width.recip());
        let half = cube.half * scale;
        let kappa = dimension as f64 * half * half;
        let (mut middle, mut least, mut reach) = ([kappa; BLOCK], [0.0; BLOCK], [0.0; BLOCK]);
        let mut slopes = [[0.0; BLOCK]; MAX_FEATURES];
        for (axis, (coordinates, slopes)) in block
            .coordinates
            .iter()
            .zip(&mut slopes)
            .enumerate()
            .take(dimension)
        {
            let factor = -2.0 * half / kappa;
            for (lane, &x) in coordinates.iter().enumerate() {
                let (offset, gap) = (
                    (cube.centre[axis] - x) * scale,
                    cube.gap(axis, x, x) * scale,
                );
                middle[lane] += offset * offset;
                least[lane] += gap * gap;
                reach[lane] += 2.0 * half * offset.abs();
                slopes[lane] = factor * offset;
            }
        }
        let (series, mut tops) = (&mut scratch.series[..=self.order], least);
        kernel
            .family
            .profile()
            .series(&middle, series.as_flattened_mut());
        kernel.family.profile().apply(&mut tops);

        let inverse = lanes(|lane| middle[lane].recip());
        let mut explained: Lanes = [0.0; BLOCK];
        for terms in series.iter().rev() {
            explained = lanes(|lane| {
                explained[lane].mul_add(1.0 - least[lane] * inverse[lane], terms[lane])
            });
        }
        let mut ratio = [0.0; BLOCK];
        for lane in 0..BLOCK {
            let (top, value) = (tops[lane], series[0][lane]);
            let remainder = (top - explained[lane]).abs();
            // ρ is convex, so its tangent at s₀ bounds it from below at the greatest s.
            let tangent = value - series[1][lane] * reach[lane] * inverse[lane];
            let floor = if tangent > 0.0 { tangent } else { 0.0 };
            let sharp = remainder < BLUNT * (top - value);
            let (base, spread) = if sharp {
                (value, 0.5 * remainder)
            } else {
                (floor, 0.5 * (top - floor).abs())
            };
            series[0][lane] = base + spread;
            ratio[lane] = if sharp { kappa * inverse[lane] } else { 0.0 };
            totals[0][lane] += block.sizes[lane] * spread;
            totals[1][lane] += block.sizes[lane] * top;
        }
        // A point that is bounded by its range may be so far off that its powers would overflow.
        let mut power = ratio;
        for terms in &mut series[1..] {
            *terms = lanes(|lane| {
                if ratio[lane] > 0.0 {
                    terms[lane] * power[lane]
                } else {
                    0.0
                }
            });
            power = lanes(|lane| power[lane] * ratio[lane]);
        }
        for slopes in &mut slopes[..dimension] {
            *slopes = lanes(|lane| if ratio[lane] > 0.0 { slopes[lane] } else { 0.0 });
        }
        for (index, &(parent, axis)) in self.parents.iter().enumerate().skip(1) {
            let (earlier, rest) = scratch.powers.split_at_mut(index);
            let (parent, slopes) = (&earlier[parent], &slopes[axis]);
            rest[0] = lanes(|lane| parent[lane] * slopes[lane]);
        }
        for (duals, sums) in block
            .duals
            .iter()
            .zip(scratch.sums.chunks_mut(self.moments.len()))
        {
            for (weighted, terms) in scratch.weighted.iter_mut().zip(&*series) {
                *weighted = lanes(|lane| duals[lane] * terms[lane]);
            }
            for (sum, &(monomial, k, _)) in sums.iter_mut().zip(&self.moments) {
                let (powers, weighted) = (
                    scratch.powers[monomial].as_chunks::<8>().0,
                    scratch.weighted[k].as_chunks::<8>().0,
                );
                let mut partial = sum.0;
                for (powers, weighted) in powers.iter().zip(weighted) {
                    for lane in 0..8 {
                        partial[lane] = powers[lane].mul_add(weighted[lane], partial[lane]);
                    }
                }
                sum.0 = partial;
            }
        }
        least
    }

    /// Σₗ Wˡ pₗ(t) by Horner's rule, where pₗ holds the moments with k − |β| = l.
    fn assemble(&self, sums: &[Partial]) -> Vec<f64> {
        let Monomials {
            dimension,
            exponents,
            counts,
            raised,
            ..
        } = &self.monomials;
        let mut parts = vec![0.0; (self.order + 1) * self.parents.len()];
        for (sum, &(monomial, k, factor)) in sums.iter().zip(&self.moments) {
            let power = k - exponents[monomial].iter().sum::<usize>();
            parts[(self.order - power) * self.parents.len() + monomial] =
                factor * sum.0.iter().sum::<f64>();
        }
        let (mut polynomial, share) = (vec![0.0; exponents.len()], (*dimension as f64).recip());
        for (step, part) in parts.chunks(self.parents.len()).enumerate() {
            for index in (0..counts[2 * step.saturating_sub(1)]).rev() {
                for axis in 0..*dimension {
                    polynomial[raised[raised[index][axis]][axis]] -= share * polynomial[index];
                }
            }
            polynomial
                .iter_mut()
                .zip(part)
                .for_each(|(sum, term)| *sum += term);
        }
        polynomial
    }
}

#[inline(always)]
fn lanes(value: impl Fn(usize) -> f64) -> Lanes {
    let mut lanes = [0.0; BLOCK];
    for (lane, out) in lanes.iter_mut().enumerate() {
        *out = value(lane);
    }
    lanes
}
