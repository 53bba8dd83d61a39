//! What a model remembers of its fit.

use banach_optim::{Certificate, LossKind, Penalty};
use serde::{Deserialize, Serialize};

/// The atoms that a certificate covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Scope {
    /// Every linear function of the features.
    Features,
    /// Centres on any training rows.
    Data,
    /// Centres on any points of the grid.
    Grid,
    /// Centres anywhere in ℝᵈ.
    Space,
    /// Additive splines with knots anywhere.
    Knots,
    /// Any weights on the model's own centres.
    ChosenCentres,
}

impl Scope {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// How rows are held out.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Split {
    /// At random.
    #[default]
    Random,
    /// In whole groups or stretches.
    Blocks,
    /// Later rows than those trained on, from several origins.
    Time,
    /// None of the training rows: validation rows were given.
    Validation,
}

impl Split {
    /// Those that can be asked for, with their names.
    pub fn choices() -> [(&'static str, Self); 3] {
        [Self::Random, Self::Blocks, Self::Time].map(|split| (split.into(), split))
    }
}

/// Why rows are held out as they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// Nothing ties one row to another.
    #[default]
    Independent,
    /// Some rows are copies, which share a fold.
    Copies,
    /// The rows are a curve or a grid, sorted by its inputs.
    Sorted,
    /// The rows are in time order.
    Ordered,
    /// Neighbouring rows are much more alike than distant ones.
    Neighbours,
    /// A column says which group each row belongs to.
    Groups,
    /// The rows may be runs, or an experiment that is there to be interpolated.
    Unclear,
    /// The rows come in tight clusters, which may be repeated readings.
    NearCopies,
    /// The user said so.
    Asked,
}

/// A model's and the baselines' scores, with every row counting once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unweighted {
    /// The model's.
    pub score: f64,
    /// The best constant's.
    pub constant_score: f64,
    /// A linear model's.
    pub linear_score: Option<f64>,
}

/// The accuracy or RMSE on rows that the scored model was not trained on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeldOut {
    /// The model's score.
    pub score: f64,
    /// The score of the best constant.
    pub constant_score: f64,
    /// The number of rows scored.
    pub rows: usize,
    /// How they were held out, and why. A model file of version 1 does not say.
    pub split: Option<(Split, Reason)>,
    /// The standard error of the model's score, which respects groups and stretches.
    pub standard_error: Option<f64>,
    /// A linear model's score on the same rows.
    pub linear_score: Option<f64>,
    /// The model's score on random folds, where the rows leave a doubt and `score` is the cautious one.
    pub random_score: Option<f64>,
    /// Present if the other scores are weighted.
    pub unweighted: Option<Unweighted>,
}

impl HeldOut {
    pub(crate) fn new(score: f64, constant_score: f64, rows: usize) -> Self {
        Self {
            score,
            constant_score,
            rows,
            split: None,
            standard_error: None,
            linear_score: None,
            random_score: None,
            unweighted: None,
        }
    }
}

/// The problem that a model solves, and the proof of how well.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The objective, its lower bound and how the fit ended.
    pub certificate: Certificate,
    /// The atoms that the certificate covers.
    pub scope: Scope,
    /// The rows trained on.
    pub rows: usize,
    /// The loss of the objective.
    pub loss: LossKind,
    /// The half-width of that loss, if it is ε-insensitive.
    pub epsilon: Option<f64>,
    /// Its penalty.
    pub penalty: Penalty,
    /// Its λ.
    pub lambda: f64,
    /// The score on validation rows, where any were used.
    pub held_out: Option<HeldOut>,
    /// The highest |η|/λ that a local search found. Above 1, another term would lower the objective.
    pub peak_ratio: Option<f64>,
    /// The hinges that the additive part sums, if the model is a spline.
    pub hinges: Option<usize>,
    /// The range of each output's scores on the training rows, or none if that is not known.
    pub score_ranges: Vec<f32>,
}

impl Report {
    /// A report on the objective (`loss`, `penalty`, λ) over `rows` rows, with no validation.
    pub fn new(
        certificate: Certificate,
        scope: Scope,
        rows: usize,
        (loss, penalty, lambda): (LossKind, Penalty, f64),
    ) -> Self {
        Self {
            certificate,
            scope,
            rows,
            loss,
            epsilon: None,
            penalty,
            lambda,
            held_out: None,
            peak_ratio: None,
            hinges: None,
            score_ranges: Vec::new(),
        }
    }

    /// Adds the model's and the best constant's scores on `rows` validation rows.
    #[must_use]
    pub fn with_held_out(self, score: f64, constant_score: f64, rows: usize) -> Self {
        Self {
            held_out: Some(HeldOut::new(score, constant_score, rows)),
            ..self
        }
    }
}
