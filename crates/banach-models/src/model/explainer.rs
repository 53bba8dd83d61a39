//! A score, as that of a typical row plus a contribution from each input.
//!
//! A curve of the additive part gives its input the change in its value. The terms' change is shared
//! by integrated gradients (Sundararajan, Taly and Yan, 2017), along the straight line between the two
//! rows' features. A kernel depends on one number s, a squared distance or a product, which is
//! quadratic along that line. On each of a few steps the kernel's slope in s is replaced by its
//! secant, so that the contributions add up exactly.

use std::ops::Range;

use banach_kernels::{Form, Kernel, Row, Rows};

use super::Model;
use crate::algebra::add_scaled;
use crate::error::Result;
use crate::table::value_at;

/// The steps along the line. The shares differ from the integral's as 1/`STEPS`².
const STEPS: usize = 8;
/// A squared distance that changes by less, in squared widths, has no secant to speak of.
const LEAST_CHANGE: f64 = 1e-9;

/// Explains a model's scores against one coded row.
pub(crate) struct Explainer<'m> {
    model: &'m Model,
    /// The inputs that the model reads. No others contribute.
    pub inputs: Vec<usize>,
    /// The typical row's scores.
    pub base: Vec<f64>,
    /// Its value of each curve's input, its features, and those after the map.
    values: Vec<f64>,
    features: Vec<f64>,
    mapped: Vec<f64>,
    /// The place among the `inputs` of each feature's.
    owners: Vec<usize>,
    /// The centres after the map.
    centres: Rows<'m>,
    /// Each term's s at the typical row.
    starts: Vec<f64>,
}

impl<'m> Explainer<'m> {
    /// An explainer against the only row of `typical`.
    pub fn new(model: &'m Model, typical: &Rows<'_>) -> Result<Self> {
        let (columns, terms, row) = (model.preprocessing(), model.expansion(), typical.row(0));
        let curves = model.additive().iter().map(|own| own.0);
        let mut inputs = Vec::from_iter(columns.encoders().map(|own| own.0).chain(curves.clone()));
        inputs.sort_unstable();
        inputs.dedup();
        let place = |input| inputs.partition_point(|&other| other < input);
        let owners = (columns.encoders())
            .flat_map(|(input, encoder)| std::iter::repeat_n(place(input), encoder.features()));
        let mut features = vec![0.0; terms.features()];
        columns.encode_row(|input| value_at(row, input), &mut features);
        let mapped = terms.map().of_row(&features);
        let centres = terms.map().of_centres(terms.centres().view())?;
        let start = |(kernel, centre): (&Kernel, Row<'_>)| match kernel.is_radial() {
            true => centre.squared_distance(Row::Dense(&mapped)),
            false => centre.dot(Row::Dense(&mapped)),
        };
        let along = |axes| {
            on_axes(axes)
                .map(|(at, z, weight)| weight * (features[at] - z).powi(2))
                .sum()
        };
        let starts = match terms.map().has_axes() {
            true => terms.axes().map(along).collect(),
            false => terms
                .kernels()
                .iter()
                .zip(centres.iter())
                .map(start)
                .collect(),
        };
        Ok(Self {
            model,
            base: model.scores_of(typical)?.row(0).iter().copied().collect(),
            values: curves.map(|input| value_at(row, input)).collect(),
            owners: owners.collect(),
            inputs,
            features,
            mapped,
            centres,
            starts,
        })
    }

    /// The contribution of each of the `inputs` to each of these outputs in turn, at a coded row.
    pub fn contributions(&self, row: Row<'_>, outputs: Range<usize>) -> Vec<f64> {
        let (terms, places) = (self.model.expansion(), self.inputs.len());
        let mut change = vec![0.0; self.features.len()];
        (self.model.preprocessing()).encode_row(|input| value_at(row, input), &mut change);
        change
            .iter_mut()
            .zip(&self.features)
            .for_each(|(x, typical)| *x -= typical);
        let step = terms.map().of_row(&change);
        let moments = self.moments(&step);
        let mut all = vec![0.0; outputs.len() * places];
        for (output, out) in outputs.clone().zip(all.chunks_mut(places.max(1))) {
            let gradient = self.mean_gradient(output, &step, &moments);
            for ((&owner, slope), change) in self.owners.iter().zip(gradient).zip(&change) {
                out[owner] += slope * change;
            }
        }
        let [mut here, mut there] = [(); 2].map(|()| vec![0.0; terms.outputs()]);
        for ((input, curve), &typical) in self.model.additive().iter().zip(&self.values) {
            here.fill(0.0);
            there.fill(0.0);
            curve.add_to(value_at(row, *input), &mut here);
            curve.add_to(typical, &mut there);
            let place = self.inputs.partition_point(|other| other < input);
            for (at, output) in outputs.clone().enumerate() {
                all[at * places + place] += here[output] - there[output];
            }
        }
        all
    }

    /// For each term: ∫ k′(s) dt and ∫ k′(s) t dt, as the mapped features go from t = 0 to 1 by `step`.
    fn moments(&self, step: &[f64]) -> Vec<[f64; 2]> {
        let (terms, step_row) = (self.model.expansion(), Row::Dense(step));
        let (length, outward) = (
            step_row.dot(step_row),
            step_row.dot(Row::Dense(&self.mapped)),
        );
        let mut axes = terms.axes();
        let each = terms
            .kernels()
            .iter()
            .zip(self.centres.iter())
            .zip(&self.starts);
        each.map(|((kernel, centre), &start)| {
            let (family, width) = match kernel.form() {
                Form::Radial { family, width } => (family, width),
                Form::Polynomial { degree, offset } => {
                    let (from, to) = (start + offset, start + offset + centre.dot(step_row));
                    // (bⁿ − aⁿ)/(b − a), by Horner's rule.
                    let grow = |(sum, power): (f64, f64), _| (sum * to + power, power * from);
                    return [(0..degree).fold((0.0, 1.0), grow).0, 0.0];
                }
                _ => return [1.0, 0.0],
            };
            // s = start + t (2 half + t bend).
            let (half, bend) = match axes.next() {
                None => (outward - centre.dot(step_row), length),
                Some(axes) => on_axes(axes).fold((0.0, 0.0), |(half, bend), (at, z, weight)| {
                    let pull = weight * step[at];
                    (half + pull * (self.mapped[at] - z), bend + pull * step[at])
                }),
            };
            let squares: [f64; STEPS + 1] = std::array::from_fn(|at| {
                let t = at as f64 / STEPS as f64;
                (start + t * (2.0 * half + t * bend)).max(0.0) / width / width
            });
            let (mut values, mut slopes) = (squares, [0.0; STEPS + 1]);
            family.profile().apply_with_slopes(&mut values, &mut slopes);
            let mut sums = [0.0; 2];
            for at in 0..STEPS {
                let slope = match squares[at + 1] - squares[at] {
                    change if change.abs() < LEAST_CHANGE => slopes[at],
                    change => (values[at + 1] - values[at]) / change,
                };
                sums = [
                    sums[0] + slope,
                    sums[1] + slope * (at as f64 + 0.5) / STEPS as f64,
                ];
            }
            sums.map(|sum| sum / STEPS as f64 / width / width)
        })
        .collect()
    }

    /// The gradient of an output's terms in the features, averaged along the line.
    fn mean_gradient(&self, output: usize, step: &[f64], moments: &[[f64; 2]]) -> Vec<f64> {
        let (terms, mut gradient) = (self.model.expansion(), vec![0.0; step.len()]);
        let (mut axes, mut totals) = (terms.axes(), [0.0; 2]);
        for (term, (centre, moments)) in self.centres.iter().zip(moments).enumerate() {
            let [mean, late] = moments.map(|moment| moment * terms.weights()[(term, output)]);
            if let Some(axes) = axes.next() {
                for (at, z, weight) in on_axes(axes) {
                    gradient[at] += 2.0 * weight * (mean * (self.mapped[at] - z) + late * step[at]);
                }
            } else if terms.kernels()[term].is_radial() {
                totals = [totals[0] + mean, totals[1] + late];
                add_scaled(&mut gradient, -2.0 * mean, centre);
            } else {
                add_scaled(&mut gradient, mean, centre);
            }
        }
        add_scaled(&mut gradient, 2.0 * totals[0], Row::Dense(&self.mapped));
        add_scaled(&mut gradient, 2.0 * totals[1], Row::Dense(step));
        terms.map().pull_back(&gradient)
    }
}

/// Each of a term's axes: its feature, the centre there, and the weight of the squared difference.
fn on_axes<'a>(
    (features, centre, scales): (&'a [u32], &'a [f64], &'a [f64]),
) -> impl Iterator<Item = (usize, f64, f64)> + 'a {
    let each = features.iter().zip(centre).zip(scales);
    each.map(|((&feature, &z), scale)| (feature as usize, z, scale * scale))
}
