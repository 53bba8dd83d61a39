//! The pivots between two factorisations.

use super::Basis;
use super::cost::{Kink, Piece};
use super::tableau::Tableau;
use crate::Observer;
use crate::loss::Tube;

/// An entry this far below its column's largest is taken for rounding, and never a pivot.
const PIVOT_FLOOR: f64 = 1e-11;

/// A quantity that is between kinks.
pub(super) struct Basic {
    pub(super) quantity: usize,
    pub(super) cost: Tube,
    pub(super) piece: Piece,
    pub(super) value: f64,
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
    pub(super) costs: &'a [Tube],
    /// The slope along an edge that counts as none, for each quantity.
    pub(super) tolerances: &'a [f64],
    pub(super) tableau: Tableau,
    pub(super) basic: Vec<Basic>,
    pub(super) nonbasic: Vec<(usize, Kink)>,
    /// The slope of all costs but its own, along each nonbasic quantity.
    pub(super) gradient: Vec<f64>,
}

/// The steeper descent from a kink, as (slope, upwards), given the slope of everything else.
pub(super) fn descent(cost: &Tube, kink: Kink, gradient: f64) -> (f64, bool) {
    let up = gradient + cost.slope_on(cost.beyond(kink, true));
    let down = -gradient - cost.slope_on(cost.beyond(kink, false));
    if up < down { (up, true) } else { (down, false) }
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
            self.list_crossings(q, upwards, &column, &mut crossings);
            let Some(last) = self.lowest_crossing(q, slope, &column, &mut crossings) else {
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
        for (q, &(quantity, kink)) in self.nonbasic.iter().enumerate() {
            let (slope, upwards) = descent(&self.costs[quantity], kink, self.gradient[q]);
            let score = slope * slope / self.tableau.edge_lengths[q];
            if slope < -self.tolerances[quantity] && score > best_score {
                (best, best_score) = (Some((q, slope, upwards)), score);
            }
        }
        best
    }

    fn list_crossings(
        &self,
        q: usize,
        upwards: bool,
        column: &[f64],
        crossings: &mut Vec<Crossing>,
    ) {
        crossings.clear();
        let floor = PIVOT_FLOOR
            * column
                .iter()
                .fold(0.0, |top: f64, c| if c.abs() > top { c.abs() } else { top });
        let mut follow = |slot, cost: &Tube, mut piece, value: f64, rate: f64| {
            while let Some(kink) = cost.next_kink(piece, rate > 0.0) {
                crossings.push(Crossing {
                    length: ((cost.position(kink) - value) / rate).max(0.0),
                    slot,
                    kink,
                });
                piece = cost.beyond(kink, rate > 0.0);
            }
        };
        let sign = if upwards { 1.0 } else { -1.0 };
        for (slot, (basic, entry)) in self.basic.iter().zip(column).enumerate() {
            if entry.abs() > floor {
                follow(slot, &basic.cost, basic.piece, basic.value, sign * entry);
            }
        }
        let (quantity, kink) = self.nonbasic[q];
        let cost = &self.costs[quantity];
        follow(
            self.basic.len(),
            cost,
            cost.beyond(kink, upwards),
            cost.position(kink),
            sign,
        );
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
                    None => self.costs[quantity].jump(crossing.kink),
                };
                if slope >= -0.5 * self.tolerances[quantity] {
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
        let (quantity, kink) = self.nonbasic[q];
        let cost = self.costs[quantity];
        let change = if upwards { last.length } else { -last.length };
        let mut entering = Basic {
            quantity,
            cost,
            piece: cost.beyond(kink, upwards),
            value: cost.position(kink) + change,
        };
        self.basic
            .iter_mut()
            .zip(column)
            .for_each(|(basic, entry)| basic.value += change * entry);
        let mut slope_changes = Vec::with_capacity(passed.len());
        for crossing in passed {
            let Some(basic) = self.basic.get_mut(crossing.slot) else {
                entering.piece = cost.beyond(crossing.kink, upwards);
                continue;
            };
            let before = basic.cost.slope_on(basic.piece);
            basic.piece = basic
                .cost
                .beyond(crossing.kink, (column[crossing.slot] > 0.0) == upwards);
            slope_changes.push((crossing.slot, basic.cost.slope_on(basic.piece) - before));
        }
        self.tableau.add_rows(&slope_changes, &mut self.gradient);
        let r = last.slot;
        if r == self.basic.len() {
            self.nonbasic[q].1 = last.kink;
            return;
        }
        let mut ratios = vec![0.0; self.nonbasic.len()];
        self.tableau
            .add_rows(&[(r, column[r].recip())], &mut ratios);
        let along = self.gradient[q] + cost.slope_on(entering.piece);
        let leaving = std::mem::replace(&mut self.basic[r], entering);
        self.gradient
            .iter_mut()
            .zip(&ratios)
            .for_each(|(gradient, ratio)| *gradient -= along * ratio);
        self.gradient[q] = along / column[r] - leaving.cost.slope_on(leaving.piece);
        self.nonbasic[q] = (leaving.quantity, last.kink);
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
        Basis {
            active: self
                .basic
                .iter()
                .filter_map(|basic| basic.quantity.checked_sub(rows))
                .collect(),
            tight: self
                .nonbasic
                .into_iter()
                .filter(|&(quantity, _)| quantity < rows)
                .collect(),
        }
    }
}
