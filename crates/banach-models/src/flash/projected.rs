//! A start for a model that projects its inputs as they are, pooled if they are an image. It needs no
//! curves, so it has the least code and is the quickest.

use banach_kernels::{Kernel, Rows};
use faer::Mat;

use super::lesson::Lesson;
use crate::algebra::{add_product, eigen};
use crate::error::{Error, Result};
use crate::model::integer::{Pooling, ramp};
use crate::model::{Affine, Encoder, Expansion, Head, Map, Model, Preprocessing};

/// The most rows whose covariance is taken, and the most features.
const MOST_ROWS: usize = 4096;
const MOST_FEATURES: usize = 1024;
/// The longest side of a pooled square.
const LONGEST_SIDE: usize = 8;
/// Each edge of an image loses the lines that hold less than this share of its variance.
const CROPPED: f64 = 0.002;
/// A projection takes at most this share of the bits.
const MOST_SHARE: f64 = 0.8;
/// There are at least this many rows for each term.
const ROWS_A_TERM: usize = 10;

/// The terms' first width, where the points' variance is 1 in all.
const WIDTH: f64 = 0.55;

/// A shape of such a model.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outline {
    pub pooling: Pooling,
    pub rank: usize,
    pub terms: usize,
}

/// Whether the inputs are numbers with no gaps, and few enough.
pub(super) fn suits(columns: &Preprocessing) -> bool {
    let (schema, seen) = (columns.schema(), columns.seen());
    let most = MOST_FEATURES
        * if schema.layout.image.is_some() {
            LONGEST_SIDE.pow(2) / 4
        } else {
            1
        };
    let is_whole = seen.len() == schema.inputs && seen.iter().all(|own| !own.has_gaps);
    is_whole && schema.categories.is_empty() && schema.inputs <= most
}

/// Some of the rows, and each input's mean and variance.
pub(super) struct Scatter {
    rows: Vec<usize>,
    values: Mat<f64>,
    means: Vec<f64>,
    variances: Vec<f64>,
    image: Option<(usize, usize)>,
}

impl Scatter {
    pub fn new(
        columns: &Preprocessing,
        lesson: &Lesson<'_>,
        random: &mut fastrand::Rng,
    ) -> Option<Self> {
        let schema = suits(columns).then(|| columns.schema())?;
        let mut rows = random.choose_multiple(
            lesson.rows.iter().copied(),
            MOST_ROWS.min(lesson.rows.len()),
        );
        random.shuffle(&mut rows);
        let mut values = Mat::zeros(schema.inputs, rows.len());
        (rows.iter().enumerate()).for_each(|(at, &row)| {
            lesson
                .samples
                .rows()
                .row(row)
                .write_to(values.col_as_slice_mut(at))
        });
        let means = Vec::from_iter(values.row_iter().map(|own| own.sum() / rows.len() as f64));
        let values = Mat::from_fn(rows.len(), schema.inputs, |row, at| {
            values[(at, row)] - means[at]
        });
        let variances = values
            .col_iter()
            .map(|own| own.squared_norm_l2() / rows.len() as f64)
            .collect();
        Some(Self {
            rows,
            values,
            means,
            variances,
            image: schema.layout.image,
        })
    }

    fn poolings(&self) -> Vec<Pooling> {
        let inputs = self.means.len();
        let Some((height, width)) = self.image else {
            return vec![Pooling::none(inputs)];
        };
        // The first line that is kept, and the number of squares.
        let crop = |lines: usize, line_of: &dyn Fn(usize) -> usize, side: usize| {
            let mut sums = vec![0.0; lines];
            (0..inputs).for_each(|at| sums[line_of(at)] += self.variances[at]);
            let allowed = CROPPED * sums.iter().sum::<f64>();
            let kept =
                |first: usize, count: usize| sums[first..first + count * side].iter().sum::<f64>();
            let best = |count: usize| {
                (0..=lines - count * side)
                    .max_by(|a, b| kept(*a, count).total_cmp(&kept(*b, count)))
                    .map(|first| (first, count))
            };
            let mut each = (1..=lines / side).filter_map(best);
            let enough = each.clone().find(|&(first, count)| {
                kept(first, count) >= sums.iter().sum::<f64>() - 2.0 * allowed
            });
            enough.or(each.next_back())
        };
        let pooling = |side: usize| {
            let ((top, rows), (left, columns)) = (
                crop(height, &|at| at / width, side)?,
                crop(width, &|at| at % width, side)?,
            );
            Some(Pooling {
                stride: width,
                first: top * width + left,
                side,
                rows,
                columns,
                shift: 0,
            })
        };
        (1..=LONGEST_SIDE)
            .filter_map(pooling)
            .filter(|own| own.rows * own.columns <= MOST_FEATURES)
            .collect()
    }

    /// Shapes of about this many numbers, beside some terms to prune: the finest poolings at the usual
    /// rank, or else other ranks `around` the best of those.
    pub fn outlines(
        &self,
        numbers: usize,
        lesson: &Lesson<'_>,
        around: Option<Outline>,
    ) -> Vec<Outline> {
        let (outputs, room) = (
            lesson.samples.outputs(),
            (MOST_SHARE * numbers as f64) as usize,
        );
        let outline = |pooling: Pooling, rank: usize| {
            let features = pooling.rows * pooling.columns;
            let rank = rank.clamp(1, features);
            let terms = numbers.saturating_sub(rank * features) * 5 / 4 / (rank + outputs + 2);
            let kept = terms.min(lesson.rows.len() / ROWS_A_TERM).max(outputs + 1);
            (rank * features <= room && terms > outputs).then_some(Outline {
                pooling,
                rank,
                terms: kept,
            })
        };
        if let Some(Outline { pooling, rank, .. }) = around {
            let others = [rank * 7 / 10, (rank * 7).div_ceil(5)].map(|rank| outline(pooling, rank));
            return others
                .into_iter()
                .flatten()
                .filter(|own| own.rank != rank)
                .collect();
        }
        // The best rank grows about as this power of the budget.
        let growth = (numbers as f64).powf(0.41);
        let usual = match self.image {
            Some(_) => (0.62 * growth) as usize,
            None => ((0.4 * growth) as usize).min(room * 3 / 4 / self.means.len()),
        };
        self.poolings()
            .into_iter()
            .filter_map(|pooling| outline(pooling, usual))
            .take(3)
            .collect()
    }

    /// The leading principal components, a term on each of some rows, and weights that point to those
    /// rows' targets.
    pub fn start(&self, outline: Outline, lesson: &Lesson<'_>, like: &Model) -> Result<Model> {
        let (inputs, count, samples) = (self.means.len(), self.rows.len(), lesson.samples);
        let shared = self.variances.iter().sum::<f64>() / inputs as f64;
        let scale = |at: usize| {
            let variance = if self.image.is_some() {
                shared
            } else {
                self.variances[at]
            };
            if variance.is_normal() {
                variance.sqrt()
            } else {
                1.0
            }
        };
        let squares = Vec::from_iter(outline.pooling.squares().map(Vec::from_iter));
        let features = Mat::from_fn(count, squares.len(), |row, at| {
            squares[at]
                .iter()
                .map(|&own| self.values[(row, own)] / scale(own))
                .sum::<f64>()
        });
        let mut covariance = Mat::zeros(squares.len(), squares.len());
        add_product(
            covariance.as_mut(),
            1.0 / count as f64,
            features.transpose(),
            features.as_ref(),
        );
        let (variances, vectors) = eigen(covariance.as_ref())
            .ok_or_else(|| Error::Data("the inputs are too large to project".into()))?;
        let (mut matrix, last) = (vec![0.0; outline.rank * inputs], squares.len() - 1);
        let variance = |axis: usize| {
            variances[last - axis]
                .max(1e-4 * variances[last])
                .max(1e-12)
        };
        let total: f64 = (0..outline.rank).map(|axis| variance(axis).sqrt()).sum();
        for (axis, row) in matrix.chunks_mut(inputs).enumerate() {
            // Halfway to white, so that the lesser components count too. The points' variance is 1 in all.
            let gain = (variance(axis).sqrt() * total).sqrt().recip();
            for (square, weight) in squares.iter().zip(vectors.col(last - axis).iter()) {
                square.iter().for_each(|&at| row[at] = weight * gain);
            }
        }

        // Each class's rows take turns, so that a rare one has terms too.
        let mut seen = vec![0; samples.classes().unwrap_or(1)];
        let mut turns = Vec::from_iter((0..count).map(|at| {
            let class = samples
                .classes()
                .map_or(0, |_| samples.label(self.rows[at]));
            seen[class] += 1;
            (seen[class], at)
        }));
        turns.sort_unstable();
        let chosen = Vec::from_iter(turns.into_iter().map(|own| own.1).take(outline.terms));
        let along = |row: usize, own: &[f64]| {
            (0..inputs)
                .map(|at| own[at] * self.values[(row, at)] / scale(at))
                .sum::<f64>()
        };
        let centres = Vec::from_iter(
            chosen
                .iter()
                .flat_map(|&row| matrix.chunks(inputs).map(move |own| along(row, own))),
        );
        let (outputs, means) = (samples.outputs(), samples.mean_targets());
        let gain = match samples.classes() {
            Some(_) => 2.0,
            None => 4.0 / (chosen.len() as f64).sqrt(),
        };
        let weights = Mat::from_fn(chosen.len(), outputs, |term, k| {
            gain * (samples.targets()[self.rows[chosen[term]] * outputs + k] - means[k])
        });
        let bias = if samples.classes().is_some() {
            vec![0.0; outputs]
        } else {
            means
        };
        let kernels = vec![Kernel::gaussian(WIDTH)?; chosen.len()];
        let terms = Expansion::new(
            kernels,
            Rows::dense(chosen.len(), outline.rank, centres)?,
            weights.as_ref(),
            bias,
        )?;

        let old = like.preprocessing();
        let plausible = old.plausible();
        let encoder = |at: usize| {
            let (shift, scale) = (self.means[at], scale(at));
            let (scaling, fill) = (
                Affine { shift, scale },
                old.missing().accepts_gaps().then_some(shift),
            );
            // Past the training range, every term would fade and the scores fold back.
            let ends = plausible[at]
                .map(|(low, high)| [0.25, 0.75].map(|share| low + share * (high - low)));
            match ends.filter(|_| !old.schema().layout.bytes) {
                Some(ends) => ramp(scaling, ends, shift),
                None => Encoder::Number { fill, scaling },
            }
        };
        let columns = old.with_encoders((0..inputs).map(encoder).enumerate().collect())?;
        let terms = terms.with_map(Map::Projection(Rows::dense(outline.rank, inputs, matrix)?))?;
        Model::new(columns, terms, Head::new(1.0), like.report().clone())
    }
}
