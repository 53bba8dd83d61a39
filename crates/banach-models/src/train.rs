//! Fits on rows of scaled features: the papers' model, with no table around it.

use banach_optim::{Observer, Status, TimeLimit};

pub use crate::error::Error as TrainError;
pub use crate::plan::{Centres, KernelKind, Settings, Solver, Trained};
pub use crate::validation::Samples;

use crate::error::{Error, Result};
use crate::local::Function;
use crate::model::Expansion;
use crate::plan::{Budget, Lambda, Method, Plan, Traits};
use crate::{convex, free, greedy, local, second_order, seeded};

/// The share of a time limit that a local search may take. The exact solve has the rest.
const SEARCH_SHARE: f64 = 0.85;

/// Fits a function to the samples, choosing on validation rows whatever the settings leave out.
pub fn train(
    samples: &Samples<'_>,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Trained> {
    fit(
        samples,
        &Plan::new(settings, Traits::of(samples))?,
        observer,
    )
}

/// Fits at each λ in turn, each from the last, and hands each fit to `visit`. Give the largest first.
/// The widths must be given. A stop by the observer ends the path after the fit that it cut short.
pub fn path(
    samples: &Samples<'_>,
    settings: &Settings,
    lambdas: &[f64],
    observer: &dyn Observer,
    visit: &mut dyn FnMut(Trained),
) -> Result<()> {
    lambda_path(
        samples,
        &path_plan(samples, settings, lambdas)?,
        lambdas,
        observer,
        visit,
    )
}

/// The least λ at which the `l1` model has no terms, for the given widths. Free centres in more
/// than three dimensions get the value for centres on the data, which is a lower bound.
pub fn lambda_max(
    samples: &Samples<'_>,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<f64> {
    top_lambda(samples, path_plan(samples, settings, &[])?, observer)
}

pub(crate) fn top_lambda(
    samples: &Samples<'_>,
    mut plan: Plan,
    observer: &dyn Observer,
) -> Result<f64> {
    if plan.method == Method::Free {
        plan.centres = Centres::Data;
    }
    convex::lambda_max(samples, &plan, observer)
}

/// The plan of a path along these values of λ, none of which is refused.
pub(crate) fn path_plan(
    samples: &Samples<'_>,
    settings: &Settings,
    lambdas: &[f64],
) -> Result<Plan> {
    let traits = Traits::of(samples);
    let at = |lambda| {
        Plan::new(
            &Settings {
                lambda: Some(lambda),
                ..settings.clone()
            },
            traits,
        )
    };
    lambdas
        .iter()
        .try_for_each(|&lambda| at(lambda).map(drop))?;
    let plan = at(1.0)?;
    match plan.kernels.are_chosen() {
        true => Err(Error::Options("a path along lambda needs a {width}")),
        false => Ok(plan),
    }
}

/// Runs the plan's trainer.
pub(crate) fn fit(samples: &Samples<'_>, plan: &Plan, observer: &dyn Observer) -> Result<Trained> {
    let observer = &TimeLimit::new(observer, plan.time_limit);
    let search = &search_limit(plan, observer);
    let mut fit = match plan.method {
        Method::Convex => convex::fit(samples, plan, observer)?,
        Method::Greedy => greedy::fit(samples, plan, search, observer)?,
        Method::Free => refined(
            samples,
            plan,
            free::fit(samples, plan, search, observer)?,
            search,
        )?,
    };
    // A fit that was cut short may stand above the best constant.
    let is_finished = matches!(fit.certificate.status, Status::Optimal | Status::Local);
    if !is_finished && fit.lambda > 0.0 {
        let zero = Expansion::zero(samples.rows().features(), samples.outputs())?;
        let zero = Function {
            units: free::units(samples, plan),
            ..zero.into()
        };
        let constant =
            local::weights::solve(&samples.in_units(&zero.units), &zero, fit.lambda, plan, &())?;
        if constant.certificate.objective < fit.certificate.objective {
            fit.certificate.objective = constant.certificate.objective;
            let bias = constant.expansion.in_own_units().terms.bias().to_vec();
            fit.expansion = Expansion::constant(fit.expansion.features(), bias)?;
            fit.stages.iter_mut().for_each(|own| own.additive.clear());
            (fit.hinges, fit.assessment) = (fit.hinges.and(Some(0)), None);
        }
    }
    Ok(fit)
}

/// A local fit of free centres, or a better one: a plain model in place of stages, or one from the
/// certified path or by second-order steps.
fn refined(
    samples: &Samples<'_>,
    plan: &Plan,
    fit: Trained,
    search: &dyn Observer,
) -> Result<Trained> {
    if plan.learns_stages() {
        if fit.certificate.status != Status::Local || search.stop().is_some() {
            return Ok(fit);
        }
        let Some(rival) = free::Rival::new(samples, plan, &fit)? else {
            return Ok(fit);
        };
        let plain = free::fit(&rival.samples, &rival.plan, search, search)?;
        let plain = refined(&rival.samples, &rival.plan, plain, search)?;
        return Ok(rival.better(fit, plain));
    }
    let fit = seeded::improve(samples, plan, fit, search)?;
    second_order::finish(samples, plan, fit, search)
}

/// The observer of a local search, which leaves time for the exact solve.
pub(crate) fn search_limit<'a>(plan: &Plan, observer: &'a dyn Observer) -> TimeLimit<'a> {
    TimeLimit::new(
        observer,
        plan.time_limit.map(|limit| limit.mul_f64(SEARCH_SHARE)),
    )
}

pub(crate) fn lambda_path(
    samples: &Samples<'_>,
    plan: &Plan,
    lambdas: &[f64],
    observer: &dyn Observer,
    visit: &mut dyn FnMut(Trained),
) -> Result<()> {
    let observer = &TimeLimit::new(observer, plan.time_limit);
    if plan.method == Method::Convex {
        return convex::path(samples, plan, lambdas, observer, visit);
    }
    let steps = lambdas.iter().map(|&lambda| Plan {
        lambda: Lambda::Given(lambda),
        ..plan.clone()
    });
    follow(samples, steps, observer, visit)
}

/// Fits the best model within each of these rising budgets, each grown from the last.
pub(crate) fn terms_path(
    samples: &Samples<'_>,
    plan: &Plan,
    budgets: &[usize],
    observer: &dyn Observer,
    visit: &mut dyn FnMut(Trained),
) -> Result<()> {
    let observer = &TimeLimit::new(observer, plan.time_limit);
    if plan.method == Method::Free {
        let mut failure = None;
        free::terms_path(samples, plan, budgets, observer, &mut |fit| {
            let plan = Plan {
                budget: fit.plan.budget,
                ..plan.clone()
            };
            match refined(samples, &plan, fit, observer) {
                Ok(fit) => visit(fit),
                Err(error) => _ = failure.get_or_insert(error),
            }
        })?;
        return failure.map_or(Ok(()), Err);
    }
    let steps = budgets.iter().map(|&terms| Plan {
        budget: Budget::Best(terms),
        ..plan.clone()
    });
    follow(samples, steps, observer, visit)
}

/// Fits by each plan in turn, starting from the last fit.
fn follow(
    samples: &Samples<'_>,
    plans: impl Iterator<Item = Plan>,
    observer: &dyn Observer,
    visit: &mut dyn FnMut(Trained),
) -> Result<()> {
    let mut last = None;
    for plan in plans {
        let plan = Plan {
            time_limit: None,
            ..plan
        };
        let fit = fit(samples, &plan.after(last), observer)?;
        last = Some(fit.clone());
        visit(fit);
        if observer.stop().is_some() {
            break;
        }
    }
    Ok(())
}
