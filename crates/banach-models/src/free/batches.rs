//! The random rows of a descent's batches.

use fastrand::Rng;

/// Endless passes over the rows. Each visits `position`, `position` + `stride`, … modulo their
/// count, which needs no memory.
pub(super) struct Dealer {
    rng: Rng,
    count: usize,
    position: usize,
    stride: usize,
    left: usize,
}

impl Dealer {
    pub fn new(count: usize, seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed).fork(),
            count,
            position: 0,
            stride: 0,
            left: 0,
        }
    }

    /// The position of the next row.
    pub fn deal(&mut self) -> usize {
        if self.left == 0 {
            (self.position, self.left) = (self.rng.usize(..self.count), self.count);
            self.stride = coprime(self.count, &mut self.rng);
        }
        self.left -= 1;
        self.position += self.stride;
        if self.position >= self.count {
            self.position -= self.count;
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
