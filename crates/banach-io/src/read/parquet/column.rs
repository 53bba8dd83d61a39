//! The cells of one Parquet column, by its logical type.

use super::pages::{Pages, Shared};
use crate::read::array::from_half;
use crate::read::cells::date::{DAY_SECONDS, spell_date, spell_time};
use banach_models::table::ColumnType;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::RowGroupMetaData;
use parquet::schema::types::ColumnDescriptor;
use std::borrow::Cow;

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Gap,
    Boolean(bool),
    Integer(i128),
    Number(f64),
    /// Days since 1970.
    Date(f64),
    /// A fraction of a day.
    Time(f64),
    Text(&'a [u8]),
    Uuid(&'a [u8]),
}

impl<'a> Cell<'a> {
    /// The cell as a CSV file would have it.
    pub fn spelt(self) -> Cow<'a, str> {
        match self {
            Self::Gap => "".into(),
            Self::Boolean(truth) => if truth { "true" } else { "false" }.into(),
            Self::Integer(number) => number.to_string().into(),
            Self::Number(number) if number.is_nan() => "".into(),
            Self::Number(number) => number.to_string().into(),
            Self::Date(days) => spell_date(days).into(),
            Self::Time(days) => spell_time(days).into(),
            Self::Text(bytes) => String::from_utf8_lossy(bytes),
            Self::Uuid(bytes) => {
                let digits = |(at, byte)| {
                    format!(
                        "{}{byte:02x}",
                        if [4, 6, 8, 10].contains(&at) { "-" } else { "" }
                    )
                };
                bytes
                    .iter()
                    .enumerate()
                    .map(digits)
                    .collect::<String>()
                    .into()
            }
        }
    }
}

/// What a column's stored values stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Plain,
    Unsigned,
    Half,
    /// With so many digits after the point.
    Decimal(i32),
    /// With so many ticks a day.
    Date(i64),
    Time(i64),
    Duration(i64),
    /// Months, days and milliseconds.
    Interval,
    /// A whole number that names a category.
    Code,
    Uuid,
}

impl Meaning {
    pub fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType::*;
        let ticks = |unit: TimeUnit| match unit {
            TimeUnit::MILLIS => 86_400_000,
            TimeUnit::MICROS => 86_400_000_000,
            TimeUnit::NANOS => 86_400_000_000_000,
        };
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(time)), _) => Self::Date(ticks(time.unit)),
            (Some(LogicalType::Time(time)), _) => Self::Time(ticks(time.unit)),
            (Some(LogicalType::Float16), _) => Self::Half,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, DATE) => Self::Date(1),
            (_, TIMESTAMP_MILLIS) => Self::Date(ticks(TimeUnit::MILLIS)),
            (_, TIMESTAMP_MICROS) => Self::Date(ticks(TimeUnit::MICROS)),
            (_, TIME_MILLIS) => Self::Time(ticks(TimeUnit::MILLIS)),
            (_, TIME_MICROS) => Self::Time(ticks(TimeUnit::MICROS)),
            (_, DECIMAL) => Self::Decimal(column.type_scale()),
            (_, INTERVAL) => Self::Interval,
            (_, UINT_32 | UINT_64) => Self::Unsigned,
            _ => Self::Plain,
        }
    }

    pub fn column_type(self, stored: Type) -> ColumnType {
        match (self, stored) {
            (Self::Date(_), _) | (_, Type::INT96) => ColumnType::Date,
            (Self::Time(_), _) => ColumnType::Time,
            (Self::Duration(_) | Self::Interval, _) => ColumnType::Quantity("days".into()),
            (Self::Code, _) => ColumnType::Verbatim,
            (
                Self::Plain | Self::Uuid,
                Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY | Type::BOOLEAN,
            ) => ColumnType::Verbatim,
            _ => ColumnType::Number,
        }
    }

    #[inline]
    fn integer<'a>(self, signed: i64, unsigned: u64) -> Cell<'a> {
        // Seconds first, so that a time has the same bits as when it is read from text.
        let days = |ticks: i64| {
            let seconds = signed.rem_euclid(ticks) as f64 / (ticks as f64 / DAY_SECONDS);
            signed.div_euclid(ticks) as f64 + seconds / DAY_SECONDS
        };
        match self {
            Self::Unsigned => Cell::Integer(unsigned.into()),
            Self::Decimal(scale) => decimal(signed.into(), scale),
            // DuckDB's infinite dates and NumPy's NaT are the ends of their types.
            Self::Date(1) if signed.unsigned_abs() >= i32::MAX as u64 => Cell::Gap,
            Self::Date(_) | Self::Time(_) | Self::Duration(_)
                if signed.unsigned_abs() >= i64::MAX as u64 =>
            {
                Cell::Gap
            }
            Self::Duration(ticks) => Cell::Number(days(ticks)),
            Self::Date(ticks) => Cell::Date(days(ticks)),
            Self::Time(ticks) => Cell::Time(days(ticks)),
            _ => Cell::Integer(signed.into()),
        }
    }

    #[inline]
    fn bytes(self, bytes: &[u8]) -> Cell<'_> {
        match (self, bytes) {
            (Self::Half, &[low, high]) => Cell::Number(from_half(u16::from_le_bytes([low, high]))),
            (Self::Decimal(scale), [first, rest @ ..]) => {
                let leading = *first as i8;
                let exact = rest.iter().try_fold(i128::from(leading), |number, &byte| {
                    Some(number.checked_mul(256)? + i128::from(byte))
                });
                let rounded = || {
                    let digits = rest.iter().fold(f64::from(leading), |number, &byte| {
                        256.0 * number + f64::from(byte)
                    });
                    Cell::Number(digits / 10_f64.powi(scale))
                };
                exact.map_or_else(rounded, |digits| decimal(digits, scale))
            }
            (Self::Interval, _) => {
                /// A twelfth of the calendar's mean year.
                const MONTH_DAYS: f64 = 30.436_875;
                let parts = bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&part| f64::from(u32::from_le_bytes(part)));
                let per_day = [1.0 / MONTH_DAYS, 1.0, 1e3 * DAY_SECONDS];
                Cell::Number(
                    parts
                        .zip(per_day)
                        .map(|(part, per_day)| part / per_day)
                        .sum(),
                )
            }
            (Self::Uuid, _) => Cell::Uuid(bytes),
            _ => Cell::Text(bytes),
        }
    }
}

fn decimal<'a>(digits: i128, scale: i32) -> Cell<'a> {
    match scale {
        0 => Cell::Integer(digits),
        // Both numbers are exact, so their quotient is the one that text would give.
        1..=22 if digits.unsigned_abs() >> f64::MANTISSA_DIGITS == 0 => {
            Cell::Number(digits as f64 / 10_f64.powi(scale))
        }
        _ => Cell::Number(format!("{digits}e-{scale}").parse().unwrap_or(f64::NAN)),
    }
}

/// A column within one group of rows.
pub(super) struct Decoder {
    reader: ColumnReader,
    meaning: Meaning,
    /// The level of definition of a cell that is present.
    present: i16,
}

impl Decoder {
    pub fn new(
        file: &Shared,
        group: &RowGroupMetaData,
        column: usize,
        meaning: Meaning,
    ) -> Result<Self> {
        let chunk = group.column(column);
        let pages = Pages::new(file, chunk, group.num_rows().try_into()?)?;
        Ok(Self {
            reader: get_column_reader(chunk.column_descr_ptr(), Box::new(pages)),
            meaning,
            present: chunk.column_descr().max_def_level(),
        })
    }

    /// Shows each of the next cells to `visit`.
    pub fn read(&mut self, rows: usize, mut visit: impl FnMut(Cell<'_>)) -> Result<()> {
        /// The Julian day of 1 January 1970.
        const EPOCH: f64 = 2_440_588.0;
        let (meaning, wanted, visit) = (self.meaning, (rows, self.present), &mut visit);
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => {
                each(reader, wanted, visit, |&x| Cell::Boolean(x))
            }
            ColumnReader::Int32ColumnReader(reader) => each(reader, wanted, visit, |&x| {
                meaning.integer(x.into(), (x as u32).into())
            }),
            ColumnReader::Int64ColumnReader(reader) => {
                each(reader, wanted, visit, |&x| meaning.integer(x, x as u64))
            }
            ColumnReader::FloatColumnReader(reader) => {
                each(reader, wanted, visit, |&x| Cell::Number(x.into()))
            }
            ColumnReader::DoubleColumnReader(reader) => {
                each(reader, wanted, visit, |&x| Cell::Number(x))
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                each(reader, wanted, visit, |x| meaning.bytes(x.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                each(reader, wanted, visit, |x| meaning.bytes(x.data()))
            }
            ColumnReader::Int96ColumnReader(reader) => each(reader, wanted, visit, |x| {
                let nanoseconds = u64::from(x.data()[1]) << 32 | u64::from(x.data()[0]);
                Cell::Date(f64::from(x.data()[2]) - EPOCH + nanoseconds as f64 / 1e9 / DAY_SECONDS)
            }),
        }
    }
}

fn each<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    (rows, present): (usize, i16),
    visit: &mut impl FnMut(Cell<'_>),
    cell: impl Fn(&T::T) -> Cell<'_>,
) -> Result<()> {
    // A few at a time stay in cache, and hold few pages of text in memory.
    const STEP: usize = 2048;
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    for done in (0..rows).step_by(STEP) {
        let wanted = STEP.min(rows - done);
        levels.clear();
        values.clear();
        if reader
            .read_records(wanted, Some(&mut levels), None, &mut values)?
            .0
            < wanted
        {
            return Err(ParquetError::General(
                "a column has fewer cells than there are rows".into(),
            ));
        }
        let mut values = values.iter();
        for row in 0..wanted {
            let is_present = levels.get(row).is_none_or(|&level| level == present);
            visit(
                is_present
                    .then(|| values.next())
                    .flatten()
                    .map_or(Cell::Gap, &cell),
            );
        }
    }
    Ok(())
}
