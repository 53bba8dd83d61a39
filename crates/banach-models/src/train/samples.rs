//! Training rows as numbers: scaled features, targets and row weights.

use std::borrow::Cow;

use banach_kernels::Rows;
use banach_optim::{Loss, Problem};
use faer::MatRef;

use super::TrainError;

/// Scaled rows with their targets.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Samples<'a> {
    rows: Rows<'a>,
    targets: Cow<'a, [f64]>,
    outputs: usize,
    classes: Option<usize>,
    row_weights: Option<Cow<'a, [f64]>>,
    groups: Option<Cow<'a, [usize]>>,
    validation: Option<Box<Samples<'a>>>,
}

fn check_count(what: &str, expected: usize, found: usize) -> Result<(), TrainError> {
    if expected == found {
        Ok(())
    } else {
        Err(TrainError::Data(format!(
            "expected {expected} {what}, found {found}"
        )))
    }
}

impl<'a> Samples<'a> {
    /// Rows with `outputs` real targets each, one row after another.
    pub fn regression(
        rows: Rows<'a>,
        targets: impl Into<Cow<'a, [f64]>>,
        outputs: usize,
    ) -> Result<Self, TrainError> {
        let targets = targets.into();
        if rows.is_empty() || outputs == 0 {
            return Err(TrainError::Data("there are no rows with a target".into()));
        }
        check_count("targets", rows.len().saturating_mul(outputs), targets.len())?;
        if !rows
            .values()
            .iter()
            .chain(targets.iter())
            .all(|value| value.is_finite())
        {
            return Err(TrainError::Data(
                "the rows hold an infinite value or a NaN".into(),
            ));
        }
        Ok(Self {
            rows,
            targets,
            outputs,
            classes: None,
            row_weights: None,
            groups: None,
            validation: None,
        })
    }

    /// Rows with a class below `classes` each. Two classes make one output, in which class 1 is +1.
    /// More make one output a class, which is +1 for its own rows and −1 for the rest.
    pub fn classification(
        rows: Rows<'a>,
        labels: &[usize],
        classes: usize,
    ) -> Result<Self, TrainError> {
        if classes < 2 || labels.iter().any(|&label| label >= classes) {
            return Err(TrainError::Data(format!(
                "expected labels from two or more classes, all below {classes}"
            )));
        }
        let coded = usize::from(classes == 2)..classes;
        let code = |&label: &usize| {
            coded
                .clone()
                .map(move |class| if class == label { 1.0 } else { -1.0 })
        };
        let targets: Vec<f64> = labels.iter().flat_map(code).collect();
        Ok(Self {
            classes: Some(classes),
            ..Self::regression(rows, targets, coded.len())?
        })
    }

    /// The same, with a weight wᵢ ≥ 0 on each row's loss.
    pub fn with_row_weights(
        self,
        row_weights: impl Into<Cow<'a, [f64]>>,
    ) -> Result<Self, TrainError> {
        let row_weights = row_weights.into();
        check_count("row weights", self.len(), row_weights.len())?;
        if !row_weights.iter().all(|w| w.is_finite() && *w >= 0.0)
            || row_weights.iter().all(|w| *w == 0.0)
        {
            return Err(TrainError::Data(
                "row weights must be finite and at least 0, and not all zero".into(),
            ));
        }
        Ok(Self {
            row_weights: Some(row_weights),
            ..self
        })
    }

    /// The same, with a group for each row. Validation never splits a group.
    pub fn with_groups(self, groups: impl Into<Cow<'a, [usize]>>) -> Result<Self, TrainError> {
        let groups = groups.into();
        check_count("groups", self.len(), groups.len())?;
        Ok(Self {
            groups: Some(groups),
            ..self
        })
    }

    /// The same, with the rows on which settings are chosen. They are never trained on.
    pub fn with_validation(self, validation: Samples<'a>) -> Result<Self, TrainError> {
        check_count(
            "features in the validation rows",
            self.rows.features(),
            validation.rows.features(),
        )?;
        check_count(
            "outputs in the validation rows",
            self.outputs,
            validation.outputs,
        )?;
        Ok(Self {
            validation: Some(Box::new(validation)),
            ..self
        })
    }

    /// The number of rows, which is at least 1 unless [`Samples::select`] chose none.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The scaled features.
    pub fn rows(&self) -> &Rows<'a> {
        &self.rows
    }

    /// The targets, [`Samples::outputs`] a row, with classes coded as ±1.
    pub fn targets(&self) -> &[f64] {
        &self.targets
    }

    /// The number of outputs of a model of these rows.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// The number of classes, or `None` for regression.
    pub fn classes(&self) -> Option<usize> {
        self.classes
    }

    /// The class of a row, for classification.
    pub fn label(&self, row: usize) -> usize {
        top_class(
            self.targets[row * self.outputs..][..self.outputs]
                .iter()
                .copied(),
        )
    }

    /// The row weights, if any were given.
    pub fn row_weights(&self) -> Option<&[f64]> {
        self.row_weights.as_deref()
    }

    /// The groups, if any were given.
    pub fn groups(&self) -> Option<&[usize]> {
        self.groups.as_deref()
    }

    /// The validation rows, if any were given.
    pub fn validation(&self) -> Option<&Samples<'a>> {
        self.validation.as_deref()
    }

    /// The same rows with no borrow, copied only if they were borrowed.
    pub fn into_owned(self) -> Samples<'static> {
        Samples {
            rows: self.rows.into_owned(),
            targets: self.targets.into_owned().into(),
            row_weights: self.row_weights.map(|all| all.into_owned().into()),
            groups: self.groups.map(|all| all.into_owned().into()),
            validation: self.validation.map(|rows| Box::new(rows.into_owned())),
            outputs: self.outputs,
            classes: self.classes,
        }
    }

    /// A copy of the given rows, with no validation rows.
    pub fn select(&self, indices: &[usize]) -> Samples<'static> {
        let targets = indices
            .iter()
            .flat_map(|&i| &self.targets[i * self.outputs..][..self.outputs]);
        Samples {
            rows: self.rows.select(indices.iter().copied()),
            targets: targets.copied().collect(),
            outputs: self.outputs,
            classes: self.classes,
            row_weights: self
                .row_weights()
                .map(|all| indices.iter().map(|&i| all[i]).collect()),
            groups: self
                .groups()
                .map(|all| indices.iter().map(|&i| all[i]).collect()),
            validation: None,
        }
    }

    /// The solvers' view of these rows under a loss.
    pub fn problem<'s>(
        &'s self,
        loss: &'s dyn Loss,
        bias: bool,
    ) -> Result<Problem<'s>, TrainError> {
        let problem = Problem::new(loss, &self.targets, self.outputs)?.with_bias(bias);
        Ok(self
            .row_weights()
            .map_or(Ok(problem), |weights| problem.with_row_weights(weights))?)
    }

    /// Each row's error under `scores` (rows × outputs): 0 or 1 for a class, or the mean squared error.
    pub fn errors(&self, scores: MatRef<'_, f64>) -> Vec<f64> {
        let rows = scores
            .row_iter()
            .zip(self.targets.chunks(self.outputs))
            .enumerate();
        rows.map(|(i, (scores, targets))| match self.classes {
            Some(_) => f64::from(top_class(scores.iter().copied()) != self.label(i)),
            None => {
                scores
                    .iter()
                    .zip(targets)
                    .map(|(t, y)| (t - y).powi(2))
                    .sum::<f64>()
                    / self.outputs as f64
            }
        })
        .collect()
    }

    /// The accuracy or the RMSE that these [`Samples::errors`] amount to, under the row weights.
    pub fn score(&self, errors: &[f64]) -> f64 {
        let weight = |i| self.row_weights().map_or(1.0, |weights| weights[i]);
        let total: f64 = (0..self.len()).map(weight).sum();
        let mean = (0..self.len())
            .zip(errors)
            .map(|(i, error)| weight(i) * error)
            .sum::<f64>()
            / total;
        if self.classes.is_some() {
            1.0 - mean
        } else {
            mean.sqrt()
        }
    }
}

/// The class that a row's scores predict: by the sign of a single score, or else the first highest.
pub fn top_class(scores: impl ExactSizeIterator<Item = f64>) -> usize {
    let single = scores.len() == 1;
    let higher = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    let (class, score) = scores.enumerate().fold((0, f64::NEG_INFINITY), higher);
    if single {
        usize::from(score > 0.0)
    } else {
        class
    }
}
