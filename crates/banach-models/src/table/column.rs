//! Single columns: text, stored once a distinct value, or numbers.

use std::collections::{HashMap, TryReserveError};

const MISSING: u32 = u32::MAX;

/// A column of text, in which a cell may be missing.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct TextColumn {
    levels: Vec<String>,
    index: HashMap<String, u32>,
    codes: Vec<u32>,
}

impl TextColumn {
    /// Adds a cell.
    pub fn push(&mut self, cell: Option<&str>) {
        let code = cell.map_or(MISSING, |text| self.intern(text));
        self.codes.push(code);
    }

    /// Adds the cells of `other`.
    pub(crate) fn append(&mut self, other: &Self) {
        self.append_mapped(other, |level| Some(level.into()));
    }

    /// The column with each distinct value replaced by `map`'s answer, or by a missing cell.
    #[must_use]
    pub fn map(&self, map: impl FnMut(&str) -> Option<String>) -> Self {
        let mut mapped = Self::default();
        mapped.append_mapped(self, map);
        mapped
    }

    /// The column with `text` in every missing cell.
    #[must_use]
    pub fn filled(mut self, text: &str) -> Self {
        if self.has_missing() {
            let filler = self.intern(text);
            let gaps = self.codes.iter_mut().filter(|code| **code == MISSING);
            gaps.for_each(|code| *code = filler);
        }
        self
    }

    /// Appends the rows of another, or fails where memory does. It returns about how many bytes
    /// the new cells take.
    pub fn try_append(&mut self, other: &Self) -> Result<usize, TryReserveError> {
        self.codes.try_reserve(other.len())?;
        self.levels.try_reserve(other.levels.len())?;
        self.index.try_reserve(other.levels.len())?;
        let known = self.levels.len();
        self.append(other);
        let new = self.levels[known..].iter();
        let text: usize = new.map(|level| size_of::<String>() + level.len()).sum();
        Ok(2 * text + size_of_val(&other.codes[..]))
    }

    /// Keeps the first cells, and only the values that they have.
    pub fn truncate(&mut self, cells: usize) {
        if cells < self.len() {
            self.codes.truncate(cells);
            let present = self.codes.iter().filter(|&&code| code != MISSING);
            let used = present.max().map_or(0, |&last| last as usize + 1);
            for level in self.levels.split_off(used) {
                self.index.remove(&level);
            }
        }
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    /// The distinct values, in order of first appearance.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// The number of cells that have each of the [`TextColumn::levels`].
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.levels.len()];
        let present = self.codes.iter().filter(|&&code| code != MISSING);
        present.for_each(|&code| counts[code as usize] += 1);
        counts
    }

    /// A cell's text, unless it is missing.
    pub fn get(&self, row: usize) -> Option<&str> {
        self.code(row).map(|code| self.levels[code].as_str())
    }

    /// A cell's position in [`TextColumn::levels`], unless it is missing.
    pub fn code(&self, row: usize) -> Option<usize> {
        self.codes
            .get(row)
            .filter(|&&code| code != MISSING)
            .map(|&code| code as usize)
    }

    /// Whether any cell is missing.
    pub fn has_missing(&self) -> bool {
        self.codes.contains(&MISSING)
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        rows.iter().map(|&row| self.get(row)).collect()
    }

    fn append_mapped(&mut self, other: &Self, mut map: impl FnMut(&str) -> Option<String>) {
        let recode = |level: &String| map(level).map_or(MISSING, |text| self.intern(&text));
        let recoded: Vec<u32> = other.levels.iter().map(recode).collect();
        let lookup = |&code: &u32| recoded.get(code as usize).copied().unwrap_or(MISSING);
        self.codes.extend(other.codes.iter().map(lookup));
    }

    fn intern(&mut self, text: &str) -> u32 {
        /// To compare so few is quicker than to hash one.
        const FEW: usize = 8;
        let known = match self.levels.len() {
            ..=FEW => (self.levels.iter().position(|level| level == text)).map(|code| code as u32),
            _ => self.index.get(text).copied(),
        };
        if let Some(code) = known {
            return code;
        }
        let code = self.levels.len() as u32;
        self.levels.push(text.into());
        self.index.insert(text.into(), code);
        code
    }
}

impl<'a> FromIterator<Option<&'a str>> for TextColumn {
    fn from_iter<I: IntoIterator<Item = Option<&'a str>>>(cells: I) -> Self {
        let mut column = Self::default();
        cells.into_iter().for_each(|cell| column.push(cell));
        column
    }
}

/// The cells of a target, or of a column of groups.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Values {
    /// Numbers, with NaN for a missing cell.
    Numbers(Vec<f64>),
    /// Text. If every value spells a number, it counts as numbers that remember their spelling.
    Text(TextColumn),
}

impl Values {
    /// The number of cells.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Text(text) => text.len(),
        }
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(numbers) => numbers[row].is_nan(),
            Self::Text(text) => text.code(row).is_none(),
        }
    }

    /// A copy of the given cells. Like a slice, it panics past the end of numbers.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numbers(numbers) => Self::Numbers(rows.iter().map(|&row| numbers[row]).collect()),
            Self::Text(text) => Self::Text(text.select(rows)),
        }
    }

    /// Adds the cells of `other`. Numbers beside text become text.
    pub(crate) fn append(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Numbers(ours), Self::Numbers(theirs)) => ours.extend(theirs),
            (Self::Text(ours), _) => ours.append(&other.to_text()),
            (Self::Numbers(_), Self::Text(_)) => {
                *self = Self::Text(self.to_text().into_owned());
                self.append(other);
            }
        }
    }

    /// The cells as text, with numbers in their shortest spelling.
    pub(crate) fn to_text(&self) -> std::borrow::Cow<'_, TextColumn> {
        let numbers = match self {
            Self::Text(text) => return std::borrow::Cow::Borrowed(text),
            Self::Numbers(numbers) => numbers,
        };
        let mut column = TextColumn::default();
        let mut codes = HashMap::new();
        for &number in numbers {
            // Adding zero turns −0 into 0.
            let spell = || match number + 0.0 {
                number if number.is_nan() => MISSING,
                number => column.intern(&number.to_string()),
            };
            let code = *codes.entry(number.to_bits()).or_insert_with(spell);
            column.codes.push(code);
        }
        std::borrow::Cow::Owned(column)
    }
}

/// A named column that is not an input.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Column {
    pub(crate) name: String,
    pub(crate) values: Values,
}

impl Column {
    /// A column of either kind.
    pub fn new(name: impl Into<String>, values: Values) -> Self {
        Self {
            name: name.into(),
            values,
        }
    }

    /// A column of numbers.
    pub fn numbers(name: impl Into<String>, numbers: impl Into<Vec<f64>>) -> Self {
        Self::new(name, Values::Numbers(numbers.into()))
    }

    /// A column of text.
    pub fn text<'a>(name: impl Into<String>, cells: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(name, Values::Text(cells.into_iter().map(Some).collect()))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its cells.
    pub fn values(&self) -> &Values {
        &self.values
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self::new(&self.name, self.values.select(rows))
    }
}
