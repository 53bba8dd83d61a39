//! The chunks' side of the conversation.

use banach_optim::{Observer, TimeLimit};
use fastrand::Rng;

use super::cache::Cache;
use super::messages::{Answer, Errand, Finished, Question, Reply, Request, out_of_turn};
use super::sweep::Sweep;
use crate::algebra::ranges;
use crate::error::Result;
use crate::free::{self, Draft, PROBES, Trainer, passes};
use crate::local::selection::residuals;
use crate::local::weights::Atoms;
use crate::plan::{Budget, Plan, Trained};
use crate::review::Review;
use crate::train;
use crate::validation::Samples;

/// The share of a time limit that the search on a sample may take.
const SAMPLE_SHARE: f64 = 0.6;
/// A search that chooses the size takes as many steps as on all rows, up to this many times its own.
/// With fewer, it would find no use for terms that all rows can afford.
const MOST_EFFORT: f64 = 4.0;

impl Request {
    /// The answer of the chunk with this `number`, which like its `cache` no other may share. Its
    /// rows must come from [`TablePlan::samples`](super::TablePlan::samples).
    pub fn answer(&self, number: usize, chunk: &Samples<'_>, cache: &Cache) -> Result<Reply> {
        let plan = &self.plan;
        let encode = |columns| chunk.in_units(&[]).encoded(columns);
        let encoded = self.encoders.as_ref().map(encode).transpose()?;
        let chunk = encoded.as_ref().unwrap_or(chunk);
        Ok(Reply(match &self.question {
            _ if chunk.is_empty() => Answer::Nothing,
            Question::Sample(draw, _) => Answer::Samples(vec![chunk.select(&draw.rows(
                chunk.len(),
                plan.seed,
                number,
            ))]),
            Question::Weights(terms, query) => {
                Answer::Totals(cache.sum(&chunk.in_units(&terms.units), (terms, query), plan)?)
            }
            Question::Loss(terms) => {
                let (scores, chunk) = (terms.scores(chunk.rows())?, chunk.in_units(&terms.units));
                let loss = plan.build_loss();
                let problem = chunk.problem(&*loss, plan.bias)?;
                Answer::Totals(vec![problem.total_loss(scores.as_ref())])
            }
            Question::Peaks(model, probes) => {
                let (scores, chunk) = (model.scores(chunk.rows())?, &probes.layout.prepare(chunk)?);
                let rows = (chunk, &Vec::from_iter(0..chunk.len())[..]);
                let dual = residuals(rows, scores.as_ref(), &*plan.build_loss()).0;
                Answer::Gradient(passes::dual_gradient(probes, rows, dual.as_ref()))
            }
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
    pub fn meet(&self, chunk: &Samples<'_>, block: &Reply) -> Result<Reply> {
        Ok(Reply(match (&self.question, &block.0) {
            (Question::Sweep(sweep), Answer::Centres(block)) => {
                Answer::Totals(sweep.meet(chunk, block, &self.plan)?)
            }
            (Question::Sweep(_), Answer::Nothing) => Answer::Nothing,
            _ => return Err(out_of_turn()),
        }))
    }

    /// The highest candidates of a block, given the `sum` of its meetings with all chunks.
    pub fn rank(&self, block: &Reply, sum: &Reply) -> Result<Reply> {
        Ok(Reply(match (&self.question, &block.0, &sum.0) {
            (Question::Sweep(sweep), Answer::Centres(block), Answer::Totals(eta)) => {
                Answer::Peaks(sweep.rank(block, eta))
            }
            (Question::Sweep(_), Answer::Nothing, _) => Answer::Nothing,
            _ => return Err(out_of_turn()),
        }))
    }

    /// What the driver needs of the merged answers. Where those are a sample of the rows, this is a
    /// whole search, which reports to the observer and chooses on any `validation` rows.
    pub fn conclude(
        &self,
        merged: Reply,
        validation: Option<&Samples<'_>>,
        observer: &dyn Observer,
    ) -> Result<Reply> {
        let (errand, draws) = match (&self.question, merged.0) {
            (Question::Sample(_, errand), Answer::Samples(draws)) => (errand, draws),
            (_, answer) => return Ok(Reply(answer)),
        };
        let mut sample = Samples::joined(&draws)?;
        drop(draws);
        if !matches!(errand, Errand::Descend(..) | Errand::Probes(_)) {
            sample = sample.arranged();
            if let Some(rows) = validation {
                sample = sample.with_validation(rows.clone().into_owned())?;
            }
        }
        errand.run(&sample, &self.plan, observer).map(Reply)
    }
}

impl Errand {
    pub(super) fn run(
        &self,
        sample: &Samples<'_>,
        plan: &Plan,
        observer: &dyn Observer,
    ) -> Result<Answer> {
        Ok(match self {
            Self::Gather => Answer::Samples(vec![sample.clone().into_owned()]),
            Self::Fit => Answer::Trained(Box::new(train::fit(sample, plan, observer)?)),
            Self::Search(rows) => {
                // The loss is a sum, so a share of the rows is balanced by the same share of λ.
                let share = sample.len() as f64 / *rows as f64;
                let plan = Plan {
                    lambda: plan.lambda.times(share),
                    ..plan.clone()
                };
                let limit = plan.time_limit.map(|limit| limit.mul_f64(SAMPLE_SHARE));
                let observer = TimeLimit::new(observer, limit);
                let mut trainer = Trainer::new(sample, &plan, &observer)?;
                if !matches!(plan.budget, Budget::Best(_)) {
                    trainer.effort = share.recip().sqrt().min(MOST_EFFORT);
                }
                Answer::Choice(Box::new(free::choose(&trainer)?))
            }
            Self::Descend(draft, leg) => {
                let mut draft = Draft::clone(draft);
                leg.run(&mut draft, sample, plan, observer)?;
                Answer::Draft(draft)
            }
            Self::Probes(model) => {
                let trainer = Trainer::new(sample, plan, &())?.reading_as(model)?;
                Answer::Draft(trainer.probes(model, PROBES, &mut Rng::with_seed(plan.seed))?)
            }
            Self::Finish(work) => {
                let observer = &TimeLimit::new(observer, plan.time_limit);
                let trained =
                    (work.1.clone()).map_or_else(|| train::fit(sample, plan, observer), Ok)?;
                Answer::Finished(Box::new(finish(&work.0, sample, plan, trained, observer)?))
            }
        })
    }
}

fn finish(
    review: &Review,
    sample: &Samples<'_>,
    plan: &Plan,
    trained: Trained,
    observer: &dyn Observer,
) -> Result<Finished> {
    let (trained, head) = review.apply(sample, plan, trained, observer)?;
    let scores = review.scores(plan, &trained, sample.rows())?;
    let model = review.model(trained.clone(), head.clone())?;
    Ok(Finished {
        trained,
        head,
        score_ranges: ranges(scores.as_ref()),
        train: model.metrics(scores.as_ref(), &sample.truth())?,
    })
}
