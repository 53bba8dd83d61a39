//! From the lattices back to a model's stages, for all that reads those: plots, `inspect` and exports.

use banach_kernels::{Kernel, Rows};
use faer::Mat;

use super::inputs::PHASES;
use super::{FRACTION, Form, Lookup, MOST, Pooling, Term};
use crate::error::Result;
use crate::model::{Affine, Curve, Domain, Encoder, Expansion, Map, Model};

/// The counts in each 1 of a restored coordinate, which leaves the centres of order 1.
const COUNTS: f64 = 4096.0;

/// An encoder that scales a number between two ends, and is level past them.
pub(crate) fn ramp(scaling: Affine, ends: [f64; 2], fill: f64) -> Encoder {
    let scaled = |x: f64| (x - scaling.shift) / scaling.scale;
    Encoder::Learned(Box::new(Curve {
        domain: Domain::line(ends.into(), Vec::new()),
        values: ends.map(scaled).into(),
        gap: vec![scaled(fill)],
    }))
}

impl Term<f32> {
    /// What each 1 of a weight adds to a score at the centre.
    pub fn weight_step(&self) -> f32 {
        MOST as f32 / (1_u32 << self.shift) as f32
    }
}

impl Form<f32> {
    /// For each of a term's coordinates: its axis, 1/width² there, and the centre's value, in counts.
    pub fn precisions<'t>(
        &self,
        term: &'t Term<f32>,
    ) -> impl Iterator<Item = (usize, f32, f32)> + use<'t> {
        let shift = FRACTION + self.root_shift() + self.shifts.distance;
        let (gain, step) = (
            self.profiles.families[term.profile].1 as f32 / (1_u64 << shift) as f32,
            (1 << self.shifts.centre) as f32,
        );
        let each = self.axes_of(term).zip(&term.centre);
        each.map(move |((axis, root), z)| {
            (axis, (term.roots[root].powi(2) * gain).powi(2), z * step)
        })
    }

    /// The same function in real numbers, with the columns, head and report of another model.
    pub fn restored(&self, like: &Model) -> Result<Model> {
        let (old, unit) = (like.preprocessing(), like.schema().layout.unit());
        let (mut encoders, mut additive) = (Vec::new(), Vec::new());
        for own in &self.curves {
            let curve = self.curve(own).in_units(unit.recip());
            match own.is_additive {
                true => additive.push((own.input, curve)),
                false => encoders.push((own.input, Encoder::Learned(Box::new(curve)))),
            }
        }
        if let Some(pooling) = self.pooling {
            encoders = self.scalings(pooling, unit, old.missing().accepts_gaps());
        }
        let (columns, terms) = (old.with_encoders(encoders)?, self.expansion()?);
        Model::new(columns, terms, like.head.clone(), like.report.clone())?.with_additive(additive)
    }

    fn effect_step(&self, output: usize) -> f64 {
        self.units[output] * f64::from(1 << self.shifts.additive)
    }

    fn curve(&self, own: &Lookup<f32>) -> Curve {
        let (input, period) = (&self.inputs[own.input], own.cycle.map(|cycle| cycle.period));
        let step = |at: usize| match own.is_additive {
            true => self.effect_step(at % own.width),
            false => f64::from(1 << self.shifts.feature) / COUNTS,
        };
        let mut values = Vec::from_iter(
            own.values
                .iter()
                .enumerate()
                .map(|(at, &x)| f64::from(x) * step(at)),
        );
        let gap = match self.takes_gaps {
            true => values.split_off(values.len() - own.width),
            false => values[..own.width].to_vec(),
        };
        let knot = |&counts: &u32| match period {
            Some(period) => f64::from(counts) / PHASES * period,
            None => input.value_at(counts.into()),
        };
        let domain = match own.knots[..] {
            [] => Domain::Categories(input.high as usize + 1),
            _ => Domain::Knots {
                knots: own.knots.iter().map(knot).collect(),
                period,
                slopes: Vec::new(),
            },
        };
        Curve {
            domain,
            values,
            gap,
        }
    }

    /// Encoders that give each input's share of its feature, less that feature's middle.
    fn scalings(&self, pooling: Pooling, unit: f64, accepts_gaps: bool) -> Vec<(usize, Encoder)> {
        let (mut middles, step) = (vec![0.0; self.inputs.len()], f64::from(1 << pooling.shift));
        for (square, &middle) in pooling.squares().zip(&self.middles) {
            square
                .for_each(|at| middles[at] = f64::from(middle) * step / pooling.side.pow(2) as f64);
        }
        let encoder = |(own, middle): (&super::IntegerInput, f64)| {
            let at = |counts: i32| own.value_at(counts.into()) / unit;
            let scaling = Affine {
                shift: own.value_at(middle) / unit,
                scale: COUNTS * step / own.scale / unit,
            };
            let (length, margin) = (own.high - own.low, own.margin());
            match self.input_bits {
                8 => Encoder::Number {
                    fill: accepts_gaps.then(|| at(length >> 1)),
                    scaling,
                },
                _ => ramp(scaling, [margin, length - margin].map(at), at(length >> 1)),
            }
        };
        self.inputs
            .iter()
            .zip(middles)
            .map(encoder)
            .enumerate()
            .collect()
    }

    fn expansion(&self) -> Result<Expansion> {
        let (mut kernels, mut factors) = (Vec::new(), Vec::new());
        let (mut starts, mut axes, mut centres) = (vec![0], Vec::new(), Vec::new());
        for term in &self.terms {
            let mut own = Vec::from_iter(self.precisions(term));
            own.sort_by_key(|own| own.0);
            let factor = |precision: f32| COUNTS * f64::from(precision).sqrt().max(1e-15);
            let width = own
                .first()
                .filter(|_| !self.has_axes)
                .map_or(1.0, |own| factor(own.1).recip());
            kernels.push(Kernel::radial(
                self.profiles.families[term.profile].0,
                width,
            )?);
            for (axis, precision, z) in own {
                let offset = self.directions.get(axis).map_or(0.0, |own| own.offset);
                centres.push((f64::from(z) - f64::from(offset)) / COUNTS);
                axes.push(axis as u32);
                factors.push(factor(precision));
            }
            starts.push(axes.len());
        }
        let weights = Mat::from_fn(self.terms.len(), self.bias.len(), |term, k| {
            let term = &self.terms[term];
            f64::from(term.weights[k]) * f64::from(term.weight_step()) * self.units[k]
        });
        let bias = (0..self.bias.len())
            .map(|k| f64::from(self.bias[k]) * self.effect_step(k) + self.origins[k]);
        let (centres, map) = match self.has_axes && !self.terms.is_empty() {
            true => (
                Rows::sparse(self.coordinates(), starts, axes, centres)?,
                Map::Axes(factors),
            ),
            false => (
                Rows::dense(self.terms.len(), self.coordinates(), centres)?,
                self.projection()?,
            ),
        };
        Expansion::new(kernels, centres, weights.as_ref(), bias.collect())?.with_map(map)
    }

    fn projection(&self) -> Result<Map> {
        if self.directions.is_empty() {
            return Ok(Map::Identity);
        }
        let features = self.pooling.map_or(self.features(), |_| self.inputs.len());
        let mut matrix = vec![0.0; self.directions.len() * features];
        for (own, row) in self.directions.iter().zip(matrix.chunks_mut(features)) {
            let weights = own
                .weights
                .iter()
                .map(|&w| f64::from(w) / f64::from(1 << own.shift));
            match self.pooling {
                Some(pooling) => (pooling.squares().zip(weights))
                    .for_each(|(square, w)| square.for_each(|at| row[at] = w)),
                None => row.iter_mut().zip(weights).for_each(|(out, w)| *out = w),
            }
        }
        Ok(Map::Projection(Rows::dense(
            self.directions.len(),
            features,
            matrix,
        )?))
    }
}
