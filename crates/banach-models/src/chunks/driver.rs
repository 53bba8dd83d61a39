//! The driver's side of the conversation.

use std::time::Instant;

use banach_optim::{Observer, Query, RowSums, SolveError};

use super::Chunks;
use super::draw::Draw;
use super::messages::{Answer, Errand, Question, Request, out_of_turn};
use crate::error::Result;
use crate::local::Function;
use crate::local::weights::{self, Solved};
use crate::model::Preprocessing;
use crate::plan::Plan;

/// A sample has this many rows, or this share of all if that is more.
pub(super) const SAMPLE_ROWS: (f64, f64) = (100_000.0, 0.125);
/// It has at most one value for this many bytes of the memory limit, within these bounds.
const BYTES_A_VALUE: f64 = 48.0;
const SAMPLE_VALUES: (f64, f64) = (2e5, 2e7);

/// The size of the rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Count {
    pub rows: usize,
    /// The values that are stored, which is fewer than all in sparse rows.
    pub values: usize,
    pub features: usize,
    pub outputs: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Driver<'a> {
    chunks: &'a dyn Chunks,
    pub plan: &'a Plan,
    pub count: Count,
    pub observer: &'a dyn Observer,
    /// What turns the chunks' coded rows into the features that the plan takes, if anything must.
    pub encoders: Option<&'a Preprocessing>,
    started: Instant,
}

impl<'a> Driver<'a> {
    pub fn new(
        chunks: &'a dyn Chunks,
        plan: &'a Plan,
        count: Count,
        observer: &'a dyn Observer,
    ) -> Self {
        Self {
            chunks,
            plan,
            count,
            observer,
            encoders: None,
            started: Instant::now(),
        }
    }

    /// The same conversation under another plan.
    pub fn under(&self, plan: &'a Plan) -> Self {
        Self { plan, ..*self }
    }

    /// The largest sample that one machine works on.
    pub fn sample(&self) -> Draw {
        let rows = self.count.rows as f64;
        let values = self.count.values as f64 + rows * self.count.outputs as f64;
        let room =
            (self.plan.memory as f64 / BYTES_A_VALUE).clamp(SAMPLE_VALUES.0, SAMPLE_VALUES.1);
        Draw::of((SAMPLE_ROWS.0 / rows).max(SAMPLE_ROWS.1).min(room / values))
    }

    pub fn ask(&self, question: Question) -> Result<Answer> {
        Ok(self.chunks.ask(&self.request(question))?.0)
    }

    fn request(&self, question: Question) -> Request {
        let limit = self.plan.time_limit;
        let plan = Plan {
            // Only the work on a sample starts from it.
            warm_start: (self.plan.warm_start.clone())
                .filter(|_| matches!(question, Question::Sample(..))),
            time_limit: limit.map(|limit| limit.saturating_sub(self.started.elapsed())),
            ..self.plan.clone()
        };
        Request {
            plan,
            encoders: self.encoders.cloned(),
            question,
        }
    }

    /// Runs an errand on a sample: on a worker, or here if it has to measure a model's bytes.
    pub fn on_sample(&self, sample: Draw, errand: Errand) -> Result<Answer> {
        if self.plan.size.is_none() {
            return self.ask(Question::Sample(sample, errand));
        }
        let request = self.request(Question::Sample(sample, Errand::Gather));
        match self.chunks.ask(&request)?.0 {
            Answer::Samples(all) if all.len() == 1 => {
                errand.run(&all[0], &request.plan, self.observer)
            }
            _ => Err(out_of_turn()),
        }
    }

    /// The best weights for a model's atoms on all rows, or the model as it stands after a stop.
    pub fn solve(&self, start: &Function, lambda: f64) -> Result<Solved<Function>> {
        let sums = self.sums_over(start, self.observer);
        weights::solve_streamed(&sums, start, lambda, self.plan, self.observer).or_else(|error| {
            let status = self.observer.stop().ok_or(error)?;
            match self.ask(Question::Loss(start.clone()))? {
                Answer::Totals(loss) if loss.len() == 1 => {
                    Ok(Solved::unproved(start, loss[0], lambda, self.plan, status))
                }
                _ => Err(out_of_turn()),
            }
        })
    }

    /// The chunks' sums over the terms of a model, which fail once `until` stops.
    pub fn sums_over(&self, model: &Function, until: &'a dyn Observer) -> impl RowSums + use<'a> {
        SumsOver(*self, model.clone(), until)
    }
}

struct SumsOver<'a>(Driver<'a>, Function, &'a dyn Observer);

impl RowSums for SumsOver<'_> {
    fn sum(&self, query: &Query) -> Result<Vec<f64>, SolveError> {
        if self.2.stop().is_some() {
            return Err(SolveError::Source("the solve was stopped".into()));
        }
        let answer = self.0.ask(Question::Weights(self.1.clone(), query.clone()));
        let totals = answer.and_then(|answer| match answer {
            Answer::Totals(totals) => Ok(totals),
            _ => Err(out_of_turn()),
        });
        totals.map_err(|error| SolveError::Source(error.to_string()))
    }
}
