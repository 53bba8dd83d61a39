//! A learned function of one input. Encoders that learn and the additive part are both made of these.

use serde::{Deserialize, Serialize};

/// Where a [`Curve`] keeps its values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Domain {
    /// A value at each knot, and a straight line between them.
    Knots {
        /// At least one, rising, in the input's own units.
        knots: Vec<f64>,
        /// If there is one, the input is first reduced to [0, period), as a date is to its weekday.
        period: Option<f64>,
        /// The slopes before the first knot and then those after the last, or none if the curve
        /// stays level there.
        slopes: Vec<f64>,
    },
    /// A value for each of this many categories, and then one for any other.
    Categories(usize),
}

impl Domain {
    /// Knots with no period.
    pub(crate) fn line(knots: Vec<f64>, slopes: Vec<f64>) -> Self {
        Self::Knots {
            knots,
            period: None,
            slopes,
        }
    }
}

/// A function from an input's value to a short vector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// Where it keeps its values.
    pub domain: Domain,
    /// The vectors there, one after another.
    pub values: Vec<f64>,
    /// The vector at a gap.
    pub gap: Vec<f64>,
}

impl Curve {
    /// The length of its vectors.
    pub fn width(&self) -> usize {
        self.gap.len()
    }

    /// Its knots, of which a curve of categories has none.
    pub fn knots(&self) -> &[f64] {
        match &self.domain {
            Domain::Knots { knots, .. } => knots,
            Domain::Categories(_) => &[],
        }
    }

    /// Its period, if it is a cycle.
    pub fn period(&self) -> Option<f64> {
        match self.domain {
            Domain::Knots { period, .. } => period,
            Domain::Categories(_) => None,
        }
    }

    /// Its slopes before the first knot and after the last, which are 0 where it stays level.
    pub fn end_slopes(&self) -> Vec<f64> {
        match &self.domain {
            Domain::Knots { slopes, .. } if !slopes.is_empty() => slopes.clone(),
            _ => vec![0.0; 2 * self.width()],
        }
    }

    /// The same function of an input that is `unit` times as large.
    #[must_use]
    pub fn in_units(mut self, unit: f64) -> Self {
        if let Domain::Knots {
            knots,
            period,
            slopes,
        } = &mut self.domain
        {
            knots.iter_mut().chain(period).for_each(|x| *x *= unit);
            slopes.iter_mut().for_each(|slope| *slope /= unit);
        }
        self
    }

    /// This curve with each coordinate k times `factors[k]`, less `origins[k]`.
    #[must_use]
    pub fn rescaled(mut self, factors: &[f64], origins: &[f64]) -> Self {
        let width = self.width();
        for (at, value) in self.values.iter_mut().chain(&mut self.gap).enumerate() {
            *value = *value * factors[at % width] - origins[at % width];
        }
        if let Domain::Knots { slopes, .. } = &mut self.domain {
            for (at, slope) in slopes.iter_mut().enumerate() {
                *slope *= factors[at % width];
            }
        }
        self
    }

    /// Its vector at a number, a category's position or NaN.
    pub(crate) fn at(&self, value: f64) -> Vec<f64> {
        let mut vector = vec![0.0; self.width()];
        self.add_to(value, &mut vector);
        vector
    }

    /// Adds its vector at a number, a category's position or NaN to `sums`.
    #[inline]
    pub fn add_to(&self, value: f64, sums: &mut [f64]) {
        let width = self.width();
        let row = |at: usize| &self.values[at * width..][..width];
        let mut add = |factor: f64, terms: &[f64]| {
            sums.iter_mut()
                .zip(terms)
                .for_each(|(sum, term)| *sum += factor * term);
        };
        match &self.domain {
            _ if value.is_nan() => add(1.0, &self.gap),
            Domain::Categories(count) if value as usize as f64 == value => {
                add(1.0, row((value as usize).min(*count)))
            }
            Domain::Categories(count) => add(1.0, row(*count)),
            Domain::Knots {
                knots,
                period,
                slopes,
            } => {
                let x = period.map_or(value, |period| value.rem_euclid(period));
                let (before, after) = slopes.split_at(slopes.len() / 2);
                let next = knots.partition_point(|&knot| knot <= x);
                if next == 0 || next == knots.len() {
                    let (end, slopes) = if next == 0 {
                        (0, before)
                    } else {
                        (next - 1, after)
                    };
                    add(1.0, row(end));
                    add(x - knots[end], slopes);
                } else {
                    let share = (x - knots[next - 1]) / (knots[next] - knots[next - 1]);
                    add(1.0 - share, row(next - 1));
                    add(share, row(next));
                }
            }
        }
    }

    /// Whether it is whole and finite, and suits an input of this many categories, or of none.
    pub(super) fn suits(&self, categories: Option<usize>) -> bool {
        let finite = |values: &[f64]| values.iter().all(|value| value.is_finite());
        let (rows, valid) = match &self.domain {
            Domain::Categories(count) => (count.saturating_add(1), categories == Some(*count)),
            Domain::Knots {
                knots,
                period,
                slopes,
            } => (
                knots.len(),
                categories.is_none()
                    && knots.is_sorted_by(|a, b| a < b)
                    && period.is_none_or(|period| period.is_normal() && period > 0.0)
                    && [0, 2 * self.width()].contains(&slopes.len())
                    && finite(knots)
                    && finite(slopes),
            ),
        };
        let whole =
            !self.values.is_empty() && rows.checked_mul(self.width()) == Some(self.values.len());
        valid && whole && finite(&self.values) && finite(&self.gap)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(curve: &Curve, value: f64) -> f64 {
        let mut sum = [0.0];
        curve.add_to(value, &mut sum);
        sum[0]
    }

    #[test]
    fn values_match_a_count_by_hand() {
        let curve = |domain| Curve {
            domain,
            values: vec![1.0, 5.0, 3.0],
            gap: vec![9.0],
        };
        let knots = |period, slopes| {
            curve(Domain::Knots {
                knots: vec![0.0, 2.0, 6.0],
                period,
                slopes,
            })
        };
        let points = [-1.0, 0.5, 4.0, 8.0, f64::NAN];
        assert_eq!(
            points.map(|x| at(&knots(None, vec![]), x)),
            [1.0, 2.0, 4.0, 3.0, 9.0]
        );
        assert_eq!(
            points.map(|x| at(&knots(None, vec![2.0, 0.5]), x)),
            [-1.0, 2.0, 4.0, 4.0, 9.0]
        );
        assert_eq!(
            points.map(|x| at(&knots(Some(7.0), vec![]), x)),
            [3.0, 2.0, 4.0, 3.0, 9.0]
        );
        let codes = [0.0, 1.0, 2.0, -1.0, 0.5, f64::NAN];
        assert_eq!(
            codes.map(|x| at(&curve(Domain::Categories(2)), x)),
            [1.0, 5.0, 3.0, 3.0, 3.0, 9.0]
        );
    }
}
