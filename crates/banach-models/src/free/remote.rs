//! Free centres on rows that stay where they are, in chunks on other machines.
//!
//! One machine searches on a random sample of bounded size. The driver then moves the centres by
//! quasi-Newton steps on all rows, and solves the weights exactly on all rows. Each of those rounds
//! sends out the model and brings back sums, so neither traffic nor memory grows with the rows.

use banach_optim::{Observer, Progress, Status, TimeLimit};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::lifted::{Lifted, Sums};
use super::objective::{Objective, smooth_loss};
use super::trainer::{PROBES, Trainer, polish};
use super::weights::{self, Solved};
use super::{hurried, passes, peaks, selection, sizes, with_loss};
use crate::calibration;
use crate::chunks::{Answer, Driver, Errand, Fit, Question, Terms, out_of_turn};
use crate::train::{HeldOut, Samples, Settings, TrainError};

/// The rounds that move the centres, and those that look for the highest peak of |η|.
const MOVING_ROUNDS: usize = 100;
const PEAK_ROUNDS: usize = 6;
/// The share of a time limit that the search on the sample may take.
const SAMPLE_SHARE: f64 = 0.6;

/// A sum over all rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Round {
    draft: Draft,
    sum: Sum,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Sum {
    /// The loss and its gradient, with the rows pushed this far.
    Gradient(f32),
    /// η and its gradient at these terms.
    Peaks(Draft),
}

/// Some chunks' share of a [`Round`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Share(Sums);

impl Share {
    pub fn plus(self, other: Self) -> Self {
        Self(Sums::total([self.0, other.0]).unwrap_or_default())
    }
}

impl Round {
    pub fn answer(&self, chunk: &Samples<'_>, settings: &Settings) -> Result<Share, TrainError> {
        let (draft, rows) = (&self.draft, &passes::weighted_rows(chunk)[..]);
        if (draft.features(), draft.outputs()) != (chunk.rows().features(), chunk.outputs()) {
            return Err(out_of_turn());
        }
        Ok(Share(match &self.sum {
            Sum::Gradient(push) => {
                let loss = smooth_loss(settings, draft.frame.spread);
                passes::sums((draft, &Lifted::new(draft)), (chunk, rows), &*loss, *push)
            }
            Sum::Peaks(probes) => {
                let (scores, loss) = (passes::scores(draft, chunk, rows), settings.build_loss());
                let dual = selection::residuals((chunk, rows), scores.as_ref(), &*loss).0;
                peaks::survey(probes, (chunk, rows), dual.as_ref())
            }
        }))
    }

    fn ask(driver: &Driver<'_>, draft: &Draft, sum: Sum) -> Result<Sums, TrainError> {
        let draft = draft.clone();
        match driver.ask(Question::Round(Self { draft, sum }))? {
            Answer::Share(share) => Ok(share.0),
            _ => Err(out_of_turn()),
        }
    }
}

/// Terms, on their way to a sample and back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Probes(Draft);

impl Probes {
    /// Rows of the sample that these terms get wrong.
    pub fn starts(&self, sample: &Samples<'_>, settings: &Settings) -> Result<Self, TrainError> {
        let (trainer, mut rng) = (
            Trainer::new(sample, settings, &())?,
            Rng::with_seed(settings.seed),
        );
        Ok(Self(trainer.probes(&self.0, PROBES, &mut rng)))
    }
}

/// The model that the search on a sample chose, and how to train it on all rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Found {
    draft: Draft,
    /// λ for all rows, in the targets' units and in the frame's.
    lambda: (f64, f32),
    prior: Option<f32>,
    push: f32,
    terms: Option<usize>,
    held_out: Option<HeldOut>,
    sharpness: Option<f64>,
    stop: Option<Status>,
}

/// Searches on a sample of this many `rows`.
pub(crate) fn search(
    sample: &Samples<'_>,
    rows: usize,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Found, TrainError> {
    // The loss is a sum, so a share of the rows is balanced by the same share of λ.
    let on_sample = Settings {
        lambda: (settings.lambda).map(|lambda| lambda * sample.len() as f64 / rows as f64),
        ..settings.clone()
    };
    let limit = settings.time_limit.map(|limit| limit.mul_f64(SAMPLE_SHARE));
    let observer = &TimeLimit::new(observer, limit);
    let trainer = Trainer::new(sample, &on_sample, observer)?;
    let choice = sizes::choose(&trainer)?;
    let lambda = choice.recipe.lambda(settings, &trainer.frame, rows);
    let objective = trainer.objective(choice.recipe, lambda);
    let validated = choice.validated.as_ref();
    let scores = validated.and_then(|validated| validated.scores.as_ref());
    Ok(Found {
        lambda: (lambda, objective.lambda),
        prior: objective.prior,
        push: choice.recipe.push,
        terms: choice.terms,
        held_out: validated.map(|validated| validated.summary),
        sharpness: scores.map(|(rows, scores)| {
            calibration::sharpness_on(sample, scores.as_ref(), |row| rows[row])
        }),
        stop: choice.stop,
        draft: choice.draft,
    })
}

/// Fits free centres for a differentiable loss, starting on a sample that has each row by `chance`.
pub(crate) fn train(
    driver: &Driver<'_>,
    chance: f64,
    observer: &dyn Observer,
) -> Result<Fit, TrainError> {
    let settings = &with_loss(driver.settings, driver.count.classes.is_some())?;
    let (driver, hurried) = (&driver.under(settings), &hurried(settings, observer));
    let errand = Errand::Search(driver.warm_start(), driver.count.rows);
    let Answer::Found(mut found) = driver.ask(Question::Sample(chance, errand))? else {
        return Err(out_of_turn());
    };
    move_centres(driver, &mut found, hurried)?;

    let (start, lambda) = (found.draft.expansion()?, found.lambda.0);
    let solved = if let Some(status) = observer.stop() {
        let loss = driver.total(Question::Loss(Terms::new(&start)))?;
        Solved::unproved(&start, loss, lambda, settings, status)?
    } else {
        weights::solve_streamed(
            &driver.sums_over(&start),
            &start,
            lambda,
            settings,
            observer,
        )?
    };
    let peak = highest_peak(driver, chance, &solved.draft(&found.draft), observer)?;
    let settings = Settings {
        terms: found.terms,
        ..settings.clone()
    };
    let mut trained = solved.report(lambda, &settings, found.stop, None, peak);
    trained.held_out = found.held_out;
    Ok(Fit {
        trained,
        sharpness: found.sharpness,
    })
}

fn move_centres(
    driver: &Driver<'_>,
    found: &mut Found,
    observer: &dyn Observer,
) -> Result<(), TrainError> {
    let objective = Objective {
        loss: &*smooth_loss(driver.settings, found.draft.frame.spread),
        lambda: found.lambda.1,
        prior: found.prior,
        bias: driver.settings.bias,
    };
    let (mut round, mut failure) = (0, None);
    polish(&mut found.draft, &objective, MOVING_ROUNDS, |(draft, _)| {
        let mut progress = Progress::new("training on all chunks", round);
        (progress.steps, progress.terms) = (Some(MOVING_ROUNDS), Some(draft.terms()));
        observer.progress(&progress);
        round += 1;
        if let Some(status) = observer.stop() {
            found.stop = Some(status);
            return None;
        }
        let sums = Round::ask(driver, draft, Sum::Gradient(found.push));
        sums.map_err(|error| failure = Some(error)).ok()
    });
    failure.map_or(Ok(()), Err)
}

/// The highest |η| that a local search finds, unless it is stopped.
fn highest_peak(
    driver: &Driver<'_>,
    chance: f64,
    draft: &Draft,
    observer: &dyn Observer,
) -> Result<Option<f64>, TrainError> {
    if observer.stop().is_some() {
        return Ok(None);
    }
    let errand = Errand::Probes(Probes(draft.clone()));
    let Answer::Probes(Probes(mut probes)) = driver.ask(Question::Sample(chance, errand))? else {
        return Err(out_of_turn());
    };
    let heights = peaks::climb(&mut probes, PEAK_ROUNDS, |probes| {
        let survey = || Round::ask(driver, draft, Sum::Peaks(probes.clone()));
        observer.stop().is_none().then(survey).transpose()
    })?;
    let highest = heights.into_iter().reduce(f64::max);
    Ok(highest.filter(|_| observer.stop().is_none()))
}
