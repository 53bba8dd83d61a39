//! C₀(ℝᴰ): continuous functions that vanish at infinity.

use super::{Measure, Measures, distance};
use crate::{Interval, Rkbs, Space, SpaceError};
use std::fmt;
use std::sync::Arc;

type OnBall<const D: usize> = dyn Fn(&[f64; D], f64) -> Interval + Send + Sync;

/// A function of C₀(ℝᴰ), with the bounds that make its supremum computable.
#[derive(Clone)]
pub struct Continuous<const D: usize> {
    /// Encloses the values on the ball with this centre and radius.
    pub(super) on_ball: Arc<OnBall<D>>,
    /// Bounds |g| at this distance from the origin or more.
    pub(super) beyond: Arc<dyn Fn(f64) -> f64 + Send + Sync>,
}

impl<const D: usize> Continuous<D> {
    /// The function `g`, whose slope is at most `lipschitz`, with |g(x)| ≤ `beyond(r)` for ‖x‖ ≥ r.
    pub fn new(
        g: impl Fn(&[f64; D]) -> f64 + Send + Sync + 'static,
        lipschitz: f64,
        beyond: impl Fn(f64) -> f64 + Send + Sync + 'static,
    ) -> Result<Self, SpaceError> {
        let valid = lipschitz >= 0.0 && lipschitz.is_finite();
        SpaceError::require(
            valid,
            "the Lipschitz constant",
            lipschitz,
            "finite and at least 0",
        )?;
        let on_ball = move |x: &[f64; D], radius: f64| {
            Interval::from(g(x)) + Interval::new(-lipschitz * radius, lipschitz * radius)
        };
        Ok(Self {
            on_ball: Arc::new(on_ball),
            beyond: Arc::new(beyond),
        })
    }

    /// Σ aⱼ ρ(‖· − zⱼ‖) for a profile that falls to zero. That alone bounds it, so ρ may have a cusp.
    pub(super) fn radial_sum(
        measure: Measure<D>,
        profile: impl Fn(f64) -> f64 + Clone + Send + Sync + 'static,
    ) -> Self {
        let (atoms, far_profile) = (measure.atoms.clone(), profile.clone());
        let on_ball = move |x: &[f64; D], radius: f64| {
            let term = |(z, weight): &([f64; D], f64)| {
                let r = distance(x, z);
                Interval::new((r - radius).max(0.0), r + radius).map(|r| weight * profile(r))
            };
            measure
                .atoms
                .iter()
                .map(term)
                .fold(Interval::from(0.0), |sum, term| sum + term)
        };
        let beyond = move |r: f64| {
            atoms
                .iter()
                .map(|(z, weight)| {
                    weight.abs() * far_profile((r - distance(z, &[0.0; D])).max(0.0))
                })
                .sum()
        };
        Self {
            on_ball: Arc::new(on_ball),
            beyond: Arc::new(beyond),
        }
    }

    /// g(x).
    pub fn at(&self, x: &[f64; D]) -> f64 {
        (self.on_ball)(x, 0.0).midpoint()
    }
}

impl<const D: usize> fmt::Debug for Continuous<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Continuous").finish_non_exhaustive()
    }
}

/// C₀(ℝᴰ) under the supremum norm. It is the predual of [`Measures`].
#[derive(Clone, Copy, Debug)]
pub struct ContinuousFunctions<const D: usize>;

impl<const D: usize> Space for ContinuousFunctions<D> {
    type Element = Continuous<D>;
    type Dual = Measures<D>;

    fn dual(&self) -> Self::Dual {
        Measures
    }

    fn norm(&self, g: &Continuous<D>) -> Interval {
        g.peak().1
    }

    fn pair(&self, g: &Continuous<D>, measure: &Measure<D>) -> Interval {
        Measures.pair(measure, g)
    }

    /// A tent of height ±1 on each atom, narrow enough to meet no other.
    fn norming(&self, measure: &Measure<D>) -> Result<Continuous<D>, SpaceError> {
        let atoms = measure.atoms();
        let gaps = (0..atoms.len()).flat_map(|j| {
            atoms[..j]
                .iter()
                .map(move |atom| distance(&atom.0, &atoms[j].0))
        });
        let reach = gaps.fold(2.0, f64::min) / 2.0;
        let signs = Measure::new(atoms.iter().map(|&(z, weight)| (z, weight.signum())))?;
        Ok(Continuous::radial_sum(signs, move |r| {
            (1.0 - r / reach).max(0.0)
        }))
    }
}

impl<const D: usize> Rkbs for ContinuousFunctions<D> {
    type Point = [f64; D];

    fn evaluate(&self, g: &Continuous<D>, x: [f64; D]) -> f64 {
        g.at(&x)
    }

    fn evaluation(&self, x: [f64; D]) -> Measure<D> {
        Measure::point(x, 1.0)
    }
}
