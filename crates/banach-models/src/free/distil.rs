//! Teaching the last model what the folds' models agree on.
//!
//! The mean of several models errs less than any one of them. Points between neighbouring rows,
//! labelled by that mean, hand the gain to a single model of the same size (Buciluă, Caruana and
//! Niculescu-Mizil, 2006). The exact solve that follows sees the real rows alone.

use banach_kernels::Rows;
use faer::Mat;
use fastrand::Rng;

use super::knob;
use super::search::Trial;
use super::trainer::Trainer;
use crate::train::{Samples, TrainError, top_class};

/// Fewer models than this do not agree on enough more than one knows.
const FEWEST_TEACHERS: usize = 4;
/// The points that are made from each row.
const POINTS_A_ROW: usize = 4;
/// A point lies up to half way to the nearest of this many random rows.
const NEIGHBOURS: usize = 20;

/// The training rows followed by points that the trial's models have labelled, where that helps.
pub(super) fn lessons(
    trainer: &Trainer<'_>,
    trial: &Trial,
    rng: &mut Rng,
) -> Result<Option<Samples<'static>>, TrainError> {
    let plain = trainer.settings.lambda.is_some()
        || trainer.frame.sparse
        || trial.recipe.push > 0.0 && knob!("DP", 0.0) == 0.0;
    if plain || trial.drafts.len() < FEWEST_TEACHERS || knob!("D", 1.0) == 0.0 {
        return Ok(None);
    }
    let real = trainer.samples.select(&trainer.rows);
    let (rows, count, outputs) = (real.rows().to_dense(), real.len(), real.outputs());
    let (features, total) = (
        rows.features(),
        count * (1 + knob!("NP", POINTS_A_ROW as f32) as usize),
    );
    let mut values = rows.values().to_vec();
    for row in (count..total).map(|point| point % count) {
        let distance = |other: usize| (rows.row(row).squared_distance(rows.row(other)), other);
        let others =
            (0..knob!("NN", NEIGHBOURS as f32) as usize).map(|_| distance(rng.usize(..count)));
        let nearest = others
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(row, |found| found.1);
        let share = knob!("T", 0.5) as f64 * rng.f64();
        for feature in 0..features {
            let (from, to) = (
                values[row * features + feature],
                values[nearest * features + feature],
            );
            values.push(from + share * (to - from));
        }
    }
    let points = Rows::dense(total, features, values)?;
    let mut scores = Mat::zeros(total, outputs);
    for draft in &trial.drafts {
        scores += draft.expansion()?.scores(&points)?;
    }
    let lessons = if let Some(classes) = real.classes() {
        let blur = knob!("BLUR", 0.0) as f64 * trial.drafts.len() as f64;
        let taught = (count..total).map(|point| top_class(scores.row(point).iter().map(|score| score + blur * (2.0 * rng.f64() - 1.0))));
        let labels = Vec::from_iter((0..count).map(|row| real.label(row)).chain(taught));
        Samples::classification(points, &labels, classes)?
    } else {
        let sums = (count..total).flat_map(|point| scores.row(point).iter());
        let taught = sums.map(|sum| sum / trial.drafts.len() as f64);
        Samples::regression(
            points,
            Vec::from_iter(real.targets().iter().copied().chain(taught)),
            outputs,
        )?
    };
    Ok(Some(match real.row_weights() {
        Some(weights) => lessons.with_row_weights(weights.repeat(total / count))?,
        None => lessons,
    }))
}
