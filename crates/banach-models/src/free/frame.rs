//! The units in which the search works, so that one set of defaults suits all data.

use serde::{Deserialize, Serialize};

use super::passes::weighted_rows;
use crate::train::{Samples, Settings};

/// The rows that the units are measured on, evenly spread.
const MEASURED_ROWS: usize = 8192;
/// Loops over the stored entries beat a GEMM when fewer than one entry in this many is stored.
const SPARSE_RATIO: usize = 50;

/// An origin and a unit each for the features, the scores and the loss.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Frame {
    /// The mean row, or 0 if the rows stay sparse.
    pub origin: Vec<f64>,
    /// The root mean square distance of a row from the mean row.
    pub length: f64,
    /// Whether tiles keep the rows sparse.
    pub sparse: bool,
    /// The mean target of a regression with a bias, and otherwise 0.
    pub offsets: Vec<f64>,
    /// The spread of the targets about their offsets.
    pub spread: f64,
    /// What the weighted loss of a row rises by when its scores are wrong by the spread.
    pub loss: f64,
}

impl Frame {
    pub fn new(samples: &Samples<'_>, settings: &Settings) -> Self {
        let rows = samples.rows();
        let sparse = rows.is_sparse()
            && rows.values().len() * SPARSE_RATIO < rows.len().saturating_mul(rows.features());
        let weighted = weighted_rows(samples);
        let measured = weighted
            .iter()
            .step_by(weighted.len().div_ceil(MEASURED_ROWS).max(1));
        let measured = measured.map(|&row| rows.row(row));
        let share = 1.0 / measured.len() as f64;
        let mut origin = vec![0.0; rows.features()];
        for row in measured.clone() {
            row.for_each(|column, value| origin[column] += share * value);
        }
        // Entries that are not stored are 0, and so lie a whole mean from the origin.
        let mut variance = 0.0;
        let mut stored = vec![0_usize; rows.features()];
        for row in measured.clone() {
            row.for_each(|column, value| {
                variance += share * (value - origin[column]).powi(2);
                stored[column] += 1;
            });
        }
        for (mean, stored) in origin.iter().zip(stored) {
            variance += share * (measured.len() - stored) as f64 * mean * mean;
        }
        let length = unit(
            variance.sqrt(),
            origin.iter().fold(0.0, |top, x| x.abs().max(top)),
        );
        if sparse {
            origin.fill(0.0);
        }

        let outputs = samples.outputs();
        let weight = |row: usize| samples.row_weights().map_or(1.0, |all| all[row]);
        let total: f64 = weighted.iter().map(|&row| weight(row)).sum();
        let mean = |output: usize, of: &dyn Fn(f64) -> f64| {
            let term = |&row: &usize| weight(row) * of(samples.targets()[row * outputs + output]);
            weighted.iter().map(term).sum::<f64>() / total
        };
        let centred = samples.classes().is_none() && settings.bias;
        let offsets = Vec::from_iter(
            (0..outputs).map(|output| if centred { mean(output, &|y| y) } else { 0.0 }),
        );
        let squares: f64 = (0..outputs)
            .map(|output| mean(output, &|y| (y - offsets[output]).powi(2)))
            .sum();
        let spread = unit((squares / outputs as f64).sqrt(), offsets[0]);
        let row_weight = total / weighted.len() as f64;
        let slope = settings.build_loss().slope(spread, 0.0).abs();
        Self {
            origin,
            length,
            sparse,
            offsets,
            spread,
            loss: unit(row_weight * spread * slope, 0.0),
        }
    }
}

/// A spread as a unit, unless it is out of range or only the rounding of values near `mean`.
fn unit(spread: f64, mean: f64) -> f64 {
    let least = (1e-12 * mean.abs()).max(1e-140);
    if (least..1e140).contains(&spread) {
        spread
    } else {
        mean.abs().clamp(1.0, 1e140)
    }
}
