use std::path::PathBuf;

/// Which columns of a file play which part, and how its text is written.
///
/// A column is given by its name, or by its position from 1. Whatever is left out is detected.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    pub(super) targets: Vec<String>,
    pub(super) ignored: Vec<String>,
    pub(super) categorical: Vec<String>,
    pub(super) weights: Option<String>,
    pub(super) group: Option<String>,
    pub(super) labels: Option<PathBuf>,
    pub(super) header: Option<bool>,
    pub(super) separator: Option<u8>,
    pub(super) decimal_comma: Option<bool>,
    pub(super) encoding: Option<String>,
}

impl ReadOptions {
    /// Adds a column to predict. The default is the last column that has no other part.
    pub fn target(mut self, column: impl Into<String>) -> Self {
        self.targets.push(column.into());
        self
    }

    /// Leaves a column out.
    pub fn ignore(mut self, column: impl Into<String>) -> Self {
        self.ignored.push(column.into());
        self
    }

    /// Reads a column as categories, even cells that look like numbers or like `NA`.
    pub fn categorical(mut self, column: impl Into<String>) -> Self {
        self.categorical.push(column.into());
        self
    }

    /// Takes each row's weight from a column.
    pub fn weights(mut self, column: impl Into<String>) -> Self {
        self.weights = Some(column.into());
        self
    }

    /// Keeps rows that share this column's value on one side of every validation split.
    pub fn group(mut self, column: impl Into<String>) -> Self {
        self.group = Some(column.into());
        self
    }

    /// Takes the targets from a file of their own: IDX, NumPy, or text with one row a line.
    pub fn labels(mut self, file: impl Into<PathBuf>) -> Self {
        self.labels = Some(file.into());
        self
    }

    /// Says whether the table's first row names its columns.
    pub fn header(mut self, present: bool) -> Self {
        self.header = Some(present);
        self
    }

    /// Sets the separator of cells. A space stands for any run of spaces and tabs.
    pub fn separator(mut self, separator: u8) -> Self {
        self.separator = Some(separator);
        self
    }

    /// Says whether `1,5` is one and a half.
    pub fn decimal_comma(mut self, comma: bool) -> Self {
        self.decimal_comma = Some(comma);
        self
    }

    /// Names the encoding of text without a byte-order mark, such as `windows-1252`. The default
    /// is UTF-8.
    pub fn encoding(mut self, label: impl Into<String>) -> Self {
        self.encoding = Some(label.into());
        self
    }
}
