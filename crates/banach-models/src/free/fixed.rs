use crate::train::*;
use banach_optim::Observer;
pub(super) fn train(
    _: &Samples<'_>,
    _: &Settings,
    _: &dyn Observer,
    _: &dyn Observer,
) -> Result<Trained, TrainError> {
    Err(TrainError::Refused("not available yet".into()))
}
