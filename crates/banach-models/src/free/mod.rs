//! Centres that move, in any dimension. `docs/free-centres.md` has the method.
//!
//! The search for centres is local. Its last step solves the weights exactly for the centres that
//! it chose, and the certificate covers that step alone.

mod adam;
mod batches;
mod confine;
mod descent;
mod distil;
mod draft;
mod features;
mod frank_wolfe;
#[cfg(test)]
mod gradient_tests;
mod judge;
mod k_means;
mod knots;
mod layout;
mod lbfgs;
mod leg;
mod lifted;
mod lookups;
mod objective;
mod parameters;
pub mod passes;
pub mod peaks;
mod plain;
mod points;
mod resize;
mod search;
mod segments;
mod shapes;
mod signal;
mod single;
mod stages;
mod subspace;
#[cfg(test)]
mod tests;
mod tile;
mod trainer;
mod trends;
mod workload;

use banach_optim::Observer;

pub use draft::Draft;
pub use layout::units;
pub use leg::Leg;
pub use objective::Objective;
pub use plain::Rival;
pub use trainer::{Choice, PROBES, Trainer};

use crate::error::Result;
use crate::plan::{Budget, Lambda, Plan, Trained};
use crate::validation::Samples;
use search::Search;

/// The fit, where `search` ends the search and `observer` the last exact solve.
pub fn fit(
    samples: &Samples<'_>,
    plan: &Plan,
    search: &dyn Observer,
    observer: &dyn Observer,
) -> Result<Trained> {
    let trainer = Trainer::new(samples, plan, search)?;
    trainer.finish(choose(&trainer)?, observer)
}

/// The model for the trainer's plan, before its weights are solved exactly.
pub fn choose(trainer: &Trainer<'_>) -> Result<Choice> {
    let plan = trainer.plan;
    match (plan.lambda, plan.budget) {
        (Lambda::Given(_), Budget::Within(_)) => frank_wolfe::minimise(trainer),
        _ if plan.fixed_lambda().is_some() => frank_wolfe::minimise(trainer),
        _ => Search::new(trainer)?.run(),
    }
}

/// Fits the best model within each of these rising budgets, each grown from the last.
pub fn terms_path(
    samples: &Samples<'_>,
    plan: &Plan,
    budgets: &[usize],
    observer: &dyn Observer,
    visit: &mut dyn FnMut(Trained),
) -> Result<()> {
    let mut last = None;
    for &terms in budgets {
        let plan = Plan {
            budget: Budget::Best(terms),
            ..plan.clone()
        };
        let trainer = Trainer::new(samples, &plan, observer)?;
        let search = Search::new(&trainer)?;
        let trials = match plan.learns_stages() {
            true => search.learn_stages(last.take())?,
            false => search.tune(trainer.most_terms(), last.as_ref())?,
        };
        visit(trainer.finish(search.refit(&trials)?, observer)?);
        last = Some(trials.best);
        if observer.stop().is_some() {
            break;
        }
    }
    Ok(())
}
