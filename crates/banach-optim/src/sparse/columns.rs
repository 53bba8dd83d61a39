//! The simplest atom set.

use banach_spaces::{AtomSet, PeakQuery, Peaks};
use faer::{MatMut, MatRef};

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

    /// The same for a symmetric matrix, of which a search reads only the columns where u is not zero.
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
            .col_iter_mut()
            .zip(atoms)
            .for_each(|(mut column, &atom)| column.copy_from(self.matrix.col(atom)));
    }

    fn peaks(&self, query: &PeakQuery<'_>) -> Peaks<usize> {
        let eta = if self.symmetric && 2 * dense::support(query.dual).len() < self.rows() {
            dense::times_sparse(self.matrix, query.dual)
        } else {
            dense::transposed_times(self.matrix, query.dual)
        };
        Peaks::among(dense::row_norms(eta.as_ref()).enumerate(), query)
    }
}
