//! Minimises Σᵢ wᵢ ℓ(yᵢ, f(xᵢ)) + λ Σₙ ‖Lₙfₙ‖ over f = b + Σₙ fₙ, with centres anywhere in ℝᵈ.
//!
//! This is the sliding Frank-Wolfe method of Denoyelle, Duval, Peyré and Soubies (2019): add atoms at
//! the peaks of |η|, solve for the weights, and slide. It stops on a duality gap whose bound on |η|
//! covers the whole space.

use banach_kernels::{Kernel, Rows};
use banach_optim::{
    Control, Observer, Problem, Quiet, SolveError, SparseSolution, Status, solve_l1_sliding,
};
use faer::{Mat, MatRef};

use super::measure::Measure;
use super::site::Site;
use super::slide::Slider;
use super::space::Space;
use super::tidy::tidy;
use crate::error::Result;
use crate::model::{Expansion, Scope};
use crate::plan::{Plan, Trained};
use crate::validation::Samples;

/// The steps of sliding in a round. The next round's new atoms would undo more.
const STEPS_A_ROUND: usize = 8;

impl Space {
    /// The ℓ1 solution over the whole space, as [`banach_optim::solve_l1`] defines it. Sliding the
    /// centres takes far fewer rounds, and leaves one atom on each peak of |η|.
    pub fn solve(
        &self,
        problem: &Problem<'_>,
        lambda: f64,
        start: Option<&SparseSolution<Site>>,
        control: &Control<'_>,
    ) -> Result<SparseSolution<Site>, SolveError> {
        let quiet = Quiet(control.observer);
        let inner = &control.with_observer(&quiet);
        let mut slide = |problem: &Problem<'_>,
                         lambda,
                         sites: &[Site],
                         weights: MatRef<'_, f64>,
                         bias: &[f64]| {
            if problem.is_piecewise_linear() || sites.is_empty() {
                return Vec::new();
            }
            let measure = Measure {
                sites: sites.to_vec(),
                weights: weights.to_owned(),
                bias: bias.to_vec(),
            };
            let slider = Slider {
                problem,
                space: self,
                lambda,
                control: inner,
            };
            slider
                .slide(measure, STEPS_A_ROUND)
                .map_or_else(Vec::new, |(slid, _)| slid.sites)
        };
        let mut solution = solve_l1_sliding(problem, self, lambda, start, control, &mut slide)?;
        if control.observer.stop().is_none() {
            tidy(problem, self, lambda, inner, &mut solution);
        }
        if solution.certificate.status == Status::Stalled
            && lambda > 0.0
            && solution.certificate.gap() <= control.tolerance
        {
            solution.certificate.status = Status::Optimal;
        }
        Ok(solution)
    }
}

pub(super) fn path(
    samples: &Samples<'_>,
    plan: &Plan,
    lambdas: &[f64],
    observer: &dyn Observer,
    visit: &mut dyn FnMut(Trained),
) -> Result<()> {
    let (kernels, loss, features) = (
        plan.kernels.given(),
        plan.build_loss(),
        samples.rows().features(),
    );
    let (space, problem) = (
        Space::new(samples.rows(), kernels)?,
        samples.problem(&*loss, plan.bias)?,
    );
    let warm = plan
        .warm_start
        .as_ref()
        .filter(|start| start.outputs() == samples.outputs());
    let mut last = warm.map(|start| starting_at(&space, kernels, start));
    for &lambda in lambdas {
        let found =
            last.insert(space.solve(&problem, lambda, last.as_ref(), &plan.control(observer))?);
        let centres: Vec<f64> = found
            .atoms
            .iter()
            .flat_map(|site| &site.centre[..features])
            .copied()
            .collect();
        let expansion = Expansion::new(
            found
                .atoms
                .iter()
                .map(|site| kernels[site.kernel])
                .collect(),
            Rows::dense(found.atoms.len(), features, centres)?,
            found.weights.as_ref(),
            found.bias.clone(),
        )?;
        visit(Trained::new(
            expansion,
            found.certificate,
            Scope::Space,
            lambda,
            plan,
        ));
        if observer.stop().is_some() {
            break;
        }
    }
    Ok(())
}

pub(super) fn lambda_max(
    samples: &Samples<'_>,
    plan: &Plan,
    observer: &dyn Observer,
) -> Result<f64> {
    let (space, loss) = (
        Space::new(samples.rows(), plan.kernels.given())?,
        plan.build_loss(),
    );
    Ok(banach_optim::lambda_max(
        &samples.problem(&*loss, plan.bias)?,
        &space,
        &plan.control(observer),
    )?)
}

/// The terms of an earlier model whose kernels are among these.
fn starting_at(space: &Space, kernels: &[Kernel], start: &Expansion) -> SparseSolution<Site> {
    let (centres, features) = (start.centres().to_dense(), start.features());
    let site = |term: usize| {
        let kernel = kernels
            .iter()
            .position(|kernel| *kernel == start.kernels()[term])?;
        Some((
            term,
            space.site(kernel, &centres.values()[term * features..][..features])?,
        ))
    };
    let (terms, sites): (Vec<usize>, Vec<Site>) = (0..start.terms()).filter_map(site).unzip();
    let weights = Mat::from_fn(terms.len(), start.outputs(), |term, output| {
        start.weights()[(terms[term], output)]
    });
    SparseSolution::starting_at(sites, weights, start.bias().to_vec())
}
