//! The first stage of a model: from each input's value to the features that the terms see.

use serde::{Deserialize, Serialize};

use super::{Curve, Domain};
use crate::table::Missing;

/// The map x ↦ (x − `shift`) / `scale`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Affine {
    /// What is taken off.
    pub shift: f64,
    /// The positive divisor.
    pub scale: f64,
}

impl Affine {
    /// The map that changes nothing.
    pub const IDENTITY: Self = Self {
        shift: 0.0,
        scale: 1.0,
    };

    #[inline]
    pub(crate) fn apply(self, value: f64) -> f64 {
        (value - self.shift) / self.scale
    }

    /// A scaled value, back in its column's units.
    pub fn invert(self, value: f64) -> f64 {
        value * self.scale + self.shift
    }

    fn is_valid(&self) -> bool {
        self.shift.is_finite() && self.scale.is_normal() && self.scale > 0.0
    }
}

/// How an input becomes features. It reads a number, a category's position, or NaN for a gap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Encoder {
    /// One feature: the number, scaled.
    Number {
        /// What stands in for a gap.
        fill: Option<f64>,
        /// Its shift and scale.
        scaling: Affine,
    },
    /// A feature for each category: 0 or 1, scaled. An unseen category is none of them.
    OneHot {
        /// The category that stands in for a gap.
        fill: Option<usize>,
        /// Each feature's shift and scale.
        scalings: Vec<Affine>,
    },
    /// Learned features: a warp of a number or of a date's cycle, or a vector for each category.
    Learned(Box<Curve>),
}

impl Encoder {
    /// The number of features that it makes.
    pub(crate) fn features(&self) -> usize {
        match self {
            Self::Learned(curve) => curve.width(),
            _ => self.scalings().len(),
        }
    }

    pub(super) fn scalings(&self) -> &[Affine] {
        match self {
            Self::Number { scaling, .. } => std::slice::from_ref(scaling),
            Self::OneHot { scalings, .. } => scalings,
            Self::Learned(_) => &[],
        }
    }

    /// Writes the features of a value. A gap that nothing stands in for gives NaN.
    #[inline]
    pub(super) fn encode(&self, value: f64, features: &mut [f64]) {
        let filled = |fill: Option<f64>| fill.filter(|_| value.is_nan()).unwrap_or(value);
        match self {
            Self::Learned(curve) => {
                features[..curve.width()].fill(0.0);
                curve.add_to(value, features);
            }
            Self::Number { fill, scaling } => features[0] = scaling.apply(filled(*fill)),
            Self::OneHot { fill, scalings } => {
                let value = filled(fill.map(|category| category as f64));
                for (category, (out, scaling)) in features.iter_mut().zip(scalings).enumerate() {
                    *out = scaling.apply(f64::from(value == category as f64));
                }
            }
        }
    }

    /// The same function as a curve, whose one knot, if it is a line, lies at `origin`.
    pub(super) fn to_curve(&self, origin: Option<f64>) -> Curve {
        let at = |value: f64| {
            let mut features = vec![0.0; self.features()];
            self.encode(value, &mut features);
            features
        };
        let (domain, points) = match self {
            Self::Learned(curve) => return (**curve).clone(),
            Self::Number { scaling, .. } => {
                let knots = vec![origin.unwrap_or(scaling.shift)];
                let slopes = vec![scaling.scale.recip(); 2];
                (Domain::line(knots.clone(), slopes), knots)
            }
            Self::OneHot { scalings, .. } => {
                let points = (0..=scalings.len()).map(|category| category as f64);
                (Domain::Categories(scalings.len()), points.collect())
            }
        };
        let gap = at(f64::NAN).into_iter();
        Curve {
            domain,
            values: points.into_iter().flat_map(at).collect(),
            gap: gap.map(|x| if x.is_nan() { 0.0 } else { x }).collect(),
        }
    }

    /// Whether it suits an input of this many categories, or of none.
    pub(super) fn suits(&self, categories: Option<usize>, missing: Missing) -> bool {
        let (kind, fill) = match self {
            Self::Learned(curve) => return curve.suits(categories),
            Self::Number { fill, .. } => (categories.is_none(), fill.map(f64::is_finite)),
            Self::OneHot { fill, scalings } => (
                categories == Some(scalings.len()),
                fill.map(|fill| fill < scalings.len()),
            ),
        };
        kind && fill == missing.accepts_gaps().then_some(true)
            && self.scalings().iter().all(Affine::is_valid)
    }
}
