//! What follows any trainer, so that its report can be believed: a linear model on the same rows, a
//! cautious score where the split is in doubt, and probabilities from rows that were not trained on.

mod head;
mod linear;
mod refit;

use banach_kernels::Rows;
use banach_optim::{Observer, Quiet, SolveError};
use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::assurance::Aim;
use crate::error::Result;
use crate::model::{Head, Model, Preprocessing};
use crate::plan::{Plan, TablePlan, Trained};
use crate::validation::{Folding, Samples, Validation};

/// What a review needs beside the rows and the plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Review {
    /// The plain encoders.
    pub columns: Preprocessing,
    /// The rows of the fit, of which those at hand may be a sample.
    pub rows: usize,
    /// Whether the settings leave the kind of model open.
    pub is_open: bool,
    pub aim: Aim,
}

/// A review at work.
#[derive(Clone, Copy)]
struct Reviewer<'a> {
    review: &'a Review,
    samples: &'a Samples<'a>,
    plan: &'a Plan,
    observer: &'a dyn Observer,
}

impl Review {
    pub fn new(table: &TablePlan) -> Self {
        Self {
            columns: table.preprocessing.clone(),
            rows: table.rows,
            is_open: table.settings.is_open() && !table.plan.is_confined(),
            aim: table.aim.clone(),
        }
    }

    /// The fit to return, with its head. A step that fails or is stopped
    /// leaves the fit as it was.
    pub fn apply(
        &self,
        samples: &Samples<'_>,
        plan: &Plan,
        trained: Trained,
        observer: &dyn Observer,
    ) -> Result<(Trained, Head)> {
        let mut trained = self.with_given_rows(samples, plan, trained)?;
        let reviewer = Reviewer {
            review: self,
            samples,
            plan,
            observer: &Quiet(observer),
        };
        if trained.assessment.is_some() {
            if let Ok(Some(simpler)) = reviewer.compare(&mut trained) {
                trained = simpler;
            }
            if let Ok(Some(cautious)) = reviewer.cautiously(&trained) {
                trained.assessment = Some(cautious);
            }
        }
        let head = reviewer.head(&mut trained)?;
        Ok((trained, head))
    }

    /// The fit, assessed on the samples' own validation rows if they have any.
    pub fn with_given_rows(
        &self,
        samples: &Samples<'_>,
        plan: &Plan,
        mut trained: Trained,
    ) -> Result<Trained> {
        if let Some(given) = samples.validation() {
            let scores = self.scores(plan, &trained, given.rows())?;
            let folding = Folding {
                ways: 1,
                folds: 1,
                seed: 0,
            };
            trained.assessment =
                Validation::new(samples, plan.loss, folding).assess(scores.as_ref());
        }
        Ok(trained)
    }

    /// A linear model's out-of-fold scores for coded rows, unless its fit fails or is stopped.
    pub fn linear_scores(
        &self,
        samples: &Samples<'_>,
        plan: &Plan,
        validation: &Validation,
        observer: &dyn Observer,
    ) -> Option<Mat<f64>> {
        let (samples, mut validation) = (
            &samples.clone().encoded(&self.columns).ok()?,
            validation.clone(),
        );
        validation.held_out = validation.held_out.encoded(&self.columns).ok()?;
        let (plan, observer) = (
            &Plan {
                inputs: None,
                ..plan.clone()
            },
            &Quiet(observer),
        );
        let reviewer = Reviewer {
            review: self,
            samples,
            plan,
            observer,
        };
        Some(
            reviewer
                .baseline(&validation, reviewer.first_rows())
                .ok()??
                .scores,
        )
    }

    /// A fit's scores on rows such as the plan's trainer takes.
    pub fn scores(&self, plan: &Plan, trained: &Trained, rows: &Rows<'_>) -> Result<Mat<f64>> {
        match plan.inputs {
            Some(_) => self.model(trained.clone(), Head::new(1.0))?.scores_of(rows),
            None => trained.scores(rows),
        }
    }

    /// The model of a fit.
    pub fn model(&self, trained: Trained, head: Head) -> Result<Model> {
        if !trained.certificate.objective.is_finite() {
            return Err(SolveError::Overflow.into());
        }
        let (report, plain) = (trained.report(self.rows), &self.columns);
        match trained.stages {
            Some(stages) => stages.model(plain, trained.expansion, head, report),
            None => Model::new(plain.clone(), trained.expansion, head, report),
        }
    }
}
