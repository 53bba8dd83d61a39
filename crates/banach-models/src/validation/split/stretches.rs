//! Cuts rows into stretches, at the places where they change most.

use super::evenly;
use super::neighbours::{Motion, Neighbours, difference};
use crate::table::value_at;

/// The most columns that place the cuts.
const MOST_COLUMNS: usize = 8;
/// The shortest stretch has at least this share of the rows, and need not have more than that.
const SHORTEST: (usize, usize) = (60, 12);
/// Rows have forgotten each other once they differ by this share of what distant rows do.
const FORGOTTEN: f64 = 0.8;
/// A change under this share of those cut at so far is no boundary, but noise within a run.
const SLIGHT: f64 = 0.35;

impl Neighbours<'_> {
    /// A key for each row's stretch, by row.
    pub fn stretches(&self) -> Vec<u64> {
        let alike = self.alike();
        let columns = evenly(
            if alike.is_empty() {
                &self.motions
            } else {
                &alike
            },
            MOST_COLUMNS,
        );
        let (count, memory) = (self.rows.len(), self.memory(&columns));
        // Classes are cut apart, so that each is in every fold, unless they alternate within a run.
        let label = |&row: &usize| self.samples.label(row);
        let runs = self.in_file.chunk_by(|a, b| label(a) == label(b)).count();
        let by_class = self.segments.len() > 1
            && (runs <= 3 * self.segments.len() || runs * memory <= 2 * count);
        let parts = match by_class {
            true => Vec::from_iter(self.segments.iter().map(|own| &self.rows[own.clone()])),
            false => vec![&self.in_file[..]],
        };
        let mut keys = vec![0; self.samples.len()];
        for rows in parts {
            let shortest = memory.clamp(count / SHORTEST.0, count / SHORTEST.1);
            let shortest = shortest.min(rows.len() / 4).max(1);
            let window = (memory / 4).min(shortest / 2).max(1);
            let changes = self.changes(rows, &columns, window);
            let cuts = cuts(&changes, window, shortest, if by_class { 1 } else { 3 });
            for ends in cuts.windows(2) {
                let stretch = &rows[ends[0]..ends[1]];
                stretch
                    .iter()
                    .for_each(|&row| keys[row] = stretch[0] as u64);
            }
        }
        keys
    }

    fn value(&self, row: usize, motion: &Motion) -> f64 {
        value_at(self.samples.rows().row(row), motion.column) / motion.far
    }

    /// The lag at which rows are nearly as different as distant ones.
    fn memory(&self, columns: &[Motion]) -> usize {
        let is_forgotten = |lag: usize| {
            let places = evenly(&Vec::from_iter(lag..self.rows.len()), 500);
            let apart = |at: usize, own| {
                difference(
                    self.value(self.rows[at - lag], own),
                    self.value(self.rows[at], own),
                )
            };
            let all = places
                .iter()
                .flat_map(|&at| columns.iter().map(move |own| apart(at, own)));
            all.sum::<f64>() >= FORGOTTEN * (places.len() * columns.len()) as f64
        };
        let mut lag = 1;
        while 4 * lag < self.rows.len() && !is_forgotten(lag) {
            lag *= 2;
        }
        lag
    }

    /// For each place, how far the mean of the `window` rows from it lies from that of those before.
    fn changes(&self, rows: &[usize], columns: &[Motion], window: usize) -> Vec<f64> {
        let mut changes = vec![0.0; rows.len()];
        for motion in columns {
            let (mut sums, mut last) = (vec![0.0], 0.0);
            for (at, &row) in rows.iter().enumerate() {
                last = Some(self.value(row, motion))
                    .filter(|x| x.is_finite())
                    .unwrap_or(last);
                sums.push(sums[at] + last);
            }
            for at in window..(rows.len() + 1).saturating_sub(window) {
                changes[at] += (sums[at + window] - 2.0 * sums[at] + sums[at - window]).abs();
            }
        }
        changes
    }
}

/// Both ends and the highest peaks between them, in order, at least `shortest` apart.
fn cuts(changes: &[f64], window: usize, shortest: usize, fewest: usize) -> Vec<usize> {
    let count = changes.len();
    let highest = |places: &[usize]| {
        let places = places.iter().copied();
        places.max_by(|&a, &b| changes[a].total_cmp(&changes[b]))
    };
    // The best place of each window is a peak if it beats those of the windows beside it.
    let tops = Vec::from_iter(Vec::from_iter(0..count).chunks(window).filter_map(highest));
    let is_peak = |near: &&[usize]| {
        let beats =
            |other: usize| other.abs_diff(near[1]) >= window || changes[near[1]] >= changes[other];
        beats(near[0]) && beats(near[2])
    };
    let mut peaks = Vec::from_iter(tops.windows(3).filter(is_peak).map(|near| near[1]));
    peaks.sort_by(|&a, &b| changes[b].total_cmp(&changes[a]));
    let (mut cuts, mut heights) = (vec![0, count], Vec::new());
    for peak in peaks {
        let next = cuts.partition_point(|&cut| cut < peak);
        let (before, after) = (cuts[next - 1], cuts[next]);
        let typical = heights.get(heights.len() / 2).copied().unwrap_or(0.0);
        let is_needed = heights.len() < fewest || (fewest > 1 && 2 * (after - before) > count);
        let has_room = (peak - before).min(after - peak) >= shortest;
        if has_room && (is_needed || changes[peak] >= SLIGHT * typical) {
            cuts.insert(next, peak);
            heights.push(changes[peak]);
        }
    }
    if heights.is_empty() && count > 1 {
        cuts.insert(1, count / 2);
    }
    cuts
}
