//! The simplest atom set.

use banach_spaces::{AtomSet, PeakQuery, Peaks};
use faer::{MatMut, MatRef};
use rayon::prelude::*;

use crate::dense;

/// The columns of a matrix as atoms, each named by its index.
#[derive(Clone, Copy, Debug)]
pub struct Columns<'a> {
    matrix: MatRef<'a, f64>,
    symmetric: bool,
}

impl<'a> Columns<'a> {
    /// The atoms of `matrix`, rows × atoms.
    pub fn new(matrix: MatRef<'a, f64>) -> Self {
        Self {
            matrix,
            symmetric: false,
        }
    }

    /// The same for a symmetric matrix, of which a search reads half, or only the columns where u is not zero.
    pub fn symmetric(matrix: MatRef<'a, f64>) -> Self {
        Self {
            matrix,
            symmetric: matrix.nrows() == matrix.ncols(),
        }
    }
}

impl AtomSet for Columns<'_> {
    type Atom = usize;

    fn rows(&self) -> usize {
        self.matrix.nrows()
    }

    fn fill(&self, atoms: &[usize], columns: MatMut<'_, f64>) {
        columns
            .par_col_iter_mut()
            .zip(atoms)
            .with_min_len(1 + dense::PARALLEL_WORK / self.rows().max(1))
            .for_each(|(mut column, &atom)| column.copy_from(self.matrix.col(atom)));
    }

    fn peaks(&self, query: &PeakQuery<'_>) -> Peaks<usize> {
        let is_sparse = || 2 * dense::support(query.dual).len() < self.rows();
        let eta = if self.symmetric && (query.dual.ncols() == 1 || is_sparse()) {
            dense::symmetric_times(self.matrix, query.dual)
        } else {
            dense::transposed_times(self.matrix, query.dual)
        };
        Peaks::among(dense::row_norms(eta.as_ref()).enumerate(), query)
    }
}
