//! Lower bounds from dual vectors. Nothing here trusts a solver: any vector may be passed in.
//!
//! A dual vector u is worth −Σᵢ wᵢ ℓ*(yᵢ, −uᵢ/wᵢ), less the penalty's conjugate, once Σᵢ uᵢ = 0 if
//! there is a bias. Every conjugate's domain is convex and holds 0, so shrinking entries of u
//! keeps them in it. That is how u is made to sum to zero, and then to keep |η| ≤ λ.

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef};

use crate::Problem;

/// How the entries of u are grouped, so that scaling each group can make Σᵢ uᵢ = 0.
#[derive(Clone, Copy)]
pub(crate) struct Balance {
    outputs: usize,
    /// Coupled outputs are scaled a whole row at a time, by class. Otherwise each output's
    /// positive and negative entries form two groups.
    by_class: bool,
}

impl Balance {
    pub(crate) fn new(outputs: usize, couples_outputs: bool) -> Self {
        Self {
            outputs,
            by_class: couples_outputs && outputs > 1,
        }
    }

    pub(crate) fn of(problem: &Problem<'_>) -> Self {
        Self::new(problem.outputs, problem.loss.couples_outputs())
    }

    pub(crate) fn groups(self) -> usize {
        if self.by_class { self.outputs } else { 2 }
    }

    fn group(self, problem: &Problem<'_>, row: usize, entry: f64) -> usize {
        if self.by_class {
            problem
                .target(row)
                .iter()
                .position(|&y| y > 0.0)
                .unwrap_or(0)
        } else {
            usize::from(entry > 0.0)
        }
    }

    /// The sum of u over each group, groups × outputs.
    pub(crate) fn totals(self, problem: &Problem<'_>, dual: MatRef<'_, f64>) -> Mat<f64> {
        let mut totals = Mat::zeros(self.groups(), self.outputs);
        for (output, dual) in dual.col_iter().enumerate() {
            for (row, &entry) in dual.iter().enumerate() {
                totals[(self.group(problem, row, entry), output)] += entry;
            }
        }
        totals
    }

    /// Factors in [0, 1], groups × outputs, under which these totals cancel.
    pub(crate) fn factors(self, totals: MatRef<'_, f64>) -> Mat<f64> {
        if !self.by_class {
            let size = |group: usize, output| totals[(group, output)].abs();
            return Mat::from_fn(2, self.outputs, |group, c| {
                (size(1 - group, c) / size(group, c)).min(1.0)
            });
        }
        // The totals are the rates of a Markov chain on the classes, and its stationary
        // distribution cancels them. It is found as the correction that is nearest to all ones.
        let mut system = totals.transpose().to_owned();
        let scale = system.norm_max();
        system
            .col_iter_mut()
            .for_each(|column| column.iter_mut().for_each(|rate| *rate += scale));
        let imbalance = Mat::from_fn(self.outputs, 1, |c, _| totals.col(c).sum());
        let correction = system.full_piv_lu().solve(imbalance);
        let factors: Vec<f64> = correction
            .col(0)
            .iter()
            .map(|change| 1.0 - change)
            .collect();
        let top = factors.iter().copied().fold(0.0, f64::max);
        let sound = factors
            .iter()
            .all(|factor| factor.is_finite() && *factor >= 0.0)
            && top > 0.0;
        Mat::from_fn(self.outputs, self.outputs, |class, _| {
            if sound { factors[class] / top } else { 0.0 }
        })
    }

    /// u with each group scaled by its factor.
    pub(crate) fn scaled(
        self,
        problem: &Problem<'_>,
        dual: MatRef<'_, f64>,
        factors: MatRef<'_, f64>,
    ) -> Mat<f64> {
        Mat::from_fn(dual.nrows(), dual.ncols(), |row, c| {
            dual[(row, c)] * factors[(self.group(problem, row, dual[(row, c)]), c)]
        })
    }
}

/// The nearby vector that lies in the conjugate's domain and, with a bias, sums to zero.
pub(crate) fn admissible(problem: &Problem<'_>, dual: MatRef<'_, f64>) -> Mat<f64> {
    let dual = Mat::from_fn(dual.nrows(), dual.ncols(), |row, c| {
        let (entry, w) = (dual[(row, c)], problem.row_weight(row));
        match problem.loss.tube(problem.target(row)[c]) {
            _ if w == 0.0 || !entry.is_finite() => 0.0,
            Some(tube) => entry.max(-w * tube.above).min(w * tube.below),
            None => entry,
        }
    });
    if !problem.bias {
        return dual;
    }
    let balance = Balance::of(problem);
    let factors = balance.factors(balance.totals(problem, dual.as_ref()).as_ref());
    balance.scaled(problem, dual.as_ref(), factors.as_ref())
}

/// −Σᵢ wᵢ ℓ*(yᵢ, −`scale` · uᵢ/wᵢ), which is −∞ outside the domain.
pub(crate) fn dual_value(problem: &Problem<'_>, dual: MatRef<'_, f64>, scale: f64) -> f64 {
    let mut slopes = vec![0.0; problem.outputs];
    let row_value = |row: usize| {
        let w = problem.row_weight(row);
        if w == 0.0 {
            return 0.0;
        }
        slopes
            .iter_mut()
            .enumerate()
            .for_each(|(c, slope)| *slope = -scale * dual[(row, c)] / w);
        -w * problem.loss.row_conjugate(problem.target(row), &slopes)
    };
    (0..problem.rows()).map(row_value).sum()
}

/// The factor that brings a dual function whose supremum is `peak` down to λ.
pub(crate) fn shrink_factor(lambda: f64, peak: f64) -> f64 {
    if peak <= lambda {
        1.0
    } else if peak.is_finite() {
        lambda / peak
    } else {
        0.0
    }
}
