//! The rows in the tableau: those near a kink. The others are taken to stay on their piece.

use faer::{Mat, MatRef};

use super::cost::{Kink, Piece};
use super::pivoting::{Basic, Pause, Pivoting};
use crate::Observer;
use crate::dense::{self, column};

/// Pivots between two looks at all rows, beyond one for every few columns.
const STRETCH: usize = 24;
/// A row in the tableau counts as this much nearer than it is, which saves exchanging rows.
const INCUMBENCY: f64 = 0.6;

/// The columns of Tᵀ for these loose `rows`, given those for the active `weights`.
pub(super) fn tableau_rows(
    design: MatRef<'_, f64>,
    rows: &[usize],
    (weights, pulls): (&[usize], MatRef<'_, f64>),
    nonbasic: &[(usize, Kink)],
    observer: &dyn Observer,
) -> Mat<f64> {
    let entries = dense::select(design, rows, &Vec::from_iter(0..design.ncols()));
    let direct = |q: usize, slot| {
        let weight = nonbasic[q].0.checked_sub(design.nrows());
        weight.map_or(0.0, |j| entries[(slot, j)])
    };
    let mut all = Mat::from_fn(nonbasic.len(), rows.len(), direct);
    let through = Mat::from_fn(weights.len(), rows.len(), |k, slot| {
        entries[(slot, weights[k])]
    });
    dense::add_product_until(all.as_mut(), pulls, through.as_ref(), (1.0, 192), observer);
    all
}

/// The `count` rows of least distance, in order. Those with none are never taken.
pub(super) fn nearest(distances: &[Option<f64>], count: usize) -> Vec<usize> {
    let known = |(row, distance): (usize, &Option<f64>)| Some(((*distance)?, row));
    let mut rows = Vec::from_iter(distances.iter().enumerate().filter_map(known));
    if count < rows.len() {
        rows.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0));
        rows.truncate(count);
    }
    let mut rows = Vec::from_iter(rows.into_iter().map(|(_, row)| row));
    rows.sort_unstable();
    rows
}

impl Pivoting<'_> {
    /// Pivots about `limit` times, looking at all rows now and then. `pieces` has the piece of each
    /// row outside the tableau, and `watched` rises where too few are in it.
    pub(super) fn run_watching(
        &mut self,
        (pieces, watched): (&mut [Option<Piece>], &mut usize),
        limit: usize,
        observer: &dyn Observer,
    ) {
        let (rows, size) = self.programme.design.shape();
        let stretch = STRETCH + size / 12;
        let mut left = limit;
        while *watched < rows {
            let pause = self.run(stretch.min(left), observer);
            if pause != Pause::Unblocked {
                left = left.saturating_sub(stretch);
            }
            if left == 0 || observer.stop().is_some() {
                return;
            }
            let (scores, crossed) = self.look_around(pieces);
            if pause == Pause::Optimal && crossed.is_empty() {
                return;
            }
            if pause == Pause::Unblocked || 2 * crossed.len() > *watched {
                *watched = 2 * crossed.len().max(*watched);
            }
            self.exchange_rows((&scores, &crossed), pieces, *watched, observer);
        }
        self.run(left, observer);
    }

    /// Every row's score, and the rows outside the tableau that have left their piece.
    fn look_around(&self, pieces: &mut [Option<Piece>]) -> (Vec<f64>, Vec<usize>) {
        let (rows, size) = self.programme.design.shape();
        self.record(pieces);
        let mut coefficients = vec![0.0; size];
        let mut is_held = vec![false; rows];
        for basic in &self.basic {
            match basic.quantity.checked_sub(rows) {
                Some(j) => coefficients[j] = basic.value,
                None => is_held[basic.quantity] = true,
            }
        }
        let scores = dense::times_sparse(self.programme.design, column(&coefficients));
        let (scores, noise) = (scores.col_as_slice(0), self.programme.noise(&coefficients));
        let has_left = |&row: &usize| {
            let now = |piece| self.programme.moved[row].piece_at(scores[row], Some(piece), noise);
            !is_held[row] && pieces[row].is_some_and(|piece| now(piece) != piece)
        };
        (scores.to_vec(), (0..rows).filter(has_left).collect())
    }

    /// Makes the tableau's rows the `crossed` ones and the nearest, at least `count` in all.
    fn exchange_rows(
        &mut self,
        (scores, crossed): (&[f64], &[usize]),
        pieces: &[Option<Piece>],
        count: usize,
        observer: &dyn Observer,
    ) {
        let rows = scores.len();
        let (mut slots, weight_slots): (Vec<usize>, Vec<usize>) =
            (0..self.basic.len()).partition(|&slot| self.basic[slot].quantity < rows);
        let mut distances = self.programme.distances(scores, pieces);
        let mut is_held = vec![false; rows];
        for row in slots.iter().map(|&slot| self.basic[slot].quantity) {
            distances[row] = distances[row].map(|distance| INCUMBENCY * distance);
            is_held[row] = true;
        }
        crossed.iter().for_each(|&row| distances[row] = Some(-1.0));
        let wanted = nearest(&distances, count.max(slots.len()));
        slots.retain(|&slot| wanted.binary_search(&self.basic[slot].quantity).is_err());
        let joining = Vec::from_iter(wanted.into_iter().filter(|&row| !is_held[row]));
        slots.extend(self.basic.len()..self.basic.len() + joining.len() - slots.len());

        let weights = Vec::from_iter(
            weight_slots
                .iter()
                .map(|&slot| self.basic[slot].quantity - rows),
        );
        let pulls = self.tableau.rows(&weight_slots);
        let active = (&weights[..], pulls.as_ref());
        let new = tableau_rows(
            self.programme.design,
            &joining,
            active,
            &self.nonbasic,
            observer,
        );
        self.tableau.set_rows(&slots, new.as_ref());
        let mut slope_changes = Vec::new();
        for (&slot, &row) in slots.iter().zip(&joining) {
            let (cost, before) = (
                self.programme.moved[row],
                pieces[row].unwrap_or(Piece::Inside),
            );
            let mut piece = before;
            if crossed.binary_search(&row).is_ok() {
                piece = cost.piece_at(scores[row], None, 0.0);
                slope_changes.push((slot, cost.slope_on(piece) - cost.slope_on(before)));
            }
            let basic = Basic::new(row, cost, piece, scores[row]);
            match self.basic.get_mut(slot) {
                Some(old) => *old = basic,
                None => self.basic.push(basic),
            }
        }
        self.tableau.add_rows(&slope_changes, &mut self.gradient);
    }
}
