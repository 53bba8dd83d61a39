//! Small kernel models: estimators, preprocessing and model selection.

pub mod cross_validation;
mod expansion;
pub mod free;
pub mod gtv;
pub mod train;

pub use expansion::Expansion;
