//! What a model remembers of its fit.

use crate::train::{HeldOut, Scope, Trained};
use banach_optim::{Certificate, LossKind, Penalty};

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
        }
    }

    /// The report of a fit to `rows` rows.
    pub fn of(trained: &Trained, rows: usize) -> Self {
        let settings = &trained.settings;
        let objective = (
            settings.loss.unwrap_or(LossKind::Square),
            settings.penalty,
            trained.lambda,
        );
        Self {
            epsilon: (objective.0 == LossKind::EpsilonInsensitive).then(|| settings.epsilon()),
            held_out: trained.held_out,
            peak_ratio: trained.peak_ratio,
            ..Self::new(trained.certificate, trained.scope, rows, objective)
        }
    }

    /// Adds the model's and the best constant's scores on `rows` validation rows.
    #[must_use]
    pub fn with_held_out(self, score: f64, constant_score: f64, rows: usize) -> Self {
        Self {
            held_out: Some(HeldOut {
                score,
                constant_score,
                rows,
            }),
            ..self
        }
    }
}
