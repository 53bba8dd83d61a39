//! The pointwise view of a kernel.

/// A function k(x, z) of two points of ℝᵈ.
pub trait KernelFunction {
    /// k(x, z), for points of the same dimension.
    fn evaluate(&self, x: &[f64], z: &[f64]) -> f64;
}

impl<F: Fn(&[f64], &[f64]) -> f64> KernelFunction for F {
    fn evaluate(&self, x: &[f64], z: &[f64]) -> f64 {
        self(x, z)
    }
}
