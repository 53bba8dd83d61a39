//! A linear model on the same folds, which is returned if it is as good.

use banach_kernels::Kernel;
use banach_optim::loss::Estimate;
use banach_optim::{LossKind, Penalty, Status};
use faer::{Mat, MatRef};

use super::Reviewer;
use crate::convex::{self, Splits};
use crate::error::Result;
use crate::model::{Encoder, Reason, Split};
use crate::plan::{Budget, Centres, Kernels, Lambda, Method, Plan, Solver, Trained};
use crate::validation::{Samples, Validation};

/// A fold's first look trains on about this many features' values, within a range of rows.
const CELLS: usize = 100_000;
const ROWS: (usize, usize) = (1000, 5000);
/// A linear model that comes close gets a second look, on this many rows.
const MOST_ROWS: usize = 100_000;
/// The values of λ, as shares of the least at which the model is constant. They end once one fails
/// to lower the risk by `GAIN` of it.
const SHARES: [f64; 7] = [0.2, 0.04, 8e-3, 1.6e-3, 3e-4, 2e-5, 1e-6];
const GAIN: f64 = 0.005;
const TOLERANCE: f64 = 1e-2;
/// The share of the risk that a simpler model may be behind and count as good, if that is also within
/// so many standard errors. A few stretches of time favour by luck whatever was chosen on them.
const MARGIN: (f64, f64) = (0.005, 1.0);
const MARGIN_OVER_TIME: (f64, f64) = (0.5, 2.0);
const MARGIN_OF_CONSTANT: (f64, f64) = (2.0, 2.0);
/// A trend over dates runs on for ever, and a drift turns. So it must leave at most this share of the risk.
const TREND_LEAVES: f64 = 0.5;
/// The latest level of a log is the mean of one row in this many.
const LATEST_ONE_IN: usize = 20;

/// A linear model's best out-of-fold scores.
pub(super) struct Baseline {
    pub scores: Mat<f64>,
    risk: f64,
    /// λ, over the root of the rows, as the noise in η grows.
    level: f64,
    reads_dates: bool,
}

impl Reviewer<'_> {
    /// Adds a linear model's score to the fit's assessment, and gives a simpler fit that is as good.
    pub(super) fn compare(&self, trained: &mut Trained) -> Result<Option<Trained>> {
        let Some(assessment) = &mut trained.assessment else {
            return Ok(None);
        };
        let Some((validation, scores)) = assessment.evidence(self.samples, self.plan.loss) else {
            return Ok(None);
        };
        let own = scores.to_owned();
        if self.plan.kernels.are_linear() {
            validation.add_linear(&mut assessment.held_out, own.as_ref());
            return Ok(None);
        }
        let Some(mut linear) = self.baseline(&validation, self.first_rows())? else {
            return Ok(None);
        };
        let may_replace = self.review.is_open;
        let split = validation.held_out.arrangement.split;
        let margin = if split == Split::Time {
            MARGIN_OVER_TIME
        } else {
            MARGIN
        };
        // Least squares on n rows and p features has 1 + p/n times the risk that all rows would give.
        let handicap = self.review.columns.features() as f64 / self.first_rows() as f64;
        if may_replace
            && validation.folds[0].train.len() > self.first_rows()
            && linear.risk <= (1.0 + margin.0 + handicap.min(0.25)) * validation.risk(own.as_ref())
        {
            linear = self.baseline(&validation, MOST_ROWS)?.unwrap_or(linear);
        }
        validation.add_linear(&mut assessment.held_out, linear.scores.as_ref());
        if !may_replace {
            return Ok(None);
        }

        let is_as_good =
            |simple: MatRef<'_, f64>, other: MatRef<'_, f64>, (margin, errors): (f64, f64)| {
                let (risk, doubt) = (
                    validation.risk(other),
                    validation.standard_error(simple, other),
                );
                validation.risk(simple) <= risk + (errors * doubt).min(margin * risk)
            };
        let is_linear = is_as_good(linear.scores.as_ref(), own.as_ref(), margin);
        let (constant, best) = (
            validation.baseline(),
            if is_linear { &linear.scores } else { &own },
        );
        // Unrelated drifts go together by chance. A rare class is better ranked badly than not at all.
        let is_constant = (split == Split::Time
            || self.samples.arrangement.reason == Reason::Neighbours)
            && self.samples.classes().is_none()
            && [Some(constant.clone()), self.latest_levels(&validation)]
                .into_iter()
                .flatten()
                .any(|level| is_as_good(level.as_ref(), best.as_ref(), MARGIN_OF_CONSTANT));
        let (like, scores) = match (is_constant, is_linear) {
            (true, _) => (None, &constant),
            (false, true) => (Some(&linear), &linear.scores),
            (false, false) => return Ok(None),
        };
        let mut simpler = self.fit_all(like)?;
        simpler.assessment = validation.assess(scores.as_ref());
        simpler = self
            .review
            .with_given_rows(self.samples, self.plan, simpler)?;
        if let Some(assessment) = &mut simpler.assessment {
            validation.add_linear(&mut assessment.held_out, linear.scores.as_ref());
        }
        Ok((simpler.certificate.status == Status::Optimal).then_some(simpler))
    }

    /// The out-of-fold scores of staying where the training rows end, in a split by time. A model
    /// that does no better has learned only where a drift had got to.
    fn latest_levels(&self, validation: &Validation) -> Option<Mat<f64>> {
        let times = self
            .samples
            .groups()
            .filter(|_| self.samples.arrangement.split == Split::Time)?;
        Some(validation.pool(validation.folds.iter().map(|fold| {
            let mut rows = fold.train.clone();
            rows.sort_by_key(|&row| std::cmp::Reverse(times[row]));
            let level = self
                .samples
                .mean_targets_of(&rows[..rows.len().div_ceil(LATEST_ONE_IN)]);
            Mat::from_fn(fold.held_out.len(), level.len(), |_, output| level[output])
        })))
    }

    pub(super) fn first_rows(&self) -> usize {
        (CELLS / self.review.columns.features().max(1)).clamp(ROWS.0, ROWS.1)
    }

    fn linear_plan(&self) -> Plan {
        // A smooth loss of the same kind, which is the quickest to solve.
        let loss = match self.plan.loss.estimates() {
            Estimate::Mean | Estimate::Median => LossKind::Square,
            Estimate::Margin => LossKind::SquaredHinge,
            Estimate::LogOdds => LossKind::Logistic,
        };
        Plan {
            method: Method::Convex,
            inputs: None,
            centres: Centres::Data,
            grid: None,
            kernels: Kernels::Given(vec![Kernel::LINEAR]),
            loss,
            penalty: Penalty::L1,
            budget: Budget::NONE,
            solver: Solver::Auto,
            max_iterations: None,
            time_limit: None,
            warm_start: None,
            ..self.plan.clone()
        }
    }

    /// Replaces rows such as the trainer takes by their plain features.
    fn make_plain(&self, samples: &mut Samples<'static>, reads_dates: bool) -> Result<()> {
        if self.plan.inputs.is_some() {
            *samples =
                std::mem::replace(samples, samples.select(&[])).encoded(&self.review.columns)?;
        }
        if !reads_dates {
            let columns = &self.review.columns;
            let dates = columns.schema().layout.dates();
            let of_input =
                |(input, own): (usize, &Encoder)| vec![dates.contains(&input); own.features()];
            let is_date = Vec::from_iter(columns.encoders().flat_map(of_input));
            let mut rows = samples.rows().clone();
            rows.map_values(|feature, value| if is_date[feature] { 0.0 } else { value });
            *samples = std::mem::replace(samples, samples.select(&[])).with_rows(rows);
        }
        Ok(())
    }

    /// The best linear model of at most `limit` rows a fold, unless the observer stops it.
    pub(super) fn baseline(
        &self,
        validation: &Validation,
        limit: usize,
    ) -> Result<Option<Baseline>> {
        let dated = self.walk(validation, limit, true)?;
        let has_dates = !self.review.columns.schema().layout.dates().is_empty();
        if !has_dates || self.samples.arrangement.split != Split::Time {
            return Ok(dated);
        }
        Ok(match (dated, self.walk(validation, limit, false)?) {
            (Some(dated), Some(level)) if dated.risk < TREND_LEAVES * level.risk => Some(dated),
            (_, level) => level,
        })
    }

    fn walk(
        &self,
        validation: &Validation,
        limit: usize,
        reads_dates: bool,
    ) -> Result<Option<Baseline>> {
        if self.observer.stop().is_some() {
            return Ok(None);
        }
        let plan = Plan {
            tolerance: TOLERANCE,
            ..self.linear_plan()
        };
        let mut splits = Splits::new(self.samples, validation.clone(), limit, plan.seed);
        for rows in splits
            .train
            .iter_mut()
            .chain([&mut splits.validation.held_out])
        {
            self.make_plain(rows, reads_dates)?;
        }
        let top =
            convex::lambda_max(&splits.train[0], &plan, self.observer)?.max(f64::MIN_POSITIVE);
        let (mut last, mut best) = (vec![None; splits.train.len()], None::<Baseline>);
        for lambda in SHARES.map(|share| share * top) {
            let Some((score, _)) = splits
                .resume(convex::path, &plan, &[lambda], &mut last, self.observer)?
                .pop()
            else {
                break;
            };
            let risk = validation.risk(score.predictions.as_ref());
            let least = best.as_ref().map_or(f64::INFINITY, |best| best.risk);
            if risk < least {
                best = Some(Baseline {
                    scores: score.predictions,
                    risk,
                    reads_dates,
                    level: lambda / (splits.train[0].len() as f64).sqrt(),
                });
            }
            if risk >= (1.0 - GAIN) * least {
                break;
            }
        }
        Ok(best.filter(|_| self.observer.stop().is_none()))
    }

    /// The linear model of all rows that a baseline stands for, or else the constant.
    fn fit_all(&self, like: Option<&Baseline>) -> Result<Trained> {
        let (mut plan, mut encoded) = (self.linear_plan(), None);
        let reads_dates = like.is_none_or(|like| like.reads_dates);
        if self.plan.inputs.is_some() || !reads_dates {
            self.make_plain(
                encoded.insert(self.samples.clone().into_owned()),
                reads_dates,
            )?;
        }
        let samples = encoded.as_ref().unwrap_or(self.samples);
        plan.lambda = Lambda::Given(match like {
            Some(like) => like.level * (samples.len() as f64).sqrt(),
            None => 2.0 * convex::lambda_max(samples, &plan, self.observer)?.max(1e-100),
        });
        convex::fit(samples, &plan, self.observer)
    }
}
