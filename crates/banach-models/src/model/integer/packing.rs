//! An integer model as one string of bits.
//!
//! First comes a stream that is read in order: the bias, each input's curves, and each direction's and
//! term's own fields. Then, each from a whole byte, come the directions' weights, the centres (unless
//! terms have axes), the terms' weights and the kernels' tables. Numbers start at their lowest bit, and
//! a signed one is stored plus half of its range.

use super::{Form, Integer, Lookup};

/// What an export needs to compute an integer model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Packed {
    /// The string of bits.
    pub bytes: Vec<u8>,
    /// The sizes, widths and shifts with which it is read, by name.
    pub constants: Vec<(&'static str, i64)>,
    /// The stages and cases that there are, by name, so that no other needs code.
    pub conditions: Vec<(&'static str, bool)>,
    /// The bits that hold any input's limits.
    pub limit_bits: u32,
}

impl Packed {
    /// Whether a condition holds.
    pub fn holds(&self, name: &str) -> bool {
        self.conditions.contains(&(name, true))
    }

    /// A constant, or 0 if there is none of that name.
    pub fn constant(&self, name: &str) -> i64 {
        let found = self.constants.iter().find(|own| own.0 == name);
        found.map_or(0, |own| own.1)
    }
}

#[derive(Default)]
struct Stream {
    bytes: Vec<u8>,
    len: usize,
}

impl Stream {
    fn push(&mut self, value: usize, bits: u32) {
        self.bytes.resize((self.len + bits as usize).div_ceil(8), 0);
        let shifted = ((value as u64) << (self.len % 8)).to_le_bytes();
        (self.bytes[self.len / 8..].iter_mut().zip(shifted)).for_each(|(byte, part)| *byte |= part);
        self.len += bits as usize;
    }

    fn signed<'a>(&mut self, values: impl IntoIterator<Item = &'a i32>, bits: u32) {
        (values.into_iter())
            .for_each(|value| self.push((value + (1 << (bits - 1))) as usize, bits));
    }

    /// Moves on to a whole byte, and returns its position in bits.
    fn align(&mut self) -> usize {
        self.len = 8 * self.bytes.len();
        self.len
    }
}

fn bits_for(values: impl IntoIterator<Item = usize>) -> u32 {
    usize::BITS - values.into_iter().max().unwrap_or(0).leading_zeros()
}

fn signed_bits_for(values: impl IntoIterator<Item = i32>) -> u32 {
    1 + bits_for(values.into_iter().map(|value| value.max(!value) as usize))
}

impl<T> Lookup<T> {
    /// The distances between its knots, after the first one's from 0; and the power of two and the
    /// bits that they are stored with.
    pub(crate) fn knot_steps(&self) -> (Vec<usize>, u32, u32) {
        let shift = self
            .knots
            .iter()
            .map(|knot| knot.trailing_zeros())
            .fold(15, u32::min);
        let steps = self.knots.iter().zip([&0].into_iter().chain(&self.knots));
        let steps = Vec::from_iter(steps.map(|(knot, before)| ((knot - before) >> shift) as usize));
        let bits = bits_for(steps.iter().copied());
        (steps, shift, bits)
    }
}

impl Form<i32> {
    fn conditions(&self, classifies: bool) -> Vec<(&'static str, bool)> {
        let any = |test: fn(&Lookup<i32>) -> bool| self.curves.iter().any(test);
        let (numbers, categories) = (
            any(|own| !own.knots.is_empty()),
            any(|own| own.knots.is_empty()),
        );
        let (additive, encoders) = (any(|own| own.is_additive), any(|own| !own.is_additive));
        let squares = self
            .pooling
            .is_some_and(|own| own.columns != self.inputs.len());
        let (guards, has_terms) = (self.input_bits > 8, !self.terms.is_empty());
        vec![
            ("classes", classifies),
            ("guards", guards),
            ("limit_tables", self.has_own_limits()),
            ("curves", !self.curves.is_empty()),
            ("numbers", numbers),
            ("categories", categories),
            ("cycles", any(|own| own.cycle.is_some())),
            ("gaps", self.takes_gaps && !self.curves.is_empty()),
            ("seen_gaps", self.inputs.iter().any(|own| own.had_gaps)),
            ("additive", additive),
            ("encoders", encoders),
            ("both", additive && encoders),
            ("pooled", self.pooling.is_some()),
            ("squares", squares),
            ("direct", self.pooling.is_some() && !squares),
            ("scan", self.input_bits > 8 || !squares),
            ("projection", !self.directions.is_empty()),
            ("terms", !self.terms.is_empty()),
            ("axes", self.has_axes && !self.terms.is_empty()),
            ("families", has_terms && self.profiles.families.len() > 1),
        ]
    }

    /// Writes each input's curves, and returns the bits of a width and of a count of rows.
    fn pack_curves(&self, stream: &mut Stream, holds: impl Fn(&str) -> bool) -> [u32; 2] {
        let encoders = self.curves.iter().filter(|own| !own.is_additive);
        let width_bits = bits_for(encoders.map(|own| own.width - 1));
        let row_bits = bits_for(self.curves.iter().map(|own| own.knots.len()));
        let mut curves = self.curves.iter().peekable();
        for (input, own) in self.inputs.iter().enumerate() {
            stream.push(own.had_gaps.into(), holds("seen_gaps").into());
            while let Some(curve) = curves.next_if(|curve| curve.input == input) {
                stream.push(1, 1);
                stream.push(
                    usize::from(curve.is_additive && holds("both")),
                    holds("both").into(),
                );
                if !curve.is_additive {
                    stream.push(curve.width - 1, width_bits);
                }
                stream.push(curve.bits as usize - 1, 4);
                stream.push(curve.knots.len(), row_bits);
                if !curve.knots.is_empty() {
                    let (steps, shift, bits) = curve.knot_steps();
                    stream.push(curve.cycle.is_some().into(), holds("cycles").into());
                    for word in curve
                        .cycle
                        .iter()
                        .flat_map(|cycle| [cycle.rate, cycle.start])
                    {
                        stream.push(word as usize, 32);
                    }
                    stream.push(shift as usize, 4);
                    stream.push(bits as usize, 5);
                    steps.into_iter().for_each(|step| stream.push(step, bits));
                }
                stream.signed(&curve.values, curve.bits);
            }
            stream.push(0, holds("curves").into());
        }
        [width_bits, row_bits]
    }

    /// Writes each term's own fields, and returns their bits and the least shift.
    fn pack_terms(&self, stream: &mut Stream) -> [u32; 5] {
        let (terms, axis_bits) = (
            &self.terms,
            bits_for([self.coordinates().saturating_sub(1)]),
        );
        let least_shift = terms.iter().map(|term| term.shift).min().unwrap_or(0);
        let shift_bits = bits_for(terms.iter().map(|term| (term.shift - least_shift) as usize));
        let family_bits = bits_for(terms.iter().map(|term| term.profile));
        let lead_bits = if self.has_axes {
            bits_for(terms.iter().map(|term| term.axes.len()))
        } else {
            self.bits.factor
        };
        for term in terms {
            stream.push(
                if self.has_axes {
                    term.axes.len()
                } else {
                    term.roots[0] as usize
                },
                lead_bits,
            );
            stream.push((term.shift - least_shift) as usize, shift_bits);
            stream.push(term.profile, family_bits);
            for ((&axis, centre), &root) in term.axes.iter().zip(&term.centre).zip(&term.roots) {
                stream.push(axis, axis_bits);
                stream.signed([centre], self.bits.centre);
                stream.push(root as usize, self.bits.factor);
            }
        }
        [lead_bits, shift_bits, family_bits, axis_bits, least_shift]
    }
}

impl Integer {
    /// The model as a string of bits. A classifier's has code for its class too.
    pub fn packed(&self, classifies: bool) -> Packed {
        let (form, stream) = (&self.0, &mut Stream::default());
        let (conditions, bits, shifts) = (form.conditions(classifies), form.bits, form.shifts);
        let bias_bits = signed_bits_for(form.bias.iter().copied());
        stream.signed(&form.bias, bias_bits);
        let [width_bits, row_bits] =
            form.pack_curves(stream, |name| conditions.contains(&(name, true)));
        let offset_bits = signed_bits_for(form.directions.iter().map(|own| own.offset));
        for own in &form.directions {
            stream.push(own.shift as usize, 5);
            stream.signed([&own.offset], offset_bits);
        }
        let [lead_bits, shift_bits, family_bits, axis_bits, least_shift] = form.pack_terms(stream);
        let directions_at = stream.align();
        stream.signed(
            form.directions.iter().flat_map(|own| &own.weights),
            bits.direction,
        );
        let centres_at = stream.align();
        stream.signed(
            form.terms
                .iter()
                .filter(|_| !form.has_axes)
                .flat_map(|own| &own.centre),
            bits.centre,
        );
        let weights_at = stream.align();
        stream.signed(form.terms.iter().flat_map(|own| &own.weights), bits.weight);
        let kernels_at = stream.align();
        let kernels = form
            .profiles
            .values
            .iter()
            .filter(|_| !form.terms.is_empty());
        kernels.for_each(|&value| stream.push(value.into(), 16));
        // A field is read as four bytes, and even one of no bits may start at the end.
        stream
            .bytes
            .resize(stream.bytes.len().max(kernels_at / 8 + 4), 0);

        let (least, most, gap) = form.input_range();
        let small = [
            ("inputs", form.inputs.len() as u32),
            ("outputs", form.bias.len() as u32),
            ("input_bits", form.input_bits),
            ("bias_bits", bias_bits),
            ("width_bits", width_bits),
            ("row_bits", row_bits),
            ("offset_bits", offset_bits),
            ("direction_bits", bits.direction),
            ("centre_bits", bits.centre),
            ("root_bits", bits.factor),
            ("weight_bits", bits.weight),
            ("lead_bits", lead_bits),
            ("shift_bits", shift_bits),
            ("family_bits", family_bits),
            ("axis_bits", axis_bits),
            ("least_shift", least_shift),
            ("feature_shift", shifts.feature),
            ("additive_shift", shifts.additive),
            ("centre_shift", shifts.centre),
            ("root_shift", form.root_shift()),
            ("distance_shift", shifts.distance),
            ("octaves", form.profiles.octaves),
            ("step_bits", form.profiles.step_bits),
        ];
        let sizes = [
            ("features", form.features()),
            ("coordinates", form.coordinates()),
            ("terms", form.terms.len()),
            ("kernel_entries", form.profiles.len()),
            ("directions_at", directions_at),
            ("centres_at", centres_at),
            ("weights_at", weights_at),
            ("kernels_at", kernels_at),
        ];
        let pooling = form.pooling.into_iter().flat_map(|own| {
            [
                ("stride", own.stride),
                ("first", own.first),
                ("side", own.side),
                ("square_rows", own.rows),
                ("square_columns", own.columns),
                ("pool_shift", own.shift as usize),
            ]
        });
        let ends = [
            ("least_input", least),
            ("most_input", most),
            ("gap", gap),
            ("low", form.inputs[0].low),
            ("high", form.inputs[0].high),
        ];
        let constants = (small
            .map(|(name, value)| (name, i64::from(value)))
            .into_iter())
        .chain(
            sizes
                .into_iter()
                .chain(pooling)
                .map(|(name, value)| (name, value as i64)),
        )
        .chain(ends.map(|(name, value)| (name, i64::from(value))));
        let limit_bits = signed_bits_for(form.inputs.iter().flat_map(|own| [own.low, own.high]));
        Packed {
            bytes: std::mem::take(&mut stream.bytes),
            constants: constants.collect(),
            conditions,
            limit_bits: limit_bits.next_power_of_two().max(8),
        }
    }
}
