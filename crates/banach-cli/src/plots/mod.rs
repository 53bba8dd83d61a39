//! The picture that suits a model.

mod calendar;
mod dual;
pub(crate) mod effects;
mod space;
pub(crate) mod summary;

pub(crate) use dual::of_dual;

use crate::failure::Outcome;
use crate::wording::{bare_score, count, measure, number};
use banach_kernels::Kernel;
use banach_models::{Examples, Model, excerpt};
use banach_plot::{Figure, Images, Panel, Plot, Series};

/// More points than this only make a file heavy and a picture black.
const MOST_POINTS: usize = 2000;
const MOST_PICTURES: usize = 40;

/// The fit itself in one or two dimensions, centres as pictures for images, and otherwise how the
/// predictions compare with the truth, or without rows, what the model is made of. A model that is
/// not plain has each column's effect too.
pub(crate) fn of_model(model: &Model, examples: Option<&Examples<'_>>) -> Outcome<Figure> {
    let (schema, expansion) = (model.schema(), model.expansion());
    let mut panels: Vec<Panel> = Vec::new();
    let is_space = schema.inputs <= 2 && schema.categories.is_empty();
    if is_space {
        panels.extend(space::plots(model, examples)?.into_iter().map(Panel::from));
    } else {
        let has_pictures = model.is_plain()
            && expansion.terms() > 0
            && !expansion.kernels().contains(&Kernel::LINEAR);
        let image = schema.layout.image.filter(|_| has_pictures);
        panels.extend(image.map(|size| pictures(model, size).into()));
        match examples {
            Some(examples) => panels.extend(
                summary::against_truth(model, examples)?
                    .into_iter()
                    .map(Panel::from),
            ),
            None if image.is_none() && model.is_plain() => {
                panels.extend(summary::make_up(model).into_iter().map(Panel::from))
            }
            None => {}
        }
    }
    let has_cycles = !schema.layout.dates().is_empty();
    if !model.is_plain() && (!is_space || schema.inputs > 1 || has_cycles) {
        match schema.layout.image {
            Some(size) => panels.push(relevant_pixels(model, size, examples)?.into()),
            None => panels.extend(
                effects::plots(model, examples)?
                    .into_iter()
                    .map(Panel::from),
            ),
        }
    }
    if panels.is_empty() {
        panels.push(Plot::new().title("The model is a constant").into());
    }
    let mut parts = Vec::from_iter(
        (!model.additive().is_empty()).then(|| count(model.additive().len(), "curve")),
    );
    if expansion.terms() > 0 || parts.is_empty() {
        parts.push(count(expansion.terms(), "term"));
    }
    let targets: Vec<String> = schema.targets.iter().map(|name| excerpt(name)).collect();
    let mut title = format!("{} from {}", targets.join(", "), parts.join(" and "));
    if let Some(examples) = examples {
        title += &format!(
            ": {} {}",
            measure(model),
            bare_score(model, model.evaluate_examples(examples)?.score())
        );
    }
    let (columns, width, height) = match panels.len() {
        1 => (1, 720, 520),
        2..=4 => (2, 540, 460),
        _ => (3, 420, 340),
    };
    Ok(Figure::grid(columns, panels)
        .panel_size(width, height)
        .title(title))
}

/// Scores against sizes, which `size` names. Each step is (size, training score, held-out score).
pub(crate) fn of_path(model: &Model, size: &str, steps: &[(usize, f64, Option<f64>)]) -> Figure {
    let (factor, unit) = if model.classes().is_some() {
        (100.0, ", %")
    } else {
        (1.0, "")
    };
    // A logarithmic axis has no place for the model with no terms.
    let mut steps: Vec<_> = steps.iter().filter(|step| step.0 > 0).collect();
    steps.sort_by_key(|step| step.0);
    // Within less than a decade, round numbers need not be whole.
    let mut marks = Vec::from_iter(steps.iter().map(|step| (step.0 as f64, step.0.to_string())));
    marks.dedup();
    if marks.last().is_some_and(|last| last.0 >= 10.0 * marks[0].0) {
        marks.clear();
    }
    let train = steps.iter().map(|step| (step.0 as f64, factor * step.1));
    let held_out: Vec<_> = steps
        .iter()
        .filter_map(|step| Some((step.0 as f64, factor * step.2?)))
        .collect();
    let mut plot = Plot::new()
        .title("Score against size")
        .x_label(size)
        .x_marks(marks)
        .y_label(format!("{}{unit}", measure(model)))
        .log_x();
    if !held_out.is_empty() {
        plot = plot.series(Series::line(held_out).with_markers().label("held out"));
    }
    Figure::new(
        plot.series(
            Series::line(train)
                .with_markers()
                .dashed()
                .label("training"),
        ),
    )
}

/// Up to [`MOST_POINTS`] of `rows` rows, evenly spread.
fn shown_rows(rows: usize) -> impl Iterator<Item = usize> + Clone {
    let shown = rows.min(MOST_POINTS);
    (0..shown).map(move |index| index * rows / shown)
}

/// The terms, heaviest first.
fn by_weight(model: &Model) -> Vec<(usize, f64)> {
    let mut terms: Vec<_> = model
        .expansion()
        .weights()
        .row_iter()
        .map(|row| row.norm_l2())
        .enumerate()
        .collect();
    terms.sort_by(|a, b| b.1.total_cmp(&a.1));
    terms
}

/// How far each pixel moves the scores.
fn relevant_pixels(
    model: &Model,
    (height, width): (usize, usize),
    examples: Option<&Examples<'_>>,
) -> Outcome<Images> {
    let mut pixels = vec![0.0; model.schema().inputs];
    for effect in model.effects(examples.map(Examples::rows))? {
        pixels[effect.input] = effect.size;
    }
    let rows = if examples.is_some() {
        "these images"
    } else {
        "random images"
    };
    Ok(Images::new(width, height)
        .title(format!("Each pixel's relevance, in {rows}"))
        .image(pixels, ""))
}

/// The heaviest centres, each with the class that it speaks for, or its weight.
fn pictures(model: &Model, (height, width): (usize, usize)) -> Images {
    let expansion = model.expansion();
    let title = match expansion.terms() {
        ..=MOST_PICTURES => "Centres, heaviest first".into(),
        _ => format!("The {MOST_PICTURES} heaviest centres"),
    };
    let mut images = Images::new(width, height).title(title);
    let favoured = model
        .classes()
        .zip(model.predicted_classes(expansion.weights()).ok());
    let mut pixels = vec![0.0; expansion.features()];
    for (term, _) in by_weight(model).into_iter().take(MOST_PICTURES) {
        expansion.centres().row(term).write_to(&mut pixels);
        let caption = match &favoured {
            Some((names, classes)) => excerpt(&names.names()[classes[term]]),
            None => number(expansion.weights()[(term, 0)]),
        };
        let scalings = model.preprocessing().scalings();
        let unscaled = scalings
            .zip(&pixels)
            .map(|(scaling, &value)| scaling.invert(value));
        images = images.image(unscaled, caption);
    }
    images
}
