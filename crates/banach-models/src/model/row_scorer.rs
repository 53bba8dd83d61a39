//! One row at a time, with no allocation.

use super::evaluator::Single;
use super::integer::{Integer, Room};
use super::{Model, OVERFLOW};
use crate::error::{Error, Result, column_phrase};

/// Scores single rows in buffers of its own. Get one from [`Model::row_scorer`].
#[derive(Clone, Debug)]
pub struct RowScorer<'m> {
    model: &'m Model,
    room: Room,
    features: Vec<f64>,
    projected: Vec<f64>,
    scores: Vec<f64>,
}

impl Model {
    /// A handle that scores one row at a time, and allocates nothing when it does.
    pub fn row_scorer(&self) -> RowScorer<'_> {
        RowScorer {
            model: self,
            room: self.integer().map(Integer::room).unwrap_or_default(),
            features: vec![0.0; self.expansion.features()],
            projected: Single::room(&self.expansion),
            scores: vec![0.0; self.expansion.outputs()],
        }
    }
}

impl RowScorer<'_> {
    /// f(x) for one row of unscaled inputs. A text input is given as its category's position in
    /// [`Schema::categories`](crate::table::Schema::categories), or −1 if it has none, and a missing
    /// one as NaN.
    pub fn scores(&mut self, inputs: &[f64]) -> Result<&[f64]> {
        let Model {
            preprocessing,
            evaluator,
            ..
        } = self.model;
        let (schema, fills) = (
            preprocessing.schema(),
            preprocessing.missing().accepts_gaps(),
        );
        if inputs.len() != schema.inputs {
            let (expected, found) = (schema.inputs, inputs.len());
            return Err(Error::Data(format!(
                "expected {expected} inputs, found {found}"
            )));
        }
        if let Some(input) = inputs
            .iter()
            .position(|x| !(x.is_finite() || fills && x.is_nan()))
        {
            let name = column_phrase(&schema.input_name(input));
            return Err(Error::Data(format!(
                "the value of {name} is missing or infinite"
            )));
        }
        if let Some(integer) = self.model.integer() {
            integer.values(
                inputs,
                schema.layout.unit(),
                &mut self.room,
                &mut self.scores,
            );
            return Ok(&self.scores);
        }
        preprocessing.encode_row(|input| inputs[input], &mut self.features);
        evaluator.1.score(
            &self.model.expansion,
            &self.features,
            &mut self.projected,
            &mut self.scores,
        )?;
        for (input, curve) in &self.model.additive {
            curve.add_to(inputs[*input], &mut self.scores);
        }
        if !self.scores.iter().all(|score| score.is_finite()) {
            return Err(Error::Data(OVERFLOW.into()));
        }
        Ok(&self.scores)
    }
}
