//! A finite list of atoms: each kernel at each centre, or else the features.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use banach_kernels::{
    Kernel, KernelError, KernelSum, MatrixStore, Row, Rows, ShouldStop, fill_gram_matrix_until,
};
use banach_optim::{Observer, Progress, SolveError, SparseSolution};
use faer::{Mat, MatMut, MatRef};

use crate::Error;
use crate::model::Expansion;

/// Atom j is kernel j / centres at centre j % centres. For the linear kernel it is feature j.
pub(super) struct Candidates<'a> {
    rows: &'a Rows<'a>,
    kernels: Vec<Kernel>,
    centres: &'a Rows<'a>,
}

impl<'a> Candidates<'a> {
    pub(super) fn new(
        rows: &'a Rows<'a>,
        kernels: Vec<Kernel>,
        centres: &'a Rows<'a>,
    ) -> Result<Self, Error> {
        if rows.features() != centres.features() {
            return Err(KernelError::Shape {
                what: "features",
                expected: rows.features(),
                found: centres.features(),
            }
            .into());
        }
        super::check_overflow(&kernels, rows)?;
        Ok(Self {
            rows,
            kernels,
            centres,
        })
    }

    pub(super) fn rows(&self) -> &'a Rows<'a> {
        self.rows
    }

    pub(super) fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    pub(super) fn are_features(&self) -> bool {
        self.kernels == [Kernel::LINEAR]
    }

    pub(super) fn len(&self) -> usize {
        if self.are_features() {
            self.rows.features()
        } else {
            self.kernels.len() * self.centres.len()
        }
    }

    pub(super) fn kernel_of(&self, atom: usize) -> Kernel {
        self.kernels[if self.are_features() {
            0
        } else {
            atom / self.centres.len()
        }]
    }

    pub(super) fn centres_of(&self, atoms: &[usize]) -> Result<Rows<'static>, KernelError> {
        if !self.are_features() {
            return Ok(self
                .centres
                .select(atoms.iter().map(|atom| atom % self.centres.len())));
        }
        let columns: Vec<u32> = atoms.iter().map(|&feature| feature as u32).collect();
        Rows::sparse(
            self.rows.features(),
            Vec::from_iter(0..=atoms.len()),
            columns,
            vec![1.0; atoms.len()],
        )
    }

    pub(super) fn fill(
        &self,
        atoms: &[usize],
        columns: MatMut<'_, f64>,
        should_stop: ShouldStop<'_>,
    ) -> Result<(), KernelError> {
        KernelSum::new(
            atoms.iter().map(|&atom| self.kernel_of(atom)).collect(),
            self.centres_of(atoms)?,
        )?
        .fill_until(self.rows, columns, should_stop)
    }

    /// Whether the matrix of all columns is one kernel on the rows themselves.
    pub(super) fn are_symmetric(&self) -> bool {
        let same_rows = self.rows.len() == self.centres.len()
            && std::ptr::eq(self.rows.values(), self.centres.values());
        same_rows && self.kernels.len() == 1 && !self.are_features()
    }

    /// Writes every atom's column to a matrix of zeros, unless the observer says stop meanwhile.
    fn fill_all(&self, mut matrix: MatMut<'_, f64>, observer: &dyn Observer) -> Result<(), Error> {
        observer.progress(&Progress::new("kernel matrix", 0));
        let should_stop = &|| observer.stop().is_some();
        if self.are_features() {
            self.rows
                .iter()
                .enumerate()
                .for_each(|(i, row)| row.for_each(|j, value| matrix[(i, j)] = value));
        } else if self.are_symmetric() {
            fill_gram_matrix_until(self.kernels[0], self.rows, matrix, should_stop)?;
        } else {
            self.fill(&Vec::from_iter(0..self.len()), matrix, should_stop)?;
        }
        observer
            .stop()
            .map_or(Ok(()), |status| Err(SolveError::Stopped(status).into()))
    }

    /// Every atom's column, with room for the bias's, for a solver that takes the matrix over.
    pub(super) fn matrix(&self, observer: &dyn Observer) -> Result<Mat<f64>, Error> {
        /// Columns to touch between two looks at the observer.
        const AT_ONCE: usize = 512;
        let mut matrix = Mat::with_capacity(self.rows.len(), self.len() + 1);
        for first in (0..=self.len()).step_by(AT_ONCE) {
            observer
                .stop()
                .map_or(Ok(()), |status| Err(SolveError::Stopped(status)))?;
            matrix.resize_with(self.rows.len(), self.len().min(first + AT_ONCE), |_, _| 0.0);
        }
        self.fill_all(matrix.as_mut(), observer).map(|()| matrix)
    }

    /// Every atom's column, for a solver that borrows the matrix.
    pub(super) fn cache(&self, observer: &dyn Observer) -> Result<MatrixStore, Error> {
        let mut store = MatrixStore::zeros(self.rows.len(), self.len())?;
        self.fill_all(store.view_mut(), observer).map(|()| store)
    }

    /// The function with these weights, in the order of the atoms and without its zero terms.
    pub(super) fn expansion(
        &self,
        atoms: &[usize],
        weights: MatRef<'_, f64>,
        bias: Vec<f64>,
    ) -> crate::error::Result<Expansion> {
        let mut slots: Vec<usize> = (0..atoms.len())
            .filter(|&slot| weights.row(slot).iter().any(|&a| a != 0.0))
            .collect();
        slots.sort_by_key(|&slot| atoms[slot]);
        let atoms: Vec<usize> = slots.iter().map(|&slot| atoms[slot]).collect();
        let weights = Mat::from_fn(slots.len(), weights.ncols(), |j, c| weights[(slots[j], c)]);
        Expansion::new(
            atoms.iter().map(|&atom| self.kernel_of(atom)).collect(),
            self.centres_of(&atoms)?,
            weights.as_ref(),
            bias,
        )
    }

    /// Moves the weight of each atom at a repeated centre to the first atom that is the same function.
    pub(super) fn merge_repeats(&self, atoms: &[usize], weights: &mut Mat<f64>) {
        if self.are_features() {
            return;
        }
        let centre = |slot: usize| self.centres.row(atoms[slot] % self.centres.len());
        let mut firsts = HashMap::new();
        for (slot, atom) in atoms.iter().enumerate() {
            if weights.row(slot).iter().all(|&a| a == 0.0) {
                continue;
            }
            let mut hasher = DefaultHasher::new();
            centre(slot).for_each(|_, value| hasher.write_u64(value.to_bits()));
            if let Row::Sparse(columns, _) = centre(slot) {
                columns.hash(&mut hasher);
            }
            let key = (atom / self.centres.len(), hasher.finish());
            let first = *firsts.entry(key).or_insert(slot);
            if first != slot && centre(first) == centre(slot) {
                for output in 0..weights.ncols() {
                    let moved = std::mem::take(&mut weights[(slot, output)]);
                    weights[(first, output)] += moved;
                }
            }
        }
    }

    /// An earlier model as a start, with each term moved to the nearest candidate of its kernel.
    pub(super) fn locate(&self, model: &Expansion) -> Option<SparseSolution<usize>> {
        if model.features() != self.rows.features() {
            return None;
        }
        let atom_of = |(kernel, centre): (&Kernel, Row<'_>)| {
            let which = self.kernels.iter().position(|own| own == kernel)?;
            if self.are_features() {
                let mut feature = None;
                centre.for_each(|column, value| {
                    feature = feature.or((value != 0.0).then_some(column))
                });
                return feature;
            }
            let distances = self
                .centres
                .iter()
                .map(|own| own.squared_distance(centre))
                .enumerate();
            Some(which * self.centres.len() + distances.min_by(|a, b| a.1.total_cmp(&b.1))?.0)
        };
        let atoms = model
            .kernels()
            .iter()
            .zip(model.centres().iter())
            .map(atom_of)
            .collect::<Option<_>>()?;
        Some(SparseSolution::starting_at(
            atoms,
            model.weights().to_owned(),
            model.bias().to_vec(),
        ))
    }
}
