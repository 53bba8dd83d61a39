//! A batch of rows through an integer model's stages in real numbers, and the gradient back.

use banach_kernels::simd::vectorised;
use faer::Mat;

use crate::algebra::product;
use crate::model::integer::{Form, Lookup};

/// Some rows past the curves: their places in those, their features, and the additive part's scores.
pub(super) struct Batch {
    places: Vec<Vec<(usize, f32)>>,
    pub features: Mat<f32>,
    scores: Mat<f32>,
}

/// What each stage made of some rows. Every matrix but `weights` and `terms` has a row for each.
pub(super) struct Pass {
    /// For each curve and row: the table's row, and the share of the way to the next.
    pub places: Vec<Vec<(usize, f32)>>,
    pub features: Mat<f32>,
    /// Each point v as [v, v², 1], so that its products with `terms` are its squared distances.
    /// Unless terms have axes, v² is summed.
    pub points: Mat<f32>,
    terms: Mat<f32>,
    pub kernels: Mat<f32>,
    kernel_slopes: Mat<f32>,
    /// Terms × outputs.
    pub weights: Mat<f32>,
    pub scores: Mat<f32>,
}

/// The slopes of a loss in a pass's values.
pub(super) struct Slopes {
    pub scores: Mat<f32>,
    distances: Mat<f32>,
    pub points: Mat<f32>,
    pub features: Mat<f32>,
}

impl Slopes {
    /// Those in a curve's values, whose first feature is this one.
    pub fn of_curve(&self, curve: &Lookup<f32>, first: usize, k: usize) -> &[f32] {
        match curve.is_additive {
            true => self.scores.col_as_slice(k),
            false => self.features.col_as_slice(first + k),
        }
    }
}

impl Form<f32> {
    /// Each curve with its first feature, and what a step of its values is worth.
    pub(super) fn placed_curves(&self) -> impl Iterator<Item = (&Lookup<f32>, usize, f32)> {
        self.curves.iter().scan(0, |next, curve| {
            let (first, shifts) = (*next, self.shifts);
            *next += if curve.is_additive { 0 } else { curve.width };
            Some((
                curve,
                first,
                (1 << if curve.is_additive {
                    shifts.additive
                } else {
                    shifts.feature
                }) as f32,
            ))
        })
    }

    /// Replaces each squared distance, in widths, by a term's kernel there, and writes its slopes.
    pub(super) fn apply_kernel(&self, term: usize, values: &mut [f32], slopes: &mut [f32]) {
        let profile = self.terms[term].profile;
        let (family, reach) = self.profiles.families[profile];
        let edge = (reach * reach) as f32;
        let least = (f32::from(self.profiles.values[(profile + 1) * self.profiles.len() - 1])
            + 0.5)
            / 32_767.0;
        vectorised(
            #[inline(always)]
            || {
                values
                    .iter_mut()
                    .for_each(|s| *s = s.clamp(0.0, 2.0 * edge));
                family.profile().apply_with_slopes_f32(values, slopes);
                for (value, slope) in values.iter_mut().zip(slopes) {
                    let is_near = f32::from(*value > least);
                    (*value, *slope) = (*value * is_near, *slope * is_near);
                }
            },
        );
    }

    /// The columns of a lifted point that hold squares.
    fn squares(&self) -> usize {
        if self.has_axes { self.coordinates() } else { 1 }
    }
}

impl Batch {
    /// Rows whose squares of inputs have these sums.
    pub fn pooled(form: &Form<f32>, mut features: Mat<f32>) -> Self {
        let step = form
            .pooling
            .map_or(1.0, |own| 0.5_f32.powi(own.shift as i32));
        vectorised(
            #[inline(always)]
            || {
                for (at, &middle) in form.middles.iter().enumerate() {
                    (features.col_as_slice_mut(at).iter_mut())
                        .for_each(|sum| *sum = (*sum * step).floor() - middle as f32);
                }
            },
        );
        Self {
            places: Vec::new(),
            scores: Self::biases(form, features.nrows()),
            features,
        }
    }

    fn biases(form: &Form<f32>, rows: usize) -> Mat<f32> {
        Mat::from_fn(rows, form.bias.len(), |_, k| {
            form.bias[k] * (1 << form.shifts.additive) as f32
        })
    }

    /// Some encoded rows, one after another, of a form that does not pool them.
    pub fn new(form: &Form<f32>, inputs: &[i32]) -> Self {
        let rows = inputs.chunks(form.inputs.len());
        let mut scores = Self::biases(form, rows.len());
        let (mut features, mut places) = (Mat::zeros(rows.len(), form.features()), Vec::new());
        for (curve, first, step) in form.placed_curves() {
            let located = rows.clone().map(|row| form.locate(curve, row[curve.input]));
            let own = Vec::from_iter(located.map(|(row, share)| (row, share as f32 / 32_768.0)));
            for k in 0..curve.width {
                let sums = if curve.is_additive {
                    scores.col_as_slice_mut(k)
                } else {
                    features.col_as_slice_mut(first + k)
                };
                for (sum, &place) in sums.iter_mut().zip(&own) {
                    *sum += step * curve.value(place, k);
                }
            }
            places.push(own);
        }
        Self {
            places,
            features,
            scores,
        }
    }
}

impl Pass {
    pub fn new(form: &Form<f32>, batch: Batch) -> Self {
        let Batch {
            places,
            features,
            mut scores,
        } = batch;
        let (count, coordinates, outputs) = (scores.nrows(), form.coordinates(), form.bias.len());
        let last = coordinates + form.squares();
        let projected = (!form.directions.is_empty())
            .then(|| product(features.as_ref(), directions(form).as_ref()));
        let mut points = Mat::zeros(count, last + 1);
        points.col_mut(last).fill(1.0);
        for axis in 0..coordinates {
            let offset = form.directions.get(axis).map_or(0.0, |own| own.offset);
            let sums = projected.as_ref().unwrap_or(&features).col_as_slice(axis);
            (points.col_as_slice_mut(axis).iter_mut().zip(sums))
                .for_each(|(out, sum)| *out = sum + offset);
            let squares = points.col_as_slice_mut((coordinates + axis).min(last - 1));
            (squares.iter_mut().zip(sums)).for_each(|(out, sum)| *out += (sum + offset).powi(2));
        }

        let (mut terms, step) = (
            Mat::zeros(last + 1, form.terms.len()),
            (1 << form.shifts.centre) as f32,
        );
        for (index, term) in form.terms.iter().enumerate() {
            let own = terms.col_as_slice_mut(index);
            for (axis, precision, z) in form.precisions(term) {
                own[coordinates + axis] = precision;
                if !form.has_axes {
                    (own.iter_mut().zip(&term.centre))
                        .for_each(|(out, z)| *out = -2.0 * precision * step * z);
                    own[last] = precision * step * step * dot(&term.centre, &term.centre);
                    break;
                }
                own[axis] = -2.0 * precision * z;
                own[last] += precision * z * z;
            }
        }
        let mut kernels = product(points.as_ref(), terms.as_ref());
        let mut kernel_slopes = Mat::zeros(count, form.terms.len());
        for term in 0..form.terms.len() {
            form.apply_kernel(
                term,
                kernels.col_as_slice_mut(term),
                kernel_slopes.col_as_slice_mut(term),
            );
        }
        let weights = Mat::from_fn(form.terms.len(), outputs, |at, k| {
            form.terms[at].weights[k] * form.terms[at].weight_step()
        });
        scores += product(kernels.as_ref(), weights.as_ref());
        Self {
            places,
            features,
            points,
            terms,
            kernels,
            kernel_slopes,
            weights,
            scores,
        }
    }

    /// The squared distance of each row from each term, in widths.
    pub fn distances(&self) -> Mat<f32> {
        product(self.points.as_ref(), self.terms.as_ref())
    }

    /// Carries a loss's slopes in the scores back through the stages.
    pub fn slopes(&self, form: &Form<f32>, scores: Mat<f32>) -> Slopes {
        let (coordinates, last) = (form.coordinates(), self.points.ncols() - 1);
        let mut distances = product(scores.as_ref(), self.weights.transpose());
        for term in 0..distances.ncols() {
            let each = distances
                .col_as_slice_mut(term)
                .iter_mut()
                .zip(self.kernel_slopes.col_as_slice(term));
            each.for_each(|(slope, factor)| *slope *= factor);
        }
        let lifted = product(distances.as_ref(), self.terms.subrows(0, last).transpose());
        let mut points = lifted.subcols(0, coordinates).to_owned();
        for axis in 0..coordinates {
            let squares = lifted.col_as_slice((coordinates + axis).min(last - 1));
            let each = points
                .col_as_slice_mut(axis)
                .iter_mut()
                .zip(self.points.col_as_slice(axis))
                .zip(squares);
            each.for_each(|((out, v), slope)| *out += 2.0 * v * slope);
        }
        let features = match form.pooling {
            Some(_) => Mat::new(),
            None if form.directions.is_empty() => points.clone(),
            None => product(points.as_ref(), directions(form).transpose()),
        };
        Slopes {
            scores,
            distances,
            points,
            features,
        }
    }

    /// Overwrites each learned number of `out`, which has the form's shape, by the loss's slope in it.
    pub fn gradient(&self, form: &Form<f32>, slopes: &Slopes, out: &mut Form<f32>) {
        for (k, bias) in out.bias.iter_mut().enumerate() {
            *bias = slopes.scores.col(k).sum() * (1 << form.shifts.additive) as f32;
        }
        for (((curve, first, step), places), out) in
            form.placed_curves().zip(&self.places).zip(&mut out.curves)
        {
            out.values.fill(0.0);
            for k in 0..curve.width {
                for (&(row, share), slope) in places.iter().zip(slopes.of_curve(curve, first, k)) {
                    out.values[row * curve.width + k] += step * slope * (1.0 - share);
                    out.values[(row + usize::from(share > 0.0)) * curve.width + k] +=
                        step * slope * share;
                }
            }
        }
        if !form.directions.is_empty() {
            let sums = product(self.features.transpose(), slopes.points.as_ref());
            for (axis, own) in out.directions.iter_mut().enumerate() {
                let step = ((1 << own.shift) as f32).recip();
                (own.weights.iter_mut().zip(sums.col_as_slice(axis)))
                    .for_each(|(out, sum)| *out = sum * step);
                own.offset = slopes.points.col(axis).sum();
            }
        }
        let in_weights = product(self.kernels.transpose(), slopes.scores.as_ref());
        let (in_terms, coordinates) = (
            product(self.points.transpose(), slopes.distances.as_ref()),
            form.coordinates(),
        );
        for (index, (term, out)) in form.terms.iter().zip(&mut out.terms).enumerate() {
            (out.weights.iter_mut().zip(in_weights.row(index).iter()))
                .for_each(|(out, sum)| *out = sum * term.weight_step());
            let (sums, step) = (
                in_terms.col_as_slice(index),
                (1 << form.shifts.centre) as f32,
            );
            let total = sums[sums.len() - 1];
            for (at, (axis, precision, z)) in form.precisions(term).enumerate() {
                let (squares, gain) = (sums[coordinates + axis], 4.0 * precision / term.roots[at]);
                if !form.has_axes {
                    for ((out, z), sum) in out.centre.iter_mut().zip(&term.centre).zip(sums) {
                        *out = 2.0 * precision * step * (z * step * total - sum);
                    }
                    let own = step * total * dot(&term.centre, &term.centre)
                        - 2.0 * dot(&term.centre, sums);
                    out.roots[0] = gain * (squares + step * own);
                    break;
                }
                out.centre[at] = 2.0 * precision * step * (z * total - sums[axis]);
                out.roots[at] = gain * (squares - 2.0 * z * sums[axis] + z * z * total);
            }
        }
    }
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

/// The projection, features × coordinates.
fn directions(form: &Form<f32>) -> Mat<f32> {
    let mut matrix = Mat::zeros(form.features(), form.directions.len());
    for (axis, own) in form.directions.iter().enumerate() {
        let step = ((1 << own.shift) as f32).recip();
        (matrix.col_as_slice_mut(axis).iter_mut().zip(&own.weights))
            .for_each(|(out, w)| *out = w * step);
    }
    matrix
}

impl Lookup<f32> {
    /// One coordinate, so far from a row of the table to the next.
    pub(super) fn value(&self, (row, share): (usize, f32), k: usize) -> f32 {
        let [here, next] =
            [row, row + usize::from(share > 0.0)].map(|row| self.values[row * self.width + k]);
        here + share * (next - here)
    }
}
