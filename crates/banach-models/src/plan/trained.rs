//! What a trainer returns.

use banach_kernels::{Form, Rows};
use banach_optim::Certificate;
use faer::Mat;
use serde::{Deserialize, Serialize};

use super::{Budget, Kernels, Lambda, Plan, Settings, Stages};
use crate::error::{Error, Result};
use crate::model::{Curve, Expansion, HeldOut, Report, Scope, add_curves};
use crate::validation::Assessment;

/// A fitted function with its proof.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trained {
    /// The kernel terms and the bias, which are the whole function unless it is a spline.
    pub expansion: Expansion,
    /// The objective, its lower bound and how the fit ended.
    pub certificate: Certificate,
    /// The atoms that the certificate covers.
    pub scope: Scope,
    /// The λ of the objective.
    pub lambda: f64,
    /// The highest |η|/λ that a local search found. Above 1, another term would lower the objective.
    pub peak_ratio: Option<f64>,
    /// The stages before the terms, from a trainer that reads coded rows.
    pub(crate) stages: Option<Stages>,
    /// A spline's number of hinges.
    pub(crate) hinges: Option<usize>,
    pub(crate) assessment: Option<Assessment>,
    /// The plan that repeats the fit.
    pub(crate) plan: Plan,
}

impl Trained {
    /// A fit at `lambda` under `plan`, with nothing held out.
    pub(crate) fn new(
        expansion: Expansion,
        certificate: Certificate,
        scope: Scope,
        lambda: f64,
        plan: &Plan,
    ) -> Self {
        let plan = Plan {
            lambda: Lambda::Given(lambda),
            warm_start: None,
            ..plan.clone()
        };
        Self {
            expansion,
            certificate,
            scope,
            lambda,
            peak_ratio: None,
            stages: None,
            hinges: None,
            assessment: None,
            plan,
        }
    }

    /// The number of kernel terms, or of a spline's hinges.
    pub(crate) fn terms(&self) -> usize {
        self.hinges.unwrap_or(self.expansion.terms())
    }

    /// A spline's curves, each with the feature that it reads.
    pub fn additive(&self) -> &[(usize, Curve)] {
        self.stages.as_ref().map_or(&[], |stages| &stages.additive)
    }

    /// f at rows like those of the fit, rows × outputs, for a sum of kernels or a spline.
    pub fn scores(&self, rows: &Rows<'_>) -> Result<Mat<f64>> {
        if self.hinges.is_none() {
            return self.expansion.scores(rows);
        }
        let (curves, bias) = (self.additive(), self.expansion.bias());
        let suit = curves.iter().all(|(input, _)| *input < rows.features());
        Error::unless(suit, "the rows are another model's")?;
        let mut scores = Mat::from_fn(rows.len(), bias.len(), |_, output| bias[output]);
        add_curves(curves, rows, scores.as_mut());
        Ok(scores)
    }

    /// The score on validation rows, where any were used.
    pub(crate) fn held_out(&self) -> Option<HeldOut> {
        self.assessment
            .as_ref()
            .map(|assessment| assessment.held_out)
    }

    /// The `given` settings with what the fit chose, so that they repeat it.
    pub(crate) fn settings(&self, given: &Settings) -> Settings {
        let plan = &self.plan;
        // Stages, and a linear model that was as good, are found again by the same search.
        if plan.learns_stages() || plan.kernels.are_linear() && given.is_open() {
            return given.clone();
        }
        let mut settings = Settings {
            loss: Some(plan.loss),
            epsilon: self.epsilon(),
            lambda: plan.lambda.given(),
            centres: self.hinges.is_none().then_some(plan.centres),
            grid: plan.grid,
            warm_start: None,
            ..given.clone()
        };
        if let Budget::Best(terms) = plan.budget {
            settings.terms = Some(terms);
        }
        if let Some(Form::Radial { width, .. }) =
            plan.kernels.given().first().map(|kernel| kernel.form())
            && !given.has_width()
        {
            settings.widths = vec![width];
        }
        settings
    }

    fn epsilon(&self) -> Option<f64> {
        self.plan.loss.has_epsilon().then_some(self.plan.epsilon)
    }

    /// The report of a fit to this many rows.
    pub(crate) fn report(&self, rows: usize) -> Report {
        let objective = (self.plan.loss, self.plan.penalty, self.lambda);
        Report {
            epsilon: self.epsilon(),
            held_out: self.held_out(),
            peak_ratio: self.peak_ratio,
            hinges: self.hinges,
            ..Report::new(self.certificate, self.scope, rows, objective)
        }
    }
}

impl Plan {
    /// The same, starting from an earlier fit of the same rows, if there is one.
    #[must_use]
    pub fn after(mut self, last: Option<Trained>) -> Self {
        match (&mut self.kernels, last) {
            (_, None) => {}
            (Kernels::Hinges(spline), Some(last)) => {
                let curves = last.stages.unwrap_or_default().additive;
                spline.start = Some((curves, last.expansion.bias().to_vec()));
            }
            (_, Some(last)) => self.warm_start = Some(last.expansion),
        }
        self
    }
}
