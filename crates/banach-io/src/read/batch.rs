//! Rows on their way from a format to a table.

use crate::error::{Error, Result};
use banach_models::Rows;
use banach_models::table::{Column, Layout, Origin, Table, TextColumn, Values};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, TryReserveError};
use std::ops::Range;

/// Where a column's cells go in a batch.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slot {
    Nowhere,
    Number(usize),
    /// A date and its time of day share a number, which is their sum.
    Summand(usize),
    Side(usize),
}

/// What a column that is kept apart from the numeric inputs is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Input,
    /// An input whose type takes the whole file to tell. It has this place among the numbers too.
    Undecided(usize),
    Target,
    Weights,
    /// Weights that are part of the format, and are mostly all 1.
    OwnWeights,
    Group,
    /// Text that is copied to the predictions.
    Kept,
    Unused,
}

#[derive(Clone)]
pub(super) struct Side {
    pub column: usize,
    pub name: String,
    pub role: Role,
    pub is_text: bool,
}

/// How much a format says of its own columns.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Typing {
    /// They are all numbers, and nameless.
    #[default]
    Matrix,
    Declared,
    Inferred,
}

/// What every batch of a file holds.
#[derive(Clone, Default)]
pub(super) struct Shape {
    pub file: String,
    pub has_lines: bool,
    pub is_sparse: bool,
    pub typing: Typing,
    /// The numeric inputs, unless they are sparse and the file's indices are to decide.
    pub numbers: Option<usize>,
    /// How many rows a header says that there are, or 0.
    pub declared_rows: usize,
    /// The names of all the file's columns, or none.
    pub header: Vec<String>,
    /// The file's column for each input.
    pub inputs: Vec<usize>,
    pub layout: Layout,
    pub sides: Vec<Side>,
}

impl Shape {
    pub fn name(&self, column: usize) -> String {
        self.header
            .get(column)
            .cloned()
            .unwrap_or_else(|| unnamed(column))
    }
}

pub(super) fn unnamed(column: usize) -> String {
    format!("column {}", column + 1)
}

#[derive(Serialize, Deserialize)]
pub(super) struct Batch {
    rows: usize,
    pub values: Vec<f64>,
    /// For sparse rows: each value's index, and where each row's values end.
    pub indices: Vec<u32>,
    ends: Vec<usize>,
    /// The values in a row, unless the rows are sparse.
    width: Option<usize>,
    pub sides: Vec<Values>,
    pub origin: Origin,
    /// Runs of rows with nothing in them: the row that each stands before, and its length.
    pub blanks: Vec<(usize, usize)>,
    /// The first line of each kind that was skipped, and what it was.
    #[serde(skip)]
    pub skipped: Vec<(usize, &'static str)>,
    /// What ended the batch early. The rows before it are good.
    #[serde(skip)]
    pub fault: Option<Error>,
}

impl Batch {
    pub fn new(shape: &Shape) -> Self {
        let empty = |side: &Side| match side.is_text {
            true => Values::Text(TextColumn::default()),
            false => Values::Numbers(Vec::new()),
        };
        Self {
            rows: 0,
            values: Vec::new(),
            indices: Vec::new(),
            ends: Vec::new(),
            width: shape.numbers.filter(|_| !shape.is_sparse),
            sides: shape.sides.iter().map(empty).collect(),
            origin: if shape.has_lines {
                Origin::lines_of(&shape.file)
            } else {
                Origin::rows_of(&shape.file)
            },
            blanks: Vec::new(),
            skipped: Vec::new(),
            fault: None,
        }
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    /// Makes room for a dense row's numbers, and returns where they start.
    #[inline]
    pub fn begin_row(&mut self) -> usize {
        let start = self.values.len();
        self.values.resize(start + self.width.unwrap_or(0), 0.0);
        start
    }

    /// Stores a number of the row that begins at `start`.
    #[inline]
    pub fn put(&mut self, start: usize, slot: Slot, value: f64) {
        match slot {
            Slot::Nowhere => {}
            Slot::Number(index) if self.width.is_none() => {
                self.indices.push(index as u32);
                self.values.push(value);
            }
            Slot::Number(index) => self.values[start + index] = value,
            Slot::Summand(index) => self.values[start + index] += value,
            Slot::Side(side) => match &mut self.sides[side] {
                Values::Numbers(numbers) => numbers.push(value),
                Values::Text(text) => {
                    text.push((!value.is_nan()).then(|| value.to_string()).as_deref())
                }
            },
        }
    }

    /// Closes a row, which was line or row `number` of the file.
    #[inline]
    pub fn end_row(&mut self, number: usize) {
        self.origin.mark(self.rows, number);
        self.rows += 1;
        if self.width.is_none() {
            self.ends.push(self.values.len());
        }
    }

    /// Notes rows with nothing in them, before the next row.
    pub fn add_blanks(&mut self, count: usize) {
        match self.blanks.last_mut() {
            _ if count == 0 => {}
            Some(run) if run.0 == self.rows => run.1 += count,
            _ => self.blanks.push((self.rows, count)),
        }
    }

    /// Keeps the first rows, and nothing of one that was begun.
    pub fn truncate(&mut self, rows: usize) {
        self.rows = rows;
        self.ends.truncate(rows);
        let sparse_end = self.ends.last().copied().unwrap_or(0);
        self.values
            .truncate(self.width.map_or(sparse_end, |width| rows * width));
        self.indices.truncate(sparse_end);
        for side in &mut self.sides {
            match side {
                Values::Numbers(numbers) => numbers.truncate(rows),
                Values::Text(text) => text.truncate(rows),
            }
        }
    }

    /// Ends the batch at a fault in the row that was begun.
    pub fn failing(mut self, fault: Option<Error>) -> Self {
        self.truncate(self.rows);
        self.fault = self.fault.or(fault);
        self
    }

    /// Removes these numeric columns, which are in order, from dense rows.
    pub fn remove_numbers(&mut self, indices: &[usize]) {
        if let Some(width) = self.width.filter(|_| !indices.is_empty()) {
            let mut stays = vec![true; width];
            indices.iter().for_each(|&index| stays[index] = false);
            let mut stays = stays.iter().cycle();
            self.values.retain(|_| stays.next() == Some(&true));
            self.width = Some(width - indices.len());
        }
    }

    /// A copy of some neighbouring dense rows.
    pub fn slice(&self, rows: Range<usize>, shape: &Shape) -> Self {
        let (listed, width) = (Vec::from_iter(rows.clone()), self.width.unwrap_or(0));
        let mut part = Self::new(shape);
        part.values = self.values[rows.start * width..rows.end * width].to_vec();
        part.sides = self.sides.iter().map(|side| side.select(&listed)).collect();
        rows.for_each(|row| part.end_row(self.origin.number(row)));
        part
    }

    /// Adds the rows of `other`, and returns about how many bytes they take here.
    pub fn append(&mut self, other: &Self) -> std::result::Result<usize, TryReserveError> {
        fn extend<T: Copy>(
            ours: &mut Vec<T>,
            theirs: &[T],
        ) -> std::result::Result<usize, TryReserveError> {
            (ours.try_reserve(theirs.len()))
                .or_else(|_| ours.try_reserve_exact(theirs.len() + ours.len() / 8))?;
            ours.extend_from_slice(theirs);
            Ok(size_of_val(theirs))
        }
        let ends: Vec<_> = other
            .ends
            .iter()
            .map(|end| end + self.values.len())
            .collect();
        let mut bytes = extend(&mut self.ends, &ends)?
            + extend(&mut self.values, &other.values)?
            + extend(&mut self.indices, &other.indices)?
            + self.origin.try_append(self.rows, &other.origin)?;
        for pair in self.sides.iter_mut().zip(&other.sides) {
            bytes += match pair {
                (Values::Numbers(ours), Values::Numbers(theirs)) => extend(ours, theirs)?,
                (Values::Text(ours), Values::Text(theirs)) => ours.try_append(theirs)?,
                _ => unreachable!("batches of one file have one shape"),
            };
        }
        self.rows += other.rows;
        Ok(bytes)
    }

    /// The inputs, and the other columns.
    pub fn into_table(mut self, shape: &Shape) -> Result<(Table<'static>, Vec<(Role, Column)>)> {
        let mut layout = shape.layout.clone();
        let features = self.width.or(shape.numbers).unwrap_or_else(|| {
            let first = layout
                .first_index
                .map_or(u32::from(!self.indices.contains(&0)), |_| 0);
            self.indices.iter_mut().for_each(|index| *index -= first);
            layout.first_index.get_or_insert(first as usize);
            self.indices
                .iter()
                .max()
                .map_or(0, |&last| last as usize + 1)
        });
        self.values.shrink_to_fit();
        let numbers = if self.width.is_none() {
            self.ends.insert(0, 0);
            Rows::sparse(features, self.ends, self.indices, self.values)
        } else {
            Rows::dense(self.rows, features, self.values)
        };
        let mut table = Table::new(numbers.map_err(banach_models::Error::from)?);
        let (mut texts, mut others) = (HashMap::new(), Vec::new());
        for (side, values) in shape.sides.iter().zip(self.sides) {
            match (side.role, values) {
                (Role::Input, Values::Text(text)) => drop(texts.insert(side.column, text)),
                (role, values) => others.push((role, Column::new(&side.name, values))),
            }
        }
        let placed = shape.inputs.iter().enumerate();
        let placed: BTreeMap<_, _> = placed
            .filter_map(|(input, column)| Some((input, texts.remove(column)?)))
            .collect();
        for (input, text) in placed {
            table = table.with_text(input, text)?;
        }
        if !shape.header.is_empty() {
            table = table.with_names(
                shape
                    .inputs
                    .iter()
                    .map(|&column| shape.name(column))
                    .collect(),
            )?;
        }
        Ok((table.with_source(self.origin, layout), others))
    }
}
