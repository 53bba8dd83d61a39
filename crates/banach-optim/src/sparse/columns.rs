//! The simplest atom set.

use banach_spaces::{AtomSet, PeakQuery, Peaks};
use faer::{MatMut, MatRef};

use crate::dense;

/// The columns of a matrix as atoms, each named by its index.
#[derive(Clone, Copy, Debug)]
pub struct Columns<'a>(MatRef<'a, f64>);

impl<'a> Columns<'a> {
    /// The atoms of `matrix`, rows × atoms.
    pub fn new(matrix: MatRef<'a, f64>) -> Self {
        Self(matrix)
    }
}

impl AtomSet for Columns<'_> {
    type Atom = usize;

    fn rows(&self) -> usize {
        self.0.nrows()
    }

    fn fill(&self, atoms: &[usize], columns: MatMut<'_, f64>) {
        columns
            .col_iter_mut()
            .zip(atoms)
            .for_each(|(mut column, &atom)| column.copy_from(self.0.col(atom)));
    }

    fn peaks(&self, query: &PeakQuery<'_>) -> Peaks<usize> {
        let eta = dense::transposed_times(self.0, query.dual);
        Peaks::among(dense::row_norms(eta.as_ref()).enumerate(), query)
    }
}
