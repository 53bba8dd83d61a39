//! Exact sparse and quadratic solvers that prove their answer with a duality gap.

mod certificate;
mod control;
mod error;
pub mod loss;
mod problem;
pub mod sequences;

pub use certificate::{Certificate, Status};
pub use control::{Control, Observer, Progress, TimeLimit};
pub use error::SolveError;
pub use loss::{Loss, LossKind};
pub use problem::{Penalty, Problem};
