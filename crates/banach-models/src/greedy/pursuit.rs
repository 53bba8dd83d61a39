//! Few terms from a fixed set of atoms: the training rows, a grid, or the features.
//!
//! Each round adds the atoms of a random pool that would lower the loss most, and solves the
//! weights exactly. A swap adds a few too many, and then drops those that matter least.

use banach_kernels::{Kernel, Rows};
use banach_optim::Observer;
use faer::{Mat, MatRef};
use fastrand::Rng;

use crate::algebra::product;
use crate::error::Result;
use crate::local::selection::{Sketch, residuals};
use crate::local::smooth_loss;
use crate::local::weights::{self, Solved};
use crate::model::Expansion;
use crate::plan::Plan;
use crate::table::gather;
use crate::validation::Samples;

/// The atoms that a round chooses from, unless twice the number wanted is more.
const POOL: usize = 384;

/// Where atoms may lie.
pub(super) enum Sites {
    /// On the training rows.
    Data,
    /// On these points.
    Points(Rows<'static>),
    /// On the unit vectors, for the linear kernel.
    Features,
}

/// One problem with fixed atoms.
pub(super) struct Greedy<'a> {
    pub samples: &'a Samples<'a>,
    pub sites: &'a Sites,
    pub kernels: &'a [Kernel],
    pub lambda: f64,
    /// The spread of the targets.
    pub spread: f64,
    pub plan: &'a Plan,
    pub observer: &'a dyn Observer,
}

/// The rows of both, stored as the second's are.
fn stack(first: &Rows<'_>, second: &Rows<'_>) -> Result<Rows<'static>> {
    let rows = first.iter().chain(second.iter());
    gather(rows, second.features(), second.is_sparse())
}

impl Greedy<'_> {
    /// The best weights for the terms of a model.
    pub fn settle(&self, model: &Expansion) -> Result<Solved> {
        weights::solve(self.samples, model, self.lambda, self.plan, self.observer)
    }

    /// The best constant.
    pub fn constant(&self) -> Result<Solved> {
        self.settle(&Expansion::zero(
            self.samples.rows().features(),
            self.samples.outputs(),
        )?)
    }

    /// Adds terms, half as many again a round, until there are `terms` or none would help.
    pub fn grow(&self, mut solved: Solved, terms: usize, rng: &mut Rng) -> Result<Solved> {
        /// The rounds that may end with no more terms than they began with.
        const PATIENCE: usize = 4;
        if solved.expansion.terms() > terms {
            solved = self.shrink(&solved.expansion, terms, rng)?;
        }
        let mut idle = 0;
        while idle < PATIENCE && solved.expansion.terms() < terms && self.observer.stop().is_none()
        {
            let held = solved.expansion.terms();
            solved = self.add(&solved.expansion, (held / 2).clamp(1, terms - held), rng)?;
            idle += usize::from(solved.expansion.terms() <= held);
        }
        Ok(solved)
    }

    /// Tries to swap a quarter of the terms for better ones, and returns the lower objective.
    pub fn swap(&self, solved: Solved, terms: usize, rng: &mut Rng) -> Result<Solved> {
        let mut rival = self.add(&solved.expansion, terms.div_ceil(4), rng)?;
        if rival.expansion.terms() > terms {
            rival = self.shrink(&rival.expansion, terms, rng)?;
        }
        let better = rival.certificate.objective < solved.certificate.objective;
        Ok(if better { rival } else { solved })
    }

    fn add(&self, model: &Expansion, count: usize, rng: &mut Rng) -> Result<Solved> {
        let (held, size) = (model.terms(), POOL.max(2 * count));
        let sketch = self.sketch(model, held + size, rng)?;
        let pool = self.pool(&sketch, size, rng)?;
        let kernels = [model.kernels(), pool.kernels()].concat();
        let mut weights = model.weights().to_owned();
        weights.resize_with(kernels.len(), model.outputs(), |_, _| 0.0);
        let centres = stack(model.centres(), pool.centres())?;
        let all = Expansion::new(kernels, centres, weights.as_ref(), model.bias().to_vec())?;
        let columns = all.columns(&self.samples.rows().select(sketch.rows.iter().copied()))?;
        let added = sketch.additions(columns.as_ref(), held, count, self.lambda);
        let kept = Vec::from_iter((0..held).chain(added));
        self.settle(&all.select(&kept, all.weights(), all.bias().to_vec()))
    }

    fn shrink(&self, model: &Expansion, terms: usize, rng: &mut Rng) -> Result<Solved> {
        let sketch = self.sketch(model, model.terms(), rng)?;
        let columns = model.columns(&self.samples.rows().select(sketch.rows.iter().copied()))?;
        let (mut weights, mut bias) = (model.weights().to_owned(), model.bias().to_vec());
        let kept = sketch.survivors(columns.as_ref(), (&mut weights, &mut bias), terms);
        self.settle(&model.select(&kept, weights.as_ref(), bias))
    }

    fn sketch(&self, model: &Expansion, columns: usize, rng: &mut Rng) -> Result<Sketch> {
        let (samples, loss) = (self.samples, smooth_loss(self.plan, self.spread));
        let scores = |rows: &[usize]| model.scores(&samples.rows().select(rows.iter().copied()));
        Sketch::new(
            (samples, &samples.weighted_rows()),
            scores,
            (&*loss, self.plan.bias),
            columns,
            rng,
        )
    }

    /// About `size` atoms, as a model with no weight.
    fn pool(&self, sketch: &Sketch, size: usize, rng: &mut Rng) -> Result<Expansion> {
        let (rows, places) = (self.samples.rows(), size.div_ceil(self.kernels.len()));
        let (sites, chosen) = match self.sites {
            Sites::Data => (rows.view(), sketch.troubled_rows(places, rng)),
            Sites::Points(points) => (
                points.view(),
                rng.choose_multiple(0..points.len(), places.min(points.len())),
            ),
            Sites::Features => {
                let count = rows.features();
                let columns = Vec::from_iter(0..count as u32);
                let units =
                    Rows::sparse(count, Vec::from_iter(0..=count), columns, vec![1.0; count])?;
                (
                    units,
                    strongest_features(rows, &sketch.rows, sketch.dual.as_ref(), places),
                )
            }
        };
        let each = |site: usize| std::iter::repeat_n(site, self.kernels.len());
        let centres = sites.select(chosen.iter().copied().flat_map(each));
        Expansion::unweighted(
            self.kernels.repeat(chosen.len()),
            centres,
            self.samples.outputs(),
        )
    }

    /// The highest |η| over a pool of atoms, on all rows.
    pub fn peak(&self, solved: &Solved, rng: &mut Rng) -> Result<Option<f64>> {
        const BLOCK: usize = 4096;
        let pool = self.pool(&self.sketch(&solved.expansion, POOL, rng)?, POOL, rng)?;
        let (mut eta, loss) = (
            Mat::<f64>::zeros(pool.terms(), pool.outputs()),
            self.plan.build_loss(),
        );
        for first in (0..self.samples.len()).step_by(BLOCK) {
            if self.observer.stop().is_some() {
                return Ok(None);
            }
            let span = first..self.samples.len().min(first + BLOCK);
            let rows = self.samples.rows().slice(span.clone());
            let dual = match &solved.dual {
                Some(dual) => dual.subrows(first, span.len()).to_owned(),
                None => {
                    residuals(
                        (self.samples, &Vec::from_iter(span)),
                        solved.expansion.scores(&rows)?.as_ref(),
                        &*loss,
                    )
                    .0
                }
            };
            eta += product(pool.columns(&rows)?.transpose(), dual.as_ref());
        }
        Ok(eta.row_iter().map(|eta| eta.norm_l2()).reduce(f64::max))
    }
}

/// The `count` features with the highest |η| on these rows.
fn strongest_features(
    all: &Rows<'_>,
    rows: &[usize],
    dual: MatRef<'_, f64>,
    count: usize,
) -> Vec<usize> {
    let mut eta = Mat::<f64>::zeros(dual.ncols(), all.features());
    for (slot, &row) in rows.iter().enumerate() {
        all.row(row).for_each(|feature, x| {
            (0..dual.ncols()).for_each(|output| eta[(output, feature)] += x * dual[(slot, output)]);
        });
    }
    let mut ranked = Vec::from_iter(eta.col_iter().map(|eta| eta.norm_l2()).enumerate());
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
        .iter()
        .take(count)
        .map(|&(feature, _)| feature)
        .collect()
}
