//! Tables as text: CSV and its kin. The dialect and each column's kind are found from the top of
//! the file, and the rest is then parsed in parallel.

mod header;
mod number;
mod records;
mod rows;

use super::batch::{Batch, is_continuous};
use super::chunks::{Chunk, Chunks, count_lines};
use super::plan::Plan;
use super::source::Source;
use super::{Batches, Format, Opened, Request, Wants};
use crate::error::Result;
use banach_models::Warnings;
use banach_models::table::Labels;
use header::mostly_numbers;
use number::{Decimal, is_missing};
use records::{Record, Records, detect_separator, unify_whitespace};
use rows::{Kind, RowParser};

pub(super) const FORMAT: Format = Format {
    is_text: true,
    recognises: |head| !head.contains(&0),
    open,
};

/// How much of the file decides its dialect: these bytes, or more to get the fewest lines.
const SAMPLE_BYTES: usize = 1 << 18;
const FEWEST_SAMPLE_LINES: usize = 16;
const MOST_SAMPLE_ROWS: usize = 2000;

fn open(source: Source, request: &Request<'_>, warnings: &mut Warnings) -> Result<Opened> {
    let options = request.options;
    let mut chunks = Chunks::new(source);
    let file = chunks.file.clone();
    let mut sample = take_sample(&mut chunks)?;
    let separator = match options.separator {
        Some(separator) => separator,
        None => separator_of(sample.text(&file)?, request),
    };
    unify_whitespace(&mut sample.bytes, separator);
    let records = Records::new(sample.text(&file)?, separator, 1).take(MOST_SAMPLE_ROWS);
    if records.is_empty() {
        return Err(super::no_rows(&file));
    }
    let top = header::locate(&file, &records, request, warnings);
    let data = &records[top.first_row..];
    let first = data.first().ok_or_else(|| super::no_rows(&file))?;
    chunks.put_back(Chunk {
        bytes: sample.bytes.split_off(first.offset),
        first_line: first.line,
    });
    chunks.respect_quotes(separator);

    if top.names.is_some()
        && request.schema.is_some_and(|schema| schema.names.is_empty())
        && request.wants != Wants::Targets
    {
        warnings.push(format!(
            "{file}: the model's training file had no header, so columns are taken by position"
        ));
    }

    let blank: Vec<usize> = (top.names.iter().flatten().enumerate())
        .filter(|(column, name)| {
            name.is_empty() && data.iter().all(|row| row.cell(*column).is_empty())
        })
        .map(|(column, _)| column)
        .collect();
    let plan = Plan::new(
        &file,
        top.names.unwrap_or_default(),
        top.width,
        &blank,
        request,
    )?;
    let kinds = kinds(&plan, top.width, data, request);
    let decimal = match options.decimal_comma {
        Some(true) => Decimal::Comma,
        Some(false) => Decimal::Point,
        None => {
            let numeric = |row| numeric_cells(row, &kinds);
            Decimal::detect(data.iter().flat_map(numeric))
        }
    };
    let mut numeric = data.iter().flat_map(|row| numeric_cells(row, &kinds));
    if decimal == Decimal::Unknown
        && separator == b';'
        && let Some(cell) = numeric.find(|cell| cell.contains('.') && number::is_number(cell))
    {
        warnings.push(format!(
            "{file}: took the point in `{cell}` for a decimal mark; if it groups thousands, pass \
             --decimal comma"
        ));
    }
    drop(numeric);
    let (mut shape, slots) = plan.lay_out(|column| kinds[column] != Kind::Number);
    shape.has_lines = true;
    let columns = slots.into_iter().zip(kinds).collect();
    let parser = RowParser {
        shape: shape.clone(),
        plan,
        columns,
        separator,
        decimal,
    };
    Ok(Opened {
        shape,
        batches: Box::new(Delimited { chunks, parser }),
    })
}

struct Delimited {
    chunks: Chunks,
    parser: RowParser,
}

impl Batches for Delimited {
    fn next(&mut self, _: &mut Warnings) -> Result<Vec<Batch>> {
        self.chunks.parse_next(|chunk| self.parser.parse(chunk))
    }
}

fn take_sample(chunks: &mut Chunks) -> Result<Chunk> {
    let mut sample = Chunk {
        bytes: Vec::new(),
        first_line: 1,
    };
    while count_lines(&sample.bytes) < FEWEST_SAMPLE_LINES {
        let Some(chunk) = chunks.next(SAMPLE_BYTES)? else {
            break;
        };
        sample.bytes.extend(chunk.bytes);
    }
    Ok(sample)
}

fn separator_of(text: &str, request: &Request<'_>) -> u8 {
    // Under a lone name, `2,4` is one number and `New York` one category.
    let names = request.schema.map_or(&[][..], |schema| &schema.names);
    let first_line = text.lines().next().unwrap_or_default().trim_matches('"');
    match names {
        [only] if banach_models::table::same_name(only, first_line) => b'\t',
        // Labels may hold spaces.
        _ if request.wants == Wants::Targets && !text.split_whitespace().all(number::is_number) => {
            Some(detect_separator(text))
                .filter(|&found| found != records::WHITESPACE)
                .unwrap_or(b'\t')
        }
        _ => detect_separator(text),
    }
}

fn numeric_cells<'r>(row: &'r Record, kinds: &'r [Kind]) -> impl Iterator<Item = &'r str> {
    let numeric = row
        .cells
        .iter()
        .zip(kinds)
        .filter(|(_, kind)| matches!(kind, Kind::Number | Kind::NumericLabel));
    numeric.map(|(cell, _)| cell.as_str())
}

/// How to read each column: as the model did, or else as its first cells suggest.
fn kinds(plan: &Plan, width: usize, data: &[Record], request: &Request<'_>) -> Vec<Kind> {
    let like = |labels: &Labels| match labels.names().iter().any(|label| is_missing(label)) {
        true => Kind::Verbatim,
        false if labels.numbers().is_some() => Kind::NumericLabel,
        false => Kind::Text,
    };
    let mut kinds = vec![Kind::Verbatim; width];
    for (input, &column) in plan.inputs.iter().enumerate() {
        kinds[column] = match request.schema {
            Some(schema) => schema.categories.get(&input).map_or(Kind::Number, like),
            None if mostly_numbers(data, column) => Kind::Number,
            None => Kind::Text,
        };
    }
    for &column in &plan.targets {
        let value = |row: &Record| {
            Decimal::Point
                .parse(row.cell(column))
                .or(Decimal::Comma.parse(row.cell(column)))
        };
        kinds[column] = match request.schema {
            Some(schema) => schema.classes.as_ref().map_or(Kind::Number, like),
            None if !mostly_numbers(data, column) => Kind::Text,
            None if is_continuous(data.iter().filter_map(value)) => Kind::Number,
            None => Kind::NumericLabel,
        };
    }
    plan.categorical
        .iter()
        .for_each(|&column| kinds[column] = Kind::Verbatim);
    plan.weights
        .iter()
        .for_each(|&column| kinds[column] = Kind::Number);
    kinds
}
