//! The fitted model: its predictions, its parts and its files.

use crate::errors::{check_output, file_error, messages, parameter, refusal};
use crate::rows::{Form, Inputs, Labelled};
use crate::threads::detached;
use banach_io::export::{Exporter, kernel_json, report_json};
use banach_io::model_file;
use banach_kernels::Row;
use banach_models::table::{Labels, Layout};
use banach_models::{Curve, Examples, Expansion, Predictions, Preprocessing, Warnings};
use faer::MatRef;
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyType;
use serde_json::{Value, json};
use std::path::PathBuf;

/// A table of fewer rows than this is not worth starting threads for.
const FEW_ROWS: usize = 256;

/// A result, and the warnings that came with it.
type Warned<T> = PyResult<(T, Vec<String>)>;
type Matrix<'py> = Bound<'py, PyArray2<f64>>;
type Vector<'py, T> = Bound<'py, PyArray1<T>>;

/// Preprocessing, a sum of kernels, and the report of the fit.
#[pyclass(frozen, module = "banach._banach")]
pub struct Model(pub banach_models::Model);

fn array<'py>(py: Python<'py>, matrix: MatRef<'_, f64>) -> Matrix<'py> {
    Array2::from_shape_fn(matrix.shape(), |at| matrix[at]).into_pyarray(py)
}

impl Model {
    fn predict<T: Send>(
        &self,
        py: Python<'_>,
        inputs: &Inputs<'_>,
        threads: usize,
        finish: impl FnOnce(Predictions<'_>) -> Result<T, banach_models::Error> + Send,
    ) -> Warned<T> {
        let (table, mut warnings) = (inputs.table(Layout::default())?, Warnings::default());
        let threads = if table.len() < FEW_ROWS { 1 } else { threads };
        let result = detached(py, threads, || {
            self.0
                .predict(table, &mut warnings)
                .and_then(finish)
                .map_err(refusal)
        })?;
        Ok((result, messages(warnings)))
    }
}

#[pymethods]
impl Model {
    /// The model in the contents of a model file.
    #[new]
    fn new(py: Python<'_>, contents: &[u8]) -> PyResult<Self> {
        let read = || model_file::from_bytes("the pickle", contents).map_err(file_error);
        detached(py, 1, read).map(Self)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> (Bound<'py, PyType>, (Vec<u8>,)) {
        (this.get_type(), (model_file::to_bytes(&this.get().0),))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        detached(py, 1, || model_file::load(path).map_err(file_error)).map(Self)
    }

    fn save(&self, path: PathBuf) -> PyResult<usize> {
        check_output(&path, true)?;
        model_file::save(&self.0, path).map_err(file_error)
    }

    fn export(
        &self,
        py: Python<'_>,
        path: PathBuf,
        format: &str,
        precision: Option<&str>,
        prefix: &str,
        self_test: bool,
    ) -> Warned<Vec<PathBuf>> {
        use banach_io::export::Precision::{Double, Float, Integer};
        let exporter = Exporter::new(format)
            .map_err(file_error)?
            .prefix(prefix)
            .wording(parameter)
            .self_test(self_test);
        check_output(&path, false)?;
        let precision = precision.map(|name| match name {
            "double" => Double,
            "integer" => Integer,
            _ => Float,
        });
        let exporter = precision.into_iter().fold(exporter, Exporter::precision);
        let mut warnings = Warnings::default();
        let files = detached(py, 1, || {
            exporter
                .write(&self.0, path, &mut warnings)
                .map_err(file_error)
        })?;
        Ok((files, messages(warnings)))
    }

    fn scores<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs<'_>,
        threads: usize,
    ) -> Warned<Matrix<'py>> {
        let (scores, warnings) =
            self.predict(py, &inputs, threads, |all| Ok(all.scores().to_owned()))?;
        Ok((array(py, scores.as_ref()), warnings))
    }

    fn probabilities<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs<'_>,
        threads: usize,
    ) -> Warned<Matrix<'py>> {
        let (chances, warnings) = self.predict(py, &inputs, threads, |all| {
            self.0.probabilities(all.scores())
        })?;
        Ok((array(py, chances.as_ref()), warnings))
    }

    fn classes<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs<'_>,
        threads: usize,
    ) -> Warned<Vector<'py, usize>> {
        let (classes, warnings) = self.predict(py, &inputs, threads, |all| {
            self.0.predicted_classes(all.scores())
        })?;
        Ok((classes.into_pyarray(py), warnings))
    }

    /// The low ends and the high ends.
    fn intervals<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs<'_>,
        threads: usize,
        share: f64,
    ) -> Warned<[Matrix<'py>; 2]> {
        let (ends, warnings) = self.predict(py, &inputs, threads, |all| all.intervals(share))?;
        Ok((ends.map(|end| array(py, end.as_ref())), warnings))
    }

    fn novelty<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs<'_>,
        threads: usize,
    ) -> Warned<Vector<'py, f64>> {
        let (novelty, warnings) = self.predict(py, &inputs, threads, |all| all.novelty())?;
        Ok((novelty.into_pyarray(py), warnings))
    }

    /// For each of these outputs, where `None` is the predicted class's.
    fn contributions<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs<'_>,
        threads: usize,
        outputs: Vec<Option<usize>>,
    ) -> Warned<Vec<Matrix<'py>>> {
        let each = |all: Predictions<'_>| {
            outputs
                .iter()
                .map(|&output| all.contributions(output))
                .collect()
        };
        let (parts, warnings): (Vec<_>, _) = self.predict(py, &inputs, threads, each)?;
        Ok((
            parts.iter().map(|own| array(py, own.as_ref())).collect(),
            warnings,
        ))
    }

    /// Writes the page of `banach report`.
    fn report(
        &self,
        py: Python<'_>,
        path: PathBuf,
        rows: Option<Labelled<'_>>,
        threads: usize,
    ) -> PyResult<Vec<String>> {
        check_output(&path, false)?;
        let (dataset, mut warnings) = (
            rows.as_ref().map(Labelled::dataset).transpose()?,
            Warnings::default(),
        );
        detached(py, threads, || {
            let examples =
                dataset.map(|rows| Examples::new(self.0.preprocessing(), rows, &mut warnings));
            let examples = examples.transpose().map_err(refusal)?;
            let page = banach_cli::embed::page(&self.0, examples.as_ref()).map_err(refusal)?;
            banach_io::write_atomically(path, page.as_bytes()).map_err(file_error)
        })?;
        Ok(messages(warnings))
    }

    /// That page's first screen.
    fn summary(&self) -> String {
        banach_cli::embed::summary(&self.0)
    }

    /// This regression of one target as a classifier that says `positive` where it is above 0.
    fn thresholded(
        &self,
        py: Python<'_>,
        negative: &str,
        positive: &str,
        sharpness: f64,
        form: Form,
    ) -> PyResult<Self> {
        let classify = || {
            let (old, terms) = (self.0.preprocessing(), self.0.expansion());
            let classes = Labels::new([negative, positive]);
            let sign = if classes.position(positive) == Some(1) {
                1.0
            } else {
                -1.0
            };
            let mut schema = old.schema().clone();
            schema.classes = Some(classes);
            schema.layout.target_array = Some(form.into());
            let columns = Preprocessing::new(
                schema,
                old.missing(),
                old.encoders()
                    .map(|(input, own)| (input, own.clone()))
                    .collect(),
            )?
            .with_seen(old.seen().to_vec())?;
            let expansion = Expansion::new(
                terms.kernels().to_vec(),
                terms.centres().clone(),
                (faer::Scale(sign) * terms.weights()).as_ref(),
                terms.bias().iter().map(|bias| sign * bias).collect(),
            )?
            .with_map(terms.map().clone())?;
            // Its held-out RMSE would be read as an accuracy.
            let mut report = self.0.report().clone();
            report.held_out = None;
            let turned =
                |(input, curve): &(usize, Curve)| (*input, curve.clone().rescaled(&[sign], &[0.0]));
            let mut head = self.0.head().clone();
            (head.sharpness, head.intervals) = (sharpness, Vec::new());
            (head.influences.iter_mut().flatten()).for_each(|own| own.direction *= sign as i8);
            banach_models::Model::new(columns, expansion, head, report)?
                .with_additive(self.0.additive().iter().map(turned).collect())
        };
        detached(py, 1, || classify().map_err(refusal)).map(Self)
    }

    fn classifies(&self) -> bool {
        self.0.classes().is_some()
    }

    /// What `banach inspect` says first.
    fn overview(&self) -> String {
        banach_cli::embed::overview(&self.0)
    }

    /// All but the centres and weights, as JSON.
    fn describe(&self) -> PyResult<String> {
        let model = self.0.widened().map_err(refusal)?;
        let (schema, expansion, columns) =
            (model.schema(), model.expansion(), model.preprocessing());
        let scaling = || columns.scalings().map(|own| (own.shift, own.scale)).unzip();
        let (shift, scale): (Option<Vec<_>>, Option<Vec<_>>) =
            columns.is_scaled().then(scaling).unzip();
        let kernels: Value = expansion.kernels().iter().map(kernel_json).collect();
        let categories = schema.categories.iter();
        let categories: Vec<_> = categories.map(|(at, all)| (at, all.names())).collect();
        let description = json!({
            "report": report_json(&model),
            "inputs": schema.inputs,
            "names": schema.names,
            "categories": categories,
            "left_out": !schema.layout.skipped.is_empty(),
            "skipped": schema.layout.skipped,
            "importance": (model.head().influences.as_ref())
                .map(|all| Vec::from_iter(all.iter().map(|own| (own.input, own.importance)))),
            "form": schema.layout.target_array,
            "outputs": schema.outputs(),
            "plain": model.is_plain(),
            "kernels": kernels,
            "bias": expansion.bias(),
            "shift": shift,
            "scale": scale,
            "feature_scales": expansion.feature_scales(),
            "sparse": expansion.centres().is_sparse(),
        });
        Ok(description.to_string())
    }

    /// Outputs × terms.
    fn weights<'py>(&self, py: Python<'py>) -> Matrix<'py> {
        array(py, self.0.expansion().weights().transpose())
    }

    /// The centres' stored values and, if they are sparse, their columns and the start of each row.
    fn centres<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Vector<'py, f64>, Vector<'py, u32>, Vec<usize>)> {
        let model = self.0.widened().map_err(refusal)?;
        let centres = model.expansion().centres();
        let (mut starts, mut columns) = (vec![0], Vec::new());
        for centre in centres.iter() {
            if let Row::Sparse(own, _) = centre {
                columns.extend_from_slice(own);
                starts.push(columns.len());
            }
        }
        Ok((
            PyArray1::from_slice(py, centres.values()),
            columns.into_pyarray(py),
            starts,
        ))
    }
}
