//! Shows from an integer model's constants that no index strays and no sum overflows, at any input.
//!
//! Features and coordinates lie within ±2¹⁵ and centres within ±2¹⁴, so a difference has 16 bits, and
//! its product with a factor 32. A term is left once its squared distance reaches 2³⁰. A kernel has 15
//! bits and a weight at most 16. What is left to bound is each direction's sum and each score.

use super::{FRACTION, Form, Integer, LONGEST, Lookup, MOST, Pooling, Term};
use crate::error::{Error, Result};
use crate::table::Schema;

/// The most features, and rows of a curve.
const MOST_ITEMS: usize = 1 << 20;
/// A term's first field, shift and profile are read at once, so they share [`LONGEST`] bits.
const MOST_FAMILIES: usize = 16;
pub(super) const MOST_SHIFT_SPREAD: u32 = 15;

impl Integer {
    /// Refuses a form that does not suit these columns, or whose arithmetic could overflow.
    pub(crate) fn check(&self, schema: &Schema) -> Result<()> {
        let form = &self.0;
        let is_sound = form.has_sound_sizes(schema)
            && form.curves.is_sorted_by_key(|curve| curve.input)
            && form
                .curves
                .iter()
                .all(|curve| form.is_sound_curve(curve, schema))
            && form
                .pooling
                .is_none_or(|pooling| form.is_sound_pooling(pooling))
            && form.has_sound_terms()
            && form
                .clone()
                .runs_mut()
                .all(|(_, (low, high), run)| run.iter().all(|x| (low..=high).contains(x)))
            && form.largest_projection() < 1 << 30
            && self.largest_score() <= i32::MAX as u64;
        Error::unless(is_sound, "the integer form")
    }

    /// A bound on the size of every score, and of every sum on the way to one.
    pub fn largest_score(&self) -> u64 {
        let (form, size) = (&self.0, |x: &i32| u64::from(x.unsigned_abs()));
        let output = |k: usize| {
            let additive = form.curves.iter().filter(|curve| curve.is_additive);
            let effects = additive.filter_map(|curve| {
                curve
                    .values
                    .iter()
                    .skip(k)
                    .step_by(curve.width)
                    .map(size)
                    .max()
            });
            let terms = form
                .terms
                .iter()
                .map(|term| (size(&term.weights[k]) << FRACTION >> term.shift) + 1);
            ((size(&form.bias[k]) + effects.sum::<u64>()) << form.shifts.additive)
                + terms.sum::<u64>()
        };
        (0..form.bias.len()).map(output).max().unwrap_or(0)
    }
}

impl Form<i32> {
    fn has_sound_sizes(&self, schema: &Schema) -> bool {
        let (bits, shifts, (least, most, _)) = (self.bits, self.shifts, self.input_range());
        let is_sound_input = |own: &super::IntegerInput| {
            (least <= own.low && own.low <= own.high && own.high <= most)
                && own.length() >> LONGEST == 0
                && (own.shift.is_finite() && own.scale.is_normal())
                && (self.input_bits > 8 || (own.low, own.high) == (least, most))
        };
        [8, 16, 32].contains(&self.input_bits)
            && (self.input_bits > 8 || !self.takes_gaps)
            && self.inputs.len() == schema.inputs
            && self.inputs.iter().all(is_sound_input)
            && [self.bias.len(), self.units.len(), self.origins.len()] == [schema.outputs(); 3]
            && self
                .units
                .iter()
                .chain(&self.origins)
                .all(|x| x.is_finite())
            && [bits.direction, bits.centre, bits.factor, bits.weight]
                .iter()
                .all(|bits| (1..=16).contains(bits))
            && [shifts.feature, shifts.additive, shifts.centre]
                .iter()
                .all(|&shift| shift <= FRACTION)
            && bits.centre + shifts.centre <= FRACTION
            && shifts.distance < 32
            && self.middles.is_empty()
    }

    fn is_sound_curve(&self, curve: &Lookup<i32>, schema: &Schema) -> bool {
        let Some(input) = self.inputs.get(curve.input) else {
            return false;
        };
        let rows = match (
            &curve.knots[..],
            schema.categories.contains_key(&curve.input),
        ) {
            ([], true) if input.low == 0 && curve.cycle.is_none() => input.high as usize + 2,
            ([.., last], false) if last >> LONGEST == 0 => curve.knots.len(),
            _ => return false,
        };
        (1..=MOST_ITEMS).contains(&curve.width)
            && rows <= MOST_ITEMS
            && curve.values.len() == (rows + usize::from(self.takes_gaps)) * curve.width
            && curve.knots.is_sorted_by(|a, b| a < b)
            && (1..=16).contains(&curve.bits)
            && if curve.is_additive {
                curve.width == self.bias.len()
            } else {
                !self.terms.is_empty()
            }
    }

    fn is_sound_pooling(&self, pooling: Pooling) -> bool {
        let Pooling {
            stride,
            side,
            rows,
            columns,
            first,
            shift,
        } = pooling;
        let inputs = self.inputs.len();
        let is_sound_square = |square: &mut dyn Iterator<Item = usize>| {
            let lengths = square.map(|at| self.inputs.get(at).map(|own| u64::from(own.length())));
            lengths
                .sum::<Option<u64>>()
                .is_some_and(|sum| sum >> 31 == 0 && sum >> shift <= MOST as u64)
        };
        [stride, side, rows, columns]
            .iter()
            .all(|size| (1..=inputs).contains(size))
            && (first < inputs
                && rows * side <= inputs / stride
                && columns * side <= stride
                && shift < 32)
            && ((columns, side) == (inputs, 1) || !self.has_own_limits())
            && (self.curves.is_empty() && !self.directions.is_empty())
            && pooling
                .squares()
                .all(|mut square| is_sound_square(&mut square))
    }

    fn has_sound_terms(&self) -> bool {
        let (features, coordinates) = (self.features(), self.coordinates());
        let least_shift = self.terms.iter().map(|term| term.shift).min().unwrap_or(0);
        let is_sound = |term: &Term<i32>| {
            let lengths = match self.has_axes {
                true => [term.axes.len(); 3],
                false => [0, coordinates, 1],
            };
            [term.axes.len(), term.centre.len(), term.roots.len()] == lengths
                && (term.axes.len() >> 16 == 0 && term.axes.iter().all(|&axis| axis < coordinates))
                && term.weights.len() == self.bias.len()
                && term.profile < self.profiles.families.len()
                && term.shift <= (least_shift + MOST_SHIFT_SPREAD).min(31)
        };
        features <= MOST_ITEMS
            && (self.profiles.is_valid() && self.profiles.families.len() <= MOST_FAMILIES)
            && (self.terms.is_empty() == (features == 0)
                && least_shift < 32
                && self.terms.iter().all(is_sound))
            && (self.directions.iter())
                .all(|own| features > 0 && own.weights.len() == features && own.shift <= 30)
    }

    fn largest_projection(&self) -> u64 {
        let largest = match self.pooling {
            Some(own) => (u64::from(self.longest_input()) * own.side.pow(2) as u64) >> own.shift,
            None => (self.feature_limit() as u64) << self.shifts.feature,
        };
        let sizes = |weights: &[i32]| {
            weights
                .iter()
                .map(|w| u64::from(w.unsigned_abs()))
                .sum::<u64>()
        };
        let each = self
            .directions
            .iter()
            .map(|own| sizes(&own.weights).saturating_mul(largest));
        each.max().unwrap_or(0)
    }
}
