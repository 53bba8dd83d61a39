//! A kernel with valid parameters.

use banach_spaces::KernelFunction;
use serde::{Deserialize, Serialize};

use crate::simd::vectorised;
use crate::{Family, KernelError, Row};

/// What a [`Kernel`] computes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Form {
    /// A function of ‖x − z‖ / `width` that vanishes at infinity.
    Radial {
        /// The shape.
        family: Family,
        /// The width μ.
        width: f64,
    },
    /// (xᵀz + `offset`) to the power `degree`.
    Polynomial {
        /// The power.
        degree: u32,
        /// The constant added to xᵀz.
        offset: f64,
    },
    /// xᵀz.
    Linear,
}

/// A kernel whose parameters have been checked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Form", into = "Form")]
pub struct Kernel(Form);

impl Kernel {
    /// The kernel xᵀz.
    pub const LINEAR: Self = Self(Form::Linear);

    /// exp(−‖x − z‖²/(2μ²)), with width μ.
    pub fn gaussian(width: f64) -> Result<Self, KernelError> {
        Self::radial(Family::Gaussian, width)
    }

    /// A member of a radial family.
    pub fn radial(family: Family, width: f64) -> Result<Self, KernelError> {
        Form::Radial { family, width }.try_into()
    }

    /// (xᵀz + `offset`) to the power `degree`.
    pub fn polynomial(degree: u32, offset: f64) -> Result<Self, KernelError> {
        Form::Polynomial { degree, offset }.try_into()
    }

    /// The kind of kernel and its parameters.
    pub fn form(&self) -> Form {
        self.0
    }

    /// Whether it depends on ‖x − z‖ alone, and so vanishes at infinity.
    pub fn is_radial(&self) -> bool {
        matches!(self.0, Form::Radial { .. })
    }

    /// Whether it is the Green's function of an operator L, so that ‖a‖₁ is the gTV norm ‖Lf‖.
    pub fn is_admissible(&self) -> bool {
        matches!(self.0, Form::Radial { family, .. } if family.profile().is_admissible())
    }

    /// The frequency response L̂(ω) of the operator whose Green's function this is, where it has a
    /// closed form. It is the reciprocal of ∫ k(x, 0) exp(−iωᵀx) dx.
    pub fn frequency_response(&self, frequency: &[f64]) -> Option<f64> {
        let Form::Radial { family, width } = self.0 else {
            return None;
        };
        let (omega, dimension) = (Row::Dense(frequency), frequency.len());
        let response = family
            .profile()
            .frequency_response(width * omega.dot(omega).sqrt(), dimension)?;
        Some(response / width.powf(dimension as f64))
    }

    /// The gradient of k(x, z) in z, which is 0 at a cusp.
    pub fn gradient(&self, x: &[f64], z: &[f64]) -> Result<Vec<f64>, KernelError> {
        KernelError::check_shape("features", x.len(), z.len())?;
        let factor = match self.0 {
            Form::Radial { family, width } => {
                let (squared, mut slope) = (width * width, [0.0]);
                let s = Row::Dense(x).squared_distance(Row::Dense(z)) / squared;
                family.profile().apply_with_slopes(&mut [s], &mut slope);
                return Ok(x
                    .iter()
                    .zip(z)
                    .map(|(x, z)| 2.0 * slope[0] * (z - x) / squared)
                    .collect());
            }
            Form::Polynomial { degree, offset } => {
                f64::from(degree)
                    * (Row::Dense(x).dot(Row::Dense(z)) + offset).powi(degree as i32 - 1)
            }
            Form::Linear => 1.0,
        };
        Ok(x.iter().map(|x| factor * x).collect())
    }

    /// Turns squared distances (for a radial kernel) or inner products into kernel values.
    pub(crate) fn finish(&self, values: &mut [f64]) {
        match self.0 {
            Form::Radial { family, width } => {
                let factor = (width * width).recip();
                vectorised(
                    #[inline(always)]
                    || {
                        for value in values.iter_mut() {
                            *value *= factor
                        }
                    },
                );
                family.profile().apply(values);
            }
            Form::Polynomial { degree, offset } => vectorised(
                #[inline(always)]
                || {
                    for chunk in values.chunks_mut(32) {
                        let mut bases = [0.0; 32];
                        for (base, value) in bases.iter_mut().zip(chunk.iter_mut()) {
                            *value += offset;
                            *base = *value;
                        }
                        for _ in 1..degree {
                            for (value, base) in chunk.iter_mut().zip(&bases) {
                                *value *= base;
                            }
                        }
                    }
                },
            ),
            Form::Linear => {}
        }
    }
}

impl TryFrom<Form> for Kernel {
    type Error = KernelError;

    fn try_from(form: Form) -> Result<Self, KernelError> {
        let refuse = |name, value, reason| {
            Err(KernelError::Parameter {
                name,
                value,
                reason,
            })
        };
        match form {
            Form::Radial { width, .. } if !(1e-150..=1e150).contains(&width) => refuse(
                "the width",
                width,
                "it must be positive, from 1e-150 to 1e150",
            ),
            Form::Polynomial { degree, .. } if !(1..=1000).contains(&degree) => {
                refuse("the degree", degree.into(), "it must be from 1 to 1000")
            }
            Form::Polynomial { offset, .. } if !(offset >= 0.0 && offset.is_finite()) => refuse(
                "the offset",
                offset,
                "the kernel is positive semi-definite only from 0 up",
            ),
            _ => Ok(Self(form)),
        }
    }
}

impl From<Kernel> for Form {
    fn from(kernel: Kernel) -> Self {
        kernel.0
    }
}

impl KernelFunction for Kernel {
    fn evaluate(&self, x: &[f64], z: &[f64]) -> f64 {
        let (x, z) = (Row::Dense(x), Row::Dense(z));
        let mut value = [if self.is_radial() {
            x.squared_distance(z)
        } else {
            x.dot(z)
        }];
        self.finish(&mut value);
        value[0]
    }
}
