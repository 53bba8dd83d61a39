//! Full-batch descent by limited-memory BFGS (Nocedal, 1980), with a backtracking line search.
//! It stops after a given number of evaluations, or when no step lowers the objective.

use std::collections::VecDeque;

use banach_kernels::simd::vectorised;

use super::single::sum_pairs;

/// The pairs of steps and changes of gradient that are remembered.
const HISTORY: usize = 20;
/// The share of the predicted fall that a step must achieve.
const SUFFICIENT_FALL: f64 = 1e-4;
/// A step this much shorter than the quasi-Newton step is lost in single-precision rounding.
const SHORTEST_STEP: f32 = 1e-4;

fn dot(a: &[f32], b: &[f32]) -> f32 {
    vectorised(
        #[inline(always)]
        || sum_pairs(a, b, |a, b| a * b),
    )
}

fn add_scaled(sum: &mut [f32], factor: f32, other: &[f32]) {
    vectorised(
        #[inline(always)]
        || {
            sum.iter_mut()
                .zip(other)
                .for_each(|(a, b)| *a += factor * b)
        },
    );
}

/// Moves `point` downhill. `evaluate` returns the objective and writes its gradient, or returns
/// `None` to stop.
pub(super) fn minimise(
    point: &mut [f32],
    evaluations: usize,
    mut evaluate: impl FnMut(&[f32], &mut [f32]) -> Option<f64>,
) -> Option<()> {
    let mut gradient = vec![0.0; point.len()];
    let mut value = evaluate(point, &mut gradient)?;
    let mut history: VecDeque<(Vec<f32>, Vec<f32>, f32)> = VecDeque::new();
    let (mut trial, mut trial_gradient) = (gradient.clone(), gradient.clone());
    let (mut direction, mut length) = (Vec::new(), 1.0);
    for _ in 1..evaluations {
        if length == 1.0 {
            direction = quasi_newton_step(&gradient, &history);
        }
        trial.copy_from_slice(point);
        add_scaled(&mut trial, length, &direction);
        let trial_value = evaluate(&trial, &mut trial_gradient)?;
        let predicted = f64::from(length * dot(&gradient, &direction));
        if trial_value < value + SUFFICIENT_FALL * predicted.min(0.0) {
            let step: Vec<f32> = direction.iter().map(|d| length * d).collect();
            let mut change = trial_gradient.clone();
            add_scaled(&mut change, -1.0, &gradient);
            let curvature = dot(&step, &change);
            if curvature > 1e-10 {
                history.truncate(HISTORY - 1);
                history.push_front((step, change, curvature));
            }
            point.copy_from_slice(&trial);
            gradient.copy_from_slice(&trial_gradient);
            (value, length) = (trial_value, 1.0);
        } else if length > SHORTEST_STEP {
            length *= 0.3;
        } else if history.is_empty() {
            break;
        } else {
            history.clear();
            length = 1.0;
        }
    }
    Some(())
}

/// The two-loop recursion, over a history that has the newest pair first.
fn quasi_newton_step(gradient: &[f32], history: &VecDeque<(Vec<f32>, Vec<f32>, f32)>) -> Vec<f32> {
    let mut direction: Vec<f32> = gradient.iter().map(|slope| -slope).collect();
    let mut shares = Vec::with_capacity(history.len());
    for (step, change, curvature) in history {
        let share = dot(step, &direction) / curvature;
        add_scaled(&mut direction, -share, change);
        shares.push(share);
    }
    let scale = match history.front() {
        Some((_, change, curvature)) => curvature / dot(change, change),
        None => 0.01 / (dot(gradient, gradient).sqrt() + 1e-20),
    };
    direction.iter_mut().for_each(|d| *d *= scale);
    for ((step, change, curvature), share) in history.iter().zip(shares).rev() {
        let excess = dot(change, &direction) / curvature;
        add_scaled(&mut direction, share - excess, step);
    }
    direction
}
