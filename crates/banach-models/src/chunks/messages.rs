//! What passes between the driver and the chunks.

use banach_optim::Query;
use serde::{Deserialize, Serialize};

use super::draw::Draw;
use super::sweep::{self, Peak, Pick, Picked, Sweep};
use crate::error::{Error, Result};
use crate::free::passes::Gradient;
use crate::free::{Choice, Draft, Leg};
use crate::local::Function;
use crate::local::weights::add;
use crate::model::{Head, Metrics, Preprocessing};
use crate::plan::{Plan, Trained};
use crate::review::Review;
use crate::validation::Samples;

/// What the driver wants to know of the rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub(super) plan: Plan,
    /// What the chunks' rows go through first, if anything.
    pub(super) encoders: Option<Preprocessing>,
    pub(super) question: Question,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Question {
    Sample(Draw, Errand),
    /// A sum for the exact solve on these terms.
    Weights(Function, Query),
    Loss(Function),
    /// A model's η and its gradient, at the terms of a draft.
    Peaks(Function, Box<Draft>),
    Centres(Pick),
    Sweep(Sweep),
}

/// The answer of some chunks. The default is that of no rows, which an empty chunk gives.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply(pub(super) Answer);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) enum Answer {
    #[default]
    Nothing,
    Totals(Vec<f64>),
    Gradient(Gradient),
    Samples(Vec<Samples<'static>>),
    Centres(Vec<Picked>),
    Peaks(Vec<Peak>),
    Trained(Box<Trained>),
    Choice(Box<Choice>),
    Draft(Draft),
    Finished(Box<Finished>),
}

/// A reviewed fit, and what its scores on the sample say.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finished {
    pub trained: Trained,
    pub head: Head,
    pub score_ranges: Vec<f32>,
    pub train: Metrics,
}

/// What to do with a sample, on any one machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Errand {
    /// Hands the sample itself to the driver.
    Gather,
    /// A whole fit.
    Fit,
    /// The search for free centres, for a fit of this many rows.
    Search(usize),
    Descend(Box<Draft>, Leg),
    /// Starts for a search for the peaks of this model's |η|.
    Probes(Box<Draft>),
    /// The review of a fit, or with none, of the sample's own.
    Finish(Box<(Review, Option<Trained>)>),
}

impl Reply {
    /// The answer of this reply's chunks followed by the other's.
    pub fn merge(self, other: Self) -> Result<Self> {
        fn joined<T>(mut first: Vec<T>, second: Vec<T>) -> Vec<T> {
            first.extend(second);
            first
        }
        Ok(Self(match (self.0, other.0) {
            (Answer::Nothing, only) | (only, Answer::Nothing) => only,
            (Answer::Totals(mut a), Answer::Totals(b)) => {
                add(&mut a, &b);
                Answer::Totals(a)
            }
            (Answer::Gradient(a), Answer::Gradient(b)) => Answer::Gradient(a.plus(&b)),
            (Answer::Samples(a), Answer::Samples(b)) => Answer::Samples(joined(a, b)),
            (Answer::Centres(a), Answer::Centres(b)) => Answer::Centres(joined(a, b)),
            (Answer::Peaks(a), Answer::Peaks(b)) => Answer::Peaks(sweep::highest(joined(a, b))),
            _ => return Err(out_of_turn()),
        }))
    }
}

pub(super) fn out_of_turn() -> Error {
    Error::Data("a reply does not belong to its request".into())
}
