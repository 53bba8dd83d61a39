//! The driver's side of the conversation, and which method runs for which settings.

use std::time::Instant;

use banach_optim::{Observer, Penalty, Query, RowSums, SolveError, TimeLimit};

use super::messages::Count;
use super::{Answer, Chunks, Errand, Question, Request, Terms, data, out_of_turn};
use crate::Expansion;
use crate::free::remote;
use crate::train::{Centres, KernelKind, Settings, Solver, TrainError, Trained};

/// A sample has about this many rows at most, and this many stored values.
const SAMPLE_ROWS: f64 = 100_000.0;
const SAMPLE_VALUES: f64 = 2e7;

/// A fit, with the calibration that held-out rows gave it, if there were any.
pub(crate) struct Fit {
    pub trained: Trained,
    pub sharpness: Option<f64>,
}

/// Fits the chunks, and returns the fit with its calibration. The settings mean what they do to
/// [`train`](crate::train::train), and what they leave out is chosen on a sample.
pub(crate) fn train(
    chunks: &dyn Chunks,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<(Trained, f64), TrainError> {
    let observer = &TimeLimit::new(observer, settings.time_limit);
    let driver = Driver::new(chunks, settings)?;
    let Count {
        rows,
        values,
        classes,
        ..
    } = driver.count;
    settings.check(classes.is_some())?;
    let chance = (SAMPLE_ROWS / rows as f64).min(SAMPLE_VALUES / values as f64);
    let Fit { trained, sharpness } = match (obstacle(settings), settings.placement()) {
        (None, Centres::Data) => data::train(&driver, observer)?,
        _ if chance >= 1.0 => driver.fit_sample(chance)?,
        (None, _) => remote::train(&driver, chance, observer)?,
        (Some(obstacle), _) => {
            return Err(TrainError::Refused(format!(
                "{obstacle} needs all rows on one machine, and {rows} are too many to gather"
            )));
        }
    };
    let sharpness = match sharpness {
        _ if classes.is_none() => 1.0,
        Some(sharpness) => sharpness,
        None => {
            let terms = Terms::new(&trained.expansion);
            driver.total(Question::Sharpness(SAMPLE_ROWS / rows as f64, terms))?
        }
    };
    Ok((trained, sharpness))
}

/// The setting, if any, that cannot be solved from sums over rows.
fn obstacle(settings: &Settings) -> Option<&'static str> {
    let budget = settings.terms.is_some() || settings.max_terms.is_some();
    let obstacles = [
        (
            settings.build_loss().tube(1.0).is_some(),
            "a piecewise-linear loss",
        ),
        (settings.penalty != Penalty::L1, "a penalty other than l1"),
        (settings.lambda == Some(0.0), "lambda 0"),
        (settings.solver != Solver::Auto, "this solver"),
        (
            settings.kernels == [KernelKind::Linear],
            "the linear kernel",
        ),
        (settings.placement() == Centres::Grid, "a grid of centres"),
        (
            budget && settings.placement() == Centres::Data,
            "a budget of centres on the data",
        ),
    ];
    obstacles
        .into_iter()
        .find_map(|(holds, name)| holds.then_some(name))
}

#[derive(Clone, Copy)]
pub(crate) struct Driver<'a> {
    chunks: &'a dyn Chunks,
    pub settings: &'a Settings,
    pub count: Count,
    started: Instant,
}

impl<'a> Driver<'a> {
    fn new(chunks: &'a dyn Chunks, settings: &'a Settings) -> Result<Self, TrainError> {
        let started = Instant::now();
        let request = Request {
            settings: settings.clone(),
            question: Question::Count,
        };
        match chunks.ask(&request)?.0 {
            Answer::Count(count) => Ok(Self {
                chunks,
                settings,
                count,
                started,
            }),
            _ => Err(TrainError::Data("the chunks hold no rows".into())),
        }
    }

    /// The same conversation under other settings.
    pub fn under(&self, settings: &'a Settings) -> Self {
        Self { settings, ..*self }
    }

    pub fn ask(&self, question: Question) -> Result<Answer, TrainError> {
        let limit = self.settings.time_limit;
        let settings = Settings {
            warm_start: None,
            time_limit: limit.map(|limit| limit.saturating_sub(self.started.elapsed())),
            ..self.settings.clone()
        };
        Ok(self.chunks.ask(&Request { settings, question })?.0)
    }

    /// The answer to a question that has one number.
    pub fn total(&self, question: Question) -> Result<f64, TrainError> {
        match self.ask(question)? {
            Answer::Totals(totals) if totals.len() == 1 => Ok(totals[0]),
            _ => Err(out_of_turn()),
        }
    }

    pub fn warm_start(&self) -> Option<Terms> {
        self.settings.warm_start.as_ref().map(Terms::new)
    }

    /// The local fit of a sample that has each row with this chance.
    pub(super) fn fit_sample(&self, chance: f64) -> Result<Fit, TrainError> {
        match self.ask(Question::Sample(chance, Errand::Fit(self.warm_start())))? {
            Answer::Outcome(outcome) => outcome.into_fit(),
            _ => Err(out_of_turn()),
        }
    }

    /// The chunks' sums over the terms of a model.
    pub fn sums_over(&self, model: &Expansion) -> impl RowSums + use<'a> {
        SumsOver(*self, Terms::new(model))
    }
}

struct SumsOver<'a>(Driver<'a>, Terms);

impl RowSums for SumsOver<'_> {
    fn sum(&self, query: &Query) -> Result<Vec<f64>, SolveError> {
        let answer = self.0.ask(Question::Weights(self.1.clone(), query.clone()));
        let totals = answer.and_then(|answer| match answer {
            Answer::Totals(totals) => Ok(totals),
            _ => Err(out_of_turn()),
        });
        totals.map_err(|error| SolveError::Source(error.to_string()))
    }
}
