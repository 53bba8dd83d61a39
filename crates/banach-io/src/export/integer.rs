//! What the exports in whole numbers share: the integer form of a model, and what is said of it.

use super::c_text::filled;
use super::probes::Probes;
use super::{Export, Exporter, Rounded};
use banach_models::{Integer, Model, Packed, Warnings};

/// A model gets the fewest of these bits that keep its scores to this share of their range, or else the best.
const BITS: [u32; 4] = [8, 10, 12, 15];
const AIM: f64 = 2e-3;
/// A greater loss than this is warned of.
const NOTABLE: f64 = 2e-2;
/// The rows of a self-test.
pub(super) const KNOWN_ROWS: usize = 6;

/// The greatest distance of an integer form from a model's scores, as a share of their range.
pub(super) fn error(integer: &Integer, probes: &Probes) -> f64 {
    probes.error(|row| {
        let scores = integer.trace(row).1.into_iter().zip(integer.outputs());
        scores
            .map(|(score, (unit, origin))| f64::from(score) * unit + origin)
            .collect()
    })
}

/// A model in whole numbers, ready for a writer.
pub(super) struct Program {
    pub rounded: Rounded,
    pub packed: Packed,
    /// The inputs and scores of a self-test, if one was asked for.
    pub known: Vec<(Vec<i32>, Vec<i32>)>,
}

impl Program {
    pub fn new(
        model: &Model,
        exporter: &Exporter,
        warnings: &mut Warnings,
    ) -> Result<Self, String> {
        let probes = Probes::new(model);
        let (mut integer, mut error) = (model.integer().cloned(), 0.0);
        for bits in BITS.into_iter().filter(|_| model.integer().is_none()) {
            let own = Integer::new(model, bits).map_err(|error| error.to_string())?;
            let own_error = self::error(&own, &probes);
            if integer.is_none() || own_error < error {
                (integer, error) = (Some(own), own_error);
            }
            if error <= AIM {
                break;
            }
        }
        if error > NOTABLE {
            warnings.push(format!(
                "in whole numbers, this model is off by up to {:.0}% of the scores' range; a model \
                 that is fitted for a budget of flash loses nothing",
                100.0 * error
            ));
        }
        let (integer, classifies) = (
            integer.ok_or("the model has no integer form")?,
            model.classes().is_some(),
        );
        let rows = probes
            .rows
            .iter()
            .rev()
            .take(if exporter.self_test { KNOWN_ROWS } else { 0 });
        let mut packed = integer.packed(classifies);
        let holds = |name| packed.holds(name);
        let more = [
            ("only_additive", holds("additive") && !holds("encoders")),
            ("only_encoders", holds("encoders") && !holds("additive")),
            ("unprojected", holds("terms") && !holds("projection")),
            ("levels", holds("pooled") && holds("guards")),
            ("spare", holds("axes") || holds("curves")),
            ("constant", !holds("scan") && !holds("terms")),
            (
                "scaled",
                integer
                    .inputs()
                    .iter()
                    .any(|own| (own.shift, own.scale) != (0.0, 1.0)),
            ),
            ("self_test", exporter.self_test),
        ];
        packed.conditions.extend(more);
        let footprint = model.footprint(&integer);
        let whole =
            |(unit, origin): (f64, f64)| ((model.head().cut() - origin) / unit).floor() as i32;
        let cut = model
            .head()
            .threshold
            .and(integer.outputs().next().map(whole));
        let figures = [
            ("threshold", cut.unwrap_or(0).into()),
            ("flash", footprint.flash as i64),
            ("stack", footprint.stack as i64),
            ("operations", footprint.operations as i64),
            ("largest_score", integer.largest_score() as i64),
        ];
        packed.constants.extend(figures);
        Ok(Self {
            known: rows.map(|(row, _)| integer.trace(row)).collect(),
            packed,
            rounded: Rounded {
                integer,
                footprint,
                error,
            },
        })
    }

    /// The lines of a template that apply, with each `{name}` of a constant replaced by its value.
    pub fn filled(&self, template: &str) -> String {
        let replace = |text: String, (name, value): &(&str, i64)| {
            text.replace(&format!("{{{name}}}"), &value.to_string())
        };
        self.packed
            .constants
            .iter()
            .fold(filled(template, &self.packed.conditions), replace)
    }

    pub fn export(self, text: String) -> Export {
        Export {
            rounded: Some(self.rounded),
            ..text.into_bytes().into()
        }
    }
}
