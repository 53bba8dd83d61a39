//! Radial kernel families. A new one is a file with its [`Profile`] and a variant of [`Family`].

mod gaussian;

use serde::{Deserialize, Serialize};

/// The shape of a radial kernel, as a function ρ(s) of s = (r/μ)², with ρ(0) = 1 and ρ(∞) = 0.
///
/// Each method works in place on a run of values of s.
pub trait Profile: Sync {
    /// Replaces s by ρ(s).
    fn apply(&self, values: &mut [f64]);

    /// Replaces s by ρ(s), and writes dρ/ds to `slopes`: 0 at a cusp, where it does not exist.
    fn apply_with_slopes(&self, values: &mut [f64], slopes: &mut [f64]);

    /// [`Profile::apply`] in single precision.
    fn apply_f32(&self, values: &mut [f32]);

    /// [`Profile::apply_with_slopes`] in single precision.
    fn apply_with_slopes_f32(&self, values: &mut [f32], slopes: &mut [f32]);
}

/// A family of radial kernels, with everything but the width μ fixed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Family {
    /// exp(−r²/(2μ²)).
    Gaussian,
}

impl Family {
    /// The family's shape.
    pub fn profile(&self) -> &dyn Profile {
        match self {
            Self::Gaussian => &gaussian::Gaussian,
        }
    }

    /// The width μ that has this γ.
    pub fn width_of_gamma(&self, gamma: f64) -> f64 {
        (2.0 * gamma).sqrt().recip()
    }
}
