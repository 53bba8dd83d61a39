//! The mean of the models that do best together on the held-out rows.
//!
//! The winner of a search is joined, in turn, by whichever model most lowers the held-out risk of
//! the mean (Caruana, Niculescu-Mizil, Crew and Ksikes, 2004). Besides the search's own trials, a
//! narrow SVM may join, since it follows detail that descent on a few terms does not find alone.

use banach_optim::{LossKind, Penalty};
use faer::{Mat, Scale};
use rayon::prelude::*;

use super::passes;
use super::search::{Contest, Search};
use crate::Expansion;
use crate::train::{Samples, Settings, TrainError, exact};

/// The models that are averaged, counting repeats.
const TEACHERS: usize = 4;
/// The SVM's widths, in distances from a row to its nearest centre, and its λ, which is C = 4.
const SVM_WIDTHS: [f64; 2] = [0.55, 0.9];
const SVM_LAMBDA: f64 = 0.125;
/// A smaller model has no room for such detail, and on more rows an SVM costs more than the search.
const FEWEST_TERMS: usize = 48;
const MOST_ROWS: usize = 6000;

/// The teachers' mean scores on these rows.
pub(super) fn consensus(
    search: &Search<'_>,
    contest: &Contest,
    (samples, rows): (&Samples<'_>, &[usize]),
) -> Result<Mat<f64>, TrainError> {
    let trials = Vec::from_iter([&contest.best].into_iter().chain(&contest.beaten));
    let svms = svms(search, contest)?;
    let held_out = trials.iter().map(|trial| &trial.scores);
    let held_out = Vec::from_iter(held_out.chain(svms.iter().map(|svm| &svm.1)));
    let shares = shares(search, &held_out);
    let mut mean = Mat::zeros(rows.len(), samples.outputs());
    for (trial, share) in trials
        .iter()
        .zip(&shares)
        .filter(|(_, share)| **share > 0.0)
    {
        for draft in &trial.drafts {
            mean += passes::scores(draft, samples, rows) * Scale(share / trial.drafts.len() as f64);
        }
    }
    for ((width, _), &share) in svms.iter().zip(&shares[trials.len()..]) {
        if share > 0.0
            && let Some(svm) = svm(search, &search.trainer.rows, *width)?
        {
            mean += svm.scores(&samples.rows().select(rows.iter().copied()))? * Scale(share);
        }
    }
    Ok(mean)
}

/// Each model's share of the mean, from their held-out scores. The first always has one.
fn shares(search: &Search<'_>, scores: &[&Mat<f64>]) -> Vec<f64> {
    let (mut shares, mut sum) = (vec![0.0; scores.len()], scores[0].clone());
    shares[0] = 1.0 / TEACHERS as f64;
    for size in 2..=TEACHERS {
        let mean = |index: usize| (&sum + scores[index]) * Scale(1.0 / size as f64);
        let risks = (0..scores.len()).map(|index| (search.split.risk(mean(index).as_ref()), index));
        let next = risks
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0, |found| found.1);
        sum += scores[next];
        shares[next] += 1.0 / TEACHERS as f64;
    }
    shares
}

/// The widths of the SVMs that are worth trying, each with its held-out scores.
fn svms(search: &Search<'_>, contest: &Contest) -> Result<Vec<(f64, Mat<f64>)>, TrainError> {
    let (trainer, split) = (search.trainer, &search.split);
    let suited = trainer.samples.classes() == Some(2) && trainer.rows.len() <= MOST_ROWS;
    let mut found = Vec::new();
    if !suited || contest.best.terms < FEWEST_TERMS {
        return Ok(found);
    }
    for factor in SVM_WIDTHS {
        let width = factor * f64::from(contest.best.spacing) * trainer.frame.length;
        let score = |(rows, run): &(Vec<usize>, std::ops::Range<usize>)| {
            let held_out = split.held_out.rows().slice(run.clone());
            Ok(svm(search, rows, width)?
                .map(|svm| svm.scores(&held_out))
                .transpose()?)
        };
        let parts: Vec<Result<_, TrainError>> = split.folds.par_iter().map(score).collect();
        let parts = parts.into_iter().collect::<Result<Option<Vec<_>>, _>>()?;
        found.extend(parts.map(|parts| (width, split.pool(parts))));
    }
    Ok(found)
}

/// A Gaussian SVM on these rows, unless the search has been stopped.
fn svm(search: &Search<'_>, rows: &[usize], width: f64) -> Result<Option<Expansion>, TrainError> {
    let (trainer, mut model) = (search.trainer, None);
    let samples = trainer.samples.select(rows);
    let weight = samples
        .row_weights()
        .map_or(1.0, |all| all.iter().sum::<f64>() / all.len() as f64);
    let settings = Settings {
        widths: vec![width],
        loss: Some(LossKind::Hinge),
        penalty: Penalty::Rkhs,
        tolerance: 1e-2,
        memory: trainer.settings.memory / 2,
        ..Settings::default()
    };
    if trainer.stop().is_none() {
        let mut keep = |fit: crate::train::Trained| model = Some(fit.expansion);
        exact::path(
            &samples,
            &settings,
            &[SVM_LAMBDA * weight],
            trainer,
            &mut keep,
        )?;
    }
    Ok(model)
}
