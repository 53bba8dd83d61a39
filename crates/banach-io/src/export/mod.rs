//! A model, preprocessing included, in formats that other programs run.

// `columns` and `formula` derive what is to be computed. `rounding` computes that in an arithmetic,
// and `probes` finds the one that keeps the promised accuracy. Each format has one writer. Those in
// whole numbers get their arithmetic from the model's `Integer` form, through `integer`.

mod c;
mod c_integer;
mod c_text;
mod columns;
mod files;
mod formula;
mod integer;
mod json;
mod libsvm;
mod onnx;
mod onnx_curves;
mod onnx_graph;
mod onnx_proto;
mod probes;
mod rounding;
mod rust;

pub use files::{Export, Rounded};
pub use json::{kernel_json, report_json};
pub use rounding::Precision;

use crate::error::{Error, Result};
use banach_kernels::{Form, Kernel};
use banach_models::{Model, Warnings, Wording};
use files::Companion;
use std::path::{Path, PathBuf};

/// Every format. A new one is a file with a `write` function, and a line here.
const FORMATS: [(&str, Writer); 5] = [
    ("json", json::write),
    ("c", c::write),
    ("rust", rust::write),
    ("onnx", onnx::write),
    ("libsvm", libsvm::write),
];

/// Returns the export, or why the format cannot hold the model.
type Writer = fn(&Model, &Exporter, &mut Warnings) -> Written;
type Written = std::result::Result<Export, String>;

/// A format to export to, with its options.
#[derive(Clone, Debug)]
#[must_use]
pub struct Exporter {
    format: (&'static str, Writer),
    precision: Option<Precision>,
    prefix: String,
    self_test: bool,
    wording: Option<Wording>,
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
            precision: None,
            prefix: "banach".into(),
            self_test: false,
            wording: None,
        })
    }

    /// Fixes the type that C and ONNX compute in. By default it is `float` wherever that keeps the
    /// scores to 10⁻⁴ of their range, and `double` elsewhere; but C of a model that predicts in whole
    /// numbers is in those.
    pub fn precision(self, precision: Precision) -> Self {
        Self {
            precision: Some(precision),
            ..self
        }
    }

    /// Sets the prefix of the names in C code, which is `banach` by default.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self {
            prefix: prefix.into(),
            ..self
        }
    }

    /// Adds to C or Rust a function that checks some rows against their known scores.
    pub fn self_test(self, self_test: bool) -> Self {
        Self { self_test, ..self }
    }

    /// Sets how messages spell the options that they concern.
    pub fn wording(mut self, wording: Wording) -> Self {
        self.wording = Some(wording);
        self
    }

    /// Words in which `{name}` or `{name=value}` marks an option, in that spelling.
    fn worded(&self, words: &'static str) -> String {
        let words = banach_models::Error::Options(words);
        (self.wording).map_or_else(|| words.to_string(), |own| words.worded(own))
    }

    /// The model in this format. It is an error if the format cannot hold it.
    pub fn export(&self, model: &Model, warnings: &mut Warnings) -> Result<Export> {
        let (format, mut writer) = self.format;
        let refusal = |reason: String| Error::Export { format, reason };
        let (is_code, mut model) = (["c", "rust"].contains(&format), model.widened()?);
        let is_whole = self
            .precision
            .map_or(is_code && model.integer().is_some(), |own| {
                own == Precision::Integer
            });
        if !is_code && (is_whole || self.self_test) {
            return Err(refusal(
                "only c and rust compute in whole numbers, or have a self-test".into(),
            ));
        }
        if is_whole && format == "c" {
            writer = c_integer::write;
        }
        if let Some(integer) = model.integer().filter(|_| !is_whole && format != "rust") {
            let real = model.clone().into_owned().with_integer(None)?;
            warnings.push(format!(
                "this model predicts in whole numbers, and this export computes it in floating point, \
                 which differs by up to {:.1}% of the scores' range",
                100.0 * integer::error(integer, &probes::Probes::new(&real))
            ));
            model = std::borrow::Cow::Owned(real);
        }
        writer(&model, self, warnings).map_err(refusal)
    }

    /// [`Exporter::export`] and [`Export::write`] in one step.
    pub fn write(
        &self,
        model: &Model,
        path: impl AsRef<Path>,
        warnings: &mut Warnings,
    ) -> Result<Vec<PathBuf>> {
        self.export(model, warnings)?.write(path)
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
