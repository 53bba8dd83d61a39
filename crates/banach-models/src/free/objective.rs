//! What the search minimises beside the loss: a prior for each block, and how fast the block moves.

use banach_kernels::simd::{exp_f32, vectorised};
use serde::{Deserialize, Serialize};

use super::adam::Rates;
use super::draft::{DROPPED, Draft};
use super::layout::{TermShape, runs, runs_mut};
use super::lifted::Lifted;
use super::parameters::{Block, Parameters};
use super::signal::Signal;
use super::single::sum_pairs;
use crate::local::LEVEL_FACTOR;
use crate::plan::Plan;

/// A level of regularisation multiplies the penalties of a model with stages by this.
const STAGED_LEVEL_FACTOR: f32 = 3.0;
/// The penalties on a term's weights, an effect, a warp and a feature's row of the projection, as
/// shares of the slope that noise alone gives the loss.
const TERM_PENALTY: f32 = 0.005;
const EFFECT_PENALTY: f32 = 0.7;
const WARP_PENALTY: f32 = 0.15;
const PROJECTION_PENALTY: f32 = 0.1;
/// The precision of the prior on such a model's widths, in units of the noise.
const STAGED_WIDTH_PRIOR: f32 = 0.3;
/// A curve's penalty is rounded within this share of the noise.
const FAINT: f32 = 0.003;
/// ‖a‖ is rounded to √(‖a‖² + this²), so that it has a gradient. The last solve is exact.
const ROUNDING: f32 = 0.003;
/// The precision of the prior on the logarithms of a plain model's squared widths, at level 0.
const WIDTH_PRIOR: f64 = 0.1;
/// A plain centre's longest step is a share of its width, or of this if that is less.
const WIDE: f32 = 0.6;

/// How hard a model is held back from its training rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Regularisation {
    /// One of the [`LEVELS`](crate::local::LEVELS) of λ and the priors.
    pub level: i32,
    /// How far rows are moved towards a higher loss while training, in the frame's units.
    pub perturbation: f32,
    /// What the penalties of a model with stages are in proportion to.
    pub noise: Noise,
}

/// What a model leaves unexplained on held-out rows, in the frame's units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    /// The root mean square of the loss's slope.
    pub slope: f32,
    /// Its square over the mean curvature: the loss over the negative log-likelihood.
    pub dispersion: f32,
}

/// The penalty on a block.
#[derive(Clone, Copy)]
enum Prior {
    /// The block does not move.
    Fixed,
    Flat,
    /// ½ precision p² + sparsity e^(p/2) on each logarithm p: the second is ℓ1 on the scale itself.
    Logarithm {
        precision: f32,
        sparsity: f32,
    },
    /// λ ‖p‖ on each group.
    Sparse(f32),
    /// The same on each block of a signal's coefficients, with λ in proportion to their functions.
    Curves(f32),
}

/// The priors, in the units of a frame.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Objective {
    /// λ, in the targets' units and in the frame's.
    pub lambda: f64,
    weights: f32,
    /// The precision on each θ and φ, or `None` if widths are given.
    widths: Option<f32>,
    /// The size that noise alone gives the loss's slope in a function of mean square 1.
    threshold: f32,
    /// The factor that the level of regularisation stands for.
    strength: f32,
    noise: Noise,
    bias: bool,
}

impl Objective {
    /// The priors of a fit to this many rows.
    pub fn new(
        plan: &Plan,
        draft: &Draft,
        Regularisation { level, noise, .. }: Regularisation,
        rows: usize,
    ) -> Self {
        let (frame, threshold) = (
            &draft.frame,
            noise.slope * (rows as f32 * draft.outputs() as f32).sqrt(),
        );
        let strength = STAGED_LEVEL_FACTOR.powi(level);
        let (lambda, widths) = match draft.layout.is_plain() {
            true => (
                frame.lambda(plan, level, rows),
                (WIDTH_PRIOR * LEVEL_FACTOR.powi(level)) as f32,
            ),
            false => (
                f64::from(TERM_PENALTY * strength * threshold) * frame.loss / frame.spread,
                STAGED_WIDTH_PRIOR * strength * noise.dispersion,
            ),
        };
        Self {
            lambda,
            weights: (lambda * frame.spread / frame.loss).min(1e12) as f32,
            widths: plan.kernels.are_chosen().then_some(widths),
            threshold,
            strength,
            noise,
            bias: plan.bias,
        }
    }

    /// A block's prior, and the longest step of one of its groups.
    fn rule(&self, block: Block, draft: &Draft) -> (Prior, f32) {
        let logarithm = |share: f32, sparsity: f32| {
            self.widths.map_or(Prior::Fixed, |widths| Prior::Logarithm {
                precision: share * widths,
                sparsity: sparsity * widths,
            })
        };
        let (plain, shape) = (draft.layout.is_plain(), draft.layout.shape);
        match block {
            Block::Bias => (
                if self.bias { Prior::Flat } else { Prior::Fixed },
                if plain { 0.25 } else { 0.05 },
            ),
            Block::Effects => (Prior::Curves(EFFECT_PENALTY * self.threshold), 0.04),
            Block::Warps => (
                Prior::Curves(WARP_PENALTY * self.strength * self.threshold),
                0.02,
            ),
            Block::Projection => (
                Prior::Sparse(PROJECTION_PENALTY * self.strength * self.threshold),
                0.04,
            ),
            Block::Scales if draft.layout.subspace.is_some() => (Prior::Fixed, 0.0),
            Block::Scales if plain => (logarithm(1.0, 0.0), 0.02),
            Block::Scales if matches!(shape, TermShape::Projection(_)) => (Prior::Fixed, 0.0),
            Block::Scales => (logarithm(0.3, 3.0), 0.04),
            Block::Centres => (Prior::Flat, if plain { 0.08 } else { 0.05 }),
            Block::Precisions => (logarithm(if plain { 1.0 } else { 0.3 }, 0.0), 0.05),
            Block::Axes => (logarithm(0.1, 1.0), 0.08),
            Block::Weights => (Prior::Sparse(self.weights), if plain { 0.25 } else { 0.1 }),
        }
    }

    /// The groups that move as one, with their longest steps.
    pub(super) fn rates(&self, draft: &Draft, lifted: &Lifted, rates: &mut Rates) {
        rates.clear();
        for block in Block::ALL {
            let (size, length) = (
                draft.parameters[block].len(),
                draft.parameters.group_length(block),
            );
            let rate = self.rule(block, draft).1;
            match block {
                Block::Centres if draft.layout.is_plain() => {
                    let widths = lifted
                        .precisions
                        .iter()
                        .map(|precision| precision.sqrt().recip());
                    rates.push(length, widths.map(|width| rate * width.min(WIDE)));
                }
                Block::Centres => {
                    lifted.axes().for_each(|axes| {
                        rates.push(1, axes.iter().map(|p| rate / p.max(1.0).sqrt()))
                    });
                }
                Block::Warps => {
                    for (signal, count) in draft.layout.warps() {
                        // A category that few rows have stays pooled with those that none has.
                        let moves = |row: usize| signal.is_number() || signal.is_common(row);
                        rates.push(1, (0..count).map(|row| rate * f32::from(moves(row))));
                    }
                }
                // Single values vectorise, and short groups do not.
                Block::Effects => {
                    rates.push(1, std::iter::repeat_n(rate / (length as f32).sqrt(), size))
                }
                Block::Axes => rates.push(
                    1,
                    draft.parameters[block]
                        .iter()
                        .map(|&own| if own > DROPPED { rate } else { 0.0 }),
                ),
                _ => rates.push(length, std::iter::repeat_n(rate, size / length.max(1))),
            }
        }
    }

    /// Adds the priors' gradient to the loss's, and returns their value.
    pub(super) fn add_priors(&self, draft: &Draft, gradient: &mut Parameters) -> f64 {
        let mut total = 0.0;
        for block in Block::ALL {
            let (values, slopes) = (&draft.parameters[block], &mut gradient[block]);
            match self.rule(block, draft).0 {
                Prior::Flat => {}
                Prior::Fixed => slopes.fill(0.0),
                Prior::Logarithm {
                    precision,
                    sparsity,
                } => vectorised(
                    #[inline(always)]
                    || {
                        let scale = |p: f32| sparsity * exp_f32(0.5 * p.min(40.0));
                        for (slope, &p) in slopes.iter_mut().zip(values) {
                            *slope += precision * p + 0.5 * scale(p);
                        }
                        total += f64::from(sum_pairs(
                            values,
                            values,
                            #[inline(always)]
                            |p, _| 0.5 * precision * p * p + scale(p),
                        ));
                    },
                ),
                Prior::Sparse(lambda) => {
                    let length = draft.parameters.group_length(block).max(1);
                    let groups = values.chunks(length).zip(slopes.chunks_mut(length));
                    total += groups
                        .map(|(values, slopes)| add_norm(lambda, ROUNDING, values, slopes))
                        .sum::<f64>();
                }
                Prior::Curves(threshold) => {
                    let width = draft.parameters.group_length(block);
                    let curves = Vec::from_iter(curves(draft, block));
                    let sizes = || curves.iter().map(|curve| curve.1 * width);
                    let each = curves
                        .iter()
                        .zip(runs(values, sizes()))
                        .zip(runs_mut(slopes, sizes()));
                    for ((&(signal, count), values), slopes) in each {
                        for (span, lambda) in signal.penalties(count, width) {
                            total += add_norm(
                                threshold * lambda,
                                self.faint(),
                                &values[span.clone()],
                                &mut slopes[span],
                            );
                        }
                    }
                }
            }
        }
        total
    }

    /// The size below which a block of a curve's coefficients is zero but for the penalty's rounding.
    pub(super) fn faint(&self) -> f32 {
        FAINT * self.noise.slope
    }

    /// The penalty on a signal's additive effect, in the targets' units over λ.
    pub(super) fn effect_norm(&self, draft: &Draft, signal: &Signal, values: &[f32]) -> f64 {
        let Prior::Curves(threshold) = self.rule(Block::Effects, draft).0 else {
            return 0.0;
        };
        let norm = |values: &[f32]| sum_pairs(values, values, |a, b| a * b).sqrt();
        let blocks = signal.penalties(signal.coefficients(), draft.outputs());
        let penalty: f32 = blocks
            .map(|(span, lambda)| threshold * lambda * norm(&values[span]))
            .sum();
        f64::from(penalty) * draft.frame.loss / self.lambda
    }
}

/// Each curve's signal and number of coefficients.
fn curves(draft: &Draft, block: Block) -> impl Iterator<Item = (&Signal, usize)> {
    let effects = draft
        .layout
        .signals
        .iter()
        .map(|signal| (signal, signal.coefficients()));
    let (effects, warps) = (
        (block == Block::Effects).then_some(effects),
        (block == Block::Warps).then(|| draft.layout.warps()),
    );
    effects
        .into_iter()
        .flatten()
        .chain(warps.into_iter().flatten())
}

/// Adds the gradient of λ ‖values‖, rounded near 0, and returns its value.
fn add_norm(lambda: f32, rounding: f32, values: &[f32], slopes: &mut [f32]) -> f64 {
    let norm = (sum_pairs(values, values, |a, b| a * b) + rounding * rounding).sqrt();
    let pull = lambda / norm;
    slopes
        .iter_mut()
        .zip(values)
        .for_each(|(slope, value)| *slope += pull * value);
    f64::from(lambda * (norm - rounding))
}
