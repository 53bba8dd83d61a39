//! Newton's method for the m-dimensional problem of Theorem 5.2:
//!
//! minimise ½ ‖Bc‖_q² + ½ δ ‖c‖₂² − yᵀc subject to |cᵢ| ≤ β.
//!
//! The first term's gradient is Lx at x = sign(η) |η|^(q−1) ‖η‖^(2−q), with η = Bc. It stops when a
//! step no longer moves c, or no longer descends.

use faer::{Col, ColRef, Mat, MatRef};

use super::hilbert::solve_floored;
use super::{dot, largest};
use crate::SolveError;

const MOST_STEPS: usize = 200;
const MOST_HALVINGS: usize = 80;

/// A step this small, relative to c, leaves an error of about its square.
const SETTLED: f64 = 1e-13;

/// For q < 2 the curvature is infinite where η = 0. Entries of η/‖η‖ count as at least this.
const SMALLEST_ENTRY: f64 = 1e-30;

#[derive(Clone, Copy)]
pub(super) struct DualProblem<'a> {
    /// B.
    pub matrix: MatRef<'a, f64>,
    pub q: f64,
    pub targets: &'a [f64],
    /// δ.
    pub ridge: f64,
    /// β.
    pub limit: f64,
}

/// A dual vector, with what both derivatives need.
pub(super) struct Point {
    pub c: Vec<f64>,
    /// ‖η‖_q, which equals ‖x‖_p.
    pub norm: f64,
    /// |η/‖η‖|^(q−2) at each node.
    bends: Col<f64>,
    /// The gradient of ‖η‖_q.
    normal: Col<f64>,
    value: f64,
    gradient: Vec<f64>,
}

impl DualProblem<'_> {
    pub fn minimise(&self, start: &[f64]) -> Result<Point, SolveError> {
        let mut point = self.point(start.iter().copied());
        for _ in 0..MOST_STEPS {
            let direction = self.direction(&point)?;
            let Some(next) = self.descend(&point, &direction) else {
                break;
            };
            point = next;
            if direction
                .iter()
                .zip(&point.c)
                .all(|(d, c)| d.abs() <= SETTLED * c.abs().max(SETTLED * largest(&point.c)))
            {
                break;
            }
        }
        Ok(point)
    }

    fn point(&self, c: impl Iterator<Item = f64>) -> Point {
        let c: Vec<_> = c.map(|c| c.max(-self.limit).min(self.limit)).collect();
        let mut eta = self.matrix * ColRef::from_slice(&c);
        let top = eta.norm_max();
        // At η = 0 the norm has no curvature of its own, and borrows that of ℓ2.
        let (mut norm, mut bends) = (0.0, Col::ones(eta.nrows()));
        if top > 0.0 {
            eta.iter_mut().for_each(|entry| *entry /= top);
            bends = Col::from_fn(eta.nrows(), |k| {
                eta[k].abs().max(SMALLEST_ENTRY).powf(self.q - 2.0)
            });
            let size = eta
                .iter()
                .zip(bends.iter())
                .map(|(eta, bend)| bend * eta * eta)
                .sum::<f64>()
                .powf(self.q.recip());
            bends *= size.powf(2.0 - self.q);
            eta.iter_mut()
                .zip(bends.iter())
                .for_each(|(entry, bend)| *entry *= bend / size);
            norm = top * size;
        }
        let normal = self.matrix.transpose() * eta;
        let gradient = (0..c.len())
            .map(|i| norm * normal[i] + self.ridge * c[i] - self.targets[i])
            .collect();
        let value = (norm * norm + self.ridge * dot(&c, &c)) / 2.0 - dot(self.targets, &c);
        Point {
            c,
            norm,
            bends,
            normal,
            value,
            gradient,
        }
    }

    /// Newton's direction in the entries that neither the gradient nor the step pushes through a limit.
    fn direction(&self, point: &Point) -> Result<Vec<f64>, SolveError> {
        let Point {
            c,
            normal,
            gradient,
            ..
        } = point;
        let gram = self.matrix.transpose() * (point.bends.as_diagonal() * self.matrix);
        let hessian = |i: usize, j: usize| {
            (self.q - 1.0) * gram[(i, j)]
                + (2.0 - self.q) * normal[i] * normal[j]
                + if i == j { self.ridge } else { 0.0 }
        };
        let blocked = |i: usize, push: f64| c[i].abs() >= self.limit && push * c[i].signum() > 0.0;
        let mut free: Vec<_> = (0..c.len())
            .filter(|&i| !blocked(i, -gradient[i]))
            .collect();
        loop {
            let mut direction = vec![0.0; c.len()];
            if !free.is_empty() {
                let reduced =
                    Mat::from_fn(free.len(), free.len(), |a, b| hessian(free[a], free[b]));
                let downhill: Vec<_> = free.iter().map(|&i| -gradient[i]).collect();
                free.iter()
                    .zip(solve_floored(reduced.as_ref(), &downhill)?)
                    .for_each(|(&i, step)| direction[i] = step);
            }
            let before = free.len();
            free.retain(|&i| !blocked(i, direction[i]));
            if free.len() == before {
                return Ok(direction);
            }
        }
    }

    /// Backtracks from the full step, or from the first limit on the way.
    fn descend(&self, point: &Point, direction: &[f64]) -> Option<Point> {
        let slope = dot(&point.gradient, direction);
        // A slope within the gradient's own rounding points nowhere.
        let noise: f64 = self
            .targets
            .iter()
            .zip(direction)
            .map(|(y, d)| f64::EPSILON * (y * d).abs())
            .sum();
        if slope >= -8.0 * noise {
            return None;
        }
        let room = |(c, d): (&f64, &f64)| (self.limit - c * d.signum()) / d.abs();
        // A little past the limit, so that clamping lands on it exactly.
        let mut step = point
            .c
            .iter()
            .zip(direction)
            .map(room)
            .map(|room| room * (1.0 + 1e-12))
            .fold(1.0, f64::min);
        (0..MOST_HALVINGS).find_map(|_| {
            let next = self.point(point.c.iter().zip(direction).map(|(c, d)| c + step * d));
            step /= 2.0;
            // Near the minimum the values differ by less than their rounding, but the slopes still tell.
            let lower = next.value <= point.value + SETTLED * point.value.abs();
            (lower && dot(&next.gradient, direction) <= -0.5 * slope).then_some(next)
        })
    }
}
