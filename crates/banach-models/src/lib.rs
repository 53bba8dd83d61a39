#![doc = include_str!("../README.md")]

// A module uses only those above it. Blank lines keep the formatter from sorting them.
mod algebra;

mod error;
pub mod limits;

pub mod table;

mod model;

mod validation;

mod assurance;

mod plan;

mod exact;

pub mod gtv;

mod local;

mod spline;

mod convex;

mod greedy;

mod free;

mod second_order;
mod seeded;

mod flash;

pub mod train;

mod review;

pub mod chunks;
pub mod cross_validation;

mod estimator;

pub use assurance::Aim;
pub use banach_kernels::Rows;
pub use error::{Error, Warnings, Wording, column_phrase, excerpt};
pub use estimator::{Along, DualFunction, Fitted, PathStart, Prepared};
pub use model::{
    Affine, ClassMetrics, Cluster, Comparison, Curve, Domain, Effect, Encoder, Examples, Expansion,
    Footprint, Gauge, Head, HeldOut, Influence, Integer, IntegerInput, Intervals, KernelShare,
    Link, Map, Metrics, Model, Novelty, Packed, Predictions, Preprocessing, Quantiles, Reason,
    Report, RowScorer, Scope, Seen, Split, TargetMetrics, Threshold, Truth, Unweighted,
    ValueMetrics,
};
pub use plan::suspects::{are_readings, is_summary_label};
pub use plan::{ClassWeight, Estimator, Scaling, Shape, Summary, Task};
pub use table::Missing;
