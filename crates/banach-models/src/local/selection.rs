//! Which columns to add or drop, judged by a quadratic model of the loss on a sample of rows.
//!
//! Adding is orthogonal least squares (Chen, Cowan and Grant, 1991). Dropping is the optimal brain
//! surgeon (Hassibi and Stork, 1993), which hands a dropped term's weight to the terms like it.

use banach_optim::Loss;
use faer::{Mat, MatRef};
use fastrand::Rng;

use crate::algebra::{add_product, product};
use crate::error::Result;
use crate::validation::Samples;

/// The most rows that are scored to find where the model is wrong.
const SCORED_ROWS: usize = 32_768;
/// The rows of a sketch, unless four for each column are more.
const SKETCH_ROWS: usize = 2048;
/// Every row has at least this share of the mean curvature, since a flat loss bends nearby.
const LEAST_CURVATURE: f64 = 0.05;
/// The share by which the Gram matrix's diagonal is raised, so that near copies stay solvable.
const RIDGE: f64 = 1e-5;

/// The dual vector u = −w ∂ℓ/∂t of these rows, rows × outputs, and each row's mean w ∂²ℓ/∂t².
pub fn residuals(
    (samples, rows): (&Samples<'_>, &[usize]),
    scores: MatRef<'_, f64>,
    loss: &dyn Loss,
) -> (Mat<f64>, Vec<f64>) {
    let outputs = samples.outputs();
    let (mut dual, mut curvatures) = (Mat::zeros(rows.len(), outputs), Vec::new());
    let [mut own, mut slopes, mut bends] = [(); 3].map(|()| vec![0.0; outputs]);
    for (slot, &row) in rows.iter().enumerate() {
        let weight = samples.weight(row);
        let targets = &samples.targets()[row * outputs..][..outputs];
        (0..outputs).for_each(|output| own[output] = scores[(slot, output)]);
        loss.row_value(targets, &own, &mut slopes);
        (0..outputs).for_each(|output| dual[(slot, output)] = -weight * slopes[output]);
        loss.row_curvature(targets, &own, &mut bends, &mut slopes);
        let bend: f64 = bends.iter().zip(&slopes).map(|(d, c)| d - c * c).sum();
        curvatures.push(weight * bend / outputs as f64);
    }
    (dual, curvatures)
}

/// Rows drawn by their importance, weighted to stand for all rows.
pub struct Sketch {
    pub rows: Vec<usize>,
    /// The dual vector, rows × outputs.
    pub dual: Mat<f64>,
    root_curvatures: Vec<f64>,
    bias: bool,
}

impl Sketch {
    /// A sketch for judging up to this many `columns`, from the `scores` of a model on some rows.
    pub fn new(
        (samples, rows): (&Samples<'_>, &[usize]),
        scores: impl FnOnce(&[usize]) -> Result<Mat<f64>>,
        (loss, bias): (&dyn Loss, bool),
        columns: usize,
        rng: &mut Rng,
    ) -> Result<Self> {
        let (all, rows) = (
            rows.len(),
            &rng.choose_multiple(rows.iter().copied(), SCORED_ROWS.min(rows.len())),
        );
        let (dual, mut curvatures) = residuals((samples, rows), scores(rows)?.as_ref(), loss);
        let share = rows.len() as f64 / all as f64;
        let pulls: Vec<f64> = dual.row_iter().map(|row| row.norm_l2()).collect();
        let total = |values: &[f64]| values.iter().sum::<f64>().max(1e-100);
        let floor = LEAST_CURVATURE * total(&curvatures) / rows.len() as f64;
        curvatures
            .iter_mut()
            .for_each(|curvature| *curvature += floor);
        let (all_pulls, all_curvatures) = (total(&pulls), total(&curvatures));
        let size = SKETCH_ROWS.max(4 * columns);
        let mut drawn = Vec::new();
        for slot in 0..rows.len() {
            let importance = 0.5 * (pulls[slot] / all_pulls + curvatures[slot] / all_curvatures);
            let chance = if rows.len() <= size {
                1.0
            } else {
                size as f64 * importance
            };
            if rng.f64() < chance {
                drawn.push((slot, chance.min(1.0).recip()));
            }
        }
        Ok(Self {
            rows: drawn.iter().map(|&(slot, _)| rows[slot]).collect(),
            dual: Mat::from_fn(drawn.len(), dual.ncols(), |i, c| {
                dual[(drawn[i].0, c)] * drawn[i].1 / share
            }),
            root_curvatures: drawn
                .iter()
                .map(|&(slot, by)| (curvatures[slot] * by).sqrt())
                .collect(),
            bias,
        })
    }

    /// Up to `count` different rows, those that the model gets wrong being likelier.
    pub fn troubled_rows(&self, count: usize, rng: &mut Rng) -> Vec<usize> {
        // The smallest of exponential variates over the weights are a weighted sample.
        let key = |(slot, &row): (usize, &usize)| {
            (
                -(1.0 - rng.f64()).ln() / (self.dual.row(slot).norm_l2() + 1e-100),
                row,
            )
        };
        let mut keyed: Vec<(f64, usize)> = self.rows.iter().enumerate().map(key).collect();
        keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
        keyed.iter().take(count).map(|&(_, row)| row).collect()
    }

    /// The Gram matrix of a constant and then the columns. Without a bias the constant is 0.
    fn gram(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let design = Mat::from_fn(columns.nrows(), columns.ncols() + 1, |i, j| {
            self.root_curvatures[i]
                * if j == 0 {
                    f64::from(self.bias)
                } else {
                    columns[(i, j - 1)]
                }
        });
        let mut gram = product(design.transpose(), design.as_ref());
        let floor = 1e-6 * RIDGE * self.root_curvatures.iter().map(|h| h * h).sum::<f64>() + 1e-200;
        (0..gram.nrows()).for_each(|j| gram[(j, j)] += RIDGE * gram[(j, j)] + floor);
        gram
    }

    /// Up to `count` of the columns past the first `held`, each the one that would then lower the
    /// loss most. A column whose |η| is under `level` is of no use.
    pub fn additions(
        &self,
        columns: MatRef<'_, f64>,
        held: usize,
        count: usize,
        level: f64,
    ) -> Vec<usize> {
        let gram = self.gram(columns);
        let size = gram.nrows();
        let mut eta = Mat::zeros(size, self.dual.ncols());
        // The held columns have their best weights, so they have nothing more to take.
        let fresh = columns.subcols(held, columns.ncols() - held);
        eta.subrows_mut(held + 1, fresh.ncols())
            .copy_from(product(fresh.transpose(), self.dual.as_ref()));
        let mut left: Vec<f64> = (0..size).map(|j| gram[(j, j)]).collect();
        let (mut factor, mut chosen) = (Mat::zeros(size, size.min(held + 1 + count)), Vec::new());
        for step in 0..factor.ncols() {
            let gain = |j: usize| (eta.row(j).norm_l2() - level).max(0.0).powi(2) / left[j];
            let gains = (held + 1..size)
                .map(|j| (j, gain(j)))
                .filter(|(_, gain)| *gain > 0.0);
            let pivot = if step <= held {
                step
            } else if let Some((best, _)) = gains.max_by(|a, b| a.1.total_cmp(&b.1)) {
                chosen.push(best - 1);
                best
            } else {
                break;
            };
            let done = factor.subcols(0, step);
            let overlap = product::<f64>(done, done.subrows(pivot, 1).transpose());
            let (root, taken) = (left[pivot].sqrt(), eta.row(pivot).to_owned());
            for j in 0..size {
                let entry = (gram[(j, pivot)] - overlap[(j, 0)]) / root;
                factor[(j, step)] = entry;
                left[j] = (left[j] - entry * entry).max(0.1 * RIDGE * gram[(j, j)]);
                (0..taken.ncols()).for_each(|c| eta[(j, c)] -= entry / root * taken[c]);
            }
            left[pivot] = f64::INFINITY;
        }
        chosen
    }

    /// The `count` columns that matter most, with the `weights` and `bias` changed so that those
    /// columns stand in for the rest.
    pub fn survivors(
        &self,
        columns: MatRef<'_, f64>,
        (weights, bias): (&mut Mat<f64>, &mut [f64]),
        count: usize,
    ) -> Vec<usize> {
        // Sweeping every pivot of a positive definite matrix leaves minus its inverse.
        let mut swept = self.gram(columns);
        (0..swept.nrows()).for_each(|pivot| sweep(&mut swept, pivot));
        let mut kept: Vec<usize> = (0..columns.ncols()).collect();
        while kept.len() > count {
            let cost = |j: usize| weights.row(j).squared_norm_l2() / swept[(j + 1, j + 1)].abs();
            let cheapest = (0..kept.len()).min_by(|&a, &b| cost(kept[a]).total_cmp(&cost(kept[b])));
            let dropped = kept.remove(cheapest.unwrap_or(0));
            let share = |j: usize| swept[(j, dropped + 1)] / swept[(dropped + 1, dropped + 1)];
            for (output, bias) in bias.iter_mut().enumerate() {
                let weight = weights[(dropped, output)];
                *bias -= weight * share(0);
                kept.iter()
                    .for_each(|&j| weights[(j, output)] -= weight * share(j + 1));
            }
            sweep(&mut swept, dropped + 1);
        }
        kept
    }
}

/// The symmetric sweep operator (Goodnight, 1979).
fn sweep(matrix: &mut Mat<f64>, pivot: usize) {
    let (column, corner) = (matrix.subcols(pivot, 1).to_owned(), matrix[(pivot, pivot)]);
    add_product(
        matrix.as_mut(),
        -corner.recip(),
        column.as_ref(),
        column.transpose(),
    );
    for j in 0..matrix.nrows() {
        let entry = column[(j, 0)] / corner;
        (matrix[(j, pivot)], matrix[(pivot, j)]) = (entry, entry);
    }
    matrix[(pivot, pivot)] = -corner.recip();
}
