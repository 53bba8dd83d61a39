//! One thing that is read from an input: its value, its category, or a cycle of a date.
//!
//! A curve of a signal is a table with a row for each knot or category, and a last one for a gap.
//! A number's table is learned in the hierarchical basis of Faber and Schauder: a trend, a hat over
//! the whole range, then hats over its halves, and so on. Each block of coefficients has a group
//! lasso penalty at the level of the noise, which is block thresholding (Cai, 1999). So a curve has
//! detail only where the rows show it, and a category's effect shrinks as its count falls.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::knots;
use crate::model::{Curve, Domain, single};
use crate::plan::Input;
use crate::validation::Samples;

/// The penalty on a category's effects over that on a number's, since many are tested at once.
const CATEGORY_MARGIN: f32 = 1.4;
/// A day, a week and a year, in days.
const CYCLES: [f64; 3] = [1.0, 7.0, 365.2425];
/// The most coefficients of a number that are shrunk together.
const BLOCK: usize = 8;
/// The fewest rows from which a category's place among the features is learned.
const COMMON: f32 = 12.0;

/// A knot whose value is a coefficient plus the line between two others.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Hat {
    knot: usize,
    low: usize,
    high: usize,
    share: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signal {
    pub input: usize,
    /// Its column among the located rows.
    pub column: usize,
    pub domain: Domain,
    /// The warp that a number starts from, at each row of the table.
    pub trend: Vec<f32>,
    /// The share of the rows that lies at each row of the table.
    pub shares: Vec<f32>,
    /// Coarse to fine. A number's coefficients are the trend's, the gap's, and then these hats'.
    hats: Vec<Hat>,
    /// Each block of coefficients, with the root mean square that their functions add up to.
    blocks: Vec<(Range<usize>, f32)>,
    /// The share of the rows that makes a category common.
    common: f32,
}

impl Signal {
    /// The signals of coded rows, with at most this many knots each. Constant ones are left out.
    pub fn all(samples: &Samples<'_>, inputs: &[Input], most: usize) -> Vec<Self> {
        let rows = samples.weighted_rows();
        let rows = rows
            .iter()
            .copied()
            .step_by(rows.len().div_ceil(knots::SAMPLE).max(1));
        let rows = samples.rows().select(rows.chain(extreme_rows(samples)));
        let (rows, mut signals) = (rows.to_dense(), Vec::new());
        for (input, &kind) in inputs.iter().enumerate() {
            let values = Vec::from_iter(
                rows.values()
                    .iter()
                    .copied()
                    .skip(input)
                    .step_by(inputs.len()),
            );
            let present = || values.iter().copied().filter(|value| !value.is_nan());
            let number = |period: Option<f64>| {
                let phase = |value: f64| period.map_or(value, |period| value.rem_euclid(period));
                let (knots, warp) = knots::choose(present().map(phase).collect(), most);
                (
                    Domain::Knots {
                        knots,
                        period,
                        slopes: Vec::new(),
                    },
                    warp,
                )
            };
            let mut domains = vec![match kind {
                Input::Category(count) => (Domain::Categories(count), vec![0.0; count + 1]),
                Input::Number | Input::Date => number(None),
            }];
            // A cycle that has not come round again is only the trend over again.
            let span = present().fold(f64::MIN, f64::max) - present().fold(f64::MAX, f64::min);
            let cycles = CYCLES
                .into_iter()
                .filter(|period| kind == Input::Date && span > 1.5 * period);
            domains.extend(cycles.map(|period| number(Some(period))));
            for (domain, warp) in domains {
                let signal = Self::new((input, signals.len()), domain, &warp, &values);
                let varies = signal.shares.iter().filter(|&&share| share > 1e-6).count() > 1;
                signals.extend(varies.then_some(signal));
            }
        }
        if signals.is_empty() {
            // A table with nothing in it still has a model: the constant.
            let (domain, rows) = match inputs[0] {
                Input::Category(count) => (Domain::Categories(count), count + 1),
                _ => (
                    Domain::Knots {
                        knots: vec![0.0],
                        period: None,
                        slopes: Vec::new(),
                    },
                    1,
                ),
            };
            signals.push(Self::new((0, 0), domain, &vec![0.0; rows], &[0.0]));
        }
        signals
    }

    fn new((input, column): (usize, usize), domain: Domain, warp: &[f64], values: &[f64]) -> Self {
        let trend = Vec::from_iter(warp.iter().map(|&value| value as f32).chain([0.0]));
        let (shares, hats, blocks) = (vec![0.0; trend.len()], Vec::new(), Vec::new());
        let mut signal = Self {
            input,
            column,
            domain,
            trend,
            shares,
            hats,
            blocks,
            common: COMMON / values.len() as f32,
        };
        for &value in values {
            let row = signal.position(value).round() as usize;
            signal.shares[row] += 1.0 / values.len() as f32;
        }
        let mut spans = std::collections::VecDeque::from([[0, warp.len() - 1]]);
        while let Some([low, high]) = spans.pop_front().filter(|_| signal.is_number()) {
            if high > low + 1 {
                let knot = low.midpoint(high);
                let share = ((warp[knot] - warp[low]) / (warp[high] - warp[low])) as f32;
                signal.hats.push(Hat {
                    knot,
                    low,
                    high,
                    share,
                });
                spans.extend([[low, knot], [knot, high]]);
            }
        }
        let count = signal.coefficients();
        let ends = [1, 2, 3, 5].into_iter().chain((9..count).step_by(BLOCK));
        let ends = ends
            .filter(|&end| signal.is_number() && end < count)
            .chain([count]);
        for end in Vec::from_iter(ends) {
            let block = signal.blocks.last().map_or(0, |last| last.0.end)..end;
            let size = if signal.is_number() {
                block.clone().map(|at| signal.mean_square(at)).sum()
            } else {
                1.0
            };
            signal.blocks.push((block, f32::sqrt(size)));
        }
        signal
    }

    /// The mean square over the rows of one coefficient's function.
    fn mean_square(&self, coefficient: usize) -> f32 {
        let (mut unit, mut table) = (vec![0.0; self.coefficients()], vec![0.0; self.rows()]);
        unit[coefficient] = 1.0;
        self.tabulate(&unit, 1, &mut table);
        table
            .iter()
            .zip(&self.shares)
            .map(|(value, share)| share * value * value)
            .sum()
    }

    pub fn is_number(&self) -> bool {
        matches!(self.domain, Domain::Knots { .. })
    }

    pub fn is_common(&self, row: usize) -> bool {
        self.shares[row] >= self.common
    }

    /// The blocks among the first `count` coefficients, of `width` values each, and the norm that
    /// noise of size 1 would give each. A small block's norm varies more, so it gets a margin.
    pub fn penalties(
        &self,
        count: usize,
        width: usize,
    ) -> impl Iterator<Item = (Range<usize>, f32)> {
        let blocks = self
            .blocks
            .iter()
            .take_while(move |block| block.0.end <= count);
        blocks.map(move |(span, size)| {
            let size = if self.is_number() {
                *size
            } else {
                *size * CATEGORY_MARGIN
            };
            (
                span.start * width..span.end * width,
                size * (1.0 + 0.5 / ((span.len() * width) as f32).sqrt()),
            )
        })
    }

    /// The rows of its table.
    pub fn rows(&self) -> usize {
        self.trend.len()
    }

    pub fn coefficients(&self) -> usize {
        if self.is_number() {
            2 + self.hats.len()
        } else {
            self.rows()
        }
    }

    /// The row of the table for a value, plus the share of the way to the next.
    pub fn position(&self, value: f64) -> f64 {
        match &self.domain {
            _ if value.is_nan() => (self.rows() - 1) as f64,
            Domain::Categories(count) if (0.0..*count as f64).contains(&value) => value,
            Domain::Categories(count) => *count as f64,
            Domain::Knots { knots, period, .. } => {
                let x = period.map_or(value, |period| value.rem_euclid(period));
                match knots.partition_point(|&knot| knot <= x) {
                    0 => 0.0,
                    next if next == knots.len() => (next - 1) as f64,
                    next => {
                        (next - 1) as f64 + (x - knots[next - 1]) / (knots[next] - knots[next - 1])
                    }
                }
            }
        }
    }

    /// Writes the table of some first coefficients. Each coefficient and row is `width` values.
    pub fn tabulate(&self, coefficients: &[f32], width: usize, table: &mut [f32]) {
        if !self.is_number() {
            return table.copy_from_slice(coefficients);
        }
        // A width that is known to be 1 leaves no loops over lanes.
        if width == 1 {
            self.tabulate_hats(coefficients, 1, table)
        } else {
            self.tabulate_hats(coefficients, width, table)
        }
    }

    #[inline(always)]
    fn tabulate_hats(&self, coefficients: &[f32], width: usize, table: &mut [f32]) {
        let last = self.rows() - 2;
        for lane in 0..width {
            table[lane] = coefficients[lane] * self.trend[0];
            table[last * width + lane] = coefficients[lane] * self.trend[last];
            table[(last + 1) * width + lane] = coefficients[width + lane];
        }
        for (index, hat) in self.hats.iter().enumerate() {
            for lane in 0..width {
                let (low, high) = (
                    table[hat.low * width + lane],
                    table[hat.high * width + lane],
                );
                let own = coefficients.get((2 + index) * width + lane).unwrap_or(&0.0);
                table[hat.knot * width + lane] = own + low + hat.share * (high - low);
            }
        }
    }

    /// The adjoint of [`Signal::tabulate`], which uses up the slopes in the `table`.
    pub fn pull_back(&self, table: &mut [f32], width: usize, coefficients: &mut [f32]) {
        if !self.is_number() {
            return coefficients.copy_from_slice(table);
        }
        if width == 1 {
            self.pull_hats(table, 1, coefficients)
        } else {
            self.pull_hats(table, width, coefficients)
        }
    }

    #[inline(always)]
    fn pull_hats(&self, table: &mut [f32], width: usize, coefficients: &mut [f32]) {
        for (index, hat) in self.hats.iter().enumerate().rev() {
            for lane in 0..width {
                let slope = table[hat.knot * width + lane];
                table[hat.low * width + lane] += (1.0 - hat.share) * slope;
                table[hat.high * width + lane] += hat.share * slope;
                if let Some(own) = coefficients.get_mut((2 + index) * width + lane) {
                    *own = slope;
                }
            }
        }
        let last = self.rows() - 2;
        for lane in 0..width {
            coefficients[lane] =
                table[lane] * self.trend[0] + table[last * width + lane] * self.trend[last];
            coefficients[width + lane] = table[(last + 1) * width + lane];
        }
    }

    /// The curve of a table, times `factor`, without the knots at which it bends by under `tolerance`.
    pub fn curve(&self, table: &[f32], width: usize, factor: f64, tolerance: f64) -> Curve {
        let short = |value: f32| single(factor * f64::from(value));
        let mut values = Vec::from_iter(table.iter().copied().map(short));
        let mean = |lane: usize| {
            short(
                table[lane..]
                    .iter()
                    .step_by(width)
                    .zip(&self.shares)
                    .map(|(value, share)| value * share)
                    .sum(),
            )
        };
        let means = Vec::from_iter((0..width).map(mean));
        // A gap or a category that no row had says nothing, so it gets the mean.
        for row in (0..self.rows())
            .filter(|&row| self.shares[row] == 0.0 && (!self.is_number() || row + 1 == self.rows()))
        {
            values[row * width..][..width].copy_from_slice(&means);
        }
        let (values, gap) = values.split_at(values.len() - width);
        let mut curve = Curve {
            domain: self.domain.clone(),
            values: values.to_vec(),
            gap: gap.to_vec(),
        };
        if let Domain::Knots { knots, .. } = &mut curve.domain {
            let mut kept = vec![0];
            for next in 2..knots.len() {
                let last = kept[kept.len() - 1];
                let is_on_line = |at: usize| {
                    let share = (knots[at / width] - knots[last]) / (knots[next] - knots[last]);
                    let [from, to] = [last, next].map(|knot| values[knot * width + at % width]);
                    (from + share * (to - from) - values[at]).abs() <= tolerance
                };
                kept.extend(
                    (!((last + 1) * width..next * width).all(is_on_line)).then_some(next - 1),
                );
            }
            kept.extend((knots.len() > 1).then_some(knots.len() - 1));
            curve.values = kept
                .iter()
                .flat_map(|&knot| &values[knot * width..][..width])
                .copied()
                .collect();
            *knots = kept.iter().map(|&knot| knots[knot]).collect();
        }
        curve
    }
}

/// Where rows are so many that only a sample is read: those with each column's least and greatest value.
fn extreme_rows(samples: &Samples<'_>) -> Vec<usize> {
    if samples.len() <= knots::SAMPLE {
        return Vec::new();
    }
    let mut ends = vec![[(f64::INFINITY, 0); 2]; samples.rows().features()];
    for row in samples.weighted_rows() {
        samples.rows().row(row).for_each(|column, value| {
            for (end, value) in ends[column].iter_mut().zip([value, -value]) {
                *end = if value < end.0 { (value, row) } else { *end };
            }
        });
    }
    ends.into_iter().flatten().map(|end| end.1).collect()
}
