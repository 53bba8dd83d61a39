//! A data set as a model sees it: scaled features, and targets as class numbers or values.

use crate::error::{Result, Warnings, excerpt};
use crate::preprocessing::Preprocessing;
use crate::table::{Column, Dataset, Labels, Table, Values, number};
use crate::train::Samples;
use banach_kernels::Rows;

/// The right answers for some rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Truth {
    /// Each row's class, or `None` for a label that the model does not have.
    Classes(Vec<Option<usize>>),
    /// The targets, one row after another.
    Values(Vec<f64>),
}

impl Truth {
    pub(crate) fn of(samples: &Samples<'_>) -> Self {
        match samples.classes() {
            Some(_) => Self::Classes(
                (0..samples.len())
                    .map(|row| Some(samples.label(row)))
                    .collect(),
            ),
            None => Self::Values(samples.targets().to_vec()),
        }
    }
}

/// Scaled rows with their right answers, ready to be scored.
#[derive(Clone, Debug)]
pub struct Examples<'a> {
    rows: Rows<'a>,
    truth: Truth,
}

impl<'a> Examples<'a> {
    /// Preprocesses a data set. Its weights and groups play no part.
    pub fn new(
        preprocessing: &Preprocessing,
        dataset: Dataset<'a>,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        let Dataset { table, targets, .. } = dataset.usable(preprocessing.missing(), warnings)?;
        table.check_size()?;
        let schema = preprocessing.schema();
        let (expected, found) = (schema.targets.len(), targets.len());
        if expected != found {
            return Err(table.fault(format!("the model has {expected} targets, not {found}")));
        }
        let truth = match &schema.classes {
            Some(classes) => Truth::Classes(class_numbers(&table, &targets[0], classes, warnings)?),
            None => Truth::Values(interleaved(&table, &targets)?),
        };
        Ok(Self {
            rows: preprocessing.transform(table, warnings)?,
            truth,
        })
    }

    pub(crate) fn of(samples: &Samples<'_>) -> Self {
        Self {
            rows: samples.rows().clone().into_owned(),
            truth: Truth::of(samples),
        }
    }

    /// The scaled features.
    pub fn rows(&self) -> &Rows<'a> {
        &self.rows
    }

    /// The right answers.
    pub fn truth(&self) -> &Truth {
        &self.truth
    }

    /// The rows for the solvers, less those whose label the model does not have.
    pub fn into_samples(self, preprocessing: &Preprocessing) -> Result<Samples<'a>> {
        let schema = preprocessing.schema();
        let labels = match self.truth {
            Truth::Values(values) => {
                return Ok(Samples::regression(self.rows, values, schema.outputs())?);
            }
            Truth::Classes(labels) => labels,
        };
        let known: Vec<usize> = labels.iter().flatten().copied().collect();
        let rows = match known.len() == labels.len() {
            true => self.rows,
            false => self
                .rows
                .select((0..labels.len()).filter(|&row| labels[row].is_some())),
        };
        Ok(Samples::classification(
            rows,
            &known,
            schema.classes.as_ref().map_or(0, Labels::len),
        )?)
    }
}

fn class_numbers(
    table: &Table<'_>,
    target: &Column,
    classes: &Labels,
    warnings: &mut Warnings,
) -> Result<Vec<Option<usize>>> {
    let text = target.values.to_text();
    let known: Vec<_> = text
        .levels()
        .iter()
        .map(|level| classes.position(level))
        .collect();
    for (level, _) in text
        .levels()
        .iter()
        .zip(&known)
        .filter(|(_, class)| class.is_none())
        .take(5)
    {
        let message = format!(
            "the label `{}` is not one of the model's classes",
            excerpt(level)
        );
        if known.iter().all(Option::is_none) {
            return Err(table.fault(format!("{message}, and nor is any other")));
        }
        warnings.push(
            table
                .origin
                .about(format!("{message}, so its rows count as errors")),
        );
    }
    Ok((0..text.len()).map(|row| known[text.code(row)?]).collect())
}

fn interleaved(table: &Table<'_>, targets: &[Column]) -> Result<Vec<f64>> {
    let mut values = Vec::with_capacity(table.len() * targets.len());
    for row in 0..table.len() {
        for target in targets {
            let value = match &target.values {
                Values::Numbers(numbers) if numbers[row].is_finite() => Ok(numbers[row]),
                Values::Numbers(_) => Err("the value is infinite".into()),
                Values::Text(text) => {
                    let cell = text.get(row).unwrap_or_default();
                    number(cell).ok_or_else(|| format!("`{}` is not a number", excerpt(cell)))
                }
            };
            values.push(value.map_err(|cause| table.cell_fault(row, &target.name, cause))?);
        }
    }
    Ok(values)
}
