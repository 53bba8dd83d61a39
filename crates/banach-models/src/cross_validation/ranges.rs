//! Where the search for a width and for λ begins, from the scale of the rows.

use banach_kernels::{Kernel, kernel_matrix};
use banach_optim::{LossKind, Observer, Penalty};
use banach_spaces::KernelFunction;

use crate::train::{self, KernelKind, Samples, Settings, TrainError};

/// The rows from which the size of a kernel matrix's diagonal is estimated.
const PROBES: usize = 32;

/// The root of the features' total variance, which is the typical distance between two rows over √2.
pub(super) fn spread(samples: &Samples<'_>) -> f64 {
    let (rows, count) = (samples.rows(), samples.len() as f64);
    let mut means = vec![0.0; rows.features()];
    rows.iter()
        .for_each(|row| row.for_each(|feature, x| means[feature] += x / count));
    let (mut absent, mut sum) = (vec![count; rows.features()], 0.0);
    for row in rows.iter() {
        row.for_each(|feature, x| {
            sum += (x - means[feature]).powi(2);
            absent[feature] -= 1.0;
        });
    }
    sum += absent
        .iter()
        .zip(&means)
        .map(|(absent, mean)| absent * mean * mean)
        .sum::<f64>();
    or_one((sum / count).sqrt())
}

fn or_one(scale: f64) -> f64 {
    if scale > 1e-100 && scale.is_finite() {
        scale
    } else {
        1.0
    }
}

/// A λ at which the model is constant, or all but.
pub(super) fn top_lambda(
    samples: &Samples<'_>,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<f64, TrainError> {
    if settings.penalty == Penalty::L1 {
        return Ok(or_one(
            1.01 * train::lambda_max(samples, settings, observer)?,
        ));
    }
    // A quadratic penalty halves the fit along an eigenvector of its matrix where 2λ is the
    // eigenvalue. The useful ones are a small share of the trace.
    let weight = samples
        .row_weights()
        .map_or(samples.len() as f64, |weights| weights.iter().sum());
    let trace = weight * mean_diagonal(samples, settings)?;
    // The slopes of the ε-insensitive loss are ±1, in place of residuals in the target's units.
    let unit = match settings.loss {
        Some(LossKind::EpsilonInsensitive) if samples.classes().is_none() => {
            or_one(constant_score(samples, samples))
        }
        _ => 1.0,
    };
    Ok(or_one(0.03 * trace / unit))
}

/// The mean diagonal entry of the penalty's matrix: K for `rkhs`, and about KKᵀ for `l2`.
fn mean_diagonal(samples: &Samples<'_>, settings: &Settings) -> Result<f64, TrainError> {
    let rows = samples.rows();
    let probes = rows.select((0..rows.len()).step_by(rows.len().div_ceil(PROBES)));
    let sum = |kernel: Kernel| -> Result<f64, TrainError> {
        if settings.kernels == [KernelKind::Linear] {
            Ok(probes.iter().map(|row| row.dot(row)).sum())
        } else if settings.penalty == Penalty::Rkhs {
            // k(x, x) depends on x through its norm alone.
            Ok(probes
                .iter()
                .map(|row| [row.dot(row).sqrt()])
                .map(|x| kernel.evaluate(&x, &x))
                .sum())
        } else {
            Ok(kernel_matrix(kernel, &probes, rows)?.squared_norm_l2())
        }
    };
    Ok(settings
        .given_kernels()?
        .into_iter()
        .map(sum)
        .sum::<Result<f64, _>>()?
        / probes.len() as f64)
}

/// The score on `held_out` of the mean target of `samples`, which is also their commonest class.
pub(super) fn constant_score(samples: &Samples<'_>, held_out: &Samples<'_>) -> f64 {
    let weight = |row: usize| samples.row_weights().map_or(1.0, |weights| weights[row]);
    let total: f64 = (0..samples.len()).map(weight).sum();
    let mut means = vec![0.0; samples.outputs()];
    for (row, targets) in samples.targets().chunks(samples.outputs()).enumerate() {
        means
            .iter_mut()
            .zip(targets)
            .for_each(|(mean, y)| *mean += weight(row) / total * y);
    }
    let constant = faer::Mat::from_fn(held_out.len(), means.len(), |_, output| means[output]);
    held_out.score(&held_out.errors(constant.as_ref()))
}
