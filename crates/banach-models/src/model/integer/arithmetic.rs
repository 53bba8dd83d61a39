//! What an integer model computes. The C and Rust exports do the same, step for step.

use banach_kernels::Rows;
use banach_kernels::simd::vectorised;
use faer::MatMut;
use rayon::prelude::*;

use super::{FRACTION, Form, Integer, IntegerInput, Lookup, MOST, Pooling, Term};
use crate::model::BLOCK;

/// The buffers for one row.
#[derive(Clone, Debug, Default)]
pub(crate) struct Room {
    inputs: Vec<i32>,
    features: Vec<i32>,
    coordinates: Vec<i32>,
    scores: Vec<i32>,
}

/// 2¹⁵ times the point that lies `share` / 2¹⁵ of the way between two numbers of 16 bits.
#[inline]
pub(super) fn between(here: u32, next: u32, share: u32) -> u32 {
    here * ((1 << FRACTION) - share) + next * share
}

impl<T> Form<T> {
    /// The row of a curve's table at an input, and the share of the way to the next.
    #[inline]
    pub fn locate(&self, curve: &Lookup<T>, x: i32) -> (usize, u32) {
        let IntegerInput { low, high, .. } = self.inputs[curve.input];
        if self.takes_gaps && x == self.input_range().2 {
            return (curve.values.len() / curve.width - 1, 0);
        }
        if curve.knots.is_empty() {
            return (
                (if (low..=high).contains(&x) {
                    x
                } else {
                    high + 1
                }) as usize,
                0,
            );
        }
        let place = match curve.cycle {
            Some(cycle) => {
                (x as u32)
                    .wrapping_mul(cycle.rate)
                    .wrapping_add(cycle.start)
                    >> 16
            }
            None => x.clamp(low, high).abs_diff(low),
        };
        match curve.knots.partition_point(|&knot| knot <= place) {
            0 => (0, 0),
            next if next == curve.knots.len() => (next - 1, 0),
            next => {
                let (start, end) = (curve.knots[next - 1], curve.knots[next]);
                (
                    next - 1,
                    ((u64::from(place - start) << FRACTION) / u64::from(end - start)) as u32,
                )
            }
        }
    }

    /// What pooling counts of an input, from its least value. It levels off at the training range, and
    /// a gap is the middle of that.
    #[inline]
    pub fn level(&self, x: i32, own: &IntegerInput) -> i32 {
        match self.input_bits {
            8 => x,
            _ if x == self.input_range().2 => (own.high - own.low) >> 1,
            _ => x.max(own.low + own.margin()).min(own.high - own.margin()) - own.low,
        }
    }

    /// The features of a row of inputs.
    fn pool(&self, pooling: Pooling, inputs: &[i32], features: &mut [i32]) {
        let Pooling {
            stride,
            first,
            side,
            columns,
            shift,
            ..
        } = pooling;
        features.fill(0);
        for (row, sums) in features.chunks_mut(columns).enumerate() {
            for start in (0..side).map(|down| first + (row * side + down) * stride) {
                let squares = inputs[start..]
                    .chunks(side)
                    .zip(self.inputs[start..].iter().step_by(side));
                for (sum, (line, own)) in sums.iter_mut().zip(squares) {
                    *sum += line.iter().map(|&x| self.level(x, own)).sum::<i32>();
                }
            }
        }
        features.iter_mut().for_each(|sum| *sum >>= shift);
    }

    /// Whether the inputs' limits differ. Those of an image do not.
    pub fn has_own_limits(&self) -> bool {
        let limits = |own: &IntegerInput| (own.low, own.high);
        (self.inputs.iter()).any(|own| limits(own) != limits(&self.inputs[0]))
    }
}

impl Form<i32> {
    fn look_up(&self, inputs: &[i32], features: &mut [i32], scores: &mut [i32]) {
        let mut features = features.iter_mut();
        for curve in &self.curves {
            let ((row, share), half) = (
                self.locate(curve, inputs[curve.input]),
                1 << (curve.bits - 1),
            );
            let shift = if curve.is_additive {
                self.shifts.additive
            } else {
                self.shifts.feature
            };
            let stored = |row: usize, k: usize| (curve.values[row * curve.width + k] + half) as u32;
            let values = (0..curve.width).map(|k| {
                let mixed = between(
                    stored(row, k),
                    stored(row + usize::from(share > 0), k),
                    share,
                );
                (mixed >> (FRACTION - shift)) as i32 - (half << shift)
            });
            match curve.is_additive {
                true => values
                    .zip(&mut *scores)
                    .for_each(|(value, score)| *score += value),
                false => values
                    .zip(&mut features)
                    .for_each(|(value, feature)| *feature = value),
            }
        }
    }

    /// A term's squared distance, unless the point is out of its reach.
    #[inline(always)]
    fn distance(&self, term: &Term<i32>, point: &[i32]) -> Option<u32> {
        // The exports leave a term as soon as its sum is too great, to the same effect.
        let square = |x: i32, centre: i32, root: i32| {
            let factor = (root as u32).pow(2) >> self.root_shift();
            let step = (x.abs_diff(centre << self.shifts.centre) * factor) >> self.shifts.distance;
            u64::from(step.min(1 << FRACTION).pow(2))
        };
        let mut sum = 0;
        if self.has_axes {
            for ((&axis, &centre), &root) in term.axes.iter().zip(&term.centre).zip(&term.roots) {
                sum += square(point[axis], centre, root);
            }
        } else {
            let root = term.roots[0];
            for (&x, &centre) in point.iter().zip(&term.centre) {
                sum += square(x, centre, root);
            }
        }
        (sum >> 30 == 0).then_some(sum as u32)
    }

    #[inline(always)]
    fn score(&self, room: &mut Room) {
        let Room {
            inputs,
            features,
            coordinates,
            scores,
        } = room;
        (scores.iter_mut().zip(&self.bias))
            .for_each(|(score, bias)| *score = bias << self.shifts.additive);
        if let Some(pooling) = self.pooling {
            self.pool(pooling, inputs, features);
        }
        self.look_up(inputs, features, scores);
        for (direction, coordinate) in self.directions.iter().zip(&mut *coordinates) {
            let sum: i32 = direction
                .weights
                .iter()
                .zip(&*features)
                .map(|(w, u)| w * u)
                .sum();
            *coordinate = ((sum >> direction.shift) + direction.offset).clamp(-MOST, MOST);
        }
        let point = if self.directions.is_empty() {
            features
        } else {
            coordinates
        };
        let half = 1 << (self.bits.weight - 1);
        for term in &self.terms {
            let Some(distance) = self.distance(term, point) else {
                continue;
            };
            let kernel = self.profiles.at(term.profile, distance);
            let times = |weight: i32| (((weight + half) as u32 * kernel) >> term.shift) as i32;
            (scores.iter_mut().zip(&term.weights))
                .for_each(|(score, &w)| *score += times(w) - times(0));
        }
    }
}

impl Integer {
    /// How each input is encoded.
    pub fn inputs(&self) -> &[IntegerInput] {
        &self.0.inputs
    }

    /// Each output's unit and origin: its value is its score times the first, plus the second.
    pub fn outputs(&self) -> impl Iterator<Item = (f64, f64)> {
        self.0
            .units
            .iter()
            .copied()
            .zip(self.0.origins.iter().copied())
    }

    /// The inputs and the scores of a row in the file's units.
    pub fn trace(&self, row: &[f64]) -> (Vec<i32>, Vec<i32>) {
        let mut room = self.room();
        self.values(row, 1.0, &mut room, &mut []);
        (room.inputs, room.scores)
    }

    pub(crate) fn room(&self) -> Room {
        let form = &self.0;
        Room {
            inputs: vec![0; form.inputs.len()],
            features: vec![0; form.features()],
            coordinates: vec![0; form.directions.len()],
            scores: vec![0; form.bias.len()],
        }
    }

    /// Writes the outputs at each of some rows, on all cores.
    pub(crate) fn fill(&self, rows: &Rows<'_>, unit: f64, out: MatMut<'_, f64>) {
        out.par_row_chunks_mut(BLOCK)
            .enumerate()
            .for_each(|(block, out)| {
                let (mut room, mut row, mut values) = (
                    self.room(),
                    vec![0.0; rows.features()],
                    vec![0.0; out.ncols()],
                );
                for (at, out) in out.row_iter_mut().enumerate() {
                    rows.row(block * BLOCK + at).write_to(&mut row);
                    self.values(&row, unit, &mut room, &mut values);
                    out.iter_mut()
                        .zip(&values)
                        .for_each(|(out, value)| *out = *value);
                }
            });
    }

    /// Writes the outputs at a row of which each 1 is `unit` in the file.
    pub(crate) fn values(&self, row: &[f64], unit: f64, room: &mut Room, out: &mut [f64]) {
        self.0.encode(row, unit, &mut room.inputs);
        vectorised(
            #[inline(always)]
            || self.0.score(room),
        );
        for ((out, &score), (unit, origin)) in out.iter_mut().zip(&room.scores).zip(self.outputs())
        {
            *out = f64::from(score) * unit + origin;
        }
    }
}
