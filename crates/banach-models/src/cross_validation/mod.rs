//! K-fold cross-validation over λ and widths.

mod folds;
mod rule;

pub use folds::{Fold, folds};
pub use rule::smallest_adequate;

use crate::train::{Samples, Settings, TrainError, Trained};
use banach_optim::Observer;
pub(crate) fn train(
    _: &Samples<'_>,
    _: &Settings,
    _: &dyn Observer,
) -> Result<Trained, TrainError> {
    Err(TrainError::Refused("not available yet".into()))
}
