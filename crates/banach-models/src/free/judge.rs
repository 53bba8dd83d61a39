//! From a tile's scores to the slopes of its loss, in place.

use banach_kernels::simd::{exp_f32, vectorised};
use banach_optim::{Loss, LossKind};

use super::single::TILE;
use crate::local::Frame;
use crate::plan::Plan;
use crate::validation::Samples;

/// Odds are held within e to this power, since subnormal products are slow.
const SURE: f32 = 25.0;

/// What a descent follows.
#[derive(Clone, Copy)]
pub(super) enum Judge<'a> {
    Loss(&'a dyn Loss),
    /// The logistic loss's slopes alone, in single precision, which is ten times as quick.
    Softmax,
}

impl<'a> Judge<'a> {
    /// The quickest judge for this stand-in for the plan's loss. That of soft labels couples nothing.
    pub fn new(plan: &Plan, loss: &'a dyn Loss) -> Self {
        match plan.loss == LossKind::Logistic && loss.couples_outputs() {
            true => Self::Softmax,
            false => Self::Loss(loss),
        }
    }
}

/// The scores of some of the samples' rows, rows × outputs.
pub(super) struct Scores<'a> {
    pub samples: &'a Samples<'a>,
    pub rows: &'a [usize],
    pub scores: &'a mut [f32],
}

/// A slope in single precision. A tiny one becomes 0, since subnormal products are slow.
pub(super) fn narrow(slope: f64) -> f32 {
    if slope.abs() < 1e-12 {
        0.0
    } else {
        slope as f32
    }
}

impl Scores<'_> {
    /// Turns the scores into the weighted loss's slopes, and returns the loss, in the frame's units.
    pub fn judge(&mut self, frame: &Frame, loss: &dyn Loss) -> f64 {
        let (len, outputs, samples) = (self.rows.len(), self.samples.outputs(), self.samples);
        let (mut total, unit) = (0.0, frame.loss.recip());
        if samples.row_weights().is_none() && !loss.couples_outputs() {
            // The loss is then a plain sum, so one call serves a whole output.
            let [mut targets, mut scores, mut slopes] = [[0.0; TILE]; 3];
            for (output, own) in self.scores.chunks_mut(len).enumerate() {
                for (target, row) in targets.iter_mut().zip(self.rows) {
                    *target = samples.targets()[row * outputs + output];
                }
                let offset = frame.offsets[output];
                for (score, &own) in scores.iter_mut().zip(&*own) {
                    *score = offset + frame.spread * f64::from(own);
                }
                total += unit * loss.row_value(&targets[..len], &scores[..len], &mut slopes[..len]);
                for (own, slope) in own.iter_mut().zip(&slopes) {
                    *own = narrow(unit * frame.spread * slope);
                }
            }
            return total;
        }
        let mut both = vec![0.0; 2 * outputs];
        let (scores, slopes) = both.split_at_mut(outputs);
        for (slot, &row) in self.rows.iter().enumerate() {
            for (output, score) in scores.iter_mut().enumerate() {
                let own = f64::from(self.scores[output * len + slot]);
                *score = frame.offsets[output] + frame.spread * own;
            }
            let weight = unit * samples.weight(row);
            let targets = &samples.targets()[row * outputs..][..outputs];
            total += weight * loss.row_value(targets, scores, slopes);
            for (output, slope) in slopes.iter().enumerate() {
                self.scores[output * len + slot] = narrow(weight * frame.spread * slope);
            }
        }
        total
    }

    /// [`Scores::judge`] for the logistic loss, without its value.
    pub fn softmax(&mut self, frame: &Frame) {
        let (len, samples) = (self.rows.len(), self.samples);
        let mut weights = [0.0; TILE];
        for (weight, &row) in weights.iter_mut().zip(self.rows) {
            *weight = (samples.weight(row) * frame.spread / frame.loss) as f32;
        }
        self.scores
            .iter_mut()
            .for_each(|score| *score *= frame.spread as f32);
        if samples.outputs() == 1 {
            let mut signs = [0.0; TILE];
            signs
                .iter_mut()
                .zip(self.rows)
                .for_each(|(sign, &row)| *sign = samples.targets()[row] as f32);
            let each = self.scores.iter_mut().zip(&signs).zip(&weights);
            return vectorised(
                #[inline(always)]
                || {
                    for ((score, sign), weight) in each {
                        *score = -sign * weight / (1.0 + exp_f32((sign * *score).min(SURE)));
                    }
                },
            );
        }
        let totals = self.exponentiate();
        for (slot, &row) in self.rows.iter().enumerate() {
            self.scores[samples.label(row) * len + slot] -= totals[slot];
            weights[slot] /= totals[slot];
        }
        for scores in self.scores.chunks_mut(len) {
            scores
                .iter_mut()
                .zip(&weights)
                .for_each(|(score, weight)| *score *= weight);
        }
    }

    /// Turns the scores into the direction of the softmax loss's slopes, which a row has even when
    /// it is safely right: away from its class, and towards its likeliest rivals.
    pub fn favour_rivals(&mut self) {
        let (len, samples) = (self.rows.len(), self.samples);
        if samples.outputs() == 1 {
            let each = self.scores.iter_mut().zip(self.rows);
            return each.for_each(|(slope, &row)| *slope = -samples.targets()[row] as f32);
        }
        let own = |(slot, &row): (usize, &usize)| samples.label(row) * len + slot;
        let own = Vec::from_iter(self.rows.iter().enumerate().map(own));
        own.iter().for_each(|&at| self.scores[at] = f32::MIN);
        let totals = self.exponentiate();
        own.iter()
            .zip(totals)
            .for_each(|(&at, total)| self.scores[at] = -total);
    }

    /// Turns each score t into exp(t − its row's greatest), and returns each row's sum.
    fn exponentiate(&mut self) -> [f32; TILE] {
        let (len, mut tops, mut totals) = (self.rows.len(), [f32::MIN; TILE], [0.0; TILE]);
        vectorised(
            #[inline(always)]
            || {
                for scores in self.scores.chunks(len) {
                    for (top, &score) in tops.iter_mut().zip(scores) {
                        *top = if score > *top { score } else { *top };
                    }
                }
                for scores in self.scores.chunks_mut(len) {
                    for ((score, top), total) in scores.iter_mut().zip(&tops).zip(&mut totals) {
                        *score = exp_f32((*score - top).max(-SURE));
                        *total += *score;
                    }
                }
            },
        );
        totals
    }
}
