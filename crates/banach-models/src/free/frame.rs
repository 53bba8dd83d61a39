//! The units in which the search works, so that one set of defaults suits all data.

use serde::{Deserialize, Serialize};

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
        let measured = rows.len().min(MEASURED_ROWS);
        let measured = (0..measured).map(|i| rows.row(i * rows.len() / measured));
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
        if sparse {
            origin.fill(0.0);
        }

        let (targets, outputs) = (samples.targets(), samples.outputs());
        let mut offsets = vec![0.0; outputs];
        if samples.classes().is_none() && settings.bias {
            for (output, offset) in offsets.iter_mut().enumerate() {
                let column = targets.iter().skip(output).step_by(outputs);
                *offset = column.sum::<f64>() / samples.len() as f64;
            }
        }
        let deviations = targets.iter().zip(offsets.iter().cycle());
        let squares: f64 = deviations.map(|(y, mean)| (y - mean).powi(2)).sum();
        let spread = unit((squares / targets.len() as f64).sqrt());
        let row_weight = samples
            .row_weights()
            .map_or(1.0, |all| all.iter().sum::<f64>() / all.len() as f64);
        let slope = settings.build_loss().slope(spread, 0.0).abs();
        Self {
            origin,
            length: unit(variance.sqrt()),
            sparse,
            offsets,
            spread,
            loss: unit(row_weight * spread * slope),
        }
    }
}

/// The value itself, unless nothing can be measured in it.
fn unit(value: f64) -> f64 {
    if (1e-100..1e100).contains(&value) {
        value
    } else {
        1.0
    }
}
