//! What is known of a sequence from some index on.

use crate::Interval;

/// The claim that a(n) lies in `range` · (m/n)^`decay` for every n ≥ m.
///
/// The index m is the one that the claim was asked for. The form is closed under sums, products and
/// powers, and because it has two sides, a slow series such as Σ 1/n² closes in a few dozen terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tail {
    range: Interval,
    decay: f64,
}

impl Tail {
    /// Every term from here on is zero.
    pub fn zero() -> Self {
        Self {
            range: 0.0.into(),
            decay: f64::INFINITY,
        }
    }

    /// a(n) · (n/m)^`decay` lies in `range` for every n ≥ m. A negative decay claims nothing.
    pub fn new(range: Interval, decay: f64) -> Self {
        if decay >= 0.0 {
            Self { range, decay }
        } else {
            Self {
                range: Interval::EVERYTHING,
                decay: 0.0,
            }
        }
    }

    /// |a(n)| ≤ `bound` · (m/n)^`decay` for every n ≥ m.
    pub fn within(bound: f64, decay: f64) -> Self {
        Self::new(Interval::new(-bound, bound), decay)
    }

    /// The enclosure of a(m).
    pub fn range(self) -> Interval {
        self.range
    }

    /// The power of n at which the terms are known to fall.
    pub fn decay(self) -> f64 {
        self.decay
    }

    pub(crate) fn is_zero(self) -> bool {
        self == Self::zero()
    }

    /// A bound on every |a(n)|.
    pub(crate) fn supremum(self) -> f64 {
        self.range.magnitude()
    }

    /// Against the slower decay, a faster term shrinks towards zero.
    pub(crate) fn plus(self, other: Self) -> Self {
        let decay = self.decay.min(other.decay);
        let slowed = |tail: Self| {
            if tail.decay > decay {
                tail.range.including(0.0)
            } else {
                tail.range
            }
        };
        Self {
            range: slowed(self) + slowed(other),
            decay,
        }
    }

    pub(crate) fn times(self, other: Self) -> Self {
        if self.is_zero() || other.is_zero() {
            return Self::zero();
        }
        Self {
            range: self.range * other.range,
            decay: self.decay + other.decay,
        }
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        self.times(Self::new(factor.into(), 0.0))
    }

    pub(crate) fn abs(self) -> Self {
        Self {
            range: self.range.abs(),
            ..self
        }
    }

    pub(crate) fn signed_power(self, power: f64) -> Self {
        if self.is_zero() {
            return self;
        }
        if power == 0.0 {
            // The range may have underflowed to zero where the terms have not.
            return Self::within(1.0, 0.0);
        }
        Self {
            range: self.range.map(|value| signed_power(value, power)),
            decay: self.decay * power,
        }
    }

    /// Encloses Σ a(n) over n ≥ `from`, the index that this tail was asked for.
    pub fn sum(self, from: usize) -> Interval {
        let (s, m) = (self.decay, from as f64);
        if s <= 1.0 {
            return Interval::EVERYTHING;
        }
        // Σ (m/n)^s by Euler and Maclaurin. For a completely monotone function, successive partial
        // sums of their series lie on opposite sides of the truth.
        let integral = m / (s - 1.0);
        let third = s * (s + 1.0) * (s + 2.0) / m.powi(3);
        let lower = integral + 0.5 + s / (12.0 * m) - third / 720.0;
        let upper = lower + third * (s + 3.0) * (s + 4.0) / (30240.0 * m * m);
        // The series is of no use once s passes m, where comparison with the integral is tight.
        let (lower, upper) = if s < m {
            (lower, upper)
        } else {
            (1.0, 1.0 + integral)
        };
        self.range * Interval::new(lower, upper)
    }
}

/// sign(value) |value|^power, which is 0 at 0 for every power.
pub(crate) fn signed_power(value: f64, power: f64) -> f64 {
    if value == 0.0 || power == 1.0 {
        value
    } else if power == 2.0 {
        value * value.abs()
    } else {
        value.signum() * value.abs().powf(power)
    }
}
