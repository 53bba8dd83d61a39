//! The sparse text format of LIBSVM and SVMlight: `label [qid:n] index:value … [# comment]`.
//!
//! Indices count from 1, or from 0 if the training file uses index 0, and may come in any order.

use super::batch::{Batch, Shape, empty_column, is_continuous};
use super::chunks::{Chunk, Chunks};
use super::source::Source;
use super::{Batches, Format, Opened, Request, Wants};
use crate::error::{Error, Result};
use crate::limits::MAX_FEATURES;
use banach_models::table::Values;
use banach_models::{Warnings, excerpt};
use std::sync::atomic::{AtomicBool, Ordering};

pub(super) const FORMAT: Format = Format {
    is_text: true,
    recognises,
    open,
};

fn tokens(line: &str) -> std::str::SplitAsciiWhitespace<'_> {
    line.split_once('#')
        .map_or(line, |(data, _)| data)
        .split_ascii_whitespace()
}

/// Whether most of what follows the labels is pairs. Those that are not are then named as errors.
fn recognises(head: &[u8]) -> bool {
    let (mut pairs, mut others) = (0, 0);
    for line in String::from_utf8_lossy(head).split(['\n', '\r']).take(200) {
        for (position, token) in tokens(line).enumerate() {
            let is_pair = token.split_once(':').is_some_and(|(index, value)| {
                // A date and time, then a comma and more cells, has one colon-token at most.
                let numeric = value.parse::<f64>().is_ok() || position > 1;
                index == "qid" || (index.parse::<u128>().is_ok() && numeric)
            });
            match is_pair {
                true => pairs += 1,
                false => others += usize::from(position > 0),
            }
        }
    }
    pairs > others
}

fn open(source: Source, request: &Request<'_>, _: &mut Warnings) -> Result<Opened> {
    let (options, file) = (request.options, source.name.clone());
    let lists = [&options.targets, &options.ignored, &options.categorical];
    let names_columns = lists.iter().any(|list| !list.is_empty())
        || options.weights.is_some()
        || options.group.is_some();
    if names_columns && request.schema.is_none() {
        let reason = "so it has no columns to name: each line starts with its target";
        return Err(Error::Options(format!(
            "{file} is in LIBSVM format, {reason}"
        )));
    }
    let mut shape = Shape {
        file,
        has_lines: true,
        is_sparse: true,
        ..Shape::default()
    };
    if let Some(schema) = request.schema.filter(|_| request.wants != Wants::Targets) {
        if !schema.categories.is_empty() {
            return Err(Error::in_file(
                shape.file,
                "LIBSVM rows cannot hold the model's text columns",
            ));
        }
        shape.numbers = Some(schema.inputs);
        shape.layout.first_index = Some(schema.layout.first_index.unwrap_or(1));
    }
    if request.wants != Wants::Inputs {
        let head = String::from_utf8_lossy(&source.head);
        let labels = head
            .lines()
            .filter_map(|line| tokens(line).next()?.parse().ok());
        let is_text = request
            .schema
            .map_or_else(|| !is_continuous(labels), |schema| schema.classes.is_some());
        shape.sides.push(empty_column("label", is_text));
    }
    let parser = LineParser {
        shape: shape.clone(),
        past_the_end: AtomicBool::new(false),
    };
    Ok(Opened {
        shape,
        batches: Box::new(Libsvm {
            chunks: Chunks::new(source),
            parser,
        }),
    })
}

struct Libsvm {
    chunks: Chunks,
    parser: LineParser,
}

impl Batches for Libsvm {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Vec<Batch>> {
        let batches = self.chunks.parse_next(|chunk| self.parser.parse(&chunk))?;
        if self.parser.past_the_end.load(Ordering::Relaxed) {
            let file = &self.chunks.file;
            warnings.push(format!(
                "{file}: indices past the last one seen in training are ignored"
            ));
        }
        Ok(batches)
    }
}

struct LineParser {
    shape: Shape,
    /// Whether a feature that the model lacks has had a value.
    past_the_end: AtomicBool,
}

type Parsed<T> = std::result::Result<T, String>;

impl LineParser {
    fn parse(&self, chunk: &Chunk) -> Result<Batch> {
        let file = &self.shape.file;
        let mut batch = Batch::new(&self.shape);
        let mut entries = Vec::new();
        for (line, number) in chunk.text(file)?.lines().zip(chunk.first_line..) {
            if tokens(line).next().is_some() {
                self.parse_line(line, &mut entries, &mut batch)
                    .map_err(|cause| Error::at_line(file, number, cause))?;
                batch.end_row(number);
            }
        }
        Ok(batch)
    }

    fn parse_line(
        &self,
        line: &str,
        entries: &mut Vec<(u32, f64)>,
        batch: &mut Batch,
    ) -> Parsed<()> {
        let mut tokens = tokens(line).peekable();
        let label = tokens.next_if(|token| !token.contains(':'));
        if let Some(side) = batch.sides.first_mut() {
            push_label(
                side,
                label.ok_or("the line has no label before its first pair")?,
            )?;
        }
        entries.clear();
        for token in tokens.filter(|token| !token.starts_with("qid:")) {
            entries.push(parse_pair(token)?);
        }
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.sort_unstable_by_key(|entry| entry.0);
            if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err(format!("index {} appears twice", pair[0].0));
            }
        }
        let first = self.shape.layout.first_index.unwrap_or(0) as u32;
        for &(index, value) in entries.iter() {
            let index = index
                .checked_sub(first)
                .ok_or("index 0 appears, but the model's features count from 1")?;
            if self
                .shape
                .numbers
                .is_none_or(|features| (index as usize) < features)
            {
                batch.indices.push(index);
                batch.values.push(value);
            } else if value != 0.0 {
                self.past_the_end.store(true, Ordering::Relaxed);
            }
        }
        Ok(())
    }
}

fn push_label(side: &mut Values, label: &str) -> Parsed<()> {
    let value = label.parse::<f64>().ok();
    match (side, value) {
        _ if label.contains(',') => {
            return Err(format!(
                "the label `{}` has a comma, but a row takes one label",
                excerpt(label)
            ));
        }
        (Values::Text(text), _) => {
            text.push(Some(label).filter(|_| !value.is_some_and(f64::is_nan)))
        }
        (Values::Numbers(numbers), Some(value)) => numbers.push(value),
        (Values::Numbers(_), None) => {
            return Err(format!("the target `{}` is not a number", excerpt(label)));
        }
    }
    Ok(())
}

#[inline]
fn parse_pair(token: &str) -> Parsed<(u32, f64)> {
    let malformed = || format!("`{}` is not of the form index:number", excerpt(token));
    let colon = token.bytes().position(|byte| !byte.is_ascii_digit());
    let colon = colon
        .filter(|&at| at > 0 && token.as_bytes()[at] == b':')
        .ok_or_else(malformed)?;
    let value = token[colon + 1..].parse().map_err(|_| malformed())?;
    match token[..colon].parse::<u32>() {
        Ok(index) if index as usize <= MAX_FEATURES => Ok((index, value)),
        _ => Err(format!(
            "index {} is over the limit of {MAX_FEATURES} features; number the features without gaps",
            excerpt(&token[..colon])
        )),
    }
}
