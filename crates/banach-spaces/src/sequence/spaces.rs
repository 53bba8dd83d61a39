//! ℓ1, c₀, ℓ∞, ℓp, ℓq and ℓ2. They differ only in their exponent and in what they pair with.

use super::Sequence;
use crate::{Interval, Rkbs, Space, SpaceError};
use std::marker::PhantomData;
use std::ops::Deref;

/// Membership is read from the tail at this index, past any finite support.
const FAR: usize = usize::MAX;

/// A sequence known to belong to the space `S`.
#[derive(Clone, Debug)]
pub struct Member<S>(Sequence, PhantomData<S>);

impl<S> Deref for Member<S> {
    type Target = Sequence;

    fn deref(&self) -> &Sequence {
        &self.0
    }
}

/// A space of sequences under a p-norm. Each is a [`Space`] and an [`Rkbs`] on the indices 1, 2, …
pub trait SequenceSpace: Sized {
    /// The space that it pairs with by Σ a(n) b(n).
    type Conjugate: SequenceSpace;

    /// That space.
    fn conjugate(&self) -> Self::Conjugate;

    /// The p of the norm, which is infinite for the supremum.
    fn exponent(&self) -> f64;

    /// Whether every sequence that falls like n^−`decay` belongs.
    fn holds(&self, decay: f64) -> bool {
        decay > self.exponent().recip()
    }

    /// `sequence` as an element, if its tail bound proves that it is one.
    fn member(&self, sequence: Sequence) -> Result<Member<Self>, SpaceError> {
        let tail = sequence.tail(FAR);
        if sequence.support().is_some() || (tail.supremum().is_finite() && self.holds(tail.decay()))
        {
            return Ok(Member(sequence, PhantomData));
        }
        Err(SpaceError::NotAMember {
            decay: tail.decay(),
            exponent: self.exponent(),
        })
    }
}

impl<S: SequenceSpace> Space for S {
    type Element = Member<S>;
    type Dual = S::Conjugate;

    fn dual(&self) -> S::Conjugate {
        self.conjugate()
    }

    fn norm(&self, f: &Member<S>) -> Interval {
        f.0.norm(self.exponent())
    }

    fn pair(&self, f: &Member<S>, g: &Member<S::Conjugate>) -> Interval {
        f.times(g).sum()
    }

    fn norming(&self, g: &Member<S::Conjugate>) -> Result<Member<S>, SpaceError> {
        let q = self.conjugate().exponent();
        let norm = g.0.norm(q);
        let f = if norm.upper() == 0.0 {
            Sequence::combination([])
        } else if q.is_infinite() {
            let peak = g
                .attaining(0.0)
                .and_then(|indices| indices.first().copied());
            let peak = peak.ok_or(SpaceError::NotAttained)?;
            Sequence::unit(peak).scaled(g.at(peak).signum())
        } else {
            g.scaled(norm.midpoint().recip()).signed_power(q - 1.0)
        };
        self.member(f).map_err(|_| SpaceError::NotAttained)
    }
}

impl<S: SequenceSpace> Rkbs for S {
    type Point = usize;

    fn evaluate(&self, f: &Member<S>, n: usize) -> f64 {
        f.at(n)
    }

    fn evaluation(&self, n: usize) -> Member<S::Conjugate> {
        Member(Sequence::unit(n), PhantomData)
    }
}

/// ℓ1(ℕ), the summable sequences. It pairs with its predual and δ-dual, [`C0`].
#[derive(Clone, Copy, Debug)]
pub struct L1;

impl SequenceSpace for L1 {
    type Conjugate = C0;

    fn conjugate(&self) -> C0 {
        C0
    }

    fn exponent(&self) -> f64 {
        1.0
    }
}

/// c₀(ℕ), the sequences that tend to zero, under the supremum. It pairs with [`L1`].
#[derive(Clone, Copy, Debug)]
pub struct C0;

impl SequenceSpace for C0 {
    type Conjugate = L1;

    fn conjugate(&self) -> L1 {
        L1
    }

    fn exponent(&self) -> f64 {
        f64::INFINITY
    }
}

/// ℓ∞(ℕ), the bounded sequences. It is the whole dual of [`L1`], and holds its norming functionals.
#[derive(Clone, Copy, Debug)]
pub struct LInfinity;

impl SequenceSpace for LInfinity {
    type Conjugate = L1;

    fn conjugate(&self) -> L1 {
        L1
    }

    fn exponent(&self) -> f64 {
        f64::INFINITY
    }

    fn holds(&self, _decay: f64) -> bool {
        true
    }
}

/// ℓ2(ℕ), which pairs with itself.
#[derive(Clone, Copy, Debug)]
pub struct L2;

impl SequenceSpace for L2 {
    type Conjugate = Self;

    fn conjugate(&self) -> Self {
        Self
    }

    fn exponent(&self) -> f64 {
        2.0
    }
}

/// ℓp(ℕ) for 1 < p < ∞. It pairs with [`Lq`].
///
/// The type does not hold p. With a member made under another p, a norm or pairing that diverges
/// has an infinite enclosure.
#[derive(Clone, Copy, Debug)]
pub struct Lp(f64);

impl Lp {
    /// The space with this exponent.
    pub fn new(p: f64) -> Result<Self, SpaceError> {
        SpaceError::require(p > 1.0 && p.is_finite(), "p", p, "finite and above 1")?;
        Ok(Self(p))
    }
}

impl SequenceSpace for Lp {
    type Conjugate = Lq;

    fn conjugate(&self) -> Lq {
        Lq(*self)
    }

    fn exponent(&self) -> f64 {
        self.0
    }
}

/// The dual of an [`Lp`], with 1/p + 1/q = 1.
#[derive(Clone, Copy, Debug)]
pub struct Lq(Lp);

impl SequenceSpace for Lq {
    type Conjugate = Lp;

    fn conjugate(&self) -> Lp {
        self.0
    }

    fn exponent(&self) -> f64 {
        let p = self.0.exponent();
        p / (p - 1.0)
    }
}
