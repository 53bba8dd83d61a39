//! Convex fits.

mod search;
mod site;
mod space;

pub use site::{MAX_FEATURES, Site};
pub use space::Space;

use crate::train::{Samples, Settings, TrainError, Trained};
use banach_optim::Observer;
pub(crate) fn path(
    _: &Samples<'_>,
    _: &Settings,
    _: &[f64],
    _: &dyn Observer,
    _: &mut dyn FnMut(Trained),
) -> Result<(), TrainError> {
    Err(TrainError::Refused("not available yet".into()))
}
pub(crate) fn lambda_max(
    _: &Samples<'_>,
    _: &Settings,
    _: &dyn Observer,
) -> Result<f64, TrainError> {
    Err(TrainError::Refused("not available yet".into()))
}
