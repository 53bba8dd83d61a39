//! A column's type, from its cells. This is the one place that guesses it.

use super::date::{Stamp, duration, time_of_day};
use super::gaps::{Gaps, is_missing, is_no_value};
use super::number::{CURRENCIES, either_number, is_number};
use super::unit::{self, is_measurement, same_unit};
use banach_models::table::{ColumnType, boolean};
use banach_models::{are_readings, excerpt};
use std::collections::HashSet;

/// What one cell looks like.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sort {
    Gap,
    Number,
    Measurement,
    /// A date or a time.
    Moment,
    Word,
}

impl Sort {
    pub fn of(cell: &str, gaps: &Gaps) -> Self {
        match cell {
            _ if gaps.names(cell) => Self::Gap,
            _ if is_number(cell) => Self::Number,
            _ if is_no_value(cell) => Self::Gap,
            _ if Stamp::parse(cell).is_some() || time_of_day(cell).is_some() => Self::Moment,
            _ if is_measurement(cell) || duration(cell).is_some() => Self::Measurement,
            _ => Self::Word,
        }
    }

    pub fn is_value(self) -> bool {
        !matches!(self, Self::Gap | Self::Word)
    }
}

/// A type, and why it may surprise.
pub(crate) type Guess = (ColumnType, Option<String>);

/// The type of a column with these cells, or `None` if all are gaps. The error completes a sentence
/// that starts with the column's name.
pub(crate) fn infer(name: &str, cells: &[&str], gaps: &Gaps) -> Result<Option<Guess>, String> {
    let is_present = |cell: &&str| !is_no_value(cell) && !gaps.names(cell);
    let present: Vec<&str> = cells.iter().copied().filter(is_present).collect();
    if present.is_empty() {
        return Ok(None);
    }
    let (numbers, words): (Vec<&str>, Vec<&str>) = present.iter().partition(|cell| is_number(cell));
    // A stray word does not change the type: it is named as an error when its row is read.
    let nearly_all = |count: usize| {
        2 * count > present.len() && present.len() - count <= (present.len() / 50).max(1)
    };
    let count = |test: fn(&str) -> bool| words.iter().filter(|cell| test(cell)).count();
    let plainly = |kind| Ok(Some((kind, None)));
    if words.is_empty() {
        check_currency(&numbers)?;
        return Ok(Some(match code_among(name, &numbers) {
            Some(code) => (
                ColumnType::Text,
                Some(format!(
                    "holds codes such as `{}`, so it is read as categories",
                    excerpt(code)
                )),
            ),
            None => (ColumnType::Number, None),
        }));
    }
    // Nor do a few words among many different readings, however often they come.
    let is_value = |cell: &str| Sort::of(cell, gaps).is_value();
    if !words.iter().all(|cell| is_value(cell)) && are_readings(name, present.clone(), is_value) {
        let values = present.iter().copied().filter(|cell| is_value(cell));
        return infer(name, &Vec::from_iter(values), gaps);
    }
    let (dates, times) = (
        count(|cell| Stamp::parse(cell).is_some()),
        count(|cell| time_of_day(cell).is_some()),
    );
    if nearly_all(dates.max(times)) {
        // `10.05.09` can be both.
        let is_time = times > dates || times == dates && names_a_time(name);
        return plainly(if is_time {
            ColumnType::Time
        } else {
            ColumnType::Date
        });
    }
    if nearly_all(count(|cell| duration(cell).is_some())) {
        return plainly(ColumnType::Quantity("days".into()));
    }
    if present.iter().all(|cell| boolean(cell).is_some()) {
        return plainly(ColumnType::Text);
    }
    let with_units = count(|cell| unit::split(cell).is_some());
    if 2 * with_units >= present.len()
        && nearly_all(with_units + numbers.len())
        && let Some(unit) = unit_of(&words)?
    {
        return plainly(ColumnType::Quantity(unit.into()));
    }
    if words.len() <= numbers.len() {
        // Doors of 2, 4 and `5more`, or tickets of which most are numbers.
        let are_whole = numbers
            .iter()
            .all(|cell| cell.bytes().all(|byte| byte.is_ascii_digit()));
        let is_mixed = are_whole
            && words.len() >= (present.len() / 5).max(5)
            && (distinct(&numbers) <= 10 || distinct(&words) >= 10);
        let why = format!(
            "is read as categories because of cells such as `{}`; if those are gaps, \
                 name them with --na",
            excerpt(words[0])
        );
        return Ok(Some(if is_mixed {
            (ColumnType::Text, Some(why))
        } else {
            (ColumnType::Number, None)
        }));
    }
    if has_na_code(cells, &present) && !gaps.names("NA") {
        let why =
            "has `NA` among codes like it, so that is a category; if it is a gap, pass --na NA";
        return Ok(Some((ColumnType::Verbatim, Some(why.into()))));
    }
    plainly(ColumnType::Text)
}

fn distinct(cells: &[&str]) -> usize {
    cells.iter().collect::<HashSet<_>>().len()
}

fn has_word(name: &str, words: &[&str]) -> bool {
    let name = name.to_lowercase();
    name.split(|letter: char| !letter.is_alphabetic())
        .any(|word| words.contains(&word))
}

/// Whether a column's name says that it holds the time of day.
pub(crate) fn names_a_time(name: &str) -> bool {
    let clock = [
        "time",
        "timestamp",
        "hour",
        "clock",
        "utc",
        "zeit",
        "uhrzeit",
        "heure",
        "hora",
        "ora",
        "tijd",
        "hh",
    ];
    let spans = [
        "lap", "elapsed", "duration", "run", "total", "wait", "cycle", "finish", "travel",
    ];
    has_word(name, &clock) && !has_word(name, &spans)
}

fn mixed(a: &str, b: &str) -> String {
    format!(
        "mixes units, as in `{}` and `{}`; convert them to one, or if they are \
             categories, fit with --categorical",
        excerpt(a),
        excerpt(b)
    )
}

fn check_currency(numbers: &[&str]) -> Result<(), String> {
    let mut amounts = numbers
        .iter()
        .filter_map(|cell| Some((cell, cell.matches(CURRENCIES).next()?)));
    let first = amounts.next();
    match first.zip(amounts.find(|other| first.is_some_and(|first| first.1 != other.1))) {
        Some((first, other)) => Err(mixed(first.0, other.0)),
        None => Ok(()),
    }
}

/// The one unit of these cells, or `None` if what follows their numbers is no unit, as in `2nd`.
fn unit_of<'a>(cells: &[&'a str]) -> Result<Option<&'a str>, String> {
    let parts: Vec<_> = cells
        .iter()
        .filter_map(|&cell| Some((cell, unit::split(cell)?)))
        .collect();
    let Some(&(first, (_, unit))) = parts.first() else {
        return Ok(None);
    };
    let measured = parts.iter().filter(|part| is_measurement(part.0)).count();
    match parts.iter().find(|(_, (_, other))| !same_unit(unit, other)) {
        Some(other) if 10 * measured >= 9 * parts.len() => Err(mixed(first, other.0)),
        Some(_) => Ok(None),
        None => Ok((measured > 0 || first.contains(' ') || distinct(cells) > 10).then_some(unit)),
    }
}

/// A cell with a leading zero, if these are codes and not readings that were padded with zeros.
fn code_among<'a>(name: &str, numbers: &[&'a str]) -> Option<&'a str> {
    const FEW: usize = 20;
    let is_padded = |cell: &&str| cell.len() > 1 && cell.starts_with('0');
    let padded = numbers.iter().copied().find(is_padded)?;
    if !numbers
        .iter()
        .all(|cell| cell.bytes().all(|byte| byte.is_ascii_digit()))
    {
        return None;
    }
    let kinds = distinct(numbers);
    let greatest = numbers
        .iter()
        .filter_map(|cell| either_number(cell))
        .fold(0.0, f64::max);
    let are_scattered =
        padded.len() >= 5 && 5 * kinds <= numbers.len() && greatest > 100.0 * kinds as f64;
    let is_named = has_word(
        name,
        &[
            "zip", "zipcode", "postcode", "postal", "plz", "fips", "code",
        ],
    );
    (is_named || are_scattered || kinds <= FEW && 2 * kinds <= numbers.len()).then_some(padded)
}

/// Whether `NA` stands among regions or countries, such as `EU` and `APAC`, as the only seeming gap.
fn has_na_code(cells: &[&str], present: &[&str]) -> bool {
    const REGIONS: [&str; 16] = [
        "EU", "EMEA", "APAC", "LATAM", "AP", "AS", "AF", "SA", "OC", "ZA", "DE", "FR", "GB", "US",
        "JP", "CN",
    ];
    let is_code = |cell: &&str| {
        (2..=5).contains(&cell.len()) && cell.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    cells.contains(&"NA")
        && cells
            .iter()
            .all(|cell| ["", "NA"].contains(cell) || !is_missing(cell))
        && (present.iter().all(is_code) || present.contains(&"EU"))
        && present.iter().any(|cell| REGIONS.contains(cell))
}

/// Whether a target's first values show that it is no set of labels. Labels are kept as text, for
/// their spelling, which would be slow for a million different values.
pub(crate) fn is_continuous(values: impl Iterator<Item = f64>) -> bool {
    const SURELY_NOT_LABELS: usize = 50;
    let distinct: HashSet<u64> = values.map(f64::to_bits).collect();
    let fractional = distinct
        .iter()
        .any(|&bits| f64::from_bits(bits).fract() != 0.0);
    distinct.len()
        > if fractional {
            SURELY_NOT_LABELS
        } else {
            crate::limits::MAX_CLASSES
        }
}

/// Whether a text is what people tick a box with.
pub(crate) fn is_tick(text: &str) -> bool {
    let marks = [
        "x",
        "×",
        "✓",
        "✔",
        "✔\u{fe0f}",
        "√",
        "☑",
        "✅",
        "*",
        "•",
        "checked",
    ];
    marks.iter().any(|mark| mark.eq_ignore_ascii_case(text)) || boolean(text) == Some(true)
}
