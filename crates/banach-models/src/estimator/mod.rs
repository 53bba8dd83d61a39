//! From a data set to a model.

pub(crate) mod census;
mod path;
mod prepared;
mod suspects;
mod task;
mod warm_start;

pub use prepared::{Fitted, Prepared};
pub use task::Task;

use crate::error::{Error, Result, Warnings, excerpt};
use crate::table::{Column, Dataset, Labels};
use crate::train::{Samples, Settings};
use crate::{Examples, Missing, Model, Preprocessing, Scaling, Summary};
use banach_optim::Observer;

/// A factor on the loss of each class's rows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum ClassWeight {
    /// Every row counts alike.
    #[default]
    Uniform,
    /// Every class has the same total weight, and the sum of all weights is unchanged.
    Balanced,
    /// A factor for each label listed, and 1 for the rest.
    Given(Vec<(String, f64)>),
}

/// How to fit a data set: the numerical [`Settings`], and what to do with its columns.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Estimator {
    settings: Settings,
    task: Option<Task>,
    scaling: Scaling,
    missing: Missing,
    class_weight: ClassWeight,
    warm_start: Option<Model>,
}

impl Estimator {
    /// An estimator with these settings. [`Estimator::default`] leaves everything to be chosen.
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            ..Self::default()
        }
    }

    /// Sets the task, which is otherwise inferred from the target.
    pub fn task(self, task: Task) -> Self {
        Self {
            task: Some(task),
            ..self
        }
    }

    /// Sets how the features are scaled.
    pub fn scaling(self, scaling: Scaling) -> Self {
        Self { scaling, ..self }
    }

    /// Sets what is done with missing cells.
    pub fn missing(self, missing: Missing) -> Self {
        Self { missing, ..self }
    }

    /// Sets how classes are weighed.
    pub fn class_weight(self, class_weight: ClassWeight) -> Self {
        Self {
            class_weight,
            ..self
        }
    }

    /// Starts from the terms of a model of the same columns.
    pub fn warm_start(self, model: Model) -> Self {
        Self {
            warm_start: Some(model),
            ..self
        }
    }

    /// Fits a model: [`Estimator::prepare`] and [`Prepared::fit`] in one step.
    pub fn fit(
        &self,
        dataset: Dataset<'_>,
        observer: &dyn Observer,
        warnings: &mut Warnings,
    ) -> Result<Model> {
        Ok(self.prepare(dataset, warnings)?.fit(observer)?.model)
    }

    /// Does the quick part of a fit, which finds every fault of the data set: infers the task, learns
    /// the preprocessing and scales the rows, in place if they are owned.
    pub fn prepare<'a>(
        &self,
        dataset: Dataset<'a>,
        warnings: &mut Warnings,
    ) -> Result<Prepared<'a>> {
        dataset.table.check_size()?;
        let mut dataset = dataset.usable(self.missing, warnings)?;
        let classes = task::classes(&dataset, self.task, warnings)?;
        self.settings.check(classes.is_some())?;
        suspects::warn_of_totals(&dataset.table, warnings);
        suspects::handle_row_ids(&mut dataset.table, warnings);

        let (weights, groups) = (dataset.weights.take(), dataset.groups.take());
        let preprocessing = Preprocessing::learn(
            &Summary::new(&dataset.table, weights.as_deref())?,
            (
                dataset
                    .targets
                    .iter()
                    .map(|target| target.name.clone())
                    .collect(),
                classes,
            ),
            (self.scaling, self.missing),
            &self.settings,
        )?;
        let schema = preprocessing.schema();
        for (&input, labels) in &schema.categories {
            suspects::warn_of_labels(&schema.input_name(input), labels, warnings);
        }

        let mut samples =
            Examples::new(&preprocessing, dataset, warnings)?.into_samples(&preprocessing)?;
        let class_factors = self.class_factors(schema.classes.as_ref(), |_| {
            let weight = |row: usize| weights.as_ref().map_or(1.0, |weights| weights[row]);
            let samples = &samples;
            (0..samples.len()).map(move |row| (samples.label(row), weight(row)))
        })?;
        samples = weigh(samples, weights, class_factors.as_deref())?;
        if let Some(groups) = groups {
            samples = samples.with_groups(group_numbers(&groups))?;
        }
        let mut settings = self.settings.clone();
        if let Some(earlier) = &self.warm_start {
            settings.warm_start = Some(warm_start::rescaled(earlier, &preprocessing)?);
        }
        Ok(Prepared {
            preprocessing,
            samples,
            settings,
            class_factors,
        })
    }

    /// Each class's factor, where `weights` gives the rows' classes and weights.
    fn class_factors<'c, I: Iterator<Item = (usize, f64)>>(
        &self,
        classes: Option<&'c Labels>,
        weights: impl FnOnce(&'c Labels) -> I,
    ) -> Result<Option<Vec<f64>>> {
        let classes = match (&self.class_weight, classes) {
            (ClassWeight::Uniform, _) => return Ok(None),
            (_, None) => return Err(Error::Refused("regression has no classes to weigh".into())),
            (_, Some(classes)) => classes,
        };
        if let ClassWeight::Given(given) = &self.class_weight {
            let mut factors = vec![1.0; classes.len()];
            for (label, factor) in given {
                let unknown =
                    || Error::Refused(format!("there is no class `{}` to weigh", excerpt(label)));
                factors[classes.position(label).ok_or_else(unknown)?] = *factor;
            }
            return Ok(Some(factors));
        }
        let mut totals = vec![0.0; classes.len()];
        weights(classes).for_each(|(class, weight)| totals[class] += weight);
        let even = totals.iter().sum::<f64>() / classes.len() as f64;
        Ok(Some(totals.iter().map(|total| even / total).collect()))
    }
}

/// Gives each row its own weight times its class's factor.
fn weigh<'a>(
    samples: Samples<'a>,
    mut weights: Option<Vec<f64>>,
    class_factors: Option<&[f64]>,
) -> Result<Samples<'a>> {
    if let Some(factors) = class_factors {
        let weights = weights.get_or_insert_with(|| vec![1.0; samples.len()]);
        weights
            .iter_mut()
            .enumerate()
            .for_each(|(row, w)| *w *= factors[samples.label(row)]);
    }
    Ok(match weights {
        Some(weights) => samples.with_row_weights(weights)?,
        None => samples,
    })
}

fn group_numbers(groups: &Column) -> Vec<usize> {
    let text = groups.values.to_text();
    (0..text.len())
        .map(|row| text.code(row).unwrap_or(0))
        .collect()
}
