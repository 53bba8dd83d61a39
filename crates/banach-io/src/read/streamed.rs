//! A fit of more rows than memory holds. They are parsed once, and then lie on disk in chunks.

use super::batch::{Role, Shape};
use super::body::{Body, Spilled};
use super::{DataFile, Request, Wants, dataset, read_whole};
use crate::error::Result;
use crate::spill::Spill;
use banach_models::chunks::{self, Cache, Chunks, Reply, TablePlan, Tally};
use banach_models::table::{Dataset, Values};
use banach_models::train::Samples;
use banach_models::{Error as FitError, Estimator, Fitted, Prepared, Preprocessing, Warnings};
use banach_optim::Observer;
use rayon::prelude::*;
use std::time::Duration;

/// The chunks that are worked on at once. Each is about 1/64 of the memory limit.
const AT_ONCE: usize = 8;

/// Training rows that are ready to be fitted.
pub enum Ready {
    /// They fit within the memory limit, or cannot be streamed.
    InMemory(Box<Prepared<'static>>),
    /// They are in a temporary file.
    Streamed(Box<Streamed>),
}

/// Training rows in a temporary file, with the plan to fit them by.
pub struct Streamed {
    plan: TablePlan,
    chunks: Spill<Samples<'static>>,
    validation: Option<Samples<'static>>,
}

impl DataFile {
    /// Reads rows to train on, and [prepares](Estimator::prepare) them. They go to a temporary file
    /// if a fit in memory would pass the estimator's limit, unless they are sparse, their labels are
    /// in another file, or a setting [needs them all](Estimator::needs_all_rows).
    pub fn prepare(self, estimator: &Estimator, warnings: &mut Warnings) -> Result<Ready> {
        let (memory, obstacle) = (estimator.memory(), estimator.needs_all_rows());
        let (name, options) = (self.source.name.clone(), &self.options);
        let rows = if obstacle.is_some() || options.labels.is_some() {
            self.read(warnings)?
        } else {
            let request = Request {
                options,
                schema: None,
                wants: Wants::Both,
            };
            match read_whole(self.source, &request, Some(memory), warnings)? {
                (Body::Memory(rows), shape) => dataset(rows.into_table(&shape)?, None)?,
                (Body::Disk(rows), shape) => {
                    let rows = Streamed::new((&rows, &shape), estimator, warnings)?;
                    return Ok(Ready::Streamed(Box::new(rows)));
                }
            }
        };
        let is_over = size_of_val(rows.table().numbers().values()) > memory;
        if let Some(obstacle) = obstacle.filter(|_| is_over) {
            warnings.push(format!(
                "{name}: {obstacle} needs all the rows at once, so they are held past the memory limit"
            ));
        }
        let prepared = estimator.prepare(rows, warnings)?;
        Ok(Ready::InMemory(Box::new(prepared)))
    }
}

impl Ready {
    /// The preprocessing that the model will have.
    pub fn preprocessing(&self) -> &Preprocessing {
        match self {
            Self::InMemory(rows) => rows.preprocessing(),
            Self::Streamed(rows) => rows.plan.preprocessing(),
        }
    }

    /// As [`Prepared::spend`].
    pub fn spend(&mut self, time: Duration) {
        match self {
            Self::InMemory(rows) => rows.spend(time),
            Self::Streamed(rows) => rows.plan.spend(time),
        }
    }

    /// As [`Prepared::with_validation`]. These rows are held in memory.
    pub fn with_validation(self, given: Dataset<'static>, warnings: &mut Warnings) -> Result<Self> {
        Ok(match self {
            Self::InMemory(rows) => {
                Self::InMemory(Box::new(rows.with_validation(given, warnings)?))
            }
            Self::Streamed(mut rows) => {
                let chunks = (0..rows.chunks.len()).map(|number| rows.chunk(number));
                rows.validation = Some(rows.plan.validation(given, chunks, warnings)?);
                Self::Streamed(rows)
            }
        })
    }

    /// Fits the model, choosing whatever the settings leave out.
    pub fn fit(self, observer: &dyn Observer) -> Result<Fitted> {
        Ok(match self {
            Self::InMemory(rows) => rows.fit(observer)?,
            Self::Streamed(rows) => rows.plan.fit(&Watched(&rows, observer), observer)?,
        })
    }
}

impl Streamed {
    fn new(
        (rows, shape): (&Spilled, &Shape),
        estimator: &Estimator,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        // A chunk may have no rows, or none of any weight.
        let part = |number| -> Result<Option<Dataset<'static>>> {
            let (table, others) = rows.get(number)?.into_table(shape)?;
            let is_weightless = others.iter().any(|(role, column)| {
                matches!((role, column.values()), (Role::Weights | Role::OwnWeights, Values::Numbers(all))
                    if all.iter().all(|&weight| weight == 0.0))
            });
            let is_used = !(table.is_empty() || is_weightless);
            is_used.then(|| dataset((table, others), None)).transpose()
        };
        let parts = (0..rows.len()).filter_map(|number| part(number).map_err(unread).transpose());
        let estimator = estimator.clone().with_task_of(parts, rows.rows)?;

        let mut total = Tally::default();
        let tally = |number| -> Result<Tally> {
            let tally = part(number)?.map(|part| estimator.tally(part, number, rows.rows));
            Ok(tally.transpose()?.unwrap_or_default())
        };
        for tally in in_order(rows.len(), tally) {
            total = total.merge(tally?)?;
        }
        let plan = estimator.plan(&estimator.census(total, warnings)?, warnings)?;

        let mut chunks = Spill::new()?;
        let samples = |number| -> Result<Option<Samples<'static>>> {
            Ok(part(number)?.map_or(Ok(None), |part| plan.samples(part))?)
        };
        for samples in in_order(rows.len(), samples) {
            samples?.map_or(Ok(()), |samples| chunks.push(&samples))?;
        }
        Ok(Self {
            plan,
            chunks,
            validation: None,
        })
    }

    fn chunk(&self, number: usize) -> std::result::Result<Samples<'static>, FitError> {
        self.chunks.get(number).map_err(unread)
    }
}

fn unread(error: crate::Error) -> FitError {
    match error {
        crate::Error::Model(error) => error,
        other => FitError::Data(other.to_string()),
    }
}

/// The results of the work on each chunk, which is done a few at a time on all cores.
fn in_order<T: Send>(chunks: usize, work: impl Fn(usize) -> T + Sync) -> impl Iterator<Item = T> {
    (0..chunks).step_by(AT_ONCE).flat_map(move |first| {
        let some = (first..chunks.min(first + AT_ONCE)).into_par_iter();
        some.map(&work).collect::<Vec<_>>()
    })
}

/// The chunks, and the observer of the work on a sample of them.
struct Watched<'a>(&'a Streamed, &'a dyn Observer);

impl Chunks for Watched<'_> {
    fn ask(&self, request: &chunks::Request) -> std::result::Result<Reply, FitError> {
        type Replied = std::result::Result<Reply, FitError>;
        fn merged(mut replies: impl Iterator<Item = Replied>) -> Replied {
            replies.try_fold(Reply::default(), |total, reply| total.merge(reply?))
        }
        let (rows, count) = (self.0, self.0.chunks.len());
        let answer = |number| request.answer(number, &rows.chunk(number)?, &Cache::default());
        let mut answers = in_order(count, answer);
        let reply = match request.blocks() {
            None => merged(answers),
            Some(blocks) => {
                let length = count.div_ceil(blocks.max(1));
                merged((0..count).step_by(length).map(|_| {
                    let block = merged(answers.by_ref().take(length))?;
                    let meet = |number| request.meet(&rows.chunk(number)?, &block);
                    request.rank(&block, &merged(in_order(count, meet))?)
                }))
            }
        };
        request.conclude(reply?, rows.validation.as_ref(), self.1)
    }
}
