//! Free centres on rows that stay where they are.
//!
//! One machine searches on a random sample of bounded size. The last descent then goes on through
//! one fresh sample after another: each is a fair one however the chunks are sorted, which no chunk
//! itself is. The weights are solved exactly on all rows, by rounds that bring back only sums.

use banach_optim::{Observer, Progress};

use super::draw::Draw;
use super::driver::{Driver, SAMPLE_ROWS};
use super::messages::{Answer, Errand, Question, out_of_turn};
use crate::error::Result;
use crate::free::{Choice, Draft, Leg, Objective, peaks};
use crate::local::Function;
use crate::plan::{Budget, Trained};

/// A search on so many rows for each parameter hardly fits their noise.
const ROWS_A_PARAMETER: f64 = 50.0;
/// The fewest and the most samples that the last descent goes through.
const LEGS: (usize, usize) = (4, 24);
/// The rounds that look for the highest peak of |η|, and the rows among which they start.
const PEAK_ROUNDS: usize = 4;
const PROBE_ROWS: f64 = 20_000.0;

/// Fits free centres for a differentiable loss, and gives the sample that was searched. `search`
/// ends all but the exact solve.
pub(super) fn fit(driver: &Driver<'_>, search: &dyn Observer) -> Result<(Trained, Draw)> {
    let sample = search_sample(driver);
    let (plan, rows) = (driver.plan, driver.count.rows);
    let Answer::Choice(mut choice) = driver.on_sample(sample, Errand::Search(rows))? else {
        return Err(out_of_turn());
    };
    // Moving would change the bytes, which the search has counted.
    if plan.size.is_none() && choice.stop.is_none() {
        descend(driver, &mut choice, search)?;
    }
    let objective = Objective::new(plan, &choice.draft, choice.regularisation, rows);
    (driver.observer).progress(&Progress::new("solving on all rows", 0));
    let solved = driver.solve(&choice.draft.function(&objective)?, objective.lambda)?;
    let peak = highest_peak(driver, &solved.expansion, &choice.draft.solved(&solved))?;
    Ok((choice.report(solved, objective.lambda, plan, peak), sample))
}

/// A plain model of a given size needs only a start from its search, which fewer rows give.
fn search_sample(driver: &Driver<'_>) -> Draw {
    let (count, most) = (driver.count, driver.sample());
    let (Budget::Best(terms), false) = (driver.plan.budget, driver.plan.learns_stages()) else {
        return most;
    };
    let parameters = terms as f64 * (count.features + count.outputs) as f64;
    let rows = SAMPLE_ROWS.0.max(ROWS_A_PARAMETER * parameters);
    Draw::of(most.chance.min(rows / count.rows as f64))
}

/// The last descent. One that is cut short has not cooled, and so changes nothing.
fn descend(driver: &Driver<'_>, choice: &mut Choice, observer: &dyn Observer) -> Result<()> {
    let (mut sample, mut draft) = (driver.sample(), choice.draft.clone());
    let legs = (sample.chance.recip().ceil() as usize).clamp(LEGS.0, LEGS.1);
    for number in 0..legs {
        let mut progress = Progress::new("training on all rows", number);
        (progress.steps, progress.terms) = (Some(legs), Some(draft.terms()));
        observer.progress(&progress);
        choice.stop = observer.stop();
        if choice.stop.is_some() {
            return Ok(());
        }
        sample = sample.next();
        let leg = Leg {
            number,
            legs,
            rows: driver.count.rows,
            regularisation: choice.regularisation,
        };
        let errand = Errand::Descend(Box::new(draft), leg);
        draft = drafted(driver.ask(Question::Sample(sample, errand))?)?;
    }
    choice.stop = driver.observer.stop();
    if choice.stop.is_none() {
        choice.draft = draft;
    }
    Ok(())
}

fn drafted(answer: Answer) -> Result<Draft> {
    match answer {
        Answer::Draft(draft) => Ok(draft),
        _ => Err(out_of_turn()),
    }
}

/// The highest |η| that a local search finds, unless it is stopped.
fn highest_peak(driver: &Driver<'_>, model: &Function, draft: &Draft) -> Result<Option<f64>> {
    let is_going = || driver.observer.stop().is_none();
    if !is_going() || draft.coordinates() == 0 {
        return Ok(None);
    }
    let few = (PROBE_ROWS / driver.count.rows as f64).min(driver.sample().chance);
    let errand = Errand::Probes(Box::new(draft.clone()));
    let mut probes = drafted(driver.ask(Question::Sample(Draw::of(few), errand))?)?;
    let heights = peaks::climb(&mut probes, PEAK_ROUNDS, |probes| {
        let ask = || match driver.ask(Question::Peaks(model.clone(), Box::new(probes.clone())))? {
            Answer::Gradient(gradient) => Ok(gradient),
            _ => Err(out_of_turn()),
        };
        is_going().then(ask).transpose()
    })?;
    Ok(heights.into_iter().reduce(f64::max).filter(|_| is_going()))
}
