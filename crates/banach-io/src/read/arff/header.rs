//! The declarations of an ARFF file.

use super::tokens::{self, Splitting, Token};
use crate::read::cells::date::{DAY_SECONDS, Stamp, days_of};
use banach_models::excerpt;
use jiff::fmt::strtime::BrokenDownTime;
use std::collections::HashSet;

pub(super) enum Attribute {
    Numeric,
    /// Its values, and the first, which a sparse row leaves out.
    Nominal(HashSet<String>, String),
    String,
    /// Its format, in the notation of `strptime`.
    Date(String),
}

#[derive(Default)]
pub(super) struct Header {
    pub names: Vec<String>,
    pub attributes: Vec<Attribute>,
    /// The targets, which KEEL's files name.
    pub outputs: Vec<String>,
    /// A declaration whose braces are still open.
    unfinished: String,
}

impl Header {
    /// Takes in a line, and returns whether the rows follow it.
    pub fn read_line(&mut self, line: &str) -> Result<bool, String> {
        let line = line.trim_matches(|letter: char| letter <= ' ');
        if line.is_empty() || line.starts_with('%') {
            return Ok(false);
        }
        if !self.unfinished.is_empty() {
            if line.starts_with('@') {
                return Err("the braces of the attribute above are never closed".into());
            }
            self.unfinished.extend([" ", line]);
            if line.contains('}') {
                let whole = std::mem::take(&mut self.unfinished);
                self.declare(&whole)?;
            }
            return Ok(false);
        }
        let end = line.find(|letter: char| letter != '@' && !letter.is_ascii_alphabetic());
        let (keyword, rest) = line.split_at(end.unwrap_or(line.len()));
        match &*keyword.to_ascii_lowercase() {
            "@data" => return Ok(true),
            "@relation" | "@inputs" | "@input" => {}
            "@outputs" | "@output" => {
                self.outputs = rest.split(',').map(|name| name.trim().into()).collect()
            }
            "@attribute" => self.declare(rest.trim_start())?,
            _ => {
                return Err(format!(
                    "`{}` is neither @attribute nor @data",
                    excerpt(line)
                ));
            }
        }
        Ok(false)
    }

    fn declare(&mut self, declaration: &str) -> Result<(), String> {
        let (name, kind) = match declaration.as_bytes() {
            [b'\'' | b'"', ..] => tokens::quoted(declaration)?,
            _ => {
                // A name with spaces should be quoted, but its type shows where it ends.
                let mut ends = declaration
                    .match_indices([' ', '\t', '{'])
                    .map(|(at, _)| at)
                    .take(32);
                let first = ends.clone().next().unwrap_or(declaration.len());
                let end = ends.find(|&at| at > 0 && type_word(&declaration[at..]).is_some());
                let (name, kind) = declaration.split_at(end.unwrap_or(first));
                (name.into(), kind)
            }
        };
        let (kind, mut words) = (kind.trim_start(), Vec::new());
        let attribute = match type_word(kind) {
            Some("{") if !kind.contains('}') => {
                self.unfinished = declaration.into();
                return Ok(());
            }
            Some("{") => nominal(kind)?,
            Some("string") => Attribute::String,
            Some("date") => {
                tokens::split(kind, Splitting::Anywhere, &mut words)?;
                let pattern: Vec<_> = words.iter().skip(1).filter_map(Token::text).collect();
                Attribute::Date(strptime_format(&pattern.join(" ")))
            }
            Some("relational") => {
                return Err(format!(
                    "attribute `{}` is relational, and a table has one value a cell; flatten \
                     it first",
                    excerpt(&name)
                ));
            }
            Some(_) => Attribute::Numeric,
            None => {
                return Err(format!(
                    "attribute `{}` is not numeric, string, date or a list in braces",
                    excerpt(&name)
                ));
            }
        };
        self.names.push(name.into());
        self.attributes.push(attribute);
        Ok(())
    }
}

/// The type that a text starts with.
fn type_word(text: &str) -> Option<&'static str> {
    let text = text.trim_start();
    let word = text
        .split(|letter: char| !letter.is_ascii_alphabetic())
        .next()?;
    let known = ["numeric", "real", "integer", "string", "date", "relational"];
    known
        .into_iter()
        .find(|known| known.eq_ignore_ascii_case(word))
        .or(text.starts_with('{').then_some("{"))
}

/// The values between braces, split in either way that a row may be.
fn nominal(list: &str) -> Result<Attribute, &'static str> {
    let (mut values, mut first, mut words) = (HashSet::new(), None, Vec::new());
    for splitting in [Splitting::Anywhere, Splitting::AtCommas] {
        if tokens::split(list, splitting, &mut words).is_ok() && words.contains(&Token::Close) {
            let inside = || words[1..].iter().map_while(Token::text).map(String::from);
            first = first.or_else(|| Some(inside().next().unwrap_or_default()));
            values.extend(inside());
        }
    }
    Ok(Attribute::Nominal(
        values,
        first.ok_or("a brace or quote is never closed")?,
    ))
}

/// Translates a pattern of Java's `SimpleDateFormat`.
fn strptime_format(mut pattern: &str) -> String {
    let mut format = String::new();
    let mut is_literal = false;
    while let Some(letter) = pattern.chars().next() {
        let is_field = letter.is_ascii_alphabetic() && !is_literal;
        let length = if is_field {
            pattern.len() - pattern.trim_start_matches(letter).len()
        } else {
            letter.len_utf8()
        };
        let (run, rest) = pattern.split_at(length);
        is_literal ^= letter == '\'';
        format += match (letter, length) {
            ('\'', _) => "",
            ('%', _) => "%%",
            _ if !is_field => run,
            ('y' | 'Y', 2) => "%y",
            ('y' | 'Y', _) => "%Y",
            ('M', 1 | 2) => "%m",
            ('M', 3) => "%b",
            ('M', _) => "%B",
            ('d', _) => "%d",
            ('D', _) => "%j",
            ('H', _) => "%H",
            ('k', _) => "%k",
            ('h', _) if pattern.contains('a') => "%I",
            ('h', _) => "%H",
            ('m', _) => "%M",
            ('s', _) => "%S",
            ('S', _) => "%f",
            ('a', _) => "%p",
            ('E', 1..=3) => "%a",
            ('E', _) => "%A",
            ('X', 3) => "%:z",
            ('Z' | 'X' | 'z', _) => "%z",
            _ => run,
        };
        pattern = rest;
    }
    format
}

/// Days since 1970 of a date in this format, or in a spelling that needs none. As in Java, the
/// fields that a format lacks are those of the start of 1970.
pub(super) fn days(format: &str, cell: &str) -> Option<f64> {
    // The hour `k` runs from 1 to 24, which is the start of its day.
    let from_zero = || {
        format
            .contains("%k")
            .then(|| cell.replacen("24:", "00:", 1))
    };
    let parse = |cell: &str| BrokenDownTime::parse(format, cell).ok();
    let Some(parts) = parse(cell).or_else(|| parse(&from_zero()?)) else {
        return Stamp::parse(cell)?.days(None);
    };
    let year = match parts.year() {
        // Java's century of two digits ends 20 years ahead. This one is fixed, at 1946 to 2045.
        Some(year @ 2046..) if format.contains("%y") => year - 100,
        year => year.unwrap_or(1970),
    };
    let date = jiff::civil::Date::new(year, parts.month().unwrap_or(1), parts.day().unwrap_or(1))
        .and_then(|date| {
            parts
                .day_of_year()
                .map_or(Ok(date), |day| date.with().day_of_year(day).build())
        });
    let time = parts
        .to_time()
        .ok()?
        .duration_since(jiff::civil::Time::midnight());
    let offset = parts.offset().map_or(0, |offset| offset.seconds());
    Some(days_of(date.ok()?) + (time.as_secs_f64() - f64::from(offset)) / DAY_SECONDS)
}
