//! A model of one or two inputs, drawn over them in their own units.

use super::{calendar, shown_rows};
use crate::failure::Outcome;
use crate::wording::{number, span, width_of};
use banach_kernels::{Kernel, Rows};
use banach_models::{Error, Examples, Model, Truth, excerpt};
use banach_plot::{Cells, Colour, Marker, Plot, Series};
use faer::Mat;

const CURVE_POINTS: usize = 600;
pub(super) const CELLS_A_SIDE: usize = 160;
/// The margin around the points, as a share of their span.
const MARGIN: f64 = 0.05;
const MOST_OUTPUTS: usize = 6;
pub(super) const INK: Colour = Colour(20, 20, 20);

/// One plot for a classifier, and otherwise one a target.
pub(super) fn plots(model: &Model, examples: Option<&Examples<'_>>) -> Outcome<Vec<Plot>> {
    let scene = Scene::new(model, examples)?;
    let count = if model.classes().is_some() {
        1
    } else {
        model.schema().outputs().min(MOST_OUTPUTS)
    };
    let draw = |output| {
        if scene.ranges.len() == 1 {
            scene.curve(output)
        } else {
            scene.map(output)
        }
    };
    (0..count).map(draw).collect()
}

struct Scene<'a> {
    model: &'a Model,
    examples: Option<&'a Examples<'a>>,
    /// Unscaled, with 0 for a second coordinate that there is not.
    centres: Vec<(f64, f64)>,
    ranges: Vec<(f64, f64)>,
    /// Even steps along each input, the first changing fastest, and the scores there.
    steps: Vec<Vec<f64>>,
    scores: Mat<f64>,
}

pub(super) fn point(rows: &Rows<'_>, row: usize) -> [f64; 2] {
    let mut point = [0.0; 2];
    rows.row(row).write_to(&mut point[..rows.features()]);
    point
}

/// The span of the rows, or without rows, of the training rows. A model that does not know those
/// spans its centres, and as far as its narrowest kernel reaches.
pub(super) fn range(model: &Model, examples: Option<&Examples<'_>>, input: usize) -> (f64, f64) {
    let values = |rows: &Rows<'_>| {
        let values = (0..rows.len()).map(|row| point(rows, row)[input]);
        span(values.filter(|x| !x.is_nan()))
    };
    let known = match examples {
        Some(examples) => values(examples.rows()),
        None => model
            .preprocessing()
            .seen_of(input)
            .map(|own| (own.low, own.high)),
    };
    if let Some((low, high)) = known.filter(|(low, high)| low < high) {
        return (low - MARGIN * (high - low), high + MARGIN * (high - low));
    }
    if !model.is_plain() {
        let value = known.map_or(0.0, |(low, _)| low);
        return (value - 1.0, value + 1.0);
    }
    let expansion = model.expansion();
    let (low, high) = values(expansion.centres()).unwrap_or_default();
    let stretch = expansion
        .feature_scales()
        .map_or(1.0, |scales| scales[input]);
    let narrowest = expansion
        .kernels()
        .iter()
        .filter_map(width_of)
        .reduce(f64::min);
    let reach = narrowest.map(|width| 2.5 * width / stretch);
    let reach = reach.filter(|reach| reach.is_finite()).unwrap_or(2.0);
    (
        unscaled(model, input, low - reach),
        unscaled(model, input, high + reach),
    )
}

pub(super) fn unscaled(model: &Model, input: usize, value: f64) -> f64 {
    let scaling = model.preprocessing().scalings().nth(input);
    scaling.map_or(value, |scaling| scaling.invert(value))
}

impl<'a> Scene<'a> {
    fn new(model: &'a Model, examples: Option<&'a Examples<'a>>) -> Result<Self, Error> {
        let (expansion, features) = (model.expansion(), model.schema().inputs);
        // Learned encoders may put a centre at several inputs, or at none.
        let has_centres = model.is_plain() && !expansion.kernels().contains(&Kernel::LINEAR);
        let centres = (0..expansion.terms())
            .filter(|_| has_centres)
            .map(|term| point(expansion.centres(), term))
            .map(|[x, y]| (unscaled(model, 0, x), unscaled(model, 1, y)));
        let ranges: Vec<_> = (0..features)
            .map(|feature| range(model, examples, feature))
            .collect();
        let side = if features == 1 {
            CURVE_POINTS
        } else {
            CELLS_A_SIDE
        };
        let along = |&range: &(f64, f64)| steps(range, side).collect();
        let steps: Vec<Vec<f64>> = ranges.iter().map(along).collect();
        let points = side.pow(features as u32);
        let coordinate = |at: usize| {
            let (point, feature) = (at / features, at % features);
            steps[feature][point / side.pow(feature as u32) % side]
        };
        let grid = Rows::dense(
            points,
            features,
            (0..points * features).map(coordinate).collect::<Vec<_>>(),
        )?;
        Ok(Self {
            model,
            examples,
            centres: centres.collect(),
            ranges,
            scores: model.scores_of(&grid)?,
            steps,
        })
    }

    fn axes(&self) -> Plot {
        Plot::new()
            .x_label(excerpt(&self.model.schema().input_name(0)))
            .x_marks(calendar::marks(self.model, 0, self.ranges[0]))
            .x_range(self.ranges[0].0, self.ranges[0].1)
    }

    /// The rows of each class, or with no class given, all of them; each with its index.
    fn rows(&self, class: Option<usize>) -> Vec<(usize, (f64, f64))> {
        let Some(examples) = self.examples else {
            return Vec::new();
        };
        let belongs = |row: &usize| !matches!(examples.truth(), Truth::Classes(labels) if labels[*row] != class);
        shown_rows(examples.rows().len())
            .filter(belongs)
            .map(|row| (row, point(examples.rows(), row).into()))
            .collect()
    }

    fn target(&self, row: usize, output: usize) -> f64 {
        match self.examples.map(Examples::truth) {
            Some(Truth::Values(values)) => values[row * self.scores.ncols() + output],
            _ => f64::NAN,
        }
    }

    fn with_centres(&self, plot: Plot, centres: Vec<(f64, f64)>) -> Plot {
        let radius = if centres.len() > 100 { 3.0 } else { 5.5 };
        if centres.is_empty() {
            plot
        } else {
            plot.series(
                Series::scatter(centres)
                    .marker(Marker::Ring)
                    .radius(radius)
                    .colour(INK)
                    .label("centres"),
            )
        }
    }

    fn curve(&self, output: usize) -> Outcome<Plot> {
        let xs = &self.steps[0];
        let line = |values: &Mat<f64>, column: usize| {
            Series::line(xs.iter().copied().zip(values.col(column).iter().copied()))
        };
        let Some(classes) = self.model.classes() else {
            let mut plot = self
                .axes()
                .y_label(excerpt(&self.model.schema().targets[output]));
            let rows = self
                .rows(None)
                .into_iter()
                .map(|(row, point)| (point.0, self.target(row, output)));
            if self.examples.is_some() {
                plot = plot.series(
                    Series::scatter(rows)
                        .radius(2.2)
                        .colour(Colour(150, 150, 150))
                        .label("rows"),
                );
            }
            let on_curve = |&(x, _): &(f64, f64)| {
                (
                    x,
                    self.scores[(
                        xs.partition_point(|&step| step < x).min(xs.len() - 1),
                        output,
                    )],
                )
            };
            plot = plot.series(
                line(&self.scores, output)
                    .colour(Colour::nth(0))
                    .label("model"),
            );
            return Ok(self.with_centres(plot, self.centres.iter().map(on_curve).collect()));
        };
        let probabilities = self.model.probabilities(self.scores.as_ref())?;
        let mut plot = self.axes().y_label("probability");
        for (class, name) in classes.names().iter().enumerate() {
            let rug = self
                .rows(Some(class))
                .into_iter()
                .map(|(_, point)| (point.0, -0.04 * (class + 1) as f64));
            plot = plot.series(
                line(&probabilities, class)
                    .colour(Colour::nth(class))
                    .label(excerpt(name)),
            );
            plot = plot.series(Series::scatter(rug).radius(2.0).colour(Colour::nth(class)));
        }
        Ok(self.with_centres(
            plot,
            self.centres.iter().map(|centre| (centre.0, 1.05)).collect(),
        ))
    }

    fn map(&self, output: usize) -> Outcome<Plot> {
        let (x, y) = (self.ranges[0], self.ranges[1]);
        let mut plot = self
            .axes()
            .y_label(excerpt(&self.model.schema().input_name(1)))
            .y_marks(calendar::marks(self.model, 1, y))
            .y_range(y.0, y.1);
        let points = |class| Series::scatter(self.rows(class).into_iter().map(|(_, point)| point));
        if let Some(classes) = self.model.classes() {
            let regions = self.model.predicted_classes(self.scores.as_ref())?;
            plot = plot.cells(Cells::classes(CELLS_A_SIDE, regions).over(x, y));
            for (class, name) in classes.names().iter().enumerate() {
                plot = plot.series(
                    points(Some(class))
                        .radius(2.0)
                        .colour(Colour::nth(class))
                        .label(excerpt(name)),
                );
            }
        } else {
            let scores = self.scores.col(output);
            // Colours stay within the targets, so that a peak where there are no rows washes nothing out.
            let targets = self
                .rows(None)
                .into_iter()
                .map(|(row, _)| self.target(row, output));
            let (least, most) = span(targets).unwrap_or((f64::MIN, f64::MAX));
            let shown = || scores.iter().map(|score| score.clamp(least, most));
            let (low, high) = span(shown()).unwrap_or_default();
            let centred: Vec<f64> = shown()
                .map(|score| score - f64::midpoint(low, high))
                .collect();
            let name = excerpt(&self.model.schema().targets[output]);
            plot = plot.title(format!(
                "{name}: from {} (orange) to {} (blue)",
                number(low),
                number(high)
            ));
            plot = plot.cells(Cells::values(CELLS_A_SIDE, &centred).over(x, y));
            if self.examples.is_some() {
                plot = plot.series(
                    points(None)
                        .radius(1.3)
                        .colour(Colour(90, 90, 90))
                        .label("rows"),
                );
            }
        }
        Ok(self.with_centres(plot, self.centres.clone()))
    }
}

/// The middles of so many even steps.
pub(super) fn steps((low, high): (f64, f64), count: usize) -> impl Iterator<Item = f64> + Clone {
    (0..count).map(move |step| low + (high - low) * (step as f64 + 0.5) / count as f64)
}
