//! Several outputs that share their atoms: minimise loss(a) + λ Σⱼ ‖aⱼ‖₂.
//!
//! The method of multipliers replaces each norm by a Huber function of qⱼ = vⱼ + ρ aⱼ, and its
//! proximal step gives exact zeros. Newton's method minimises that. As in the primal-dual method
//! of Chan, Golub and Mulet (1999), it drops the curvature along aⱼ only as far as a running dual
//! estimate agrees with the direction of aⱼ, which stops it from jumping across zero and back.
//! It stops when the optimality conditions hold to `slack` · λ.

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::{Descent, Objective, Point, Product, penalty, violation};
use crate::dense::{self, Cholesky, inner, plus, row_norms};
use crate::{Observer, SolveError};

const MAX_ROUNDS: usize = 60;
const MAX_NEWTON_STEPS: usize = 30;
const MAX_CG_STEPS: usize = 200;
/// Rounds in a row that may improve neither the objective nor the conditions.
const PATIENCE: usize = 4;
/// The corner of the Huber function starts at this share of the mean weight, and shrinks each round.
const FIRST_CORNER: f64 = 1e-3;
/// Below this share, rounding in a outweighs the corner.
const LAST_CORNER: f64 = 1e-8;
/// Some curvature along aⱼ always stays, so that dependent columns still give a finite step.
const MAX_AGREEMENT: f64 = 1.0 - 1e-9;

/// The smoothed penalty of one round.
struct Huber {
    lambda: f64,
    /// ρ, the curvature inside the corner.
    stiffness: f64,
    /// v, which tends to η at the atoms.
    multipliers: Mat<f64>,
}

impl Huber {
    /// q, with a zero row for the bias.
    fn shifted(&self, a: MatRef<'_, f64>) -> Mat<f64> {
        let mut q = plus(self.multipliers.as_ref(), self.stiffness, a);
        q.row_mut(0).fill(0.0);
        q
    }

    fn value(&self, a: MatRef<'_, f64>) -> f64 {
        let huber = |size: f64| {
            if size <= self.lambda {
                0.5 * size * size
            } else {
                self.lambda * (size - 0.5 * self.lambda)
            }
        };
        row_norms(self.shifted(a).as_ref()).map(huber).sum::<f64>() / self.stiffness
    }

    /// The gradient, which is q projected on the ball of radius λ.
    fn gradient(&self, a: MatRef<'_, f64>) -> Mat<f64> {
        project(self.shifted(a), self.lambda)
    }

    /// The proximal point, whose rows inside the corner are exactly zero.
    fn sparse(&self, a: MatRef<'_, f64>) -> Mat<f64> {
        let q = self.shifted(a);
        let sizes: Vec<f64> = row_norms(q.as_ref()).collect();
        Mat::from_fn(a.nrows(), a.ncols(), |j, c| match j {
            0 => a[(0, c)],
            _ if sizes[j] <= self.lambda => 0.0,
            _ => {
                a[(j, c)]
                    + (self.multipliers[(j, c)] - self.lambda * q[(j, c)] / sizes[j])
                        / self.stiffness
            }
        })
    }
}

fn project(mut rows: Mat<f64>, radius: f64) -> Mat<f64> {
    let sizes: Vec<f64> = row_norms(rows.as_ref()).collect();
    for (row, size) in rows
        .row_iter_mut()
        .zip(sizes)
        .filter(|(_, size)| *size > radius)
    {
        row.iter_mut().for_each(|entry| *entry *= radius / size);
    }
    rows
}

/// The penalty's Hessian: βⱼ I − rⱼ rⱼᵀ for each atom.
struct Bend {
    across: Vec<f64>,
    radial: Mat<f64>,
}

impl Bend {
    fn new(huber: &Huber, a: MatRef<'_, f64>, estimate: MatRef<'_, f64>) -> Self {
        let mut radial = huber.shifted(a);
        let sizes: Vec<f64> = row_norms(radial.as_ref()).collect();
        let mut across: Vec<f64> = sizes
            .iter()
            .map(|size| huber.stiffness * (huber.lambda / size).min(1.0))
            .collect();
        across[0] = 0.0;
        for (j, row) in radial.row_iter_mut().enumerate() {
            let agreement =
                inner(row.as_ref().as_mat(), estimate.subrows(j, 1)) / (sizes[j] * huber.lambda);
            let factor = if sizes[j] > huber.lambda {
                (across[j] * agreement.clamp(0.0, MAX_AGREEMENT)).sqrt() / sizes[j]
            } else {
                0.0
            };
            row.iter_mut().for_each(|entry| *entry *= factor);
        }
        Self { across, radial }
    }

    fn along(&self, d: MatRef<'_, f64>) -> Vec<f64> {
        (0..d.nrows())
            .map(|j| inner(self.radial.subrows(j, 1), d.subrows(j, 1)))
            .collect()
    }

    fn times(&self, d: MatRef<'_, f64>) -> Mat<f64> {
        let along = self.along(d);
        Mat::from_fn(d.nrows(), d.ncols(), |j, c| {
            self.across[j] * d[(j, c)] - self.radial[(j, c)] * along[j]
        })
    }
}

/// The inverse of the Hessian without the loss's coupling, by the Woodbury identity.
struct Preconditioner<'a> {
    bend: &'a Bend,
    inverses: Vec<Mat<f64>>,
    capacitance: Cholesky,
}

impl<'a> Preconditioner<'a> {
    fn new(blocks: &[Mat<f64>], bend: &'a Bend) -> Option<Self> {
        let size = bend.across.len();
        let invert = |block: &Mat<f64>| {
            let shifted = || {
                Mat::from_fn(size, size, |i, j| {
                    block[(i, j)] + if i == j { bend.across[j] } else { 0.0 }
                })
            };
            Some(Cholesky::nudged(shifted)?.inverse())
        };
        let inverses: Vec<Mat<f64>> = blocks.par_iter().map(invert).collect::<Option<_>>()?;
        let mut capacitance = Mat::<f64>::identity(size, size);
        for c in 0..bend.radial.ncols() {
            let (r, inverse) = (bend.radial.col_as_slice(c), &inverses[c % inverses.len()]);
            for j in 0..size {
                let entries = capacitance
                    .col_as_slice_mut(j)
                    .iter_mut()
                    .zip(inverse.col_as_slice(j))
                    .zip(r);
                entries.for_each(|((entry, inverse), r_i)| *entry -= r_i * inverse * r[j]);
            }
        }
        let floored = || {
            Mat::from_fn(size, size, |i, j| {
                if i == j {
                    capacitance[(i, j)].max(1.0 - MAX_AGREEMENT)
                } else {
                    capacitance[(i, j)]
                }
            })
        };
        let capacitance =
            Cholesky::nudged(floored).or_else(|| Cholesky::new(Mat::identity(size, size)))?;
        Some(Self {
            bend,
            inverses,
            capacitance,
        })
    }

    fn solve(&self, right: MatRef<'_, f64>) -> Mat<f64> {
        let mut along = self.bend.along(block_times(&self.inverses, right).as_ref());
        self.capacitance.solve(dense::column_mut(&mut along));
        let corrected = Mat::from_fn(right.nrows(), right.ncols(), |j, c| {
            right[(j, c)] + self.bend.radial[(j, c)] * along[j]
        });
        block_times(&self.inverses, corrected.as_ref())
    }
}

fn block_times(blocks: &[Mat<f64>], d: MatRef<'_, f64>) -> Mat<f64> {
    let mut product = Mat::zeros(d.nrows(), d.ncols());
    for c in 0..d.ncols() {
        dense::add_product(
            product.subcols_mut(c, 1),
            blocks[c % blocks.len()].as_ref(),
            d.subcols(c, 1),
            1.0,
        );
    }
    product
}

/// Takes each row's mean away. A coupled loss ignores it, and the penalty is least without it.
fn centre_rows(mut a: Mat<f64>) -> Mat<f64> {
    for row in a.row_iter_mut() {
        let mean = row.as_ref().sum() / row.ncols() as f64;
        row.iter_mut().for_each(|entry| *entry -= mean);
    }
    a
}

/// The Newton step by preconditioned conjugate gradients, which need one step if nothing couples.
fn newton_step(
    blocks: &[Mat<f64>],
    coupled: Option<Product<'_>>,
    bend: &Bend,
    gradient: MatRef<'_, f64>,
    observer: &dyn Observer,
) -> Result<Mat<f64>, SolveError> {
    /// The share of the residual that may remain: enough for fast linear convergence.
    const FORCING: f64 = 0.03;
    let preconditioner = Preconditioner::new(blocks, bend).ok_or(SolveError::Overflow)?;
    let project = |d: Mat<f64>| if coupled.is_some() { centre_rows(d) } else { d };
    let mut residual = project(-gradient);
    let mut step = Mat::zeros(gradient.nrows(), gradient.ncols());
    let mut direction = project(preconditioner.solve(residual.as_ref()));
    let mut energy = inner(residual.as_ref(), direction.as_ref());
    let enough = FORCING * FORCING * energy;
    for _ in 0..MAX_CG_STEPS {
        let curved = match &coupled {
            Some(product) => product(direction.as_ref())?,
            None => block_times(blocks, direction.as_ref()),
        } + bend.times(direction.as_ref());
        let length = energy / inner(direction.as_ref(), curved.as_ref());
        if !(length > 0.0 && length.is_finite()) {
            break;
        }
        step = plus(step.as_ref(), length, direction.as_ref());
        residual = project(plus(residual.as_ref(), -length, curved.as_ref()));
        let preconditioned = project(preconditioner.solve(residual.as_ref()));
        let previous = std::mem::replace(
            &mut energy,
            inner(residual.as_ref(), preconditioned.as_ref()),
        );
        if energy <= enough || observer.stop().is_some() {
            break;
        }
        direction = plus(
            preconditioned.as_ref(),
            energy / previous,
            direction.as_ref(),
        );
    }
    Ok(step)
}

/// Newton's method on loss + Huber, until no row of the gradient exceeds `tolerance`.
fn minimise(
    objective: &dyn Objective,
    huber: &Huber,
    mut point: Point,
    tolerance: f64,
    observer: &dyn Observer,
) -> Result<Point, SolveError> {
    let mut estimate = huber.multipliers.clone();
    for round in 0..MAX_NEWTON_STEPS {
        let at = point.coefficients.as_ref();
        let pull = huber.gradient(at);
        let gradient = &point.gradient + &pull;
        if round > 0
            && (row_norms(gradient.as_ref()).all(|size| size <= tolerance)
                || observer.stop().is_some())
        {
            break;
        }
        let bend = Bend::new(huber, at, estimate.as_ref());
        let step = newton_step(
            &objective.blocks(at)?,
            objective.coupled(at),
            &bend,
            gradient.as_ref(),
            observer,
        )?;
        let predicted = inner(gradient.as_ref(), step.as_ref());
        let Some((next, length)) =
            point.backtrack(objective, step.as_ref(), predicted, |a| huber.value(a))?
        else {
            break;
        };
        estimate = project(pull + bend.times(step.as_ref()), huber.lambda);
        // A cut step overshot some corner, so the next one trusts the estimate less.
        if length < 1.0 {
            estimate *= faer::Scale(0.9_f64.max(length));
        }
        point = next;
    }
    Ok(point)
}

pub(super) fn descend(
    objective: &dyn Objective,
    lambda: f64,
    start: Mat<f64>,
    slack: f64,
    observer: &dyn Observer,
) -> Result<Descent, SolveError> {
    let start = if objective.coupled(start.as_ref()).is_some() {
        centre_rows(start)
    } else {
        start
    };
    let mut point = Point::new(objective, start)?;
    let assess = |point: &Point| {
        let at = point.coefficients.as_ref();
        (
            point.loss + lambda * penalty(at),
            violation(at, point.gradient.as_ref(), lambda),
        )
    };
    let mut best = point.coefficients.clone();
    let (mut least_value, mut least_violation) = assess(&point);
    if !least_value.is_finite() {
        return Err(SolveError::Overflow);
    }
    let mut huber = Huber {
        lambda,
        stiffness: 1.0,
        multipliers: project(-&point.gradient, lambda),
    };
    let (mut corner, mut idle, mut latest) = (FIRST_CORNER, 0, least_violation);
    for _ in 0..MAX_ROUNDS {
        if least_violation <= slack * lambda || idle == PATIENCE || observer.stop().is_some() {
            break;
        }
        let atoms = (point.coefficients.nrows() - 1).max(1) as f64;
        // At the start there are no weights, but no solution has more than objective / λ in all.
        let total = Some(penalty(point.coefficients.as_ref()))
            .filter(|total| *total > 0.0)
            .unwrap_or(least_value / lambda);
        huber.stiffness = lambda * atoms / (corner * total).max(dense::TINY);
        let tolerance = (1e-2 * latest.min(lambda)).max(0.3 * slack * lambda);
        point = minimise(objective, &huber, point, tolerance, observer)?;

        let sparse = Point::new(objective, huber.sparse(point.coefficients.as_ref()))?;
        let value;
        (value, latest) = assess(&sparse);
        let level = value <= least_value * (1.0 + 100.0 * super::VALUE_ROUNDING);
        let lower = value < least_value * (1.0 - 100.0 * super::VALUE_ROUNDING);
        idle = if lower || latest < 0.5 * least_violation {
            0
        } else {
            idle + 1
        };
        if lower || (level && latest < least_violation) {
            (best, least_value, least_violation) = (sparse.coefficients, value, latest);
        }
        huber.multipliers = huber.gradient(point.coefficients.as_ref());
        corner = (0.1 * corner).max(LAST_CORNER);
    }
    let stuck = least_violation > slack * lambda && observer.stop().is_none();
    let remainder = stuck
        .then(|| last_step(objective, huber, best.as_ref(), observer))
        .transpose()?;
    Ok(Descent {
        coefficients: best,
        remainder,
    })
}

/// The Newton step at `at` that holds its zero rows still.
fn last_step(
    objective: &dyn Objective,
    mut huber: Huber,
    at: MatRef<'_, f64>,
    observer: &dyn Observer,
) -> Result<Mat<f64>, SolveError> {
    let gradient = objective.gradient(at)?.1;
    huber.multipliers = project(-&gradient, huber.lambda);
    let pull = huber.gradient(at);
    let bend = Bend::new(&huber, at, pull.as_ref());
    newton_step(
        &objective.blocks(at)?,
        objective.coupled(at),
        &bend,
        (gradient + pull).as_ref(),
        observer,
    )
}
