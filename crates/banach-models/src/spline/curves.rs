//! Between weighted hinges and the model's curves, which are tables in the file's units.

use std::collections::BTreeSet;

use faer::Mat;

use super::Solution;
use super::column::{Kind, Number};
use super::hinges::{Hinge, Hinges, Shape};
use super::pieces::Pieces;
use crate::model::{Curve, Domain};

/// The curve of each input that the solution uses.
pub(super) fn of(hinges: &Hinges, found: &Solution) -> Vec<(usize, Curve)> {
    let (mut curves, outputs) = (Vec::<(usize, Curve)>::new(), found.bias.len());
    for pieces in Pieces::all(hinges, &found.atoms) {
        let lines = found
            .weights
            .col_iter()
            .map(|own| pieces.lines(|atom| own[atom]));
        let lines = Vec::from_iter(lines);
        let values = |piece: usize| lines.iter().map(move |own| own[piece][0]);
        let (input, zeros) = (pieces.column.input, vec![0.0; outputs]);
        match &pieces.column.kind {
            Kind::Number(number) => curves.push((input, of_number(number, &pieces, &lines))),
            Kind::Categories { count, gap } => {
                let level = |at| match pieces.cuts.binary_search(&at) {
                    Ok(cut) => values(cut + 1).collect(),
                    Err(_) => zeros.clone(),
                };
                let curve = Curve {
                    domain: Domain::Categories(*count),
                    values: (0..*count).flat_map(level).chain(zeros.clone()).collect(),
                    gap: level(*gap),
                };
                curves.push((input, curve));
            }
            Kind::Gaps { fill } => {
                let level = || Curve {
                    domain: Domain::line(vec![*fill], Vec::new()),
                    values: zeros.clone(),
                    gap: zeros.clone(),
                };
                let own = curves.pop_if(|(last, _)| *last == input);
                let mut curve = own.map_or_else(level, |own| own.1);
                (curve.gap.iter_mut().zip(values(1))).for_each(|(gap, own)| *gap += own);
                curves.push((input, curve));
            }
        }
    }
    curves
}

/// `lines` has each output's value and slope on each piece.
fn of_number(number: &Number, pieces: &Pieces<'_>, lines: &[Vec<[f64; 2]>]) -> Curve {
    let part = |piece: usize, part: usize| lines.iter().map(move |own| own[piece][part]);
    let (places, first) = match &pieces.cuts[..] {
        [] => (vec![number.origin], 0),
        cuts => (cuts.iter().map(|&at| number.values[at]).collect(), 1),
    };
    let slopes = part(0, 1).chain(part(pieces.len() - 1, 1));
    let mut curve = Curve {
        domain: Domain::line(places, slopes.map(|slope| slope * number.factor).collect()),
        values: (first..pieces.len()).flat_map(|own| part(own, 0)).collect(),
        gap: vec![0.0; lines.len()],
    };
    curve.gap = curve.at(number.fill);
    curve
}

/// Hinges that add up to these curves, with each knot moved to a value of the rows.
pub(super) fn start(hinges: &Hinges, curves: &[(usize, Curve)], bias: &[f64]) -> Solution {
    let (mut terms, mut bias) = (Vec::new(), bias.to_vec());
    for (index, column) in hinges.columns.iter().enumerate() {
        let Ok(own) = curves.binary_search_by_key(&column.input, |own| own.0) else {
            continue;
        };
        let curve = &curves[own].1;
        let mut add = |shape, at, (to, from): (&[f64], &[f64]), unit: f64| {
            let weights = Vec::from_iter(to.iter().zip(from).map(|(a, b)| (a - b) / unit));
            if weights.iter().any(|&weight| weight != 0.0) {
                terms.push((
                    Hinge {
                        column: index,
                        at,
                        shape,
                    },
                    weights,
                ));
            }
        };
        match (&column.kind, &curve.domain) {
            (Kind::Number(number), Domain::Knots { knots, .. }) => {
                // The hinges open away from the flattest piece, which leaves the least to the line.
                let slopes = slopes(curve, knots, number.factor.recip());
                let size = |piece: &usize| slopes[*piece].iter().map(|s| s * s).sum::<f64>();
                let flattest = (0..slopes.len()).min_by(|a, b| size(a).total_cmp(&size(b)));
                let (flat, range) = (flattest.unwrap_or(0), hinges.knots(index));
                let zeros = vec![0.0; bias.len()];
                add(Shape::Line, 0, (&slopes[flat], &zeros), number.factor);
                for (k, knot) in knots.iter().enumerate().filter(|_| !range.is_empty()) {
                    let at = number.values.partition_point(|value| value < knot);
                    let at = at.clamp(range.start, range.end - 1);
                    let shape = if k < flat { Shape::Left } else { Shape::Right };
                    add(shape, at, (&slopes[k + 1], &slopes[k]), number.factor);
                }
                let anchor = knots[flat.saturating_sub(1)];
                curve.add_to(anchor, &mut bias);
                (bias.iter_mut().zip(&slopes[flat]))
                    .for_each(|(bias, slope)| *bias += slope * (number.origin - anchor));
            }
            (Kind::Gaps { fill }, _) => add(Shape::Level, 1, (&curve.gap, &curve.at(*fill)), 1.0),
            (Kind::Categories { count, .. }, _) => {
                let codes = (0..*count).map(|code| code as f64).chain([f64::NAN]);
                for (at, code) in codes.enumerate() {
                    let values = [code, -1.0].map(|code| curve.at(code));
                    add(Shape::Level, at, (&values[0], &values[1]), 1.0);
                }
                curve.add_to(-1.0, &mut bias);
            }
            (Kind::Number(_), Domain::Categories(_)) => {}
        }
    }
    // A curve does not say which way its hinges open, so the solver is offered the others too.
    let mut atoms = Vec::from_iter(terms.iter().map(|term| term.0));
    let others = |own: &Hinge| {
        let places = [
            (Shape::Left, own.at),
            (Shape::Right, own.at),
            (Shape::Line, 0),
        ];
        places.map(|(shape, at)| Hinge { shape, at, ..*own })
    };
    let is_hinge = |own: &&Hinge| matches!(own.shape, Shape::Left | Shape::Right);
    let offered = BTreeSet::from_iter(atoms.iter().filter(is_hinge).flat_map(others));
    atoms.extend(&offered - &BTreeSet::from_iter(atoms.iter().copied()));
    let mut weights = Mat::from_fn(terms.len(), bias.len(), |j, output| terms[j].1[output]);
    weights.resize_with(atoms.len(), bias.len(), |_, _| 0.0);
    Solution::starting_at(atoms, weights, bias)
}

/// A curve's slopes before, between and after its knots. The outer ones are taken over a `step`.
fn slopes(curve: &Curve, knots: &[f64], step: f64) -> Vec<Vec<f64>> {
    let places = [&[knots[0] - step], knots, &[knots[knots.len() - 1] + step]].concat();
    let slope = |ends: &[f64]| {
        let (from, to) = (curve.at(ends[0]), curve.at(ends[1]));
        let run = (ends[1] - ends[0]).max(f64::MIN_POSITIVE);
        to.iter()
            .zip(from)
            .map(|(to, from)| (to - from) / run)
            .collect()
    };
    places.windows(2).map(slope).collect()
}
