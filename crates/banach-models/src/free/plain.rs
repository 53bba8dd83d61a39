//! The plain model as a rival to one with stages. On a smooth function with little noise, a curve's
//! kinks are what limits the stages. On narrow peaks, it is their first terms, which are wide.

use banach_optim::Status;

use crate::error::Result;
use crate::model::{Curve, Domain, Encoder, encode_learned};
use crate::plan::{Input, Plan, Stages, Trained};
use crate::validation::Samples;

/// It is tried where the stages leave less than this share of the targets' spread.
const QUIET: f64 = 0.1;
/// On so few inputs and rows, what they leave may well be peaks, and this share is enough.
const PEAK_INPUTS: usize = 2;
const PEAK_ROWS: usize = 5000;
const PEAK_QUIET: f64 = 0.7;
/// It wins with under this share of their error, since it has no trends to follow past the range.
const CLEARLY: f64 = 0.9;
/// With more values than this in the rows, it would take longer than the stages did.
const MOST_VALUES: usize = 20_000;

/// The problem of the plain model, on inputs that are standardised and held within their range.
pub struct Rival {
    pub samples: Samples<'static>,
    pub plan: Plan,
    encoders: Vec<(usize, Encoder)>,
}

impl Rival {
    /// The rival, if it has a chance against this fit.
    pub fn new(samples: &Samples<'_>, plan: &Plan, staged: &Trained) -> Result<Option<Self>> {
        let (Some(inputs), Some(held_out)) = (&plan.inputs, staged.held_out()) else {
            return Ok(None);
        };
        let may_be_peaks = inputs.len() <= PEAK_INPUTS && samples.len() <= PEAK_ROWS;
        let share = if may_be_peaks { PEAK_QUIET } else { QUIET };
        let is_quiet =
            samples.classes().is_none() && held_out.score < share * held_out.constant_score;
        let is_small = samples.len() * inputs.len() <= MOST_VALUES;
        if !(is_quiet && is_small && samples.outputs() == 1)
            || plan.is_confined()
            || inputs.iter().any(|input| *input != Input::Number)
            || samples.rows().any_value(f64::is_nan)
        {
            return Ok(None);
        }
        // An input that is idle at the stages' error may matter at a far lower one.
        let encoders = Vec::from_iter(
            (0..inputs.len()).filter_map(|input| Some((input, standardised(samples, input)?))),
        );
        if encoders.is_empty() {
            return Ok(None);
        }
        let encode = |of: &Samples<'_>| -> Result<_> {
            let rows = encode_learned(&encoders, of.rows())?;
            Ok(of
                .under(of.arrangement.clone())
                .with_rows(rows)
                .into_owned())
        };
        let mut encoded = encode(samples)?;
        if let Some(given) = samples.validation() {
            encoded = encoded.with_validation(encode(given)?)?;
        }
        let plan = Plan {
            inputs: None,
            warm_start: None,
            ..plan.clone()
        };
        Ok(Some(Self {
            samples: encoded,
            plan,
            encoders,
        }))
    }

    /// The fit with the lower error on the held-out rows, which are the same for both.
    pub fn better(self, staged: Trained, mut plain: Trained) -> Trained {
        let error = |fit: &Trained| fit.held_out().map_or(f64::INFINITY, |own| own.score);
        if error(&plain) >= CLEARLY * error(&staged)
            || !matches!(plain.certificate.status, Status::Local | Status::Optimal)
        {
            return staged;
        }
        plain.stages = Some(Stages {
            encoders: self.encoders,
            additive: Vec::new(),
        });
        Trained {
            plan: staged.plan,
            ..plain
        }
    }
}

/// The line that gives an input mean 0 and variance 1, and is level from just past its range.
fn standardised(samples: &Samples<'_>, input: usize) -> Option<Encoder> {
    let mut column = vec![0.0; samples.len()];
    for (row, value) in samples.rows().iter().zip(&mut column) {
        row.for_each(|at, own| *value = if at == input { own } else { *value });
    }
    let value = |row: usize| column[row];
    let mean = samples.mean(value);
    let deviation = samples.mean(|row| (value(row) - mean).powi(2)).sqrt();
    let values = || samples.weighted_rows().into_iter().map(value);
    let (least, greatest) = (values().reduce(f64::min)?, values().reduce(f64::max)?);
    // New rows like these fall a little outside their range too.
    let margin = (greatest - least) * 5.0 / samples.len().max(50) as f64;
    let knots = vec![least - margin, greatest + margin];
    (deviation.is_normal() && knots[0] < knots[1]).then(|| {
        Encoder::Learned(Box::new(Curve {
            values: knots.iter().map(|knot| (knot - mean) / deviation).collect(),
            domain: Domain::Knots {
                knots,
                period: None,
                slopes: Vec::new(),
            },
            gap: vec![0.0],
        }))
    })
}
