//! Tells the title, the header and the data apart among a table's first rows.

use super::number::{Decimal, is_missing, is_number, is_word};
use super::records::{Record, usual_width};
use crate::read::Request;
use banach_models::Warnings;
use banach_models::table::{Schema, same_name};
use std::collections::HashSet;

/// The top of a table.
pub(super) struct Top {
    /// The header's cells, one a column.
    pub names: Option<Vec<String>>,
    /// The index of the first row of data.
    pub first_row: usize,
    /// Columns, less the unnamed empty ones at the right.
    pub width: usize,
}

/// Finds the header among `records`, of which there is at least one.
pub(super) fn locate(
    file: &str,
    records: &[Record],
    request: &Request<'_>,
    warnings: &mut Warnings,
) -> Top {
    let sample = Sample::new(records, request);
    let given = request.options.header;
    let header = match given {
        Some(false) => None,
        Some(true) => sample.header().or(Some(sample.first_data())),
        None => sample.header(),
    };
    let mut first_row = header.map_or_else(|| sample.first_data(), |header| header + 1);
    if header.is_some()
        && records
            .get(first_row)
            .is_some_and(|row| sample.is_caption(row))
    {
        first_row += 1;
    }
    let skipped: Vec<_> = (0..first_row).filter(|&row| Some(row) != header).collect();
    if let Some(&first) = skipped.first() {
        let (count, line) = (skipped.len(), records[first].line);
        let more = if count > 1 {
            format!(" and {} more", count - 1)
        } else {
            String::new()
        };
        warnings.push(format!("{file}: skipped line {line}{more} above the data"));
    }
    let data = &records[first_row..];
    let mut names = header.map(|header| clean_names(&records[header], data));
    let guessed = given.is_none() && request.schema.is_none();
    if let Some(header) = header.filter(|&row| guessed && !sample.has_words(&records[row])) {
        let line = records[header].line;
        warnings.push(format!(
            "{file}: took line {line} for a header; pass --header no if it is a row of data"
        ));
    }
    if guessed && header.is_none() && sample.may_be_header(first_row) {
        let line = records[first_row].line;
        warnings.push(format!(
            "{file}: took line {line} for a row of data; pass --header yes if it names the columns"
        ));
    }
    let mut width = names.as_ref().map_or_else(|| usual_width(data), Vec::len);
    let unnamed = |column: usize| names.as_ref().is_none_or(|names| names[column].is_empty());
    while width > 1 && unnamed(width - 1) && data.iter().all(|row| row.cell(width - 1).is_empty()) {
        width -= 1;
    }
    names.iter_mut().for_each(|names| names.truncate(width));
    Top {
        names,
        first_row,
        width,
    }
}

fn clean_names(header: &Record, data: &[Record]) -> Vec<String> {
    let width = usual_width(data);
    let mut names = header.cells.clone();
    // NumPy and gnuplot write the header as a comment.
    if names[0] == "#" && names.len() == width + 1 {
        names.remove(0);
    } else if let Some(name) = names[0].strip_prefix("# ") {
        names[0] = name.trim().into();
    }
    // R gives its quoted row names no heading.
    let mut seen = HashSet::new();
    let row_names = names.len() + 1 == width
        && data.iter().any(|row| !row.cell(width - 1).is_empty())
        && data.iter().all(|row| seen.insert(row.cell(0)));
    if row_names {
        names.insert(0, String::new());
    }
    names
}

struct Sample<'a> {
    records: &'a [Record],
    /// Some names that the caller will look for. A few settle it, and all would be slow to compare.
    expected: Vec<&'a String>,
    schema: Option<&'a Schema>,
    width: usize,
    /// The columns that are mostly numbers, and the rest, less those that are empty.
    numeric: Vec<usize>,
    textual: Vec<usize>,
}

impl<'a> Sample<'a> {
    fn new(records: &'a [Record], request: &Request<'a>) -> Self {
        let Request {
            options, schema, ..
        } = *request;
        let of_model = schema
            .into_iter()
            .flat_map(|schema| schema.targets.iter().chain(&schema.names));
        let named = options
            .targets
            .iter()
            .chain(&options.ignored)
            .chain(of_model);
        let expected = named.filter(|name| !is_number(name)).take(16).collect();
        // The later half is the least likely to hold anything but data.
        let body = &records[records.len() / 2..];
        let width = usual_width(body);
        let (numeric, textual) = (0..width)
            .filter(|&column| body.iter().any(|row| !row.cell(column).is_empty()))
            .partition(|&column| mostly_numbers(body, column));
        Self {
            records,
            expected,
            schema,
            width,
            numeric,
            textual,
        }
    }

    /// The columns that hold anything.
    fn used(&self) -> usize {
        self.numeric.len() + self.textual.len()
    }

    fn count(&self, record: &Record, test: fn(&str) -> bool) -> usize {
        self.numeric
            .iter()
            .filter(|&&column| test(record.cell(column)))
            .count()
    }

    fn has_words(&self, record: &Record) -> bool {
        self.count(record, is_word) > 0 || self.matches(record) > 0
    }

    fn matches(&self, record: &Record) -> usize {
        let named = |name: &&&String| record.cells.iter().any(|cell| same_name(cell, name));
        self.expected.iter().filter(named).count()
    }

    /// Units or descriptions between the header and the data.
    fn is_caption(&self, record: &Record) -> bool {
        self.count(record, is_number) == 0 && self.count(record, is_word) >= 2
    }

    /// The first row that is surely data, or a header of numbers.
    fn first_solid(&self) -> usize {
        let solid = |record: &Record| {
            let numbers = self.count(record, is_number);
            if self.numeric.is_empty() {
                return record.cells.len() == self.width && 2 * record.filled() > self.used();
            }
            record.cells.len() >= self.width
                && numbers > self.count(record, is_word)
                && 2 * numbers >= self.numeric.len()
        };
        self.records.iter().position(solid).unwrap_or(0)
    }

    /// Where the data starts if there is no header. A damaged first row must not pass for a title.
    fn first_data(&self) -> usize {
        let solid = self.first_solid();
        let damaged = |record: &&Record| {
            let numbers = self.count(record, is_number);
            !record.cell(0).starts_with('#')
                && (numbers > self.count(record, is_word)
                    || (record.cells.len() >= self.width && 2 * record.filled() > self.used()))
        };
        solid
            - self.records[..solid]
                .iter()
                .rev()
                .take_while(damaged)
                .count()
    }

    fn header(&self) -> Option<usize> {
        let solid = self.first_solid();
        if self.names_columns(solid) {
            return Some(solid);
        }
        let plausible = |&row: &usize| {
            let record = &self.records[row];
            let words = self.count(record, is_word);
            let spans = record.cells.len() + 1 >= self.width && 2 * record.filled() >= self.used();
            let wordy = words > 0 && words >= self.count(record, is_number);
            self.matches(record) > 0 || (spans && wordy && !self.has_category(row))
        };
        let merit = |&row: &usize| {
            let record = &self.records[row];
            let distinct: HashSet<_> = record
                .cells
                .iter()
                .filter(|cell| !cell.is_empty())
                .collect();
            let fits = record.cells.len() == self.width;
            (
                self.matches(record),
                fits,
                distinct.len(),
                std::cmp::Reverse(row),
            )
        };
        (0..solid).filter(plausible).max_by_key(merit)
    }

    /// Whether one of the row's text cells recurs below it, as a category does and a name does not.
    fn has_category(&self, row: usize) -> bool {
        self.textual.iter().any(|&column| {
            let cell = self.records[row].cell(column);
            // A whole row of words that recurs is the header, where two files were joined.
            let is_header =
                |below: &Record| self.is_caption(below) && below.cells == self.records[row].cells;
            let mut below = self.records[row + 1..].iter();
            !is_missing(cell) && below.any(|below| below.cell(column) == cell && !is_header(below))
        })
    }

    /// Whether a row is like `2023,2024,label`: whole numbers, and text that no other row has in a
    /// column whose other cells recur.
    fn may_be_header(&self, row: usize) -> bool {
        let is_whole = |&column: &usize| self.records[row].cell(column).parse::<u32>().is_ok();
        row + 1 < self.records.len()
            && self.numeric.iter().all(is_whole)
            && !self.has_category(row)
            && self.has_category(row + 1)
    }

    /// Whether a row that looks like data is a header: of an all-text table, of numbered columns
    /// (0, 1, 2, as pandas writes), or of a spectrum's wavelengths.
    fn names_columns(&self, row: usize) -> bool {
        let record = &self.records[row];
        if self.has_category(row) {
            return false;
        }
        if self.matches(record) > 0 {
            return self.records[..row]
                .iter()
                .all(|above| self.matches(above) < self.matches(record));
        }
        if let Some(schema) = self.schema {
            let mut labels = schema.categories.values().chain(&schema.classes);
            let known = labels.any(|labels| {
                record
                    .cells
                    .iter()
                    .any(|cell| labels.position(cell).is_some())
            });
            let named = schema
                .names
                .iter()
                .take(16)
                .all(|name| record.cells.contains(name));
            return (named && !schema.names.is_empty()) || (self.numeric.is_empty() && !known);
        }
        if self.numeric.is_empty() {
            return true;
        }
        let counts_up = |record: &Record| {
            let cells = self.numeric.iter().map(|&column| record.cell(column));
            let values: Vec<_> = cells
                .filter_map(|cell| Decimal::Point.parse(cell))
                .collect();
            let from_zero = values
                .iter()
                .enumerate()
                .all(|(at, &value)| value == at as f64);
            let rising = values.len() >= 8 && values.windows(2).all(|pair| pair[0] < pair[1]);
            (values.len() >= 3 && from_zero) || (rising && values.len() < self.width)
        };
        let below = &self.records[row + 1..];
        let plain_row = |above: &Record| 2 * above.filled() <= self.used();
        self.records[..row].iter().all(plain_row)
            && counts_up(record)
            && !below.iter().any(counts_up)
    }
}

/// Whether a column has at least as many numbers as words.
pub(super) fn mostly_numbers(records: &[Record], column: usize) -> bool {
    let cells = records
        .iter()
        .map(|record| record.cell(column))
        .filter(|cell| !is_missing(cell));
    cells
        .map(|cell| if is_number(cell) { 1 } else { -1 })
        .sum::<isize>()
        >= 0
}
