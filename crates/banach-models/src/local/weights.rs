//! The exact weights for chosen terms, which is what a local fit's certificate covers.

use banach_kernels::Rows;
use banach_optim::{
    Certificate, Columns, FixedSolution, Observer, Problem, Query, RowSums, SolveError,
    SparseSolution, Status, solve_from_sums, solve_l1,
};
use faer::{Mat, MatRef};
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::model::{BLOCK, Expansion, Scope};
use crate::plan::{Plan, Trained};
use crate::validation::Samples;

/// The rows of a span, whose blocks one thread adds up.
const SPAN: usize = 8 * BLOCK;
/// The spans between two looks at the observer.
const WAVE: usize = 32;
/// Kernel values are kept if they take no more bytes than this, or than the rows do.
const SMALL: usize = 64 << 20;

/// A function that is a bias plus a weighted sum of atoms.
pub trait Atoms: Sync {
    /// Atoms × outputs.
    fn weights(&self) -> Mat<f64>;
    fn bias(&self) -> &[f64];
    /// Each atom at each row, rows × atoms.
    fn columns(&self, rows: &Rows<'_>) -> Result<Mat<f64>>;
    fn scores(&self, rows: &Rows<'_>) -> Result<Mat<f64>>;
    /// The atoms `kept`, with their rows of other `weights`, and another bias.
    fn reweighted(&self, kept: &[usize], weights: MatRef<'_, f64>, bias: Vec<f64>) -> Self
    where
        Self: Sized;
}

impl Atoms for Expansion {
    fn weights(&self) -> Mat<f64> {
        self.weights().to_owned()
    }

    fn bias(&self) -> &[f64] {
        self.bias()
    }

    fn columns(&self, rows: &Rows<'_>) -> Result<Mat<f64>> {
        self.columns(rows)
    }

    fn scores(&self, rows: &Rows<'_>) -> Result<Mat<f64>> {
        self.scores(rows)
    }

    fn reweighted(&self, kept: &[usize], weights: MatRef<'_, f64>, bias: Vec<f64>) -> Self {
        self.select(kept, weights, bias)
    }
}

/// A model with the best weights for its atoms.
pub struct Solved<A = Expansion> {
    pub expansion: A,
    /// Which of the starting model's terms it has.
    pub kept: Vec<usize>,
    pub certificate: Certificate,
    /// The dual vector, rows × outputs, where the solver gave one.
    pub dual: Option<Mat<f64>>,
}

impl<A: Atoms> Solved<A> {
    /// The terms of `start` whose new weights are not zero.
    fn sparse(start: &A, all: MatRef<'_, f64>, bias: Vec<f64>, certificate: Certificate) -> Self {
        let kept = Vec::from_iter((0..all.nrows()).filter(|&term| all.row(term).norm_max() > 0.0));
        Self {
            expansion: start.reweighted(&kept, all, bias),
            kept,
            certificate,
            dual: None,
        }
    }

    /// The model as it stands, with this loss. No objective is below 0, which is all that is proved.
    pub fn unproved(model: &A, loss: f64, lambda: f64, plan: &Plan, status: Status) -> Self {
        let entrywise = plan.loss.is_piecewise_linear();
        let weights = model.weights();
        let norms = weights.row_iter().map(|row| {
            if entrywise {
                row.norm_l1()
            } else {
                row.norm_l2()
            }
        });
        let certificate = Certificate::new(loss + lambda * norms.sum::<f64>(), 0.0, status);
        Self::sparse(model, weights.as_ref(), model.bias().to_vec(), certificate)
    }
}

impl Solved {
    /// The fit, where `stop` is why the search for terms ended early, and `peak` the highest |η|.
    pub fn report(
        self,
        lambda: f64,
        plan: &Plan,
        stop: Option<Status>,
        peak: Option<f64>,
    ) -> Trained {
        let mut certificate = self.certificate;
        certificate.status = stop.unwrap_or(match certificate.status {
            Status::Optimal => Status::Local,
            other => other,
        });
        let mut trained = Trained::new(
            self.expansion,
            certificate,
            Scope::ChosenCentres,
            lambda,
            plan,
        );
        // A chosen λ is one of several choices, and naming it would change how the rest are made.
        trained.plan.lambda = plan.lambda;
        // The chosen centres are peaks too, at which |η| is λ.
        let floor = f64::from(trained.expansion.terms() > 0);
        trained.peak_ratio = peak.map(|height| (height / lambda).max(floor));
        trained
    }
}

/// Minimises the objective over the weights of the terms of `start`.
pub fn solve<A: Atoms>(
    samples: &Samples<'_>,
    start: &A,
    lambda: f64,
    plan: &Plan,
    observer: &dyn Observer,
) -> Result<Solved<A>> {
    let loss = plan.build_loss();
    let problem = samples.problem(&*loss, plan.bias)?;
    let unproved = |status| {
        let loss = problem.total_loss(start.scores(samples.rows())?.as_ref());
        Ok(Solved::unproved(start, loss, lambda, plan, status))
    };
    let (atoms, outputs) = start.weights().shape();
    let bytes = size_of::<f64>() * samples.len() * atoms;
    if let Some(status) = observer.stop().filter(|_| bytes > SMALL / 16) {
        return unproved(status);
    }
    // The solver copies the columns that it works on.
    let fits = 2 * bytes <= plan.memory;
    let cheap = bytes <= SMALL.max(size_of_val(samples.rows().values()));
    if problem.is_piecewise_linear() {
        let (what, advice) = (
            "the exact solve for a piecewise-linear loss",
            "use the square or squared-hinge loss, or fewer terms",
        );
        Error::check_memory(what, 2 * bytes, plan.memory, advice)?;
    }
    if !(fits && (cheap || problem.is_piecewise_linear() || samples.outputs() > 1)) {
        let rows = Streamed {
            samples,
            model: start,
            plan,
            observer,
        };
        return solve_streamed(&rows, start, lambda, plan, observer)
            .or_else(|error| observer.stop().map_or(Err(error), unproved));
    }
    let columns = start.columns(samples.rows())?;
    let from =
        SparseSolution::starting_at((0..atoms).collect(), start.weights(), start.bias().to_vec());
    let control = plan.control(observer).with_max_iterations(None);
    let found = solve_l1(
        &problem,
        &Columns::new(columns.as_ref()),
        lambda,
        Some(&from),
        &control,
    )?;
    if let (Some(status), true) = (observer.stop(), found.certificate.status != Status::Optimal) {
        // A simplex that is cut short may stand above where it was started.
        let before = unproved(status)?;
        if before.certificate.objective < found.certificate.objective {
            return Ok(before);
        }
    }
    let mut weights = Mat::zeros(atoms, outputs);
    for (&term, row) in found.atoms.iter().zip(found.weights.row_iter()) {
        weights.row_mut(term).copy_from(row);
    }
    let solved = Solved::sparse(start, weights.as_ref(), found.bias, found.certificate);
    Ok(Solved {
        dual: Some(found.dual),
        ..solved
    })
}

/// [`solve`] for rows that are seen only through their sums.
pub fn solve_streamed<A: Atoms>(
    rows: &dyn RowSums,
    start: &A,
    lambda: f64,
    plan: &Plan,
    observer: &dyn Observer,
) -> Result<Solved<A>> {
    let (loss, bias) = (plan.build_loss(), plan.bias.then(|| start.bias()));
    let control = plan.control(observer).with_max_iterations(None);
    let FixedSolution {
        weights,
        bias,
        certificate,
        ..
    } = solve_from_sums(
        rows,
        &*loss,
        lambda,
        start.weights().as_ref(),
        bias,
        &control,
    )?;
    Ok(Solved::sparse(start, weights.as_ref(), bias, certificate))
}

/// Rows in memory, whose kernel values are computed afresh for each sum.
pub struct Streamed<'a> {
    pub samples: &'a Samples<'a>,
    pub model: &'a dyn Atoms,
    pub plan: &'a Plan,
    pub observer: &'a dyn Observer,
}

impl Streamed<'_> {
    fn span(&self, query: &Query, first: usize) -> Result<Vec<f64>, SolveError> {
        let mut total = Vec::new();
        for first in (first..self.samples.len().min(first + SPAN)).step_by(BLOCK) {
            add(&mut total, &self.block(query, first)?);
        }
        Ok(total)
    }

    fn block(&self, query: &Query, first: usize) -> Result<Vec<f64>, SolveError> {
        let (samples, loss) = (self.samples, self.plan.build_loss());
        let (end, outputs) = (samples.len().min(first + BLOCK), samples.outputs());
        let mut problem = Problem::new(
            &*loss,
            &samples.targets()[first * outputs..end * outputs],
            outputs,
        )?;
        if let Some(weights) = samples.row_weights() {
            problem = problem.with_row_weights(&weights[first..end])?;
        }
        let columns = self.model.columns(&samples.rows().slice(first..end));
        let columns = columns.map_err(|error| SolveError::Source(error.to_string()))?;
        query.answer(&problem.with_bias(self.plan.bias), columns.as_ref())
    }
}

impl RowSums for Streamed<'_> {
    fn sum(&self, query: &Query) -> Result<Vec<f64>, SolveError> {
        let (firsts, mut total) = (
            Vec::from_iter((0..self.samples.len()).step_by(SPAN)),
            Vec::new(),
        );
        for wave in firsts.chunks(WAVE) {
            if self.observer.stop().is_some() {
                return Err(SolveError::Source("the solve was stopped".into()));
            }
            let parts: Vec<_> = wave
                .par_iter()
                .with_max_len(1)
                .map(|&first| self.span(query, first))
                .collect();
            for part in parts {
                add(&mut total, &part?);
            }
        }
        Ok(total)
    }
}

/// Adds entry by entry, where an empty list is the sum of no rows.
pub fn add(total: &mut Vec<f64>, part: &[f64]) {
    total.resize(total.len().max(part.len()), 0.0);
    total
        .iter_mut()
        .zip(part)
        .for_each(|(total, part)| *total += part);
}
