//! The stages that a trainer learns before the terms.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::{Curve, Encoder, Expansion, Head, Model, Preprocessing, Report};

/// Learned encoders and an additive part, each with the input that it reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stages {
    pub encoders: Vec<(usize, Encoder)>,
    pub additive: Vec<(usize, Curve)>,
}

impl Stages {
    /// The model of these stages and terms, on the columns that the `plain` encoders read.
    pub fn model(
        self,
        plain: &Preprocessing,
        terms: Expansion,
        head: Head,
        report: Report,
    ) -> Result<Model> {
        let columns = plain.with_encoders(self.encoders)?;
        Model::new(columns, terms, head, report)?.with_additive(self.additive)
    }
}
