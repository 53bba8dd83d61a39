//! The stages that a draft learns before its terms, and where their parameters lie.

use banach_kernels::{Row, Rows};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::signal::Signal;
use super::subspace::Subspace;
use crate::error::Result;
use crate::plan::{Input, Plan};
use crate::validation::{Samples, spreads};

/// A number's knots, over the root of the number of rows, and the most that it gets.
const KNOTS: f64 = 0.6;
const MOST_KNOTS: usize = 65;
/// The most coefficients of a number's warp.
const WARP_COEFFICIENTS: usize = 17;

/// The terms' view of the features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TermShape {
    /// All terms share a scale for each feature.
    #[default]
    Scales,
    /// Each term has its own, and most of them fall to 0.
    Axes,
    /// The features are first projected to this many coordinates.
    Projection(usize),
}

/// A curve for each of the `signals` adds to the scores, and one for each of the `features` warps a
/// signal for the terms. A plain model has neither.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    pub signals: Vec<Signal>,
    /// The signal that each feature reads. The first of a number's starts from its trend.
    pub features: Vec<usize>,
    pub shape: TermShape,
    /// What several targets were divided by, so that each counts by its own spread.
    pub units: Vec<f64>,
    /// The span that a plain model's centres are held to, if any.
    pub subspace: Option<Box<Subspace>>,
}

impl Layout {
    /// The additive model of these coded rows, which has no features yet.
    pub fn new(samples: &Samples<'_>, inputs: &[Input], plan: &Plan) -> Self {
        // A knot is stored in an effect and in a warp, and the terms need as many bytes again.
        let knot_bytes = 2 * (23 + 5 * samples.outputs());
        let affordable = plan.size.as_ref().map_or(usize::MAX, |size| {
            (size.bytes / knot_bytes / inputs.len().clamp(1, 12)).max(4)
        });
        let knots = (KNOTS * (samples.len() as f64).sqrt()) as usize;
        Self {
            signals: Signal::all(samples, inputs, knots.clamp(9, MOST_KNOTS).min(affordable)),
            units: units(samples, plan),
            ..Self::default()
        }
    }

    /// Samples as tiles take them.
    pub fn prepare<'a>(&self, samples: &'a Samples<'_>) -> Result<Samples<'a>> {
        let scaled = samples.in_units(&self.units);
        Ok(match &self.subspace {
            Some(subspace) => scaled.with_rows(subspace.reduce(samples.rows())?),
            None if self.is_plain() => scaled,
            None => scaled.with_rows(self.locate(samples.rows())?),
        })
    }

    pub fn is_plain(&self) -> bool {
        self.signals.is_empty()
    }

    /// The coordinates of a centre.
    pub fn coordinates(&self) -> usize {
        if let TermShape::Projection(rank) = self.shape {
            rank
        } else {
            self.features.len()
        }
    }

    /// Each feature's signal, and the coefficients of its warp. Warps are coarser than effects.
    pub fn warps(&self) -> impl Iterator<Item = (&Signal, usize)> {
        let most = WARP_COEFFICIENTS;
        self.features.iter().map(move |&index| {
            let signal = &self.signals[index];
            (
                signal,
                signal
                    .coefficients()
                    .min(if signal.is_number() { most } else { usize::MAX }),
            )
        })
    }

    /// Whether a feature is the first of its signal.
    pub fn is_first(&self, feature: usize) -> bool {
        feature == 0 || self.features[feature - 1] != self.features[feature]
    }

    /// Coded rows as [positions](Signal::position) in each signal's table.
    fn locate(&self, rows: &Rows<'_>) -> Result<Rows<'static>> {
        let columns = self.signals.last().map_or(1, |last| last.column + 1);
        let mut positions = vec![0.0; rows.len() * columns];
        let each = positions
            .par_chunks_mut(columns)
            .enumerate()
            .with_min_len(4096);
        each.for_each_init(
            || vec![0.0; rows.features()],
            |dense, (row, out)| {
                let values = match rows.row(row) {
                    Row::Dense(values) => values,
                    sparse => {
                        sparse.write_to(dense);
                        dense
                    }
                };
                for signal in &self.signals {
                    out[signal.column] = signal.position(values[signal.input]);
                }
            },
        );
        Ok(Rows::dense(rows.len(), columns, positions)?)
    }
}

/// What the targets are divided by: under stages, several targets each by their own spread.
pub fn units(samples: &Samples<'_>, plan: &Plan) -> Vec<f64> {
    let several = plan.learns_stages() && samples.classes().is_none() && samples.outputs() > 1;
    if several {
        spreads(samples)
    } else {
        Vec::new()
    }
}

/// Cuts a buffer into consecutive runs of these lengths.
pub fn runs<T>(mut all: &[T], lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = &[T]> {
    lengths.map_while(move |length| all.split_off(..length))
}

/// [`runs`] that can be written to.
pub fn runs_mut<T>(
    mut all: &mut [T],
    lengths: impl Iterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    lengths.map_while(move |length| all.split_off_mut(..length))
}
