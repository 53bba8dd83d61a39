//! Teaching the last model what the search's models agree on.
//!
//! The mean of several models errs less than any one of them. Points between neighbouring rows,
//! labelled by that mean, hand the gain to a single model (Buciluă, Caruana and Niculescu-Mizil,
//! 2006). The exact solve that follows sees the real rows alone.

use banach_kernels::Rows;
use banach_optim::Loss;
use faer::{Mat, Scale};
use fastrand::Rng;

use super::draft::Draft;
use super::passes;
use super::trainer::Trainer;
use crate::error::Result;
use crate::plan::Lambda;
use crate::validation::{Samples, Validation};

/// The trials whose models are averaged, counting repeats.
const TEACHERS: usize = 4;
/// The points that are made from each row, as long as they hold no more values than this in all.
const POINTS_A_ROW: usize = 4;
const MOST_VALUES: usize = 5_000_000;
/// A point lies up to half way to the nearest of this many random rows.
const NEIGHBOURS: usize = 20;

/// A trial's model for each fold, with their votes.
pub(super) struct Teacher<'a>(&'a [Draft], usize);

impl<'a> Teacher<'a> {
    /// The first trial has the first vote, and each other goes to the trial that most lowers the
    /// held-out risk of the mean (Caruana, Niculescu-Mizil, Crew and Ksikes, 2004).
    pub fn select(
        validation: &Validation,
        trials: impl Iterator<Item = (&'a [Draft], &'a Mat<f64>)>,
    ) -> Vec<Self> {
        let mut ballot = Vec::from_iter(trials.map(|(drafts, scores)| (Self(drafts, 0), scores)));
        let mut sum = ballot[0].1.clone();
        ballot[0].0.1 = 1;
        for size in 2..=TEACHERS {
            let risk = |scores: &Mat<f64>| {
                validation.risk(((&sum + scores) * Scale(1.0 / size as f64)).as_ref())
            };
            let risks = ballot.iter_mut().map(|entry| (risk(entry.1), entry));
            if let Some((_, (teacher, scores))) = risks.min_by(|a, b| a.0.total_cmp(&b.0)) {
                sum += *scores;
                teacher.1 += 1;
            }
        }
        ballot
            .into_iter()
            .map(|entry| entry.0)
            .filter(|teacher| teacher.1 > 0)
            .collect()
    }
}

/// The training rows, followed by points that the teachers have labelled.
pub(super) struct Distillation<'a> {
    samples: Samples<'static>,
    rows: Vec<usize>,
    loss: Mixed<'a>,
    is_soft: bool,
}

impl<'a> Distillation<'a> {
    /// The labelled points, where they help and can be afforded.
    pub fn new(
        trainer: &'a Trainer<'_>,
        teachers: &[Teacher<'_>],
        rng: &mut Rng,
    ) -> Result<Option<Self>> {
        let (samples, loss) = (&trainer.samples, &*trainer.loss);
        let (count, outputs) = (trainer.rows.len(), samples.outputs());
        let size = count.saturating_mul(samples.rows().features().max(outputs));
        let copies = POINTS_A_ROW.min(MOST_VALUES / size);
        let lacks_odds =
            trainer.plan.loss.is_piecewise_linear() || loss.couples_outputs() && outputs > 1;
        let unsuited = samples.classes().is_some() && lacks_odds || trainer.empty.frame.sparse;
        if copies == 0 || teachers.is_empty() || unsuited || trainer.plan.lambda != Lambda::Chosen {
            return Ok(None);
        }
        let real = samples.select(&trainer.rows);
        let (points, total) = (between(&real, copies, rng)?, (1 + copies) * count);
        let mut targets = real.targets().to_vec();
        targets.resize(total * outputs, 0.0);
        let (unlabelled, made) = (
            Samples::regression(points.slice(0..total), &targets[..], outputs)?,
            Vec::from_iter(count..total),
        );
        let mut scores = Mat::zeros(made.len(), outputs);
        for &Teacher(drafts, votes) in teachers {
            let share = Scale(votes as f64 / (TEACHERS * drafts.len()) as f64);
            for draft in drafts {
                scores += passes::scores(draft, &unlabelled, &made) * share;
            }
        }
        for (at, target) in targets[count * outputs..].iter_mut().enumerate() {
            let score = scores[(at / outputs, at % outputs)];
            *target = samples
                .classes()
                .map_or(score, |_| Mixed(loss).target(score));
        }
        let mut all = Samples::regression(points, targets, outputs)?;
        if let Some(weights) = real.row_weights() {
            all = all.with_row_weights(weights.repeat(1 + copies))?;
        }
        let (rows, is_soft) = (Vec::from_iter(0..total), samples.classes().is_some());
        Ok(Some(Self {
            samples: all,
            rows,
            loss: Mixed(loss),
            is_soft,
        }))
    }

    /// The rows to train on, and their loss.
    pub fn rows(&self) -> (&Samples<'_>, &[usize], &dyn Loss) {
        (
            &self.samples,
            &self.rows,
            if self.is_soft {
                &self.loss
            } else {
                self.loss.0
            },
        )
    }
}

/// The rows, followed by so many `copies` of each that have moved towards a neighbour.
fn between(real: &Samples<'_>, copies: usize, rng: &mut Rng) -> Result<Rows<'static>> {
    let rows = real.rows().to_dense();
    let (count, features) = (rows.len(), rows.features());
    let mut values = rows.values().to_vec();
    for row in (0..copies * count).map(|point| point % count) {
        let distance = |other: usize| (rows.row(row).squared_distance(rows.row(other)), other);
        let others = (0..NEIGHBOURS).map(|_| distance(rng.usize(..count)));
        let nearest = others
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(row, |found| found.1);
        let share = 0.5 * rng.f64();
        for feature in 0..features {
            let [from, to] = [row, nearest].map(|row| values[row * features + feature]);
            values.push(from + share * (to - from));
        }
    }
    Ok(Rows::dense((1 + copies) * count, features, values)?)
}

/// A classifier's loss for a target y in [−1, 1], which is +1 with probability (1 + y)/2.
struct Mixed<'a>(&'a dyn Loss);

impl Mixed<'_> {
    /// The target whose loss is least at this score.
    fn target(&self, score: f64) -> f64 {
        let [down, up] = [-1.0, 1.0].map(|y| self.0.slope(y, score));
        ((down + up) / (down - up)).clamp(-1.0, 1.0)
    }

    fn mix(y: f64, of: impl Fn(f64) -> f64) -> f64 {
        if y.abs() == 1.0 {
            return of(y);
        }
        0.5 * ((1.0 + y) * of(1.0) + (1.0 - y) * of(-1.0))
    }
}

impl Loss for Mixed<'_> {
    fn value(&self, y: f64, t: f64) -> f64 {
        Self::mix(y, |class| self.0.value(class, t))
    }

    fn slope(&self, y: f64, t: f64) -> f64 {
        Self::mix(y, |class| self.0.slope(class, t))
    }

    fn curvature(&self, y: f64, t: f64) -> f64 {
        Self::mix(y, |class| self.0.curvature(class, t))
    }

    /// Soft labels have no certificate, and this is the bound that proves nothing.
    fn conjugate(&self, _: f64, _: f64) -> f64 {
        f64::INFINITY
    }
}
