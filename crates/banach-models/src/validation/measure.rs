//! What validation minimises.

use banach_optim::LossKind;
use banach_optim::loss::Estimate;
use faer::MatRef;

use super::{Samples, spreads};
use crate::model::Head;

/// The factors that may turn a score into 2p − 1, for the probability p of a class.
const SCALES: [f64; 7] = [0.4, 0.7, 1.0, 1.25, 1.6, 2.2, 3.0];

/// A measure of held-out error.
#[derive(Clone, Copy, Debug)]
pub(super) enum Measure {
    /// The Brier score at the best scale, which tells classifiers apart with fewer rows than a count
    /// of errors does.
    Brier,
    /// The same for scores that are log-odds.
    SoftmaxBrier,
    Squared,
    Absolute,
}

impl Measure {
    pub fn of(loss: LossKind, classification: bool) -> Self {
        match loss.estimates() {
            Estimate::LogOdds => Self::SoftmaxBrier,
            Estimate::Margin => Self::Brier,
            _ if classification => Self::Brier,
            Estimate::Mean => Self::Squared,
            Estimate::Median => Self::Absolute,
        }
    }

    /// Each row's risk.
    pub fn risks(self, samples: &Samples<'_>, scores: MatRef<'_, f64>) -> Vec<f64> {
        let risks = match self {
            Self::Brier => brier(samples, scores),
            Self::SoftmaxBrier => softmax_brier(samples, scores),
            Self::Squared if samples.outputs() > 1 => relative_errors(samples, scores),
            Self::Squared => samples.errors(scores),
            Self::Absolute => samples.errors(scores).into_iter().map(f64::sqrt).collect(),
        };
        let finite = |risk: f64| if risk.is_nan() { f64::INFINITY } else { risk };
        risks.into_iter().map(finite).collect()
    }

    /// A mean risk in the units of the scores.
    pub fn error(self, risk: f64) -> f64 {
        match self {
            Self::Brier => (2.0 * risk).sqrt(),
            Self::SoftmaxBrier | Self::Squared => risk.sqrt(),
            Self::Absolute => risk,
        }
    }
}

fn brier(samples: &Samples<'_>, scores: MatRef<'_, f64>) -> Vec<f64> {
    let lead = |row: usize| {
        if scores.ncols() == 1 {
            return scores[(row, 0)] * samples.targets()[row];
        }
        let label = samples.label(row);
        let rivals = (0..scores.ncols()).filter(|&class| class != label);
        let rival = rivals
            .map(|class| scores[(row, class)])
            .fold(f64::MIN, f64::max);
        0.5 * (scores[(row, label)] - rival)
    };
    let leads = Vec::from_iter((0..samples.len()).map(lead));
    let miss = |scale: f64, row: usize| (0.5 - 0.5 * scale * leads[row]).clamp(0.0, 1.0).powi(2);
    let risks = SCALES.map(|scale| (samples.mean(|row| miss(scale, row)), scale));
    let best = risks.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    let scale = best.map_or(1.0, |best| best.1);
    (0..samples.len()).map(|row| miss(scale, row)).collect()
}

fn softmax_brier(samples: &Samples<'_>, scores: MatRef<'_, f64>) -> Vec<f64> {
    let (mut own, mut chances) = (vec![0.0; scores.ncols()], vec![0.0; scores.ncols().max(2)]);
    let risks = [0.6, 0.8, 1.0, 1.25].map(|sharpness| {
        let head = Head::new(sharpness);
        let risk = |(row, scores): (usize, faer::RowRef<'_, f64>)| {
            own.iter_mut()
                .zip(scores.iter())
                .for_each(|(own, score)| *own = *score);
            head.probabilities(&own, &mut chances);
            chances[samples.label(row)] -= 1.0;
            chances.iter().map(|miss| miss * miss).sum()
        };
        Vec::from_iter(scores.row_iter().enumerate().map(risk))
    });
    let mean = |risks: &Vec<f64>| samples.mean(|row| risks[row]);
    risks
        .into_iter()
        .min_by(|a, b| mean(a).total_cmp(&mean(b)))
        .unwrap_or_default()
}

/// Squared errors in which each of several targets counts by its own spread.
fn relative_errors(samples: &Samples<'_>, scores: MatRef<'_, f64>) -> Vec<f64> {
    let units = spreads(samples);
    let scaled = faer::Mat::from_fn(scores.nrows(), units.len(), |row, at| {
        scores[(row, at)] / units[at]
    });
    samples.in_units(&units).errors(scaled.as_ref())
}
