//! Gathers a file's batches, all at once or a few at a time, within the limits on memory.

use super::batch::{Batch, Role, Shape};
use super::body::{Body, Spilled};
use super::source::{Size, check_expansion};
use super::{Opened, no_rows};
use crate::error::{Error, Result};
use banach_models::Warnings;
use banach_models::table::{Column, Table};

/// Memory that must remain for the pieces being parsed, which cannot fail gracefully.
const HEADROOM_BYTES: usize = 96 << 20;
/// A fit in memory takes about this many times the bytes of its rows.
const COPIES: usize = 3;
/// A chunk on disk takes one part in this many of the memory limit, within these bounds.
const CHUNKS_IN_MEMORY: usize = 64;
const CHUNK_BYTES: (usize, usize) = (1 << 16, 1 << 24);

pub(super) fn out_of_memory(file: &str, bytes: f64) -> Error {
    let cause = format!(
        "the rows need at least {:.1} GB, more memory than this machine can give; \
             fit a sample of them",
        (bytes + HEADROOM_BYTES as f64) * 1e-9
    );
    Error::in_file(file, cause)
}

impl Opened {
    /// All rows. Dense ones go to disk if a fit of them would take more than `memory`.
    pub(super) fn read_all(
        &mut self,
        size: &Size,
        memory: Option<usize>,
        warnings: &mut Warnings,
    ) -> Result<Body> {
        let (shape, file) = (&self.shape, &self.shape.file);
        let memory = memory.filter(|_| !shape.is_sparse).unwrap_or(usize::MAX);
        let (mut rows, mut spilled) = (Batch::new(shape), None);
        let numbers = shape.numbers.unwrap_or(0);
        let declared = 8.0 * shape.declared_rows as f64 * (numbers + shape.sides.len() / 2) as f64;
        if let Some(length) = size.length {
            check_expansion(file, declared, length)?;
        }
        let is_over = |bytes: f64| memory < usize::MAX && bytes > (memory / COPIES) as f64;
        if !is_over(declared) {
            (rows
                .values
                .try_reserve_exact(shape.declared_rows.saturating_mul(numbers)))
            .map_err(|_| out_of_memory(file, declared))?;
        }
        let chunk_bytes = (memory / CHUNKS_IN_MEMORY).clamp(CHUNK_BYTES.0, CHUNK_BYTES.1);
        let chunk_rows = chunk_bytes.div_ceil(8 * (numbers + shape.sides.len()).max(1));
        let mut held = 0;
        let mut parts = self.batches.next(warnings)?;
        while !parts.is_empty() {
            if let Some(fault) = parts.iter_mut().find_map(|part| part.fault.take()) {
                return Err(fault);
            }
            let append = || {
                for part in &parts {
                    held += (rows.append(part)).map_err(|_| out_of_memory(file, held as f64))?;
                    if is_over(declared.max(held as f64)) {
                        spill(&mut rows, chunk_rows, shape, &mut spilled)?;
                    }
                }
                let has_room = || Vec::<u8>::new().try_reserve(HEADROOM_BYTES).is_ok();
                (held < HEADROOM_BYTES / 4 || spilled.is_some() || has_room())
                    .then_some(())
                    .ok_or_else(|| out_of_memory(file, held as f64))
            };
            let (appended, next) = rayon::join(append, || self.batches.next(warnings));
            appended?;
            check_expansion(file, held as f64, size.so_far())?;
            parts = next?;
        }
        match spilled {
            _ if rows.len() == 0 => Err(no_rows(file)),
            Some(mut spilled) => spilled.push(&rows).map(|()| Body::Disk(spilled)),
            None => Ok(Body::Memory(Box::new(rows))),
        }
    }
}

/// Moves whole chunks of the rows to disk, but never the last row.
fn spill(rows: &mut Batch, chunk: usize, shape: &Shape, to: &mut Option<Spilled>) -> Result<()> {
    if rows.len() > chunk {
        let (mut spilled, mut start) = (to.take().map_or_else(Spilled::new, Ok)?, 0);
        while rows.len() - start > chunk {
            spilled.push(&rows.slice(start..start + chunk, shape))?;
            start += chunk;
        }
        (*rows, *to) = (rows.slice(start..rows.len(), shape), Some(spilled));
    }
    Ok(())
}

/// A file's inputs as a series of tables, in constant memory.
pub struct Tables {
    opened: Opened,
    any_rows: bool,
    /// Empty rows after the last row given out. They count only if another row follows.
    blanks: usize,
    /// A fault that is reported once the rows before it have been given out.
    fault: Option<Error>,
}

/// Some neighbouring rows of a file.
#[non_exhaustive]
pub struct Part {
    /// The model's inputs.
    pub table: Table<'static>,
    /// The text of the columns that [`ReadOptions::keep`](super::ReadOptions::keep) named.
    pub kept: Vec<Column>,
    /// Where the file has rows with nothing in them: the row of `table` that each run of them
    /// stands before, and its length.
    pub blanks: Vec<(usize, usize)>,
}

impl Tables {
    pub(super) fn new(opened: Opened) -> Self {
        Self {
            opened,
            any_rows: false,
            blanks: 0,
            fault: None,
        }
    }

    /// The next rows' inputs, or `None` at the end. A file with no rows is an error.
    pub fn next_table(&mut self, warnings: &mut Warnings) -> Result<Option<Table<'static>>> {
        Ok(self.next_part(warnings)?.map(|part| part.table))
    }

    /// The next rows, or `None` at the end. Every row before a fault is given out before it.
    pub fn next_part(&mut self, warnings: &mut Warnings) -> Result<Option<Part>> {
        let Opened { shape, batches } = &mut self.opened;
        let (mut rows, mut blanks) = (Batch::new(shape), Vec::new());
        while rows.len() == 0 {
            self.fault.take().map_or(Ok(()), Err)?;
            let parts = batches.next(warnings)?;
            match parts[..] {
                [] if self.any_rows => return Ok(None),
                [] => return Err(no_rows(&shape.file)),
                _ => {}
            }
            for mut part in parts {
                let (inner, last): (Vec<_>, Vec<_>) =
                    part.blanks.iter().partition(|run| run.0 < part.len());
                if part.len() > 0 && self.blanks > 0 {
                    blanks.push((rows.len(), std::mem::take(&mut self.blanks)));
                }
                blanks.extend(inner.iter().map(|&(row, count)| (rows.len() + row, count)));
                self.blanks += last.iter().map(|run: &(usize, usize)| run.1).sum::<usize>();
                self.fault = part.fault.take();
                if rows.len() == 0 {
                    rows = part;
                } else {
                    rows.append(&part)
                        .map_err(|_| out_of_memory(&shape.file, 0.0))?;
                }
                if self.fault.is_some() {
                    break;
                }
            }
        }
        self.any_rows = true;
        let (table, others) = rows.into_table(shape)?;
        let kept = others.into_iter().filter(|other| other.0 == Role::Kept);
        Ok(Some(Part {
            table,
            kept: kept.map(|other| other.1).collect(),
            blanks,
        }))
    }
}
