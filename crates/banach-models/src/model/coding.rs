//! From a table to coded rows: one value for each of a model's inputs.

use banach_kernels::Rows;

use super::Preprocessing;
use crate::error::{Result, Warnings, column_phrase, excerpt};
use crate::table::{Stored, Table, TextColumn, Values, boolean, find_name, number};

impl Preprocessing {
    /// The table's coded rows. Columns are matched by name where both sides have names.
    pub(crate) fn code<'a>(&self, table: Table<'a>, warnings: &mut Warnings) -> Result<Rows<'a>> {
        check_finite(&table)?;
        let (schema, columns) = (self.schema(), self.match_columns(&table)?);
        let column = |input: usize| columns.as_ref().map_or(input, |columns| columns[input]);
        let mut coded = None;
        if columns.is_some() || !schema.categories.is_empty() || !table.texts.is_empty() {
            let (numbers, inputs) = (table.numbers.to_dense(), schema.inputs);
            let mut values = vec![0.0; table.len() * inputs];
            for input in 0..inputs {
                let lookup = self.lookup(&table, &numbers, input, column(input), warnings)?;
                for (row, out) in values.iter_mut().skip(input).step_by(inputs).enumerate() {
                    *out = match &lookup {
                        Lookup::Number(at) => numbers.values()[row * numbers.features() + at],
                        Lookup::Levels(text, of) => text.code(row).map_or(f64::NAN, |at| of[at]),
                    };
                }
            }
            coded = Some(Rows::dense(table.len(), inputs, values)?);
        }
        if !self.missing().accepts_gaps()
            && let Some((row, input)) = first(coded.as_ref().unwrap_or(&table.numbers), f64::is_nan)
        {
            let fault = table.cell_fault(row, &table.name(column(input)), "the value is missing");
            return Err(fault.advise("a model fills missing cells if fitted with {missing=mean}"));
        }
        Ok(coded.unwrap_or(table.numbers))
    }

    /// The table's column for each input, or `None` if they are the same columns in order.
    fn match_columns(&self, table: &Table<'_>) -> Result<Option<Vec<usize>>> {
        let (ours, theirs) = (&self.schema().names, &table.names);
        if ours.is_empty() || theirs.is_empty() || ours == theirs {
            let (expected, found) = (self.schema().inputs, table.columns());
            if expected == found {
                return Ok(None);
            }
            // A table like the training one still has the ids that the fit left out.
            let (layout, given) = (&self.schema().layout, &table.layout);
            if layout.targets == given.targets
                && expected + layout.skipped.len() == found + given.skipped.len()
            {
                let is_input = |&at: &usize| !layout.skipped.contains(&given.position(at));
                let columns = Vec::from_iter((0..found).filter(is_input));
                if columns.len() == expected {
                    return Ok(Some(columns));
                }
            }
            return Err(table.fault(format!("the model has {expected} inputs, not {found}")));
        }
        let find = |name: &String| {
            let absent = || table.fault(format!("the model needs a column `{}`", excerpt(name)));
            find_name(theirs, name).ok_or_else(absent)
        };
        ours.iter().map(find).collect::<Result<_>>().map(Some)
    }

    fn lookup<'t>(
        &self,
        table: &'t Table<'_>,
        numbers: &Rows<'_>,
        input: usize,
        column: usize,
        warnings: &mut Warnings,
    ) -> Result<Lookup<'t>> {
        let labels = self.schema().categories.get(&input);
        let text = match table.stored(column) {
            Stored::Number(index) if labels.is_none() => return Ok(Lookup::Number(index)),
            Stored::Number(index) => {
                let cells = numbers
                    .values()
                    .iter()
                    .skip(index)
                    .step_by(numbers.features());
                let cells = Values::Numbers(cells.copied().collect());
                std::borrow::Cow::Owned(cells.to_text().into_owned())
            }
            Stored::Text(text) => std::borrow::Cow::Borrowed(text),
        };
        let name = table.name(column);
        let are_booleans = text.levels().iter().all(|level| boolean(level).is_some());
        let mut values = Vec::new();
        for (code, level) in text.levels().iter().enumerate() {
            let value = match labels {
                Some(labels) => labels.position(level).map(|category| category as f64),
                None if are_booleans => boolean(level).map(f64::from),
                None => number(level),
            };
            if value.is_none() && labels.is_none() {
                let row = (0..text.len())
                    .find(|&row| text.code(row) == Some(code))
                    .unwrap_or(0);
                return Err(table.cell_fault(
                    row,
                    &name,
                    format!("`{}` is not a number", excerpt(level)),
                ));
            }
            if value.is_none() {
                let (column, level) = (column_phrase(&name), excerpt(level));
                let warning = format!(
                    "{column}: `{level}` was not seen in training; each such category counts as \
                     the average one, or in a plain model as none"
                );
                warnings.push_about(format!("unseen in {column}"), warning);
            }
            values.push(value.unwrap_or(-1.0));
        }
        Ok(Lookup::Levels(text, values))
    }
}

/// How to get one input's value for a row.
enum Lookup<'t> {
    Number(usize),
    /// A text column, and the value of each of its levels.
    Levels(std::borrow::Cow<'t, TextColumn>, Vec<f64>),
}

/// The row and column of the first value that passes a test.
fn first(rows: &Rows<'_>, test: impl Fn(f64) -> bool + Sync + Copy) -> Option<(usize, usize)> {
    let in_row = |(index, row): (usize, banach_kernels::Row<'_>)| {
        let mut found = None;
        row.for_each(|column, value| found = found.or(test(value).then_some((index, column))));
        found
    };
    rows.any_value(test)
        .then(|| rows.iter().enumerate().find_map(in_row))?
}

pub(crate) fn check_finite(table: &Table<'_>) -> Result<()> {
    first(&table.numbers, f64::is_infinite).map_or(Ok(()), |(row, index)| {
        let column = table.name(table.column_of_number(index));
        Err(table.cell_fault(row, &column, "the value is infinite"))
    })
}
