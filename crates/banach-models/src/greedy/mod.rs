//! A budget of terms for atoms that do not move, with the width, λ and size chosen on validation rows.

mod pursuit;

use banach_kernels::Kernel;
use banach_optim::{Observer, Progress, Status};
use faer::Mat;
use fastrand::Rng;
use rayon::prelude::*;

use crate::error::Result;
use crate::local::weights::{self, Solved};
use crate::local::{self, Frame, LEVELS, sizes};
use crate::model::Expansion;
use crate::plan::{Budget, Centres, Lambda, Method, Plan, Trained};
use crate::validation::{Fold, Samples, Validation};
use crate::{convex, exact, gtv};
use pursuit::{Greedy, Sites};

/// The rounds of swaps in the last fit, unless the limit on iterations is lower.
const SWAPS: usize = 8;
/// The widths that may be tried, as powers of 2 times the spread of the rows.
const OCTAVES: std::ops::RangeInclusive<i32> = -8..=3;
/// Plan are chosen on at most this many rows of a fold.
const TRIAL_ROWS: usize = 20_000;

/// What validation chooses.
#[derive(Clone, Copy)]
struct Choices {
    octave: i32,
    level: i32,
    terms: usize,
}

/// Choices with their scores on the held-out rows.
struct Trial {
    choices: Choices,
    scores: Mat<f64>,
    risk: f64,
    /// The first fold's model.
    model: Expansion,
}

struct Fit<'a> {
    samples: &'a Samples<'a>,
    plan: &'a Plan,
    sites: Sites,
    frame: Frame,
    observer: &'a dyn Observer,
}

/// The fit, where `hurried` ends the search and `observer` the last exact solve.
pub(crate) fn fit(
    samples: &Samples<'_>,
    plan: &Plan,
    hurried: &dyn Observer,
    observer: &dyn Observer,
) -> Result<Trained> {
    exact::check_overflow(plan.kernels.given(), samples.rows())?;
    let sites = match plan.centres {
        _ if plan.kernels.are_linear() => Sites::Features,
        Centres::Grid => Sites::Points(gtv::grid_points(samples, plan)?),
        _ => Sites::Data,
    };
    let fit = Fit {
        samples,
        plan,
        sites,
        frame: Frame::new(samples, plan),
        observer: hurried,
    };
    let most = plan.budget.most();
    let mut choices = Choices {
        octave: -1,
        level: 0,
        terms: most,
    };
    let (mut assessment, mut fallback) = (None, None);
    if plan.fixed_lambda().is_none() {
        let validation = local::validation(samples, plan);
        let trial = fit.choose(&validation, choices)?;
        assessment = validation.assess(trial.scores.as_ref());
        (choices, fallback) = (trial.choices, Some(trial.model));
    }

    let (kernels, mut rng) = (fit.kernels(choices)?, Rng::with_seed(plan.seed));
    let greedy = fit.greedy(samples, &kernels, choices);
    // The first fold's centres are training rows too, so its model is a fair start.
    let start = plan
        .warm_start
        .clone()
        .filter(|model| fit.is_allowed(model, &kernels))
        .or(fallback);
    let start = start.map_or_else(|| greedy.constant(), |model| greedy.settle(&model))?;
    let mut solved = greedy.grow(start, choices.terms, &mut rng)?;
    let swaps = plan
        .max_iterations
        .map_or(SWAPS, |limit| SWAPS.min(limit - 1));
    for swap in (0..swaps).take_while(|_| hurried.stop().is_none()) {
        hurried.progress(&Progress::new("exchanging terms", swap));
        solved = greedy.swap(solved, choices.terms.min(samples.targets().len()), &mut rng)?;
    }
    let stop = hurried
        .stop()
        .or((swaps < SWAPS).then_some(Status::IterationLimit));
    if stop.is_some() {
        solved = weights::solve(samples, &solved.expansion, greedy.lambda, plan, observer)?;
    } else if let Some(exact) = fit.unconstrained(&solved, most)? {
        return Ok(exact);
    }
    let peak = if stop.is_none() {
        greedy.peak(&solved, &mut rng)?
    } else {
        None
    };
    Ok(Trained {
        assessment,
        ..solved.report(greedy.lambda, plan, stop, peak)
    })
}

impl Fit<'_> {
    fn kernels(&self, choices: Choices) -> Result<Vec<Kernel>> {
        self.plan
            .kernels
            .at_width(self.frame.length * 2_f64.powi(choices.octave))
    }

    fn greedy<'a>(
        &'a self,
        samples: &'a Samples<'a>,
        kernels: &'a [Kernel],
        choices: Choices,
    ) -> Greedy<'a> {
        Greedy {
            samples,
            sites: &self.sites,
            kernels,
            lambda: self
                .frame
                .lambda(self.plan, choices.level, self.samples.len()),
            spread: self.frame.spread,
            plan: self.plan,
            observer: self.observer,
        }
    }

    /// Whether every term of a model is one of this fit's atoms.
    fn is_allowed(&self, model: &Expansion, kernels: &[Kernel]) -> bool {
        let is_site = |centre| match &self.sites {
            Sites::Data => self.samples.rows().iter().any(|row| row == centre),
            Sites::Points(points) => points.iter().any(|point| point == centre),
            Sites::Features => true,
        };
        model.feature_scales().is_none()
            && model
                .kernels()
                .iter()
                .all(|kernel| kernels.contains(kernel))
            && model.centres().iter().all(is_site)
    }

    /// The exact fit with no budget, where λ and the widths are given and it is within the budget.
    fn unconstrained(&self, solved: &Solved, most: usize) -> Result<Option<Trained>> {
        if self.plan.fixed_lambda().is_none() || solved.expansion.terms() >= most {
            return Ok(None);
        }
        let unlimited = Plan {
            method: Method::Convex,
            budget: Budget::NONE,
            ..self.plan.clone()
        };
        let exact = convex::fit(self.samples, &unlimited, self.observer)?;
        let good = exact.certificate.status == Status::Optimal && exact.expansion.terms() <= most;
        Ok(good.then_some(exact))
    }

    /// Walks the width and then λ for as long as the held-out rows favour it.
    fn choose(&self, validation: &Validation, first: Choices) -> Result<Trial> {
        let mut rng = Rng::with_seed(self.plan.seed);
        let mut some =
            |rows: &[usize]| rng.choose_multiple(rows.iter().copied(), TRIAL_ROWS.min(rows.len()));
        let folds = Vec::from_iter(
            validation
                .folds
                .iter()
                .map(|fold| self.samples.select(&some(&fold.train))),
        );
        let sizes = match (self.plan.budget, self.plan.lambda) {
            (Budget::Within(_), Lambda::Chosen) => sizes::ladder(self.samples, first.terms),
            _ => vec![first.terms.min(self.samples.len())],
        };
        let mut best = self.attempt(validation, &folds, &sizes, first)?;
        let moves = [
            (self.plan.kernels.are_chosen(), [1, 0]),
            (self.plan.lambda == Lambda::Chosen, [0, 1]),
        ];
        for (_, [octaves, levels]) in moves.into_iter().filter(|(open, _)| *open) {
            for sign in [1, -1] {
                let mut moved = false;
                while self.observer.stop().is_none() {
                    let (octave, level) = (
                        best.choices.octave + sign * octaves,
                        best.choices.level + sign * levels,
                    );
                    if !(OCTAVES.contains(&octave) && LEVELS.contains(&level)) {
                        break;
                    }
                    let rival = self.attempt(
                        validation,
                        &folds,
                        &sizes,
                        Choices {
                            octave,
                            level,
                            ..first
                        },
                    )?;
                    if rival.risk >= best.risk {
                        break;
                    }
                    (best, moved) = (rival, true);
                }
                if moved {
                    break;
                }
            }
        }
        Ok(best)
    }

    /// Grows each fold's model through the sizes, and returns the smallest that is as good as the best.
    fn attempt(
        &self,
        validation: &Validation,
        folds: &[Samples<'_>],
        sizes: &[usize],
        choices: Choices,
    ) -> Result<Trial> {
        let kernels = self.kernels(choices)?;
        let mut models: Vec<Option<Solved>> = folds.iter().map(|_| None).collect();
        let grow = |terms, last: Option<&Trial>| {
            if last.is_some() && self.observer.stop().is_some() {
                return Ok(None);
            }
            let grow = |((model, rows), fold): ((&mut Option<Solved>, _), &Fold)| {
                let greedy = self.greedy(rows, &kernels, choices);
                let start = model.take().map_or_else(|| greedy.constant(), Ok)?;
                let grown = greedy.grow(start, terms, &mut Rng::with_seed(self.plan.seed))?;
                let held_out = validation.held_out.rows().slice(fold.held_out.clone());
                let expansion = model.insert(grown).expansion.clone();
                Ok((expansion.scores(&held_out)?, expansion))
            };
            let grown = models
                .par_iter_mut()
                .zip(folds)
                .zip(&validation.folds)
                .map(grow);
            let (scores, mut expansions): (Vec<_>, Vec<_>) = grown.collect::<Result<_>>()?;
            let scores = validation.pool(scores);
            let risk = validation.risk(scores.as_ref());
            let tried = format!(
                "width 2^{}, regularisation {}",
                choices.octave, choices.level
            );
            validation.announce(self.observer, &tried, terms, risk);
            let choices = Choices { terms, ..choices };
            Ok(Some(Trial {
                choices,
                risk,
                scores,
                model: expansions.swap_remove(0),
            }))
        };
        sizes::smallest(validation, sizes, grow, |trial| trial.scores.as_ref())
    }
}
