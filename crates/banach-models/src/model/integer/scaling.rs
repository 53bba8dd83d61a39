//! Chooses the step of each kind of number, from its bits and the bounds that the arithmetic needs.

use super::{Direction, FRACTION, Fineness, Form, LONGEST, MOST, projected_limit, signed_range};

/// A step of the additive part is 2 to this power in the scores, if they have room.
const SCORE_BITS: i32 = 8;

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values
        .into_iter()
        .fold(0.0, |most, value| value.abs().max(most))
}

/// The step at which so many bits hold these (value, importance) best: all of them, unless it `clips`.
fn best_step(values: &[(f64, f64)], bits: u32, clips: bool) -> f64 {
    let (low, high) = signed_range(bits);
    let whole = largest(values.iter().map(|own| own.0)) / f64::from(high.max(1));
    if !clips {
        return whole;
    }
    let error = |step: f64| -> f64 {
        let clipped = |x: f64| x - x.clamp(step * f64::from(low), step * f64::from(high));
        values
            .iter()
            .map(|(x, weight)| weight * (clipped(*x).powi(2) + step * step / 12.0))
            .sum()
    };
    let steps = (0..12).map(|times| whole * 0.9_f64.powi(times));
    steps
        .min_by(|a, b| error(*a).total_cmp(&error(*b)))
        .unwrap_or(whole)
}

impl Form<f64> {
    /// Before a projection, centres each curve and scales it so that the directions' columns are alike.
    pub(super) fn scale_features(&mut self) {
        if self.directions.is_empty() || self.pooling.is_some() {
            return;
        }
        let ranges = self.feature_ranges();
        let column = |at: usize| {
            self.directions
                .iter()
                .map(|own| own.weights[at].powi(2))
                .sum::<f64>()
                .sqrt()
        };
        let norms = Vec::from_iter((0..ranges.len()).map(column));
        let widest = largest(
            ranges
                .iter()
                .zip(&norms)
                .map(|((low, high), norm)| 0.5 * (high - low) * norm),
        );
        // Half of the room is left for training, if any may follow.
        let spare = u32::from(!self.bits.are_finest());
        let room = (projected_limit(ranges.len(), self.bits) >> spare).max(1);
        let gain = f64::from(room) / widest.max(f64::MIN_POSITIVE * 1e10);
        self.shifts.feature = room.ilog2().saturating_sub(self.bits.centre + 1);
        let step = f64::from(1 << self.shifts.feature);
        self.map_features(|at, value| {
            (value - ranges[at].0.midpoint(ranges[at].1)) * norms[at] * gain / step
        });
        for own in &mut self.directions {
            for ((weight, (low, high)), norm) in own.weights.iter_mut().zip(&ranges).zip(&norms) {
                own.offset += *weight * low.midpoint(*high);
                *weight = if *norm > 0.0 {
                    *weight / (norm * gain)
                } else {
                    0.0
                };
            }
        }
    }

    /// Moves the origin of the coordinates to the mean of the centres.
    fn centre_coordinates(&mut self) {
        let mut sums = vec![(0.0, 0.0); self.coordinates()];
        for term in &self.terms {
            for ((axis, _), z) in self.axes_of(term).zip(&term.centre) {
                sums[axis] = (sums[axis].0 + z, sums[axis].1 + 1.0);
            }
        }
        let mean = |axis: usize| sums[axis].0 / f64::max(sums[axis].1, 1.0);
        for term in &mut self.terms {
            for (at, z) in term.centre.iter_mut().enumerate() {
                *z -= mean(term.axes.get(at).copied().unwrap_or(at));
            }
        }
        (self.directions.iter_mut().enumerate()).for_each(|(axis, own)| own.offset -= mean(axis));
        if self.directions.is_empty() {
            // A feature that no term reads must not widen the coordinates' range.
            self.map_features(|at, value| {
                if sums[at].1 > 0.0 {
                    value - mean(at)
                } else {
                    0.0
                }
            });
        }
    }

    /// Chooses the count that coordinates are measured in, and the steps of all that makes distances.
    pub(super) fn scale_distances(&mut self) {
        self.centre_coordinates();
        for term in &mut self.terms {
            (term.roots.iter_mut())
                .for_each(|factor| *factor /= self.profiles.families[term.profile].1);
        }
        let each = self.terms.iter().flat_map(|term| {
            (self.axes_of(term).zip(&term.centre))
                .map(|((_, root), &z)| (z, term.roots[root].powi(2)))
        });
        let (centres, bits, ranges) = (Vec::from_iter(each), self.bits, self.feature_ranges());
        let steepest = largest(centres.iter().map(|own| own.1)).sqrt().max(1e-300);
        let best_step = |values: &[(f64, f64)], own: u32| best_step(values, own, bits.clips());
        let step =
            best_step(&centres, bits.centre).max(0.25 / steepest / f64::from(1 << bits.centre));
        let direction_step = |own: &Direction<f64>| {
            best_step(
                &Vec::from_iter(own.weights.iter().map(|&w| (w, 1.0))),
                bits.direction,
            )
        };
        let direction_steps = Vec::from_iter(self.directions.iter().map(direction_step));
        let sizes = Vec::from_iter(ranges.iter().map(|(low, high)| low.abs().max(high.abs())));
        let extent = if self.directions.is_empty() {
            largest(sizes)
        } else {
            // A coordinate may saturate where it is out of every term's reach.
            let sum = |own: &Direction<f64>| {
                own.weights
                    .iter()
                    .zip(&sizes)
                    .map(|(w, size)| w.abs() * size)
                    .sum::<f64>()
            };
            let sums = self
                .directions
                .iter()
                .map(|own| own.offset.abs() + sum(own) * f64::from(1 << self.shifts.feature));
            largest(sums).min(largest(
                centres
                    .iter()
                    .map(|(z, square)| z.abs() + square.sqrt().recip()),
            ))
        };
        let finest = largest(direction_steps.iter().copied()).max(extent / f64::from(MOST));
        self.shifts.centre = ((step / finest).log2() as u32).min(FRACTION - bits.centre);
        let count = finest.max(step / f64::from(1 << self.shifts.centre));

        // The octaves by which a direction's largest weight may pass its bits.
        let excess = if bits.clips() { 0.25 } else { 0.0 };
        for (own, step) in self.directions.iter_mut().zip(direction_steps) {
            own.shift = (((count / step).log2() + excess) as u32).min(30);
            let gain = f64::from(1 << own.shift) / count;
            own.weights.iter_mut().for_each(|weight| *weight *= gain);
            own.offset /= count;
        }
        if self.directions.is_empty() {
            self.shifts.feature = self.shifts.centre.saturating_sub(2);
            let step = count * f64::from(1 << self.shifts.feature);
            self.map_features(|_, value| value / step);
        }
        // A distance of one reach is 2¹⁵, and the roots fill their bits, which have no sign.
        let roots = Vec::from_iter(centres.iter().map(|own| (own.1.powf(0.25), 1.0)));
        let steepest =
            (best_step(&roots, bits.factor + 1) * f64::from((1 << bits.factor) - 1)).powi(2);
        let gain = count * f64::from(1 << FRACTION) * f64::from(1 << self.root_shift());
        let most = f64::from((1 << bits.factor) - 1).powi(2);
        self.shifts.distance = ((most / (steepest * gain)).log2() as u32).min(31);
        let gain = gain * f64::from(1_u32 << self.shifts.distance);
        for term in &mut self.terms {
            (term.centre.iter_mut()).for_each(|z| *z /= count * f64::from(1 << self.shifts.centre));
            (term.roots.iter_mut()).for_each(|factor| *factor = (*factor * gain).sqrt());
        }
    }

    /// Chooses the scores' units, and the steps of all that adds to them.
    pub(super) fn scale_scores(&mut self, fineness: &Fineness, classifies: bool) {
        let outputs = self.bias.len();
        let effects = self
            .curves
            .iter_mut()
            .filter(|curve| curve.is_additive)
            .map(|curve| &mut curve.values);
        let added = effects
            .chain(self.terms.iter_mut().map(|term| &mut term.weights))
            .chain([&mut self.bias]);
        added.flatten().for_each(|value| *value *= fineness.gain);
        let (mut widest, mut bounds) = (vec![0.0_f64; outputs], vec![0.0; outputs]);
        for curve in self.curves.iter_mut().filter(|curve| curve.is_additive) {
            for k in 0..outputs {
                let own = curve.values.iter().skip(k).step_by(outputs);
                let (low, high) = own.fold((f64::MAX, f64::MIN), |(low, high), &x| {
                    (low.min(x), high.max(x))
                });
                (curve.values.iter_mut().skip(k).step_by(outputs))
                    .for_each(|x| *x -= low.midpoint(high));
                self.bias[k] += low.midpoint(high);
                (widest[k], bounds[k]) = (
                    widest[k].max(0.5 * (high - low)),
                    bounds[k] + 0.5 * (high - low),
                );
            }
        }
        if !classifies {
            std::mem::swap(&mut self.bias, &mut self.origins);
        }
        let (least, most) = signed_range(self.bits.weight);
        let weights = |k: usize| self.terms.iter().map(move |term| term.weights[k].abs());
        // The least step and unit that hold each output's numbers, with room for training to double them.
        let needs = (0..outputs).map(|k| {
            let step = (widest[k] / f64::from(MOST))
                .max(self.bias[k].abs() / f64::from(1 << (LONGEST - 2)));
            let sum = bounds[k] + self.bias[k].abs() + weights(k).sum::<f64>();
            let unit = (sum / f64::from(1 << 28))
                .max(largest(weights(k)) / f64::from(most) / f64::from(1 << FRACTION));
            let step = step
                .max(0.5 * fineness.effect_steps[k])
                .max(unit)
                .max(1e-290);
            [step, unit.max(step / 2_f64.powi(SCORE_BITS))].map(|size| size.log2().ceil() as i32)
        });
        let mut needs = Vec::from_iter(needs);
        if classifies {
            let shared = [0, 1].map(|at| needs.iter().map(|own| own[at]).max().unwrap_or(0));
            needs.fill(shared);
        }
        self.shifts.additive = needs
            .iter()
            .map(|[step, unit]| step - unit)
            .min()
            .unwrap_or(0) as u32;
        let steps = Vec::from_iter(needs.iter().map(|own| 2_f64.powi(own[0])));
        self.units = steps
            .iter()
            .map(|step| step / f64::from(1 << self.shifts.additive))
            .collect();
        let additive = self.curves.iter_mut().filter(|curve| curve.is_additive);
        for values in additive
            .map(|curve| &mut curve.values)
            .chain([&mut self.bias])
        {
            (values.iter_mut().zip(steps.iter().cycle())).for_each(|(value, step)| *value /= step);
        }
        for term in &mut self.terms {
            (term.weights.iter_mut().zip(&self.units))
                .for_each(|(w, unit)| *w /= unit * f64::from(MOST));
            let fullness = largest(
                term.weights
                    .iter()
                    .map(|w| w / f64::from(if *w < 0.0 { least } else { most.max(1) })),
            );
            term.shift = (-fullness.log2()).min(31.0) as u32;
        }
        let last = self
            .terms
            .iter()
            .map(|term| term.shift + fineness.shift_spread)
            .min()
            .unwrap_or(0);
        for term in &mut self.terms {
            term.shift = term.shift.min(last);
            (term.weights.iter_mut()).for_each(|w| *w *= f64::from(1_u32 << term.shift));
        }
    }
}
