//! What a fit returns.

use banach_optim::{Certificate, LossKind};
use faer::Mat;
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::Expansion;

/// The atoms that a certificate covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
    /// Any weights on the model's own centres.
    ChosenCentres,
}

impl Scope {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Features => "features",
            Self::Data => "data",
            Self::Grid => "grid",
            Self::Space => "space",
            Self::ChosenCentres => "chosen-centres",
        }
    }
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
}

/// A fitted function with its proof.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The function.
    pub expansion: Expansion,
    /// The objective, its lower bound and how the fit ended.
    pub certificate: Certificate,
    /// The atoms that the certificate covers.
    pub scope: Scope,
    /// The λ of the objective.
    pub lambda: f64,
    /// Settings that repeat the fit, with the loss always named.
    pub settings: Settings,
    /// The score on validation rows, where any were used.
    pub held_out: Option<HeldOut>,
    /// The highest |η|/λ that a local search found. Above 1, another term would lower the objective.
    pub peak_ratio: Option<f64>,
    /// Training rows that were held out while choosing, with the chosen model's scores on them.
    pub held_out_scores: Option<(Vec<usize>, Mat<f64>)>,
}

impl Trained {
    /// A fit at `lambda` under `settings`, with nothing held out.
    pub(crate) fn new(
        expansion: Expansion,
        certificate: Certificate,
        scope: Scope,
        lambda: f64,
        settings: &Settings,
    ) -> Self {
        let settings = Settings {
            lambda: Some(lambda),
            loss: settings.loss.or(Some(LossKind::Square)),
            centres: Some(settings.placement()),
            warm_start: None,
            ..settings.clone()
        };
        Self {
            expansion,
            certificate,
            scope,
            lambda,
            settings,
            held_out: None,
            peak_ratio: None,
            held_out_scores: None,
        }
    }
}
