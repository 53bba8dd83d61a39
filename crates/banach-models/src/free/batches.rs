//! The random rows of a descent's batches.

use fastrand::Rng;

/// The passes that a row with no slope sits out, and those if it still has none on its return.
const RESTS: [u8; 2] = [2, 7];

/// Endless passes over the rows. Each visits `position`, `position` + `stride`, … modulo their
/// count, which needs no memory.
///
/// Most rows soon lie safely past their margin, where they add nothing to the gradient. Such a row
/// rests for a few passes, as under shrinking in an SVM's solver (Joachims, 1999).
pub(super) struct Dealer {
    rng: Rng,
    count: usize,
    position: usize,
    stride: usize,
    left: usize,
    /// Each row's countdown, which reaches 1 on its return. It is empty until a row rests.
    countdowns: Vec<u8>,
}

impl Dealer {
    pub fn new(count: usize, seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed).fork(),
            count,
            position: 0,
            stride: 0,
            left: 0,
            countdowns: Vec::new(),
        }
    }

    /// The positions of the next `count` rows, less those that are resting.
    pub fn deal(&mut self, count: usize, hand: &mut Vec<usize>) {
        hand.clear();
        hand.extend((0..count).map(|_| self.advance()));
        if !self.countdowns.is_empty() {
            hand.retain(|&position| {
                let countdown = &mut self.countdowns[position];
                *countdown = countdown.saturating_sub(1);
                *countdown <= 1
            });
        }
    }

    /// Rests a row that was just dealt.
    pub fn rest(&mut self, position: usize) {
        self.countdowns.resize(self.count, 0);
        let countdown = &mut self.countdowns[position];
        *countdown = 2 + RESTS[usize::from(*countdown == 1)];
    }

    fn advance(&mut self) -> usize {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_deals_each_row_once_but_for_those_at_rest() {
        let (mut dealer, mut hand, mut visits) = (Dealer::new(12, 0), Vec::new(), Vec::new());
        for pass in 0..20 {
            dealer.deal(12, &mut hand);
            hand.sort_unstable();
            // Row 0 has a slope only in pass 11.
            if hand[0] == 0 {
                visits.push(pass);
                hand.remove(0);
                if pass != 11 {
                    dealer.rest(0);
                }
            }
            assert_eq!(hand, Vec::from_iter(1..12));
        }
        assert_eq!(visits, [0, 3, 11, 12, 15]);
    }
}
