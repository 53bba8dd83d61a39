//! Excel's workbooks: `.xlsx`, `.xlsm`, `.xlsb` and `.xls`. A sheet has titles, totals and notes as a
//! text file has, so its cells are written out as text, exactly, and read as such.

use super::cells::date::{spell_date, spell_time};
use super::cells::number::Decimal;
use super::contained::contained;
use super::source::Source;
use super::{Opened, Request, delimited};
use crate::error::{Error, Result};
use crate::limits::{ANY_EXPANSION_BYTES, MAX_SHEET_BYTES, MAX_ZIP_EXPANSION};
use banach_models::table::{find_name, same_name};
use banach_models::{Warnings, excerpt};
use calamine::{Data, Reader, SheetType, SheetVisible, Sheets};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

const SEPARATOR: u8 = b';';
/// Stands for a number's decimal mark, until the sheet's numbers in text have shown theirs.
const MARK: u8 = 1;
/// A sheet with so many rows of values is a table, and no cover or notes.
const ENOUGH_ROWS: usize = 10;

/// The day of serial date 0 in Excel's two systems, in days since 1970.
const FROM_1900: f64 = -25_569.0;
const FROM_1904: f64 = -24_107.0;

type Book = Sheets<BufReader<File>>;
type Decoded<T> = std::result::Result<T, String>;

fn damaged(error: impl std::fmt::Display) -> String {
    format!("the workbook is damaged, encrypted or cut short ({error})")
}

pub(super) fn open(
    source: Source,
    request: &Request<'_>,
    warnings: &mut Warnings,
) -> Result<Opened> {
    let is_zip = source.head.starts_with(b"PK");
    let (name, file) = source.into_file()?;
    let in_file = |cause| Error::in_file(&name, cause);
    let mut book = contained(|| open_book(file, is_zip)).map_err(in_file)?;
    let all = book.sheet_names();
    let is_shown = |sheet: &&calamine::Sheet| {
        sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
    };
    let mut candidates: Vec<String> = book
        .sheets_metadata()
        .iter()
        .filter(is_shown)
        .map(|sheet| sheet.name.clone())
        .collect();
    if let Some(wanted) = &request.options.sheet {
        let position = wanted
            .parse::<usize>()
            .ok()
            .and_then(|position| position.checked_sub(1));
        let Some(sheet) = find_name(&all, wanted)
            .or(position)
            .and_then(|at| all.get(at))
        else {
            let all: Vec<_> = all.iter().map(|sheet| excerpt(sheet)).collect();
            return Err(Error::Options(format!(
                "{name} has no sheet `{}`; its sheets are {}",
                excerpt(wanted),
                all.join(", ")
            )));
        };
        candidates = vec![sheet.clone()];
    }
    let remembered = request.dialect().and_then(|dialect| dialect.sheet.as_ref());
    candidates.sort_by_key(|sheet| Some(sheet) != remembered);
    let needed = request.schema.and_then(|schema| schema.names.first());
    let mut best: Option<(&String, Grid)> = None;
    for sheet in &candidates {
        let grid = contained(|| Grid::of(&mut book, sheet, needed)).map_err(in_file)?;
        let is_table = grid.has_needed && (needed.is_some() || grid.table_rows >= ENOUGH_ROWS);
        if best
            .as_ref()
            .is_none_or(|(_, best)| grid.merit() > best.merit())
        {
            best = Some((sheet, grid));
        }
        if is_table {
            break;
        }
    }
    let (sheet, grid) = best.ok_or_else(|| super::no_rows(&name))?;
    if candidates.len() > 1 {
        warnings.push(format!(
            "{name}: read the sheet `{}`; --sheet names another",
            excerpt(sheet)
        ));
    }
    let shown = match grid.decimal_votes {
        (0, 0) => Decimal::Unknown,
        (points, commas) => Decimal::of_comma(commas > points),
    };
    let decimal = request
        .options
        .decimal_comma
        .map_or(shown, Decimal::of_comma);
    let text = grid
        .into_text(if decimal == Decimal::Comma {
            b','
        } else {
            b'.'
        })
        .map_err(in_file)?;
    let source = Source::new(name, Box::new(io::Cursor::new(text)))?;
    let mut opened = delimited::open(
        source,
        Some(delimited::Sheet {
            separator: SEPARATOR,
            decimal,
            serial_origin: Some(serial_origin(&book)),
        }),
        request,
        warnings,
    )?;
    opened.shape.layout.dialect.sheet = Some(sheet.clone());
    Ok(opened)
}

fn open_book(mut file: File, is_zip: bool) -> Decoded<Book> {
    let is_binary = is_zip && check_archive(&file)?;
    file.rewind().map_err(damaged)?;
    let file = BufReader::new(file);
    Ok(match (is_zip, is_binary) {
        (true, false) => Sheets::Xlsx(Reader::new(file).map_err(damaged)?),
        (true, true) => Sheets::Xlsb(Reader::new(file).map_err(damaged)?),
        (false, _) => Sheets::Xls(Reader::new(file).map_err(damaged)?),
    })
}

fn serial_origin(book: &Book) -> f64 {
    match book {
        Sheets::Xlsx(book) if book.has_1904_epoch() => FROM_1904,
        Sheets::Xlsb(book) if book.has_1904_epoch() => FROM_1904,
        Sheets::Xls(book) if book.has_1904_epoch() => FROM_1904,
        _ => FROM_1900,
    }
}

/// Refuses an archive that is no workbook or that unpacks to too much, and says if it is `.xlsb`.
fn check_archive(file: &File) -> Decoded<bool> {
    let length = file.metadata().map_err(damaged)?.len();
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let has = |ending: &[u8]| {
        archive
            .file_names_raw()
            .any(|name| name.to_ascii_lowercase().ends_with(ending))
    };
    let is_binary = has(b"workbook.bin");
    if !is_binary && !has(b"workbook.xml") {
        return Err(
            "this is a zip archive, such as .npz or .ods, and no Excel workbook; \
             unpack it, or save it as CSV"
                .into(),
        );
    }
    let (most, mut total) = (
        length
            .saturating_mul(MAX_ZIP_EXPANSION as u64)
            .max(ANY_EXPANSION_BYTES as u64 / 4),
        0_u64,
    );
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let declared = part.size();
        total = total.saturating_add(declared);
        if total > most {
            return Err(format!(
                "{length} bytes unpack to at least {total}, over the limit of \
                     {MAX_ZIP_EXPANSION} times a workbook's size"
            ));
        }
        if io::copy(&mut part.take(declared + 1), &mut io::sink()).map_err(damaged)? != declared {
            return Err(damaged("a part is not of the size that it declares"));
        }
    }
    Ok(is_binary)
}

/// A sheet's cells as text, with each row as long as its last cell.
#[derive(Default)]
struct Grid {
    text: Vec<u8>,
    serial_origin: f64,
    /// Of each row that has cells: its number from 0, its last column, and where its text ends.
    rows: Vec<(u32, u32, usize)>,
    /// The rows that have a number or a date beside another cell.
    table_rows: usize,
    has_needed: bool,
    /// The texts that are numbers only with a decimal point, and only with a comma.
    decimal_votes: (usize, usize),
    /// The cells of the current row, and its values.
    counts: (usize, usize),
}

fn too_large(bytes: usize) -> String {
    format!(
        "the sheet's cells take at least {} MiB, over the limit of {} MiB; save it as CSV",
        bytes >> 20,
        MAX_SHEET_BYTES >> 20
    )
}

impl Grid {
    /// `needed` is a name that the model looks for.
    fn of(book: &mut Book, sheet: &str, needed: Option<&String>) -> Decoded<Self> {
        let mut grid = Self {
            has_needed: needed.is_none(),
            serial_origin: serial_origin(book),
            ..Self::default()
        };
        match book {
            Sheets::Xlsx(book) => {
                let mut cells = book.worksheet_cells_reader(sheet).map_err(damaged)?;
                while let Some(cell) = cells.next_cell().map_err(damaged)? {
                    grid.add(
                        cell.get_position(),
                        &cell.get_value().clone().into(),
                        needed,
                    )?;
                }
            }
            Sheets::Xlsb(book) => {
                let mut cells = book.worksheet_cells_reader(sheet).map_err(damaged)?;
                while let Some(cell) = cells.next_cell().map_err(damaged)? {
                    grid.add(
                        cell.get_position(),
                        &cell.get_value().clone().into(),
                        needed,
                    )?;
                }
            }
            book => {
                let range = book.worksheet_range(sheet).map_err(damaged)?;
                let (top, left) = range.start().unwrap_or_default();
                for (row, column, cell) in range.used_cells() {
                    grid.add((top + row as u32, left + column as u32), cell, needed)?;
                }
            }
        }
        Ok(grid)
    }

    fn merit(&self) -> impl Ord {
        (self.has_needed, self.table_rows, self.text.len())
    }

    fn add(
        &mut self,
        (row, column): (u32, u32),
        cell: &Data,
        needed: Option<&String>,
    ) -> Decoded<()> {
        const MOST: (u32, u32) = (1 << 20, 1 << 14);
        let last = self.rows.last().map(|last| (last.0, last.1));
        if matches!(cell, Data::Empty) || matches!(cell, Data::String(text) if text.is_empty()) {
            return Ok(());
        } else if Some((row, column)) <= last || row >= MOST.0 || column >= MOST.1 {
            return Err(damaged("its cells are out of order or out of range"));
        }
        let before = last.filter(|last| last.0 == row).map(|last| last.1);
        if before.is_some() {
            self.rows.pop();
        } else {
            self.counts = (0, 0);
        }
        let room = (1 << 16)
            + if let Data::String(text) = cell {
                2 * text.len()
            } else {
                0
            };
        if self.text.len() > MAX_SHEET_BYTES || self.text.try_reserve(room).is_err() {
            return Err(too_large(self.text.len()));
        }
        self.text.resize(
            self.text.len() + (column - before.unwrap_or(0)) as usize,
            SEPARATOR,
        );
        self.write(cell);
        self.rows.push((row, column, self.text.len()));

        let was_table_row = self.counts.0 > 1 && self.counts.1 > 0;
        self.counts.0 += 1;
        if let Data::String(text) = cell {
            self.has_needed |= !self.has_needed && needed.is_some_and(|name| same_name(name, text));
            match Decimal::detect([text.trim()].into_iter()) {
                Decimal::Point => self.decimal_votes.0 += 1,
                Decimal::Comma => self.decimal_votes.1 += 1,
                Decimal::Unknown => {}
            }
        } else {
            self.counts.1 += 1;
        }
        self.table_rows += usize::from(!was_table_row && self.counts.0 > 1 && self.counts.1 > 0);
        Ok(())
    }

    fn write(&mut self, cell: &Data) {
        let number = |number: f64| number.to_string().replace('.', "\u{1}");
        let text = match cell {
            Data::Float(value) => number(*value),
            Data::DateTime(span) if span.is_duration() => number(span.as_f64()),
            Data::DateTime(moment) => match moment.as_f64() {
                // A clock that has run past midnight shows no date.
                serial @ 0.0..2.0 if serial != 1.0 => spell_time(serial),
                // Excel counts a 29 February 1900.
                serial @ 1.0..60.0 if self.serial_origin == FROM_1900 => {
                    spell_date(serial + 1.0 + FROM_1900)
                }
                // Other programs count back from the origin.
                serial @ (-300_000.0..=-1.0 | 1.0..2_958_466.0) => {
                    spell_date(serial + self.serial_origin)
                }
                serial => number(serial),
            },
            // A line break would put the lines of messages out of step with the rows.
            Data::String(text) => format!(
                "\"{}\"",
                text.replace(char::is_control, " ").replace('"', "\"\"")
            ),
            Data::Error(_) => "#N/A".into(),
            other => other.to_string(),
        };
        self.text.extend_from_slice(text.as_bytes());
    }

    /// The sheet with a line a row, each row that has cells being as wide as the widest.
    fn into_text(self, decimal_mark: u8) -> Decoded<Vec<u8>> {
        let last_column = self.rows.iter().map(|row| row.1).max().unwrap_or(0);
        let padding: usize = self
            .rows
            .iter()
            .map(|row| (last_column - row.1) as usize)
            .sum();
        let bytes =
            self.text.len() + padding + self.rows.last().map_or(0, |row| row.0 as usize + 1);
        let mut text = Vec::new();
        if bytes > MAX_SHEET_BYTES || text.try_reserve_exact(bytes).is_err() {
            return Err(too_large(bytes));
        }
        let (mut line, mut start) = (0, 0);
        for &(row, column, end) in &self.rows {
            text.resize(text.len() + (row - line) as usize, b'\n');
            text.extend(
                self.text[start..end]
                    .iter()
                    .map(|&byte| if byte == MARK { decimal_mark } else { byte }),
            );
            text.resize(text.len() + (last_column - column) as usize, SEPARATOR);
            (line, start) = (row, end);
        }
        Ok(text)
    }
}
