//! Chooses what a convex fit leaves out, and then fits all rows.
//!
//! Small data gets five folds, and larger data one hold-out. The width is chosen on a sample of the
//! training rows, and λ again on a larger one, so the cost of choosing stops growing with the rows.

use banach_optim::{Certificate, LossKind, Observer, Penalty, SolveError};

use super::search::{Search, Trial};
use super::{CrossValidation, Fold, folds, ranges};
use crate::train::{self, HeldOut, KernelKind, Samples, Settings, Solver, TrainError, Trained};

/// The most rows that get five folds, and three.
const FIVE_FOLD_ROWS: usize = 500;
const THREE_FOLD_ROWS: usize = 1500;
/// The most training rows in the search for a width, in the later one for λ, and for a linear model.
const WIDTH_ROWS: usize = 1200;
const LAMBDA_ROWS: usize = 4000;
const LINEAR_ROWS: usize = 100_000;
/// The most rows held out. They measure an accuracy of 90% to a third of a point.
const HELD_OUT_ROWS: usize = 8000;
/// The gap of the folds' fits, whose scores do not need more.
const FOLD_TOLERANCE: f64 = 1e-3;
/// The halvings of the width that may follow when all rows cannot be interpolated, though the folds could.
const NARROWINGS: usize = 6;

pub(crate) fn train(
    samples: &Samples<'_>,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Trained, TrainError> {
    let settings = &Settings {
        loss: Some(loss(samples, settings)),
        centres: Some(settings.placement()),
        time_limit: None,
        ..settings.clone()
    };
    let linear = settings.kernels == [KernelKind::Linear];
    let plan = Plan::new(samples, settings, observer);
    let mut search = plan.search(if linear { LINEAR_ROWS } else { WIDTH_ROWS });
    if settings.needs_width() {
        search.walk_widths(0.7 * ranges::spread(&search.validation.splits[0].0));
    } else {
        search.walk_lambdas(None, None);
    }
    let used = search.validation.splits[0].0.len();
    if let (Some(choice), Some((best, _))) = (search.choice(), &search.best)
        && !linear
        && 2 * plan.folds[0].train.len() > 3 * used
        && samples.len() > THREE_FOLD_ROWS
    {
        let mut larger = plan.search(LAMBDA_ROWS);
        let growth = plan.growth(&search) / plan.growth(&larger);
        let top = if choice.width == best.width {
            choice.score.lambda
        } else {
            best.score.lambda
        } * growth
            * search.ratio();
        // More rows can carry a narrower kernel.
        for width in best
            .width
            .map_or(vec![None], |width| vec![Some(width), Some(0.7 * width)])
        {
            larger.walk_lambdas(width, Some(top));
        }
        if larger.best.is_some() && observer.stop().is_none() {
            search = larger;
        }
    }
    plan.finish(search)
}

/// The loss, where it is left out along with λ: for classes, the one that suits the penalty's solver.
fn loss(samples: &Samples<'_>, settings: &Settings) -> LossKind {
    let open =
        settings.lambda.is_none() && settings.solver == Solver::Auto && samples.classes().is_some();
    settings.loss.unwrap_or(match settings.penalty {
        Penalty::Rkhs if open && settings.kernels != [KernelKind::Linear] => LossKind::Hinge,
        _ if open => LossKind::SquaredHinge,
        _ => LossKind::Square,
    })
}

struct Plan<'a> {
    samples: &'a Samples<'a>,
    settings: &'a Settings,
    observer: &'a dyn Observer,
    /// A lone fold with nothing held out stands for the validation rows, or for want of any.
    folds: Vec<Fold>,
}

impl<'a> Plan<'a> {
    fn new(samples: &'a Samples<'a>, settings: &'a Settings, observer: &'a dyn Observer) -> Self {
        let (count, kept) = match samples.len() {
            ..=FIVE_FOLD_ROWS => (5, 5),
            rows if rows <= THREE_FOLD_ROWS => (3, 3),
            _ => (4, 1),
        };
        let mut folds = if samples.validation().is_some() {
            Vec::new()
        } else {
            folds(samples, count, settings.seed)
        };
        folds.truncate(kept);
        if folds.is_empty() {
            folds.push(Fold {
                train: (0..samples.len()).collect(),
                held_out: Vec::new(),
            });
        }
        Self {
            samples,
            settings,
            observer,
            folds,
        }
    }

    /// At most `limit` of the rows, with every class in its own proportion and none left out.
    fn thinned(&self, rows: &[usize], limit: usize) -> Vec<usize> {
        let samples = self.samples;
        let mut rows = rows.to_vec();
        if rows.len() <= limit {
            return rows;
        }
        rows.retain(|&row| {
            samples
                .row_weights()
                .is_none_or(|weights| weights[row] > 0.0)
        });
        fastrand::Rng::with_seed(self.settings.seed).shuffle(&mut rows);
        let class = |&row: &usize| samples.classes().map_or(0, |_| samples.label(row));
        rows.sort_by_cached_key(class);
        let classes = rows.chunk_by(|a, b| class(a) == class(b));
        let mut kept: Vec<usize> = classes
            .flat_map(|own| own.iter().take((own.len() * limit).div_ceil(rows.len())))
            .copied()
            .collect();
        kept.sort_unstable();
        kept
    }

    /// A search on at most `limit` training rows a fold.
    fn search(&self, limit: usize) -> Search<'a> {
        let thin = |fold: &Fold| Fold {
            train: self.thinned(&fold.train, limit),
            held_out: self.thinned(&fold.held_out, HELD_OUT_ROWS.max(limit)),
        };
        let folds: Vec<Fold> = self.folds.iter().map(thin).collect();
        let validation = CrossValidation::of_folds(self.samples, &folds).unwrap_or_else(|| {
            let own = || self.samples.select(&folds[0].train);
            CrossValidation::apart(
                self.samples,
                &folds[0].train,
                &self
                    .samples
                    .validation()
                    .map_or_else(own, |given| given.select(&Vec::from_iter(0..given.len()))),
            )
        });
        let settings = Settings {
            lambda: self
                .settings
                .lambda
                .map(|lambda| lambda / self.growth_from(folds[0].train.len())),
            solver: Solver::Auto,
            tolerance: self.settings.tolerance.max(FOLD_TOLERANCE),
            max_iterations: None,
            warm_start: None,
            ..self.settings.clone()
        };
        Search::new(validation, settings, self.observer)
    }

    /// The λ for all rows over that for `rows` of them. Under `l1`, λ must keep down the noise in
    /// η, which grows as the root of the rows. A quadratic penalty is a prior, which does not grow.
    fn growth_from(&self, rows: usize) -> f64 {
        if self.settings.penalty == Penalty::L1 {
            (self.samples.len() as f64 / rows as f64).sqrt()
        } else {
            1.0
        }
    }

    fn growth(&self, search: &Search<'_>) -> f64 {
        self.growth_from(search.validation.splits[0].0.len())
    }

    /// The settings for all rows that a trial stands for.
    fn settings_of(&self, search: &Search<'_>, trial: &Trial) -> Settings {
        Settings {
            lambda: self
                .settings
                .lambda
                .or(Some(trial.score.lambda * self.growth(search))),
            widths: trial
                .width
                .map_or_else(|| self.settings.widths.clone(), |width| vec![width]),
            ..self.settings.clone()
        }
    }

    /// Fits all rows at the search's choice. After a stop, the best fold's model may stand in.
    fn finish(&self, mut search: Search<'_>) -> Result<Trained, TrainError> {
        let (Some(choice), Some((best, fold_fit))) = (search.choice(), search.best.take()) else {
            let stopped = self
                .observer
                .stop()
                .map(|status| SolveError::Stopped(status).into());
            return Err(stopped
                .or(search.failure)
                .unwrap_or(SolveError::Overflow.into()));
        };
        let whole = self
            .observer
            .stop()
            .is_none()
            .then(|| self.fit_all(self.settings_of(&search, &choice)));
        let (mut fit, trial) = match (whole, self.observer.stop()) {
            (Some(Ok(fit)), _) if fit.certificate.gap() <= 0.1 => (fit, choice),
            (Some(whole), None) => (whole?, choice),
            _ => (self.stand_in(&search, &best, fold_fit)?, best),
        };
        let held_out = search.validation.held_out();
        if self.samples.validation().is_some() || search.validation.held_out_rows.is_some() {
            let constant_score = ranges::constant_score(self.samples, held_out);
            fit.held_out = Some(HeldOut {
                score: trial.score.score,
                constant_score,
                rows: held_out.len(),
            });
        }
        fit.held_out_scores = search
            .validation
            .held_out_rows
            .map(|rows| (rows, trial.score.predictions));
        Ok(fit)
    }

    fn fit_all(&self, mut settings: Settings) -> Result<Trained, TrainError> {
        for _ in (0..NARROWINGS).filter(|_| self.settings.needs_width()) {
            match train::train(self.samples, &settings, self.observer) {
                Err(TrainError::Solve(SolveError::Infeasible)) => settings.widths[0] *= 0.5,
                outcome => return outcome,
            }
        }
        train::train(self.samples, &settings, self.observer)
    }

    /// A fold's model as an answer for all rows: its true objective there, and nothing proved.
    fn stand_in(
        &self,
        search: &Search<'_>,
        trial: &Trial,
        fold_fit: Trained,
    ) -> Result<Trained, TrainError> {
        let (settings, loss) = (self.settings_of(search, trial), self.settings.build_loss());
        let loss_on = |samples: &Samples<'_>| -> Result<f64, TrainError> {
            Ok(samples
                .problem(&*loss, settings.bias)?
                .total_loss(fold_fit.expansion.scores(samples.rows())?.as_ref()))
        };
        let (lambda, mut objective) = (
            settings.lambda.unwrap_or(0.0),
            fold_fit.certificate.objective,
        );
        if lambda > 0.0 {
            let penalty =
                (objective - loss_on(&search.validation.splits[0].0)?).max(0.0) / fold_fit.lambda;
            objective = loss_on(self.samples)? + lambda * penalty;
        }
        let certificate = Certificate::new(
            objective,
            0.0,
            self.observer
                .stop()
                .unwrap_or(banach_optim::Status::Interrupted),
        );
        Ok(Trained::new(
            fold_fit.expansion,
            certificate,
            fold_fit.scope,
            lambda,
            &settings,
        ))
    }
}
