//! Sequence, measure and kernel spaces with their norms and pairings.

mod atoms;
mod kernel;

pub use atoms::{AtomSet, PeakQuery, Peaks};
pub use kernel::KernelFunction;
