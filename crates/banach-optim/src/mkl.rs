//! SimpleMKL (Rakotomamonjy, Bach, Canu and Grandvalet, 2008), which learns a mixture of kernels.
//!
//! It minimises J(d), the optimum of [`solve_quadratic`] for Q = Σₘ dₘKₘ, over d on the simplex. The
//! gradient is ∂J/∂dₘ = −uᵀKₘu/(4λ) at the dual vector u. Each round follows the reduced gradient,
//! dropping the kernels whose share reaches zero while J still falls, and ends with a line search.
//!
//! It stops on its own duality gap: any feasible u proves J ≥ −Σ ℓ*(−u) − maxₘ uᵀKₘu/(4λ) for every d.

use faer::{Mat, MatRef, Scale};

use crate::certificate::relative_gap;
use crate::duality::dual_value;
use crate::{
    Certificate, Control, Problem, Progress, QuadraticSolution, SolveError, Status, dense,
    solve_quadratic,
};

/// The limit on rounds where the control sets none. The method converges only linearly.
const MAX_ROUNDS: usize = 2000;
/// The inner gap as a share of the outer tolerance. The gradient is good to about its square root.
const INNER_SHARE: f64 = 1e-4;
const LINE_SEARCH_TRIALS: usize = 20;
/// The line search ends once the slope has fallen to this share of its first value.
const FLAT_SHARE: f64 = 0.2;

/// A mixture of kernels, and the function f = b + Σₘ dₘKₘα that it gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MklSolution {
    /// The shares d of the kernels, which add up to 1.
    pub mixture: Vec<f64>,
    /// α, rows × outputs.
    pub coefficients: Mat<f64>,
    /// One an output, and 0 for a problem with no bias.
    pub bias: Vec<f64>,
    /// The objective, and a bound that holds for every mixture.
    pub certificate: Certificate,
}

/// Learns a mixture of the kernel matrices `grams`, for λ > 0. LIBSVM's C is 1/(2λ).
pub fn simple_mkl(
    problem: &Problem<'_>,
    grams: &[MatRef<'_, f64>],
    lambda: f64,
    control: &Control<'_>,
) -> Result<MklSolution, SolveError> {
    SolveError::check_lambda(lambda)?;
    if grams.is_empty() || lambda == 0.0 {
        return Err(SolveError::Unsupported(
            "SimpleMKL needs a kernel and a positive lambda",
        ));
    }
    for size in grams.iter().flat_map(|gram| [gram.nrows(), gram.ncols()]) {
        SolveError::check_shape("rows and columns in a kernel matrix", problem.rows(), size)?;
    }
    let control = control.with_max_iterations(control.max_iterations.or(Some(MAX_ROUNDS)));
    let inner = control
        .with_tolerance((INNER_SHARE * control.tolerance).max(1e-12))
        .with_max_iterations(None);
    let mut run = Run {
        problem,
        grams,
        lambda,
        inner,
        bound: 0.0,
    };
    let mut here = run.evaluate(vec![(grams.len() as f64).recip(); grams.len()], None)?;
    let mut rounds = 0;
    let status = loop {
        let gap = relative_gap(here.objective(), run.bound);
        control.observer.progress(&Progress {
            gap: Some(gap),
            ..Progress::new("mixing kernels", rounds)
        });
        if let Some(status) = control.verdict(rounds, gap) {
            break status;
        }
        let before = here.objective();
        (here, rounds) = (run.descend(here)?, rounds + 1);
        if here.objective() >= before {
            break control.observer.stop().unwrap_or(Status::Stalled);
        }
    };
    let certificate = Certificate::judged(here.objective(), run.bound, status, control.tolerance)?;
    let QuadraticSolution {
        coefficients, bias, ..
    } = here.solution;
    Ok(MklSolution {
        mixture: here.mixture,
        coefficients,
        bias,
        certificate,
    })
}

struct Run<'a> {
    problem: &'a Problem<'a>,
    grams: &'a [MatRef<'a, f64>],
    lambda: f64,
    inner: Control<'a>,
    /// The best lower bound so far.
    bound: f64,
}

/// J and its gradient at one mixture.
struct Point {
    mixture: Vec<f64>,
    gradient: Vec<f64>,
    solution: QuadraticSolution,
}

impl Point {
    fn objective(&self) -> f64 {
        self.solution.certificate.objective
    }

    fn slope(&self, direction: &[f64]) -> f64 {
        self.gradient
            .iter()
            .zip(direction)
            .map(|(g, d)| g * d)
            .sum()
    }
}

impl Run<'_> {
    fn evaluate(&mut self, mixture: Vec<f64>, start: Option<&Point>) -> Result<Point, SolveError> {
        let mut mixed = Mat::zeros(self.problem.rows(), self.problem.rows());
        for (&share, gram) in mixture
            .iter()
            .zip(self.grams)
            .filter(|(share, _)| **share > 0.0)
        {
            mixed += Scale(share) * gram;
        }
        let solution = solve_quadratic(
            self.problem,
            &mixed,
            self.lambda,
            start.map(|start| &start.solution),
            &self.inner,
        )?;
        let dual = solution.dual.as_ref();
        let slope = |gram: &MatRef<'_, f64>| {
            -dense::inner(dual, dense::times_sparse(*gram, dual).as_ref()) / (4.0 * self.lambda)
        };
        let gradient: Vec<f64> = self.grams.iter().map(slope).collect();
        let steepest = gradient.iter().copied().fold(0.0, f64::min);
        self.bound = self
            .bound
            .max(dual_value(self.problem, dual, 1.0) + steepest);
        Ok(Point {
            mixture,
            gradient,
            solution,
        })
    }

    /// The point `length` along a direction, with shares that rounding leaves beside 0 set to it.
    fn advance(
        &mut self,
        from: &Point,
        direction: &[f64],
        length: f64,
    ) -> Result<Point, SolveError> {
        let moved = from
            .mixture
            .iter()
            .zip(direction)
            .map(|(share, d)| (share + length * d, share));
        let moved: Vec<f64> = moved
            .map(|(new, old)| if new > 1e-12 * old { new } else { 0.0 })
            .collect();
        let total: f64 = moved.iter().sum();
        self.evaluate(
            moved.iter().map(|share| share / total).collect(),
            Some(from),
        )
    }

    /// One round of the reduced-gradient method.
    fn descend(&mut self, mut here: Point) -> Result<Point, SolveError> {
        let largest = (0..self.grams.len())
            .max_by(|&a, &b| here.mixture[a].total_cmp(&here.mixture[b]))
            .unwrap_or(0);
        let mut direction: Vec<f64> = here
            .gradient
            .iter()
            .map(|slope| here.gradient[largest] - slope)
            .collect();
        loop {
            for (d, &share) in direction.iter_mut().zip(&here.mixture) {
                *d = if share == 0.0 { d.max(0.0) } else { *d };
            }
            direction[largest] -= direction.iter().sum::<f64>();
            let limits = here
                .mixture
                .iter()
                .zip(&direction)
                .filter(|(_, d)| **d < 0.0);
            let longest = limits
                .map(|(share, d)| -share / d)
                .fold(f64::INFINITY, f64::min);
            if !(longest > 0.0 && longest.is_finite() && here.slope(&direction) < 0.0) {
                return Ok(here);
            }
            let end = self.advance(&here, &direction, longest)?;
            if end.objective() >= here.objective() || end.slope(&direction) > 0.0 {
                return self.line_search(here, &direction, (longest, end));
            }
            here = end;
        }
    }

    /// The least J between `here` and a point past it, by safeguarded cubic interpolation.
    fn line_search(
        &mut self,
        here: Point,
        direction: &[f64],
        (longest, end): (f64, Point),
    ) -> Result<Point, SolveError> {
        let summary =
            |length: f64, point: &Point| (length, point.objective(), point.slope(direction));
        let (mut low, mut high) = (summary(0.0, &here), summary(longest, &end));
        let (first_slope, mut best) = (low.2, end);
        for _ in 0..LINE_SEARCH_TRIALS {
            let span = high.0 - low.0;
            let bend = low.2 + high.2 - 3.0 * (high.1 - low.1) / span;
            let root = (bend * bend - low.2 * high.2).max(0.0).sqrt();
            let share = 1.0 - (high.2 + root - bend) / (high.2 - low.2 + 2.0 * root);
            let length = low.0
                + span
                    * if share.is_finite() {
                        share.clamp(0.02, 0.9)
                    } else {
                        0.5
                    };
            let trial = self.advance(&here, direction, length)?;
            let seen = summary(length, &trial);
            *(if seen.2 < 0.0 { &mut low } else { &mut high }) = seen;
            if seen.1 < best.objective() {
                best = trial;
            }
            let flat = seen.2.abs() <= -FLAT_SHARE * first_slope && seen.1 < here.objective();
            if flat || self.inner.observer.stop().is_some() {
                break;
            }
        }
        Ok(if best.objective() < here.objective() {
            best
        } else {
            here
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LossKind;
    use crate::loss::Square;

    #[test]
    fn kernels_on_separate_rows_give_the_closed_form() {
        // With Kₘ = eₘeₘᵀ, J = Σ λyₘ²/(dₘ + 2λ), so dₘ + 2λ is proportional to |yₘ| where dₘ > 0.
        let grams = [0, 1, 2].map(|m| Mat::from_fn(3, 3, |i, j| f64::from(i == m && j == m)));
        let problem = Problem::new(&Square, &[3.0, -1.0, 0.1], 1)
            .unwrap()
            .with_bias(false);
        let found = simple_mkl(
            &problem,
            &grams.each_ref().map(Mat::as_ref),
            0.1,
            &Control::default(),
        )
        .unwrap();
        assert_eq!(
            (found.certificate.status, found.mixture[2]),
            (Status::Optimal, 0.0)
        );
        assert!(
            (found.mixture[0] - 0.85).abs() < 1e-4,
            "{:?}",
            found.mixture
        );
        assert!((found.certificate.objective - (0.1 * 16.0 / 1.4 + 0.005)).abs() < 1e-6);
    }

    #[test]
    fn no_mixture_on_a_grid_beats_the_bound_of_a_support_vector_regression() {
        let x = |i: usize| i as f64 / 29.0;
        let targets: Vec<f64> = (0..30)
            .map(|i| (6.0 * x(i)).sin() + f64::from(i == 12))
            .collect();
        let grams = [5.0, 2000.0]
            .map(|gamma: f64| Mat::from_fn(30, 30, |i, j| (-gamma * (x(i) - x(j)).powi(2)).exp()));
        let loss = LossKind::EpsilonInsensitive.build(0.05);
        let (problem, control) = (
            Problem::new(&*loss, &targets, 1).unwrap(),
            Control::default().with_tolerance(1e-4),
        );
        let found = simple_mkl(&problem, &grams.each_ref().map(Mat::as_ref), 0.01, &control)
            .unwrap()
            .certificate;
        let at = |share: f64| {
            let mixed = Scale(share) * &grams[0] + Scale(1.0 - share) * &grams[1];
            solve_quadratic(&problem, &mixed, 0.01, None, &Control::default())
                .unwrap()
                .certificate
                .objective
        };
        let least = (0..=50)
            .map(|k| at(f64::from(k) / 50.0))
            .fold(f64::INFINITY, f64::min);
        assert_eq!(found.status, Status::Optimal);
        assert!(found.dual_bound <= least && found.objective <= least * (1.0 + 1e-4));
    }
}
