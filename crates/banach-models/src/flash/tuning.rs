//! Adam on an integer model's numbers, with or without the rounding in the loop.

use banach_kernels::simd::vectorised;
use banach_optim::Observer;

use super::lesson::Lesson;
use super::pass::Pass;
use crate::model::integer::{Form, Kind};

pub(super) const BATCH: usize = 192;
const WARM_UP: f32 = 12.0;

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub steps: usize,
    /// The greatest step, as a share of each number's natural size.
    pub rate: f32,
    /// Whether the model that is scored is the rounded one. The gradient passes straight through.
    pub rounds: bool,
}

/// How far through a run with rounding each kind is left as it is. The coarse ones stop first, so that
/// the finer ones can make up for them.
fn last_moment(kind: Kind) -> f32 {
    match kind {
        Kind::Direction => 0.7,
        Kind::Centre | Kind::Root => 0.8,
        Kind::Feature | Kind::Weight => 0.92,
        Kind::Offset | Kind::Effect | Kind::Bias => 1.0,
    }
}

fn rms<'a>(values: impl IntoIterator<Item = &'a f32>) -> f32 {
    let (sum, count) = values
        .into_iter()
        .fold((0.0, 0.0), |(sum, count), x| (sum + x * x, count + 1.0));
    (sum / f32::max(count, 1.0)).sqrt()
}

fn median(mut values: Vec<f32>) -> f32 {
    values.sort_by(f32::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(1.0)
}

/// The change in each learned number that changes the model about as much as any other's.
fn natural_sizes(form: &Form<f32>, lesson: &Lesson<'_>) -> Vec<f32> {
    let mut sizes = form.clone();
    let effect = |k: usize| {
        (0.5 * lesson.errors[k] / form.units[k]) as f32 / (1 << form.shifts.additive) as f32
    };
    let widths = form
        .terms
        .iter()
        .flat_map(|term| form.precisions(term).map(|own| own.1.sqrt().recip()));
    let width = median(widths.collect());
    let centre_step = (1 << form.shifts.centre) as f32;
    let spread = centre_step * rms(form.terms.iter().flat_map(|term| &term.centre));
    let reach = if spread > 0.0 {
        width.min(2.0 * spread)
    } else {
        width
    };
    let encoders = form.curves.iter().filter(|curve| !curve.is_additive);
    let feature = match form.directions.is_empty() {
        true => 0.3 * reach / (1 << form.shifts.feature) as f32,
        false => 0.3 * rms(encoders.flat_map(|curve| &curve.values)),
    };
    for curve in &mut sizes.curves {
        let size = |at: usize| {
            if curve.is_additive {
                effect(at % curve.width)
            } else {
                feature
            }
        };
        curve.values = (0..curve.values.len()).map(size).collect();
    }
    for own in &mut sizes.directions {
        let size = rms(&own.weights) * 0.4;
        own.weights.fill(size);
        own.offset = 0.3 * reach;
    }
    let heaviest = |weights: &[f32]| weights.iter().fold(0.0, |most, w| w.abs().max(most));
    let usual = median(
        form.terms
            .iter()
            .map(|term| heaviest(&term.weights) * term.weight_step())
            .collect(),
    );
    for (term, own) in form.terms.iter().zip(&mut sizes.terms) {
        let widths = form
            .precisions(term)
            .map(|own| own.1.sqrt().recip().min(2.0 * reach));
        own.centre = widths.map(|width| width / centre_step).collect();
        own.roots.iter_mut().for_each(|root| *root *= 0.4);
        own.weights
            .fill((heaviest(&term.weights) * usual / term.weight_step()).sqrt());
    }
    sizes.bias = (0..form.bias.len()).map(effect).collect();
    sizes.runs_mut().flat_map(|run| run.2.to_vec()).collect()
}

/// Adds a share of the slopes of a Gaussian prior on the weights. It keeps out large ones that cancel,
/// which neither round nor generalise.
fn add_prior(form: &Form<f32>, lesson: &Lesson<'_>, share: f64, gradient: &mut Form<f32>) {
    let pull = |(unit, prior): (&f64, &f64)| (share * (unit / prior.max(*unit)).powi(2)) as f32;
    let pulls = Vec::from_iter(form.units.iter().zip(&lesson.priors).map(pull));
    for (term, out) in form.terms.iter().zip(&mut gradient.terms) {
        let step = term.weight_step().powi(2);
        for ((out, weight), pull) in out.weights.iter_mut().zip(&term.weights).zip(&pulls) {
            *out += pull * step * weight;
        }
    }
}

/// Trains a form. It ends early if the observer says so.
pub(super) fn tune(
    form: &mut Form<f32>,
    lesson: &Lesson<'_>,
    schedule: Schedule,
    random: &mut fastrand::Rng,
    observer: &dyn Observer,
) {
    let sizes = natural_sizes(form, lesson);
    let total: f64 = lesson
        .rows
        .iter()
        .map(|&row| lesson.samples.weight(row))
        .sum();
    let (mut means, mut squares) = (vec![0.0_f32; sizes.len()], vec![0.0_f32; sizes.len()]);
    let (mut gradient, mut scored, mut order) = (form.clone(), form.clone(), Vec::new());
    for step in (0..schedule.steps).take_while(|_| observer.stop().is_none()) {
        if order.len() < BATCH.min(lesson.rows.len()) {
            order.clone_from(&lesson.rows);
            random.shuffle(&mut order);
        }
        let rows = order.split_off(order.len().saturating_sub(BATCH));
        if schedule.rounds {
            for ((_, (low, high), own), (_, _, out)) in form.runs_mut().zip(scored.runs_mut()) {
                vectorised(
                    #[inline(always)]
                    || {
                        for (own, out) in own.iter_mut().zip(out) {
                            *own = own.clamp(low as f32 - 0.49, high as f32 + 0.49);
                            *out = own.round_ties_even();
                        }
                    },
                );
            }
        }
        let scored = if schedule.rounds { &scored } else { &*form };
        let pass = Pass::new(scored, lesson.batch(scored, &rows, random));
        let slopes = pass.slopes(scored, lesson.slopes(scored, &rows, &pass.scores, None));
        pass.gradient(scored, &slopes, &mut gradient);
        let weight: f64 = rows.iter().map(|&row| lesson.samples.weight(row)).sum();
        add_prior(form, lesson, weight / total, &mut gradient);

        let (done, count) = (step as f32 / schedule.steps as f32, step as i32 + 1);
        let rate = schedule.rate
            * (count as f32 / WARM_UP).min(1.0)
            * (0.5 + 0.5 * (std::f32::consts::PI * done).cos());
        let rate = rate * (1.0 - 0.99_f32.powi(count)).sqrt() / (1.0 - 0.9_f32.powi(count));
        let mut first = 0;
        for ((kind, _, own), (_, _, slopes)) in form.runs_mut().zip(gradient.runs_mut()) {
            let run = first..first + own.len();
            first = run.end;
            if schedule.rounds && done > last_moment(kind) {
                continue;
            }
            let least = if kind == Kind::Root { 0.1 } else { f32::MIN };
            let moments = means[run.clone()].iter_mut().zip(&mut squares[run.clone()]);
            vectorised(
                #[inline(always)]
                || {
                    for (((own, slope), size), (mean, square)) in
                        own.iter_mut().zip(&*slopes).zip(&sizes[run]).zip(moments)
                    {
                        let slope = slope * size;
                        // The constants keep a number that no row moves from falling to slow, tiny moments.
                        (*mean, *square) = (
                            0.9 * *mean + 0.1 * slope + 1e-20,
                            0.99 * *square + 0.01 * slope * slope + 1e-20,
                        );
                        *own = (*own - rate * size * *mean / (square.sqrt() + 1e-3)).max(least);
                    }
                },
            );
        }
    }
}
