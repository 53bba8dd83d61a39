//! Probabilities from scores, by temperature scaling: p = softmax(β f), or 1/(1 + e^(−βf)) for one
//! score. Any β > 0 keeps the predicted class on top. β minimises the weighted log loss, with Platt's
//! softened targets so that it stays finite when the scores make no mistake.

use crate::train::{Samples, top_class};
use faer::MatRef;

/// One number is estimated, so more scores than this add only time.
const MOST_SCORES: usize = 100_000;
/// β times the largest score lies within e^±this: from no confidence to certainty.
const LOG_RANGE: f64 = 9.0;
/// Bisections of that range, which leave β known to about 10⁻⁶.
const BISECTIONS: usize = 24;

/// Writes each class's probability under one row's scores.
pub(crate) fn probabilities(sharpness: f64, scores: &[f64], out: &mut [f64]) {
    match scores {
        [score] => out.copy_from_slice(&[0.0, *score]),
        _ => out.copy_from_slice(scores),
    }
    let top = top_class(scores.iter().copied());
    let highest = out[top];
    out.iter_mut()
        .for_each(|p| *p = (sharpness * (*p - highest)).exp());
    let total: f64 = out.iter().sum();
    out.iter_mut().for_each(|p| *p /= total);
    // Rounding must not level a class with the one that was predicted.
    if out[..top].contains(&out[top]) {
        out[top] = out[top].next_up();
    }
}

/// The β for `scores`, whose row i belongs to row `index(i)` of the samples.
pub(crate) fn sharpness_on(
    samples: &Samples<'_>,
    scores: MatRef<'_, f64>,
    index: impl Fn(usize) -> usize,
) -> f64 {
    if samples.classes().is_none() {
        return 1.0;
    }
    let weight = |row: usize| samples.row_weights().map_or(1.0, |weights| weights[row]);
    sharpness(scores, |row| {
        (samples.label(index(row)), weight(index(row)))
    })
}

/// The β for these scores (rows × outputs), where `answer(row)` is the row's class and weight.
fn sharpness(scores: MatRef<'_, f64>, answer: impl Fn(usize) -> (usize, f64)) -> f64 {
    let largest = scores.norm_max();
    if !largest.is_normal() {
        return 1.0;
    }
    let rows = scores.nrows();
    let mut chosen: Vec<usize> = (0..rows).collect();
    if rows * scores.ncols() > MOST_SCORES {
        fastrand::Rng::with_seed(0).shuffle(&mut chosen);
        chosen.truncate(MOST_SCORES / scores.ncols());
    }
    let classes = scores.ncols().max(2);
    // The rule of succession: after n rows without a surprise, one in n + classes is still due.
    let doubt = 1.0 / (rows + classes) as f64;
    let (mut row_scores, mut chances) = (vec![0.0; scores.ncols()], vec![0.0; classes]);
    let mut slope = |sharpness: f64| {
        let mut sum = 0.0;
        for &row in &chosen {
            let (label, weight) = answer(row);
            row_scores
                .iter_mut()
                .zip(scores.row(row).iter())
                .for_each(|(to, from)| *to = *from);
            probabilities(sharpness, &row_scores, &mut chances);
            for (class, score) in (classes - row_scores.len()..).zip(&row_scores) {
                let target = doubt + f64::from(class == label) * (1.0 - doubt * classes as f64);
                sum += weight * (chances[class] - target) * score;
            }
        }
        sum
    };
    // The loss is convex in β, so its slope changes sign once.
    let (mut low, mut high) = (-LOG_RANGE, LOG_RANGE);
    for _ in 0..BISECTIONS {
        let middle = f64::midpoint(low, high);
        *(if slope(middle.exp() / largest) > 0.0 {
            &mut high
        } else {
            &mut low
        }) = middle;
    }
    (high.exp() / largest).min(f64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use faer::Mat;

    #[test]
    fn recovers_the_sharpness_that_drew_the_labels() {
        let mut rng = fastrand::Rng::with_seed(1);
        for outputs in [1, 4] {
            let scores = Mat::from_fn(20_000, outputs, |_, _| 2.0 * rng.f64() - 1.0);
            let mut chances = vec![0.0; outputs.max(2)];
            let draw = |row: usize| {
                let scores: Vec<f64> = scores.row(row).iter().copied().collect();
                probabilities(3.0, &scores, &mut chances);
                let mut left = rng.f64();
                chances
                    .iter()
                    .position(|p| {
                        left -= p;
                        left < 0.0
                    })
                    .unwrap_or(0)
            };
            let labels: Vec<usize> = (0..20_000).map(draw).collect();
            let found = sharpness(scores.as_ref(), |row| (labels[row], 1.0));
            assert!((found - 3.0).abs() < 0.1, "{found}");
        }
    }

    #[test]
    fn the_predicted_class_stays_strictly_on_top() {
        let mut chances = [0.0; 2];
        probabilities(1.0, &[1e-300], &mut chances);
        assert!(chances[1] > chances[0]);
        probabilities(1e300, &[-1e300], &mut chances);
        assert_eq!(chances, [1.0, 0.0]);
    }
}
