//! The libraries' errors and warnings, with options under their names in Python.

use banach_models::Warnings;
use pyo3::exceptions::{PyFileExistsError, PyValueError};
use pyo3::{PyErr, PyResult};
use std::path::Path;

/// An option, as Python spells it. Most are the parameter of the same name.
pub fn parameter(option: &str, value: Option<&str>) -> String {
    let name = match option {
        "lambda" => "lam",
        "seed" => "random_state",
        "target" => "y",
        "interval" => "coverage",
        "group" => "groups",
        "ignore" => return "`X.drop`".into(),
        "na" => return "`pandas.to_numeric(column, errors=\"coerce\")`".into(),
        "categorical" => return "the text \"NA\" in place of None".into(),
        // scikit-learn's checks look for the word NaN.
        "missing" if value == Some("mean") => return "`missing=\"mean\"` (for NaN or None)".into(),
        "task" if value == Some("classify") => return "`BanachClassifier`".into(),
        "task" => return "`BanachRegressor`".into(),
        other => &other.replace('-', "_"),
    };
    value.map_or_else(|| format!("`{name}`"), |to| format!("`{name}=\"{to}\"`"))
}

/// A `ValueError` with the library's message.
pub fn refusal(error: impl Into<banach_models::Error>) -> PyErr {
    PyValueError::new_err(error.into().worded(parameter))
}

/// The operating system's refusals are `OSError`s, of the kind that Python would raise.
pub fn file_error(error: banach_io::Error) -> PyErr {
    match error {
        banach_io::Error::Io { ref source, .. } => {
            std::io::Error::new(source.kind(), error.to_string()).into()
        }
        banach_io::Error::Model(error) => refusal(error),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// Refuses to replace a file that the command would not.
pub fn check_output(path: &Path, is_model: bool) -> PyResult<()> {
    let protection = banach_cli::embed::protection(path, is_model);
    protection.map_or(Ok(()), |cause| Err(PyFileExistsError::new_err(cause)))
}

pub fn messages(mut warnings: Warnings) -> Vec<String> {
    warnings.take_worded(parameter)
}
