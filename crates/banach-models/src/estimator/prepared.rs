//! A data set that is ready to be fitted, once or along a path.

use std::time::Duration;

use banach_optim::{Observer, TimeLimit};

use crate::assurance;
use crate::error::{Error, Result, Warnings};
use crate::model::{Head, Metrics, Model, Preprocessing};
use crate::plan::{Settings, TablePlan, Trained, suspects};
use crate::review::Review;
use crate::table::{Dataset, Origin};
use crate::train;
use crate::validation::{Samples, calibrate, copied_from};

/// Training rows, which keep their categories and gaps, with the plan to fit them by.
#[derive(Clone, Debug)]
pub struct Prepared<'a> {
    pub(super) plan: TablePlan,
    pub(super) samples: Samples<'a>,
}

/// A model, with what is known only when it is fitted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// The model.
    pub model: Model,
    /// Settings that repeat the fit.
    pub settings: Settings,
    /// How well it predicts its training rows.
    pub train: Metrics,
}

impl<'a> Prepared<'a> {
    /// The preprocessing that the model will have.
    pub fn preprocessing(&self) -> &Preprocessing {
        &self.plan.preprocessing
    }

    /// Counts time that has gone by, as in reading, against the time limit.
    pub fn spend(&mut self, time: Duration) {
        self.plan.spend(time);
    }

    /// Chooses settings and calibrates on these rows, which are never trained on. Copies of training
    /// rows are refused.
    pub fn with_validation(
        mut self,
        mut dataset: Dataset<'a>,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        dataset = suspects::without_totals(dataset, warnings);
        dataset.weights = None;
        let origin = dataset.table.origin.clone();
        let validation = self
            .plan
            .coded(dataset, warnings)?
            .ok_or_else(super::weightless)?;
        let copies = copied_from(&self.samples, self.samples.len(), &validation);
        let validation = without_copies(validation, copies, &origin, warnings)?;
        self.samples = self.samples.with_validation(validation)?;
        Ok(self)
    }

    /// The scaled features, for [`train`](crate::train::train).
    pub fn into_samples(self) -> Result<Samples<'a>> {
        self.samples.encoded(&self.plan.preprocessing)
    }

    /// Fits the model, choosing whatever the settings leave out.
    pub fn fit(self, observer: &dyn Observer) -> Result<Fitted> {
        if let Some(bytes) = self.plan.flash {
            let mut fitted = None;
            self.fit_in_flash(&[bytes], observer, &mut |own| fitted = Some(own))?;
            return fitted.ok_or_else(|| Error::Data("the fit made no model".into()));
        }
        let samples = self.plan.for_trainer(self.samples)?;
        let (plan, review) = (&self.plan.plan, Review::new(&self.plan));
        let observer = &TimeLimit::new(observer, plan.time_limit);
        let trained = train::fit(&samples, plan, observer)?;
        let (trained, head) = review.apply(&samples, plan, trained, observer)?;
        finish(&self.plan, &samples, (trained, Some(head)))
    }
}

/// Validation rows less the `copied` ones, unless the `usual` share of training rows repeats as often.
pub(super) fn without_copies<'a>(
    validation: Samples<'a>,
    (copied, usual): (Vec<bool>, f64),
    origin: &Origin,
    warnings: &mut Warnings,
) -> Result<Samples<'a>> {
    let fresh = Vec::from_iter((0..copied.len()).filter(|&row| !copied[row]));
    let (rows, copies) = (copied.len(), copied.len() - fresh.len());
    let fault = origin.about(format!(
        "{copies} of {rows} validation rows are copies of training rows"
    ));
    if 2 * copies > rows {
        return Err(Error::Data(format!(
            "{fault}, so they would say nothing of new ones; give other rows, or none"
        )));
    }
    // Rows that agree by chance do so within the training rows as well.
    if copies as f64 > 2.0 * usual * rows as f64 {
        warnings.push(format!("{fault}, and are left out"));
        return Ok(validation.select(&fresh));
    }
    Ok(validation)
}

/// Wraps a function that was fitted to these samples as a model. With no head, they calibrate one.
pub(super) fn finish(
    plan: &TablePlan,
    samples: &Samples<'_>,
    (trained, head): (Trained, Option<Head>),
) -> Result<Fitted> {
    let (settings, review) = (trained.settings(&plan.settings), Review::new(plan));
    let scores = review.scores(&plan.plan, &trained, samples.rows())?;
    let head = head.unwrap_or_else(|| calibrate(samples, scores.as_ref()));
    let mut fitted = completed(review.model(trained, head)?, settings, samples, &scores)?;
    assurance::trim(&mut fitted.model, plan.max_size);
    Ok(fitted)
}

/// Adds to a model what its scores on the training rows say.
pub(super) fn completed(
    mut model: Model,
    settings: Settings,
    samples: &Samples<'_>,
    scores: &faer::Mat<f64>,
) -> Result<Fitted> {
    model.report.score_ranges = crate::algebra::ranges(scores.as_ref());
    let train = model.metrics(scores.as_ref(), &samples.truth())?;
    Ok(Fitted {
        model,
        settings,
        train,
    })
}
