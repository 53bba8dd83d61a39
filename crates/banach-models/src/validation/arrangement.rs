//! Which rows stay together, or in order, when some are held out.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::model::{Reason, Split};

/// How rows are held out, and why.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Arrangement {
    pub split: Split,
    pub reason: Reason,
    /// Rows with one key are never parted. In a split by time, keys rise with it.
    pub keys: Option<Vec<u64>>,
    /// Groups that are to share the time at which each began, once all their rows are in one place.
    pub together: Option<Vec<u64>>,
}

impl Arrangement {
    pub fn new(split: Split, reason: Reason, keys: Option<Vec<u64>>) -> Self {
        Self {
            split,
            reason,
            keys,
            together: None,
        }
    }

    /// The keys of these times. A gap counts as the earliest, so that it is only trained on.
    pub fn keys_of_times(times: impl Iterator<Item = f64>) -> Vec<u64> {
        let key = |time: f64| match (time + 0.0).to_bits() {
            _ if time.is_nan() => 0,
            bits if time < 0.0 => !bits,
            bits => bits | 1 << 63,
        };
        times.map(key).collect()
    }

    /// Settles a split by time of so many rows. With no times, they are in order.
    pub(super) fn settle_times(&mut self, rows: usize) {
        let times = self.keys.get_or_insert_with(|| (0..rows as u64).collect());
        let (groups, mut firsts) = (self.together.take().unwrap_or_default(), HashMap::new());
        for (group, &time) in groups.iter().zip(&*times) {
            let first = firsts.entry(group).or_insert(time);
            *first = time.min(*first);
        }
        (times.iter_mut().zip(&groups)).for_each(|(time, group)| *time = firsts[group]);
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        let select = |all: &Vec<u64>| rows.iter().map(|&row| all[row]).collect();
        Self {
            keys: self.keys.as_ref().map(select),
            together: self.together.as_ref().map(select),
            ..*self
        }
    }

    /// That of several parts in turn, which one plan has arranged alike.
    pub(super) fn joined(parts: &[&Self]) -> Option<Self> {
        let join = |of: fn(&Self) -> Option<&[u64]>| {
            Option::<Vec<_>>::from_iter(parts.iter().map(|part| of(part))).map(|all| all.concat())
        };
        Some(Self {
            keys: join(|part| part.keys.as_deref()),
            together: join(|part| part.together.as_deref()),
            ..**parts.first()?
        })
    }
}
