//! The certificate as a picture: the dual function η, within ±λ and touching it at the atoms.

use super::calendar;
use super::space::{CELLS_A_SIDE, INK, point, range, steps, unscaled};
use crate::failure::{Failure, Outcome};
use crate::wording::{kernel_name, number, span, width_of};
use banach_kernels::{Kernel, Rows};
use banach_models::{Domain, DualFunction, Error, Examples, Model, excerpt};
use banach_plot::{Cells, Figure, Marker, Plot, Series};

const CURVE_POINTS: usize = 1200;
const MOST_PANELS: usize = 12;

/// One panel for each kernel that the model uses, or for each of a spline's curves.
pub(crate) fn of_dual(model: &Model, examples: &Examples<'_>) -> Outcome<Figure> {
    let (schema, eta) = (model.schema(), DualFunction::new(model, examples)?);
    if model.is_plain() && (schema.inputs > 2 || !schema.categories.is_empty()) {
        return Err(Failure::WrongCall(
            "η of kernels is drawn over one or two columns of numbers".into(),
        ));
    }
    let scene = Scene {
        model,
        examples,
        eta,
    };
    let kernels = model
        .kernel_shares()
        .into_iter()
        .map(|share| scene.of_kernel(share.kernel));
    let curves = model
        .additive()
        .iter()
        .filter_map(|(input, curve)| match &curve.domain {
            Domain::Knots { knots, .. } => Some(scene.of_hinges(*input, knots)),
            Domain::Categories(_) => None,
        });
    let panels = (kernels.chain(curves).take(MOST_PANELS)).collect::<Result<Vec<_>, _>>()?;
    let (columns, width, height) = match panels.len() {
        0 => {
            return Err(Failure::Other(
                "the model has no centres or knots for η to touch".into(),
            ));
        }
        1 => (1, 720, 520),
        _ => (2, 540, 380),
    };
    let title = format!(
        "The dual function η reaches ±{} at the atoms; the gap is {:.1e}",
        number(scene.eta.level()),
        model.report().certificate.gap()
    );
    Ok(Figure::grid(columns, panels)
        .panel_size(width, height)
        .title(title))
}

struct Scene<'a> {
    model: &'a Model,
    examples: &'a Examples<'a>,
    eta: DualFunction<'a>,
}

/// Even steps and the atoms' own places, rising.
fn places(range: (f64, f64), atoms: &[f64]) -> Vec<f64> {
    let mut all = Vec::from_iter(steps(range, CURVE_POINTS).chain(atoms.iter().copied()));
    all.sort_by(f64::total_cmp);
    all
}

fn marks(atoms: impl IntoIterator<Item = (f64, f64)>) -> Series {
    let rings = Series::scatter(atoms).marker(Marker::Ring).radius(5.0);
    rings.colour(INK).label("atoms")
}

impl Scene<'_> {
    fn name(&self, input: usize) -> String {
        excerpt(&self.model.schema().input_name(input))
    }

    fn band(&self, input: usize, range: (f64, f64)) -> Plot {
        let level = self.eta.level();
        let plot = Plot::new().x_label(self.name(input)).y_label("η");
        let plot = plot.x_marks(calendar::marks(self.model, input, range));
        let plot = plot.y_range(-1.25 * level, 1.25 * level);
        plot.horizontal(level, "λ").horizontal(-level, "−λ")
    }

    fn of_kernel(&self, kernel: Kernel) -> Result<Plot, Error> {
        let (model, expansion) = (self.model, self.model.expansion());
        let own = (0..expansion.terms()).filter(|&term| expansion.kernels()[term] == kernel);
        let centres = own.map(|term| point(expansion.centres(), term));
        let centres = Vec::from_iter(centres.map(|at| [0, 1].map(|k| unscaled(model, k, at[k]))));
        let [x, y] = [0, model.schema().inputs - 1].map(|input| {
            let (low, high) = range(model, Some(self.examples), input);
            span(centres.iter().map(|at| at[input]).chain([low, high])).unwrap_or_default()
        });
        let mut title = kernel_name(&kernel);
        title.extend(width_of(&kernel).map(|width| format!(", scaled width {}", number(width))));
        if model.schema().inputs == 2 {
            let row = |y| steps(x, CELLS_A_SIDE).flat_map(move |x| [x, y]);
            let grid = Vec::from_iter(steps(y, CELLS_A_SIDE).flat_map(row));
            let heights = (self.eta).of_kernel(kernel, &Rows::dense(grid.len() / 2, 2, grid)?)?;
            let plot = Plot::new().title(title + ": from −λ (orange) to λ (blue)");
            let plot = plot.x_label(self.name(0)).y_label(self.name(1));
            let plot = plot.x_marks(calendar::marks(model, 0, x));
            let plot = plot.y_marks(calendar::marks(model, 1, y));
            let plot = plot.x_range(x.0, x.1).y_range(y.0, y.1);
            let plot = plot.cells(Cells::values(CELLS_A_SIDE, &heights).over(x, y));
            return Ok(plot.series(marks(centres.iter().map(|&at| at.into()))));
        }
        let graph = |places: Vec<f64>| -> Result<Vec<_>, Error> {
            let heights =
                (self.eta).of_kernel(kernel, &Rows::dense(places.len(), 1, &places[..])?)?;
            Ok(places.into_iter().zip(heights).collect())
        };
        let atoms = Vec::from_iter(centres.iter().map(|at| at[0]));
        let line = Series::line(graph(places(x, &atoms))?);
        Ok((self.band(0, x).title(title).series(line)).series(marks(graph(atoms)?)))
    }

    fn of_hinges(&self, input: usize, knots: &[f64]) -> Result<Plot, Error> {
        let seen = self.model.preprocessing().seen_of(input);
        let range = seen.map_or((knots[0], knots[0]), |own| (own.low, own.high));
        let places = places(range, knots);
        let [left, right] = self.eta.of_hinges(input, &places)?;
        let touch = |knot: &f64| {
            let at = places.partition_point(|place| place < knot);
            (
                *knot,
                std::cmp::max_by(left[at], right[at], |a, b| a.abs().total_cmp(&b.abs())),
            )
        };
        let line = |side: &[f64]| Series::line(places.iter().copied().zip(side.iter().copied()));
        let plot = self
            .band(input, range)
            .series(line(&right).label("(x − t)₊"));
        let plot = plot.series(line(&left).dashed().label("(t − x)₊"));
        Ok(plot.series(marks(knots.iter().map(touch))))
    }
}
