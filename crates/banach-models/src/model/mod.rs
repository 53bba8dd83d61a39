//! The one fitted model, whatever trained it: a short chain of stages, each of plain data.

mod coding;
mod curve;
mod effects;
mod encoder;
mod evaluator;
mod examples;
mod expansion;
mod explainer;
mod head;
mod inspection;
pub(crate) mod integer;
mod made_up;
mod map;
mod metrics;
mod predictions;
mod preprocessing;
mod report;
mod row_scorer;
mod uncertainty;
mod widen;

pub(crate) use coding::check_finite;
pub use curve::{Curve, Domain};
pub use effects::Effect;
pub use encoder::{Affine, Encoder};
pub(crate) use evaluator::BLOCK;
pub(crate) use examples::interleaved;
pub use examples::{Examples, Truth};
pub use expansion::Expansion;
pub(crate) use explainer::Explainer;
pub use head::{Cluster, Gauge, Head, Influence, Intervals, Link, Novelty, Quantiles, Threshold};
pub(crate) use head::{shortened, single, top_class};
pub use inspection::KernelShare;
pub use integer::{Footprint, Integer, IntegerInput, Packed};
pub use map::Map;
pub use metrics::{ClassMetrics, Metrics, TargetMetrics, ValueMetrics};
pub use predictions::Predictions;
pub use preprocessing::{Preprocessing, Seen};
pub(crate) use preprocessing::{encode_learned, prefers_sparse};
pub use report::{HeldOut, Reason, Report, Scope, Split, Unweighted};
pub use row_scorer::RowScorer;
pub use uncertainty::Comparison;

use crate::error::{Error, Result, Warnings};
use crate::table::{Dataset, Labels, Schema};
use banach_kernels::{Row, Rows};
use evaluator::{Batch, Single};
use faer::{Mat, MatMut, MatRef};

/// Encoders, an additive part, a sum of kernels and a head, with the report of the fit.
#[derive(Clone, Debug)]
pub struct Model {
    preprocessing: Preprocessing,
    additive: Vec<(usize, Curve)>,
    expansion: Expansion,
    pub(crate) head: Head,
    pub(crate) report: Report,
    integer: Option<Box<Integer>>,
    evaluator: (Batch, Single),
}

impl Model {
    /// A model from its stages.
    pub fn new(
        preprocessing: Preprocessing,
        expansion: Expansion,
        head: Head,
        report: Report,
    ) -> Result<Self> {
        let shape = (preprocessing.features(), preprocessing.schema().outputs());
        let agree = (expansion.features(), expansion.outputs()) == shape;
        Error::unless(agree, "the numbers of features and outputs")?;
        Error::unless(head.suits(preprocessing.schema()), "the head")?;
        Error::unless(expansion.is_finite(), "a weight or centre is not finite")?;
        Ok(Self {
            evaluator: (Batch::new(&expansion)?, Single::new(&expansion)?),
            preprocessing,
            additive: Vec::new(),
            integer: None,
            expansion,
            head,
            report,
        })
    }

    /// Adds to the scores a curve of each of these inputs.
    pub fn with_additive(self, additive: Vec<(usize, Curve)>) -> Result<Self> {
        let schema = self.schema();
        let suits = |(input, curve): &(usize, Curve)| {
            let categories = schema.categories.get(input).map(Labels::len);
            *input < schema.inputs && curve.width() == schema.outputs() && curve.suits(categories)
        };
        Error::unless(additive.iter().all(suits), "the additive part")?;
        Ok(Self { additive, ..self })
    }

    /// The additive part: curves that add to the scores, each with the input that it reads.
    pub fn additive(&self) -> &[(usize, Curve)] {
        &self.additive
    }

    /// Makes the model predict by this integer form of it, unless it is `None`.
    pub fn with_integer(self, integer: impl Into<Option<Integer>>) -> Result<Self> {
        let integer = integer.into().map(Box::new);
        integer
            .iter()
            .try_for_each(|own| own.check(self.schema()))?;
        Ok(Self { integer, ..self })
    }

    /// The integer form that the model predicts by, if it was fitted for a budget of flash. Its stages
    /// are then the same function in real numbers.
    pub fn integer(&self) -> Option<&Integer> {
        self.integer.as_deref()
    }

    /// What an integer form of the model takes on a device, with its head.
    pub fn footprint(&self, integer: &Integer) -> Footprint {
        let mut footprint = integer.footprint(self.classes().is_some());
        footprint.flash += self.head.threshold.map_or(0, |_| Threshold::FLASH);
        footprint
    }

    /// Whether it is the papers' model: a sum of kernels on scaled numbers and categories.
    pub fn is_plain(&self) -> bool {
        self.additive.is_empty() && self.preprocessing.is_plain() && self.expansion.map().is_plain()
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

    /// How scores become answers.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// The problem that was solved, and its certificate.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// f(x) for each of the rows of some [`Examples`], or of others coded like them.
    pub fn scores_of(&self, rows: &Rows<'_>) -> Result<Mat<f64>> {
        Error::unless(
            rows.features() == self.schema().inputs,
            "the rows are another model's",
        )?;
        let mut scores = Mat::zeros(rows.len(), self.expansion.outputs());
        if let Some(integer) = self.integer() {
            integer.fill(rows, self.schema().layout.unit(), scores.as_mut());
            return Ok(scores);
        }
        let at_once = self.preprocessing.rows_at_once(rows);
        for start in (0..rows.len()).step_by(at_once) {
            let block = rows.slice(start..rows.len().min(start.saturating_add(at_once)));
            let features = self.preprocessing.encode(block.view())?;
            let mut part = self.evaluator.0.scores(&self.expansion, &features)?;
            add_curves(&self.additive, &block, part.as_mut());
            scores.subrows_mut(start, features.len()).copy_from(part);
        }
        Ok(scores)
    }

    /// The class that each row of [`Model::scores`] predicts, as a position in [`Model::classes`].
    pub fn predicted_classes(&self, scores: MatRef<'_, f64>) -> Result<Vec<usize>> {
        self.classes_of(scores)?;
        let cut = self.head.cut();
        Ok(scores
            .row_iter()
            .map(|row| top_class(row.iter().map(|score| score - cut)))
            .collect())
    }

    /// Each class's probability under [`Model::scores`], rows × classes. The predicted class has
    /// the highest, unless the head has a threshold.
    pub fn probabilities(&self, scores: MatRef<'_, f64>) -> Result<Mat<f64>> {
        let mut all = Mat::zeros(scores.nrows(), self.classes_of(scores)?.len());
        let (mut row_scores, mut chances) = (vec![0.0; scores.ncols()], vec![0.0; all.ncols()]);
        for (scores, out) in scores.row_iter().zip(all.row_iter_mut()) {
            row_scores
                .iter_mut()
                .zip(scores.iter())
                .for_each(|(to, from)| *to = *from);
            self.head.probabilities(&row_scores, &mut chances);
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
        let scores = self.scores_of(examples.rows())?;
        self.metrics(scores.as_ref(), examples.truth())
    }

    pub(crate) fn metrics(&self, scores: MatRef<'_, f64>, truth: &Truth) -> Result<Metrics> {
        check_overflow(scores, |row| format!("row {}", row + 1))?;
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
        if let Some(Threshold { score: cut, .. }) = self.head.threshold {
            let leads = Mat::from_fn(scores.nrows(), 1, |row, _| scores[(row, 0)] - cut);
            return Ok(Metrics::new(leads.as_ref(), scores, truth));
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

/// Adds each curve's value at each coded row to the scores.
pub(crate) fn add_curves(curves: &[(usize, Curve)], rows: &Rows<'_>, scores: MatMut<'_, f64>) {
    if curves.is_empty() {
        return;
    }
    let (mut inputs, mut sums) = (vec![0.0; rows.features()], vec![0.0; scores.ncols()]);
    for (row, scores) in rows.iter().zip(scores.row_iter_mut()) {
        let inputs = match row {
            Row::Dense(values) => values,
            sparse => {
                sparse.write_to(&mut inputs);
                &inputs
            }
        };
        sums.fill(0.0);
        curves
            .iter()
            .for_each(|(input, curve)| curve.add_to(inputs[*input], &mut sums));
        scores
            .iter_mut()
            .zip(&sums)
            .for_each(|(score, sum)| *score += sum);
    }
}

const OVERFLOW: &str = "the model's value overflows, because an input is far too large";

fn check_overflow(scores: MatRef<'_, f64>, place: impl Fn(usize) -> String) -> Result<()> {
    let first = || scores.row_iter().position(|row| !row.is_all_finite());
    let row = (!scores.is_all_finite()).then(first).flatten();
    row.map_or(Ok(()), |row| {
        Err(Error::Data(format!("{}: {OVERFLOW}", place(row))))
    })
}
