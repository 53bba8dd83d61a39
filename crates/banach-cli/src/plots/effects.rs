//! Each column's curve, or its levels' effects, in the file's units.

use super::calendar;
use crate::effects::{additive_differs, in_file_units, output_names, part_name, point_name};
use crate::failure::Outcome;
use crate::wording::span;
use banach_models::{Effect, Examples, Model, excerpt};
use banach_plot::{Colour, Marker, Plot, Series};
use faer::Mat;

const MOST_PLOTS: usize = 11;
const MOST_LEVELS: usize = 12;
const MOST_OUTPUTS: usize = 10;
/// An effect of less than this share of the largest is not drawn.
const LEAST_SHARE: f64 = 0.01;
const GREY: Colour = Colour(120, 120, 120);

/// The largest effects first. One target's share a scale, so that a small effect looks small.
pub(crate) fn plots(model: &Model, examples: Option<&Examples<'_>>) -> Outcome<Vec<Plot>> {
    let mut effects = model.effects(examples.map(Examples::rows))?;
    let largest = effects.first().map_or(0.0, |first| first.size);
    effects.retain(|effect| effect.size > LEAST_SHARE * largest);
    effects.truncate(MOST_PLOTS);
    let drawn = |effect: &Effect| {
        let additive = effect.additive.iter().filter(|_| additive_differs(effect));
        let columns = additive.chain([&effect.total]).flat_map(Mat::col_iter);
        Vec::from_iter(
            columns
                .take(MOST_OUTPUTS)
                .flat_map(|own| own.iter().copied()),
        )
    };
    let (low, high) = span(effects.iter().flat_map(drawn).chain([0.0])).unwrap_or_default();
    let margin = 0.06 * (high - low);
    let plot = |effect| plot(model, effect).y_range(low - margin, high + margin);
    Ok(effects.iter().map(plot).collect())
}

fn plot(model: &Model, effect: &Effect) -> Plot {
    let names = output_names(model, "");
    let measure = match (&names[..], model.classes()) {
        ([name], None) => format!("effect on {name}"),
        ([name], Some(_)) => format!("effect on the score for {name}"),
        _ => "effect on each score".into(),
    };
    let mut plot = Plot::new()
        .x_label(part_name(model, effect))
        .y_label(measure)
        .horizontal(0.0, "");
    let is_text = model.schema().categories.contains_key(&effect.input);
    // Which points are drawn, and where.
    let mut places: Vec<(usize, f64)> = Vec::new();
    if is_text {
        let levels = levels(effect);
        if levels.len() < effect.points.len() {
            plot = plot.title(format!(
                "The {} strongest of {} levels",
                levels.len(),
                effect.points.len()
            ));
        }
        let names = levels
            .iter()
            .map(|&at| point_name(model, effect, effect.points[at]));
        plot = plot
            .x_categories(names)
            .x_range(-0.5, levels.len() as f64 - 0.5);
        places.extend(levels.into_iter().zip((0..).map(f64::from)));
    } else {
        let numbers = effect
            .points
            .iter()
            .map(|&x| in_file_units(model, effect, x));
        places.extend(numbers.enumerate().filter(|(_, x)| !x.is_nan()));
        let range = span(effect.points.iter().copied().filter(|x| !x.is_nan()));
        let marks = calendar::marks(model, effect.input, range.unwrap_or_default());
        if effect.period.is_none() && !marks.is_empty() {
            let placed = |(x, label)| (in_file_units(model, effect, x), label);
            plot = plot
                .x_label(excerpt(&model.schema().input_name(effect.input)))
                .x_marks(marks.into_iter().map(placed));
        }
    }
    let series = |values: &Mat<f64>, output: usize| {
        let points = places.iter().map(|&(at, x)| (x, values[(at, output)]));
        match (is_text, names.len()) {
            (true, 1) if std::ptr::eq(values, &effect.total) => Series::stems(points),
            (true, _) => Series::scatter(points),
            (false, _) if places.len() <= 8 => Series::line(points).with_markers(),
            (false, _) => Series::line(points),
        }
    };
    let additive = effect
        .additive
        .as_ref()
        .filter(|_| additive_differs(effect));
    if let Some(additive) = additive {
        let own = series(additive, 0).colour(GREY).label("additive part");
        plot = plot.series(if is_text {
            own.marker(Marker::Ring).radius(6.0)
        } else {
            own.dashed()
        });
    }
    for (output, name) in names.iter().enumerate().take(MOST_OUTPUTS) {
        let label = match (names.len(), additive) {
            (1, None) => String::new(),
            (1, Some(_)) => "whole model".into(),
            _ => name.clone(),
        };
        plot = plot.series(
            series(&effect.total, output)
                .colour(Colour::nth(output))
                .label(label),
        );
    }
    // A gap has no place among the numbers, so it stands just past them.
    if let (Some(&(last, end)), false) = (places.last(), is_text)
        && last + 1 < effect.points.len()
    {
        let x = end
            + 0.12
                * Some(end - places[0].1)
                    .filter(|span| *span > 0.0)
                    .unwrap_or(1.0);
        for (output, &y) in effect
            .total
            .row(last + 1)
            .iter()
            .enumerate()
            .take(MOST_OUTPUTS)
        {
            plot = plot.series(
                Series::scatter([(x, y)])
                    .marker(Marker::Ring)
                    .radius(4.0)
                    .colour(Colour::nth(output)),
            );
        }
        plot = plot.text(x, effect.total[(last + 1, 0)], "missing");
    }
    plot
}

/// All the levels in their own order, or else the strongest, in the order of their effects.
fn levels(effect: &Effect) -> Vec<usize> {
    let mut levels = Vec::from_iter(0..effect.points.len());
    if levels.len() > MOST_LEVELS {
        let size = |at: &usize| effect.total.row(*at).norm_l2();
        levels.sort_by(|a, b| size(b).total_cmp(&size(a)));
        levels.truncate(MOST_LEVELS);
        levels.sort_by(|a, b| effect.total[(*a, 0)].total_cmp(&effect.total[(*b, 0)]));
    }
    levels
}
