//! All of a file's rows, as one batch in memory or as many on disk.

use super::batch::Batch;
use crate::error::Result;
use crate::spill::Spill;
use std::ops::ControlFlow;

type Edit = Box<dyn Fn(&mut Batch) -> Result<()> + Send + Sync>;

pub(super) enum Body {
    Memory(Box<Batch>),
    Disk(Spilled),
}

/// Batches as they were parsed, and what is done to each when it is read back.
pub(super) struct Spilled {
    batches: Spill<Batch>,
    edits: Vec<Edit>,
    pub rows: usize,
}

impl Body {
    /// Shows each batch in turn, for as long as `look` continues.
    pub fn visit(&self, mut look: impl FnMut(&Batch) -> ControlFlow<()>) -> Result<()> {
        match self {
            Self::Memory(rows) => _ = look(rows),
            Self::Disk(rows) => {
                for number in 0..rows.len() {
                    if look(&rows.get(number)?).is_break() {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// What `look` makes of the last batch, which has the last row.
    pub fn last<T>(&self, look: impl FnOnce(&Batch) -> T) -> Result<T> {
        Ok(match self {
            Self::Memory(rows) => look(rows),
            Self::Disk(rows) => look(&rows.get(rows.len() - 1)?),
        })
    }

    /// Changes every batch. On disk, a fault shows when its batch is next read.
    pub fn edit(
        &mut self,
        edit: impl Fn(&mut Batch) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        match self {
            Self::Memory(rows) => edit(rows)?,
            Self::Disk(rows) => rows.edits.push(Box::new(edit)),
        }
        Ok(())
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Memory(rows) => rows.len(),
            Self::Disk(rows) => rows.rows,
        }
    }
}

impl Spilled {
    pub fn new() -> Result<Self> {
        Ok(Self {
            batches: Spill::new()?,
            edits: Vec::new(),
            rows: 0,
        })
    }

    pub fn push(&mut self, batch: &Batch) -> Result<()> {
        self.rows += batch.len();
        self.batches.push(batch)
    }

    /// The number of batches.
    pub fn len(&self) -> usize {
        self.batches.len()
    }

    pub fn get(&self, number: usize) -> Result<Batch> {
        let mut batch = self.batches.get(number)?;
        self.edits.iter().try_for_each(|edit| edit(&mut batch))?;
        Ok(batch)
    }
}
