//! The leading principal components of wide rows, in whose span a plain model's centres may lie.
//!
//! For a centre z in that span, ‖x − z‖² = ‖P(x − z)‖² + r², where r is the distance of x from it.
//! So rows of the components and r give the very same kernel values, from far fewer products.

use banach_kernels::Rows;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::single::{TILE, matrix, product, sum_pairs};
use crate::algebra::eigen;
use crate::error::Result;
use crate::validation::{Samples, evenly};

/// The widths of rows for which the components save more time than they take.
const FEATURES: std::ops::RangeInclusive<usize> = 250..=2000;
/// The rows that the covariance is measured on.
const MEASURED_ROWS: usize = 8192;
/// A component stays if it has this share of a feature's mean variance (Jolliffe, 1972).
const LEAST_VARIANCE: f64 = 0.7;
/// The components must hold this share of the variance, and be at most this share of the features.
const HELD: f64 = 0.85;
const FEWER: f64 = 0.25;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subspace {
    mean: Vec<f64>,
    /// The root mean square distance from the mean, which keeps single precision in range.
    length: f64,
    /// Orthonormal directions, one after another.
    directions: Vec<f32>,
}

impl Subspace {
    /// The subspace of these rows, if they lie near a small one.
    pub fn new(samples: &Samples<'_>) -> Option<Box<Self>> {
        let features = Some(samples.rows().features()).filter(|count| FEATURES.contains(count))?;
        let (mean, length) = samples.scatter(MEASURED_ROWS);
        let mut own = Self {
            mean,
            length,
            directions: Vec::new(),
        };
        let centred = own.centred(
            samples.rows(),
            &evenly(&samples.weighted_rows(), MEASURED_ROWS),
        );
        let (centred, mut scatter) = (
            matrix(&centred, features),
            Mat::<f32>::zeros(features, features),
        );
        scatter
            .par_col_chunks_mut(TILE)
            .zip(centred.par_row_chunks(TILE))
            .for_each(|(out, some)| {
                matmul(
                    out,
                    Accum::Replace,
                    centred,
                    some.transpose(),
                    1.0,
                    Par::Seq,
                );
            });
        let (variances, vectors) =
            eigen(Mat::from_fn(features, features, |i, j| f64::from(scatter[(i, j)])).as_ref())?;
        let total: f64 = variances.iter().sum();
        let first =
            variances.partition_point(|&own| own < LEAST_VARIANCE * total / features as f64);
        let kept = vectors.subcols(first, features - first);
        own.directions = kept
            .col_iter()
            .flat_map(|own| own.iter().map(|&x| x as f32))
            .collect();
        let is_near = variances[first..].iter().sum::<f64>() > HELD * total;
        (is_near && kept.ncols() as f64 <= FEWER * features as f64).then(|| Box::new(own))
    }

    pub fn features(&self) -> usize {
        self.mean.len()
    }

    /// The number of components.
    pub fn rank(&self) -> usize {
        self.directions.len() / self.mean.len()
    }

    /// Some rows less the mean, over the length, one after another.
    fn centred(&self, rows: &Rows<'_>, some: &[usize]) -> Vec<f32> {
        let (mut all, mut dense) = (Vec::new(), self.mean.clone());
        let factor = self.length.recip();
        for &row in some {
            rows.row(row).write_to(&mut dense);
            all.extend(
                dense
                    .iter()
                    .zip(&self.mean)
                    .map(|(x, mean)| ((x - mean) * factor) as f32),
            );
        }
        all
    }

    /// Each row's components, and then its distance from their span.
    pub fn reduce(&self, rows: &Rows<'_>) -> Result<Rows<'static>> {
        let (features, rank) = (self.mean.len(), self.rank());
        let mut values = vec![0.0; rows.len() * (rank + 1)];
        values
            .par_chunks_mut(TILE * (rank + 1))
            .enumerate()
            .for_each(|(tile, out)| {
                let centred =
                    self.centred(rows, &Vec::from_iter((tile * TILE..rows.len()).take(TILE)));
                let mut parts = vec![0.0; centred.len() / features * rank];
                product(
                    &mut parts,
                    Accum::Replace,
                    matrix(&self.directions, features).transpose(),
                    matrix(&centred, features),
                );
                let square = |row: &[f32]| sum_pairs(row, row, |a, b| a * b);
                for ((out, parts), row) in out
                    .chunks_mut(rank + 1)
                    .zip(parts.chunks(rank))
                    .zip(centred.chunks(features))
                {
                    let distance = (square(row) - square(parts)).max(0.0).sqrt();
                    out.iter_mut()
                        .zip(parts.iter().chain([&distance]))
                        .for_each(|(out, &own)| *out = self.length * f64::from(own));
                }
            });
        Ok(Rows::dense(rows.len(), rank + 1, values)?)
    }

    /// The points that have these components, one after another.
    pub fn restore(&self, components: &[f64]) -> Vec<f64> {
        let mut points = self.mean.repeat(components.len() / self.rank());
        for (point, own) in points
            .chunks_mut(self.mean.len())
            .zip(components.chunks(self.rank()))
        {
            for (direction, along) in self.directions.chunks(self.mean.len()).zip(own) {
                point
                    .iter_mut()
                    .zip(direction)
                    .for_each(|(x, &step)| *x += along * f64::from(step));
            }
        }
        points
    }
}
