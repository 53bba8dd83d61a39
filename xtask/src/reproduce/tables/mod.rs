//! Tables I to IV of Xu's paper: sevens against nines, solved exactly.

mod lambda_max;
pub mod page;
pub mod paper;
#[cfg(test)]
mod tests;
mod together;

use super::{Context, Experiment};
use crate::mnist::Split;
use crate::output::small;
use anyhow::{Result, ensure};
use banach_models::Expansion;
use banach_models::train::{self, Samples, Settings, Solver};
use banach_optim::{Certificate, Observer, Penalty, Progress};
use indicatif::{ProgressBar, ProgressStyle};
use paper::{Column, Scores, TABLES, Table};
use serde::{Deserialize, Serialize};
use together::Together;

/// The most that a column's gap, and its distance from the known optimum, may be. Both are relative.
pub const TOLERANCE: f64 = 1e-6;

pub fn experiments() -> Vec<Experiment> {
    vec![
        Experiment::new(
            TABLES[0].name,
            "Table I: square loss, ℓ1 penalty",
            |context| run(context, &TABLES[0]),
        ),
        Experiment::new(
            TABLES[1].name,
            "Table II: square loss, ℓ2 penalty",
            |context| run(context, &TABLES[1]),
        ),
        Experiment::new(
            TABLES[2].name,
            "Table III: hinge loss, ℓ1 penalty",
            |context| run(context, &TABLES[2]),
        ),
        Experiment::new(
            TABLES[3].name,
            "Table IV: hinge loss, ℓ2 penalty",
            |context| run(context, &TABLES[3]),
        ),
        Experiment::new(
            "lambda-max",
            "the least λ with no terms, for Tables I and III",
            lambda_max::run,
        ),
    ]
}

/// One fit.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Fit {
    #[serde(flatten)]
    pub scores: Scores,
    pub objective: f64,
    pub dual_bound: f64,
    pub gap: f64,
}

impl Fit {
    fn new(terms: usize, certificate: &Certificate, (train, test): (f64, f64)) -> Self {
        Self {
            scores: Scores { terms, train, test },
            objective: certificate.objective,
            dual_bound: certificate.dual_bound,
            gap: certificate.gap(),
        }
    }
}

/// One column of a table. A table's JSON file is a list of these.
#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub lambda: f64,
    pub printed: Scores,
    pub exact: Fit,
    /// The relative distance of the exact objective from the known optimum.
    pub error: f64,
    /// Where the paper's algorithm stands after the paper's iterations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_printed: Option<Fit>,
}

fn run(context: &Context, table: &Table) -> Result<()> {
    let pair = Pair::new(context.mnist_pair()?)?;
    let exact = pair.fit_each(&table.settings(), &table.lambdas())?;
    let mut as_printed = Vec::new().into_iter();
    if context.as_printed && table.penalty == Penalty::L1 {
        as_printed = pair
            .fit_each(&table.printed_settings(), &table.lambdas())?
            .into_iter();
    }
    let outcome = |(column, exact): (&Column, Fit)| Outcome {
        lambda: column.lambda,
        printed: column.printed,
        exact,
        error: (exact.objective / column.optimum - 1.0).abs(),
        as_printed: as_printed.next(),
    };
    let outcomes: Vec<_> = table.columns.iter().zip(exact).map(outcome).collect();
    context.out.json(table.name, &outcomes)?;
    context
        .out
        .figure(table.name, &page::figure(table, &outcomes))?;
    context
        .out
        .page(table.name, &page::markdown(table, &outcomes))?;
    for Outcome {
        lambda,
        exact,
        error,
        ..
    } in outcomes
    {
        ensure!(
            exact.gap <= TOLERANCE,
            "at λ = {lambda} the gap is {:.1e}",
            exact.gap
        );
        ensure!(
            error <= TOLERANCE,
            "at λ = {lambda} the objective is {error:.1e} from the known optimum"
        );
    }
    Ok(())
}

impl Table {
    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        (settings.loss, settings.penalty, settings.widths) =
            (Some(self.loss), self.penalty, vec![self.width]);
        settings
    }

    /// The exact columns, from the results folder if it has them.
    pub fn exact_scores(&self, context: &Context, pair: &Pair) -> Result<Vec<Scores>> {
        let fits = match context.out.earlier::<Vec<Outcome>>(self.name)? {
            Some(outcomes) => outcomes.iter().map(|outcome| outcome.exact).collect(),
            None => pair.fit_each(&self.settings(), &self.lambdas())?,
        };
        Ok(fits.iter().map(|fit| fit.scores).collect())
    }

    /// The paper's algorithm, for the paper's iterations.
    pub fn printed_settings(&self) -> Settings {
        let mut settings = self.settings();
        settings.solver = Solver::Fppa;
        settings.max_iterations = Some(banach_optim::fppa::PRINTED_ITERATIONS);
        // The paper ran every iteration, whatever the gap.
        settings.tolerance = f64::MIN_POSITIVE;
        settings
    }

    pub fn lambdas(&self) -> [f64; 7] {
        self.columns.each_ref().map(|column| column.lambda)
    }
}

/// The training and test rows, as the solvers take them.
pub struct Pair {
    train: Samples<'static>,
    test: Samples<'static>,
}

impl Pair {
    pub fn new(split: &Split) -> Result<Self> {
        Ok(Self {
            train: split.train.samples()?,
            test: split.test.samples()?,
        })
    }

    /// One model, with its scores.
    pub fn fit(&self, settings: &Settings) -> Result<(Expansion, Fit)> {
        let bar = Bar::new(1)?;
        let trained = train::train(&self.train, settings, &bar)?;
        bar.0.finish_and_clear();
        let percents = self.percents(&trained.expansion)?;
        let fit = Fit::new(trained.expansion.terms(), &trained.certificate, percents[0]);
        Ok((trained.expansion, fit))
    }

    /// A fit at each of the increasing `lambdas`. They are solved from the largest, each from the last.
    pub fn fit_each(&self, settings: &Settings, lambdas: &[f64]) -> Result<Vec<Fit>> {
        let bar = Bar::new(lambdas.len())?;
        let falling: Vec<_> = lambdas.iter().rev().copied().collect();
        let (mut together, mut fits) = (Together::new(self.train.rows()), Vec::new());
        train::path(&self.train, settings, &falling, &bar, &mut |trained| {
            let model = &trained.expansion;
            fits.push(
                together
                    .push(model)
                    .map(|()| (model.terms(), trained.certificate)),
            );
            bar.0.inc(1);
        })?;
        bar.0.finish_and_clear();
        let fits: Vec<_> = fits.into_iter().collect::<Result<_>>()?;
        let scored = fits
            .iter()
            .zip(self.percents(&together.expansion()?)?)
            .rev();
        Ok(Vec::from_iter(scored.map(
            |((terms, certificate), percents)| Fit::new(*terms, certificate, percents),
        )))
    }

    /// The training and test accuracy of each output.
    fn percents(&self, expansion: &Expansion) -> Result<Vec<(f64, f64)>> {
        let percents = |samples: &Samples<'_>| {
            let scores = expansion.scores(samples.rows())?;
            let percent = |c| 100.0 * samples.score(&samples.errors(scores.subcols(c, 1)));
            anyhow::Ok(Vec::from_iter((0..scores.ncols()).map(percent)))
        };
        Ok(Vec::from_iter(
            percents(&self.train)?
                .into_iter()
                .zip(percents(&self.test)?),
        ))
    }
}

struct Bar(ProgressBar);

impl Bar {
    fn new(fits: usize) -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:21} {pos}/{len} {elapsed} {msg}")?;
        Ok(Self(ProgressBar::new(fits as u64).with_style(style)))
    }
}

impl Observer for Bar {
    fn progress(&self, progress: &Progress<'_>) {
        let gap = progress
            .gap
            .map(|gap| format!(", gap {}", small(gap)))
            .unwrap_or_default();
        self.0
            .set_message(format!("{}, step {}{gap}", progress.stage, progress.step));
    }
}
