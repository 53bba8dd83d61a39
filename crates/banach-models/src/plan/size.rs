//! A limit on a model's bytes, as the search for stages checks it.

use super::Stages;
use crate::error::Result;
use crate::model::{Expansion, Head, Model, Preprocessing, Report};

/// No shorter form holds this number exactly.
pub(super) const DEAR: f64 = 0.1;

/// The bytes that a model with stages may spend on its function.
#[derive(Clone, Debug)]
pub(crate) struct SizeLimit {
    /// What is left once the columns, the head and the report are paid for.
    pub bytes: usize,
    pub(super) fixed: usize,
    pub(super) measure: fn(&Model) -> usize,
    pub(super) columns: Preprocessing,
    pub(super) report: Report,
}

impl SizeLimit {
    /// What a function spends of the `bytes`.
    pub fn cost(&self, terms: Expansion, stages: Stages) -> Result<usize> {
        let model = stages.model(&self.columns, terms, Head::new(DEAR), self.report.clone())?;
        Ok((self.measure)(&model).saturating_sub(self.fixed))
    }
}
