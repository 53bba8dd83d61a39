//! Centres that move, budgets of terms, and the search that needs no settings.
use crate::train::{Samples, Settings, TrainError, Trained};
use banach_optim::Observer;
pub(crate) fn train(
    _: &Samples<'_>,
    _: &Settings,
    _: &dyn Observer,
) -> Result<Trained, TrainError> {
    Err(TrainError::Refused("not available yet".into()))
}
