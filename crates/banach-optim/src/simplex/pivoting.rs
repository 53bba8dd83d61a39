//! The pivots between two factorisations.

use super::cost::{Kink, Piece};
use super::tableau::Tableau;
use super::{Basis, Programme};
use crate::loss::Tube;
use crate::{Observer, dense};

/// An entry this far below its column's largest is taken for rounding, and never a pivot.
const PIVOT_FLOOR: f64 = 1e-11;

/// A quantity that is between kinks.
pub(super) struct Basic {
    pub(super) quantity: usize,
    pub(super) cost: Tube,
    pub(super) piece: Piece,
    pub(super) value: f64,
    /// Where the piece ends downwards and upwards, which is NaN if it does not.
    ends: [(f64, Kink); 2],
}

impl Basic {
    pub(super) fn new(quantity: usize, cost: Tube, piece: Piece, value: f64) -> Self {
        let end = |upwards| match cost.next_kink(piece, upwards) {
            Some(kink) => (cost.position(kink), kink),
            None => (f64::NAN, Kink::Lower),
        };
        Self {
            quantity,
            cost,
            piece,
            value,
            ends: [end(false), end(true)],
        }
    }

    /// The same quantity just past a kink.
    fn beyond(&self, kink: Kink, upwards: bool) -> Self {
        Self::new(
            self.quantity,
            self.cost,
            self.cost.beyond(kink, upwards),
            self.value,
        )
    }
}

/// A kink that a step would cross.
#[derive(Clone, Copy)]
struct Crossing {
    length: f64,
    /// The basic quantity's slot, or one past the last for the entering quantity itself.
    slot: usize,
    kink: Kink,
}

/// Why a run of pivots ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pause {
    /// No edge descends.
    Optimal,
    /// An edge descends past every kink that the tableau knows of.
    Unblocked,
    /// The run reached its length, or the observer stopped it.
    Due,
}

pub(super) struct Pivoting<'a> {
    pub(super) programme: &'a Programme<'a>,
    pub(super) tableau: Tableau,
    pub(super) basic: Vec<Basic>,
    pub(super) nonbasic: Vec<(usize, Kink)>,
    pub(super) exits: Vec<Exit>,
    /// The slope of all costs but its own, along each nonbasic quantity.
    pub(super) gradient: Vec<f64>,
}

/// The slopes of a quantity's own cost on each side of its kink.
pub(super) struct Exit {
    below: f64,
    above: f64,
    /// The slope along an edge that counts as none.
    pub(super) tolerance: f64,
}

impl Exit {
    pub(super) fn new(programme: &Programme<'_>, (quantity, kink): (usize, Kink)) -> Self {
        let cost = &programme.moved[quantity];
        let [below, above] = [false, true].map(|upwards| cost.slope_on(cost.beyond(kink, upwards)));
        Self {
            below,
            above,
            tolerance: programme.tolerances[quantity],
        }
    }

    /// The steeper descent, as (slope, upwards), given the slope of everything else.
    pub(super) fn descent(&self, gradient: f64) -> (f64, bool) {
        let (up, down) = (gradient + self.above, -gradient - self.below);
        (if up < down { up } else { down }, up < down)
    }
}

impl Pivoting<'_> {
    /// Pivots at most `limit` times.
    pub(super) fn run(&mut self, limit: usize, observer: &dyn Observer) -> Pause {
        let (mut column, mut crossings) = (vec![0.0; self.basic.len()], Vec::new());
        for count in 0..limit {
            let Some((q, slope, upwards)) = self.steepest_edge() else {
                return Pause::Optimal;
            };
            self.tableau.column(q, &mut column);
            let listed = self.list_crossings(q, upwards, &column, &mut crossings);
            let Some(last) = self.lowest_crossing(q, slope, &column, &mut crossings[..listed])
            else {
                return Pause::Unblocked;
            };
            self.step(q, upwards, &column, &crossings[..last], crossings[last]);
            if count % 16 == 15 && observer.stop().is_some() {
                break;
            }
        }
        Pause::Due
    }

    fn steepest_edge(&self) -> Option<(usize, f64, bool)> {
        let (mut best, mut best_score) = (None, 0.0);
        let edges = (self.exits.iter().zip(&self.gradient)).zip(&self.tableau.edge_lengths);
        for (q, ((exit, &gradient), length)) in edges.enumerate() {
            let (slope, upwards) = exit.descent(gradient);
            if (slope < -exit.tolerance) & (slope * slope / length > best_score) {
                (best, best_score) = (Some((q, slope, upwards)), slope * slope / length);
            }
        }
        best
    }

    /// Writes every kink along edge `q` to the start of `crossings`, and gives their number.
    fn list_crossings(
        &self,
        q: usize,
        upwards: bool,
        column: &[f64],
        crossings: &mut Vec<Crossing>,
    ) -> usize {
        let floor = PIVOT_FLOOR * dense::column(column).norm_max();
        let sign = if upwards { 1.0 } else { -1.0 };
        let entering = self.entering(q, upwards);
        let blank = Crossing {
            length: 0.0,
            slot: 0,
            kink: Kink::Lower,
        };
        crossings.resize(2 * column.len() + 2, blank);
        let mut count = 0;
        // Half the pieces end in this direction, at random, so that must not be a branch.
        let mut follow = |slot, basic: &Basic, rate: f64, counts: bool| {
            let reach = |end: f64| ((end - basic.value) / rate).max(0.0);
            let ((end, kink), cost) = (basic.ends[usize::from(rate > 0.0)], &basic.cost);
            crossings[count] = Crossing {
                length: reach(end),
                slot,
                kink,
            };
            let counts = counts & !end.is_nan();
            count += usize::from(counts);
            let width = cost.upper - cost.lower;
            if (width > 0.0) & (width < f64::INFINITY) & counts
                && let Some(kink) = cost.next_kink(cost.beyond(kink, rate > 0.0), rate > 0.0)
            {
                crossings[count] = Crossing {
                    length: reach(cost.position(kink)),
                    slot,
                    kink,
                };
                count += 1;
            }
        };
        for (slot, (basic, entry)) in self.basic.iter().zip(column).enumerate() {
            follow(slot, basic, sign * entry, entry.abs() > floor);
        }
        follow(self.basic.len(), &entering, sign, true);
        count
    }

    /// Nonbasic quantity `q`, as it leaves its kink.
    fn entering(&self, q: usize, upwards: bool) -> Basic {
        let (quantity, kink) = self.nonbasic[q];
        let cost = self.programme.moved[quantity];
        Basic::new(
            quantity,
            cost,
            cost.beyond(kink, upwards),
            cost.position(kink),
        )
    }

    /// Sorts the crossings as far as the one where the slope stops being negative, and finds it.
    fn lowest_crossing(
        &self,
        q: usize,
        mut slope: f64,
        column: &[f64],
        crossings: &mut [Crossing],
    ) -> Option<usize> {
        let (quantity, _) = self.nonbasic[q];
        let by_length = |a: &Crossing, b: &Crossing| a.length.total_cmp(&b.length);
        let mut sorted = 0;
        while sorted < crossings.len() {
            let end = (8 * sorted + 24).min(crossings.len());
            crossings[sorted..].select_nth_unstable_by(end - sorted - 1, by_length);
            crossings[sorted..end].sort_unstable_by(by_length);
            for (index, crossing) in crossings.iter().enumerate().take(end).skip(sorted) {
                slope += match self.basic.get(crossing.slot) {
                    Some(basic) => basic.cost.jump(crossing.kink) * column[crossing.slot].abs(),
                    None => self.programme.moved[quantity].jump(crossing.kink),
                };
                if slope >= -0.5 * self.exits[q].tolerance {
                    return Some(index);
                }
            }
            sorted = end;
        }
        None
    }

    /// Moves along edge `q` across the `passed` kinks, to rest on the `last`.
    fn step(
        &mut self,
        q: usize,
        upwards: bool,
        column: &[f64],
        passed: &[Crossing],
        last: Crossing,
    ) {
        let change = if upwards { last.length } else { -last.length };
        let mut entering = self.entering(q, upwards);
        entering.value += change;
        self.basic
            .iter_mut()
            .zip(column)
            .for_each(|(basic, entry)| basic.value += change * entry);
        let mut slope_changes = Vec::with_capacity(passed.len());
        for crossing in passed {
            let Some(basic) = self.basic.get_mut(crossing.slot) else {
                entering = entering.beyond(crossing.kink, upwards);
                continue;
            };
            let before = basic.cost.slope_on(basic.piece);
            *basic = basic.beyond(crossing.kink, (column[crossing.slot] > 0.0) == upwards);
            slope_changes.push((crossing.slot, basic.cost.slope_on(basic.piece) - before));
        }
        self.tableau.add_rows(&slope_changes, &mut self.gradient);
        let r = last.slot;
        if r == self.basic.len() {
            self.nonbasic[q].1 = last.kink;
            self.exits[q] = Exit::new(self.programme, self.nonbasic[q]);
            return;
        }
        let mut ratios = vec![0.0; self.nonbasic.len()];
        self.tableau
            .add_rows(&[(r, column[r].recip())], &mut ratios);
        let along = self.gradient[q] + entering.cost.slope_on(entering.piece);
        let leaving = std::mem::replace(&mut self.basic[r], entering);
        self.gradient
            .iter_mut()
            .zip(&ratios)
            .for_each(|(gradient, ratio)| *gradient -= along * ratio);
        self.gradient[q] = along / column[r] - leaving.cost.slope_on(leaving.piece);
        self.nonbasic[q] = (leaving.quantity, last.kink);
        self.exits[q] = Exit::new(self.programme, self.nonbasic[q]);
        self.tableau.pivot(r, q, column, &ratios);
    }

    /// Writes down the piece of each quantity in the tableau.
    pub(super) fn record(&self, pieces: &mut [Option<Piece>]) {
        self.basic
            .iter()
            .for_each(|basic| pieces[basic.quantity] = Some(basic.piece));
        self.nonbasic
            .iter()
            .for_each(|&(quantity, _)| pieces[quantity] = None);
    }

    /// The basis reached, in a programme of this many rows.
    pub(super) fn finish(self, rows: usize) -> Basis {
        let weight = |basic: &Basic| basic.quantity.checked_sub(rows);
        let mut tight = self.nonbasic;
        tight.retain(|&(quantity, _)| quantity < rows);
        // In order, the rows are quicker to gather.
        tight.sort_unstable_by_key(|&(row, _)| row);
        Basis {
            tight,
            active: self.basic.iter().filter_map(weight).collect(),
        }
    }
}
