//! Finite measures on ℝᴰ, their predual C₀, and the kernel integrals that they define.

mod continuous;
mod integrals;
mod supremum;

use crate::interval::Sum;
use crate::{Interval, Space, SpaceError};

pub use continuous::{Continuous, ContinuousFunctions};
pub use integrals::KernelIntegrals;

/// Σ aⱼ δ(zⱼ): finitely many point masses in ℝᴰ, which is all that the representer theorems need.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measure<const D: usize> {
    atoms: Vec<([f64; D], f64)>,
}

impl<const D: usize> Measure<D> {
    /// The measure with these (position, weight) atoms. Weights at one position add up.
    pub fn new(atoms: impl IntoIterator<Item = ([f64; D], f64)>) -> Result<Self, SpaceError> {
        let mut atoms: Vec<_> = atoms.into_iter().collect();
        for value in atoms
            .iter()
            .flat_map(|(z, weight)| z.iter().chain([weight]))
        {
            SpaceError::require(value.is_finite(), "a position or weight", *value, "finite")?;
        }
        atoms.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));
        let merged = atoms
            .chunk_by(|a, b| a.0 == b.0)
            .map(|run| (run[0].0, run.iter().map(|atom| atom.1).sum()));
        Ok(Self {
            atoms: merged.filter(|atom| atom.1 != 0.0).collect(),
        })
    }

    pub(crate) fn point(z: [f64; D], weight: f64) -> Self {
        Self {
            atoms: vec![(z, weight)],
        }
    }

    /// The atoms, in increasing order of position.
    pub fn atoms(&self) -> &[([f64; D], f64)] {
        &self.atoms
    }

    /// ∫ f dμ.
    pub(crate) fn integrate(&self, f: impl Fn(&[f64; D]) -> f64) -> Interval {
        Sum::of(self.atoms.iter().map(|(z, weight)| weight * f(z))).enclosure()
    }
}

/// The measures on ℝᴰ under the total variation norm. They pair with [`ContinuousFunctions`].
#[derive(Clone, Copy, Debug)]
pub struct Measures<const D: usize>;

impl<const D: usize> Space for Measures<D> {
    type Element = Measure<D>;
    type Dual = ContinuousFunctions<D>;

    fn dual(&self) -> Self::Dual {
        ContinuousFunctions
    }

    fn norm(&self, measure: &Measure<D>) -> Interval {
        Sum::of(measure.atoms.iter().map(|atom| atom.1.abs())).enclosure()
    }

    fn pair(&self, measure: &Measure<D>, g: &Continuous<D>) -> Interval {
        measure.integrate(|z| g.at(z))
    }

    /// A unit mass at the highest point found, which falls short of ‖g‖ by at most its enclosure's width.
    fn norming(&self, g: &Continuous<D>) -> Result<Measure<D>, SpaceError> {
        let (z, _) = g.peak();
        Ok(Measure::point(z, g.at(&z).signum()))
    }
}

fn distance<const D: usize>(x: &[f64; D], z: &[f64; D]) -> f64 {
    x.iter()
        .zip(z)
        .map(|(x, z)| (x - z).powi(2))
        .sum::<f64>()
        .sqrt()
}
