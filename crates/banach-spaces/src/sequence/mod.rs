//! Infinite sequences, and the spaces that they form.

mod coordinates;
mod limits;
mod spaces;
mod tail;

use crate::{Interval, SpaceError};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

pub use coordinates::Coordinates;
pub use spaces::{C0, L1, L2, LInfinity, Lp, Lq, Member, SequenceSpace};
pub use tail::Tail;

/// A real sequence a(1), a(2), … with a bound on its tail. Clones share their definition.
#[derive(Clone)]
pub struct Sequence {
    term: Arc<dyn Fn(usize) -> f64 + Send + Sync>,
    tail: Arc<dyn Fn(usize) -> Tail + Send + Sync>,
    /// Where a finite sequence may differ from zero, in increasing order.
    support: Option<Arc<[usize]>>,
}

impl Sequence {
    /// The sequence `term(n)`, where `tail(m)` holds for all n ≥ m. Every proof rests on that promise.
    ///
    /// ```
    /// # use banach_spaces::{Sequence, Tail};
    /// let wave = Sequence::new(|n| n.cos() / n.sqrt(), |m| Tail::within(1.0 / m.sqrt(), 0.5));
    /// assert_eq!(wave.at(4), 4f64.cos() / 2.0);
    /// ```
    pub fn new(
        term: impl Fn(f64) -> f64 + Send + Sync + 'static,
        tail: impl Fn(f64) -> Tail + Send + Sync + 'static,
    ) -> Self {
        Self {
            term: Arc::new(move |n| term(n as f64)),
            tail: Arc::new(move |m| tail(m as f64)),
            support: None,
        }
    }

    /// 1/n^`decay`.
    pub fn power(decay: f64) -> Result<Self, SpaceError> {
        SpaceError::require(
            decay >= 0.0 && decay.is_finite(),
            "the decay",
            decay,
            "finite and at least 0",
        )?;
        Ok(Self::new(
            move |n| n.powf(-decay),
            move |m| Tail::new(m.powf(-decay).into(), decay),
        ))
    }

    /// `ratio`^(n − 1).
    pub fn geometric(ratio: f64) -> Result<Self, SpaceError> {
        SpaceError::require(ratio.abs() <= 1.0, "the ratio", ratio, "between -1 and 1")?;
        if ratio == 0.0 {
            return Ok(Self::unit(1));
        }
        // ln(n/m) ≤ (n − m)/m gives |r|^(n − m) ≤ (m/n)^(m ln(1/|r|)).
        let tail = move |m: f64| Tail::within(ratio.abs().powf(m - 1.0), -m * ratio.abs().ln());
        Ok(Self::new(move |n| ratio.powf(n - 1.0), tail))
    }

    /// The sequence with these (index, value) entries and zeros elsewhere. Repeated indices add up.
    pub fn finite(entries: impl IntoIterator<Item = (usize, f64)>) -> Result<Self, SpaceError> {
        let mut values = BTreeMap::new();
        for (index, value) in entries {
            SpaceError::require(index > 0, "an index", 0.0, "at least 1")?;
            SpaceError::require(value.is_finite(), "an entry", value, "finite")?;
            *values.entry(index).or_insert(0.0) += value;
        }
        Ok(Self::from_map(values))
    }

    /// Kronecker's δ at `index`: the reproducing kernel (4.9) of every sequence space.
    pub(crate) fn unit(index: usize) -> Self {
        Self::from_map([(index, 1.0)].into())
    }

    fn from_map(mut values: BTreeMap<usize, f64>) -> Self {
        values.retain(|&index, value| index > 0 && *value != 0.0);
        let support = Some(values.keys().copied().collect());
        let values = Arc::new(values);
        let entries = Arc::clone(&values);
        let tail = move |m| {
            let rest = entries
                .range(m..)
                .map(|(_, &value)| Interval::new(0.0, value));
            let hull = rest.reduce(|a, b| a.including(b.lower()).including(b.upper()));
            hull.map_or(Tail::zero(), |range| Tail::new(range, 0.0))
        };
        Self {
            term: Arc::new(move |n| values.get(&n).copied().unwrap_or(0.0)),
            tail: Arc::new(tail),
            support,
        }
    }

    /// Σ cᵢ aᵢ, from pairs (cᵢ, aᵢ).
    pub fn combination<'a>(parts: impl IntoIterator<Item = (f64, &'a Self)>) -> Self {
        let parts: Arc<[_]> = parts
            .into_iter()
            .filter(|part| part.0 != 0.0)
            .map(|(c, a)| (c, a.clone()))
            .collect();
        let support = joint_support(parts.iter().map(|part| &part.1));
        let terms = Arc::clone(&parts);
        Self {
            term: Arc::new(move |n| terms.iter().map(|(c, a)| c * a.at(n)).sum()),
            tail: Arc::new(move |m| {
                parts
                    .iter()
                    .map(|(c, a)| a.tail(m).scaled(*c))
                    .fold(Tail::zero(), Tail::plus)
            }),
            support,
        }
    }

    /// a(n). Indices start at 1, and a(0) is 0.
    pub fn at(&self, n: usize) -> f64 {
        if n == 0 { 0.0 } else { (self.term)(n) }
    }

    /// What is known of a(n) for n ≥ `from`.
    pub fn tail(&self, from: usize) -> Tail {
        (self.tail)(from.max(1))
    }

    /// For a sequence known to be finite, the indices outside which it is zero.
    pub fn support(&self) -> Option<&[usize]> {
        self.support.as_deref()
    }

    /// `factor` · a(n).
    pub fn scaled(&self, factor: f64) -> Self {
        Self::combination([(factor, self)])
    }

    /// a(n) b(n).
    pub fn times(&self, other: &Self) -> Self {
        let (terms, tails) = ((self.clone(), other.clone()), (self.clone(), other.clone()));
        Self {
            term: Arc::new(move |n| terms.0.at(n) * terms.1.at(n)),
            tail: Arc::new(move |m| tails.0.tail(m).times(tails.1.tail(m))),
            support: self.support.clone().or_else(|| other.support.clone()),
        }
    }

    /// sign(a(n)) |a(n)|^`power`, for a power of at least 0.
    fn signed_power(&self, power: f64) -> Self {
        self.map(
            move |value| tail::signed_power(value, power),
            move |tail| tail.signed_power(power),
        )
    }

    /// Applies a function that keeps 0 to each term, and its counterpart to the tail.
    fn map(
        &self,
        of_term: impl Fn(f64) -> f64 + Send + Sync + 'static,
        of_tail: impl Fn(Tail) -> Tail + Send + Sync + 'static,
    ) -> Self {
        let Self {
            term,
            tail,
            support,
        } = self.clone();
        Self {
            term: Arc::new(move |n| of_term(term(n))),
            tail: Arc::new(move |m| of_tail(tail(m))),
            support,
        }
    }
}

/// The union of the supports, if every sequence is finite.
fn joint_support<'a>(sequences: impl Iterator<Item = &'a Sequence>) -> Option<Arc<[usize]>> {
    let supports: Option<Vec<_>> = sequences.map(Sequence::support).collect();
    Some(
        supports?
            .concat()
            .into_iter()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
    )
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.support() {
            Some(support) => f
                .debug_map()
                .entries(support.iter().map(|&n| (n, self.at(n))))
                .finish(),
            None => f
                .debug_list()
                .entries((1..=4).map(|n| self.at(n)))
                .finish_non_exhaustive(),
        }
    }
}
