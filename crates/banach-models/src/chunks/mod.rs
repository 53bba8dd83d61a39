//! Fits on rows that stay where they are, in chunks on other machines.
//!
//! Each chunk takes a [`Census`], and their sum gives every machine the same [`Plan`]. The driver,
//! [`Plan::fit`], then sends out [`Request`]s and gets back [`Reply`]s, whose sizes depend on the
//! model alone. [`Chunks`] carries them, and is all that a cluster has to provide.

mod cache;
mod data;
mod driver;
mod messages;
mod sample;
mod sweep;
#[cfg(test)]
mod tests;

pub use crate::estimator::census::{Census, Plan};
pub use cache::Cache;
pub(crate) use driver::{Driver, Fit, train};
pub(crate) use messages::{Answer, Question, Terms, out_of_turn};
pub use messages::{Reply, Request};
pub(crate) use sample::Errand;

use crate::train::TrainError;

/// Rows that are held in chunks, anywhere.
pub trait Chunks {
    /// Every chunk's [`Request::answer`], merged in order and handed to [`Request::conclude`].
    ///
    /// If the request has [`Request::blocks`], the answers are merged into that many blocks instead.
    /// Every chunk must [`Request::meet`] each block, and the block's [`Request::rank`] takes the
    /// sum. The ranks are then merged and concluded.
    ///
    /// Only the conclusion need reach the driver's machine. Any step may be repeated.
    fn ask(&self, request: &Request) -> Result<Reply, TrainError>;
}
