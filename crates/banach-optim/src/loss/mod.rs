//! Losses. A new one is a file that implements [`Loss`]; a variant of [`LossKind`] gives it a name.

mod hinge;
mod logistic;
mod square;
mod squared_hinge;
mod tube;

use serde::{Deserialize, Serialize};

pub use hinge::Hinge;
pub use logistic::Logistic;
pub use square::Square;
pub use squared_hinge::SquaredHinge;
pub use tube::{EpsilonInsensitive, Tube};

/// A convex loss ℓ(y, t) ≥ 0 of a score t for a target y. Classes are coded y = ±1, one output a class.
///
/// A loss is either differentiable, or piecewise linear and described by [`Loss::tube`]. The `row_`
/// methods see all outputs of a row, and add up over them unless a loss couples its outputs.
pub trait Loss: Sync {
    /// ℓ(y, t).
    fn value(&self, y: f64, t: f64) -> f64;

    /// ∂ℓ/∂t, or a subgradient at a kink.
    fn slope(&self, y: f64, t: f64) -> f64;

    /// ∂²ℓ/∂t², or a one-sided value where it jumps.
    fn curvature(&self, y: f64, t: f64) -> f64;

    /// The conjugate ℓ*(y, s) = supₜ (s t − ℓ(y, t)), which may be infinite.
    fn conjugate(&self, y: f64, s: f64) -> f64;

    /// The two kinks of a piecewise-linear loss, and `None` for a differentiable one.
    fn tube(&self, _y: f64) -> Option<Tube> {
        None
    }

    /// The scores with zero loss, which `λ = 0` makes a constraint. `None` if there are none.
    fn zero_set(&self, y: f64) -> Option<(f64, f64)> {
        self.tube(y).map(|tube| (tube.lower, tube.upper))
    }

    /// Whether the curvature is the same for every y and t, so that solvers may keep it.
    fn is_quadratic(&self) -> bool {
        false
    }

    /// Whether ℓ(y, t) depends only on t − y, so that solvers may take an offset out of the targets.
    fn is_shift_invariant(&self) -> bool {
        false
    }

    /// Whether the loss of a row with several outputs is not a sum over them. Such a loss must,
    /// like the softmax, ignore a constant added to all of a row's scores.
    fn couples_outputs(&self) -> bool {
        false
    }

    /// The loss of a row. Its gradient in the scores goes to `slopes`.
    fn row_value(&self, y: &[f64], t: &[f64], slopes: &mut [f64]) -> f64 {
        let mut sum = 0.0;
        for ((&y, &t), slope) in y.iter().zip(t).zip(slopes) {
            *slope = self.slope(y, t);
            sum += self.value(y, t);
        }
        sum
    }

    /// A row's Hessian in the scores, as diag(`diagonal`) − `coupling` `coupling`ᵀ.
    fn row_curvature(&self, y: &[f64], t: &[f64], diagonal: &mut [f64], coupling: &mut [f64]) {
        coupling.fill(0.0);
        for ((&y, &t), entry) in y.iter().zip(t).zip(diagonal) {
            *entry = self.curvature(y, t);
        }
    }

    /// The conjugate of a row's loss.
    fn row_conjugate(&self, y: &[f64], s: &[f64]) -> f64 {
        y.iter().zip(s).map(|(&y, &s)| self.conjugate(y, s)).sum()
    }
}

/// How far rounding may push a slope outside the conjugate's domain, whose ends are of order 1.
const DOMAIN_ROUNDING: f64 = 1e-12;

/// What the score that minimises a loss says of the target. Validation measures a model by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Estimate {
    /// Its mean.
    Mean,
    /// Its median, or another middle that outliers do not move.
    Median,
    /// Which side of a boundary its class is on.
    Margin,
    /// The logarithm of its class's odds.
    LogOdds,
}

/// The built-in losses by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LossKind {
    /// See [`Square`].
    Square,
    /// See [`Hinge`].
    Hinge,
    /// See [`SquaredHinge`].
    SquaredHinge,
    /// See [`Logistic`].
    Logistic,
    /// See [`EpsilonInsensitive`].
    EpsilonInsensitive,
}

impl LossKind {
    /// Every built-in loss.
    pub const ALL: &[Self] = &[
        Self::Square,
        Self::Hinge,
        Self::SquaredHinge,
        Self::Logistic,
        Self::EpsilonInsensitive,
    ];

    /// The name in the command, in Python and in the model file, which reads it back through serde.
    pub fn name(self) -> &'static str {
        match self {
            Self::Square => "square",
            Self::Hinge => "hinge",
            Self::SquaredHinge => "squared-hinge",
            Self::Logistic => "logistic",
            Self::EpsilonInsensitive => "epsilon-insensitive",
        }
    }

    /// What its scores estimate.
    pub fn estimates(self) -> Estimate {
        match self {
            Self::Square => Estimate::Mean,
            Self::EpsilonInsensitive => Estimate::Median,
            Self::Hinge | Self::SquaredHinge => Estimate::Margin,
            Self::Logistic => Estimate::LogOdds,
        }
    }

    /// Whether it has the parameter `epsilon`, which is a distance in the targets' units.
    pub fn has_epsilon(self) -> bool {
        match self {
            Self::EpsilonInsensitive => true,
            Self::Square | Self::Hinge | Self::SquaredHinge | Self::Logistic => false,
        }
    }

    /// Whether the loss makes sense only for targets of ±1.
    pub fn needs_classes(self) -> bool {
        match self.estimates() {
            Estimate::Margin | Estimate::LogOdds => true,
            Estimate::Mean | Estimate::Median => false,
        }
    }

    /// Whether it is a [`Tube`], whose slopes do not grow with the error.
    pub fn is_piecewise_linear(self) -> bool {
        self.build(0.0).tube(1.0).is_some()
    }

    /// The loss itself, with this `epsilon` if it [has one](Self::has_epsilon).
    pub fn build(self, epsilon: f64) -> Box<dyn Loss + Send> {
        match self {
            Self::Square => Box::new(Square),
            Self::Hinge => Box::new(Hinge),
            Self::SquaredHinge => Box::new(SquaredHinge),
            Self::Logistic => Box::new(Logistic),
            Self::EpsilonInsensitive => Box::new(EpsilonInsensitive::new(epsilon)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde::de::IntoDeserializer;
    use serde::de::value::Error;

    use super::*;

    #[test]
    fn every_loss_is_listed_and_is_read_back_by_its_name() {
        fn read(key: impl IntoDeserializer<'static, Error>) -> Option<LossKind> {
            LossKind::deserialize(key.into_deserializer()).ok()
        }
        assert_eq!(Vec::from_iter((0_u32..).map_while(read)), LossKind::ALL);
        for &kind in LossKind::ALL {
            assert_eq!(read(kind.name()), Some(kind));
        }
    }

    #[test]
    fn slopes_meet_the_fenchel_young_equality_and_match_differences() {
        let mut rng = fastrand::Rng::with_seed(3);
        for kind in LossKind::ALL {
            let loss = kind.build(0.3);
            for y in [&[1.0][..], &[-1.0], &[-1.0, 1.0, -1.0]] {
                for _ in 0..200 {
                    let t: Vec<f64> = y.iter().map(|_| 8.0 * rng.f64() - 4.0).collect();
                    let [mut s, mut moved_s, mut diagonal, mut coupling] =
                        [(); 4].map(|()| t.clone());
                    let value = loss.row_value(y, &t, &mut s);
                    let pairing: f64 = s.iter().zip(&t).map(|(s, t)| s * t).sum();
                    assert!(
                        (value + loss.row_conjugate(y, &s) - pairing).abs() < 1e-12,
                        "{kind:?}"
                    );

                    let mut moved = t.clone();
                    moved[0] += 1e-7;
                    let rise = loss.row_value(y, &moved, &mut moved_s) - value;
                    assert!((rise / 1e-7 - s[0]).abs() < 1e-5, "{kind:?}");
                    loss.row_curvature(y, &t, &mut diagonal, &mut coupling);
                    let bend = diagonal[0] - coupling[0] * coupling[0];
                    assert!(((moved_s[0] - s[0]) / 1e-7 - bend).abs() < 1e-5, "{kind:?}");
                }
            }
        }
    }
}
