//! Exact fits whose atoms are given: the training rows, other candidate centres, or the features.

mod candidates;
mod features;
mod streamed;
#[cfg(test)]
mod tests;

use banach_kernels::{Form, Kernel, Rows};
use banach_optim::fppa::Fppa;
use banach_optim::{
    Certificate, Columns, Control, FeatureGram, Gram, Loss, Observer, Penalty, Problem,
    QuadraticPath, QuadraticSolution, SolveError, SparseSolution, Status, best_constant, solve_l1,
};
use banach_spaces::AtomSet;
use faer::{Mat, MatRef};

use crate::error::{Error, Result};
use crate::model::Scope;
use crate::plan::{Plan, Solver, Trained};
use crate::validation::Samples;
use candidates::Candidates;
use features::SparseFeatures;
use streamed::{StreamedAtoms, StreamedGram};

/// The share of the memory limit that a cached kernel matrix may take. The solver has the rest.
const CACHE_SHARE: f64 = 0.6;

/// Fits at each λ with centres on the training rows, or on the features for the linear kernel.
pub(crate) fn path(
    samples: &Samples<'_>,
    plan: &Plan,
    lambdas: &[f64],
    observer: &dyn Observer,
    visit: &mut dyn FnMut(Trained),
) -> Result<()> {
    path_on(
        samples,
        &data_centres(samples, plan),
        Scope::Data,
        plan,
        lambdas,
        observer,
        visit,
    )
}

pub(crate) fn lambda_max(
    samples: &Samples<'_>,
    plan: &Plan,
    observer: &dyn Observer,
) -> Result<f64> {
    lambda_max_on(samples, &data_centres(samples, plan), plan, observer)
}

/// Refuses a polynomial that overflows at these rows. Its greatest value is at some pair (x, x).
pub(crate) fn check_overflow(kernels: &[Kernel], rows: &Rows<'_>) -> Result<()> {
    for kernel in kernels {
        if let Form::Polynomial { degree, offset } = kernel.form()
            && (rows.iter()).any(|row| (row.dot(row) + offset).powf(degree.into()).is_infinite())
        {
            return Err(SolveError::Overflow.into());
        }
    }
    Ok(())
}

/// A row of weight zero counts as absent, so it is no centre either.
fn data_centres<'a>(samples: &'a Samples<'_>, plan: &Plan) -> Rows<'a> {
    match samples
        .row_weights()
        .filter(|weights| weights.contains(&0.0) && plan.penalty != Penalty::Rkhs)
    {
        Some(weights) => samples
            .rows()
            .select((0..weights.len()).filter(|&row| weights[row] > 0.0)),
        None => samples.rows().view(),
    }
}

/// Fits at each λ, each from the last, with every given kernel at every one of `centres`.
pub(crate) fn path_on(
    samples: &Samples<'_>,
    centres: &Rows<'_>,
    scope: Scope,
    plan: &Plan,
    lambdas: &[f64],
    observer: &dyn Observer,
    visit: &mut dyn FnMut(Trained),
) -> Result<()> {
    let loss = plan.build_loss();
    let fit = Fit::new(samples, centres, plan, &*loss, observer)?;
    let scope = if fit.candidates.are_features() {
        Scope::Features
    } else {
        scope
    };
    let mut done = 0;
    let mut each = |solve: &mut dyn FnMut(f64) -> Result<Solved>| {
        for &lambda in &lambdas[done..] {
            let Solved {
                atoms,
                mut weights,
                bias,
                certificate,
            } = solve(lambda)?;
            // Merging would change the `l2` objective, and the counts of the paper's algorithm.
            if plan.penalty != Penalty::L2 && plan.solver == Solver::Auto {
                fit.candidates.merge_repeats(&atoms, &mut weights);
            }
            let expansion = fit.candidates.expansion(&atoms, weights.as_ref(), bias)?;
            visit(Trained::new(expansion, certificate, scope, lambda, plan));
            done += 1;
            if observer.stop().is_some() {
                break;
            }
        }
        Ok(())
    };
    let outcome = match plan.penalty {
        _ if plan.solver == Solver::Fppa => fit.fppa(&mut each),
        Penalty::L1 => fit.with_atoms(|atoms, control| fit.sparse(atoms, control, &mut each)),
        Penalty::Rkhs if !fit.candidates.are_features() => fit.rkhs(&mut each),
        _ => fit.ridge(&mut each),
    };
    match outcome {
        // The matrix was not ready in time.
        Err(Error::Solve(SolveError::Stopped(status))) if observer.stop().is_some() => {
            each(&mut |lambda| fit.constant(lambda, 0.0, status))
        }
        outcome => outcome,
    }
}

/// λ_max for the `l1` penalty on these centres.
pub(crate) fn lambda_max_on(
    samples: &Samples<'_>,
    centres: &Rows<'_>,
    plan: &Plan,
    observer: &dyn Observer,
) -> Result<f64> {
    let loss = plan.build_loss();
    let fit = Fit::new(samples, centres, plan, &*loss, observer)?;
    fit.with_atoms(|atoms, control| Ok(banach_optim::lambda_max(&fit.problem, atoms, control)?))
}

/// Weights on some candidates.
struct Solved {
    atoms: Vec<usize>,
    weights: Mat<f64>,
    bias: Vec<f64>,
    certificate: Certificate,
}

impl Solved {
    fn on_all(weights: Mat<f64>, bias: Vec<f64>, certificate: Certificate) -> Self {
        Self {
            atoms: (0..weights.nrows()).collect(),
            weights,
            bias,
            certificate,
        }
    }
}

/// Runs a solver at each λ of the path.
type Each<'a> = dyn FnMut(&mut dyn FnMut(f64) -> Result<Solved>) -> Result<()> + 'a;

struct Fit<'a> {
    candidates: Candidates<'a>,
    problem: Problem<'a>,
    plan: &'a Plan,
    control: Control<'a>,
}

impl<'a> Fit<'a> {
    fn new(
        samples: &'a Samples<'_>,
        centres: &'a Rows<'_>,
        plan: &'a Plan,
        loss: &'a dyn Loss,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let candidates = Candidates::new(samples.rows(), plan.kernels.given().to_vec(), centres)?;
        Ok(Self {
            candidates,
            problem: samples.problem(loss, plan.bias)?,
            plan,
            control: plan.control(observer),
        })
    }

    /// The best constant, with a bound that was proved on the way. At λ = 0 no loss counts.
    fn constant(&self, lambda: f64, bound: f64, status: Status) -> Result<Solved> {
        let (bias, loss) = best_constant(&self.problem)?;
        let objective = if lambda > 0.0 { loss } else { 0.0 };
        let certificate = Certificate::new(objective, bound.min(objective), status);
        Ok(Solved::on_all(Mat::zeros(0, bias.len()), bias, certificate))
    }

    /// The bytes of a matrix with a row for each training row.
    fn bytes(&self, columns: usize) -> usize {
        self.problem
            .rows()
            .saturating_mul(columns)
            .saturating_mul(size_of::<f64>())
    }

    /// The solver's stopping rule beside a cache of this many bytes, if such a cache is allowed.
    fn beside_cache(&self, bytes: usize) -> Option<Control<'a>> {
        (bytes as f64 <= CACHE_SHARE * self.plan.memory as f64)
            .then(|| self.control.with_memory(self.plan.memory - bytes))
    }

    fn with_atoms<R>(
        &self,
        work: impl FnOnce(&dyn AtomSet<Atom = usize>, &Control<'_>) -> Result<R>,
    ) -> Result<R> {
        let rows = self.candidates.rows();
        if self.candidates.are_features() && rows.is_sparse() {
            work(&SparseFeatures::new(rows), &self.control)
        } else if self.candidates.are_features() {
            work(
                &Columns::new(MatRef::from_row_major_slice(
                    rows.values(),
                    rows.len(),
                    rows.features(),
                )),
                &self.control,
            )
        } else if let Some(control) = self.beside_cache(self.bytes(self.candidates.len())) {
            let cache = self.candidates.cache(self.control.observer)?;
            let columns = if self.candidates.are_symmetric() {
                Columns::symmetric
            } else {
                Columns::new
            };
            work(&columns(cache.view()), &control)
        } else {
            work(&StreamedAtoms::new(&self.candidates), &self.control)
        }
    }

    fn sparse(
        &self,
        atoms: &dyn AtomSet<Atom = usize>,
        control: &Control<'_>,
        each: &mut Each<'_>,
    ) -> Result<()> {
        let warm = self
            .plan
            .warm_start
            .as_ref()
            .filter(|start| start.outputs() == self.problem.outputs());
        let mut last: Option<SparseSolution<usize>> =
            warm.and_then(|start| self.candidates.locate(start));
        each(&mut |lambda| {
            let found = last.insert(solve_l1(
                &self.problem,
                atoms,
                lambda,
                last.as_ref(),
                control,
            )?);
            Ok(Solved {
                atoms: found.atoms.clone(),
                weights: found.weights.clone(),
                bias: found.bias.clone(),
                certificate: found.certificate,
            })
        })
    }

    /// The quadratic solver along the path, with `function` to turn α and b into weights and a bias.
    fn quadratic(
        &self,
        gram: &dyn Gram,
        control: &Control<'_>,
        function: impl Fn(&QuadraticSolution) -> (Mat<f64>, Vec<f64>),
        each: &mut Each<'_>,
    ) -> Result<()> {
        let mut path = QuadraticPath::new(&self.problem, gram);
        each(&mut |lambda| {
            let found = path.solve(lambda, control)?;
            let (weights, bias) = function(found);
            Ok(Solved::on_all(weights, bias, found.certificate))
        })
    }

    /// The RKHS of the sum of the kernels, in which each kernel takes the same coefficients.
    fn rkhs(&self, each: &mut Each<'_>) -> Result<()> {
        let (rows, kernels) = (self.candidates.rows(), self.candidates.kernels());
        let function = |found: &QuadraticSolution| {
            let alpha = &found.coefficients;
            (
                Mat::from_fn(kernels.len() * rows.len(), alpha.ncols(), |j, c| {
                    alpha[(j % rows.len(), c)]
                }),
                found.bias.clone(),
            )
        };
        let streamed = StreamedGram {
            rows,
            kernels,
            observer: self.control.observer,
        };
        match self.beside_cache(self.bytes(rows.len() * kernels.len().min(2))) {
            Some(control) if self.candidates.are_symmetric() => self.quadratic(
                &self.candidates.cache(control.observer)?.view(),
                &control,
                function,
                each,
            ),
            Some(control) => match (streamed.whole(rows), control.observer.stop()) {
                (_, Some(status)) => Err(SolveError::Stopped(status).into()),
                (whole, None) => self.quadratic(&whole, &control, function, each),
            },
            None => self.quadratic(&streamed, &self.control, function, each),
        }
    }

    /// The penalty ‖a‖₂².
    fn ridge(&self, each: &mut Each<'_>) -> Result<()> {
        let (rows, atoms) = (self.problem.rows(), self.candidates.len());
        let held = self.bytes(atoms).saturating_add(if 2 * atoms > rows {
            self.bytes(rows)
        } else {
            0
        });
        if self.candidates.are_features() && (2 * atoms > rows || self.beside_cache(held).is_none())
        {
            let features = SparseFeatures::new(self.candidates.rows());
            return self.quadratic(
                &features,
                &self.control,
                |found| {
                    (
                        features.weights(found.coefficients.as_ref()),
                        found.bias.clone(),
                    )
                },
                each,
            );
        }
        Error::check_memory(
            "the l2 penalty's matrix",
            held,
            self.plan.memory,
            "use the l1 or rkhs penalty, which need no such matrix, or raise the limit",
        )?;
        let mut cache = self.candidates.cache(self.control.observer)?;
        let gram = match self.candidates.are_symmetric() {
            true => FeatureGram::symmetric(cache.view_mut(), self.problem.has_bias()),
            false => FeatureGram::new(cache.view_mut(), self.problem.has_bias()),
        };
        self.quadratic(
            &gram,
            &self.control.with_memory(self.plan.memory - held),
            |found| gram.function(found),
            each,
        )
    }

    fn fppa(&self, each: &mut Each<'_>) -> Result<()> {
        let atoms = self.candidates.len();
        let needed = self.bytes(atoms).saturating_add(
            atoms
                .saturating_mul(atoms.max(self.problem.rows()))
                .saturating_mul(size_of::<f64>()),
        );
        Error::check_memory(
            "fppa's matrix",
            needed,
            self.plan.memory,
            "use the default solver, or raise the limit",
        )?;
        let fppa = Fppa::new(
            &self.problem,
            self.candidates.matrix(self.control.observer)?,
            self.control.observer,
        )
        .map_err(|error| match error {
            SolveError::Unsupported(reason) => Error::Refused(reason.into()),
            error => error.into(),
        })?;
        each(&mut |lambda| {
            let found = fppa.solve(self.plan.penalty, lambda, &self.control)?;
            // Its iterates start from zero, and can take long to pass the best constant.
            let Certificate {
                objective,
                dual_bound,
                status,
                ..
            } = found.certificate;
            let constant = self.constant(lambda, dual_bound, status)?;
            if constant.certificate.objective < objective {
                return Ok(constant);
            }
            Ok(Solved::on_all(found.weights, found.bias, found.certificate))
        })
    }
}
