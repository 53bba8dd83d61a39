//! The native part of the `banach` Python package. `python/banach/_banach.pyi` has its types.

mod cluster;
mod errors;
mod fit;
mod model;
mod request;
mod rows;
mod threads;

use pyo3::prelude::*;
use std::ffi::OsString;

/// Dask has its workers' `malloc` hand back every freed block at once, and a pass over the rows
/// would then spend most of its time on fresh pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the `banach` command, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| banach_cli::run(arguments))
}

#[pymodule(name = "_banach")]
mod native {
    #[pymodule_export]
    use super::cluster::{
        Chunk, answer, census, conclude, fit_chunks, meet, merge, merge_tallies, prepare, rank,
        tally,
    };
    #[pymodule_export]
    use super::{command, fit::fit, model::Model};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
