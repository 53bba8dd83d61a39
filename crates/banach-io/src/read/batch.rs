//! Rows on their way from a format to a table.

use crate::error::{Error, Result};
use banach_models::Rows;
use banach_models::limits::MAX_CLASSES;
use banach_models::table::{Column, Layout, Origin, Table, TextColumn, Values};
use std::collections::HashSet;

/// What every batch of a file holds.
#[derive(Clone, Default)]
pub(super) struct Shape {
    pub file: String,
    pub has_lines: bool,
    pub is_sparse: bool,
    /// The numeric inputs, unless they are sparse and the file's indices are to decide.
    pub numbers: Option<usize>,
    /// How many values a header says that they have in all, or 0.
    pub declared_values: usize,
    /// The inputs' names, or none.
    pub names: Vec<String>,
    pub layout: Layout,
    /// The positions among the inputs of those that are text.
    pub texts: Vec<usize>,
    /// The columns kept apart from the numbers, empty: text inputs, targets, weights, then groups.
    pub sides: Vec<Column>,
    pub has_weights: bool,
    pub has_group: bool,
}

pub(super) struct Batch {
    rows: usize,
    pub values: Vec<f64>,
    /// For sparse rows: each value's index, and where each row's values end.
    pub indices: Vec<u32>,
    ends: Vec<usize>,
    is_sparse: bool,
    pub sides: Vec<Values>,
    origin: Origin,
}

impl Batch {
    pub fn new(shape: &Shape) -> Self {
        Self {
            rows: 0,
            values: Vec::new(),
            indices: Vec::new(),
            ends: Vec::new(),
            is_sparse: shape.is_sparse,
            sides: shape
                .sides
                .iter()
                .map(|side| side.values().clone())
                .collect(),
            origin: if shape.has_lines {
                Origin::lines_of(&shape.file)
            } else {
                Origin::rows_of(&shape.file)
            },
        }
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    /// Closes a row, which was line or row `number` of the file.
    pub fn end_row(&mut self, number: usize) {
        self.origin.mark(self.rows, number);
        self.rows += 1;
        if self.is_sparse {
            self.ends.push(self.values.len());
        }
    }

    /// Makes room for more values, or says how much memory is lacking.
    pub fn reserve(&mut self, more: usize, file: &str) -> Result<()> {
        let room = self
            .values
            .try_reserve(more)
            .or_else(|_| self.values.try_reserve_exact(more));
        room.map_err(|_| {
            let gigabytes = (self.values.len() as f64 + more as f64) * 8e-9;
            let cause = format!(
                "the rows need at least {gigabytes:.1} GB, more memory than this machine can give; \
                 fit a sample of them"
            );
            Error::in_file(file, cause)
        })
    }

    pub fn append(&mut self, other: &Self, file: &str) -> Result<()> {
        self.reserve(other.values.len(), file)?;
        self.ends
            .extend(other.ends.iter().map(|end| end + self.values.len()));
        self.values.extend_from_slice(&other.values);
        self.indices.extend_from_slice(&other.indices);
        for pair in self.sides.iter_mut().zip(&other.sides) {
            match pair {
                (Values::Numbers(ours), Values::Numbers(theirs)) => ours.extend_from_slice(theirs),
                (Values::Text(ours), Values::Text(theirs)) => ours.append(theirs),
                _ => unreachable!("batches of one file have one shape"),
            }
        }
        self.origin.append(self.rows, &other.origin);
        self.rows += other.rows;
        Ok(())
    }

    /// The inputs, and the other columns.
    pub fn into_table(mut self, shape: &Shape) -> Result<(Table<'static>, Vec<Column>)> {
        let mut layout = shape.layout.clone();
        let features = shape.numbers.unwrap_or_else(|| {
            let first = u32::from(!self.indices.contains(&0));
            self.indices.iter_mut().for_each(|index| *index -= first);
            layout.first_index = Some(first as usize);
            self.indices
                .iter()
                .max()
                .map_or(0, |&last| last as usize + 1)
        });
        self.values.shrink_to_fit();
        let numbers = if self.is_sparse {
            self.ends.insert(0, 0);
            Rows::sparse(features, self.ends, self.indices, self.values)
        } else {
            Rows::dense(self.rows, features, self.values)
        };
        let mut table = Table::new(numbers.map_err(banach_models::Error::from)?);
        let mut others = Vec::new();
        for (slot, values) in self.sides.into_iter().enumerate() {
            match (shape.texts.get(slot), values) {
                (Some(&position), Values::Text(text)) => table = table.with_text(position, text)?,
                (_, values) => others.push(Column::new(shape.sides[slot].name(), values)),
            }
        }
        if !shape.names.is_empty() {
            table = table.with_names(shape.names.clone())?;
        }
        Ok((table.with_source(self.origin, layout), others))
    }
}

/// An empty column of text or of numbers.
pub(super) fn empty_column(name: impl Into<String>, is_text: bool) -> Column {
    let values = if is_text {
        Values::Text(TextColumn::default())
    } else {
        Values::Numbers(Vec::new())
    };
    Column::new(name, values)
}

/// Whether a target's first values show that it is no set of labels. Labels are kept as text, for
/// their spelling, which would be slow for a million different values.
pub(super) fn is_continuous(values: impl Iterator<Item = f64>) -> bool {
    const SURELY_NOT_LABELS: usize = 50;
    let distinct: HashSet<u64> = values.map(f64::to_bits).collect();
    let fractional = distinct
        .iter()
        .any(|&bits| f64::from_bits(bits).fract() != 0.0);
    distinct.len()
        > if fractional {
            SURELY_NOT_LABELS
        } else {
            MAX_CLASSES
        }
}
