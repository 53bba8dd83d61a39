//! A piecewise-linear loss under Q = Φ Φᵀ, solved on the rows that may be support vectors.
//!
//! Rows inside their tube have no say in the solution. So only a block of Q is formed, and it grows
//! by the rows that its solution leaves outside. It serves any λ and any targets.

use faer::Mat;

use super::{Iterate, Kept, MANY_ROWS, Run, Start, solve_together};
use crate::loss::Tube;
use crate::{Problem, Quiet, SolveError, Status, dense};

/// The first block is a sample with one row in this many, each of which stands for as many.
const STRIDE: usize = 16;
/// The gap to which the sample is solved.
const ROUGH_GAP: f64 = 0.01;
/// The rows that join a block beyond those outside their tubes, and a quarter as many again.
const SPARE: usize = 32;

/// Some rows, and their block of Q.
pub(super) struct Support {
    rows: Vec<usize>,
    block: Mat<f64>,
}

impl Default for Support {
    fn default() -> Self {
        Self {
            rows: Vec::new(),
            block: Mat::new(),
        }
    }
}

impl Support {
    /// Ends with a status, or with none if the whole of Q is needed after all.
    pub(super) fn run(
        &mut self,
        run: &mut Run<'_>,
        start: &Start,
    ) -> Result<Option<Status>, SolveError> {
        let (gram, all) = (run.gram, run.gram.rows());
        let is_wide = gram.features().is_none() && gram.stored().is_none();
        let suits = is_wide && all >= MANY_ROWS && run.problem.is_piecewise_linear();
        let Some(factor) = gram.factor().filter(|_| suits) else {
            return Ok(None);
        };
        let (costs, mut start) = (run.problem.row_costs(), start.clone());
        let mut joining = dense::support(start.0.as_ref());
        let mut is_sample = joining.is_empty() && self.rows.is_empty();
        if is_sample {
            joining.extend((0..all).step_by(STRIDE));
        }
        joining.retain(|row| !self.rows.contains(row));
        // Past this share, a block and its copy take the memory of the whole.
        while 3 * (self.rows.len() + joining.len()) <= 2 * all {
            if !joining.is_empty() {
                joining.sort_unstable();
                let (rows, observer) = ([&self.rows[..], &joining].concat(), run.control.observer);
                match dense::outer_gram(factor, &rows, self.block.as_ref(), observer) {
                    Some(block) => *self = Self { rows, block },
                    None => return Ok(None),
                }
            }
            let (iterate, status) = self.solve(run, start, is_sample)?;
            run.offer_function(&iterate);
            if let Some(status) = run.end_round() {
                return Ok(Some(status));
            }
            let most = if is_sample {
                3 * self.rows.len()
            } else {
                self.rows.len() / 4
            };
            joining = self.keenest(&costs, &iterate, most);
            if !is_sample && (status != Status::Optimal || joining.is_empty()) {
                break;
            }
            (start, is_sample) = ((iterate.alpha, iterate.bias), false);
        }
        Ok(None)
    }

    /// The solution on these rows, at all rows. Its dual vector is one for the whole problem too.
    fn solve(
        &self,
        run: &mut Run<'_>,
        (alpha, bias): Start,
        is_sample: bool,
    ) -> Result<(Iterate, Status), SolveError> {
        let (problem, rows, quiet) = (run.problem, &self.rows, Quiet(run.control.observer));
        let (scale, gap) = match is_sample {
            true => (STRIDE as f64, ROUGH_GAP),
            false => (1.0, 0.5 * run.control.tolerance),
        };
        let targets = Vec::from_iter(rows.iter().map(|&row| problem.targets[row]));
        let weights = Vec::from_iter(rows.iter().map(|&row| scale * problem.row_weight(row)));
        let part = Problem {
            targets: &targets,
            row_weights: Some(&weights),
            ..problem
        };
        let start = Some((dense::select_rows(alpha.as_ref(), rows), bias));
        let control = run.control.with_observer(&quiet).with_tolerance(gap);
        let found = solve_together(
            &part,
            &self.block,
            run.lambda,
            start,
            &control,
            &mut Kept::default(),
        )?;
        let spread = |values: Mat<f64>| {
            let mut all = Mat::zeros(problem.rows(), 1);
            (rows.iter().zip(values.col(0).iter())).for_each(|(&row, x)| all[(row, 0)] = *x);
            all
        };
        if !is_sample && found.certificate.dual_bound > run.proof.0 {
            run.proof = (found.certificate.dual_bound, spread(found.dual));
        }
        let iterate = Iterate::new(run.gram, spread(found.coefficients), found.bias);
        Ok((iterate, found.certificate.status))
    }

    /// At `most` this many other rows: those furthest outside their tubes, and some that nearly are.
    fn keenest(&self, costs: &[Tube], iterate: &Iterate, most: usize) -> Vec<usize> {
        let scores = iterate.scores();
        let depth = |(cost, t): (&Tube, &f64)| (cost.lower - t).max(t - cost.upper);
        let mut depths = Vec::from_iter(costs.iter().zip(scores.col(0).iter()).map(depth));
        (self.rows.iter()).for_each(|&row| depths[row] = f64::NEG_INFINITY);
        let mut rows = Vec::from_iter((0..costs.len()).filter(|&row| depths[row].is_finite()));
        rows.sort_by(|&a, &b| depths[b].total_cmp(&depths[a]));
        rows.truncate(match rows.partition_point(|&row| depths[row] > 0.0) {
            0 => 0,
            outside => most.min(outside + outside / 4) + SPARE,
        });
        rows
    }
}
