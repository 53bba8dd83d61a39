//! One fold's models, each grown from the last.

use banach_optim::Observer;
use banach_optim::loss::Square;
use faer::Mat;
use fastrand::Rng;

use super::descent::{Priors, descend};
use super::terms::{Batch, Terms, Units};
use crate::algebra::product;
use crate::error::Result;
use crate::local::selection::Sketch;
use crate::validation::Samples;

/// The atoms that new terms are chosen from.
const POOL: usize = 200;
/// The most for targets × parameters², which is the cost of a step.
const MOST_WORK: f64 = 2e8;

/// What new terms are like.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub name: &'static str,
    /// The range of their widths' logarithms, in units of the rows' spread.
    log_widths: [f64; 2],
    /// The first size, and the share of a size that the next adds, if that is more.
    first: usize,
    share: f64,
    /// Whether splitting a term is tried beside adding one.
    splits: bool,
    pub priors: Priors,
    /// The most steps at each size.
    pub steps: usize,
}

impl Start {
    /// For smooth functions, which wide kernels of much the same width follow best.
    pub const WIDE: Self = Self {
        name: "second order, wide kernels",
        log_widths: [0.0, 1.0],
        first: 4,
        share: 0.5,
        splits: false,
        priors: Priors {
            place: 1.0,
            width: 50.0,
        },
        steps: 60,
    };
    /// For peaks, one at a time.
    pub const NARROW: Self = Self {
        name: "second order, any widths",
        log_widths: [-5.0, 0.0],
        first: 1,
        share: 0.15,
        splits: true,
        priors: Priors {
            place: 0.1,
            width: 0.1,
        },
        steps: 40,
    };

    /// The model with a pool of new terms, centred on these rows in turn.
    fn pool(self, model: &Terms, batch: &Batch, rows: &[usize], rng: &mut Rng) -> Terms {
        let (mut all, scales, [low, high]) = (model.clone(), model.scales(), self.log_widths);
        let log_spread = 0.5 * scales.iter().map(|s| s * s).sum::<f64>().ln();
        for &row in rows.iter().cycle().take(POOL) {
            let centre = batch.features.row(row).iter().zip(&scales);
            all.push(
                log_spread + low + (high - low) * rng.f64(),
                centre.map(|(x, s)| x * s),
            );
        }
        all
    }
}

pub(super) struct Growth {
    pub start: Start,
    /// One for each size so far.
    pub models: Vec<Terms>,
    /// The rows with the batch's targets, by which new terms are judged.
    samples: Samples<'static>,
    batch: Batch,
    rng: Rng,
}

impl Growth {
    pub fn new(samples: &Samples<'_>, units: &Units, start: Start, seed: u64) -> Result<Self> {
        let batch = Batch::new(samples, units);
        let targets = batch.targets.row_iter().flat_map(|row| row.iter().copied());
        let (rows, targets) = (samples.rows().clone().into_owned(), Vec::from_iter(targets));
        let weights = Vec::from_iter(batch.roots.iter().map(|root| root * root));
        Ok(Self {
            start,
            models: Vec::new(),
            samples: Samples::regression(rows, targets, samples.outputs())?
                .with_row_weights(weights)?,
            batch,
            rng: Rng::with_seed(seed),
        })
    }

    fn empty(&self) -> Terms {
        Terms::none(self.batch.features.ncols(), self.samples.outputs())
    }

    /// Rising sizes up to `most`, with no more parameters than targets, or than a step can afford.
    pub fn sizes(&self, most: usize) -> Vec<usize> {
        let (targets, Start { first, share, .. }) = (self.samples.targets().len(), self.start);
        let parameters = targets.min((MOST_WORK / targets as f64).sqrt() as usize);
        let top = most.min(parameters / self.empty().record());
        let next = |&size: &usize| Some(size + first.max((share * size as f64) as usize));
        let below =
            std::iter::successors(Some(first), next).take_while(|&size| 8 * size <= 7 * top);
        below.chain((top > 0).then_some(top)).collect()
    }

    /// The model of this step, which has at most this many terms. The earlier steps have been taken.
    pub fn reach(&mut self, step: usize, terms: usize, observer: &dyn Observer) -> Result<&Terms> {
        if step == self.models.len() {
            let last = self.models.last().cloned().unwrap_or_else(|| self.empty());
            let Start { priors, steps, .. } = self.start;
            let halved = self.start.splits.then(|| self.split(&last)).flatten();
            let mut rivals = Vec::new();
            for from in [last].into_iter().chain(halved) {
                let grown = self.grown(from, terms)?;
                let model = descend(grown, &self.batch, priors, steps, observer).0;
                rivals.push((self.batch.residuals(&model).norm_l2(), model));
            }
            rivals.sort_by(|a, b| a.0.total_cmp(&b.0));
            self.models.push(rivals.swap_remove(0).1);
        }
        Ok(&self.models[step])
    }

    /// The model with the term that fits worst cut in two, towards its worst row. One term may have
    /// merged two peaks, which no added term would part.
    fn split(&self, model: &Terms) -> Option<Terms> {
        let (columns, residuals) = (self.batch.columns(model), self.batch.residuals(model));
        let rows = columns.nrows();
        let miss = |at: usize, term: usize| columns[(at % rows, term)] * residuals[(at, 0)].powi(2);
        let total = |term| (0..residuals.nrows()).map(|at| miss(at, term)).sum::<f64>();
        let worst = (0..columns.ncols()).max_by(|&a, &b| total(a).total_cmp(&total(b)))?;
        let at =
            (0..residuals.nrows()).max_by(|&a, &b| miss(a, worst).total_cmp(&miss(b, worst)))?;
        let (term, row) = (
            model.terms().nth(worst)?,
            self.batch.features.row(at % rows),
        );
        let offsets = row.iter().zip(model.scales()).zip(term.centre);
        let offsets = Vec::from_iter(offsets.map(|((x, s), z)| x * s - z));
        let length = offsets.iter().map(|d| d * d).sum::<f64>().sqrt();
        // Halves this narrow and this far out keep the term's mass and its second moment.
        let (share, width) = (std::f64::consts::FRAC_1_SQRT_2, term.log_width.exp());
        let half = |side: f64| {
            let shift = side * share * width / length.max(f64::MIN_POSITIVE);
            let centre = term
                .centre
                .iter()
                .zip(&offsets)
                .map(move |(z, d)| z + shift * d);
            let record = [(share * width).ln()].into_iter().chain(centre);
            record.chain(term.weights.iter().map(move |weight| share * weight))
        };
        let first = model.features + model.outputs + worst * model.record();
        let mut halved = model.clone();
        (halved.values).splice(first..first + model.record(), half(1.0).chain(half(-1.0)));
        (length > 0.0).then_some(halved)
    }

    /// Adds the terms of a pool that would lower the loss most.
    fn grown(&mut self, mut model: Terms, terms: usize) -> Result<Terms> {
        let (batch, rng, held) = (&self.batch, &mut self.rng, model.terms().len());
        let at = |all: &Mat<f64>, rows: &[usize]| {
            Mat::from_fn(rows.len(), all.ncols(), |i, j| all[(rows[i], j)])
        };
        let sketch = Sketch::new(
            (&self.samples, &self.samples.weighted_rows()),
            |rows| Ok(at(&batch.scores(&model), rows)),
            (&Square, batch.bias),
            held + POOL,
            rng,
        )?;
        let all = (self.start).pool(&model, batch, &sketch.troubled_rows(POOL, rng), rng);
        let columns = at(&batch.columns(&all), &sketch.rows);
        let candidates = Vec::from_iter(all.terms());
        for added in sketch.additions(columns.as_ref(), held, terms - held, 0.0) {
            let term = &candidates[added];
            model.push(term.log_width, term.centre.iter().copied());
        }
        Ok(model)
    }
}

/// The highest |η| over a pool of new terms.
pub(super) fn peak(model: &Terms, batch: &Batch, start: Start, seed: u64) -> f64 {
    let (rng, rows) = (&mut Rng::with_seed(seed), batch.roots.len());
    let all = start.pool(
        model,
        batch,
        &rng.choose_multiple(0..rows, POOL.min(rows)),
        rng,
    );
    let residuals = batch.residuals(model);
    let dual = Mat::from_fn(rows, model.outputs, |i, c| {
        batch.roots[i] * residuals[(c * rows + i, 0)]
    });
    let eta = product(batch.columns(&all).transpose(), dual.as_ref());
    eta.row_iter().map(|eta| eta.norm_l2()).fold(0.0, f64::max)
}
