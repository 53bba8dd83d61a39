//! From scaled rows and settings to a fitted function: which method runs for which settings.

mod error;
pub(crate) mod exact;
mod refusals;
mod samples;
mod settings;
mod trained;

use banach_optim::{Observer, TimeLimit};

pub use error::TrainError;
pub use samples::{Samples, top_class};
pub use settings::{Centres, KernelKind, Settings, Solver};
pub use trained::{HeldOut, Scope, Trained};

use crate::{cross_validation, free, gtv};

/// The most features for which free centres are certified over all of ℝᵈ.
const CERTIFIED_FEATURES: usize = 3;

/// Fits a function to the samples, choosing on validation rows whatever the settings leave out.
pub fn train(
    samples: &Samples<'_>,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Trained, TrainError> {
    settings.check(samples.classes().is_some())?;
    let observer = &TimeLimit::new(observer, settings.time_limit);
    if is_local(samples, settings) {
        return free::train(samples, settings, observer);
    }
    let Some(lambda) = settings.lambda.filter(|_| !settings.needs_width()) else {
        return cross_validation::train(samples, settings, observer);
    };
    let mut trained = None;
    convex_path(samples, settings, &[lambda], observer, &mut |fit| {
        trained = Some(fit)
    })?;
    trained.ok_or_else(|| TrainError::Data("the fit returned no model".into()))
}

/// Fits at each λ in turn, each from the last, and hands each fit to `visit`. Give the largest first.
/// The widths must be given. A stop by the observer ends the path after the fit that it cut short.
pub fn path(
    samples: &Samples<'_>,
    settings: &Settings,
    lambdas: &[f64],
    observer: &dyn Observer,
    visit: &mut dyn FnMut(Trained),
) -> Result<(), TrainError> {
    let at = |lambda: f64| Settings {
        lambda: Some(lambda),
        time_limit: None,
        ..settings.clone()
    };
    lambdas
        .iter()
        .try_for_each(|&lambda| at(lambda).check(samples.classes().is_some()))?;
    require_width(settings)?;
    let observer = &TimeLimit::new(observer, settings.time_limit);
    let mut step = at(1.0);
    if !is_local(samples, &step) {
        return convex_path(samples, &step, lambdas, observer, visit);
    }
    for &lambda in lambdas {
        step.lambda = Some(lambda);
        let fit = free::train(samples, &step, observer)?;
        step.warm_start = Some(fit.expansion.clone());
        visit(fit);
        if observer.stop().is_some() {
            break;
        }
    }
    Ok(())
}

/// The least λ at which the `l1` model has no terms, for the given widths. Free centres in more
/// than three dimensions get the value for centres on the data, which is a lower bound.
pub fn lambda_max(
    samples: &Samples<'_>,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<f64, TrainError> {
    let settings = &Settings {
        lambda: Some(1.0),
        ..settings.clone()
    };
    settings.check(samples.classes().is_some())?;
    require_width(settings)?;
    match settings.placement() {
        Centres::Grid => gtv::lambda_max(samples, settings, observer),
        Centres::Free if !is_local(samples, settings) => {
            gtv::lambda_max(samples, settings, observer)
        }
        _ => exact::lambda_max(samples, settings, observer),
    }
}

fn require_width(settings: &Settings) -> Result<(), TrainError> {
    if settings.needs_width() {
        Err(TrainError::Refused(
            "a path along lambda needs a width".into(),
        ))
    } else {
        Ok(())
    }
}

/// Whether the problem is not convex, or its peaks cannot be bounded, so that the search is local.
fn is_local(samples: &Samples<'_>, settings: &Settings) -> bool {
    let certifiable = samples.rows().features() <= CERTIFIED_FEATURES && !settings.needs_width();
    settings.terms.is_some()
        || settings.max_terms.is_some()
        || (settings.placement() == Centres::Free && !certifiable)
}

fn convex_path(
    samples: &Samples<'_>,
    settings: &Settings,
    lambdas: &[f64],
    observer: &dyn Observer,
    visit: &mut dyn FnMut(Trained),
) -> Result<(), TrainError> {
    match settings.placement() {
        Centres::Data => exact::path(samples, settings, lambdas, observer, visit),
        Centres::Grid | Centres::Free => gtv::path(samples, settings, lambdas, observer, visit),
    }
}
