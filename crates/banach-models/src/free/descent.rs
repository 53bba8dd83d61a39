//! Mini-batch descent on all blocks together. The rate warms up, and then falls linearly to 0 over a
//! number of steps that is fixed in advance.

use std::sync::{Mutex, PoisonError, RwLock};

use banach_optim::Observer;

use super::adam::{Adam, Rates};
use super::batches::Dealer;
use super::draft::Draft;
use super::judge::Judge;
use super::lifted::{Lifted, Sums};
use super::objective::Objective;
use super::relay::Relay;
use super::tile::{TILE, Tile};
use crate::validation::Samples;

/// The share of the steps over which the rates rise from 0.
const WARM_UP: f32 = 1.0 / 30.0;

/// How long a descent runs, and how it disturbs the rows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    pub steps: usize,
    /// Which of how many such runs of steps these are, over all of which the rate falls.
    pub leg: (usize, usize),
    /// The rows that a batch stands for.
    pub rows: usize,
    /// A batch is this many shards, a power of two, which run on any threads.
    pub shards: usize,
    /// The rows of a shard.
    pub shard_rows: usize,
    /// How far each row is moved towards a higher loss.
    pub perturbation: f32,
    pub seed: u64,
}

/// The model on its way down.
struct Walker<'a> {
    draft: &'a mut Draft,
    lifted: Lifted,
    adam: Adam,
    rates: Rates,
}

impl Walker<'_> {
    /// One step, when this share of them is `done`. The sums times `factor` stand for all rows.
    fn step(&mut self, objective: &Objective, sums: &mut Sums, factor: f32, done: f32) {
        let gradient = sums.unlift(self.draft, &self.lifted, factor);
        objective.add_priors(self.draft, gradient);
        objective.rates(self.draft, &self.lifted, &mut self.rates);
        let pace = (1.0 - done) * (done / WARM_UP).min(1.0);
        self.adam.step(
            &mut self.draft.parameters.values,
            &gradient.values,
            &self.rates,
            pace,
        );
        self.lifted.update(self.draft);
    }
}

/// Lowers the objective on these rows of the samples, until the schedule ends or the observer says.
pub(super) fn descend(
    draft: &mut Draft,
    (samples, rows): (&Samples<'_>, &[usize]),
    (judge, objective): (Judge<'_>, &Objective),
    schedule: &Schedule,
    observer: &dyn Observer,
) {
    if observer.stop().is_some() {
        return;
    }
    let (form, relay) = (draft.select([]), Relay::new(schedule.shards));
    let dealer = Mutex::new(Dealer::new(rows.len(), schedule.shards, schedule.seed));
    let walker = RwLock::new(Walker {
        lifted: Lifted::new(draft),
        draft,
        adam: Adam::default(),
        rates: Rates::default(),
    });
    let factor = schedule.rows as f32 / (schedule.shards * schedule.shard_rows) as f32;
    relay.run(|| {
        let (mut tile, mut hand) = (Tile::default(), vec![0; schedule.shard_rows]);
        loop {
            let (step, shard) =
                (dealer.lock().unwrap_or_else(PoisonError::into_inner)).deal(&mut hand);
            hand.iter_mut().for_each(|row| *row = rows[*row]);
            // Rows do not depend on the model, so the first are loaded while the last step ends.
            tile.load(&form, samples, &hand[..TILE.min(hand.len())]);
            if !relay.await_step(step) {
                return;
            }
            {
                let walker = walker.read().unwrap_or_else(PoisonError::into_inner);
                let mut sums = relay.sums(shard);
                sums.reset(walker.draft);
                for (index, rows) in hand.chunks(TILE).enumerate() {
                    if index > 0 {
                        tile.load(&form, samples, rows);
                    }
                    tile.learn(
                        (walker.draft, &walker.lifted),
                        samples,
                        judge,
                        schedule.perturbation,
                        &mut sums,
                    );
                }
            }
            let Some(mut total) = relay.hand_in(shard) else {
                continue;
            };
            let mut walker = walker.write().unwrap_or_else(PoisonError::into_inner);
            walker.step(
                objective,
                &mut total,
                factor,
                (schedule.leg.0 as f32 + step as f32 / schedule.steps as f32)
                    / schedule.leg.1 as f32,
            );
            drop((walker, total));
            if step + 1 >= schedule.steps || observer.stop().is_some() {
                return;
            }
            relay.pass_on(step);
        }
    });
}
