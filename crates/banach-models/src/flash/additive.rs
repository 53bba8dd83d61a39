//! Additive models to start from, for budgets that the code of terms would use up.
//!
//! The ordinary fit's own additive part is no such start: it holds only what its terms left over.

use banach_optim::{LossKind, Quiet};

use super::{Search, losses};
use crate::convex;
use crate::error::Result;
use crate::model::{Encoder, Head, Model};
use crate::plan::{KernelKind, Kernels, Lambda, Plan, Settings};
use crate::review::Review;
use crate::validation::{Samples, calibrate};

/// A spline only has to choose columns and knots, so it gets at most this many targets, and this gap.
const MOST_TARGETS: usize = 12_000;
const TOLERANCE: f64 = 0.03;
/// The values of λ, as shares of the noise in a feature's product with the targets. They end early
/// once a spline is no better than the last, or has more hinges than such budgets hold.
const NOISE_SHARES: [f64; 5] = [0.1, 0.03, 0.01, 0.003, 0.001];
const MANY_HINGES: usize = 100;
/// Up to this budget, it may pay to do without the code for numbers, or that for categories.
const TIGHT_BYTES: usize = 640;

impl Search<'_> {
    /// Rough splines of the columns that the plan lets a model read, unless it asks for a kernel.
    pub(super) fn splines(&self, held_out: &Samples<'_>, errors: &[f64]) -> Vec<Model> {
        let (table, teacher) = (self.plan, self.teacher);
        if !table.plan.learns_stages() {
            return Vec::new();
        }
        let is_allowed = |input: usize| {
            table.plan.max_inputs.is_none()
                || teacher.preprocessing().encoders().any(|own| own.0 == input)
                || teacher.additive().iter().any(|own| own.0 == input)
        };
        let allowed = (table.preprocessing.encoders()).filter(|own| is_allowed(own.0));
        let all = Vec::from_iter(allowed.map(|(input, own)| (input, own.clone())));
        let (numbers, categories): (Vec<_>, Vec<_>) =
            (all.iter().cloned()).partition(|own| matches!(own.1, Encoder::Number { .. }));
        let mut choices = vec![all];
        if self.bytes <= TIGHT_BYTES && !numbers.is_empty() && !categories.is_empty() {
            choices.extend([numbers, categories]);
        }
        let mut rows = self.samples.weighted_rows();
        fastrand::Rng::with_seed(self.seed).shuffle(&mut rows);
        rows.truncate(MOST_TARGETS.div_ceil(self.samples.outputs()));
        let some = &self.samples.select(&rows);
        // A spline that fails or is stopped leaves the other starts as they are.
        (choices.into_iter().filter(|own| !own.is_empty()))
            .filter_map(|own| self.spline(own, some, held_out, errors).ok()?)
            .filter(|own| !own.additive().is_empty())
            .collect()
    }

    /// The best spline of these encoders' inputs on the held-out rows.
    fn spline(
        &self,
        encoders: Vec<(usize, Encoder)>,
        some: &Samples<'_>,
        held_out: &Samples<'_>,
        errors: &[f64],
    ) -> Result<Option<Model>> {
        let squares: f64 = (0..some.len()).map(|row| some.weight(row).powi(2)).sum();
        let noise = some.spread(&some.mean_targets()) * (squares * some.outputs() as f64).sqrt();
        // The logistic loss of more classes can take longer than the rest of the search.
        let is_logistic = some.classes() == Some(2);
        let settings = Settings {
            kernels: vec![KernelKind::Spline],
            loss: is_logistic.then_some(LossKind::Logistic),
            lambda: Some(noise),
            tolerance: TOLERANCE,
            memory: self.plan.plan.memory,
            ..Settings::default()
        };
        let mut plan = Plan::new(&settings, self.plan.traits)?.reading(&self.plan.preprocessing);
        if let Kernels::Hinges(spline) = &mut plan.kernels {
            spline.encoders = encoders;
        }
        let (mut best, mut least) = (None, f64::INFINITY);
        for share in NOISE_SHARES {
            if !noise.is_normal() || self.observer.stop().is_some() {
                break;
            }
            plan.lambda = Lambda::Given(share * noise);
            let trained = convex::fit(some, &plan, &Quiet(self.observer))?;
            let head = match is_logistic {
                true => Head::new(1.0),
                false => calibrate(some, trained.scores(some.rows())?.as_ref()),
            };
            let model = Review::new(self.plan).model(trained.clone(), head)?;
            let losses = losses(Some(&model), held_out, errors)?;
            let loss = held_out.mean(|row| losses[row]);
            if loss >= least {
                break;
            }
            (best, least) = (Some(model), loss);
            if trained.terms() >= MANY_HINGES {
                break;
            }
            plan = plan.after(Some(trained));
        }
        Ok(best)
    }
}
