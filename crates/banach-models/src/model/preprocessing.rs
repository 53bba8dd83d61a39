//! A model's columns, and the encoders that turn them into features.

use banach_kernels::Rows;
use rayon::prelude::*;

use super::{Affine, Curve, Encoder};
use crate::error::{Error, Result};
use crate::table::{Missing, Schema};

/// Everything that is done to a row before the kernels see it.
///
/// A table is first *coded*: each row gets one value for each input, which is a number, a category's
/// position (−1 if it has none), or NaN for a gap. The encoders then make features of those values.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Preprocessing {
    schema: Schema,
    missing: Missing,
    /// `None` if every input is its own feature, which then takes no memory for each.
    encoders: Option<Vec<(usize, Encoder)>>,
    seen: Vec<Seen>,
}

/// What an input held in training.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Seen {
    /// Which input.
    pub input: usize,
    /// Its least value, or 0 for text.
    pub low: f64,
    /// Its greatest value, or its last category's position.
    pub high: f64,
    /// Whether any row had a gap there.
    pub has_gaps: bool,
    /// Whether its values were all whole numbers.
    pub is_whole: bool,
}

static UNCHANGED: Encoder = Encoder::Number {
    fill: None,
    scaling: Affine::IDENTITY,
};

impl Preprocessing {
    /// Takes a table of numbers as it is.
    pub fn unchanged(schema: Schema, missing: Missing) -> Result<Self> {
        schema.check()?;
        Error::unless(
            schema.categories.is_empty() && !missing.accepts_gaps(),
            "the encoders",
        )?;
        Ok(Self {
            schema,
            missing,
            encoders: None,
            seen: Vec::new(),
        })
    }

    /// The `encoders` each come with the input that they read, in the order of the inputs. An input
    /// that has none plays no part in the terms.
    pub fn new(schema: Schema, missing: Missing, encoders: Vec<(usize, Encoder)>) -> Result<Self> {
        schema.check()?;
        let suits = |(input, encoder): &(usize, Encoder)| {
            let categories = schema.categories.get(input).map(|labels| labels.len());
            *input < schema.inputs && encoder.suits(categories, missing)
        };
        // Encoders that learn read any inputs. Plain ones read each once, but that a table of numbers,
        // which may be sparse, can have inputs that were never used.
        let is_learned = |(_, encoder): &(_, Encoder)| matches!(encoder, Encoder::Learned(_));
        let plain = !encoders.iter().any(is_learned)
            && encoders.is_sorted_by(|a, b| a.0 < b.0)
            && (schema.categories.is_empty() || encoders.len() == schema.inputs);
        let alike = plain || encoders.iter().all(is_learned);
        Error::unless(alike && encoders.iter().all(suits), "the encoders")?;
        let changes =
            encoders.len() != schema.inputs || encoders.iter().any(|own| own.1 != UNCHANGED);
        Ok(Self {
            schema,
            missing,
            encoders: changes.then_some(encoders),
            seen: Vec::new(),
        })
    }

    /// The same columns, with other encoders.
    pub(crate) fn with_encoders(&self, encoders: Vec<(usize, Encoder)>) -> Result<Self> {
        Self::new(self.schema.clone(), self.missing, encoders)?.with_seen(self.seen.clone())
    }

    /// Records what the inputs held in training, in their order.
    pub fn with_seen(self, seen: Vec<Seen>) -> Result<Self> {
        let valid = |own: &Seen| {
            own.input < self.schema.inputs
                && own.low <= own.high
                && own.low.is_finite()
                && own.high.is_finite()
        };
        let ordered = seen.is_sorted_by(|a, b| a.input < b.input);
        Error::unless(ordered && seen.iter().all(valid), "the inputs' ranges")?;
        Ok(Self { seen, ..self })
    }

    /// What each input held in training, but for those that very sparse rows never used. It is
    /// empty for a model file of version 1.
    pub fn seen(&self) -> &[Seen] {
        &self.seen
    }

    /// Whether the features are those of the papers' model: scaled numbers and categories.
    pub(crate) fn is_plain(&self) -> bool {
        self.encoders()
            .next()
            .is_some_and(|(_, encoder)| !matches!(encoder, Encoder::Learned(_)))
    }

    /// The columns that the model reads and predicts.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The policy for missing cells.
    pub fn missing(&self) -> Missing {
        self.missing
    }

    /// Each encoder with the input that it reads, in the order of their features.
    pub fn encoders(&self) -> impl ExactSizeIterator<Item = (usize, &Encoder)> + Clone {
        let own = self.encoders.as_deref();
        let encoder = move |at: usize| own.map_or((at, &UNCHANGED), |own| (own[at].0, &own[at].1));
        (0..own.map_or(self.schema.inputs, <[_]>::len)).map(encoder)
    }

    /// The encoders as curves, which plain ones can be too.
    pub fn curves(&self) -> Vec<(usize, Curve)> {
        let curve = |(input, encoder): (usize, &Encoder)| {
            (
                input,
                encoder.to_curve(self.seen_of(input).map(|own| own.low)),
            )
        };
        self.encoders().map(curve).collect()
    }

    /// What one input held in training, if that is known.
    pub fn seen_of(&self, input: usize) -> Option<Seen> {
        let at = self.seen.binary_search_by_key(&input, |own| own.input);
        Some(self.seen[at.ok()?])
    }

    /// The values of each input that are not far outside its training range: those within half of
    /// that range's length of it. An image's pixels share one range. `None` if it is not known.
    pub fn plausible(&self) -> Vec<Option<(f64, f64)>> {
        let ends = |own: &Seen| (own.low, own.high);
        let pixels = (self.seen.iter().map(ends))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .filter(|_| self.schema.layout.image.is_some());
        let of = |input: usize| {
            if let Some(labels) = self.schema.categories.get(&input) {
                return Some((0.0, labels.len() as f64 - 1.0));
            }
            let (low, high) = pixels.or(self.seen_of(input).as_ref().map(ends))?;
            let margin = 0.5
                * if low < high {
                    high - low
                } else {
                    high.abs().max(1.0)
                };
            Some((low - margin, high + margin))
        };
        (0..self.schema.inputs).map(of).collect()
    }

    /// Each feature's shift and scale, in a plain model.
    pub fn scalings(&self) -> impl Iterator<Item = Affine> + '_ {
        self.encoders()
            .flat_map(|(_, encoder)| encoder.scalings())
            .copied()
    }

    /// Whether any feature is shifted or scaled.
    pub fn is_scaled(&self) -> bool {
        self.scalings().any(|scaling| scaling != Affine::IDENTITY)
    }

    /// The number of features that the encoders make.
    pub fn features(&self) -> usize {
        self.encoders().map(|(_, encoder)| encoder.features()).sum()
    }

    /// The features of one coded row.
    #[inline]
    pub(super) fn encode_row(&self, value: impl Fn(usize) -> f64, mut features: &mut [f64]) {
        for (input, encoder) in self.encoders() {
            encoder.encode(value(input), features);
            features = &mut features[encoder.features()..];
        }
    }

    /// The features of coded rows. Rows of numbers are scaled in place if they are owned, and stay
    /// borrowed if there is nothing to do.
    pub(crate) fn encode<'a>(&self, mut rows: Rows<'a>) -> Result<Rows<'a>> {
        let encoders = self.encoders.as_deref().unwrap_or_default();
        if !self.is_plain() {
            return encode_learned(encoders, &rows);
        }
        let is_number = |(_, encoder): &(_, Encoder)| matches!(encoder, Encoder::Number { .. });
        if !encoders.iter().all(is_number) {
            return self.encode_each(&rows.to_dense());
        }
        if self.encoders().len() < rows.features() {
            let position = |input| encoders.binary_search_by_key(&input, |own| own.0).ok();
            rows = crate::table::renumbered(&rows, encoders.len(), position)?;
        }
        if rows.is_sparse() && !self.stays_sparse(rows.len(), rows.values().len()) {
            rows = rows.to_dense().into_owned();
        }
        if self.is_scaled() || (self.missing.accepts_gaps() && rows.any_value(f64::is_nan)) {
            rows.map_values(|feature, value| {
                let mut out = [0.0];
                encoders[feature].1.encode(value, &mut out);
                out[0]
            });
        }
        Ok(rows)
    }

    fn encode_each(&self, rows: &Rows<'_>) -> Result<Rows<'static>> {
        let (features, coded) = (self.features(), rows.values().chunks(rows.features()));
        if !self.stays_sparse(rows.len(), rows.len() * self.encoders().len()) {
            let mut values = vec![0.0; rows.len() * features];
            for (row, out) in coded.zip(values.chunks_mut(features.max(1))) {
                self.encode_row(|input| row[input], out);
            }
            return Ok(Rows::dense(rows.len(), features, values)?);
        }
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        let mut out = vec![0.0; features];
        for row in coded {
            self.encode_row(|input| row[input], &mut out);
            for (feature, &value) in out.iter().enumerate().filter(|(_, value)| **value != 0.0) {
                columns.push(feature as u32);
                values.push(value);
            }
            starts.push(values.len());
        }
        Ok(Rows::sparse(features, starts, columns, values)?)
    }

    /// How many of these coded rows to encode at a time. Centring fills in sparse rows and
    /// categories, so a small table can have more features than memory holds.
    pub(super) fn rows_at_once(&self, rows: &Rows<'_>) -> usize {
        const CELLS: usize = 1 << 22;
        let stays_small = rows.is_sparse() && self.is_plain() && self.keeps_zeros();
        if stays_small {
            usize::MAX
        } else {
            (CELLS / self.features().max(rows.features())).max(1)
        }
    }

    fn keeps_zeros(&self) -> bool {
        self.scalings().all(|scaling| scaling.shift == 0.0)
    }

    fn stays_sparse(&self, rows: usize, stored: usize) -> bool {
        self.keeps_zeros() && prefers_sparse(rows, self.features(), stored)
    }
}

/// The features that learned encoders make of coded rows.
pub(crate) fn encode_learned(
    encoders: &[(usize, Encoder)],
    rows: &Rows<'_>,
) -> Result<Rows<'static>> {
    let features: usize = encoders.iter().map(|(_, encoder)| encoder.features()).sum();
    let (dense, mut values) = (rows.to_dense(), vec![0.0; rows.len() * features]);
    let each = values
        .par_chunks_mut(features.max(1))
        .zip(dense.values().par_chunks(rows.features()));
    each.with_min_len(1024).for_each(|(mut out, row)| {
        for (input, encoder) in encoders {
            encoder.encode(row[*input], out);
            out = &mut out[encoder.features()..];
        }
    });
    Ok(Rows::dense(rows.len(), features, values)?)
}

/// Below this share of non-zero cells, sparse rows are smaller and faster than dense ones.
const SPARSE_DENSITY: f64 = 0.25;
/// A table of fewer cells (8 MB) is made dense whatever its density, since that costs nothing.
const SMALL_CELLS: usize = 1 << 20;

/// Whether rows × features cells, of which `stored` are not zero, are best kept sparse.
pub(crate) fn prefers_sparse(rows: usize, features: usize, stored: usize) -> bool {
    let cells = rows.saturating_mul(features);
    cells > SMALL_CELLS && (stored as f64) < SPARSE_DENSITY * cells as f64
}
