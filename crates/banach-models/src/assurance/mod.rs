//! Learns what a model needs to answer for itself: a typical row and each input's importance, a
//! threshold, intervals, and a measure of novelty. Every row counts once, whatever its weight.

mod clusters;
mod importance;
mod links;
mod noise;
mod novelty;
mod sample;
#[cfg(test)]
mod tests;
mod threshold;

pub use threshold::Aim;

use faer::{Mat, MatRef};

use crate::error::Result;
use crate::model::{Head, HeldOut, Model, Preprocessing, Threshold};
use crate::table::Schema;
use crate::validation::{Samples, Validation};
use sample::{Sample, some};

/// The rows that are looked at for importance and novelty, and for intervals.
const MOST_ROWS: usize = 2000;
const MOST_ERRORS: usize = 10_000;
/// The most inputs that intervals and novelty watch.
const MOST_WATCHED: usize = 100;

/// The rows of a fit, as its trainer saw them.
#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    pub training: &'a Samples<'a>,
    /// Folds of them, with their out-of-fold scores.
    pub held_out: Option<(&'a Validation, MatRef<'a, f64>)>,
    /// The encoders that they went through, unless they are still coded.
    pub encoded_by: Option<&'a Preprocessing>,
}

/// Completes the model's head, as far as the rows allow. Under a threshold, its held-out score becomes
/// that of the labels which it then gives.
pub(crate) fn complete(model: &mut Model, rows: Evidence<'_>, aim: &Aim) -> Result<()> {
    model.head = head(model, rows, aim)?;
    if let (Some(cut), Some((validation, scores))) = (model.head.threshold, rows.held_out)
        && let leads = Mat::from_fn(scores.nrows(), 1, |row, _| scores[(row, 0)] - cut.score)
        && let (Some(old), Some(new)) = (
            &mut model.report.held_out,
            validation.assess(leads.as_ref()),
        )
    {
        *old = HeldOut {
            linear_score: old.linear_score,
            ..new.held_out
        };
    }
    Ok(())
}

fn head(model: &Model, rows: Evidence<'_>, aim: &Aim) -> Result<Head> {
    let (training, mut bare) = (rows.training, model.head().clone());
    let coded = |of: &Samples<'_>, chosen: &[usize]| {
        Sample::new(of.rows().select(chosen.iter().copied()), rows.encoded_by)
    };
    let chosen = some(training, training.weighted_rows(), MOST_ROWS);
    let sample = coded(training, &chosen)?;
    if aim.sets_threshold() {
        let scores = model.scores_of(&sample.0)?;
        let trained = chosen
            .iter()
            .map(|&row| training.label(row))
            .zip(scores.col(0).iter().copied());
        bare.threshold = Some(threshold::learn(model, rows.held_out, trained, aim)?);
    }
    let influences = importance::learn(model, &sample)?;
    let watched = importance::leading(model, &influences, MOST_WATCHED);
    let mut head = bare.clone();
    head.influences = Some(influences);

    let validation = rows.held_out.map(|(validation, _)| validation);
    let (known, fresh) = novelty::split(training, validation);
    let fresh = coded(validation.map_or(training, |own| &own.held_out), &fresh)?;
    head.novelty = novelty::learn(model, &watched, &coded(training, &known)?, &fresh);
    if let (Some((Validation { held_out, .. }, scores)), None) = (rows.held_out, model.classes()) {
        let chosen = some(held_out, held_out.weighted_rows(), MOST_ERRORS);
        let (sample, targets) = (coded(held_out, &chosen)?, held_out.outputs());
        let intervals = |target| {
            let pair = |&row: &usize| {
                (
                    scores[(row, target)],
                    held_out.targets()[row * targets + target],
                )
            };
            noise::learn(model.schema(), &watched, &sample, chosen.iter().map(pair))
        };
        head.intervals = (0..targets).map(intervals).collect();
    }
    // Values near the ends of the floats' range can overflow on the way.
    Ok(if head.suits(model.schema()) {
        head
    } else {
        bare
    })
}

/// The most bytes that a model may take, and how to count them.
pub(crate) type Size = (usize, fn(&Model) -> usize);

/// What a budget keeps for the head. A threshold is always paid for, and the rest of the head where
/// it takes about a tenth at most.
pub(crate) fn bytes_for_head(bytes: usize, schema: &Schema, aim: &Aim) -> usize {
    let influences = 12 * (schema.inputs + 1);
    let cells = |input| {
        schema
            .categories
            .get(&input)
            .map_or(2, |labels| labels.len().min(15) + 1)
    };
    let novelty = 160
        + (0..schema.inputs.min(MOST_WATCHED))
            .map(|input| 24 + 16 * cells(input))
            .sum::<usize>();
    let intervals = schema
        .classes
        .as_ref()
        .map_or(350 * schema.outputs(), |_| 0);
    let shares = [
        influences + intervals + novelty,
        influences + intervals,
        influences,
    ];
    let rest = shares.into_iter().find(|&share| share <= bytes / 10);
    let threshold = usize::from(aim.sets_threshold()) * size_of::<Threshold>();
    rest.unwrap_or(0) + threshold
}

/// Leaves out parts of the head until the model fits.
pub(crate) fn trim(model: &mut Model, size: Option<Size>) {
    let omissions: [fn(&mut Head); 3] = [
        |head| head.novelty = None,
        |head| head.intervals.clear(),
        |head| head.influences = None,
    ];
    for omit in omissions {
        if size.is_none_or(|(bytes, measure)| measure(model) <= bytes) {
            return;
        }
        omit(&mut model.head);
    }
}
