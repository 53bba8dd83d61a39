//! A piecewise-linear loss with the ℓ1 penalty, on fixed columns: a dense linear programme.
//!
//! Scores and weights are treated alike, as quantities with a kinked cost. At a vertex, as many
//! rows sit on a kink (tight) as there are coefficients off theirs (active). A step follows the
//! steepest edge across every kink up to the lowest point, as in Barrodale and Roberts (1973).
//! Every vertex is feasible, so any basis is a warm start. Ties are broken by moving the kinks a
//! little. It stops when no edge descends by more than `slack` · λ, or rounding stops progress.
//!
//! As in [`crate::smooth`], column 0 of the design is the bias.

mod cost;
mod pivoting;
mod tableau;
mod vertex;
mod watch;

use faer::{Mat, MatRef};

use crate::dense::{self, column};
use crate::loss::Tube;
use crate::{Observer, Problem};
use cost::{Kink, Piece};
use pivoting::{Basic, Exit, Pivoting};
use tableau::Tableau;
use vertex::Vertex;

/// Pivots between factorisations, beyond three for each column. It bounds the tableau's drift.
const RUN_LENGTH: usize = 200;
/// The rows in a tableau to begin with, beyond one for every few columns.
const WATCHED: usize = 256;
/// With fewer descending edges than this, a run is too short to repay measuring their lengths.
const FEW_EDGES: usize = 20;
/// Factorisations in a row that may bring no decrease.
const PATIENCE: usize = 4;
/// A coefficient that moves no score by this share of the targets' size is rounding of zero.
const ZERO_SHARE: f64 = 1e-11;

/// The rows on a kink and the coefficients off theirs, of which there are equally many.
#[derive(Clone, Debug, Default)]
pub(crate) struct Basis {
    tight: Vec<(usize, Kink)>,
    pub(crate) active: Vec<usize>,
}

/// The costs of the rows and then of the coefficients.
struct Programme<'a> {
    design: MatRef<'a, f64>,
    exact: Vec<Tube>,
    /// The same, with the rows' kinks moved at random: inwards where the tube has room.
    moved: Vec<Tube>,
    tolerances: Vec<f64>,
    column_sizes: &'a [f64],
    target_size: f64,
}

/// The value and the piece of every quantity at a vertex.
struct Position {
    values: Vec<f64>,
    pieces: Vec<Option<Piece>>,
    objective: f64,
}

impl<'a> Programme<'a> {
    fn new(
        problem: &Problem<'_>,
        (design, column_sizes): (MatRef<'a, f64>, &'a [f64]),
        lambda: f64,
        slack: f64,
    ) -> Self {
        let weight_cost = |j| {
            if j == 0 {
                Tube::new(0.0, 0.0, 0.0, 0.0)
            } else {
                Tube::new(0.0, 0.0, lambda, lambda)
            }
        };
        let (rows, size) = design.shape();
        let exact: Vec<Tube> = problem
            .row_costs()
            .into_iter()
            .chain((0..size).map(weight_cost))
            .collect();
        let target_size = Tube::size(&exact[..rows]);
        let shift = (slack.min(1e-8) * Tube::spread(&exact[..rows])).max(1e-13 * target_size);
        let mut rng = fastrand::Rng::with_seed(0);
        let mut moved = exact.clone();
        for cost in &mut moved[..rows] {
            let shift = shift * rng.f64();
            let room = cost.upper - cost.lower > 4.0 * shift;
            (cost.lower, cost.upper) = (
                cost.lower + shift,
                cost.upper + if room { -shift } else { shift },
            );
        }
        // A row's dual entry is later clipped to its range, which moves η by the excess times a column.
        let row_scale = lambda / column_sizes.iter().copied().fold(dense::TINY, f64::max);
        let mean_cost = exact[..rows]
            .iter()
            .map(|cost| cost.below.max(cost.above))
            .sum::<f64>()
            / rows as f64;
        let tolerance = |(quantity, cost): (usize, &Tube)| match quantity {
            _ if quantity < rows => slack * row_scale.min(cost.below + cost.above),
            _ if quantity == rows => slack * row_scale.min(mean_cost),
            _ => slack * lambda,
        };
        let tolerances = exact.iter().enumerate().map(tolerance).collect();
        Self {
            design,
            exact,
            moved,
            tolerances,
            column_sizes,
            target_size,
        }
    }

    /// The scores and then the coefficients.
    fn values(&self, coefficients: &[f64]) -> Vec<f64> {
        [
            dense::times_sparse(self.design, column(coefficients)).col_as_slice(0),
            coefficients,
        ]
        .concat()
    }

    /// The rounding of the scores.
    fn noise(&self, coefficients: &[f64]) -> f64 {
        let terms = coefficients.iter().zip(self.column_sizes);
        4.0 * f64::EPSILON * terms.map(|(a, size)| a.abs() * size).sum::<f64>()
    }

    fn position(&self, vertex: &Vertex<'_>, previous: &[Option<Piece>]) -> Position {
        let rows = self.design.nrows();
        let values = self.values(&vertex.coefficients(&self.moved));
        let noise = self.noise(&values[rows..]);
        let noise_of = |quantity: usize| {
            quantity
                .checked_sub(rows)
                .map_or(noise, |j| noise / self.column_sizes[j])
        };
        let piece = |(quantity, &value): (usize, &f64)| {
            Some(self.moved[quantity].piece_at(value, previous[quantity], noise_of(quantity)))
        };
        let mut pieces: Vec<_> = values.iter().enumerate().map(piece).collect();
        vertex
            .nonbasic()
            .iter()
            .for_each(|&(quantity, _)| pieces[quantity] = None);
        Position {
            objective: total(&self.moved, &values),
            values,
            pieces,
        }
    }

    /// How far each row that is not on a kink is from one.
    fn distances(&self, scores: &[f64], pieces: &[Option<Piece>]) -> Vec<Option<f64>> {
        let distance = |((t, cost), piece): ((&f64, &Tube), &Option<Piece>)| {
            piece.map(|_| (t - cost.lower).abs().min((t - cost.upper).abs()))
        };
        scores
            .iter()
            .zip(&self.moved)
            .zip(pieces)
            .map(distance)
            .collect()
    }

    /// The vertex for the exact kinks, unless the one for the moved kinks is better even there.
    fn best_coefficients(&self, vertex: &Vertex<'_>, moved: &Position) -> Vec<f64> {
        let mut exact = vertex.coefficients(&self.exact);
        let unrounded = exact.clone();
        for (a, size) in exact.iter_mut().zip(self.column_sizes) {
            if a.abs() * size <= ZERO_SHARE * self.target_size {
                *a = 0.0;
            }
        }
        let scored = |coefficients: Vec<f64>| {
            (
                total(&self.exact, &self.values(&coefficients)),
                coefficients,
            )
        };
        let moved = (
            total(&self.exact, &moved.values),
            moved.values[self.design.nrows()..].to_vec(),
        );
        let unrounded = (unrounded != exact).then(|| scored(unrounded));
        (unrounded.into_iter().chain([moved]))
            .fold(scored(exact), |best, other| {
                if other.0 < best.0 * (1.0 - ZERO_SHARE) {
                    other
                } else {
                    best
                }
            })
            .1
    }
}

fn total(costs: &[Tube], values: &[f64]) -> f64 {
    costs
        .iter()
        .zip(values)
        .map(|(cost, &value)| cost.value(value))
        .sum()
}

/// Moves `basis` to the optimum, and returns the coefficients and the dual vector there. A column's
/// size is its largest entry.
pub(crate) fn solve(
    problem: &Problem<'_>,
    (design, column_sizes): (MatRef<'_, f64>, &[f64]),
    lambda: f64,
    basis: &mut Basis,
    slack: f64,
    observer: &dyn Observer,
) -> (Mat<f64>, Mat<f64>) {
    let programme = Programme::new(problem, (design, column_sizes), lambda, slack);
    let costs = &programme.moved[..];
    let (rows, size) = design.shape();
    if !basis
        .tight
        .iter()
        .all(|&(row, kink)| row < rows && costs[row].position(kink).is_finite())
    {
        *basis = Basis::default();
    }
    let mut pieces = vec![None; rows + size];
    let mut best = (f64::INFINITY, Basis::default(), pieces.clone());
    let mut watched = if basis.active.is_empty() {
        rows
    } else {
        WATCHED + size / 8
    };
    let (mut idle, mut run_length) = (0, RUN_LENGTH + 3 * size);
    // A run may end higher by rounding, so only a new least is progress. Else two could alternate.
    let mut least = f64::INFINITY;
    loop {
        let vertex = Vertex::new(design, basis);
        let position = programme.position(&vertex, &pieces);
        let no_worse = position.objective <= best.0 * (1.0 + ZERO_SHARE);
        if !no_worse {
            // An unwatched row crossed its kink, or the tableau drifted. Go back, and take more care.
            if watched < rows {
                watched *= 2
            } else {
                (idle, run_length) = (idle + 1, run_length / 8 + 1)
            }
            (*basis, pieces, best.0) = (best.1.clone(), best.2.clone(), f64::INFINITY);
            if idle > PATIENCE + 1 {
                return (Mat::zeros(size, 1), Mat::zeros(rows, 1));
            }
            continue;
        }
        let dual = vertex.dual(costs, &position.pieces);
        let nonbasic = vertex.nonbasic();
        let unused = Vec::from_iter(nonbasic.iter().filter_map(|at| at.0.checked_sub(rows)));
        let mut eta = dense::column_dots(design, &unused, &dual).into_iter();
        let slope_of_rest = |&(quantity, _): &(usize, Kink)| match dual.get(quantity) {
            Some(&slope) => slope,
            None => -eta.next().unwrap_or(0.0),
        };
        let gradient: Vec<f64> = nonbasic.iter().map(slope_of_rest).collect();
        let exits = Vec::from_iter(nonbasic.iter().map(|&at| Exit::new(&programme, at)));
        let rests =
            |&(exit, &gradient): &(&Exit, &f64)| exit.descent(gradient).0 >= -exit.tolerance;
        let descending = exits.len() - exits.iter().zip(&gradient).filter(rests).count();
        if best.0.is_finite() {
            idle = if position.objective < least * (1.0 - 1e-15) {
                0
            } else {
                idle + 1
            };
        }
        least = least.min(position.objective);
        let answer = || {
            (
                column(&programme.best_coefficients(&vertex, &position)).to_owned(),
                column(&dual).to_owned(),
            )
        };
        if descending == 0 || idle >= PATIENCE || observer.stop().is_some() {
            return answer();
        }
        let distances = programme.distances(&position.values[..rows], &position.pieces);
        let (quantities, base) = vertex.tableau(&watch::nearest(&distances, watched), observer);
        let tableau = Tableau::new(base, descending >= FEW_EDGES, observer);
        if observer.stop().is_some() {
            return answer();
        }
        let basic = |quantity: usize| {
            let piece = position.pieces[quantity].unwrap_or(Piece::Inside);
            Basic::new(quantity, costs[quantity], piece, position.values[quantity])
        };
        let basic = quantities.into_iter().map(basic).collect();
        let mut pivoting = Pivoting {
            programme: &programme,
            exits,
            tableau,
            basic,
            nonbasic,
            gradient,
        };
        pieces.clone_from(&position.pieces);
        pivoting.run_watching((&mut pieces, &mut watched), run_length, observer);
        pivoting.record(&mut pieces);
        let reached = pivoting.finish(rows);
        best = (
            position.objective,
            std::mem::replace(basis, reached),
            position.pieces,
        );
    }
}
