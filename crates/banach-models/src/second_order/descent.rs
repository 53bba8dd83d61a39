//! Levenberg and Marquardt's method, with geodesic acceleration (Transtrum and Sethna, 2012).
//!
//! It minimises ½‖r‖² + σ² P over all parameters, where P is a prior and σ² the variance of the
//! residuals r. So the prior fades as the fit improves, and no λ has to be tuned to the noise. It
//! stops after a given number of steps, or once ‖r‖ stands still.

use banach_optim::Observer;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, Par, Scale};

use super::terms::{Batch, Terms};
use crate::algebra::product;

/// The slope of the prior on a large weight. Times σ², it is the λ of the exact solve.
const WEIGHT_PULL: f64 = 0.2;
/// In the first half of a descent σ² counts for this share, or the prior would hold new terms at 0.
const EARLY_SHARE: f64 = 0.05;
/// The degrees of freedom that a parameter takes from the residuals, which keep an eighth at least.
const FREEDOM: f64 = 0.8;
/// The least σ². Below it, rounding would decide the weights.
const LEAST_VARIANCE: f64 = 1e-12;
/// The first damping, and the times that it may be raised for one step.
const FIRST_DAMPING: f64 = 1e-3;
const TRIES: usize = 20;
/// The share of a step at which its curvature is probed, and the most that this may bend it.
const PROBE: f64 = 0.1;
const MOST_BEND: f64 = 0.75;
/// A descent stands still once so many steps change ‖r‖² by less than this share.
const WINDOW: usize = 8;
const STILL: f64 = 0.004;

/// The precisions of Gaussian priors about 0.
#[derive(Clone, Copy)]
pub(super) struct Priors {
    /// On the centres and the logarithms of the scales.
    pub place: f64,
    /// On the logarithms of the widths.
    pub width: f64,
}

impl Priors {
    /// P, and the diagonal of a quadratic that touches it from above. A weight's prior is ‖a‖₁
    /// with its corner rounded.
    fn at(self, model: &Terms) -> (f64, Vec<f64>) {
        let squares = |values: &[f64]| values.iter().map(|x| x * x).sum::<f64>();
        let mut precisions = [vec![self.place; model.features], vec![0.0; model.outputs]].concat();
        let mut value = 0.5 * self.place * squares(&model.values[..model.features]);
        for term in model.terms() {
            let size = (1.0 + squares(term.weights)).sqrt();
            value +=
                0.5 * (self.width * term.log_width.powi(2) + self.place * squares(term.centre));
            value += WEIGHT_PULL * size;
            precisions.push(self.width);
            precisions.extend(term.centre.iter().map(|_| self.place));
            precisions.extend(term.weights.iter().map(|_| WEIGHT_PULL / size));
        }
        (value, precisions)
    }
}

/// The model after at most `steps` steps, and the λ that its prior amounts to.
pub(super) fn descend(
    model: Terms,
    batch: &Batch,
    priors: Priors,
    steps: usize,
    observer: &dyn Observer,
) -> (Terms, f64) {
    let mut descent = Descent {
        residuals: batch.residuals(&model),
        model,
        batch,
        priors,
        damping: FIRST_DAMPING,
    };
    for share in [EARLY_SHARE, 1.0] {
        let mut history = Vec::new();
        while history.len() < steps / 2 && observer.stop().is_none() {
            let variance = descent.variance();
            history.push(variance);
            let before = history.iter().nth_back(WINDOW);
            let is_still = before.is_some_and(|then| (then - variance).abs() < STILL * variance);
            if is_still || !descent.step(share * variance) {
                descent.damping = descent.damping.min(FIRST_DAMPING);
                break;
            }
        }
    }
    let pull = WEIGHT_PULL * descent.variance();
    (descent.model, pull)
}

struct Descent<'a> {
    model: Terms,
    residuals: Mat<f64>,
    batch: &'a Batch,
    priors: Priors,
    damping: f64,
}

impl Descent<'_> {
    fn variance(&self) -> f64 {
        let count = self.residuals.nrows() as f64;
        let left = (count - FREEDOM * self.model.values.len() as f64).max(count / 8.0);
        (self.residuals.squared_norm_l2() / left).max(LEAST_VARIANCE)
    }

    fn moved(&self, step: &Mat<f64>, share: f64) -> (Terms, Mat<f64>) {
        let mut model = self.model.clone();
        (model.values.iter_mut().zip(step.col_as_slice(0))).for_each(|(x, d)| *x += share * d);
        let residuals = self.batch.residuals(&model);
        (model, residuals)
    }

    /// Takes one step that lowers the objective at this σ², or returns false.
    fn step(&mut self, variance: f64) -> bool {
        let jacobian = self.batch.jacobian(&self.model);
        let (size, (prior, precisions)) = (jacobian.ncols(), self.priors.at(&self.model));
        let objective = 0.5 * self.residuals.squared_norm_l2() + variance * prior;
        let mut gradient = product(jacobian.transpose(), self.residuals.as_ref());
        (0..size).for_each(|j| gradient[(j, 0)] += variance * precisions[j] * self.model.values[j]);
        let (mut gram, full) = (Mat::zeros(size, size), BlockStructure::Rectangular);
        let (lower, left) = (BlockStructure::TriangularLower, jacobian.transpose());
        triangular::matmul(
            &mut gram,
            lower,
            Accum::Replace,
            left,
            full,
            &jacobian,
            full,
            1.0,
            Par::Seq,
        );
        let scratch =
            llt::factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
        let mut buffer = MemBuffer::new(scratch);
        let stack = MemStack::new(&mut buffer);
        for _ in 0..TRIES {
            let mut factor = gram.clone();
            (0..size).for_each(|j| factor[(j, j)] += variance * precisions[j] + self.damping);
            self.damping *= 4.0;
            let (plain, seq) = (Default::default(), Par::Seq);
            if llt::factor::cholesky_in_place(
                factor.as_mut(),
                plain,
                seq,
                stack,
                Default::default(),
            )
            .is_err()
            {
                continue;
            }
            let mut solve = |mut vector: Mat<f64>| {
                llt::solve::solve_in_place(factor.as_ref(), vector.as_mut(), Par::Seq, stack);
                vector
            };
            let mut step = solve(-&gradient);
            let secant = Scale(PROBE.recip()) * (self.moved(&step, PROBE).1 - &self.residuals);
            let curvature = secant - product(jacobian.as_ref(), step.as_ref());
            let bend = solve(Scale(-PROBE.recip()) * product(left, curvature.as_ref()));
            if bend.norm_l2() < MOST_BEND * step.norm_l2() {
                step += bend;
            }
            let (model, residuals) = self.moved(&step, 1.0);
            let value = 0.5 * residuals.squared_norm_l2() + variance * self.priors.at(&model).0;
            if value < objective {
                (self.model, self.residuals) = (model, residuals);
                self.damping /= 4.0 * 3.0;
                return true;
            }
        }
        false
    }
}
