//! The one fitted model, whatever trained it.

use crate::error::{Error, Result, Warnings};
use crate::examples::{Examples, Truth};
use crate::table::{Dataset, Labels, Schema, Table};
use crate::train::top_class;
use crate::{Expansion, Metrics, Preprocessing, Report, calibration};
use banach_kernels::Rows;
use faer::{Mat, MatRef};

/// Preprocessing, a sum of kernels, and the report of the fit.
#[derive(Clone, Debug)]
pub struct Model {
    preprocessing: Preprocessing,
    expansion: Expansion,
    sharpness: f64,
    report: Report,
}

impl Model {
    /// A model from its parts. Probabilities are the softmax of `sharpness` times the scores.
    pub fn new(
        preprocessing: Preprocessing,
        expansion: Expansion,
        sharpness: f64,
        report: Report,
    ) -> Result<Self> {
        let schema = preprocessing.schema();
        Error::unless(
            expansion.features() == schema.features(),
            "the number of features",
        )?;
        Error::unless(
            expansion.outputs() == schema.outputs(),
            "the number of outputs",
        )?;
        Error::unless(sharpness.is_finite() && sharpness > 0.0, "the calibration")?;
        let scales = expansion.feature_scales().unwrap_or_default();
        let mut numbers = expansion
            .centres()
            .values()
            .iter()
            .chain(expansion.bias())
            .chain(scales);
        let finite = expansion.weights().is_all_finite() && numbers.all(|x| x.is_finite());
        Error::unless(finite, "a weight or centre is not finite")?;
        Ok(Self {
            preprocessing,
            expansion,
            sharpness,
            report,
        })
    }

    /// What is done to a row before the kernels see it.
    pub fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    /// The columns that the model reads and predicts.
    pub fn schema(&self) -> &Schema {
        self.preprocessing.schema()
    }

    /// The classes in sorted order, or `None` for regression.
    pub fn classes(&self) -> Option<&Labels> {
        self.schema().classes.as_ref()
    }

    /// The function of the scaled features.
    pub fn expansion(&self) -> &Expansion {
        &self.expansion
    }

    /// The factor on the scores that calibrates the probabilities.
    pub fn sharpness(&self) -> f64 {
        self.sharpness
    }

    /// The problem that was solved, and its certificate.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// f(x) for each row of a table, rows × outputs, on all cores.
    pub fn scores(&self, table: Table<'_>, warnings: &mut Warnings) -> Result<Mat<f64>> {
        let origin = table.origin.clone();
        let (rows, at_once) = (table.len(), self.preprocessing.rows_at_once(&table));
        let mut score = |table: Table<'_>| -> Result<Mat<f64>> {
            let features = self.preprocessing.transform(table, warnings)?;
            Ok(self.expansion.scores(&features)?)
        };
        let scores = if rows <= at_once {
            score(table)?
        } else {
            let mut all = Mat::zeros(rows, self.expansion.outputs());
            for start in (0..rows).step_by(at_once) {
                let block: Vec<usize> = (start..rows.min(start + at_once)).collect();
                let scores = score(table.select(&block))?;
                all.subrows_mut(start, block.len()).copy_from(scores);
            }
            all
        };
        match first_overflow(scores.as_ref()) {
            Some(row) => Err(Error::Data(format!("{}: {OVERFLOW}", origin.place(row)))),
            None => Ok(scores),
        }
    }

    /// The class that each row of [`Model::scores`] predicts, as a position in [`Model::classes`].
    pub fn predicted_classes(&self, scores: MatRef<'_, f64>) -> Result<Vec<usize>> {
        self.classes_of(scores)?;
        Ok(scores
            .row_iter()
            .map(|row| top_class(row.iter().copied()))
            .collect())
    }

    /// Each class's probability under [`Model::scores`], rows × classes. The predicted class has
    /// the highest.
    pub fn probabilities(&self, scores: MatRef<'_, f64>) -> Result<Mat<f64>> {
        let mut all = Mat::zeros(scores.nrows(), self.classes_of(scores)?.len());
        let (mut row_scores, mut chances) = (vec![0.0; scores.ncols()], vec![0.0; all.ncols()]);
        for (scores, out) in scores.row_iter().zip(all.row_iter_mut()) {
            row_scores
                .iter_mut()
                .zip(scores.iter())
                .for_each(|(to, from)| *to = *from);
            calibration::probabilities(self.sharpness, &row_scores, &mut chances);
            out.iter_mut()
                .zip(&chances)
                .for_each(|(to, from)| *to = *from);
        }
        Ok(all)
    }

    /// How well the model predicts a data set.
    pub fn evaluate(&self, dataset: Dataset<'_>, warnings: &mut Warnings) -> Result<Metrics> {
        self.evaluate_examples(&Examples::new(&self.preprocessing, dataset, warnings)?)
    }

    /// How well the model predicts rows that went through its own preprocessing.
    pub fn evaluate_examples(&self, examples: &Examples<'_>) -> Result<Metrics> {
        let scores = finite_scores(&self.expansion, examples.rows())?;
        self.metrics(scores.as_ref(), examples.truth())
    }

    /// A handle that scores one row at a time, and allocates nothing when it does.
    pub fn row_scorer(&self) -> RowScorer<'_> {
        let features = vec![0.0; self.expansion.features()];
        RowScorer {
            model: self,
            features,
            scores: vec![0.0; self.expansion.outputs()],
        }
    }

    pub(crate) fn metrics(&self, scores: MatRef<'_, f64>, truth: &Truth) -> Result<Metrics> {
        let suits = match (truth, self.classes()) {
            (Truth::Classes(labels), Some(classes)) => {
                labels.iter().flatten().all(|&c| c < classes.len())
            }
            (Truth::Values(values), None) => values.len() == scores.nrows() * scores.ncols(),
            _ => false,
        };
        Error::unless(suits, "the examples were prepared for another model")?;
        if self.classes().is_some() && scores.ncols() > 1 {
            return Ok(Metrics::new(
                scores,
                self.probabilities(scores)?.as_ref(),
                truth,
            ));
        }
        Ok(Metrics::new(scores, scores, truth))
    }

    fn classes_of(&self, scores: MatRef<'_, f64>) -> Result<&Labels> {
        Error::unless(
            scores.ncols() == self.expansion.outputs(),
            "the scores are another model's",
        )?;
        let refusal = "a regression model has no classes or probabilities";
        self.classes().ok_or_else(|| Error::Refused(refusal.into()))
    }
}

const OVERFLOW: &str = "the model's value overflows, because an input is far too large";

fn first_overflow(scores: MatRef<'_, f64>) -> Option<usize> {
    if scores.is_all_finite() {
        return None;
    }
    scores.row_iter().position(|row| !row.is_all_finite())
}

pub(crate) fn finite_scores(expansion: &Expansion, rows: &Rows<'_>) -> Result<Mat<f64>> {
    let scores = expansion.scores(rows)?;
    match first_overflow(scores.as_ref()) {
        Some(row) => Err(Error::Data(format!("row {}: {OVERFLOW}", row + 1))),
        None => Ok(scores),
    }
}

/// Scores single rows in buffers of its own. Get one from [`Model::row_scorer`].
#[derive(Clone, Debug)]
pub struct RowScorer<'m> {
    model: &'m Model,
    features: Vec<f64>,
    scores: Vec<f64>,
}

impl RowScorer<'_> {
    /// f(x) for one row of unscaled inputs. A text input is given as its category's position in
    /// [`Schema::categories`], or −1 if it has none, and a missing one as NaN.
    pub fn scores(&mut self, inputs: &[f64]) -> Result<&[f64]> {
        self.model
            .preprocessing
            .transform_row(inputs, &mut self.features)?;
        self.model
            .expansion
            .score_row(&self.features, &mut self.scores)?;
        if !self.scores.iter().all(|score| score.is_finite()) {
            return Err(Error::Data(OVERFLOW.into()));
        }
        Ok(&self.scores)
    }
}
