//! [`Estimator::fit`] in steps, for rows that are never in one place.

use std::collections::HashSet;

use banach_optim::Observer;

use super::Fitted;
use super::prepared::without_copies;
use crate::assurance;
use crate::chunks::{self, Chunks, Count, Draw, Finished};
use crate::error::{Error, Result, Warnings};
use crate::limits::MAX_CLASSES;
use crate::plan::{Centres, Estimator, Plan, TablePlan, Tally, Task, Traits, task};
use crate::review::Review;
use crate::table::{Dataset, Missing};
use crate::validation::{Samples, copied_from};

/// The task and the columns' roles are judged on about this many rows, and at most this many cells.
const GLIMPSE: (f64, f64) = (20_000.0, 2e6);
const FLASH: &str = "a budget of flash";

impl Estimator {
    /// The most bytes that a fit should take.
    pub fn memory(&self) -> usize {
        self.settings.memory
    }

    /// The setting, if any, that needs all the rows in one place.
    pub fn needs_all_rows(&self) -> Option<&'static str> {
        let mut settings = self.settings.clone();
        if self.max_size.is_some() && settings.placement() == Centres::Data {
            settings.max_terms = Some(1);
        }
        let any_rows = Traits {
            features: 1,
            outputs: 1,
            spread: None,
        };
        // Settings that make no plan are refused with the rows.
        let obstacle = || chunks::obstacle(&Plan::new(&settings, any_rows).ok()?);
        self.flash.map(|_| FLASH).or_else(obstacle)
    }

    /// The same estimator, with the task that these chunks of so many `rows` in all call for,
    /// unless it has one.
    pub fn with_task_of<'a>(
        self,
        chunks: impl Iterator<Item = Result<Dataset<'a>>>,
        rows: usize,
    ) -> Result<Self> {
        if self.task.is_some() {
            return Ok(self);
        }
        let (mut labels, mut glimpses) = (HashSet::new(), Vec::new());
        for (number, chunk) in chunks.enumerate() {
            let Some(chunk) = usable(chunk?, self.missing_policy())? else {
                continue;
            };
            // Every label counts, however rare.
            let (mut picked, text) = (
                glimpse(&chunk, number, rows),
                chunk.targets[0].values.to_text(),
            );
            let mut is_met = vec![false; text.levels().len()];
            picked.extend((0..text.len()).filter(|&row| {
                let code = text.code(row).unwrap_or(0);
                !std::mem::replace(&mut is_met[code], true)
                    && labels.insert(text.levels()[code].clone())
            }));
            picked.sort_unstable();
            picked.dedup();
            glimpses.push(chunk.select(&picked));
            if labels.len() > MAX_CLASSES {
                break;
            }
        }
        // The census refuses chunks with no rows, and the plan warns of the labels.
        let classify = !glimpses.is_empty()
            && task::classes(&Dataset::joined(&glimpses)?, None, &mut Warnings::default())?
                .is_some();
        Ok(self.task(if classify {
            Task::Classify
        } else {
            Task::Regress
        }))
    }

    /// Summarises the chunk with this `number`, of chunks that have so many `rows` in all. The task
    /// must have been set.
    pub fn tally(&self, chunk: Dataset<'_>, number: usize, rows: usize) -> Result<Tally> {
        let unknown = || Error::Refused("rows in chunks need to be told their task".into());
        let classify = self.task.ok_or_else(unknown)? == Task::Classify;
        let weighted = (0..chunk.table.len())
            .filter(|&row| chunk.has_weight(row))
            .count();
        let chunk = usable(chunk, self.missing_policy())?;
        let dropped = weighted - chunk.as_ref().map_or(0, |chunk| chunk.table.len());
        let glimpsed = |chunk| (chunk, Dataset::select(chunk, &glimpse(chunk, number, rows)));
        Tally::new((rows, dropped), chunk.as_ref().map(glimpsed), classify)
    }
}

impl TablePlan {
    /// One chunk's rows as the trainer takes them, unless it has none to train on.
    pub fn samples<'a>(&self, chunk: Dataset<'a>) -> Result<Option<Samples<'a>>> {
        let Some(chunk) = usable(chunk, self.preprocessing.missing())? else {
            return Ok(None);
        };
        // The census has given the warnings.
        let coded = self.training(chunk, &mut Warnings::default())?;
        coded.map(|rows| self.for_trainer(rows)).transpose()
    }

    /// The rows to choose settings on, less any copies of these chunks' [`TablePlan::samples`].
    pub fn validation<'a, 'b>(
        &self,
        mut dataset: Dataset<'a>,
        chunks: impl Iterator<Item = Result<Samples<'b>>>,
        warnings: &mut Warnings,
    ) -> Result<Samples<'a>> {
        dataset.weights = None;
        let origin = dataset.table.origin.clone();
        let coded = self.coded(dataset, warnings)?;
        let validation = self.for_trainer(coded.ok_or_else(super::weightless)?)?;
        let (mut copied, mut usual) = (vec![false; validation.len()], 0.0);
        for chunk in chunks {
            let chunk = chunk?;
            let (own, share) = copied_from(&chunk, self.rows, &validation);
            copied
                .iter_mut()
                .zip(own)
                .for_each(|(all, own)| *all |= own);
            usual += share * chunk.len() as f64 / self.rows as f64;
        }
        without_copies(validation, (copied, usual), &origin, warnings)
    }

    /// Fits the model to chunks that hold these [`TablePlan::samples`]. Its training score is that
    /// of a sample of them.
    pub fn fit(&self, chunks: &dyn Chunks, observer: &dyn Observer) -> Result<Fitted> {
        if self.flash.is_some() {
            return Err(Error::Refused(format!(
                "{FLASH} needs all the rows in memory"
            )));
        }
        let count = Count {
            rows: self.rows,
            values: self.values,
            features: self.traits.features,
            outputs: self.traits.outputs,
        };
        let review = Review::new(self);
        let Finished {
            trained,
            head,
            score_ranges,
            train,
        } = chunks::fit(chunks, (&self.plan, count), &review, observer)?;
        let settings = trained.settings(&self.settings);
        let mut model = review.model(trained, head)?;
        model.report.score_ranges = score_ranges;
        assurance::trim(&mut model, self.max_size);
        Ok(Fitted {
            model,
            settings,
            train,
        })
    }
}

/// This chunk's share of a few random rows of the table, which has so many `rows`.
fn glimpse(chunk: &Dataset<'_>, number: usize, rows: usize) -> Vec<usize> {
    let wanted = GLIMPSE.0.min(GLIMPSE.1 / chunk.table.columns() as f64);
    Draw::of(wanted / rows as f64).rows(chunk.table.len(), 0, number)
}

/// The rows that can be used. Unlike a whole table, a chunk may have none.
fn usable(chunk: Dataset<'_>, missing: Missing) -> Result<Option<Dataset<'_>>> {
    let is_left_out = |row: usize| {
        let unlabelled = || chunk.targets.iter().any(|own| own.values.is_missing(row));
        !chunk.has_weight(row)
            || (missing != Missing::Error && unlabelled())
            || (missing == Missing::Drop && chunk.table.first_missing(row).is_some())
    };
    if (0..chunk.table.len()).all(is_left_out) {
        return Ok(None);
    }
    chunk.table.check_size()?;
    chunk.usable(missing, &mut Warnings::default()).map(Some)
}
