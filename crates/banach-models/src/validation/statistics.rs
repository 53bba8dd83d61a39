//! Means, spreads and errors over samples, under their weights.

use std::collections::BTreeMap;

use faer::MatRef;

use super::Samples;
use crate::model::top_class;

impl Samples<'_> {
    /// The weighted mean of a value for each row. Rows of no weight are not asked for theirs.
    pub(crate) fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        let weights = (0..self.len())
            .map(|row| (row, self.weight(row)))
            .filter(|(_, w)| *w > 0.0);
        let add = |(sum, total), (row, weight)| (sum + weight * value(row), total + weight);
        let (sum, total) = weights.fold((0.0, 0.0), add);
        sum / total
    }

    /// The standard error of [`Samples::mean`], where groups are independent and their rows need not be.
    pub(crate) fn standard_error(&self, value: impl Fn(usize) -> f64) -> f64 {
        let (mean, rows) = (self.mean(&value), self.weighted_rows());
        let total: f64 = rows.iter().map(|&row| self.weight(row)).sum();
        let pull = |&row: &usize| self.weight(row) * (value(row) - mean) / total;
        let mut by_group = BTreeMap::new();
        if let Some(groups) = self.groups() {
            rows.iter()
                .for_each(|row| *by_group.entry(groups[*row]).or_insert(0.0) += pull(row));
        }
        // One group says nothing of how groups differ.
        let pulls = match by_group.len() {
            0 | 1 => Vec::from_iter(rows.iter().map(pull)),
            _ => by_group.into_values().collect(),
        };
        let (count, squares) = (pulls.len() as f64, pulls.iter().map(|x| x * x).sum::<f64>());
        (squares * count / (count - 1.0).max(1.0)).sqrt()
    }

    /// Each output's mean target. For classes, the highest is the commonest's.
    pub(crate) fn mean_targets(&self) -> Vec<f64> {
        let mean = |output| self.mean(|row| self.targets()[row * self.outputs() + output]);
        (0..self.outputs()).map(mean).collect()
    }

    /// The same, of some rows.
    pub(crate) fn mean_targets_of(&self, rows: &[usize]) -> Vec<f64> {
        let total: f64 = rows.iter().map(|&row| self.weight(row)).sum();
        let mean = |output: usize| {
            let term =
                |&row: &usize| self.weight(row) * self.targets()[row * self.outputs() + output];
            rows.iter().map(term).sum::<f64>() / total
        };
        (0..self.outputs()).map(mean).collect()
    }

    /// The root mean square of the targets about these offsets.
    pub(crate) fn spread(&self, offsets: &[f64]) -> f64 {
        let squares = |row: usize| {
            let targets = self.targets()[row * self.outputs()..].iter().zip(offsets);
            targets.map(|(y, offset)| (y - offset).powi(2)).sum()
        };
        (self.mean(squares) / self.outputs() as f64).sqrt()
    }

    /// The mean of at most `most` evenly spaced rows, and their root mean square distance from it.
    pub(crate) fn scatter(&self, most: usize) -> (Vec<f64>, f64) {
        let weighted = self.weighted_rows();
        let rows = weighted
            .iter()
            .step_by(weighted.len().div_ceil(most).max(1));
        let (count, rows) = (rows.len() as f64, rows.map(|&row| self.rows().row(row)));
        let mut means = vec![0.0; self.rows().features()];
        rows.clone()
            .for_each(|row| row.for_each(|feature, x| means[feature] += x / count));
        // Entries that are not stored are 0, and so lie a whole mean away.
        let (mut absent, mut squares) = (vec![count; means.len()], 0.0);
        for row in rows {
            row.for_each(|feature, x| {
                squares += (x - means[feature]).powi(2);
                absent[feature] -= 1.0;
            });
        }
        squares += absent
            .iter()
            .zip(&means)
            .map(|(absent, mean)| absent * mean * mean)
            .sum::<f64>();
        (means, (squares / count).sqrt())
    }

    /// Each row's error under `scores` (rows × outputs): 0 or 1 for a class, or the mean squared error.
    pub fn errors(&self, scores: MatRef<'_, f64>) -> Vec<f64> {
        let rows = scores
            .row_iter()
            .zip(self.targets().chunks(self.outputs()))
            .enumerate();
        rows.map(|(i, (scores, targets))| match self.classes() {
            Some(_) => f64::from(top_class(scores.iter().copied()) != self.label(i)),
            None => {
                scores
                    .iter()
                    .zip(targets)
                    .map(|(t, y)| (t - y).powi(2))
                    .sum::<f64>()
                    / self.outputs() as f64
            }
        })
        .collect()
    }

    /// The accuracy or the RMSE that these [`Samples::errors`] amount to, under the row weights.
    pub fn score(&self, errors: &[f64]) -> f64 {
        let mean = self.mean(|row| errors.get(row).copied().unwrap_or(f64::NAN));
        if self.classes().is_some() {
            1.0 - mean
        } else {
            mean.sqrt()
        }
    }
}

/// Each target's standard deviation, or 1 if it has none.
pub(crate) fn spreads(samples: &Samples<'_>) -> Vec<f64> {
    let spread = |(output, mean): (usize, f64)| {
        let squares = samples
            .mean(|row| (samples.targets()[row * samples.outputs() + output] - mean).powi(2));
        Some(squares.sqrt())
            .filter(|spread| *spread > 1e-12 * mean.abs())
            .unwrap_or(1.0)
    };
    samples
        .mean_targets()
        .into_iter()
        .enumerate()
        .map(spread)
        .collect()
}
