//! Random samples of rows that are held in chunks.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

/// Each row has a fixed random place on a circle of length 1, and a draw takes those on one arc.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Draw {
    start: f64,
    pub chance: f64,
}

impl Draw {
    /// Each row with this chance.
    pub fn of(chance: f64) -> Self {
        let chance = chance.min(1.0);
        Self { start: 0.0, chance }
    }

    /// The arc of the same length that follows, which has other rows until the circle is closed.
    pub fn next(self) -> Self {
        let start = (self.start + self.chance).fract();
        Self { start, ..self }
    }

    /// Those drawn of a chunk's rows. A chunk that is asked again draws the same.
    pub fn rows(self, rows: usize, seed: u64, chunk: usize) -> Vec<usize> {
        let mut rng =
            Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(!chunk as u64).u64(..));
        let is_drawn = |_: &usize| {
            let past = rng.f64() - self.start;
            past + f64::from(past < 0.0) < self.chance
        };
        (0..rows).filter(is_drawn).collect()
    }
}
