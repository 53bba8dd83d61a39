//! Kernel families with tiled SIMD evaluation.

mod error;
mod family;
mod kernel;
mod matrix;
mod point;
mod rows;
pub mod simd;
mod tile;

pub use error::KernelError;
pub use family::{Family, Profile};
pub use kernel::{Form, Kernel};
pub use matrix::{KernelSum, fill_kernel_matrix, gram_matrix, kernel_matrix};
pub use point::PointSum;
pub use rows::{Row, Rows};
