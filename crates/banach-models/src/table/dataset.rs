//! A table with its targets.

use super::{Column, Missing, Table, Values, gather};
use crate::error::{Error, Result, Warnings};

/// Inputs and targets, and for training perhaps a weight and a group for each row.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Dataset<'a> {
    pub(crate) table: Table<'a>,
    pub(crate) targets: Vec<Column>,
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) groups: Option<Column>,
}

impl<'a> Dataset<'a> {
    /// A table with one target, or several for regression.
    pub fn new(table: Table<'a>, targets: Vec<Column>) -> Result<Self> {
        if targets.is_empty() {
            return Err(table.fault("there is no target"));
        }
        for target in &targets {
            check_length(&table, "targets", target.values.len())?;
        }
        Ok(Self {
            table,
            targets,
            weights: None,
            groups: None,
        })
    }

    /// Weighs each row's loss. A weight of 2 counts a row twice, and 0 leaves it out.
    pub fn with_weights(self, weights: Column) -> Result<Self> {
        let Column {
            name,
            values: Values::Numbers(weights),
        } = weights
        else {
            return Err(self.table.fault("the weights must be numbers"));
        };
        check_length(&self.table, "weights", weights.len())?;
        if let Some(row) = weights
            .iter()
            .position(|weight| !(weight.is_finite() && *weight >= 0.0))
        {
            return Err(self
                .table
                .cell_fault(row, &name, "a weight must be a number, at least 0"));
        }
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(self.table.fault("every row's weight is zero"));
        }
        Ok(Self {
            weights: Some(weights),
            ..self
        })
    }

    /// Keeps rows with the same value here on one side of every validation split.
    pub fn with_groups(self, groups: Column) -> Result<Self> {
        check_length(&self.table, "groups", groups.values.len())?;
        if let Some(row) = (0..self.table.len()).find(|&row| groups.values.is_missing(row)) {
            return Err(self
                .table
                .cell_fault(row, &groups.name, "the row has no group"));
        }
        Ok(Self {
            groups: Some(groups),
            ..self
        })
    }

    /// The inputs.
    pub fn table(&self) -> &Table<'a> {
        &self.table
    }

    /// The inputs, without a copy.
    pub fn into_table(self) -> Table<'a> {
        self.table
    }

    /// The targets.
    pub fn targets(&self) -> &[Column] {
        &self.targets
    }

    /// A copy of the given rows. Like a slice, it panics past the end.
    pub fn select(&self, rows: &[usize]) -> Dataset<'static> {
        Dataset {
            table: self.table.select(rows),
            targets: self
                .targets
                .iter()
                .map(|target| target.select(rows))
                .collect(),
            weights: self
                .weights
                .as_ref()
                .map(|all| rows.iter().map(|&row| all[row]).collect()),
            groups: self.groups.as_ref().map(|groups| groups.select(rows)),
        }
    }

    /// The rows of all parts in turn, which have the same columns, with no weights.
    pub(crate) fn joined(parts: &[Dataset<'_>]) -> Result<Dataset<'static>> {
        let none = || Error::Data("there are no rows".into());
        let (mut all, mut rows) = (parts.first().ok_or_else(none)?.select(&[]), 0);
        for part in parts {
            let texts = all.table.texts.values_mut().zip(part.table.texts.values());
            texts.for_each(|(ours, theirs)| ours.append(theirs));
            let others = all.targets.iter_mut().chain(&mut all.groups);
            (others.zip(part.targets.iter().chain(&part.groups)))
                .for_each(|(ours, theirs)| ours.values.append(&theirs.values));
            all.table.origin.append(rows, &part.table.origin);
            rows += part.table.len();
        }
        let numbers = parts.iter().flat_map(|part| part.table.numbers.iter());
        let sparse = parts.iter().any(|part| part.table.numbers.is_sparse());
        all.table.numbers = gather(numbers, all.table.numbers.features(), sparse)?;
        all.weights = None;
        Ok(all)
    }

    pub(crate) fn has_weight(&self, row: usize) -> bool {
        (self.weights.as_ref()).is_none_or(|weights| weights[row] > 0.0)
    }

    /// The rows that can be used: those of positive weight, with the cells that `missing` demands.
    pub(crate) fn usable(self, missing: Missing, warnings: &mut Warnings) -> Result<Self> {
        let table = &self.table;
        let check_inputs = !missing.accepts_gaps() && table.has_missing();
        let (mut kept, mut dropped) = (Vec::with_capacity(table.len()), 0);
        for row in 0..table.len() {
            if !self.has_weight(row) {
                continue;
            }
            let input = check_inputs.then(|| table.first_missing(row)).flatten();
            let target = || {
                self.targets
                    .iter()
                    .find(|target| target.values.is_missing(row))
            };
            match input
                .map(|input| table.name(input))
                .or_else(|| Some(target()?.name.clone()))
            {
                None => kept.push(row),
                Some(column) if missing == Missing::Error => {
                    let fault = table.cell_fault(row, &column, "the value is missing").advise(
                        "{missing=drop} leaves such rows out, and {missing=mean} fills their inputs",
                    );
                    return Err(match input.and_then(|input| table.text(input)) {
                        Some(_) => fault.advise(
                            "where `NA` is a category, declare the column with {categorical}",
                        ),
                        None => fault,
                    });
                }
                Some(_) => dropped += 1,
            }
        }
        if kept.is_empty() && dropped > 0 {
            return Err(table
                .fault("every row has a missing value")
                .advise("leave out the empty columns with {ignore}"));
        }
        table.warn_of_dropped(dropped, table.len(), warnings);
        Ok(if kept.len() == table.len() {
            self
        } else {
            self.select(&kept)
        })
    }
}

fn check_length(table: &Table<'_>, what: &str, found: usize) -> Result<()> {
    if found == table.len() {
        return Ok(());
    }
    Err(table.fault(format!("there are {} rows but {found} {what}", table.len())))
}
