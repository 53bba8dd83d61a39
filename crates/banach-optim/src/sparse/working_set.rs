//! The few atoms on which the problem is solved exactly.

use std::cell::OnceCell;

use banach_spaces::{AtomSet, Design, PeakQuery, Peaks};
use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;

use crate::barrier::{Allowance, Barrier};
use crate::rowwise::Curvature;
use crate::simplex::{self, Basis};
use crate::smooth::{self, InMemory, Matrix};
use crate::{Observer, Penalty, Problem, SolveError, dense};

/// Atoms that join between two looks at the observer.
const ADDED_AT_ONCE: usize = 256;
/// Newton steps in a solve, where the interior-point method can take over.
const STEPS_BEFORE_RESCUE: usize = 100;
/// The same, after a solve for which they did not suffice.
const STEPS_AFTER_RUNNING_OUT: usize = 10;

/// [`AtomSet::design`], as a function of the atoms.
type Implicit<'a, A> = Box<dyn Fn(&[A]) -> Products<'a> + 'a>;
type Products<'a> = Option<Box<dyn Design + 'a>>;

pub(super) struct WorkingSet<'a, A> {
    problem: Problem<'a>,
    pub(super) atoms: Vec<A>,
    /// The bias's column and then the atoms', one after another. With a bias they are centred,
    /// which keeps the digits of a wide kernel, whose columns are all nearly constant.
    design: Vec<f64>,
    means: Vec<f64>,
    /// The largest entry of each column, once centred.
    spreads: Vec<f64>,
    /// Where the atom set multiplies by the design, no columns are stored or centred. The cell
    /// holds its design for the present atoms.
    implicit: Option<(Implicit<'a, A>, OnceCell<Products<'a>>)>,
    /// The largest entry of any atom's column so far.
    largest_entry: f64,
    /// The Hessian of a quadratic loss, which only ever needs its new rows computed.
    hessian: Option<Mat<f64>>,
    /// The bias for the centred columns, and then the weights.
    coefficients: Mat<f64>,
    pub(super) basis: Basis,
    pub(super) allowance: Allowance,
    /// Whether the last solve used up its steps, so that more of the same would only crawl.
    pub(super) ran_out: bool,
}

impl<'a, A: Clone + PartialEq> WorkingSet<'a, A> {
    pub(super) fn new(problem: Problem<'a>) -> Self {
        let mut set = Self {
            problem,
            atoms: Vec::new(),
            design: vec![f64::from(problem.bias); problem.rows()],
            means: vec![0.0],
            spreads: vec![f64::from(problem.bias)],
            implicit: None,
            largest_entry: 0.0,
            hessian: problem.loss.is_quadratic().then(Mat::new),
            coefficients: Mat::zeros(1, problem.outputs),
            basis: Basis::default(),
            allowance: Allowance::USUAL,
            ran_out: false,
        };
        set.extend_hessian();
        set
    }

    /// A set that stores no columns, if the atom set and the loss allow that.
    pub(super) fn on(problem: Problem<'a>, source: &'a (impl AtomSet<Atom = A> + ?Sized)) -> Self {
        let design = move |atoms: &[A]| source.design(atoms, f64::from(problem.bias));
        let mut set = Self::new(problem);
        if !problem.is_piecewise_linear() && design(&[]).is_some() {
            set.implicit = Some((Box::new(design), OnceCell::new()));
        }
        set
    }

    /// Stores the columns from now on, as the interior-point method needs.
    pub(super) fn store_columns(
        &mut self,
        source: &(impl AtomSet<Atom = A> + ?Sized),
    ) -> Result<(), SolveError> {
        if self.implicit.is_some() {
            let (atoms, weights, bias) = self.function();
            let all = std::mem::take(&mut self.atoms);
            *self = Self {
                allowance: self.allowance,
                ..Self::new(self.problem)
            };
            self.add(source, all)?;
            self.start_at(&atoms, weights.as_ref(), &bias);
        }
        Ok(())
    }

    /// The most atoms that fit in this many bytes.
    pub(super) fn room(&self, memory: usize) -> usize {
        /// The Hessian, its copies and its factor.
        const SQUARES: usize = 4;
        match self.implicit {
            Some(_) => (memory / (SQUARES * size_of::<f64>())).isqrt(),
            None => memory / (size_of::<f64>() * self.problem.rows()),
        }
    }

    fn matrix(&self) -> Matrix<'_> {
        let implicit = (self.implicit.as_ref())
            .and_then(|(design, cell)| cell.get_or_init(|| design(&self.atoms)).as_deref());
        implicit.map_or_else(|| Matrix::Stored(self.design()), Matrix::Implicit)
    }

    fn design(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.design, self.problem.rows(), self.means.len())
    }

    /// [`WorkingSet::add`], for as many of the atoms as come before the observer says stop.
    pub(super) fn add_until(
        &mut self,
        source: &(impl AtomSet<Atom = A> + ?Sized),
        atoms: &[A],
        observer: &dyn Observer,
    ) -> Result<usize, SolveError> {
        if self.implicit.is_none() {
            self.design.reserve_exact(atoms.len() * self.problem.rows());
        }
        (atoms.chunks(ADDED_AT_ONCE))
            .take_while(|_| observer.stop().is_none())
            .map(|atoms| self.add(source, atoms.iter().cloned()))
            .sum()
    }

    /// Adds the atoms that are new, at weight zero, and returns their number.
    pub(super) fn add(
        &mut self,
        source: &(impl AtomSet<Atom = A> + ?Sized),
        atoms: impl IntoIterator<Item = A>,
    ) -> Result<usize, SolveError> {
        let (old, rows) = (self.atoms.len(), self.problem.rows());
        for atom in atoms {
            if !self.atoms.contains(&atom) {
                self.atoms.push(atom);
            }
        }
        let added = self.atoms.len() - old;
        if added == 0 {
            return Ok(0);
        }
        self.coefficients
            .resize_with(self.atoms.len() + 1, self.problem.outputs, |_, _| 0.0);
        if let Some((_, cell)) = &mut self.implicit {
            cell.take();
            self.means.resize(self.atoms.len() + 1, 0.0);
            self.spreads.resize(self.atoms.len() + 1, 0.0);
            return Ok(added);
        }
        self.design.reserve_exact(added * rows);
        self.design.resize((self.atoms.len() + 1) * rows, 0.0);
        let fresh = &mut self.design[(old + 1) * rows..];
        source.fill(
            &self.atoms[old..],
            MatMut::from_column_major_slice_mut(fresh, rows, added),
        );
        let has_bias = self.problem.bias;
        let centre = |column: &mut [f64]| {
            let entries = dense::column(column);
            let largest = (entries.squared_norm_l2().is_finite()).then(|| entries.norm_max())?;
            let mean = if has_bias {
                entries.sum() / rows as f64
            } else {
                0.0
            };
            column.iter_mut().for_each(|entry| *entry -= mean);
            Some((largest, mean, dense::column(column).norm_max()))
        };
        let columns = fresh
            .par_chunks_mut(rows)
            .with_min_len(1 + dense::PARALLEL_WORK / rows);
        let centred: Option<Vec<_>> = columns.map(centre).collect();
        for (largest, mean, spread) in centred.ok_or(SolveError::Overflow)? {
            self.largest_entry = self.largest_entry.max(largest);
            self.means.push(mean);
            self.spreads.push(spread);
        }
        self.extend_hessian();
        Ok(added)
    }

    /// Each row's curvature under a quadratic loss.
    fn curvatures(&self) -> Vec<f64> {
        let at_zero = Mat::zeros(self.problem.rows(), self.problem.outputs);
        Curvature::new(&self.problem, at_zero.as_ref()).of_output(0)
    }

    fn extend_hessian(&mut self) {
        let Some(known) = self.hessian.take() else {
            return;
        };
        let (design, old) = (self.design(), known.nrows());
        let fresh = design.subcols(old, design.ncols() - old);
        let curvatures = self.curvatures();
        let cross = if curvatures.iter().all(|&d| d == 1.0) {
            dense::transposed_times(design, fresh)
        } else {
            dense::transposed_times(
                design,
                Mat::from_fn(fresh.nrows(), fresh.ncols(), |i, j| {
                    curvatures[i] * fresh[(i, j)]
                })
                .as_ref(),
            )
        };
        let entry = |i: usize, j: usize| {
            if i.max(j) < old {
                known[(i, j)]
            } else {
                cross[(i.min(j), i.max(j) - old)]
            }
        };
        self.hessian = Some(Mat::from_fn(design.ncols(), design.ncols(), entry));
    }

    /// Starts from this function, whose atoms have been added.
    pub(super) fn start_at(&mut self, atoms: &[A], weights: MatRef<'_, f64>, bias: &[f64]) {
        for (c, bias) in bias.iter().enumerate() {
            self.coefficients[(0, c)] = if self.problem.bias { *bias } else { 0.0 };
        }
        for (atom, weights) in atoms.iter().zip(weights.row_iter()) {
            let Some(j) = self.atoms.iter().position(|held| held == atom) else {
                continue;
            };
            for (c, weight) in weights.iter().enumerate() {
                self.coefficients[(j + 1, c)] += weight;
                self.coefficients[(0, c)] += self.means[j + 1] * weight;
            }
        }
    }

    /// Solves on these atoms, to within `slack` · λ of the optimality conditions. Returns the dual vector.
    pub(super) fn solve(
        &mut self,
        lambda: f64,
        slack: f64,
        observer: &dyn Observer,
    ) -> Result<Mat<f64>, SolveError> {
        let dual;
        if self.problem.is_piecewise_linear() {
            let mut basis = std::mem::take(&mut self.basis);
            let (problem, design) = (&self.problem, (self.design(), &self.spreads[..]));
            // On a thread of the pool, each of the many short products starts without waking another.
            (self.coefficients, dual) = rayon::scope(|_| {
                simplex::solve(problem, design, lambda, &mut basis, slack, observer)
            });
            self.basis = basis;
        } else {
            if let (Matrix::Implicit(design), Some(_)) = (self.matrix(), &self.hessian) {
                let hessian = design.gram(&self.curvatures());
                if !hessian.is_all_finite() {
                    return Err(SolveError::Overflow);
                }
                self.hessian = Some(hessian);
            }
            let objective = InMemory {
                problem: self.problem,
                design: self.matrix(),
                lambda,
                hessian: self.hessian.as_ref().map(Mat::as_ref),
                observer,
            };
            let steps = if self.ran_out {
                STEPS_AFTER_RUNNING_OUT
            } else if self.can_be_rescued() {
                STEPS_BEFORE_RESCUE
            } else {
                smooth::MAX_STEPS
            };
            let descent = smooth::descend(
                &objective,
                lambda,
                self.coefficients.clone(),
                (slack, steps),
                observer,
            )?;
            dual = objective.dual(
                descent.coefficients.as_ref(),
                descent.remainder.as_ref().map(Mat::as_ref),
            );
            (self.coefficients, self.ran_out) = (descent.coefficients, descent.ran_out);
        }
        Ok(dual)
    }

    /// Whether the interior-point method takes a set of this size.
    pub(super) fn can_be_rescued(&self) -> bool {
        self.allowance.covers(&self.problem, self.means.len())
    }

    /// The largest entry of each column before it was centred.
    fn sizes(&self) -> Vec<f64> {
        (self.spreads.iter().zip(&self.means))
            .map(|(spread, mean)| spread + mean.abs())
            .collect()
    }

    /// More than an atom set's rounding, or its allowance for that, can add to |η|.
    pub(super) fn eta_rounding(&self, dual: MatRef<'_, f64>) -> f64 {
        1024.0 * f64::EPSILON * self.largest_entry * dual.norm_l1()
    }

    /// The bound on |η| from the centred columns, if `peaks` lists every atom above the level and
    /// all are held here. It is free of the rounding of Σᵢ uᵢ = 0 times the columns' means.
    pub(super) fn centred_bound(&self, query: &PeakQuery<'_>, peaks: &Peaks<A>) -> Option<f64> {
        let complete = peaks.found.len() < query.limit && peaks.bound <= peaks.found.first()?.1;
        let held = peaks
            .found
            .iter()
            .all(|(atom, _)| self.atoms.contains(atom));
        (self.problem.bias && complete && held).then(|| {
            let eta = dense::transposed_times(self.design(), query.dual);
            dense::row_norms(eta.as_ref())
                .skip(1)
                .fold(query.level, f64::max)
        })
    }

    /// Improves on [`WorkingSet::solve`] by the interior-point method, and returns the dual vector.
    /// The gap reaches `rough` if that shows the weights to be good already, and else `precision`.
    pub(super) fn rescue(
        &mut self,
        lambda: f64,
        (rough, precision): (f64, f64),
        observer: &dyn Observer,
    ) -> Mat<f64> {
        let sizes = self.sizes();
        let mut barrier = Barrier {
            problem: self.problem,
            design: self.design(),
            sizes: &sizes,
            penalty: Penalty::L1,
            lambda,
            precision: rough,
            observer,
        };
        let mut found = barrier.solve(self.coefficients.clone());
        if !barrier.is_as_good(barrier.objective(self.coefficients.as_ref()), &found) {
            if precision < rough {
                barrier.precision = precision;
                found = barrier.resume(found);
            }
            self.coefficients = barrier.thinned(&found);
        }
        found.dual
    }

    /// The objective, from the centred columns.
    pub(super) fn objective(&self, lambda: f64) -> f64 {
        let scores = self.matrix().times(self.coefficients.as_ref());
        self.problem.total_loss(scores.as_ref())
            + lambda
                * dense::row_norms(self.coefficients.as_ref())
                    .skip(1)
                    .sum::<f64>()
    }

    /// The atoms of non-zero weight, those weights, and the bias.
    pub(super) fn function(&self) -> (Vec<A>, Mat<f64>, Vec<f64>) {
        let weights = self.coefficients.subrows(1, self.atoms.len());
        let used = dense::support(weights);
        let offset = |c| {
            used.iter()
                .map(|&j| self.means[j + 1] * weights[(j, c)])
                .sum::<f64>()
        };
        let bias = (0..weights.ncols())
            .map(|c| self.coefficients[(0, c)] - offset(c))
            .collect();
        (
            used.iter().map(|&j| self.atoms[j].clone()).collect(),
            dense::select_rows(weights, &used),
            bias,
        )
    }

    /// Drops unused atoms, but for the `spare` ones at which |η| is highest.
    pub(super) fn prune(&mut self, dual: MatRef<'_, f64>, spare: usize) {
        let mut keep = vec![false; self.means.len()];
        dense::support(self.coefficients.as_ref())
            .iter()
            .chain(&self.basis.active)
            .chain(&[0])
            .for_each(|&j| keep[j] = true);
        let mut unused: Vec<usize> = (0..keep.len()).filter(|&j| !keep[j]).collect();
        if unused.len() <= spare {
            return;
        }
        let heights: Vec<f64> =
            dense::row_norms(self.matrix().transposed_times(dual).as_ref()).collect();
        unused.sort_by(|&a, &b| heights[b].total_cmp(&heights[a]));
        unused[..spare].iter().for_each(|&j| keep[j] = true);

        let mut kept: Vec<usize> = (0..keep.len()).filter(|&j| keep[j]).collect();
        if self.implicit.is_none() {
            // The last columns fill the holes, so that few are copied.
            let mut late = kept.split_off(kept.partition_point(|&j| j < kept.len()));
            let places = 0..kept.len() + late.len();
            kept = places
                .filter_map(|j| if keep[j] { Some(j) } else { late.pop() })
                .collect();
        }
        let rows = self.problem.rows();
        if let Some((_, cell)) = &mut self.implicit {
            cell.take();
        } else {
            for (to, &from) in kept.iter().enumerate().filter(|&(to, &from)| to != from) {
                self.design
                    .copy_within(from * rows..(from + 1) * rows, to * rows);
            }
            self.design.truncate(kept.len() * rows);
        }
        self.atoms = kept[1..]
            .iter()
            .map(|&j| self.atoms[j - 1].clone())
            .collect();
        for each in [&mut self.means, &mut self.spreads] {
            *each = kept.iter().map(|&j| each[j]).collect();
        }
        self.coefficients = dense::select_rows(self.coefficients.as_ref(), &kept);
        self.hessian = self
            .hessian
            .take()
            .map(|hessian| dense::select(hessian.as_ref(), &kept, &kept));
        let mut places = vec![0; keep.len()];
        (kept.iter().enumerate()).for_each(|(to, &from)| places[from] = to);
        self.basis.active.iter_mut().for_each(|j| *j = places[*j]);
    }
}
