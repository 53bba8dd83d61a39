//! All that a plan needs to know of a table, in memory or added up over chunks.

use banach_kernels::Rows;
use serde::{Deserialize, Serialize};

use super::roles::Findings;
use super::{Estimator, Summary, Task, task};
use crate::error::{Error, Result, Warnings};
use crate::limits::MAX_CLASSES;
use crate::model::interleaved;
use crate::table::{Dataset, Table};

/// What is known of a table's columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Census {
    pub(super) columns: Columns,
    pub(super) findings: Findings,
}

/// Some chunks' share of a census. The default is that of no rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    columns: Option<Columns>,
    /// A few rows of each chunk. What a column is for may show only across chunks.
    glimpses: Vec<Dataset<'static>>,
    /// The rows of the whole table, and those of these chunks that were left out for their gaps.
    rows: usize,
    dropped: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Columns {
    pub inputs: Summary,
    pub target_names: Vec<String>,
    pub targets: Targets,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Targets {
    /// Labels with their total weights. Each chunk lists its own.
    Labels(Vec<(String, f64)>),
    Values(Box<Summary>),
}

impl Columns {
    fn new(rows: &Dataset<'_>, classification: bool) -> Result<Self> {
        let weights = rows.weights.as_deref();
        let targets = if classification {
            let labels = super::summary::tally(&rows.targets[0].values.to_text(), weights);
            if labels.len() > MAX_CLASSES {
                task::classes(rows, Some(Task::Classify), &mut Warnings::default())?;
            }
            Targets::Labels(labels)
        } else {
            let values = interleaved(&rows.table, &rows.targets)?;
            let values = Rows::dense(rows.table.len(), rows.targets.len(), values)?;
            Targets::Values(Box::new(Summary::new(&Table::new(values), weights)?))
        };
        Ok(Self {
            inputs: Summary::new(&rows.table, weights)?,
            target_names: rows.targets.iter().map(|own| own.name.clone()).collect(),
            targets,
        })
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        match (&mut self.targets, other.targets) {
            (Targets::Labels(ours), Targets::Labels(theirs)) => ours.extend(theirs),
            (Targets::Values(ours), Targets::Values(theirs)) => ours.merge(&theirs)?,
            _ => return Err(super::summary::unlike_chunks()),
        }
        self.inputs.merge(&other.inputs)
    }
}

impl Census {
    /// The census of rows that can all be used.
    pub(crate) fn new(
        rows: &Dataset<'_>,
        classification: bool,
        request: &Estimator,
    ) -> Result<Self> {
        Ok(Self {
            columns: Columns::new(rows, classification)?,
            findings: Findings::new(rows, classification, request)?,
        })
    }
}

impl Tally {
    /// The tally of one chunk, given the rows that can be used and a glimpse of them.
    pub(crate) fn new(
        (rows, dropped): (usize, usize),
        usable: Option<(&Dataset<'_>, Dataset<'static>)>,
        classification: bool,
    ) -> Result<Self> {
        let (usable, glimpse) = usable.unzip();
        Ok(Self {
            columns: (usable.map(|rows| Columns::new(rows, classification))).transpose()?,
            glimpses: Vec::from_iter(glimpse),
            rows,
            dropped,
        })
    }

    /// The tally of these chunks followed by the other's.
    pub fn merge(mut self, other: Self) -> Result<Self> {
        match (&mut self.columns, other.columns) {
            (Some(ours), Some(theirs)) => ours.merge(theirs)?,
            (ours @ None, theirs) => *ours = theirs,
            (_, None) => {}
        }
        self.glimpses.extend(other.glimpses);
        self.rows = self.rows.max(other.rows);
        self.dropped += other.dropped;
        Ok(self)
    }
}

impl Estimator {
    /// The census of all the chunks that this is the tally of.
    pub fn census(&self, tally: Tally, warnings: &mut Warnings) -> Result<Census> {
        let columns = tally.columns.ok_or_else(|| match tally.dropped {
            0 => Error::Data("there are no rows of any weight".into()),
            _ => Error::Data("every row has a missing value".into())
                .advise("leave out the empty columns with {ignore}"),
        })?;
        let glimpse = Dataset::joined(&tally.glimpses)?;
        (glimpse.table).warn_of_dropped(tally.dropped, tally.rows, warnings);
        let classification = matches!(columns.targets, Targets::Labels(_));
        Ok(Census {
            findings: Findings::new(&glimpse, classification, self)?,
            columns,
        })
    }
}
