//! What each input does, and the values of it that the model knows.

use super::parts::{figures, table};
use crate::failure::Outcome;
use crate::importance::ranked;
use crate::plots::effects;
use crate::wording::{number, percent, span};
use banach_models::table::ColumnType;
use banach_models::{Examples, Model, Seen, excerpt};
use banach_plot::Images;
use jiff::Timestamp;
use maud::{Markup, html};

/// Each input's curve is worked out, so more than this would take too long.
const MOST_INPUTS: usize = 1000;
const MOST_CATEGORIES: usize = 5;

pub(super) fn curves(model: &Model, examples: Option<&Examples<'_>>) -> Outcome<Markup> {
    let schema = model.schema();
    if let Some((height, width)) = schema.layout.image {
        let mut pixels = vec![0.0; schema.inputs];
        let all = ranked(model).unwrap_or_default();
        all.iter()
            .for_each(|own| pixels[own.input] = f64::from(own.importance).sqrt());
        return Ok(html! { @if !all.is_empty() { section {
            h2 { "Where it looks" }
            p { "The darker a pixel, the more it moves the scores." }
            (figures([Images::new(width, height).image(pixels, "")], (320, 320)))
        } } });
    }
    let plots = if schema.inputs > MOST_INPUTS {
        Vec::new()
    } else {
        effects::plots(model, examples)?
    };
    Ok(html! { @if !plots.is_empty() { section {
        h2 { "What each important input does" }
        p {
            "Each curve shows how far the mean score moves if every row is given that value. The rows are "
            (examples.map_or("made up within the training ranges.", |_| "those given."))
        }
        (figures(plots, (330, 270)))
    } } })
}

pub(super) fn ranges(model: &Model) -> Markup {
    let (schema, mut seen) = (model.schema(), model.preprocessing().seen().to_vec());
    let influences = model.head().influences.as_deref();
    let influence = |input| {
        let all = influences?;
        let at = all.binary_search_by_key(&input, |own| own.input);
        Some(at.map_or((0.0, None), |at| {
            (f64::from(all[at].importance), Some(all[at].typical))
        }))
    };
    let importance = |own: &Seen| influence(own.input).map_or(0.0, |own| own.0);
    seen.sort_by(|a, b| importance(b).total_cmp(&importance(a)));
    let row = |at: usize| {
        let Seen {
            input,
            low,
            high,
            has_gaps,
            ..
        } = seen[at];
        let known = match schema.categories.get(&input).map(|all| all.len()) {
            None => format!(
                "{} to {}",
                value(model, input, low),
                value(model, input, high)
            ),
            Some(count) if count > MOST_CATEGORIES => format!("{count} categories"),
            Some(count) => {
                Vec::from_iter((0..count).map(|at| value(model, input, at as f64))).join(", ")
            }
        };
        let [share, typical] = influence(input).map_or(Default::default(), |own| {
            let typical = own.1.map(|typical| value(model, input, typical));
            [percent(own.0), typical.unwrap_or_else(|| "unused".into())]
        });
        [
            excerpt(&schema.input_name(input)),
            share,
            typical,
            known + if has_gaps { ", or missing" } else { "" },
        ]
    };
    let pixels = span(seen.iter().flat_map(|own| [own.low, own.high]))
        .filter(|_| schema.layout.image.is_some());
    html! { @if !seen.is_empty() { section {
        h2 { "The ranges that it knows" }
        @if let Some((low, high)) = pixels {
            p { "The pixels ran from " (value(model, 0, low)) " to " (value(model, 0, high)) "." }
        } @else {
            p { "Outside these, its score is no guide. Explanations start from the typical values." }
            (table(["input", "importance", "typical", "seen in training"], seen.len(), row))
        }
    } } }
}

/// An input's coded value, as its file had it.
fn value(model: &Model, input: usize, value: f64) -> String {
    let schema = model.schema();
    if value.is_nan() {
        return "missing".into();
    }
    if let Some(labels) = schema.categories.get(&input) {
        return labels
            .names()
            .get(value as usize)
            .map_or(String::new(), |name| excerpt(name));
    }
    let kind = schema.layout.input_types().find(|own| own.0 == input);
    let time = |format| {
        Timestamp::from_second((value * 86_400.0).round() as i64)
            .map(|time| time.strftime(format).to_string())
    };
    match kind.map(|own| own.1) {
        Some(ColumnType::Date) => time("%F").unwrap_or_else(|_| number(value)),
        Some(ColumnType::Time) => time("%R").unwrap_or_else(|_| number(value)),
        _ if value.fract() == 0.0 && value.abs() < 1e15 && !schema.layout.bytes => {
            value.to_string()
        }
        _ => number(value * schema.layout.unit()),
    }
}
