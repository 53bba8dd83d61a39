//! The last stage of a model: from scores to what a user is told.

mod intervals;
mod novelty;
mod quantiles;
mod short;

use serde::{Deserialize, Serialize};

pub use intervals::Intervals;
pub use novelty::{Cluster, Gauge, Link, Novelty};
pub use quantiles::Quantiles;
pub(crate) use short::{shortened, single};

use crate::table::Schema;

/// What turns scores into answers, and says how far to trust them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Head {
    /// The factor β of temperature scaling: p = softmax(β f), or 1/(1 + e^(−βf)) for one score. Any
    /// β > 0 keeps the likeliest class on top. It is 1 for a regression.
    pub sharpness: f64,
    /// Where two classes part, if not at a score of 0.
    pub threshold: Option<Threshold>,
    /// The intervals of each target, or none.
    pub intervals: Vec<Intervals>,
    /// What ordinary rows are like.
    pub novelty: Option<Novelty>,
    /// In the order of the inputs. One that is left out is typically 0, and has no importance.
    pub influences: Option<Vec<Influence>>,
}

/// A score that parts two classes, with what it achieved on held-out rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Threshold {
    /// The later class is predicted above this score.
    pub score: f64,
    /// The class, 0 or 1, whose recall and precision these are.
    pub positive: u8,
    /// The share of its rows that were found.
    pub recall: f32,
    /// The share of the rows predicted as it that were.
    pub precision: f32,
}

impl Threshold {
    /// The most flash that a comparison with it takes in an integer export, beyond one with 0.
    pub(crate) const FLASH: usize = 12;
}

/// An input's part in the model's explanations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Influence {
    /// Which input.
    pub input: usize,
    /// Its value in the typical row: its median, its commonest category's position, or NaN if it is
    /// mostly missing.
    #[serde(with = "short")]
    pub typical: f64,
    /// The variance of its contribution over the training rows, as a share of all inputs'.
    pub importance: f32,
    /// From 100, if the score always rises with a number, to −100 if it always falls. It is 0 for
    /// categories, for several outputs, and past the 20 most important inputs.
    pub direction: i8,
}

impl Head {
    /// The head with this β, and nothing else.
    pub fn new(sharpness: f64) -> Self {
        Self {
            sharpness,
            ..Self::default()
        }
    }

    /// The score above which the later of two classes is predicted.
    pub fn cut(&self) -> f64 {
        self.threshold.map_or(0.0, |threshold| threshold.score)
    }

    /// Whether it is whole and finite, and suits a model of these columns.
    pub(crate) fn suits(&self, schema: &Schema) -> bool {
        let classes = schema.classes.as_ref().map(|classes| classes.len());
        let parts =
            |own: Threshold| classes == Some(2) && own.score.is_finite() && own.positive < 2;
        let influences = self.influences.as_deref().unwrap_or_default();
        let valid = |own: &Influence| {
            own.input < schema.inputs
                && !own.typical.is_infinite()
                && (0.0..=1.0).contains(&own.importance)
        };
        let targets = classes.map_or(schema.outputs(), |_| 0);
        (self.sharpness.is_finite() && self.sharpness > 0.0)
            && self.threshold.is_none_or(parts)
            && [0, targets].contains(&self.intervals.len())
            && self.intervals.iter().all(|own| own.suits(schema))
            && self.novelty.iter().all(|own| own.suits(schema))
            && influences.is_sorted_by(|a, b| a.input < b.input)
            && influences.iter().all(valid)
    }

    /// Writes each class's probability under one row's scores.
    pub(crate) fn probabilities(&self, scores: &[f64], out: &mut [f64]) {
        match scores {
            [score] => out.copy_from_slice(&[0.0, *score]),
            _ => out.copy_from_slice(scores),
        }
        let top = top_class(scores.iter().copied());
        let highest = out[top];
        out.iter_mut()
            .for_each(|p| *p = (self.sharpness * (*p - highest)).exp());
        let total: f64 = out.iter().sum();
        out.iter_mut().for_each(|p| *p /= total);
        // Rounding must not level a class with the one that was predicted.
        if out[..top].contains(&out[top]) {
            out[top] = out[top].next_up();
        }
    }
}

/// The class that a row's scores predict: by the sign of a single score, or else the first highest.
pub(crate) fn top_class(scores: impl ExactSizeIterator<Item = f64>) -> usize {
    let single = scores.len() == 1;
    let higher = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    let (class, score) = scores.enumerate().fold((0, f64::NEG_INFINITY), higher);
    if single {
        usize::from(score > 0.0)
    } else {
        class
    }
}

#[cfg(test)]
mod tests {
    use super::Head;

    #[test]
    fn the_predicted_class_stays_strictly_on_top() {
        let mut chances = [0.0; 2];
        Head::new(1.0).probabilities(&[1e-300], &mut chances);
        assert!(chances[1] > chances[0]);
        Head::new(1e300).probabilities(&[-1e300], &mut chances);
        assert_eq!(chances, [1.0, 0.0]);
    }
}
