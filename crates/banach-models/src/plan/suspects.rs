//! Columns that are probably not what the user meant to learn from.

use super::clues::{FEWEST_ROWS, Target, cells};
use crate::error::{Warnings, column_phrase, excerpt};
use crate::table::{Labels, Table, number, same_name};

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

/// Warns if the last row is a spreadsheet's summary of the others. The readers of text and workbooks
/// leave such rows out, but a data frame or a Parquet file brings them along.
pub(crate) fn warn_of_totals(table: &Table<'_>, warnings: &mut Warnings) {
    const SUMMARIES: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];
    let last = table.len().saturating_sub(1);
    for text in table.texts.values() {
        if let Some(cell) = text.get(last)
            && SUMMARIES.iter().any(|word| same_name(word, cell))
            && (0..last).all(|row| text.code(row) != text.code(last))
        {
            warnings.push(format!(
                "{}: `{cell}` looks like a summary of the other rows; if it is, delete the row",
                table.origin.place(last)
            ));
        }
    }
}

/// Warns of categories or classes that look like slips.
pub(crate) fn warn_of_labels(column: &str, labels: &Labels, warnings: &mut Warnings) {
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
    if let Some((first, second)) = labels.near_duplicates() {
        warnings.push(format!(
            "{}: `{}` and `{}` differ only in letter case or encoding, and count as different",
            column_phrase(column),
            excerpt(first),
            excerpt(second),
        ));
    }
}
