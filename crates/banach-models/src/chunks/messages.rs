//! What passes between the driver and the chunks.

use banach_kernels::{Kernel, Rows};
use banach_optim::{Observer, Query};
use faer::MatRef;
use serde::{Deserialize, Serialize};

use super::Cache;
use super::sample::{self, Errand, Outcome};
use super::sweep::{self, Peak, Pick, Picked, Sweep};
use crate::Expansion;
use crate::free::add;
use crate::free::remote::{Found, Probes, Round, Share};
use crate::train::{Samples, Settings, TrainError};

/// What the driver wants to know of the rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub(super) settings: Settings,
    pub(super) question: Question,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Question {
    Count,
    /// Work on a sample that has each row with this chance.
    Sample(f64, Errand),
    /// The calibration of a model, on such a sample of its scores.
    Sharpness(f64, Terms),
    /// A sum for the exact solve on these terms.
    Weights(Terms, Query),
    Loss(Terms),
    Round(Round),
    Centres(Pick),
    Sweep(Sweep),
}

/// The answer of some chunks. The default is that of no rows, which an empty chunk gives.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply(pub(super) Answer);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) enum Answer {
    #[default]
    Nothing,
    Count(Count),
    Totals(Vec<f64>),
    Share(Share),
    Samples(Vec<Samples<'static>>),
    Centres(Vec<Picked>),
    Peaks(Vec<Peak>),
    Outcome(Box<Outcome>),
    Found(Box<Found>),
    Probes(Probes),
}

/// The size of the rows.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Count {
    pub rows: usize,
    /// The values that are stored, which is fewer than all in sparse rows.
    pub values: usize,
    pub features: usize,
    pub outputs: usize,
    pub classes: Option<usize>,
}

/// An [`Expansion`] without its layouts for evaluation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    kernels: Vec<Kernel>,
    centres: Rows<'static>,
    feature_scales: Option<Vec<f64>>,
    /// One term after another.
    weights: Vec<f64>,
    bias: Vec<f64>,
}

impl Terms {
    pub fn new(model: &Expansion) -> Self {
        let weights = model.weights().row_iter();
        Self {
            kernels: model.kernels().to_vec(),
            centres: model.centres().clone(),
            feature_scales: model.feature_scales().map(<[f64]>::to_vec),
            weights: weights.flat_map(|row| row.iter().copied()).collect(),
            bias: model.bias().to_vec(),
        }
    }

    pub fn expansion(&self) -> Result<Expansion, TrainError> {
        let (terms, outputs) = (self.kernels.len(), self.bias.len());
        Ok(Expansion::new(
            self.kernels.clone(),
            self.centres.clone(),
            self.feature_scales.clone(),
            MatRef::from_row_major_slice(&self.weights, terms, outputs).to_owned(),
            self.bias.clone(),
        )?)
    }
}

impl Request {
    /// The answer of the chunk with this `number`, which like its `cache` no other may share. Its
    /// rows must come from [`Plan::samples`](super::Plan::samples).
    pub fn answer(
        &self,
        number: usize,
        chunk: &Samples<'_>,
        cache: &Cache,
    ) -> Result<Reply, TrainError> {
        let settings = &self.settings;
        let draw = |chance| chunk.select(&sample::draw(chunk.len(), chance, settings.seed, number));
        Ok(Reply(match &self.question {
            _ if chunk.is_empty() => Answer::Nothing,
            Question::Count => Answer::Count(Count {
                rows: chunk.len(),
                values: chunk.rows().values().len(),
                features: chunk.rows().features(),
                outputs: chunk.outputs(),
                classes: chunk.classes(),
            }),
            Question::Sample(chance, _) => Answer::Samples(vec![draw(*chance)]),
            Question::Sharpness(chance, terms) => {
                Answer::Samples(sample::scored(&draw(*chance), &terms.expansion()?)?)
            }
            Question::Weights(terms, query) => {
                Answer::Totals(cache.sum(chunk, (terms, query), settings)?)
            }
            Question::Loss(terms) => {
                let scores = terms.expansion()?.scores(chunk.rows())?;
                let loss = settings.build_loss();
                let problem = chunk.problem(&*loss, settings.bias)?;
                Answer::Totals(vec![problem.total_loss(scores.as_ref())])
            }
            Question::Round(round) => Answer::Share(round.answer(chunk, settings)?),
            Question::Centres(pick) | Question::Sweep(Sweep { pick, .. }) => {
                Answer::Centres(vec![pick.among(number, chunk.rows())])
            }
        }))
    }

    /// If the answers are candidates that every chunk must meet, the number of blocks to merge them
    /// into. Any other number gives the same conclusion.
    pub fn blocks(&self) -> Option<usize> {
        match &self.question {
            Question::Sweep(sweep) => Some(sweep.blocks),
            _ => None,
        }
    }

    /// One chunk's share of η at each candidate of a block.
    pub fn meet(&self, chunk: &Samples<'_>, block: &Reply) -> Result<Reply, TrainError> {
        Ok(Reply(match (&self.question, &block.0) {
            (Question::Sweep(sweep), Answer::Centres(block)) => {
                Answer::Totals(sweep.meet(chunk, block, &self.settings)?)
            }
            (Question::Sweep(_), Answer::Nothing) => Answer::Nothing,
            _ => return Err(out_of_turn()),
        }))
    }

    /// The highest candidates of a block, given the `sum` of its meetings with all chunks.
    pub fn rank(&self, block: &Reply, sum: &Reply) -> Result<Reply, TrainError> {
        Ok(Reply(match (&self.question, &block.0, &sum.0) {
            (Question::Sweep(sweep), Answer::Centres(block), Answer::Totals(eta)) => {
                Answer::Peaks(sweep.rank(block, eta))
            }
            (Question::Sweep(_), Answer::Nothing, _) => Answer::Nothing,
            _ => return Err(out_of_turn()),
        }))
    }

    /// What the driver needs of the merged answers. Where those are a sample of the rows, this is a
    /// whole search, which reports to the observer.
    pub fn conclude(&self, merged: Reply, observer: &dyn Observer) -> Result<Reply, TrainError> {
        Ok(Reply(match (&self.question, merged.0) {
            (Question::Sample(_, errand), Answer::Samples(draws)) => {
                errand.run(&sample::assemble(draws)?, &self.settings, observer)?
            }
            (Question::Sharpness(..), Answer::Samples(draws)) => {
                Answer::Totals(vec![sample::sharpness(&sample::assemble(draws)?)])
            }
            (_, answer) => answer,
        }))
    }
}

impl Reply {
    /// The answer of this reply's chunks followed by the other's.
    pub fn merge(self, other: Self) -> Result<Self, TrainError> {
        fn joined<T>(mut first: Vec<T>, second: Vec<T>) -> Vec<T> {
            first.extend(second);
            first
        }
        let shape = |count: &Count| (count.features, count.outputs, count.classes);
        Ok(Self(match (self.0, other.0) {
            (Answer::Nothing, only) | (only, Answer::Nothing) => only,
            (Answer::Count(a), Answer::Count(b)) if shape(&a) != shape(&b) => {
                let cause = "the chunks differ in their features, outputs or classes";
                return Err(TrainError::Data(cause.into()));
            }
            (Answer::Count(a), Answer::Count(b)) => Answer::Count(Count {
                rows: a.rows + b.rows,
                values: a.values + b.values,
                ..a
            }),
            (Answer::Totals(mut a), Answer::Totals(b)) => {
                add(&mut a, &b);
                Answer::Totals(a)
            }
            (Answer::Share(a), Answer::Share(b)) => Answer::Share(a.plus(b)),
            (Answer::Samples(a), Answer::Samples(b)) => Answer::Samples(joined(a, b)),
            (Answer::Centres(a), Answer::Centres(b)) => Answer::Centres(joined(a, b)),
            (Answer::Peaks(a), Answer::Peaks(b)) => Answer::Peaks(sweep::highest(joined(a, b))),
            _ => return Err(out_of_turn()),
        }))
    }
}

pub(crate) fn out_of_turn() -> TrainError {
    TrainError::Data("a reply does not belong to its request".into())
}
