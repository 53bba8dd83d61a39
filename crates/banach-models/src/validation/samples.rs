//! Training rows as numbers: scaled features, targets and row weights.

use std::borrow::Cow;

use banach_kernels::Rows;
use banach_optim::{Loss, Problem};

use super::Arrangement;
use crate::error::{Error, Result};
use crate::model::{Examples, Preprocessing, Reason, Split, Truth, top_class};
use crate::table::Labels;

/// Rows of features with their targets.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Samples<'a> {
    rows: Rows<'a>,
    targets: Cow<'a, [f64]>,
    outputs: usize,
    classes: Option<usize>,
    row_weights: Option<Cow<'a, [f64]>>,
    /// How rows are held out to make choices.
    pub(crate) arrangement: Arrangement,
    /// How they are held out for the report, where the rows leave a doubt about that.
    pub(crate) cautious: Option<Arrangement>,
    validation: Option<Box<Samples<'a>>>,
}

fn check_count(what: &str, expected: usize, found: usize) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::Data(format!(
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
    ) -> Result<Self> {
        Self::new(rows, targets.into(), outputs)?.checked()
    }

    /// Samples whose rows may have gaps.
    fn new(rows: Rows<'a>, targets: Cow<'a, [f64]>, outputs: usize) -> Result<Self> {
        if rows.is_empty() || outputs == 0 {
            return Err(Error::Data("there are no rows with a target".into()));
        }
        check_count("targets", rows.len().saturating_mul(outputs), targets.len())?;
        Ok(Self {
            rows,
            targets,
            outputs,
            classes: None,
            row_weights: None,
            arrangement: Arrangement::default(),
            cautious: None,
            validation: None,
        })
    }

    /// Rows with a class below `classes` each. Two classes make one output, in which class 1 is +1.
    /// More make one output a class, which is +1 for its own rows and −1 for the rest.
    pub fn classification(rows: Rows<'a>, labels: &[usize], classes: usize) -> Result<Self> {
        Self::labelled(rows, labels, classes)?.checked()
    }

    fn labelled(rows: Rows<'a>, labels: &[usize], classes: usize) -> Result<Self> {
        if classes < 2 || labels.iter().any(|&label| label >= classes) {
            return Err(Error::Data(format!(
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
            ..Self::new(rows, targets.into(), coded.len())?
        })
    }

    fn checked(self) -> Result<Self> {
        if self.rows.any_value(|x| !x.is_finite()) || !self.targets.iter().all(|y| y.is_finite()) {
            return Err(Error::Data(
                "the rows hold an infinite value or a NaN".into(),
            ));
        }
        Ok(self)
    }

    /// Coded rows, which keep their categories and gaps, less those whose label is no class.
    pub(crate) fn coded(
        Examples { rows, truth }: Examples<'a>,
        columns: &Preprocessing,
    ) -> Result<Self> {
        let schema = columns.schema();
        let labels = match truth {
            Truth::Values(values) => return Self::new(rows, values.into(), schema.outputs()),
            Truth::Classes(labels) => labels,
        };
        let known: Vec<usize> = labels.iter().flatten().copied().collect();
        let rows = match known.len() == labels.len() {
            true => rows,
            false => rows.select((0..labels.len()).filter(|&row| labels[row].is_some())),
        };
        Self::labelled(rows, &known, schema.classes.as_ref().map_or(0, Labels::len))
    }

    /// The features of coded rows, in place where that can be.
    pub(crate) fn encoded(self, columns: &Preprocessing) -> Result<Self> {
        let validation = self
            .validation
            .map(|rows| rows.encoded(columns))
            .transpose()?;
        let (rows, validation) = (columns.encode(self.rows)?, validation.map(Box::new));
        Self {
            rows,
            validation,
            ..self
        }
        .checked()
    }

    /// The same rows, borrowed, with each output's targets divided by its unit if there are any.
    pub(crate) fn in_units(&self, units: &[f64]) -> Samples<'_> {
        let scaled = self
            .targets
            .iter()
            .zip(units.iter().cycle())
            .map(|(y, unit)| y / unit);
        let mut divided = self.under(Arrangement::default());
        if !units.is_empty() {
            divided.targets = scaled.collect();
        }
        divided
    }

    /// The same targets and weights on other rows, as many as these.
    pub(crate) fn with_rows(self, rows: Rows<'a>) -> Self {
        Self { rows, ..self }
    }

    /// The same rows, borrowed, under another arrangement.
    pub(crate) fn under(&self, arrangement: Arrangement) -> Samples<'_> {
        Samples {
            rows: self.rows.view(),
            targets: self.targets().into(),
            outputs: self.outputs,
            classes: self.classes,
            row_weights: self.row_weights().map(Cow::from),
            arrangement,
            cautious: None,
            validation: None,
        }
    }

    /// The rows of all parts in turn, which have the same columns.
    pub(crate) fn joined(parts: &[Samples<'_>]) -> Result<Samples<'static>> {
        let first = parts
            .first()
            .ok_or_else(|| Error::Data("there are no rows".into()))?;
        let rows = parts.iter().flat_map(|part| part.rows.iter());
        let sparse = parts.iter().any(|part| part.rows.is_sparse());
        let rows = crate::table::gather(rows, first.rows.features(), sparse)?;
        let targets = parts.iter().flat_map(Samples::targets).copied().collect();
        let is_weighted = parts.iter().any(|part| part.row_weights.is_some());
        let weights = (parts.iter()).flat_map(|part| (0..part.len()).map(|row| part.weight(row)));
        let arrangements = Vec::from_iter(parts.iter().map(|part| &part.arrangement));
        let cautious = Vec::from_iter(parts.iter().filter_map(|part| part.cautious.as_ref()));
        Ok(Samples {
            arrangement: Arrangement::joined(&arrangements).unwrap_or_default(),
            cautious: Arrangement::joined(&cautious),
            classes: first.classes,
            row_weights: is_weighted.then(|| weights.collect()),
            ..Samples::new(rows, targets, first.outputs)?
        })
    }

    pub(crate) fn truth(&self) -> Truth {
        match self.classes {
            Some(_) => Truth::Classes((0..self.len()).map(|row| Some(self.label(row))).collect()),
            None => Truth::Values(self.targets.to_vec()),
        }
    }

    /// The same, with a weight wᵢ ≥ 0 on each row's loss.
    pub fn with_row_weights(self, row_weights: impl Into<Cow<'a, [f64]>>) -> Result<Self> {
        let row_weights = row_weights.into();
        check_count("row weights", self.len(), row_weights.len())?;
        if !row_weights.iter().all(|w| w.is_finite() && *w >= 0.0)
            || row_weights.iter().all(|w| *w == 0.0)
        {
            return Err(Error::Data(
                "row weights must be finite and at least 0, and not all zero".into(),
            ));
        }
        Ok(Self {
            row_weights: Some(row_weights),
            ..self
        })
    }

    /// The same, with a group for each row. Validation never splits a group.
    pub fn with_groups(self, groups: impl Into<Cow<'a, [usize]>>) -> Result<Self> {
        let groups = groups.into();
        check_count("groups", self.len(), groups.len())?;
        let keys = groups.iter().map(|&group| group as u64).collect();
        Ok(Self {
            arrangement: Arrangement::new(Split::Blocks, Reason::Groups, Some(keys)),
            ..self
        })
    }

    /// The same, with the rows on which settings are chosen. They are never trained on.
    pub fn with_validation(self, validation: Samples<'a>) -> Result<Self> {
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

    /// The number of rows.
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

    /// The targets, one row after another, with classes coded as ±1.
    pub fn targets(&self) -> &[f64] {
        &self.targets
    }

    /// The number of outputs of a model of these rows.
    pub(crate) fn outputs(&self) -> usize {
        self.outputs
    }

    /// The number of classes, or `None` for regression.
    pub(crate) fn classes(&self) -> Option<usize> {
        self.classes
    }

    /// The class of a row, for classification.
    pub(crate) fn label(&self, row: usize) -> usize {
        top_class(
            self.targets[row * self.outputs..][..self.outputs]
                .iter()
                .copied(),
        )
    }

    pub(crate) fn row_weights(&self) -> Option<&[f64]> {
        self.row_weights.as_deref()
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.row_weights().map_or(1.0, |weights| weights[row])
    }

    /// The rows that have weight.
    pub(crate) fn weighted_rows(&self) -> Vec<usize> {
        (0..self.len())
            .filter(|&row| self.weight(row) > 0.0)
            .collect()
    }

    pub(crate) fn groups(&self) -> Option<&[u64]> {
        self.arrangement.keys.as_deref()
    }

    pub(crate) fn validation(&self) -> Option<&Samples<'a>> {
        self.validation.as_deref()
    }

    /// The same rows with no borrow, copied only if they were borrowed.
    pub fn into_owned(self) -> Samples<'static> {
        Samples {
            rows: self.rows.into_owned(),
            targets: self.targets.into_owned().into(),
            row_weights: self.row_weights.map(|all| all.into_owned().into()),
            arrangement: self.arrangement,
            cautious: self.cautious,
            validation: self.validation.map(|rows| Box::new(rows.into_owned())),
            outputs: self.outputs,
            classes: self.classes,
        }
    }

    /// A copy of the given rows, with no validation rows.
    pub(crate) fn select(&self, indices: &[usize]) -> Samples<'static> {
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
            arrangement: self.arrangement.select(indices),
            cautious: self.cautious.as_ref().map(|all| all.select(indices)),
            validation: None,
        }
    }

    /// The solvers' view of these rows under a loss.
    pub fn problem<'s>(&'s self, loss: &'s dyn Loss, bias: bool) -> Result<Problem<'s>> {
        let problem = Problem::new(loss, &self.targets, self.outputs)?.with_bias(bias);
        Ok(self
            .row_weights()
            .map_or(Ok(problem), |weights| problem.with_row_weights(weights))?)
    }
}
