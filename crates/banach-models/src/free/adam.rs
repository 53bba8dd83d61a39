//! Adam (Kingma and Ba, 2015), with one second moment for a whole group of parameters. A centre then
//! moves along its gradient, and rare features are not amplified.

use banach_kernels::simd::vectorised;

use super::single::sum_pairs;

const MOMENTUM: f32 = 0.9;
const MEMORY: f32 = 0.99;
/// This keeps the moments of a dead term from becoming subnormal, which is slow.
const FLOOR: f32 = 1e-15;

/// How the parameters are grouped, and how far each group may move in a step.
#[derive(Default)]
pub(super) struct Rates {
    /// Runs of groups: their length, and how many there are.
    runs: Vec<(usize, usize)>,
    rates: Vec<f32>,
}

impl Rates {
    pub fn clear(&mut self) {
        self.runs.clear();
        self.rates.clear();
    }

    /// Adds a group of this length for each rate.
    #[inline(always)]
    pub fn push(&mut self, length: usize, rates: impl Iterator<Item = f32>) {
        let before = self.rates.len();
        self.rates.extend(rates);
        match (self.runs.last_mut(), self.rates.len() - before) {
            (_, 0) => {}
            (Some(last), count) if last.0 == length => last.1 += count,
            (_, count) => self.runs.push((length, count)),
        }
    }
}

#[derive(Default)]
pub(super) struct Adam {
    momenta: Vec<f32>,
    powers: Vec<f32>,
    /// The weight that the second moments give to what they have seen, and not to their start at 0.
    seen: f32,
}

impl Adam {
    /// One step at `pace` times the `rates`.
    pub fn step(&mut self, values: &mut [f32], gradient: &[f32], rates: &Rates, pace: f32) {
        self.momenta.resize(values.len(), 0.0);
        self.powers.resize(rates.rates.len(), 0.0);
        self.seen += (1.0 - MEMORY) * (1.0 - self.seen);
        let (pace, mut start, mut first) = (pace * self.seen.sqrt(), 0, 0);
        let step = |square: f32, power: &mut f32, rate: f32| {
            *power += (1.0 - MEMORY) * (square + FLOOR - *power);
            pace * rate / power.sqrt()
        };
        vectorised(
            #[inline(always)]
            || {
                for (momentum, slope) in self.momenta.iter_mut().zip(gradient) {
                    let moved = *momentum + (1.0 - MOMENTUM) * (slope - *momentum);
                    *momentum = if moved.abs() < FLOOR { 0.0 } else { moved };
                }
                for &(length, count) in &rates.runs {
                    let span = start..start + length * count;
                    let (values, slopes, momenta) = (
                        &mut values[span.clone()],
                        &gradient[span.clone()],
                        &self.momenta[span],
                    );
                    let states = self.powers[first..].iter_mut().zip(&rates.rates[first..]);
                    if length == 1 {
                        let each = values.iter_mut().zip(slopes).zip(momenta).zip(states);
                        for (((value, slope), momentum), (power, &rate)) in each {
                            *value -= step(slope * slope, power, rate) * momentum;
                        }
                    } else {
                        let groups = values
                            .chunks_mut(length)
                            .zip(slopes.chunks(length))
                            .zip(momenta.chunks(length));
                        for (((values, slopes), momenta), (power, &rate)) in groups.zip(states) {
                            let step = step(sum_pairs(slopes, slopes, |a, b| a * b), power, rate);
                            values
                                .iter_mut()
                                .zip(momenta)
                                .for_each(|(value, momentum)| *value -= step * momentum);
                        }
                    }
                    (start, first) = (start + length * count, first + count);
                }
            },
        );
    }
}
