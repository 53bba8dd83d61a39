//! The part of a plan that only an additive spline has.

use serde::{Deserialize, Serialize};

use crate::model::{Affine, Curve, Encoder};

/// The curves and the bias to start from.
pub(super) type Start = (Vec<(usize, Curve)>, Vec<f64>);

/// What a spline needs to know beyond its rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spline {
    /// The plain encoders, whose scales are the units of the penalty.
    pub encoders: Vec<(usize, Encoder)>,
    pub learns_gaps: bool,
    pub start: Option<Start>,
}

impl Spline {
    /// For rows that are features already.
    pub(super) fn of_features(features: usize) -> Self {
        let unchanged = Encoder::Number {
            fill: None,
            scaling: Affine::IDENTITY,
        };
        Self {
            encoders: (0..features).map(|at| (at, unchanged.clone())).collect(),
            learns_gaps: false,
            start: None,
        }
    }
}
