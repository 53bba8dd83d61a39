//! Files that are taken for data by mistake. Each is refused by name, before text could misread it.

use super::Format;
use crate::error::Error;
use crate::model_file;

pub(super) const FORMAT: Format = Format {
    is_text: true,
    recognises: |head, request| request.options.separator.is_none() && kind(head).is_some(),
    open: |source, _, _| {
        let kind = kind(&source.head).unwrap_or_default();
        let cause = format!(
            "this is {kind}, and not CSV, Parquet or another format of data that Banach reads"
        );
        Err(Error::in_file(source.name, cause))
    },
};

fn kind(head: &[u8]) -> Option<&'static str> {
    let letters = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    let start = Vec::from_iter(letters.take(16).map(u8::to_ascii_lowercase));
    let starts = |openings: &[&str]| openings.iter().any(|own| start.starts_with(own.as_bytes()));
    // A logger may write one line of JSON above a table.
    let goes_on_as_json = || {
        let lines = head.split(|&byte| byte == b'\n').take(5);
        (lines.filter_map(|line| line.trim_ascii().first())).all(|first| b"{}[]\"".contains(first))
    };
    Some(match head {
        _ if head.starts_with(model_file::MAGIC) => "a model",
        _ if starts(&["{\"", "[{"]) && goes_on_as_json() => "JSON",
        _ if starts(&["<?xml", "<!doctype", "<html", "<table"]) => "XML or HTML",
        _ if head.starts_with(b"ARROW1\0") => "an Arrow or Feather file",
        _ if head.get(257..262) == Some(b"ustar") && head.contains(&0) => "a tar archive",
        _ => return None,
    })
}
