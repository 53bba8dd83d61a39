//! The square loss on many rows, by the Lanczos process (1950).
//!
//! The coefficients solve (Q + μ) α = y − b with μ = 2λ, so they lie in the Krylov space of y and 1,
//! which is the same for every λ. Where Q = K², that space is grown with K, whose condition number
//! is the root of Q's. A step reads the matrix once, and the steps end before they cost as much as
//! a factorisation.

use faer::{Mat, MatRef};

use super::{Gram, Iterate, Run};
use crate::dense::{self, column};
use crate::factor::Cholesky;
use crate::rowwise::{self, Curvature};
use crate::{Problem, streams};

/// The share of the tolerance that the gap aims at. Scores are only as good as its root.
const GAP_SHARE: f64 = 1e-4;
/// A factorisation costs about as much as one step for this many rows. Forming K² costs three more.
const ROWS_A_STEP: usize = 48;
/// A vector that has only this share of its length outside the basis adds nothing to it.
const DEPENDENT: f64 = 1e-13;

/// An orthonormal basis V of the space, whose first vector is constant if there is a bias.
pub(super) struct Krylov {
    basis: Mat<f64>,
    /// VᵀSV for the matrix S that grows the space, with a column for each vector multiplied so far.
    projection: Mat<f64>,
    /// The columns that `projection` had before the last step.
    settled: usize,
    targets: Vec<f64>,
    curvature: f64,
    steps_left: usize,
}

impl Krylov {
    /// Whether the problem is of the kind and the size for this method.
    pub(super) fn suits(problem: &Problem<'_>, gram: &dyn Gram) -> bool {
        let is_ridge = problem.loss.is_quadratic() && problem.outputs == 1;
        let is_in_memory = match gram.has_symmetric_factor() {
            true => gram.factor().is_some_and(streams::suits),
            false => gram.stored().is_some(),
        };
        is_ridge && is_in_memory && problem.rows() >= super::MANY_ROWS
    }

    /// The start of the space, if all rows have the same weight.
    pub(super) fn new(run: &Run<'_>) -> Option<Self> {
        let (problem, rows) = (&run.problem, run.problem.rows());
        let steps = if run.gram.has_symmetric_factor() {
            4 * rows
        } else {
            rows
        } / ROWS_A_STEP;
        let zeros = Mat::zeros(rows, 1);
        let curvatures = Curvature::new(problem, zeros.as_ref()).of_output(0);
        let curvature = curvatures[0];
        if curvature <= 0.0 || curvatures.iter().any(|&other| other != curvature) {
            return None;
        }
        let slopes = rowwise::slopes(problem, zeros.as_ref()).1;
        let targets = Vec::from_iter(slopes.col(0).iter().map(|slope| -slope / curvature));
        let mut space = Self {
            basis: Mat::zeros(rows, 0),
            projection: Mat::new(),
            settled: 0,
            targets: Vec::new(),
            curvature,
            steps_left: steps.min(run.control.memory / (4 * rows * size_of::<f64>())),
        };
        if problem.bias {
            space.absorb(Mat::ones(rows, 1));
        }
        space.targets = space.absorb(column(&targets).to_owned());
        Some(space)
    }

    /// Offers the run the best function in the space, which grows until that is good enough.
    pub(super) fn offer(&mut self, run: &mut Run<'_>) -> Option<()> {
        let shift = 2.0 * run.lambda / self.curvature;
        let coordinates = loop {
            let (coordinates, gap) = self.solve(run, shift)?;
            let is_over = self.steps_left == 0 || run.control.observer.stop().is_some();
            if gap <= GAP_SHARE * run.control.tolerance || is_over {
                break coordinates;
            }
            for _ in 0..self.steps_left.min(1 + self.settled / 24) {
                if run.control.observer.stop().is_none() {
                    self.step(run.gram);
                }
            }
        };
        let first = usize::from(run.problem.bias);
        let basis = self.basis.subcols(first, coordinates.nrows());
        let alpha = dense::times(basis, coordinates.as_ref());
        let mut iterate = Iterate::new(run.gram, alpha, vec![0.0]);
        if run.problem.bias {
            let rows = run.problem.rows() as f64;
            iterate.bias[0] = self.targets[0] / rows.sqrt() - iterate.image.sum() / rows;
        }
        run.offer_both(&iterate);
        Some(())
    }

    /// α in the settled vectors but the constant one, and its relative gap.
    fn solve(&self, run: &Run<'_>, shift: f64) -> Option<(Mat<f64>, f64)> {
        let first = usize::from(run.problem.bias);
        let (multiplied, order) = (self.projection.ncols(), self.settled.saturating_sub(first));
        if order == 0 {
            // With no vector left to multiply, the targets are constant.
            return (self.basis.ncols() > first).then(|| (Mat::zeros(0, 1), f64::INFINITY));
        }
        let once = self.projection.subcols(first, order);
        let image = match run.gram.has_symmetric_factor() {
            true => dense::times(self.projection.as_ref(), once.subrows(0, multiplied)),
            false => once.to_owned(),
        };
        let mut system = image.subrows(first, order).to_owned();
        (0..order).for_each(|j| system[(j, j)] += shift);
        let target = |i: usize| self.targets.get(i).copied().unwrap_or(0.0);
        let mut alpha = Mat::from_fn(order, 1, |i, _| target(first + i));
        Cholesky::new(system)?.solve(alpha.as_mut());
        let beyond = image.split_at_row(self.settled).1;
        let residual = dense::times(beyond, alpha.as_ref()).squared_norm_l2();
        let value: f64 = (0..order).map(|i| alpha[(i, 0)] * target(first + i)).sum();
        Some((alpha, residual / (shift * value)))
    }

    /// Multiplies the newest vectors.
    fn step(&mut self, gram: &dyn Gram) {
        self.steps_left -= 1;
        self.settled = self.projection.ncols();
        let newest = self.basis.split_at_col(self.settled).1;
        for image in images(gram, newest).col_iter() {
            let (coordinates, old) = (
                self.absorb(image.as_mat().to_owned()),
                self.projection.ncols(),
            );
            let entry = |i, j| if j == old { coordinates[i] } else { 0.0 };
            self.projection
                .resize_with(coordinates.len(), old + 1, entry);
        }
    }

    /// Extends the basis to hold `vector`, and gives its coordinates.
    fn absorb(&mut self, mut vector: Mat<f64>) -> Vec<f64> {
        let ((rows, order), length) = (self.basis.shape(), vector.norm_l2());
        let mut coordinates = Mat::zeros(order, 1);
        // The second pass removes the rounding of the first.
        for _ in 0..2 {
            let part = dense::transposed_times(self.basis.as_ref(), vector.as_ref());
            vector -= dense::times(self.basis.as_ref(), part.as_ref());
            coordinates += part;
        }
        let (mut coordinates, rest) = (coordinates.col_as_slice(0).to_vec(), vector.norm_l2());
        if rest > DEPENDENT * length {
            self.basis.reserve(rows, (order + 1).next_power_of_two());
            self.basis
                .resize_with(rows, order + 1, |i, _| vector[(i, 0)] / rest);
            coordinates.push(rest);
        }
        coordinates
    }
}

/// S `vectors`, where S is Q, or the symmetric factor as it was before its means came off.
fn images(gram: &dyn Gram, vectors: MatRef<'_, f64>) -> Mat<f64> {
    match gram.factor().filter(|_| gram.has_symmetric_factor()) {
        Some(factor) => streams::symmetric_times(factor, gram.means(), vectors),
        None => gram.times(vectors),
    }
}
