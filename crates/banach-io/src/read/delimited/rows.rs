//! Parses rows of a known dialect.

use super::number::{Decimal, is_missing, is_number};
use super::records::{Records, unify_whitespace};
use crate::error::{Error, Result};
use crate::read::batch::{Batch, Shape};
use crate::read::chunks::Chunk;
use crate::read::plan::{Plan, Slot};
use banach_models::table::{TextColumn, Values};
use banach_models::{column_phrase, excerpt};

/// How a column's cells are read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number,
    /// Text, in which `NA` and its like are missing.
    Text,
    /// Text that is mostly numbers, which get a decimal point if they had a comma.
    NumericLabel,
    /// Text, in which only an empty cell is missing.
    Verbatim,
}

pub(super) struct RowParser {
    pub shape: Shape,
    pub plan: Plan,
    pub columns: Vec<(Slot, Kind)>,
    pub separator: u8,
    pub decimal: Decimal,
}

/// What is wrong with a cell.
type Fault = &'static str;

impl RowParser {
    pub fn parse(&self, mut chunk: Chunk) -> Result<Batch> {
        unify_whitespace(&mut chunk.bytes, self.separator);
        let file = &self.shape.file;
        let mut records = Records::new(chunk.text(file)?, self.separator, chunk.first_line);
        let mut batch = Batch::new(&self.shape);
        let width = self.columns.len();
        while records.advance() {
            let found = records.width();
            if found < width
                || (found > width && records.cells().skip(width).any(|cell| !cell.is_empty()))
            {
                // A comment, or the end of a code fence.
                if records
                    .cells()
                    .next()
                    .is_some_and(|cell| ["#", "```"].contains(&cell) || cell.starts_with("# "))
                {
                    continue;
                }
                let cause = format!("the row has {found} cells, but the table has {width} columns");
                return Err(Error::at_line(file, records.line, cause));
            }
            let start = batch.values.len();
            batch
                .values
                .resize(start + self.shape.numbers.unwrap_or(0), 0.0);
            for (column, (cell, &(slot, kind))) in records.cells().zip(&self.columns).enumerate() {
                let stored = match slot {
                    Slot::Nowhere => Ok(()),
                    Slot::Number(index) => self
                        .number(cell)
                        .map(|value| batch.values[start + index] = value),
                    Slot::Side(side) => match &mut batch.sides[side] {
                        Values::Numbers(numbers) => {
                            self.number(cell).map(|value| numbers.push(value))
                        }
                        Values::Text(text) => self.push_text(text, cell, kind),
                    },
                };
                if let Err(fault) = stored {
                    let (name, cell) = (column_phrase(&self.plan.name(column)), excerpt(cell));
                    return Err(Error::at_line(
                        file,
                        records.line,
                        format!("`{cell}` in {name} {fault}"),
                    ));
                }
            }
            batch.end_row(records.line);
        }
        Ok(batch)
    }

    #[inline]
    fn number(&self, cell: &str) -> std::result::Result<f64, Fault> {
        match self.decimal.parse(cell) {
            Some(value) => Ok(value),
            None if is_missing(cell) => Ok(f64::NAN),
            None => Err(self.fault(cell)),
        }
    }

    fn push_text(
        &self,
        text: &mut TextColumn,
        cell: &str,
        kind: Kind,
    ) -> std::result::Result<(), Fault> {
        if cell.is_empty() || (kind != Kind::Verbatim && is_missing(cell)) {
            text.push(None);
            return Ok(());
        }
        match (kind == Kind::NumericLabel).then(|| self.decimal.parse(cell)) {
            Some(Some(value)) if cell.parse() != Ok(value) => text.push(Some(&value.to_string())),
            Some(None) if is_number(cell) => return Err(self.fault(cell)),
            _ => text.push(Some(cell)),
        }
        Ok(())
    }

    #[cold]
    fn fault(&self, cell: &str) -> Fault {
        if cell.parse::<f64>().is_ok_and(f64::is_infinite) {
            "is not a finite number"
        } else if !is_number(cell) {
            "is not a number, as the column's other cells are; correct it, or if the column holds \
             categories, fit with --categorical"
        } else if self.decimal == Decimal::Unknown {
            "may have a decimal comma or a thousands comma; say which with --decimal comma or \
             --decimal point"
        } else {
            "has another decimal mark than the file's other numbers; correct it, or set --decimal"
        }
    }
}
