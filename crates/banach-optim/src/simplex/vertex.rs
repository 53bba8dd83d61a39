//! A vertex of the linear programme, computed from its basis alone.

use faer::{Mat, MatRef};

use super::cost::{Kink, Piece};
use super::{Basis, watch};
use crate::Observer;
use crate::dense::{self, column};
use crate::factor::Lu;
use crate::loss::Tube;

/// The square block of the design that ties the tight rows to the active columns.
pub(super) struct Vertex<'a> {
    design: MatRef<'a, f64>,
    basis: &'a Basis,
    rows: Vec<usize>,
    block: Mat<f64>,
    factors: Lu,
}

impl<'a> Vertex<'a> {
    pub(super) fn new(design: MatRef<'a, f64>, basis: &'a Basis) -> Self {
        let rows: Vec<usize> = basis.tight.iter().map(|&(row, _)| row).collect();
        let block = dense::select(design, &rows, &basis.active);
        Self {
            design,
            basis,
            rows,
            factors: Lu::new(block.clone()),
            block,
        }
    }

    /// Solves with the block or its transpose, and refines once.
    fn solve(&self, right: &[f64], transposed: bool) -> Mat<f64> {
        let first = self.factors.solve(column(right), transposed);
        let mut residual = column(right).to_owned();
        let block = if transposed {
            self.block.transpose()
        } else {
            self.block.as_ref()
        };
        dense::add_product(residual.as_mut(), block, first.as_ref(), -1.0);
        first + self.factors.solve(residual.as_ref(), transposed)
    }

    /// The coefficients that put each tight row on its kink in `costs`.
    pub(super) fn coefficients(&self, costs: &[Tube]) -> Vec<f64> {
        let kinks: Vec<f64> = self
            .basis
            .tight
            .iter()
            .map(|&(row, kink)| costs[row].position(kink))
            .collect();
        let solution = self.solve(&kinks, false);
        let mut coefficients = vec![0.0; self.design.ncols()];
        self.basis
            .active
            .iter()
            .zip(solution.col(0).iter())
            .for_each(|(&j, a)| coefficients[j] = *a);
        coefficients
    }

    /// The dual vector u, given the piece of each quantity that is not on a kink.
    pub(super) fn dual(&self, costs: &[Tube], pieces: &[Option<Piece>]) -> Vec<f64> {
        let slope =
            |quantity: usize| pieces[quantity].map_or(0.0, |piece| costs[quantity].slope_on(piece));
        let rows = self.design.nrows();
        let mut dual: Vec<f64> = (0..rows).map(|row| -slope(row)).collect();
        let active = &self.basis.active;
        let eta = dense::column_dots(self.design, active, &dual);
        let missing =
            Vec::from_iter((active.iter().zip(eta)).map(|(&j, eta)| slope(rows + j) - eta));
        self.rows
            .iter()
            .zip(self.solve(&missing, true).col(0).iter())
            .for_each(|(&row, u)| dual[row] = *u);
        dual
    }

    /// The quantity on a kink that each column of the tableau stands for.
    pub(super) fn nonbasic(&self) -> Vec<(usize, Kink)> {
        let rows = self.design.nrows();
        let mut nonbasic: Vec<_> = (0..self.design.ncols())
            .map(|j| (rows + j, Kink::Lower))
            .collect();
        self.basis
            .active
            .iter()
            .zip(&self.basis.tight)
            .for_each(|(&j, &tight)| nonbasic[j] = tight);
        nonbasic
    }

    /// The basic quantity of each slot, and Tᵀ, for the active weights and then these `loose` rows.
    /// It is unfinished if the observer says stop meanwhile.
    pub(super) fn tableau(
        &self,
        loose: &[usize],
        observer: &dyn Observer,
    ) -> (Vec<usize>, Mat<f64>) {
        let (active, size) = (&self.basis.active, self.design.ncols());
        let every: Vec<usize> = (0..size).collect();
        // The tight rows stay put, but for the one that a column stands for.
        let mut pulls = -dense::select(self.design, &self.rows, &every);
        for (slot, &j) in active.iter().enumerate() {
            pulls.col_mut(j).fill(0.0);
            pulls[(slot, j)] = 1.0;
        }
        let pulls = self.factors.solve(pulls.as_ref(), false);
        let mut base = pulls.transpose().to_owned();
        let weights = (&active[..], base.as_ref());
        let rows = watch::tableau_rows(self.design, loose, weights, &self.nonbasic(), observer);
        base.resize_with(size, active.len() + loose.len(), |q, slot| {
            rows[(q, slot - active.len())]
        });
        (
            active
                .iter()
                .map(|j| self.design.nrows() + j)
                .chain(loose.iter().copied())
                .collect(),
            base,
        )
    }
}
