//! Classification or regression, and the classes.

use crate::error::{Error, Result, Warnings, column_phrase, excerpt};
use crate::limits::MAX_CLASSES;
use crate::table::{Column, Dataset, Labels, TextColumn, Values, number};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// The most whole numbers that are taken for classes unasked.
const MOST_WHOLE_CLASSES: usize = 20;

/// What kind of target a model predicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// One of a few labels.
    Classify,
    /// One or more real numbers.
    Regress,
}

/// The target's classes, or `None` for regression. Unless the task is given, a target is classified
/// if it is text, has two values, or has at most 20 different whole numbers.
pub(super) fn classes(
    dataset: &Dataset<'_>,
    task: Option<Task>,
    warnings: &mut Warnings,
) -> Result<Option<Labels>> {
    let table = &dataset.table;
    let target = match (&dataset.targets[..], task) {
        ([_, _, ..], Some(Task::Classify)) => {
            return Err(Error::Refused(
                "classification takes one target column".into(),
            ));
        }
        ([target], None | Some(Task::Classify)) => target,
        _ => return Ok(None),
    };
    let name = column_phrase(&target.name);
    let Some(labels) = distinct(target) else {
        if task.is_none() {
            return Ok(None);
        }
        let cause = format!("{name} has more than the limit of {MAX_CLASSES} classes");
        return Err(table.fault(format!("{cause}; try --task regress")));
    };
    if task.is_none() {
        let whole = |numbers: &[f64]| numbers.iter().all(|number| number.fract() == 0.0);
        match (labels.numbers(), &target.values) {
            (Some([_, _]), _) => {}
            (Some(numbers), _) if numbers.len() <= MOST_WHOLE_CLASSES && whole(numbers) => {}
            (Some(_), _) => return Ok(None),
            // Regression names the word's cell.
            (None, Values::Text(text)) if has_stray_word(text) => return Ok(None),
            (None, _) => {}
        }
    }
    match labels.names() {
        [only] => Err(table.fault(format!(
            "there is one class: every row of {name} is `{}`, so there is nothing to learn",
            excerpt(only)
        ))),
        names if names.len() > MAX_CLASSES => Err(table.fault(format!(
            "{name} has {} classes, over the limit of {MAX_CLASSES}; is it the right --target?",
            names.len()
        ))),
        _ => {
            super::suspects::warn_of_labels(&target.name, &labels, warnings);
            Ok(Some(labels))
        }
    }
}

/// The distinct values, unless they are numbers and too many to be classes.
fn distinct(target: &Column) -> Option<Labels> {
    if let Values::Numbers(numbers) = &target.values {
        let mut seen = HashSet::new();
        if numbers
            .iter()
            .any(|x| x.is_infinite() || seen.insert(x.to_bits()) && seen.len() > MAX_CLASSES)
        {
            return None;
        }
    }
    Some(Labels::new(target.values.to_text().levels()))
}

/// Whether the column is numbers but for a slip, as opposed to labels of which some are numbers.
fn has_stray_word(text: &TextColumn) -> bool {
    let is_word: Vec<bool> = text
        .levels()
        .iter()
        .map(|level| number(level).is_none())
        .collect();
    let words = (0..text.len())
        .filter(|&row| text.code(row).is_some_and(|at| is_word[at]))
        .count();
    let numeric_levels = is_word.iter().filter(|&&word| !word).count();
    2 * words < text.len()
        && (numeric_levels > MOST_WHOLE_CLASSES || words <= (text.len() / 100).max(1))
}
