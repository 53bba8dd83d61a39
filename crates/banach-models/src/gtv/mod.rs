//! Multi-kernel fits under generalised total variation (Aziznejad and Unser): on a grid, or over all
//! of ℝᵈ with a proof.
//!
//! [`train`](crate::train::train) comes here for centres on a grid, and for free centres of given
//! widths in up to three dimensions. [`Space`] is the same solver for a loss of your own, or where
//! the dual vector is wanted.

mod coarse_to_fine;
mod grid;
mod measure;
mod newton;
mod off_grid;
mod search;
mod site;
mod slide;
mod space;
#[cfg(test)]
mod tests;
mod tidy;

use banach_kernels::Rows;
use banach_optim::Observer;

pub(crate) use banach_optim::Quiet;
pub use site::{MAX_FEATURES, Site};
pub use space::Space;

use crate::error::Result;
use crate::exact;
use crate::model::Scope;
use crate::plan::{Centres, Plan, Solver, Trained};
use crate::validation::Samples;
use grid::Grid;

/// Fits at each λ in turn, on a grid or with free centres.
pub(crate) fn path(
    samples: &Samples<'_>,
    plan: &Plan,
    lambdas: &[f64],
    observer: &dyn Observer,
    visit: &mut dyn FnMut(Trained),
) -> Result<()> {
    if plan.centres == Centres::Free {
        return off_grid::path(samples, plan, lambdas, observer, visit);
    }
    let grid = Grid::new(samples, plan)?;
    let plan = &Plan {
        grid: Some(grid.side),
        ..plan.clone()
    };
    if plan.solver != Solver::Fista {
        return exact::path_on(
            samples,
            &grid.points()?,
            Scope::Grid,
            plan,
            lambdas,
            observer,
            visit,
        );
    }
    for &lambda in lambdas {
        visit(coarse_to_fine::fit(samples, plan, &grid, lambda, observer)?);
        if observer.stop().is_some() {
            break;
        }
    }
    Ok(())
}

pub(crate) fn lambda_max(
    samples: &Samples<'_>,
    plan: &Plan,
    observer: &dyn Observer,
) -> Result<f64> {
    match plan.centres {
        Centres::Free => off_grid::lambda_max(samples, plan, observer),
        _ => exact::lambda_max_on(samples, &grid_points(samples, plan)?, plan, observer),
    }
}

/// The points of the grid that the settings ask for.
pub(crate) fn grid_points(samples: &Samples<'_>, plan: &Plan) -> Result<Rows<'static>> {
    Grid::new(samples, plan)?.points()
}
