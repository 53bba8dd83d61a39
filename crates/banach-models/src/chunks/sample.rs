//! Work that needs some rows in one place: a random sample of bounded size, on any one machine.

use banach_kernels::Rows;
use banach_optim::{Certificate, Observer};
use faer::MatRef;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::{Answer, Fit, Terms};
use crate::Expansion;
use crate::calibration;
use crate::free::gather;
use crate::free::remote::{self, Probes};
use crate::train::{self, HeldOut, Samples, Scope, Settings, TrainError, Trained};

/// What to do with a sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Errand {
    /// A whole fit, from these terms if any.
    Fit(Option<Terms>),
    /// The search for free centres, from these terms if any, for a fit of this many rows.
    Search(Option<Terms>, usize),
    /// Starts for a search for the peaks of this model's |η|.
    Probes(Probes),
}

impl Errand {
    pub(super) fn run(
        &self,
        sample: &Samples<'_>,
        settings: &Settings,
        observer: &dyn Observer,
    ) -> Result<Answer, TrainError> {
        let from = |start: &Option<Terms>| -> Result<Settings, TrainError> {
            Ok(Settings {
                warm_start: start.as_ref().map(Terms::expansion).transpose()?,
                ..settings.clone()
            })
        };
        Ok(match self {
            Self::Fit(start) => {
                let trained = train::train(sample, &from(start)?, observer)?;
                Answer::Outcome(Box::new(Outcome::new(trained, sample)))
            }
            Self::Search(start, rows) => {
                let found = remote::search(sample, *rows, &from(start)?, observer)?;
                Answer::Found(Box::new(found))
            }
            Self::Probes(model) => Answer::Probes(model.starts(sample, settings)?),
        })
    }
}

/// A [`Trained`] that can travel, with a calibration in place of its held-out scores.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outcome {
    terms: Terms,
    certificate: Certificate,
    scope: Scope,
    lambda: f64,
    settings: Settings,
    held_out: Option<HeldOut>,
    peak_ratio: Option<f64>,
    sharpness: Option<f64>,
}

impl Outcome {
    fn new(trained: Trained, sample: &Samples<'_>) -> Self {
        let held = trained.held_out_scores.as_ref();
        Self {
            terms: Terms::new(&trained.expansion),
            certificate: trained.certificate,
            scope: trained.scope,
            lambda: trained.lambda,
            settings: trained.settings,
            held_out: trained.held_out,
            peak_ratio: trained.peak_ratio,
            sharpness: held.map(|(rows, scores)| {
                calibration::sharpness_on(sample, scores.as_ref(), |row| rows[row])
            }),
        }
    }

    pub(super) fn into_fit(self) -> Result<Fit, TrainError> {
        let trained = Trained {
            expansion: self.terms.expansion()?,
            certificate: self.certificate,
            scope: self.scope,
            lambda: self.lambda,
            settings: self.settings,
            held_out: self.held_out,
            peak_ratio: self.peak_ratio,
            held_out_scores: None,
        };
        Ok(Fit {
            trained,
            sharpness: self.sharpness,
        })
    }
}

/// Each of a chunk's rows with this chance. A chunk that is asked again draws the same.
pub(super) fn draw(rows: usize, chance: f64, seed: u64, chunk: usize) -> Vec<usize> {
    let mut rng =
        Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(!chunk as u64).u64(..));
    (0..rows).filter(|_| rng.f64() < chance).collect()
}

/// The draws as one set of samples.
pub(super) fn assemble(draws: Vec<Samples<'_>>) -> Result<Samples<'static>, TrainError> {
    let features = draws.first().map_or(0, |draw| draw.rows().features());
    let sparse = draws.iter().any(|draw| draw.rows().is_sparse());
    let rows = draws.iter().flat_map(|draw| draw.rows().iter());
    with_answers(gather(rows, features, sparse)?, &draws)
}

/// The rows, with the targets and weights of these draws in turn.
fn with_answers(
    rows: Rows<'static>,
    draws: &[Samples<'_>],
) -> Result<Samples<'static>, TrainError> {
    let samples = if let Some(classes) = draws.first().and_then(Samples::classes) {
        let labels =
            |draw: &Samples<'_>| Vec::from_iter((0..draw.len()).map(|row| draw.label(row)));
        Samples::classification(
            rows,
            &Vec::from_iter(draws.iter().flat_map(labels)),
            classes,
        )?
    } else {
        let targets = Vec::from_iter(draws.iter().flat_map(Samples::targets).copied());
        Samples::regression(rows, targets, draws.first().map_or(0, Samples::outputs))?
    };
    match draws
        .iter()
        .map(Samples::row_weights)
        .collect::<Option<Vec<_>>>()
    {
        Some(weights) => samples.with_row_weights(weights.concat()),
        None => Ok(samples),
    }
}

/// The draw, with the model's scores in place of its features, unless it is empty.
pub(super) fn scored(
    draw: &Samples<'_>,
    model: &Expansion,
) -> Result<Vec<Samples<'static>>, TrainError> {
    if draw.is_empty() {
        return Ok(Vec::new());
    }
    let scores = model.scores(draw.rows())?;
    let values = Vec::from_iter(scores.row_iter().flat_map(|row| row.iter().copied()));
    let rows = Rows::dense(draw.len(), model.outputs(), values)?;
    Ok(vec![with_answers(rows, std::slice::from_ref(draw))?])
}

/// The calibration of rows that were [`scored`].
pub(super) fn sharpness(scored: &Samples<'_>) -> f64 {
    let values = scored.rows().values();
    let scores = MatRef::from_row_major_slice(values, scored.len(), scored.outputs());
    calibration::sharpness_on(scored, scores, |row| row)
}
