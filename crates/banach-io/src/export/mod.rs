//! A model, preprocessing included, in formats that other programs run.

mod c;
mod formula;
mod json;
mod libsvm;
mod onnx;
mod onnx_proto;

pub use json::{kernel_json, report_json};

use crate::error::{Error, Result};
use banach_kernels::{Form, Kernel};
use banach_models::{Model, Warnings};
use std::path::{Path, PathBuf};

/// Every format. A new one is a file with a `write` function, and a line here.
const FORMATS: [(&str, Writer); 4] = [
    ("json", json::write),
    ("c", c::write),
    ("onnx", onnx::write),
    ("libsvm", libsvm::write),
];

/// Returns each file as the suffix to the name asked for and its contents, or why it cannot.
type Writer = fn(&Model, &Exporter, &mut Warnings) -> Written;
type Written = std::result::Result<Vec<(&'static str, Vec<u8>)>, String>;

/// A format to export to, with its options.
#[derive(Clone, Debug)]
#[must_use]
pub struct Exporter {
    format: (&'static str, Writer),
    double: bool,
    prefix: String,
}

impl Exporter {
    /// The formats' names.
    pub fn formats() -> impl Iterator<Item = &'static str> {
        FORMATS.iter().map(|(name, _)| *name)
    }

    /// An exporter to the format of this name.
    pub fn new(format: &str) -> Result<Self> {
        let found = FORMATS
            .into_iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(format));
        let format = found.ok_or_else(|| {
            let known: Vec<_> = Self::formats().collect();
            Error::Options(format!(
                "unknown format `{format}`; the formats are {}",
                known.join(", ")
            ))
        })?;
        Ok(Self {
            format,
            double: false,
            prefix: "banach".into(),
        })
    }

    /// Makes C code compute in `double`, not `float`. The other formats always do.
    pub fn double(self, double: bool) -> Self {
        Self { double, ..self }
    }

    /// Sets the prefix of the names in C code, which is `banach` by default.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self {
            prefix: prefix.into(),
            ..self
        }
    }

    /// Writes the model to `path`, and returns the files written. LIBSVM adds `path.range` if the
    /// inputs are scaled.
    pub fn write(
        &self,
        model: &Model,
        path: impl AsRef<Path>,
        warnings: &mut Warnings,
    ) -> Result<Vec<PathBuf>> {
        let (format, writer) = self.format;
        let files =
            writer(model, self, warnings).map_err(|reason| Error::Export { format, reason })?;
        let named = |suffix: &str| {
            let mut name = path.as_ref().as_os_str().to_owned();
            name.push(suffix);
            PathBuf::from(name)
        };
        files
            .iter()
            .try_for_each(|(suffix, _)| crate::check_writable(named(suffix)))?;
        let write = |(suffix, bytes): &(&str, Vec<u8>)| {
            crate::write_atomically(named(suffix), bytes).map(|()| named(suffix))
        };
        files.iter().map(write).collect()
    }
}

/// A kernel's name, its named parameters other than the width, and its width if it has one.
pub(crate) fn describe(kernel: &Kernel) -> (&'static str, Vec<(&'static str, f64)>, Option<f64>) {
    match kernel.form() {
        Form::Radial { family, width } => (
            family.name(),
            family.profile().parameter().into_iter().collect(),
            Some(width),
        ),
        Form::Polynomial { degree, offset } => (
            "polynomial",
            vec![("degree", degree.into()), ("offset", offset)],
            None,
        ),
        _ => ("linear", Vec::new(), None),
    }
}
