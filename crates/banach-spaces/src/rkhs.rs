//! The reproducing kernel Hilbert space of a kernel (Definition 3.3 and Theorem 3.4 of Xu's paper).

use crate::interval::Sum;
use crate::{Interval, KernelFunction, Measure, Rkbs, Space, SpaceError};
use std::marker::PhantomData;

/// The Hilbert space on ℝᴰ of a symmetric, positive semi-definite kernel. It pairs with itself.
#[derive(Clone, Copy, Debug)]
pub struct Rkhs<K, const D: usize> {
    kernel: K,
}

/// Σ cⱼ k(zⱼ, ·), an element of an [`Rkhs`].
#[derive(Clone, Debug)]
pub struct RkhsFunction<K, const D: usize>(Measure<D>, PhantomData<K>);

impl<K, const D: usize> RkhsFunction<K, D> {
    /// The centres zⱼ with their weights cⱼ.
    pub fn terms(&self) -> &[([f64; D], f64)] {
        self.0.atoms()
    }
}

impl<K: KernelFunction + Clone, const D: usize> Rkhs<K, D> {
    /// The space of this kernel.
    pub fn new(kernel: K) -> Self {
        Self { kernel }
    }

    /// The function with these (centre, weight) terms.
    pub fn function(
        &self,
        terms: impl IntoIterator<Item = ([f64; D], f64)>,
    ) -> Result<RkhsFunction<K, D>, SpaceError> {
        Ok(RkhsFunction(Measure::new(terms)?, PhantomData))
    }
}

impl<K: KernelFunction + Clone, const D: usize> Space for Rkhs<K, D> {
    type Element = RkhsFunction<K, D>;
    type Dual = Self;

    fn dual(&self) -> Self {
        self.clone()
    }

    fn norm(&self, f: &Self::Element) -> Interval {
        self.pair(f, f).map(|square| square.max(0.0).sqrt())
    }

    fn pair(&self, f: &Self::Element, g: &Self::Element) -> Interval {
        let products = f.terms().iter().flat_map(|(x, a)| {
            g.terms()
                .iter()
                .map(move |(z, b)| a * b * self.kernel.evaluate(x, z))
        });
        Sum::of(products).enclosure()
    }

    fn norming(&self, g: &Self::Element) -> Result<Self::Element, SpaceError> {
        let norm = self.norm(g).upper();
        self.function(
            g.terms()
                .iter()
                .filter(|_| norm > 0.0)
                .map(|&(z, weight)| (z, weight / norm)),
        )
    }
}

impl<K: KernelFunction + Clone, const D: usize> Rkbs for Rkhs<K, D> {
    type Point = [f64; D];

    fn evaluate(&self, f: &Self::Element, x: [f64; D]) -> f64 {
        f.0.integrate(|z| self.kernel.evaluate(z, &x)).midpoint()
    }

    fn evaluation(&self, x: [f64; D]) -> Self::Element {
        RkhsFunction(Measure::point(x, 1.0), PhantomData)
    }
}
