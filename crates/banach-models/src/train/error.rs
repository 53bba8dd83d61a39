//! Why a fit failed.

use banach_kernels::KernelError;
use banach_optim::SolveError;

/// A fit that could not start or finish.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TrainError {
    /// The settings make no sense together: a wrong call.
    #[error("{0}")]
    Refused(String),
    /// The rows cannot be trained on.
    #[error("{0}")]
    Data(String),
    /// The fit needs more memory than it is allowed.
    #[error("{what} needs {} MB, over the memory limit of {} MB; {advice}", needed >> 20, limit >> 20)]
    Memory {
        /// What takes the memory.
        what: &'static str,
        /// The bytes needed.
        needed: usize,
        /// The bytes allowed.
        limit: usize,
        /// What to try.
        advice: &'static str,
    },
    /// A kernel or a set of rows is invalid.
    #[error(transparent)]
    Kernel(#[from] KernelError),
    /// The solver failed.
    #[error(transparent)]
    Solve(#[from] SolveError),
}
