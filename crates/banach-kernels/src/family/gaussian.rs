//! The Gaussian kernel, ρ(s) = exp(−s/2).

use super::Profile;
use crate::simd::{exp, exp_f32, vectorised};

pub(super) struct Gaussian;

impl Profile for Gaussian {
    fn apply(&self, values: &mut [f64]) {
        vectorised(
            #[inline(always)]
            || {
                for s in values {
                    *s = exp(-0.5 * *s)
                }
            },
        );
    }

    fn apply_with_slopes(&self, values: &mut [f64], slopes: &mut [f64]) {
        self.apply(values);
        slopes
            .iter_mut()
            .zip(values)
            .for_each(|(slope, value)| *slope = -0.5 * *value);
    }

    fn apply_f32(&self, values: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for s in values {
                    *s = exp_f32(-0.5 * *s)
                }
            },
        );
    }

    fn apply_with_slopes_f32(&self, values: &mut [f32], slopes: &mut [f32]) {
        self.apply_f32(values);
        slopes
            .iter_mut()
            .zip(values)
            .for_each(|(slope, value)| *slope = -0.5 * *value);
    }
}
