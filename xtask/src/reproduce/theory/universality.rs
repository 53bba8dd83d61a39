//! The best uniform approximation of x² on [−1, 1] by kernel sections, by Lawson's algorithm.
//!
//! Each step solves weighted least squares, and multiplies each weight by its error. The weighted RMS
//! error is then a lower bound on the best uniform error, and the largest error an upper bound.

use crate::output::table;
use crate::reproduce::Context;
use anyhow::{Result, anyhow};
use banach_kernels::Kernel;
use banach_plot::{Colour, Figure, Plot, Series};
use banach_spaces::KernelFunction;
use faer::linalg::solvers::SolveLstsq;
use faer::{Col, Mat};

const POINTS: usize = 201;
const STEPS: usize = 1000;

/// Singular values below this share of the largest are rounding, and span nothing.
const RANK_CUTOFF: f64 = 1e-13;

fn spread(i: usize, count: usize) -> f64 {
    2.0 * i as f64 / (count - 1) as f64 - 1.0
}

struct Approximation {
    values: Col<f64>,
    lower: f64,
    upper: f64,
}

fn approximate(kernel: Kernel, centres: usize) -> Result<Approximation> {
    let sections = Mat::from_fn(POINTS, centres, |i, j| {
        kernel.evaluate(&[spread(i, POINTS)], &[spread(j, centres)])
    });
    let svd = sections
        .thin_svd()
        .map_err(|error| anyhow!("no SVD: {error:?}"))?;
    let rank = (0..centres)
        .filter(|&k| svd.S()[k] > RANK_CUTOFF * svd.S()[0])
        .count();
    let basis = svd.U().subcols(0, rank);
    let target = Col::from_fn(POINTS, |i| spread(i, POINTS).powi(2));
    let mut weights = Col::from_fn(POINTS, |_| 1.0 / POINTS as f64);
    let mut best = Approximation {
        values: Col::zeros(POINTS),
        lower: 0.0,
        upper: f64::INFINITY,
    };
    for _ in 0..STEPS {
        let roots = Col::from_fn(POINTS, |i| weights[i].sqrt());
        let values = basis
            * (roots.as_diagonal() * basis)
                .qr()
                .solve_lstsq(roots.as_diagonal() * &target);
        let errors = &values - &target;
        best.lower = best.lower.max((roots.as_diagonal() * &errors).norm_l2());
        if errors.norm_max() < best.upper {
            (best.upper, best.values) = (errors.norm_max(), values);
        }
        weights = Col::from_fn(POINTS, |i| weights[i] * errors[i].abs());
        weights /= weights.sum();
    }
    Ok(best)
}

pub fn run(context: &Context) -> Result<()> {
    const COUNTS: [usize; 5] = [2, 4, 6, 8, 10];
    let kernels = [
        ("polynomial, degree 1", Kernel::polynomial(1, 1.0)?),
        ("Gaussian, μ = 1", Kernel::gaussian(1.0)?),
    ];
    let mut errors = Plot::new()
        .title("The best uniform error")
        .x_label("centres")
        .log_y();
    let target = Series::function(-1.0, 1.0, |x| x * x)
        .colour(Colour::GREY)
        .thickness(5.0)
        .label("x²");
    let mut fits = Plot::new()
        .title("With six centres")
        .x_label("x")
        .series(target);
    let mut rows = COUNTS.map(|count| vec![count.to_string()]);
    for (name, kernel) in kernels {
        let best = COUNTS
            .into_iter()
            .map(|count| approximate(kernel, count))
            .collect::<Result<Vec<_>>>()?;
        for (row, Approximation { lower, upper, .. }) in rows.iter_mut().zip(&best) {
            row.push(format!("{lower:.3e} to {upper:.3e}"));
        }
        let points = COUNTS
            .into_iter()
            .zip(&best)
            .map(|(count, best)| (count as f64, best.upper));
        errors = errors.series(Series::line(points).with_markers().label(name));
        fits = fits.series(
            Series::line((0..POINTS).map(|i| (spread(i, POINTS), best[2].values[i]))).label(name),
        );
    }
    context
        .out
        .figure("universality", &Figure::grid(2, [fits, errors]))?;
    let page = format!(
        "# Universality\n\nBounds on the least uniform error of a sum of kernels against x², at {POINTS} points of \
         [−1, 1], with evenly spaced centres. Sections of the polynomial kernel of degree 1 are lines, so more of them \
         never get below 1/2. The Gaussian is universal, and its error goes to 0.\n\n{}\n![Fits and errors](universality.svg)\n",
        table(&["centres", kernels[0].0, kernels[1].0], rows)
    );
    context.out.page("universality", &page)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_stay_a_half_from_the_parabola_and_gaussians_do_not() {
        let line = approximate(Kernel::polynomial(1, 1.0).unwrap(), 6).unwrap();
        assert!((0.499..=0.5).contains(&line.lower) && (0.5..0.501).contains(&line.upper));
        assert!(
            approximate(Kernel::gaussian(1.0).unwrap(), 10)
                .unwrap()
                .upper
                < 1e-4
        );
    }
}
