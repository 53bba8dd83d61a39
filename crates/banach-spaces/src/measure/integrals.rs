//! The space (4.10) of Xu's paper, where sparse kernel models live.

use super::{Continuous, ContinuousFunctions, Measure, Measures, distance};
use crate::{Interval, Rkbs, Space, SpaceError};

/// The functions f = ∫ k(·, z) dμ(z) with the norm ‖μ‖_TV, for a radial kernel k(x, z) = ρ(‖x − z‖).
///
/// An element is known by its measure. The δ-dual is C₀(ℝᴰ), and k is the reproducing kernel.
#[derive(Clone, Copy, Debug)]
pub struct KernelIntegrals<Profile, const D: usize> {
    profile: Profile,
}

impl<Profile: Fn(f64) -> f64 + Clone + Send + Sync + 'static, const D: usize>
    KernelIntegrals<Profile, D>
{
    /// The space of a continuous profile ρ that never rises, and tends to zero.
    ///
    /// That is checked at the powers of two. Between them it is the caller's promise.
    pub fn new(profile: Profile) -> Result<Self, SpaceError> {
        let (top, mut last) = (profile(0.0), profile(0.0));
        SpaceError::require(
            top > 0.0 && top.is_finite(),
            "the profile at 0",
            top,
            "finite and positive",
        )?;
        for value in (-60..=200).map(|exponent| profile(2f64.powi(exponent))) {
            let falls = (0.0..=last + 4.0 * f64::EPSILON * top).contains(&value);
            SpaceError::require(
                falls,
                "a value of the profile",
                value,
                "between 0 and the earlier ones",
            )?;
            last = value;
        }
        SpaceError::require(
            last <= f64::EPSILON * top,
            "the profile far away",
            last,
            "zero",
        )?;
        Ok(Self { profile })
    }

    /// η = Σ cᵢ k(xᵢ, ·), the dual function of (5.12), from the measure Σ cᵢ δ(xᵢ).
    pub fn dual_function(&self, coefficients: Measure<D>) -> Continuous<D> {
        Continuous::radial_sum(coefficients, self.profile.clone())
    }
}

impl<Profile, const D: usize> Space for KernelIntegrals<Profile, D> {
    type Element = Measure<D>;
    type Dual = ContinuousFunctions<D>;

    fn dual(&self) -> Self::Dual {
        ContinuousFunctions
    }

    fn norm(&self, f: &Measure<D>) -> Interval {
        Measures.norm(f)
    }

    fn pair(&self, f: &Measure<D>, g: &Continuous<D>) -> Interval {
        Measures.pair(f, g)
    }

    fn norming(&self, g: &Continuous<D>) -> Result<Measure<D>, SpaceError> {
        Measures.norming(g)
    }
}

impl<Profile: Fn(f64) -> f64 + Clone + Send + Sync + 'static, const D: usize> Rkbs
    for KernelIntegrals<Profile, D>
{
    type Point = [f64; D];

    fn evaluate(&self, f: &Measure<D>, x: [f64; D]) -> f64 {
        f.integrate(|z| (self.profile)(distance(&x, z))).midpoint()
    }

    fn evaluation(&self, x: [f64; D]) -> Continuous<D> {
        self.dual_function(Measure::point(x, 1.0))
    }
}
