//! Parquet. Only the columns in use are decoded, each on its own core, a few megabytes at a time.

mod column;
mod notes;
mod pages;

use super::batch::{Batch, Slot, Typing};
use super::cells::date::Stamp;
use super::cells::{self, Cells, Fault, Spelling};
use super::contained::contained;
use super::plan::Finding;
use super::plan::{Hints, Plan};
use super::source::Source;
use super::{Batches, Opened, Request};
use crate::error::{Error, Result};
use crate::limits::MAX_PAGE_BYTES;
use banach_models::table::{ColumnType, TextColumn, Values};
use banach_models::{Warnings, are_readings, column_phrase};
use column::{Cell, Decoder, Meaning};
use pages::Shared;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use rayon::prelude::*;

/// The cells in a batch.
const BATCH_CELLS: usize = 1 << 19;
/// The cells that show whether text is dates, and whether whole numbers outrun an `f64`.
const SAMPLE_ROWS: usize = 200;

fn decoding<T>(file: &str, decode: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T> {
    contained(|| decode().map_err(|error| error.to_string())).map_err(|cause| {
        let cause = cause.trim_start_matches("Parquet error: ");
        Error::in_file(
            file,
            format!("the Parquet file is damaged, cut short or too large: {cause}"),
        )
    })
}

pub(super) fn open(
    source: Source,
    request: &Request<'_>,
    warnings: &mut Warnings,
) -> Result<Opened> {
    let (name, file) = source.into_file()?;
    let file = Shared::new(file).map_err(|source| Error::io(&name, source))?;
    let metadata = decoding(&name, || {
        ParquetMetaDataReader::new().parse_and_finish(&file)
    })?;
    let columns = metadata.file_metadata().schema_descr().columns();
    let name_of = |column: &parquet::schema::types::ColumnDescPtr| match column.max_rep_level() {
        0 => column.path().string(),
        _ => column.path().parts()[0].clone(),
    };
    let names: Vec<String> = columns.iter().map(name_of).collect();
    let meanings = notes::meanings(metadata.file_metadata());
    let first_cells = |column: usize| {
        let mut cells = Vec::new();
        if let Some(group) = metadata
            .row_groups()
            .iter()
            .find(|group| group.num_rows() > 0)
        {
            let rows = SAMPLE_ROWS.min(group.num_rows() as usize);
            let note =
                |cell: Cell<'_>| cells.push(cell.spelt().chars().take(100).collect::<String>());
            decoding(&name, || {
                Decoder::new(&file, group, column, meanings[column])?.read(rows, note)
            })?;
        }
        Ok::<_, Error>(cells)
    };
    let type_of = |column: usize| meanings[column].column_type(columns[column].physical_type());
    let are_equal = |a, b| matches!((first_cells(a), first_cells(b)), (Ok(a), Ok(b)) if a == b);
    let index = notes::pandas_index(metadata.file_metadata(), &names);
    let is_spare = |&column: &usize| {
        names[column].starts_with("__index_level_") && type_of(column) != ColumnType::Date
            || names[column].starts_with("Unnamed: ") && column == 0
    };
    let spare = (0..names.len())
        .filter(is_spare)
        .map(|column| (column, Some("numbers or names the rows")))
        .collect();
    let hints = Hints {
        spare,
        not_targets: index,
        are_equal: Some(&are_equal),
        ..Hints::default()
    };
    let mut plan = Plan::new(&name, names.clone(), names.len(), &hints, request, warnings)?;
    let mut used = (plan.inputs.iter().chain(&plan.targets).chain(&plan.kept))
        .chain(plan.weights.iter().chain(&plan.group));
    if let Some(&list) = used.find(|&&column| columns[column].max_rep_level() > 0) {
        let cause = format!(
            "{} holds lists, and a table has one value a cell; flatten it, or --ignore it",
            column_phrase(&names[list])
        );
        return Err(Error::in_file(name, cause));
    }
    plan.type_columns(request, |name, column, is_target| {
        let is_date = |cell: &String| Stamp::parse(cell).is_some_and(|stamp| !stamp.needs_order());
        let is_long = |cell: &String| {
            cell.parse::<i128>()
                .is_ok_and(|number| number.unsigned_abs() >> f64::MANTISSA_DIGITS > 0)
        };
        Ok(match type_of(column) {
            ColumnType::Verbatim => {
                let mut cells = first_cells(column)?;
                cells.retain(|cell| !cell.is_empty());
                let is_number = |cell: &str| cell.trim().parse::<f64>().is_ok_and(f64::is_finite);
                let texts = || cells.iter().map(String::as_str);
                Finding::Is(if are_readings(name, texts(), is_number) {
                    ColumnType::Number
                } else if is_target && texts().any(is_number) {
                    ColumnType::Verbatim
                } else if !is_target && !cells.is_empty() && cells.iter().all(is_date) {
                    ColumnType::Date
                } else {
                    ColumnType::Text
                })
            }
            ColumnType::Number if is_target && first_cells(column)?.iter().any(is_long) => {
                Finding::Labels(ColumnType::Number)
            }
            kind => Finding::Is(kind),
        })
    })?;
    let has_no_time = |column| {
        first_cells(column).is_ok_and(|cells| !cells.iter().any(|cell| cell.contains(':')))
    };
    plan.join_times(request, has_no_time, warnings);
    let mut cells = plan.lay_out(Typing::Declared, Spelling::of(request), request);
    let rows = metadata
        .row_groups()
        .iter()
        .map(|group| group.num_rows().max(0) as usize);
    cells.shape.declared_rows = rows.fold(0, usize::saturating_add);
    let shape = cells.shape.clone();
    let rows = ParquetRows {
        file,
        metadata,
        meanings,
        cells,
        decoders: Vec::new(),
        next_group: 0,
        left: 0,
        done: 0,
    };
    Ok(Opened {
        shape,
        batches: Box::new(rows),
    })
}

struct ParquetRows {
    file: Shared,
    metadata: ParquetMetaData,
    meanings: Vec<Meaning>,
    cells: Cells,
    /// Of the columns in use, in the current group of rows.
    decoders: Vec<(usize, Decoder)>,
    next_group: usize,
    /// The rows left in the current group, and those read from all.
    left: usize,
    done: usize,
}

/// A column's cells in one batch.
struct Decoded {
    values: Values,
    kept: TextColumn,
    /// The first row with a fault, and its cause.
    fault: Option<(usize, String)>,
}

impl Batches for ParquetRows {
    fn next(&mut self, _: &mut Warnings) -> Result<Vec<Batch>> {
        let (cells, name) = (&self.cells, &self.cells.shape.file);
        while self.left == 0 {
            let Some(group) = self.metadata.row_groups().get(self.next_group) else {
                return Ok(Vec::new());
            };
            let used = (0..cells.slots.len()).filter(|&column| cells.uses(column));
            let start = |at| Ok((at, Decoder::new(&self.file, group, at, self.meanings[at])?));
            self.decoders = decoding(name, || used.map(start).collect())?;
            (self.left, self.next_group) = (group.num_rows().max(0) as usize, self.next_group + 1);
        }
        let rows = (BATCH_CELLS / self.decoders.len().max(1))
            .max(16)
            .min(self.left);
        let decode = |(column, decoder): &mut (usize, Decoder)| {
            decoding(name, || decode(cells, *column, decoder, rows))
        };
        let decoded: Vec<_> = self.decoders.par_iter_mut().map(decode).collect();

        let (mut batch, width) = (Batch::new(&cells.shape), cells.shape.numbers.unwrap_or(0));
        batch.values = vec![0.0; rows * width];
        let (mut numbers, mut faults) = (Vec::new(), Vec::new());
        for (&(column, _), decoded) in self.decoders.iter().zip(decoded) {
            let Decoded {
                values,
                kept,
                fault,
            } = decoded?;
            faults.extend(fault);
            (cells.kept.iter().filter(|kept| kept.0 == column))
                .for_each(|&(_, side)| batch.sides[side] = Values::Text(kept.clone()));
            match (cells.slots[column], values) {
                (Slot::Side(side), values) => batch.sides[side] = values,
                (Slot::Number(index) | Slot::Summand(index), Values::Numbers(values)) => {
                    numbers.push((index, values))
                }
                _ => {}
            }
        }
        for (row, out) in batch.values.chunks_mut(width.max(1)).enumerate() {
            numbers
                .iter()
                .for_each(|(index, values)| out[*index] += values[row]);
        }
        (1..=rows).for_each(|row| batch.end_row(self.done + row));
        if let Some((row, cause)) = faults.into_iter().min() {
            batch.truncate(row);
            batch.fault = Some(Error::in_file(
                format!("{name}, row {}", self.done + row + 1),
                cause,
            ));
        }
        (self.left, self.done) = (self.left - rows, self.done + rows);
        Ok(vec![batch])
    }
}

fn decode(
    cells: &Cells,
    column: usize,
    decoder: &mut Decoder,
    rows: usize,
) -> parquet::errors::Result<Decoded> {
    let (spelling, kind) = (&cells.spelling, &cells.types[column]);
    let (mut kept, mut text, mut numbers) =
        (TextColumn::default(), TextColumn::default(), Vec::new());
    let (is_text, is_kept, is_stored) = (
        cells.is_text(column),
        cells.is_kept(column),
        cells.slots[column] != Slot::Nowhere,
    );
    let (is_plain, mut row, mut fault, mut text_bytes) = (cells.is_plain(column), 0, None, 0);
    numbers.reserve(if is_text { 0 } else { rows });
    decoder.read(rows, |cell| {
        // A dictionary can repeat one long text in every row.
        text_bytes += if let Cell::Text(bytes) = cell {
            bytes.len()
        } else {
            0
        };
        let outcome = match cell {
            _ if text_bytes > 4 * MAX_PAGE_BYTES => return,
            Cell::Number(value) if is_plain => {
                numbers.push(spelling.gaps.screen(value));
                Ok(())
            }
            _ if !is_stored => Ok(()),
            _ if is_text => {
                push_text(spelling, &mut text, kind, cell).inspect_err(|_| text.push(None))
            }
            _ => {
                let value = value(spelling, kind, cell);
                numbers.push(value.unwrap_or(f64::NAN));
                value.map(drop)
            }
        };
        if let (Err(cause), None) = (outcome, &fault) {
            fault = Some((
                row,
                cells::cause(&cells.shape.name(column), &cell.spelt(), cause),
            ));
        }
        if is_kept {
            kept.push(Some(&cell.spelt()));
        }
        row += 1;
    })?;
    if row < rows {
        let cause = format!(
            "{rows} cells hold over the limit of {} MiB of text",
            (4 * MAX_PAGE_BYTES) >> 20
        );
        return Err(parquet::errors::ParquetError::General(cause));
    }
    Ok(Decoded {
        values: if is_text {
            Values::Text(text)
        } else {
            Values::Numbers(numbers)
        },
        kept,
        fault,
    })
}

#[inline]
fn value(
    spelling: &Spelling,
    kind: &ColumnType,
    cell: Cell<'_>,
) -> std::result::Result<f64, Fault> {
    match (cell, kind) {
        (Cell::Gap, _) => Ok(f64::NAN),
        (Cell::Date(days), ColumnType::Date)
        | (Cell::Time(days), ColumnType::Time | ColumnType::TimeOf { .. }) => Ok(days),
        (
            Cell::Integer(number),
            ColumnType::Number | ColumnType::Flag | ColumnType::Quantity(_),
        ) => Ok(spelling
            .gaps
            .screen(i64::try_from(number).map_or_else(|_| number as f64, |small| small as f64))),
        _ => spelling.value(kind, cell.spelt().trim()),
    }
}

fn push_text(
    spelling: &Spelling,
    text: &mut TextColumn,
    kind: &ColumnType,
    cell: Cell<'_>,
) -> std::result::Result<(), Fault> {
    match (cell, kind) {
        (Cell::Text(bytes), _) => {
            let cell = std::str::from_utf8(bytes)
                .map_err(|_| "is binary data, not text; --ignore the column")?;
            // Only a null is a gap here, whatever a text says.
            spelling.push_text(
                text,
                if *kind == ColumnType::Text {
                    &ColumnType::Verbatim
                } else {
                    kind
                },
                cell,
            )
        }
        _ => spelling.push_text(text, kind, &cell.spelt()),
    }
}
