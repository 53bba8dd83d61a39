//! Numbers known to lie between two bounds.

use std::fmt;
use std::ops::{Add, Mul};

/// An enclosure of a real number.
///
/// It accounts for all that a finite computation leaves out, such as the tail of a series, and for the
/// rounding of sums. Single values of a function are taken as exact, and the ends are rounded to nearest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    lower: f64,
    upper: f64,
}

impl Interval {
    /// The enclosure that says nothing.
    pub const EVERYTHING: Self = Self {
        lower: f64::NEG_INFINITY,
        upper: f64::INFINITY,
    };

    /// The numbers between `a` and `b`, in either order. A NaN gives [`Self::EVERYTHING`].
    pub fn new(a: f64, b: f64) -> Self {
        if a.is_nan() || b.is_nan() {
            return Self::EVERYTHING;
        }
        Self {
            lower: a.min(b),
            upper: a.max(b),
        }
    }

    /// The lower bound.
    pub fn lower(self) -> f64 {
        self.lower
    }

    /// The upper bound.
    pub fn upper(self) -> f64 {
        self.upper
    }

    /// The best single estimate.
    pub fn midpoint(self) -> f64 {
        self.lower / 2.0 + self.upper / 2.0
    }

    /// The distance between the bounds.
    pub fn width(self) -> f64 {
        self.upper - self.lower
    }

    /// The largest absolute value inside.
    pub fn magnitude(self) -> f64 {
        self.lower.abs().max(self.upper.abs())
    }

    /// Whether `value` lies inside.
    pub fn contains(self, value: f64) -> bool {
        (self.lower..=self.upper).contains(&value)
    }

    pub(crate) fn including(self, value: f64) -> Self {
        Self::new(self.lower.min(value), self.upper.max(value))
    }

    pub(crate) fn abs(self) -> Self {
        let ends = self.map(f64::abs);
        if self.contains(0.0) {
            ends.including(0.0)
        } else {
            ends
        }
    }

    /// The image under a monotone function.
    pub(crate) fn map(self, f: impl Fn(f64) -> f64) -> Self {
        Self::new(f(self.lower), f(self.upper))
    }
}

impl From<f64> for Interval {
    fn from(value: f64) -> Self {
        Self::new(value, value)
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.lower + other.lower, self.upper + other.upper)
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let [a, b] = [self.lower, self.upper].map(|end| other.map(|value| end * value));
        a.including(b.lower).including(b.upper)
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.midpoint(), f)?;
        write!(f, " ± {:.0e}", self.width() / 2.0)
    }
}

/// Neumaier's compensated sum, whose error does not grow with the number of terms.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sum {
    total: f64,
    lost: f64,
    /// The sum of the absolute values.
    pub size: f64,
}

impl Sum {
    pub fn of(terms: impl IntoIterator<Item = f64>) -> Self {
        terms.into_iter().fold(Self::default(), Self::plus)
    }

    pub fn plus(self, term: f64) -> Self {
        let total = self.total + term;
        let (large, small) = if self.total.abs() >= term.abs() {
            (self.total, term)
        } else {
            (term, self.total)
        };
        Self {
            total,
            lost: self.lost + ((large - total) + small),
            size: self.size + term.abs(),
        }
    }

    /// The margin covers the sum's own error, and a few roundings in each term.
    pub fn enclosure(self) -> Interval {
        let (value, margin) = (self.total + self.lost, 4.0 * f64::EPSILON * self.size);
        Interval::new(value - margin, value + margin)
    }
}
