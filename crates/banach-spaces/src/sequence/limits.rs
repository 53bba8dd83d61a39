//! Sums and suprema over all of ℕ. Terms are read in doubling blocks until the tail bound shows that
//! the rest cannot matter. If that takes too many terms, the enclosure is wider, and still true.

use super::{Sequence, Tail};
use crate::Interval;
use crate::interval::Sum;
use std::ops::Range;

const FIRST_BLOCK: usize = 64;

/// About a million terms, which take a fraction of a second.
const DOUBLINGS: usize = 14;

fn blocks() -> impl Iterator<Item = Range<usize>> {
    let later = (0..DOUBLINGS).map(|k| FIRST_BLOCK << k..FIRST_BLOCK << (k + 1));
    std::iter::once(1..FIRST_BLOCK).chain(later)
}

/// Encloses the supremum of `height`, which it calls on each index in turn.
///
/// `beyond(m)` bounds the heights from m on. The search ends when `enough(highest, beyond)` holds.
pub(super) fn supremum(
    support: Option<&[usize]>,
    mut height: impl FnMut(usize) -> f64,
    beyond: impl Fn(usize) -> f64,
    enough: impl Fn(f64, f64) -> bool,
) -> Interval {
    let higher = |a: f64, b: f64| if b.is_nan() { f64::INFINITY } else { a.max(b) };
    if let Some(support) = support {
        return support.iter().map(|&n| height(n)).fold(0.0, higher).into();
    }
    let (mut highest, mut rest) = (0.0, f64::INFINITY);
    for block in blocks() {
        rest = beyond(block.end);
        highest = block.map(&mut height).fold(highest, higher);
        if enough(highest, rest) {
            break;
        }
    }
    Interval::new(highest, higher(highest, rest))
}

impl Sequence {
    /// Encloses Σ a(n). For a series not known to converge that is [`Interval::EVERYTHING`].
    pub fn sum(&self) -> Interval {
        if let Some(support) = self.support() {
            return Sum::of(support.iter().map(|&n| self.at(n))).enclosure();
        }
        let (mut head, mut rest) = (Sum::default(), Interval::EVERYTHING);
        for block in blocks() {
            rest = self.tail(block.end).sum(block.end);
            head = block.map(|n| self.at(n)).fold(head, Sum::plus);
            if rest.width().is_finite()
                && rest.width() <= 4.0 * f64::EPSILON * (head.size + rest.magnitude())
            {
                break;
            }
        }
        head.enclosure() + rest * Sum::of([1.0]).enclosure()
    }

    /// Encloses ‖a‖ₚ, for 1 ≤ p ≤ ∞.
    pub(super) fn norm(&self, p: f64) -> Interval {
        let beyond = |m| self.tail(m).supremum();
        let largest = supremum(
            self.support(),
            |n| self.at(n).abs(),
            beyond,
            |highest, rest| rest <= highest,
        );
        if p.is_infinite() || largest.upper() == 0.0 || largest.upper().is_infinite() {
            return largest;
        }
        // Terms of at most 1 cannot overflow under any power.
        let scale = largest.upper();
        let powers = self
            .scaled(scale.recip())
            .map(f64::abs, Tail::abs)
            .signed_power(p);
        powers.sum().map(|sum| scale * sum.max(0.0).powf(p.recip()))
    }

    /// The indices where |a(n)| is within a relative `tolerance` of its supremum: the set 𝒩 of (5.11).
    ///
    /// `None` if the tail bound cannot rule out later indices, as for a sequence that never falls.
    pub fn attaining(&self, tolerance: f64) -> Option<Vec<usize>> {
        let level = (1.0 - tolerance) * self.norm(f64::INFINITY).lower();
        let (mut found, closed) = (Vec::new(), std::cell::Cell::new(self.support.is_some()));
        let note = |n| {
            found.extend((self.at(n).abs() >= level).then_some(n));
            0.0
        };
        let enough = |_, rest| {
            closed.set(rest < level);
            closed.get()
        };
        (level > 0.0)
            .then(|| supremum(self.support(), note, |m| self.tail(m).supremum(), enough))?;
        closed.get().then_some(found)
    }
}
