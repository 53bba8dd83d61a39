//! Classification or regression, and the classes.

use crate::error::{Error, Result, Warnings, column_phrase, excerpt};
use crate::limits::MAX_CLASSES;
use crate::table::{
    Column, ColumnType, Dataset, Labels, MOST_WHOLE_CLASSES, TextColumn, Values, are_codes, number,
    respellings,
};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use strum::{IntoStaticStr, VariantArray};

/// What kind of target a model predicts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Task {
    /// One of a few labels.
    Classify,
    /// One or more real numbers.
    Regress,
}

/// The target's classes, or `None` for regression. Unless the task is given, a target is classified
/// if it is text, was declared categories, has two values, or is whole numbers that are codes.
pub(crate) fn classes(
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
    let declared = table.layout.target_type(0);
    let is_verbatim = declared == Some(&ColumnType::Verbatim);
    let Some(labels) = distinct(target, is_verbatim) else {
        if task.is_none() {
            return Ok(None);
        }
        let cause = format!("{name} has more than the limit of {MAX_CLASSES} classes");
        return Err(table.fault(cause).advise("try {task=regress}"));
    };
    if task.is_none() && !is_verbatim {
        let is_measured = matches!(
            declared,
            Some(ColumnType::Quantity(_) | ColumnType::Date | ColumnType::Time)
        );
        let whole = |numbers: &[f64]| numbers.iter().all(|number| number.fract() == 0.0);
        match (labels.numbers(), &target.values) {
            (Some([_, _]), _) => {}
            (Some(numbers), _)
                if !is_measured && whole(numbers) && are_codes(table, &target.values, &labels) => {}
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
        names if names.len() > MAX_CLASSES => Err(table
            .fault(format!(
                "{name} has {} classes, over the limit of {MAX_CLASSES}",
                names.len()
            ))
            .advise("is it the right {target}?")),
        _ => {
            // The readers merge spellings. Labels that a program gave must come back as they are.
            let slips = respellings(labels.names(), &vec![1; labels.len()]);
            if let Some((one, other)) = slips.first().filter(|_| !is_verbatim) {
                return Err(table.fault(format!(
                    "`{}` and `{}` in {name} look like one class; spell them alike, or if they are two, rename one",
                    excerpt(one),
                    excerpt(other)
                )));
            }
            super::suspects::warn_of_numbers(&target.name, &labels, warnings);
            Ok(Some(labels))
        }
    }
}

/// The distinct values, unless they are numbers and too many to be classes.
fn distinct(target: &Column, is_verbatim: bool) -> Option<Labels> {
    if let Values::Numbers(numbers) = &target.values {
        let mut seen = HashSet::new();
        if numbers
            .iter()
            .any(|x| x.is_infinite() || seen.insert(x.to_bits()) && seen.len() > MAX_CLASSES)
        {
            return None;
        }
    }
    let text = target.values.to_text();
    Some(match is_verbatim {
        true => Labels::new(text.levels()),
        false => Labels::by_value(text.levels()),
    })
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
    (1..text.len().div_ceil(2)).contains(&words)
        && (numeric_levels > MOST_WHOLE_CLASSES || words <= (text.len() / 100).max(1))
}
