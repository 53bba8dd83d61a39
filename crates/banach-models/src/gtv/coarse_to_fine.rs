//! Aziznejad and Unser's schedule: FISTA on ever finer grids, each started from the last.
//!
//! The certificate is that of the finest grid. A fixed number of steps seldom closes it.

use banach_kernels::KernelSum;
use banach_optim::fista::fista;
use banach_optim::{Observer, SparseSolution, Status, best_constant};
use faer::Mat;

use super::grid::Grid;
use crate::error::{Error, Result};
use crate::model::{Expansion, Scope};
use crate::plan::{Plan, Trained};
use crate::validation::Samples;

/// The paper starts from 16 cells, and takes this many steps on each grid.
const COARSEST_SIDE: usize = 17;
const STEPS_A_LEVEL: usize = 500;

pub(super) fn fit(
    samples: &Samples<'_>,
    plan: &Plan,
    finest: &Grid,
    lambda: f64,
    observer: &dyn Observer,
) -> Result<Trained> {
    let (kernels, loss) = (plan.kernels.given(), plan.build_loss());
    let needed = (finest.len() * kernels.len()).saturating_mul(samples.len() * size_of::<f64>());
    let advice = "use the default solver, a coarser grid or free centres";
    Error::check_memory("fista's matrix", needed, plan.memory, advice)?;
    let problem = samples.problem(&*loss, plan.bias)?;
    let control = plan
        .control(observer)
        .with_max_iterations(plan.max_iterations.or(Some(STEPS_A_LEVEL)));
    let solve = |grid: &Grid, coarse: Option<(&Grid, SparseSolution<usize>)>| -> Result<_> {
        let (points, len) = (grid.points()?, grid.len());
        let mut columns = Mat::zeros(samples.len(), len * kernels.len());
        for (index, &kernel) in kernels.iter().enumerate() {
            let own = columns.subcols_mut(index * len, len);
            KernelSum::new(vec![kernel; len], points.view())?.fill_until(
                samples.rows(),
                own,
                &|| observer.stop().is_some(),
            )?;
        }
        if observer.stop().is_some() {
            return Ok(None);
        }
        let start = coarse.map(|(coarser, mut start)| {
            let moved = |atom: usize| {
                atom / coarser.len() * len + coarser.nearest(atom % coarser.len(), grid)
            };
            start.atoms.iter_mut().for_each(|atom| *atom = moved(*atom));
            start
        });
        Ok(Some(fista(
            &problem,
            columns.as_ref(),
            lambda,
            start.as_ref(),
            &control,
        )?))
    };
    let coarser = |grid: &Grid| (grid.side > COARSEST_SIDE).then(|| grid.coarser());
    let levels: Vec<Grid> = std::iter::successors(coarser(finest), coarser).collect();
    let (bias, loss) = best_constant(&problem)?;
    let mut found = SparseSolution::starting_at(Vec::new(), Mat::zeros(0, bias.len()), bias);
    found.certificate.objective = loss;
    let mut reached = None;
    for grid in levels.iter().rev().chain([finest]) {
        let Some(solved) = solve(grid, reached.map(|coarser| (coarser, found.clone())))? else {
            // A coarser grid's bound does not hold for the finest.
            found.certificate.dual_bound = 0.0;
            found.certificate.status = observer.stop().unwrap_or(Status::Interrupted);
            break;
        };
        (found, reached) = (solved, Some(grid));
    }
    let grid = reached.unwrap_or(finest);
    let centres = grid
        .points()?
        .select(found.atoms.iter().map(|atom| atom % grid.len()));
    let kernels = found
        .atoms
        .iter()
        .map(|atom| kernels[atom / grid.len()])
        .collect();
    let expansion = Expansion::new(kernels, centres, found.weights.as_ref(), found.bias)?;
    Ok(Trained::new(
        expansion,
        found.certificate,
        Scope::Grid,
        lambda,
        plan,
    ))
}
