//! From what a user said, and a census of the table, to a plan that trainers can follow.

mod allowance;
mod census;
mod clues;
mod encoders;
mod groups;
mod ids;
mod moments;
mod refusals;
mod request;
mod resolve;
mod roles;
mod settings;
mod size;
mod spline;
mod stages;
mod summary;
pub(crate) mod suspects;
mod table_plan;
pub(crate) mod task;
mod trained;
mod warm_start;

pub use census::{Census, Tally};
pub use encoders::Scaling;
pub use request::{ClassWeight, Estimator, Shape};
pub(crate) use resolve::{Budget, Input, Kernels, Lambda, Method, Plan, Traits};
pub use settings::{Centres, KernelKind, Settings, Solver};
pub(crate) use size::SizeLimit;
pub(crate) use spline::Spline;
pub(crate) use stages::Stages;
pub use summary::Summary;
pub use table_plan::TablePlan;
pub use task::Task;
pub use trained::Trained;
