//! All that a model says of some rows: their scores, how sure it is, how new they are, and why.

use banach_kernels::Rows;
use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::{Explainer, Model, check_overflow, top_class};
use crate::error::{Error, Result, Warnings};
use crate::table::{Table, value_at};

/// Why a model may lack a part of its head.
const REFIT: &str = "fit it again with this release, on enough rows to hold some out, and with room for it in any {max-bytes}";

/// Rows that a model has scored. Get them from [`Model::predict`].
#[derive(Clone, Debug)]
pub struct Predictions<'a> {
    model: &'a Model,
    rows: Rows<'a>,
    scores: Mat<f64>,
}

impl Model {
    /// Scores a table, on all cores.
    pub fn predict<'a>(
        &'a self,
        table: Table<'a>,
        warnings: &mut Warnings,
    ) -> Result<Predictions<'a>> {
        let origin = table.origin.clone();
        let predictions = self.predict_coded(self.preprocessing.code(table, warnings)?)?;
        check_overflow(predictions.scores(), |row| origin.place(row)).map(|()| predictions)
    }

    /// Scores the rows of some [`Examples`](super::Examples), or others coded like them.
    pub fn predict_coded<'a>(&'a self, rows: Rows<'a>) -> Result<Predictions<'a>> {
        let (model, scores) = (self, self.scores_of(&rows)?);
        Ok(Predictions {
            model,
            rows,
            scores,
        })
    }

    /// f(x) for each row of a table, rows × outputs, on all cores.
    pub fn scores(&self, table: Table<'_>, warnings: &mut Warnings) -> Result<Mat<f64>> {
        Ok(self.predict(table, warnings)?.scores)
    }

    /// The coded row that explanations start from: the training rows' median of each number, and
    /// their commonest category.
    fn typical_row(&self) -> Result<Rows<'static>> {
        let influences = self.head.influences.as_ref();
        let influences = influences.ok_or_else(|| lacks("typical row to explain by"))?;
        let stored = influences.iter().map(|own| (own.input as u32, own.typical));
        let (inputs, values): (Vec<_>, Vec<_>) = stored.unzip();
        Ok(Rows::sparse(
            self.schema().inputs,
            vec![0, inputs.len()],
            inputs,
            values,
        )?)
    }
}

fn lacks(what: &str) -> Error {
    Error::Refused(format!("the model has no {what}")).advise(REFIT)
}

impl Predictions<'_> {
    /// f(x), rows × outputs.
    pub fn scores(&self) -> MatRef<'_, f64> {
        self.scores.as_ref()
    }

    /// The low and the high ends, each rows × targets, of intervals that hold this share of new targets.
    pub fn intervals(&self, share: f64) -> Result<[Mat<f64>; 2]> {
        if self.model.classes().is_some() {
            return Err(Error::Options(
                "{interval} is for a regression; classes have probabilities",
            ));
        }
        if !(share > 0.0 && share < 1.0) {
            return Err(Error::Options(
                "{interval} is a share between 0 and 1, such as 0.9",
            ));
        }
        let all = &self.model.head.intervals;
        let rows = all.first().ok_or_else(|| lacks("intervals"))?.rows;
        let factors: Option<Vec<_>> = all.iter().map(|own| own.factor(share)).collect();
        let factors = factors.ok_or_else(|| {
            let cause = format!(
                "{rows} held-out rows cannot promise a share over {rows}/{}",
                rows.saturating_add(1)
            );
            Error::Refused(cause).advise("ask for a smaller {interval}")
        })?;
        let reach = Mat::from_fn(self.rows.len(), all.len(), |row, target| {
            let value = |input| value_at(self.rows.row(row), input);
            factors[target] * all[target].noise(self.scores[(row, target)], value)
        });
        Ok([&self.scores - &reach, &self.scores + &reach])
    }

    /// For each row, the share of held-out rows that were more familiar.
    pub fn novelty(&self) -> Result<Vec<f64>> {
        let novelty = self.model.head.novelty.as_ref();
        let novelty = novelty.ok_or_else(|| lacks("measure of novelty"))?;
        let of = |row| novelty.of(|input| value_at(self.rows.row(row), input));
        Ok((0..self.rows.len())
            .into_par_iter()
            .with_min_len(64)
            .map(of)
            .collect())
    }

    /// For each row: the score of the typical row, and then each input's contribution. They add
    /// up to the row's score of this output, or with `None`, to its highest score.
    pub fn contributions(&self, output: Option<usize>) -> Result<Mat<f64>> {
        let (inputs, outputs) = (self.model.schema().inputs, self.scores.ncols());
        Error::unless(
            output.is_none_or(|own| own < outputs),
            "there is no such output",
        )?;
        let explainer = Explainer::new(self.model, &self.model.typical_row()?)?;
        let mut all = Mat::new();
        let too_large = || {
            Error::Data(format!(
                "{} rows of {inputs} contributions are more than memory holds",
                self.rows.len()
            ))
        };
        all.try_reserve(1 + inputs, self.rows.len())
            .map_err(|_| too_large())?;
        all.resize_with(1 + inputs, self.rows.len(), |_, _| 0.0);
        all.par_col_iter_mut()
            .enumerate()
            .for_each(|(row, mut out)| {
                let highest = || top_class(self.scores.row(row).iter().copied()).min(outputs - 1);
                let output = output.unwrap_or_else(highest);
                let parts = explainer.contributions(self.rows.row(row), output..output + 1);
                out[0] = explainer.base[output];
                // Whatever rounding leaves over is shared out by size.
                let rest = self.scores[(row, output)] - out[0] - parts.iter().sum::<f64>();
                let size = parts
                    .iter()
                    .map(|part| part.abs())
                    .sum::<f64>()
                    .max(f64::MIN_POSITIVE);
                for (input, part) in explainer.inputs.iter().zip(parts) {
                    out[1 + input] = part + rest * (part.abs() / size);
                }
            });
        check_overflow(all.transpose(), |_| "an explanation".into())?;
        Ok(all.transpose().to_owned())
    }
}
