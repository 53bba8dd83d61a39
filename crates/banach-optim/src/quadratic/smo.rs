//! Sequential minimal optimisation on blocks of rows, for a piecewise-linear loss.
//!
//! Each round takes the rows that most violate the optimality conditions, and runs SMO on their
//! block of Q with second-order pair selection (Fan, Chen and Lin, 2005). One product with Q then
//! updates all scores, so Q is never needed whole. It gives up when the gap stops falling fast.

use faer::Mat;

use super::{Iterate, Run};
use crate::constant::best_bias;
use crate::loss::Tube;
use crate::streams::vectorised;
use crate::{Status, dense};

/// Rows in a block, whose matrix stays in cache.
const BLOCK: usize = 768;
/// Pair updates in a round, for each row of the block.
const SWEEPS: usize = 8;

/// One row's dual entry, as α, with its cost divided by 2λ to match.
#[derive(Clone, Copy)]
struct Entry {
    alpha: f64,
    cost: Tube,
}

impl Entry {
    /// The score that raising α aims at, and the next kink or limit. It is −∞ at the upper limit.
    fn up(&self) -> (f64, f64) {
        match self.alpha {
            alpha if alpha < 0.0 => (self.cost.upper, 0.0),
            alpha if alpha < self.cost.below => (self.cost.lower, self.cost.below),
            alpha => (f64::NEG_INFINITY, alpha),
        }
    }

    /// The same for lowering α.
    fn down(&self) -> (f64, f64) {
        match self.alpha {
            alpha if alpha > 0.0 => (self.cost.lower, 0.0),
            alpha if alpha > -self.cost.above => (self.cost.upper, -self.cost.above),
            alpha => (f64::INFINITY, alpha),
        }
    }

    /// Moves α by `change` towards `limit`, landing on it exactly.
    fn advance(&mut self, change: f64, limit: f64) {
        self.alpha = if change.abs() >= (limit - self.alpha).abs() {
            limit
        } else {
            self.alpha + change
        };
    }
}

/// Ends with a status, or with none if it is too slow. Either way `iterate` is where it got to.
pub(super) fn run(run: &mut Run<'_>, iterate: &mut Iterate) -> Option<Status> {
    if run.gram.features().is_some() {
        return None;
    }
    let scale = 0.5 / run.lambda;
    let entry = |(cost, &alpha): (Tube, &f64)| Entry {
        alpha,
        cost: Tube {
            below: scale * cost.below,
            above: scale * cost.above,
            ..cost
        },
    };
    let mut entries: Vec<Entry> = run
        .problem
        .row_costs()
        .into_iter()
        .zip(iterate.alpha.col(0).iter())
        .map(entry)
        .collect();
    let (mut block, mut checkpoint) = (Vec::new(), (0, f64::INFINITY));
    for round in 1.. {
        block = choose_block(&entries, iterate.image.col_as_slice(0), &block);
        let mut local: Vec<Entry> = block.iter().map(|&row| entries[row]).collect();
        let mut images: Vec<f64> = block.iter().map(|&row| iterate.image[(row, 0)]).collect();
        let (q, bias) = (run.gram.block(&block), run.problem.bias);
        vectorised(
            #[inline(always)]
            || optimise_block(&q, &mut local, &mut images, bias),
        );
        let mut change = Mat::zeros(entries.len(), 1);
        for (&row, entry) in block.iter().zip(local) {
            change[(row, 0)] = entry.alpha - entries[row].alpha;
            (entries[row], iterate.alpha[(row, 0)]) = (entry, entry.alpha);
        }
        iterate.image += run.gram.times(change.as_ref());
        if run.problem.bias {
            let costs = entries.iter().map(|entry| entry.cost);
            iterate.bias[0] = best_bias(costs.zip(iterate.image.col(0).iter().copied()));
        }
        run.offer_both(iterate);
        if let Some(status) = run.end_round() {
            return Some(status);
        }
        // Passing over the support vectors a few times should at least halve the gap.
        let support = entries.iter().filter(|entry| entry.alpha != 0.0).count();
        if run.gap() < 0.5 * checkpoint.1 {
            checkpoint = (round, run.gap());
        } else if round - checkpoint.0 > 3 + 6 * support / BLOCK {
            break;
        }
    }
    None
}

/// The rows keenest to rise and to fall, after the last block's rows that are between limits.
fn choose_block(entries: &[Entry], images: &[f64], last: &[usize]) -> Vec<usize> {
    if entries.len() <= BLOCK {
        return (0..entries.len()).collect();
    }
    let free = |row: &usize| entries[*row].up().0 == entries[*row].down().0;
    let mut block: Vec<usize> = last
        .iter()
        .rev()
        .copied()
        .filter(free)
        .take(BLOCK / 2)
        .collect();
    block.reverse();
    let mut taken = vec![false; entries.len()];
    block.iter().for_each(|&row| taken[row] = true);
    for rising in [true, false] {
        let reluctance = |row: usize| {
            if rising {
                images[row] - entries[row].up().0
            } else {
                entries[row].down().0 - images[row]
            }
        };
        let mut rest: Vec<(f64, usize)> = (0..entries.len())
            .filter(|&row| !taken[row])
            .map(|row| (reluctance(row), row))
            .collect();
        let count = (BLOCK - block.len()) / if rising { 2 } else { 1 };
        rest.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0));
        for &(_, row) in &rest[..count] {
            taken[row] = true;
            block.push(row);
        }
    }
    block
}

/// SMO until the block's worst violation has fallen by a large factor.
#[inline(always)]
fn optimise_block(q: &Mat<f64>, entries: &mut [Entry], images: &mut [f64], bias: bool) {
    let size = entries.len();
    let reduction = if size < BLOCK { 1e-4 } else { 0.05 };
    let diagonal: Vec<f64> = (0..size).map(|j| q[(j, j)]).collect();
    let mut ups: Vec<f64> = entries.iter().map(|entry| entry.up().0).collect();
    let mut downs: Vec<f64> = entries.iter().map(|entry| entry.down().0).collect();
    let (mut gains, mut enough) = (vec![0.0; size], None);
    for _ in 0..SWEEPS * size.max(100) {
        gains
            .iter_mut()
            .zip(&ups)
            .zip(&*images)
            .for_each(|((gain, up), image)| *gain = up - image);
        let (i, rise) = highest(&gains);
        gains
            .iter_mut()
            .zip(&downs)
            .zip(&*images)
            .for_each(|((gain, down), image)| *gain = image - down);
        let (j, fall) = highest(&gains);
        let violation = if bias { rise + fall } else { rise.max(fall) };
        if violation <= *enough.get_or_insert(reduction * violation.max(0.0)) {
            return;
        }
        let moves = if bias {
            let column = q.col_as_slice(i);
            let first = diagonal[i];
            let bend = |own: f64, q: f64| higher(dense::TINY, first + own - 2.0 * q);
            for ((gain, own), q) in gains.iter_mut().zip(&diagonal).zip(column) {
                *gain = higher(0.0, rise + *gain).powi(2) / bend(*own, *q);
            }
            let j = highest(&gains).0;
            let (up_limit, down_limit) = (entries[i].up().1, entries[j].down().1);
            let length = ((rise + images[j] - downs[j]) / bend(diagonal[j], column[j]))
                .min(up_limit - entries[i].alpha)
                .min(entries[j].alpha - down_limit);
            [(i, length, up_limit), (j, -length, down_limit)]
        } else {
            let (row, slope, limit) = if rise > fall {
                (i, rise, entries[i].up().1)
            } else {
                (j, -fall, entries[j].down().1)
            };
            let length = (slope.abs() / diagonal[row].max(dense::TINY))
                .min((limit - entries[row].alpha).abs());
            [
                (row, length.copysign(slope), limit),
                (row, 0.0, f64::INFINITY),
            ]
        };
        for (row, change, limit) in moves {
            entries[row].advance(change, limit);
            (ups[row], downs[row]) = (entries[row].up().0, entries[row].down().0);
            images
                .iter_mut()
                .zip(q.col_as_slice(row))
                .for_each(|(image, q)| *image += change * q);
        }
    }
}

/// The greater, or `a` if `b` is NaN. Unlike `max`, it is one instruction.
#[inline(always)]
fn higher(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

/// The first highest value and its index.
#[inline(always)]
fn highest(values: &[f64]) -> (usize, f64) {
    let (chunks, rest) = values.as_chunks::<8>();
    let lanes = chunks.iter().fold([f64::NEG_INFINITY; 8], |tops, chunk| {
        std::array::from_fn(|lane| higher(tops[lane], chunk[lane]))
    });
    let top = lanes
        .iter()
        .chain(rest)
        .copied()
        .fold(f64::NEG_INFINITY, higher);
    let holds_top = |chunk: &[f64; 8]| chunk.iter().fold(false, |any, &value| any | (value == top));
    let first = 8 * chunks.iter().position(holds_top).unwrap_or(chunks.len());
    let within = values[first..].iter().position(|&value| value == top);
    (within.map_or(0, |offset| first + offset), top)
}
