//! Gathers a model's stages in the shape of an integer form, with their numbers as they were.

use banach_kernels::{Family, Kernel};

use super::rounding::refusal;
use super::{
    Direction, Fineness, Form, Lookup, Pooling, Profiles, Shifts, Term, inputs, projected_limit,
};
use crate::error::Result;
use crate::model::{Affine, Curve, Encoder, Map, Model};

/// The most numbers in a table of centres, or of one-hot features.
const MOST_NUMBERS: usize = 1 << 25;
/// Inputs go straight to a projection only if their ranges are within this factor of each other.
const MOST_UNEVEN: u32 = 4;

/// On the way to the lattices, a term's roots are first its factors, with its width among them.
impl Form<f64> {
    pub(super) fn in_own_units(model: &Model, fineness: &Fineness) -> Result<Self> {
        let (schema, expansion, columns) =
            (model.schema(), model.expansion(), model.preprocessing());
        let is_linear = expansion
            .kernels()
            .iter()
            .all(|kernel| *kernel == Kernel::LINEAR);
        let is_dense = !is_linear && !expansion.map().has_axes();
        let one_hot = columns
            .encoders()
            .map(|own| own.1.features().pow(2))
            .sum::<usize>();
        if one_hot.max(usize::from(is_dense) * expansion.terms() * expansion.centres().features())
            > MOST_NUMBERS
        {
            return Err(refusal(&format!(
                "it would hold over {MOST_NUMBERS} numbers"
            )));
        }
        let in_units =
            |(input, curve): (usize, Curve)| (input, curve.in_units(schema.layout.unit()));
        let encoders = Vec::from_iter(columns.curves().into_iter().map(in_units));
        let additive = Vec::from_iter(model.additive().iter().cloned().map(in_units));
        let (inputs, input_bits) =
            inputs::choose(model, encoders.iter().chain(&additive), fineness.bits)?;
        let takes_gaps = columns.missing().accepts_gaps() && input_bits > 8;
        let table = |(input, curve): &(usize, Curve)| {
            inputs::tabulate(*input, &inputs[*input], curve, takes_gaps)
        };
        let effects = additive.iter().map(|own| Lookup {
            is_additive: true,
            ..table(own)
        });
        let mut form = Self {
            curves: encoders.iter().map(table).chain(effects).collect(),
            inputs,
            input_bits,
            takes_gaps,
            pooling: None,
            directions: Vec::new(),
            middles: Vec::new(),
            terms: Vec::new(),
            has_axes: expansion.map().has_axes(),
            profiles: Profiles::default(),
            bias: expansion.bias().to_vec(),
            bits: fineness.bits,
            shifts: Shifts::default(),
            units: Vec::new(),
            origins: vec![0.0; schema.outputs()],
        };
        if is_linear {
            form.fold_linear_terms(model)?;
        } else {
            form.take_terms(model)?;
            form.pool_if_possible(model, fineness.pooling);
        }
        form.sort_curves();
        Ok(form)
    }

    /// Changes each value of each encoder, given its feature.
    pub(super) fn map_features(&mut self, mut change: impl FnMut(usize, f64) -> f64) {
        let mut first = 0;
        for curve in self.curves.iter_mut().filter(|curve| !curve.is_additive) {
            for (at, value) in curve.values.iter_mut().enumerate() {
                *value = change(first + at % curve.width, *value);
            }
            first += curve.width;
        }
    }

    /// Each feature's least and greatest value.
    pub(super) fn feature_ranges(&mut self) -> Vec<(f64, f64)> {
        let mut ranges = vec![(f64::MAX, f64::MIN); self.features()];
        self.map_features(|at, value| {
            ranges[at] = (value.min(ranges[at].0), value.max(ranges[at].1));
            value
        });
        if let Some(pooling) = self.pooling {
            let most = self.longest_input();
            ranges.fill((
                0.0,
                f64::from((most * pooling.side.pow(2) as u32) >> pooling.shift),
            ));
        }
        ranges
    }

    /// Linear terms make each encoder a part of the additive part.
    fn fold_linear_terms(&mut self, model: &Model) -> Result<()> {
        let (expansion, outputs, mut first) = (model.expansion(), self.bias.len(), 0);
        for curve in self.curves.iter_mut().filter(|curve| !curve.is_additive) {
            let (rows, width) = (curve.values.len() / curve.width, curve.width);
            let features = (0..rows * width)
                .map(|at| (first + at % width) as u32)
                .collect::<Vec<_>>();
            let starts = Vec::from_iter((0..=rows).map(|row| row * width));
            let rows = banach_kernels::Rows::sparse(
                expansion.features(),
                starts,
                features,
                &curve.values[..],
            )?;
            let scores = model.evaluator.0.scores(expansion, &rows)?;
            let values = (0..rows.len() * outputs)
                .map(|at| scores[(at / outputs, at % outputs)] - self.bias[at % outputs]);
            (curve.values, curve.width, curve.is_additive) = (values.collect(), outputs, true);
            first += width;
        }
        self.curves
            .retain(|curve| curve.values.iter().any(|&value| value != 0.0));
        Ok(())
    }

    fn take_terms(&mut self, model: &Model) -> Result<()> {
        let (expansion, mut families) = (model.expansion(), Vec::<Family>::new());
        let (scales, projection) = match expansion.map() {
            Map::Identity | Map::Axes(_) => (None, None),
            Map::Scales(scales) => (Some(scales), None),
            Map::Projection(matrix) => (None, Some(matrix)),
        };
        let scale = |at: usize| scales.map_or(1.0, |scales| scales[at]);
        let mut own_axes = expansion.axes();
        for (index, kernel) in expansion.kernels().iter().enumerate() {
            let banach_kernels::Form::Radial { family, width } = kernel.form() else {
                return Err(refusal(
                    "a polynomial kernel grows without bound; use a radial or a linear one",
                ));
            };
            families.extend((!families.contains(&family)).then_some(family));
            let (mut axes, mut centre, mut roots) = (Vec::new(), Vec::new(), Vec::new());
            if let Some((features, values, factors)) = own_axes.next() {
                axes.extend(features.iter().map(|&feature| feature as usize));
                centre.extend(values);
                roots.extend(factors.iter().map(|factor| factor.abs() / width));
            } else {
                centre.resize(expansion.centres().features(), 0.0);
                (expansion.centres().row(index)).for_each(|at, z| centre[at] = z * scale(at));
                roots.push(width.recip());
            }
            let weights = expansion.weights().row(index).iter().copied().collect();
            let profile = families.iter().position(|own| *own == family).unwrap_or(0);
            self.terms.push(Term {
                axes,
                centre,
                roots,
                profile,
                weights,
                shift: 0,
            });
        }
        self.map_features(|at, value| value * scale(at));
        // The errors of many terms add up.
        let finest = self.bits.weight.max(self.terms.len().max(1).ilog2() + 2);
        self.profiles = Profiles::new(&families, 0.5_f64.powi(finest.clamp(7, 14) as i32));
        if let Some(matrix) = projection {
            let rows = matrix.values().chunks(matrix.features());
            let direction = |row: &[f64]| Direction {
                weights: row.to_vec(),
                shift: 0,
                offset: 0.0,
            };
            self.directions = rows.map(direction).collect();
        }
        Ok(())
    }

    /// A projection of scaled numbers needs no curves: it can take the scaling into its weights. Pooled
    /// inputs level off at the training range unless they are bytes, as those of a `given` pooling do.
    fn pool_if_possible(&mut self, model: &Model, given: Option<Pooling>) {
        let scaling = |(_, encoder): (usize, &Encoder)| match encoder {
            Encoder::Number { scaling, .. } => (self.input_bits == 8).then_some(*scaling),
            Encoder::Learned(curve) if given.is_some() => {
                match (curve.knots(), &curve.values[..]) {
                    (&[from, to], &[low, high]) => {
                        let scale = (to - from) / (high - low);
                        Some(Affine {
                            shift: from - low * scale,
                            scale,
                        })
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        let scalings: Option<Vec<_>> = model.preprocessing().encoders().map(scaling).collect();
        let (count, longest) = (self.inputs.len(), self.longest_input());
        let is_even = self
            .inputs
            .iter()
            .all(|own| !own.had_gaps && own.length() * MOST_UNEVEN >= longest.max(1));
        let suits = is_even && !self.directions.is_empty() && model.additive().is_empty();
        let Some(scalings) = scalings.filter(|all| suits && all.len() == count) else {
            return;
        };
        let mut pooling = given.unwrap_or(Pooling::none(count));
        let (area, most) = (
            pooling.side.pow(2) as u32,
            projected_limit(pooling.rows * pooling.columns, self.bits),
        );
        // Finer sums than the directions' bits can tell apart would only coarsen the coordinates.
        let most = most.min(16 << self.bits.direction) as u32;
        pooling.shift = (0..31)
            .find(|shift| (longest * area) >> shift <= most)
            .unwrap_or(31);
        let (unit, step) = (model.schema().layout.unit(), f64::from(1 << pooling.shift));
        let middle = |at: usize| {
            let own = self.inputs[at];
            (scalings[at].shift * unit - own.value_at(0.0)) * own.scale
        };
        self.middles = pooling
            .squares()
            .map(|square| (square.map(middle).sum::<f64>() / step).round() as i32)
            .collect();
        for direction in &mut self.directions {
            let slope = |at: usize| {
                direction.weights[at] / (scalings[at].scale * unit * self.inputs[at].scale)
            };
            let pooled = pooling
                .squares()
                .map(|square| square.map(slope).sum::<f64>() * step / f64::from(area));
            let pooled = Vec::from_iter(pooled);
            let due = pooling
                .squares()
                .map(|square| square.map(middle).sum::<f64>() / step);
            let misses = due
                .zip(&self.middles)
                .map(|(due, &rounded)| f64::from(rounded) - due);
            direction.offset = misses
                .zip(&pooled)
                .map(|(miss, weight)| miss * weight)
                .sum();
            direction.weights = pooled;
        }
        (self.pooling, self.curves, self.takes_gaps) = (Some(pooling), Vec::new(), false);
    }

    /// Puts the curves in the order of their inputs, and the features with them.
    fn sort_curves(&mut self) {
        let encoders = self.curves.iter().filter(|curve| !curve.is_additive);
        let inputs = Vec::from_iter(encoders.flat_map(|curve| vec![curve.input; curve.width]));
        self.curves.sort_by_key(|curve| curve.input);
        if inputs.is_sorted() {
            return;
        }
        let mut order = Vec::from_iter(0..inputs.len());
        order.sort_by_key(|&feature| inputs[feature]);
        let reorder =
            |values: &mut Vec<f64>| *values = order.iter().map(|&at| values[at]).collect();
        self.directions
            .iter_mut()
            .for_each(|own| reorder(&mut own.weights));
        for term in self.terms.iter_mut().filter(|_| self.directions.is_empty()) {
            match self.has_axes {
                true => (term.axes.iter_mut())
                    .for_each(|axis| *axis = order.iter().position(|at| at == axis).unwrap_or(0)),
                false => reorder(&mut term.centre),
            }
        }
    }
}
