//! ARFF, the format of Weka and OpenML: declarations of named and typed attributes, and then a row a
//! line, which is dense (`1.5, ?, 'a b'`) or sparse (`{0 1.5, 2 'a b'}`), and may end in a `{weight}`.

mod header;
mod tokens;

use super::batch::{Batch, Role, Side, Slot, Typing};
use super::cells::{self, Cells, Fault, Spelling};
use super::chunks::{Chunk, Chunks, NOT_UTF8};
use super::plan::Finding;
use super::plan::{Hints, Plan, check_width};
use super::source::{HEAD_BYTES, Source, check_expansion};
use super::{Batches, Format, Opened, Request, Wants};
use crate::error::{Error, Result};
use crate::limits::MAX_ROWLESS_BYTES;
use banach_models::table::{ColumnType, Values, find_name};
use banach_models::{Warnings, excerpt};
use header::{Attribute, Header};
use std::borrow::Cow;
use tokens::{Splitting, Token};

pub(super) const FORMAT: Format = Format {
    is_text: true,
    recognises,
    open,
};

/// The cells in a piece of the file. A short sparse line can stand for very many.
const PIECE_CELLS: usize = 1 << 19;
/// The first rows, which are counted to see how far the file expands before any is stored.
const START_BYTES: usize = 1 << 20;

fn content(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = bytes
        .split(|byte| b"\r\n".contains(byte))
        .map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty() && !line.starts_with(b"%"))
}

fn recognises(head: &[u8], _: &Request<'_>) -> bool {
    let starts = |line: &[u8], keyword: &[u8]| {
        line.get(..keyword.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(keyword))
    };
    match content(head).next() {
        Some(line) => starts(line, b"@relation") || starts(line, b"@attribute"),
        None => head.len() == HEAD_BYTES && head.contains(&b'%'),
    }
}

fn open(source: Source, request: &Request<'_>, warnings: &mut Warnings) -> Result<Opened> {
    let (size, mut chunks) = (source.size.clone(), Chunks::new(source));
    let file = chunks.file.clone();
    let header = read_header(&mut chunks)?;
    let start = chunks
        .next(START_BYTES)?
        .ok_or_else(|| super::no_rows(&file))?;
    let starts_sparse = content(&start.bytes)
        .next()
        .is_some_and(|line| line.starts_with(b"{"));
    let first_rows = content(&start.bytes).count();
    chunks.put_back(start);
    let Header {
        names,
        attributes,
        outputs,
        ..
    } = header;
    let width = attributes.len();
    let targets = outputs
        .iter()
        .filter_map(|name| find_name(&names, name))
        .collect();
    let mut plan = Plan::new(
        &file,
        names,
        width,
        &Hints {
            targets,
            ..Hints::default()
        },
        request,
        warnings,
    )?;
    plan.type_columns(request, |_, column, is_target| {
        Ok(Finding::Is(match attributes[column] {
            Attribute::Numeric if is_target => ColumnType::Quantity(String::new()),
            Attribute::Numeric => ColumnType::Number,
            Attribute::Date(_) => ColumnType::Date,
            Attribute::Nominal(..) | Attribute::String => ColumnType::Verbatim,
        }))
    })?;
    let takes_weights = request.schema.is_none() && plan.weights.is_none();
    let is_in_order = plan.inputs.is_sorted() && plan.joins.is_empty();
    let mut cells = plan.lay_out(Typing::Declared, Spelling::of(request), request);
    let is_numeric = |&column: &usize| {
        !cells.is_text(column) && matches!(attributes[column], Attribute::Numeric)
    };
    cells.shape.is_sparse =
        starts_sparse && is_in_order && cells.shape.inputs.iter().all(is_numeric);
    cells.shape.has_lines = true;
    let weights = takes_weights.then(|| {
        cells.shape.sides.push(Side {
            column: width,
            name: "weight".into(),
            role: Role::OwnWeights,
            is_text: false,
        });
        Slot::Side(cells.shape.sides.len() - 1)
    });
    let is_implied = |&column: &usize| {
        cells.shape.is_sparse
            && matches!(cells.slots[column], Slot::Number(_))
            && !cells.is_kept(column)
    };
    let stored: Vec<usize> = (0..width)
        .filter(|column| cells.uses(*column) && !is_implied(column))
        .collect();
    if request.wants == Wants::Both {
        let bytes = stored
            .iter()
            .map(|&column| if cells.is_text(column) { 4.0 } else { 8.0 });
        check_expansion(&file, first_rows as f64 * bytes.sum::<f64>(), size.so_far())?;
    }
    chunks.limit_lines((PIECE_CELLS / stored.len().max(1)).max(1));
    let shape = cells.shape.clone();
    let parser = RowParser {
        cells,
        attributes,
        stored,
        weights: weights.unwrap_or(Slot::Nowhere),
    };
    Ok(Opened {
        shape,
        batches: Box::new(Arff { chunks, parser }),
    })
}

fn read_header(chunks: &mut Chunks) -> Result<Header> {
    let (file, mut header, mut length) = (chunks.file.clone(), Header::default(), 0);
    while let Some(mut chunk) = chunks.next(HEAD_BYTES)? {
        let mut offset = 0;
        for (bytes, number) in chunk
            .bytes
            .split_inclusive(|&byte| byte == b'\n')
            .zip(chunk.first_line..)
        {
            // Comments credit people in every encoding.
            let (line, declared) = (String::from_utf8_lossy(bytes), header.names.len());
            let is_last = header
                .read_line(&line)
                .map_err(|cause| Error::at_line(&file, number, cause))?;
            if matches!(line, Cow::Owned(_))
                && header.names[declared..]
                    .iter()
                    .any(|name| name.contains('\u{fffd}'))
            {
                return Err(Error::at_line(&file, number, NOT_UTF8));
            }
            offset += bytes.len();
            if is_last && header.attributes.is_empty() {
                return Err(Error::at_line(
                    &file,
                    number,
                    "no attribute is declared before @data",
                ));
            } else if is_last {
                let rows = Chunk {
                    bytes: chunk.bytes.split_off(offset),
                    first_line: number + 1,
                    is_last: false,
                };
                chunks.put_back(rows);
                return Ok(header);
            }
        }
        check_width(&file, header.names.len())?;
        length += offset;
        if length > MAX_ROWLESS_BYTES {
            return Err(super::chunks::rowless(&file));
        }
    }
    Err(Error::in_file(file, "the ARFF file ends before @data"))
}

struct Arff {
    chunks: Chunks,
    parser: RowParser,
}

impl Batches for Arff {
    fn next(&mut self, _: &mut Warnings) -> Result<Vec<Batch>> {
        self.chunks.parse_next(|chunk| self.parser.parse(&chunk))
    }
}

struct RowParser {
    cells: Cells,
    attributes: Vec<Attribute>,
    /// The columns that have a cell in every row of a batch, even where a sparse line has none.
    stored: Vec<usize>,
    weights: Slot,
}

type Parsed<T> = std::result::Result<T, String>;

impl RowParser {
    fn parse(&self, chunk: &Chunk) -> Batch {
        let (text, mut tokens) = (String::from_utf8_lossy(&chunk.bytes), Vec::new());
        let mut batch = Batch::new(&self.cells.shape);
        for (line, number) in text.lines().zip(chunk.first_line..) {
            let outcome = tokens::split(line, Splitting::Anywhere, &mut tokens)
                .map_err(String::from)
                .and_then(|()| {
                    let is_garbled = |token: &Token<'_>| {
                        token.text().is_some_and(|text| text.contains('\u{fffd}'))
                    };
                    match matches!(text, Cow::Owned(_)) && tokens.iter().any(is_garbled) {
                        true => Err(NOT_UTF8.into()),
                        false => self.parse_row(&tokens, number, &mut batch),
                    }
                });
            let outcome = outcome.or_else(|cause| {
                batch.truncate(batch.len());
                let again = tokens::split(line, Splitting::AtCommas, &mut tokens).is_ok()
                    && cause != NOT_UTF8;
                (again && self.parse_row(&tokens, number, &mut batch).is_ok())
                    .then_some(())
                    .ok_or(cause)
            });
            if let Err(cause) = outcome {
                return batch.failing(Some(Error::at_line(&self.cells.shape.file, number, cause)));
            }
        }
        batch
    }

    fn parse_row(&self, tokens: &[Token<'_>], number: usize, batch: &mut Batch) -> Parsed<()> {
        let (tokens, weight) = match tokens {
            [] => return Ok(()),
            [row @ .., Token::Open, Token::Word(weight), Token::Close] if !row.is_empty() => (
                row,
                weight
                    .parse()
                    .map_err(|_| format!("the weight `{}` is not a number", excerpt(weight)))?,
            ),
            row => (row, 1.0),
        };
        let (start, width) = (batch.begin_row(), self.attributes.len());
        match tokens {
            [Token::Open, pairs @ .., Token::Close] => self.store_sparse(pairs, start, batch)?,
            [Token::Open, ..] => return Err("the row's brace is never closed".into()),
            _ if tokens.len() != width => {
                return Err(format!(
                    "the row has {} values, but {width} attributes are declared",
                    tokens.len()
                ));
            }
            _ => (tokens.iter().enumerate())
                .try_for_each(|(column, token)| self.store(batch, start, column, token))?,
        }
        batch.put(start, self.weights, weight);
        batch.end_row(number);
        Ok(())
    }

    fn store_sparse(&self, pairs: &[Token<'_>], start: usize, batch: &mut Batch) -> Parsed<()> {
        let entry = |pair: &[Token<'_>]| match pair {
            [Token::Word(index), _] => index
                .parse()
                .ok()
                .filter(|&column| column < self.attributes.len()),
            _ => None,
        };
        let entries = pairs
            .chunks(2)
            .map(|pair| Some((entry(pair)?, pair.get(1)?)));
        let mut entries: Vec<(usize, &Token<'_>)> =
            entries.collect::<Option<_>>().ok_or_else(|| {
                format!(
                    "a sparse row is pairs of an index below {} and a value",
                    self.attributes.len()
                )
            })?;
        entries.sort_by_key(|entry| entry.0);
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(format!("index {} appears twice", pair[0].0));
        }
        for &(column, token) in &entries {
            self.store(batch, start, column, token)?;
        }
        let mut given = entries.iter().map(|entry| entry.0).peekable();
        for &column in &self.stored {
            while given.next_if(|&other| other < column).is_some() {}
            let zero = match &self.attributes[column] {
                _ if given.peek() == Some(&column) => continue,
                Attribute::Numeric => Token::Word("0"),
                Attribute::Nominal(_, first) => Token::Quoted(first.into()),
                Attribute::String => Token::Word("?"),
                Attribute::Date(_) => Token::Word("1970-01-01"),
            };
            self.store(batch, start, column, &zero)?;
        }
        Ok(())
    }

    fn store(
        &self,
        batch: &mut Batch,
        start: usize,
        column: usize,
        token: &Token<'_>,
    ) -> Parsed<()> {
        let cell = match token {
            _ if !self.cells.uses(column) => return Ok(()),
            Token::Word("?" | "" | "<null>") => None,
            _ => Some(token.text().ok_or("a brace stands where a value should")?),
        };
        let cell = cell.filter(|cell| !self.cells.spelling.gaps.names(cell));
        (self.store_cell(batch, start, column, cell)).map_err(|fault| {
            cells::cause(
                &self.cells.shape.name(column),
                cell.unwrap_or_default(),
                fault,
            )
        })
    }

    fn store_cell(
        &self,
        batch: &mut Batch,
        start: usize,
        column: usize,
        cell: Option<&str>,
    ) -> std::result::Result<(), Fault> {
        let (cells, slot) = (&self.cells, self.cells.slots[column]);
        let Some(cell) = cell else {
            return cells.store(batch, start, column, "");
        };
        match (&self.attributes[column], &cells.types[column], slot) {
            (Attribute::Nominal(values, first), ..)
                if cell != first && !values.contains(cell) && !values.contains(cell.trim()) =>
            {
                return Err("is not among the values that the attribute declares");
            }
            (Attribute::Date(format), ColumnType::Date, _) => {
                batch.put(
                    start,
                    slot,
                    header::days(format, cell).ok_or("is not a date in the attribute's format")?,
                );
            }
            (
                Attribute::Nominal(..) | Attribute::String,
                ColumnType::Text | ColumnType::Verbatim,
                Slot::Side(side),
            ) => {
                if let Values::Text(text) = &mut batch.sides[side] {
                    text.push(Some(cell));
                }
            }
            _ => return cells.store(batch, start, column, cell),
        }
        cells.keep(batch, column, cell);
        Ok(())
    }
}
