//! Columns and rows that are probably not what the user meant to learn from.

use std::collections::HashSet;

use super::clues::{FEWEST_ROWS, Target, cells, has_word};
use crate::error::{Error, Result, Warnings, column_phrase, excerpt};
use crate::table::{Dataset, Labels, Table, TextColumn, Values, number};

/// The columns that alone all but give the target away: in their order, a row's target is its
/// neighbour's. If most do, the problem is just an easy one.
pub(super) fn giveaways(table: &Table<'_>, target: &Target) -> Vec<usize> {
    const ROWS: std::ops::RangeInclusive<usize> = 50..=500;
    const MOST_COLUMNS: usize = 200;
    /// The share of a constant's error that such a column leaves.
    const LEFT: f64 = 0.02;
    if table.len() < *ROWS.start() || !(2..=MOST_COLUMNS).contains(&table.columns()) {
        return Vec::new();
    }
    // Shuffled, so that rows with equal cells are not neighbours for being so in the file.
    let mut rng = fastrand::Rng::with_seed(0);
    let mut rows = rng.choose_multiple(0..table.len(), table.len().min(*ROWS.end()));
    rng.shuffle(&mut rows);
    let mut levels = Vec::from_iter(rows.iter().map(|&row| target.values[row].to_bits()));
    levels.sort_unstable();
    levels.dedup();
    // Even a perfect column has a step from each class to the next.
    let due = if target.is_class { levels.len() - 1 } else { 0 } as f64;
    let by_chance = target.scatter(&rows) * rows.len() as f64;
    let gives_away = |&column: &usize| {
        let cell = cells(table, column);
        let mut sorted = Vec::from_iter(rows.iter().map(|&row| (cell(row), row)));
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let step = |pair: &[(f64, usize)]| target.apart(pair[0].1, pair[1].1);
        if table.text(column).is_none() {
            return sorted.windows(2).map(step).sum::<f64>() - due < LEFT * by_chance;
        }
        let pairs = Vec::from_iter(
            sorted
                .windows(2)
                .filter(|pair| pair[0].0 == pair[1].0)
                .map(step),
        );
        let share = pairs.len() as f64 / rows.len() as f64;
        share > 0.5 && pairs.iter().sum::<f64>() < LEFT * share * by_chance
    };
    let found = Vec::from_iter((0..table.columns()).filter(gives_away));
    let is_telling = by_chance > 10.0 * due && 2 * found.len() <= table.columns();
    if is_telling { found } else { Vec::new() }
}

/// Whether a text, in lower case, labels a row that sums up the others.
pub fn is_summary_label(label: &str) -> bool {
    const LABELS: &str = "total,totals,grand total,overall total,subtotal,sum,average,averages,\
        avg,mean,summe,gesamt,totale,totaal,итого,合计";
    LABELS.split(',').any(|known| known == label)
}

/// The rows above any that sum them up, which a data frame may bring along from a spreadsheet.
pub(crate) fn without_totals<'a>(rows: Dataset<'a>, warnings: &mut Warnings) -> Dataset<'a> {
    let table = &rows.table;
    if table.numbers.is_sparse() || table.numbers.features() == 0 {
        return rows;
    }
    let is_summary = |&row: &usize| is_labelled_summary(table, row) || holds_sums(&rows, row);
    let Some(first) = (2..table.len()).rev().take_while(is_summary).last() else {
        return rows;
    };
    let place = table.origin.place(first);
    warnings.push(format!(
        "{place}: skipped this and any later row, as a summary of those above"
    ));
    rows.select(&Vec::from_iter(0..first))
}

/// Whether a row has a summary's label, and no category of the rows above.
fn is_labelled_summary(table: &Table<'_>, row: usize) -> bool {
    let is_label = |cell: &str| {
        let label = cell.split(['(', ':']).next().unwrap_or_default();
        is_summary_label(&label.trim().to_lowercase())
    };
    let is_new = |text: &TextColumn| {
        text.get(row).is_none_or(str::is_empty)
            || (0..row).all(|above| text.code(above) != text.code(row))
    };
    let texts = || table.texts.values();
    texts().filter_map(|text| text.get(row)).any(is_label) && texts().all(is_new)
}

/// Whether most of a row's numbers, and two at least, are the sums of those above, but for rounding.
fn holds_sums(rows: &Dataset<'_>, row: usize) -> bool {
    let (numbers, mut columns, mut sums) = (&rows.table.numbers, 0, 0);
    let mut look = |cell: &dyn Fn(usize) -> f64| {
        let (total, mut sum) = (cell(row), 0.0);
        let mut addends = (0..row).map(cell).filter(|value| !value.is_nan());
        let are_less = addends.all(|value| {
            sum += value;
            // In a series that doubles, each row is about the sum of those above.
            2.0 * value.abs() < total.abs()
        });
        columns += usize::from(!total.is_nan());
        sums += usize::from(are_less && (sum - total).abs() < 1e-3 * total.abs());
    };
    for column in 0..numbers.features() {
        look(&|row| numbers.values()[row * numbers.features() + column]);
    }
    for target in &rows.targets {
        if let Values::Numbers(values) = &target.values {
            look(&|row| values[row]);
        }
    }
    row >= 5 && sums >= 2 && 2 * sums > columns
}

/// Whether the cells of a column are many different readings, but for a few words such as
/// `not measured`. Categories would lose their order. Codes have none to lose.
pub fn are_readings<'a>(
    name: &str,
    cells: impl IntoIterator<Item = &'a str>,
    is_value: impl Fn(&str) -> bool,
) -> bool {
    const CODES: [&str; 10] = [
        "zip", "zipcode", "postcode", "postal", "plz", "fips", "code", "id", "part", "sku",
    ];
    let distinct: HashSet<&str> = cells.into_iter().collect();
    let (values, words): (Vec<&str>, Vec<&str>) = distinct.iter().partition(|cell| is_value(cell));
    if values.len() <= 10 || words.len() >= 10 || 5 * words.len() > values.len() {
        return false;
    }
    let is_digits = |cell: &&str| cell.bytes().all(|byte| byte.is_ascii_digit());
    let is_padded = |cell: &&str| cell.len() > 1 && cell.starts_with('0');
    let are_codes = words.is_empty()
        || values.len() <= 20
        || values.iter().any(is_padded)
        || (values.iter()).all(|cell| cell.len() == values[0].len().max(5))
        || has_word(name, &CODES);
    !(are_codes && values.iter().all(is_digits))
}

/// Refuses an input of text that holds numbers.
pub(super) fn check_text(name: &str, levels: &[String]) -> Result<()> {
    let is_number =
        |cell: &str| number(cell.replace([',', '$', '€', '£', '%'], "").trim()).is_some();
    if !are_readings(name, levels.iter().map(String::as_str), is_number) {
        return Ok(());
    }
    let word = levels.iter().find(|level| !is_number(level));
    let word = word.map_or_else(String::new, |own| format!(", beside `{}`", excerpt(own)));
    let fault = format!("{} holds numbers as text{word}", column_phrase(name));
    Err(Error::Data(fault).advise("read them as numbers with {na}, or as categories with {keep}"))
}

/// Warns of categories or classes of which many are numbers.
pub(super) fn warn_of_numbers(column: &str, labels: &Labels, warnings: &mut Warnings) {
    let (numbers, words): (Vec<_>, Vec<_>) = labels
        .names()
        .iter()
        .partition(|label| number(label).is_some());
    if let Some(word) = words.first().filter(|_| numbers.len() >= FEWEST_ROWS) {
        warnings.push(format!(
            "{} has {} different numbers, but is read as text because of cells such as `{}`",
            column_phrase(column),
            numbers.len(),
            excerpt(word),
        ));
    }
}
