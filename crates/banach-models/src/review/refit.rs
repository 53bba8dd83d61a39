//! Fits of the same kind to fewer rows, for scores on the rest.

use banach_optim::Penalty;
use faer::Mat;

use super::Reviewer;
use crate::convex::Splits;
use crate::error::Result;
use crate::plan::{Plan, Trained};
use crate::train;
use crate::validation::{Assessment, Folding, Samples, Validation};

/// The most rows that get five refits, and three. More get one.
const FIVE_REFITS: usize = 300;
const THREE_REFITS: usize = 1500;
/// That one, if it is only for the head, trains on one row in this many and scores as many more.
const SAMPLE_ONE_IN: usize = 8;
const MOST_SCORED: usize = 2000;
/// The gap of the refits, whose scores do not need more.
const TOLERANCE: f64 = 1e-3;

impl Reviewer<'_> {
    fn folding(&self) -> Folding {
        let (ways, folds) = match self.samples.len() {
            ..=FIVE_REFITS => (5, 5),
            rows if rows <= THREE_REFITS => (3, 3),
            _ => (4, 1),
        };
        let seed = self.plan.seed;
        Folding { ways, folds, seed }
    }

    /// Out-of-fold scores for a fit that had nothing to choose, and so held no rows out.
    pub(super) fn fresh_scores(&self, trained: &Trained) -> Result<Option<(Validation, Mat<f64>)>> {
        if self.observer.stop().is_some() {
            return Ok(None);
        }
        let mut validation = Validation::new(self.samples, self.plan.loss, self.folding());
        let mut limit = usize::MAX;
        // A threshold needs the scores of a model much like the final one.
        if self.samples.len() > THREE_REFITS && !self.review.aim.sets_threshold() {
            limit = self.review.rows / SAMPLE_ONE_IN;
            validation.keep_first_fold(MOST_SCORED);
        }
        let scores = self.refits(trained, &validation, limit)?;
        Ok(scores.map(|scores| (validation, scores)))
    }

    /// The fit's assessment under the cautious arrangement, if the rows have one.
    pub(super) fn cautiously(&self, trained: &Trained) -> Result<Option<Assessment>> {
        let (Some(cautious), None) = (&self.samples.cautious, self.samples.validation()) else {
            return Ok(None);
        };
        let samples = &self.samples.under(cautious.clone());
        let reviewer = Reviewer { samples, ..*self };
        let validation = Validation::new(samples, self.plan.loss, self.folding());
        let scores = reviewer.refits(trained, &validation, usize::MAX)?;
        let Some(mut assessment) = scores.and_then(|scores| validation.assess(scores.as_ref()))
        else {
            return Ok(None);
        };
        assessment.held_out.random_score = trained.held_out().map(|random| random.score);
        if let Some(linear) = reviewer.baseline(&validation, self.first_rows())? {
            validation.add_linear(&mut assessment.held_out, linear.scores.as_ref());
        }
        Ok(Some(assessment))
    }

    /// The out-of-fold scores of fits like this one to at most `limit` rows each, unless no row can
    /// be held out or the observer stops them.
    fn refits(
        &self,
        trained: &Trained,
        validation: &Validation,
        limit: usize,
    ) -> Result<Option<Mat<f64>>> {
        if !validation.is_independent {
            return Ok(None);
        }
        let splits = Splits::new(self.samples, validation.clone(), limit, self.plan.seed);
        let mut parts = Vec::new();
        for (mut rows, fold) in splits.train.into_iter().zip(&validation.folds) {
            if self.observer.stop().is_some() {
                return Ok(None);
            }
            let plan = self.plan_for(trained, &rows);
            // A search within the refit is as free to interpolate as the fit's was.
            rows.arrangement = Default::default();
            if plan.inputs.is_none() && self.plan.inputs.is_some() {
                rows = rows.encoded(&self.review.columns)?;
            }
            let refit = train::fit(&rows, &plan, self.observer)?;
            let held_out = validation.held_out.rows().slice(fold.held_out.clone());
            parts.push(self.review.scores(self.plan, &refit, &held_out)?);
        }
        let scores = validation.pool(parts);
        Ok((scores.is_all_finite() && self.observer.stop().is_none()).then_some(scores))
    }

    /// Under `l1` the loss is a sum, so a share of the rows is shrunk alike by that share of λ. With
    /// more, a refit could lose terms that the fit has, and make its probabilities timid.
    fn plan_for(&self, trained: &Trained, rows: &Samples<'_>) -> Plan {
        let (plan, share) = (&trained.plan, rows.len() as f64 / self.review.rows as f64);
        Plan {
            lambda: plan.lambda.times(if plan.penalty == Penalty::L1 {
                share
            } else {
                1.0
            }),
            tolerance: plan.tolerance.max(TOLERANCE),
            time_limit: None,
            ..plan.clone()
        }
    }
}
