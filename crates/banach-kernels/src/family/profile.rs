//! What a radial family must say about itself.

use crate::{Family, KernelError};

/// The shape of a radial kernel, as a function ρ(s) of s = (r/μ)², with ρ(0) = 1 and ρ(∞) = 0.
///
/// ρ must be completely monotone: its derivatives alternate in sign. By Schoenberg's theorem, that
/// holds for exactly the kernels that are positive definite in every dimension.
pub trait Profile: Sync {
    /// The name that the command and Python use.
    fn name(&self) -> &'static str;

    /// The name and value of the shape parameter, if there is one.
    fn parameter(&self) -> Option<(&'static str, f64)>;

    /// The same family at another value of the shape parameter.
    fn with_parameter(&self, value: f64) -> Result<Family, KernelError>;

    /// Replaces each s by ρ(s).
    fn apply(&self, values: &mut [f64]);

    /// Replaces each s by ρ(s), and writes dρ/ds to `slopes`: 0 at a cusp, where it does not exist.
    fn apply_with_slopes(&self, values: &mut [f64], slopes: &mut [f64]);

    /// [`Profile::apply`] in single precision.
    fn apply_f32(&self, values: &mut [f32]);

    /// [`Profile::apply_with_slopes`] in single precision.
    fn apply_with_slopes_f32(&self, values: &mut [f32], slopes: &mut [f32]);

    /// The series ρ(s(1 − y)) = Σₖ bₖ yᵏ at each s of `at`, where bₖ = (−s)ᵏ ρ⁽ᵏ⁾(s)/k! lies in
    /// [0, 1]. It fills `terms` with b₀ at every point, then b₁ at every point, and so on.
    fn series(&self, at: &[f64], terms: &mut [f64]);

    /// The p for which 1 − ρ grows as rᵖ from r = 0. The peak is a corner for p ≤ 1, and has no
    /// second derivative for p < 2.
    fn peak_exponent(&self) -> f64;

    /// The p in γ = 1/(2μᵖ).
    fn gamma_exponent(&self) -> f64 {
        2.0
    }

    /// Whether ρ is the Green's function of an operator that defines a gTV norm. Its Fourier
    /// transform must be smooth, nowhere zero, and decay no faster than a polynomial.
    fn is_admissible(&self) -> bool;

    /// The frequency response L̂(ω) = 1/ρ̂(ω) of that operator at width 1 and ‖ω‖ = `frequency`,
    /// where it has a closed form.
    fn frequency_response(&self, frequency: f64, dimension: usize) -> Option<f64>;

    /// ρ in elementary functions, where it has such a form.
    fn closed_form(&self) -> Option<ClosedForm>;
}

/// ρ(s) = P(t) e⁻ᵗ, with t = `rate` · s^`power`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClosedForm {
    /// The factor in t.
    pub rate: f64,
    /// The power of s = (r/μ)² in t.
    pub power: f64,
    /// The coefficients of P, from the constant up.
    pub polynomial: Vec<f64>,
}
