//! Local peaks of |η(z)| = |Σᵢ uᵢ k(xᵢ, z)|, by gradient ascent from many starts at once.

use super::draft::Draft;
use super::parameters::Block;
use super::passes::Gradient;
use super::single::sum_pairs;
use crate::error::Result;

/// The first step, as a share of the width. It grows after a rise and shrinks after a fall.
const FIRST_STEP: f32 = 0.3;
/// The ascent ends once a round raises the heights by less than this share.
const SLIGHT: f32 = 0.003;

/// Moves each probe uphill for at most this many steps, and returns the |η| that each has reached.
/// `gradient` gives the [`dual_gradient`](super::passes::dual_gradient) of probes, or `None` to stop.
pub fn climb(
    probes: &mut Draft,
    rounds: usize,
    mut gradient: impl FnMut(&Draft) -> Result<Option<Gradient>>,
) -> Result<Vec<f64>> {
    let (features, count, mut trial) = (probes.coordinates(), probes.terms(), probes.clone());
    let (mut heights, mut steps) = (vec![0.0; count], vec![FIRST_STEP; count]);
    let mut directions = vec![0.0; count * features];
    for round in 0..rounds {
        let Some(Gradient { slopes: all, .. }) = gradient(&trial)? else {
            break;
        };
        let before: f32 = heights.iter().sum();
        for (probe, direction) in directions.chunks_mut(features.max(1)).enumerate() {
            let (slopes, eta) = (
                all.group(Block::Centres, probe),
                all.group(Block::Weights, probe),
            );
            let height = sum_pairs(eta, eta, |a, b| a * b).sqrt();
            if height >= heights[probe] {
                heights[probe] = height;
                steps[probe] *= 1.3;
                probes
                    .parameters
                    .group_mut(Block::Centres, probe)
                    .copy_from_slice(trial.centre(probe));
                let weights = trial.parameters.group_mut(Block::Weights, probe).iter_mut();
                weights
                    .zip(eta)
                    .for_each(|(weight, eta)| *weight = eta / (height + 1e-30));
                // The first round only finds which way η points. Later steps follow the metric.
                if round > 0 {
                    let metric = trial.parameters[Block::Scales]
                        .iter()
                        .map(|scale| scale.exp());
                    for ((out, slope), w) in direction.iter_mut().zip(slopes).zip(metric) {
                        *out = slope / w;
                    }
                    let length = (sum_pairs(direction, slopes, |a, b| a * b)
                        * trial.precision(probe))
                    .sqrt();
                    direction.iter_mut().for_each(|out| *out /= length + 1e-30);
                }
            } else {
                steps[probe] *= 0.3;
            }
            let moves = probes.centre(probe).iter().zip(&*direction);
            for (out, (z, direction)) in trial
                .parameters
                .group_mut(Block::Centres, probe)
                .iter_mut()
                .zip(moves)
            {
                *out = z + steps[probe] * direction;
            }
        }
        // The second round stands where the first did, and a third that falls only overshot.
        if round > 2 && heights.iter().sum::<f32>() < (1.0 + SLIGHT) * before {
            break;
        }
    }
    let unit = probes.frame.loss / probes.frame.spread;
    Ok(heights
        .into_iter()
        .map(|height| unit * f64::from(height))
        .collect())
}
