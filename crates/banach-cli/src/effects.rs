//! Each column's effect in words and in JSON, in the file's units.

use crate::wording::{classes_or_targets, number, unlisted};
use banach_models::table::ColumnType;
use banach_models::{Effect, Model, excerpt};
use faer::Mat;
use serde_json::{Value, json};

const DAYS_A_YEAR: f64 = 365.2425;
/// The most columns in a list, and the most points of each.
const MOST_COLUMNS: usize = 20;
const MOST_POINTS: usize = 6;

/// What each score stands for: a target, or a class. Of two classes, it is the second.
pub(crate) fn output_names(model: &Model, quote: &str) -> Vec<String> {
    let names = classes_or_targets(model);
    let own = &names[names.len() - model.schema().outputs()..];
    own.iter()
        .map(|name| format!("{quote}{}{quote}", excerpt(name)))
        .collect()
}

/// Whether one output has an additive part here, as well as terms.
pub(crate) fn additive_differs(effect: &Effect) -> bool {
    (effect.additive.as_ref()).is_some_and(|own| own.ncols() == 1 && own.norm_max() > 0.0)
}

/// The units in which a person reads an input: their name, and their origin and size in its own.
fn units(model: &Model, effect: &Effect) -> (String, f64, f64) {
    let layout = &model.schema().layout;
    let kind = layout
        .input_types()
        .find(|own| own.0 == effect.input)
        .map(|own| own.1);
    match (kind, effect.period) {
        (Some(ColumnType::Date), None) => ("year".into(), -1970.0 * DAYS_A_YEAR, DAYS_A_YEAR),
        (Some(ColumnType::Date), Some(1.0)) | (Some(ColumnType::Time), _) => {
            ("hour".into(), 0.0, 1.0 / 24.0)
        }
        // 1970 began on a Thursday.
        (Some(ColumnType::Date), Some(7.0)) => ("days from Thursday".into(), 0.0, 1.0),
        (Some(ColumnType::Date), Some(days)) if (365.0..=366.0).contains(&days) => {
            ("day of the year".into(), 0.0, 1.0)
        }
        (_, Some(period)) => (
            format!("in a cycle of {}", number(period * layout.unit())),
            0.0,
            layout.unit().recip(),
        ),
        (Some(ColumnType::Quantity(unit)), _) => (excerpt(unit), 0.0, 1.0),
        _ => (String::new(), 0.0, layout.unit().recip()),
    }
}

/// The column's name, with its units or its cycle.
pub(crate) fn part_name(model: &Model, effect: &Effect) -> String {
    let name = excerpt(&model.schema().input_name(effect.input));
    match units(model, effect).0 {
        units if units.is_empty() => name,
        units => format!("{name} ({units})"),
    }
}

/// A number among an effect's points, in the units that [`part_name`] gives.
pub(crate) fn in_file_units(model: &Model, effect: &Effect, point: f64) -> f64 {
    let (_, origin, size) = units(model, effect);
    (point - origin) / size
}

pub(crate) fn point_name(model: &Model, effect: &Effect, point: f64) -> String {
    match model.schema().categories.get(&effect.input) {
        _ if point.is_nan() => "(missing)".into(),
        Some(labels) => excerpt(&labels.names()[point as usize]),
        None => {
            // Enough digits to tell a hundredth of the range, however far that is from zero.
            let ends = effect
                .points
                .iter()
                .map(|&x| in_file_units(model, effect, x));
            let (low, high) = ends.fold((f64::MAX, f64::MIN), |(a, b), x| (a.min(x), b.max(x)));
            let value = in_file_units(model, effect, point);
            let digits = (value.abs() / (high - low)).log10().clamp(1.0, 13.0) as usize + 2;
            let rounded: f64 = format!("{value:.digits$e}").parse().unwrap_or(value);
            if digits > 3 {
                rounded.to_string()
            } else {
                number(value)
            }
        }
    }
}

/// A line for each column: the points that best tell its curve, or its levels at either end.
pub(crate) fn effect_table(model: &Model, effects: &[Effect]) -> String {
    let Some(largest) = effects
        .first()
        .map(|first| first.size.max(f64::MIN_POSITIVE))
    else {
        return String::new();
    };
    let (names, shown) = (
        output_names(model, "`"),
        &effects[..effects.len().min(MOST_COLUMNS)],
    );
    let widths = shown
        .iter()
        .map(|effect| part_name(model, effect).chars().count());
    let width = widths.fold("column".len(), usize::max);
    let moved = match (&names[..], model.classes()) {
        ([name], None) => name,
        ([name], Some(_)) => &format!("the score for {name}"),
        _ => "the score that it moves most",
    };
    let mut text = format!(
        "\n{:<width$}  relevance  value → its mean effect on {moved}\n",
        "column"
    );
    for effect in shown {
        let size = |output: &usize| effect.total.col(*output).norm_l2();
        let output = (0..names.len())
            .max_by(|a, b| size(a).total_cmp(&size(b)))
            .unwrap_or(0);
        let values = Vec::from_iter(effect.total.col(output).iter().copied());
        let told = telling_points(model, effect, &values);
        let digits =
            (2.0 - effect.total.col(output).norm_max().log10().floor()).clamp(0.0, 12.0) as usize;
        let point = |&at: &usize| {
            format!(
                "{} → {:+.digits$}",
                point_name(model, effect, effect.points[at]),
                values[at]
            )
        };
        let mut points = Vec::from_iter(told.iter().map(point));
        if told.len() < values.len() && model.schema().categories.contains_key(&effect.input) {
            points.insert(
                MOST_POINTS / 2,
                format!("{} more", values.len() - told.len()),
            );
        }
        let which = if names.len() > 1 {
            format!("{}: ", names[output])
        } else {
            String::new()
        };
        let (name, relevance) = (part_name(model, effect), effect.size / largest);
        text += &format!(
            "{name:<width$}  {relevance:>9.3}  {which}{}\n",
            points.join(", ")
        );
    }
    text += &unlisted(effects.len() - shown.len());
    text + "These are means over rows made up within the training ranges; `plot` can take real ones.\n"
}

/// The lowest and highest levels; or a curve's ends, the points furthest from the line through those
/// chosen so far, and its gap.
fn telling_points(model: &Model, effect: &Effect, values: &[f64]) -> Vec<usize> {
    if model.schema().categories.contains_key(&effect.input) {
        let mut levels = Vec::from_iter(0..values.len());
        levels.sort_by(|a, b| values[*a].total_cmp(&values[*b]));
        if levels.len() > MOST_POINTS {
            levels.drain(MOST_POINTS / 2..levels.len() - MOST_POINTS / 2);
        }
        return levels;
    }
    let (x, numbers) = (
        &effect.points,
        effect.points.partition_point(|x| !x.is_nan()),
    );
    let mut chosen = Vec::from_iter([0, numbers - 1].into_iter().take(numbers));
    let least = 0.03 * values.iter().fold(0.0, |most, value| value.abs().max(most));
    while chosen.len() < MOST_POINTS {
        let misses = chosen.windows(2).flat_map(|ends| {
            let (a, b) = (ends[0], ends[1]);
            let slope = (values[b] - values[a]) / (x[b] - x[a]);
            (a + 1..b).map(move |at| (at, (values[a] + slope * (x[at] - x[a]) - values[at]).abs()))
        });
        match misses.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((at, miss)) if miss > least => {
                chosen.insert(chosen.partition_point(|&own| own < at), at)
            }
            _ => break,
        }
    }
    chosen.extend(numbers..values.len());
    chosen
}

pub(crate) fn effects_json(model: &Model, effects: &[Effect]) -> Value {
    let (schema, unit) = (model.schema(), model.schema().layout.unit());
    let rows = |values: &Mat<f64>| {
        Value::from_iter(
            values
                .row_iter()
                .map(|row| Value::from_iter(row.iter().copied())),
        )
    };
    let each = effects.iter().map(|effect| {
        let point = |&x: &f64| match schema.categories.get(&effect.input) {
            Some(labels) if !x.is_nan() => json!(labels.names()[x as usize]),
            _ => json!(x * unit),
        };
        json!({
            "input": schema.input_name(effect.input),
            "period": effect.period.map(|period| period * unit),
            "size": effect.size,
            "points": Value::from_iter(effect.points.iter().map(point)),
            "effect": rows(&effect.total),
            "additive": rows(effect.additive.as_ref().unwrap_or(&effect.total)),
        })
    });
    each.collect()
}
