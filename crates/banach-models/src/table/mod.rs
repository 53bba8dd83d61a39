//! Rows as users have them: named columns of numbers and text, some cells missing.

mod codes;
mod column;
mod dataset;
mod labels;
mod missing;
mod names;
mod origin;
mod reading;
mod rows;
mod schema;
mod spellings;

pub(crate) use codes::{MOST_WHOLE_CLASSES, are_codes};
pub use column::{Column, TextColumn, Values};
pub use dataset::Dataset;
pub use labels::Labels;
pub(crate) use labels::number;
pub use missing::Missing;
pub use names::{find_name, same_name};
pub use origin::Origin;
pub use reading::{ColumnType, DateOrder, Dialect};
pub(crate) use rows::{gather, renumbered, value_at};
pub use schema::{Layout, Schema, TargetArray};
pub use spellings::{boolean, respellings};

use crate::error::{Error, Result, Warnings, excerpt};
use crate::limits::MAX_FEATURES;
use banach_kernels::Rows;
use std::collections::BTreeMap;

/// Input columns. The numeric ones are one block of [`Rows`], which may be sparse or borrowed, with
/// NaN for a missing cell. Text columns stand between them.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Table<'a> {
    pub(crate) numbers: Rows<'a>,
    pub(crate) texts: BTreeMap<usize, TextColumn>,
    pub(crate) names: Vec<String>,
    pub(crate) layout: Layout,
    pub(crate) origin: Origin,
}

/// Where a table keeps one of its columns.
#[derive(Clone, Copy)]
pub(crate) enum Stored<'t> {
    Number(usize),
    Text(&'t TextColumn),
}

impl<'a> Table<'a> {
    /// A table of numbers, with no names.
    pub fn new(numbers: Rows<'a>) -> Self {
        let (layout, origin) = Default::default();
        Self {
            numbers,
            texts: BTreeMap::new(),
            names: Vec::new(),
            layout,
            origin,
        }
    }

    /// Inserts a text column at `position` among all columns. Insert them from left to right, and
    /// before naming the columns.
    pub fn with_text(mut self, position: usize, column: TextColumn) -> Result<Self> {
        let in_order = (self.texts.keys().next_back()).is_none_or(|&last| last < position);
        if column.len() != self.len() || position > self.columns() || !in_order {
            return Err(self.fault("a text column has the wrong length or position"));
        }
        if self.numbers.is_sparse() || !self.names.is_empty() {
            return Err(self.fault("text columns can join only dense, unnamed columns"));
        }
        self.texts.insert(position, column);
        Ok(self)
    }

    /// Names every column. A model of a named table finds its columns in another by name.
    pub fn with_names(mut self, names: Vec<String>) -> Result<Self> {
        if names.len() != self.columns() {
            return Err(self.fault(format!(
                "{} names for {} columns",
                names.len(),
                self.columns()
            )));
        }
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(self.fault(format!("two columns are named `{}`", excerpt(name))));
        }
        self.names = names;
        Ok(self)
    }

    /// Records the file that the rows came from, for messages and for reading others like it.
    #[must_use]
    pub fn with_source(self, origin: Origin, layout: Layout) -> Self {
        Self {
            origin,
            layout,
            ..self
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    /// The number of columns, numeric and text.
    pub fn columns(&self) -> usize {
        self.numbers.features() + self.texts.len()
    }

    /// The numeric columns.
    pub fn numbers(&self) -> &Rows<'a> {
        &self.numbers
    }

    /// The text column at this position among all columns, if it is one.
    pub fn text(&self, column: usize) -> Option<&TextColumn> {
        self.texts.get(&column)
    }

    /// The columns' names, or none.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// How the file held the columns, and what each stands for.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Some neighbouring rows, whose numbers are borrowed. Like a slice, it panics past the end.
    pub fn slice(&self, rows: std::ops::Range<usize>) -> Table<'_> {
        let listed: Vec<usize> = rows.clone().collect();
        let cut = |text: &TextColumn| match listed.len() == self.len() {
            true => text.clone(),
            false => text.select(&listed),
        };
        Table {
            numbers: self.numbers.slice(rows),
            texts: (self.texts.iter().map(|(&at, text)| (at, cut(text)))).collect(),
            names: self.names.clone(),
            layout: self.layout.clone(),
            origin: self
                .origin
                .starting_at(listed.first().copied().unwrap_or(0)),
        }
    }

    pub(crate) fn stored(&self, column: usize) -> Stored<'_> {
        match self.texts.get(&column) {
            Some(text) => Stored::Text(text),
            None => Stored::Number(column - self.texts.range(..column).count()),
        }
    }

    /// The position among all columns of a column of [`Table::numbers`].
    pub(crate) fn column_of_number(&self, index: usize) -> usize {
        self.texts
            .keys()
            .fold(index, |column, &text| column + usize::from(text <= column))
    }

    pub(crate) fn name(&self, column: usize) -> String {
        self.layout.input_name(&self.names, column)
    }

    pub(crate) fn check_size(&self) -> Result<()> {
        match self.columns() {
            _ if self.is_empty() => Err(self.fault("there are no rows")),
            0 => Err(self.fault("there is no input column beside the target")),
            columns if columns > MAX_FEATURES => Err(self.fault(format!(
                "{columns} columns are over the limit of {MAX_FEATURES}"
            ))),
            _ => Ok(()),
        }
    }

    /// The first column in which this row has no value.
    pub(crate) fn first_missing(&self, row: usize) -> Option<usize> {
        let mut number = None;
        self.numbers.row(row).for_each(|index, value| {
            if value.is_nan() {
                number.get_or_insert(index);
            }
        });
        let text = self.texts.iter().find(|(_, text)| text.code(row).is_none());
        let number = number.map(|index| self.column_of_number(index));
        number
            .into_iter()
            .chain(text.map(|(&column, _)| column))
            .min()
    }

    pub(crate) fn has_missing(&self) -> bool {
        self.numbers.any_value(f64::is_nan) || self.texts.values().any(TextColumn::has_missing)
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Table<'static> {
        Table {
            numbers: self.numbers.select(rows.iter().copied()),
            texts: self
                .texts
                .iter()
                .map(|(&at, text)| (at, text.select(rows)))
                .collect(),
            names: self.names.clone(),
            layout: self.layout.clone(),
            origin: self.origin.select(rows),
        }
    }

    /// Warns if any of so many rows were left out for their gaps.
    pub(crate) fn warn_of_dropped(&self, dropped: usize, rows: usize, warnings: &mut Warnings) {
        if dropped > 0 {
            let message = format!("left out {dropped} of {rows} rows for missing values");
            warnings.push(self.origin.about(message));
        }
    }

    /// An error about the whole table.
    pub(crate) fn fault(&self, cause: impl std::fmt::Display) -> Error {
        Error::Data(self.origin.about(cause))
    }

    /// An error about one cell of the named column.
    pub(crate) fn cell_fault(&self, row: usize, column: &str, cause: impl Into<String>) -> Error {
        Error::Cell {
            place: self.origin.place(row),
            column: column.into(),
            cause: cause.into(),
        }
    }
}
