//! A data set that is ready to be fitted, once or along a path.

use crate::calibration::sharpness_on;
use crate::error::{Error, Result, Warnings};
use crate::model::finite_scores;
use crate::table::Dataset;
use crate::train::{self, Samples, Settings, Trained};
use crate::{Examples, Metrics, Model, Preprocessing, Report, Truth};
use banach_optim::Observer;

/// Scaled training rows, with the preprocessing that made them and the settings to fit them with.
#[derive(Clone, Debug)]
pub struct Prepared<'a> {
    pub(super) preprocessing: Preprocessing,
    pub(super) samples: Samples<'a>,
    pub(super) settings: Settings,
    pub(super) class_factors: Option<Vec<f64>>,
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
        &self.preprocessing
    }

    /// The settings to fit with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The validation rows, if any were given.
    pub fn validation(&self) -> Option<Examples<'static>> {
        self.samples.validation().map(Examples::of)
    }

    /// The settings, which may still be changed: to a budget that depends on the columns, say.
    pub fn settings_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }

    /// Chooses settings and calibrates on these rows, which are never trained on.
    pub fn with_validation(
        mut self,
        mut dataset: Dataset<'a>,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        dataset.weights = None;
        let examples = Examples::new(&self.preprocessing, dataset, warnings)?;
        let validation = examples.into_samples(&self.preprocessing)?;
        let validation = super::weigh(validation, None, self.class_factors.as_deref())?;
        self.samples = self.samples.with_validation(validation)?;
        Ok(self)
    }

    /// Fits the model, choosing whatever the settings leave out.
    pub fn fit(&self, observer: &dyn Observer) -> Result<Fitted> {
        self.finish(train::train(&self.samples, &self.settings, observer)?)
    }

    /// Calibrates a fitted function, and wraps it as a model.
    pub(super) fn finish(&self, trained: Trained) -> Result<Fitted> {
        let samples = &self.samples;
        let scores = finite_scores(&trained.expansion, samples.rows())?;
        let mut report = Report::of(&trained, samples.len());
        let validated = match samples.validation() {
            Some(rows) => Some((rows, finite_scores(&trained.expansion, rows.rows())?)),
            None => None,
        };
        if let (None, Some((rows, scores))) = (report.held_out, &validated) {
            let score = rows.score(&rows.errors(scores.as_ref()));
            report = report.with_held_out(score, constant_score(samples, rows), rows.len());
        }
        // Scores of rows that the model has not seen are the honest ones, where there are any.
        let sharpness = match (&validated, &trained.held_out_scores) {
            (Some((rows, scores)), _) => sharpness_on(rows, scores.as_ref(), |row| row),
            (None, Some((rows, scores))) => sharpness_on(samples, scores.as_ref(), |row| rows[row]),
            (None, None) => sharpness_on(samples, scores.as_ref(), |row| row),
        };
        if !report.certificate.objective.is_finite() {
            return Err(Error::Train(banach_optim::SolveError::Overflow.into()));
        }
        let model = Model::new(
            self.preprocessing.clone(),
            trained.expansion,
            sharpness,
            report,
        )?;
        let train = model.metrics(scores.as_ref(), &Truth::of(samples))?;
        Ok(Fitted {
            model,
            settings: trained.settings,
            train,
        })
    }
}

/// The score on `validation` of the training targets' mean, whose top class is the commonest.
fn constant_score(training: &Samples<'_>, validation: &Samples<'_>) -> f64 {
    let mut sums = vec![0.0; training.outputs()];
    let mut total = 0.0;
    for (row, targets) in training.targets().chunks(training.outputs()).enumerate() {
        let weight = training.row_weights().map_or(1.0, |weights| weights[row]);
        sums.iter_mut()
            .zip(targets)
            .for_each(|(sum, target)| *sum += weight * target);
        total += weight;
    }
    let constant = faer::Mat::from_fn(validation.len(), sums.len(), |_, output| {
        sums[output] / total
    });
    validation.score(&validation.errors(constant.as_ref()))
}
