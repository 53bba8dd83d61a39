//! The plan for a whole table: its columns, its classes' weights, and the fit of its features.

use std::time::Duration;

use banach_kernels::Rows;
use banach_optim::LossKind;

use super::allowance::Allowance;
use super::census::{Census, Targets};
use super::resolve::EPSILON;
use super::roles::Roles;
use super::{
    ClassWeight, Estimator, Input, Kernels, Plan, Settings, Task, Traits, suspects, task,
    warm_start,
};
use crate::assurance::{Aim, Size};
use crate::error::{Error, Result, Warnings, excerpt};
use crate::model::{Examples, Preprocessing, prefers_sparse};
use crate::table::{Column, Dataset, Labels, Table};
use crate::validation::Samples;

/// The preprocessing and the fit that a census calls for. It is the same on any machine.
#[derive(Clone, Debug)]
pub struct TablePlan {
    pub(crate) preprocessing: Preprocessing,
    /// The request's settings, with its size and warm start in terms of these columns.
    pub(crate) settings: Settings,
    pub(crate) traits: Traits,
    pub(crate) plan: Plan,
    pub(crate) rows: usize,
    /// About how many values the trainer stores for them.
    pub(crate) values: usize,
    pub(crate) roles: Roles,
    /// The budget of flash, in bytes.
    pub(crate) flash: Option<usize>,
    /// Whether nothing says what kind of model is wanted, or limits its inputs.
    pub(crate) leaves_shape_free: bool,
    pub(crate) aim: Aim,
    pub(crate) max_size: Option<Size>,
    class_factors: Option<Vec<f64>>,
}

impl Estimator {
    /// The plan for the rows of this census.
    pub fn plan(&self, census: &Census, warnings: &mut Warnings) -> Result<TablePlan> {
        let (census, findings) = (&census.columns, &census.findings);
        let (classes, spread, totals) = match &census.targets {
            Targets::Values(values) => (None, Some(values.spread()), &[][..]),
            Targets::Labels(totals) => {
                // One row for each label stands in for the targets.
                let column = |name| Column::text(name, totals.iter().map(|total| &*total.0));
                let table = Table::new(Rows::dense(totals.len(), 0, Vec::new())?);
                let table = table.with_source(Default::default(), census.inputs.layout.clone());
                let labels = Dataset::new(table, census.target_names.iter().map(column).collect())?;
                (
                    task::classes(&labels, Some(Task::Classify), warnings)?,
                    None,
                    &totals[..],
                )
            }
        };
        self.settings.check(classes.is_some())?;
        if self.flash.is_some() && self.max_size.is_some() {
            return Err(Error::Refused(
                "give a budget of flash or of the file's bytes, not both".into(),
            ));
        }
        self.aim.check(classes.as_ref(), warnings)?;
        let class_factors = self.class_factors(classes.as_ref(), totals)?;
        let roles = Roles::new(&census.inputs, findings, self, warnings)?;
        let preprocessing = Preprocessing::learn(
            &roles.inputs(&census.inputs),
            (census.target_names.clone(), classes),
            (self.scaling, self.missing_policy()),
            &self.settings,
        )?;
        let schema = preprocessing.schema();
        for (&input, labels) in &schema.categories {
            suspects::warn_of_numbers(&schema.input_name(input), labels, warnings);
        }
        // Stages divide each of several targets by its own spread, so no ε in their units holds there.
        let are_divided = spread.is_some() && schema.outputs() > 1;
        let staged = self.learns_stages()
            && !(are_divided && self.settings.epsilon.is_some())
            && (self.max_inputs.is_some()
                || self.warm_start.is_some()
                || !census.inputs.is_like_pixels());
        match self.max_inputs {
            Some(0) => return Err(Error::Options("{max-inputs} must be at least 1")),
            Some(_) if !staged => {
                return Err(Error::Options(
                    "{max-inputs} needs {shape=auto}, and no setting that asks for one kind of model, such as a {kernel}",
                ));
            }
            _ => {}
        }
        let mut settings = self.settings.clone();
        if let Some(earlier) = self
            .warm_start
            .as_ref()
            .filter(|_| !settings.is_spline() && !staged)
        {
            settings.warm_start = Some(warm_start::rescaled(earlier, &preprocessing)?);
        }
        let traits = Traits {
            features: preprocessing.features(),
            outputs: schema.outputs(),
            spread,
        };
        let size = self
            .max_size
            .map(|size| Allowance::new(size, &preprocessing, &self.aim));
        if let Some(size) = size.filter(|_| !staged) {
            let plan = Plan::new(&settings, traits)?;
            let most = match plan.kernels.are_hinges() {
                true => size.hinges(&plan)?,
                false => size.terms(&plan)?,
            };
            settings.max_terms = Some(most.min(settings.max_terms.unwrap_or(most)));
        }
        let mut plan = Plan::new(&settings, traits)?.reading(&preprocessing);
        if staged {
            (plan.inputs, plan.max_inputs) = (Some(Input::all(schema)), self.max_inputs);
            if spread.is_none() {
                plan.loss = settings.loss.unwrap_or(LossKind::Logistic);
            } else if are_divided {
                plan.epsilon = EPSILON;
            }
            plan.size = size.map(|size| size.for_stages(&plan)).transpose()?;
            if let Some(earlier) = &self.warm_start {
                warm_start::check_columns(earlier, &preprocessing)?;
                plan.warm_start = Some(earlier.expansion().clone());
            }
        }
        if let (Kernels::Hinges(spline), Some(earlier)) = (&mut plan.kernels, &self.warm_start) {
            spline.start = Some(warm_start::curves(earlier, &preprocessing)?);
        }
        let (rows, stored) = (census.inputs.rows, census.inputs.cells());
        let values = match &plan.inputs {
            Some(inputs) => rows.saturating_mul(inputs.len()),
            None if prefers_sparse(rows, traits.features, stored) => stored,
            None => rows.saturating_mul(traits.features),
        };
        Ok(TablePlan {
            plan,
            preprocessing,
            settings,
            traits,
            rows,
            values,
            roles,
            flash: self.flash,
            leaves_shape_free: self.learns_stages() && self.max_inputs.is_none(),
            aim: self.aim.clone(),
            max_size: self.max_size,
            class_factors,
        })
    }

    /// Each class's factor, given the labels' total weights.
    fn class_factors(
        &self,
        classes: Option<&Labels>,
        labels: &[(String, f64)],
    ) -> Result<Option<Vec<f64>>> {
        let classes = match (&self.class_weight, classes) {
            (ClassWeight::Uniform, _) => return Ok(None),
            (_, None) => {
                return Err(Error::Options(
                    "{class-weight} needs classes, which a regression has not",
                ));
            }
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
        for (label, weight) in labels {
            totals[classes.position(label).unwrap_or(0)] += weight;
        }
        let even = totals.iter().sum::<f64>() / classes.len() as f64;
        Ok(Some(totals.iter().map(|total| even / total).collect()))
    }
}

impl TablePlan {
    /// The preprocessing that the model will have.
    pub fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    /// Counts time that has gone by, as in reading, against the time limit.
    pub fn spend(&mut self, time: Duration) {
        for limit in [&mut self.settings.time_limit, &mut self.plan.time_limit] {
            *limit = limit.map(|limit| limit.saturating_sub(time));
        }
    }

    /// The [`TablePlan::coded`] rows to train on, with what their columns say of holding them out.
    pub(crate) fn training<'a>(
        &self,
        rows: Dataset<'a>,
        warnings: &mut Warnings,
    ) -> Result<Option<Samples<'a>>> {
        let arrangements = self.roles.arrangements(&rows);
        let mut samples = self.coded(rows, warnings)?;
        if let Some(samples) = &mut samples {
            (samples.arrangement, samples.cautious) = arrangements;
        }
        Ok(samples)
    }

    /// The coded rows of a data set, each weighed by its own weight times its class's factor, unless
    /// none has any weight.
    pub(crate) fn coded<'a>(
        &self,
        mut rows: Dataset<'a>,
        warnings: &mut Warnings,
    ) -> Result<Option<Samples<'a>>> {
        let (mut weights, columns) = (rows.weights.take(), &self.preprocessing);
        let samples = Samples::coded(Examples::new(columns, rows, warnings)?, columns)?;
        if let Some(factors) = &self.class_factors {
            let weights = weights
                .get_or_insert_with(|| vec![1.0; samples.len()])
                .iter_mut();
            weights
                .enumerate()
                .for_each(|(row, w)| *w *= factors[samples.label(row)]);
        }
        match weights {
            None => Ok(Some(samples)),
            Some(weights) if weights.iter().all(|&weight| weight == 0.0) => Ok(None),
            Some(weights) => samples.with_row_weights(weights).map(Some),
        }
    }
}
