#![doc = include_str!("../README.md")]

mod barrier;
mod centring;
mod certificate;
mod constant;
mod constrained;
mod control;
mod dense;
mod duality;
mod error;
mod factor;
pub mod fista;
pub mod fppa;
mod line_search;
pub mod loss;
pub mod mkl;
mod pace;
mod problem;
mod quadratic;
mod rowwise;
pub mod sequences;
mod simplex;
mod smooth;
mod sparse;
mod status;
mod streams;

pub use certificate::Certificate;
pub use constant::best_constant;
pub use control::{Control, Observer, Progress, Quiet, TimeLimit};
pub use error::SolveError;
pub use loss::{Loss, LossKind};
pub use problem::{Penalty, Problem};
pub use quadratic::{FeatureGram, Gram, QuadraticPath, QuadraticSolution, solve_quadratic};
pub use smooth::{FixedSolution, Query, RowSums, solve_from_sums};
pub use sparse::{Columns, Slide, SparseSolution, lambda_max, solve_l1, solve_l1_sliding};
pub use status::Status;
