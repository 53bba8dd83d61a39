//! From a cell's text to its value, by its column's type. Every format with text in it comes here.

pub(super) mod date;
pub(super) mod gaps;
pub(super) mod infer;
pub(super) mod number;
pub(super) mod unit;

use super::Request;
use super::batch::{Batch, Shape, Slot};
use banach_models::table::{ColumnType, DateOrder, TextColumn, Values, boolean};
use banach_models::{column_phrase, excerpt};
use date::Stamp;
use gaps::{Gaps, is_missing, is_no_value};
use number::{Decimal, is_number};

/// What is wrong with a cell.
pub(super) type Fault = &'static str;

pub(super) const DATE_IN_DOUBT: Fault = "has its day, month and year in an order that no other date settles; say \
     which with --date-order dmy, mdy or ymd";

/// How a file spells numbers, dates and gaps.
#[derive(Clone)]
pub(super) struct Spelling {
    pub decimal: Decimal,
    pub date_order: Option<DateOrder>,
    /// In a workbook, the day from which its serial dates count, in days since 1970.
    pub serial_origin: Option<f64>,
    pub gaps: Gaps,
}

/// The serial dates of 1970 to 2099. Another number is more likely a year, or a count of other days.
const SERIAL_DATES: std::ops::Range<f64> = 25_569.0..73_051.0;

impl Spelling {
    /// What the options say, or else the model, before any cell is seen.
    pub fn of(request: &Request<'_>) -> Self {
        let (options, dialect) = (request.options, request.dialect());
        let remembered = dialect.into_iter().flat_map(|dialect| &dialect.gaps);
        Self {
            decimal: Decimal::Point,
            date_order: options
                .date_order
                .or(dialect.and_then(|dialect| dialect.date_order)),
            serial_origin: None,
            gaps: Gaps::new(options.gaps.iter().chain(remembered).cloned().collect()),
        }
    }

    /// The value of a cell of a type that is not text, or NaN for a gap.
    #[inline]
    pub fn value(&self, kind: &ColumnType, cell: &str) -> Result<f64, Fault> {
        let screened = |value| self.gaps.screen(value);
        let value = match kind {
            _ if !self.gaps.spellings.is_empty() && self.gaps.names(cell) => Some(f64::NAN),
            ColumnType::Date => match Stamp::parse(cell) {
                Some(stamp) => stamp.days(self.date_order),
                None => self
                    .serial_origin
                    .and_then(|origin| Some(origin + self.serial(cell)?)),
            },
            ColumnType::Time | ColumnType::TimeOf { .. } => date::time_of_day(cell),
            ColumnType::Flag => self
                .decimal
                .parse(cell)
                .or_else(|| boolean(cell).map(f64::from)),
            ColumnType::Quantity(ours) => {
                let with_unit = unit::split(cell).filter(|(_, unit)| unit::same_unit(ours, unit));
                self.decimal
                    .parse(with_unit.map_or(cell, |parts| parts.0))
                    .map(screened)
                    .or_else(|| {
                        date::duration(cell).filter(|_| ["", "day", "days"].contains(&&**ours))
                    })
            }
            _ => self.decimal.parse(cell).or_else(|| date::duration(cell)),
        };
        match value {
            Some(value) => Ok(value),
            None if is_no_value(cell) => Ok(f64::NAN),
            None => Err(self.fault(kind, cell)),
        }
    }

    fn serial(&self, cell: &str) -> Option<f64> {
        self.decimal
            .parse(cell)
            .filter(|number| SERIAL_DATES.contains(number))
    }

    /// Adds a cell to a column of text. Where its type is numeric, the column holds labels that are
    /// mostly numbers, which are given a decimal point and no unit.
    #[inline]
    pub fn push_text(
        &self,
        text: &mut TextColumn,
        kind: &ColumnType,
        cell: &str,
    ) -> Result<(), Fault> {
        match kind {
            _ if self.gaps.names(cell) => text.push(None),
            ColumnType::Tick if is_missing(cell) => text.push(Some("no")),
            ColumnType::Tick if infer::is_tick(cell) => text.push(Some("yes")),
            ColumnType::Verbatim => text.push(Some(cell).filter(|cell| !cell.is_empty())),
            ColumnType::Text | ColumnType::Tick => {
                text.push(Some(cell).filter(|cell| !is_missing(cell)))
            }
            _ => match self.value(kind, cell) {
                Ok(value) if value.is_nan() => text.push(None),
                Ok(value) if cell.parse() != Ok(value) => text.push(Some(&value.to_string())),
                Err(fault) if is_number(cell) => return Err(fault),
                _ => text.push(Some(cell)),
            },
        }
        Ok(())
    }

    #[cold]
    fn fault(&self, kind: &ColumnType, cell: &str) -> Fault {
        let number = match kind {
            ColumnType::Date => {
                return match (Stamp::parse(cell), self.date_order) {
                    (None, _) if self.serial(cell).is_some() => {
                        "may be a spreadsheet's serial date, which counts from 1900 or 1904; give \
                     the workbook itself, or write it as 2024-01-31"
                    }
                    (None, _) => {
                        "is not a date; write it as 2024-01-31, name it with --na if it is a gap, or if \
                     the column holds categories, fit with --categorical"
                    }
                    (_, None) => DATE_IN_DOUBT,
                    _ => {
                        "has its day and month in another order than the other dates; correct it, \
                     or set --date-order"
                    }
                };
            }
            ColumnType::Time | ColumnType::TimeOf { .. } => {
                return "is not a time of day; correct it, or if the column holds categories, fit \
                     with --categorical";
            }
            ColumnType::Quantity(ours) => match unit::split(cell) {
                Some((number, unit)) if unit::same_unit(ours, unit) => number,
                Some(_) => return "is in another unit than the column's; convert it",
                None => cell,
            },
            _ => cell,
        };
        if number.parse::<f64>().is_ok_and(f64::is_infinite) {
            "is not a finite number; if it stands for a gap, name it with --na"
        } else if !is_number(number) {
            "is not a number; correct it, name it with --na if it is a gap, or if the \
                 column holds categories, fit with --categorical"
        } else if self.decimal == Decimal::Unknown {
            "may have a decimal comma or a thousands comma; say which with --decimal \
                 comma or --decimal point"
        } else {
            "has another decimal mark than the file's other numbers; correct it, or set --decimal"
        }
    }
}

/// Stores a file's cells in batches.
pub(super) struct Cells {
    pub shape: Shape,
    pub spelling: Spelling,
    /// Of each column of the file.
    pub slots: Vec<Slot>,
    pub types: Vec<ColumnType>,
    /// The columns that are also kept as they are spelt, each with its side.
    pub kept: Vec<(usize, usize)>,
}

impl Cells {
    /// Stores a cell of the row whose numbers begin at `start`.
    #[inline]
    pub fn store(
        &self,
        batch: &mut Batch,
        start: usize,
        column: usize,
        cell: &str,
    ) -> Result<(), Fault> {
        self.keep(batch, column, cell);
        let (slot, kind) = (self.slots[column], &self.types[column]);
        if let Slot::Side(side) = slot
            && let Values::Text(text) = &mut batch.sides[side]
        {
            self.spelling.push_text(text, kind, cell)?;
        } else if slot != Slot::Nowhere {
            batch.put(start, slot, self.spelling.value(kind, cell)?);
        }
        Ok(())
    }

    #[inline]
    pub fn keep(&self, batch: &mut Batch, column: usize, cell: &str) {
        for &(_, side) in self.kept.iter().filter(|kept| kept.0 == column) {
            if let Values::Text(text) = &mut batch.sides[side] {
                text.push(Some(cell));
            }
        }
    }

    /// Whether a column's cells are read at all.
    pub fn uses(&self, column: usize) -> bool {
        self.slots[column] != Slot::Nowhere || self.is_kept(column)
    }

    pub fn is_kept(&self, column: usize) -> bool {
        self.kept.iter().any(|kept| kept.0 == column)
    }

    pub fn is_text(&self, column: usize) -> bool {
        matches!(self.slots[column], Slot::Side(side) if self.shape.sides[side].is_text)
    }

    /// Whether a column's cells are stored as the plain numbers that they are.
    pub fn is_plain(&self, column: usize) -> bool {
        let is_numeric = matches!(
            self.types[column],
            ColumnType::Number | ColumnType::Flag | ColumnType::Quantity(_)
        );
        is_numeric && !self.is_text(column)
    }
}

/// The cause of an error in one cell of the named column.
pub(super) fn cause(column: &str, cell: &str, fault: Fault) -> String {
    format!("`{}` in {} {fault}", excerpt(cell), column_phrase(column))
}
