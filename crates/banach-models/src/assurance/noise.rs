//! Normalised conformal intervals (Papadopoulos, Gammerman and Vovk, 2008).
//!
//! The mean size of a held-out error is modelled as a product of a few curves, of the prediction or of
//! an input. A curve joins only if chance cannot explain what it finds, so the few parameters hardly
//! flatter the rows that the quantiles are then taken on.

use super::sample::{Sample, quantile, sorted};
use crate::model::{Curve, Domain, Intervals, Quantiles, shortened};
use crate::table::{Schema, value_at};

const MOST_CURVES: usize = 4;
/// The shares of the rows that lie below a curve's knots.
const KNOTS: [f64; 5] = [0.02, 0.2, 0.5, 0.8, 0.98];
/// The rows that place them.
const KNOT_ROWS: usize = 500;
/// A curve has a value for each category, and more would take too many bytes.
const MOST_CATEGORIES: usize = 32;
/// An error counts as at most this many times its noise, so that an outlier bends no curve.
const CLIP: f64 = 5.0;
/// Each value of a curve is drawn towards 0 by this many imagined rows.
const PRIOR_ROWS: f64 = 3.0;
/// The passes over the curves after each one joins.
const SWEEPS: usize = 4;

/// A curve that may join, with where each row falls on it. Its last value is that of a gap.
struct Candidate {
    input: Option<usize>,
    domain: Domain,
    values: Vec<f64>,
    /// A value's position, and the share that goes to the next.
    places: Vec<(usize, f64)>,
}

impl Candidate {
    fn new(input: Option<usize>, column: Vec<f64>, categories: Option<usize>) -> Option<Self> {
        let mut knots = Vec::new();
        let (size, domain) = match categories {
            Some(count) if count > MOST_CATEGORIES => return None,
            Some(count) => (count + 1, Domain::Categories(count)),
            None => {
                let some = sorted(column.iter().copied().take(KNOT_ROWS));
                let span = quantile(&some, 0.8) - quantile(&some, 0.2);
                knots.extend(KNOTS.map(|share| shortened(quantile(&some, share), span)));
                knots.dedup_by(|next, last| next <= last);
                (knots.len(), Domain::line(knots.clone(), Vec::new()))
            }
        };
        let place = |x: f64| match knots.partition_point(|&knot| knot <= x) {
            _ if x.is_nan() => (size, 0.0),
            _ if categories.is_some() => (if x < 0.0 { size - 1 } else { x as usize }, 0.0),
            next if next == 0 || next == size => (next.max(1) - 1, 0.0),
            next => (
                next - 1,
                (x - knots[next - 1]) / (knots[next] - knots[next - 1]),
            ),
        };
        let (values, places) = (vec![0.0; size + 1], column.into_iter().map(place).collect());
        Some(Self {
            input,
            domain,
            values,
            places,
        })
    }

    /// The rows at each value, and the sum of their sizes.
    fn totals(&self, sizes: &[f64]) -> Vec<(f64, f64)> {
        let mut totals = vec![(0.0, 0.0); self.values.len() + 1];
        for (&(at, share), size) in self.places.iter().zip(sizes) {
            for (total, part) in totals[at..].iter_mut().zip([1.0 - share, share]) {
                *total = (total.0 + part, total.1 + part * size);
            }
        }
        totals
    }

    /// By how much its χ² passes the level that chance reaches once in e^`doubt` (Laurent and Massart).
    fn evidence(&self, sizes: &[f64], variance: f64, doubt: f64) -> f64 {
        let (mut squares, mut freedom) = (0.0, -1.0);
        for (rows, sum) in self.totals(sizes).into_iter().filter(|own| own.0 > 0.0) {
            squares += (sum - rows).powi(2) / (rows + PRIOR_ROWS);
            freedom += 1.0;
        }
        squares / variance - (freedom + 2.0 * (freedom * doubt).sqrt() + 2.0 * doubt)
    }

    /// One step of iterative scaling, which is taken off the rows' ratios of error to noise.
    fn improve(&mut self, ratios: &mut [f64]) {
        let totals = self.totals(&sizes(ratios));
        let mut steps = vec![0.0; totals.len()];
        for ((value, (rows, sum)), step) in self.values.iter_mut().zip(totals).zip(&mut steps) {
            *step = ((sum + PRIOR_ROWS * (-*value).exp()) / (rows + PRIOR_ROWS)).ln();
            *value += *step;
        }
        for (ratio, &(at, share)) in ratios.iter_mut().zip(&self.places) {
            *ratio *= (-(1.0 - share) * steps[at] - share * steps[at + 1]).exp();
        }
    }

    fn curve(self) -> (Option<usize>, Curve) {
        let mut values = Vec::from_iter(self.values.iter().map(|&value| shortened(value, 1.0)));
        let (domain, gap) = (self.domain, values.split_off(values.len() - 1));
        (
            self.input,
            Curve {
                domain,
                values,
                gap,
            },
        )
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The ratios, clipped, and scaled to a mean of 1.
fn sizes(ratios: &[f64]) -> Vec<f64> {
    let most = CLIP * mean(ratios);
    let mut sizes = Vec::from_iter(ratios.iter().map(|ratio| ratio.min(most)));
    let unit = mean(&sizes);
    sizes.iter_mut().for_each(|size| *size /= unit);
    sizes
}

/// A target's intervals, from its prediction and its truth in each held-out row of the sample.
pub(super) fn learn(
    schema: &Schema,
    inputs: &[usize],
    sample: &Sample<'_>,
    pairs: impl Iterator<Item = (f64, f64)>,
) -> Intervals {
    let (predictions, errors): (Vec<_>, Vec<_>) = pairs.map(|(f, y)| (f, (f - y).abs())).unzip();
    let of_input = |&input: &usize| {
        let categories = schema.categories.get(&input).map(|labels| labels.len());
        Candidate::new(Some(input), sample.column(input).collect(), categories)
    };
    let candidates = Candidate::new(None, predictions.clone(), None).into_iter();
    let mut intervals = Intervals {
        unit: mean(&errors),
        curves: choose(
            candidates
                .chain(inputs.iter().filter_map(of_input))
                .collect(),
            errors.clone(),
        ),
        errors: Quantiles::of(vec![0.0]),
        rows: errors.len(),
    };
    let ratio = |row: usize| {
        let noise = intervals.noise(predictions[row], |input| value_at(sample.0.row(row), input));
        errors[row] / noise.max(f64::MIN_POSITIVE)
    };
    intervals.errors = Quantiles::of((0..errors.len()).map(ratio).collect());
    intervals
}

/// Forward selection. The `ratios` start as the errors.
fn choose(mut candidates: Vec<Candidate>, mut ratios: Vec<f64>) -> Vec<(Option<usize>, Curve)> {
    let (mut chosen, doubt) = (
        Vec::<Candidate>::new(),
        (candidates.len() as f64).ln() + 0.5,
    );
    while chosen.len() < MOST_CURVES {
        let sizes = sizes(&ratios);
        let variance = mean(&Vec::from_iter(
            sizes.iter().map(|size| (size - 1.0).powi(2)),
        ));
        let evidence = candidates
            .iter()
            .map(|own| own.evidence(&sizes, variance, doubt));
        let convincing = evidence.enumerate().filter(|own| own.1 > 0.0);
        let Some((best, _)) = convincing.max_by(|a, b| a.1.total_cmp(&b.1)) else {
            break;
        };
        chosen.push(candidates.swap_remove(best));
        for _ in 0..SWEEPS {
            chosen
                .iter_mut()
                .rev()
                .for_each(|curve| curve.improve(&mut ratios));
        }
    }
    chosen.into_iter().map(Candidate::curve).collect()
}
