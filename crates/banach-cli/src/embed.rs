//! The names and wording of the command, for a program that holds its rows in memory.

use std::path::Path;

use banach_models::{Error, Examples, Model};

use crate::failure::Failure;
use crate::outputs::{check_document_output, check_model_output};

pub use crate::options::names::{bytes, kernels, memory, named, shape_kernels};
pub use crate::overview::shortfall;
pub use crate::watch::progress_line;

/// The page of `banach report`.
pub fn page(model: &Model, examples: Option<&Examples<'_>>) -> Result<String, Error> {
    crate::page::page(model, examples).map_err(|failure| match failure {
        Failure::WrongCall(message) | Failure::Other(message) => Error::Data(message),
        other => Error::Data(format!("{other:?}")),
    })
}

/// That page's first screen, as a piece of HTML for another page.
pub fn summary(model: &Model) -> String {
    crate::page::fragment(model)
}

/// What the model is and how it was chosen, as `fit` and `inspect` say it.
pub fn overview(model: &Model) -> String {
    crate::overview::overview(model, banach_io::model_file::size(model))
}

/// Why the command would not write a model, or else a page or an export, over the file at `path`.
pub fn protection(path: &Path, is_model: bool) -> Option<String> {
    let outcome = match is_model {
        true => check_model_output(path, &[]),
        false => check_document_output(path, &[]),
    };
    // The write itself reports a path that cannot be written.
    match outcome {
        Err(Failure::WrongCall(message)) => Some(message),
        _ => None,
    }
}
