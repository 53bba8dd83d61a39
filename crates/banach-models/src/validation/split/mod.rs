//! Which rows may be held out from which, as the rows themselves show. `docs/validation.md` has the rules.

mod copies;
mod near_copies;
mod neighbours;
mod stretches;

use banach_kernels::Rows;

pub(crate) use copies::copied_from;

use super::{Arrangement, Samples};
use crate::model::{Reason, Split};
use neighbours::{Neighbours, Order};

impl Samples<'_> {
    /// Settles from the rows whatever the columns' roles and the user have left open.
    pub(crate) fn arranged(mut self) -> Self {
        let Arrangement { split, reason, .. } = self.arrangement;
        let all = || Vec::from_iter(0..self.len());
        match (split, reason) {
            (Split::Time, _) => {
                let rows = self.len();
                self.arrangement.settle_times(rows);
            }
            _ if self.arrangement.keys.is_some() => {}
            (Split::Blocks, _) => {
                self.arrangement.keys = Some(Neighbours::new(&self, all()).stretches());
            }
            (_, Reason::Independent) => (self.arrangement, self.cautious) = discover(&self),
            _ => {}
        }
        self
    }
}

/// The arrangement that choices are made on, and a more cautious one if the rows leave a doubt.
fn discover(samples: &Samples<'_>) -> (Arrangement, Option<Arrangement>) {
    let originals = copies::originals(samples);
    let original = |row: usize| originals.as_ref().map_or(row, |all| all[row]);
    let distinct = Vec::from_iter((0..samples.len()).filter(|&row| original(row) == row));
    let neighbours = Neighbours::new(samples, distinct.clone());
    let blocks = |reason, keys: Vec<u64>| {
        let keys = (0..samples.len()).map(|row| keys[original(row)]);
        Arrangement::new(Split::Blocks, reason, Some(keys.collect()))
    };
    let random = |reason| {
        let keys = |all: &Vec<usize>| all.iter().map(|&row| row as u64).collect();
        Arrangement::new(Split::Random, reason, originals.as_ref().map(keys))
    };
    // A plan leaves a cautious arrangement for an axis of time that is not a date.
    match (neighbours.order(), samples.cautious.clone()) {
        (Order::Runs, Some(axis)) => (
            Arrangement::new(axis.split, Reason::Ordered, axis.keys),
            None,
        ),
        (Order::Runs, None) => (blocks(Reason::Neighbours, neighbours.stretches()), None),
        (Order::Sorted | Order::Unclear, Some(axis)) => (random(Reason::Sorted), Some(axis)),
        (Order::Sorted, None) => (random(Reason::Sorted), None),
        (Order::Unclear, None) => (
            random(Reason::Sorted),
            Some(blocks(Reason::Unclear, neighbours.stretches())),
        ),
        (Order::None, _) => (
            random(
                originals
                    .as_ref()
                    .map_or(Reason::Independent, |_| Reason::Copies),
            ),
            near_copies::clusters(samples.rows(), &distinct)
                .map(|keys| blocks(Reason::NearCopies, keys)),
        ),
    }
}

/// At most `most` of the items, evenly spaced.
pub(crate) fn evenly<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let count = items.len().min(most);
    (0..count)
        .map(|at| items[at * items.len() / count])
        .collect()
}

/// At most `most` of the columns that vary in a fair share of these rows, evenly spaced.
fn lively_columns(rows: &Rows<'_>, among: &[usize], most: usize) -> Vec<usize> {
    const PROBES: usize = 64;
    let probes = evenly(among, PROBES);
    let mut stored = Vec::new();
    for &row in &probes {
        rows.row(row).for_each(|column, value| {
            if value != 0.0 && !value.is_nan() {
                stored.push((column, value));
            }
        });
    }
    stored.sort_by_key(|entry| entry.0);
    let columns = stored.chunk_by(|a, b| a.0 == b.0).filter(|own| {
        let varies = own.len() < probes.len() || own.iter().any(|entry| entry.1 != own[0].1);
        varies && 10 * own.len() >= probes.len()
    });
    evenly(&Vec::from_iter(columns.map(|own| own[0].0)), most)
}
