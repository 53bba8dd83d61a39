//! Mini-batch descent on all blocks together. The rate warms up, and then falls linearly to 0 over a
//! number of steps that is fixed in advance.

use banach_optim::Observer;
use rayon::prelude::*;

use super::adam::{Adam, Rates};
use super::batches::Dealer;
use super::draft::Draft;
use super::judge::Judge;
use super::lifted::{Lifted, Sums};
use super::objective::Objective;
use super::single::TILE;
use super::tile::Tile;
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
    /// A batch is this many shards, which run on any threads.
    pub shards: usize,
    /// The rows of a shard.
    pub shard_rows: usize,
    /// How far each row is moved towards a higher loss.
    pub perturbation: f32,
    pub seed: u64,
}

/// A part of each batch, with its room.
#[derive(Default)]
struct Shard {
    /// The positions that were dealt, and those at which the loss proved flat.
    hand: Vec<usize>,
    flat: Vec<usize>,
    tile: Tile,
    sums: Sums,
}

impl Shard {
    /// Sums the gradient of its rows.
    fn learn(
        &mut self,
        (draft, lifted): (&Draft, &Lifted),
        (samples, rows): (&Samples<'_>, &[usize]),
        judge: Judge<'_>,
        perturbation: f32,
    ) {
        let (tile, sums, mut own) = (&mut self.tile, &mut self.sums, [0; TILE]);
        sums.reset(draft);
        for hand in self.hand.chunks(TILE) {
            (own.iter_mut().zip(hand)).for_each(|(row, &position)| *row = rows[position]);
            tile.load(draft, samples, &own[..hand.len()]);
            tile.learn((draft, lifted), samples, judge, perturbation, sums);
            self.flat.extend(tile.flat_rows().map(|slot| hand[slot]));
        }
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
    let mut dealer = Dealer::new(rows.len(), schedule.seed);
    let (mut lifted, mut adam, mut rates) = (Lifted::new(draft), Adam::default(), Rates::default());
    let mut shards = Vec::from_iter((0..schedule.shards).map(|_| Shard::default()));
    let factor = schedule.rows as f32 / (schedule.shards * schedule.shard_rows) as f32;
    // On a thread of the pool, each of the many short steps starts without waking another.
    rayon::scope(|_| {
        for step in (0..schedule.steps).take_while(|_| observer.stop().is_none()) {
            for shard in &mut shards {
                shard.flat.drain(..).for_each(|row| dealer.rest(row));
                dealer.deal(schedule.shard_rows, &mut shard.hand);
            }
            shards.par_iter_mut().with_max_len(1).for_each(|shard| {
                shard.learn(
                    (draft, &lifted),
                    (samples, rows),
                    judge,
                    schedule.perturbation,
                )
            });
            let [first, others @ ..] = &mut shards[..] else {
                return;
            };
            others.iter().for_each(|shard| first.sums.add(&shard.sums));
            let gradient = first.sums.unlift(draft, &lifted, factor);
            objective.add_priors(draft, gradient);
            objective.rates(draft, &lifted, &mut rates);
            let (leg, legs) = schedule.leg;
            let done = (leg as f32 + step as f32 / schedule.steps as f32) / legs as f32;
            let pace = (1.0 - done) * (done / WARM_UP).min(1.0);
            adam.step(&mut draft.parameters.values, &gradient.values, &rates, pace);
            lifted.update(draft);
        }
    });
}
