//! The random rows of a descent's batches.

use fastrand::Rng;

/// Deals out the shards of each batch in turn. Each shard makes its own endless passes over the rows.
pub(super) struct Dealer {
    passes: Vec<Pass>,
    rows: usize,
    dealt: usize,
}

/// A pass visits `position`, `position` + `stride`, … modulo the count, which needs no memory.
struct Pass {
    rng: Rng,
    position: usize,
    stride: usize,
    left: usize,
}

impl Dealer {
    pub fn new(rows: usize, shards: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let pass = |_| Pass {
            rng: rng.fork(),
            position: 0,
            stride: 0,
            left: 0,
        };
        Self {
            passes: (0..shards).map(pass).collect(),
            rows,
            dealt: 0,
        }
    }

    /// Fills `hand` with positions among the rows, and returns the step and the shard they are for.
    pub fn deal(&mut self, hand: &mut [usize]) -> (usize, usize) {
        let (step, shard) = (
            self.dealt / self.passes.len(),
            self.dealt % self.passes.len(),
        );
        self.dealt += 1;
        hand.fill_with(|| self.passes[shard].next(self.rows));
        (step, shard)
    }
}

impl Pass {
    fn next(&mut self, count: usize) -> usize {
        if self.left == 0 {
            (self.position, self.left) = (self.rng.usize(..count), count);
            self.stride = coprime(count, &mut self.rng);
        }
        self.left -= 1;
        self.position += self.stride;
        if self.position >= count {
            self.position -= count;
        }
        self.position
    }
}

fn coprime(count: usize, rng: &mut Rng) -> usize {
    loop {
        let stride = rng.usize(1..=count);
        let (mut a, mut b) = (count, stride);
        while b > 0 {
            (a, b) = (b, a % b);
        }
        if a == 1 {
            return stride;
        }
    }
}
