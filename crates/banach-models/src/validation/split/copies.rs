//! Rows that repeat others in every input and target, more often than chance explains.

use std::collections::HashMap;

use super::{Samples, evenly};

/// The cells from which the frequencies of values are estimated.
const SAMPLE_CELLS: usize = 200_000;
/// Equal rows are copies if chance would give under this share of them.
const CHANCE: f64 = 0.05;
/// Rows that come this often on average are the levels of something, which new rows will have too.
const MOST_REPEATS: usize = 20;
/// So are fewer different rows than this.
const FEWEST_DIFFERENT: usize = 10;

/// Visits a row's targets and those of its inputs that are not zero, each with its place.
fn for_each_cell(samples: &Samples<'_>, row: usize, mut visit: impl FnMut(usize, u64)) {
    samples.rows().row(row).for_each(|column, value| {
        if value != 0.0 {
            visit(column, value.to_bits());
        }
    });
    let (inputs, outputs) = (samples.rows().features(), samples.outputs());
    match samples.classes() {
        Some(_) => visit(inputs, samples.label(row) as u64),
        None => (0..outputs).for_each(|output| {
            visit(
                inputs + output,
                samples.targets()[row * outputs + output].to_bits(),
            );
        }),
    }
}

/// A hash of each row. Should two collide, two rows share a fold that need not.
fn fingerprints(samples: &Samples<'_>) -> Vec<u64> {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let fingerprint = |row| {
        let mut sum = 0_u64;
        for_each_cell(samples, row, |place, bits| {
            let mixed =
                (bits ^ bits >> 32 ^ (place as u64 + 1).wrapping_mul(ODD)).wrapping_mul(ODD);
            sum = sum.wrapping_add((mixed ^ mixed >> 29).wrapping_mul(ODD) ^ mixed >> 32);
        });
        sum
    };
    (0..samples.len()).map(fingerprint).collect()
}

/// How often each value comes in each column.
struct Frequencies {
    counts: HashMap<(usize, u64), usize>,
    sampled: usize,
    rows: usize,
}

impl Frequencies {
    fn new(samples: &Samples<'_>) -> Self {
        let (rows, mut counts) = (samples.len(), HashMap::new());
        let most = SAMPLE_CELLS * rows / samples.rows().values().len().max(1);
        let sample = evenly(&Vec::from_iter(0..rows), most.max(100));
        for &row in &sample {
            for_each_cell(samples, row, |place, bits| {
                *counts.entry((place, bits)).or_default() += 1
            });
        }
        Self {
            counts,
            sampled: sample.len(),
            rows,
        }
    }

    /// Whether independent columns would rarely give as many as `equal` rows like this one.
    fn is_beyond_chance(&self, samples: &Samples<'_>, row: usize, equal: usize) -> bool {
        let (mut expected, least) = (self.rows as f64, equal as f64 / self.rows as f64);
        let bound = CHANCE * equal as f64;
        for_each_cell(samples, row, |place, bits| {
            if expected >= bound {
                let count = self.counts.get(&(place, bits)).copied().unwrap_or(0);
                expected *= (count as f64 / self.sampled as f64).max(least);
            }
        });
        expected < bound
    }
}

/// For each fingerprint, its first row and its number of rows.
fn tally(fingerprints: &[u64]) -> HashMap<u64, (usize, usize)> {
    let mut tally = HashMap::with_capacity(fingerprints.len());
    for (row, &fingerprint) in fingerprints.iter().enumerate() {
        tally.entry(fingerprint).or_insert((row, 0)).1 += 1;
    }
    tally
}

fn are_levels(rows: usize, different: usize) -> bool {
    different < FEWEST_DIFFERENT.max(rows / MOST_REPEATS)
}

/// For each row the first that it is a copy of, or itself. `None` if there are no copies.
pub(super) fn originals(samples: &Samples<'_>) -> Option<Vec<usize>> {
    let fingerprints = fingerprints(samples);
    let tally = tally(&fingerprints);
    if tally.len() == samples.len() || are_levels(samples.len(), tally.len()) {
        return None;
    }
    let frequencies = Frequencies::new(samples);
    let original = |(row, fingerprint)| match tally[fingerprint] {
        (first, equal) if first < row && frequencies.is_beyond_chance(samples, row, equal) => first,
        _ => row,
    };
    let originals = Vec::from_iter(fingerprints.iter().enumerate().map(original));
    let any = originals
        .iter()
        .enumerate()
        .any(|(row, &first)| first < row);
    any.then_some(originals)
}

/// Whether each of the `other` rows is a copy of a training row, and the share of the training rows
/// that equal another. Those may be a part of so many `rows`.
pub(crate) fn copied_from(
    train: &Samples<'_>,
    rows: usize,
    other: &Samples<'_>,
) -> (Vec<bool>, f64) {
    let (ours, theirs) = (fingerprints(train), fingerprints(other));
    let tally = tally(&ours);
    let repeated = ours.iter().filter(|own| tally[own].1 > 1).count() as f64 / ours.len() as f64;
    if ours == theirs || are_levels(train.len(), tally.len()) {
        return (vec![ours == theirs; other.len()], repeated);
    }
    let frequencies = Frequencies {
        rows,
        ..Frequencies::new(train)
    };
    let is_copy = |(row, fingerprint)| {
        let found = tally.get(fingerprint);
        found.is_some_and(|&(_, equal)| frequencies.is_beyond_chance(other, row, equal))
    };
    (theirs.iter().enumerate().map(is_copy).collect(), repeated)
}
