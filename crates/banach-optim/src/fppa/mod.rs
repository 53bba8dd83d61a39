//! The fixed-point proximity algorithm behind the tables of Xu's paper.
//!
//! With w = (a, b) and A = \[K 1\], from w = v = 0:
//!
//! ```text
//! w⁺ = prox of βλR at w − β Aᵀv                  (b is not penalised)
//! v⁺ = (v + ρ (A (2w⁺ − w) − y)) / (1 + ρ)       for the square loss
//! v⁺ = v + ρ (A (2w⁺ − w) − y), clipped          for the hinge loss
//! ```
//!
//! It converges for βρ‖A‖² < 1, but slowly. It stops on the duality gap, or more often at its
//! limit on iterations. The steps ρ and β are those of the printed tables.

mod window;

use faer::{Mat, MatRef};

use crate::centring::Centred;
use crate::duality::{admissible, dual_value, shrink_factor};
use crate::{
    Certificate, Control, FixedSolution, Observer, Penalty, Problem, Progress, SolveError, Status,
    dense,
};
use window::{DualSide, Iteration, State};

/// The iterations behind the printed tables, and the default limit.
pub const PRINTED_ITERATIONS: usize = 30_000;
/// Iterations between checks of the gap.
const CHECK_INTERVAL: usize = 1024;

/// FPPA on one matrix, prepared once for any λ.
pub struct Fppa<'a> {
    problem: Problem<'a>,
    centred: Option<Centred>,
    /// A, with the bias's column last.
    design: Mat<f64>,
    side: DualSide,
    /// ρ and β.
    steps: (f64, f64),
}

impl<'a> Fppa<'a> {
    /// Prepares for the square or the hinge loss with one output, on `columns` (rows × atoms).
    /// That takes long, and ends with [`SolveError::Stopped`] if the observer says so.
    pub fn new(
        original: &Problem<'a>,
        mut columns: Mat<f64>,
        observer: &dyn Observer,
    ) -> Result<Self, SolveError> {
        let centred = Centred::of(original);
        let problem = &centred
            .as_ref()
            .map_or(*original, |centred| centred.problem(original));
        SolveError::check_shape("rows of columns", problem.rows(), columns.nrows())?;
        let square = problem.loss.is_quadratic();
        let hinge = problem.targets.iter().all(|&y| {
            problem
                .loss
                .tube(y)
                .is_some_and(|tube| tube.below == 0.0 || tube.above == 0.0)
        });
        if problem.outputs > 1 || !(square || hinge) {
            return Err(SolveError::Unsupported(
                "fppa takes the square or hinge loss, for two classes or one output",
            ));
        }
        columns.resize_with(problem.rows(), columns.ncols() + 1, |_, _| {
            f64::from(problem.bias)
        });
        let weights: Vec<f64> = (0..problem.rows())
            .map(|row| problem.row_weight(row))
            .collect();
        let (side, squared_norm) = if square {
            let normal = dense::gram_until(columns.as_ref(), Some(&weights), observer);
            let weighted: Vec<f64> = weights
                .iter()
                .zip(problem.targets)
                .map(|(w, y)| w * y)
                .collect();
            let moments = dense::transposed_times(columns.as_ref(), dense::column(&weighted));
            let squared_norm = top_eigenvalue(normal.nrows(), observer, |x| {
                dense::times(normal.as_ref(), x)
            })?;
            (DualSide::Square { normal, moments }, squared_norm)
        } else {
            let squared_norm = top_eigenvalue(columns.ncols(), observer, |x| {
                dense::transposed_times(
                    columns.as_ref(),
                    dense::times(columns.as_ref(), x).as_ref(),
                )
            })?;
            let all = columns.transpose();
            let transposed = dense::filled_until(all.shape(), observer, |first, mut out| {
                out.copy_from(all.subcols(first, out.ncols()))
            });
            let stopped = || SolveError::Stopped(observer.stop().unwrap_or(Status::TimeLimit));
            (
                DualSide::Hinge {
                    transposed: transposed.ok_or_else(stopped)?,
                    costs: problem.row_costs(),
                },
                squared_norm,
            )
        };
        if !squared_norm.is_finite() {
            return Err(SolveError::Overflow);
        }
        let (rho, margin) = if square { (1e-3, 0.999) } else { (2e-5, 1.0) };
        Ok(Self {
            problem: *original,
            centred,
            design: columns,
            side,
            steps: (rho, margin / (rho * squared_norm.max(dense::TINY))),
        })
    }

    /// Iterates from zero, with the `l1` or `l2` penalty and λ > 0.
    pub fn solve(
        &self,
        penalty: Penalty,
        lambda: f64,
        control: &Control<'_>,
    ) -> Result<FixedSolution, SolveError> {
        SolveError::check_lambda(lambda)?;
        if penalty == Penalty::Rkhs || lambda == 0.0 {
            return Err(SolveError::Unsupported(
                "fppa takes the l1 or l2 penalty, with a positive lambda",
            ));
        }
        let limit = control.max_iterations.unwrap_or(PRINTED_ITERATIONS);
        let iteration = Iteration {
            design: self.design.as_ref(),
            side: &self.side,
            rho: self.steps.0,
            beta: self.steps.1,
            lambda,
            sparse: penalty == Penalty::L1,
            observer: control.observer,
        };
        let mut state = State::new(&iteration);
        let mut done = 0;
        loop {
            let goal = limit.min(done + CHECK_INTERVAL);
            while done < goal && control.observer.stop().is_none() {
                done += state.advance(&iteration, goal - done);
            }
            let mut certificate = self.certify(&state, &iteration)?;
            let terms = dense::support(dense::column(&state.w[..state.w.len() - 1])).len();
            control.observer.progress(&Progress {
                steps: Some(limit),
                terms: Some(terms),
                gap: Some(certificate.gap()),
                ..Progress::new("fppa", done)
            });
            if let Some(status) = control
                .with_max_iterations(Some(limit))
                .verdict(done, certificate.gap())
            {
                certificate.status = status;
                let (weights, bias) = state.w.split_at(state.w.len() - 1);
                let mut bias = bias.to_vec();
                if let Some(centred) = &self.centred {
                    let scores = dense::times_sparse(self.design.as_ref(), dense::column(&state.w));
                    centred.restore(
                        &self.problem,
                        (&mut bias, &mut certificate),
                        Some(scores),
                        &[],
                        control.tolerance,
                    )?;
                }
                return Ok(FixedSolution {
                    weights: dense::column(weights).to_owned(),
                    bias,
                    certificate,
                    dual: None,
                });
            }
        }
    }

    fn certify(&self, state: &State, iteration: &Iteration<'_>) -> Result<Certificate, SolveError> {
        let problem =
            &(self.centred.as_ref()).map_or(self.problem, |centred| centred.problem(&self.problem));
        let (lambda, atoms) = (iteration.lambda, self.design.ncols() - 1);
        let scores = dense::times_sparse(self.design.as_ref(), dense::column(&state.w));
        let slopes = match self.side {
            DualSide::Square { .. } => crate::rowwise::slopes(problem, scores.as_ref()).1,
            DualSide::Hinge { .. } => dense::column(&state.v).to_owned(),
        };
        let dual = admissible(problem, (-slopes).as_ref());
        let eta = dense::transposed_times(self.design.subcols(0, atoms), dual.as_ref());
        let weights = dense::column(&state.w[..atoms]);
        let (penalty, bound) = if iteration.sparse {
            (
                weights.norm_l1(),
                dual_value(
                    problem,
                    dual.as_ref(),
                    shrink_factor(lambda, eta.norm_max()),
                ),
            )
        } else {
            (
                weights.squared_norm_l2(),
                dual_value(problem, dual.as_ref(), 1.0) - eta.squared_norm_l2() / (4.0 * lambda),
            )
        };
        Certificate::judged(
            problem.total_loss(scores.as_ref()) + lambda * penalty,
            bound.max(0.0),
            Status::IterationLimit,
            0.0,
        )
    }
}

/// The largest eigenvalue of a positive semi-definite map, by power iteration.
fn top_eigenvalue(
    order: usize,
    observer: &dyn Observer,
    map: impl Fn(MatRef<'_, f64>) -> Mat<f64>,
) -> Result<f64, SolveError> {
    let mut rng = fastrand::Rng::with_seed(0);
    let (mut vector, mut value) = (Mat::from_fn(order, 1, |_, _| 1.0 + rng.f64()), 0.0);
    for _ in 0..1000 {
        if let Some(status) = observer.stop() {
            return Err(SolveError::Stopped(status));
        }
        vector = map((faer::Scale(vector.norm_l2().recip()) * vector).as_ref());
        let previous = std::mem::replace(&mut value, vector.norm_l2());
        if !value.is_finite() || (value - previous).abs() <= 1e-13 * value {
            break;
        }
    }
    Ok(value)
}
