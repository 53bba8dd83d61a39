//! How a row of the training file becomes whole numbers, and where a curve's knots lie among them.

use serde::{Deserialize, Serialize};

use super::{Bits, Cycle, Form, Lookup};
use crate::error::Result;
use crate::model::{Curve, Encoder, Model, Preprocessing, Seen};

/// The plausible values of an input span at most these counts, in 16 bits and in 32.
const NARROW: f64 = 32_000.0;
const WIDE: f64 = 8_000_000.0;
/// A date's span fewer, so that its cycles go on long after its training range.
const CYCLIC: f64 = 1_000_000.0;
/// 16 bits do if a curve takes this many counts to cross its range, or in the finest form, this many.
const GENTLE: f64 = 32.0;
const GENTLEST: f64 = 1024.0;
/// The phases in a cycle.
pub(super) const PHASES: f64 = 65_536.0;

/// An input of an integer model is (its value − `shift`) · `scale`, rounded and saturated.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IntegerInput {
    /// In the file's units. It is 0 for text, and for whole numbers that fit as they are.
    pub shift: f64,
    /// It is 1 for those.
    pub scale: f64,
    /// The least whole number that is not far outside the training range.
    pub low: i32,
    /// The greatest.
    pub high: i32,
    /// Whether training had a gap there.
    pub had_gaps: bool,
}

impl IntegerInput {
    /// The value, in the file's units, so many counts past `low`.
    pub(super) fn value_at(&self, counts: f64) -> f64 {
        (counts + f64::from(self.low)) / self.scale + self.shift
    }

    pub(crate) fn length(&self) -> u32 {
        self.high.abs_diff(self.low)
    }

    /// The counts from each limit to the training range, which is the middle half between them.
    pub(super) fn margin(&self) -> i32 {
        (self.high - self.low) >> 2
    }
}

impl<T> Form<T> {
    /// The most counts that an input spans.
    pub(super) fn longest_input(&self) -> u32 {
        self.inputs
            .iter()
            .map(IntegerInput::length)
            .max()
            .unwrap_or(0)
    }

    /// The least and the greatest input, and the one that stands for a gap.
    pub fn input_range(&self) -> (i32, i32, i32) {
        match self.input_bits {
            8 => (0, 255, 0),
            16 => (-32_767, 32_767, -32_768),
            _ => (-(1 << 30), 1 << 30, i32::MIN),
        }
    }

    /// Encodes a row, of which each 1 is `unit` in the file. No sum follows the product, so a compiler
    /// that fuses the two gets the same.
    pub fn encode(&self, row: &[f64], unit: f64, out: &mut [i32]) {
        let (least, most, gap) = self.input_range();
        for ((value, input), out) in row.iter().zip(&self.inputs).zip(out) {
            let scaled =
                ((value * unit - input.shift) * input.scale).clamp(least.into(), most.into());
            let whole = scaled as i32;
            let (up, down) = (
                scaled >= f64::from(whole) + 0.5,
                scaled <= f64::from(whole) - 0.5,
            );
            *out = if scaled.is_nan() {
                gap
            } else {
                whole + i32::from(up) - i32::from(down)
            };
        }
    }
}

/// The inputs of a model with these curves in the file's units, and their bits.
pub(super) fn choose<'c>(
    model: &Model,
    curves: impl Iterator<Item = &'c (usize, Curve)> + Clone,
    bits: Bits,
) -> Result<(Vec<IntegerInput>, u32)> {
    let (columns, layout) = (with_ranges(model)?, &model.schema().layout);
    let (plausible, mut has_cycles) = (columns.plausible(), vec![false; model.schema().inputs]);
    (curves.clone()).for_each(|(input, curve)| has_cycles[*input] |= curve.period().is_some());
    // An image's pixels are all encoded alike.
    let has_fractions = layout.image.is_some() && columns.seen().iter().any(|own| !own.is_whole);
    let within = |counts: f64| {
        let input = |(at, ends): (usize, &Option<(f64, f64)>)| {
            let (seen, (low, high)) = (columns.seen_of(at), ends.unwrap_or((-1.0, 1.0)));
            let counts = if has_cycles[at] {
                counts.min(CYCLIC)
            } else {
                counts
            };
            let (shift, scale, low, high) = match seen
                .is_some_and(|own| own.is_whole && !has_fractions)
            {
                _ if layout.bytes => (0.0, 1.0, 0.0, 255.0),
                true if low.abs().max(high.abs()) <= counts => (0.0, 1.0, low.ceil(), high.floor()),
                true if high - low <= counts => (low.ceil(), 1.0, 0.0, high.floor() - low.ceil()),
                _ => (low, counts / (high - low), 0.0, counts),
            };
            IntegerInput {
                shift,
                scale,
                low: low as i32,
                high: high as i32,
                had_gaps: seen.is_some_and(|own| own.has_gaps) && columns.missing().accepts_gaps(),
            }
        };
        Vec::from_iter(plausible.iter().enumerate().map(input))
    };
    let narrow = within(NARROW);
    let gentle = if bits.are_finest() { GENTLEST } else { GENTLE };
    Ok(
        match curves
            .clone()
            .any(|(input, curve)| blurs(&narrow[*input], curve, gentle))
        {
            _ if layout.bytes => (narrow, 8),
            true => (within(WIDE), 32),
            false => (narrow, 16),
        },
    )
}

/// Whether an input's counts are too coarse for a curve: it has a cycle, or a real step between two.
fn blurs(input: &IntegerInput, curve: &Curve, gentle: f64) -> bool {
    let rows = Vec::from_iter(curve.values.chunks(curve.width()));
    let distance = |a: &[f64], b: &[f64]| {
        a.iter()
            .zip(b)
            .fold(0.0, |most, (a, b)| (a - b).abs().max(most))
    };
    let range = rows
        .iter()
        .map(|row| distance(row, rows[0]))
        .fold(0.0, f64::max);
    let is_steep = |(knots, rows): (&[f64], &[&[f64]])| {
        let counts = (knots[1] - knots[0]) * input.scale;
        distance(rows[0], rows[1]) > range * counts.max(1.0) / gentle
    };
    input.scale != 1.0
        && (curve.period().is_some() || curve.knots().windows(2).zip(rows.windows(2)).any(is_steep))
}

/// The model's preprocessing, with a guess at the training ranges if it does not know them: they span
/// the centres, and three units of each scale.
fn with_ranges(model: &Model) -> Result<Preprocessing> {
    let (columns, terms) = (model.preprocessing(), model.expansion());
    if !columns.seen().is_empty() || !model.is_plain() {
        let extents = model.extents(&columns.curves());
        return columns
            .clone()
            .with_seen(extents.iter().map(|own| own.seen).collect());
    }
    let reach = if columns.is_scaled() { 3.0 } else { 1.0 };
    let mut ends = vec![(-reach, reach); terms.features()];
    for centre in terms.centres().iter() {
        centre.for_each(|at, z| ends[at] = (z.min(ends[at].0), z.max(ends[at].1)));
    }
    let mut first = 0;
    let seen = columns.encoders().map(|(input, encoder)| {
        let (low, high) = match encoder {
            Encoder::Number { scaling, .. } => {
                (scaling.invert(ends[first].0), scaling.invert(ends[first].1))
            }
            _ => (0.0, encoder.features() as f64 - 1.0),
        };
        first += encoder.features();
        let (has_gaps, is_whole) = (true, !matches!(encoder, Encoder::Number { .. }));
        Seen {
            input,
            low,
            high,
            has_gaps,
            is_whole,
        }
    });
    columns.clone().with_seen(seen.collect())
}

/// A curve in the file's units as a table over an input's counts, with its values as they were.
pub(super) fn tabulate(
    input: usize,
    own: &IntegerInput,
    curve: &Curve,
    takes_gaps: bool,
) -> Lookup<f64> {
    let cycle = curve.period().map(|period| {
        let turns =
            |value: f64| ((value / period).rem_euclid(1.0) * PHASES * PHASES).round() as u64 as u32;
        // Half a phase more rounds to the nearest, so that a cycle's first day is not its last.
        let start = turns(own.shift).wrapping_add(1 << 15);
        Cycle {
            rate: turns(own.scale.recip()),
            start,
            period,
        }
    });
    let (origin, step, last) = match curve.period() {
        Some(period) => (0.0, period / PHASES, PHASES - 1.0),
        None => (own.value_at(0.0), own.scale.recip(), own.length().into()),
    };
    let around = curve.knots().iter().flat_map(|knot| {
        let counts = (knot - origin) / step;
        // Whole numbers may lie on either side of a knot, and then must each get their own value.
        let slack = if step == 1.0 { 0.499 } else { 0.0 };
        [-slack, slack].map(|side| (counts + side).round().clamp(0.0, last) as u32)
    });
    let mut knots = Vec::from_iter(around);
    if curve.end_slopes().iter().any(|&slope| slope != 0.0) {
        knots.extend([0, last as u32]);
    }
    knots.sort_unstable();
    knots.dedup();
    let at = |&knot: &u32| curve.at(origin + f64::from(knot) * step);
    let mut rows = Vec::from_iter(knots.iter().map(at));
    for middle in (1..knots.len().saturating_sub(1)).rev() {
        let share = f64::from(knots[middle] - knots[middle - 1])
            / f64::from(knots[middle + 1] - knots[middle - 1]);
        let is_straight = |k: usize| {
            let [before, here, after] = [middle - 1, middle, middle + 1].map(|row| rows[row][k]);
            (before + share * (after - before) - here).abs() <= 1e-9 * (after - before).abs()
        };
        if (0..curve.width()).all(is_straight) {
            knots.remove(middle);
            rows.remove(middle);
        }
    }
    let mut values = if knots.is_empty() {
        curve.values.clone()
    } else {
        rows.concat()
    };
    values.extend(curve.gap.iter().filter(|_| takes_gaps));
    Lookup {
        input,
        is_additive: false,
        width: curve.width(),
        knots,
        cycle,
        bits: 16,
        values,
    }
}
