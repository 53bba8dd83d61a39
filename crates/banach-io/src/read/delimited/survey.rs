//! What the body of a table looks like, so that rows of another kind stand out: titles, notes and
//! summaries.

use super::records::Record;
use crate::read::cells::gaps::Gaps;
use crate::read::cells::infer::Sort;
use banach_models::is_summary_label;
use banach_models::table::Schema;
use std::collections::{HashMap, HashSet};

/// Labels that mark a summary only among their like, or where a number should be.
const STATISTICS: [&str; 11] = [
    "min", "max", "minimum", "maximum", "median", "count", "std", "stdev", "sd", "std dev", "all",
];
/// The most rows below the body.
const MOST_BELOW: usize = 500;

pub(super) struct Survey {
    pub width: usize,
    /// The columns that are mostly numbers, measurements or dates, and those that are mostly words.
    pub valued: Vec<usize>,
    pub textual: Vec<usize>,
    /// The commonest sort of cell in each valued column.
    sorts: Vec<Sort>,
    /// The texts that recur in a column, or that the model has as categories.
    categories: HashSet<String>,
    gaps: Gaps,
    is_for_model: bool,
}

/// What a row has in the valued columns.
pub(super) struct Tally {
    pub values: usize,
    pub words: usize,
}

impl Survey {
    pub fn new(records: &[Record], width: usize, gaps: &Gaps, schema: Option<&Schema>) -> Self {
        const MOST_ROWS: usize = 200;
        let fits = |record: &&Record| record.len() == width && !record.is_remark();
        let mut rows: Vec<&Record> = records.iter().filter(fits).collect();
        // A sheet pads its notes to the table's width.
        let fullest = rows.iter().map(|row| row.filled()).max().unwrap_or(0);
        if rows.iter().filter(|row| 2 * row.filled() > fullest).count() > 2 {
            rows.retain(|row| 2 * row.filled() > fullest);
        }
        // The later half is the least likely to hold anything but data.
        let body = &rows[(rows.len() / 2).max(rows.len().saturating_sub(MOST_ROWS))..];
        let (mut valued, mut textual, mut sorts) = (Vec::new(), Vec::new(), Vec::new());
        for column in 0..width {
            let mut counts = [
                Sort::Word,
                Sort::Moment,
                Sort::Measurement,
                Sort::Number,
                Sort::Gap,
            ]
            .map(|sort| (sort, 0));
            for cell in body
                .iter()
                .map(|row| row.cell(column))
                .filter(|cell| !cell.is_empty())
            {
                let sort = Sort::of(cell, gaps);
                counts
                    .iter_mut()
                    .for_each(|count| count.1 += usize::from(count.0 == sort));
            }
            match counts[..4].iter().max_by_key(|count| count.1) {
                Some((_, 0)) if counts[4].1 == 0 => {}
                Some((Sort::Word, _)) | None => textual.push(column),
                Some(&(sort, _)) => {
                    valued.push(column);
                    sorts.push(sort);
                }
            }
        }
        let mut counts = HashMap::new();
        for &column in &textual {
            rows.iter()
                .for_each(|row| *counts.entry((column, row.cell(column))).or_insert(0) += 1);
        }
        let recurring = counts
            .into_iter()
            .filter(|entry| entry.1 > 1)
            .map(|((_, cell), _)| cell.to_owned());
        let known = schema
            .into_iter()
            .flat_map(|schema| schema.categories.values().chain(&schema.classes));
        let categories = recurring
            .chain(known.flat_map(|labels| labels.names().iter().cloned()))
            .filter(|cell| !cell.is_empty());
        Self {
            width,
            valued,
            textual,
            sorts,
            categories: categories.collect(),
            gaps: gaps.clone(),
            is_for_model: schema.is_some(),
        }
    }

    /// The columns that hold anything.
    pub fn used(&self) -> usize {
        self.valued.len() + self.textual.len()
    }

    pub fn tally(&self, record: &Record) -> Tally {
        let mut tally = Tally {
            values: 0,
            words: 0,
        };
        for (&column, &usual) in self.valued.iter().zip(&self.sorts) {
            match Sort::of(record.cell(column), &self.gaps) {
                Sort::Gap => {}
                sort if sort == usual || (sort, usual) == (Sort::Number, Sort::Measurement) => {
                    tally.values += 1
                }
                _ => tally.words += 1,
            }
        }
        tally
    }

    /// Where the lines below the body start, among the last rows of a file.
    pub fn end_of_body(&self, records: &[Record]) -> usize {
        let is_labelled = |row: usize| {
            records
                .get(row)
                .is_some_and(|record| self.label(record).is_some())
        };
        let is_summary = |row: usize| {
            self.label(&records[row]).is_some_and(|is_sure| {
                is_sure || is_labelled(row + 1) || is_labelled(row.wrapping_sub(1))
            })
        };
        let mut end = records.len();
        // Rows that only an empty line above them shows to be notes wait for that line.
        for row in (records.len().saturating_sub(MOST_BELOW)..records.len()).rev() {
            let is_set_off = records[row].empty_above > 0;
            if is_summary(row) || self.is_note(&records[row], is_set_off) {
                if end == row + 1 || is_set_off {
                    end = row;
                }
            } else if !self.is_note(&records[row], true) {
                break;
            }
        }
        end
    }

    fn has_category(&self, record: &Record) -> bool {
        self.textual
            .iter()
            .any(|&column| self.categories.contains(record.cell(column)))
    }

    /// Whether a row has numbers under a summary's label, and if so, whether that settles it.
    fn label(&self, record: &Record) -> Option<bool> {
        if self.has_category(record) || self.tally(record).values == 0 {
            return None;
        }
        let verdict = |(column, cell): (usize, &str)| {
            let label = cell.split(['(', ':']).next()?.trim().to_lowercase();
            let among_values = self.valued.binary_search(&column).is_ok();
            let first_word = label.split(' ').next().filter(|_| among_values);
            let is_summary = [Some(&*label), first_word]
                .iter()
                .flatten()
                .any(|word| is_summary_label(word));
            (is_summary || STATISTICS.contains(&&*label)).then_some(is_summary || among_values)
        };
        record.cells().enumerate().filter_map(verdict).max()
    }

    /// Whether a row is a spreadsheet's total of the group above it: `Subtotal`, or `North Total`.
    pub fn is_subtotal(&self, cell: &str) -> bool {
        cell.len() > 6
            && (cell.eq_ignore_ascii_case("subtotal")
                || cell
                    .strip_suffix(" Total")
                    .is_some_and(|group| self.categories.contains(group)))
    }

    /// Whether a last row is a note, as opposed to a row of data that is damaged or cut short.
    fn is_note(&self, record: &Record, is_set_off: bool) -> bool {
        let (tally, is_padded) = (self.tally(record), record.len() == self.width);
        if record.is_remark() && (!is_padded || tally.words > 0) {
            return true;
        }
        if self.has_category(record) || self.valued.is_empty() && is_padded && record.filled() > 1 {
            return false;
        }
        if record.len() >= self.width && 2 * record.filled() > self.used() {
            return is_set_off && self.width > 1 && tally.values == 0 && tally.words > 0;
        }
        let first = record
            .cells()
            .find(|cell| !cell.is_empty())
            .unwrap_or_default();
        let is_phrase =
            first.contains(':') || first.contains(' ') && !(is_padded && self.is_for_model);
        let starts_with_word = Sort::of(first, &self.gaps) == Sort::Word;
        tally.words > tally.values
            || starts_with_word && (tally.words > 0 || is_set_off || is_phrase && tally.values == 0)
    }
}
