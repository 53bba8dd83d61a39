//! The names and wording of the command, for a program that holds its rows in memory.

use banach_models::{Error, Examples, Model};

use crate::failure::Failure;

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
