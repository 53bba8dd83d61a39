//! The squared hinge loss.

use super::{Hinge, Loss, Square};

/// ½ max(0, 1 − yt)².
#[derive(Clone, Copy, Debug)]
pub struct SquaredHinge;

impl Loss for SquaredHinge {
    fn value(&self, y: f64, t: f64) -> f64 {
        0.5 * (1.0 - y * t).max(0.0).powi(2)
    }

    fn slope(&self, y: f64, t: f64) -> f64 {
        -y * (1.0 - y * t).max(0.0)
    }

    fn curvature(&self, y: f64, t: f64) -> f64 {
        if y * t < 1.0 { 1.0 } else { 0.0 }
    }

    fn conjugate(&self, y: f64, s: f64) -> f64 {
        if y * s <= 0.0 {
            Square.conjugate(y, s)
        } else {
            f64::INFINITY
        }
    }

    fn zero_set(&self, y: f64) -> Option<(f64, f64)> {
        Hinge.zero_set(y)
    }
}
