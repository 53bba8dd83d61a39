//! Storage for a kernel matrix of hundreds of megabytes.

use faer::{MatMut, MatRef};
use memmap2::MmapMut;

use crate::KernelError;

/// A matrix on pages of its own, which are huge pages where the system has them.
///
/// Touching ordinary pages for the first time takes longer than computing the kernel values that
/// go on them. These are also first touched by the threads that fill them.
#[derive(Debug)]
pub struct LargeMatrix {
    pages: MmapMut,
    rows: usize,
    columns: usize,
}

impl LargeMatrix {
    /// A matrix of zeros, or an error if the system cannot provide it.
    pub fn zeros(rows: usize, columns: usize) -> Result<Self, KernelError> {
        let bytes = rows
            .saturating_mul(columns)
            .saturating_mul(size_of::<f64>());
        let pages = MmapMut::map_anon(bytes.max(size_of::<f64>()))
            .map_err(|_| KernelError::Memory { bytes })?;
        // This is a hint, and the matrix is the same without it.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self {
            pages,
            rows,
            columns,
        })
    }

    /// The matrix, to read.
    pub fn as_ref(&self) -> MatRef<'_, f64> {
        let values = &pulp::bytemuck::cast_slice(&self.pages)[..self.rows * self.columns];
        MatRef::from_column_major_slice(values, self.rows, self.columns)
    }

    /// The matrix, to write.
    pub fn as_mut(&mut self) -> MatMut<'_, f64> {
        let values =
            &mut pulp::bytemuck::cast_slice_mut(&mut self.pages)[..self.rows * self.columns];
        MatMut::from_column_major_slice_mut(values, self.rows, self.columns)
    }
}
