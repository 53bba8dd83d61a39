//! The typed request that every front end builds.

use super::{Scaling, Settings, Task};
use crate::assurance::{Aim, Size};
use crate::model::{Model, Split};
use crate::table::Missing;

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

/// Which stages a model may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Shape {
    /// Learned encoders, an additive part and terms of any shape, unless a setting states the
    /// papers' problem.
    #[default]
    Auto,
    /// The papers' model: a sum of kernels on scaled features.
    Plain,
}

/// How to fit a data set: the numerical [`Settings`], and what to do with its columns.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Estimator {
    pub(crate) settings: Settings,
    pub(crate) task: Option<Task>,
    shape: Shape,
    pub(super) max_inputs: Option<usize>,
    pub(super) scaling: Scaling,
    pub(super) missing: Option<Missing>,
    pub(super) class_weight: ClassWeight,
    pub(super) warm_start: Option<Model>,
    pub(super) aim: Aim,
    pub(crate) max_size: Option<Size>,
    pub(super) split: Option<Split>,
    pub(super) time: Option<String>,
    pub(super) kept: Vec<String>,
    pub(crate) flash: Option<usize>,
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

    /// Sets which stages the model may have.
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    /// Lets a model with stages read at most this many columns.
    pub fn max_inputs(self, inputs: usize) -> Self {
        Self {
            max_inputs: Some(inputs),
            ..self
        }
    }

    /// Whether nothing asks for the papers' model.
    pub fn learns_stages(&self) -> bool {
        self.shape == Shape::Auto
            && self.scaling == Scaling::Auto
            && !self.settings.states_a_problem()
            && self
                .warm_start
                .as_ref()
                .is_none_or(|earlier| !earlier.is_plain())
    }

    /// Sets how the features are scaled.
    pub fn scaling(self, scaling: Scaling) -> Self {
        Self { scaling, ..self }
    }

    /// Sets what is done with missing cells, which any model but a plain one otherwise learns from.
    pub fn missing(self, missing: Missing) -> Self {
        Self {
            missing: Some(missing),
            ..self
        }
    }

    /// What is done with missing cells, whether or not that was set.
    pub(crate) fn missing_policy(&self) -> Missing {
        self.missing
            .unwrap_or(match self.settings.is_spline() || self.learns_stages() {
                true => Missing::Learn,
                false => Missing::Error,
            })
    }

    /// Sets how classes are weighed.
    pub fn class_weight(self, class_weight: ClassWeight) -> Self {
        Self {
            class_weight,
            ..self
        }
    }

    /// Sets how rows are held out, which otherwise follows from the rows.
    pub fn split(self, split: Split) -> Self {
        Self {
            split: Some(split),
            ..self
        }
    }

    /// Validates on later rows by this input, given by name or by position from 1.
    pub fn time(self, column: impl Into<String>) -> Self {
        Self {
            time: Some(column.into()),
            ..self
        }
    }

    /// Keeps an input, given by name or by position from 1, as it is, though it looks like an id,
    /// or is text that looks like numbers or like spellings of one category.
    pub fn keep(mut self, column: impl Into<String>) -> Self {
        self.kept.push(column.into());
        self
    }

    /// Sets what the threshold of two classes must achieve.
    pub fn aim(self, aim: Aim) -> Self {
        Self { aim, ..self }
    }

    /// Starts from the terms of a model of the same columns.
    pub fn warm_start(self, model: Model) -> Self {
        Self {
            warm_start: Some(model),
            ..self
        }
    }

    /// Asks for the best model whose integer C takes at most `bytes` of flash on a Cortex-M0+. It
    /// predicts in whole numbers, and the other settings describe the fit that is shrunk to it.
    pub fn flash(self, bytes: usize) -> Self {
        Self {
            flash: Some(bytes),
            ..self
        }
    }

    /// Limits the model to `bytes`, as `measure` counts them: the length of its file, say.
    pub fn max_size(self, bytes: usize, measure: fn(&Model) -> usize) -> Self {
        Self {
            max_size: Some((bytes, measure)),
            ..self
        }
    }
}
