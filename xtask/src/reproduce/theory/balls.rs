//! The smallest ℓ1 and ℓ2 balls that meet a line in ℝ², and a plane in ℝ³.

use crate::output::table;
use crate::reproduce::Context;
use anyhow::Result;
use banach_optim::{Control, sequences::interpolate};
use banach_plot::{Colour, Figure, Plot, Series};
use banach_spaces::{L1, L2, Sequence, SequenceSpace};
use std::f64::consts::TAU;

/// The constraints are aᵀx = `TARGET`, for these a.
const ROWS: [&[f64]; 2] = [&[1.0, 2.0], &[1.0, 2.0, 1.25]];
const TARGET: f64 = 2.0;

/// A point of the page, with the third axis slanting towards the reader.
fn project(x: [f64; 3]) -> (f64, f64) {
    (x[0] - 0.45 * x[2], x[1] - 0.3 * x[2])
}

fn on_axis(axis: usize, length: f64) -> [f64; 3] {
    std::array::from_fn(|i| if i == axis { length } else { 0.0 })
}

/// The panel and the table's row for one space.
fn solve<S: SequenceSpace>(space: S, row: &[f64]) -> Result<(Plot, Vec<String>)> {
    let (p, dimension) = (space.exponent(), row.len());
    let rows = [space
        .conjugate()
        .member(Sequence::finite((1..).zip(row.iter().copied()))?)?];
    let solution = interpolate(&space, &rows, &[TARGET], &Control::default())?;
    let (x, norm) = (
        [1, 2, 3].map(|n| solution.function.at(n)),
        solution.certificate.objective,
    );

    let mut plot = Plot::new()
        .title(format!("ℓ{p} in {dimension} dimensions"))
        .x_range(-1.5, 2.2)
        .y_range(-1.2, 1.4)
        .equal_aspect();
    for axis in 0..dimension {
        let ends = [-6.0, 6.0].map(|length| project(on_axis(axis, length)));
        plot = plot.series(Series::line(ends).colour(Colour::GREY).thickness(0.8));
    }
    for (i, j) in [(0, 1), (0, 2), (1, 2)]
        .into_iter()
        .filter(|plane| plane.1 < dimension)
    {
        let outline = (0..=120).map(|step| {
            let (sin, cos) = (TAU * f64::from(step) / 120.0).sin_cos();
            let radius = norm / (sin.abs().powf(p) + cos.abs().powf(p)).powf(p.recip());
            let mut point = on_axis(i, radius * cos);
            point[j] = radius * sin;
            project(point)
        });
        plot = plot
            .series(Series::region(outline.clone()).colour(Colour::nth(0)))
            .series(Series::line(outline).colour(Colour::nth(0)));
    }
    let mut corners: Vec<_> = (0..=dimension)
        .map(|k| k % dimension)
        .map(|i| project(on_axis(i, TARGET / row[i])))
        .collect();
    if let [(x0, y0), (x1, y1), _] = corners[..] {
        // A line runs on past the axes, to the edges of the panel.
        corners = [-2.0, 3.0]
            .map(|t| (x0 + t * (x1 - x0), y0 + t * (y1 - y0)))
            .into();
    }
    let plot = plot
        .series(Series::region(corners.clone()).colour(Colour::nth(1)))
        .series(
            Series::line(corners)
                .colour(Colour::nth(1))
                .label("aᵀx = 2"),
        )
        .series(
            Series::scatter([project(x)])
                .colour(Colour::BLACK)
                .radius(4.5)
                .label("solution"),
        );
    let entries = &x[..dimension];
    Ok((
        plot,
        vec![
            format!("{row:?}"),
            format!("ℓ{p}"),
            format!("{entries:.4?}"),
            format!("{norm:.4}"),
        ],
    ))
}

pub fn run(context: &Context) -> Result<()> {
    let solved: Result<Vec<_>> = ROWS
        .into_iter()
        .flat_map(|row| [solve(L2, row), solve(L1, row)])
        .collect();
    let (panels, rows): (Vec<_>, Vec<_>) = solved?.into_iter().unzip();
    context.out.figure("balls", &Figure::grid(2, panels))?;
    let text = "The x of least norm with aᵀx = 2. A growing ℓ1 ball first meets the constraint at a corner, which lies \
                on an axis. The round ℓ2 ball meets it where no entry is zero. In three dimensions each ball is drawn \
                by its sections with the coordinate planes, and the constraint by its part with x ≥ 0.";
    let table = table(&["a", "space", "x", "norm"], rows);
    context.out.page(
        "balls",
        &format!("# ℓ1 against ℓ2\n\n{text}\n\n{table}\n![Four balls](balls.svg)\n"),
    )
}
