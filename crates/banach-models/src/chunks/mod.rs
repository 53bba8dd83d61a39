//! Fits on rows that stay where they are, in chunks on disk or on other machines.
//!
//! Each chunk takes a [`Tally`]. Their sum is the [`Census`], which gives every machine the same
//! [`TablePlan`]. The driver, [`TablePlan::fit`], then sends out [`Request`]s and gets back
//! [`Reply`]s, whose sizes depend on the model alone, but for the few with the scores of a bounded
//! sample of held-out rows. [`Chunks`] carries them, and is all that a cluster has to provide.

mod cache;
mod data;
mod draw;
mod driver;
mod free;
mod messages;
mod sweep;
#[cfg(test)]
pub(crate) mod tests;
mod worker;

use banach_optim::{Observer, Penalty, TimeLimit};

pub use crate::plan::{Census, TablePlan, Tally};
pub use cache::Cache;
pub(crate) use draw::Draw;
pub(crate) use driver::Count;
pub(crate) use messages::Finished;
pub use messages::{Reply, Request};

use crate::error::{Error, Result};
use crate::local::Function;
use crate::local::weights::Solved;
use crate::plan::{Centres, Lambda, Method, Plan, Solver, Trained};
use crate::review::Review;
use crate::train::search_limit;
use driver::Driver;
use messages::{Answer, Errand, Question, out_of_turn};

/// Rows that are held in chunks, anywhere.
pub trait Chunks {
    /// Every chunk's [`Request::answer`], merged in order and handed to [`Request::conclude`].
    ///
    /// If the request has [`Request::blocks`], the answers are merged into that many blocks instead.
    /// Every chunk must [`Request::meet`] each block, and the block's [`Request::rank`] takes the
    /// sum. The ranks are then merged and concluded.
    ///
    /// Only the conclusion need reach the driver's machine. Any step may be repeated.
    fn ask(&self, request: &Request) -> Result<Reply>;
}

/// Fits the chunks and reviews the fit. What the plan leaves to validation is chosen on a sample.
pub(crate) fn fit(
    chunks: &dyn Chunks,
    (plan, count): (&Plan, Count),
    review: &Review,
    observer: &dyn Observer,
) -> Result<Finished> {
    let observer = &TimeLimit::new(observer, plan.time_limit);
    let driver = &Driver::new(chunks, plan, count, observer);
    let errand = |trained| Errand::Finish(Box::new((review.clone(), trained)));
    let mut sample = driver.sample();
    let answer = if sample.chance == 1.0 {
        driver.on_sample(sample, errand(None))?
    } else {
        let trained;
        (trained, sample) = train(driver)?;
        driver.ask(Question::Sample(sample, errand(Some(trained))))?
    };
    let Answer::Finished(mut finished) = answer else {
        return Err(out_of_turn());
    };
    if sample.chance < 1.0 && finished.trained.plan.kernels.are_linear() {
        finished.trained = on_all_rows(driver, review, finished.trained, sample)?;
    }
    Ok(*finished)
}

/// The fit of more rows than a sample holds, and the sample that its choices were made on.
fn train(driver: &Driver<'_>) -> Result<(Trained, Draw)> {
    match (obstacle(driver.plan), driver.plan.centres) {
        (None, Centres::Data) => data::fit(driver),
        (None, _) => free::fit(driver, &search_limit(driver.plan, driver.observer)),
        (Some(obstacle), _) => Err(Error::Refused(format!(
            "{obstacle} needs all rows on one machine, and {} are too many to gather",
            driver.count.rows
        ))),
    }
}

/// The linear model that the review preferred on the sample, with the weights that all rows give it.
fn on_all_rows(
    driver: &Driver<'_>,
    review: &Review,
    linear: Trained,
    sample: Draw,
) -> Result<Trained> {
    let encoders = driver.plan.inputs.as_ref().map(|_| &review.columns);
    let mut driver = driver.under(&linear.plan);
    driver.encoders = encoders;
    // λ must keep down the noise in η, which grows as the root of the rows.
    let lambda = linear.lambda / sample.chance.sqrt();
    let solved = driver.solve(&Function::from(linear.expansion.clone()), lambda)?;
    let solved = Solved {
        expansion: solved.expansion.terms,
        kept: solved.kept,
        certificate: solved.certificate,
        dual: None,
    };
    let mut trained = solved.report(lambda, &linear.plan, None, None);
    trained.assessment = linear.assessment;
    Ok(trained)
}

/// The setting, if any, that cannot be solved from sums over rows.
pub(crate) fn obstacle(plan: &Plan) -> Option<&'static str> {
    let obstacles = [
        (plan.loss.is_piecewise_linear(), "a piecewise-linear loss"),
        (plan.penalty != Penalty::L1, "a penalty other than l1"),
        (plan.lambda == Lambda::Given(0.0), "lambda 0"),
        (plan.solver != Solver::Auto, "this solver"),
        (plan.kernels.are_linear(), "the linear kernel"),
        (plan.kernels.are_hinges(), "the spline"),
        (plan.centres == Centres::Grid, "a grid of centres"),
        (
            plan.method == Method::Greedy,
            "a budget of centres on the data",
        ),
    ];
    obstacles
        .into_iter()
        .find_map(|(holds, name)| holds.then_some(name))
}
