//! The rows that a rounded model is trained on, with what it should say of each.

use std::sync::OnceLock;

use faer::Mat;

use super::pass::Batch;
use super::shaking;
use crate::error::Result;
use crate::model::integer::Form;
use crate::model::{Head, Model};
use crate::validation::Samples;

/// The share of a label's probability that is spread over all classes, so that scores stay bounded.
const DOUBT: f64 = 0.002;
/// A weight's usual size: in logs of odds, of which more classes need more, or in spreads of a value.
const ODDS_A_CLASS: f64 = 2.0;
const MOST_ODDS: f64 = 20.0;
const SPREADS: f64 = 0.7;

pub(super) struct Lesson<'a> {
    /// Coded rows.
    pub samples: &'a Samples<'a>,
    /// Those that have weight.
    pub rows: Vec<usize>,
    /// For each row and output: a class's probability, or a value.
    targets: Vec<f64>,
    /// The size of an error that matters in each output: 1 in a log of odds, or else the RMSE.
    pub errors: Vec<f64>,
    /// The usual size of a weight of each output, before any row is seen.
    pub priors: Vec<f64>,
    /// The share of the rows' own targets in the mix with the teacher's answers.
    pub own_share: f64,
    /// The file's value for each 1 in the rows.
    unit: f64,
    /// The height and width of the rows, if they are images.
    image: Option<(usize, usize)>,
    /// How far rows are disturbed as they are drawn: images are warped, and other features jittered.
    pub shake: f32,
    /// What pooling counts of each input of each row, which is the same for every form that pools.
    levels: OnceLock<Vec<u16>>,
}

impl<'a> Lesson<'a> {
    /// The targets are a `teacher`'s answers, which are smoother than the rows' own, mixed with this
    /// share of those.
    pub fn new(samples: &'a Samples<'a>, teacher: &Model, own_share: f64) -> Result<Self> {
        let (outputs, scores) = (samples.outputs(), teacher.scores_of(samples.rows())?);
        let taught = if samples.classes().is_some() {
            teacher.probabilities(scores.as_ref())?
        } else {
            scores
        };
        let target = |at: usize| {
            let (given, (row, k)) = (samples.targets()[at], (at / outputs, at % outputs));
            let own = samples.classes().map_or(given, |all| {
                (1.0 - DOUBT) * f64::from(given > 0.0) + DOUBT / all as f64
            });
            own_share * own + (1.0 - own_share) * taught[(row, k + taught.ncols() - outputs)]
        };
        let means = samples.mean_targets();
        let rms = |k: usize, from: &dyn Fn(usize) -> f64| {
            samples
                .mean(|row| (samples.targets()[row * outputs + k] - from(row)).powi(2))
                .sqrt()
        };
        let prior = |k: usize| match samples.classes() {
            Some(classes) => (ODDS_A_CLASS * classes as f64).min(MOST_ODDS),
            None => SPREADS * rms(k, &|_| means[k]),
        };
        let error = |k: usize| {
            let error = rms(k, &|row| taught[(row, k)]).max(0.01 * rms(k, &|_| means[k]));
            if samples.classes().is_none() && error.is_normal() {
                error
            } else {
                1.0
            }
        };
        Ok(Self {
            samples,
            rows: samples.weighted_rows(),
            targets: (0..samples.len() * outputs).map(target).collect(),
            errors: (0..outputs).map(error).collect(),
            priors: (0..outputs).map(prior).collect(),
            own_share,
            unit: teacher.schema().layout.unit(),
            image: teacher.schema().layout.image,
            shake: 0.0,
            levels: OnceLock::new(),
        })
    }

    /// The inputs of these rows, one after another.
    fn inputs(&self, form: &Form<f32>, rows: &[usize]) -> Vec<i32> {
        let width = form.inputs.len();
        let (mut inputs, mut values) = (vec![0; rows.len() * width], vec![0.0; width]);
        for (&row, out) in rows.iter().zip(inputs.chunks_mut(width)) {
            self.samples.rows().row(row).write_to(&mut values);
            form.encode(&values, self.unit, out);
        }
        inputs
    }

    fn levels(&self, form: &Form<f32>) -> &[u16] {
        self.levels.get_or_init(|| {
            let mut levels = Vec::with_capacity(self.samples.len() * form.inputs.len());
            for row in 0..self.samples.len() {
                let each = self.inputs(form, &[row]).into_iter().zip(&form.inputs);
                levels.extend(each.map(|(x, own)| form.level(x, own) as u16));
            }
            levels
        })
    }

    /// These rows as a form's terms are to see them.
    pub fn batch(&self, form: &Form<f32>, rows: &[usize], random: &mut fastrand::Rng) -> Batch {
        let mut batch = match form.pooling {
            Some(pooling) => {
                let (levels, width) = (self.levels(form), form.inputs.len());
                let rows = Vec::from_iter(rows.iter().map(|row| &levels[row * width..][..width]));
                let warp = if self.image.is_some() {
                    self.shake
                } else {
                    0.0
                };
                Batch::pooled(form, shaking::pooled(&rows, pooling, warp, random))
            }
            None => Batch::new(form, &self.inputs(form, rows)),
        };
        if self.image.is_none() && self.shake > 0.0 {
            shaking::jitter(&mut batch.features, self.shake, random);
        }
        batch
    }

    /// The slopes of the loss in the scores of these rows: the log loss, or the squared error. With
    /// `noise`, the targets are drawn from the model itself, so that the slopes' squares are curvatures.
    pub fn slopes(
        &self,
        form: &Form<f32>,
        rows: &[usize],
        scores: &Mat<f32>,
        mut noise: Option<&mut fastrand::Rng>,
    ) -> Mat<f32> {
        let (outputs, classes) = (scores.ncols(), self.samples.classes());
        let (mut values, mut chances) = (vec![0.0; outputs], vec![0.0; classes.unwrap_or(0)]);
        let (mut slopes, mut signs) = (Mat::zeros(rows.len(), outputs), vec![0.0; chances.len()]);
        for (at, &row) in rows.iter().enumerate() {
            (0..outputs).for_each(|k| {
                values[k] = f64::from(scores[(at, k)]) * form.units[k] + form.origins[k]
            });
            let (targets, mut weight) = (&self.targets[row * outputs..], self.samples.weight(row));
            if classes.is_some() {
                Head::new(1.0).probabilities(&values, &mut chances);
                values.copy_from_slice(&chances[chances.len() - outputs..]);
            }
            match &mut noise {
                None => {
                    (0..outputs).for_each(|k| values[k] = (values[k] - targets[k]) / self.errors[k])
                }
                Some(random) if classes.is_none() => {
                    values.fill_with(|| if random.bool() { 1.0 } else { -1.0 })
                }
                Some(random) => {
                    // The covariance of these is diag p − p pᵀ.
                    (signs.iter_mut().zip(&chances)).for_each(|(sign, p)| {
                        *sign = if random.bool() { p.sqrt() } else { -p.sqrt() }
                    });
                    let total: f64 = signs.iter().sum();
                    (values.iter_mut().zip(&signs[signs.len() - outputs..]))
                        .for_each(|(p, sign)| *p = sign - *p * total);
                }
            }
            weight = if noise.is_some() {
                weight.sqrt()
            } else {
                weight
            };
            for (k, value) in values.iter().enumerate() {
                // Numbers too small for single precision are slow, and say nothing.
                let value = if value.abs() > 1e-7 { *value } else { 0.0 };
                slopes[(at, k)] = (weight * value * form.units[k] / self.errors[k]) as f32;
            }
        }
        slopes
    }
}
