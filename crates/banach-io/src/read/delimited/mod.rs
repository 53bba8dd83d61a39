//! Tables as text: CSV and its kin, and the sheets of workbooks.
//!
//! A table has lines above, a header, rows of units, a body and lines below. `survey` learns what
//! the body looks like, and by that `outline` finds the top, and `survey` itself the bottom. `sample`
//! types the columns from the first rows. The body is then parsed in parallel.

mod outline;
mod records;
mod rows;
mod sample;
mod separator;
mod survey;

use super::batch::{Batch, Typing};
use super::cells::Spelling;
use super::cells::date::Stamp;
use super::cells::number::{Decimal, is_number};
use super::chunks::{Chunk, Chunks, count_lines};
use super::plan::{Hints, Plan, check_width};
use super::source::Source;
use super::{Batches, Format, Opened, Request, Wants};
use crate::error::Result;
use banach_models::Warnings;
use outline::Outline;
use records::{Record, Records, WHITESPACE, normalise};
use rows::RowParser;
use sample::Sample;
use survey::Survey;

pub(super) const FORMAT: Format = Format {
    is_text: true,
    recognises: |head, _| !head.contains(&0),
    open: |source, request, warnings| open(source, None, request, warnings),
};

/// What is known of text that another format's table, such as a sheet, was written out as.
#[derive(Clone, Copy)]
pub(super) struct Sheet {
    pub separator: u8,
    pub decimal: Decimal,
    pub serial_origin: Option<f64>,
}

/// How much of the file decides its dialect: these bytes, or more to get the fewest lines.
const SAMPLE_BYTES: usize = 1 << 18;
const FEWEST_SAMPLE_LINES: usize = 16;
const MOST_SAMPLE_BYTES: usize = 8 << 20;
const MOST_SAMPLE_ROWS: usize = 2000;

pub(super) fn open(
    source: Source,
    sheet: Option<Sheet>,
    request: &Request<'_>,
    warnings: &mut Warnings,
) -> Result<Opened> {
    let options = request.options;
    let mut chunks = Chunks::new(source);
    let file = chunks.file.clone();
    chunks.skip_lines(options.skip)?;
    let mut start = take_start(&mut chunks)?;
    let separator = match sheet.map(|sheet| sheet.separator).or(options.separator) {
        Some(separator) => separator,
        None => separator_of(start.valid_text(&file).0, request),
    };
    normalise(&mut start.bytes, separator);
    let (text, fault) = start.valid_text(&file);
    let is_whole = start.is_last && fault.is_none();
    // Rows to predict are written up to a fault, which is met again in its turn.
    if let Some(fault) = fault.filter(|_| request.schema.is_none() || text.lines().count() < 2) {
        return Err(fault);
    }
    let long_lines = text
        .lines()
        .filter(|line| line.len() > crate::limits::MAX_FEATURES);
    check_width(
        &file,
        long_lines
            .map(|line| separator::cells_in(line, separator))
            .max()
            .unwrap_or(0),
    )?;
    let mut records = Records::new(text, separator, start.first_line).take(MOST_SAMPLE_ROWS);
    if records.is_empty() {
        return Err(super::no_rows(&file));
    }
    let is_whole = is_whole && records.len() < MOST_SAMPLE_ROWS;
    if separator == b'\t' {
        close_up_aligned(&mut records);
    }

    let mut spelling = Spelling::of(request);
    spelling.serial_origin = sheet.and_then(|sheet| sheet.serial_origin);
    let width = separator::table_width(&records, separator).0;
    let survey = Survey::new(&records, width, &spelling.gaps, request.schema);
    let outline = Outline::new(&file, &records, &survey, request, warnings);
    let (above, mut body) = records.split_at(outline.body);
    if is_whole {
        body = &body[..survey.end_of_body(body)];
    }
    let first = body.first().ok_or_else(|| super::no_rows(&file))?;
    let header = outline.header.map(|header| &records[header]);
    let names = header.map(|header| outline::names(&file, header, body, width, text));
    let mut names = names.transpose()?.unwrap_or_default();
    // A header of numbers can be a row of data too.
    let heading: Vec<Record> = above
        .iter()
        .rev()
        .take(16)
        .filter(|row| !row.cells().all(|cell| cell.is_empty() || is_number(cell)))
        .cloned()
        .collect();
    let is_data = |row: &&Record| {
        !(row.is_remark() && (row.len() != width || survey.tally(row).words > 0))
            && !heading.iter().any(|above| above.is_like(row))
    };
    let sample = Sample {
        rows: body.iter().filter(is_data).collect(),
        is_whole,
    };
    let mut width = if header.is_some() { names.len() } else { width };
    while width > 1
        && names.get(width - 1).is_none_or(String::is_empty)
        && sample.column(width - 1).all(str::is_empty)
    {
        width -= 1;
    }
    names.truncate(width);

    let are_equal = |a, b| sample.column(a).eq(sample.column(b));
    let spare = if request.schema.is_none() || request.wants == Wants::Targets {
        sample.spare_columns(&names)
    } else {
        Vec::new()
    };
    let hints = Hints {
        spare,
        are_equal: Some(&are_equal),
        ..Hints::default()
    };
    let mut plan = Plan::new(&file, names, width, &hints, request, warnings)?;
    plan.type_columns(request, |name, column, is_target| {
        sample.type_of((&file, name), column, is_target, &spelling.gaps, warnings)
    })?;
    spelling.date_order = sample.date_order(&mut plan, request, spelling.date_order)?;
    let has_no_time = |column| {
        sample
            .column(column)
            .filter_map(Stamp::parse)
            .all(|stamp| stamp.seconds.is_none_or(|seconds| seconds == 0.0))
    };
    plan.join_times(request, has_no_time, warnings);
    spelling.decimal = match sheet
        .map(|sheet| sheet.decimal)
        .or(options.decimal_comma.map(Decimal::of_comma))
    {
        Some(decimal) => decimal,
        None => sample.decimal(&plan, separator, request, warnings)?,
    };
    let mut cells = plan.lay_out(Typing::Inferred, spelling, request);
    cells.shape.has_lines = true;
    let (dialect, decimal) = (&mut cells.shape.layout.dialect, cells.spelling.decimal);
    dialect.separator = sheet.is_none().then_some(separator);
    dialect.decimal_comma = (decimal != Decimal::Unknown).then_some(decimal == Decimal::Comma);
    dialect.has_units = outline.has_units;

    // Empty rows just below the header are rows too.
    let offset = match above.last() {
        Some(last) if header.is_some() => last.end,
        None if sheet.is_none() => 0,
        _ => first.offset,
    };
    let header_line = header.map(|header| {
        text[header.offset..header.end]
            .trim_end_matches(['\r', '\n'])
            .to_owned()
    });
    let first_line = start.first_line + count_lines(&start.bytes[..offset]);
    chunks.put_back(Chunk {
        bytes: start.bytes.split_off(offset),
        first_line,
        is_last: false,
    });
    chunks.respect_quotes(separator);
    let shape = cells.shape.clone();
    let parser = RowParser {
        quick: (0..width)
            .map(|column| cells.is_plain(column) && !cells.is_kept(column))
            .collect(),
        empty_lines_count: sheet.is_some() || width == 1,
        cells,
        survey,
        separator,
        heading,
        header_line,
    };
    Ok(Opened {
        shape,
        batches: Box::new(Delimited {
            chunks,
            parser,
            told: Vec::new(),
        }),
    })
}

struct Delimited {
    chunks: Chunks,
    parser: RowParser,
    /// The kinds of skipped line that have had their warning.
    told: Vec<&'static str>,
}

impl Batches for Delimited {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Vec<Batch>> {
        let batches = self.chunks.parse_next(|chunk| self.parser.parse(chunk))?;
        for &(line, what) in batches.iter().flat_map(|batch| &batch.skipped) {
            if !self.told.contains(&what) {
                self.told.push(what);
                warnings.push(format!("{}: skipped line {line}{what}", self.chunks.file));
            }
        }
        Ok(batches)
    }
}

fn take_start(chunks: &mut Chunks) -> Result<Chunk> {
    let Some(mut start) = chunks.next(SAMPLE_BYTES)? else {
        return Err(super::no_rows(&chunks.file));
    };
    let is_enough = |bytes: &[u8]| match count_lines(bytes) {
        0..3 => bytes.len() > crate::limits::MAX_LINE_BYTES,
        lines => lines >= FEWEST_SAMPLE_LINES || bytes.len() > MOST_SAMPLE_BYTES,
    };
    while !is_enough(&start.bytes)
        && let Some(chunk) = chunks.next(SAMPLE_BYTES)?
    {
        start.bytes.extend(chunk.bytes);
        start.is_last = chunk.is_last;
    }
    Ok(start)
}

fn separator_of(text: &str, request: &Request<'_>) -> u8 {
    // Under a lone name, `2,4` is one number and `New York` one category.
    let names = request.schema.map_or(&[][..], |schema| &schema.names);
    let first_line = text.lines().next().unwrap_or_default().trim_matches('"');
    if matches!(names, [only] if banach_models::table::same_name(only, first_line)) {
        return b'\t';
    }
    let found = separator::detect(
        text,
        request.dialect().and_then(|dialect| dialect.separator),
    );
    // Labels may hold spaces.
    let are_labels = request.wants == Wants::Targets && !text.split_whitespace().all(is_number);
    if found == WHITESPACE && are_labels {
        b'\t'
    } else {
        found
    }
}

/// Drops the empty cells where tabs were doubled to align rows that all have as many filled cells.
fn close_up_aligned(records: &mut [Record]) {
    let fullest = records.iter().map(Record::filled).max().unwrap_or(0);
    let lengths: Vec<usize> = records
        .iter()
        .filter(|row| row.filled() == fullest)
        .map(Record::len)
        .collect();
    if 10 * lengths.len() >= 8 * records.len() && lengths.iter().any(|&length| length != lengths[0])
    {
        records
            .iter_mut()
            .filter(|row| row.filled() == fullest)
            .for_each(Record::close_up);
    }
}
