//! Lays a model's numbers on lattices, whose steps follow from the bits that each kind may take.

use super::proof::MOST_SHIFT_SPREAD;
use super::{Bits, FRACTION, Form, Integer, LONGEST, Pooling, signed_range};
use crate::error::{Error, Result};
use crate::model::Model;

/// How finely a model is rounded.
#[derive(Clone, Debug)]
pub(crate) struct Fineness {
    pub bits: Bits,
    /// The most that a step of the additive part may be, for each output.
    pub effect_steps: Vec<f64>,
    /// How far the terms' shifts may differ.
    pub shift_spread: u32,
    /// The squares of an image within which the model's projection is constant.
    pub pooling: Option<Pooling>,
    /// A factor on the scores.
    pub gain: f64,
}

impl Integer {
    /// A model with its centres and weights in this many bits, from 4 to 15, and the rest to match.
    /// Under 8 bits, its largest numbers may be clipped.
    pub fn new(model: &Model, bits: u32) -> Result<Self> {
        let bits = bits.clamp(4, FRACTION);
        let (rows, mut scorer) = (model.made_up_rows(64), model.row_scorer());
        let scores = rows
            .chunks(model.schema().inputs)
            .filter_map(|row| Some(scorer.scores(row).ok()?.to_vec()));
        let scores = Vec::from_iter(scores);
        let step = |k: usize| {
            let spread = scores
                .iter()
                .map(|own| (own[k] - scores[0][k]).abs())
                .fold(0.0, f64::max);
            let known = model
                .report()
                .score_ranges
                .get(k)
                .map(|&range| f64::from(range));
            let range = known
                .into_iter()
                .chain([spread])
                .find(|range| range.is_normal());
            range.unwrap_or(1.0) / f64::from(4 << bits)
        };
        // A direction's sum has 30 bits, for its weights and its features to share.
        let features = model.expansion().features().next_power_of_two();
        let half = (31 - features.ilog2().min(7)) / 2;
        let fineness = Fineness {
            bits: Bits {
                direction: bits.min(half),
                centre: bits,
                factor: bits + 1,
                weight: bits + 1,
            },
            effect_steps: (0..model.schema().outputs()).map(step).collect(),
            shift_spread: MOST_SHIFT_SPREAD,
            pooling: None,
            gain: 1.0,
        };
        let integer = Form::new(model, &fineness)?.rounded();
        integer
            .check(model.schema())
            .map_err(|_| refusal("its numbers span too many sizes for 32 bits"))?;
        Ok(integer)
    }
}

pub(super) fn refusal(reason: &str) -> Error {
    Error::Refused(format!("this model has no integer form: {reason}"))
}

impl Form<f32> {
    /// A model on its lattices, but not yet rounded to them.
    pub fn new(model: &Model, fineness: &Fineness) -> Result<Self> {
        let mut form = Form::in_own_units(model, fineness)?;
        if !form.terms.is_empty() {
            form.scale_features();
            form.scale_distances();
        }
        form.scale_scores(fineness, model.classes().is_some());
        let mut form = form.map(|&value| value as f32);
        form.fit_curve_bits();
        Ok(form)
    }

    /// Gives each curve the fewest bits that hold its values.
    pub fn fit_curve_bits(&mut self) {
        for curve in &mut self.curves {
            let size = |x: &f32| {
                if *x < 0.0 {
                    -x.round() - 1.0
                } else {
                    x.round()
                }
            };
            let most = curve.values.iter().map(size).fold(0.0, f32::max) as u32;
            curve.bits = (33 - most.leading_zeros()).min(16);
        }
    }

    /// Moves each learned number to the nearest value that it may take.
    pub fn round(&mut self) {
        for (_, (low, high), run) in self.runs_mut() {
            run.iter_mut()
                .for_each(|x| *x = x.round().clamp(low as f32, high as f32));
        }
    }

    /// The nearest integer model.
    pub fn rounded(&self) -> Integer {
        let mut form = self.clone();
        form.round();
        let mut form = form.map(|&value| value as i32);
        let (middles, (low, high)) = (std::mem::take(&mut form.middles), signed_range(LONGEST));
        for own in &mut form.directions {
            let at_middle: i64 = (own.weights.iter().zip(&middles))
                .map(|(&w, &u)| i64::from(w) * i64::from(u))
                .sum();
            own.offset = (i64::from(own.offset) - (at_middle >> own.shift))
                .clamp(low.into(), high.into()) as i32;
        }
        Integer(form)
    }
}
