//! Whether neighbouring rows are more alike than distant ones, and whether sorting explains it.

use std::ops::Range;

use fastrand::Rng;

use super::{Samples, evenly, lively_columns};
use crate::table::value_at;

const FEWEST_ROWS: usize = 20;
/// The most columns and pairs of rows that are looked at.
const MOST_COLUMNS: usize = 32;
const MOST_PAIRS: usize = 1500;
/// Neighbours are alike where they differ by under this share of what distant rows do.
const ALIKE_INPUTS: f64 = 0.7;
const ALIKE_TARGETS: f64 = 0.85;
/// One input whose neighbours differ by under this share is enough to leak.
const VERY_ALIKE: f64 = 0.35;
/// In a sorted file, rows up to this far apart stand for the distant ones.
const SHORT_LAG: usize = 50;

/// What the order of the rows means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    /// Nothing, or nothing that bears on the target.
    None,
    /// A curve or a grid, sorted by its inputs.
    Sorted,
    /// Settings that are held or swept, as both an experiment and a series of subjects have.
    Unclear,
    /// Readings that wander, as in runs, logs and sliding windows.
    Runs,
}

/// How a column moves from one row to the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Motion {
    pub column: usize,
    /// The mean difference between distant rows.
    pub far: f64,
    /// That between neighbours, as a share of it, and as a share of that at a short lag.
    near: f64,
    near_locally: f64,
    /// The share of neighbours that are equal.
    ties: f64,
    /// The share of the other steps that go the commoner way, and that go the way of the last.
    one_way: f64,
    onward: f64,
    levels: usize,
}

impl Motion {
    fn is_sorted(&self) -> bool {
        self.one_way == 1.0
    }

    /// Whether it takes small steps either way, and is not swept, or held and then set anew.
    fn wanders(&self) -> bool {
        let is_held = self.ties >= 0.25 && self.near > 0.5 * (1.0 - self.ties);
        !is_held && self.one_way < 0.8 && self.onward < 0.9
    }
}

/// Rows in the file's order, but class by class if the classes come in runs: a file that is sorted
/// by class has neighbours that are alike for that reason alone.
pub(super) struct Neighbours<'a> {
    pub samples: &'a Samples<'a>,
    pub in_file: Vec<usize>,
    pub rows: Vec<usize>,
    /// The places in `rows` of each class, or of all.
    pub segments: Vec<Range<usize>>,
    pub motions: Vec<Motion>,
    target: Motion,
}

impl<'a> Neighbours<'a> {
    pub fn new(samples: &'a Samples<'a>, in_file: Vec<usize>) -> Self {
        let whole = 0..in_file.len();
        let pairs = Pairs::new(std::slice::from_ref(&whole));
        let target = match samples.classes() {
            Some(_) => pairs.motion(
                0,
                |at| samples.label(in_file[at]) as f64,
                |a, b| f64::from(a != b),
            ),
            None => pairs.motion(
                0,
                |at| samples.targets()[in_file[at] * samples.outputs()],
                difference,
            ),
        };
        let (mut rows, mut segments) = (in_file.clone(), vec![whole]);
        if samples.classes().is_some() && target.near < 0.5 {
            rows.sort_by_cached_key(|&row| samples.label(row));
            let classes = rows.chunk_by(|&a, &b| samples.label(a) == samples.label(b));
            let ends = classes.scan(0, |end, class| {
                *end += class.len();
                Some(*end - class.len()..*end)
            });
            segments = ends.collect();
        }
        let pairs = Pairs::new(&segments);
        let motion = |column| {
            pairs.motion(
                column,
                |at| value_at(samples.rows().row(rows[at]), column),
                difference,
            )
        };
        let columns = lively_columns(samples.rows(), &rows, MOST_COLUMNS).into_iter();
        let motions = columns
            .map(motion)
            .filter(|own| own.far.is_normal())
            .collect();
        Self {
            samples,
            in_file,
            rows,
            segments,
            motions,
            target,
        }
    }

    /// Whether a ratio of differences is under `bound`, and lower than chance would make it.
    fn is_under(&self, ratio: f64, bound: f64) -> bool {
        ratio < bound.min(1.0 - 3.5 / (self.rows.len() as f64).sqrt())
    }

    /// The columns in which neighbours are alike.
    pub fn alike(&self) -> Vec<Motion> {
        let is_alike = |own: &Motion| self.is_under(own.near, ALIKE_INPUTS);
        self.motions.iter().copied().filter(is_alike).collect()
    }

    pub fn order(&self) -> Order {
        let alike = self.alike();
        let bears_on_target = self.is_under(self.target.near, ALIKE_TARGETS);
        if self.rows.len() < FEWEST_ROWS || alike.is_empty() || !bears_on_target {
            return Order::None;
        }
        let by_target = Some(&self.target).filter(|_| self.samples.classes().is_none());
        let sorted = alike.iter().chain(by_target).find(|own| own.is_sorted());
        // Sorting by one column makes neighbours alike in all that goes with it, but no more so than
        // rows a little further apart.
        let is_explained =
            |own: &Motion| sorted.is_some() && !self.is_under(own.near_locally, ALIKE_INPUTS);
        let (wandering, set): (Vec<Motion>, Vec<_>) = alike.iter().partition(|own| own.wanders());
        let (explained, free): (Vec<Motion>, Vec<_>) =
            wandering.into_iter().partition(is_explained);
        let is_many = |count: usize| 4 * count >= self.motions.len();
        let is_strong = is_many(free.len()) || free.iter().any(|own| own.near < VERY_ALIKE);
        let unsorted = set.iter().filter(|own| !own.is_sorted()).count();
        if is_strong && free.len() > unsorted {
            return Order::Runs;
        }
        // A sorted column of few values may number the runs.
        let may_be_runs = sorted.is_some_and(|own| own.ties >= 0.5) && !explained.is_empty();
        let settings: f64 = set.iter().map(|own| own.levels as f64).product();
        let is_grid = unsorted == 0 || settings <= self.rows.len() as f64;
        if is_strong || may_be_runs || (!is_grid && is_many(set.len())) {
            Order::Unclear
        } else if sorted.is_some() || is_many(set.len()) {
            Order::Sorted
        } else {
            Order::None
        }
    }
}

pub(super) fn difference(a: f64, b: f64) -> f64 {
    // `max` makes nothing of a gap.
    (a - b).abs().max(0.0)
}

/// Places to compare: each with the next, with one a little further on, and with a distant one.
struct Pairs(Vec<[usize; 3]>);

impl Pairs {
    fn new(segments: &[Range<usize>]) -> Self {
        let (mut rng, mut pairs) = (Rng::with_seed(0), Vec::new());
        let rows = segments.last().map_or(0, |last| last.end);
        for segment in segments.iter().filter(|segment| segment.len() > 3) {
            let mut places = Vec::from_iter(segment.start..segment.end - 2);
            // Evenly spaced places could keep in step with runs of one length.
            places = rng.choose_multiple(
                places,
                (MOST_PAIRS * segment.len())
                    .div_ceil(rows)
                    .min(segment.len() - 2),
            );
            rng.shuffle(&mut places);
            let lag = (segment.len() / 20).clamp(2, SHORT_LAG);
            for (index, &at) in places.iter().enumerate() {
                let further = (at + rng.usize(lag.div_ceil(2)..=lag)).min(segment.end - 1);
                pairs.push([at, further, places[(index + 1) % places.len()]]);
            }
        }
        Self(pairs)
    }

    fn motion(
        &self,
        column: usize,
        value: impl Fn(usize) -> f64,
        apart: fn(f64, f64) -> f64,
    ) -> Motion {
        let [mut near, mut local, mut far] = [0.0; 3];
        let [mut rises, mut falls, mut turns, mut onward] = [0.0_f64; 4];
        for &[at, further, distant] in &self.0 {
            let [here, next, after] = [at, at + 1, at + 2].map(&value);
            near += apart(here, next);
            local += apart(here, value(further));
            // The same cells as in `near`, so that an outlier counts alike in both.
            far += 0.5 * (apart(here, value(distant)) + apart(next, value(distant + 1)));
            rises += f64::from(next > here);
            falls += f64::from(next < here);
            turns += f64::from((next - here) * (after - next) < 0.0);
            onward += f64::from((next - here) * (after - next) > 0.0);
        }
        let some = evenly(&self.0, 200).into_iter();
        let mut levels = Vec::from_iter(some.map(|pair| value(pair[0]).to_bits()));
        levels.sort_unstable();
        levels.dedup();
        let (pairs, steps) = (self.0.len() as f64, rises + falls);
        Motion {
            column,
            far: far / pairs,
            near: near / far,
            near_locally: near / local,
            ties: 1.0 - steps / pairs,
            one_way: if steps > 0.0 {
                rises.max(falls) / steps
            } else {
                1.0
            },
            onward: onward / (onward + turns).max(1.0),
            levels: levels.len(),
        }
    }
}
