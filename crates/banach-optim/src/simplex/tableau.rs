//! A dense simplex tableau whose pivots are applied in batches.
//!
//! One pivot is a rank-one update, which would read the whole tableau from memory. Held back as
//! T = T₀ − C Rᵀ, a batch of them is one GEMM, and a row or column costs little in the meantime.
//! The Gram matrix of the edge directions is kept the same way, for exact steepest-edge pricing
//! (Goldfarb and Reid, 1977).

use faer::{Mat, MatRef, Par};

use crate::dense::{self, add_product, add_product_in_blocks, column, column_mut};
use crate::{Observer, streams};

/// The most pivots in a batch: enough for the GEMM to outweigh its pass over memory.
const BATCH: usize = 48;

pub(super) struct Tableau {
    /// T₀ᵀ, nonbasic × basic, so that a row of T is contiguous.
    base: Mat<f64>,
    /// C, basic × `BATCH`.
    columns: Mat<f64>,
    /// R, nonbasic × `BATCH`.
    rows: Mat<f64>,
    pending: usize,
    /// The lower triangle of G₀, where I + TᵀT = G₀ − R Mᵀ − M Rᵀ. This T has the rows that it began
    /// with, since any fixed measure of length will do.
    gram: Mat<f64>,
    /// R again, without the entries that were cleared, and M, in alternate columns and both orders.
    gram_terms: [Mat<f64>; 2],
    /// The squared length of each edge, which is the diagonal of I + TᵀT.
    pub(super) edge_lengths: Vec<f64>,
}

impl Tableau {
    /// From Tᵀ. Unless it `measures` them, all edges start at length 1 (Forrest and Goldfarb, 1992).
    /// It is of no use if the observer says stop meanwhile.
    pub(super) fn new(base: Mat<f64>, measures: bool, observer: &dyn Observer) -> Self {
        let (nonbasic, basic) = base.shape();
        let mut gram = Mat::zeros(nonbasic, nonbasic);
        let par = dense::parallelism(2 * nonbasic);
        if measures {
            dense::add_lower_gram(gram.as_mut(), base.transpose(), 1.0, par, observer);
        }
        (0..nonbasic).for_each(|j| gram[(j, j)] += 1.0);
        let edge_lengths = gram.diagonal().column_vector().iter().copied().collect();
        let thin = || Mat::zeros(nonbasic, 2 * BATCH);
        Self {
            base,
            columns: Mat::zeros(basic, BATCH),
            rows: Mat::zeros(nonbasic, BATCH),
            pending: 0,
            gram,
            gram_terms: [thin(), thin()],
            edge_lengths,
        }
    }

    fn pending_terms(&self) -> (MatRef<'_, f64>, MatRef<'_, f64>) {
        (
            self.columns.subcols(0, self.pending),
            self.rows.subcols(0, self.pending),
        )
    }

    /// How each basic quantity moves with nonbasic quantity `q`.
    pub(super) fn column(&self, q: usize, out: &mut [f64]) {
        out.iter_mut()
            .zip(self.base.row(q).iter())
            .for_each(|(out, entry)| *out = *entry);
        let (columns, rows) = self.pending_terms();
        add_product(
            column_mut(out),
            columns,
            rows.subrows(q, 1).transpose().to_owned().as_ref(),
            -1.0,
        );
    }

    /// Adds Σ factor · (row of T) to `out`, for pairs of row and factor.
    pub(super) fn add_rows(&self, terms: &[(usize, f64)], out: &mut [f64]) {
        let (columns, rows) = self.pending_terms();
        streams::add_columns(out, self.base.as_ref(), terms);
        let mut mixed = vec![0.0; self.pending];
        for &(row, factor) in terms {
            mixed
                .iter_mut()
                .zip(columns.row(row).iter())
                .for_each(|(sum, entry)| *sum += factor * entry);
        }
        add_product(column_mut(out), rows, column(&mixed), -1.0);
    }

    /// Exchanges basic `r` with nonbasic `q`, given that `column` of T and `ratios` = row / pivot.
    pub(super) fn pivot(&mut self, r: usize, q: usize, column: &[f64], ratios: &[f64]) {
        let (slot, inverse) = (self.pending, column[r].recip());
        self.update_edges(q, inverse, ratios);
        self.columns.col_as_slice_mut(slot).copy_from_slice(column);
        self.rows.col_as_slice_mut(slot).copy_from_slice(ratios);
        // The pivot's own row and column are written out, since updating them would cancel.
        self.columns.row_mut(r).fill(0.0);
        self.rows.row_mut(q).fill(0.0);
        self.base
            .row_mut(q)
            .iter_mut()
            .zip(column)
            .for_each(|(entry, c)| *entry = c * inverse);
        self.base
            .col_as_slice_mut(r)
            .iter_mut()
            .zip(ratios)
            .for_each(|(entry, ratio)| *entry = -ratio);
        self.base[(q, r)] = inverse;
        self.pending += 1;
        // Each pending pivot adds to the cost of a column, which a narrow tableau soon feels.
        if self.pending >= BATCH.min(2 * ratios.len().isqrt()) {
            self.flush();
        }
    }

    /// Applies the pending pivots.
    fn flush(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        let [columns, rows] = [&self.columns, &self.rows].map(|all| all.subcols(0, pending));
        let [left, right] = (self.gram_terms.each_ref()).map(|all| all.subcols(0, 2 * pending));
        let (base, gram) = (self.base.as_mut(), self.gram.as_mut());
        let is_large = base.nrows() * base.ncols() * pending > 16 * dense::PARALLEL_WORK;
        let of_base =
            || add_product_in_blocks(base.transpose_mut(), columns, rows.transpose(), -1.0, 256);
        let of_gram = || dense::add_lower_product(gram, left, right.transpose(), -1.0, Par::Seq);
        if is_large {
            rayon::join(of_gram, of_base);
        } else {
            of_gram();
            of_base();
        }
    }

    /// These rows of T, as columns.
    pub(super) fn rows(&mut self, slots: &[usize]) -> Mat<f64> {
        self.flush();
        let mut rows = Mat::zeros(self.base.nrows(), slots.len());
        (rows.col_iter_mut().zip(slots))
            .for_each(|(mut row, &slot)| row.copy_from(self.base.col(slot)));
        rows
    }

    /// Overwrites or appends these rising rows of T, which `rows` has as columns.
    pub(super) fn set_rows(&mut self, slots: &[usize], rows: MatRef<'_, f64>) {
        self.flush();
        let basic = (self.base.ncols()).max(slots.last().map_or(0, |last| last + 1));
        self.base.resize_with(rows.nrows(), basic, |_, _| 0.0);
        self.columns.resize_with(basic, BATCH, |_, _| 0.0);
        (slots.iter().zip(rows.col_iter()))
            .for_each(|(&slot, row)| self.base.col_mut(slot).copy_from(row));
    }

    /// Edge j loses stepⱼ times edge q, so G loses step mixᵀ + mix stepᵀ with mix = G e_q − G_qq step / 2.
    fn update_edges(&mut self, q: usize, inverse: f64, ratios: &[f64]) {
        let slot = 2 * self.pending;
        let [left, right] = &mut self.gram_terms;
        let mut mix = Vec::from_iter(self.gram.row(q).iter().take(q).copied());
        mix.extend(&self.gram.col_as_slice(q)[q..]);
        let factors = right.submatrix(q, 0, 1, slot).transpose().to_owned();
        add_product(
            column_mut(&mut mix),
            left.subcols(0, slot),
            factors.as_ref(),
            -1.0,
        );
        let length = mix[q];
        let mut step = ratios.to_vec();
        step[q] = 1.0 - inverse;
        for ((mix, step), edge) in mix.iter_mut().zip(&step).zip(&mut self.edge_lengths) {
            *mix -= 0.5 * length * step;
            *edge = (*edge - 2.0 * step * *mix).max(1.0 + step * step);
        }
        self.edge_lengths[q] = length.max(1.0) * inverse * inverse;
        for (terms, pair) in [(left, [&step, &mix]), (right, [&mix, &step])] {
            terms.col_as_slice_mut(slot).copy_from_slice(pair[0]);
            terms.col_as_slice_mut(slot + 1).copy_from_slice(pair[1]);
        }
    }
}
