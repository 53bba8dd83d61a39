//! Data files. Each format yields batches of rows, which become tables here.

mod arff;
mod array;
mod batch;
mod body;
mod cells;
mod chunks;
mod columns;
mod compression;
#[cfg(any(feature = "parquet", feature = "excel"))]
mod contained;
mod delimited;
mod foreign;
mod gather;
mod idx;
mod libsvm;
mod matching;
mod npy;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod plan;
mod settle;
mod source;
mod streamed;
#[cfg(feature = "excel")]
mod workbook;

pub use gather::{Part, Tables};
pub use options::ReadOptions;
pub use streamed::{Ready, Streamed};

use crate::error::{Error, Result};
use banach_models::Warnings;
use banach_models::table::{Column, Dataset, Dialect, Schema, Table, Values};
use batch::{Batch, Role, Shape};
use body::Body;
use source::Source;
use std::io::Read;
use std::path::Path;

/// Every format, in the order in which each is offered a file. Delimited text takes whatever is left.
const FORMATS: &[Format] = &[
    idx::FORMAT,
    npy::FORMAT,
    PARQUET,
    WORKBOOK,
    arff::FORMAT,
    foreign::FORMAT,
    libsvm::FORMAT,
    delimited::FORMAT,
];

const PARQUET: Format = Format {
    is_text: false,
    // The first page's header follows, where text would have a letter or a separator.
    recognises: |head, _| {
        matches!(
            head,
            [b'P', b'A', b'R', b'1', 0..=8 | 0x0e..=0x1f | 0x80.., ..]
        )
    },
    #[cfg(feature = "parquet")]
    open: parquet::open,
    #[cfg(not(feature = "parquet"))]
    open: |source, _, _| {
        Err(Error::in_file(
            source.name,
            "Parquet needs banach-io's feature `parquet`",
        ))
    },
};

const WORKBOOK: Format = Format {
    is_text: false,
    recognises: |head, _| head.starts_with(b"PK\x03\x04") || head.starts_with(b"\xd0\xcf\x11\xe0"),
    #[cfg(feature = "excel")]
    open: workbook::open,
    #[cfg(not(feature = "excel"))]
    open: |source, _, _| {
        Err(Error::in_file(
            source.name,
            "this is a zip archive or a workbook, which needs banach-io's feature `excel`",
        ))
    },
};

/// A file format. It is known by its contents, never by its name. To `open` a file:
///
/// - A table whose types must be guessed is handed to `delimited::open` as text, as `workbook` does.
/// - One that declares them gives its names to `Plan::new` and its types to `Plan::type_columns`.
///   `Plan::lay_out` returns the `Cells` that store its rows in batches, as in `arff`.
/// - A matrix of numbers is an `array::Array`, as in `idx`.
struct Format {
    /// Whether it is text, which is decoded to UTF-8 first. Such formats come last.
    is_text: bool,
    /// Whether a file that starts with these bytes is of this format.
    recognises: fn(&[u8], &Request<'_>) -> bool,
    open: fn(Source, &Request<'_>, &mut Warnings) -> Result<Opened>,
}

/// A file whose top has been read.
struct Opened {
    shape: Shape,
    batches: Box<dyn Batches>,
}

trait Batches: Send {
    /// The next few megabytes of rows, in order, or nothing at the end.
    fn next(&mut self, warnings: &mut Warnings) -> Result<Vec<Batch>>;
}

/// What a file is read for.
#[derive(Clone, Copy)]
struct Request<'a> {
    options: &'a ReadOptions,
    /// The model whose columns to find. Without one, the file defines the columns.
    schema: Option<&'a Schema>,
    wants: Wants,
}

impl<'a> Request<'a> {
    /// How the model's training file spelt things.
    fn dialect(&self) -> Option<&'a Dialect> {
        self.schema.map(|schema| &schema.layout.dialect)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Wants {
    Inputs,
    Targets,
    Both,
}

/// A data file that is open, and has yet to be read in one of four ways.
pub struct DataFile {
    source: Source,
    options: ReadOptions,
}

impl DataFile {
    /// Opens a file, or standard input for `-`. It may be compressed.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Ok(Self {
            source: Source::open(path.as_ref())?,
            options: options.clone(),
        })
    }

    /// Opens any stream, under a name for messages.
    pub fn from_reader(
        name: impl Into<String>,
        reader: impl Read + Send + 'static,
        options: &ReadOptions,
    ) -> Result<Self> {
        Ok(Self {
            source: Source::new(name.into(), Box::new(reader))?,
            options: options.clone(),
        })
    }

    /// Reads rows to train on, on all cores.
    pub fn read(self, warnings: &mut Warnings) -> Result<Dataset<'static>> {
        self.read_dataset(None, warnings)
    }

    /// Reads rows to score a model on. The model's columns are found by name, or else by position.
    pub fn read_for(self, schema: &Schema, warnings: &mut Warnings) -> Result<Dataset<'static>> {
        self.read_dataset(Some(schema), warnings)
    }

    /// Starts to read a model's inputs, a few megabytes at a time. The file needs no target.
    pub fn stream_for(self, schema: &Schema, warnings: &mut Warnings) -> Result<Tables> {
        let request = Request {
            options: &self.options,
            schema: Some(schema),
            wants: Wants::Inputs,
        };
        Ok(Tables::new(open(self.source, &request, warnings)?))
    }

    fn read_dataset(
        self,
        schema: Option<&Schema>,
        warnings: &mut Warnings,
    ) -> Result<Dataset<'static>> {
        let options = &self.options;
        let labels = options
            .labels
            .as_deref()
            .map(|path| read_labels(path, schema, warnings))
            .transpose()?;
        let wants = if labels.is_some() {
            Wants::Inputs
        } else {
            Wants::Both
        };
        let request = Request {
            options,
            schema,
            wants,
        };
        dataset(read_table(self.source, &request, warnings)?, labels)
    }
}

/// The inputs, and the other columns.
type Columns = (Table<'static>, Vec<(Role, Column)>);

fn dataset((table, others): Columns, labels: Option<Vec<Column>>) -> Result<Dataset<'static>> {
    let (mut targets, mut weights, mut group) = (Vec::new(), None, None);
    for (role, column) in others {
        let is_even = || matches!(column.values(), Values::Numbers(all) if all.iter().all(|&weight| weight == 1.0));
        match role {
            Role::Target => targets.push(column),
            Role::OwnWeights if is_even() => {}
            Role::Weights | Role::OwnWeights => weights = Some(column),
            Role::Group => group = Some(column),
            _ => {}
        }
    }
    let mut dataset = Dataset::new(table, labels.unwrap_or(targets))?;
    if let Some(weights) = weights {
        dataset = dataset.with_weights(weights)?;
    }
    Ok(match group {
        Some(group) => dataset.with_groups(group)?,
        None => dataset,
    })
}

fn read_table(source: Source, request: &Request<'_>, warnings: &mut Warnings) -> Result<Columns> {
    match read_whole(source, request, None, warnings)? {
        (Body::Memory(rows), shape) => rows.into_table(&shape),
        (Body::Disk(_), _) => unreachable!("only a limit on memory sends rows to disk"),
    }
}

fn read_whole(
    source: Source,
    request: &Request<'_>,
    memory: Option<usize>,
    warnings: &mut Warnings,
) -> Result<(Body, Shape)> {
    let size = source.size.clone();
    let mut opened = open(source, request, warnings)?;
    let mut body = opened.read_all(&size, memory, warnings)?;
    settle::drop_sums(&mut body, &opened.shape, warnings)?;
    if request.schema.is_none() {
        settle::settle(&mut body, &mut opened.shape, warnings)?;
    }
    Ok((body, opened.shape))
}

fn open(mut source: Source, request: &Request<'_>, warnings: &mut Warnings) -> Result<Opened> {
    let mut decoded = false;
    for format in FORMATS {
        if format.is_text && !std::mem::replace(&mut decoded, true) {
            let remembered = request
                .dialect()
                .and_then(|dialect| dialect.encoding.as_deref());
            source = source.decoded(request.options.encoding.as_deref(), remembered)?;
        }
        if (format.recognises)(&source.head, request) {
            return (format.open)(source, request, warnings);
        }
    }
    let cause = "this is no data of a known format: it holds zero bytes, which text \
         does only in UTF-16; for that, pass --encoding utf-16le";
    Err(Error::in_file(source.name, cause))
}

/// Reads a file that holds only labels or values, such as a model's predictions.
pub fn read_labels(
    path: &Path,
    schema: Option<&Schema>,
    warnings: &mut Warnings,
) -> Result<Vec<Column>> {
    let request = Request {
        options: &ReadOptions::default(),
        schema,
        wants: Wants::Targets,
    };
    let (_, columns) = read_table(Source::open(path)?, &request, warnings)?;
    let targets = columns
        .into_iter()
        .filter(|column| column.0 == Role::Target);
    Ok(targets.map(|column| column.1).collect())
}

fn no_rows(file: &str) -> Error {
    Error::in_file(file, "there are no rows of data")
}
