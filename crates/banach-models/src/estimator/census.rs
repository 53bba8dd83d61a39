//! [`Estimator::prepare`] in steps, for rows that are never in one place.

use std::collections::BTreeMap;

use banach_kernels::Rows;
use banach_optim::{Observer, SolveError};
use serde::{Deserialize, Serialize};

use super::{Estimator, Task, task, warm_start, weigh};
use crate::chunks::{self, Chunks};
use crate::error::{Error, Result, Warnings};
use crate::table::{Column, Dataset, Table};
use crate::train::{Samples, Settings};
use crate::{Examples, Missing, Model, Preprocessing, Report, Summary};

/// What is known of some chunks' columns. The default is that of no rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Census {
    summary: Option<Summary>,
    rows: usize,
    targets: Vec<String>,
    /// The total weight of each label, for classification.
    labels: BTreeMap<String, f64>,
}

impl Census {
    /// The census of these chunks and the other's.
    pub fn merge(mut self, other: Self) -> Result<Self> {
        match (&mut self.summary, &other.summary) {
            (Some(ours), Some(theirs)) => ours.merge(theirs)?,
            (None, _) => return Ok(other),
            (_, None) => {}
        }
        self.rows += other.rows;
        for (label, weight) in other.labels {
            *self.labels.entry(label).or_default() += weight;
        }
        Ok(self)
    }
}

/// The preprocessing and settings that all chunks share.
#[derive(Clone, Debug)]
pub struct Plan {
    preprocessing: Preprocessing,
    settings: Settings,
    class_factors: Option<Vec<f64>>,
    rows: usize,
}

impl Estimator {
    /// Summarises one chunk. The task must have been set.
    pub fn census(&self, chunk: Dataset<'_>, warnings: &mut Warnings) -> Result<Census> {
        let unknown = || Error::Refused("rows in chunks need to be told their task".into());
        let classify = self.task.ok_or_else(unknown)? == Task::Classify;
        let Some(chunk) = usable(chunk, self.missing, warnings)? else {
            return Ok(Census::default());
        };
        let weights = chunk.weights.as_deref();
        let mut labels = BTreeMap::new();
        if classify {
            let text = chunk.targets[0].values.to_text();
            let mut totals = vec![0.0; text.levels().len()];
            for (row, code) in (0..text.len()).filter_map(|row| Some((row, text.code(row)?))) {
                totals[code] += weights.map_or(1.0, |weights| weights[row]);
            }
            labels.extend(text.levels().iter().cloned().zip(totals));
        }
        Ok(Census {
            summary: Some(Summary::new(&chunk.table, weights)?),
            rows: chunk.table.len(),
            targets: chunk
                .targets
                .iter()
                .map(|target| target.name.clone())
                .collect(),
            labels,
        })
    }

    /// The plan for the chunks of this census. It is the same on any machine.
    pub fn plan(&self, census: &Census, warnings: &mut Warnings) -> Result<Plan> {
        let empty = || Error::Data("there are no rows".into());
        let summary = census.summary.as_ref().ok_or_else(empty)?;
        // One row for each label stands in for the targets.
        let column = |name| Column::text(name, census.labels.keys().map(String::as_str));
        let table = Table::new(Rows::dense(census.labels.len(), 0, Vec::new())?);
        let labels = Dataset::new(table, census.targets.iter().map(column).collect())?;
        let classes = task::classes(&labels, self.task, warnings)?;
        self.settings.check(classes.is_some())?;
        let class_factors = self.class_factors(classes.as_ref(), |classes| {
            let totals = census.labels.iter();
            totals.filter_map(|(label, &total)| Some((classes.position(label)?, total)))
        })?;
        let preprocessing = Preprocessing::learn(
            summary,
            (census.targets.clone(), classes),
            (self.scaling, self.missing),
            &self.settings,
        )?;
        let mut settings = self.settings.clone();
        if let Some(earlier) = &self.warm_start {
            settings.warm_start = Some(warm_start::rescaled(earlier, &preprocessing)?);
        }
        Ok(Plan {
            preprocessing,
            settings,
            class_factors,
            rows: census.rows,
        })
    }
}

impl Plan {
    /// The preprocessing that the model will have, and the settings, which may still be changed.
    pub fn parts(&mut self) -> (&Preprocessing, &mut Settings) {
        (&self.preprocessing, &mut self.settings)
    }

    /// One chunk's scaled rows, unless it has none to train on.
    pub fn samples<'a>(&self, chunk: Dataset<'a>) -> Result<Option<Samples<'a>>> {
        // The census has given the warnings.
        let warnings = &mut Warnings::default();
        let Some(mut chunk) = usable(chunk, self.preprocessing.missing(), warnings)? else {
            return Ok(None);
        };
        let weights = chunk.weights.take();
        let examples = Examples::new(&self.preprocessing, chunk, warnings)?;
        let samples = examples.into_samples(&self.preprocessing)?;
        let factors = self.class_factors.as_deref();
        let counts = |row| factors.is_none_or(|factors| factors[samples.label(row)] != 0.0);
        if !(0..samples.len()).any(counts) {
            return Ok(None);
        }
        weigh(samples, weights, factors).map(Some)
    }

    /// Fits the model to chunks that hold these [`Plan::samples`].
    pub fn fit(&self, chunks: &dyn Chunks, observer: &dyn Observer) -> Result<Model> {
        let (trained, sharpness) = chunks::train(chunks, &self.settings, observer)?;
        let report = Report::of(&trained, self.rows);
        if !report.certificate.objective.is_finite() {
            return Err(Error::Train(SolveError::Overflow.into()));
        }
        Model::new(
            self.preprocessing.clone(),
            trained.expansion,
            sharpness,
            report,
        )
    }
}

/// The rows that can be used. Unlike a whole table, a chunk may have none.
fn usable<'a>(
    chunk: Dataset<'a>,
    missing: Missing,
    warnings: &mut Warnings,
) -> Result<Option<Dataset<'a>>> {
    let is_left_out = |row: usize| {
        let unlabelled = || {
            chunk
                .targets
                .iter()
                .any(|target| target.values.is_missing(row))
        };
        chunk
            .weights
            .as_ref()
            .is_some_and(|weights| weights[row] == 0.0)
            || (missing != Missing::Error && unlabelled())
            || (missing == Missing::Drop && chunk.table.first_missing(row).is_some())
    };
    if (0..chunk.table.len()).all(is_left_out) {
        return Ok(None);
    }
    chunk.table.check_size()?;
    chunk.usable(missing, warnings).map(Some)
}
