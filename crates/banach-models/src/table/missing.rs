//! Policies for missing cells.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

/// What to do with a missing cell.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Missing {
    /// Refuse the table, naming the cell.
    #[default]
    Error,
    /// Leave the row out of training and scoring.
    Drop,
    /// Fill in the training column's mean, or its commonest category.
    Mean,
    /// Learn what a gap says, which a plain model cannot.
    Learn,
}

impl Missing {
    /// Every policy.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name that the command and Python use.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether a row with a gap among its inputs can be trained on and scored.
    pub fn accepts_gaps(self) -> bool {
        matches!(self, Self::Mean | Self::Learn)
    }
}
