//! FPPA's iterations, a window at a time, without reading the whole matrix in each.
//!
//! Most weights stay at zero and most of the hinge's v stays clipped. A window iterates on the
//! rest alone, and then checks with two GEMMs that nothing left out would have moved. If something
//! would have, it joins in and the window runs again, so the iterates are exactly the plain ones.

use faer::{Mat, MatRef};

use crate::Observer;
use crate::dense::{self, column};
use crate::loss::Tube;

const WINDOW: usize = 64;
/// What came this near to moving in one window takes part in the next.
const NEAR: f64 = 0.02;

/// What the dual step needs.
pub(super) enum DualSide {
    /// Aᵀv follows from AᵀA and Aᵀy, so v itself is never formed.
    Square { normal: Mat<f64>, moments: Mat<f64> },
    Hinge {
        transposed: Mat<f64>,
        costs: Vec<Tube>,
    },
}

pub(super) struct Iteration<'a> {
    pub(super) design: MatRef<'a, f64>,
    pub(super) side: &'a DualSide,
    pub(super) rho: f64,
    pub(super) beta: f64,
    pub(super) lambda: f64,
    /// Whether the penalty is ℓ1, or else ℓ2.
    pub(super) sparse: bool,
    pub(super) observer: &'a dyn Observer,
}

pub(super) struct State {
    pub(super) w: Vec<f64>,
    /// v, for the hinge loss, in the sign of the scores.
    pub(super) v: Vec<f64>,
    /// Aᵀv.
    pull: Vec<f64>,
    /// The weights and rows that may move.
    live_columns: Vec<bool>,
    live_rows: Vec<bool>,
}

fn indices(flags: &[bool]) -> Vec<usize> {
    (0..flags.len()).filter(|&i| flags[i]).collect()
}

/// The hinge's one kink.
fn margin(cost: &Tube) -> f64 {
    if cost.below > 0.0 {
        cost.lower
    } else if cost.above > 0.0 {
        cost.upper
    } else {
        0.0
    }
}

impl Iteration<'_> {
    fn prox(&self, j: usize, x: f64) -> f64 {
        let shrink = self.beta * self.lambda;
        match j + 1 == self.design.ncols() {
            true => x,
            false if self.sparse => x - x.clamp(-shrink, shrink),
            false => x / (1.0 + 2.0 * shrink),
        }
    }
}

impl State {
    pub(super) fn new(iteration: &Iteration<'_>) -> Self {
        let (rows, size) = iteration.design.shape();
        let live_columns = (0..size)
            .map(|j| !iteration.sparse || j + 1 == size)
            .collect();
        Self {
            w: vec![0.0; size],
            v: vec![0.0; rows],
            pull: vec![0.0; size],
            live_columns,
            live_rows: vec![true; rows],
        }
    }

    /// Runs one window of at most `limit` iterations, and returns its length, or 0 if it is stopped.
    pub(super) fn advance(&mut self, iteration: &Iteration<'_>, limit: usize) -> usize {
        let length = limit.min(WINDOW);
        while !self.attempt(iteration, length) {
            if iteration.observer.stop().is_some() {
                return 0;
            }
        }
        length
    }

    /// Runs a window and keeps it, or else widens the live sets and returns false. A stop drops it too.
    fn attempt(&mut self, iteration: &Iteration<'_>, length: usize) -> bool {
        let (columns, rows) = (indices(&self.live_columns), indices(&self.live_rows));
        let mut w: Vec<f64> = columns.iter().map(|&j| self.w[j]).collect();
        let mut pull: Vec<f64> = columns.iter().map(|&j| self.pull[j]).collect();
        // One step on w, which returns 2w⁺ − w.
        let mut primal_step = |pull: &[f64]| -> Vec<f64> {
            let step = |((w, &j), pull): ((&mut f64, &usize), &f64)| {
                let next = iteration.prox(j, *w - iteration.beta * pull);
                2.0 * next - std::mem::replace(w, next)
            };
            w.iter_mut().zip(&columns).zip(pull).map(step).collect()
        };
        let mut v = self.v.clone();
        let (mut sound, mut near_rows) = (true, self.live_rows.clone());
        // Aᵀv at every column after each iteration.
        let pulls = match iteration.side {
            DualSide::Square { normal, moments } => {
                let Some(block) =
                    dense::select_until(normal.as_ref(), &columns, &columns, iteration.observer)
                else {
                    return false;
                };
                let keep = 1.0 / (1.0 + iteration.rho);
                let mut filtered = Mat::zeros(columns.len(), length);
                let mix = |t: usize, j: usize, product: f64| {
                    let kept = keep.powi(t as i32 + 1);
                    kept * self.pull[j] + product - (1.0 - kept) * moments[(j, 0)]
                };
                for t in 0..length {
                    if iteration.observer.stop().is_some() {
                        return false;
                    }
                    for (slot, x) in primal_step(&pull).into_iter().enumerate() {
                        filtered[(slot, t)] = keep
                            * (iteration.rho * x
                                + if t > 0 { filtered[(slot, t - 1)] } else { 0.0 });
                    }
                    let product = dense::transposed_times(block.as_ref(), filtered.subcols(t, 1));
                    pull.iter_mut()
                        .enumerate()
                        .for_each(|(slot, pull)| *pull = mix(t, columns[slot], product[(slot, 0)]));
                }
                let products = dense::columns_times(normal.as_ref(), &columns, filtered.as_ref());
                Mat::from_fn(products.nrows(), length, |j, t| mix(t, j, products[(j, t)]))
            }
            DualSide::Hinge { transposed, costs } => {
                let Some(block) =
                    dense::select_until(iteration.design, &rows, &columns, iteration.observer)
                else {
                    return false;
                };
                let (mut extrapolated, mut drift) = (
                    Mat::zeros(columns.len(), length),
                    Mat::zeros(rows.len(), length),
                );
                for t in 0..length {
                    if iteration.observer.stop().is_some() {
                        return false;
                    }
                    extrapolated
                        .subcols_mut(t, 1)
                        .copy_from(column(&primal_step(&pull)));
                    let scores = dense::times(block.as_ref(), extrapolated.subcols(t, 1));
                    for (slot, &i) in rows.iter().enumerate() {
                        v[i] = (v[i] + iteration.rho * (scores[(slot, 0)] - margin(&costs[i])))
                            .clamp(-costs[i].below, costs[i].above);
                        drift[(slot, t)] = v[i] - self.v[i];
                    }
                    let product = dense::transposed_times(block.as_ref(), drift.subcols(t, 1));
                    pull.iter_mut().enumerate().for_each(|(slot, pull)| {
                        *pull = self.pull[columns[slot]] + product[(slot, 0)]
                    });
                }
                let scores =
                    dense::columns_times(iteration.design, &columns, extrapolated.as_ref());
                for (i, cost) in costs.iter().enumerate() {
                    // How hard the scores press v against the limit where it stands.
                    let side = f64::from(v[i] >= cost.above) - f64::from(v[i] <= -cost.below);
                    let pressure = scores
                        .row(i)
                        .iter()
                        .map(|t| side * (t - margin(cost)))
                        .fold(f64::INFINITY, f64::min);
                    near_rows[i] = pressure < NEAR && cost.below + cost.above > 0.0;
                    sound &= self.live_rows[i] || !near_rows[i] || pressure >= 0.0;
                }
                if iteration.observer.stop().is_some() {
                    return false;
                }
                let products = dense::columns_times(transposed.as_ref(), &rows, drift.as_ref());
                Mat::from_fn(products.nrows(), length, |j, t| {
                    self.pull[j] + products[(j, t)]
                })
            }
        };
        let mut highest: Vec<f64> = self.pull.iter().map(|pull| pull.abs()).collect();
        for t in 0..length {
            highest
                .iter_mut()
                .zip(pulls.col_as_slice(t))
                .for_each(|(top, pull)| *top = top.max(pull.abs()));
        }
        sound &= highest
            .iter()
            .zip(&self.live_columns)
            .all(|(&top, &live)| live || top <= iteration.lambda);
        if sound {
            columns.iter().zip(w).for_each(|(&j, w)| self.w[j] = w);
            (self.v, self.pull) = (v, pulls.col_as_slice(length - 1).to_vec());
        }
        let size = self.w.len();
        for (j, live) in self.live_columns.iter_mut().enumerate() {
            let always = !iteration.sparse || j + 1 == size;
            *live = always
                || (*live && !sound)
                || self.w[j] != 0.0
                || highest[j] > (1.0 - 0.1 * NEAR) * iteration.lambda;
        }
        self.live_rows
            .iter_mut()
            .zip(near_rows)
            .for_each(|(live, near)| *live = near || (*live && !sound));
        sound
    }
}
