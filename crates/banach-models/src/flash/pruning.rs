//! Takes out the terms, axes, knots, curves and coordinates that gain the least for their bits.

use std::collections::BTreeSet;

use faer::Mat;

use super::lesson::Lesson;
use super::pass::{Pass, Slopes};
use crate::algebra::product;
use crate::model::integer::{Form, Lookup};

/// Gains are measured on as many rows as have about this many kernel values, within these bounds.
const VALUES: usize = 1 << 21;
const FEWEST_ROWS: usize = 1024;
const MOST_ROWS: usize = 8192;
/// About the bits of a curve's own fields, and of a term's.
const CURVE_BITS: usize = 22;
const TERM_BITS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    /// A term's axis, by its position there.
    Axis(usize, usize),
    Term(usize),
    /// A curve's knot.
    Knot(usize, usize),
    /// A curve of the additive part.
    Curve(usize),
    /// A row of the projection.
    Direction(usize),
    Feature(usize),
}

/// A part with the rise in the loss if it goes, to second order, and a number that stands in for it.
struct Offer {
    part: Part,
    loss: f32,
    bits: usize,
    stand_in: f32,
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    values.sum::<f32>() / count
}

/// The offer to replace a column of values by its mean.
fn flattened(part: Part, bits: usize, values: &[f32], slopes: &[f32]) -> Offer {
    let stand_in = mean(values.iter().copied());
    let loss = values
        .iter()
        .zip(slopes)
        .map(|(x, slope)| ((x - stand_in) * slope).powi(2))
        .sum();
    Offer {
        part,
        loss,
        bits,
        stand_in,
    }
}

fn curve_bits(curve: &Lookup<f32>) -> usize {
    CURVE_BITS
        + curve.knots.len() * curve.knot_steps().2 as usize
        + curve.values.len() * curve.bits as usize
}

struct Survey<'a> {
    form: &'a Form<f32>,
    pass: Pass,
    slopes: Slopes,
    offers: Vec<Offer>,
}

impl Survey<'_> {
    fn axis_bits(&self) -> usize {
        let (form, bits) = (self.form, self.form.bits);
        let own = if form.has_axes {
            form.coordinates().next_power_of_two().ilog2() + bits.factor
        } else {
            0
        };
        (bits.centre + own) as usize
    }

    fn terms(&mut self) {
        let (form, pass, axis_bits) = (self.form, &self.pass, self.axis_bits());
        let (mut without, mut spare) = (
            vec![0.0; pass.kernels.nrows()],
            vec![0.0; pass.kernels.nrows()],
        );
        let in_kernels = product(self.slopes.scores.as_ref(), pass.weights.transpose());
        let distances = pass.distances();
        for (index, term) in form.terms.iter().enumerate() {
            let (kernels, slopes) = (
                pass.kernels.col_as_slice(index),
                in_kernels.col_as_slice(index),
            );
            let bits = TERM_BITS
                + term.centre.len() * axis_bits
                + term.weights.len() * form.bits.weight as usize;
            self.offers
                .push(flattened(Part::Term(index), bits, kernels, slopes));
            for (at, (axis, precision, z)) in form
                .precisions(term)
                .enumerate()
                .filter(|_| term.axes.len() > 1)
            {
                let each = distances
                    .col_as_slice(index)
                    .iter()
                    .zip(pass.points.col_as_slice(axis));
                (without.iter_mut().zip(each))
                    .for_each(|(out, (s, v))| *out = s - precision * (v - z).powi(2));
                form.apply_kernel(index, &mut without, &mut spare);
                // The wider term that is left is scaled to be nearest to this one.
                let sum = |a: &[f32], b: &[f32]| {
                    a.iter()
                        .zip(b)
                        .zip(slopes)
                        .map(|((a, b), h)| a * b * h * h)
                        .sum::<f32>()
                };
                let (shared, stand_in) = (
                    sum(kernels, &without),
                    sum(&without, &without).max(f32::MIN_POSITIVE),
                );
                let (loss, stand_in) = (
                    sum(kernels, kernels) - shared * (shared / stand_in),
                    shared / stand_in,
                );
                self.offers.push(Offer {
                    part: Part::Axis(index, at),
                    loss,
                    bits: axis_bits,
                    stand_in,
                });
            }
        }
    }

    fn coordinates(&mut self) {
        let (form, axis_bits) = (self.form, self.axis_bits());
        let direction_bits = form.bits.direction as usize;
        for axis in (0..form.directions.len()).filter(|_| form.directions.len() > 1) {
            let bits = form.features() * direction_bits + form.terms.len() * axis_bits;
            let (values, slopes) = (
                self.pass.points.col_as_slice(axis),
                self.slopes.points.col_as_slice(axis),
            );
            self.offers
                .push(flattened(Part::Direction(axis), bits, values, slopes));
        }
        let mut uses = vec![0; form.features()];
        form.terms
            .iter()
            .flat_map(|term| &term.axes)
            .for_each(|&axis| uses[axis] += 1);
        for (curve, first, _) in form
            .placed_curves()
            .filter(|own| !own.0.is_additive && form.features() > 1)
        {
            for (feature, &uses) in uses.iter().enumerate().skip(first).take(curve.width) {
                let read = match form.directions.len() {
                    0 => {
                        axis_bits
                            * if form.has_axes {
                                uses
                            } else {
                                form.terms.len()
                            }
                    }
                    rank => rank * direction_bits,
                };
                let (values, slopes) = (
                    self.pass.features.col_as_slice(feature),
                    self.slopes.features.col_as_slice(feature),
                );
                self.offers.push(flattened(
                    Part::Feature(feature),
                    read + curve_bits(curve) / curve.width,
                    values,
                    slopes,
                ));
            }
        }
    }

    fn curves(&mut self) {
        for (index, ((curve, first, step), places)) in
            self.form.placed_curves().zip(&self.pass.places).enumerate()
        {
            let slopes =
                Vec::from_iter((0..curve.width).map(|k| self.slopes.of_curve(curve, first, k)));
            let change = |row: usize, values: &dyn Fn(usize) -> f32| {
                step * (0..curve.width)
                    .map(|k| values(k) * slopes[k][row])
                    .sum::<f32>()
            };
            if curve.is_additive {
                let means = curve_means(curve, places);
                let each = (0..places.len())
                    .map(|row| change(row, &|k| curve.value(places[row], k) - means[k]).powi(2));
                self.offers.push(Offer {
                    part: Part::Curve(index),
                    loss: each.sum(),
                    bits: curve_bits(curve),
                    stand_in: 0.0,
                });
            }
            let (knots, mut losses) = (&curve.knots, vec![0.0; curve.knots.len()]);
            if knots.len() <= 2 {
                continue;
            }
            // How far each knot's value is from the curve without it.
            let bends = Mat::from_fn(knots.len(), curve.width, |knot, k| {
                let at = |knot: usize| curve.values[knot * curve.width + k];
                at(knot)
                    - match knot {
                        0 => at(1),
                        _ if knot + 1 == knots.len() => at(knot - 1),
                        _ => {
                            let share = (knots[knot] - knots[knot - 1]) as f32
                                / (knots[knot + 1] - knots[knot - 1]) as f32;
                            at(knot - 1) + share * (at(knot + 1) - at(knot - 1))
                        }
                    }
            });
            for (row, &(knot, share)) in places.iter().enumerate() {
                for (knot, hat) in [(knot, 1.0 - share), (knot + 1, share)]
                    .into_iter()
                    .filter(|own| own.0 < knots.len())
                {
                    losses[knot] += (hat * change(row, &|k| bends[(knot, k)])).powi(2);
                }
            }
            let bits = curve.knot_steps().2 as usize + curve.width * curve.bits as usize;
            let offer = |(knot, loss)| Offer {
                part: Part::Knot(index, knot),
                loss,
                bits,
                stand_in: 0.0,
            };
            self.offers
                .extend(losses.into_iter().enumerate().map(offer));
        }
    }
}

fn curve_means(curve: &Lookup<f32>, places: &[(usize, f32)]) -> Vec<f32> {
    (0..curve.width)
        .map(|k| mean(places.iter().map(|&place| curve.value(place, k))))
        .collect()
}

/// Takes out about this many bits, and at least one part if any is left.
pub(super) fn prune(
    form: &mut Form<f32>,
    bits: usize,
    lesson: &Lesson<'_>,
    random: &mut fastrand::Rng,
) {
    let count = (VALUES / form.terms.len().max(1)).clamp(FEWEST_ROWS, MOST_ROWS);
    let rows = random.choose_multiple(lesson.rows.iter().copied(), count.min(lesson.rows.len()));
    let pass = Pass::new(form, lesson.batch(form, &rows, random));
    let slopes = pass.slopes(form, lesson.slopes(form, &rows, &pass.scores, Some(random)));
    let mut survey = Survey {
        form,
        pass,
        slopes,
        offers: Vec::new(),
    };
    survey.terms();
    survey.coordinates();
    survey.curves();
    let Survey {
        pass, mut offers, ..
    } = survey;
    offers.sort_by(|a, b| (a.loss / a.bits as f32).total_cmp(&(b.loss / b.bits as f32)));

    // Each loss was measured with all else in place, so no two parts that lean on each other go at once.
    let (mut held, mut chosen, mut saved) = (BTreeSet::new(), Vec::new(), 0);
    let (mut features, mut directions) = (form.features(), form.directions.len());
    for offer in offers {
        let (needs, holds) = match offer.part {
            Part::Axis(term, _) => (Part::Term(term), vec![Part::Term(term)]),
            Part::Knot(curve, knot) => (
                offer.part,
                vec![
                    Part::Knot(curve, knot.wrapping_sub(1)),
                    Part::Knot(curve, knot + 1),
                ],
            ),
            part => (part, vec![part]),
        };
        let left = match offer.part {
            Part::Feature(_) => &mut features,
            Part::Direction(_) => &mut directions,
            _ => &mut 2,
        };
        if *left > 1 && !held.contains(&needs) {
            (*left, saved) = (*left - 1, saved + offer.bits);
            held.extend(holds);
            chosen.push(offer);
        }
        if saved >= bits.max(1) {
            break;
        }
    }
    for offer in &chosen {
        form.make_up_for(offer, &pass);
    }
    // Later parts first, so that the positions of the others hold. The kinds that hold others come last.
    let kind = |part: Part| {
        [
            Part::Term(0),
            Part::Knot(0, 0),
            Part::Curve(0),
            Part::Direction(0),
            Part::Feature(0),
        ]
        .partition_point(|first| *first <= part)
    };
    chosen.sort_by_key(|offer| (kind(offer.part), std::cmp::Reverse(offer.part)));
    chosen.iter().for_each(|offer| form.remove(offer.part));
    form.tidy();
}

impl Form<f32> {
    /// Moves what a part did on average into those that stay.
    fn make_up_for(&mut self, offer: &Offer, pass: &Pass) {
        let step = (1 << self.shifts.additive) as f32;
        match offer.part {
            Part::Axis(term, _) => {
                (self.terms[term].weights.iter_mut()).for_each(|w| *w *= offer.stand_in)
            }
            Part::Term(term) => {
                (self.bias.iter_mut().zip(pass.weights.row(term).iter()))
                    .for_each(|(bias, w)| *bias += offer.stand_in * w / step);
            }
            Part::Knot(..) => {}
            Part::Curve(curve) => {
                let means = curve_means(&self.curves[curve], &pass.places[curve]);
                self.bias
                    .iter_mut()
                    .zip(means)
                    .for_each(|(bias, mean)| *bias += mean);
            }
            Part::Feature(feature) if !self.directions.is_empty() => {
                for own in &mut self.directions {
                    own.offset += offer.stand_in * own.weights[feature] / (1 << own.shift) as f32;
                }
            }
            Part::Feature(axis) | Part::Direction(axis) => {
                for index in 0..self.terms.len() {
                    let along = self
                        .precisions(&self.terms[index])
                        .find(|own| own.0 == axis);
                    let mut factor = [along.map_or(0.0, |(_, precision, z)| {
                        precision * (offer.stand_in - z).powi(2)
                    })];
                    self.apply_kernel(index, &mut factor, &mut [0.0]);
                    (self.terms[index].weights.iter_mut()).for_each(|w| *w *= factor[0]);
                }
            }
        }
    }

    fn remove(&mut self, part: Part) {
        match part {
            Part::Axis(term, at) => {
                let term = &mut self.terms[term];
                (_, _, _) = (
                    term.axes.remove(at),
                    term.centre.remove(at),
                    term.roots.remove(at),
                );
            }
            Part::Term(term) => _ = self.terms.remove(term),
            Part::Knot(curve, knot) => {
                let curve = &mut self.curves[curve];
                curve.knots.remove(knot);
                curve
                    .values
                    .drain(knot * curve.width..(knot + 1) * curve.width);
            }
            Part::Curve(curve) => _ = self.curves.remove(curve),
            Part::Direction(axis) => {
                self.directions.remove(axis);
                self.terms
                    .iter_mut()
                    .for_each(|term| _ = term.centre.remove(axis));
            }
            Part::Feature(feature) => self.remove_feature(feature),
        }
    }

    fn remove_feature(&mut self, feature: usize) {
        let is_its =
            |own: (&Lookup<f32>, usize, f32)| !own.0.is_additive && feature < own.1 + own.0.width;
        let found = self.placed_curves().enumerate().find(|own| is_its(own.1));
        let Some((index, k)) = found.map(|(index, own)| (index, feature - own.1)) else {
            return;
        };
        let curve = &mut self.curves[index];
        let kept = curve
            .values
            .iter()
            .enumerate()
            .filter(|(at, _)| at % curve.width != k);
        (curve.values, curve.width) = (kept.map(|own| *own.1).collect(), curve.width - 1);
        self.curves.retain(|curve| curve.width > 0);
        self.directions
            .iter_mut()
            .for_each(|own| _ = own.weights.remove(feature));
        for term in (0..self.terms.len())
            .filter(|_| self.directions.is_empty())
            .collect::<Vec<_>>()
        {
            match self.terms[term]
                .axes
                .iter()
                .position(|&axis| axis == feature)
            {
                Some(at) => self.remove(Part::Axis(term, at)),
                None if !self.has_axes => _ = self.terms[term].centre.remove(feature),
                None => {}
            }
            (self.terms[term].axes.iter_mut())
                .for_each(|axis| *axis -= usize::from(*axis > feature));
        }
    }

    /// Drops what nothing reads, and puts the knots on the coarsest grids that keep them well apart.
    pub(super) fn tidy(&mut self) {
        let step = (1 << self.shifts.additive) as f32;
        for term in self.terms.extract_if(.., |term| term.centre.is_empty()) {
            (self.bias.iter_mut().zip(&term.weights))
                .for_each(|(bias, w)| *bias += w * term.weight_step() / step);
        }
        if self.terms.is_empty() {
            self.curves.retain(|curve| curve.is_additive);
            (self.directions, self.pooling, self.middles) = (Vec::new(), None, Vec::new());
        }
        let read = BTreeSet::from_iter(self.terms.iter().flat_map(|term| term.axes.clone()));
        for feature in (0..self.features()).rev() {
            if self.has_axes && !read.contains(&feature) {
                self.remove_feature(feature);
            }
        }
        for curve in self
            .curves
            .iter_mut()
            .filter(|curve| !curve.knots.is_empty())
        {
            let last = if curve.cycle.is_some() {
                65_535
            } else {
                self.inputs[curve.input].length()
            };
            let nearest = curve
                .knots
                .windows(2)
                .map(|pair| pair[1] - pair[0])
                .min()
                .unwrap_or(last);
            let shift = (nearest / 4).max(1).ilog2().min(15);
            for knot in &mut curve.knots {
                *knot = (*knot + (1 << shift >> 1)).min(last) >> shift << shift;
            }
        }
        self.fit_curve_bits();
    }

    /// Gives each term a factor of its own on each coordinate, so that it can lose some.
    pub(super) fn split_into_axes(&mut self) {
        for term in &mut self.terms {
            term.axes = (0..term.centre.len()).collect();
            term.roots = vec![term.roots[0]; term.centre.len()];
        }
        self.has_axes = true;
    }
}
