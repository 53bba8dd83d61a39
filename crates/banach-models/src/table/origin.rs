//! Where rows came from, so that a message can point at one.

use std::collections::TryReserveError;
use std::fmt::Display;

/// A file's name, and the line of each row in it. The default speaks of rows, counted from 1.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Origin {
    file: Option<String>,
    has_lines: bool,
    /// (row, its number) wherever the numbers jump: a few entries for a file of any length.
    jumps: Vec<(usize, usize)>,
}

impl Origin {
    /// A text file, whose rows are known by their lines.
    pub fn lines_of(file: impl Into<String>) -> Self {
        Self {
            has_lines: true,
            ..Self::rows_of(file)
        }
    }

    /// A binary file, whose rows are counted.
    pub fn rows_of(file: impl Into<String>) -> Self {
        Self {
            file: Some(file.into()),
            ..Self::default()
        }
    }

    /// Says that `row` is line, or row, `number` of the file, and that the next ones follow on.
    /// Call it in the order of the rows.
    pub fn mark(&mut self, row: usize, number: usize) {
        let (last_row, last_number) = self.jumps.last().copied().unwrap_or((0, 1));
        if last_number + row != number + last_row {
            self.jumps.push((row, number));
        }
    }

    /// Adds the rows of `other`, from `first_row` on.
    pub(crate) fn append(&mut self, first_row: usize, other: &Self) {
        self.mark(first_row, other.number(0));
        other
            .jumps
            .iter()
            .for_each(|&(row, number)| self.mark(first_row + row, number));
    }

    /// Appends the places of more rows, or fails where memory does. It returns the bytes that were added.
    pub fn try_append(&mut self, first_row: usize, other: &Self) -> Result<usize, TryReserveError> {
        self.jumps.try_reserve(other.jumps.len() + 1)?;
        self.append(first_row, other);
        Ok(size_of_val(&other.jumps[..]))
    }

    /// The line, or the row from 1, that a row was in its file.
    pub fn number(&self, row: usize) -> usize {
        let before = &self.jumps[..self.jumps.partition_point(|jump| jump.0 <= row)];
        before
            .last()
            .map_or(row + 1, |&(start, number)| number + row - start)
    }

    /// The origin of the rows from `first_row` on.
    pub(crate) fn starting_at(&self, first_row: usize) -> Self {
        let later = self.jumps.iter().filter(|jump| jump.0 > first_row);
        let jumps = later.map(|&(row, number)| (row - first_row, number));
        Self {
            jumps: [(0, self.number(first_row))]
                .into_iter()
                .chain(jumps)
                .collect(),
            file: self.file.clone(),
            ..*self
        }
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut origin = Self {
            jumps: Vec::new(),
            file: self.file.clone(),
            ..*self
        };
        rows.iter()
            .enumerate()
            .for_each(|(new, &old)| origin.mark(new, self.number(old)));
        origin
    }

    pub(crate) fn place(&self, row: usize) -> String {
        let unit = if self.has_lines { "line" } else { "row" };
        let file = self
            .file
            .as_ref()
            .map(|file| format!("{file}, "))
            .unwrap_or_default();
        format!("{file}{unit} {}", self.number(row))
    }

    pub(crate) fn about(&self, message: impl Display) -> String {
        self.file
            .as_ref()
            .map_or_else(|| message.to_string(), |file| format!("{file}: {message}"))
    }
}
