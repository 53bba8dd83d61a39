//! The indices 1, 2, … as a set of atoms, which makes ℓ1(ℕ) one more sparse problem.

use super::{C0, Member, Sequence, joint_support, limits};
use crate::{AtomSet, PeakQuery, Peaks};
use faer::MatMut;

/// The atoms of ℓ1(ℕ) under the rows a₁, …, aₘ ∈ c₀: index n has the column aᵢ(n).
///
/// The search for peaks of η = Σ uᵢ aᵢ ends where the rows' tail bounds show that none is left.
#[derive(Clone, Copy, Debug)]
pub struct Coordinates<'a> {
    rows: &'a [Member<C0>],
}

impl<'a> Coordinates<'a> {
    /// The atoms under these rows.
    pub fn new(rows: &'a [Member<C0>]) -> Self {
        Self { rows }
    }

    fn sequences(&self) -> impl Iterator<Item = &Sequence> {
        self.rows.iter().map(|row| &**row)
    }
}

impl AtomSet for Coordinates<'_> {
    type Atom = usize;

    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn fill(&self, atoms: &[usize], columns: MatMut<'_, f64>) {
        for (column, &n) in columns.col_iter_mut().zip(atoms) {
            column
                .iter_mut()
                .zip(self.rows)
                .for_each(|(entry, row)| *entry = row.at(n));
        }
    }

    fn peaks(&self, query: &PeakQuery<'_>) -> Peaks<usize> {
        let combine = |u: faer::ColRef<'_, f64>| {
            Sequence::combination(u.iter().copied().zip(self.sequences()))
        };
        let etas: Vec<_> = query.dual.col_iter().map(combine).collect();
        let mut found = Vec::new();
        let height = |n| {
            let height = etas.iter().map(|eta| eta.at(n)).fold(0.0, f64::hypot);
            found.extend((height > query.level).then_some((n, height)));
            height
        };
        let beyond = |m| {
            etas.iter()
                .map(|eta| eta.tail(m).supremum())
                .fold(0.0, f64::hypot)
        };
        let enough = |highest: f64, rest| rest <= highest.max(query.level) || (query.should_stop)();
        let bound = limits::supremum(
            joint_support(self.sequences()).as_deref(),
            height,
            beyond,
            enough,
        );
        let mut peaks = Peaks::new(found, bound.upper());
        peaks.found.truncate(query.limit);
        peaks
    }
}
