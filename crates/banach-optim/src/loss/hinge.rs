//! The hinge loss.

use super::Tube;
use super::tube::TubeLoss;

/// max(0, 1 − yt).
#[derive(Clone, Copy, Debug)]
pub struct Hinge;

impl TubeLoss for Hinge {
    fn tube_at(&self, y: f64) -> Tube {
        if y > 0.0 {
            Tube::new(1.0, f64::INFINITY, 1.0, 0.0)
        } else {
            Tube::new(f64::NEG_INFINITY, -1.0, 0.0, 1.0)
        }
    }
}
