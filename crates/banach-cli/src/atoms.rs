//! A plain model's atoms in the file's units: where each lies, how wide it is, and its weight.

use crate::wording::{number, span, table, width_of};
use banach_models::{Affine, Model, excerpt};
use serde_json::{Map, Value, json};

/// With more features than these, a centre is no longer a line of text, or a short list.
const MOST_IN_TEXT: usize = 8;
const MOST_IN_JSON: usize = 64;
/// The most features whose widths the report names.
const MOST_IN_REPORT: usize = 3;
/// The most atoms in the text. The JSON is always whole.
const MOST_SHOWN: usize = 40;

/// One term, with a position and a width along each feature.
struct Atom {
    position: Vec<f64>,
    widths: Vec<f64>,
    scaled_width: f64,
    weights: Vec<f64>,
}

pub(crate) struct Atoms {
    features: Vec<String>,
    /// Heaviest first.
    atoms: Vec<Atom>,
}

impl Atoms {
    /// `None` unless the model is a plain sum of radial kernels on few features.
    pub fn of(model: &Model) -> Option<Self> {
        let (expansion, schema) = (model.expansion(), model.schema());
        if !model.is_plain() || expansion.terms() == 0 || schema.features() > MOST_IN_JSON {
            return None;
        }
        let scalings = Vec::from_iter(model.preprocessing().scalings());
        let factor = |axis: usize| {
            expansion
                .feature_scales()
                .map_or(1.0, |all| all[axis].abs())
        };
        let atom = |term: usize| {
            let (width, mut centre) = (
                width_of(&expansion.kernels()[term])?,
                vec![0.0; scalings.len()],
            );
            expansion.centres().row(term).write_to(&mut centre);
            let reach = |(axis, own): (usize, &Affine)| width * own.scale / factor(axis);
            Some(Atom {
                position: (centre.iter().zip(&scalings))
                    .map(|(z, own)| own.invert(*z))
                    .collect(),
                widths: scalings.iter().enumerate().map(reach).collect(),
                scaled_width: width,
                weights: expansion.weights().row(term).iter().copied().collect(),
            })
        };
        let mut atoms = (0..expansion.terms())
            .map(atom)
            .collect::<Option<Vec<_>>>()?;
        let size = |atom: &Atom| atom.weights.iter().map(|a| a * a).sum::<f64>();
        atoms.sort_by(|a, b| size(b).total_cmp(&size(a)));
        Some(Self {
            features: schema.feature_names(),
            atoms,
        })
    }

    fn range(&self, width: impl Fn(&Atom) -> f64) -> (f64, f64) {
        span(self.atoms.iter().map(width)).unwrap_or_default()
    }

    /// The widths along the features in their own units, for the first few. It is
    /// `None` where those are the scaled widths.
    pub fn widths_phrase(&self) -> Option<String> {
        let ranges =
            (0..self.features.len()).map(|axis| (axis, self.range(|own| own.widths[axis])));
        let (mut ranges, scaled) = (Vec::from_iter(ranges), self.range(|own| own.scaled_width));
        ranges.retain(|(_, range)| *range != scaled);
        let phrase = |(axis, (least, most)): &(usize, (f64, f64))| {
            let mut ends = vec![number(*least), number(*most)];
            ends.dedup();
            format!(
                "{} along `{}`",
                ends.join(" to "),
                excerpt(&self.features[*axis])
            )
        };
        let mut phrases = Vec::from_iter(ranges.iter().take(MOST_IN_REPORT).map(phrase));
        phrases.extend((ranges.len() > MOST_IN_REPORT).then(|| "…".into()));
        (!phrases.is_empty()).then(|| phrases.join(", "))
    }

    /// The least and the greatest width, in scaled units and along each feature.
    pub fn widths_json(&self) -> Value {
        let along = self.by_feature(|axis| json!(self.range(|own| own.widths[axis])));
        json!({"scaled": self.range(|own| own.scaled_width), "along": along})
    }

    fn by_feature(&self, value: impl Fn(usize) -> Value) -> Map<String, Value> {
        (self.features.iter().cloned().zip((0..).map(value))).collect()
    }

    pub fn json(&self) -> Value {
        let one = |atom: &Atom| {
            json!({
                "position": self.by_feature(|axis| json!(atom.position[axis])),
                "width": self.by_feature(|axis| json!(atom.widths[axis])),
                "scaled_width": atom.scaled_width,
                "weights": atom.weights,
            })
        };
        self.atoms.iter().map(one).collect()
    }

    /// The heaviest atoms, in the order of the first feature.
    pub fn table(&self) -> String {
        if self.features.len() > MOST_IN_TEXT {
            return "\n--json lists each term's position, widths and weight\n".into();
        }
        let mut shown = Vec::from_iter(self.atoms.iter().take(MOST_SHOWN));
        shown.sort_by(|a, b| a.position[0].total_cmp(&b.position[0]));
        let pairs = self
            .features
            .iter()
            .flat_map(|name| [excerpt(name), "width".into()]);
        let mut rows = vec![Vec::from_iter(
            ["term".into()]
                .into_iter()
                .chain(pairs)
                .chain(["weight".into()]),
        )];
        for (atom, index) in shown.iter().zip(1..) {
            let pairs = atom.position.iter().zip(&atom.widths);
            let mut row = vec![format!("{index}")];
            row.extend(pairs.flat_map(|(&at, &width)| [position(at, width), number(width)]));
            row.push(Vec::from_iter(atom.weights.iter().map(|&a| number(a))).join(" "));
            rows.push(row);
        }
        let more = match self.atoms.len() - shown.len() {
            0 => String::new(),
            more => format!("and {more} lighter terms; --json lists all\n"),
        };
        format!("\n{}{more}", table(&rows))
    }
}

/// A position to a hundredth of its width, however far from 0 it lies.
fn position(at: f64, width: f64) -> String {
    let decimals = (2.0 - width.log10().floor()).max(0.0);
    match at.abs() > width && decimals < 9.0 && at.abs() < 1e15 {
        true => format!("{at:.*}", decimals as usize),
        false => number(at),
    }
}
