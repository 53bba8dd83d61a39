//! The Gaussian kernel (3.4) at the two values of θ that the paper draws.

use crate::output::table;
use crate::reproduce::Context;
use anyhow::Result;
use banach_kernels::{Family, Kernel};
use banach_plot::{Cells, Figure, Plot, Series};
use banach_spaces::KernelFunction;

const CELLS: usize = 120;
const REACH: f64 = 1.5;

pub fn run(context: &Context) -> Result<()> {
    let mut section = Plot::new()
        .title("Along x₂ = 0")
        .x_label("x₁")
        .y_label("K(x, 0)");
    let (mut panels, mut rows) = (Vec::new(), Vec::new());
    for theta in [1.6, 3.0] {
        let width = Family::Gaussian.width_of_gamma(theta * theta);
        let kernel = Kernel::gaussian(width)?;
        let value = |x, y| kernel.evaluate(&[x, y], &[0.0, 0.0]);
        let at = |i: usize| REACH * ((2 * i + 1) as f64 / CELLS as f64 - 1.0);
        let values: Vec<_> = (0..CELLS * CELLS)
            .map(|i| value(at(i % CELLS), at(i / CELLS)))
            .collect();
        let cells = Cells::values(CELLS, &values).over((-REACH, REACH), (-REACH, REACH));
        let name = format!("θ = {theta}");
        panels.push(
            Plot::new()
                .title(&name)
                .x_label("x₁")
                .y_label("x₂")
                .equal_aspect()
                .cells(cells),
        );
        section = section.series(Series::function(-REACH, REACH, |x| value(x, 0.0)).label(name));
        rows.push(vec![
            theta.to_string(),
            format!("{:.2}", theta * theta),
            format!("{width:.4}"),
        ]);
    }
    panels.push(section);
    context
        .out
        .figure("widths", &Figure::grid(3, panels).panel_size(340, 330))?;
    let text =
        "The paper writes the kernel as exp(−θ²‖x − z‖²), and later as exp(−‖x − z‖²/(2μ²)).";
    let table = table(&["θ", "`--gamma`, θ²", "`--width`, μ"], rows);
    context.out.page(
        "widths",
        &format!("# Gaussian widths\n\n{text}\n\n{table}\n![Two Gaussians](widths.svg)\n"),
    )
}
