//! Numbers, names, scores and tables as text.

use banach_io::export::kernel_json;
use banach_kernels::{Form, Kernel};
use banach_models::{Metrics, Model, excerpt};
use serde_json::{Map, Value, json};

/// Four significant digits, with an exponent only where needed.
pub(crate) fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// Rows of cells as aligned columns: the first to the left, and the rest to the right.
pub(crate) fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let cell = |(column, (text, &width)): (usize, (&String, &usize))| match column {
        0 => format!("{text:<width$}"),
        _ => format!("  {text:>width$}"),
    };
    rows.iter()
        .map(|row| {
            row.iter()
                .zip(&widths)
                .enumerate()
                .map(cell)
                .collect::<String>()
                + "\n"
        })
        .collect()
}

pub(crate) fn width_of(kernel: &Kernel) -> Option<f64> {
    match kernel.form() {
        Form::Radial { width, .. } => Some(width),
        _ => None,
    }
}

/// The least and the greatest, if there are any.
pub(crate) fn span(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The first of some names, and how many more there are.
pub(crate) fn listing(names: &[String], most: usize) -> String {
    let shown = Vec::from_iter(names.iter().take(most).map(|name| excerpt(name)));
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The line that ends a list which leaves out so many, if any.
pub(crate) fn unlisted(more: usize) -> String {
    match more {
        0 => String::new(),
        _ => format!("and {more} more; --json lists all\n"),
    }
}

/// The names of the classes, or else of the targets.
pub(crate) fn classes_or_targets(model: &Model) -> &[String] {
    (model.classes()).map_or(&model.schema().targets, |all| all.names())
}

pub(crate) fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

/// An accuracy or an RMSE, without its name.
pub(crate) fn bare_score(model: &Model, score: f64) -> String {
    if model.classes().is_some() {
        percent(score)
    } else {
        number(score)
    }
}

pub(crate) fn measure(model: &Model) -> &'static str {
    if model.classes().is_some() {
        "accuracy"
    } else {
        "RMSE"
    }
}

pub(crate) fn score_on(model: &Model, score: f64, rows: usize) -> String {
    format!(
        "{} {} on {}",
        measure(model),
        bare_score(model, score),
        count(rows, "row")
    )
}

/// One line of a report, with its heading in the margin.
pub(crate) fn line(heading: &str, text: impl std::fmt::Display) -> String {
    format!("{heading:<13}{text}\n")
}

/// A kernel's name and parameters, but for its width.
pub(crate) fn kernel_name(kernel: &Kernel) -> String {
    let object = kernel_json(kernel);
    let shown = object
        .iter()
        .filter(|(key, _)| !["kernel", "width", "gamma"].contains(&key.as_str()));
    let parameters: Vec<String> = shown.map(|(key, value)| format!("{key} {value}")).collect();
    let name = object["kernel"].as_str().unwrap_or_default();
    if parameters.is_empty() {
        name.into()
    } else {
        format!("{name} ({})", parameters.join(", "))
    }
}

/// `0.5`, or `0.2 to 3`, or nothing for kernels without a width.
pub(crate) fn width_range<'k>(kernels: impl Iterator<Item = &'k Kernel>) -> Option<String> {
    let (least, greatest) = span(kernels.filter_map(width_of))?;
    let (least, greatest) = (number(least), number(greatest));
    Some(if least == greatest {
        least
    } else {
        format!("{least} to {greatest}")
    })
}

/// The flash of a model that predicts in whole numbers.
pub(crate) fn flash_of(model: &Model) -> Option<usize> {
    Some(model.footprint(model.integer()?).flash)
}

/// What a model takes in integer C.
pub(crate) fn footprint(size: banach_models::Footprint) -> String {
    format!(
        "at most {} bytes on a Cortex-M0+, with {} bytes of stack and {} products a row",
        size.flash, size.stack, size.operations
    )
}

pub(crate) fn metrics_json(metrics: &Metrics) -> Map<String, Value> {
    let measures = match metrics {
        Metrics::Classes(m) => [
            ("accuracy", json!(m.accuracy)),
            ("balanced_accuracy", json!(m.balanced_accuracy)),
            ("auc", json!(m.auc)),
        ],
        Metrics::Values(m) => [
            ("rmse", json!(m.rmse)),
            ("mae", json!(m.mae)),
            ("r2", json!(m.r2)),
        ],
    };
    measures
        .into_iter()
        .chain([("rows", json!(metrics.rows()))])
        .map(|(key, value)| (key.into(), value))
        .collect()
}
