//! Fits within budgets of flash: the rows are split, fitted as usual, and that fit is shrunk.

use banach_optim::{Certificate, LossKind, Observer, Penalty, Status, TimeLimit};
use faer::Mat;

use super::prepared::{Fitted, Prepared, completed};
use crate::assurance::{self, Aim, Evidence};
use crate::error::{Error, Result};
use crate::flash::{Search, least_bytes};
use crate::model::{Expansion, Head, Model, Report, Scope, Threshold};
use crate::plan::TablePlan;
use crate::review::Review;
use crate::validation::{Folding, Samples, Validation, calibrate};

/// One row in this many is held out to choose by.
const HELD_OUT_ONE_IN: usize = 6;
/// Each of the two ordinary fits may take one part in this many of a time limit.
const TIME_PARTS: u32 = 4;

impl Prepared<'_> {
    /// Hands the best integer model within each budget to `visit`, from the smallest up.
    pub(super) fn fit_in_flash(
        mut self,
        budgets: &[usize],
        observer: &dyn Observer,
        visit: &mut dyn FnMut(Fitted),
    ) -> Result<()> {
        if let Some(cautious) = self.samples.cautious.take() {
            self.samples.arrangement = cautious;
        }
        let (plan, samples) = (&self.plan, &self.samples);
        let observer = &TimeLimit::new(observer, plan.plan.time_limit);
        let reserved = usize::from(plan.aim.sets_threshold()) * Threshold::FLASH;
        let least = least_bytes(&constant(plan, samples)?)? + reserved;
        if let Some(bytes) = budgets.iter().find(|&&bytes| bytes < least) {
            return Err(Error::Refused(format!(
                "no model fits in {bytes} bytes of flash: the least that would do is {least}, for a constant"
            )));
        }
        let folding = Folding {
            ways: HELD_OUT_ONE_IN,
            folds: 1,
            seed: plan.plan.seed,
        };
        let mut validation = Validation::new(samples, plan.plan.loss, folding);
        validation.keep_first_fold(usize::MAX);
        let linear = Review::new(plan).linear_scores(samples, &plan.plan, &validation, observer);
        let some = samples.select(&validation.folds[0].train);
        let (teacher, mut teacher_of_all) = (teach(plan, &some, observer)?, None);
        let other_terms = if plan.leaves_shape_free {
            plan.settings.terms.unwrap_or(usize::MAX)
        } else {
            0
        };
        for &bytes in budgets {
            let search = Search {
                samples: &some,
                teacher: &teacher,
                plan,
                other_terms,
                bytes: bytes - reserved,
                seed: plan.plan.seed,
                observer,
            };
            let mut winner = search.choose(&validation.held_out)?;
            let held = winner.model.scores_of(validation.held_out.rows())?;
            let assessment = validation.assess(held.as_ref());
            if some.len() < samples.weighted_rows().len() && observer.stop().is_none() {
                let teacher = match &teacher_of_all {
                    Some(known) => known,
                    None if !winner.leans_on_teacher() => &teacher,
                    None => teacher_of_all.insert(teach(plan, samples, observer)?),
                };
                let again = Search {
                    samples,
                    teacher,
                    ..search
                }
                .follow(&winner)?;
                winner.model = again
                    .filter(|_| observer.stop().is_none())
                    .unwrap_or(winner.model);
            }
            let (mut model, status) = (winner.model, observer.stop());
            let scores = model.scores_of(samples.rows())?;
            let stopped_fit =
                Some(teacher.report().certificate.status).filter(|own| *own == Status::TimeLimit);
            let ending = status.or(stopped_fit).unwrap_or(Status::Local);
            model.report = report(samples, &scores, ending)?;
            model.report.held_out = assessment.as_ref().map(|own| own.held_out);
            if let (Some(figures), Some(linear)) = (&mut model.report.held_out, &linear) {
                validation.add_linear(figures, linear.as_ref());
            }
            model.head =
                assessment.map_or_else(|| calibrate(samples, scores.as_ref()), |own| own.head);
            let rows = Evidence {
                training: samples,
                held_out: validation
                    .is_independent
                    .then_some((&validation, held.as_ref())),
                encoded_by: None,
            };
            assurance::complete(&mut model, rows, &plan.aim)?;
            visit(completed(model, plan.settings.clone(), samples, &scores)?);
            if status.is_some() {
                break;
            }
        }
        Ok(())
    }
}

/// The ordinary fit. One of images would take long, and be no start for a small model.
fn teach(plan: &TablePlan, samples: &Samples<'_>, observer: &dyn Observer) -> Result<Model> {
    if plan.leaves_shape_free && crate::flash::pools(&plan.preprocessing) {
        return constant(plan, samples);
    }
    let mut prepared = Prepared {
        plan: plan.clone(),
        samples: samples.clone(),
    };
    (prepared.plan.flash, prepared.plan.rows) = (None, samples.len());
    prepared.plan.aim = Aim::default();
    prepared.spend(
        plan.plan
            .time_limit
            .map(|all| all - all / TIME_PARTS)
            .unwrap_or_default(),
    );
    Ok(prepared.fit(observer)?.model)
}

/// The best constant, whose scores for classes are logs of odds.
fn constant(plan: &TablePlan, samples: &Samples<'_>) -> Result<Model> {
    let (columns, outputs) = (
        plan.preprocessing.with_encoders(Vec::new())?,
        samples.outputs(),
    );
    let log = |mean: f64| (0.5 + 0.5 * mean).max(1e-9).ln();
    let bias = samples
        .mean_targets()
        .into_iter()
        .map(|mean| match samples.classes() {
            None => mean,
            Some(2) => log(mean) - log(-mean),
            Some(_) => log(mean),
        });
    let terms = Expansion::constant(0, bias.collect())?;
    let report = report(samples, &Mat::zeros(samples.len(), outputs), Status::Local)?;
    Model::new(columns, terms, Head::new(1.0), report)
}

/// The loss of these scores. No bound is known for weights on a lattice but that of every loss, 0.
fn report(samples: &Samples<'_>, scores: &Mat<f64>, status: Status) -> Result<Report> {
    let kind = if samples.classes().is_some() {
        LossKind::Logistic
    } else {
        LossKind::Square
    };
    let loss = kind.build(0.0);
    let total = samples.problem(&*loss, true)?.total_loss(scores.as_ref());
    let (certificate, objective) = (
        Certificate::new(total, 0.0, status),
        (kind, Penalty::L1, 0.0),
    );
    Ok(Report::new(
        certificate,
        Scope::ChosenCentres,
        samples.len(),
        objective,
    ))
}
