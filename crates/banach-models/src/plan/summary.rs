//! Column statistics that add up over chunks of rows.

use super::moments::{Moments, moments};
use crate::error::{Error, Result};
use crate::table::{Layout, Table, TextColumn, renumbered};
use banach_kernels::Rows;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The most values of a text column that merged summaries keep. No input has as many.
pub(super) const MOST_LEVELS: usize = 2 * crate::limits::MAX_CATEGORIES;

/// All that [`Preprocessing`](crate::Preprocessing) needs to know of a table's columns. Summaries of
/// a table's chunks merge into the summary of the whole, so the rows need never be in one place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub(super) rows: usize,
    pub(super) weight: f64,
    /// The numeric cells that are stored, which is fewer than all in sparse rows.
    pub(super) stored: usize,
    /// The number of numeric columns.
    pub(super) width: usize,
    /// The moments of each, but for those in which sparse rows store nothing.
    pub(super) numbers: BTreeMap<usize, Moments>,
    /// The weight of each value of each text column.
    pub(super) texts: BTreeMap<usize, BTreeMap<String, f64>>,
    pub(super) names: Vec<String>,
    pub(super) layout: Layout,
}

impl Summary {
    /// Summarises a table, with a weight for each row if given.
    pub fn new(table: &Table<'_>, weights: Option<&[f64]>) -> Result<Self> {
        if weights.is_some_and(|weights| weights.len() != table.len()) {
            return Err(table.fault("there must be one weight for each row"));
        }
        crate::model::check_finite(table)?;
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let total = (0..table.len()).map(weight).sum();
        let texts = table
            .texts
            .iter()
            .map(|(&column, text)| (column, tally(text, weights).into_iter().collect()));
        let (used, rows) = columns_in_use(&table.numbers)?;
        Ok(Self {
            rows: table.len(),
            weight: total,
            stored: table.numbers.values().len(),
            width: table.numbers.features(),
            numbers: used.into_iter().zip(moments(&rows, weight)).collect(),
            texts: texts.collect(),
            names: table.names.clone(),
            layout: table.layout.clone(),
        })
    }

    /// Adds the rows that `other` summarises, which must have the same columns.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let same_kinds = self.width == other.width && self.texts.keys().eq(other.texts.keys());
        if !same_kinds || self.names != other.names {
            return Err(unlike_chunks());
        }
        for &column in other.numbers.keys() {
            self.numbers
                .entry(column)
                .or_insert(Moments::zeros(self.weight));
        }
        for (column, ours) in &mut self.numbers {
            ours.merge(
                other
                    .numbers
                    .get(column)
                    .unwrap_or(&Moments::zeros(other.weight)),
            );
        }
        self.rows += other.rows;
        self.weight += other.weight;
        self.stored += other.stored;
        for (ours, theirs) in self.texts.values_mut().zip(other.texts.values()) {
            for (level, weight) in theirs {
                *ours.entry(level.clone()).or_default() += weight;
            }
            thin(ours);
        }
        Ok(())
    }

    /// The summary of the table without one of its columns.
    pub(super) fn remove(&mut self, column: usize) {
        fn close_up<T>(all: &mut BTreeMap<usize, T>, gone: usize) {
            let later = all.split_off(&gone).into_iter().filter(|own| own.0 > gone);
            all.extend(later.map(|(at, own)| (at - 1, own)));
        }
        if !self.texts.contains_key(&column) {
            close_up(
                &mut self.numbers,
                column - self.texts.range(..column).count(),
            );
            (self.width, self.stored) = (self.width - 1, self.stored.saturating_sub(self.rows));
        }
        close_up(&mut self.texts, column);
        if !self.names.is_empty() {
            self.names.remove(column);
        }
        let position = self.layout.position(column);
        self.layout.types.remove(&position);
        self.layout.skipped.push(position);
    }

    /// The cells that are stored, of numbers and text.
    pub(super) fn cells(&self) -> usize {
        self.stored + self.rows * self.texts.len()
    }

    /// The root of the numeric columns' mean variance.
    pub(super) fn spread(&self) -> f64 {
        let squares: f64 = self.numbers.values().map(|column| column.squares).sum();
        (squares / self.weight / self.width as f64).sqrt()
    }

    /// Whether the rows are pictures, or as wide and as alike in their units. Columns of their own
    /// would teach such rows little, at a great cost.
    pub(super) fn is_like_pixels(&self) -> bool {
        const WIDE: usize = 250;
        const WIDEST: usize = 5000;
        let are_bytes = self
            .numbers
            .values()
            .all(|column| column.least >= 0.0 && column.greatest <= 255.0);
        let is_sparse = 2 * self.stored < self.rows.saturating_mul(self.width);
        let alike =
            self.texts.is_empty() && (are_bytes || is_sparse || self.is_within_unit_range());
        self.layout.image.is_some() || self.width > if alike { WIDE } else { WIDEST }
    }

    /// Whether every number lies in [−1, 1].
    pub(super) fn is_within_unit_range(&self) -> bool {
        self.numbers
            .values()
            .all(|column| column.least >= -1.0 && column.greatest <= 1.0)
    }
}

/// Keeps the values of the lowest hashes. They are a fair sample with its exact weights, which is
/// enough to tell an id.
fn thin(levels: &mut BTreeMap<String, f64>) {
    if levels.len() > MOST_LEVELS {
        let hash = |level: &String| BuildHasherDefault::<DefaultHasher>::new().hash_one(level);
        let mut hashes = Vec::from_iter(levels.keys().map(hash));
        let bound = *hashes.select_nth_unstable(MOST_LEVELS).1;
        levels.retain(|level, _| hash(level) < bound);
    }
}

pub(super) fn unlike_chunks() -> Error {
    Error::Data("the chunks of a table have different columns".into())
}

/// The columns in which anything is stored, and the rows of those alone.
fn columns_in_use<'a>(rows: &'a Rows<'_>) -> Result<(Vec<usize>, Rows<'a>)> {
    let mut is_used = vec![!rows.is_sparse(); rows.features()];
    if rows.is_sparse() {
        rows.iter()
            .for_each(|row| row.for_each(|column, _| is_used[column] = true));
    }
    let used = Vec::from_iter((0..rows.features()).filter(|&column| is_used[column]));
    let rows = match used.len() == rows.features() {
        true => rows.view(),
        false => renumbered(rows, used.len(), |column| used.binary_search(&column).ok())?,
    };
    Ok((used, rows))
}

/// The total weight of each value that has any, in order of first appearance.
pub(super) fn tally(text: &TextColumn, weights: Option<&[f64]>) -> Vec<(String, f64)> {
    let mut totals = vec![0.0; text.levels().len()];
    for row in 0..text.len() {
        if let Some(code) = text.code(row) {
            totals[code] += weights.map_or(1.0, |weights| weights[row]);
        }
    }
    text.levels()
        .iter()
        .cloned()
        .zip(totals)
        .filter(|(_, total)| *total > 0.0)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_merge_into_the_moments_of_all_rows() {
        let count = 1_200_001_usize;
        let values = Vec::from_iter((0..count).flat_map(|row| [row as f64, 0.1]));
        let table = Table::new(Rows::dense(count, 2, values).unwrap());
        let (summary, n) = (Summary::new(&table, None).unwrap(), count as f64);
        let [rising, constant] = [summary.numbers[&0], summary.numbers[&1]];
        assert_eq!(
            (rising.weight, rising.least, rising.greatest),
            (n, 0.0, n - 1.0)
        );
        assert!((rising.mean - 0.5 * (n - 1.0)).abs() < 1e-6);
        assert!((12.0 * rising.squares / (n * (n * n - 1.0)) - 1.0).abs() < 1e-9);
        assert_eq!((constant.mean, constant.squares), (0.1, 0.0));
    }
}
