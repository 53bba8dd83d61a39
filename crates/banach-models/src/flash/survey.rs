//! What each term, axis, knot, curve and coordinate of a model gains, and the bits that it takes.

use faer::Mat;

use super::lesson::Lesson;
use super::pass::{Pass, Slopes};
use crate::algebra::product;
use crate::model::integer::{Form, Lookup};

/// Gains are measured on as many rows as have about this many kernel values, within these bounds.
const VALUES: usize = 1 << 21;
const FEWEST_ROWS: usize = 1024;
const MOST_ROWS: usize = 8192;
/// About the bits of a curve's own fields, and of a term's.
const CURVE_BITS: usize = 22;
const TERM_BITS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    /// A term's axis, by its position there.
    Axis(usize, usize),
    Term(usize),
    /// A curve's knot.
    Knot(usize, usize),
    /// A curve of the additive part.
    Curve(usize),
    /// A row of the projection.
    Direction(usize),
    Feature(usize),
}

/// A part with the rise in the loss if it goes, to second order, and a number that stands in for it.
pub(super) struct Offer {
    pub part: Part,
    pub loss: f32,
    pub bits: usize,
    pub stand_in: f32,
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    values.sum::<f32>() / count
}

/// The offer to replace a column of values by its mean.
fn flattened(part: Part, bits: usize, values: &[f32], slopes: &[f32]) -> Offer {
    let stand_in = mean(values.iter().copied());
    let loss = values
        .iter()
        .zip(slopes)
        .map(|(x, slope)| ((x - stand_in) * slope).powi(2))
        .sum();
    Offer {
        part,
        loss,
        bits,
        stand_in,
    }
}

fn curve_bits(curve: &Lookup<f32>) -> usize {
    CURVE_BITS
        + curve.knots.len() * curve.knot_steps().2 as usize
        + curve.values.len() * curve.bits as usize
}

struct Survey<'a> {
    form: &'a Form<f32>,
    pass: Pass,
    slopes: Slopes,
    offers: Vec<Offer>,
}

impl Survey<'_> {
    fn axis_bits(&self) -> usize {
        let (form, bits) = (self.form, self.form.bits);
        let own = if form.has_axes {
            form.coordinates().next_power_of_two().ilog2() + bits.factor
        } else {
            0
        };
        (bits.centre + own) as usize
    }

    fn terms(&mut self) {
        let (form, pass, axis_bits) = (self.form, &self.pass, self.axis_bits());
        let (mut without, mut spare) = (
            vec![0.0; pass.kernels.nrows()],
            vec![0.0; pass.kernels.nrows()],
        );
        let in_kernels = product(self.slopes.scores.as_ref(), pass.weights.transpose());
        let distances = pass.distances();
        for (index, term) in form.terms.iter().enumerate() {
            let (kernels, slopes) = (
                pass.kernels.col_as_slice(index),
                in_kernels.col_as_slice(index),
            );
            let bits = TERM_BITS
                + term.centre.len() * axis_bits
                + term.weights.len() * form.bits.weight as usize;
            self.offers
                .push(flattened(Part::Term(index), bits, kernels, slopes));
            for (at, (axis, precision, z)) in form
                .precisions(term)
                .enumerate()
                .filter(|_| term.axes.len() > 1)
            {
                let each = distances
                    .col_as_slice(index)
                    .iter()
                    .zip(pass.points.col_as_slice(axis));
                (without.iter_mut().zip(each))
                    .for_each(|(out, (s, v))| *out = s - precision * (v - z).powi(2));
                form.apply_kernel(index, &mut without, &mut spare);
                // The wider term that is left is scaled to be nearest to this one.
                let sum = |a: &[f32], b: &[f32]| {
                    a.iter()
                        .zip(b)
                        .zip(slopes)
                        .map(|((a, b), h)| a * b * h * h)
                        .sum::<f32>()
                };
                let (shared, stand_in) = (
                    sum(kernels, &without),
                    sum(&without, &without).max(f32::MIN_POSITIVE),
                );
                let (loss, stand_in) = (
                    sum(kernels, kernels) - shared * (shared / stand_in),
                    shared / stand_in,
                );
                self.offers.push(Offer {
                    part: Part::Axis(index, at),
                    loss,
                    bits: axis_bits,
                    stand_in,
                });
            }
        }
    }

    fn coordinates(&mut self) {
        let (form, axis_bits) = (self.form, self.axis_bits());
        let direction_bits = form.bits.direction as usize;
        for axis in (0..form.directions.len()).filter(|_| form.directions.len() > 1) {
            let bits = form.features() * direction_bits + form.terms.len() * axis_bits;
            let (values, slopes) = (
                self.pass.points.col_as_slice(axis),
                self.slopes.points.col_as_slice(axis),
            );
            self.offers
                .push(flattened(Part::Direction(axis), bits, values, slopes));
        }
        let mut uses = vec![0; form.features()];
        form.terms
            .iter()
            .flat_map(|term| &term.axes)
            .for_each(|&axis| uses[axis] += 1);
        for (curve, first, _) in form
            .placed_curves()
            .filter(|own| !own.0.is_additive && form.features() > 1)
        {
            for (feature, &uses) in uses.iter().enumerate().skip(first).take(curve.width) {
                let read = match form.directions.len() {
                    0 => {
                        axis_bits
                            * if form.has_axes {
                                uses
                            } else {
                                form.terms.len()
                            }
                    }
                    rank => rank * direction_bits,
                };
                let (values, slopes) = (
                    self.pass.features.col_as_slice(feature),
                    self.slopes.features.col_as_slice(feature),
                );
                self.offers.push(flattened(
                    Part::Feature(feature),
                    read + curve_bits(curve) / curve.width,
                    values,
                    slopes,
                ));
            }
        }
    }

    fn curves(&mut self) {
        for (index, ((curve, first, step), places)) in
            self.form.placed_curves().zip(&self.pass.places).enumerate()
        {
            let slopes =
                Vec::from_iter((0..curve.width).map(|k| self.slopes.of_curve(curve, first, k)));
            let change = |row: usize, values: &dyn Fn(usize) -> f32| {
                step * (0..curve.width)
                    .map(|k| values(k) * slopes[k][row])
                    .sum::<f32>()
            };
            if curve.is_additive {
                let means = curve_means(curve, places);
                let each = (0..places.len())
                    .map(|row| change(row, &|k| curve.value(places[row], k) - means[k]).powi(2));
                self.offers.push(Offer {
                    part: Part::Curve(index),
                    loss: each.sum(),
                    bits: curve_bits(curve),
                    stand_in: 0.0,
                });
            }
            let (knots, mut losses) = (&curve.knots, vec![0.0; curve.knots.len()]);
            if knots.len() <= 2 {
                continue;
            }
            // How far each knot's value is from the curve without it.
            let bends = Mat::from_fn(knots.len(), curve.width, |knot, k| {
                let at = |knot: usize| curve.values[knot * curve.width + k];
                at(knot)
                    - match knot {
                        0 => at(1),
                        _ if knot + 1 == knots.len() => at(knot - 1),
                        _ => {
                            let share = (knots[knot] - knots[knot - 1]) as f32
                                / (knots[knot + 1] - knots[knot - 1]) as f32;
                            at(knot - 1) + share * (at(knot + 1) - at(knot - 1))
                        }
                    }
            });
            for (row, &(knot, share)) in places.iter().enumerate() {
                for (knot, hat) in [(knot, 1.0 - share), (knot + 1, share)]
                    .into_iter()
                    .filter(|own| own.0 < knots.len())
                {
                    losses[knot] += (hat * change(row, &|k| bends[(knot, k)])).powi(2);
                }
            }
            let bits = curve.knot_steps().2 as usize + curve.width * curve.bits as usize;
            let offer = |(knot, loss)| Offer {
                part: Part::Knot(index, knot),
                loss,
                bits,
                stand_in: 0.0,
            };
            self.offers
                .extend(losses.into_iter().enumerate().map(offer));
        }
    }
}

pub(super) fn curve_means(curve: &Lookup<f32>, places: &[(usize, f32)]) -> Vec<f32> {
    (0..curve.width)
        .map(|k| mean(places.iter().map(|&place| curve.value(place, k))))
        .collect()
}

/// An offer for each part that may go, with the pass of the rows that they were measured on.
pub(super) fn offers(
    form: &Form<f32>,
    lesson: &Lesson<'_>,
    random: &mut fastrand::Rng,
) -> (Vec<Offer>, Pass) {
    let count = (VALUES / form.terms.len().max(1)).clamp(FEWEST_ROWS, MOST_ROWS);
    let rows = random.choose_multiple(lesson.rows.iter().copied(), count.min(lesson.rows.len()));
    let pass = Pass::new(form, lesson.batch(form, &rows, random));
    let slopes = pass.slopes(form, lesson.slopes(form, &rows, &pass.scores, Some(random)));
    let mut survey = Survey {
        form,
        pass,
        slopes,
        offers: Vec::new(),
    };
    survey.terms();
    survey.coordinates();
    survey.curves();
    (survey.offers, survey.pass)
}
