//! The exact ℓ1 solve on fixed columns, for rows that are streamed or held on other machines.
//!
//! The solver sends a [`Query`], whose size depends on the model alone. Each block of rows answers
//! with a list of numbers, and the answers are added entry by entry.

use std::cell::OnceCell;

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use super::{InMemory, Objective, Product, descend, penalty};
use crate::duality::{Balance, dual_value, shrink_factor};
use crate::{Certificate, Control, Loss, Problem, SolveError, Status, dense};

/// Rows that can add up their answers to a query.
pub trait RowSums {
    /// The sum of [`Query::answer`] over all blocks of rows, added in a fixed order.
    fn sum(&self, query: &Query) -> Result<Vec<f64>, SolveError>;
}

/// A sum over rows that the solver needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {
    /// The bias and then the weights, one output after another.
    coefficients: Vec<f64>,
    sum: Sum,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Sum {
    Gradient,
    Blocks,
    HessianTimes(Vec<f64>),
    DualTotals,
    /// η at the columns, with the dual vector's groups scaled by these factors.
    DualFunction(Vec<f64>),
    DualValue(Vec<f64>),
    /// No sum: the scaled dual vector itself.
    Dual(Vec<f64>),
}

fn flatten(matrix: MatRef<'_, f64>) -> Vec<f64> {
    matrix
        .col_iter()
        .flat_map(|column| column.iter().copied())
        .collect()
}

fn unflatten(values: &[f64], rows: usize, columns: usize) -> Result<MatRef<'_, f64>, SolveError> {
    SolveError::check_shape("numbers in a sum", rows * columns, values.len())?;
    Ok(MatRef::from_column_major_slice(values, rows, columns))
}

impl Query {
    /// The share of one block: `problem` has its targets, and `columns` the atoms at its rows.
    pub fn answer(
        &self,
        problem: &Problem<'_>,
        columns: MatRef<'_, f64>,
    ) -> Result<Vec<f64>, SolveError> {
        SolveError::check_shape("rows of columns", problem.rows(), columns.nrows())?;
        let (size, outputs, balance) = (columns.ncols() + 1, problem.outputs, Balance::of(problem));
        let at = unflatten(&self.coefficients, size, outputs)?;
        let mut design = Mat::zeros(columns.nrows(), size);
        design.col_mut(0).fill(f64::from(problem.bias));
        design.subcols_mut(1, size - 1).copy_from(columns);
        let block = InMemory {
            problem: *problem,
            design: design.as_ref(),
            lambda: 0.0,
            hessian: None,
        };
        let scaled_dual = |factors| -> Result<Mat<f64>, SolveError> {
            Ok(balance.scaled(
                problem,
                block.dual(at, None).as_ref(),
                unflatten(factors, balance.groups(), outputs)?,
            ))
        };
        Ok(match &self.sum {
            Sum::Gradient => {
                let (loss, gradient) = block.gradient(at)?;
                [flatten(gradient.as_ref()), vec![loss]].concat()
            }
            Sum::Blocks => block
                .blocks(at)?
                .iter()
                .flat_map(|block| flatten(block.as_ref()))
                .collect(),
            Sum::HessianTimes(direction) => {
                flatten(block.hessian(at)(unflatten(direction, size, outputs)?)?.as_ref())
            }
            Sum::DualTotals => flatten(
                balance
                    .totals(problem, block.dual(at, None).as_ref())
                    .as_ref(),
            ),
            Sum::DualFunction(factors) => {
                flatten(dense::transposed_times(columns, scaled_dual(factors)?.as_ref()).as_ref())
            }
            Sum::DualValue(factors) => {
                vec![dual_value(problem, scaled_dual(factors)?.as_ref(), 1.0)]
            }
            Sum::Dual(factors) => flatten(scaled_dual(factors)?.as_ref()),
        })
    }

    /// One block's rows of the dual vector, for the query [`FixedSolution::dual`].
    pub fn dual(
        &self,
        problem: &Problem<'_>,
        columns: MatRef<'_, f64>,
    ) -> Result<Mat<f64>, SolveError> {
        let entries = self.answer(problem, columns)?;
        Ok(unflatten(&entries, problem.rows(), problem.outputs)?.to_owned())
    }
}

/// Weights on fixed columns, with the proof that no other weights on them do better.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FixedSolution {
    /// Columns × outputs. Rows that are not needed are exactly zero.
    pub weights: Mat<f64>,
    /// One an output.
    pub bias: Vec<f64>,
    /// The objective and its lower bound.
    pub certificate: Certificate,
    /// From [`solve_from_sums`]: the dual vector that has that bound, as [`Query::dual`] gives it.
    pub dual: Option<Query>,
}

struct Remote<'a> {
    rows: &'a dyn RowSums,
    loss: &'a dyn Loss,
    constant_blocks: OnceCell<Vec<Mat<f64>>>,
}

impl Remote<'_> {
    fn ask(
        &self,
        at: MatRef<'_, f64>,
        sum: Sum,
        rows: usize,
        columns: usize,
    ) -> Result<Mat<f64>, SolveError> {
        let answer = self.rows.sum(&Query {
            coefficients: flatten(at),
            sum,
        })?;
        Ok(unflatten(&answer, rows, columns)?.to_owned())
    }

    fn certify(
        &self,
        at: MatRef<'_, f64>,
        lambda: f64,
        bias: bool,
    ) -> Result<(Certificate, Query), SolveError> {
        let outputs = at.ncols();
        let balance = Balance::new(outputs, self.loss.couples_outputs());
        let mut factors = Mat::ones(balance.groups(), outputs);
        if bias {
            factors = balance.factors(
                self.ask(at, Sum::DualTotals, balance.groups(), outputs)?
                    .as_ref(),
            );
        }
        let eta = self.ask(
            at,
            Sum::DualFunction(flatten(factors.as_ref())),
            at.nrows() - 1,
            outputs,
        )?;
        factors *= faer::Scale(shrink_factor(
            lambda,
            dense::row_norms(eta.as_ref()).fold(0.0, f64::max),
        ));
        let dual_bound =
            self.ask(at, Sum::DualValue(flatten(factors.as_ref())), 1, 1)?[(0, 0)].max(0.0);
        let objective = self.gradient(at)?.0 + lambda * penalty(at);
        let dual = Query {
            coefficients: flatten(at),
            sum: Sum::Dual(flatten(factors.as_ref())),
        };
        Ok((
            Certificate::new(objective, dual_bound, Status::Stalled),
            dual,
        ))
    }
}

impl Objective for Remote<'_> {
    fn gradient(&self, at: MatRef<'_, f64>) -> Result<(f64, Mat<f64>), SolveError> {
        let entries = at.nrows() * at.ncols();
        let answer = self.ask(at, Sum::Gradient, entries + 1, 1)?;
        Ok((
            answer[(entries, 0)],
            unflatten(&answer.col_as_slice(0)[..entries], at.nrows(), at.ncols())?.to_owned(),
        ))
    }

    fn blocks(&self, at: MatRef<'_, f64>) -> Result<Vec<Mat<f64>>, SolveError> {
        if let Some(blocks) = self.constant_blocks.get() {
            return Ok(blocks.clone());
        }
        let (size, constant) = (at.nrows(), self.loss.is_quadratic());
        let count = if constant { 1 } else { at.ncols() };
        let all = self.ask(at, Sum::Blocks, size, size * count)?;
        let blocks = (0..count)
            .map(|c| all.subcols(c * size, size).to_owned())
            .collect();
        Ok(if constant {
            self.constant_blocks.get_or_init(|| blocks).clone()
        } else {
            blocks
        })
    }

    fn couples_outputs(&self) -> bool {
        self.loss.couples_outputs()
    }

    fn hessian(&self, at: MatRef<'_, f64>) -> Product<'_> {
        let at = at.to_owned();
        Box::new(move |d| {
            self.ask(
                at.as_ref(),
                Sum::HessianTimes(flatten(d)),
                d.nrows(),
                d.ncols(),
            )
        })
    }
}

/// Minimises Σᵢ wᵢ ℓ(yᵢ, b + Σⱼ aⱼ Aᵢⱼ) + λ Σⱼ ‖aⱼ‖ for a differentiable loss and λ > 0.
///
/// It starts from `weights` (columns × outputs) and `bias`, which is `None` for a problem with no bias.
pub fn solve_from_sums(
    rows: &dyn RowSums,
    loss: &dyn Loss,
    lambda: f64,
    weights: MatRef<'_, f64>,
    bias: Option<&[f64]>,
    control: &Control<'_>,
) -> Result<FixedSolution, SolveError> {
    SolveError::check_lambda(lambda)?;
    if loss.tube(1.0).is_some() || lambda == 0.0 {
        return Err(SolveError::Unsupported(
            "a solve from sums over rows needs a differentiable loss and a positive lambda",
        ));
    }
    let (terms, outputs) = weights.shape();
    SolveError::check_shape("biases", outputs.max(1), bias.map_or(outputs, <[f64]>::len))?;
    let remote = Remote {
        rows,
        loss,
        constant_blocks: OnceCell::new(),
    };
    let start = Mat::from_fn(terms + 1, outputs, |j, c| {
        if j > 0 {
            weights[(j - 1, c)]
        } else {
            bias.map_or(0.0, |bias| bias[c])
        }
    });
    let found = descend(
        &remote,
        lambda,
        start,
        0.1 * control.tolerance,
        control.observer,
    )?
    .coefficients;
    let (mut certificate, dual) = remote.certify(found.as_ref(), lambda, bias.is_some())?;
    certificate.status = control
        .verdict(0, certificate.gap())
        .unwrap_or(Status::Stalled);
    Ok(FixedSolution {
        weights: found.subrows(1, terms).to_owned(),
        bias: found.row(0).iter().copied().collect(),
        certificate,
        dual: Some(dual),
    })
}
