//! The moments of numeric columns, which merge without cancelling.

use std::ops::Range;

use banach_kernels::Rows;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The weighted moments and range of the values present in one numeric column.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Moments {
    pub weight: f64,
    pub mean: f64,
    /// Σ w (x − mean)².
    pub squares: f64,
    pub least: f64,
    pub greatest: f64,
    /// Whether all are whole numbers.
    pub is_whole: bool,
}

impl Moments {
    const NONE: Self = Self {
        weight: 0.0,
        mean: 0.0,
        squares: 0.0,
        least: f64::MAX,
        greatest: f64::MIN,
        is_whole: true,
    };

    /// The moments of zeros of this total weight.
    pub fn zeros(weight: f64) -> Self {
        Self {
            weight,
            least: 0.0,
            greatest: 0.0,
            ..Self::NONE
        }
    }

    /// The pairwise update of Chan, Golub and LeVeque, which cancels nothing.
    pub fn merge(&mut self, other: &Self) {
        let weight = self.weight + other.weight;
        if other.weight > 0.0 {
            let (step, share) = (other.mean - self.mean, other.weight / weight);
            self.squares += other.squares + step * self.weight * step * share;
            self.mean += step * share;
            self.least = self.least.min(other.least);
            self.greatest = self.greatest.max(other.greatest);
            self.is_whole &= other.is_whole;
            self.weight = weight;
        }
    }
}

/// Each numeric column's moments, from blocks of rows that are merged in order.
pub(super) fn moments(table: &Rows<'_>, weight: impl Fn(usize) -> f64 + Sync) -> Vec<Moments> {
    const BLOCKS: usize = 8;
    /// A block has at least this many stored values, and this many for each column.
    const LEAST_VALUES: usize = 1 << 20;
    const LEAST_A_COLUMN: usize = 64;
    let least = LEAST_VALUES.max(LEAST_A_COLUMN * table.features());
    let blocks = (table.values().len() / least).clamp(1, BLOCKS);
    let edge = |block: usize| block * table.len() / blocks;
    let block = |block| block_moments(table, edge(block)..edge(block + 1), &weight);
    let parts: Vec<_> = (0..blocks).into_par_iter().map(block).collect();
    let merged = parts.into_iter().reduce(|mut total, part| {
        total.iter_mut().zip(&part).for_each(|(a, b)| a.merge(b));
        total
    });
    merged.unwrap_or_default()
}

/// Two passes over the stored values, and then the zeros that sparse rows leave out.
fn block_moments(
    table: &Rows<'_>,
    block: Range<usize>,
    weight: impl Fn(usize) -> f64,
) -> Vec<Moments> {
    let rows = || block.clone().map(|at| (weight(at), table.row(at)));
    let total: f64 = block.clone().map(&weight).sum();
    let mut columns = vec![Moments::NONE; table.features()];
    let mut absent = vec![0.0; columns.len()];
    for (weight, row) in rows().filter(|(weight, _)| *weight > 0.0) {
        row.for_each(|index, value| {
            let column = &mut columns[index];
            if value.is_nan() {
                absent[index] += weight;
            } else {
                column.weight += weight;
                column.mean += weight * value;
                column.is_whole &= value as i64 as f64 == value;
                column.least = if value < column.least {
                    value
                } else {
                    column.least
                };
                column.greatest = if value > column.greatest {
                    value
                } else {
                    column.greatest
                };
            }
        });
    }
    for column in columns.iter_mut().filter(|column| column.weight > 0.0) {
        // Clamping makes a constant column's mean exact.
        column.mean = (column.mean / column.weight).clamp(column.least, column.greatest);
    }
    for (weight, row) in rows() {
        row.for_each(|index, value| {
            let column = &mut columns[index];
            if !value.is_nan() {
                column.squares += weight * (value - column.mean).powi(2);
            }
        });
    }
    if table.is_sparse() {
        for (column, absent) in columns.iter_mut().zip(absent) {
            let weight = total - column.weight - absent;
            column.merge(&Moments::zeros(weight));
        }
    }
    columns
}
