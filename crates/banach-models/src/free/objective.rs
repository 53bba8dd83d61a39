//! What the search minimises: the loss, the `l1` penalty and a prior on learned widths.

use banach_optim::Loss;

use super::draft::{Draft, Record};
use super::lifted::{Lifted, Sums};
use crate::train::Settings;

/// ‖a‖ is rounded to √(‖a‖² + this²), so that it has a gradient. The last solve is exact.
const ROUNDING: f32 = 0.003;
/// The kinks of a piecewise-linear loss are rounded over this share of the targets' spread.
const KINK_ROUNDING: f64 = 0.05;

/// The objective, in the units of a frame.
#[derive(Clone, Copy)]
pub(super) struct Objective<'a> {
    pub loss: &'a dyn Loss,
    pub lambda: f32,
    /// The precision of the Gaussian prior on each θ and φ, or `None` if widths are given.
    pub prior: Option<f32>,
    pub bias: bool,
}

impl Objective<'_> {
    /// The objective and its gradient, where `sums` times `factor` stand for all rows.
    pub fn complete(
        &self,
        (draft, lifted): (&Draft, &Lifted),
        (sums, factor): (&Sums, f32),
        gradient: &mut [f32],
    ) -> f64 {
        sums.unlift(draft, lifted, factor, gradient);
        let (features, stride) = (draft.features(), draft.stride());
        let (shared, records) = gradient.split_at_mut(stride);
        let shared = Record::new(shared, features);
        if !self.bias {
            shared.weights.fill(0.0);
        }
        let mut value = f64::from(factor) * sums.loss;
        for (&relevance, slope) in draft.relevances().iter().zip(shared.position) {
            value += self.add_prior(relevance, slope);
        }
        for (term, record) in records.chunks_mut(stride).enumerate() {
            let record = Record::new(record, features);
            let mass = (draft.mass(term).powi(2) + ROUNDING * ROUNDING).sqrt();
            value += self.add_prior(draft.sharpness(term), record.sharpness);
            value += f64::from(self.lambda * (mass - ROUNDING));
            let weights = &draft.record(term)[features + 1..];
            for (slope, weight) in record.weights.iter_mut().zip(weights) {
                *slope += self.lambda / mass * weight;
            }
        }
        value
    }

    fn add_prior(&self, logarithm: f32, slope: &mut f32) -> f64 {
        let precision = self.prior.unwrap_or(0.0);
        *slope = self.prior.map_or(0.0, |_| *slope + precision * logarithm);
        f64::from(0.5 * precision * logarithm * logarithm)
    }
}

/// The settings' loss, with any kinks rounded, for targets of this spread.
pub(super) fn smooth_loss(settings: &Settings, spread: f64) -> Box<dyn Loss + Send> {
    let loss = settings.build_loss();
    match loss.tube(1.0) {
        None => loss,
        Some(_) => Box::new(Envelope {
            loss,
            reach: KINK_ROUNDING * spread,
        }),
    }
}

/// The Moreau envelope of a piecewise-linear loss.
struct Envelope {
    loss: Box<dyn Loss + Send>,
    reach: f64,
}

impl Loss for Envelope {
    fn value(&self, y: f64, t: f64) -> f64 {
        let slope = self.slope(y, t);
        self.loss.value(y, t - self.reach * slope) + 0.5 * self.reach * slope * slope
    }

    fn slope(&self, y: f64, t: f64) -> f64 {
        self.loss.tube(y).map_or(0.0, |tube| {
            let excess = t - t.max(tube.lower).min(tube.upper);
            (excess / self.reach).clamp(-tube.below, tube.above)
        })
    }

    fn curvature(&self, y: f64, t: f64) -> f64 {
        f64::from(self.slope(y, t) != self.loss.slope(y, t)) / self.reach
    }

    fn conjugate(&self, y: f64, s: f64) -> f64 {
        self.loss.conjugate(y, s) + 0.5 * self.reach * s * s
    }
}
