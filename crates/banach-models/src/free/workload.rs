//! How much work a descent gets.

use super::descent::Schedule;
use super::draft::Draft;
use super::single::TILE;
use crate::validation::Samples;

/// Past this cost, which takes seconds, a descent is cut to as few as `FEWEST_PASSES`.
const LONG: f64 = 1e11;
const FEWEST_PASSES: f64 = 12.0;

/// The work of one descent. It follows from the problem's size alone, and never from a clock or the
/// number of threads, so that a seed always gives the same model.
pub(super) struct Workload {
    rows: usize,
    /// A row's passes forward and back, in multiply-adds of a GEMM or their equal in time.
    row_cost: f64,
    /// The update of every parameter, in the same units.
    step_cost: f64,
    /// The rows that mini-batch descent visits, counting repeats.
    visits: f64,
    effort: f64,
    perturbation: f32,
}

impl Workload {
    /// The work of a descent on this many rows. An ordinary one has an `effort` of 1.
    pub fn new(
        draft: &Draft,
        (samples, rows): (&Samples<'_>, usize),
        effort: f64,
        perturbation: f32,
    ) -> Self {
        /// The exponential and its bookkeeping cost as much as this many features.
        const OVERHEAD: f64 = 100.0;
        /// A stored entry of a sparse row costs as much as this many dense features.
        const SPARSE_ENTRY: f64 = 50.0;
        const MOST_PASSES: f64 = 500.0;
        let (terms, count) = (draft.terms().max(1) as f64, rows as f64);
        let features = if draft.frame.sparse {
            SPARSE_ENTRY * samples.rows().values().len() as f64 / samples.len() as f64
        } else {
            draft.coordinates() as f64 * if draft.layout.is_plain() { 1.0 } else { 2.0 }
        };
        let lookups = draft.layout.signals.len() * draft.outputs() + draft.layout.features.len();
        let row_cost =
            terms * (features + draft.outputs() as f64 + OVERHEAD) + 100.0 * lookups as f64;
        // The error of a stochastic descent and that of the sample then fall together.
        let wanted = if draft.layout.is_plain() {
            1e5 + 400.0 * (count * terms).sqrt()
        } else {
            50000.0 + 700.0 * (count * terms.max(8.0)).sqrt()
        };
        // A perturbed row goes forward and back twice.
        let visit_cost = row_cost * if perturbation > 0.0 { 2.0 } else { 1.0 };
        let affordable = (LONG / visit_cost).max(FEWEST_PASSES * count);
        Self {
            rows,
            row_cost,
            effort,
            perturbation,
            step_cost: 60.0 * draft.parameters.values.len() as f64,
            visits: effort * wanted.min(affordable).min(MOST_PASSES * count),
        }
    }

    /// The mini-batch descent. With `alone`, nothing else is running on the other threads.
    pub fn schedule(&self, alone: bool, seed: u64) -> Schedule {
        /// Past this many steps, larger batches help more than further steps.
        const STEPS: f64 = 4000.0;
        const FEWEST_STEPS: usize = 200;
        const MOST_SHARDS: usize = 16;
        /// Less work than this is not worth handing to another thread.
        const SHARD_COST: f64 = 1e6;
        let least_shard = (SHARD_COST.max(2.0 * self.step_cost) / self.row_cost).max(TILE as f64);
        let mut batch = (self.visits / STEPS).max(self.step_cost / self.row_cost);
        // A power of two divides evenly among the usual numbers of threads.
        let mut shards = 1;
        while alone && shards < MOST_SHARDS && batch >= 1.1 * shards as f64 * least_shard {
            shards *= 2;
        }
        batch /= shards as f64;
        let tiles = (batch / TILE as f64).round().max(1.0) as usize;
        let shard_rows = (tiles * TILE).min(self.rows);
        Schedule {
            steps: (self.visits as usize / (shards * shard_rows)).max(FEWEST_STEPS),
            leg: (0, 1),
            rows: self.rows,
            shards,
            shard_rows,
            perturbation: self.perturbation,
            seed,
        }
    }

    /// The full-batch evaluations that follow: none where too few could be afforded to help.
    pub fn evaluations(&self) -> usize {
        /// A descent whose mini-batches cost more than this gets no more work.
        const DEAR: f64 = 1.5e10;
        const MOST_EVALUATIONS: f64 = 300.0;
        let affordable =
            (4.0 * self.visits).min(self.effort.max(1.0) * DEAR / self.row_cost) / self.rows as f64;
        match affordable as usize {
            ..100 => 0,
            evaluations => evaluations.min((self.effort.min(1.0) * MOST_EVALUATIONS) as usize),
        }
    }
}
