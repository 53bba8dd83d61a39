//! How well scores match the truth. Every row counts once, whatever its weight in training.

use super::{Truth, top_class};
use faer::MatRef;
use serde::{Deserialize, Serialize};

/// The measures that suit a model's task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Metrics {
    /// Of a classifier.
    Classes(ClassMetrics),
    /// Of a regression.
    Values(ValueMetrics),
}

/// How well classes were predicted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClassMetrics {
    /// The rows scored.
    pub rows: usize,
    /// The share predicted rightly. A label that the model does not have is an error.
    pub accuracy: f64,
    /// The mean, over the classes present, of the share of each that was predicted rightly.
    pub balanced_accuracy: f64,
    /// The area under the ROC curve, if two classes are present. Past two classes it is the mean of
    /// each one's probability against the rest.
    pub auc: Option<f64>,
    /// Of the rows predicted as each class, the share that are; `None` if there are none.
    pub precision: Vec<Option<f64>>,
    /// Of each class's rows, the share predicted rightly; `None` if there are none.
    pub recall: Vec<Option<f64>>,
    /// `confusion[true][predicted]` counts rows.
    pub confusion: Vec<Vec<usize>>,
}

/// How well values were predicted, over all outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ValueMetrics {
    /// The rows scored.
    pub rows: usize,
    /// The root of the mean squared error.
    pub rmse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// The share of each output's variance explained, averaged; `None` if an output is constant.
    pub r2: Option<f64>,
    /// The same measures of each output alone.
    pub targets: Vec<TargetMetrics>,
}

/// How well one target was predicted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TargetMetrics {
    /// The root of the mean squared error.
    pub rmse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// The share of its variance explained; `None` if it is constant.
    pub r2: Option<f64>,
}

impl Metrics {
    /// The accuracy or the RMSE.
    pub fn score(&self) -> f64 {
        match self {
            Self::Classes(metrics) => metrics.accuracy,
            Self::Values(metrics) => metrics.rmse,
        }
    }

    /// The rows scored.
    pub fn rows(&self) -> usize {
        match self {
            Self::Classes(metrics) => metrics.rows,
            Self::Values(metrics) => metrics.rows,
        }
    }

    /// `ranks` orders the rows for each output's ROC curve.
    pub(crate) fn new(scores: MatRef<'_, f64>, ranks: MatRef<'_, f64>, truth: &Truth) -> Self {
        match truth {
            Truth::Classes(labels) => Self::Classes(of_classes(scores, ranks, labels)),
            Truth::Values(values) => Self::Values(of_values(scores, values)),
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0_usize), |(sum, count), value| {
        (sum + value, count + 1)
    });
    (count > 0).then(|| sum / count as f64)
}

fn of_classes(
    scores: MatRef<'_, f64>,
    ranks: MatRef<'_, f64>,
    labels: &[Option<usize>],
) -> ClassMetrics {
    let classes = scores.ncols().max(2);
    let mut confusion = vec![vec![0; classes]; classes];
    // Rows of a label that the model lacks count here too.
    let mut predicted = vec![0_usize; classes];
    for (scores, label) in scores.row_iter().zip(labels) {
        let class = top_class(scores.iter().copied());
        predicted[class] += 1;
        if let Some(label) = *label {
            confusion[label][class] += 1;
        }
    }
    let right: usize = (0..classes).map(|class| confusion[class][class]).sum();
    let right_of = |class: usize, rows: usize| {
        (rows > 0).then(|| confusion[class][class] as f64 / rows as f64)
    };
    let recall = |class: usize| right_of(class, confusion[class].iter().sum());
    let areas = (classes - ranks.ncols()..)
        .zip(ranks.col_iter())
        .filter_map(|(class, ranks)| {
            let members = labels.iter().map(|&label| label == Some(class));
            area_under_roc(ranks.iter().copied().zip(members).collect())
        });
    ClassMetrics {
        rows: labels.len(),
        accuracy: right as f64 / labels.len() as f64,
        balanced_accuracy: mean((0..classes).filter_map(recall)).unwrap_or(0.0),
        auc: mean(areas),
        precision: (0..classes)
            .map(|class| right_of(class, predicted[class]))
            .collect(),
        recall: (0..classes).map(recall).collect(),
        confusion,
    }
}

/// The chance that a member outranks a non-member, with ties counting half.
fn area_under_roc(mut rows: Vec<(f64, bool)>) -> Option<f64> {
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut members, mut others, mut wins) = (0.0, 0.0, 0.0);
    for tied in rows.chunk_by(|a, b| a.0 == b.0) {
        let tied_members = tied.iter().filter(|row| row.1).count() as f64;
        let tied_others = tied.len() as f64 - tied_members;
        wins += tied_members * (others + tied_others / 2.0);
        members += tied_members;
        others += tied_others;
    }
    (members * others > 0.0).then(|| wins / (members * others))
}

fn of_values(scores: MatRef<'_, f64>, values: &[f64]) -> ValueMetrics {
    let (rows, outputs) = scores.shape();
    let targets = |output: usize| values.iter().skip(output).step_by(outputs).copied();
    let errors = |output| {
        scores
            .col(output)
            .iter()
            .zip(targets(output))
            .map(|(f, y)| f - y)
    };
    let explained = |output: usize| {
        let centre = mean(targets(output))?;
        let variance = mean(targets(output).map(|y| (y - centre).powi(2)))?;
        let varies = targets(output).any(|y| y != values[output]);
        varies.then_some(1.0 - mean(errors(output).map(|error| error * error))? / variance)
    };
    let all_errors = || (0..outputs).flat_map(errors);
    let alone = |output: usize| TargetMetrics {
        rmse: mean(errors(output).map(|error| error * error)).map_or(0.0, f64::sqrt),
        mae: mean(errors(output).map(f64::abs)).unwrap_or(0.0),
        r2: explained(output),
    };
    let each: Vec<_> = (0..outputs).map(alone).collect();
    let explained: Option<Vec<f64>> = each.iter().map(|target| target.r2).collect();
    ValueMetrics {
        rows,
        rmse: mean(all_errors().map(|error| error * error))
            .unwrap_or(0.0)
            .sqrt(),
        mae: mean(all_errors().map(f64::abs)).unwrap_or(0.0),
        r2: explained.and_then(|shares| mean(shares.into_iter())),
        targets: each,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn class_metrics_match_a_count_by_hand() {
        let scores = MatRef::from_column_major_slice(&[-2.0, -1.0, 0.5, 0.5, 3.0], 5, 1);
        let metrics = of_classes(scores, scores, &[0, 1, 0, 1, 1].map(Some));
        assert_eq!(metrics.confusion, [[1, 1], [1, 2]]);
        assert_eq!(metrics.accuracy, 0.6);
        assert_eq!(metrics.balanced_accuracy, (0.5 + 2.0 / 3.0) / 2.0);
        assert_eq!(metrics.auc, Some(4.5 / 6.0));
        let unknown = of_classes(scores, scores, &[Some(0), Some(1), None, Some(1), Some(1)]);
        assert_eq!(unknown.precision, [Some(0.5), Some(2.0 / 3.0)]);
        assert_eq!(unknown.recall, [Some(1.0), Some(2.0 / 3.0)]);
    }

    #[test]
    fn value_metrics_match_a_count_by_hand() {
        let metrics = of_values(
            MatRef::from_column_major_slice(&[1.0, 1.0], 2, 1),
            &[0.0, 4.0],
        );
        assert_eq!(
            (metrics.rmse, metrics.mae, metrics.r2),
            (5.0_f64.sqrt(), 2.0, Some(-0.25))
        );
    }
}
