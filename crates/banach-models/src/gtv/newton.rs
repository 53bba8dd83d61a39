//! The gradient and Hessian of the objective in the bias, the weights and the centres together.
//!
//! The unknowns come in that order: each output's bias and weights, and then each centre's
//! coordinates, in widths.

use std::ops::Range;

use banach_optim::Problem;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;

use super::measure::Measure;
use super::space::Space;
use crate::algebra::add_product;

/// The rows whose derivatives are held at once.
const BLOCK: usize = 256;
/// The rows are summed in this many parts, whatever the number of threads.
const PARTS: usize = 4;
/// The share of its diagonal that is added to the weights' Hessian, which rounding can leave singular.
const RIDGE: f64 = 1e-13;

pub(super) struct Newton {
    gradient: Mat<f64>,
    /// The lower triangle.
    hessian: Mat<f64>,
    /// The scale of the damping on each coordinate of the centres: λ‖aⱼ‖, about the curvature that η gives.
    stiffness: Vec<f64>,
}

/// Where each unknown stands.
#[derive(Clone, Copy)]
struct Layout {
    terms: usize,
    outputs: usize,
    dimension: usize,
}

impl Layout {
    fn weight(self, term: usize, output: usize) -> usize {
        output * (1 + self.terms) + 1 + term
    }

    fn centre(self, term: usize, axis: usize) -> usize {
        self.outputs * (1 + self.terms) + term * self.dimension + axis
    }

    fn len(self) -> usize {
        self.centre(self.terms, 0)
    }

    /// The unknowns that an output depends on.
    fn of_output(self, output: usize) -> Vec<usize> {
        (self.weight(0, output) - 1..self.weight(self.terms, output))
            .chain(self.centre(0, 0)..self.len())
            .collect()
    }
}

/// The number of unknowns.
pub(super) fn unknowns(space: &Space, measure: &Measure) -> usize {
    layout(space, measure).len()
}

fn layout(space: &Space, measure: &Measure) -> Layout {
    Layout {
        terms: measure.sites.len(),
        outputs: measure.bias.len(),
        dimension: space.points.dimension(),
    }
}

fn add_gram(sum: &mut Mat<f64>, columns: MatRef<'_, f64>, sign: f64) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(
        sum,
        lower,
        Accum::Add,
        columns.transpose(),
        full,
        columns,
        full,
        sign,
        Par::Seq,
    );
}

impl Newton {
    pub(super) fn new(
        problem: &Problem<'_>,
        space: &Space,
        lambda: f64,
        measure: &Measure,
    ) -> Self {
        let (at, rows) = (layout(space, measure), problem.rows());
        let part = rows.div_ceil(PARTS).next_multiple_of(BLOCK);
        let parts: Vec<_> = (0..rows.div_ceil(part))
            .into_par_iter()
            .map(|index| {
                loss_terms(
                    problem,
                    space,
                    measure,
                    index * part..rows.min((index + 1) * part),
                )
            })
            .collect();
        let (mut gradient, mut hessian) = parts
            .into_iter()
            .reduce(|a, b| (a.0 + b.0, a.1 + b.1))
            .expect("a problem has rows");
        let mut stiffness = Vec::new();
        for (term, weights) in measure.weights.row_iter().enumerate() {
            let norm = weights.norm_l2();
            for a in 0..at.outputs {
                gradient[(at.weight(term, a), 0)] += lambda * weights[a] / norm;
                for b in 0..=a {
                    let across = f64::from(a == b) - (weights[a] / norm) * (weights[b] / norm);
                    hessian[(at.weight(term, a), at.weight(term, b))] += lambda * across / norm;
                }
            }
            stiffness.extend(std::iter::repeat_n(lambda * norm, at.dimension));
        }
        for index in 0..at.centre(0, 0) {
            // With no bias, or no row that bends, an unknown has an empty column and stays put.
            let diagonal = &mut hessian[(index, index)];
            *diagonal = if *diagonal > 0.0 {
                *diagonal * (1.0 + RIDGE)
            } else {
                1.0
            };
        }
        Self {
            gradient,
            hessian,
            stiffness,
        }
    }

    /// The steepest ‖∇|η|‖/λ at a centre, which is 0 where every centre is on a peak.
    pub(super) fn tilt(&self) -> f64 {
        let slopes = self
            .gradient
            .col_as_slice(0)
            .iter()
            .rev()
            .zip(self.stiffness.iter().rev());
        slopes
            .map(|(slope, stiffness)| slope.abs() / stiffness)
            .fold(0.0, f64::max)
    }

    /// The measure after a damped step, the fall in the objective that the step promises and the
    /// farthest that a coordinate moves, in widths. `None` if the damping leaves it indefinite.
    pub(super) fn step(
        &self,
        space: &Space,
        measure: &Measure,
        damping: f64,
    ) -> Option<(Measure, f64, f64)> {
        let (at, mut factor) = (layout(space, measure), self.hessian.clone());
        for (index, stiffness) in (at.centre(0, 0)..).zip(&self.stiffness) {
            // One centre on the wrong side of a cusp must not call for damping that holds them all.
            factor[(index, index)] = factor[(index, index)].abs() + damping * stiffness;
        }
        let mut buffer = MemBuffer::new(llt::factor::cholesky_in_place_scratch::<f64>(
            at.len(),
            Par::Seq,
            Default::default(),
        ));
        let stack = MemStack::new(&mut buffer);
        llt::factor::cholesky_in_place(
            factor.as_mut(),
            Default::default(),
            Par::Seq,
            stack,
            Default::default(),
        )
        .ok()?;
        let mut step = -&self.gradient;
        llt::solve::solve_in_place(factor.as_ref(), step.as_mut(), Par::Seq, stack);
        let mut moved = measure.clone();
        for output in 0..at.outputs {
            moved.bias[output] += step[(at.weight(0, output) - 1, 0)];
            let mut weights = moved.weights.subcols_mut(output, 1);
            weights += step.subrows(at.weight(0, output), at.terms);
        }
        for (term, site) in moved.sites.iter_mut().enumerate() {
            for axis in 0..at.dimension {
                site.centre[axis] +=
                    space.kernels[site.kernel].width * step[(at.centre(term, axis), 0)];
            }
        }
        let promise = -0.5 * (step.col(0).transpose() * self.gradient.col(0));
        let length = step
            .subrows(at.centre(0, 0), self.stiffness.len())
            .norm_max();
        step.is_all_finite().then_some((moved, promise, length))
    }
}

/// The loss's gradient and Hessian over some rows.
fn loss_terms(
    problem: &Problem<'_>,
    space: &Space,
    measure: &Measure,
    rows: Range<usize>,
) -> (Mat<f64>, Mat<f64>) {
    let at = layout(space, measure);
    let Layout {
        terms,
        outputs,
        dimension,
    } = at;
    let (jet, pairs, weights) = (
        1 + dimension,
        space.points.pairs().count(),
        &measure.weights,
    );
    let coupled = problem.loss().couples_outputs() && outputs > 1;
    let (mut gradient, mut hessian) = (Mat::zeros(at.len(), 1), Mat::zeros(at.len(), at.len()));
    // Each term's value and derivatives at the rows, and their sums against the loss's slopes.
    let mut jets = Mat::zeros(BLOCK.min(rows.len()), terms * (jet + pairs));
    let mut sums = Mat::zeros(jets.ncols(), outputs);
    let mut jacobian = Mat::zeros(jets.nrows(), 1 + terms * jet);
    let mut gram = Mat::zeros(jacobian.ncols(), jacobian.ncols());
    for start in rows.clone().step_by(BLOCK) {
        let len = BLOCK.min(rows.end - start);
        let mut scores = Mat::from_fn(len, outputs, |_, output| measure.bias[output]);
        for (term, site) in measure.sites.iter().enumerate() {
            let (first, second) = jets
                .submatrix_mut(0, term * (jet + pairs), len, jet + pairs)
                .split_at_col_mut(jet);
            space.points.derivatives(
                space.kernels[site.kernel],
                site.centre,
                start..start + len,
                first,
                second,
            );
            for output in 0..outputs {
                let values = jets.col_as_slice(term * (jet + pairs));
                let weight = weights[(term, output)];
                scores
                    .col_as_slice_mut(output)
                    .iter_mut()
                    .zip(values)
                    .for_each(|(score, value)| *score += weight * value);
            }
        }
        let [slopes, roots, couplings] = row_derivatives(problem, start, scores.as_ref());
        add_product(
            sums.as_mut(),
            1.0,
            jets.subrows(0, len).transpose(),
            slopes.as_ref(),
        );
        // ∂f/∂(the output's unknowns), with each row scaled by its factor.
        let fill = |jacobian: &mut Mat<f64>, output: usize, factors: &[f64]| {
            let mut write = |index: usize, column: Option<usize>, scale: f64| {
                let out = jacobian.col_as_slice_mut(index).iter_mut().zip(factors);
                match column {
                    Some(column) => out
                        .zip(jets.col_as_slice(column))
                        .for_each(|((out, factor), value)| *out = scale * factor * value),
                    None => out.for_each(|(out, factor)| *out = scale * factor),
                }
            };
            write(0, None, f64::from(problem.has_bias()));
            for term in 0..terms {
                write(1 + term, Some(term * (jet + pairs)), 1.0);
                for axis in 0..dimension {
                    write(
                        1 + terms + term * dimension + axis,
                        Some(term * (jet + pairs) + 1 + axis),
                        weights[(term, output)],
                    );
                }
            }
        };
        let mut coupling = Mat::zeros(len, if coupled { at.len() } else { 0 });
        for output in 0..outputs {
            let own = at.of_output(output);
            gradient[(own[0], 0)] += f64::from(problem.has_bias()) * slopes.col(output).sum();
            fill(&mut jacobian, output, roots.col_as_slice(output));
            add_gram(
                if outputs == 1 {
                    &mut hessian
                } else {
                    &mut gram
                },
                jacobian.subrows(0, len),
                1.0,
            );
            for b in (0..own.len()).filter(|_| outputs > 1) {
                (b..own.len())
                    .for_each(|a| hessian[(own[a], own[b])] += std::mem::take(&mut gram[(a, b)]));
            }
            if coupled {
                fill(&mut jacobian, output, couplings.col_as_slice(output));
                for (&index, column) in own.iter().zip(jacobian.subrows(0, len).col_iter()) {
                    let mut sum = coupling.col_mut(index);
                    sum += column;
                }
            }
        }
        if coupled {
            add_gram(&mut hessian, coupling.as_ref(), -1.0);
        }
    }
    for (term, output) in (0..terms).flat_map(|term| (0..outputs).map(move |output| (term, output)))
    {
        let (sums, weight) = (
            &sums.col_as_slice(output)[term * (jet + pairs)..],
            weights[(term, output)],
        );
        gradient[(at.weight(term, output), 0)] = sums[0];
        for axis in 0..dimension {
            gradient[(at.centre(term, axis), 0)] += weight * sums[1 + axis];
            hessian[(at.centre(term, axis), at.weight(term, output))] += sums[1 + axis];
        }
        for ((a, b), sum) in space.points.pairs().zip(&sums[jet..]) {
            hessian[(at.centre(term, a), at.centre(term, b))] += weight * sum;
        }
    }
    (gradient, hessian)
}

/// For the rows from `start`, the weighted loss's slopes, and its Hessian as diag(r²) − ccᵀ: the
/// slopes, r and c, each rows × outputs.
fn row_derivatives(problem: &Problem<'_>, start: usize, scores: MatRef<'_, f64>) -> [Mat<f64>; 3] {
    let mut all = [(); 3].map(|()| Mat::zeros(scores.nrows(), scores.ncols()));
    let [mut t, mut slopes, mut diagonal, mut coupling] =
        [(); 4].map(|()| vec![0.0; scores.ncols()]);
    for (i, scores) in scores.row_iter().enumerate() {
        let (y, weight) = (problem.target(start + i), problem.row_weight(start + i));
        t.iter_mut()
            .zip(scores.iter())
            .for_each(|(t, score)| *t = *score);
        problem.loss().row_value(y, &t, &mut slopes);
        problem
            .loss()
            .row_curvature(y, &t, &mut diagonal, &mut coupling);
        for output in 0..t.len() {
            all[0][(i, output)] = weight * slopes[output];
            all[1][(i, output)] = (weight * diagonal[output]).sqrt();
            all[2][(i, output)] = weight.sqrt() * coupling[output];
        }
    }
    all
}
