//! A finite measure on a space, with a bias.

use banach_optim::{Columns, Control, Problem, SparseSolution, solve_l1};
use banach_spaces::AtomSet;
use faer::Mat;

use super::site::Site;
use super::space::Space;
use crate::algebra::add_product;

/// The gap to which the weights are solved between two moves of the centres.
const WEIGHTS_TOLERANCE: f64 = 1e-9;
/// Weights that are left at more than this gap are no base for a move.
const FAILED_GAP: f64 = 1e-2;

#[derive(Clone)]
pub(super) struct Measure {
    pub(super) sites: Vec<Site>,
    /// Sites × outputs.
    pub(super) weights: Mat<f64>,
    pub(super) bias: Vec<f64>,
}

impl Measure {
    fn columns(&self, space: &Space) -> Mat<f64> {
        let mut columns = Mat::zeros(space.rows(), self.sites.len());
        space.fill(&self.sites, columns.as_mut());
        columns
    }

    /// The function at the rows.
    pub(super) fn scores(&self, space: &Space) -> Mat<f64> {
        let mut scores = Mat::from_fn(space.rows(), self.bias.len(), |_, output| self.bias[output]);
        let columns = self.columns(space);
        add_product(
            scores.as_mut(),
            1.0,
            columns.as_ref(),
            self.weights.as_ref(),
        );
        scores
    }

    /// Σⱼ ‖aⱼ‖.
    pub(super) fn norm(&self) -> f64 {
        self.weights
            .row_iter()
            .map(|weights| weights.norm_l2())
            .sum()
    }

    /// The best weights on the same sites, less those that fall to zero, with the objective.
    /// `None` if rounding keeps them from being found.
    pub(super) fn reweighted(
        self,
        problem: &Problem<'_>,
        space: &Space,
        lambda: f64,
        control: &Control<'_>,
    ) -> Option<(Self, f64)> {
        let columns = self.columns(space);
        let start =
            SparseSolution::starting_at((0..self.sites.len()).collect(), self.weights, self.bias);
        let control = control
            .with_tolerance(WEIGHTS_TOLERANCE)
            .with_max_iterations(Some(1));
        let found = solve_l1(
            problem,
            &Columns::new(columns.as_ref()),
            lambda,
            Some(&start),
            &control,
        )
        .ok()
        .filter(|found| found.certificate.gap() <= FAILED_GAP)?;
        let sites = found.atoms.iter().map(|&atom| self.sites[atom]).collect();
        Some((
            Self {
                sites,
                weights: found.weights,
                bias: found.bias,
            },
            found.certificate.objective,
        ))
    }

    /// With each cluster of like weights within `radius` widths joined at its centre of mass, which
    /// changes the function only to second order. `None` if there is no cluster.
    pub(super) fn merged(&self, space: &Space, radius: f64) -> Option<Self> {
        let (mut sites, mut sums): (Vec<Site>, Vec<faer::Row<f64>>) = (Vec::new(), Vec::new());
        for (site, weights) in self.sites.iter().zip(self.weights.row_iter()) {
            let reach = radius * space.kernels[site.kernel].width;
            let alike = |sum: &faer::Row<f64>| sum * weights.transpose() > 0.0;
            match sites
                .iter_mut()
                .zip(&mut sums)
                .find(|(kept, sum)| kept.distance(site) <= reach && alike(sum))
            {
                Some((kept, sum)) => {
                    let share = weights.norm_l2() / (weights.norm_l2() + sum.norm_l2());
                    // A cusp loses height at once, so there the heavier site stays where it is.
                    let share = if space.kernels[site.kernel].is_pointed() {
                        share.round()
                    } else {
                        share
                    };
                    kept.centre = std::array::from_fn(|axis| {
                        (1.0 - share) * kept.centre[axis] + share * site.centre[axis]
                    });
                    *sum += weights;
                }
                None => {
                    sites.push(*site);
                    sums.push(weights.to_owned());
                }
            }
        }
        let weights = Mat::from_fn(sites.len(), self.bias.len(), |term, output| {
            sums[term][output]
        });
        (sites.len() < self.sites.len()).then(|| Self {
            sites,
            weights,
            bias: self.bias.clone(),
        })
    }

    /// Some of the outputs, with the sites that they use.
    pub(super) fn outputs(&self, outputs: std::ops::Range<usize>) -> Self {
        let weights = self.weights.subcols(outputs.start, outputs.len());
        let used: Vec<usize> = (0..self.sites.len())
            .filter(|&term| weights.row(term).norm_max() > 0.0)
            .collect();
        Self {
            sites: used.iter().map(|&term| self.sites[term]).collect(),
            weights: Mat::from_fn(used.len(), outputs.len(), |term, output| {
                weights[(used[term], output)]
            }),
            bias: self.bias[outputs].to_vec(),
        }
    }

    /// The outputs of all `parts`, in order, with equal sites shared.
    pub(super) fn side_by_side(parts: &[Self]) -> Self {
        let mut whole = Self {
            sites: Vec::new(),
            weights: Mat::new(),
            bias: Vec::new(),
        };
        for part in parts {
            let first = whole.bias.len();
            whole.bias.extend(&part.bias);
            for (site, weights) in part.sites.iter().zip(part.weights.row_iter()) {
                let term = whole
                    .sites
                    .iter()
                    .position(|held| held == site)
                    .unwrap_or(whole.sites.len());
                whole.sites.resize(whole.sites.len().max(term + 1), *site);
                whole
                    .weights
                    .resize_with(whole.sites.len(), whole.bias.len(), |_, _| 0.0);
                let mut row = whole
                    .weights
                    .row_mut(term)
                    .subcols_mut(first, part.bias.len());
                row += weights;
            }
        }
        whole
            .weights
            .resize_with(whole.sites.len(), whole.bias.len(), |_, _| 0.0);
        whole
    }
}
