//! Takes out the parts of a model that gain the least for their bits.

use std::collections::BTreeSet;

use super::lesson::Lesson;
use super::pass::Pass;
use super::survey::{Offer, Part, curve_means, offers};
use crate::model::integer::{Form, Lookup};

/// Takes out about this many bits, and at least one part if any is left.
pub(super) fn prune(
    form: &mut Form<f32>,
    bits: usize,
    lesson: &Lesson<'_>,
    random: &mut fastrand::Rng,
) {
    let (mut offers, pass) = offers(form, lesson, random);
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
