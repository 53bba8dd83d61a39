//! Splits text into rows of trimmed cells, and finds the separator that does so best.

use super::number::is_number;
use crate::read::chunks::count_lines;
use std::collections::BTreeMap;

/// Stands for any run of spaces and tabs.
pub(super) const WHITESPACE: u8 = b' ';
/// In order of preference among equals.
const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', WHITESPACE];
/// Enough rows to outvote a title and notes above the table.
const VOTING_ROWS: usize = 200;

/// A row that is not blank.
#[derive(Clone, Debug)]
pub(super) struct Record {
    pub cells: Vec<String>,
    pub line: usize,
    /// Where it starts in the text.
    pub offset: usize,
}

impl Record {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// A cursor over the rows of a text. It skips blank rows and reuses one buffer.
pub(super) struct Records<'a> {
    text: &'a str,
    reader: csv::Reader<&'a [u8]>,
    record: csv::StringRecord,
    separator: u8,
    offset: usize,
    pub line: usize,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, separator: u8, first_line: usize) -> Self {
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .from_reader(text.as_bytes());
        let record = csv::StringRecord::new();
        Self {
            text,
            reader,
            record,
            separator,
            offset: 0,
            line: first_line,
        }
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> bool {
        loop {
            let after_last = self.reader.position().byte() as usize;
            // Reading valid text from memory, with rows of any length, cannot fail.
            if !self.reader.read_record(&mut self.record).unwrap_or(false) {
                return false;
            }
            let bytes = self.text.as_bytes();
            let blank = bytes[after_last..]
                .iter()
                .take_while(|byte| b"\r\n".contains(byte));
            let start = after_last + blank.count();
            self.line += count_lines(&bytes[self.offset..start]);
            self.offset = start;
            if self.cells().any(|cell| !cell.is_empty()) {
                return true;
            }
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        let runs = self.separator == WHITESPACE;
        self.record
            .iter()
            .filter(move |cell| !(runs && cell.is_empty()))
            .map(tidy)
    }

    pub fn width(&self) -> usize {
        if self.separator == WHITESPACE {
            self.cells().count()
        } else {
            self.record.len()
        }
    }

    /// Up to `count` rows.
    pub fn take(mut self, count: usize) -> Vec<Record> {
        let mut records = Vec::new();
        while records.len() < count && self.advance() {
            let cells = self.cells().map(String::from).collect();
            records.push(Record {
                cells,
                line: self.line,
                offset: self.offset,
            });
        }
        records
    }
}

/// Removes padding, and the quotes that padding hid from the CSV parser.
#[inline]
fn tidy(cell: &str) -> &str {
    let bytes = cell.as_bytes();
    if bytes.first().is_some_and(u8::is_ascii_graphic) && bytes[bytes.len() - 1].is_ascii_graphic()
    {
        return cell;
    }
    let trimmed = cell.trim();
    let unquoted = trimmed
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    unquoted
        .filter(|_| !cell.starts_with('"'))
        .map_or(trimmed, str::trim)
}

/// The cell between two separators, unless its quotes take a CSV parser to read.
#[inline]
pub(super) fn plain_cell(cell: &str) -> Option<&str> {
    let unquoted = cell
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    let inner = unquoted.unwrap_or(cell);
    (!inner.as_bytes().contains(&b'"')).then(|| tidy(inner))
}

/// Lets the CSV parser, which knows one separator, split at tabs as well as spaces.
pub(super) fn unify_whitespace(bytes: &mut [u8], separator: u8) {
    if separator == WHITESPACE {
        bytes
            .iter_mut()
            .filter(|byte| **byte == b'\t')
            .for_each(|byte| *byte = WHITESPACE);
    }
}

/// The commonest number of cells in a row; the larger among equals.
pub(super) fn usual_width(records: &[Record]) -> usize {
    let mut counts = BTreeMap::new();
    for record in records {
        *counts.entry(record.cells.len()).or_insert(0_usize) += 1;
    }
    counts
        .into_iter()
        .max_by_key(|&(_, count)| count)
        .map_or(0, |(width, _)| width)
}

/// The separator that gives the most rows of one width, with the most numbers in them. A text
/// that none splits is one column.
pub(super) fn detect_separator(text: &str) -> u8 {
    let declared = text
        .lines()
        .next()
        .and_then(|line| line.trim_matches('"').strip_prefix("sep="));
    if let Some(&[separator]) = declared.map(str::as_bytes) {
        return separator;
    }
    let mut best = (0.0, SEPARATORS[0]);
    for separator in SEPARATORS {
        let merit = merit(text, separator);
        if merit > best.0 {
            best = (merit, separator);
        }
    }
    best.1
}

fn merit(text: &str, separator: u8) -> f64 {
    let spaced = (separator == WHITESPACE).then(|| text.replace('\t', " "));
    let records = Records::new(spaced.as_deref().unwrap_or(text), separator, 1).take(VOTING_ROWS);
    let width = usual_width(&records);
    if width < 2 {
        return 0.0;
    }
    let row_merit = |record: &Record| {
        let numbers = record.cells.iter().filter(|cell| is_number(cell)).count();
        1.0 + numbers as f64 / record.filled() as f64
    };
    let total: f64 = records
        .iter()
        .filter(|row| row.cells.len() == width)
        .map(row_merit)
        .sum();
    // Spaces also occur within cells, so they must win by a margin.
    total / records.len() as f64 * if separator == WHITESPACE { 0.7 } else { 1.0 }
}
