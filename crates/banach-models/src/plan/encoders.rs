//! Chooses the encoders of a plain model from a summary of the training rows.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::moments::Moments;
use super::summary::MOST_LEVELS;
use super::{KernelKind, Settings, Summary};
use crate::error::{Error, Result, column_phrase};
use crate::limits::{MAX_CATEGORIES, MAX_FEATURES};
use crate::model::{Affine, Encoder, Preprocessing, Seen, prefers_sparse};
use crate::table::{Labels, Missing, Schema};

/// Sparse rows lose their unused columns if they have this many, and those are nine in ten.
const MANY_UNUSED: usize = 4096;

/// How to scale the features.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Scaling {
    /// `None` where every value lies in [−1, 1], and `Standard` otherwise.
    #[default]
    Auto,
    /// Mean 0 and population standard deviation 1. A constant column is only shifted.
    Standard,
    /// The values as they are.
    None,
}

impl Preprocessing {
    /// The preprocessing of the summarised rows, for a fit with these settings of the named
    /// `targets`, which have `classes` unless the task is regression.
    pub fn learn(
        summary: &Summary,
        (targets, classes): (Vec<String>, Option<Labels>),
        (scaling, missing): (Scaling, Missing),
        settings: &Settings,
    ) -> Result<Self> {
        let categories = summary
            .texts
            .iter()
            .map(|(&at, tally)| (at, Labels::new(tally.keys())));
        let schema = Schema {
            inputs: summary.width + summary.texts.len(),
            names: summary.names.clone(),
            categories: categories.collect(),
            targets,
            classes,
            layout: summary.layout.clone(),
        };
        check_categories(&schema)?;
        let columns = Column::all(summary, &schema)?;
        let features = columns.iter().map(|column| column.scalings.len()).sum();
        let scaled = match scaling {
            Scaling::Auto => !summary.is_within_unit_range(),
            other => other == Scaling::Standard,
        };
        // Distances do not see a shift, and a linear model's bias takes it up. A polynomial with no
        // bias is asked to pass through the origin, which must then stay where it is.
        let is_linear = settings.kernels == [KernelKind::Linear] || settings.is_spline();
        let ignores_shifts = settings.is_radial() || (is_linear && settings.bias);
        let sparse = prefers_sparse(summary.rows, features, summary.cells());
        let centred = if ignores_shifts {
            !sparse
        } else {
            settings.bias
        };
        if scaled && centred && sparse {
            let needed = summary.rows.saturating_mul(features * size_of::<f64>());
            let advice = "try {scale=none}, or a larger {memory}";
            Error::check_memory(
                "centring these sparse rows",
                needed,
                settings.memory,
                advice,
            )?;
        }
        let encoder = |column: &Column| {
            if scaled && !column.scalings.iter().all(|own| own.scale.is_finite()) {
                let name = column_phrase(&schema.input_name(column.input));
                return Err(Error::Data(format!(
                    "{name} holds values too large to scale"
                )));
            }
            let scaling = |&own: &Affine| match (scaled, centred) {
                (false, _) => Affine::IDENTITY,
                (true, false) => Affine { shift: 0.0, ..own },
                (true, true) => own,
            };
            let fill = missing.accepts_gaps().then_some(column.fill);
            let encoder = match schema.categories.contains_key(&column.input) {
                false => Encoder::Number {
                    fill,
                    scaling: scaling(&column.scalings[0]),
                },
                true => Encoder::OneHot {
                    fill: fill.map(|category| category as usize),
                    scalings: column.scalings.iter().map(scaling).collect(),
                },
            };
            Ok((column.input, encoder))
        };
        let encoders = columns.iter().map(encoder).collect::<Result<_>>()?;
        let seen = |column: &Column| {
            let (low, high) = rounded_outwards(column.range);
            let has_gaps = column.weight < (1.0 - 1e-9) * summary.weight;
            Seen {
                input: column.input,
                low,
                high,
                has_gaps,
                is_whole: column.is_whole,
            }
        };
        Self::new(schema, missing, encoders)?.with_seen(columns.iter().map(seen).collect())
    }
}

/// An input's fill and range, and what standardises each of its features once it is filled.
struct Column {
    input: usize,
    /// The weight of the rows that have a value.
    weight: f64,
    fill: f64,
    range: (f64, f64),
    is_whole: bool,
    scalings: Vec<Affine>,
}

impl Column {
    fn all(summary: &Summary, schema: &Schema) -> Result<Vec<Self>> {
        let (used, unused) = (summary.numbers.len(), summary.width - summary.numbers.len());
        let inputs = match used > 0 && unused >= MANY_UNUSED.max(9 * used) {
            true => Vec::from_iter(summary.numbers.keys().copied()),
            false => Vec::from_iter(0..schema.inputs),
        };
        let (zeros, mut texts) = (Moments::zeros(summary.weight), 0);
        let column = |input| {
            let Some(labels) = schema.categories.get(&input) else {
                let moments = summary.numbers.get(&(input - texts)).unwrap_or(&zeros);
                let column = || Self::of_numbers(input, moments, summary.weight);
                return (moments.weight > 0.0)
                    .then(column)
                    .ok_or_else(|| no_values(schema, input));
            };
            texts += 1;
            let mut shares = vec![0.0; labels.len()];
            for (level, weight) in &summary.texts[&input] {
                shares[labels.position(level).unwrap_or(0)] += weight / summary.weight;
            }
            Ok(Self::of_categories(input, shares, summary.weight))
        };
        inputs.into_iter().map(column).collect()
    }

    fn of_numbers(input: usize, moments: &Moments, weight: f64) -> Self {
        let varies = moments.least < moments.greatest;
        let variance = if varies {
            moments.squares / weight
        } else {
            0.0
        };
        Self {
            input,
            weight: moments.weight,
            fill: moments.mean,
            range: (moments.least, moments.greatest),
            is_whole: moments.is_whole,
            scalings: vec![standardising(moments.mean, variance)],
        }
    }

    fn of_categories(input: usize, mut shares: Vec<f64>, weight: f64) -> Self {
        let weight = weight * shares.iter().sum::<f64>();
        let commonest = (0..shares.len())
            .rev()
            .max_by(|&a, &b| shares[a].total_cmp(&shares[b]));
        let commonest = commonest.unwrap_or(0);
        // It takes the missing cells too.
        shares[commonest] = 0.0;
        shares[commonest] = 1.0 - shares.iter().sum::<f64>();
        let scaling = |&share: &f64| standardising(share, share * (1.0 - share));
        Self {
            input,
            weight,
            fill: commonest as f64,
            range: (0.0, shares.len() as f64 - 1.0),
            is_whole: true,
            scalings: shares.iter().map(scaling).collect(),
        }
    }
}

/// A range in single precision, which halves its bytes, unless that widens it by over a hundredth.
fn rounded_outwards((low, high): (f64, f64)) -> (f64, f64) {
    let below = |x: f64| {
        f64::from(if f64::from(x as f32) > x {
            (x as f32).next_down()
        } else {
            x as f32
        })
    };
    let (wide_low, wide_high) = (below(low), -below(-high));
    if wide_high - wide_low <= 1.01 * (high - low) {
        (wide_low, wide_high)
    } else {
        (low, high)
    }
}

fn standardising(shift: f64, variance: f64) -> Affine {
    let scale = if variance == 0.0 {
        1.0
    } else {
        variance.sqrt()
    };
    Affine { shift, scale }
}

fn no_values(schema: &Schema, input: usize) -> Error {
    let name = column_phrase(&schema.input_name(input));
    Error::Data(format!("{name} has no values")).advise("leave it out with {ignore}")
}

fn check_categories(schema: &Schema) -> Result<()> {
    for (&input, labels) in &schema.categories {
        if labels.is_empty() {
            return Err(no_values(schema, input));
        }
        if labels.len() > MAX_CATEGORIES {
            return Err(Error::Data(format!(
                "the text in {} has {}{} different values, over the limit of {MAX_CATEGORIES} \
                 categories",
                column_phrase(&schema.input_name(input)),
                if labels.len() == MOST_LEVELS {
                    "at least "
                } else {
                    ""
                },
                labels.len(),
            ))
            .advise("leave it out with {ignore}"));
        }
    }
    match schema.features() {
        features if features > MAX_FEATURES => Err(Error::Data(format!(
            "the columns make {features} features, over the limit of {MAX_FEATURES}"
        ))),
        _ => Ok(()),
    }
}
